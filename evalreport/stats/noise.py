"""Sampling noise from influence values. Weights, counts and clusters enter here and nowhere else."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np

from evalreport.stats.groups import sums_by_group
from evalreport.stats.merging import Keyed, add
from evalreport.stats.rows import Array, Rows, dot
from evalreport.stats.summary import ratio


@dataclass(frozen=True)
class Noise:
    """An estimate's standard error, and what is known of the shape of its distribution."""

    se: float
    units: float  # independent rows or clusters
    clustered: bool = False
    skew: float = 0.0  # of the estimate, not of the rows
    kurtosis: float = 0.0  # the sum of fourth powers over the squared sum of squares
    drift: float = 0.0  # the summed influence, zero at an exact solution

    @property
    def degrees(self) -> float:
        """Degrees of freedom of the standard error, fewer when a few units dominate it (Satterthwaite)."""
        return max(min(self.units - 1, 2 / max(self.kurtosis - 1 / self.units, 1e-12)), 1)

    def widened(self, extra: float) -> "Noise":
        """With an independent standard error added."""
        return replace(self, se=math.hypot(self.se, extra)) if extra else self


def _powers(values: Array, count: Array | None) -> Array:
    """The sums of the first four powers."""
    squares = values * values
    if count is None:
        first, repeated = values.sum(), squares
    else:
        first, repeated = dot(values, count), squares * count
    return np.array([first, repeated.sum(), dot(repeated, values), dot(repeated, squares)])


@dataclass(frozen=True)
class InfluenceMoments:
    """Sums of powers of several statistics' influence values, or their sums by cluster."""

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
        """One statistic's noise, by the sandwich estimator (for clusters, Liang and Zeger, 1986)."""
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
        return Noise(se, units, isinstance(self.sums, Keyed), skew, kurtosis, drift=first)


class GroupSums(NamedTuple):
    """Sums in each group, over rows with weight w and value x."""

    observations: Array
    informative: Array  # the observations whose weight is not zero
    w: Array
    wx: Array
    w2: Array
    w2x: Array
    w2x2: Array
    cubic: Array | None  # w³ times 1, x, x² and x³, kept only for the skew


@dataclass(frozen=True)
class GroupMeans:
    """The weighted mean of one quantity in each of several groups, with its noise."""

    sums: GroupSums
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
        cubic = by_cluster = None
        if rows.cluster is not None:
            keys = rows.cluster.astype(np.int64) * groups + group.astype(np.int64)
            by_cluster = Keyed.of(keys, [rows.mass, wx], most_cells)
        elif with_skew:
            columns = [rows.squared_weight, w2x, w2x2, w2x2 * values]
            if rows.weight is not None:
                columns = [rows.weight * column for column in columns]
            cubic = np.array([summed(column) for column in columns])
        sums = GroupSums(
            observations=summed(rows.count),
            informative=summed(rows.informative),
            w=summed(rows.mass),
            wx=summed(wx),
            w2=summed(rows.squared_weight),
            w2x=summed(w2x),
            w2x2=summed(w2x2),
            cubic=cubic,
        )
        return cls(sums, by_cluster)

    def __add__(self, other: "GroupMeans") -> "GroupMeans":
        sums = GroupSums._make(map(add, self.sums, other.sums))
        return GroupMeans(sums, add(self.by_cluster, other.by_cluster))

    @property
    def observations(self) -> Array:
        """The rows in each group, with their counts."""
        return self.sums.observations

    @property
    def weight(self) -> Array:
        """The weight of each group."""
        return self.sums.w

    @property
    def totals(self) -> Array:
        """The weighted sum of the quantity in each group."""
        return self.sums.wx

    @property
    def means(self) -> Array:
        """The weighted mean in each group, or 0 in an empty one."""
        return ratio(self.totals, self.weight)

    @property
    def trials(self) -> Array:
        """Kish's (1965) effective number of rows in each group."""
        return ratio(self.weight**2, self.sums.w2)

    def noises(self) -> list[Noise]:
        """The sampling noise of each group's mean."""
        sums, means, groups = self.sums, self.means, len(self.weight)
        cubes: Array = np.zeros(groups)
        if self.by_cluster is None:
            units = sums.informative
            correction = np.ones(groups)
            squares = np.maximum(sums.w2x2 - 2 * means * sums.w2x + means**2 * sums.w2, 0)
            if sums.cubic is not None:
                w3, w3x, w3x2, w3x3 = sums.cubic
                cubes = w3x3 - 3 * means * w3x2 + 3 * means**2 * w3x - means**3 * w3
            # Uneven weights leave fewer degrees of freedom, as heavy tails do.
            kurtosis = ratio(np.full(groups, 2.0), self.trials) + ratio(np.ones(groups), units)
        else:
            group = self.by_cluster.keys % groups
            w, wx = self.by_cluster.sums
            units = np.bincount(group, w > 0, groups)
            correction = ratio(units, units - 1)
            residuals = wx - means[group] * w
            squares = np.bincount(group, residuals**2, groups) * 1.0
            cubes = np.bincount(group, residuals**3, groups) * 1.0
            kurtosis = np.zeros(groups)
        errors = ratio(np.sqrt(squares * correction), self.weight)
        skews = ratio(cubes, squares**1.5).clip(-1, 1)
        clustered = self.by_cluster is not None
        each = zip(errors.tolist(), units.tolist(), skews.tolist(), kurtosis.tolist(), strict=True)
        return [Noise(se, count, clustered, skew, tails) for se, count, skew, tails in each]
