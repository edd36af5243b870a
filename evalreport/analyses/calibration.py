"""Do the predictions come true as often, or as large, as they say?"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import astuple, dataclass, replace
from functools import partial

import numpy as np

from evalreport.analyses.baseline import available, measure_table, undefined_metrics
from evalreport.common import wording
from evalreport.common.wording import amount, count, decimal, percent
from evalreport.core.analysis import Analysis, Update
from evalreport.core.inference import Mover
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, EVENTS_TO_TRUST
from evalreport.core.page import Page, Row, between, description, sentences
from evalreport.core.passes import Question
from evalreport.core.scoring import group_measures
from evalreport.core.task import Measured, ModelScope, RunContext
from evalreport.report.document import Axis, Block, Cell, Chart, Figures, Section, Series, Table, text
from evalreport.result import Answer, Bin, Finding, Measure, ModelResult, Part, Period, Severity, Verdict
from evalreport.stats.histogram import ScoreHistogram, equal_bins
from evalreport.stats.intervals import Evidence, hall, skewed_p, two_sided_p
from evalreport.stats.merging import bins_of, sums_by_group
from evalreport.stats.noise import GroupMeans, Noise
from evalreport.stats.rows import EPSILON, Array, View
from evalreport.stats.summary import Term


@dataclass(frozen=True)
class SmoothPoint:
    """A point of a smooth calibration curve, with its interval."""

    predicted: float
    observed: float
    low: float
    high: float


SMOOTH_CURVE = Part[tuple[SmoothPoint, ...]]("smooth_calibration", ())


# --- Bins of similar predictions, and whether each is off.

# The miscalibrated finding rests on up to three tests, which share its false-alarm rate.
TESTS = 3
FEWEST_UNITS = 10


def edges_of(scope: ModelScope, histogram: ScoreHistogram) -> Array:
    """Each bin's highest score. A correction is charted in the same bins."""
    return equal_bins(histogram, scope.context.options.bins, int(scope.summary.outcomes.informative.sum()))


def rate_bins(
    scope: ModelScope, histogram: ScoreHistogram, *, order: Term, predicted: Term, happened: Term
) -> Question[Update]:
    """For predicted chances. `order` gives the scores that `histogram` counts."""
    return _bins(scope, histogram, order, predicted, happened, are_rates=True)


def amount_bins(scope: ModelScope, histogram: ScoreHistogram, *, residual: Term) -> Question[Update]:
    """For predicted amounts. Averaging residuals keeps the precision that averaging outcomes would lose."""

    def prediction(view: View) -> Array:
        return view.score

    return _bins(scope, histogram, prediction, prediction, residual, are_rates=False)


def _bins(
    scope: ModelScope, histogram: ScoreHistogram, order: Term, predicted: Term, seen: Term, *, are_rates: bool
) -> Question[Update]:
    context, index = scope.context, scope.index
    edges = edges_of(scope, histogram)

    def summarise(views: list[View]) -> tuple[GroupMeans, Array]:
        view = views[index]
        group = bins_of(order(view), edges[:-1])
        means = context.means(group, seen(view), view.rows, len(edges), with_skew=not are_rates)
        return means, sums_by_group(group, len(edges))(view.rows.weighted(predicted(view)))

    found, predicted_sums = yield summarise
    alpha = context.alpha / TESTS / len(edges)
    measures, noises = group_measures(found, context.level, are_rates=are_rates), found.noises()
    if context.task.events_are_nonzero:
        noises = _at_least_in_proportion(noises, found, predicted_sums)
        measures = [_with_noise(context, *each) for each in zip(measures, noises, strict=True)]
    table = []
    for at, (own, noise) in enumerate(zip(measures, noises, strict=True)):
        assert own.value is not None
        rows, mean = int(found.observations[at]), float(predicted_sums[at] / found.weight[at])
        if are_rates:
            is_off = rate_is_off(own.value, mean, float(found.trials[at]), noise, alpha)
            table.append(Bin(rows, mean, own.value, own.low, own.high, is_off, own.reason))
        else:
            table.append(_amount_bin(scope, rows, mean, own, noise, alpha))
    return lambda model: replace(model, calibration=tuple(table))


