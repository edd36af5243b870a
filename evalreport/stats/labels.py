"""Estimates from predicted classes.

Each is a function of three sums per class: rightly predicted, actual and predicted weight. A row adds to
one entry of each, so its influence is the sum of three partial derivatives.
"""

import math
from collections.abc import Callable
from typing import Literal

import numpy as np

from evalreport.stats.buckets import BUCKETS, bucket_of
from evalreport.stats.estimators import ONE_CLASS, Estimator
from evalreport.stats.merging import Keyed
from evalreport.stats.rows import Array, Output, Rows, View, dot
from evalreport.stats.summary import Estimate, Summary, Term, Undefined, ratio, unseen_error

# Precision, recall and F1 all divide the right predictions by a blend of actual and predicted weight.
PRECISION, RECALL, F1 = 0.0, 1.0, 0.5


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
    if len(by_right) == 2:
        table = (np.diag(by_right) + by_actual[:, None] + by_predicted).ravel()
        return lambda view: table.take(view.once(_cell))
    return lambda view: by_right[view.y] * view.correct + by_actual[view.y] + by_predicted[view.predicted]


def _effective_rows(summary: Summary, blend: float) -> Array:
    assert summary.confusion is not None
    predicted = ratio(summary.confusion.predicted**2, summary.confusion.squared_weight)
    return blend * summary.outcomes.effective + (1 - blend) * predicted


def _average(summary: Summary, blend: float, shares: Array, by_support: bool = False) -> Estimate:
    right, actual, predicted = _sums(summary)
    base = blend * actual + (1 - blend) * predicted
    scores = ratio(right, base)
    value = min(1.0, dot(shares, scores))
    by_right = ratio(shares, base)
    by_actual = -by_right * scores * blend
    if by_support:
        by_actual += (scores - value) / actual.sum()
    by_predicted = -by_right * scores * (1 - blend)
    rows = _effective_rows(summary, blend)
    trials = unseen = 0.0
    if by_right.any():
        trials = 1 / float(ratio(shares**2, rows).sum())
    if np.count_nonzero(shares) > 1:
        unseen = unseen_error(scores, rows, shares)
    return Estimate(value, _influence(by_right, by_actual, by_predicted), trials, unseen)


def of_class(index: int, blend: float, if_empty: str) -> Estimator:
    """The precision, recall or F1 of one of two classes. `if_empty` is the reason when it is undefined."""

    def estimate(summary: Summary) -> Estimate:
        _, actual, predicted = _sums(summary)
        if not blend * actual[index] + (1 - blend) * predicted[index]:
            raise Undefined(if_empty)
        return _average(summary, blend, np.eye(2)[index])

    return estimate


def averaged(blend: float, how: Literal["micro", "macro", "weighted"]) -> Callable[[Summary], Estimate]:
    """Precision, recall or F1 averaged over the classes, as scikit-learn defines each average."""

    def estimate(summary: Summary) -> Estimate:
        _, actual, predicted = _sums(summary)
        if how == "weighted":
            return _average(summary, blend, actual / actual.sum(), by_support=True)
        occurs = actual + predicted > 0
        return _average(summary, blend, occurs / occurs.sum())

    # With one answer per row, every micro average is the accuracy.
    return accuracy if how == "micro" else estimate


def accuracy(summary: Summary) -> Estimate:
    """The share of the weight that is predicted rightly."""
    right, actual, _ = _sums(summary)
    weight = float(actual.sum())
    value = min(1.0, float(right.sum()) / weight)
    each = np.full(len(right), 1 / weight)
    return Estimate(value, _influence(each, -value * each, 0 * each), summary.outcomes.effective_rows)


def balanced_accuracy(summary: Summary) -> Estimate:
    """The mean recall of the classes that occur (Brodersen and others, 2010)."""
    occurs = summary.outcomes.weight > 0
    if occurs.sum() < 2:
        raise Undefined(ONE_CLASS)
    return _average(summary, RECALL, occurs / occurs.sum())


def mcc(summary: Summary) -> Estimate:
    """Gorodkin's (2004) form of the Matthews correlation for any number of classes."""
    weight = summary.outcomes.total
    right, actual, predicted = (sums / weight for sums in _sums(summary))
    if np.count_nonzero(actual) < 2:
        raise Undefined(ONE_CLASS)
    if np.count_nonzero(predicted) < 2:
        raise Undefined("only one class is ever predicted")
    spread_actual, spread_predicted = 1 - dot(actual, actual), 1 - dot(predicted, predicted)
    scale = math.sqrt(spread_actual * spread_predicted)
    value = (float(right.sum()) - dot(actual, predicted)) / scale
    by_right = np.full(len(right), 1 / scale)
    by_actual = value * actual / spread_actual - predicted / scale
    by_predicted = value * predicted / spread_predicted - actual / scale
    centre = dot(by_right, right) + dot(by_actual, actual) + dot(by_predicted, predicted)
    influence = _influence(by_right / weight, (by_actual - centre) / weight, by_predicted / weight)
    return Estimate(min(1.0, value), influence, accuracy(summary).trials)
