"""What the rows with outcomes lead one to expect of those without, if scores keep their meaning.

- The expected positives come from a logistic fit of the outcome on the log-odds. Scores that only rank are
  fitted on themselves and their normal scores.
- The expected ROC-AUC is the measured one, plus the difference that the fit implies between the pending and
  the known scores.
- The expected accuracy comes from the same fit, of right answers on the confidence.
- The expected mean of an amount is the mean prediction less the measured bias.

The fit uses the rows with outcomes if they hold 30 events, and otherwise those of the reference.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalreport.result import Measure
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.intervals import critical
from evalreport.stats.merging import Additive
from evalreport.stats.recalibration import LogisticFit, ScoreSketch, recalibration
from evalreport.stats.rows import Model, Rows, dot


@dataclass(frozen=True)
class Expected:
    """What the scores of the pending rows lead one to expect. None of it is measured."""

    rows: int
    calibrated_on: str | None = None
    positives: Measure | None = None
    roc_auc: Measure | None = None
    accuracy: Measure | None = None
    mean_outcome: Measure | None = None
    reason: str | None = None


@dataclass(frozen=True)
class Size(Additive):
    """How much evidence some rows are."""

    rows: int
    weight: float
    squared_weight: float

    @classmethod
    def of(cls, rows: Rows) -> "Size":
        """Summarise one batch of rows."""
        if rows.mass is None or rows.squared_weight is None:
            return cls(len(rows), len(rows), len(rows))
        return cls(rows.observations, float(rows.mass.sum()), float(rows.squared_weight.sum()))

    @property
    def effective_rows(self) -> float:
        """Kish's."""
        return self.weight**2 / self.squared_weight


@dataclass(frozen=True)
class Outlook:
    """One model's scores on rows with outcomes, its metrics there, and its scores on the pending rows."""

    model: Model
    level: float
    metrics: Mapping[str, Measure]
    known_scores: ScoreHistogram
    known_size: Size
    pending_scores: ScoreHistogram
    pending_size: Size

    @cached_property
    def known(self) -> ScoreSketch:
        """The scores with outcomes."""
        return ScoreSketch.fine(self.known_scores)

    @cached_property
    def pending(self) -> ScoreSketch:
        """The scores without."""
        return ScoreSketch.fine(self.pending_scores)

    @cached_property
    def recalibrated(self) -> LogisticFit:
        """What a score meant where outcomes are known."""
        return recalibration(self.known, self.model)

    def design_effect(self, rate: Measure) -> float:
        """How much noisier a rate was on the known rows than on as many independent ones."""
        if not (rate.se and rate.value and rate.value < 1):
            return 1.0
        return max(rate.se**2 * self.known_size.effective_rows / (rate.value * (1 - rate.value)), 1.0)

    def share_of_hits(self, seen: Measure) -> Measure:
        """Allows for the fit's own uncertainty, and for the outcomes' chance. `seen` is the known share."""
        fit, pending, total = self.recalibrated, self.pending, self.pending_size.weight
        chance = fit(pending.score)
        spread = pending.weight * chance * (1 - chance) / total
        gradient = np.einsum("i,ij->j", spread, fit.design(pending.score))
        usual_weight = self.known_size.squared_weight / self.known_size.weight
        of_the_fit = dot(gradient, fit.covariance @ gradient) * usual_weight
        by_chance = float(spread.sum()) / self.pending_size.effective_rows
        error = math.sqrt((of_the_fit + by_chance) * self.design_effect(seen))
        return self.around(dot(pending.weight, chance) / total, error, limits=(0, 1))

    def around(
        self, value: float, error: float, limits: tuple[float, float] = (-math.inf, math.inf)
    ) -> Measure:
        """A normal interval, within the limits."""
        half = critical(self.level) * error
        value, low, high = np.clip([value, value - half, value + half], *limits).tolist()
        return Measure(value, low, high, error)
