"""Which row is which: by the columns of --id, or else by its place in the table."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.sources.cells import Batch, distinct, row_numbers, to_numpy
from evalreport.sources.ids import id_texts
from evalreport.stats.buckets import scrambled
from evalreport.stats.rows import Array


def of_ids(batch: Batch, columns: Sequence[str]) -> Array:
    """A hash of each row's id, or 0 where it is blank. 7.0 is the id 7, and 007 is another."""
    hashes, is_blank = np.zeros(len(batch[columns[0]]), np.uint64), np.True_
    for name in columns:
        texts = id_texts(batch[name])
        hashes = scrambled(hashes ^ _hashed_ids(texts))
        is_blank = is_blank & pc.equal(texts, "").to_numpy(zero_copy_only=False)
    return np.where(is_blank, np.uint64(0), hashes)


def of_places(batch: Batch, rows: int) -> Array | None:
    """A hash of each row's place, if the source keeps its rows in order."""
    numbers = row_numbers(batch)
    if numbers is None:
        return None
    return scrambled(numbers.to_numpy()[:rows])


def of_values(column: pa.Array) -> Array:
    """A hash of each cell of a column with many repeats."""
    texts, positions = distinct(column)
    return np.asarray(_hashed(texts)[positions])


def _hashed_ids(texts: pa.Array) -> Array:
    """Most ids are digits, which hash several times faster as numbers. Their length tells 007 from 7."""
    lengths = pc.binary_length(texts)
    are_digits = pc.and_(pc.ascii_is_decimal(texts), pc.less_equal(lengths, 19))
    if not are_digits.true_count:
        return _hashed(texts)
    numbers = pc.if_else(are_digits, texts, "0").cast(pa.uint64()).to_numpy()
    hashes: Array = scrambled(numbers) ^ lengths.to_numpy().astype(np.uint64)
    if are_digits.false_count:
        are_others = pc.invert(are_digits)
        hashes[to_numpy(are_others)] = _hashed(texts.filter(are_others))
    return hashes


def _hashed(texts: pa.Array) -> Array:
    from pandas.util import hash_array

    return np.asarray(hash_array(texts.to_numpy(zero_copy_only=False), categorize=False))
