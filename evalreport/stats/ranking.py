"""ROC-AUC, average precision and KS of one class against the rest, with each row's influence."""

from collections.abc import Callable

import numpy as np

from evalreport.stats.histogram import ScoreHistogram, is_sorted, sort_order
from evalreport.stats.rows import Array, View, dot

Influence = Callable[[View], Array]


class Slots:
    """Places rows among the m distinct positive scores, the only points at which ranking metrics move.

    Slots 0 to m are for positive rows. Negative rows follow, alternating between "under the j-th
    positive score" and "tied with it".
    """

    def __init__(self, low: Array, high: Array, target: int) -> None:
        self.low, self.high, self.target = np.append(low, np.inf), high, target

    def __call__(self, view: View) -> Array:
        """Each row's slot."""
        score = view.score
        if score.ndim > 1:
            score = np.ascontiguousarray(score[:, self.target])
        order = slice(None) if is_sorted(score) else sort_order(score)
        ordered = score[order]
        # Sorted searches in the part of the table that they span stay in the cache.
        first, last = np.searchsorted(self.high, ordered[[0, -1]])
        place = np.searchsorted(self.high[first:last], ordered) + first
        as_negative = len(self.low) + 2 * place + (ordered >= self.low[place])
        slots = np.empty(len(score), np.intp)
        slots[order] = np.where(view.y[order] == self.target, place, as_negative)
        return slots

    def influence(self, positive: Array, under: Array, tied: Array) -> Influence:
        """The influence that has these values at each positive score, for each kind of row."""
        size = len(self.low)
        table = np.zeros(3 * size)
        table[: size - 1] = positive
        table[size::2] = under
        table[size + 1 : -1 : 2] = tied
        return lambda view: table.take(view.once(self))


class Ranking:
    """How well the scores in a histogram rank the class `target` above the rest."""

    def __init__(self, histogram: ScoreHistogram, target: int) -> None:
        self.histogram = histogram
        self.at = np.flatnonzero(histogram.positive)  # the bins that hold a positive row
        self.positives, self.negatives = float(histogram.tp[0]), float(histogram.fp[0])
        self.slots = Slots(histogram.low[self.at], histogram.high[self.at], target)
        self._auc: tuple[float, Influence] | None = None  # Gini asks for it again

    def roc_auc(self, positive_rows: float, negative_rows: float) -> tuple[float, Influence]:
        """The influence values are DeLong, DeLong and Clarke-Pearson's (1988) placements, centred."""
        self._auc = self._auc or self._placements(positive_rows, negative_rows)
        return self._auc

    def _placements(self, positive_rows: float, negative_rows: float) -> tuple[float, Influence]:
        histogram, at = self.histogram, self.at
        share = histogram.positive[at] / self.positives
        outranks = 1 - (histogram.fp[at] - histogram.negative[at] / 2) / self.negatives
        value = float(np.clip(dot(histogram.positive[at], outranks) / self.positives, 0, 1))
        outranked = np.append(histogram.tp[at] / self.positives, 0) - value
        for_positive = _unbiased(positive_rows) / self.positives
        for_negative = _unbiased(negative_rows) / self.negatives
        return value, self.slots.influence(
            (outranks - value) * for_positive,
            outranked * for_negative,
            (outranked[:-1] - share / 2) * for_negative,
        )

    def average_precision(self) -> tuple[float, Influence]:
        """The mean, over positive rows, of the precision at their score."""
        histogram, at = self.histogram, self.at
        flagged = histogram.tp[at] + histogram.fp[at]
        precision = histogram.tp[at] / flagged
        value = min(1.0, dot(histogram.positive[at], precision) / self.positives)
        # A row moves the precision at every positive score that is not above its own.
        pull = histogram.positive[at] / self.positives / flagged
        lowered = np.append(0, -np.cumsum(pull * precision))
        raised = np.cumsum(pull * (1 - precision))
        return value, self.slots.influence(
            (precision - value) / self.positives + raised, lowered, lowered[1:]
        )

    def widest_gap(self) -> tuple[float, float, Influence]:
        """Recall and the false positive rate where they are furthest apart, and the influence on that gap."""
        recall = self.histogram.tp[self.at] / self.positives
        false_positive_rate = self.histogram.fp[self.at] / self.negatives
        gaps = recall - false_positive_rate
        best = int(np.argmax(gaps >= gaps.max() - 1e-12))  # rounding must not choose among equal gaps
        places = np.arange(len(self.at) + 1)
        influence = self.slots.influence(
            ((places[:-1] >= best) - recall[best]) / self.positives,
            (false_positive_rate[best] - (places > best)) / self.negatives,
            (false_positive_rate[best] - (places[:-1] >= best)) / self.negatives,
        )
        return float(recall[best]), float(false_positive_rate[best]), influence

    def loss_to_one_more_negative(self, weight: float) -> float:
        """How far average precision would fall if a negative of this weight topped the list."""
        histogram, at = self.histogram, self.at
        flagged = histogram.tp[at] + histogram.fp[at]
        lost = histogram.tp[at] / flagged - histogram.tp[at] / (flagged + weight)
        return dot(histogram.positive[at], lost) / self.positives


def _unbiased(rows: float) -> float:
    if rows <= 1:
        return 1.0
    return float(np.sqrt(rows / (rows - 1)))
