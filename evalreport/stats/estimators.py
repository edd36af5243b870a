"""Estimators from scores, per-row losses and predicted classes, each with its influence function.

A function of a `View` is a term, which gives one value for each row. A function of a `Summary` is an
estimator. The docstring of `evalreport.stats` has the notation.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Literal

import numpy as np

from evalreport.stats.buckets import BUCKETS, bucket_of
from evalreport.stats.merging import Keyed
from evalreport.stats.rows import EPSILON, Array, Output, Rows, View, dot
from evalreport.stats.summary import Estimate, Summary, Term, Undefined, add_two_error, safe_divide

Estimator = Callable[[Summary], Estimate]
HEAVY_NEGATIVES = 3
ONE_CLASS = "only one class occurs"


def outcome(view: View) -> Array:
    """Return each row's class number or amount."""
    return view.y


def score(view: View) -> Array:
    """Return each row's score, predicted amount or grade."""
    return view.score


def correct(view: View) -> Array:
    """Mark the rows whose class is predicted rightly."""
    return view.correct


def confidence(view: View) -> Array:
    """Return the probability of each row's predicted class."""
    return view.confidence


def chance_of_truth(view: View) -> Array:
    """Return the probability that the model gave to each row's true class."""
    given = view.probability
    if given.ndim == 1:
        return np.asarray(np.abs(given + (view.y - 1)))
    return np.asarray(given[np.arange(len(given)), view.y])


def log_loss(view: View) -> Array:
    """Return each row's log loss, -ln(the probability given to the true class).

    The probability is clipped to within float64's epsilon of 0 and 1, so a row's loss is at most 36.04.
    """
    return np.asarray(-np.log(np.clip(view.once(chance_of_truth), EPSILON, 1 - EPSILON)))


def certain_and_wrong(view: View) -> Array:
    """Mark the rows whose true class got a probability under epsilon, so that their log loss was clipped."""
    return np.asarray(view.once(chance_of_truth) < EPSILON)


def brier(view: View) -> Array:
    """Return each row's Brier score.

    For one column of probabilities it is (p - y)², from 0 to 1. For a column for each class it is
    Σ(p_k - [y = k])² over the classes, from 0 to 2. Brier (1950), Verification of forecasts expressed in
    terms of probability.
    """
    given = view.probability
    if given.ndim == 1:
        return np.asarray((given - view.y) ** 2)
    squares = np.einsum("ij,ij->i", given, given)
    return np.asarray(np.maximum(squares - 2 * view.once(chance_of_truth) + 1, 0))


def probability(view: View) -> Array:
    """Return each row's predicted probability."""
    return view.probability


def error(view: View) -> Array:
    """Return each row's prediction minus its outcome."""
    return np.asarray(view.score - view.y)


def squared_error(view: View) -> Array:
    """Return the square of each row's error."""
    return view.once(error) ** 2


def absolute_error(view: View) -> Array:
    """Return the size of each row's error."""
    return np.asarray(np.abs(view.once(error)))


def mean_of(term: Term) -> Estimator:
    """Make the estimator of a term's weighted mean, m = Σwx/W.

    IF = (x - m)/W · √(n/(n-1)). The last factor is Bessel's correction, with which equal weights give the
    usual standard error s/√n.
    """

    def estimate(summary: Summary) -> Estimate:
        mean, rows = summary.mean(term), summary.outcomes.informative.sum()
        scale = math.sqrt(rows / max(rows - 1, 1)) / summary.outcomes.total
        return Estimate(mean, lambda view: (view.once(term) - mean) * scale)

    return estimate


def share_of(term: Term) -> Estimator:
    """Make the estimator of the weighted mean of a term that runs from 0 to 1.

    The value and influence are those of `mean_of`. It adds Kish's effective sample size as the number of
    trials, so that Wilson's interval has a width even if every row has the same value.
    """

    def estimate(summary: Summary) -> Estimate:
        mean = mean_of(term)(summary)
        return replace(mean, value=min(mean.value, 1.0), trials=summary.outcomes.effective_rows)

    return estimate


