"""Which threshold pays, given what a flag costs and what a positive caught is worth?

A threshold that is chosen and valued on the same rows flatters itself, so its value is cross-fitted. Each of
five folds is valued at the best of up to 2,000 thresholds for the other four. The folds are whole clusters if
there are any. Otherwise the rows are dealt into folds at random, 20 times over with a fixed seed. For scores
that only rank, the interval is that of the best threshold's earnings, moved down to the cross-fitted value.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from evalreport.common.errors import InputError, quoted
from evalreport.common.wording import count, labelled, named, percent, plain, sentence
from evalreport.core.analysis import Analysis, Update
from evalreport.core.metric import EVENTS_FOR_A_VERDICT
from evalreport.core.page import Page, Row, between
from evalreport.core.passes import Question
from evalreport.core.scoring import NO_INTERVAL, group_measures
from evalreport.core.task import ModelScope, RunContext
from evalreport.report.document import Axis, Block, Cell, Chart, Figures, Section, Series, text
from evalreport.result import Answer, Curve, Measure, ModelResult, Number, Part
from evalreport.stats.histogram import Binning, ScoreHistogram
from evalreport.stats.merging import Additive
from evalreport.stats.noise import GroupMeans
from evalreport.stats.rows import Array, View
from evalreport.stats.summary import safe_divide
from evalreport.tasks.binary import thresholds
from evalreport.tasks.binary.metrics import COST_FACTORS, cut, direction_of, net_value, score_note
from evalreport.tasks.binary.thresholds import implied_threshold, probability_curves, threshold_curves
from evalreport.tasks.classification import share, threshold_over
from evalreport.tasks.shared import asking


@dataclass(frozen=True)
class Choice:
    """What acting at one threshold earns."""

    cost: float
    threshold: Number
    flagged_share: float
    net_value: float
    reason: str | None = None


@dataclass(frozen=True)
class Decision:
    """What acting earns, given the cost of a flag and the value of a positive caught."""

    cost: float
    value: float
    threshold: Number
    flagged_share: Number
    net_value: Number
    low: Number
    high: Number
    net_value_flag_all: float
    gain_low: Number = None
    gain_high: Number = None
    other_costs: tuple[Choice, ...] = ()
    best_observed: Choice | None = None
    cross_fitted_value: Number = None
    reason: str | None = None
    value_recall: Number = None  # the share of the positives' value that is caught
    by_row: bool = False  # each row has its own cost or value, and those above are their means
    net_value_no_model: Number = None  # of flagging where the base rate times the value is over the cost
    operating: Choice | None = None
    net_by_threshold: tuple[tuple[float, float], ...] = ()  # only `by_row`


DECISION = Part[Decision | None]("decision", None)


# --- The best threshold observed, and what it would earn on rows that had no part in choosing it.

FOLDS = 5
REPEATS = 20
MOST_STEPS = 2000


def best_of(earnings: Array) -> Array:
    """The last of equal maxima along the last axis, which flags the fewest rows."""
    return np.asarray(earnings.shape[-1] - 1 - earnings[..., ::-1].argmax(axis=-1))


def cuts_to_try(histogram: ScoreHistogram) -> Array:
    """A best threshold lies just under a positive, or over every score. Many positives are thinned evenly."""
    under_positives = np.flatnonzero(histogram.positive[1:])
    if len(under_positives) > MOST_STEPS:
        under_positives = under_positives[np.linspace(0, len(under_positives) - 1, MOST_STEPS).astype(int)]
    return np.append(histogram.high[under_positives], histogram.high[-1])


def cross_fitted_value(gains: Array, counts: Array) -> float:
    """What each fold earns at the threshold that is best for the other folds, summed.

    `gains` is what flagging earns by fold, step between the cuts, and outcome. `counts` has no folds.
    """
    if len(gains) > 1:
        deals = gains[None]
    else:
        # Dealing each step's rows into folds at random needs only their number, not their order.
        evenly, shape = [1 / FOLDS] * FOLDS, (REPEATS, *counts.shape)
        dealt = np.random.default_rng(0).multinomial(counts.astype(int), evenly, shape)
        deals = np.moveaxis(dealt, -1, 1) * safe_divide(gains[0], counts)
    own = np.cumsum(deals.sum(axis=-1)[..., ::-1], axis=-1)[..., ::-1]
    chosen = best_of(own.sum(axis=1, keepdims=True) - own)
    return float(np.take_along_axis(own, chosen[..., None], axis=-1).sum() / len(deals))


# --- What each way of flagging earns, in one pass. A cost or a value is a number, or each row's own.


def prices(context: RunContext, view: View) -> tuple[Array, Array]:
    """Each row's cost and value."""
    cost = context.options.cost if view.rows.cost is None else view.rows.cost
    value = context.options.value if view.rows.value is None else view.rows.value
    shape = len(view.y)
    return np.broadcast_to(np.asarray(cost, float), shape), np.broadcast_to(np.asarray(value, float), shape)


