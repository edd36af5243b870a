"""Engines run jobs over subsets of the rows. They add summaries up, and know no metric.

A job is a generator. It yields a function from rows to a summary, and is sent that summary of all the
rows in its subset. It may ask as often as it needs, and returns its result.
"""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from evalreport.reading.decoding import Ledger
from evalreport.stats.rows import Rows

T = TypeVar("T")
Summarise = Callable[[Rows], Any]
Job = Generator[Summarise, Any, T]
Subset = tuple[int, int] | None  # a grouping and one of its groups, or None for every row


@dataclass(frozen=True)
class SummaryBudget:
    """How much one job's summaries may hold."""

    bins: int | None = None  # in each histogram; None keeps every distinct score
    cluster_sums: float = float("inf")


class Engine(Protocol):
    """Runs jobs. After a run, `dropped` tells which rows could not be used."""

    name: str
    ledger: Ledger

    def budget(self, subsets: int, histograms: int) -> SummaryBudget:
        """What each job may hold, when this many subsets each keep this many histograms."""
        ...

    def run(self, jobs: Mapping[Subset, Job[T]]) -> dict[Subset, T]:
        """Each job's result. A subset without rows has none."""
        ...