def ratio_of(top: Term, bottom: Term, if_zero: str) -> Estimator:
    """Make the estimator of a ratio of weighted sums, R = Σwa/Σwb, where a is `top` and b is `bottom`.

    IF = (a - R·b)/Σwb, by the delta method. It assumes that b is not negative and that Σwb is large beside
    its own standard error. If Σwb is zero the ratio is undefined, with `if_zero` as the reason.
    """

    def estimate(summary: Summary) -> Estimate:
        base = float(summary.sums[bottom])
        if base < 1e-100:
            raise Undefined(if_zero)
        value = float(summary.sums[top]) / base
        return Estimate(value, lambda view: (view.once(top) - value * view.once(bottom)) / base)

    return estimate


def rmse(summary: Summary) -> Estimate:
    """Estimate the root mean squared error.

    By the delta method, IF is that of the mean squared error divided by 2·RMSE. Its variance is finite only
    if the errors have a fourth moment, so heavy tails make the standard error unreliable.
    """
    squared = mean_of(squared_error)(summary)
    root = math.sqrt(squared.value)
    return Estimate(root, lambda view: squared.influence(view) / (2 * root or 1))


def r2(summary: Summary) -> Estimate:
    """Estimate the coefficient of determination, R² = 1 - MSE/V.

    V = Σw(y - m)²/W is the variance of the outcome around its mean m on these same rows. With e a row's
    error, IF = ((1 - R²)·(y - m)² - e²)/(V·W), which allows for V being an estimate too.
    """
    mean, variance = summary.outcome_mean, summary.outcome_variance
    if not variance:
        raise Undefined("the outcome is constant")
    unexplained, scale = summary.mean(squared_error) / variance, variance * summary.outcomes.total
    return Estimate(
        1 - unexplained, lambda view: (unexplained * (view.y - mean) ** 2 - view.once(squared_error)) / scale
    )


def observed_expected(summary: Summary) -> Estimate:
    """Estimate the ratio of observed to expected positives, O/E = Σwy/Σwp.

    IF = (y - O/E·p)/Σwp, as for any ratio of sums. A model that is calibrated in the large has a ratio of 1.
    """
    expected = float(summary.sums[probability])
    if expected < 1e-100:
        raise Undefined("every probability is zero")
    value = float(summary.outcomes.weight[1]) / expected
    trials = float(summary.outcomes.effective[1])
    return Estimate(value, lambda view: (view.y - value * view.probability) / expected, trials)


def roc_auc(summary: Summary) -> Estimate:
    """Estimate the area under the ROC curve, as `Ranking.roc_auc` defines it.

    For several classes, the value and the influence are the unweighted means over the classes that occur,
    each taken against the rest.
    """
    return summary.once(_roc_auc)  # Gini asks for it again


def _roc_auc(summary: Summary) -> Estimate:
    if not summary.rankings:
        raise Undefined(ONE_CLASS)
    rows = summary.outcomes.informative
    parts = [ranking.roc_auc(rows[k], rows.sum() - rows[k]) for k, ranking in summary.rankings.items()]
    value = sum(value for value, _ in parts) / len(parts)
    if len(parts) == 1:
        return Estimate(value, parts[0][1])
    return Estimate(value, lambda view: np.asarray(sum(own(view) for _, own in parts)) / len(parts))


def gini(summary: Summary) -> Estimate:
    """Estimate the Gini coefficient, 2·ROC-AUC - 1. Its influence is twice that of ROC-AUC."""
    auc = roc_auc(summary)
    return Estimate(2 * auc.value - 1, lambda view: 2 * auc.influence(view))


