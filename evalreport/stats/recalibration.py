"""Refitting the outcome on the probabilities: logistic for slope and intercept, isotonic for Brier.

The logistic fits run on a histogram of pooled scores, so their estimates are marked as approximate. The
caller adds the rows' summed influence, which is the one-step correction towards the fit on the rows.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import chain
from statistics import NormalDist

import numpy as np

from evalreport.stats.estimators import ONE_CLASS
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.merging import in_parallel
from evalreport.stats.rows import CHUNK, EPSILON, Array, Model, View, dot, logit, odds, pieces, sigmoid
from evalreport.stats.summary import Estimate, Summary, Undefined, safe_divide

# --- Logistic regression on a few columns.

MOST_STEPS = 200
# A step that moves no log-odds by more than this changes the curvature too little to overshoot.
SAFE_CHANGE = 1.0


def logistic_fit(
    design: Array, y: Array, weight: Array, *, offset: Array | float = 0.0, start: Array | None = None
) -> tuple[Array, Array]:
    """Fit a weighted logistic regression, and return the coefficients and the inverse Hessian.

    It maximises Σw·(y·ln q + (1 - y)·ln(1 - q)), where q = sigmoid(offset + design·coefficients), without a
    penalty. It takes Newton steps, and halves a long one until the likelihood does not fall. The Hessian is
    Σw·q(1 - q)·xx' over the rows x of `design`, and its inverse is the covariance of the coefficients only if
    the weights count independent rows. Collinear columns get the pseudo-inverse. It raises `Undefined` if
    the steps do not converge. The caller must rule out separated classes, which have no finite maximum.

    A `start` only saves steps. A poor one can lead to where some rows' fits are so near 0 or 1 that the
    Hessian hides a direction, and the fit then begins again from zero.

    Three positives to one negative have log-odds of ln 3, with a variance of 1/3 + 1/1:

    >>> coefficients, inverse = logistic_fit(np.ones((2, 1)), y=np.array([0, 1]), weight=np.array([1.0, 3.0]))
    >>> coefficients.round(3).tolist()
    [1.099]
    >>> inverse.round(3).tolist()
    [[1.333]]
    """
    columns = np.ascontiguousarray(design.T)
    reach, weighted = np.abs(columns).max(axis=1), columns * weight

    def log_odds(coefficients: Array) -> Array:
        return np.asarray(offset + np.einsum("j,ji->i", coefficients, columns))

    def negative_log_likelihood(coefficients: Array) -> float:
        return dot(weight, np.logaddexp(0, (1 - 2 * y) * log_odds(coefficients)))

    coefficients = np.zeros(len(columns)) if start is None else start
    for _ in range(MOST_STEPS):
        fitted = sigmoid(log_odds(coefficients))
        curvature = np.maximum(fitted * (1 - fitted), EPSILON)
        inverse, is_singular = _inverse(np.einsum("ji,ki->jk", weighted * curvature, columns))
        if is_singular and start is not None:
            break
        step = inverse @ np.einsum("ji,i->j", weighted, y - fitted)
        size = np.abs(step)
        if size.max() < 1e-9:
            return coefficients + step, inverse
        if size @ reach > SAFE_CHANGE:
            step *= min(1, 10 / size.max())
            worst = negative_log_likelihood(coefficients) * (1 + 1e-12)
            while negative_log_likelihood(coefficients + step) > worst:
                step /= 2
        coefficients = coefficients + step
    if start is not None:
        return logistic_fit(design, y, weight, offset=offset)
    raise Undefined("the logistic fit does not converge")


def fit_to_counts(design: Array, negative: Array, positive: Array) -> tuple[Array, Array]:
    """Call `logistic_fit` on grouped data, given each group's weight of negatives and of positives."""
    y = np.repeat([0, 1], len(design))
    return logistic_fit(np.tile(design, (2, 1)), y, np.append(negative, positive))


