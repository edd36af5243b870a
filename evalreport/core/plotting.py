"""Measures with their intervals, as the series of a chart."""

from collections.abc import Sequence
from dataclasses import replace

from evalreport.report.document import Series
from evalreport.result import Measure


def in_order(measures: Sequence[Measure], label: str, model: int | None) -> Series:
    """Linked from left to right, as periods and runs are."""
    return Series(
        range(len(measures)),
        [measure.value for measure in measures],
        label,
        model=model,
        style="linked",
        low=[measure.low for measure in measures],
        high=[measure.high for measure in measures],
    )


def by_name(measures: Sequence[Measure], label: str, model: int | None) -> Series:
    """A dot on each line of a chart whose names run down its side."""
    linked = in_order(measures, label, model)
    return replace(linked, x=linked.y, y=linked.x, style="dots")