def ks(summary: Summary) -> Estimate:
    """Estimate the one-sided Kolmogorov-Smirnov statistic, the largest recall less false positive rate.

    It is one-sided so that scores which point the wrong way get no credit. `Ranking.widest_gap` gives the
    influence, and both rates get the add-two adjustment. The maximum over thresholds is biased upwards,
    which `intervals.ks` allows for and the value does not.
    """
    if not summary.rankings:
        raise Undefined(ONE_CLASS)
    recall, false_positive_rate, influence = summary.rankings[1].widest_gap()
    # The best threshold tends to sit just under a run of positives, where recall shows too little noise.
    rates = np.array([false_positive_rate, recall])
    add_two = add_two_error(rates, summary.outcomes.effective, shares=np.ones(2))
    return Estimate(min(max(recall - false_positive_rate, 0.0), 1.0), influence, add_two=add_two)


def average_precision(summary: Summary) -> Estimate:
    """Estimate average precision, as `Ranking.average_precision` defines it.

    Where the typical negative weighs over `HEAVY_NEGATIVES` times the typical positive, an extra standard
    error is added in quadrature: 0.75 times the fall that one more such negative at the top would cause.
    That rule is this package's own, and the factor 0.75 was found by simulation.
    """
    if not summary.rankings:
        raise Undefined(ONE_CLASS)
    ranking, outcomes = summary.rankings[1], summary.outcomes
    value, influence = ranking.average_precision()
    # Where one negative outweighs many positives, the top of the list may hold none by luck. The value then
    # runs high, and no row's influence shows it.
    negative, positive = outcomes.usual_weights
    add_two = 0.0
    if negative > HEAVY_NEGATIVES * positive:
        add_two = 0.75 * ranking.loss_to_one_more_negative(negative)
    return Estimate(value, influence, trials=float(outcomes.effective[1]), add_two=add_two)


# --- Estimators from predicted classes, each with its influence function.
#
# Each is a function of three sums for each class k: the weight that is rightly predicted (R_k), that is
# actually in the class (A_k) and that is predicted to be in it (P_k). A row adds to at most one entry of
# each, so its influence is the sum of those partial derivatives.

# Precision, recall and F1 all divide the right predictions by a blend of actual and predicted weight.
PRECISION_BLEND, RECALL_BLEND, F1_BLEND = 0.0, 1.0, 0.5


def by_pattern(views: list[View], classes: int) -> list[View]:
    """One counted row for all that share their class, every model's answer and their bucket.

    That is all that these estimates see of a row, unless it has a weight or a cluster.
    """
    rows, possible = views[0].rows, BUCKETS * classes ** (1 + len(views))
    if rows.weight is not None or rows.cluster is not None or possible > 2**62:
        return views
    keys = np.zeros(len(rows), np.intp) if rows.mark is None else bucket_of(rows.mark)
    for column in (rows.y, *(view.predicted for view in views)):
        keys *= classes
        keys += column
    patterns = Keyed.of(keys, [rows.count])
    digits, rest = [], patterns.keys
    for _ in range(1 + len(views)):
        rest, digit = np.divmod(rest, classes)
        digits.append(digit)
    y, *answers = reversed(digits)
    counted = Rows(y, count=patterns.sums[0], mark=None if rows.mark is None else rest)
    return [
        View(counted, view.model, Output(predicted=own)) for view, own in zip(views, answers, strict=True)
    ]


def _sums(summary: Summary) -> tuple[Array, Array, Array]:
    assert summary.confusion is not None
    return summary.confusion.right, summary.outcomes.weight, summary.confusion.predicted


def _cell(view: View) -> Array:
    return np.asarray((view.y * 2 + view.predicted).astype(np.intp))


def _influence(by_right: Array, by_actual: Array, by_predicted: Array) -> Term:
    """Make the influence function, given the estimate's partial derivatives by R_k, A_k and P_k."""
    if len(by_right) == 2:
        table = (np.diag(by_right) + by_actual[:, None] + by_predicted).ravel()
        return lambda view: table.take(view.once(_cell))
    return lambda view: by_right[view.y] * view.correct + by_actual[view.y] + by_predicted[view.predicted]


