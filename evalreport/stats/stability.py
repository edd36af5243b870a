"""The population stability index, and how large it gets by chance."""

import math
from dataclasses import dataclass

import numpy as np

from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.rows import Array, dot

DECILES = np.arange(1, 10) / 10
_SINGLE_PRECISION = 1e-6


def decile_edges(histogram: ScoreHistogram) -> Array:
    """Edges just over each decile. A tie that holds a tenth of the weight gets a bin of its own."""
    edges = set()
    for at in {histogram.reaching(share * histogram.weight) for share in DECILES}:
        low, high = float(histogram.low[at]), float(histogram.high[at])
        above = histogram.low[at + 1] if at + 1 < len(histogram) else math.inf
        edges.add(high + _leeway(high, above - high))
        if histogram.positive[at] + histogram.negative[at] >= histogram.weight / 10:
            below = histogram.high[at - 1] if at else -math.inf
            edges.add(low - _leeway(low, low - below))
    return np.array(sorted(edges))


def _leeway(score: float, gap: float) -> float:
    """The same score stays in its bin if the other table stores it in another precision."""
    return float(min(_SINGLE_PRECISION * abs(score) + 1e-300, gap / 2))


def shares_between(histogram: ScoreHistogram, edges: Array) -> Array:
    """The share of the weight up to the first edge, between each two, and over the last."""
    starts = np.concatenate([[0], np.searchsorted(histogram.high, edges, "right"), [len(histogram)]])
    from_each = histogram.tp[starts] + histogram.fp[starts]
    return np.asarray(np.maximum(-np.diff(from_each), 0) / histogram.weight)


@dataclass(frozen=True)
class Shares:
    """One sample's shares of some bins. `by_cluster` has the weights, with a row for each bin."""

    shares: Array
    effective_rows: float
    by_cluster: Array | None = None

    def floored(self) -> Array:
        """An empty bin would make the index infinite, so it counts as half a row."""
        return np.where(self.shares > 0, self.shares, min(0.5 / self.effective_rows, 0.5))

    def covariance(self, usual: Array) -> Array:
        """Of the shares, each over the root of its `usual` size."""
        root = np.sqrt(usual)
        independent = (np.eye(len(usual)) - np.outer(root, root)) / self.effective_rows
        if self.by_cluster is None or self.by_cluster.shape[1] < 2:
            return np.asarray(independent)
        sizes = self.by_cluster.sum(axis=0)
        residuals = (self.by_cluster - np.outer(self.shares, sizes)) / sizes.sum() / root[:, None]
        clustered = np.einsum("ic,jc->ij", residuals, residuals) * len(sizes) / (len(sizes) - 1)
        return np.asarray(max(independent, clustered, key=np.trace))


def psi(reference: Shares, now: Shares) -> float:
    """The sum of (a - b) ln(a / b) over the bins."""
    a, b = now.floored(), reference.floored()
    return dot(a - b, np.log(a / b))


def psi_noise(reference: Shares, now: Shares, level: float) -> float:
    """The index that two samples of one population stay under at this level.

    For independent rows it is (1/n + 1/m) times the quantile of chi-squared. With clusters, a chi-squared
    with the same mean and variance stands in.
    """
    from scipy.special import chdtri

    if len(now.shares) < 2:
        return 0.0
    usual = (reference.shares + now.shares) / 2
    covariance = reference.covariance(usual) + now.covariance(usual)
    mean, half_variance = float(np.trace(covariance)), float((covariance**2).sum())
    return half_variance / mean * float(chdtri(mean**2 / half_variance, 1 - level))
