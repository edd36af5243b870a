"""What analyses are handed: a model's summaries while measuring, and every subset's figures afterwards."""

from dataclasses import dataclass
from typing import Literal

from evalreport.core.context import RunContext
from evalreport.core.past import Past
from evalreport.core.summaries import Summaries
from evalreport.reading.decoding import Dropped
from evalreport.reading.slicing import Kind
from evalreport.result import Difference, Measure, ModelResult
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.resolution import Bounds
from evalreport.stats.rows import Model
from evalreport.stats.summary import Outcomes, Summary

Extent = Literal["all rows", "slice", "period"]


@dataclass(frozen=True)
class ModelScope:
    """One model on one subset of the rows, after the first pass."""

    context: RunContext
    index: int
    summaries: Summaries
    extent: Extent

    @property
    def in_detail(self) -> bool:
        """Tables and curves are made for all rows only."""
        return self.extent == "all rows"

    @property
    def model(self) -> Model:
        """What the model's output means."""
        return self.context.models[self.index]

    @property
    def summary(self) -> Summary:
        """The model's sums."""
        return self.summaries.models[self.index]

    def has_histogram(self, what: int | str) -> bool:
        """Whether the task asked for this histogram of this model."""
        return (self.index, what) in self.summaries.histograms

    def histogram(self, what: int | str) -> ScoreHistogram:
        """One of the histograms that the task asked for."""
        return self.summaries.histograms[self.index, what]


@dataclass(frozen=True)
class Measured:
    """The figures of one subset of the rows."""

    outcomes: Outcomes
    outcome: Measure  # the positive rate, or the mean amount
    outcome_sd: float | None
    clusters: int | None
    models: list[ModelResult]
    comparisons: list[Difference]
    bounds: Bounds


@dataclass(frozen=True)
class MeasuredSlice:
    """The rows that share a value, or a range, of one column."""

    column: str
    value: str
    kind: Kind
    measured: Measured
    is_circular: bool  # cut by the outcome or a score, where even a perfect model would look weak


@dataclass(frozen=True)
class Measurements:
    """Everything that conclusions are drawn from."""

    context: RunContext
    overall: Measured
    slices: list[MeasuredSlice]
    periods: dict[str, Measured]  # oldest first
    dropped: Dropped
    past: Past