def _amount_bin(scope: ModelScope, rows: int, mean: float, gap: Measure, noise: Noise, alpha: float) -> Bin:
    assert gap.value is not None
    task, spread = scope.context.task, math.sqrt(scope.summary.outcome_variance)
    size = 0.2 * abs(mean) if task.mean_outcome.is_judged_by_ratio else 0.1 * spread
    matters = abs(gap.value) > size > 0 and noise.units >= FEWEST_UNITS
    is_off = matters and (not noise.se or skewed_p(Evidence(gap.value, noise, scope.context.level)) < alpha)
    if gap.low is None or gap.high is None:
        return Bin(rows, mean, mean + gap.value, None, None, is_off, gap.reason)
    observed, low = mean + gap.value, mean + gap.low
    if task.events_are_nonzero:
        low = max(low, min(observed, 0))
    return Bin(rows, mean, observed, low, mean + gap.high, is_off, gap.reason)


def _at_least_in_proportion(noises: list[Noise], found: GroupMeans, predicted: Array) -> list[Noise]:
    """A bin that no large outcome fell into shows too little noise.

    So each total gets at least a quasi-Poisson variance, which is in proportion to its prediction.
    """
    variances, expected = (np.array([noise.se for noise in noises]) * found.weight) ** 2, np.abs(predicted)
    least = np.sqrt(variances.sum() * expected / (expected.sum() or 1)) / found.weight
    return [replace(noise, se=max(noise.se, se)) for noise, se in zip(noises, least.tolist(), strict=True)]


def _with_noise(context: RunContext, measure: Measure, noise: Noise) -> Measure:
    if measure.value is None or measure.low is None:
        return measure
    return Measure(measure.value, *hall(Evidence(measure.value, noise, context.level)), noise.se)


def rate_is_off(observed: float, predicted: float, trials: float, noise: Noise, alpha: float) -> bool:
    """A likelihood-ratio test, which holds its level even when a bin expects less than one event."""
    predicted = min(max(predicted, EPSILON), 1 - EPSILON)
    gap_that_matters = max(0.2 * min(predicted, 1 - predicted), 0.005)
    if abs(observed - predicted) < gap_that_matters or noise.units < FEWEST_UNITS:
        return False
    independent_trials = observed * (1 - observed) / noise.se**2 if noise.se > 1e-12 else noise.units
    sides = ((observed, predicted), (1 - observed, 1 - predicted))
    divergence = sum(seen * math.log(seen / expected) for seen, expected in sides if seen > 0)
    deviance = max(2 * min(trials, independent_trials) * divergence, 0)
    degrees = noise.units - 1 if noise.clustered else math.inf
    return two_sided_p(math.sqrt(deviance), degrees) < alpha


# --- What calibration means for one task.


def lies_within(measure: Measure, low: float, high: float) -> bool:
    """Whether the whole interval of a measure is inside a range."""
    return measure.low is not None and measure.high is not None and low <= measure.low <= measure.high <= high


@dataclass(frozen=True, kw_only=True)
class CalibrationRules:
    """A task's faults of calibration, and its words for them."""

    # Each fault as the rest of a sentence that starts with "The" and `subject`.
    faults: Callable[[RunContext, Measured, ModelResult], Iterable[str]]
    advice: Callable[[RunContext, ModelResult], str | None] = lambda *_: None  # if more is known than usual
    rules_out_a_large_fault: Callable[[Page, ModelResult], bool]
    are_rates: bool = True  # or else amounts

    subject: str
    noun: str  # for the numbers that are held against the outcome
    question: str
    no: str = "No"
    absent: str = "None is given"
    averages: Callable[[Page, ModelResult], str]
    evidence_of_fault: Callable[[ModelResult], str] = lambda _: ""  # follows the averages
    predicted_axis: str
    observed_axis: str
    axes_start_at_zero: bool = False
    further_charts: tuple[Callable[[Page], Chart], ...] = ()
    binned: str = "Rows"  # what the bins count
    tenth: str = "decile"  # the word for one of ten bins
    binning: str = "Tied values share a bin, so sizes can differ."


# --- The finding that predictions cannot be taken at face value.

RATE_GAP_THAT_MATTERS = 0.05
HARMLESS, TOLERABLE = (0.9, 1.1), (2 / 3, 1.5)  # of observed over expected
_ADVICE = "Have them recalibrated on recent rows."


def departs(context: RunContext, measure: Measure, ideal: float, harmless: tuple[float, float]) -> bool:
    """Whether a measure is off its ideal beyond noise, and outside the range that does no harm."""
    estimate = Mover.of(measure, context.level)
    if estimate is None or harmless[0] <= estimate.value <= harmless[1]:
        return False
    return (estimate - Mover(ideal)).p_value < context.alpha / TESTS


