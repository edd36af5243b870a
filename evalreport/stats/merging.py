"""Summaries add. That one rule lets the same code run in memory, over a stream and on Spark."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import dataclass, fields, replace
from functools import reduce
from itertools import chain, islice
from typing import Any, Self, TypeVar

import numpy as np

from evalreport.common.errors import InputError
from evalreport.stats.rows import Array

T = TypeVar("T")
U = TypeVar("U")
_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
WORKERS = min(_CORES or 1, 8)  # each holds a batch, and a container may see far more cores than it gets
ROWS_WORTH_A_THREAD = 40_000  # on fewer, threads mostly wait for each other to let go of the interpreter


def add(left: Any, right: Any) -> Any:
    """Add two summaries of the same shape, entry by entry. None is the summary of no rows.

    >>> add({"rows": 2, "sums": [1.0, None]}, {"rows": 3, "sums": [0.5, 4.0]})
    {'rows': 5, 'sums': [1.5, 4.0]}
    """
    if left is None:
        return right
    if right is None:
        return left
    if isinstance(left, dict):
        return {key: add(left.get(key), right.get(key)) for key in left | right}
    if isinstance(left, list | tuple):
        return type(left)(add(one, other) for one, other in zip(left, right, strict=True))
    return left + right


def total(parts: Iterable[T]) -> T:
    """Return the sum of any number of summaries."""
    result: T = reduce(add, parts, None)
    return result


def in_parallel(work: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """Map `work` over the items in threads, and yield the results in order.

    Only a few items are in flight at a time, which bounds the memory. Threads help because NumPy and Arrow
    release the interpreter's lock.
    """
    rest = iter(items)
    first = list(islice(rest, 2))
    if len(first) < 2:
        yield from map(work, first)
        return
    with ThreadPoolExecutor(WORKERS) as pool:
        yield from _in_order(pool, work, chain(first, rest), ahead=WORKERS)


def in_processes(work: Callable[[T], U], items: Iterable[T]) -> Iterator[U]:
    """Like `in_parallel`, for work that keeps the interpreter busy. Starting the processes takes a second.

    loky can send closures, and does not run the user's script again in each process.
    """
    from multiprocessing import current_process
    from unittest.mock import patch

    from loky import ProcessPoolExecutor

    # A daemon, such as a task queue's worker, may start no process, and AWS Lambda has no locks for them.
    # Windows is tested only under Wine, where every pool of processes hangs.
    may_start = not (current_process().daemon or "AWS_LAMBDA_FUNCTION_NAME" in os.environ or os.name == "nt")
    if WORKERS == 1 or not may_start:
        yield from map(work, items)
        return
    # Without a safe path, each process would run a random.py that lay in the working folder.
    with patch.dict(os.environ, PYTHONSAFEPATH="1"), ProcessPoolExecutor(WORKERS) as pool:
        yield from _in_order(pool, work, items, ahead=4 * WORKERS)


def _in_order(pool: Executor, work: Callable[[T], U], items: Iterable[T], ahead: int) -> Iterator[U]:
    pending: deque[Future[U]] = deque()
    for item in items:
        pending.append(pool.submit(work, item))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


@dataclass(frozen=True)
class Additive:
    """A summary whose fields each add."""

    def __add__(self, other: Self) -> Self:
        sums = {f.name: add(getattr(self, f.name), getattr(other, f.name)) for f in fields(self)}
        return replace(self, **sums)


@dataclass(frozen=True)
class Keyed:
    """Sums by a non-negative integer key, stored only for the keys that occur.

    `keys` is sorted, and `sums` has a row for each quantity and a column for each key. Adding two raises
    `InputError` if the result would have over `most_cells` sums.

    >>> keyed = Keyed.of(np.array([7, 3, 7]), [None, np.array([1.0, 2.0, 4.0])])
    >>> keyed.keys.tolist()
    [3, 7]
    >>> keyed.sums.tolist()
    [[1.0, 2.0], [2.0, 5.0]]
    """

    keys: Array
    sums: Array
    most_cells: float = np.inf

    @classmethod
    def of(cls, keys: Array, columns: Iterable[Array | None], most_cells: float = np.inf) -> "Keyed":
        """Sum each column by key. A column of None counts the rows."""
        if len(keys) and keys.max() < 8 * len(keys):  # counting is quicker than sorting
            occurs = np.bincount(keys) > 0
            distinct, index = np.flatnonzero(occurs), (np.cumsum(occurs) - 1)[keys]
        else:
            distinct, index = np.unique(keys, return_inverse=True)
        sums = [np.bincount(index, column, len(distinct)) for column in columns]
        return cls(distinct, np.array(sums, dtype=float).reshape(len(sums), len(distinct)), most_cells)

    def __add__(self, other: "Keyed") -> "Keyed":
        both = np.sort(np.append(self.keys, other.keys))
        keys = np.append(both[:1], both[1:][both[1:] > both[:-1]])  # `union1d` hashes, ten times slower
        if len(keys) * len(self.sums) > self.most_cells:
            raise InputError(
                "--cluster has too many distinct values for this engine, which keeps sums for each one. "
                "Use a coarser cluster column, fewer slices or periods, or --engine memory."
            )
        sums = np.zeros((len(self.sums), len(keys)))
        for part in (self, other):
            sums[:, np.searchsorted(keys, part.keys)] += part.sums
        return Keyed(keys, sums, self.most_cells)


@dataclass(frozen=True)
class MinMax:
    """The lowest and highest of some values, leaving out NaN."""

    low: float
    high: float

    @classmethod
    def of(cls, values: Array) -> "MinMax":
        """Return the extent of an array of any shape."""
        low = np.fmin.reduce(values, axis=None, initial=np.inf)
        high = np.fmax.reduce(values, axis=None, initial=-np.inf)
        return cls(float(low), float(high))

    def __add__(self, other: "MinMax") -> "MinMax":
        return MinMax(min(self.low, other.low), max(self.high, other.high))


# --- Binning rows and summing by group. Both are far quicker for rows that are in order.


def is_sorted(values: Array) -> bool:
    """Tell whether the values never fall."""
    start = values[:16]  # which mostly settles it
    return bool((start[1:] >= start[:-1]).all() and (values[1:] >= values[:-1]).all())


def bins_of(values: Array, tops: Array) -> Array:
    """Return each value's bin, given the highest value of each bin. Values over the last top get one more.

    >>> bins_of(np.array([1, 2, 3, 9]), tops=np.array([2, 5])).tolist()
    [0, 0, 1, 2]
    """
    if not is_sorted(values) or len(tops) > len(values):
        return np.searchsorted(tops, values)
    ends = np.searchsorted(values, tops, "right")
    return np.repeat(np.arange(len(tops) + 1), np.diff(ends, prepend=0, append=len(values)))


def sums_by_group(group: Array, groups: int) -> Callable[[Array | None], Array]:
    """Make a function that sums a column by group. It counts the rows for None, and sums no column twice."""
    known: dict[int, tuple[Array | None, Array]] = {}  # holding each column keeps its id from being reused
    # Adding into one cell, row after row, is twenty times slower than summing a run.
    only = 0 if groups == 1 else _only_value(group)
    index = group.astype(np.intp, copy=False) if only is None else group

    def summed(column: Array | None) -> Array:
        if id(column) in known:
            return known[id(column)][1]
        sums = np.zeros(groups)
        if only is None:
            sums += np.bincount(index, column, groups)
        else:
            sums[only] = len(group) if column is None else column.sum()
        known[id(column)] = column, sums
        return sums

    return summed


def _only_value(group: Array) -> int | None:
    if len(group) and group[0] == group[-1] and (group == group[0]).all():
        return int(group[0])
    return None
