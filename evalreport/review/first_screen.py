"""What a reader sees first. Each analysis has decided its own part, and this only arranges them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from evalreport.analyses import baseline, checks, comparison, gates, leaderboard, stability
from evalreport.analyses.baseline import main_metrics, with_a_baseline
from evalreport.analyses.checks import faults_of
from evalreport.analyses.comparison import conclusion_of, in_brief, signed
from evalreport.analyses.history import reference_name
from evalreport.analyses.method import approximation
from evalreport.common.wording import count, counted, inline, named, printable, sentence, series
from evalreport.core.metric import Metric
from evalreport.core.page import Page, Row, between, sentences, shown
from evalreport.report import additions
from evalreport.report.document import (
    Alert,
    Alerts,
    Asked,
    Block,
    Cell,
    Chart,
    Mark,
    Questions,
    Reply,
    Section,
    Table,
    Tone,
    Whisker,
    figures_of,
    text,
)
from evalreport.result import (
    Answer,
    Conclusion,
    Difference,
    Finding,
    ModelResult,
    Result,
    failed_checks,
    failed_gates,
)
from evalreport.review.registry import analyses_for, page_of, task_of

# --- What to do, worst first: failed data checks, then failed gates, then findings.

MOST_ALERTS = 3
_TONE_OF_SEVERITY: dict[str, Tone] = {"problem": "bad", "warning": "care", "note": ""}
_WITHOUT_EVIDENCE = ("guide", "method")  # they say no more about a finding than it does itself


def first_and_rest(
    page: Page, sections: Sequence[Section], in_headline: Finding | None
) -> tuple[list[Alert], list[Alert]]:
    """The alerts of the first screen, and those that it has no room for."""
    titles = {section.id: section.title for section in sections if section.id not in _WITHOUT_EVIDENCE}
    titles |= {
        additions.section_id(added.title, page.result.additions): added.title
        for added in page.result.additions
    }
    faults = faults_of(page.result)
    failures = [] if faults else list(_of_gates(page))  # after a fault of the data, they only repeat it
    groups = _each_kind_first(_alike(faults or _pressing(page)))
    # Many failed gates leave room for the worst finding, which may be their cause.
    shown_failures = failures[: MOST_ALERTS - bool(groups)]
    groups = groups[: MOST_ALERTS - len(shown_failures)]
    told = [found for group in groups for found in group if found.text == group[0].text]
    untold = [found for found in page.result.findings if found not in told]
    first = [*shown_failures, *_of_findings(page, groups, in_headline)]
    rest = [*failures[len(shown_failures) :], *_of_findings(page, _alike(untold, by_text=True))]
    first, rest = ([_linked(alert, titles) for alert in some] for some in (first, rest))
    if rest:
        first.append(
            Alert("More", "", _summed_up(rest), section="findings", section_title="Further findings")
        )
    return first, rest


def every_alert(page: Page) -> list[Alert]:
    """For a page that has none of the sections to link to."""
    failures = [] if faults_of(page.result) else _of_gates(page)
    alerts = [*failures, *_of_findings(page, _alike(page.result.findings, by_text=True))]
    return [_linked(alert, {}) for alert in alerts]


def _linked(alert: Alert, titles: dict[str, str]) -> Alert:
    if alert.section in titles:
        return replace(alert, section_title=titles[alert.section])
    return replace(alert, section="")


def _summed_up(alerts: Sequence[Alert]) -> str:
    labels = [alert.label for alert in alerts]
    counts = [counted(labels.count(label), f"further {label.lower()}") for label in dict.fromkeys(labels)]
    return f"{series(counts)}."


def _of_gates(page: Page) -> Iterator[Alert]:
    for gate in failed_gates(page.result):
        said = page.about(gate.model, sentence(gate.reason))
        yield Alert("Failed gate", "bad", f"{said} ({gate.rule}).", section="gates")


def _is_detailed(page: Page, finding: Finding) -> bool:
    """Whether it is about the data, or about a model that the sections detail."""
    return finding.model is None or page.is_detailed(finding.model)


def _pressing(page: Page) -> list[Finding]:
    """Problems, and warnings about the data or a detailed model. Notes get room only where there are none."""
    findings = page.result.findings
    near = [found for found in findings if _is_detailed(page, found) or found.severity == "problem"]
    near.sort(key=lambda found: not _is_detailed(page, found))
    return [found for found in near if found.severity != "note"] or near


def _alike(findings: Sequence[Finding], *, by_text: bool = False) -> list[list[Finding]]:
    """Models share an alert where they have the same fault and the same thing to do about it."""
    groups: dict[tuple[str, ...], list[Finding]] = {}
    for found in findings:
        words = found.text if by_text or not found.model else ""
        groups.setdefault((found.code, found.severity, found.section, found.next_step, words), []).append(
            found
        )
    return list(groups.values())


def _of_findings(
    page: Page, groups: Sequence[Sequence[Finding]], in_headline: Finding | None = None
) -> Iterator[Alert]:
    advised = set()
    for first, *others in groups:
        same = [named(found.model) for found in others if found.text == first.text]
        like = [named(found.model) for found in others if found.text != first.text]
        said = sentences(
            (page.about(first.model, first.text), first != in_headline),
            (f"So too for {series(same)}.", same),
            (f"There is a like finding for {series(like)}.", like),
        )
        advice = "" if first.next_step in advised and said else first.next_step
        advised.add(first.next_step)
        section = first.section if _is_detailed(page, first) else ""
        yield Alert(first.severity.title(), _TONE_OF_SEVERITY[first.severity], said, advice, section)


def _each_kind_first(groups: list[list[Finding]]) -> list[list[Finding]]:
    """Within a severity, so that many models with one fault cannot push another fault off the screen."""

    def place(at: int) -> tuple[int, int]:
        first = groups[at][0]
        repeats = sum(earlier[0].code == first.code for earlier in groups[:at])
        return list(_TONE_OF_SEVERITY).index(first.severity), repeats

    return [groups[at] for at in sorted(range(len(groups)), key=place)]


# --- The main metrics with the change beside each, which is what a pull request needs first.

_CONCLUSIONS: dict[Conclusion | None, tuple[str, Tone]] = {
    "better": ("better", "good"),
    "worse": ("worse", "bad"),
    "same": ("the same", ""),
    "unclear": ("within noise", ""),
    None: ("no verdict", ""),
}


def table(page: Page) -> Table:
    """The featured models, the challenger minus the reference, and each one's change since the last run."""
    metrics = [metric for metric in main_metrics(page) if not page.restates(metric)]
    challenger = page.featured[-1]
    values = [
        (page.label(model, "Value"), [_value(metric, model) for metric in metrics]) for model in page.featured
    ]
    changes = []
    if page.several:
        title = f"{challenger.name} minus {page.models[0].name}"
        changes.append((title, [_change(metric, challenger, page.result.comparisons) for metric in metrics]))
    for model in page.featured if page.result.changes else ():
        title = page.titled(model, f"Change since {reference_name(page)}")
        changes.append((title, [_change(metric, model, page.result.changes) for metric in metrics]))
    parts = [*values, *changes, ("Baseline", [_baseline(metric, page.featured) for metric in metrics])]
    rows: list[Row] = [[metric.name, *(cells[at] for _, cells in parts)] for at, metric in enumerate(metrics)]
    return Table("", ["Metric", *(title for title, _ in parts)], "l" + "n" * len(parts), rows)


