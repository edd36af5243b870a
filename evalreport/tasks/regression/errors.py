"""How large are the errors, and where do they fall?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalreport.analyses.baseline import beside_baseline, lacks_skill, possible_leak, reference_table
from evalreport.analyses.evidence import rough_intervals
from evalreport.common.wording import amount, percent
from evalreport.core.analysis import Analysis, Update
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, Metric
from evalreport.core.page import Page, Showing, answer_from, description
from evalreport.core.passes import Question
from evalreport.core.task import Measured, ModelScope, RunContext
from evalreport.report.document import Axis, Block, Chart, Figures, Section, Series, Table, text
from evalreport.result import Answer, Finding, Histogram, Measure, ModelResult, Number, Part
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.rows import Array, View, dot
from evalreport.tasks.regression.metrics import MAE, OUTCOME, R2, RMSE
from evalreport.tasks.shared import answer_by, asking


@dataclass(frozen=True)
class ErrorQuantile:
    """This share of the predictions is within this distance of the outcome."""

    share: float
    within: float


ERROR_QUANTILES = Part[tuple[ErrorQuantile, ...]]("error_quantiles", ())
WORST_ROWS_SHARE = Part[Number]("worst_rows_share", None)


# --- The quantiles of the absolute error, and counts on the grids that the report draws.

SHARES = (0.5, 0.8, 0.9, 0.95, 0.99)
WORST_SHARE = 0.01
STEPS = 48


def derive(scope: ModelScope, model: ModelResult) -> ModelResult:
    """Add the quantiles, and how much of the squared error the worst rows hold."""
    if not scope.in_detail:
        return model
    errors, rows = scope.histogram("error"), int(scope.summary.outcomes.informative.sum())
    quantiles = tuple(ErrorQuantile(share, errors.quantile(share)) for share in SHARES)
    return WORST_ROWS_SHARE.into(ERROR_QUANTILES.into(model, quantiles), _worst_rows_share(errors, rows))


def _worst_rows_share(errors: ScoreHistogram, rows: int) -> float | None:
    """The share of the squared error in the worst hundredth of the rows, or at least in the worst row."""
    squares, volume = errors.middle**2, errors.weight * max(WORST_SHARE, 1 / rows)
    _, boundary = errors.top(volume)
    worst = dot(squares[boundary + 1 :], errors.negative[boundary + 1 :])
    worst += float(squares[boundary]) * (volume - errors.weight_from(boundary + 1))
    everything = dot(squares, errors.negative)
    return min(worst / everything, 1.0) if everything else None


def _edges(low: float, high: float) -> Array:
    margin = max((high - low) / 50, abs(low) * 1e-12) if high > low else abs(low) / 10 or 1
    return np.linspace(low - margin, high + margin, STEPS + 1)


def _step(values: Array, edges: Array) -> Array:
    """Each value's step from 1, with 0 and STEPS + 1 for those off the grid."""
    position = (values - edges[0]) / (edges[-1] - edges[0]) * STEPS + 1
    return np.asarray(np.clip(position, 0, STEPS + 1).astype(np.intp))


def _grids(scope: ModelScope) -> Question[Update]:
    """Counts on a grid stay small at any row count. The outermost rows may fall off it."""
    index, both = scope.index, (scope.summaries.histograms[OUTCOME], scope.histogram("prediction"))
    lowest = min(histogram.quantile(0.001) for histogram in both)
    highest = max(histogram.quantile(0.999) for histogram in both)
    largest_miss = scope.histogram("error").quantile(0.995)
    amounts, misses = _edges(lowest, highest), _edges(-largest_miss, largest_miss)

    def summarise(views: list[View]) -> tuple[Array, Array]:
        view, side = views[index], STEPS + 2
        across = _step(view.score, amounts)

        def counted(up: Array) -> Array:
            return np.bincount(up * side + across, view.rows.mass, side**2).reshape(side, side)[1:-1, 1:-1]

        return counted(_step(view.y, amounts)), counted(_step(view.y - view.score, misses))

    def histogram(counts: Array, up: Array) -> Histogram:
        return Histogram(tuple(amounts.tolist()), tuple(map(tuple, counts.tolist())), tuple(up.tolist()))

    observed, residual = yield summarise
    grids = {"observed": histogram(observed, amounts), "residual": histogram(residual, misses)}
    return lambda model: replace(model, histograms=grids)


