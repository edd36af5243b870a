"""Tests between independent estimates. They work from intervals, so they also serve stored results."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from evalreport.core.metric import Metric
from evalreport.result import Measure, Verdict
from evalreport.stats.intervals import critical, two_sided_p


def verdict(low: float, high: float, sign: int) -> Verdict:
    """Judge a difference by whether its interval leaves out 0. `sign` is 1 if higher is better, else -1.

    >>> verdict(0.01, 0.05, sign=-1)
    'worse'
    >>> verdict(-0.01, 0.05, sign=1)
    'unclear'
    """
    if low <= 0 <= high:
        return "unclear"
    return "better" if (low > 0) == (sign > 0) else "worse"


@dataclass(frozen=True)
class Mover:
    """An estimate with a standard error for each side, from which MOVER intervals are made.

    The method of variance estimates recovery (MOVER) reads the standard errors back from an interval:
    `down` is (value - low)/z and `up` is (high - value)/z. A difference a - b is low when a is low and b is
    high, so its `down` is √(a.down² + b.up²), and its `up` is √(a.up² + b.down²). A skewed interval thus
    keeps its skew. The estimates must be independent. Zou and Donner (2008), Construction of confidence
    limits about effect measures.

    That is their interval at the level of the original intervals. Other levels and the p-value also assume
    that each side scales with the normal critical value, which is optimistic far into the tail of an
    estimate that has few degrees of freedom.

    >>> change = Mover(0.80, down=0.03, up=0.02) - Mover(0.70, down=0.05, up=0.04)
    >>> [round(limit, 3) for limit in change.interval(0.95)]
    [0.002, 0.206]
    >>> round(change.p_value, 4)
    0.0455
    """

    value: float
    down: float = 0.0
    up: float = 0.0

    @classmethod
    def of(cls, measure: Measure, level: float) -> "Mover | None":
        """Recover the standard errors from a measure's interval at `level`, or return None if it has none."""
        if measure.value is None or measure.low is None or measure.high is None:
            return None
        z = critical(level)
        return cls(measure.value, (measure.value - measure.low) / z, (measure.high - measure.value) / z)

    def inflated(self, variance_factor: float) -> "Mover":
        """Return this estimate with its variance on each side multiplied by the factor."""
        return Mover(self.value, self.down * math.sqrt(variance_factor), self.up * math.sqrt(variance_factor))

    def __neg__(self) -> "Mover":
        return Mover(-self.value, self.up, self.down)

    def __sub__(self, other: "Mover") -> "Mover":
        return Mover(
            self.value - other.value, math.hypot(self.down, other.up), math.hypot(self.up, other.down)
        )

    def interval(self, level: float) -> tuple[float, float]:
        """Return the two-sided interval at this level, from value - z·down to value + z·up."""
        return self.value - critical(level) * self.down, self.value + critical(level) * self.up

    @property
    def p_value(self) -> float:
        """Return the two-sided normal p-value against zero, from the standard error that faces zero."""
        error = self.down if self.value > 0 else self.up
        return two_sided_p(self.value / error) if error else float(self.value == 0)


class Weighted(NamedTuple):
    """An estimate, and how much it counts in a pool."""

    estimate: Mover
    weight: float


def pooled(parts: Collection[Weighted]) -> Mover:
    """Return the weighted mean of independent estimates, Σwx/Σw.

    On each side its standard error is √Σ(w·se)²/Σw, which is MOVER for a linear combination. The weights are
    taken as fixed and must not be negative. Variation between the parts' true values adds nothing.

    >>> pooled([Weighted(Mover(1.0, 3.0, 3.0), 1), Weighted(Mover(2.0, 4.0, 4.0), 1)])
    Mover(value=1.5, down=2.5, up=2.5)
    """
    total = sum(part.weight for part in parts)
    downs = [estimate.down * weight for estimate, weight in parts]
    ups = [estimate.up * weight for estimate, weight in parts]
    mean = sum(estimate.value * weight for estimate, weight in parts) / total
    return Mover(mean, math.hypot(*downs) / total, math.hypot(*ups) / total)


def holm(p_values: Sequence[float], alpha: float) -> list[bool]:
    """Tell which tests are significant by Holm's step-down procedure, in the order given.

    Of m p-values, the smallest is held against alpha/m, the next against alpha/(m - 1), and so on until one
    is too large. The chance of any false rejection is at most alpha, however the tests depend on each other.
    Holm (1979), A simple sequentially rejective multiple test procedure.

    >>> holm([0.04, 0.01, 0.03], alpha=0.05)
    [False, True, False]
    """
    significant = [False] * len(p_values)
    clearest_first = sorted(range(len(p_values)), key=lambda index: p_values[index])
    for rank, index in enumerate(clearest_first):
        if p_values[index] > alpha / (len(p_values) - rank):
            break
        significant[index] = True
    return significant


def shortfall_left(value: float | None, perfect: float, baseline: float | None) -> float:
    """Return the share of the baseline's distance from perfect that a score leaves: 1 less its skill score.

    It is 0 for a perfect model and 1 for the baseline, and NaN if any of the three is unknown.

    >>> shortfall_left(0.875, perfect=1.0, baseline=0.5)
    0.25
    """
    if value is None or baseline is None or baseline == perfect:
        return math.nan
    return (perfect - value) / (perfect - baseline)


def drop_matters(metric: Metric, now: float, before: float, size: float) -> bool:
    """Tell whether a change for the worse is large enough to report, whatever its significance.

    Where higher is better, the metric must fall by `size` times the width of its scale. Any other must grow
    by a fifth. These sizes are conventions of this package, and docs/methods.md lists them.
    """
    if metric.sign > 0:
        return before - now >= size * metric.stretch
    return now >= 1.2 * before and now > before


def shift_matters(now: float, before: float, outcome_sd: float | None = None) -> bool:
    """Tell whether a change in the prevalence or the mean outcome is large enough to report.

    A prevalence p must move by a tenth of min(p, 1 - p). A mean outcome, for which `outcome_sd` is given,
    must move by a tenth of its own size or of that standard deviation, whichever is larger.

    >>> shift_matters(now=0.023, before=0.020)
    True
    >>> shift_matters(now=0.503, before=0.500)
    False
    """
    scale = min(before, 1 - before) if outcome_sd is None else max(abs(before), outcome_sd)
    return abs(now - before) >= 0.1 * scale and now != before
