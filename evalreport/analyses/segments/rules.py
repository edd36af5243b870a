"""The rules that are tried: a condition on one column, or one on each of two."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from evalreport.common.wording import named, plain
from evalreport.reading.slicing import Slicer
from evalreport.stats.rows import Array, Rows


@dataclass(frozen=True)
class Conditions:
    """Those of one column. `holds` has a row for each, and marks the column's slices that meet it."""

    texts: Sequence[str]
    holds: Array

    @classmethod
    def of(cls, slicer: Slicer) -> "Conditions":
        """Each value or range, the blanks, and for numbers each run of slices from either end."""
        found = dict(_conditions(slicer))
        slices = np.arange(len(slicer.names))
        texts = [f"{slicer.column} {text}" for text in found]
        return cls(texts, np.array([np.isin(slices, members) for members in found.values()]))


def _conditions(slicer: Slicer) -> Iterator[tuple[str, range]]:
    for at, (name, kind) in enumerate(slicer.names):
        if kind != "other":
            words = {"value": f"is {named(name)}", "range": f"is {name}", "missing": "is missing"}
            yield words[kind], range(at, at + 1)
    for at, edge in enumerate(slicer.edges):
        yield f"is up to {plain(edge)}", range(at + 1)
        yield f"is over {plain(edge)}", range(at + 1, len(slicer.edges) + 1)
    if slicer.is_ordered:
        for at, value in enumerate(slicer.values[1:-1], 1):
            yield f"is up to {value}", range(at + 1)
            yield f"is at least {value}", range(at, len(slicer.values))


@dataclass(frozen=True)
class Rule:
    """`columns` are numbered as in `Rows.explored`, and each has its marked slices in `holds`."""

    text: str
    columns: tuple[int, ...]
    holds: tuple[Array, ...]

    def __call__(self, rows: Rows) -> Array:
        """Marks the rows that meet it."""
        met = [holds[rows.explored[at]] for at, holds in zip(self.columns, self.holds, strict=True)]
        return np.asarray(np.logical_and.reduce(met))


class Candidates:
    """Every rule, in families: one for each column, and one for each pair."""

    def __init__(self, slicers: Sequence[Slicer]) -> None:
        self.conditions = [Conditions.of(slicer) for slicer in slicers]
        numbers = range(len(slicers))
        self.families: list[tuple[int, ...]] = [*combinations(numbers, 1), *combinations(numbers, 2)]

    def sums_by_cell(self, rows: Rows, terms: Array) -> list[Array]:
        """For each family, the sums of the columns of `terms` in each slice, or each pair of slices.

        A product with a sparse matrix of memberships adds all the columns in one sweep, as in SliceLine
        (Sagadeeva and Boehm, 2021).
        """
        from scipy.sparse import csc_array

        ones, starts, found = np.ones(len(rows)), np.arange(len(rows) + 1, dtype=np.int32), []
        slices = [column.astype(np.int32) for column in rows.explored]
        for family in self.families:
            shape = [self.conditions[at].holds.shape[1] for at in family]
            cell = slices[family[0]] if len(family) == 1 else slices[family[0]] * shape[1] + slices[family[1]]
            members = csc_array((ones, cell, starts), shape=(int(np.prod(shape)), len(rows)))
            found.append((members @ terms).reshape(*shape, -1))
        return found

    def sums_by_rule(self, family: tuple[int, ...], by_cell: Array) -> Array:
        """A row for each of the family's rules."""
        for axis, at in enumerate(family):
            holds = self.conditions[at].holds * 1.0
            by_cell = np.moveaxis(np.einsum("cs,s...->c...", holds, np.moveaxis(by_cell, axis, 0)), 0, axis)
        return by_cell.reshape(-1, by_cell.shape[-1])

    def rule(self, family: tuple[int, ...], number: int) -> Rule:
        """The rule of that row."""
        own = [self.conditions[at] for at in family]
        places = np.unravel_index(number, [len(conditions.texts) for conditions in own])
        chosen = list(zip(own, map(int, places), strict=True))
        text = " and ".join(conditions.texts[at] for conditions, at in chosen)
        return Rule(text, family, tuple(conditions.holds[at] for conditions, at in chosen))
