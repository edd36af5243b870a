"""The ROC-AUC that a set of scores would have if they meant what they mean over all rows.

Rows whose risks are alike cannot be ranked well even by their true probabilities, so a low ROC-AUC alone
does not show a weak model (Vergouwe, Moons and Steyerberg, 2010).
"""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.logistic import fit_to_counts
from evalreport.stats.rows import Array, Model, dot, logit, sigmoid
from evalreport.stats.summary import Undefined

STEPS = 64
FINE_STEPS = 8192


@dataclass(frozen=True)
class ScoreSketch:
    """A histogram in about a hundred steps, each at its median score."""

    score: Array
    positive: Array
    negative: Array

    @classmethod
    def of(cls, histogram: ScoreHistogram) -> "ScoreSketch":
        """Even steps in weight and in positives, so that rare positives are resolved too."""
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
        """Thousands of steps at their mean scores, for sums that the tails decide."""
        starts = np.arange(0, len(histogram), -(-len(histogram) // FINE_STEPS))
        positive, negative = (
            np.add.reduceat(side, starts, dtype=float) for side in (histogram.positive, histogram.negative)
        )
        moments = np.add.reduceat(histogram.middle * (histogram.positive + histogram.negative), starts)
        return cls(moments / (positive + negative), positive, negative)

    @property
    def weight(self) -> Array:
        """Of each step."""
        return np.asarray(self.positive + self.negative)


@dataclass(frozen=True)
class Recalibration:
    """A logistic fit of the outcome on a model's scores."""

    design: Callable[[Array], Array]
    coefficients: Array
    covariance: Array  # if each unit of weight were an independent row

    def __call__(self, score: Array) -> Array:
        """The probabilities that these stored scores turned out to mean."""
        return sigmoid(self.design(score) @ self.coefficients)


def recalibration(sketch: ScoreSketch, model: Model) -> Recalibration:
    """A logistic fit on the log-odds, or for scores that only rank, on them and their normal scores."""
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
    return Recalibration(design, coefficients, covariance)


def implied_auc(sketch: ScoreSketch, recalibrated: Recalibration) -> float:
    """The ROC-AUC of these scores against outcomes drawn from their recalibrated probabilities."""
    positive = sketch.weight * recalibrated(sketch.score)
    negative = sketch.weight - positive
    pairs = float(positive.sum() * negative.sum())
    if pairs <= 0:
        raise Undefined("the scores promise only one class")
    return dot(positive, np.cumsum(negative) - negative / 2) / pairs


def implied_auc_variance(sketch: ScoreSketch, recalibrated: Recalibration) -> float:
    """DeLong's variance of that ROC-AUC, times the number of rows."""
    positive = sketch.weight * recalibrated(sketch.score)
    auc, variance = implied_auc(sketch, recalibrated), 0.0
    for own, other, mean in (
        (positive, sketch.weight - positive, auc),
        (sketch.weight - positive, positive, 1 - auc),
    ):
        placements = (np.cumsum(other) - other / 2) / other.sum()
        variance += dot(own, (placements - mean) ** 2) / float(own.sum()) ** 2
    return variance * float(sketch.weight.sum())