def miscalibrated(
    rules: CalibrationRules, context: RunContext, overall: Measured, model: ModelResult
) -> Iterator[Finding]:
    """Report the task's own faults, or else the bin that is furthest off."""
    if not model.calibration or overall.outcomes.events < EVENTS_FOR_A_VERDICT:
        return
    faults = list(rules.faults(context, overall, model)) or list(_worst_bin(rules, model))
    if faults:
        text = f"The {rules.subject} {', and '.join(faults)}."
        advice = rules.advice(context, model) or _ADVICE
        ratio = _observed_over_expected(rules, context, overall, model)
        is_far_off = lies_within(ratio, 0, TOLERABLE[0]) or lies_within(ratio, TOLERABLE[1], math.inf)
        severity: Severity = "problem" if is_far_off else "warning"
        yield Finding("miscalibrated", severity, text, advice, "calibration", model.name)


def _observed_over_expected(
    rules: CalibrationRules, context: RunContext, overall: Measured, model: ModelResult
) -> Measure:
    """The task's own metric, or for chances without one, the interval of what came over what was promised."""
    if not rules.are_rates or context.task.mean_outcome.gap_metric:
        return model.metrics["observed_expected"]
    seen, promised = context.task.mean_outcome.observed(overall.outcome, model.metrics), model.mean_predicted
    if seen.low is None or seen.high is None or not promised:
        return Measure()
    return Measure(low=max(seen.low, 0) / promised, high=seen.high / promised)


def _worst_bin(rules: CalibrationRules, model: ModelResult) -> Iterator[str]:
    by_gap = {abs(row.observed_rate - row.mean_predicted): row for row in model.calibration if row.off}
    if not by_gap or (rules.are_rates and max(by_gap) <= RATE_GAP_THAT_MATTERS):
        return
    worst, show = by_gap[max(by_gap)], percent if rules.are_rates else amount
    predicted, seen = show(worst.mean_predicted), show(worst.observed_rate)
    yield f"miss in places: where they average {predicted}, the outcome averages {seen}"


# --- What the bins and the overall measures add up to, for the first screen and the section's lead.


def answers(rules: CalibrationRules, page: Page, model: ModelResult) -> Iterator[Answer]:
    """Can the predictions be taken at face value?"""
    question = rules.question
    if not model.calibration:
        yield description(question, rules.absent, wording.sentence(why_not(page, model)))
        return
    averages, verdicts = rules.averages(page, model), _verdicts_on_probabilities(page, model)
    if page.data.events < EVENTS_FOR_A_VERDICT:
        yield Answer(question, "Too few to tell", "unknown", averages)
    elif page.finding("miscalibrated", model, "calibration") or "worse" in verdicts:
        yield Answer(question, rules.no, "bad", averages + rules.evidence_of_fault(model))
    elif off := bins_that_are_off(model, rules.tenth):
        yield Answer(question, "With care", "mixed", f"{averages}. Runs {off}")
    elif worst := _in_the_worst_period(page, model):
        yield Answer(question, "With care", "mixed", f"{averages}. {worst}")
    elif not _is_pinned_down(rules, page, model) or (verdicts and "better" not in verdicts):
        yield Answer(question, "Cannot tell yet", "unknown", averages)
    else:
        yield Answer(question, "Yes", "good", averages)


def _lead(rules: CalibrationRules, page: Page, model: ModelResult) -> str:
    """Say in the section's lead whether the predictions can be taken at face value."""
    noun = rules.noun
    if finding := page.finding("miscalibrated", model, "calibration"):
        said = finding.text
    elif page.data.events < EVENTS_FOR_A_VERDICT:
        rows = "rows of the rarer class" if page.data.classes else "rows"
        said = f"There are too few {rows} to judge the {noun}."
    elif off := bins_that_are_off(model, rules.tenth):
        said = f"The {noun} are close overall, but run {off}."
    elif worst := _in_the_worst_period(page, model):
        said = f"The {noun} are close overall, but not in every period. {worst}."
    elif _is_pinned_down(rules, page, model):
        said = f"The {noun} match what happened, within noise or by a margin too small to matter."
    else:
        said = f"No fault shows in the {noun}, but these rows cannot rule one out."
    return page.about(model, said)


def why_not(page: Page, model: ModelResult) -> str:
    """Why a model has no calibration: for the same reason that it has no metric of probabilities."""
    metric = next(metric for metric in page.task.metrics if metric.needs == "probabilities")
    return str(model.metrics[metric.key].reason)


def averages(page: Page, model: ModelResult) -> str:
    """The mean prediction beside the mean outcome."""
    predicted, observed = page.show_outcome(model.mean_predicted), page.show_outcome(page.data.outcome.value)
    return f"It predicts {predicted} on average, and the actual figure is {observed}"


