"""Signs that rows are not independent: keys whose rows are alike, and days that move together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from evalreport.stats.buckets import splitmix64
from evalreport.stats.merging import Keyed
from evalreport.stats.rows import Array, dot

SAMPLED_KEYS = 1 << 15
FEWEST_DAYS = 15
_CAP = 9.0  # on a squared step, so that one real shift of the level cannot pass for daily noise


def codes(values: Array) -> Array:
    """Hash each value to a whole number under 65,536.

    Equal values get equal codes and unequal ones get unrelated codes. An analysis of variance of the codes
    therefore measures how often values are equal, however near or far apart they are.
    """
    bits = values if values.dtype == np.uint64 else (values.astype(float) + 0.0).view(np.uint64)
    return (splitmix64(bits) >> np.uint64(48)).astype(float)


@dataclass(frozen=True)
class KeySample:
    """A one-way analysis of variance of some quantities, by a key such as the customer.

    Only the keys with the smallest hashes are kept. They are a random sample that holds each key's rows
    together, however the rows are batched. Weights play no part. The methods take a quantity's number as
    `at`, and their formulas have N sampled rows in K keys.

    >>> hashes = np.array([2, 2, 4, 4, 6, 6], np.uint64)
    >>> sample = KeySample.of(hashes, [np.array([1.0, 2.0, 4.0, 5.0, 7.0, 8.0])])
    >>> round(sample.correlation(0), 3)
    0.933
    >>> round(sample.design_effect(0), 3)
    1.933
    """

    keyed: Keyed  # the rows of each key, and then the sum and the sum of squares of each quantity

    @classmethod
    def of(cls, hashes: Array, quantities: Sequence[Array]) -> "KeySample":
        """Summarise the quantities by each row's hashed key. A hash of 0 is a blank key, and is left out."""
        keys = (hashes >> np.uint64(1)).astype(np.int64)
        in_order = np.sort(keys[keys > 0])
        smallest = in_order[np.diff(in_order, prepend=0) > 0][:SAMPLED_KEYS]
        kept = (keys > 0) & (keys <= smallest.max(initial=0))
        powers = [quantity[kept] ** power for quantity in quantities for power in (1, 2)]
        return cls(Keyed.of(keys[kept], [None, *powers]))

    def __add__(self, other: "KeySample") -> "KeySample":
        both = self.keyed + other.keyed
        return KeySample(Keyed(both.keys[:SAMPLED_KEYS], both.sums[:, :SAMPLED_KEYS]))

    @property
    def rows(self) -> Array:
        """Return how many rows each sampled key has."""
        return np.asarray(self.keyed.sums[0])

    @property
    def quantities(self) -> int:
        """Return how many quantities were summed."""
        return len(self.keyed.sums) // 2

    @property
    def weighted_mean_size(self) -> float:
        """Return the size-weighted mean cluster size, Σm²/Σm, where a key has m rows."""
        return dot(self.rows, self.rows) / float(self.rows.sum()) if len(self.rows) else 1.0

    def varies(self, at: int) -> bool:
        """Tell whether the quantity with this number has more than one value."""
        between, within = self._sums_of_squares(at)
        return between + within > 1e-9 * float(self.keyed.sums[2 * at + 2].sum())

    def are_alike(self, at: int) -> bool:
        """Tell whether every key has the same number of rows and the same total.

        The totals are compared exactly, which is safe for the whole numbers that `codes` gives.
        """
        return not np.ptp(self.rows) and not np.ptp(self.keyed.sums[2 * at + 1])

    def correlation(self, at: int) -> float:
        """Estimate the intraclass correlation as 1 - (SS within/(N - K)) / (SS total/(N - 1)).

        This is the adjusted R² of the analysis of variance. It is close to the usual estimator from the mean
        squares between and within keys when there are many keys, and it can be negative. It is 0 if no key
        repeats or the quantity is constant.
        """
        rows, keys = float(self.rows.sum()), len(self.rows)
        if rows == keys or not self.varies(at):
            return 0.0
        between, within = self._sums_of_squares(at)
        return 1 - (within / (rows - keys)) / ((between + within) / (rows - 1))

    def agree(self, at: int) -> bool:
        """Tell whether the rows of a key nearly always have one value, by a correlation of over 0.97."""
        return not self.varies(at) or self.correlation(at) > 0.97

    def design_effect(self, at: int) -> float:
        """Estimate the factor by which the keys raise the variance of a mean.

        It is 1 + (m - 1)·ICC (Kish, 1965, Survey Sampling), here with the size-weighted mean cluster size
        as m. It assumes that any two rows of a key are equally correlated.
        """
        return 1 + (self.weighted_mean_size - 1) * self.correlation(at)

    def p_value(self, at: int) -> float:
        """Return the p-value of the F test that all keys have one mean.

        F = (SS between/(K - 1)) / (SS within/(N - K)). The test is exact for normal values of equal
        variance. The result is 0 whenever nothing varies within the keys, even for a constant quantity.
        """
        from scipy.special import fdtrc

        between, within = self._sums_of_squares(at)
        degrees = len(self.rows) - 1, float(self.rows.sum()) - len(self.rows)
        return float(fdtrc(*degrees, between / degrees[0] / (within / degrees[1]))) if within else 0.0

    def _sums_of_squares(self, at: int) -> tuple[float, float]:
        """Return the sums of squares between the keys' means and within the keys."""
        totals, squares = self.keyed.sums[2 * at + 1 : 2 * at + 3]
        of_the_means = float((totals**2 / self.rows).sum())
        of_the_mean = float(totals.sum()) ** 2 / max(float(self.rows.sum()), 1)
        return max(of_the_means - of_the_mean, 0.0), max(float(squares.sum()) - of_the_means, 0.0)


@dataclass(frozen=True)
class Dispersion:
    """An overdispersion factor, by which a variance exceeds that of independent rows, and its p-value."""

    factor: float
    p_value: float


def dispersion_by_day(means: Array, variances: Array) -> Dispersion | None:
    """Test whether daily means vary more than the `variances` that independent rows would give them.

    Each step between successive days gives (difference of the means)² / (sum of the variances). Without
    overdispersion that is chi-squared on one degree of freedom, if the means are about normal. The factor is
    the mean of the steps: a standardised form of the mean square successive difference, which a slow trend
    hardly touches (von Neumann, Kent, Bellinson and Hart, 1941).

    The one-sided test caps each step at 9, and the factor caps it at 9 times the mean of those capped steps,
    if that is more. The caps are this package's own rule, so that one lasting shift cannot pass for daily
    noise. The result is None on fewer than `FEWEST_DAYS` days, or if a variance is zero.

    >>> dispersion_by_day(np.tile([0.0, 2.0], 10), variances=np.ones(20)).factor
    2.0
    """
    if len(means) < FEWEST_DAYS or not variances.all():
        return None
    steps = np.diff(means) ** 2 / (variances[1:] + variances[:-1])
    capped = float(np.minimum(steps, _CAP).mean())
    # Neighbouring steps share a day and so have a correlation of 1/4, which leaves two thirds of the degrees
    # of freedom. The cube root of such a mean square is close to normal (Wilson and Hilferty, 1931).
    variance = 2 / (9 * len(steps) * 2 / 3)
    p_value = NormalDist().cdf(-(math.cbrt(capped) - 1 + variance) / math.sqrt(variance))
    return Dispersion(float(np.minimum(steps, _CAP * max(capped, 1)).mean()), p_value)