def _value(metric: Metric, model: ModelResult) -> Cell:
    measure = model.metrics[metric.key]
    show = shown(metric, measure)
    return Cell(show(measure.value), "" if measure.low is None else between(measure.low, measure.high, show))


def _baseline(metric: Metric, models: Sequence[ModelResult]) -> Cell:
    measure = with_a_baseline(metric, models)
    return Cell(shown(metric, measure)(measure.baseline))


def _change(metric: Metric, model: ModelResult, differences: Sequence[Difference]) -> Cell:
    for found in differences:
        if (found.model, found.metric) == (model.name, metric.key) and found.difference is not None:
            word, tone = _CONCLUSIONS[conclusion_of(found)]
            return Cell(signed(metric)(found.difference), word, tone)
    return Cell(metric.show(None))


# --- What the first screen says about the rows.


def facts(page: Page) -> str:
    """The line under the title."""
    rows = counted(page.data.units, page.task.words.unit, page.task.words.units)
    if page.data.clusters:
        rows += f" in {counted(page.data.clusters, 'cluster')}"
    parts = [page.data.source]
    if page.data.sample:
        parts.append(f"{page.options['split']} {named(page.data.sample)}")
    if page.data.rows:
        parts += [rows, task_of(page.result).outcome_phrase(page)]
    if page.data.rows_pending:
        parts.append(f"{counted(page.data.rows_pending, 'row')} pending")
    if page.data.as_of:
        parts.append(f"as of {page.data.as_of}")
    if "weight" in page.options:
        parts.append(f"weighted by {page.options['weight']}")
    if "negative_rate" in page.options:
        parts.append(f"each negative stands for {count(1 / page.options['negative_rate'])}")
    return " · ".join(parts)


