"""Which threshold pays, given what a flag costs and what a positive caught is worth."""

from dataclasses import replace
from typing import Any

import numpy as np

from evalreport.analysis.means import group_measures
from evalreport.analysis.setup import Question, Setup
from evalreport.analysis.thresholds import COST_FACTORS, break_even
from evalreport.result import Choice, Curve, Decision
from evalreport.stats.noise import GroupMeans
from evalreport.stats.rows import Array, View
from evalreport.stats.summary import Summary, ratio

FOLDS, REPEATS = 5, 20


def _earnings(weights: Array, cost: float, value: float) -> Array:
    """Net value of flagging from each step up, given weight by step and outcome in the last two axes."""
    gains = weights[..., 1] * (value - cost) - weights[..., 0] * cost
    return np.cumsum(gains[..., ::-1], axis=-1)[..., ::-1]


def _best(earnings: Array) -> Array:
    """The last of equal maxima, which flags the fewest rows."""
    return np.asarray(earnings.shape[-1] - 1 - earnings[..., ::-1].argmax(axis=-1))


def _cross_fitted(weights: Array, counts: Array, cost: float, value: float) -> float:
    """What each fold earns at the threshold that is best for the other folds, summed."""
    if len(weights) > 1:
        folds = weights[None]
    else:
        # Dealing each step's rows into folds at random needs only their number, not their order.
        dealt = np.random.default_rng(0).multinomial(
            counts.astype(int), [1 / FOLDS] * FOLDS, (REPEATS, *counts.shape)
        )
        folds = np.moveaxis(dealt, -1, 1) * ratio(weights[0], counts)
    own = _earnings(folds, cost, value)
    chosen = _best(own.sum(axis=1, keepdims=True) - own)
    return float(np.take_along_axis(own, chosen[..., None], axis=-1).sum() / len(folds))


def decide(setup: Setup, index: int, summary: Summary, curve: Curve | None) -> Question[Decision]:
    cost, value, model = setup.options.cost, setup.options.value, summary.model
    assert cost and value
    implied = break_even(cost, value) if model.gives_probabilities else None
    candidates = list(curve.threshold) if curve else []
    cuts, steps = np.array([model.cut(threshold) for threshold in candidates]), len(candidates) + 1

    weight = summary.outcomes.total
    flag_all = value * float(summary.outcomes.weight[1]) - cost * weight

    def summarise(views: list[View]) -> tuple[list[GroupMeans], Array, Array]:
        view, rows = views[index], views[index].rows
        flagged = view.predicted if implied is None else view.score > model.cut(implied)
        cell = (np.searchsorted(cuts, view.score) if curve else 0) * 2 + view.y.astype(np.intp)
        fold, folds = (0, 1) if rows.cluster is None else (rows.cluster % FOLDS, FOLDS)
        everyone, worth = np.zeros(len(rows), np.intp), value * view.y.astype(float) - cost
        # The gain is over the better of flagging all and flagging none.
        quantities = (flagged * worth, flagged * worth - (flag_all > 0) * worth, flagged)
        return (
            [setup.means(everyone, quantity, rows, 1, with_skew=True) for quantity in quantities],
            np.bincount(fold * steps * 2 + cell, rows.mass, folds * steps * 2).reshape(folds, steps, 2) * 1.0,
            np.bincount(cell, rows.informative, steps * 2).reshape(steps, 2) * 1.0,
        )

    (net, gain, flagged), weights, counts = yield summarise
    each, over = (group_measures(found, setup.level, are_rates=False)[0] for found in (net, gain))
    ends = (each.low, each.high, over.low, over.high)
    low, high, gain_low, gain_high = (None if end is None else end * weight for end in ends)
    share, net_value = float(flagged.means[0]), float(net.sums[3][0])
    decision = Decision(cost, value, implied, share, net_value, low, high, flag_all, gain_low, gain_high)
    if curve is None:
        return replace(decision, reason="predicted classes leave no threshold to choose")

    def choice(threshold: float, at_cost: float) -> Choice:
        tp, fp = summary.histograms[1].above(model.cut(threshold))
        return Choice(at_cost, threshold, (tp + fp) / weight, value * tp - at_cost * (tp + fp))

    best = int(_best(_earnings(weights.sum(axis=0), cost, value)))
    observed = (
        choice(candidates[best - 1], cost)
        if best
        else Choice(cost, None, 1.0, flag_all, "every row is flagged")
    )
    fitted = _cross_fitted(weights, counts, cost, value)
    searched: dict[str, Any] = {"best_observed": observed, "cross_fitted_value": fitted}
    if implied is None:
        reason = "costs imply a threshold only for probabilities"
        return Decision(cost, value, None, None, None, None, None, flag_all, reason=reason, **searched)
    others = (choice(min(break_even(cost * factor, value), 1.0), cost * factor) for factor in COST_FACTORS)
    return replace(decision, other_costs=tuple(others), reason=each.reason, **searched)
