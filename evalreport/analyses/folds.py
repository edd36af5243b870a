"""How much does a cross-validated score vary from fold to fold? The folds are the slices of one column."""

from collections.abc import Iterator
from statistics import fmean, stdev

from evalreport.common import names
from evalreport.common.wording import UNDEFINED, counted, named
from evalreport.core import subgroup_tables
from evalreport.core.analysis import Analysis
from evalreport.core.page import Page, Row, between, description
from evalreport.report.document import Axis, Chart, Figures, Section, Series, Table
from evalreport.result import Answer, ModelResult, Result

# --- The section "Across the folds", and its row of the first screen.

MOST_IN_CHART = 20
_NOTE = (
    "Each fold counts once, so the mean can differ from the score of all rows together. "
    "Folds share training rows, so their standard deviation gives no interval for the mean."
)


def fold_column(result: Result) -> str | None:
    """The first column of --by that is named for folds, and has a slice for each."""
    for piece in result.models[0].slices:
        if piece.kind == "value" and names.is_fold(piece.column):
            return piece.column
    return None


def _scores(page: Page, model: ModelResult) -> list[float]:
    column = fold_column(page.result)
    folds = [piece for piece in model.slices if piece.column == column and piece.kind == "value"]
    values = (fold.metrics[page.ranking_metric.key].value for fold in folds)
    return [value for value in values if value is not None]


def _spread(page: Page, scores: list[float]) -> str:
    metric = page.ranking_metric
    return (
        f"{metric.name} averages {metric.show(fmean(scores))} over {counted(len(scores), 'fold')}, "
        f"with a standard deviation of {metric.show(stdev(scores))}"
    )


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """How much does it vary from fold to fold?"""
    scores = _scores(page, model)
    if len(scores) > 1:
        extremes = between(min(scores), max(scores), page.ranking_metric.show)
        question = "How does it vary from fold to fold?"
        yield description(question, extremes, _spread(page, scores), chart="folds")


def _lead(page: Page, model: ModelResult) -> str:
    scores = _scores(page, model)
    said = _spread(page, scores) if len(scores) > 1 else "Fewer than two folds have a score"
    return page.about(model, f"{said}.")


def build_section(page: Page) -> Section:
    """Every model's spread, the best first where they are ranked."""
    metric = page.ranking_metric
    scores = {model.name: _scores(page, model) for model in page.ranked}
    rows: list[Row] = []
    for name, own in scores.items():
        figures = [UNDEFINED] * 4
        if len(own) > 1:
            figures = [metric.show(summary(own)) for summary in (fmean, stdev, min, max)]
        rows.append([name, str(len(own)), *figures])
    header = ["Model", "Folds", "Mean", "Standard deviation", "Lowest", "Highest"]
    table = Table(f"{metric.name} over the folds", header, "lnnnnn", rows, _NOTE)
    return Section("folds", "Across the folds", page.each(_lead), [Figures([_chart(page, scores)]), table])


def _chart(page: Page, scores: dict[str, list[float]]) -> Chart:
    metric, shown = page.ranking_metric, list(scores)[:MOST_IN_CHART]
    dots = [
        Series(scores[name], [at] * len(scores[name]), model=page.number_of(name), style="dots")
        for at, name in enumerate(shown)
    ]
    caption = (
        f"A dot for each value of {named(fold_column(page.result))}. {subgroup_tables.direction(metric)}"
    )
    models = Axis("", names=shown, is_ranked=True)
    return Chart(f"{metric.name} in each fold", caption, Axis(metric.name), models, dots, name="folds")


# --- The question as a whole.

ANALYSIS = Analysis(
    name="folds",
    applies=lambda result: fold_column(result) is not None,
    answers=answers,
    section=build_section,
)
