"""What happens when the rows above a threshold are acted on?"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import NamedTuple

from evalreport.analyses.baseline import reference_table
from evalreport.common.errors import InputError, quoted
from evalreport.common.wording import UNDEFINED, count, decimal, named, percent, plain, rough_percent
from evalreport.core.first_pass import first_count, refine
from evalreport.core.page import GuideReading, Page, Row, description
from evalreport.core.summaries import HistogramRequest
from evalreport.core.task import ModelScope, RunContext
from evalreport.engines import Engine, Job
from evalreport.report.document import Axis, Block, Cell, Chart, Figures, Section, Series, Table
from evalreport.result import Answer, Curve, ModelResult, Threshold
from evalreport.stats import estimators
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.rows import Model
from evalreport.stats.summary import Summary
from evalreport.tasks import classification
from evalreport.tasks.binary import metrics
from evalreport.tasks.binary.metrics import break_even, cut, direction_for, direction_of, net_benefit
from evalreport.tasks.classification import HUNDREDTHS, can_be_drawn, notes, share, threshold_over

# --- Charts across thresholds.


class ModelCurve(NamedTuple):
    """A model that has scores, with its number among the models."""

    number: int
    model: ModelResult
    curve: Curve

    def points(self) -> list[tuple[float, float, float]]:
        """Each threshold, with the true and false positives that it flags."""
        return list(zip(self.curve.threshold, self.curve.tp, self.curve.fp, strict=True))


def threshold_curves(page: Page) -> list[ModelCurve]:
    """List the curves of the models that have scores."""
    if not can_be_drawn(page):
        return []
    return [ModelCurve(index, model, model.curve) for index, model in enumerate(page.models) if model.curve]


def probability_curves(page: Page) -> list[ModelCurve]:
    """List the curves whose thresholds are probabilities, and so share an axis."""
    return [drawn for drawn in threshold_curves(page) if drawn.model.score_kind != "rank"]


def useful_range(page: Page) -> float:
    """The highest probability worth drawing as a threshold: where few positives are left to flag."""
    reach = [
        direction_of(page).mirrored(threshold)
        for drawn in probability_curves(page)
        for threshold, tp, _ in drawn.points()
        if tp >= 0.1 * drawn.curve.positives
    ]
    return min(max([*reach, 2 * page.rate]) * 1.1, 0.95)


def trade_off(page: Page, drawn: ModelCurve) -> Chart:
    """Precision, recall and the share flagged, as one model's threshold moves."""
    points = [(threshold, tp, tp + fp) for threshold, tp, fp in drawn.points() if tp + fp]
    enough = min(10 / page.data.rows, 0.1) * page.data.weight
    across = [threshold for threshold, _, _ in points]
    precision = [tp / flagged if flagged >= enough else None for _, tp, flagged in points]
    recall = [tp / drawn.curve.positives for _, tp, _ in points]
    direction, limits = direction_of(page), None
    if drawn.model.score_kind != "rank":
        limits = direction.up_to(min(1.2 * useful_range(page), 1))
    return Chart(
        page.titled(drawn.model, "Moving the threshold"),
        f"A {direction.higher} threshold means less work and fewer positives found. "
        "Precision stops where too few rows are left.",
        x=Axis("Threshold", limits=limits),
        y=Axis("", percent=True, limits=(0, 1)),
        series=[
            Series(across, precision, "Precision", model=drawn.number),
            Series(across, recall, "Recall", model=drawn.number, style="dashed"),
            Series(across, [flagged / page.data.weight for _, _, flagged in points], "Flagged"),
        ],
        name="thresholds",
    )