def about_clusters(page: Page) -> str | None:
    """What clusters do to the evidence, if there are any."""
    data, outcome = page.data, page.task.mean_outcome
    mean = outcome.observed(data.outcome, page.models[0].metrics)
    if not (data.clusters and mean.se and mean.value is not None):
        return None
    said = (
        f"{page.task.words.units.title()} with the same {named(page.options['cluster'])} are one cluster, "
        "and every interval allows for that."
    )
    variance = mean.value * (1 - mean.value) if data.outcome_sd is None else data.outcome_sd**2
    worth = variance / mean.se**2
    if worth > data.effective_rows / 1.5:
        return said
    what, rounded = outcome.observed_metric or outcome.noun, round(float(f"{worth:.2g}"))
    size = f"{count(data.units)} {page.task.words.units}"
    return f"{said} For the {what}, these {size} are worth about {rounded:,} independent ones."


# --- The report's first words: the bad news if there is any, and otherwise what is known.


class Opening(NamedTuple):
    """A headline and the sentences under it. Only bad news has a tone."""

    headline: str
    detail: str
    tone: Tone = ""
    quotes: Finding | None = None


def opening_sentence(page: Page) -> Opening:
    """A good total must not be the first word over a failed data check, a failed gate or a problem."""
    if faults := faults_of(page.result):
        said = f"These figures cannot be relied on. {page.about(faults[0].model, faults[0].text)}"
        return Opening(said, gates.conclusion(page.result) if page.result.gates else "", "bad", faults[0])
    known, detail = _what_is_known(page)
    problems = [found for found in page.result.findings if found.severity == "problem"]
    news = [gates.conclusion(page.result)] if failed_gates(page.result) else []
    tone: Tone = "bad" if problems or news else "care"
    both = f"{known} {detail}".strip()
    # A fault in the data or in the best model is the news. One in a model that has lost is only named.
    best = page.best_of(page.featured).name
    if worst := next((found for found in problems if found.model in (None, best)), None):
        return Opening(" ".join([*news, page.about(worst.model, worst.text)]), both, tone, worst)
    if faulty := [named(name) for name in dict.fromkeys(found.model for found in problems)]:
        said = f"{series(faulty, 3)} {'has' if len(faulty) == 1 else 'have'} a problem."
        if not news:
            return Opening(f"{said} {known}", detail, "care")
        news.append(said)
    if news:
        return Opening(" ".join(news), both, tone)
    return Opening(f"{known} {_caveat(page)}".strip(), detail)


def _what_is_known(page: Page) -> tuple[str, str]:
    if not page.data.rows:
        return "No row has an outcome yet, so nothing is measured.", page.each(stability.conclusion)
    best = page.best_of(page.featured)
    conclusion = baseline.conclusion if page.has_chosen_headline(best) else task_of(page.result).conclusion
    of_the_best = conclusion(page, best)
    if not page.several:
        return of_the_best, ""
    challenger = page.featured[1]
    detail = f"{of_the_best} {comparison.conclusion(page, challenger)}"
    if page.result.leaderboard:
        return leaderboard.conclusion(page), detail
    standing = in_brief(page, challenger)
    if rival := _beaten_by_both(page):
        standing = f"both models beat {rival}, and {standing}"
    else:
        standing = f"of the two models, {standing}"
    return f"{sentence(standing)}.", detail


def _beaten_by_both(page: Page) -> str | None:
    metric = page.headline()
    measures = [model.metrics[metric.key] for model in page.featured]
    if any(measure.verdict != "better" or page.differs_in_hindsight(measure) for measure in measures):
        return None
    is_chance = isinstance(metric.baseline, float) and page.data.label
    return "chance" if is_chance else page.task.words.baseline


def _caveat(page: Page) -> str:
    """The first warning that its analysis can put in a few words. Those about the data come first."""
    caveats = {
        (code, analysis.name): said
        for analysis in analyses_for(page.result)
        for code, said in analysis.caveats.items()
    }
    by_code = {code: said for (code, _), said in caveats.items()}
    featured = {model.name for model in page.featured}
    warnings = [
        found
        for found in page.result.findings
        if found.severity == "warning" and found.code in by_code and found.model in (None, *featured)
    ]
    if not warnings:
        return ""
    first = warnings[0]
    said = caveats.get((first.code, first.section), by_code[first.code]).format(
        outcome=page.task.mean_outcome.noun
    )
    affected = {
        found.model for found in warnings if (found.code, found.section) == (first.code, first.section)
    }
    if first.model and affected != featured:
        said = f"for {named(first.model)}, {said}"
    return f"But {inline(said)}."


# --- The first screen's questions. Those that carry the story get a chart, and the rest a small mark.

