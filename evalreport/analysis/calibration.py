"""Do the predictions come true as often, or as large, as they say?"""

import math
from dataclasses import replace

import numpy as np

from evalreport.analysis.means import group_measures
from evalreport.analysis.setup import Question, Setup
from evalreport.result import Bin, BrierParts, Histogram
from evalreport.stats import estimators, recalibration
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.intervals import Evidence, skewed_p, two_sided_p
from evalreport.stats.noise import GroupMeans, Noise
from evalreport.stats.quantiles import equal_bins
from evalreport.stats.rows import EPSILON, Array, View
from evalreport.stats.summary import Summary

# The miscalibrated finding rests on up to three tests, which share its false-alarm rate.
TESTS = 3


def _binned(setup: Setup, view: View) -> tuple[Array, Array, Array]:
    """What orders the rows, what was predicted, and what came of it."""
    if setup.task == "binary":
        return view.score, view.probability, view.y
    if setup.task == "multiclass":
        return view.confidence, view.confidence, view.correct
    return view.score, view.score, -view.once(estimators.error)  # the residual, which keeps its precision


def _rate_is_off(observed: float, predicted: float, trials: float, noise: Noise, alpha: float) -> bool:
    """A likelihood-ratio test, which holds its level even when a bin expects less than one event."""
    predicted = min(max(predicted, EPSILON), 1 - EPSILON)
    if abs(observed - predicted) < max(0.2 * min(predicted, 1 - predicted), 0.005) or noise.units < 10:
        return False
    trials = min(trials, observed * (1 - observed) / noise.se**2 if noise.se > 1e-12 else noise.units)
    sides = ((observed, predicted), (1 - observed, 1 - predicted))
    divergence = sum(seen * math.log(seen / expected) for seen, expected in sides if seen > 0)
    degrees = noise.units - 1 if noise.clustered else math.inf
    return two_sided_p(math.sqrt(max(2 * trials * divergence, 0)), degrees) < alpha


def bins(setup: Setup, index: int, summary: Summary, tally: ScoreHistogram) -> Question[tuple[Bin, ...]]:
    edges = equal_bins(tally, setup.options.bins, int(summary.outcomes.informative.sum()))

    def summarise(views: list[View]) -> tuple[GroupMeans, Array]:
        view = views[index]
        order, predicted, observed = _binned(setup, view)
        group = np.searchsorted(edges[:-1], order)
        return setup.means(group, observed, view.rows, len(edges), not setup.classes), np.bincount(
            group, view.rows.weighted(predicted), len(edges)
        )

    found, predicted_sums = yield summarise
    are_rates, alpha, table = setup.task != "regression", setup.alpha / TESTS / len(edges), []
    for at, (measure, noise) in enumerate(
        zip(group_measures(found, setup.level, are_rates), found.noises(), strict=True)
    ):
        assert measure.value is not None
        predicted, seen = float(predicted_sums[at] / found.weight[at]), measure.value
        if are_rates:
            off, base = _rate_is_off(seen, predicted, float(found.trials[at]), noise, alpha), 0.0
        else:
            matters = abs(seen) > 0.1 * math.sqrt(summary.outcome_variance) > 0 and noise.units >= 10
            off, base = (
                matters and (not noise.se or skewed_p(Evidence(seen, noise, setup.level)) < alpha),
                predicted,
            )
        row = Bin(int(found.observations[at]), predicted, base + seen, None, None, off, measure.reason)
        has_interval = measure.low is not None and measure.high is not None
        table.append(
            replace(row, low=base + (measure.low or 0), high=base + (measure.high or 0))
            if has_interval
            else row
        )
    return tuple(table)


def brier_parts(summary: Summary) -> BrierParts:
    """Brier = miscalibration - discrimination + uncertainty."""
    rate = float(summary.outcomes.weight[1]) / summary.outcomes.total
    best, uncertainty = recalibration.best_brier(summary.histograms[1]), rate * (1 - rate)
    return BrierParts(
        max(summary.mean(estimators.brier) - best, 0.0), max(uncertainty - best, 0.0), uncertainty
    )


def certain_and_wrong(index: int) -> Question[int]:
    def summarise(views: list[View]) -> int:
        clipped, counts = estimators.certain_and_wrong(views[index]), views[index].rows.informative
        return int(clipped.sum() if counts is None else counts[clipped].sum())

    return int((yield summarise))


def scores_by_outcome(summary: Summary, tally: ScoreHistogram, steps: int = 40) -> Histogram:
    """The last step also holds any far tail, which would otherwise squeeze the rest into one bar."""
    model = summary.model
    top_positives = np.searchsorted(-tally.tp[1:], -0.01 * tally.tp[0]) if tally.tp[0] else 0
    ends = np.array([tally.quantile(0.001), max(tally.quantile(0.999), tally.high[top_positives])])
    low, high = model.probability(ends).tolist()
    if model.kind != "rank":
        low, high = 0.0, 1.0 if high > 0.5 or not high else high
    edges = np.linspace(low, high if high > low else low + max(1, abs(low)), steps + 1).tolist()
    lowest, median = model.probability(np.array([tally.quantile(0.005), tally.quantile(0.5)])).tolist()
    if model.kind != "rank" and lowest > 0 and median < edges[1]:  # even steps would put most rows in one bar
        edges = np.geomspace(max(lowest, high * 1e-6), high, steps + 1).tolist()
    above = np.array([tally.above(cut) for cut in (-np.inf, *map(model.cut, edges[1:-1]), np.inf)])
    above[0] = tally.tp[0], tally.fp[0]
    positive, negative = np.maximum(-np.diff(above, axis=0), 0).T.tolist()
    return Histogram(tuple(edges), (tuple(negative), tuple(positive)))
