"""Which threshold pays?"""

from collections.abc import Iterator

from evalreport.common.wording import count, percent, plain
from evalreport.metrics import EVENTS_FOR_A_VERDICT
from evalreport.report.document import Axis, Block, Cell, Chart, Figures, Section, Series, text
from evalreport.report.page import Answer, Page, between
from evalreport.report.sections.thresholds import probability_curves, useful_range
from evalreport.result import Choice, Decision, ModelResult


def _doubtful(page: Page, model: ModelResult) -> bool:
    """Whether cost over value cannot be trusted as the threshold."""
    return model.score_kind == "rank" or page.finding("miscalibrated", model) is not None


def _rule(threshold: float | None) -> str:
    return "flagging all" if threshold is None else f"flagging above {plain(threshold)}"


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    if not (decision := model.decision):
        return
    question, rival = "Does acting on it pay?", max(decision.net_value_flag_all, 0)
    others = f"flagging all nets {count(decision.net_value_flag_all)}"
    if decision.net_value is None:
        assert decision.best_observed
        evidence = (
            f"About {count(decision.cross_fitted_value)} by {_rule(decision.best_observed.threshold)}; "
            f"{others}"
        )
        pays = (decision.cross_fitted_value or 0) > rival and model.metrics["roc_auc"].verdict == "better"
        yield Answer(question, "Probably" if pays else "Cannot tell yet", evidence, "care")
        return
    where = "" if decision.threshold is None else f" at {plain(decision.threshold)}, which the costs imply"
    evidence = f"Nets {count(decision.net_value)}{where}; {others}"
    if decision.gain_low is None or decision.gain_high is None or page.data.events < EVENTS_FOR_A_VERDICT:
        yield Answer(question, "Cannot tell yet", evidence, "care")
    elif decision.gain_low > 0:
        yield Answer(question, "Yes", evidence, "good")
    elif decision.gain_high <= 0:
        yield Answer(question, "Not at this threshold" if model.curve else "No", evidence, "bad")
    else:
        yield Answer(question, "Cannot tell yet", evidence, "care")


def _lead(page: Page, model: ModelResult) -> str:
    decision, said = model.decision, ""
    assert decision
    if decision.net_value is not None:
        how = (
            "Acting on the predicted classes"
            if decision.threshold is None
            else f"Costs imply a threshold of {plain(decision.threshold)}, which"
        )
        said = f"{how} flags {percent(decision.flagged_share)} of rows and nets {count(decision.net_value)}. "
    if _doubtful(page, model) and (best := decision.best_observed):
        why = (
            "The scores are not probabilities, so costs imply no threshold"
            if decision.net_value is None
            else "That rule assumes calibration, which fails here"
        )
        said += (
            f"{why}; the best rule on these rows is {_rule(best.threshold)}, "
            f"worth about {count(decision.cross_fitted_value)} on rows not used to choose it."
        )
    return page.about(model, said.strip())


def _rows(page: Page, model: ModelResult) -> Iterator[list[Cell | str]]:
    decision = model.decision
    assert decision

    def row(name: str, choice: Choice, note: str = "") -> list[Cell | str]:
        threshold = "" if choice.threshold is None else plain(choice.threshold)
        return [
            name,
            threshold,
            percent(choice.flagged_share),
            count(choice.flagged_share * page.data.weight),
            Cell(count(choice.net_value), note),
        ]

    if decision.net_value is not None:
        own = Choice(decision.cost, decision.threshold, decision.flagged_share or 0, decision.net_value)
        yield row(
            "Flag above cost/value" if model.curve else "Flag as predicted",
            own,
            between(decision.low, decision.high, count),
        )
    first = model.thresholds[0]
    if model.curve and first.threshold != decision.threshold:
        tp, fp = first.tp or 0, first.fp or 0
        net = decision.value * tp - decision.cost * (tp + fp)
        yield row("The operating threshold", Choice(decision.cost, first.threshold, first.flagged_share, net))
    if _doubtful(page, model) and decision.best_observed:
        yield row(
            "Best observed", decision.best_observed, f"cross-fitted {count(decision.cross_fitted_value)}"
        )
    yield row("Flag all", Choice(decision.cost, None, 1, decision.net_value_flag_all))
    yield row("Flag none", Choice(decision.cost, None, 0, 0))
    for choice in decision.other_costs:
        yield row(f"If a flag cost {plain(choice.cost)} instead", choice)


def _chart(page: Page, decision: Decision) -> Chart:
    curves = probability_curves(page) or [(i, m, m.curve) for i, m in enumerate(page.models) if m.curve][:1]
    end = (
        max(useful_range(page), (decision.threshold or 0) * 1.05)
        if probability_curves(page)
        else float("inf")
    )
    lines, marks = [], []
    for index, model, curve in curves:
        points = [
            (t, decision.value * tp - decision.cost * (tp + fp))
            for t, tp, fp in zip(curve.threshold, curve.tp, curve.fp, strict=True)
            if t <= end
        ]
        lines.append(
            Series([t for t, _ in points], [net for _, net in points], page.label(model, "Model"), index)
        )
        if model.decision:
            marks.append(Series([model.decision.threshold], [model.decision.net_value], "", index, "dots"))
    values = [y or 0 for line in lines for y in line.y]
    top, across = max(*values, decision.net_value_flag_all, 0), [lines[0].x[0], lines[0].x[-1]]
    bottom = max(min(*values, decision.net_value_flag_all, 0), -top) if top else min(values)
    margin = (top - bottom) * 0.08 or 1
    references = [Series(across, [0, 0], "Flag none")]
    if decision.net_value_flag_all >= bottom:
        references.append(Series(across, [decision.net_value_flag_all] * 2, "Flag all", style="dashed"))
    caption = (
        "What each threshold would have earned on these rows. "
        "A flat top means the exact choice matters little."
    )
    caption += " A dot marks the threshold that costs imply." * (decision.threshold is not None)
    return Chart(
        "Net value by threshold",
        caption,
        Axis("Threshold"),
        Axis("Net value", limits=(bottom - margin, top + margin)),
        [*references, *lines, *marks],
    )


def build(page: Page) -> Section | None:
    if not (decision := page.models[0].decision):
        return None
    header = ["Rule", "Threshold", "Share flagged", "Flags", "Net value"]
    note = (
        f"Under the first net value is its {page.interval}. " * (decision.low is not None)
        + "A list can break even overall and still lose money on its lower end."
    )
    assumed = (
        f"Assumed: each flag costs {plain(decision.cost)}, "
        f"each positive caught is worth {plain(decision.value)}, "
        "a missed positive costs nothing further, and there is capacity for every flag. "
        "Values are totals over these rows."
    )
    blocks: list[Block] = [
        text(assumed),
        page.by_model("What each rule earns", header, "lnnnn", lambda model: _rows(page, model), note),
    ]
    blocks += [Figures([_chart(page, decision)])] if any(model.curve for model in page.models) else []
    return Section("costs", "Costs", page.each(lambda model: _lead(page, model)), blocks)
