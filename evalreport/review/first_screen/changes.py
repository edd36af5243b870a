"""The main metrics with the change beside each, which is what a pull request needs first."""

from collections.abc import Sequence

from evalreport.analyses.baseline.tables import main_metrics, with_a_baseline
from evalreport.analyses.comparison.differences import conclusion_of, signed
from evalreport.analyses.history.answers import reference_name
from evalreport.core.metric import Metric
from evalreport.core.page import Page, Row
from evalreport.core.phrases import between, shown
from evalreport.report.document import Cell, Table, Tone
from evalreport.result import Conclusion, Difference, ModelResult

_CONCLUSIONS: dict[Conclusion | None, tuple[str, Tone]] = {
    "better": ("better", "good"),
    "worse": ("worse", "bad"),
    "same": ("the same", ""),
    "unclear": ("within noise", ""),
    None: ("no verdict", ""),
}


def table(page: Page) -> Table:
    """The featured models, the challenger minus the reference, and each one's change since the last run."""
    metrics = [metric for metric in main_metrics(page) if not metric.judged_as]  # which restates another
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
