"""Standard errors from influence values, by the sandwich estimator, with weights, counts and clusters.

A weight is a sampling weight: multiplying all weights by a constant changes nothing. A count is a frequency
weight: the row stands for that many independent rows.
"""

import math
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, combinations

import numpy as np

from evalreport.stats.merging import Additive, Keyed, add, sums_by_group
from evalreport.stats.rows import Array, Rows, dot
from evalreport.stats.summary import safe_divide


@dataclass(frozen=True)
class Noise:
    """An estimate's standard error, and what is known of the shape of its sampling distribution.

    Let u be an independent unit's contribution, which is w·IF summed over a row or a cluster. Then `skew` is
    Σu³/(Σu²)^1.5 and `kurtosis` is Σu⁴/(Σu²)². For n equal units those are the units' skewness over √n and
    their kurtosis over n. `one_step` is Σu. It is zero at an exact solution, and otherwise is the one-step
    correction: the Newton step that takes an approximate fit towards the exact one.
    """

    se: float
    units: float  # independent rows or clusters
    clustered: bool = False
    skew: float = 0.0
    kurtosis: float = 0.0
    one_step: float = 0.0

    @property
    def degrees(self) -> float:
        """Return the degrees of freedom of the standard error, by Satterthwaite's approximation.

        A scaled chi-squared with the mean and variance of the estimated variance V has 2V²/Var(V) degrees of
        freedom. With V = Σu² and Var(V) estimated by Σu⁴ - (Σu²)²/units, that is 2/(kurtosis - 1/units). It
        is kept between 1 and units - 1. Normal contributions give about the most, and heavy tails give fewer.

        >>> round(Noise(se=1.0, units=100, kurtosis=0.21).degrees, 1)
        10.0
        """
        return max(min(self.units - 1, 2 / max(self.kurtosis - 1 / self.units, 1e-12)), 1)

    def widened(self, extra: float) -> "Noise":
        """Return this noise with an independent standard error added in quadrature, √(se² + extra²)."""
        return replace(self, se=math.hypot(self.se, extra)) if extra else self


def _powers(values: Array, count: Array | None) -> Array:
    """Return the sums of the first four powers of the values, each taken `count` times."""
    squares = values * values
    if count is None:
        first, repeated = values.sum(), squares
    else:
        first, repeated = dot(values, count), squares * count
    return np.array([first, repeated.sum(), dot(repeated, values), dot(repeated, squares)])


@dataclass(frozen=True)
class InfluenceMoments:
    """Sums of the first four powers of several statistics' w·IF, or with clusters its sum in each cluster.

    The influence values of the mean of 1, 2 and 6 are (x - 3)/3:

    >>> x = np.array([1.0, 2.0, 6.0])
    >>> moments = InfluenceMoments.of([("mean", (x - 3) / 3)], Rows(x), most_cells=np.inf)
    >>> round(moments.noise("mean").se ** 2, 3)
    1.556
    """

    names: tuple[Hashable, ...]
    sums: Array | Keyed
    rows: float

    @classmethod
    def of(
        cls, influences: Iterable[tuple[Hashable, Array]], rows: Rows, most_cells: float
    ) -> "InfluenceMoments":
        """Summarise named influence values, holding only one column of them at a time."""
        names = []

        def columns() -> Iterator[Array]:
            for name, values in influences:
                names.append(name)
                yield values if rows.weight is None else values * rows.weight

        sums: Array | Keyed
        if rows.cluster is None:
            sums = np.array([_powers(values, rows.count) for values in columns()])
        else:
            repeated = (values * rows.repeats for values in columns())
            sums = Keyed.of(rows.cluster, chain(repeated, [rows.mass]), most_cells)
        informative = len(rows) if rows.informative is None else rows.informative.sum()
        return cls(tuple(names), sums, informative)

    def __add__(self, other: "InfluenceMoments") -> "InfluenceMoments":
        return replace(self, sums=add(self.sums, other.sums), rows=self.rows + other.rows)

    @cached_property
    def _places(self) -> dict[Hashable, int]:
        return {name: index for index, name in enumerate(self.names)}

    def noise(self, name: Hashable) -> Noise:
        """Estimate one statistic's standard error by the sandwich estimator.

        For independent rows se² = Σ(w·IF)², and any small-sample factor is already in IF. For G clusters,
        se² = G/(G-1)·Σu², where u sums w·IF over a cluster. That is the cluster-robust variance of Liang and
        Zeger (1986) with the CR1 correction. It allows any dependence within a cluster and none between
        clusters, and runs low when the clusters are few or of very unequal size.
        """
        index = self._places[name]
        if isinstance(self.sums, Keyed):
            units = float(np.count_nonzero(self.sums.sums[-1]))  # a cluster without weight is none
            powers, correction = _powers(self.sums.sums[index], None), units / max(units - 1, 1)
        else:
            units, powers, correction = float(self.rows), self.sums[index], 1.0
        first, second, third, fourth = powers.tolist()
        skew = kurtosis = 0.0
        if second > 1e-140:
            skew, kurtosis = third / second**1.5, fourth / second**2
        se = math.sqrt(second * correction)
        return Noise(se, units, isinstance(self.sums, Keyed), skew, kurtosis, one_step=first)

    def covariance(self, size: int) -> Array:
        """Estimate the covariance matrix of the statistics that `with_pairs` named.

        Cov(a, b) = (Var(a + b) - Var(a) - Var(b))/2, so the variances are all that must be summed.
        """
        variances = [self.noise((at, at)).se ** 2 for at in range(size)]
        covariance = np.diag(variances)
        for i, j in combinations(range(size), 2):
            of_sum = self.noise((i, j)).se ** 2
            covariance[i, j] = covariance[j, i] = (of_sum - variances[i] - variances[j]) / 2
        return covariance