def bins_that_are_off(model: ModelResult, tenth: str = "decile") -> str:
    """Name the bins that are off, as in "low in the highest 2 deciles". The text is empty if none is."""
    sides: dict[str, list[int]] = {"low": [], "high": []}
    for number, row in enumerate(model.calibration, 1):
        if row.off:
            sides["low" if row.observed_rate > row.mean_predicted else "high"].append(number)
    total = len(model.calibration)
    noun = tenth if total == 10 else "bin"
    return " and ".join(f"{side} in {_where(at, total, noun)}" for side, at in sides.items() if at)


def _where(numbers: list[int], total: int, noun: str) -> str:
    some = noun
    if len(numbers) > 1:
        noun += "s"
        some = f"{len(numbers)} {noun}"
    if len(numbers) < total and numbers[-1] == len(numbers):
        return f"the lowest {some}"
    if len(numbers) < total and numbers[0] == total - len(numbers) + 1:
        return f"the highest {some}"
    return f"{noun} {wording.series([str(number) for number in numbers], 5)}"


def _verdicts_on_probabilities(page: Page, model: ModelResult) -> list[Verdict | None]:
    proper = [metric for metric in page.task.metrics if metric.needs == "probabilities" and metric.sign]
    measures = [model.metrics[metric.key] for metric in proper]
    return [measure.verdict for measure in measures if measure.value is not None]


def _is_pinned_down(rules: CalibrationRules, page: Page, model: ModelResult) -> bool:
    """Finding no fault is only reassuring if a large one would have shown."""
    return page.data.events >= EVENTS_TO_TRUST and rules.rules_out_a_large_fault(page, model)


def worst_period(page: Page, model: ModelResult) -> Period | None:
    """Where the mean outcome moves, the period in which the predictions miss it by most, if that matters."""
    if page.task.mean_outcome.observed_metric or not page.finding("base_rate_shift", section="periods"):
        return None
    by_miss = {
        max(period.low - period.mean_predicted, period.mean_predicted - period.high): period
        for period in model.periods
        if period.low is not None and period.high is not None and period.mean_predicted is not None
    }
    scale = page.data.outcome_sd or min(page.rate, 1 - page.rate)
    return by_miss[max(by_miss)] if by_miss and max(by_miss) > 0.05 * scale else None


def _in_the_worst_period(page: Page, model: ModelResult) -> str | None:
    if not (worst := worst_period(page, model)):
        return None
    predicted, observed = page.show_outcome(worst.mean_predicted), page.show_outcome(worst.observed_rate)
    return f"In {wording.period_name(worst.period)} it predicted {predicted}, and {observed} was seen"


# --- The section "Calibration".


def build_section(rules: CalibrationRules, page: Page) -> Section:
    """Two charts of the bins, their tables, and the overall measures."""
    models = [model for model in page.models if model.calibration]
    if not models:
        lead = f"Calibration cannot be judged, because {why_not(page, page.models[0])}."
        return Section("calibration", "Calibration", lead)
    charts = [_chart(rules, page), _gap_chart(rules, page), *(draw(page) for draw in rules.further_charts)]
    blocks: list[Block] = [Figures(charts)]
    blocks += [_table(rules, page, model) for model in models]
    blocks += page.of_the_others(partial(_of_many, rules))
    targeted = [metric for metric in page.task.metrics if metric.target is not None]
    if listed := available(page, targeted):
        blocks.append(measure_table(page, "Calibration overall", listed))
    blocks += undefined_metrics(page, targeted)
    blocks += _brier_parts(page, models)
    return Section("calibration", "Calibration", page.each(partial(_lead, rules), models), blocks)


def _reliability_lines(page: Page) -> Iterator[Series]:
    """What each model's bins predicted against what was observed in them, over any smooth curve."""
    for index, model in enumerate(page.models):
        points = [(row.mean_predicted, row.observed_rate, row.low, row.high) for row in model.calibration]
        label, smooth = page.label(model), list(map(astuple, SMOOTH_CURVE.of(model)))
        if smooth:
            x, y, low, high = zip(*smooth, strict=True)
            yield Series(x, y, label, index, "band", low, high)
        if points:
            x, y, low, high = zip(*points, strict=True)
            yield Series(x, y, "" if smooth else label, index, "dots" if smooth else "linked", low, high)


