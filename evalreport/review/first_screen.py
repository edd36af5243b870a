"""What a director sees first: any bad news, the recommendation, and the evidence for it in plain words."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalreport.analyses import checks, gates
from evalreport.analyses.checks import faults_of
from evalreport.analyses.gates import limits
from evalreport.analyses.history import in_words
from evalreport.common.wording import count, counted, inline, named, period_name, sentence, series
from evalreport.core.page import Page, Showing, between, shown
from evalreport.report import additions
from evalreport.report.document import (
    Alert,
    Alerts,
    Asked,
    Axis,
    Block,
    Card,
    Chart,
    Claim,
    Questions,
    Section,
    Series,
    Span,
    Text,
    Tone,
    figures_of,
    text,
)
from evalreport.result import Finding, Gate, ModelResult, Recommendation, Stance, failed_checks, failed_gates
from evalreport.review.concerns import Concern, concerns_of, for_a_director
from evalreport.review.recommendation import shows_skill
from evalreport.review.registry import analyses_for, page_of, task_of

SECTIONS = ("summary", "findings")
MOST_CARDS = 3
MOST_ALERTS = 3
MOST_NAMES_ON_A_CARD = 6

_STAMPS: dict[Stance, Claim] = {
    "use": Claim("Can be used", "good", "✓"),
    "limited": Claim("Use with limits", "care", "!"),
    "do_not_use": Claim("Do not use", "bad", "✗"),
    "cannot_judge": Claim("Cannot be judged", "care", "?"),
}
_CLAIMS = {
    "good": Claim("", "good", "✓"),
    "mixed": Claim("", "care", "!"),
    "unknown": Claim("", "care", "?"),
    "bad": Claim("", "bad", "✗"),
}
_TONES: dict[str, Tone] = {"problem": "bad", "warning": "care", "note": ""}

# --- The line under the title, and the first words.


def facts(page: Page) -> str:
    """Which rows these are."""
    data = page.data
    rows = counted(data.units, page.task.words.unit, page.task.words.units)
    if span := _span(page):
        rows += f", {span}"
    parts = [rows, task_of(page.result).outcome_phrase(page)] if data.rows else []
    if data.sample:
        parts.append(f"{page.called(page.options['split'])} {named(data.sample)}")
    if data.rows_pending:
        parts.append(f"{counted(data.rows_pending, 'row')} pending")
    if data.as_of:
        parts.append(f"as of {data.as_of}")
    if "weight" in page.options:
        parts.append(f"weighted by {page.called(page.options['weight'])}")
    if "negative_rate" in page.options:
        parts.append(f"each negative stands for {count(1 / page.options['negative_rate'])}")
    return " · ".join([*parts, data.source])


def _span(page: Page) -> str:
    periods = page.models[0].periods
    if page.data.period == "week" and page.data.observed:  # few readers know weeks by their numbers
        return " to ".join(page.data.observed)
    return " to ".join(dict.fromkeys(period_name(each.period) for each in (*periods[:1], *periods[-1:])))


def recommendation_in(page: Page) -> Recommendation:
    """Every result has one, once it is concluded or loaded."""
    assert page.result.recommendation
    return page.result.recommendation


def preferred(page: Page) -> ModelResult:
    """The model that the first screen is about."""
    return next(model for model in page.result.models if model.name == recommendation_in(page).model)


def opening(page: Page) -> tuple[Claim, str]:
    """The stamp and the headline. A failed data check or gate comes even before the recommendation."""
    recommended = recommendation_in(page)
    if failed_checks(page.result):
        return Claim("The data failed a check", "bad", "✗"), recommended.text
    if failed := failed_gates(page.result):
        total = len(page.result.gates)
        which = f"{len(failed)} of {total} required limits" if total > 1 else "its required limit"
        return Claim(f"Did not pass {which}", "bad", "✗"), _failure(page, failed[0])
    return _STAMPS[recommended.stance], recommended.text


def _failure(page: Page, gate: Gate) -> str:
    what = "A required limit was broken" if gate.status == "fail" else "A required limit could not be checked"
    return page.about(gate.model, f"{what}: {gate.reason}.")


# --- Findings as alerts.


def alerts_of(page: Page, findings: Sequence[Finding], sections: Sequence[Section]) -> list[Alert]:
    """Models share an alert only where they have the very same finding."""
    alike: dict[tuple[str, ...], list[Finding]] = {}
    for found in findings:
        alike.setdefault((found.severity, found.text, found.next_step), []).append(found)
    alerts = []
    for first, *others in alike.values():
        who = series([named(found.model) for found in (first, *others)])
        said = f"For {who}, {inline(first.text)}" if page.several and first.model else first.text
        alerts.append(_alert(page, replace(first, text=said), sections))
    return alerts


def _alert(page: Page, finding: Finding, sections: Sequence[Section]) -> Alert:
    """Linked to the section with the evidence, or for a fault of calibration to the one with the remedy."""
    alert = Alert(finding.severity.title(), _TONES[finding.severity], finding.text, finding.next_step)
    titles = {section.id: section.title for section in sections if section.id not in ("guide", "method")}
    added = page.result.additions
    titles |= {additions.section_id(each.title, added): each.title for each in added}
    name = finding.section
    if name == "calibration" and "recalibration" in titles:
        name = "recalibration"
    has_evidence = finding.model is None or page.is_detailed(finding.model) or name == "recalibration"
    if name in titles and has_evidence:
        return replace(alert, section=name, section_title=titles[name])
    return alert


# --- Cards: a claim, a chart of the preferred model alone, and a sentence.


def _skill(page: Page, model: ModelResult) -> Iterator[Card]:
    showing, words = task_of(page.result).showing(page, model), page.task.words
    headline = model.metrics[page.task.own_headline(model.metrics).key]
    claim = Claim("How well it does")
    is_sound = shows_skill(page, model) and not page.finding("reversed_scores", model)
    if is_sound and showing.is_a_win and headline.baseline is not None:
        claim = Claim(words.skill, "good", "✓")
    elif not is_sound and recommendation_in(page).stance == "do_not_use":
        claim = Claim(f"It does not beat {words.baseline}", "bad", "✗")
    if any(bar.value is not None and bar.model is not None for bar in showing.bars):
        yield Card(claim, _bars(showing), showing.sentence, section="metrics")


def _bars(showing: Showing) -> Chart:
    bars = [bar for bar in showing.bars if bar.value is not None]
    values = [bar.value or 0 for bar in bars]
    drawn = [
        Series([bar.value], [at], model=bar.model, style="bars", tags=[showing.show(bar.value)])
        for at, bar in enumerate(bars)
    ]
    is_share = "%" in showing.show(0.5)
    x = Axis(showing.axis, percent=is_share, limits=(1.25 * min(0, *values), 1.25 * max(0, *values)))
    y = Axis("", names=[bar.name for bar in bars])
    return Chart(showing.axis, "", x, y, drawn, name="skill", is_small=True)


def _chart(page: Page, model: ModelResult, concern: Concern) -> Chart | None:
    """The named chart of the concern's section, as a review of this model alone would have it."""
    if not isinstance(concern.chart, str):
        return concern.chart and replace(concern.chart, is_small=True)
    alone = page_of(replace(page.result, models=(model,), comparisons=(), leaderboard=()))
    builders = [each.section for each in analyses_for(page.result) if each.name == concern.section]
    sections = [section for build in filter(None, builders) if (section := build(alone))]
    for chart in figures_of(sections):
        if isinstance(chart, Chart) and chart.name.partition(":")[0] == concern.chart:
            number = page.number_of(model.name)
            lines = [line if line.model is None else replace(line, model=number) for line in chart.series]
            return _small(replace(chart, series=lines))
    return None


