"""What an output comes to over all the rows, and how much a row may stray from that by chance.

Ranking segments by their loss would alarm on every file, since some rows are just harder. Against outputs
that are recalibrated over all rows, a hard segment is as quiet as an easy one.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from evalreport.core.calibration_target import CalibrationTarget
from evalreport.stats.merging import Additive
from evalreport.stats.recalibration import fit_to_counts
from evalreport.stats.rows import Array, View, dot, logit, sigmoid
from evalreport.stats.summary import Undefined, safe_divide

_EVENTS_FOR_A_KNOT, _MOST_KNOTS = 150, 9
_LONGEST_LEVER = 2.5  # standard deviations, so that no few rows decide a slope


@dataclass(frozen=True)
class Strata(Additive):
    """Weighted sums in each stratum. For an amount, what happened is counted from the prediction."""

    position: Array
    powers: Array  # 0 to 3, of what happened
    squared_weight: Array  # in all strata, of the rows in which a rate's event did not happen, and did

    @classmethod
    def of(cls, target: CalibrationTarget, view: View) -> "Strata":
        """Sum these rows by the stratum of their output."""
        rows, position, happened = view.rows, target.position(view), target.happened(view) * 1.0
        stratum, strata = np.searchsorted(target.edges, position), len(target.edges) + 1
        if target.kind == "amount":
            happened = happened - position
        terms = (position, np.ones(len(rows)), happened, happened**2, happened**2 * happened)
        sums = np.array([np.bincount(stratum, rows.weighted(term), strata) for term in terms], float)
        return cls(sums[0], sums[1:], np.bincount(happened > 0, rows.squared_weight, 2) * 1.0)


class Residuals(NamedTuple):
    """Each row's residual, and its share of a sum's cumulants. The last three have the weights in them."""

    expected: Array
    residual: Array
    lever: Array  # how far the output is from the middle, in standard deviations
    information: Array  # what the weighted residual would average under a fault of size 1
    variance: Array
    third_cumulant: Array


@dataclass(frozen=True)
class CalibrationCurve:
    """A broken line through `knots`: the log-odds of a rate, or what an amount lies over its prediction."""

    target: CalibrationTarget
    knots: Array
    heights: Array
    centre: float  # of the log-odds or the prediction
    spread: float
    typical_weight: Array  # for a rate: the weight-weighted mean weight without and with the event
    moments: Array  # for an amount: the second and third central moments in each stratum
    unit: float = 1.0  # of a fault's size: log-odds, or the residuals' standard deviation

    def residuals_of(self, view: View) -> Residuals:
        """Compute each row's residual from the line, and its share of the noise."""
        position, happened = self.target.position(view), self.target.happened(view)
        height = np.interp(position, self.knots, self.heights)
        weight, mass = view.rows.weight, view.rows.weighted(np.ones(len(view.y)))
        if self.target.kind == "amount":
            expected, predictor, information = position + height, position, mass * self.unit
            variance, third = self.moments[:, np.searchsorted(self.target.edges, position)]
        else:
            expected, predictor = sigmoid(height), height
            spread, (without, with_it) = expected * (1 - expected), self.typical_weight
            information = mass * spread
            # Weights that depend on the outcome, as after sampling negatives, must not be read off the row.
            variance = spread * ((1 - expected) * with_it + expected * without)
            third = spread * (((1 - expected) * with_it) ** 2 - (expected * without) ** 2)
            weight = None if weight is None else weight / self.typical_weight[happened.astype(np.intp)]
        if weight is not None:
            variance, third = variance * weight, third * weight**2
        lever = ((predictor - self.centre) / self.spread).clip(-_LONGEST_LEVER, _LONGEST_LEVER)
        return Residuals(expected, happened - expected, lever, information, mass * variance, mass * third)


def fit(target: CalibrationTarget, strata: Strata) -> CalibrationCurve:
    """Raises `Undefined` where nothing varies."""
    return _of_amounts(target, strata) if target.kind == "amount" else _of_rates(target, strata)


def _of_rates(target: CalibrationTarget, strata: Strata) -> CalibrationCurve:
    used = strata.powers[0] > 0
    weight, hits = strata.powers[:2, used]
    position, totals = strata.position[used] / weight, np.array([(weight - hits).sum(), hits.sum()])
    if totals.min() <= 1e-12 * totals.sum():
        raise Undefined("every row turned out alike")
    typical_weight, rate = strata.squared_weight / totals, totals[1] / totals.sum()
    # One made-up row, spread over the strata, keeps the log-odds finite.
    extra = typical_weight.min() / len(weight)
    weight, hits = weight + extra, hits + extra * rate
    if target.is_ordered:
        events = hits if rate < 0.5 else weight - hits
        knots = _knots(position, events, float((totals / typical_weight).min()))
        heights, _ = fit_to_counts(_hats(position, knots), weight - hits, hits)
        knots, heights = _extended(knots, heights)
    else:
        knots, heights = position, logit(hits / weight)
    fitted = np.interp(position, knots, heights)
    centre, spread = _centre_and_spread(fitted, weight * sigmoid(fitted) * sigmoid(-fitted))
    return CalibrationCurve(target, knots, heights, centre, spread, typical_weight, moments=np.empty(0))


def _of_amounts(target: CalibrationTarget, strata: Strata) -> CalibrationCurve:
    mean, square, cube = (safe_divide(power, strata.powers[0]) for power in strata.powers[1:])
    moments = np.array([np.maximum(square - mean**2, 0), cube - 3 * mean * square + 2 * mean**3])
    used = strata.powers[0] > 0
    weight = strata.powers[0, used]
    variance = dot(moments[0, used], weight) / weight.sum() if used.any() else 0
    if variance <= 1e-12 * square.max():
        raise Undefined("the errors do not vary")
    position = strata.position[used] / weight
    centre, spread = _centre_and_spread(position, weight)
    return CalibrationCurve(
        target, *_extended(position, mean[used]), centre, spread, np.empty(0), moments, variance**0.5
    )


def _knots(position: Array, evidence: Array, events: float) -> Array:
    """The two ends, and between them as many evenly filled pieces as the events can carry."""
    pieces = int(min(max(events / _EVENTS_FOR_A_KNOT, 1), _MOST_KNOTS - 1))
    inner = np.searchsorted(np.cumsum(evidence), evidence.sum() * np.arange(1, pieces) / pieces)
    return np.unique(position[[0, *inner, -1]])


def _hats(position: Array, knots: Array) -> Array:
    return np.column_stack([np.interp(position, knots, only_one) for only_one in np.eye(len(knots))])


def _extended(knots: Array, heights: Array) -> tuple[Array, Array]:
    """The end knots are strata's means, and the line must go on beyond them."""
    if len(knots) < 2:
        return knots, heights

    def far_out(values: Array) -> Array:
        ends, next_in = values[[0, -1]], values[[1, -2]]
        first, last = ends + 1000 * (ends - next_in)
        return np.array([first, *values, last])

    return far_out(knots), far_out(heights)


def _centre_and_spread(values: Array, weights: Array) -> tuple[float, float]:
    """A spread of infinity leaves a constant without any lever."""
    centre = dot(values, weights) / weights.sum()
    spread = (dot((values - centre) ** 2, weights) / weights.sum()) ** 0.5
    return float(centre), float(spread) if np.ptp(values) > 0 and spread else np.inf