def with_pairs(influences: Sequence[Array]) -> Iterator[tuple[Hashable, Array]]:
    """Name each column of influence values (i, i), and the sum of each two (i, j)."""
    yield from (((at, at), column) for at, column in enumerate(influences))
    yield from (((i, j), influences[i] + influences[j]) for i, j in combinations(range(len(influences)), 2))


@dataclass(frozen=True)
class GroupMeans(Additive):
    """The weighted mean of one quantity in each of several groups, with its noise.

    Each field is a sum in each group, over rows with weight w and value x.
    """

    observations: Array  # the rows, with their counts
    informative: Array  # the observations whose weight is not zero
    weight: Array  # w
    totals: Array  # wx
    squares: list[Array]  # w² times 1, x and x²
    cubes: list[Array] | None  # w³ times 1, x, x² and x³, kept only for the skew
    by_cluster: Keyed | None  # w and wx, for each cluster in each group

    @classmethod
    def of(
        cls, group: Array, values: Array, rows: Rows, groups: int, most_cells: float, with_skew: bool
    ) -> "GroupMeans":
        """Summarise `values`, where `group` numbers each row's group from 0."""
        values, summed = values.astype(float, copy=False), sums_by_group(group, groups)
        wx = rows.weighted(values)
        w2x = wx if rows.weight is None else wx * rows.weight
        w2x2 = w2x * values
        cubes = by_cluster = None
        if rows.cluster is not None:
            keys = rows.cluster.astype(np.int64) * groups + group.astype(np.int64)
            by_cluster = Keyed.of(keys, [rows.mass, wx], most_cells)
        elif with_skew:
            columns = [rows.squared_weight, w2x, w2x2, w2x2 * values]
            if rows.weight is not None:
                columns = [rows.weight * column for column in columns]
            cubes = list(map(summed, columns))
        observations, informative, weight, totals = map(summed, (rows.count, rows.informative, rows.mass, wx))
        squares = list(map(summed, (rows.squared_weight, w2x, w2x2)))
        return cls(observations, informative, weight, totals, squares, cubes, by_cluster)

    @property
    def means(self) -> Array:
        """Return the weighted mean in each group, or 0 in an empty one."""
        return safe_divide(self.totals, self.weight)

    @property
    def trials(self) -> Array:
        """Return Kish's effective sample size in each group, as `Outcomes.effective` defines it."""
        return safe_divide(self.weight**2, self.squares[0])

    def noises(self) -> list[Noise]:
        """Estimate the standard error of each group's weighted mean m, by the sandwich estimator.

        For independent rows se² = Σw²(x - m)²/W², without the factor n/(n-1) that `mean_of` has. No fourth
        powers are kept, so `kurtosis` is set to make the degrees of freedom Kish's effective sample size.
        For G clusters in the group, se² = G/(G-1)·Σu²/W² on G-1 degrees of freedom, where u sums w(x - m)
        over a cluster. The skewness is kept between -1 and 1, and is 0 if no cubes were summed.
        """
        means, groups = self.means, len(self.weight)
        cubes: Array = np.zeros(groups)
        if self.by_cluster is None:
            units = self.informative
            correction = np.ones(groups)
            w2, w2x, w2x2 = self.squares
            squares = np.maximum(w2x2 - 2 * means * w2x + means**2 * w2, 0)
            if self.cubes:
                w3, w3x, w3x2, w3x3 = self.cubes
                cubes = w3x3 - 3 * means * w3x2 + 3 * means**2 * w3x - means**3 * w3
            # Uneven weights leave fewer degrees of freedom, as heavy tails do.
            kurtosis = safe_divide(np.full(groups, 2.0), self.trials) + safe_divide(np.ones(groups), units)
        else:
            group = self.by_cluster.keys % groups
            w, wx = self.by_cluster.sums
            units = np.bincount(group, w > 0, groups)
            correction = safe_divide(units, units - 1)
            residuals = wx - means[group] * w
            squares = np.bincount(group, residuals**2, groups) * 1.0
            cubes = np.bincount(group, residuals**3, groups) * 1.0
            kurtosis = np.zeros(groups)
        errors = safe_divide(np.sqrt(squares * correction), self.weight)
        skews = safe_divide(cubes, squares**1.5).clip(-1, 1)
        clustered = self.by_cluster is not None
        each = zip(errors.tolist(), units.tolist(), skews.tolist(), kurtosis.tolist(), strict=True)
        return [Noise(se, count, clustered, skew, tails) for se, count, skew, tails in each]