def _flagged(context: RunContext, view: View, cost_factor: float) -> Array:
    """The rows whose flag is expected to pay. A model without probabilities flags what it predicts."""
    if not view.model.gives_probabilities:
        return view.predicted
    if constant := context.options.constant_prices:
        threshold = implied_threshold(context, constant[0] * cost_factor, constant[1])
        return np.asarray(view.score > view.model.cut(threshold))
    cost, value = prices(context, view)
    return np.asarray(view.probability * value > cost * cost_factor)


@dataclass(frozen=True)
class Earnings(Additive):
    """What some flags earn for each row, and what they gain over acting on the base rate alone."""

    net: GroupMeans
    gain: GroupMeans

    @classmethod
    def of(cls, context: RunContext, view: View, flagged: Array, base_rate: float) -> "Earnings":
        """The sums over these rows."""
        cost, value = prices(context, view)
        worth, everyone = value * view.y - cost, np.zeros(len(view.y), np.intp)
        without_a_model = (base_rate * value > cost) * worth
        means = partial(context.means, everyone, rows=view.rows, groups=1, with_skew=True)
        return cls(means(flagged * worth), means(flagged * worth - without_a_model))

    def limits(self, level: float, around: float) -> dict[str, Any]:
        """The intervals of both totals as a `Decision` has them, for a net value of `around`."""
        (net,), (gain,) = (group_measures(each, level, are_rates=False) for each in (self.net, self.gain))
        ends = {"low": net.low, "high": net.high, "gain_low": gain.low, "gain_high": gain.high}
        weight, shift = float(self.net.weight[0]), around - float(self.net.totals[0])
        return {name: end * weight + shift for name, end in ends.items() if end is not None}


@dataclass(frozen=True)
class CostSums(Additive):
    """What one model's flags cost and earn, summed over the rows."""

    earnings: Earnings
    flagged: float
    cost: float
    value: Array  # of the negatives and of the positives
    caught: float  # the value of the positives that are flagged
    priced: Array  # the weight of the negatives and of the positives that have a value
    others: Array  # the weight flagged and its net: at the operating threshold, and with each other cost
    gains: Array  # by fold, step between the cuts, and outcome
    counts: Array  # by step and outcome
    by_score: ScoreHistogram | None  # gains as positive weight, and losses as negative

    @classmethod
    def of(cls, context: RunContext, view: View, cuts: Array, base_rate: float) -> "CostSums":
        """`cuts` are the stored scores between which thresholds are cross-fitted."""
        rows, outcome = view.rows, view.y.astype(np.intp)
        cost, value = prices(context, view)
        flagged, worth = _flagged(context, view, 1), value * outcome - cost
        rules = [(view.predicted, 1.0)]
        rules += [(_flagged(context, view, factor), factor) for factor in COST_FACTORS]
        others = [[rows.total(own), rows.total(own * (value * outcome - by * cost))] for own, by in rules]
        step = np.searchsorted(cuts, view.score) if len(cuts) else 0
        cell, cells = step * 2 + outcome, (len(cuts) + 1) * 2
        # Clusters must stay whole, so they are dealt into folds now. Other rows are dealt afterwards.
        fold, folds = (0, 1) if rows.cluster is None else (rows.cluster % FOLDS, FOLDS)
        by_score = None
        if len(cuts) and context.options.price_columns:
            binning = Binning(context.budget.bins) if context.budget.bins else None
            stakes = rows.weighted(np.abs(worth) + 1e-300)
            by_score = ScoreHistogram.of(view.score, worth > 0, stakes, binning)
        return cls(
            earnings=Earnings.of(context, view, flagged, base_rate),
            flagged=float(rows.total(flagged)),
            cost=float(rows.total(cost)),
            value=np.bincount(outcome, rows.weighted(value), 2),
            caught=float(rows.total(flagged * value * outcome)),
            priced=np.bincount(outcome, rows.weighted(value > 0), 2),
            others=np.array(others),
            gains=np.bincount(fold * cells + cell, rows.weighted(worth), folds * cells).reshape(folds, -1, 2),
            counts=np.bincount(cell, rows.informative, cells).reshape(-1, 2) * 1.0,
            by_score=by_score,
        )


