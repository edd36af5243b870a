"""Estimators for amounts that are never negative, such as counts and costs.

With an exposure, y is the outcome for one unit of it and the exposure is the row's weight. m is the
prediction. The docstring of `evalreport.stats` has the rest of the notation.
"""

import numpy as np

from evalreport.stats.estimators import Estimator, ratio_of, score
from evalreport.stats.histogram import sort_order
from evalreport.stats.rows import Array, View, dot
from evalreport.stats.summary import Estimate, Summary, Term, Undefined

NEGATIVE = "an outcome is negative"
_TINY = 1e-100  # keeps the terms finite on rows that rule their metric out


def outcome(view: View) -> Array:
    """Return each row's outcome, with 0 for a negative one."""
    return np.asarray(np.maximum(view.y, 0))


def is_negative(view: View) -> Array:
    """Mark the rows whose outcome is negative."""
    return np.asarray(view.y < 0)


def is_zero(view: View) -> Array:
    """Mark the rows whose outcome is 0."""
    return np.asarray(view.y == 0)


def predicts_nothing(view: View) -> Array:
    """Mark the rows whose prediction is not positive."""
    return np.asarray(view.score <= 0)


_REASONS: dict[Term, str] = {
    is_negative: NEGATIVE,
    is_zero: "an outcome is zero",
    predicts_nothing: "a prediction is not positive",
}


def unless(estimator: Estimator, *faults: Term) -> Estimator:
    """Make an estimator undefined if any row has one of the faults that the terms above mark."""

    def estimate(summary: Summary) -> Estimate:
        for fault in faults:
            if summary.sums[fault]:
                raise Undefined(_REASONS[fault])
        return estimator(summary)

    return estimate


def _mean(view: View) -> Array:
    return np.asarray(np.maximum(view.score, _TINY))


def _log_ratio(view: View) -> Array:
    return np.asarray(np.log(np.maximum(view.y, _TINY) / view.once(_mean)))


def poisson_deviance(view: View) -> Array:
    """Return each row's Poisson deviance, 2·(y·ln(y/m) - y + m), which is 2m where y is 0.

    Each of the three deviances is least in expectation when m is the outcome's mean, whatever its
    distribution. They differ in how much they forgive a miss on a large prediction. The values are those of
    scikit-learn's `mean_tweedie_deviance` with the powers 1, 1.5 and 2.
    """
    y = view.once(outcome)
    return np.asarray(np.maximum(2 * (y * view.once(_log_ratio) - y + view.once(_mean)), 0))


def tweedie_deviance(view: View) -> Array:
    """Return each row's Tweedie deviance with the power 1.5, which comes to 4·(√y - √m)²/√m."""
    root = np.sqrt(view.once(_mean))
    return np.asarray(4 * (np.sqrt(view.once(outcome)) - root) ** 2 / root)


def gamma_deviance(view: View) -> Array:
    """Return each row's gamma deviance, 2·(y/m - ln(y/m) - 1). It has no value where y is 0."""
    return np.asarray(np.maximum(2 * (view.once(outcome) / view.once(_mean) - view.once(_log_ratio) - 1), 0))


def observed_expected(summary: Summary) -> Estimate:
    """Estimate the ratio of the outcomes' total to the predictions', Σwy/Σwm, as `ratio_of` does."""
    ratio = ratio_of(outcome, score, "the predictions do not add up to more than 0")
    return unless(ratio, is_negative)(summary)


def gini(summary: Summary) -> Estimate:
    """Estimate the Gini index: 1 less twice the area under the Lorenz curve of the outcome by prediction.

    The curve sets the share of Y = Σwy against the share of W, from the lowest prediction up, and is straight
    within a tie. Let F be the share of W under a row's prediction and H the share of Y over it, with ties
    counting half. The mean of F over the outcome is A = Σwy·F/Y, the index is 2A - 1, and

        IF = 2·(y·(F - A)/Y + (H - A)/W)

    It is 0 for a constant, and is not divided by the index of a perfect ordering.
    """
    histogram = summary.histograms[1]
    amount, weight = float(histogram.tp[0]), float(histogram.fp[0])
    if not amount:
        raise Undefined("every outcome is zero")
    under = 1 - (histogram.fp[:-1] + histogram.fp[1:]) / 2 / weight
    over = (histogram.tp[:-1] + histogram.tp[1:]) / 2 / amount
    area = dot(histogram.positive, under) / amount

    def influence(view: View) -> Array:
        order, at = sort_order(view.score), np.empty(len(view.y), np.intp)
        at[order] = np.searchsorted(histogram.high[:-1], view.score[order])  # sorted keys are found sooner
        return np.asarray(2 * (view.y * (under[at] - area) / amount + (over[at] - area) / weight))

    return Estimate(2 * area - 1 if len(histogram) > 1 else 0.0, influence)