def decision_curve(page: Page) -> Chart:
    """Net benefit by threshold, beside flagging all and flagging none."""
    end, rate, lines = useful_range(page), page.rate, []
    direction = direction_of(page)
    for drawn in probability_curves(page):
        points = [(at, tp, fp) for at, tp, fp in drawn.points() if direction.mirrored(at) <= end]
        across = [at for at, _, _ in points]
        benefits = [net_benefit(tp, fp, direction.mirrored(at)) / page.data.weight for at, tp, fp in points]
        lines.append(Series(across, benefits, page.label(drawn.model, "Model"), model=drawn.number))
    steps = [end * step / 100 for step in range(101)]
    benefits = [net_benefit(rate, 1 - rate, step) for step in steps]
    everyone = Series(list(map(direction.mirrored, steps)), benefits, "Flag all", style="dashed")
    return Chart(
        "Decision curve",
        "Net benefit is positives caught per row, less false alarms priced at the threshold's odds. "
        "Acting on the model helps where it lies above both grey lines.",
        x=Axis(f"Threshold ({direction.cost_over_value})", limits=direction.up_to(end)),
        y=Axis("Net benefit", limits=(-0.25 * rate, 1.1 * rate)),
        series=[everyone, Series(direction.up_to(end), [0, 0], "Flag none"), *lines],
        name="decision_curve",
    )


# --- Each model's thresholds, which must be known before its decisions can be counted.

DEFAULT_THRESHOLDS = (0.5, 0.3, 0.2, 0.1)
RANK_SHARES = (0.1, 0.2, 0.3, 0.5)


def prepare(context: RunContext, engine: Engine) -> RunContext:
    """Settle each model's thresholds. The first is the one at which it decides."""
    options = context.options
    if isinstance(options.baseline, str):
        raise InputError(
            f"--baseline is the training positive rate here, and cannot be {quoted(options.baseline)}. "
            "To compare with another model's column, give that as the first --score."
        )
    if options.baseline is not None and not 0 < options.baseline < 1:
        raise InputError(
            f"--baseline is the training positive rate, between 0 and 1, not {options.baseline:g}."
        )
    classification.require_a_scale(options, context.models, lambda model: model.kind != "label", "scores")
    if any(model.gives_probabilities for model in context.models):
        classification.require_probabilities(options.threshold)
    implied = [break_even(*options.constant_prices)] if options.constant_prices else []
    defaults = map(direction_for(options).mirrored, [*implied, *DEFAULT_THRESHOLDS])
    usual = tuple(dict.fromkeys(options.threshold or defaults))
    of_ranks = {} if options.threshold else _thresholds_of_ranks(context, engine)
    models, chosen = [], []
    for index, model in enumerate(context.models):
        own = () if model.kind == "label" else of_ranks.get(index, usual)
        chosen.append(own)
        models.append(replace(model, threshold=own[0]) if own else model)
    return replace(context, models=models, thresholds=chosen)


def exact_thresholds(context: RunContext, index: int) -> list[float]:
    """Those of the table, and for probabilities, every hundredth and those that costs imply."""
    exact = list(context.thresholds[index])
    if context.models[index].kind == "rank":
        return exact
    exact += HUNDREDTHS
    if context.options.constant_prices:
        cost, value = context.options.constant_prices
        exact += [implied_threshold(context, cost * factor, value) for factor in (1, *metrics.COST_FACTORS)]
    return exact


def implied_threshold(context: RunContext, cost: float, value: float) -> float:
    """The threshold beyond which a flag pays, if the probabilities are right."""
    return direction_for(context.options).mirrored(min(break_even(cost, value), 1.0))


def score_request(index: int, *, gives_quantiles: bool) -> HistogramRequest:
    """The histogram of one model's scores."""
    return HistogramRequest(
        key=(index, 1),
        score=estimators.score,
        hit=lambda view: view.y == 1,
        gives_roc_auc=True,
        gives_average_precision=True,
        gives_ks=True,
        gives_quantiles=gives_quantiles,
    )


def _thresholds_of_ranks(context: RunContext, engine: Engine) -> dict[int, tuple[float, ...]]:
    """Scores that only rank have no natural thresholds, so a pass finds those that flag fixed shares."""
    ranks = [index for index, model in enumerate(context.models) if model.kind == "rank"]
    if not ranks:
        return {}
    context = replace(context, budget=engine.budget(1, len(ranks)))
    requests = [score_request(index, gives_quantiles=True) for index in ranks]

    def job() -> Job[dict[int, tuple[float, ...]]]:
        first = yield first_count(context, requests)
        histograms, _ = yield from refine(context, requests, first)
        return {index: _at_fixed_shares(histograms[index, 1], context.models[index]) for index in ranks}

    return engine.run({None: job()}).get(None, {})


