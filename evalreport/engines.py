"""Engines run jobs over subsets of the rows. They add summaries up, and know no metric.

A job is a generator. It yields a function from rows to a summary, and is sent that summary of all the
rows in its subset. It may ask as often as it needs, and returns its result.
"""

from collections.abc import Callable, Collection, Generator, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, islice
from pathlib import Path, PurePosixPath
from typing import Any, Protocol, TypeVar

import numpy as np
import pyarrow as pa

from evalreport.common import progress
from evalreport.common.errors import InputError
from evalreport.reading.decoding import Ledger, RowDecoder
from evalreport.sources.cells import Batch
from evalreport.sources.source import Source
from evalreport.stats.buckets import MARK_BITS
from evalreport.stats.histogram import by_score
from evalreport.stats.merging import ROWS_WORTH_A_THREAD, in_parallel, in_processes, total
from evalreport.stats.rows import Array, Output, Rows

T = TypeVar("T")
Summarise = Callable[[Rows], Any]
Job = Generator[Summarise, Any, T]
Subset = tuple[int, int] | None  # a grouping and one of its groups, or None for every row


@dataclass(frozen=True)
class SummaryBudget:
    """How much one job's summaries may hold."""

    bins: int | None = None  # in each histogram; None keeps every distinct score
    cluster_sums: float = float("inf")


class Engine(Protocol):
    """Runs jobs. After a run, `dropped` tells which rows could not be used."""

    name: str
    ledger: Ledger

    def budget(self, subsets: int, histograms: int) -> SummaryBudget:
        """What each job may hold, when this many subsets each keep this many histograms."""

    def run(self, jobs: Mapping[Subset, Job[T]]) -> dict[Subset, T]:
        """Each job's result. A subset without rows has none."""


# --- Splitting rows into the subsets that jobs ask for.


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


# --- Keeps only summaries, and reads the source again for each round of questions. Serves stream and Spark.

TOTAL_BINS, FEWEST_BINS, MOST_BINS = 2_000_000, 512, 1 << 17
TOTAL_CLUSTER_SUMS = 12_000_000


def _summarise(
    decoder: RowDecoder, questions: Mapping[Subset, Summarise], batch: Batch
) -> tuple[Ledger, dict[Subset, Any]]:
    rows, ledger = decoder.decode(batch)
    return ledger, {subset: questions[subset](part) for subset, part in subsets(rows, questions)}


class FoldingEngine:
    """Summarises each batch of a source, and adds the summaries up."""

    def __init__(self, name: str, source: Source, decoder: RowDecoder) -> None:
        self.name = name
        self.source = source
        self.decoder = decoder
        self.ledger = Ledger()

    def budget(self, subsets: int, histograms: int) -> SummaryBudget:
        """An equal share of a fixed total, so that memory does not grow with the rows."""
        bins = TOTAL_BINS // max(subsets * histograms, 1)
        if bins < FEWEST_BINS:
            raise InputError(
                f"--engine {self.name} cannot keep {subsets * histograms:,} score histograms "
                "(one per model, class and slice or period) in bounded memory. "
                "Ask for fewer slices or a longer --period, or use --engine memory."
            )
        return SummaryBudget(min(bins, MOST_BINS), TOTAL_CLUSTER_SUMS / subsets)

    def run(self, jobs: Mapping[Subset, Job[T]]) -> dict[Subset, T]:
        """Each job's result. One pass over the source answers every job's next question."""
        results: dict[Subset, T] = {}
        questions = {subset: next(job) for subset, job in jobs.items()}
        while questions:
            found = self.source.fold(self.decoder.columns, partial(_summarise, self.decoder, questions))
            self.ledger, answers = found or (Ledger(), {})
            del found
            questions = {}
            while answers:
                subset, answer = answers.popitem()
                try:
                    questions[subset] = jobs[subset].send(answer)
                except StopIteration as done:
                    results[subset] = done.value
        return results


# --- The memory that Linux lets this process use, which in a container is less than the machine reports.

MEMBERSHIPS = Path("/proc/self/cgroup")
MOUNT = Path("/sys/fs/cgroup")


def memory_limits() -> Iterator[int]:
    """The limits, in bytes, of this process's control group and of each group above it."""
    groups: dict[str, str] = {}  # by controller. Version 2 has one group, under the empty name
    for line in _text(MEMBERSHIPS).splitlines():
        _, controllers, group = line.split(":", 2)
        groups |= dict.fromkeys(controllers.split(","), group)
    yield from _limits(MOUNT, groups.get("", "/"), "memory.max")
    yield from _limits(MOUNT / "memory", groups.get("memory", "/"), "memory.limit_in_bytes")


