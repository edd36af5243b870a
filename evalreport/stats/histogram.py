"""Weight by score and outcome: one sort, from which every ranking figure and quantile follows."""

from bisect import bisect_left, bisect_right
from dataclasses import astuple, dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from evalreport.stats.merging import is_sorted
from evalreport.stats.rows import Array

ONE_BIN = 64
MOST_ROWS_TO_COUNT_IN_32_BITS = 2**30


def sort_order(values: Array) -> Array:
    """Return the positions that sort the values, with ties in any order."""
    # Timsort merges a few sorted runs in linear time; the default sort is quicker on the rest.
    few_runs = np.count_nonzero(values[1:] < values[:-1]) < 8
    return np.argsort(values, kind="stable" if few_runs else None)


def by_score(score: Array, hit: Array) -> tuple[Array, Array]:
    """Sort the scores into rising order, and return them with their rows' `hit` flags.

    It sorts the values themselves, which is several times quicker than sorting their positions.
    """
    if is_sorted(score):
        return score, hit
    if not hit.any():
        return np.sort(score), hit
    if score.min() < 0:
        is_negative = score < 0
        sizes, low_hit = by_score(-score[is_negative], hit[is_negative])
        rest, high_hit = by_score(score[~is_negative], hit[~is_negative])
        return np.append(-sizes[::-1], rest), np.append(low_hit[::-1], high_hit)
    # Floats from zero up sort as their bits do. Their sign is not needed, which frees a bit for the hit.
    keys = score.astype(float, copy=False).view(np.uint64) << np.uint64(1)
    keys |= hit
    keys.sort()
    hit = (keys.astype(np.uint8) & 1).view(bool)
    keys >>= np.uint64(1)
    return keys.view(float), hit


@dataclass(frozen=True)
class Binning:
    """How a bounded histogram pools scores: by their leading bits, but never across a cut.

    A histogram drops the fewest bits that leave it within `most_bins`. That depends only on the set of
    scores, so batch size and row order cannot change the result.
    """

    most_bins: int
    cuts: Array = field(default_factory=lambda: np.empty(0))
    dropped_bits: int = 0

    def split(self, ordered: Array) -> tuple["Binning", Array]:
        """Fit the binning to sorted scores, and mark those that start a bin."""
        bits = (ordered + 0.0).view(np.uint64)  # adding zero turns -0.0 into 0.0
        changed = bits[1:] ^ bits[:-1]
        dropped = self.dropped_bits
        if dropped < ONE_BIN and len(changed) >= self.most_bins:
            first_lost = int(np.partition(changed, -self.most_bins)[-self.most_bins])
            dropped = max(dropped, first_lost.bit_length())
        starts = np.zeros(len(ordered) + 1, bool)
        if dropped < ONE_BIN:
            starts[1:-1] = changed >> np.uint64(dropped)
        starts[0] = True
        starts[np.searchsorted(ordered, self.cuts, "right")] = True
        return replace(self, dropped_bits=dropped), starts[:-1]