# --- What acting earns by the rule that costs imply, and at the best threshold observed.


def _decide(scope: ModelScope) -> Question[Update]:
    cuts = cuts_to_try(scope.histogram(1)) if scope.has_histogram(1) else np.empty(0)
    context, index, base_rate = scope.context, scope.index, scope.summary.outcomes.positive_rate
    sums: CostSums = yield lambda views: CostSums.of(context, views[index], cuts, base_rate)
    _refuse_a_value_known_afterwards(scope, sums)
    decision = _by_the_rule(scope, sums)
    if not scope.has_histogram(1):
        decision = replace(decision, reason="predicted classes leave no threshold to choose")
        return lambda model: DECISION.into(model, decision)

    flagged, net = sums.others[0].tolist()
    operating = Choice(decision.cost, scope.model.threshold, flagged / scope.summary.outcomes.total, net)
    best, value = _best_observed(scope, sums, decision), cross_fitted_value(sums.gains, sums.counts)
    decision = replace(decision, operating=operating, best_observed=best, cross_fitted_value=value)
    if decision.net_value is None:
        line = -math.inf if best.threshold is None else scope.model.cut(best.threshold)
        at_best = yield lambda views: Earnings.of(context, views[index], views[index].score > line, base_rate)
        decision = replace(decision, **at_best.limits(context.level, around=value))

    def update(model: ModelResult) -> ModelResult:
        assert model.curve  # the ranking's update comes earlier
        by_threshold = _net_by_threshold(scope, sums, model.curve)
        return DECISION.into(model, replace(decision, net_by_threshold=by_threshold))

    return update


def _refuse_a_value_known_afterwards(scope: ModelScope, sums: CostSums) -> None:
    """A rule that reads an amount lost would flag just the positives, and seem to earn a fortune."""
    column, weights = scope.context.options.price_columns.get("value"), scope.summary.outcomes.weight
    of_negatives, of_positives = safe_divide(sums.priced, weights).clip(max=1)
    if column and of_negatives < of_positives / 10:
        raise InputError(
            f"--value {quoted(column)} is 0 or blank for the negatives, so it gives the outcome away. "
            "Give what each row would be worth if it were positive, such as the amount at stake."
        )