def _inverse(hessian: Array) -> tuple[Array, bool]:
    """Return the pseudo-inverse, and whether it leaves a direction out. `linalg.pinv` is slower."""
    values, vectors = np.linalg.eigh(hessian)
    is_flat = values <= 1e-14 * values[-1]
    values[is_flat] = np.inf
    return vectors / values @ vectors.T, bool(is_flat.any())


MOST_POINTS = 1 << 14
EXTREME_LOG_ODDS = 20


def row_log_odds(view: View) -> Array:
    """Return the logit of each row's probability."""
    return np.asarray(np.log(view.once(_row_odds)))


def _row_odds(view: View) -> Array:
    return odds(view.probability)


def points_to_fit(summary: Summary) -> tuple[Array, Array, Array]:
    """Return the log-odds, outcome and weight of up to about `MOST_POINTS` points for each class.

    Neighbouring bins are pooled at their weighted mean log-odds, so that a fit is always quick.
    """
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
                mean = safe_divide(moment, weight)
            kept = np.flatnonzero(weight > 0)
            points.append((mean[kept], np.full(len(kept), y), weight[kept]))
        return points

    parts = in_parallel(pooled, pieces(len(histogram), CHUNK // step * step))
    x, y, weight = (np.concatenate(column, dtype=float) for column in zip(*chain(*parts), strict=True))
    return x, y, weight


@dataclass(frozen=True)
class Standard:
    """The centre and scale that standardise the log-odds, which keeps the Hessian well conditioned."""

    centre: float
    scale: float

    def __call__(self, view: View) -> Array:
        """Return each row's standardised log-odds."""
        return np.asarray((view.once(row_log_odds) - self.centre) / self.scale)


@dataclass(frozen=True)
class LogisticLine:
    """A logistic fit on standardised log-odds. Equal lines share their work through `view.once`."""

    standard: Standard
    intercept: float
    slope: float

    def __call__(self, view: View) -> Array:
        """Return each row's fitted probability."""
        return sigmoid(self.intercept + self.slope * view.once(self.standard))


def joint_fit(summary: Summary) -> tuple[LogisticLine, Array]:
    """Fit the outcome on the standardised log-odds, and return the line and its inverse Hessian.

    It raises `Undefined` if the probabilities are constant or separate the classes, since the likelihood
    then has no single finite maximum.
    """
    x, y, weight = summary.once(points_to_fit)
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
    coefficients, inverse = logistic_fit(design, y, weight, start=start)
    return LogisticLine(Standard(centre, scale), *coefficients.tolist()), inverse


def slope(summary: Summary) -> Estimate:
    """Estimate the calibration slope, b in the logistic regression logit P(y = 1) = a + b·logit(p).

    It is 1 for calibrated probabilities, and under 1 for ones that are too extreme. With q the fitted
    probability, x = (1, logit p) and H = Σw·q(1 - q)·xx', IF is the second entry of H⁻¹x·(y - q). That gives
    the sandwich standard error, which does not assume that the line is the true calibration curve.
    Cox (1958), Two further applications of a model for binary regression.
    """
    line, inverse = summary.once(joint_fit)
    by_intercept, by_slope = inverse[1] / line.standard.scale

    def influence(view: View) -> Array:
        return np.asarray((view.y - view.once(line)) * (by_intercept + by_slope * view.once(line.standard)))

    return Estimate(line.slope / line.standard.scale, influence, approximate=True)


def intercept(summary: Summary) -> Estimate:
    """Estimate the calibration intercept, a in the logistic regression logit P(y = 1) = a + logit(p).

    The slope is fixed at 1, so a is the shift in log-odds that makes expected and observed positives agree.
    It is positive if the probabilities are too low. With q the fitted probability, IF = (y - q)/Σw·q(1 - q).
    It is also called calibration-in-the-large (Van Calster and others, 2019, Calibration: the Achilles heel
    of predictive analytics).
    """
    x, y, weight = summary.once(points_to_fit)
    (shift,), inverse = logistic_fit(np.ones((len(x), 1)), y, weight, offset=x)
    factor = math.exp(-shift)

    def influence(view: View) -> Array:
        given = view.once(_row_odds)
        return np.asarray((view.y - given / (given + factor)) * inverse[0, 0])

    return Estimate(float(shift), influence, approximate=True)


def isotonic_brier(histogram: ScoreHistogram) -> float:
    """Return the Brier score after isotonic recalibration on these same rows.

    Isotonic regression pools neighbouring scores into blocks whose positive rates r rise, and the score is
    Σw·r(1 - r)/W over the blocks. The model's Brier score less this one is the miscalibration term of the
    CORP decomposition (Dimitriadis, Gneiting and Jordan, 2021, doi:10.1073/pnas.2016191118). The fit is made
    in sample, so on few rows even calibrated probabilities show some miscalibration.

    The middle two of these rows are pooled at a rate of 1/2:

    >>> scores, is_positive = np.array([0.1, 0.35, 0.4, 0.8]), np.array([False, True, False, True])
    >>> isotonic_brier(ScoreHistogram.of(scores, is_positive, mass=None, binning=None))
    0.125
    """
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
    """Return where each run starts, given whether there is a break after each item but the last."""
    return np.append(0, np.flatnonzero(breaks) + 1)


def _pool_falling_runs(positive: Array, weight: Array) -> tuple[Array, Array]:
    """Pool whole runs of falling rates at once, which leaves little for the loop in `_pool_violators`."""
    before = np.inf
    while len(weight) < 0.9 * before:
        before, rate = len(weight), positive / weight
        starts = _starts(rate[1:] > rate[:-1])
        positive, weight = np.add.reduceat(positive, starts), np.add.reduceat(weight, starts)
    return positive, weight


def _pool_violators(positive: Array, weight: Array) -> tuple[Array, Array]:
    """Merge neighbours until the rate only rises, which is the pool-adjacent-violators algorithm.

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


# --- The ROC-AUC that a set of scores would have if outcomes followed their recalibrated probabilities.
#
# Rows whose risks are alike cannot be ranked well even by their true probabilities, so a low ROC-AUC alone
# does not show a weak model. This is the case-mix effect (Vergouwe, Moons and Steyerberg, 2010, External
# validity of risk models). The implied ROC-AUC is a benchmark that has the case mix in it and nothing else.

STEPS = 64
FINE_STEPS = 8192


@dataclass(frozen=True)
class ScoreSketch:
    """A coarse histogram: each step has one score, and the weight of its positives and of its negatives."""

    score: Array
    positive: Array
    negative: Array

    @classmethod
    def of(cls, histogram: ScoreHistogram) -> "ScoreSketch":
        """Pool a histogram into at most about 128 steps, each at its median score.

        The cuts are 64 quantiles of all weight and 64 of the positives' weight, so that the scores of rare
        positives are resolved too.
        """
        # Both fall with the score, so their negatives can be searched.
        positives, negatives = np.negative(histogram.tp, dtype=float), np.negative(histogram.fp, dtype=float)
        weight = positives + negatives
        cuts = [np.searchsorted(above, np.linspace(above[0], 0, STEPS + 1)) for above in (weight, positives)]
        edges = np.unique(np.concatenate([[0, len(histogram)], *cuts]))
        middles = np.searchsorted(weight, (weight[edges[:-1]] + weight[edges[1:]]) / 2, "right") - 1
        middles = middles.clip(edges[:-1], edges[1:] - 1)
        return cls(histogram.high[middles], np.diff(positives[edges]), np.diff(negatives[edges]))

    @classmethod
    def fine(cls, histogram: ScoreHistogram) -> "ScoreSketch":
        """Pool a histogram into up to `FINE_STEPS` steps at their mean scores, for sums that tails decide."""
        starts = np.arange(0, len(histogram), -(-len(histogram) // FINE_STEPS))
        positive, negative = (
            np.add.reduceat(side, starts, dtype=float) for side in (histogram.positive, histogram.negative)
        )
        moments = np.add.reduceat(histogram.middle * (histogram.positive + histogram.negative), starts)
        return cls(moments / (positive + negative), positive, negative)

    @property
    def weight(self) -> Array:
        """Return the weight of each step, positive and negative together."""
        return np.asarray(self.positive + self.negative)


@dataclass(frozen=True)
class LogisticFit:
    """A logistic fit of the outcome on a model's scores."""

    design: Callable[[Array], Array]
    coefficients: Array
    covariance: Array  # if each unit of weight were an independent row

    def __call__(self, score: Array) -> Array:
        """Return the fitted probability for each of these stored scores."""
        return sigmoid(self.design(score) @ self.coefficients)


def recalibration(sketch: ScoreSketch, model: Model) -> LogisticFit:
    """Fit the outcome on the scores by logistic regression, with an intercept.

    For probabilities the predictor is logit(p), which is logistic recalibration (Cox, 1958). Scores that
    only rank have no known scale, so they get two predictors: the score rescaled to run from 0 to 1, and
    the normal quantile of its mid-rank. That second model is this package's own, and need not be monotone.
    """
    weight = sketch.weight
    ranks = ((np.cumsum(weight) - weight / 2) / weight.sum()).clip(1e-9, 1 - 1e-9)
    normal_scores = [NormalDist().inv_cdf(rank) for rank in ranks.tolist()]
    span = float(np.ptp(sketch.score))
    if not span:
        raise Undefined("the scores are constant")

    def design(score: Array) -> Array:
        if model.gives_probabilities:
            return np.column_stack([np.ones(len(score)), logit(model.probability(score))])
        scaled = (score - sketch.score[0]) / span
        return np.column_stack([np.ones(len(score)), scaled, np.interp(score, sketch.score, normal_scores)])

    coefficients, covariance = fit_to_counts(design(sketch.score), sketch.negative, sketch.positive)
    return LogisticFit(design, coefficients, covariance)


def implied_auc(sketch: ScoreSketch, recalibrated: LogisticFit) -> float:
    """Return the ROC-AUC of these scores against outcomes drawn from their recalibrated probabilities.

    A step of weight w and recalibrated probability q counts as w·q positives and w·(1 - q) negatives, and
    the result is the ROC-AUC of those, with pairs inside a step counting half. The sketch's own outcomes are
    not used. It assumes that the recalibration holds for these rows. This is a binned form of what is known
    as model-based concordance.

    >>> sketch = ScoreSketch(np.array([0.2, 0.8]), positive=np.zeros(2), negative=np.ones(2))
    >>> unchanged = LogisticFit(lambda p: logit(p)[:, None], np.ones(1), np.zeros((1, 1)))
    >>> round(implied_auc(sketch, unchanged), 3)
    0.8
    """
    positive = sketch.weight * recalibrated(sketch.score)
    negative = sketch.weight - positive
    pairs = float(positive.sum() * negative.sum())
    if pairs <= 0:
        raise Undefined("the scores promise only one class")
    return dot(positive, np.cumsum(negative) - negative / 2) / pairs


def implied_auc_variance(sketch: ScoreSketch, recalibrated: LogisticFit) -> float:
    """Return n times the variance of the ROC-AUC that n independent rows like these would show.

    The variance is DeLong's, V1/P + V0/N, on the implied positives P and negatives N. V1 and V0 are the
    variances of their placement values (see `Ranking.roc_auc`). The recalibration is taken as known.
    """
    positive = sketch.weight * recalibrated(sketch.score)
    auc, variance = implied_auc(sketch, recalibrated), 0.0
    for own, other, mean in (
        (positive, sketch.weight - positive, auc),
        (sketch.weight - positive, positive, 1 - auc),
    ):
        placements = (np.cumsum(other) - other / 2) / other.sum()
        variance += dot(own, (placements - mean) ** 2) / float(own.sum()) ** 2
    return variance * float(sketch.weight.sum())
