"""ROC-AUC, average precision and KS of one class against the rest, with each row's influence."""

import math
from collections.abc import Callable

import numpy as np

from evalreport.stats.histogram import ScoreHistogram, sort_order
from evalreport.stats.merging import bins_of, is_sorted
from evalreport.stats.rows import Array, View, dot

Influence = Callable[[View], Array]


class Slots:
    """Places rows among the m distinct positive scores, the only points at which ranking metrics move.

    Slots 0 to m are for positive rows. Negative rows follow, alternating between "under the j-th
    positive score" and "tied with it".
    """

    def __init__(self, low: Array, high: Array, target: int) -> None:
        self.low, self.high, self.target = low, high, target
        self.size = len(low) + 1

    def __call__(self, view: View) -> Array:
        """Return each row's slot."""
        score = view.score
        if score.ndim > 1:
            score = np.ascontiguousarray(score[:, self.target])
        if is_sorted(score):
            return self._in_order(score, view.y)
        order, slots = sort_order(score), np.empty(len(score), np.intp)
        slots[order] = self._in_order(score[order], view.y[order])
        return slots

    def _in_order(self, score: Array, y: Array) -> Array:
        # Only the part of the table that these scores span is searched, so it stays in the cache.
        first, last = np.searchsorted(self.high, score[[0, -1]]).tolist()
        place = bins_of(score, self.high[first:last])
        is_tied = score >= np.append(self.low[first : last + 1], np.inf).take(place)
        place += first
        return np.where(y == self.target, place, self.size + 2 * place + is_tied)

    def influence(self, positive: Array, under: Array, tied: Array) -> Influence:
        """Make an influence function that looks each row up by its slot.

        `positive` and `tied` hold the influence of a positive and of a negative row at each positive score.
        `under` holds that of a negative row just under each, and then of one above them all.
        """
        table = np.zeros(3 * self.size)
        table[: self.size - 1] = positive
        table[self.size :: 2] = under
        table[self.size + 1 : -1 : 2] = tied
        return lambda view: table.take(view.once(self))


class Ranking:
    """How well the scores in a histogram rank the class `target` above the rest.

    In the formulas, P and N are the weights of all positives and all negatives, and TP(s) and FP(s) are
    their weights at a score of s or more. Both classes must occur.

    >>> scores, is_positive = np.array([0.1, 0.35, 0.4, 0.8]), np.array([False, True, False, True])
    >>> ranking = Ranking(ScoreHistogram.of(scores, is_positive, mass=None, binning=None), target=1)
    >>> ranking.roc_auc(positive_rows=2, negative_rows=2)[0]
    0.75
    >>> round(ranking.average_precision()[0], 3)
    0.833
    """

    def __init__(self, histogram: ScoreHistogram, target: int) -> None:
        at = np.flatnonzero(histogram.positive > 0)
        # Of the bins that hold a positive row.
        self.positive, self.negative = histogram.positive[at], histogram.negative[at]
        self.tp, self.fp = histogram.tp[at], histogram.fp[at]
        self.positives, self.negatives = float(histogram.tp[0]), float(histogram.fp[0])
        low = histogram.low[at]
        self.slots = Slots(low, low if histogram.high is histogram.low else histogram.high[at], target)

    def roc_auc(self, positive_rows: float, negative_rows: float) -> tuple[float, Influence]:
        """Return the ROC-AUC and its influence function.

        The ROC-AUC is the weighted share of pairs of a positive and a negative in which the positive scores
        higher, with ties counting half. A positive's placement value is the share of N that it outranks, and
        a negative's is the share of P that outranks it. The mean of either kind is the ROC-AUC.

        IF = (placement - ROC-AUC)/(the weight of the row's class)·√(n/(n-1)), where the class has n rows.
        Without weights, ΣIF² is then the variance of DeLong, DeLong and Clarke-Pearson (1988), Comparing the
        areas under two or more correlated receiver operating characteristic curves.
        """
        share = self.positive / self.positives
        outranks = 1 - (self.fp - self.negative / 2) / self.negatives
        value = min(max(dot(self.positive, outranks) / self.positives, 0.0), 1.0)
        outranked = np.append(self.tp / self.positives, 0) - value
        for_positive = _unbiased(positive_rows) / self.positives
        for_negative = _unbiased(negative_rows) / self.negatives
        return value, self.slots.influence(
            (outranks - value) * for_positive,
            outranked * for_negative,
            (outranked[:-1] - share / 2) * for_negative,
        )

    def average_precision(self) -> tuple[float, Influence]:
        """Return average precision and its influence function.

        AP = Σw·Q(s)/P over the positive rows, where Q(s) = TP(s)/(TP(s) + FP(s)) is the precision at the
        row's score. This is the area under the precision-recall curve in steps, without interpolation, as in
        scikit-learn's `average_precision_score`.

        A row with score x moves the precision at every positive row whose score s is at most x. Summing over
        those, with c = w/(P·(TP(s) + FP(s))):

            IF of a positive = (Q(x) - AP)/P + Σc·(1 - Q(s))
            IF of a negative = -Σc·Q(s)
        """
        flagged = self.tp + self.fp
        precision = self.tp / flagged
        value = min(1.0, dot(self.positive, precision) / self.positives)
        # A row moves the precision at every positive score that is not above its own.
        pull = self.positive / self.positives / flagged
        lowered = np.append(0, -np.cumsum(pull * precision))
        raised = np.cumsum(pull * (1 - precision))
        return value, self.slots.influence(
            (precision - value) / self.positives + raised, lowered, lowered[1:]
        )

    def widest_gap(self) -> tuple[float, float, Influence]:
        """Return recall and the false positive rate where recall leads by most, and that gap's influence.

        Of equal gaps, the lowest threshold is taken. With f = 1 for a row at or over it and 0 otherwise,
        IF is (f - recall)/P for a positive and (false positive rate - f)/N for a negative. The threshold is
        held fixed, which is right to first order if the gap has a single maximum. It is for two classes.
        """
        gaps = self.tp / self.positives - self.fp / self.negatives
        best = int(np.argmax(gaps >= gaps.max() - 1e-12))  # rounding must not choose among equal gaps
        recall = float(self.tp[best]) / self.positives
        false_positive_rate = float(self.fp[best]) / self.negatives
        is_flagged, lowest, target = np.array([0, 1]), self.slots.low[best], self.slots.target
        table = np.append(
            (false_positive_rate - is_flagged) / self.negatives, (is_flagged - recall) / self.positives
        )

        def influence(view: View) -> Array:
            return np.asarray(table.take((view.y == target) * np.int8(2) + (view.score >= lowest)))

        return recall, false_positive_rate, influence

    def loss_to_one_more_negative(self, weight: float) -> float:
        """Return how far average precision would fall if a negative of this weight topped the list."""
        flagged = self.tp + self.fp
        lost = self.tp / flagged - self.tp / (flagged + weight)
        return dot(self.positive, lost) / self.positives


def _unbiased(rows: float) -> float:
    """Return the root of Bessel's correction, √(n/(n-1)), or 1 for a single row."""
    return math.sqrt(rows / (rows - 1)) if rows > 1 else 1.0
