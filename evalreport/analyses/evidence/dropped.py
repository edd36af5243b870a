"""The finding that rows were left out."""

from collections.abc import Iterator

from evalreport.common.wording import counted, percent
from evalreport.core.measured import Measurements
from evalreport.result import Finding, Severity

MOST_DROPPED_SHARE = 0.01


def rows_dropped(measurements: Measurements) -> Iterator[Finding]:
    """A note, or a warning when the rows or their weight are more than a trace."""
    dropped, outcomes = measurements.dropped, measurements.overall.outcomes
    if not dropped.rows:
        return
    share = dropped.rows / (dropped.rows + outcomes.observations)
    by_weight = dropped.weight / (dropped.weight + outcomes.total)
    size = percent(share)
    if measurements.context.options.weight:
        size += f", and {percent(by_weight)} of the known weight"
    verb = "were" if dropped.rows > 1 else "was"
    text = f"{counted(dropped.rows, 'row')} ({size}) had a missing value and {verb} left out."
    advice = "Find out why: if the gaps are not random, every figure here is biased."
    severity: Severity = "warning" if max(share, by_weight) > MOST_DROPPED_SHARE else "note"
    yield Finding("rows_dropped", severity, text, advice, "method")
