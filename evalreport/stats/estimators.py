"""Estimates from scores and per-row losses."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from evalreport.stats.rows import EPSILON, Array, View
from evalreport.stats.summary import Estimate, Summary, Term, Undefined, unseen_error

Estimator = Callable[[Summary], Estimate]
HEAVY_NEGATIVES = 3
ONE_CLASS = "only one class occurs"


def chance_of_truth(view: View) -> Array:
    """The probability that each row's true class was given."""
    given = view.probability
    if given.ndim == 1:
        return np.asarray(np.abs(given + (view.y - 1)))
    return np.asarray(given[np.arange(len(given)), view.y])


def log_loss(view: View) -> Array:
    """Each row's logarithmic score (Good, 1952), clipped so that it is finite."""
    return np.asarray(-np.log(np.clip(view.once(chance_of_truth), EPSILON, 1 - EPSILON)))


def certain_and_wrong(view: View) -> Array:
    """Marks the rows whose log loss was clipped."""
    return np.asarray(view.once(chance_of_truth) < EPSILON)


def brier(view: View) -> Array:
    """Each row's Brier (1950) score: of the positive class for two classes, summed over more."""
    given = view.probability
    if given.ndim == 1:
        return np.asarray((given - view.y) ** 2)
    squares = np.einsum("ij,ij->i", given, given)
    return np.asarray(np.maximum(squares - 2 * view.once(chance_of_truth) + 1, 0))


def probability(view: View) -> Array:
    """Each row's predicted probability."""
    return view.probability


def error(view: View) -> Array:
    """Each row's prediction minus its outcome."""
    return np.asarray(view.score - view.y)


def squared_error(view: View) -> Array:
    """The square of each row's error."""
    return view.once(error) ** 2


def absolute_error(view: View) -> Array:
    """The size of each row's error."""
    return np.asarray(np.abs(view.once(error)))


def mean_of(term: Term) -> Estimator:
    """The estimator of a per-row term's weighted mean."""

    def estimate(summary: Summary) -> Estimate:
        mean, rows = summary.mean(term), summary.outcomes.informative.sum()
        scale = math.sqrt(rows / max(rows - 1, 1)) / summary.outcomes.total
        return Estimate(mean, lambda view: (view.once(term) - mean) * scale)

    return estimate


def share_of(term: Term) -> Estimator:
    """Like `mean_of`, for a term from 0 to 1. It has an interval also where every row is alike."""

    def estimate(summary: Summary) -> Estimate:
        mean = mean_of(term)(summary)
        return replace(mean, value=min(mean.value, 1.0), trials=summary.outcomes.effective_rows)

    return estimate


def ratio_of(top: Term, bottom: Term, if_zero: str) -> Estimator:
    """The estimator of one term's sum over another's. `if_zero` is the reason when it is undefined."""

    def estimate(summary: Summary) -> Estimate:
        base = float(summary.sums[bottom])
        if base < 1e-100:
            raise Undefined(if_zero)
        value = float(summary.sums[top]) / base
        return Estimate(value, lambda view: (view.once(top) - value * view.once(bottom)) / base)

    return estimate


def rmse(summary: Summary) -> Estimate:
    """The root mean squared error, with influence values by the delta method."""
    squared = mean_of(squared_error)(summary)
    root = math.sqrt(squared.value)
    return Estimate(root, lambda view: squared.influence(view) / (2 * root or 1))


def r2(summary: Summary) -> Estimate:
    """The coefficient of determination: 1 minus the squared error over the outcome's variance."""
    mean, variance = summary.outcome_mean, summary.outcome_variance
    if not variance:
        raise Undefined("the outcome is constant")
    unexplained, scale = summary.mean(squared_error) / variance, variance * summary.outcomes.total
    return Estimate(
        1 - unexplained, lambda view: (unexplained * (view.y - mean) ** 2 - view.once(squared_error)) / scale
    )


def observed_expected(summary: Summary) -> Estimate:
    """The positives observed, over the positives that the probabilities expect."""
    expected = float(summary.sums[probability])
    if expected < 1e-100:
        raise Undefined("every probability is zero")
    value = float(summary.outcomes.weight[1]) / expected
    trials = float(summary.outcomes.effective[1])
    return Estimate(value, lambda view: (view.y - value * view.probability) / expected, trials)


def roc_auc(summary: Summary) -> Estimate:
    """For several classes, the plain mean over each class against the rest."""
    return summary.once(_roc_auc)  # Gini asks for it again


def _roc_auc(summary: Summary) -> Estimate:
    if not summary.rankings:
        raise Undefined(ONE_CLASS)
    rows = summary.outcomes.informative
    parts = [ranking.roc_auc(rows[k], rows.sum() - rows[k]) for k, ranking in summary.rankings.items()]
    value = sum(value for value, _ in parts) / len(parts)
    if len(parts) == 1:
        return Estimate(value, parts[0][1])
    return Estimate(
        value, lambda view: np.asarray(sum(influence(view) for _, influence in parts)) / len(parts)
    )


def gini(summary: Summary) -> Estimate:
    """Twice the ROC-AUC, less 1."""
    auc = roc_auc(summary)
    return Estimate(2 * auc.value - 1, lambda view: 2 * auc.influence(view))


def ks(summary: Summary) -> Estimate:
    """The one-sided Kolmogorov-Smirnov statistic, so that scores which point the wrong way get no credit."""
    if not summary.rankings:
        raise Undefined(ONE_CLASS)
    recall, false_positive_rate, influence = summary.rankings[1].widest_gap()
    # The best threshold tends to sit just under a run of positives, where recall shows too little noise.
    rates = np.array([false_positive_rate, recall])
    unseen = unseen_error(rates, summary.outcomes.effective, shares=np.ones(2))
    return Estimate(min(max(recall - false_positive_rate, 0.0), 1.0), influence, unseen=unseen)


def average_precision(summary: Summary) -> Estimate:
    """The area under the precision-recall curve, in steps and without interpolation."""
    if not summary.rankings:
        raise Undefined(ONE_CLASS)
    ranking, outcomes = summary.rankings[1], summary.outcomes
    value, influence = ranking.average_precision()
    # Where one negative outweighs many positives, the top of the list may hold none by luck. The value then
    # runs high, and no row's influence shows it.
    negative, positive = outcomes.usual_weights
    unseen = 0.0
    if negative > HEAVY_NEGATIVES * positive:
        unseen = 0.75 * ranking.loss_to_one_more_negative(negative)  # the factor comes from simulation
    return Estimate(value, influence, trials=float(outcomes.effective[1]), unseen=unseen)
