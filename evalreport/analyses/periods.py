"""Did the prevalence or the mean outcome move over time, or did the model decay?

A lasting change is sought by holding the periods after each date against those before it, with Bonferroni's
correction. Where there is none, each period is held against the rest, with Holm's correction.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple

from evalreport.analyses.evidence import daily_dispersion
from evalreport.common.wording import UNDEFINED, counted, decimal, named, sentence, series
from evalreport.core import contrasts, subgroup_tables
from evalreport.core.analysis import Analysis, Measurements
from evalreport.core.contrasts import SKETCHES, ImpliedRanking, rules_out_a_large_drop, with_case_mix
from evalreport.core.inference import Mover, Weighted, drop_matters, holm, pooled
from evalreport.core.metric import EVENTS_TO_TRUST, Metric
from evalreport.core.page import Page, between, in_order
from evalreport.core.subgroup_tables import plotted
from evalreport.core.task import Measured, Parts, PartScores, RunContext, Task, steadied
from evalreport.report.document import Axis, Block, Chart, Figures, Section, Series, Table
from evalreport.result import Answer, AnswerTone, BrierParts, Finding, Measure, ModelResult, Period, Result
from evalreport.stats.intervals import critical, wilson

# --- Did the outcome's own rate, mix or mean move over time?

# The normal tails that Holm's correction relies on need a few events in every period.
FEWEST_EVENTS_A_PERIOD = 5


def alpha(context: RunContext) -> float:
    """Half of a finding's share, since a move either way raises the alarm."""
    return context.finding_alpha / 2


def class_shares(
    classes: Sequence[str], weights: Sequence[float], trials: float, level: float
) -> dict[str, Measure]:
    """Each class's share. With clusters `trials` is their number, which errs towards silence."""
    shares = {}
    for name, weight in zip(classes, weights, strict=True):
        share = weight / sum(weights)
        low, high = wilson(share, trials, critical(level))
        shares[name] = Measure(share, low, high)
    return shares


def mean_outcomes(context: RunContext, measured: Measured) -> dict[str, Measure]:
    """The positive rate or the mean, or else each class's share, by the class that it is about."""
    if context.task.mean_outcome.measure:
        return {context.classes[-1] if context.classes else "": measured.outcome}
    outcomes = measured.outcomes
    trials = min(outcomes.effective_rows, measured.clusters or math.inf)
    return class_shares(context.classes, outcomes.weight.tolist(), trials, context.level)


class _Shift(NamedTuple):
    p_value: float
    matters: bool
    subject: str


def outcome_scores(
    measurements: Measurements, periods: Sequence[Measured], variance_factor: float = 1.0
) -> dict[str, PartScores]:
    """For each of the `mean_outcomes`, the periods in which it has an interval, by their numbers."""
    context = measurements.context
    scores: dict[str, PartScores] = {subject: {} for subject in mean_outcomes(context, measurements.overall)}
    for number, period in enumerate(periods):
        for subject, mean in mean_outcomes(context, period).items():
            if estimate := Mover.of(mean, context.level):
                scores[subject][number] = Weighted(estimate.inflated(variance_factor), period.outcomes.total)
    return scores


def _outcome_shift(measurements: Measurements, variance_factor: float) -> Finding | None:
    """Each period against the rest, with Holm's correction over periods and classes."""
    context, overall = measurements.context, measurements.overall
    outcome = context.task.mean_outcome
    usable = {
        name: period
        for name, period in measurements.periods.items()
        if period.outcomes.informative.sum() >= EVENTS_TO_TRUST
    }
    by_subject, tests = outcome_scores(measurements, list(usable.values()), variance_factor), []
    for at, (subject, scores) in enumerate(by_subject.items()):
        events = overall.outcomes.events if outcome.measure else overall.outcomes.informative[at]
        if events < FEWEST_EVENTS_A_PERIOD * len(scores):
            continue
        for _, own, rest in contrasts.each_and_the_rest(steadied(context, scores)):
            matters = outcome.shift_matters(own.value, rest.value, overall.outcome_sd)
            tests.append(_Shift((own - rest).p_value, matters, subject))
    significant = compress(tests, holm([test.p_value for test in tests], alpha(context)))
    found = [test for test in significant if test.matters]
    if not found:
        return None
    subject, names = min(found, key=lambda test: test.p_value).subject, list(usable)
    values = {names[number]: score.estimate.value for number, score in by_subject[subject].items()}
    lowest, highest = min(values, key=values.__getitem__), max(values, key=values.__getitem__)
    text = (
        f"The {outcome.subject.format(named(subject))} moves over time, between "
        f"{outcome.show(values[lowest])} in {lowest} and {outcome.show(values[highest])} in {highest}."
    )
    return Finding("base_rate_shift", "warning", text, outcome.advice, "periods")


