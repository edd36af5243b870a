"""Weights that let the rows which were followed stand for those which were lost."""

from dataclasses import dataclass

import numpy as np

from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.rows import Array
from evalreport.stats.summary import safe_divide


@dataclass(frozen=True)
class CensoringCurve:
    """The Kaplan-Meier curve G of the chance to be still followed, in which being censored is the event.

    A row whose outcome became known at the time t has the weight 1/G(t-), the inverse of its chance to get
    there uncensored. The weighted share of rows with the event is then the Kaplan-Meier estimate of its risk.
    It assumes that censoring is unrelated to the risk and to the score. Of an event and a censoring at one
    time, the event is taken to come first.

    Without such ties these are scikit-survival's weights. It takes G(t) and not G(t-), which overweighs the
    events where times are rounded, and has no value where follow-up ends at the horizon for all.

    One of three rows is lost between two events:

    >>> times, is_censored = np.array([1.0, 2.0, 3.0]), np.array([False, True, False])
    >>> curve = CensoringCurve.of(ScoreHistogram.of(times, is_censored, mass=None, binning=None))
    >>> curve.just_before(times).tolist()
    [1.0, 1.0, 0.5]
    """

    times: Array
    followed: Array  # G just before each of those times

    @classmethod
    def of(cls, histogram: ScoreHistogram) -> "CensoringCurve":
        """Estimate the curve from a histogram of the times, whose positives are the censored rows."""
        later = histogram.tp[1:] * 1.0 + histogram.fp[1:]
        kept = safe_divide(later, later + histogram.positive)
        return cls(histogram.high, np.append(1.0, np.cumprod(kept[:-1])))

    def just_before(self, times: Array) -> Array:
        """Return G(t-) for each time."""
        return np.asarray(self.followed[np.searchsorted(self.times[:-1], times)])