def blended(blend: float, actual: Array, predicted: Array) -> Array:
    """Return D = b·A + (1 - b)·P. The `blend` b is 0 for precision, 1 for recall and 1/2 for F1."""
    return np.asarray(blend * actual + (1 - blend) * predicted)


def mean_score(
    right: Array, actual: Array, predicted: Array, blend: float, shares: Array, by_support: bool
) -> tuple[float, Array, list[Array]]:
    """Return Σ a_k·S_k, a weighted mean of precision, recall or F1, with each S_k and the derivatives.

    a_k is the entry of a class or tag in `shares`, and S_k = R_k/D_k with the D_k of `blended`. S_k is 0
    where D_k is. The partial derivatives are

        by R_k:  a_k/D_k
        by A_k:  -b·a_k·S_k/D_k, plus (S_k - value)/ΣA if the shares are A_k/ΣA, as `by_support` says
        by P_k:  -(1 - b)·a_k·S_k/D_k
    """
    base = blended(blend, actual, predicted)
    scores, by_right = safe_divide(right, base), safe_divide(shares, base)
    value = min(1.0, dot(shares, scores))
    by_actual, by_predicted = -by_right * scores * blend, -by_right * scores * (1 - blend)
    if by_support:
        by_actual += (scores - value) / actual.sum()
    return value, scores, [by_right, by_actual, by_predicted]


def _average(summary: Summary, blend: float, shares: Array, by_support: bool = False) -> Estimate:
    """Estimate the `mean_score` of the classes.

    A class has n_k effective rows, the same blend of the Kish sizes of A_k and P_k. The number of trials is
    1/Σ(a_k²/n_k), which would give one proportion the same variance if all S_k were equal. A mean of several
    classes gets the add-two adjustment.
    """
    assert summary.confusion is not None
    value, scores, derivatives = mean_score(*_sums(summary), blend, shares, by_support)
    predicted_rows = safe_divide(summary.confusion.predicted**2, summary.confusion.squared_weight)
    rows = blended(blend, summary.outcomes.effective, predicted_rows)
    trials = 1 / float(safe_divide(shares**2, rows).sum()) if derivatives[0].any() else 0.0
    add_two = add_two_error(scores, rows, shares) if np.count_nonzero(shares) > 1 else 0.0
    return Estimate(value, _influence(*derivatives), trials, add_two)


def of_class(index: int, blend: float, if_empty: str) -> Estimator:
    """Make the estimator of precision, recall or F1 for one of two classes, as `mean_score` defines them.

    If the denominator is zero the metric is undefined, with `if_empty` as the reason.
    """

    def estimate(summary: Summary) -> Estimate:
        _, actual, predicted = _sums(summary)
        if not blended(blend, actual, predicted)[index]:
            raise Undefined(if_empty)
        return _average(summary, blend, np.eye(2)[index])

    return estimate


def averaged(blend: float, how: Literal["micro", "macro", "weighted"]) -> Estimator:
    """Make the estimator of precision, recall or F1 averaged over the classes, as in scikit-learn.

    The macro average is the plain mean over the classes that occur or are predicted, and the weighted one
    weights each class by its actual weight. A class with a denominator of zero scores 0, as with
    `zero_division=0`. `mean_score` gives the derivatives.
    """

    def estimate(summary: Summary) -> Estimate:
        _, actual, predicted = _sums(summary)
        if how == "weighted":
            return _average(summary, blend, actual / actual.sum(), by_support=True)
        occurs = actual + predicted > 0
        return _average(summary, blend, occurs / occurs.sum())

    # With one answer per row, every micro average is the accuracy.
    return accuracy if how == "micro" else estimate