# --- Since when is a model weak?

RANKING_DROP = 0.02
RETRAIN = "Look for a change in the inputs or the population, and retrain if it lasts."


def conclude(result: Result, measurements: Measurements) -> Result:
    """Give each model its table of periods, and the gravest finding about them."""
    context, names = measurements.context, list(measurements.periods)
    numbered = dict(enumerate(measurements.periods.values()))
    # A shock that a day's rows share moves their mean more than their order. The root is by simulation.
    for_means = daily_dispersion(measurements)
    for_ranking = math.sqrt(for_means)
    shift = _outcome_shift(measurements, for_means)
    models, findings = [], [shift]
    for index, model in enumerate(result.models):
        table = [_row(context.task, index, name, period) for name, period in measurements.periods.items()]
        models.append(replace(model, periods=tuple(table)))
        parts = Parts(context, index, numbered, measurements.overall, for_ranking)
        of_means = replace(parts, variance_factor=for_means)
        metric = context.task.followed(model.metrics)
        parts = of_means if metric.in_units else parts
        # A moving mean outcome explains a drift, and has the same remedy.
        drift = None if shift else _drift(of_means, names)
        findings.append(_decay(parts, names, metric) or drift or _bad_spell(parts, names, metric))
    return replace(result, models=tuple(models), findings=(*result.findings, *filter(None, findings)))


def _row(task: Task, index: int, name: str, measured: Measured) -> Period:
    model = measured.models[index]
    seen = task.mean_outcome.observed(measured.outcome, model.metrics)
    reason = seen.reason
    if not reason and model.mean_predicted is None:
        reason = "the scores are not probabilities"
    return Period(
        period=name,
        rows=measured.outcomes.observations,
        events=measured.outcomes.events,
        mean_predicted=model.mean_predicted,
        observed_rate=seen.value,
        low=seen.low,
        high=seen.high,
        metrics=model.metrics,
        brier_parts=model.brier_parts,
        reason=reason,
    )


def _decay(parts: Parts, names: list[str], metric: Metric) -> Finding | None:
    context, scores = parts.context, parts.testable(metric)
    rules = context.task.subgroups
    drop = contrasts.lasting_change(
        scores, lambda now, before: drop_matters(metric, now, before, RANKING_DROP), context.finding_alpha
    )
    if not drop:
        return None
    earlier, later = [at for at in scores if at < drop.first], [at for at in scores if at >= drop.first]
    before, after = [parts.measured[at] for at in earlier], [parts.measured[at] for at in later]
    if metric.in_units and rules.confirms_decay and not rules.confirms_decay(parts.index, before, after):
        return None
    evidence = (
        f"{metric.inline} averages {metric.show(drop.after)} from {names[drop.first]} on, "
        f"and {metric.show(drop.before)} before"
    )
    text = f"{'The model got worse' if context.task.rank_by else rules.decay}: {evidence}."
    finding = Finding("ranking_dropped", "problem", text, RETRAIN, "periods", parts.name, evidence)
    return with_case_mix(finding) if ImpliedRanking(parts).explanation(metric, later, earlier) else finding


def _drift(parts: Parts, names: list[str]) -> Finding | None:
    find_drift = parts.context.task.subgroups.drift
    evidence = find_drift(parts, names) if find_drift else None
    if not evidence:
        return None
    text, advice = f"The predictions drifted: {evidence}.", parts.context.task.mean_outcome.advice
    return Finding("calibration_drift", "warning", text, advice, "periods", parts.name, evidence)


