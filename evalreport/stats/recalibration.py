"""Refitting the outcome on the probabilities: logistic for slope and intercept, isotonic for Brier."""

import math
from typing import NamedTuple

import numpy as np

from evalreport.stats.estimators import ONE_CLASS
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.rows import EPSILON, Array, View, dot, logit, sigmoid
from evalreport.stats.summary import Estimate, Summary, Undefined

MOST_POINTS = 1 << 14


def row_log_odds(view: View) -> Array:
    """Of each row's probability."""
    return logit(view.probability)


def _points(summary: Summary) -> tuple[Array, Array, Array]:
    """Log-odds, outcome and weight of the histogram, pooled until a fit is quick."""
    if not summary.rankings:
        raise Undefined(ONE_CLASS)
    histogram = summary.histograms[1]
    middle = histogram.middle
    log_odds, outcomes, masses = [], [], []
    step = math.ceil(len(histogram) / MOST_POINTS)
    for first in range(0, len(histogram), step * 256):
        part = slice(first, first + step * 256)
        x = logit(summary.model.probability(middle[part]))
        starts = np.arange(0, len(x), step)
        for y, weights in enumerate((histogram.negative[part], histogram.positive[part])):
            weight = np.add.reduceat(weights, starts)
            kept = weight > 0
            mean = np.add.reduceat(x * weights, starts)[kept] / weight[kept] if step > 1 else x[kept]
            log_odds.append(mean)
            outcomes.append(np.full(len(mean), y))
            masses.append(weight[kept])
    return np.concatenate(log_odds), np.concatenate(outcomes), np.concatenate(masses)


def logistic_fit(design: Array, offset: Array, y: Array, weight: Array) -> tuple[Array, Array]:
    """Logistic regression by damped Newton steps. Returns the coefficients and the inverse Hessian."""

    def deviance(coefficients: Array) -> float:
        return dot(weight, np.logaddexp(0, (1 - 2 * y) * (offset + design @ coefficients)))

    coefficients = np.zeros(design.shape[1])
    for _ in range(200):
        fitted = sigmoid(offset + design @ coefficients)
        hessian = np.einsum(
            "i,ij,ik->jk", weight * np.maximum(fitted * (1 - fitted), EPSILON), design, design
        )
        inverse = np.linalg.pinv(hessian, rcond=1e-14)
        step = inverse @ np.einsum("i,ij->j", weight * (y - fitted), design)
        if np.abs(step).max() < 1e-9:
            return coefficients + step, inverse
        step *= min(1, 10 / np.abs(step).max())
        worst = deviance(coefficients) * (1 + 1e-12)
        while deviance(coefficients + step) > worst:
            step /= 2
        coefficients = coefficients + step
    raise Undefined("the logistic fit does not converge")


class Line(NamedTuple):
    """A logistic fit on standardised log-odds, with its inverse Hessian."""

    centre: float
    scale: float
    coefficients: Array
    inverse: Array


def joint_fit(summary: Summary) -> Line:
    """The outcome's logistic regression on the log-odds, with both coefficients free."""
    x, y, weight = _points(summary)
    if np.ptp(x) < 1e-9:
        raise Undefined("the probabilities are constant")
    if x[y == 1].min() >= x[y == 0].max() or x[y == 1].max() <= x[y == 0].min():
        raise Undefined("the scores separate the classes completely")
    centre = float(dot(x, weight) / weight.sum())
    scale = float(np.sqrt(dot((x - centre) ** 2, weight) / weight.sum()))
    design = np.column_stack([np.ones(len(x)), (x - centre) / scale])
    return Line(centre, scale, *logistic_fit(design, np.zeros(len(x)), y, weight))


def slope(summary: Summary) -> Estimate:
    """Cox's (1958) calibration slope: the coefficient of the outcome on the log-odds."""
    centre, scale, (level, steepness), inverse = joint_fit(summary)

    def influence(view: View) -> Array:
        standard = (view.once(row_log_odds) - centre) / scale
        residual = view.y - sigmoid(level + steepness * standard)
        return np.asarray(residual * (inverse[1, 0] / scale + inverse[1, 1] / scale * standard))

    return Estimate(float(steepness) / scale, influence, approximate=True)


def intercept(summary: Summary) -> Estimate:
    """The shift in log-odds that makes expected and observed positives agree."""
    x, y, weight = _points(summary)
    (shift,), inverse = logistic_fit(np.ones((len(x), 1)), x, y, weight)
    return Estimate(
        float(shift),
        lambda view: (view.y - sigmoid(view.once(row_log_odds) + shift)) * inverse[0, 0],
        approximate=True,
    )


def best_brier(histogram: ScoreHistogram) -> float:
    """The Brier score after isotonic recalibration (Dimitriadis, Gneiting and Jordan, 2021)."""
    # The fit can only step up at a bin that has positives and follows one that has negatives.
    starts = _starts((histogram.positive[1:] > 0) & (histogram.negative[:-1] > 0))
    positive = np.add.reduceat(histogram.positive, starts)
    negative = np.add.reduceat(histogram.negative, starts)
    positive, weight = _pool_violators(positive, positive + negative)
    return dot(positive, np.maximum(1 - positive / weight, 0)) / histogram.weight


def _starts(breaks: Array) -> Array:
    """Where each run starts, given whether there is a break after each item but the last."""
    return np.append(0, np.flatnonzero(breaks) + 1)


def _pool_violators(positive: Array, weight: Array) -> tuple[Array, Array]:
    """Merge neighbours until the rate only rises (Ayer and others, 1955).

    `scipy.optimize.isotonic_regression` does the same, but importing it would slow every run.
    """
    before = np.inf
    while len(weight) < 0.9 * before:  # whole falling runs at a time, while that pays
        before, rate = len(weight), positive / weight
        starts = _starts(rate[1:] > rate[:-1])
        positive, weight = np.add.reduceat(positive, starts), np.add.reduceat(weight, starts)
    pools: list[tuple[float, float]] = []
    for hits, rows in zip(positive.tolist(), weight.tolist(), strict=True):
        while pools and pools[-1][0] / pools[-1][1] >= hits / rows:
            earlier_hits, earlier_rows = pools.pop()
            hits += earlier_hits
            rows += earlier_rows
        pools.append((hits, rows))
    positive, weight = np.array(pools).T
    return positive, weight