def _text(path: Path) -> str:
    try:
        return path.read_text("utf-8", "surrogateescape").strip()
    except OSError:
        return ""


def _limits(mount: Path, group: str, file: str) -> Iterator[int]:
    steps = PurePosixPath(group).parts[1:]
    # A container may see its group's whole path, while only the end of that path is mounted.
    while steps and not mount.joinpath(*steps).is_dir():
        steps = steps[1:]
    for depth in range(len(steps) + 1):
        limit = _text(mount.joinpath(*steps[:depth], file))
        if limit.isdigit():
            yield int(limit)


# --- Holds every row, and so is exact.

SCORINGS_WORTH_A_PROCESS = 1_000  # models times subsets. Fewer take no longer than the processes do to start
SUBSETS_SENT_AT_ONCE = 5  # they share one copy of the task, which is slow to send


def free_bytes() -> int:
    """The memory that this process may still take."""
    import psutil

    return int(min([psutil.virtual_memory().available, *memory_limits()]))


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
        pa.default_memory_pool().release_unused()
        if decoder.predictions.positive is not None and len(replace(self.rows, mark=None).columns()) == 2:
            self.rows = _in_score_order(self.rows)

    def budget(self, subsets: int, histograms: int) -> SummaryBudget:
        """No limit."""
        return SummaryBudget()

    def run(self, jobs: Mapping[Subset, Job[T]]) -> dict[Subset, T]:
        """Each job's result. Subsets run each to its end, and large ones in threads."""
        each = in_parallel if self._has_large(jobs) else map
        finished = each(lambda found: _finish(jobs[found[0]], *found), subsets(self.rows, jobs))
        return _collected(finished, len(jobs))

    def run_apart(self, starts: Mapping[Subset, Callable[[], Job[T]]]) -> dict[Subset, T]:
        """The result of the job that each function starts. Many small subsets are shared among processes.

        Threads would only wait for each other, since small subsets keep the interpreter busy, not NumPy.
        """
        if self._has_large(starts) or len(starts) * len(self.rows.outputs) < SCORINGS_WORTH_A_PROCESS:
            return self.run({subset: start() for subset, start in starts.items()})
        work = ((starts[subset], subset, rows) for subset, rows in subsets(self.rows, starts))
        lots = iter(lambda: list(islice(work, SUBSETS_SENT_AT_ONCE)), [])
        finished = in_processes(_finish_each, lots)
        return _collected(chain.from_iterable(finished), len(starts))

    def _has_large(self, wanted: Collection[Subset]) -> bool:
        groupings = len({subset and subset[0] for subset in wanted})
        return len(self.rows) * groupings > ROWS_WORTH_A_THREAD * len(wanted)


def _finish_each(lot: list[tuple[Callable[[], Job[T]], Subset, Rows]]) -> list[tuple[Subset, T]]:
    return [_finish(start(), subset, rows) for start, subset, rows in lot]


def _finish(job: Job[T], subset: Subset, rows: Rows) -> tuple[Subset, T]:
    try:
        summarise = next(job)
        while True:
            summarise = job.send(summarise(rows))
    except StopIteration as done:
        return subset, done.value


def _collected(finished: Iterable[tuple[Subset, T]], expected: int) -> dict[Subset, T]:
    results = {}
    with progress.bar("Measuring", expected, " subsets") as bar:
        for subset, result in finished:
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
    if rows.mark is None:
        ordered, hit = by_score(score, is_positive)
        return Rows(hit.view(np.int8), (Output(ordered),))
    with ThreadPoolExecutor(1) as pool:
        marking = pool.submit(_marks_in_score_order, score, is_positive, rows.mark)
        ordered, hit = by_score(score, is_positive)
        mark, is_of_positive = marking.result()
    # The two sorts may order a tie differently. Swapping within it gives each row a mark of its own class.
    lacking, spare = np.flatnonzero(hit & ~is_of_positive), np.flatnonzero(~hit & is_of_positive)
    mark[lacking], mark[spare] = mark[spare], mark[lacking]
    return Rows(hit.view(np.int8), (Output(ordered),), mark=mark)


def _marks_in_score_order(score: Array, is_positive: Array, mark: Array) -> tuple[Array, Array]:
    """Each mark rides with its class in its score's last bits, which spares sorting positions.

    Scores that differ only in those bits count as tied, and have the same influence for any purpose.
    """
    positive_bit = np.uint16(1 << MARK_BITS)
    bits = score.view(np.uint64) & ~np.uint64(2 * positive_bit - 1)
    bits |= mark | is_positive * positive_bit
    bits.view(float).sort()
    last_bits = bits.astype(np.uint16)
    return last_bits & (positive_bit - 1), last_bits & positive_bit > 0
