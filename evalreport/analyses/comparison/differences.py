"""Which differences are shown, and how. Comparisons of models and of runs share this."""

from collections.abc import Iterable

from evalreport.common.wording import p_value
from evalreport.core.page import Page
from evalreport.core.phrases import VERDICT_CELLS, between
from evalreport.report.document import Cell
from evalreport.result import Difference, ModelResult


def main_differences(page: Page, differences: Iterable[Difference], model: ModelResult) -> list[Difference]:
    """This model's, on the metrics that comparisons show."""
    return [
        found
        for found in differences
        if found.model == model.name
        and found.difference is not None
        and page.task.metric(found.metric).in_comparisons
    ]


def cells(page: Page, found: Difference) -> list[Cell | str]:
    """The difference, its interval, its p-value and its verdict."""
    metric = page.task.metric(found.metric)

    def signed(value: float | None) -> str:
        sign = "+" if (value or 0) > 0 else ""
        return sign + metric.show(value)

    interval = between(found.low, found.high, signed)
    return [signed(found.difference), interval, p_value(found.p_value), VERDICT_CELLS[found.verdict]]
