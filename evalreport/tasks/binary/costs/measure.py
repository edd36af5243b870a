"""What acting earns at the threshold that costs imply, and at the best one observed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from evalreport.core.analysis import Update
from evalreport.core.context import RunContext
from evalreport.core.means import group_measures
from evalreport.core.measured import ModelScope
from evalreport.core.passes import Question, then
from evalreport.result import Choice, Curve, Decision, ModelResult, Number
from evalreport.stats.merging import Additive
from evalreport.stats.noise import GroupMeans
from evalreport.stats.rows import Array, View
from evalreport.tasks.binary.costs import search
from evalreport.tasks.binary.thresholds.choosing import implied_threshold
from evalreport.tasks.binary.worth import COST_FACTORS, net_value


def ask(scope: ModelScope, model: ModelResult) -> Iterator[Question[Update]]:
    """Only on all rows, and only with --cost and --value."""
    cost, value = scope.context.options.cost, scope.context.options.value
    if scope.in_detail and cost and value:
        yield then(_decide(scope, cost, value, model.curve), _stored)


def _stored(decision: Decision) -> Update:
    return lambda model: replace(model, decision=decision)


@dataclass(frozen=True)
class _Rule:
    """How rows are flagged and valued, and the stored scores between which other thresholds are tried."""

    cost: float
    value: float
    threshold: float | None
    flagging_all_pays: bool
    cuts: Array


@dataclass(frozen=True)
class _Sums(Additive):
    net: GroupMeans
    gain: GroupMeans  # over the better of flagging all and flagging none
    flagged: GroupMeans
    weights: Array  # by fold, step between the cuts, and outcome
    counts: Array  # by step and outcome

    @classmethod
    def of(cls, context: RunContext, view: View, rule: _Rule) -> "_Sums":
        rows, everyone = view.rows, np.zeros(len(view.y), np.intp)
        flagged = view.predicted if rule.threshold is None else view.score > view.model.cut(rule.threshold)
        worth = rule.value * view.y.astype(float) - rule.cost
        step = np.searchsorted(rule.cuts, view.score) if len(rule.cuts) else 0
        cell, cells = step * 2 + view.y.astype(np.intp), (len(rule.cuts) + 1) * 2
        # Clusters must stay whole, so they are dealt into folds now. Other rows are dealt afterwards.
        fold, folds = (0, 1) if rows.cluster is None else (rows.cluster % search.FOLDS, search.FOLDS)

        def mean(values: Array) -> GroupMeans:
            return context.means(everyone, values, rows, 1, with_skew=True)

        return cls(
            net=mean(flagged * worth),
            gain=mean(flagged * worth - rule.flagging_all_pays * worth),
            flagged=mean(flagged),
            weights=np.bincount(fold * cells + cell, rows.mass, folds * cells).reshape(folds, -1, 2) * 1.0,
            counts=np.bincount(cell, rows.informative, cells).reshape(-1, 2) * 1.0,
        )


def _decide(scope: ModelScope, cost: float, value: float, curve: Curve | None) -> Question[Decision]:
    context, index, model, outcomes = scope.context, scope.index, scope.model, scope.summary.outcomes
    implied = implied_threshold(context, cost, value) if model.gives_probabilities else None
    candidates = sorted(curve.threshold, key=model.cut) if curve else []
    flag_all = value * float(outcomes.weight[1]) - cost * outcomes.total
    rule = _Rule(cost, value, implied, flag_all > 0, np.array([model.cut(each) for each in candidates]))
    sums: _Sums = yield lambda views: _Sums.of(context, views[index], rule)

    def in_total(per_row: Number) -> Number:
        return None if per_row is None else per_row * outcomes.total

    (net,) = group_measures(sums.net, context.level, are_rates=False)
    (gain,) = group_measures(sums.gain, context.level, are_rates=False)
    decision = Decision(
        cost,
        value,
        implied,
        flagged_share=float(sums.flagged.means[0]),
        net_value=float(sums.net.totals[0]),
        low=in_total(net.low),
        high=in_total(net.high),
        net_value_flag_all=flag_all,
        gain_low=in_total(gain.low),
        gain_high=in_total(gain.high),
        reason=net.reason,
    )
    if curve is None:
        return replace(decision, reason="predicted classes leave no threshold to choose")

    def choice(threshold: float, at_cost: float) -> Choice:
        tp, fp = scope.histogram(1).above(model.cut(threshold))
        return Choice(
            at_cost, threshold, (tp + fp) / outcomes.total, net_value(tp, fp, cost=at_cost, value=value)
        )

    if implied is None:
        reason = "costs imply a threshold only for probabilities"
        decision = Decision(cost, value, None, None, None, None, None, flag_all, reason=reason)
    else:
        costs = [cost * factor for factor in COST_FACTORS]
        others = tuple(choice(implied_threshold(context, other, value), other) for other in costs)
        decision = replace(decision, other_costs=others)
    best = search.best_step(sums.weights, cost, value)
    everyone = Choice(cost, None, 1.0, flag_all, "every row is flagged")
    return replace(
        decision,
        best_observed=choice(candidates[best - 1], cost) if best else everyone,
        cross_fitted_value=search.cross_fitted_value(sums.weights, sums.counts, cost, value),
    )