def _at_fixed_shares(histogram: ScoreHistogram, model: Model) -> tuple[float, ...]:
    if not len(histogram):
        return ()
    highest = max(len(histogram) - 2, 0)  # so that something is flagged
    ends = [min(histogram.reaching((1 - share) * histogram.weight), highest) for share in RANK_SHARES]
    return tuple(dict.fromkeys(threshold_over(histogram, end, model) for end in ends))


# --- The threshold table.


def derive(scope: ModelScope, model: ModelResult) -> ModelResult:
    """Predicted classes give one row, and scores a row for each threshold."""
    if not scope.in_detail:
        return model
    if not scope.has_histogram(1):
        return replace(model, thresholds=(_as_predicted(scope.summary),))
    histogram, table = scope.histogram(1), []
    positives, negatives = histogram.above(-math.inf)
    for threshold in scope.context.thresholds[scope.index]:
        tp, fp = histogram.above(scope.model.cut(threshold))
        chance = direction_for(scope.context.options).mirrored(threshold)
        has_odds = scope.model.gives_probabilities and chance < 1
        benefit = net_benefit(tp, fp, chance) / (positives + negatives) if has_odds else None
        table.append(_row(threshold, tp, fp, positives, negatives, benefit))
    return replace(model, thresholds=tuple(table))


def _as_predicted(summary: Summary) -> Threshold:
    assert summary.confusion is not None
    negatives, positives = summary.outcomes.weight.tolist()
    tp, flagged = float(summary.confusion.right[1]), float(summary.confusion.predicted[1])
    return _row(None, tp, max(flagged - tp, 0.0), positives, negatives, benefit=None)


def _row(
    threshold: float | None, tp: float, fp: float, positives: float, negatives: float, benefit: float | None
) -> Threshold:
    weight, fn, tn = positives + negatives, max(positives - tp, 0.0), max(negatives - fp, 0.0)
    gaps = {
        "no row is flagged": not tp + fp,
        "no row is positive": not positives,
        "no row is negative": not negatives,
        "net benefit needs a probability threshold under 1": benefit is None,
    }
    return Threshold(
        threshold,
        flagged_share=(tp + fp) / weight,
        accuracy=(tp + tn) / weight,
        precision=share(tp, tp + fp),
        recall=share(tp, positives),
        specificity=share(tn, negatives),
        f1=share(2 * tp, tp + fp + positives),
        tp=tp,
        fp=fp,
        fn=fn,
        tn=tn,
        net_benefit=benefit,
        reason="; ".join(gap for gap, applies in gaps.items() if applies) or None,
    )


# --- What the operating threshold does, for the first screen and the section's lead.


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """What if we act at the operating threshold?"""
    row, question = model.thresholds[0], "What if we act on its flags?"
    if row.threshold is not None:
        line = f"a score of {plain(row.threshold)}"
        if model.score_kind != "rank":
            line = cut(model, row.threshold, f"a {100 * row.threshold:.4g}% chance")
        question = f"What if we act {direction_of(page).above} {line}?"
    flags = f"{rough_percent(row.flagged_share)} of the rows" if row.flagged_share else "No row"
    precision = replace(model.metrics["precision"], baseline=page.rate)  # which flags at random would have
    yield description(question, flags, _catch(page, row), precision)


def net_benefit_reading(page: Page, model: ModelResult) -> GuideReading:
    """For the guide: net benefit, against the better of flagging all and flagging none."""
    row = model.thresholds[0]
    if row.net_benefit is None or row.threshold is None:
        return GuideReading("Net benefit", UNDEFINED, UNDEFINED)
    flag_all = net_benefit(page.rate, 1 - page.rate, direction_of(page).mirrored(row.threshold))
    name = f"Net benefit at {plain(row.threshold)}"
    return GuideReading(name, decimal(row.net_benefit), decimal(max(flag_all, 0)))


