"""How much a bounded histogram can be off, and finer bins for when that is too much."""

from dataclasses import dataclass

import numpy as np

from evalreport.stats.histogram import ONE_BIN, Binning, ScoreHistogram
from evalreport.stats.rows import Array

RANKING_TOLERANCE = 1e-4
RANK_TOLERANCE = 5e-4


@dataclass(frozen=True)
class Bounds:
    """The largest possible error, were the rows inside each bin in the worst order."""

    roc_auc: float = 0.0
    average_precision: float = 0.0
    rank: float = 0.0
    ks: float = 0.0

    def __add__(self, other: "Bounds") -> "Bounds":
        return Bounds(
            max(self.roc_auc, other.roc_auc),
            max(self.average_precision, other.average_precision),
            max(self.rank, other.rank),
            max(self.ks, other.ks),
        )

    @property
    def excess(self) -> float:
        """The worst bound as a multiple of its tolerance. Above 1, the bins are too coarse."""
        ranking = max(self.roc_auc, self.average_precision)
        return max(ranking / RANKING_TOLERANCE, self.rank / RANK_TOLERANCE)


def _errors_by_bin(histogram: ScoreHistogram) -> tuple[Array, Array, Array]:
    mixed = histogram.low < histogram.high
    positive, negative = histogram.positive * mixed, histogram.negative * mixed
    positives, negatives = histogram.tp[0] or 1.0, histogram.fp[0] or 1.0
    tiny = np.finfo(float).tiny
    best = histogram.tp[:-1] / (histogram.tp[:-1] + histogram.fp[1:] + tiny)
    worst = 1 - histogram.fp[:-1] / (histogram.tp[1:] + histogram.fp[:-1] + tiny)
    return (
        (positive / positives) * (negative / negatives) / 2,
        positive / positives * np.abs(best - worst),
        (positive + negative) / histogram.weight,
    )


def bounds(histogram: ScoreHistogram) -> Bounds:
    """How far pooling can have moved this histogram's figures. All zero for an exact one."""
    if histogram.binning is None or not len(histogram):
        return Bounds()
    pairs, precision, share = _errors_by_bin(histogram)
    return Bounds(float(pairs.sum()), float(precision.sum()), float(share.max()), _hidden_ks(histogram))


def _hidden_ks(histogram: ScoreHistogram) -> float:
    """What KS would gain if a bin's positives all scored above its negatives."""
    recall, false_positive_rate = histogram.tp / (histogram.tp[0] or 1), histogram.fp / (histogram.fp[0] or 1)
    at_best = (recall[:-1] - false_positive_rate[1:])[histogram.low < histogram.high]
    return max(float(at_best.max(initial=0) - (recall - false_positive_rate).max()), 0.0)


def refined(histogram: ScoreHistogram, cuts: Array) -> Binning:
    """Spend the same number of bins where the error is. The given cuts stay."""
    assert histogram.binning is not None
    pairs, precision, share = _errors_by_bin(histogram)
    # Splitting a bin k ways divides its error by k, so bins are best shared out by the error's root.
    needs = [
        np.sqrt(pairs),
        np.sqrt(precision),
        share,
        (histogram.positive + histogram.negative) / histogram.weight,
    ]
    need = sum(
        part / part.sum() * worth for part, worth in zip(needs, (3, 3, 2, 1), strict=True) if part.any()
    )
    reached = np.append(0, np.cumsum(need))
    steps = np.linspace(0, reached[-1], histogram.binning.most_bins, endpoint=False)
    index = np.searchsorted(reached, steps, "right") - 1
    within = (steps - reached[index]) / (reached[index + 1] - reached[index])
    inner = histogram.low[index] + within * (histogram.high[index] - histogram.low[index])
    # A bin that is cut more than once is also fenced off from its neighbours.
    crowded = np.unique(index[1:][index[1:] == index[:-1]])
    below = np.nextafter(histogram.low[crowded], -np.inf)
    all_cuts = np.unique(np.concatenate([cuts, inner, below, histogram.high[crowded]]))
    return Binning(histogram.binning.most_bins, all_cuts, ONE_BIN)