def _small(chart: Chart) -> Chart | None:
    x, y = chart.x, chart.y
    if len(y.names) > MOST_NAMES_ON_A_CARD:
        if not y.is_ranked:
            return None
        x = replace(x, label=f"{x.label}, {MOST_NAMES_ON_A_CARD} of {len(y.names)}")
        y = replace(y, names=y.names[:MOST_NAMES_ON_A_CARD])
    if len(x.names) <= 12:  # so no month comes twice
        names = [name if period_name(name) == name else period_name(name)[:3] for name in x.names]
        x = replace(x, names=names)
    return replace(chart, x=x, y=y, is_small=True)


# --- Rows: the questions that the cards and the recommendation have not answered.


def _rows(page: Page, model: ModelResult, concerns: Sequence[Concern]) -> Iterator[Asked]:
    findings = [found for concern in concerns for found in concern.findings]
    told = {"comparison", "leaderboard", *(found.section for found in findings)}
    if any(found.code == "base_rate_shift" for found in findings):
        told.add("calibration")
    answers = [answer for answer in page.result.answers if answer.model == model.name]
    for answer in answers[bool(page.data.rows) :]:  # the first card answers the first
        is_about_skill = answer.measure and answer.measure.verdict and not answer.descriptive
        if answer.section not in told and not is_about_skill:
            claim = replace(Claim("") if answer.descriptive else _CLAIMS[answer.tone], text=answer.answer)
            yield Asked(answer.question, claim, answer.evidence, answer.section or "")
    if "cost" in page.task.options and "cost" not in page.options and page.data.rows:
        lacking = "That needs the cost of acting, and the value of being right"
        yield Asked("Does acting on it pay?", Claim("Not assessed"), lacking)