def _lead(page: Page, model: ModelResult) -> str:
    """Say how many rows the operating threshold flags, and what the flags catch."""
    row, subject = model.thresholds[0], page.subject(model)
    where = "" if row.threshold is None else f" at a threshold of {cut(model, row.threshold)}"
    if row.precision is None:
        return f"{subject} flags no row{where}."
    return f"{subject} flags {percent(row.flagged_share)} of rows{where}: {_catch(page, row)}."


def _catch(page: Page, row: Threshold) -> str:
    if row.precision is None and row.threshold is None:
        return "Every row is predicted negative"
    if row.precision is None:
        direction = direction_of(page)
        return f"No row scores that {direction.high}; choose a {direction.lower} threshold"
    said = f"{rough_percent(row.precision)} of those are positives"
    if row.recall is not None:
        said += f", and they are {rough_percent(row.recall)} of all the positives"
    return said


# --- The section "Thresholds".


def build_section(page: Page, explorer: Callable[[Page], Block]) -> Section:
    """The tables, and for scores, the slider and the charts."""
    blocks: list[Block] = [_table(page), *page.of_the_others(_table), *notes(page), _confusion(page)]
    blocks += reference_table(page, "MCC and kappa", ["mcc", "kappa"])
    lead = page.each(_lead)
    if threshold_curves(page):
        lead += " The threshold is a business choice, not a property of the model."
        blocks.append(explorer(page))
        if figures := list(_charts(page)):
            blocks.append(Figures(figures))
    return Section("thresholds", "Thresholds", lead, blocks)


def _table(page: Page) -> Table:
    in_units = any(map(metrics.has_other_units, page.models))

    def rows(model: ModelResult) -> Iterator[Row]:
        for row in sorted(model.thresholds, key=lambda row: row.threshold or 0):
            threshold = Cell("as given")
            if row.threshold is not None:
                threshold = Cell(plain(row.threshold), "in use" if row is model.thresholds[0] else "")
            rates = map(decimal, (row.flagged_share, row.precision, row.recall, row.specificity, row.f1))
            counts = map(count, (row.tp, row.fp, row.fn, row.tn))
            score = None if row.threshold is None else metrics.in_the_file(model, row.threshold)
            own = [plain(score)] if in_units else []
            yield [threshold, *own, *rates, *counts]

    header = ["Threshold", "Flagged", "Precision", "Recall", "Specificity", "F1", "TP", "FP", "FN", "TN"]
    if in_units:
        header.insert(1, "Score in the file")
    as_weights = ", all as sums of weights" if page.weighted else ""
    note = (
        f"A row is flagged when its {'probability' if in_units else 'score'} "
        f"is {direction_of(page).over} the threshold. "
        "TP and FP are right and wrong flags; FN are missed positives, "
        f"and TN negatives left alone{as_weights}."
    )
    if any(model.score_kind == "rank" for model in page.models) and "threshold" not in page.options:
        note += " For scores that only rank, the thresholds flag about the top 10%, 20%, 30% and 50%."
    return page.by_model("Threshold table", header, "n" * len(header), rows, note)


def _confusion(page: Page) -> Table:
    negative, positive = page.data.classes

    def rows(model: ModelResult) -> list[Row]:
        row = model.thresholds[0]
        return [
            [named(positive), Cell(count(row.tp), "caught"), Cell(count(row.fn), "missed")],
            [named(negative), Cell(count(row.fp), "false alarms"), Cell(count(row.tn), "rightly left")],
        ]

    caption = "Confusion matrix"
    threshold, *others = set(map(page.task.operating_threshold, page.models))
    if others:
        caption += " at the first threshold"
    elif threshold is not None:
        caption += f" at {plain(threshold)}"
    header = ["Actual", "Flagged", "Not flagged"]
    return page.by_model(caption, header, "lnn", rows, is_reference=page.several)


def _charts(page: Page) -> Iterator[Chart]:
    if not 0 < page.rate < 1:
        return
    curves = threshold_curves(page)
    best = page.best_of([drawn.model for drawn in curves])
    yield from (trade_off(page, drawn) for drawn in curves if drawn.model is best and any(drawn.curve.tp))
    if probability_curves(page):
        yield decision_curve(page)
