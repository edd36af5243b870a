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


def splitmix64(numbers: Array) -> Array:
    """Hash each number to 64 bits, as the first output of SplitMix64 with that number as its seed.

    The hash is not cryptographic. Steele, Lea and Flood (2014), Fast splittable pseudorandom number
    generators.

    >>> hex(splitmix64(np.array([0]))[0])
    '0xe220a8397b1dcdaf'
    """
    mixed = numbers.astype(np.uint64)
    mixed += np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        mixed ^= mixed >> np.uint64(shift)
        mixed *= np.uint64(factor)
    mixed ^= mixed >> np.uint64(31)
    return mixed


def marks(identity: Array, cluster: Array | None) -> Array:
    """Pack each row's bucket and sign into nine bits, given hashes of its identity and its cluster.

    The low eight bits are the bucket. A cluster's rows share one, which keeps the buckets independent.
    The ninth bit is the sign, and always comes from the row's own identity.
    """
    bucket = (identity if cluster is None else cluster).astype(np.uint16) & (BUCKETS - 1)
    return np.asarray(bucket | (identity.astype(np.uint16) & BUCKETS))


def bucket_of(marks: Array) -> Array:
    """Return each row's bucket number, as an index for `np.bincount`."""
    return np.asarray((marks & (BUCKETS - 1)).astype(np.intp))


def sign_of(marks: Array) -> Array:
    """Return a pseudorandom -1 or 1 for each row, which is always the same for the same identity."""
    return np.asarray((marks >= BUCKETS) * 2.0 - 1)


def starts_with_enough_rows(rows: Array, start: int = 0, stop: int = BUCKETS) -> list[int]:
    """Merge neighbouring buckets until each range has `FEWEST_ROWS` rows, and return where the ranges start.

    `rows` counts the rows in each bucket. A range is halved for as long as both halves keep enough rows, so
    two runs on similar rows share most of their cuts.

    >>> starts_with_enough_rows(np.array([10, 10, 15, 5]), stop=4)
    [0, 1, 2]
    """
    middle = (start + stop) // 2
    if middle == start or min(rows[start:middle].sum(), rows[middle:stop].sum()) < FEWEST_ROWS:
        return [start]
    return starts_with_enough_rows(rows, start, middle) + starts_with_enough_rows(rows, middle, stop)


def similarity(first: Array, second: Array) -> float:
    """Return the cosine between two runs' bucket sums of signed outcomes, or 0 if either is all zero.

    It is 1 for the same rows. The signs of different rows are independent, so for those it is about 0.
    """
    scale = math.sqrt(dot(first, first) * dot(second, second))
    return dot(first, second) / scale if scale else 0.0


def overlap(first: Array, second: Array) -> float:
    """Return about the share of the smaller run that the other also has, given their bucket sums.

    It is the dot product over the smaller sum of squares. Unlike the cosine, it stays near 1 when a run only
    gains rows, however large their outcomes are.
    """
    scale = min(dot(first, first), dot(second, second))
    return dot(first, second) / scale if scale else 0.0


def paired_noise(differences: Array, rows: Array) -> Noise:
    """Estimate the standard error of a difference between two runs, from its influence summed by bucket.

    With d a bucket's sum and s its share of the rows, the residual is r = d - s·Σd and the variance is
    Σr²·B/(B-1). B = 1/Σs² is the effective number of buckets. This is the cluster-robust variance with the
    buckets as clusters, and it is unbiased if the variance of a bucket's sum is proportional to its rows.

    >>> noise = paired_noise(np.array([1.0, -1.0, 1.0, -1.0]), rows=np.full(4, 10))
    >>> round(noise.se**2, 3), noise.units
    (5.333, 4.0)
    """
    shares = rows / rows.sum()
    residuals = differences - shares * differences.sum()
    buckets = 1 / dot(shares, shares)  # uneven buckets count as fewer
    return Noise(
        math.sqrt(dot(residuals, residuals) * buckets / max(buckets - 1, 1)), buckets, clustered=True
    )
