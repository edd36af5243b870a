"""The threshold explorer of the HTML page, which holds every threshold that the report recommends."""

from dataclasses import replace

from evalreport.core.analysis import Analysis
from evalreport.core.page import Page
from evalreport.report.document import Explorer, Section
from evalreport.result import Curve, ModelResult
from evalreport.tasks.binary import thresholds
from evalreport.tasks.binary.costs import DECISION
from evalreport.tasks.binary.metrics import direction_of
from evalreport.tasks.binary.targets import TARGETS
from evalreport.tasks.binary.thresholds import answers, derive, threshold_curves


def _with_recommended(page: Page, model: ModelResult, curve: Curve) -> Curve:
    """The curve with each threshold that a table names. Those tables give its exact counts away already."""
    points = {at: (tp, fp) for at, tp, fp in zip(curve.threshold, curve.tp, curve.fp, strict=True)}
    points |= {
        row.threshold: (row.tp or 0, row.fp or 0) for row in model.thresholds if row.threshold is not None
    }
    for target in TARGETS.of(model):
        if target.threshold is not None and target.recall is not None and target.specificity is not None:
            false_alarms = (1 - target.specificity) * curve.negatives
            points[target.threshold] = target.recall * curve.positives, false_alarms
    if (decision := DECISION.of(model)) and not decision.by_row:
        for rule in (decision, decision.best_observed):
            if rule and rule.threshold is not None and rule.net_value is not None:
                flagged = (rule.flagged_share or 0) * page.data.weight
                caught = (rule.net_value + decision.cost * flagged) / decision.value
                points.setdefault(rule.threshold, (caught, flagged - caught))
    in_order = sorted(points, reverse=curve.threshold[0] > curve.threshold[-1])
    tp, fp = zip(*(points[threshold] for threshold in in_order), strict=True)
    return replace(curve, threshold=tuple(in_order), tp=tp, fp=fp)


def _explorer(page: Page) -> Explorer:
    curves = threshold_curves(page)
    models = [drawn.model for drawn in curves]
    cost, value = page.options.get("cost"), page.options.get("value")
    if isinstance(cost, str) or isinstance(value, str):  # a column gives each row a price of its own
        cost = value = None
    complete = [_with_recommended(page, model, curve) for _, model, curve in curves]
    has_ranks = any(model.score_kind == "rank" for model in models)
    return Explorer(
        names=[model.name for _, model, _ in curves],
        curves=complete,
        starts=list(map(_start, models, complete)),
        cost=cost,
        value=value,
        flagged_side=f"{'scores' if has_ranks else 'probabilities'} {direction_of(page).over}",
        opens_on=models.index(page.best_of(models)),
        share_a_scale=not has_ranks,
    )


def _start(model: ModelResult, curve: Curve) -> int:
    """The point nearest to the operating threshold, which pooling may have left off the curve."""
    distances = [abs(point - (model.thresholds[0].threshold or 0)) for point in curve.threshold]
    return distances.index(min(distances))


def build_section(page: Page) -> Section:
    """The section "Thresholds", with the explorer between its tables and its charts."""
    return thresholds.build_section(page, _explorer)


THRESHOLDS = Analysis(name="thresholds", derive=derive, answers=answers, section=build_section)