# --- The findings about a regression's skill, and about its metrics.


def aims_at(model: ModelResult) -> Metric | None:
    """The one of MAE and RMSE on which the model beats its baseline, if it loses on the other."""
    verdicts = {model.metrics[metric.key].verdict: metric for metric in (MAE, RMSE)}
    return verdicts["better"] if set(verdicts) == {"better", "worse"} else None


def skill(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """MAE rewards the median and RMSE the mean, so a model is condemned only if it wins on neither."""
    by_mae, by_rmse = model.metrics["mae"].verdict, model.metrics["rmse"].verdict
    evidence = f"{beside_baseline(MAE, model)}; {beside_baseline(RMSE, model)}"
    if aims_at(model) is RMSE:
        text = f"The model is right on average, but not for the typical row: {evidence}."
        advice = "Use it for totals and expected values."
        yield Finding("suits_one_loss", "note", text, advice, "metrics", model.name)
    elif aims_at(model) is MAE:
        text = f"The model is close for the typical row, but not right on average: {evidence}."
        advice = "Do not use it for totals. If it was meant for them, inspect the largest errors."
        yield Finding("suits_one_loss", "warning", text, advice, "metrics", model.name)
    elif "better" not in (by_mae, by_rmse) and model.metrics.get("pinball", Measure()).verdict == "better":
        text = f"The model's ranges beat the baseline's, but its point forecast does not: {evidence}."
        yield Finding("suits_one_loss", "warning", text, "Use it only for its ranges.", "metrics", model.name)
    elif by_mae and "better" not in (by_mae, by_rmse):
        # Being worse on one of the two may be no fault, so the kinder verdict is told.
        yield lacks_skill(context, RMSE if (by_mae, by_rmse) == ("worse", "unclear") else MAE, model)


def too_good(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """Suspect a leak from R², which has no units."""
    return possible_leak(R2, overall, model)


def heavy_tails(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """Intervals are too narrow when a few errors dominate, or might."""
    rows, share = overall.outcomes.events, WORST_ROWS_SHARE.of(model) or 0
    effective_rows = float(overall.outcomes.effective.min())
    # Normal errors put 8% of the squared error in the worst hundredth, and 2 ln(n) / n in the worst row.
    if rows >= EVENTS_FOR_A_VERDICT and share > max(0.25, min(0.8, 15 / rows)):
        worst = "1% of rows hold" if rows > 100 else "row holds"
        text = (
            f"A few misses are far larger than the rest: the worst {worst} {percent(share)} of the squared "
            "error. So RMSE, MSE and R² are less certain than their intervals say."
        )
        advice = "Look at those rows, which may be errors in the data. -o worst.csv lists them."
        yield Finding("few_rows_dominate", "warning", text, advice, "errors", model.name)
    elif effective_rows < 100:
        text = (
            "With under 100 rows a rare large error may not have shown yet, "
            "so the intervals may be too narrow."
        )
        yield from rough_intervals(overall, model, text)
    elif effective_rows < 2000 and share > 0.15:
        text = (
            "The errors have heavy tails, so the intervals for RMSE, MSE, R² and each bin may be too narrow."
        )
        yield from rough_intervals(overall, model, text)


# --- What the errors add up to, for the first screen and the section's lead.


def within(model: ModelResult, share: float) -> str:
    """The distance within which this share of the predictions lies."""
    return amount(next(quantile.within for quantile in ERROR_QUANTILES.of(model) if quantile.share == share))


def showing(page: Page, model: ModelResult) -> Showing:
    """How far it misses, beside the baseline. A model that wins only on RMSE is shown by that."""
    wins = [metric for metric in (MAE, RMSE) if model.metrics[metric.key].verdict == "better"]
    metric = wins[0] if wins else MAE
    scores = model.metrics[metric.key].value, page.baseline_to_beat(metric.key, model)
    own, guess = map(page.money, metric.show_apart(*scores))
    how = "on average" if metric is MAE else "when large misses count more"
    column = page.options.get("baseline")
    rival = page.called(column) if isinstance(column, str) else "A constant guess"
    said = f"It misses by {own} {how}, where {page.task.words.baseline} misses by {guess}."
    bars = page.bars(metric.key, rival)
    return Showing(said, "Size of the miss (less is better)", bars, amount, is_a_win=bool(wins))


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Does it beat a constant, also on large misses, and how far off is it?"""
    question, evidence = f"Does it beat {page.task.words.baseline}?", page.evidence("mae", model)
    if aims_at(model) is RMSE:
        yield Answer(question, "On average, but not for the typical row", "mixed", evidence)
    else:
        yield answer_from(question, model.metrics["mae"], evidence)
    yield answer_by(page, model, "rmse", "Does it win when large misses count more?")
    said = f"90% within {within(model, 0.9)}"
    evidence = f"Half are within {within(model, 0.5)}, and 99% within {within(model, 0.99)}"
    yield description("How far off are its predictions?", said, evidence, chart="residuals")


def lead(page: Page, model: ModelResult) -> str:
    """How far off it is, as a sentence."""
    return page.about(model, f"90% of predictions are within {within(model, 0.9)} of the outcome.")


# --- The section "Errors".


def build_section(page: Page) -> Section:
    """The error quantiles, and two density charts for each model."""
    charts, warnings = list[Chart](), []
    for index, model in enumerate(page.models):
        charts += _densities(page, index, model)
        if finding := page.finding("few_rows_dominate", model):
            warnings.append(page.about(model, finding.text))
    blocks: list[Block] = [Figures(charts), _quantiles(page)]
    blocks += reference_table(page, "Further metrics", [metric.key for metric in page.task.metrics])
    if warnings:
        blocks.append(text(" ".join(warnings)))
    return Section("errors", "Errors", page.each(lead), blocks)


def _quantiles(page: Page) -> Table:
    shares = [quantile.share for quantile in ERROR_QUANTILES.of(page.models[0])]
    rows = [[model.name, *(within(model, share) for share in shares)] for model in page.models]
    header = ["Model", *(f"{share:.0%} within" for share in shares)]
    note = "Absolute errors, in the outcome's units."
    return Table("Error quantiles", header, "l" + "n" * len(shares), rows, note)


def _densities(page: Page, index: int, model: ModelResult) -> Iterator[Chart]:
    """The outcome against the prediction, and then the residual."""
    observed, residual = model.histograms["observed"], model.histograms["residual"]
    across = (observed.edges[0], observed.edges[-1])

    def chart(name: str, title: str, up: str, grid: Histogram, ideal: Sequence[float], hint: str) -> Chart:
        caption = f"Darker cells hold more rows. {hint}"
        outside = 1 - sum(map(sum, grid.counts)) / page.data.weight
        if outside > 1e-9:
            caption += f" {percent(outside)} of rows lie outside the frame."
        x, y = Axis("Predicted", limits=across), Axis(up, limits=(grid.y_edges[0], grid.y_edges[-1]))
        series = [Series(across, ideal, style="dashed"), Series([], [], model=index)]  # for its colour
        return Chart(page.titled(model, title), caption, x, y, series, grid, name=f"{name}:{model.name}")

    hint = "Perfect predictions lie on the dashed line."
    yield chart("observed", "Observed against predicted", "Observed", observed, across, hint)
    hint = "A fan or a bend means that errors depend on the prediction."
    yield chart("residuals", "Residuals", "Observed minus predicted", residual, (0, 0), hint)


# --- The question as a whole.

ANALYSIS = Analysis(name="errors", derive=derive, ask=asking(_grids), answers=answers, section=build_section)
