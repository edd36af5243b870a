"""What one pass over the rows records about a model, and what a metric makes of it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.merging import Additive
from evalreport.stats.ranking import Ranking
from evalreport.stats.rows import Array, Model, Remembering, Rows, View, dot

Term = Callable[[View], Array]


class Undefined(Exception):
    """A metric has no value on these rows. The argument says why."""


@dataclass(frozen=True)
class Estimate:
    """A value, and each row's influence: the value's derivative with respect to that row's weight."""

    value: float
    influence: Term
    trials: float = 0.0  # the effective rows behind a rate, for when it shows no variation
    unseen: float = 0.0  # a standard error that rates on very few rows have and do not show
    approximate: bool = False  # fitted on pooled scores; the summed influence is the last Newton step


@dataclass(frozen=True)
class Outcomes(Additive):
    """The outcomes alone, by class. Regression has one class."""

    observations: int
    informative: Array
    weight: Array
    squared_weight: Array

    @classmethod
    def of(cls, rows: Rows, classes: int) -> "Outcomes":
        """Summarise the outcomes of these rows."""
        index = rows.y.astype(np.intp) if classes > 1 else np.zeros(len(rows), np.intp)
        plain = np.bincount(index, minlength=classes) * 1.0

        def summed(column: Array | None) -> Array:
            return plain if column is None else np.bincount(index, column, classes)

        return cls(
            rows.observations, summed(rows.informative), summed(rows.mass), summed(rows.squared_weight)
        )

    @property
    def total(self) -> float:
        """The weight of all rows."""
        return float(self.weight.sum())

    @property
    def positive_rate(self) -> float:
        """Of two classes, the share of the weight in the positive one."""
        return float(self.weight[1]) / self.total

    @property
    def usual_weights(self) -> list[float]:
        """For each class, the weight of the row that a random unit of its weight lies in."""
        return list((self.squared_weight / self.weight).tolist())

    @property
    def effective(self) -> Array:
        """Kish's (1965) effective number of rows in each class."""
        return ratio(self.weight**2, self.squared_weight)

    @property
    def effective_rows(self) -> float:
        """The same over all classes."""
        return self.total**2 / float(self.squared_weight.sum())

    @property
    def events(self) -> int:
        """Rows of the second-largest class, which for two classes is the rarer; all rows for regression."""
        return int(np.sort(self.informative)[-2:][0])

    @property
    def rarest(self) -> int:
        """Rows of the smallest class that occurs, and no more than `events`."""
        occurring = self.informative[self.informative > 0]
        return int(min(self.events, occurring.min()))


@dataclass(frozen=True)
class Confusion(Additive):
    """Per class: weight predicted rightly, and weight and squared weight of all predictions."""

    right: Array
    predicted: Array
    squared_weight: Array

    @classmethod
    def of(cls, view: View, classes: int) -> "Confusion":
        """Summarise one model's predicted classes."""
        index, rows = view.predicted.astype(np.intp), view.rows

        def summed(column: Array | None) -> Array:
            # Row by row, as `Outcomes` sums, so that a class without a miss has a recall of exactly 1.
            return np.bincount(index, column, classes) * 1.0

        return cls(summed(rows.weighted(view.correct)), summed(rows.mass), summed(rows.squared_weight))


@dataclass(frozen=True)
class Summary(Remembering):
    """All that the estimators know of one model on one subset of the rows."""

    model: Model
    outcomes: Outcomes
    sums: dict[Term, Array]
    confusion: Confusion | None = None
    histograms: dict[int, ScoreHistogram] = field(default_factory=dict)  # each class against the rest
    outcome_mean: float = 0.0
    outcome_variance: float = 0.0

    def mean(self, term: Term) -> float:
        """The weighted mean of a term that was summed."""
        return float(self.means(term))

    def means(self, term: Term) -> Array:
        """The same for a term with several columns."""
        return self.sums[term] / self.outcomes.total

    @cached_property
    def rankings(self) -> dict[int, Ranking]:
        """The ranking of each class that has rows both in it and outside it."""
        return {
            target: Ranking(histogram, target)
            for target, histogram in self.histograms.items()
            if histogram.positive.any() and histogram.negative.any()
        }


def unseen_error(rates: Array, rows: Array, shares: Array) -> float:
    """What one more success and one more failure in each class would add to the standard error."""
    smoothed = (rates * rows + 1) / (rows + 2)
    gain = smoothed * (1 - smoothed) / (rows + 2) - ratio(rates * (1 - rates), rows)
    return math.sqrt(dot(shares**2, np.maximum(gain, 0)))


def ratio(top: Array, bottom: Array) -> Array:
    """Divide, with 0 where there is nothing to divide by."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0))
