"""ROC-AUC, average precision and KS of one class against the rest, with each row's influence."""

from collections.abc import Callable

import numpy as np

from evalreport.stats.groups import bins_of, is_sorted
from evalreport.stats.histogram import ScoreHistogram, sort_order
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
        """Each row's slot."""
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
        """The influence that has these values at each positive score, for each kind of row."""
        table = np.zeros(3 * self.size)
        table[: self.size - 1] = positive
        table[self.size :: 2] = under
        table[self.size + 1 : -1 : 2] = tied
        return lambda view: table.take(view.once(self))


class Ranking:
    """How well the scores in a histogram rank the class `target` above the rest."""

    def __init__(self, histogram: ScoreHistogram, target: int) -> None:
        at = np.flatnonzero(histogram.positive > 0)
        # Of the bins that hold a positive row.
        self.positive, self.negative = histogram.positive[at], histogram.negative[at]
        self.tp, self.fp = histogram.tp[at], histogram.fp[at]
        self.positives, self.negatives = float(histogram.tp[0]), float(histogram.fp[0])
        low = histogram.low[at]
        self.slots = Slots(low, low if histogram.high is histogram.low else histogram.high[at], target)

    def roc_auc(self, positive_rows: float, negative_rows: float) -> tuple[float, Influence]:
        """The influence values are DeLong, DeLong and Clarke-Pearson's (1988) placements, centred."""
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
        """The mean, over positive rows, of the precision at their score."""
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
        """Recall and the false positive rate where they are furthest apart, and the influence on that gap."""
        gaps = self.tp / self.positives - self.fp / self.negatives
        best = int(np.argmax(gaps >= gaps.max() - 1e-12))  # rounding must not choose among equal gaps
        recall = float(self.tp[best]) / self.positives
        false_positive_rate = float(self.fp[best]) / self.negatives
        is_flagged, lowest, target = np.array([0, 1]), self.slots.low[best], self.slots.target
        table = np.append(
            (false_positive_rate - is_flagged) / self.negatives, (is_flagged - recall) / self.positives
        )

        def influence(view: View) -> Array:
            score = view.score if view.score.ndim == 1 else view.score[:, target]
            return np.asarray(table.take((view.y == target) * np.int8(2) + (score >= lowest)))

        return recall, false_positive_rate, influence

    def loss_to_one_more_negative(self, weight: float) -> float:
        """How far average precision would fall if a negative of this weight topped the list."""
        flagged = self.tp + self.fp
        lost = self.tp / flagged - self.tp / (flagged + weight)
        return dot(self.positive, lost) / self.positives


def _unbiased(rows: float) -> float:
    if rows <= 1:
        return 1.0
    return float(np.sqrt(rows / (rows - 1)))
