"""Holds every row, and so is exact."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pyarrow as pa

from evalreport.common import cgroups, progress
from evalreport.engines import Job, Subset, SummaryBudget
from evalreport.engines.grouping import subsets
from evalreport.reading.decoding import RowDecoder
from evalreport.sources.source import Source
from evalreport.stats.buckets import MARK_BITS
from evalreport.stats.histogram import by_score
from evalreport.stats.merging import in_parallel, total
from evalreport.stats.rows import Array, Output, Rows

T = TypeVar("T")


def free_bytes() -> int:
    """The memory that this process may still take."""
    import psutil

    return int(min([psutil.virtual_memory().available, *cgroups.memory_limits()]))


def fits(rows: int, columns: int) -> bool:
    """Whether a table of this size can be reviewed in the memory that is free."""
    return rows * 60 * columns < 0.6 * free_bytes()


class MemoryEngine:
    """Decodes the source once, and answers every question from those rows."""

    name = "memory"

    def __init__(self, source: Source, decoder: RowDecoder) -> None:
        decoded = list(in_parallel(decoder.decode, source.drain(decoder.columns)))
        self.ledger = total(ledger for _, ledger in decoded)
        self.rows = _joined([rows for rows, _ in decoded])
        del decoded
        if source.has_unique_ids:  # they are kept only to find repeats
            self.rows = replace(self.rows, identity=None)
        pa.default_memory_pool().release_unused()
        if decoder.predictions.positive is not None and len(replace(self.rows, mark=None).columns()) == 2:
            self.rows = _in_score_order(self.rows)

    def budget(self, subsets: int, histograms: int) -> SummaryBudget:
        """No limit."""
        return SummaryBudget()

    def run(self, jobs: Mapping[Subset, Job[T]]) -> dict[Subset, T]:
        """Each job's result. Subsets run side by side, each to its end."""

        def finish(found: tuple[Subset, Rows]) -> tuple[Subset, T]:
            subset, rows = found
            try:
                summarise = next(jobs[subset])
                while True:
                    summarise = jobs[subset].send(summarise(rows))
            except StopIteration as done:
                return subset, done.value

        results = {}
        with progress.bar("Measuring", len(jobs), " subsets") as bar:
            for subset, result in in_parallel(finish, subsets(self.rows, jobs)):
                results[subset] = result
                bar.update()
        return results


def _joined(parts: list[Rows]) -> Rows:
    columns = [rows.columns() for rows in parts]
    pieces = zip(*columns, strict=True)
    return parts[0].map(lambda _: np.concatenate(next(pieces)))


def _in_score_order(rows: Rows) -> Rows:
    """With nothing but outcomes and scores the order is free, and sorted rows are quicker to look up."""
    score = rows.outputs[0].score
    if score is None:
        return rows
    is_positive = rows.y == 1
    ordered, hit = by_score(score, is_positive)
    mark = None
    if rows.mark is not None:
        mark = np.empty_like(rows.mark)
        for before, after in ((is_positive, hit), (~is_positive, ~hit)):
            mark[after] = _marks_in_score_order(score[before], rows.mark[before])
    return Rows(hit.view(np.int8), (Output(ordered),), mark=mark)


def _marks_in_score_order(score: Array, mark: Array) -> Array:
    """Each mark rides in its score's last bits, which spares sorting positions. `score` is used up.

    Scores that differ only in those bits may swap marks, and have the same influence for any purpose.
    """
    bits, last_bits = score.view(np.uint64), np.uint64(2**MARK_BITS - 1)
    bits &= ~last_bits
    bits |= mark
    score.sort()
    return np.asarray(bits.astype(mark.dtype) & mark.dtype.type(last_bits))
