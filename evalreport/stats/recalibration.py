"""Refitting the outcome on the probabilities: logistic for slope and intercept, isotonic for Brier."""

import math
from dataclasses import dataclass
from itertools import chain

import numpy as np

from evalreport.stats.estimators import ONE_CLASS
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.logistic import logistic_fit
from evalreport.stats.merging import in_parallel
from evalreport.stats.rows import CHUNK, Array, View, dot, logit, odds, pieces, sigmoid
from evalreport.stats.summary import Estimate, Summary, Undefined, ratio

MOST_POINTS = 1 << 14
EXTREME_LOG_ODDS = 20


def row_log_odds(view: View) -> Array:
    """Of each row's probability."""
    return np.asarray(np.log(view.once(_row_odds)))


def _row_odds(view: View) -> Array:
    return odds(view.probability)


def _points(summary: Summary) -> tuple[Array, Array, Array]:
    """Log-odds, outcome and weight of the histogram, pooled until a fit is quick."""
    if not summary.rankings:
        raise Undefined(ONE_CLASS)
    histogram = summary.histograms[1]
    middle, step = histogram.middle, math.ceil(len(histogram) / MOST_POINTS)

    def pooled(part: slice) -> list[tuple[Array, Array, Array]]:
        x, points = logit(summary.model.probability(middle[part])), []
        for y, weight in enumerate((histogram.negative[part], histogram.positive[part])):
            mean = x
            if step > 1:
                starts, weight = np.arange(0, len(x), step), weight.astype(float)
                moment, weight = np.add.reduceat(x * weight, starts), np.add.reduceat(weight, starts)
                mean = ratio(moment, weight)
            kept = np.flatnonzero(weight > 0)
            points.append((mean[kept], np.full(len(kept), y), weight[kept]))
        return points

    parts = in_parallel(pooled, pieces(len(histogram), CHUNK // step * step))
    x, y, weight = (np.concatenate(column, dtype=float) for column in zip(*chain(*parts), strict=True))
    return x, y, weight


@dataclass(frozen=True)
class Standard:
    """Centres and scales log-odds."""

    centre: float
    scale: float

    def __call__(self, view: View) -> Array:
        """Each row's standardised log-odds."""
        return np.asarray((view.once(row_log_odds) - self.centre) / self.scale)


@dataclass(frozen=True)
class Line:
    """A logistic fit on standardised log-odds. Equal lines share their work through `view.once`."""

    standard: Standard
    level: float
    steepness: float

    def __call__(self, view: View) -> Array:
        """Each row's fitted probability."""
        return sigmoid(self.level + self.steepness * view.once(self.standard))


def joint_fit(summary: Summary) -> tuple[Line, Array]:
    """The outcome's logistic regression on the log-odds, and its inverse Hessian."""
    x, y, weight = summary.once(_points)
    positives, negatives = x[y == 1], x[y == 0]
    if np.ptp(x) < 1e-9:
        raise Undefined("the probabilities are constant")
    if positives.min() >= negatives.max() or positives.max() <= negatives.min():
        raise Undefined("the scores separate the classes completely")
    centre = float(dot(x, weight) / weight.sum())
    scale = float(np.sqrt(dot((x - centre) ** 2, weight) / weight.sum()))
    design = np.array([np.ones(len(x)), (x - centre) / scale]).T
    # The probabilities as they stand are mostly near the fit. Extreme ones would hide the way to it.
    start = np.array([centre, scale]) * min(1, EXTREME_LOG_ODDS / np.abs(x).max())
    (level, steepness), inverse = logistic_fit(design, y, weight, start=start)
    return Line(Standard(centre, scale), float(level), float(steepness)), inverse


def slope(summary: Summary) -> Estimate:
    """Cox's (1958) calibration slope: the coefficient of the outcome on the log-odds."""
    line, inverse = summary.once(joint_fit)
    by_level, by_steepness = inverse[1] / line.standard.scale

    def influence(view: View) -> Array:
        return np.asarray((view.y - view.once(line)) * (by_level + by_steepness * view.once(line.standard)))

    return Estimate(line.steepness / line.standard.scale, influence, approximate=True)


def intercept(summary: Summary) -> Estimate:
    """The shift in log-odds that makes expected and observed positives agree."""
    x, y, weight = summary.once(_points)
    (shift,), inverse = logistic_fit(np.ones((len(x), 1)), y, weight, offset=x)
    factor = math.exp(-shift)

    def influence(view: View) -> Array:
        given = view.once(_row_odds)
        return np.asarray((view.y - given / (given + factor)) * inverse[0, 0])

    return Estimate(float(shift), influence, approximate=True)


def best_brier(histogram: ScoreHistogram) -> float:
    """The Brier score after isotonic recalibration (Dimitriadis, Gneiting and Jordan, 2021)."""
    kind = histogram.tp.dtype  # wide enough for any sum, and no wider

    def pooled(part: slice) -> tuple[Array, Array]:
        positive, negative = histogram.positive[part], histogram.negative[part]
        # The fit can only step up at a bin that has positives and follows one that has negatives.
        starts = _starts((positive[1:] > 0) & (negative[:-1] > 0))
        positive, negative = (np.add.reduceat(side, starts, dtype=kind) for side in (positive, negative))
        return _pool_falling_runs(positive, positive + negative)

    parts = in_parallel(pooled, pieces(len(histogram), 8 * CHUNK))
    positive, weight = _pool_violators(*map(np.concatenate, zip(*parts, strict=True)))
    return dot(positive, np.maximum(1 - positive / weight, 0)) / histogram.weight


def _starts(breaks: Array) -> Array:
    """Where each run starts, given whether there is a break after each item but the last."""
    return np.append(0, np.flatnonzero(breaks) + 1)


def _pool_falling_runs(positive: Array, weight: Array) -> tuple[Array, Array]:
    """Most of what `_pool_violators` does, whole runs at a time for as long as that pays."""
    before = np.inf
    while len(weight) < 0.9 * before:
        before, rate = len(weight), positive / weight
        starts = _starts(rate[1:] > rate[:-1])
        positive, weight = np.add.reduceat(positive, starts), np.add.reduceat(weight, starts)
    return positive, weight


def _pool_violators(positive: Array, weight: Array) -> tuple[Array, Array]:
    """Merge neighbours until the rate only rises (Ayer and others, 1955).

    `scipy.optimize.isotonic_regression` does the same, but importing it would slow every run.
    """
    pools: list[tuple[float, float]] = []
    for hits, rows in zip(positive.tolist(), weight.tolist(), strict=True):
        while pools and pools[-1][0] / pools[-1][1] >= hits / rows:
            earlier_hits, earlier_rows = pools.pop()
            hits += earlier_hits
            rows += earlier_rows
        pools.append((hits, rows))
    positive, weight = np.array(pools).T
    return positive, weight
