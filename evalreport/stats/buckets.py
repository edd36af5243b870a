"""Pairing two runs on the same rows without keeping any row.

Each row's identity is hashed into a bucket, and a run stores its influence values summed by bucket. The
buckets are independent, so the spread of two runs' differences gives the noise of their paired difference.
Stored results depend on every constant here, so none may change.
"""

import math

import numpy as np

from evalreport.stats.noise import Noise
from evalreport.stats.rows import Array, dot

BUCKETS = 256
MARK_BITS = 9  # a bucket, and a sign
FEWEST_ROWS = 10  # in a stored bucket, so that no row can be read back


def scrambled(numbers: Array) -> Array:
    """A 64-bit hash of each number: the output function of SplitMix64 (Steele, Lea and Flood, 2014)."""
    mixed = numbers.astype(np.uint64)
    mixed += np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def marks(identity: Array, cluster: Array | None) -> Array:
    """Each row's bucket and sign, from hashes. A cluster's rows share a bucket, since they vary together."""
    bucket = (identity if cluster is None else cluster).astype(np.uint16) & (BUCKETS - 1)
    return np.asarray(bucket | (identity.astype(np.uint16) & BUCKETS))


def bucket_of(marks: Array) -> Array:
    """Each row's bucket, ready to count by."""
    return np.asarray((marks & (BUCKETS - 1)).astype(np.intp))


def sign_of(marks: Array) -> Array:
    """-1 or 1 for each row, as if by a coin that always falls the same way for the same identity."""
    return np.asarray((marks >= BUCKETS) * 2.0 - 1)


def starts_with_enough_rows(rows: Array, start: int = 0, stop: int = BUCKETS) -> list[int]:
    """Halve the buckets while both halves keep enough rows. Two runs then share most of their cuts."""
    middle = (start + stop) // 2
    if middle == start or min(rows[start:middle].sum(), rows[middle:stop].sum()) < FEWEST_ROWS:
        return [start]
    return starts_with_enough_rows(rows, start, middle) + starts_with_enough_rows(rows, middle, stop)


def similarity(first: Array, second: Array) -> float:
    """The cosine between two runs' signed outcomes: 1 for the same rows, and about 0 for others."""
    scale = math.sqrt(dot(first, first) * dot(second, second))
    return dot(first, second) / scale if scale else 0.0


def paired_noise(differences: Array, rows: Array) -> Noise:
    """The noise of a difference, from its influence summed in buckets of these sizes."""
    shares = rows / rows.sum()
    residuals = differences - shares * differences.sum()
    buckets = 1 / dot(shares, shares)  # uneven buckets count as fewer
    return Noise(
        math.sqrt(dot(residuals, residuals) * buckets / max(buckets - 1, 1)), buckets, clustered=True
    )
