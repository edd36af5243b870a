"""Splitting rows into the subsets that jobs ask for."""

from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np

from evalreport.engines import Subset
from evalreport.stats.rows import Rows


def subsets(rows: Rows, wanted: Collection[Subset]) -> Iterator[tuple[Subset, Rows]]:
    """Each wanted subset that has rows, with those rows in their given order."""
    plain = Rows(rows.y, rows.outputs, rows.weight, rows.count, rows.cluster, rows.extras)
    if None in wanted and len(rows):
        yield None, replace(rows, groups=())
    for grouping in sorted({subset[0] for subset in wanted if subset}):
        groups = rows.groups[grouping]
        order = np.argsort(groups, kind="stable")
        ends = np.cumsum(np.bincount(groups + 1))  # rows in no group are numbered -1
        for group in np.flatnonzero(np.diff(ends)).tolist():
            if (grouping, group) in wanted:
                yield (grouping, group), plain.take(order[ends[group] : ends[group + 1]])