@dataclass(frozen=True)
class ScoreHistogram:
    """The weight of positive and of negative rows in bins of score, in rising order.

    `low` and `high` are each bin's lowest and highest score. Without a binning each bin is one distinct
    score, and every figure is exact. Such bins can be as many as the rows, so their counts are kept as small
    integers. With a binning, the rows of a bin count as tied, and `bounds` says what that can cost.
    The sum of two histograms is the histogram of both sets of rows.

    >>> scores, is_positive = np.array([0.1, 0.4, 0.4, 0.8]), np.array([False, False, True, True])
    >>> histogram = ScoreHistogram.of(scores, is_positive, mass=None, binning=None)
    >>> histogram.positive.tolist()
    [0, 1, 1]
    >>> histogram.above(0.1)
    (2.0, 1.0)
    >>> histogram.quantile(0.5)
    0.4
    """

    low: Array
    high: Array
    positive: Array
    negative: Array
    binning: Binning | None = None

    @classmethod
    def of(
        cls, score: Array, hit: Array | None, mass: Array | None, binning: Binning | None
    ) -> "ScoreHistogram":
        """Build the histogram of rows with these scores and weights, where `hit` marks the positives.

        Rows of zero weight are left out. Without `hit` all rows are negative, which is enough for quantiles.
        """
        if hit is None:
            hit = np.zeros(len(score), bool)
        if mass is not None and not mass.all():
            kept = mass > 0
            score, hit, mass = score[kept], hit[kept], mass[kept]
        if mass is None:
            score, hit = by_score(score, hit)
            return cls(score, score, hit, ~hit, binning)._pooled()
        order = sort_order(score)
        score, hit, mass = score[order], hit[order], mass[order]
        return cls(score, score, mass * hit, mass * ~hit, binning)._pooled()

    @classmethod
    def of_amounts(
        cls, score: Array, amount: Array, mass: Array | None, binning: Binning | None
    ) -> "ScoreHistogram":
        """Build the histogram behind a Lorenz curve: `positive` sums amounts, and `negative` weights."""
        order = sort_order(score) if mass is None else np.flatnonzero(mass)[sort_order(score[mass > 0])]
        score, weight = score[order], np.ones(len(order)) if mass is None else mass[order] * 1.0
        return cls(score, score, weight * amount[order], weight, binning)._pooled()

    def _pooled(self) -> "ScoreHistogram":
        if self.binning is None:
            binning = None
            is_start = np.ones(len(self), bool)
            is_start[1:] = self.low[1:] != self.low[:-1]
        else:
            binning, is_start = self.binning.split(self.low)
        repeats = np.flatnonzero(~is_start)
        firsts = is_start if len(repeats) else slice(None)  # a slice copies nothing
        bins = repeats - np.arange(1, len(repeats) + 1)
        are_counts = self.positive.dtype == bool and len(self) < MOST_ROWS_TO_COUNT_IN_32_BITS
        kind = np.int32 if are_counts and binning is None else float

        def summed(weights: Array) -> Array:
            sums = weights[firsts].astype(kind)
            np.add.at(sums, bins, weights[repeats].astype(kind))
            if kind is float:
                return sums
            return np.asarray(sums.astype(np.min_scalar_type(-2 * int(sums.max(initial=0)) - 1)))

        low = self.low[firsts]
        high = low if binning is None else np.maximum.reduceat(self.high, np.flatnonzero(is_start))
        return ScoreHistogram(low, high, summed(self.positive), summed(self.negative), binning)

    def __add__(self, other: "ScoreHistogram") -> "ScoreHistogram":
        order = sort_order(np.concatenate([self.low, other.low]))
        names = ("low", "high", "positive", "negative")
        low, high, positive, negative = (
            np.concatenate([getattr(self, name), getattr(other, name)])[order] for name in names
        )
        binnings = [part.binning for part in (self, other) if part.binning]
        coarser = max(binnings, key=lambda binning: binning.dropped_bits, default=None)
        return ScoreHistogram(low, high, positive, negative, coarser)._pooled()

    def __len__(self) -> int:
        return len(self.low)

    @cached_property
    def tp(self) -> Array:
        """Return the positive weight in each bin and above. A last entry, past the top bin, is zero."""
        return _from_top(self.positive)

    @cached_property
    def fp(self) -> Array:
        """Return the negative weight in each bin and above, laid out like `tp`."""
        return _from_top(self.negative)

    @property
    def weight(self) -> float:
        """Return the weight of all rows."""
        return self.weight_from(0)

    @property
    def middle(self) -> Array:
        """Return the midpoint of each bin's scores."""
        if self.high is self.low:
            return self.low
        return np.asarray(self.low + (self.high - self.low) / 2)

    def weight_from(self, index: int) -> float:
        """Return the weight in this bin and above."""
        return float(self.tp[index] + self.fp[index])

    def above(self, cut: float) -> tuple[float, float]:
        """Return the positive and the negative weight in the bins whose highest score is over `cut`."""
        index = np.searchsorted(self.high, cut, "right")
        return float(self.tp[index]), float(self.fp[index])

    def reaching(self, weight: float) -> int:
        """Return the first bin at which the weight counted from the bottom reaches this much."""
        left_above = self.weight * (1 + 1e-13) - weight
        return bisect_left(range(len(self) - 1), -left_above, key=lambda i: -self.weight_from(i + 1))

    def leaving_positives(self, weight: float) -> int:
        """Return the first bin that has no more than this positive weight above it."""
        return bisect_left(range(len(self)), -weight, key=lambda i: -self.tp[i + 1])

    def reaching_positives(self, weight: float) -> int:
        """Return the last bin that has at least this positive weight in it and above."""
        return bisect_right(range(len(self)), -weight, key=lambda i: -self.tp[i]) - 1

    def quantile(self, share: float) -> float:
        """Return the lowest score with at least this share of the weight at or under it.

        This inverts the empirical distribution function, without interpolation.
        """
        return float(self.high[self.reaching(share * self.weight)])

    def top(self, weight: float) -> tuple[float, int]:
        """Return the positive weight among the top-scoring `weight`, and the bin at the boundary.

        That bin is taken in proportion, which gives the expected result of breaking its ties at random.
        """
        index = self.reaching(self.weight * (1 + 1e-12) - weight)
        rate = self.positive[index] / (self.positive[index] + self.negative[index])
        return float(self.tp[index + 1] + rate * (weight - self.weight_from(index + 1))), index


def _from_top(weights: Array) -> Array:
    sums = np.zeros(len(weights) + 1, float if weights.dtype == float else np.int32)
    if len(weights):
        np.cumsum(weights[::-1], dtype=sums.dtype, out=sums[-2::-1])
    return sums


# --- How much a bounded histogram can be off, and finer bins for when that is too much.

RANKING_TOLERANCE = 1e-4
RANK_TOLERANCE = 5e-4