MOST_CARDS = 3
MOST_NAMES_ON_A_CARD = 8
_TONES: dict[str, Tone] = {"bad": "bad", "mixed": "care", "unknown": "care", "good": "good"}
_SIGNS = {"bad": "✗", "mixed": "!", "unknown": "?", "good": "✓"}
ByModel = Mapping[str, Answer]  # one question's answers


def answers_by_model(page: Page) -> dict[str, dict[str, Answer]]:
    """Each featured model's answers by their questions."""
    return {
        model.name: {answer.question: answer for answer in page.result.answers if answer.model == model.name}
        for model in page.featured
    }


def block(page: Page, sections: Sequence[Section]) -> Questions:
    """Each question once, for the featured models together."""
    by_question: dict[str, dict[str, Answer]] = {}
    for name, answers in reversed(answers_by_model(page).items()):  # the challenger is asked the most
        for question, answer in answers.items():
            by_question.setdefault(question, {})[name] = answer
    charts = _cards(page, by_question, sections)
    asked = {question: _asked(page, answers, sections) for question, answers in by_question.items()}
    cards = [replace(asked[question], chart=chart, mark=None) for question, chart in charts.items()]
    rows = [each for question, each in asked.items() if question not in charts]
    marked = sorted({whisker.model for row in rows if row.mark for whisker in row.mark.whiskers})
    note = f"A dot is a value, with its {page.interval}. The grey tick is the baseline, or no difference."
    key = [(at, page.models[at].name) for at in marked if page.several]
    return Questions(cards, rows, key, note if marked else "")


def _asked(page: Page, answers: ByModel, sections: Sequence[Section]) -> Asked:
    first = next(iter(answers.values()))
    section = next((section.id for section in sections if section.id == first.section), "")
    return Asked(first.question, _replies(page, answers), section, _mark(page, answers))


def _answering(page: Page, answers: ByModel) -> list[ModelResult]:
    return [model for model in page.featured if model.name in answers]


def _replies(page: Page, answers: ByModel) -> list[Reply]:
    """What the models share is said once, with the evidence of the one that scores best."""
    models = _answering(page, answers)
    if len({(answer.answer, answer.tone) for answer in answers.values()}) > 1:
        return [replace(_reply(answers[model.name], cites=True), who=model.name) for model in models]
    best = answers[page.best_of(models).name]
    reply = _reply(best, cites=len({answer.evidence for answer in answers.values()}) > 1)
    is_named = named(best.model) in best.question + best.answer
    return [reply if len(models) == len(page.featured) or is_named else replace(reply, who=str(best.model))]


def _reply(answer: Answer, *, cites: bool) -> Reply:
    """With `cites`, the evidence says whose it is."""
    evidence = f"{answer.model}: {inline(answer.evidence)}" if cites else answer.evidence
    if answer.descriptive:
        return Reply(answer.answer, "", "", evidence)
    return Reply(answer.answer, _TONES[answer.tone], _SIGNS[answer.tone], evidence)


def _mark(page: Page, answers: ByModel) -> Mark | None:
    """On a scale that just holds the intervals and their baseline."""
    tick, spans = None, {}
    for at, model in enumerate(page.models):
        found = answers[model.name].measure if model.name in answers else None
        if found and found.low is not None and found.value is not None and found.high is not None:
            tick, spans[at] = found.baseline, (found.low, found.value, found.high)
    if tick is None:
        return None
    numbers = [tick, *(number for span in spans.values() for number in span)]
    lowest, width = min(numbers), max(numbers) - min(numbers)

    def place(number: float) -> float:
        return (number - lowest) / width if width else 0.5

    return Mark(place(tick), [Whisker(at, *map(place, span)) for at, span in spans.items()])


def _cards(page: Page, by_question: Mapping[str, ByModel], sections: Sequence[Section]) -> dict[str, Chart]:
    """Any leaderboard or else the first question, then those with findings, and then the worst answers."""
    charts: dict[str, Chart] = {}
    for question, answers in by_question.items():
        chart = _chart(page, answers, sections)
        if chart and any(answer.chart for answer in answers.values()):  # it has the better claim
            charts = {other: drawn for other, drawn in charts.items() if drawn is not chart}
        if chart and all(drawn is not chart for drawn in charts.values()):
            charts[question] = chart
    featured = (None, *(model.name for model in page.featured))
    findings = [
        found for found in page.result.findings if found.severity != "note" and found.model in featured
    ]
    troubled = [found.section for found in findings]

    def urgency(question: str) -> tuple[int, int]:
        answers = list(by_question[question].values())
        tones = [list(_SIGNS).index(answer.tone) for answer in answers if not answer.descriptive]
        return [*troubled, answers[0].section].index(answers[0].section), min(tones, default=len(_SIGNS))

    lead = [question for question, chart in charts.items() if chart.name == "leaderboard"] or list(charts)[:1]
    chosen = list(dict.fromkeys([*lead, *sorted(charts, key=urgency)]))[:MOST_CARDS]
    in_order = dict.fromkeys([*lead, *(question for question in charts if question in chosen)])
    return {question: _small(charts[question]) for question in in_order}


