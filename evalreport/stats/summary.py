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
    """A value with its influence function, which gives the value's derivative by each row's weight.

    `trials` is the effective number of rows behind a rate, which gives it an interval even if no row varies.
    `add_two` is a further standard error, added in quadrature, for variation that a small sample has and does
    not show. It is mostly the add-two adjustment of `add_two_error`. An `approximate` value was fitted on
    pooled scores, and needs the one-step correction Σw·IF added to it.
    """

    value: float
    influence: Term
    trials: float = 0.0
    add_two: float = 0.0
    approximate: bool = False


@dataclass(frozen=True)
class Outcomes(Additive):
    """Sums over the outcomes alone, by class. Regression has one class.

    `observations` counts all rows, and `informative` counts each class's rows whose weight is not zero.
    """

    observations: int
    informative: Array
    weight: Array
    squared_weight: Array
    nonzero: float | None = None  # the informative rows whose outcome is not 0, where those are the events

    @classmethod
    def of(cls, rows: Rows, classes: int, *, count_nonzero: bool = False) -> "Outcomes":
        """Summarise the outcomes of these rows."""
        index = rows.y.astype(np.intp) if classes > 1 else np.zeros(len(rows), np.intp)
        plain = np.bincount(index, minlength=classes) * 1.0

        def summed(column: Array | None) -> Array:
            return plain if column is None else np.bincount(index, column, classes)

        nonzero = None
        if count_nonzero:
            nonzero = float(((rows.y != 0) * (1 if rows.informative is None else rows.informative)).sum())
        informative, weight, squared_weight = map(summed, (rows.informative, rows.mass, rows.squared_weight))
        return cls(rows.observations, informative, weight, squared_weight, nonzero)

    @property
    def total(self) -> float:
        """Return the weight of all rows."""
        return float(self.weight.sum())

    @property
    def positive_rate(self) -> float:
        """Return the prevalence, which is the positive class's share of the weight."""
        return float(self.weight[1]) / self.total

    @property
    def usual_weights(self) -> list[float]:
        """Return each class's typical row weight, Σw²/Σw, the weighted mean of its weights, or else 0."""
        return list(safe_divide(self.squared_weight, self.weight).tolist())

    @property
    def effective(self) -> Array:
        """Return Kish's effective sample size in each class, (Σw)²/Σw².

        It is the number of equally weighted rows that would give a mean the same variance. It assumes that
        the weights are unrelated to what is averaged, and ignores clusters. Kish (1965), Survey Sampling.

        >>> rows = Rows(np.array([0, 0, 1, 1, 1]), weight=np.array([5.0, 5.0, 1.0, 1.0, 2.0]))
        >>> Outcomes.of(rows, classes=2).effective.round(3).tolist()
        [2.0, 2.667]
        """
        return safe_divide(self.weight**2, self.squared_weight)

    @property
    def effective_rows(self) -> float:
        """Return Kish's effective sample size of all classes together."""
        return self.total**2 / float(self.squared_weight.sum())

    @property
    def events(self) -> int:
        """Count the rows of the second-largest class, or of amounts all rows or those that are not 0."""
        return int(np.sort(self.informative)[-2:][0] if self.nonzero is None else self.nonzero)

    @property
    def rarest(self) -> int:
        """Count the rows of the smallest class that occurs, but no more than `events`."""
        occurring = self.informative[self.informative > 0]
        return int(min(self.events, occurring.min()))


@dataclass(frozen=True)
class Confusion(Additive):
    """For each class, the weight rightly predicted as it, and Σw and Σw² of all rows predicted as it."""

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
        """Return the weighted mean of a term that was summed."""
        return float(self.means(term))

    def means(self, term: Term) -> Array:
        """Return the weighted mean of each column of a term that was summed."""
        return self.sums[term] / self.outcomes.total

    @cached_property
    def rankings(self) -> dict[int, Ranking]:
        """Return the ranking of each class that has rows both in it and outside it."""
        return {
            target: Ranking(histogram, target)
            for target, histogram in self.histograms.items()
            if histogram.positive.any() and histogram.negative.any()
        }


def add_two_error(rates: Array, rows: Array, shares: Array) -> float:
    """Return the add-two adjustment: the standard error to add in quadrature to Σ share·rate.

    A rate r on n rows has a plug-in variance of r(1 - r)/n, which is zero at 0 and 1 however few the rows.
    One more success and one more failure give q = (rn + 1)/(n + 2), with a variance of q(1 - q)/(n + 2). The
    result is the root of Σ share²·(the second variance less the first), leaving out negative terms. It
    assumes that the rates are independent.

    The adjusted variance is that of Agresti and Caffo (2000), Simple and effective confidence intervals for
    proportions and differences of proportions. They also move the estimate to q, which is not done here.

    >>> round(add_two_error(rates=np.array([1.0]), rows=np.array([8.0]), shares=np.array([1.0])), 4)
    0.0949
    """
    smoothed = (rates * rows + 1) / (rows + 2)
    gain = smoothed * (1 - smoothed) / (rows + 2) - safe_divide(rates * (1 - rates), rows)
    return math.sqrt(dot(shares**2, np.maximum(gain, 0)))


def safe_divide(top: Array, bottom: Array) -> Array:
    """Divide, with 0 where there is nothing to divide by."""
    return np.asarray(np.divide(top, bottom, out=np.zeros(np.shape(top)), where=bottom > 0))
