"""Sampling noise from influence values. Weights, counts and clusters enter here and nowhere else."""

import math
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from evalreport.stats.merging import Additive, Keyed, add
from evalreport.stats.rows import Array, Rows, dot
from evalreport.stats.summary import ratio


@dataclass(frozen=True)
class Noise:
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
        return replace(self, se=math.hypot(self.se, extra))


def _powers(values: Array, count: Array | None) -> Array:
    squares = values * values
    repeated = squares if count is None else squares * count
    first = values.sum() if count is None else dot(values, count)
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
        names = []

        def columns() -> Iterator[Array]:
            for name, values in influences:
                names.append(name)
                yield values if rows.weight is None else values * rows.weight

        sums: Array | Keyed
        if rows.cluster is None:
            sums = np.array([_powers(values, rows.count) for values in columns()])
        else:
            sums = Keyed.of(
                rows.cluster, chain((v * rows.repeats for v in columns()), [rows.mass]), most_cells
            )
        return cls(tuple(names), sums, len(rows) if rows.informative is None else rows.informative.sum())

    def __add__(self, other: "InfluenceMoments") -> "InfluenceMoments":
        return replace(self, sums=add(self.sums, other.sums), rows=self.rows + other.rows)

    def noise(self, name: Hashable) -> Noise:
        index = self.names.index(name)
        if isinstance(self.sums, Keyed):
            units = float(np.count_nonzero(self.sums.sums[-1]))  # a cluster without weight is none
            powers, correction = _powers(self.sums.sums[index], None), units / max(units - 1, 1)
        else:
            units, powers, correction = float(self.rows), self.sums[index], 1.0
        first, second, third, fourth = map(float, powers)
        skew, kurtosis = (third / second**1.5, fourth / second**2) if second > 1e-140 else (0.0, 0.0)
        se = math.sqrt(second * correction)
        return Noise(se, units, isinstance(self.sums, Keyed), skew, kurtosis, first)


@dataclass(frozen=True)
class GroupMeans(Additive):
    """The weighted mean of one quantity in each of several groups, with its noise."""

    sums: Array
    by_cluster: Keyed | None

    @classmethod
    def of(
        cls, group: Array, values: Array, rows: Rows, groups: int, most_cells: float, with_skew: bool
    ) -> "GroupMeans":
        group, values = group.astype(np.intp, copy=False), values.astype(float, copy=False)
        known: dict[int, Array] = {}

        def summed(column: Array | None) -> Array:
            # Without weights several of the sums are one and the same.
            if id(column) not in known:
                known[id(column)] = np.bincount(group, column, groups)
            return known[id(column)]

        weighted = rows.weighted(values)
        twice = weighted if rows.weight is None else weighted * rows.weight
        squares = twice * values
        columns = [rows.count, rows.informative, rows.mass, weighted, rows.squared_weight, twice, squares]
        if with_skew and rows.cluster is None:
            cubic = [rows.squared_weight, twice, squares, squares * values]
            columns += cubic if rows.weight is None else [rows.weight * column for column in cubic]
        by_cluster = None
        if rows.cluster is not None:
            keys = rows.cluster.astype(np.int64) * groups + group
            by_cluster = Keyed.of(keys, [rows.mass, weighted], most_cells)
        return cls(np.array([summed(column) for column in columns], dtype=float), by_cluster)

    @property
    def observations(self) -> Array:
        return np.asarray(self.sums[0])

    @property
    def weight(self) -> Array:
        return np.asarray(self.sums[2])

    @property
    def means(self) -> Array:
        return ratio(self.sums[3], self.weight)

    @property
    def trials(self) -> Array:
        return ratio(self.weight**2, self.sums[4])

    def noises(self) -> list[Noise]:
        means, groups, clustered = self.means, len(self.weight), self.by_cluster is not None
        cubes: Array
        if self.by_cluster is None:
            units, correction, cubes = self.sums[1], np.ones(groups), np.zeros(groups)
            squares = np.maximum(self.sums[6] - 2 * means * self.sums[5] + means**2 * self.sums[4], 0)
            if len(self.sums) > 7:
                zeroth, first, second, third = self.sums[7:]
                cubes = third - 3 * means * second + 3 * means**2 * first - means**3 * zeroth
            # Uneven weights leave fewer degrees of freedom, as heavy tails do.
            kurtosis = ratio(np.full(groups, 2.0), self.trials) + ratio(np.ones(groups), units)
        else:
            group, (weight, weighted) = self.by_cluster.keys % groups, self.by_cluster.sums
            units, residuals = np.bincount(group, weight > 0, groups), weighted - means[group] * weight
            squares, cubes = (np.bincount(group, residuals**power, groups) * 1.0 for power in (2, 3))
            correction, kurtosis = ratio(units, units - 1), np.zeros(groups)
        errors, skews = (
            ratio(np.sqrt(squares * correction), self.weight),
            ratio(cubes, squares**1.5).clip(-1, 1),
        )
        columns = (column.tolist() for column in (errors, units, skews, kurtosis))
        return [Noise(se, n, clustered, skew, tails) for se, n, skew, tails in zip(*columns, strict=True)]