def _for_the_analyst(page: Page, model: ModelResult) -> Asked:
    metric = page.headline(model)
    measure = model.metrics[metric.key]
    show = shown(metric, measure)
    said = [f"{page.interval} {between(measure.low, measure.high, show)}"] if measure.low is not None else []
    baseline = page.baseline_to_beat(metric.key, model)
    said += [f"the baseline has {show(baseline)}"] if baseline is not None else []
    others = {each.name: each.metrics[metric.key].value for each in page.ranked if each.name != model.name}
    said += [f"{named(name)} has {show(value)}" for name, value in others.items() if value is not None][:2]
    evidence = sentence("; ".join(said) or str(measure.reason))
    return Asked("For the analyst", Claim(f"{metric.name} {show(measure.value)}"), evidence, "metrics")


# --- The sections "Summary" and "Findings in full".


def with_first_screen(page: Page, others: Sequence[Section]) -> Iterator[Section]:
    """The first screen, its findings as an analyst needs them, and then the other sections.

    The faults of the models that are not recommended go to the comparison.
    """
    stamp, headline = opening(page)
    blocks = _after_a_failed_check(page, others) if failed_checks(page.result) else _evidence(page, others)
    yield Section("summary", "Summary", headline, list(blocks), "bad" if stamp.tone == "bad" else "", stamp)

    has_comparison = any(section.id == "comparison" for section in others)
    told = [preferred(page)] if has_comparison else page.result.models
    owners = [None, *(model.name for model in told)]
    own = [found for found in page.result.findings if found.model in owners]
    if own:
        lead = "Everything that the review noticed, with what an analyst can do about it."
        yield Section("findings", "Findings in full", lead, [Alerts(alerts_of(page, own, others))])
    of_rivals = alerts_of(page, [found for found in page.result.findings if found not in own], others)
    for section in others:
        if of_rivals and section.id == "comparison":
            heading = text("Findings about the other models", "heading")
            section = replace(section, blocks=[*section.blocks, heading, Alerts(of_rivals)])
        yield section


def _after_a_failed_check(page: Page, others: Sequence[Section]) -> Iterator[Block]:
    """Answers that cannot be relied on would only be read as answers, so the checklist takes their place."""
    faults = [replace(fault, next_step=for_a_director(fault.next_step)) for fault in faults_of(page.result)]
    first, *rest = alerts_of(page, faults[:MOST_ALERTS], others) or [Alert("Problem", "bad", "")]
    yield Alerts([replace(first, text="" if first.next_step else first.text), *rest])
    if page.result.gates:
        yield text(gates.conclusion(page.result))
    made = tuple(check for check in page.result.checks if check.status != "skipped")
    yield checks.checklist(replace(page.result, checks=made))


def _bears_on_an_unusable_model(page: Page, concern: Concern) -> bool:
    """It is about the data, or says what went wrong or since when."""
    finding = concern.findings[0]
    is_a_cause = finding.code in (*page.task.root_causes, "ranking_dropped", "audit_not_random")
    return finding.model is None or is_a_cause or not page.data.rows


def _evidence(page: Page, others: Sequence[Section]) -> Iterator[Block]:
    model, recommended, failed = preferred(page), recommendation_in(page), failed_gates(page.result)
    if further := failed[1:MOST_ALERTS]:
        failures = [_failure(page, gate) for gate in further]
        yield Alerts([Alert("Failed too", "bad", said, "", "gates", "Gates") for said in failures])
    if failed:
        yield Text([Span(recommended.text, strong=True)])
    for acceptance in page.result.run.acceptances:
        yield text(f"{in_words(acceptance)}.")
    if recommended.why:
        yield text(recommended.why)

    concerns, is_usable = concerns_of(page, model), recommended.stance in ("use", "limited")
    if not is_usable:  # its finer faults, and their remedies, would only suggest that it can be mended
        concerns = [concern for concern in concerns if _bears_on_an_unusable_model(page, concern)]
    has_evidence = page.data.rows and recommended.stance != "cannot_judge"
    cards, alerts = list(_skill(page, model) if has_evidence else ()), []
    for concern in concerns:
        chart = _chart(page, model, concern) if len(cards) < MOST_CARDS else None
        if chart and chart.name not in [card.chart.name for card in cards]:
            claim = replace(_CLAIMS["bad" if concern.is_problem else "mixed"], text=concern.claim)
            cards.append(Card(claim, chart, concern.text, concern.next_step, concern.section))
        else:
            alerts.append(_alert(page, concern.as_finding(), others))
    if more := alerts[MOST_ALERTS:]:
        said = f"{counted(len(more), 'further point')}."
        alerts[MOST_ALERTS:] = [Alert("More", "", said, "", "findings", "Findings in full")]
    if alerts:
        yield Alerts(alerts)
    rows = list(_rows(page, model, concerns)) if is_usable or not page.data.rows else []
    yield Questions(cards, [*rows, _for_the_analyst(page, model)] if page.data.rows else rows)

    if page.result.gates or page.result.warn:
        yield limits.table(page, _span(page) or (f"as of {page.data.as_of}" if page.data.as_of else ""))
    if small_print := checks.summary(page.result):
        yield text(small_print, "small")