def _by_the_rule(scope: ModelScope, sums: CostSums) -> Decision:
    """What the rule that costs imply earns. Scores that only rank have no such rule."""
    context, outcomes = scope.context, scope.summary.outcomes
    of_negatives, of_positives = sums.value.tolist()
    if constant := context.options.constant_prices:
        cost, value = constant
        flag_all = value * float(outcomes.weight[1]) - cost * outcomes.total
    else:
        cost, value = sums.cost / outcomes.total, (of_negatives + of_positives) / outcomes.total
        flag_all = of_positives - sums.cost
    net_value = float(sums.earnings.net.totals[0])
    no_model = net_value - float(sums.earnings.gain.totals[0])
    blank = Decision(cost, value, None, None, None, None, None, flag_all)
    blank = replace(blank, by_row=constant is None, net_value_no_model=no_model)
    if scope.has_histogram(1) and not scope.model.gives_probabilities:
        return replace(blank, reason="costs imply a threshold only for probabilities")

    def threshold(at_cost: float) -> Number:
        is_implied = constant and scope.model.gives_probabilities
        return implied_threshold(context, at_cost, value) if is_implied else None

    others = [
        Choice(cost * factor, threshold(cost * factor), flagged / outcomes.total, net)
        for factor, (flagged, net) in zip(COST_FACTORS, sums.others[1:].tolist(), strict=True)
    ]
    limits = sums.earnings.limits(context.level, around=net_value)
    return replace(
        blank,
        threshold=threshold(cost),
        flagged_share=sums.flagged / outcomes.total,
        net_value=net_value,
        other_costs=tuple(others) if scope.model.gives_probabilities else (),
        reason=None if limits else NO_INTERVAL,
        value_recall=share(sums.caught, of_positives),
        **limits,
    )


def _best_observed(scope: ModelScope, sums: CostSums, decision: Decision) -> Choice:
    """Find the threshold that earns most, trying every score."""
    rows = searched = scope.histogram(1)
    earnings = rows.tp * (decision.value - decision.cost) - rows.fp * decision.cost
    if sums.by_score is not None:
        searched, earnings = sums.by_score, sums.by_score.tp - sums.by_score.fp
    best = int(best_of(earnings))
    if not best:
        return Choice(decision.cost, None, 1.0, decision.net_value_flag_all, "every row is flagged")
    threshold = threshold_over(searched, best - 1, scope.model)
    flagged = sum(rows.above(scope.model.cut(threshold)))
    return Choice(decision.cost, threshold, flagged / rows.weight, float(earnings[best]))


def _net_by_threshold(scope: ModelScope, sums: CostSums, curve: Curve) -> tuple[tuple[float, float], ...]:
    """With one cost and one value, the curve's counts give this."""
    if sums.by_score is None:
        return ()
    totals = (sums.by_score.above(scope.model.cut(threshold)) for threshold in curve.threshold)
    return tuple((at, gains - losses) for at, (gains, losses) in zip(curve.threshold, totals, strict=True))


# --- Whether acting pays, for the first screen and the section's lead.

QUESTION = "Does acting on it pay?"