@dataclass(frozen=True)
class Bounds:
    """The largest errors that pooling can cause, were the rows inside each bin in the worst order.

    These are deterministic bounds and not standard errors. `rank` is the largest share of the weight in one
    bin of several scores, which bounds the error in a quantile's rank. Adding keeps the larger of each bound.
    """

    roc_auc: float = 0.0
    average_precision: float = 0.0
    rank: float = 0.0
    ks: float = 0.0
    gini: float = 0.0  # of amounts

    def __add__(self, other: "Bounds") -> "Bounds":
        return Bounds(*map(max, astuple(self), astuple(other)))

    @property
    def excess(self) -> float:
        """Return the worst bound as a multiple of its tolerance. Above 1, the bins are too coarse.

        The bound on KS is reported but has no tolerance, so it plays no part here.
        """
        ranking = max(self.roc_auc, self.average_precision, self.gini)
        return max(ranking / RANKING_TOLERANCE, self.rank / RANK_TOLERANCE)


def _errors_by_bin(histogram: ScoreHistogram) -> tuple[Array, Array, Array]:
    """Return each bin's part in the bounds on ROC-AUC, average precision and rank.

    A bin of one score has none. Take any other, with shares a of the positives and b of the negatives. Its
    pairs count half and could count 0 or 1, so ROC-AUC is off by at most ab/2. Average precision is off by
    at most a times the range of the precision inside the bin, which is highest with all of the bin's
    positives ranked first and lowest with all of its negatives first.
    """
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
    """Bound how far pooling can have moved this histogram's figures. All are zero for an exact histogram."""
    if histogram.binning is None or not len(histogram):
        return Bounds()
    pairs, precision, share = _errors_by_bin(histogram)
    return Bounds(float(pairs.sum()), float(precision.sum()), float(share.max()), _hidden_ks(histogram))


def _hidden_ks(histogram: ScoreHistogram) -> float:
    """Return what KS would gain if a bin's positives all scored above its negatives."""
    recall, false_positive_rate = histogram.tp / (histogram.tp[0] or 1), histogram.fp / (histogram.fp[0] or 1)
    at_best = (recall[:-1] - false_positive_rate[1:])[histogram.low < histogram.high]
    return max(float(at_best.max(initial=0) - (recall - false_positive_rate).max()), 0.0)


def refined(histogram: ScoreHistogram, cuts: Array) -> Binning:
    """Place the bins of another pass where this histogram's error is. The given cuts stay.

    The bins are shared out 3:3:2:1 by the root of the error in ROC-AUC, the root of that in average
    precision, the error in rank, and the weight. Those proportions are a heuristic. They affect only how
    tight the new bounds are, and never whether they hold.
    """
    assert histogram.binning is not None
    pairs, precision, share = _errors_by_bin(histogram)
    # Splitting a bin k ways divides its error by k, so bins are best shared out by the error's root.
    weight = (histogram.positive + histogram.negative) / histogram.weight
    needs = [(np.sqrt(pairs), 3), (np.sqrt(precision), 3), (share, 2), (weight, 1)]
    need = sum(part / part.sum() * worth for part, worth in needs if part.any())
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


# --- Bins of equal weight that never split a tie.


def equal_bins(histogram: ScoreHistogram, bins: int, observations: int) -> Array:
    """Cut the scores into at most `bins` bins of about equal weight, and return each one's highest score.

    On untied, unweighted scores these are the bins of `pandas.qcut`. Where ties make two cuts coincide, each
    distinct score gets a bin if there are enough to go round, and otherwise `_around_ties` places the cuts.

    >>> histogram = ScoreHistogram.of(np.arange(1.0, 9.0), hit=None, mass=None, binning=None)
    >>> equal_bins(histogram, bins=4, observations=8).tolist()
    [2.0, 4.0, 6.0, 8.0]
    """
    row = histogram.weight / observations
    ends = {histogram.reaching((k * (observations - 1) // bins + 1) * row) for k in range(1, bins + 1)}
    ends.add(len(histogram) - 1)
    if len(ends) < bins and len(histogram) <= bins:
        ends = set(range(len(histogram)))
    elif len(ends) < bins:
        ends = set(_around_ties(histogram, bins))
    return histogram.high[sorted(ends)]


def _around_ties(histogram: ScoreHistogram, bins: int) -> list[int]:
    """Give each heavy tie a bin of its own, and share the other bins among the scores between them."""
    weights = histogram.positive + histogram.negative
    heavy = np.flatnonzero(weights >= histogram.weight / bins).tolist()
    below = np.append(0, np.cumsum(weights))
    light = histogram.weight - weights[heavy].sum()
    ends = set(heavy)
    for before, after in pairwise([-1, *heavy, len(histogram)]):
        start, stop = below[before + 1], below[after]
        if after > before + 1:
            parts = max(1, round((bins - len(heavy)) * (stop - start) / light))
            ends |= {histogram.reaching(start + (stop - start) * k / parts) for k in range(1, parts)}
            ends.add(after - 1)
    kept = sorted(ends)
    while len(kept) > bins:
        sizes = np.diff(below[np.array([-1, *kept]) + 1])
        del kept[int(np.argmin(sizes[1:] + sizes[:-1]))]
    return kept