def _bad_spell(parts: Parts, names: list[str], metric: Metric) -> Finding | None:
    tests = list(contrasts.against_the_rest(parts, metric))
    short = list(contrasts.weaknesses(tests, parts.context.finding_alpha).values())
    if not short:
        return None
    worst, *others = short
    evidence = f"in {names[worst.part]}, {worst.evidence}"
    text = f"The model had a bad spell: {evidence}."
    if others:
        text += f" It was also weak in {series([names[test.part] for test in others], 3)}."
    advice = "Find out what was different then, and whether it can happen again."
    finding = Finding("weak_period", "warning", text, advice, "periods", parts.name, evidence)
    return with_case_mix(finding) if worst.is_case_mix and not others else finding


# --- What the periods add up to, for the first screen and the section's lead.

QUESTION = "Is it stable over time?"
_ANSWERS: dict[str, tuple[str, AnswerTone]] = {
    "ranking_dropped": ("No, it got worse", "bad"),
    "calibration_drift": ("No, it drifted", "bad"),
    "weak_period": ("No, it had a bad spell", "bad"),
}


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Is it stable over time?"""
    if not model.periods:
        return
    metric, scores = page.followed(), _comparable_scores(page, model)
    values = [score.estimate.value for score in scores]
    evidence = "No periods could be compared"
    if len(values) > 1:
        periods = counted(len(values), str(page.data.period))
        lowest, highest = metric.show(min(values)), metric.show(max(values))
        evidence = f"{metric.name} between {lowest} and {highest} over {periods}"
    if own := page.findings("periods", model):
        word, tone = _ANSWERS[own[0].code]
        chart = "periods_outcome" if own[0].code == "calibration_drift" else "periods"
        yield Answer(QUESTION, word, tone, sentence(own[0].evidence or own[0].text.rstrip(".")), chart=chart)
    elif page.finding("base_rate_shift", section="periods"):
        word = f"The {page.task.mean_outcome.noun} moves"
        yield Answer(QUESTION, word, "mixed", evidence, chart="periods_outcome")
    elif len(values) < 2:
        yield Answer(QUESTION, "Cannot tell yet", "unknown", evidence)
    elif _had_power(page, scores):
        yield Answer(QUESTION, "No decay found", "good", evidence)
    else:
        evidence += f"; too few {page.task.words.units} to rule out a large decay"
        yield Answer(QUESTION, "Cannot tell yet", "unknown", evidence)


def lead(page: Page) -> str:
    """What the mean outcome did, and then what each model did."""
    shift, noun = page.finding("base_rate_shift", section="periods"), page.task.mean_outcome.noun
    comparable = len(_comparable_scores(page, page.models[0])) > 1
    if not comparable and not shift:
        needs = subgroup_tables.WHAT_A_COMPARISON_NEEDS
        return f"No periods could be compared. {needs} A longer --period may give them."
    findings = [finding for model in page.models for finding in page.findings("periods", model)]
    said = [shift.text if shift else f"The {noun} shows no clear shift."] if page.data.label else []
    said += [page.about(finding.model, finding.text) for finding in findings]
    skill = page.followed().inline if page.task.rank_by else page.task.subgroups.skill
    if all(finding.code == "calibration_drift" for finding in findings):
        if comparable:
            said.append(f"The {skill} shows no clear decay.")
        else:
            said.append(f"The periods are too small to judge the {skill}.")
    if shift and page.data.classes:
        said.append(f"Accuracy and log-loss move with the {noun} even when the model is unchanged.")
    return " ".join(said)


def _comparable_scores(page: Page, model: ModelResult) -> list[Weighted]:
    """The headline score of each period that has the events and the interval to be compared."""
    scores = []
    for period, measure in zip(model.periods, plotted(page.followed(), model.periods), strict=True):
        if estimate := Mover.of(measure, page.result.run.level):
            scores.append(Weighted(estimate, period.events))
    return scores


def _had_power(page: Page, scores: Sequence[Weighted]) -> bool:
    """Whether the later half of the periods would have shown a large drop from the earlier half."""
    half, level = len(scores) // 2, page.result.run.level
    return rules_out_a_large_drop(page.followed(), pooled(scores[half:]), pooled(scores[:half]), level)


# --- The section "Over time".

MOST_ROWS = 40


def build_section(page: Page) -> Section | None:
    """The mean outcome and the headline metric, each as a chart and a table."""
    if not page.models[0].periods:
        return None
    charts = [chart for chart in (_score_chart(page), _outcome_chart(page)) if chart]
    blocks: list[Block] = [Figures(charts)] if charts else []
    blocks.append(_score_table(page))
    if any(model.mean_predicted is not None for model in page.models):
        blocks.append(_calibration_table(page))
    return Section("periods", "Over time", lead(page), blocks)


def _time_axis(page: Page) -> Axis:
    return Axis("", names=[period.period for period in page.models[0].periods])


def outcome_axis(page: Page) -> Axis:
    """For a rate or a mean of the outcome."""
    return Axis("Share" if page.data.classes else "Average", percent=bool(page.data.classes))


def _outcome_chart(page: Page) -> Chart | None:
    outcome, periods = page.task.mean_outcome, page.models[0].periods
    if not page.data.label:
        return None
    rates = [Measure(period.observed_rate, period.low, period.high) for period in periods]
    lines = [in_order(rates, outcome.observed_label, model=None)]
    # Where what is observed depends on the model, the grey line is the first model's alone.
    for index, model in enumerate(page.models[:1] if outcome.observed_metric else page.models):
        if model.mean_predicted is not None:
            means = [period.mean_predicted for period in model.periods]
            label = page.label(model, outcome.predicted_label)
            lines.append(Series(range(len(periods)), means, label, model=index, style="linked"))
    title, caption = "Predicted and observed", "A gap between the lines is miscalibration in that period."
    if len(lines) == 1 and not page.data.classes:
        title, caption = sentence(outcome.noun), f"With its {page.interval}, whatever the model says."
    axes = _time_axis(page), outcome_axis(page)
    return Chart(f"{title} over time", caption, *axes, lines, name="periods_outcome")


def _score_chart(page: Page) -> Chart | None:
    metric = page.followed()
    lines = [page.linked(model, plotted(metric, model.periods)) for model in page.models]
    if all(value is None for value in lines[0].y):
        return None
    caption = f"With its {page.interval}. {subgroup_tables.direction(metric)}"
    title = f"{metric.name} over time"
    return Chart(title, caption, _time_axis(page), Axis(metric.name), lines, name="periods")


def _score_table(page: Page) -> Table:
    periods = list(zip(*(model.periods for model in page.models), strict=True))
    metrics = subgroup_tables.shown_metrics(page, also=[page.followed().key])
    lines = [(by_model[0].period, by_model) for by_model in periods[-MOST_ROWS:]]
    note = subgroup_tables.note(page, "period")
    if len(periods) > MOST_ROWS:
        note += f" These are the last {MOST_ROWS} of {len(periods):,} periods; the result JSON has all."
    title = str(page.data.period).title()
    return subgroup_tables.table(page, "Results by period", title, metrics, lines, note)


def _calibration_table(page: Page) -> Table:
    outcome, show = page.task.mean_outcome, page.tabulate_outcome
    with_parts = any(model.brier_parts for model in page.models)

    def rows(model: ModelResult) -> Iterator[list[str]]:
        if model.mean_predicted is None:
            return
        for period in model.periods[-MOST_ROWS:]:
            row = [period.period, show(period.mean_predicted), show(period.observed_rate)]
            row.append(between(period.low, period.high, show))
            if with_parts:
                row += _brier_cells(period.brier_parts)
            yield row

    figures, note = [outcome.predicted_label, outcome.observed_label, page.interval], ""
    if with_parts:
        figures += ["Miscalibration", "Discrimination", "Uncertainty"]
        note = (
            "The Brier score is miscalibration, less discrimination, plus uncertainty. "
            "A moving base rate shows in the first and last; a decaying model loses discrimination."
        )
    header, align = [str(page.data.period).title(), *figures], "l" + "n" * len(figures)
    return page.by_model("Calibration by period", header, align, rows, note, is_reference=True)


def _brier_cells(parts: BrierParts | None) -> list[str]:
    if parts is None:
        return [UNDEFINED] * 3
    return [decimal(parts.miscalibration), decimal(parts.discrimination), decimal(parts.uncertainty)]


# --- The question as a whole.

ANALYSIS = Analysis(
    name="periods",
    probes=(SKETCHES,),
    applies=lambda result: result.data.period is not None,
    conclude=conclude,
    answers=answers,
    section=build_section,
)