def searched_rule(page: Page, model: ModelResult) -> Choice | None:
    """The best rule observed, where cost over value cannot be trusted as the threshold."""
    is_doubtful = model.score_kind == "rank" or page.finding("miscalibrated", model)
    return DECISION.present_in(model).best_observed if is_doubtful else None


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Does acting on it pay, and by which rule?"""
    decision = DECISION.present_in(model)
    no_model = (decision.net_value_no_model or 0) if decision.by_row else max(decision.net_value_flag_all, 0)
    without = f"without a model the best is {_sum(page, no_model)}"
    if "threshold" in page.options and decision.operating and decision.operating.net_value < no_model:
        without += f", and the given threshold nets only {_sum(page, decision.operating.net_value)}"
    if decision.net_value is None:
        assert decision.best_observed
        rule = sentence(_rule(page, model, decision.best_observed))
        evidence = f"{rule} gains about {_sum(page, decision.cross_fitted_value)}; {without}"
        earned = Measure(decision.cross_fitted_value, decision.low, decision.high)
        if (decision.gain_low or 0) > 0 and model.metrics["roc_auc"].verdict == "better":
            yield Answer(QUESTION, "Probably", "mixed", evidence, measure=earned)
        else:
            yield Answer(QUESTION, "Cannot tell yet", "unknown", evidence, measure=earned)
        return

    rule, yes = "Acting on its flags", "Yes"
    if decision.threshold is not None:
        line = f"a {100 * decision.threshold:.4g}% chance"
        rule = f"Acting {direction_of(page).above} {cut(model, decision.threshold, line)}"
        yes = f"Yes, {direction_of(page).above} {line}"
    elif model.curve:
        rule, yes = "Acting where a row's chance times its value is over the cost", "Yes, row by row"
    evidence = f"{rule} gains {_sum(page, decision.net_value)} on these rows; {without}"
    if decision.by_row and decision.best_observed and decision.best_observed.net_value <= no_model:
        evidence += ", which no single threshold beats"
    best, searched = searched_rule(page, model), decision.cross_fitted_value or 0
    if best and decision.high is not None and searched > max(decision.high, no_model):
        evidence += f". {sentence(_rule(page, model, best))} would gain about {_sum(page, searched)}"
    earned = Measure(decision.net_value, decision.low, decision.high)
    answer = partial(Answer, QUESTION, evidence=evidence, measure=earned)
    has_evidence = page.data.events >= EVENTS_FOR_A_VERDICT
    if has_evidence and decision.gain_low is not None and decision.gain_low > 0:
        yield answer(yes, "good")
    elif has_evidence and decision.gain_high is not None and decision.gain_high <= 0:
        yield answer("No" if decision.threshold is None else "Not at this threshold", "bad")
    else:
        yield answer("Cannot tell yet", "unknown")


def _sum(page: Page, value: float | None) -> str:
    return page.money(count(value))


def lead(page: Page, model: ModelResult) -> str:
    """What the implied threshold earns, and the searched one where that is in doubt."""
    decision, said = DECISION.present_in(model), []
    doubt = "The scores are not probabilities, so costs imply no threshold"
    if decision.net_value is not None:
        doubt, how = "That rule assumes calibration, which fails here", "Acting on the predicted classes"
        if decision.threshold is not None:
            how = f"Costs imply a threshold of {cut(model, decision.threshold)}, which"
        elif model.curve:
            how = "Acting wherever probability times value is over the cost"
        nets = _sum(page, decision.net_value)
        said.append(f"{how} flags {percent(decision.flagged_share)} of rows and nets {nets}.")
        if decision.by_row:
            said.append(f"It catches {percent(decision.value_recall)} of the positives' value.")
    if best := searched_rule(page, model):
        kind = "single threshold" if decision.by_row else "rule"
        said.append(
            f"{doubt}; the best {kind} on these rows is {_rule(page, model, best)}, "
            f"worth about {_sum(page, decision.cross_fitted_value)} on rows not used to choose it."
        )
    return page.about(model, " ".join(said))


def _rule(page: Page, model: ModelResult, choice: Choice) -> str:
    if choice.threshold is None:
        return "flagging all"
    return f"flagging {direction_of(page).above} {cut(model, choice.threshold)}"


# --- The section "Costs".


def build_section(page: Page) -> Section:
    """What each rule earns, and net value across thresholds."""
    decision = DECISION.present_in(page.models[0])
    assumed = (
        f"Assumed: each flag costs {_price(page, 'cost')}, each right flag is worth {_price(page, 'value')}, "
        "a missed positive costs nothing further, and there is capacity for every flag. "
        "Values are totals over these rows."
    )
    header = ["Rule", "Threshold", "Share flagged", "Flags", "Net value"]
    note = "A list can break even overall and still lose money on its lower end."
    if decision.net_value is not None and decision.low is not None:
        note = f"Under the first net value is its {page.interval}. {note}"
    table = page.by_model("What each rule earns", header, "lnnnn", lambda model: _rows(page, model), note)
    blocks: list[Block] = [text(assumed), table]
    if threshold_curves(page):
        blocks.append(Figures([_chart(page, decision)]))
    return Section("costs", "Costs", page.each(lead), blocks)


def _price(page: Page, option: str) -> str:
    given = page.options[option]
    return f"its {named(given)}" if isinstance(given, str) else page.money(plain(given))


def _rows(page: Page, model: ModelResult) -> Iterator[Row]:
    decision = DECISION.present_in(model)
    cost = decision.cost

    def row(name: str, choice: Choice, note: str = "") -> Row:
        at = choice.threshold
        threshold = Cell("") if at is None else Cell(plain(at), score_note(model, at))
        flags, net = count(choice.flagged_share * page.data.weight), Cell(_sum(page, choice.net_value), note)
        return [name, threshold, percent(choice.flagged_share), flags, net]

    if decision.net_value is not None:
        own = Choice(cost, decision.threshold, decision.flagged_share or 0, decision.net_value)
        name = direction_of(page).cost_rule if model.curve else "Flag as predicted"
        if decision.by_row and model.curve:
            name = "Flag where probability × value > cost"
        yield row(name, own, between(decision.low, decision.high, partial(_sum, page)))
    if decision.operating and decision.operating.threshold != decision.threshold:
        yield row("The operating threshold", decision.operating)
    if best := decision.best_observed if decision.by_row else searched_rule(page, model):
        name = "Best single threshold" if decision.by_row else "Best observed"
        yield row(name, best, labelled("cross-fitted", _sum(page, decision.cross_fitted_value)))
    if decision.by_row:
        no_model = _sum(page, decision.net_value_no_model)
        yield ["No model: flag where base rate × value > cost", "", "", "", no_model]
    yield row("Flag all", Choice(cost, None, flagged_share=1, net_value=decision.net_value_flag_all))
    yield row("Flag none", Choice(cost, None, flagged_share=0, net_value=0))
    for choice in decision.other_costs:
        other = f"{page.money(plain(choice.cost))} instead"
        if isinstance(page.options["cost"], str):
            other = "twice as much" if choice.cost > cost else "half as much"
        yield row(f"If a flag cost {other}", choice)


def _chart(page: Page, decision: Decision) -> Chart:
    # Scores that only rank share no axis, so just the first is drawn.
    drawn_curves, (start, end) = threshold_curves(page)[:1], (-math.inf, math.inf)
    if probability_curves(page):
        drawn_curves, direction = probability_curves(page), direction_of(page)
        implied = 0 if decision.threshold is None else direction.mirrored(decision.threshold)
        start, end = direction.up_to(max(thresholds.useful_range(page), implied * 1.05))
    lines, marks = [], []
    for drawn in drawn_curves:
        points = [(threshold, tp, fp) for threshold, tp, fp in drawn.points() if start <= threshold <= end]
        points = points or drawn.points()  # Pooling may have left none in that range.
        nets = [net_value(tp, fp, cost=decision.cost, value=decision.value) for _, tp, fp in points]
        across = [threshold for threshold, _, _ in points]
        own = DECISION.present_in(drawn.model)
        if own.by_row:
            nets = [net for threshold, net in own.net_by_threshold if threshold in across]
        lines.append(Series(across, nets, page.label(drawn.model, "Model"), model=drawn.number))
        if own.by_row and own.net_value is not None:
            span = [across[0], across[-1]]
            marks.append(Series(span, [own.net_value] * 2, model=drawn.number, style="dashed"))
        else:
            marks.append(Series([own.threshold], [own.net_value], model=drawn.number, style="dots"))

    flag_all = decision.net_value_flag_all
    values = [net or 0 for line in lines + marks * decision.by_row for net in line.y]
    top = max(*values, flag_all, 0)
    bottom = max(min(*values, flag_all, 0), -top) if top else min(values)
    margin = (top - bottom) * 0.08 or 1
    ends = [lines[0].x[0], lines[0].x[-1]]
    references = [Series(ends, [0, 0], "Flag none")]
    if flag_all >= bottom:
        references.append(Series(ends, [flag_all, flag_all], "Flag all", style="dashed"))
    caption = (
        "What each threshold would have earned on these rows. "
        "A flat top means the exact choice matters little."
    )
    if decision.threshold is not None:
        caption += " A dot marks the threshold that costs imply."
    elif decision.by_row and decision.net_value is not None:
        caption += (
            " The level line in a model's colour is the rule that weighs each row's own value and cost."
        )
    return Chart(
        "Net value by threshold",
        caption,
        x=Axis("Threshold"),
        y=Axis(f"Net value {page.money('')}".strip(), limits=(bottom - margin, top + margin)),
        series=[*references, *lines, *marks],
        name="costs",
    )


# --- The question as a whole.

ANALYSIS = Analysis(
    name="costs",
    ask=asking(_decide, given="cost"),
    applies=lambda result: "cost" in result.run.options,
    answers=answers,
    section=build_section,
)