def _chart(rules: CalibrationRules, page: Page) -> Chart:
    lines = list(_reliability_lines(page))
    smooth = ", and the line is a smooth fit with its band" if any(map(SMOOTH_CURVE.of, page.models)) else ""
    drawn = [value for line in lines for value in (*line.x, *line.y, *line.low, *line.high)]
    values = [value for value in drawn if value is not None]
    margin = (max(values) - min(values)) * 0.06 or abs(max(values)) * 0.1 or 0.1
    low, high = min(values) - margin, max(values) + margin
    if rules.are_rates:
        low, high = max(low, 0), min(high, 1)
    limits = (0 if rules.axes_start_at_zero else low, high)
    return Chart(
        "Predicted and observed",
        f"Each point is a bin, with its {page.interval}{smooth}. "
        "Points above the dashed line are predicted too low, and points under it too high.",
        x=Axis(rules.predicted_axis, percent=rules.are_rates, limits=limits),
        y=Axis(rules.observed_axis, percent=rules.are_rates, limits=limits),
        series=[Series(limits, limits, style="dashed"), *lines],
        name="calibration",
    )


def _gap_chart(rules: CalibrationRules, page: Page) -> Chart:
    def gap(row: Bin) -> Measure:
        figures = (row.observed_rate, row.low, row.high)
        value, low, high = (None if each is None else each - row.mean_predicted for each in figures)
        return Measure(value, low, high)

    lines = [page.linked(model, list(map(gap, model.calibration))) for model in page.models]
    dots = [replace(line, style="dots") for line in lines if line.y]
    bins = max(len(model.calibration) for model in page.models)
    return Chart(
        "The gap in each bin",
        "The same bins, spread evenly. Where an interval crosses the dashed line, the gap may be noise.",
        x=Axis("Bin, lowest predictions first", names=[str(number + 1) for number in range(bins)]),
        y=Axis("Observed minus predicted", percent=rules.are_rates),
        series=[Series([-1, bins], [0, 0], style="dashed"), *dots],
        name="calibration_gap",
    )


def _bin_rows(rules: CalibrationRules, page: Page, model: ModelResult) -> Iterator[Row]:
    show = decimal if rules.are_rates else page.show_amount
    for number, row in enumerate(model.calibration, 1):
        figures = [show(row.mean_predicted), show(row.observed_rate), between(row.low, row.high, show)]
        yield [str(number), count(row.rows), *figures]


def _table(rules: CalibrationRules, page: Page, model: ModelResult) -> Table:
    bins, rows = model.calibration, list(_bin_rows(rules, page, model))
    header, align = ["Bin", rules.binned, "Predicted", "Observed", page.interval], "lnnnn"
    if any_off := any(row.off for row in bins):
        header, align = [*header, "Clear gap"], align + "l"
        rows = [
            [*cells, Cell(_gap_in_words(row), tone="care")] for cells, row in zip(rows, bins, strict=True)
        ]
    has_few = any(row.rows * min(row.observed_rate, 1 - row.observed_rate) < 4 for row in bins)
    is_sparse = rules.are_rates and has_few
    note = sentences(
        (f"Lowest predictions first. {rules.binning}", model is page.models[0]),
        ("A clear gap is both beyond noise and large enough to matter.", any_off),
        ("Where a bin has under four of either outcome, its interval is rough.", is_sparse),
    )
    caption = f"Calibration by {rules.tenth}" if len(bins) == 10 else "Calibration by bin"
    return Table(page.titled(model, caption), header, align, rows, note, is_reference=page.several)


def _of_many(rules: CalibrationRules, page: Page) -> Table:
    header = ["Bin", rules.binned, "Predicted", "Observed", page.interval]
    return page.by_model("Calibration", header, "lnnnn", partial(_bin_rows, rules, page))


def _gap_in_words(row: Bin) -> str:
    if not row.off:
        return ""
    return "Runs low" if row.observed_rate > row.mean_predicted else "Runs high"


def _brier_parts(page: Page, models: list[ModelResult]) -> Iterator[Block]:
    for model in models:
        if parts := model.brier_parts:
            line = (
                f"The Brier score splits into uncertainty {decimal(parts.uncertainty)}, less discrimination "
                f"{decimal(parts.discrimination)}, plus miscalibration {decimal(parts.miscalibration)}."
            )
            if model is models[0] and not page.finding("miscalibrated", model):
                line += " Chance alone leaves some of the last."
            yield text(page.about(model, line), "small")


def analysis(
    rules: CalibrationRules,
    *,
    derive: Callable[[ModelScope, ModelResult], ModelResult] | None = None,
    ask: Callable[[ModelScope, ModelResult], Iterable[Question[Update]]],
) -> Analysis:
    """The question for one task, which measures its own bins and says what a fault is."""
    return Analysis(
        name="calibration",
        derive=derive,
        ask=ask,
        asks_of_subsets=True,
        checks=(partial(miscalibrated, rules),),
        answers=partial(answers, rules),
        section=partial(build_section, rules),
    )