def accuracy(summary: Summary) -> Estimate:
    """Estimate accuracy, ΣR_k/W. A row's influence is ([it is right] - accuracy)/W."""
    right, actual, _ = _sums(summary)
    weight = float(actual.sum())
    value = min(1.0, float(right.sum()) / weight)
    each = np.full(len(right), 1 / weight)
    return Estimate(value, _influence(each, -value * each, 0 * each), summary.outcomes.effective_rows)


def balanced_accuracy(summary: Summary) -> Estimate:
    """Estimate balanced accuracy, the mean recall of the K classes that occur.

    For a row of class k, IF = ([it is right] - recall_k)/(K·A_k). Brodersen, Ong, Stephan and Buhmann (2010),
    The balanced accuracy and its posterior distribution, define the metric. Their Bayesian interval is not
    used here.
    """
    occurs = summary.outcomes.weight > 0
    if occurs.sum() < 2:
        raise Undefined(ONE_CLASS)
    return _average(summary, RECALL_BLEND, occurs / occurs.sum())


def mcc(summary: Summary) -> Estimate:
    """Estimate the Matthews correlation coefficient for any number of classes.

    With r, a and p the sums R, A and P as shares of W, U = 1 - Σa_k² and V = 1 - Σp_k²:

        MCC = (Σr_k - Σa_k·p_k) / √(UV)

    For a row of class i that is predicted as j, W·IF is the following, less its mean over the rows:

        ([i = j] - p_i - a_j)/√(UV) + MCC·(a_i/U + p_j/V)

    Gorodkin (2004), Comparing two K-category assignments by a K-category correlation coefficient.
    """
    right, actual, predicted = _shares(summary)
    if np.count_nonzero(predicted) < 2:
        raise Undefined("only one class is ever predicted")
    spread_actual, spread_predicted = 1 - dot(actual, actual), 1 - dot(predicted, predicted)
    scale = math.sqrt(spread_actual * spread_predicted)
    value = (float(right.sum()) - dot(actual, predicted)) / scale
    by_right = np.full(len(right), 1 / scale)
    by_actual = value * actual / spread_actual - predicted / scale
    by_predicted = value * predicted / spread_predicted - actual / scale
    return _of_shares(summary, value, by_right, by_actual, by_predicted)


def kappa(summary: Summary) -> Estimate:
    """Estimate Cohen's kappa, the share of the agreement beyond chance that the predictions reach.

    With r, a and p the sums R, A and P as shares of W, chance agreement is c = Σa_k·p_k, and
    kappa = (Σr_k - c)/(1 - c). For a row of class i that is predicted as j, W·IF is the following, less its
    mean over the rows:

        ([i = j] - (1 - kappa)·(p_i + a_j)) / (1 - c)

    Cohen (1960), A coefficient of agreement for nominal scales.
    """
    right, actual, predicted = _shares(summary)
    room = 1 - dot(actual, predicted)
    value = 1 - (1 - float(right.sum())) / room
    by_right = np.full(len(right), 1 / room)
    by_actual, by_predicted = ((value - 1) * shares / room for shares in (predicted, actual))
    return _of_shares(summary, value, by_right, by_actual, by_predicted)


def _shares(summary: Summary) -> list[Array]:
    """Return R, A and P as shares of W, where at least two classes occur."""
    shares = [sums / summary.outcomes.total for sums in _sums(summary)]
    if np.count_nonzero(shares[1]) < 2:
        raise Undefined(ONE_CLASS)
    return shares


def _of_shares(summary: Summary, value: float, *derivatives: Array) -> Estimate:
    """Make the estimate of a function of R, A and P as shares of W, given its derivatives by those shares."""
    weight, (by_right, by_actual, by_predicted) = summary.outcomes.total, derivatives
    centre = sum(map(dot, derivatives, _sums(summary))) / weight
    influence = _influence(by_right / weight, (by_actual - centre) / weight, by_predicted / weight)
    return Estimate(min(1.0, value), influence, summary.outcomes.effective_rows)
