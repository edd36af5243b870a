"""How much a bounded tally can be off, and finer bins for when that is too much."""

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

    def __add__(self, other: "Bounds") -> "Bounds":
        return Bounds(*map(max, vars(self).values(), vars(other).values()))

    @property
    def excess(self) -> float:
        ranking = max(self.roc_auc, self.average_precision)
        return max(ranking / RANKING_TOLERANCE, self.rank / RANK_TOLERANCE)


def _errors_by_bin(tally: ScoreHistogram) -> tuple[Array, Array, Array]:
    mixed = tally.low < tally.high
    positive, negative = tally.positive * mixed, tally.negative * mixed
    positives, negatives = tally.tp[0] or 1.0, tally.fp[0] or 1.0
    tiny = np.finfo(float).tiny
    best = tally.tp[:-1] / (tally.tp[:-1] + tally.fp[1:] + tiny)
    worst = 1 - tally.fp[:-1] / (tally.tp[1:] + tally.fp[:-1] + tiny)
    return (
        (positive / positives) * (negative / negatives) / 2,
        positive / positives * np.abs(best - worst),
        (positive + negative) / tally.weight,
    )


def bounds(tally: ScoreHistogram) -> Bounds:
    if tally.binning is None or not len(tally):
        return Bounds()
    pairs, precision, share = _errors_by_bin(tally)
    return Bounds(float(pairs.sum()), float(precision.sum()), float(share.max()))


def refined(tally: ScoreHistogram, cuts: Array) -> Binning:
    """Spend the same number of bins where the error is. The given cuts stay."""
    assert tally.binning is not None
    pairs, precision, share = _errors_by_bin(tally)
    # Splitting a bin k ways divides its error by k, so bins are best shared out by the error's root.
    needs = [np.sqrt(pairs), np.sqrt(precision), share, (tally.positive + tally.negative) / tally.weight]
    need = sum(
        part / part.sum() * worth for part, worth in zip(needs, (3, 3, 2, 1), strict=True) if part.any()
    )
    reached = np.append(0, np.cumsum(need))
    steps = np.linspace(0, reached[-1], tally.binning.most_bins, endpoint=False)
    index = np.searchsorted(reached, steps, "right") - 1
    within = (steps - reached[index]) / (reached[index + 1] - reached[index])
    inner = tally.low[index] + within * (tally.high[index] - tally.low[index])
    # A bin that is cut more than once is also fenced off from its neighbours.
    crowded = np.unique(index[1:][index[1:] == index[:-1]])
    fences = [np.nextafter(tally.low[crowded], -np.inf), tally.high[crowded]]
    return Binning(tally.binning.most_bins, np.unique(np.concatenate([cuts, inner, *fences])), ONE_BIN)
