"""The threshold at which a rate is shown to hold. One that just meets it here misses it half the time."""

import math
from bisect import bisect_left
from dataclasses import dataclass

import numpy as np

from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.rows import Array
from evalreport.stats.summary import Outcomes

FIRST_FLAGS = 100
_NEXT_START, _STEP = 8, 1.01


@dataclass(frozen=True)
class Search:
    """One model and one target. Bins from `first_flagged` on are flagged."""

    rate: str
    target: float
    histogram: ScoreHistogram
    outcomes: Outcomes
    alpha: float  # of one test. The tests for precision come to under twice this.
    inflation: float = 1.0  # of the variance, beyond what each class's weights explain

    def trials_per_weight(self, at_rate: float) -> float:
        """How many independent trials a unit of weight is worth."""
        negative, positive = self.outcomes.usual_weights
        by_rate = {"recall": positive, "specificity": negative}
        heaviness = by_rate.get(self.rate, positive * (1 - at_rate) + negative * at_rate)
        return float(1 / heaviness / self.inflation)

    @property
    def fewest_trials(self) -> int:
        """With fewer, not even a perfect record would show the target."""
        return math.ceil(math.log(self.alpha) / math.log(self.target))

    def first_flagged(self) -> int | None:
        """None unless some rows, and not all, can be flagged with the target shown to hold."""
        bins, tp, fp = range(len(self.histogram) + 1), self.histogram.tp, self.histogram.fp
        if self.rate == "recall":
            first = bisect_left(bins, x=True, key=lambda at: not self._is_shown(tp[at], tp[0])) - 1
        elif self.rate == "specificity":
            first = bisect_left(bins, x=True, key=lambda at: self._is_shown(fp[0] - fp[at], fp[0]))
        else:
            first = self._for_precision()
        return first if 0 < first < len(self.histogram) else None

    def _is_shown(self, right: Array, weight: Array) -> bool:
        return bool(self._p_value(right, weight) <= self.alpha)

    def _p_value(self, right: Array, weight: Array) -> Array:
        """The exact binomial chance of so many right, if the true rate were only the target."""
        from scipy.special import betainc

        scale = self.trials_per_weight(self.target)
        wrong = np.maximum(weight - right, 0)
        return np.asarray(betainc(np.maximum(right * scale, 1e-300), wrong * scale + 1, self.target))

    def _for_precision(self) -> int:
        """Tests in a fixed sequence need no correction, but end at their first failure.

        So that bad luck near the top does not end the search, further sequences start lower down. Each has
        half the alpha of the one before, and none of them is chosen by looking at outcomes.
        """
        histogram, scale = self.histogram, self.trials_per_weight(self.target)
        trials = max(min(FIRST_FLAGS, histogram.weight * scale / 10), 2 * self.fewest_trials)
        start, alpha, first = trials / scale, self.alpha, len(histogram)
        while start <= histogram.weight:
            steps = math.ceil(math.log(histogram.weight / start, _STEP)) + 1
            volumes = np.geomspace(start, histogram.weight, steps)
            bins = np.array([histogram.reaching(histogram.weight - volume) for volume in volumes])
            holds = self._p_value(histogram.tp[bins], histogram.tp[bins] + histogram.fp[bins]) <= alpha
            passed = bins[np.logical_and.accumulate(holds) & (bins > 0)]
            first = int(passed.min(initial=first))
            start, alpha = start * _NEXT_START, alpha / 2
        return first
