"""Signs that rows are not independent: repeated keys, copied rows, and days that move together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from evalreport.stats.merging import Keyed
from evalreport.stats.rows import Array, dot

SAMPLED_KEYS = 4096
LARGEST_COPY = 50  # more rows with one score are a tie, not copies of a row
FEWEST_DAYS = 15
_CAP = 9.0  # on a squared step, so that one real shift of the level cannot pass for daily noise


@dataclass(frozen=True)
class KeySample:
    """Sums for the keys with the smallest hashes: a random sample that keeps each key's rows together."""

    keyed: Keyed

    @classmethod
    def of(cls, hashes: Array, columns: Sequence[Array]) -> "KeySample":
        """The first sum counts the rows."""
        keys = (hashes >> np.uint64(1)).astype(np.int64)
        smallest = np.unique(keys)[:SAMPLED_KEYS]
        kept = keys <= smallest.max(initial=0)
        return cls(Keyed.of(keys[kept], [None, *(column[kept] for column in columns)]))

    def __add__(self, other: "KeySample") -> "KeySample":
        both = self.keyed + other.keyed
        return KeySample(Keyed(both.keys[:SAMPLED_KEYS], both.sums[:, :SAMPLED_KEYS]))

    @property
    def rows(self) -> Array:
        """Of each sampled key."""
        return np.asarray(self.keyed.sums[0])


def copies_per_row(rows: Array) -> float:
    """How many rows share the average row's key, itself included. Copies multiply variances by this."""
    return dot(rows, rows) / float(rows.sum()) if len(rows) else 1.0


def copies_among_ties(rows: Array, score: Array, total: Array, squares: Array) -> float:
    """`copies_per_row` if rows with the same score share their outcomes too often, or else 1.

    The arguments are by distinct score: the rows, and the sums of a code for their outcome and of its square.
    Independent rows differ from a tied row as often as from one with the next score. Copies never differ.
    """
    order = np.argsort(score)
    rows, total, squares = rows[order], total[order], squares[order]
    tied = np.flatnonzero((rows[:-1] > 1) & (rows[:-1] <= LARGEST_COPY))
    if len(tied) < 30:
        return 1.0
    mean, mean_square = total / rows, squares / rows
    spread = rows * squares - total**2  # exactly 0 where the codes are all the same
    within = spread[tied] / (rows[tied] * (rows[tied] - 1))
    between = (mean_square[tied] + mean_square[tied + 1]) / 2 - mean[tied] * mean[tied + 1]
    shortfall = between - within
    is_clear = shortfall.mean() > 4 * shortfall.std(ddof=1) / math.sqrt(len(tied))
    if not is_clear or within.sum() > between.sum() / 2:
        return 1.0
    alike = np.where((spread == 0) & (rows <= LARGEST_COPY), rows, 1)
    return dot(rows, alike) / float(rows.sum())


@dataclass(frozen=True)
class Dispersion:
    """How many times the variance that independent rows would give, with a one-sided p-value against 1."""

    factor: float
    p_value: float


def dispersion_by_day(means: Array, variances: Array) -> Dispersion | None:
    """From the steps between successive days (von Neumann, 1941), which a slow drift hardly touches."""
    if len(means) < FEWEST_DAYS or not variances.all():
        return None
    steps = np.diff(means) ** 2 / (variances[1:] + variances[:-1])
    capped = float(np.minimum(steps, _CAP).mean())
    # Neighbouring steps share a day, which leaves two thirds of the degrees of freedom. The cube root of
    # such a mean square is close to normal (Wilson and Hilferty, 1931).
    variance = 2 / (9 * len(steps) * 2 / 3)
    p_value = NormalDist().cdf(-(math.cbrt(capped) - 1 + variance) / math.sqrt(variance))
    return Dispersion(float(np.minimum(steps, _CAP * max(capped, 1)).mean()), p_value)