def _chart(page: Page, answers: ByModel, sections: Sequence[Section]) -> Chart | None:
    """The chart that the worst answer names, or else the first of its section."""
    best = page.best_of(_answering(page, answers)).name
    answer = min(answers.values(), key=lambda each: (list(_SIGNS).index(each.tone), each.model != best))
    own = [section for section in sections if section.id == answer.section]
    charts = [chart for chart in figures_of(own) if isinstance(chart, Chart)]
    if not charts:
        return None
    kind = answer.chart or charts[0].name.partition(":")[0]
    alike = [chart for chart in charts if chart.name.partition(":")[0] == kind]
    chart = next(
        (chart for chart in alike if chart.name == f"{kind}:{answer.model}"), next(iter(alike), None)
    )
    return chart if chart and (chart.y.is_ranked or len(chart.y.names) <= MOST_NAMES_ON_A_CARD) else None


def _small(chart: Chart) -> Chart:
    if len(chart.y.names) > MOST_NAMES_ON_A_CARD:
        label = f"{chart.x.label}, first {MOST_NAMES_ON_A_CARD} of {len(chart.y.names)}"
        kept = replace(chart.y, names=chart.y.names[:MOST_NAMES_ON_A_CARD])
        chart = replace(chart, x=replace(chart.x, label=label), y=kept)
    return replace(chart, is_small=True)


# --- The first screen as plain text.


def summary(result: Result) -> str:
    """With every finding, assumption and gate."""
    page = page_of(result)
    said = opening_sentence(page)
    lines = [f"{result.title}: {facts(page)}", *filter(None, [said.headline, said.detail])]
    for name, answers in answers_by_model(page).items():
        width = max(map(len, answers), default=0)
        lines += ["", name] if page.several else [""]
        lines += [f"  {row.question:<{width}}  {row.answer}. {row.evidence}" for row in answers.values()]
    notes = [_in_a_line(page, finding) for finding in result.findings]
    notes += [f"Assumed: {note}" for note in result.data.notes]
    notes += filter(None, [about_clusters(page), approximation(result)])
    notes += [gates.line(gate, result) for gate in result.gates]
    if notes:
        lines += ["", *notes]
    return "\n".join(map(printable, lines))


def _in_a_line(page: Page, finding: Finding) -> str:
    """With its next step, where the run stands or falls with that."""
    line = f"{sentence(finding.severity)}: {page.about(finding.model, finding.text)}"
    return f"{line} {finding.next_step}" if finding in faults_of(page.result) else line


SECTIONS = ("summary", "findings")
_NO_FINDINGS = (
    "No check raised a warning. That does not make the model fit to use, which depends on what its "
    "mistakes cost."
)


def sections(page: Page, others: Sequence[Section]) -> Iterator[Section]:
    """The first screen, which links to the `others`, and a further section if it has no room for all."""
    opening = opening_sentence(page)
    first, rest = first_and_rest(page, others, opening.quotes)
    blocks: list[Block] = [text(opening.detail)] if opening.detail else []
    if first:  # nothing stands between bad news and what to do about it
        blocks.insert(0 if opening.tone else len(blocks), Alerts(first))
    if failed_checks(page.result):  # answers that cannot be relied on would only be read as answers
        blocks.append(checks.checklist(page.result))
    else:
        blocks += _answers(page, others, has_warnings=any(alert.tone for alert in (*first, *rest)))
    yield Section("summary", "Summary", opening.headline, blocks, "bad" if opening.tone == "bad" else "")
    if rest:
        yield Section(
            "findings", "Further findings", "These did not fit on the first screen.", [Alerts(rest)]
        )


def _answers(page: Page, others: Sequence[Section], *, has_warnings: bool) -> Iterator[Block]:
    if page.result.gates and not failed_gates(page.result):
        yield text(gates.conclusion(page.result))
    if not has_warnings:
        yield text(_NO_FINDINGS)
    yield block(page, others)
    if small_print := sentences(
        (checks.summary(page.result), page.result.checks), (about_clusters(page) or "", page.data.clusters)
    ):
        yield text(small_print.strip(), "small")
