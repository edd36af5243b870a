"""What a binary model does at each threshold, and whether acting on it helps."""

from collections.abc import Iterator

from evalreport.common.wording import count, decimal, named, percent, plain
from evalreport.report.document import Axis, Block, Cell, Chart, Explorer, Figures, Section, Series, Table
from evalreport.report.page import Answer, Page
from evalreport.result import Curve, ModelResult, Threshold


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    if page.task == "binary":
        row = model.thresholds[0]
        alike = len({m.thresholds[0].threshold for m in page.featured}) == 1 and row.threshold is not None
        question = (
            f"What if we act above {plain(row.threshold)}?" if alike else "What if we act on its flags?"
        )
        yield Answer(
            question,
            f"Flags {percent(row.flagged_share)}" if row.flagged_share else "Flags nothing",
            _yield(row),
        )


def _yield(row: Threshold) -> str:
    if row.precision is None:
        return (
            "No row scores that high; choose a lower threshold"
            if row.threshold is not None
            else "Every row is predicted negative"
        )
    found = "" if row.recall is None else f"; they find {percent(row.recall)} of the positives"
    return f"{percent(row.precision)} of flags are right{found}"


def _lead(page: Page, model: ModelResult) -> str:
    row, subject = model.thresholds[0], page.subject(model)
    where = "" if row.threshold is None else f" at a threshold of {plain(row.threshold)}"
    if row.precision is None:
        return f"{subject} flags no row{where}."
    return f"{subject} flags {percent(row.flagged_share)} of rows{where}: {_yield(row)}."


def _table(page: Page) -> Table:
    def rows(model: ModelResult) -> Iterator[list[str]]:
        for row in model.thresholds:
            rates = map(decimal, (row.flagged_share, row.precision, row.recall, row.specificity, row.f1))
            yield [
                "as given" if row.threshold is None else plain(row.threshold),
                *rates,
                *map(count, (row.tp, row.fp, row.fn, row.tn)),
            ]

    header = ["Threshold", "Flagged", "Precision", "Recall", "Specificity", "F1", "TP", "FP", "FN", "TN"]
    note = (
        "A row is flagged when its score is over the threshold. "
        "TP and FP are right and wrong flags; FN are missed "
        f"positives, and TN negatives left alone{', all as sums of weights' * page.weighted}."
    )
    if (
        any(model.score_kind == "rank" for model in page.models)
        and "threshold" not in page.result.run.options
    ):
        note += " For scores that only rank, the thresholds flag about the top 10%, 20%, 30% and 50%."
    return page.by_model("Threshold table", header, "l" + "n" * 9, rows, note)


def _confusion(page: Page) -> Table:
    negative, positive = page.data.classes

    def rows(model: ModelResult) -> list[list[Cell | str]]:
        row = model.thresholds[0]
        return [
            [named(positive), Cell(count(row.tp), "caught"), Cell(count(row.fn), "missed")],
            [named(negative), Cell(count(row.fp), "false alarms"), Cell(count(row.tn), "rightly left")],
        ]

    first, *others = {model.thresholds[0].threshold for model in page.models}
    where = " at the first threshold" if others else "" if first is None else f" at {plain(first)}"
    return page.by_model(f"Confusion matrix{where}", ["Actual", "Flagged", "Not flagged"], "lnn", rows)


def _trade_off(page: Page, index: int, model: ModelResult, curve: Curve) -> Chart:
    points = [(t, tp, fp) for t, tp, fp in zip(curve.threshold, curve.tp, curve.fp, strict=True) if tp + fp]
    enough = min(10 / page.data.rows, 0.1) * page.data.weight
    across = [t for t, _, _ in points]
    limits = None if model.score_kind == "rank" else (0, min(1.2 * useful_range(page), 1))
    lines = [
        Series(
            across,
            [tp / (tp + fp) if tp + fp >= enough else None for _, tp, fp in points],
            "Precision",
            index,
        ),
        Series(across, [tp / curve.positives for _, tp, _ in points], "Recall", index, "dashed"),
        Series(across, [(tp + fp) / page.data.weight for _, tp, fp in points], "Flagged"),
    ]
    caption = (
        "A higher threshold means less work and fewer positives found. "
        "Precision stops where too few rows are left."
    )
    return Chart(
        page.titled(model, "Moving the threshold"),
        caption,
        Axis("Threshold", limits=limits),
        Axis("", True, (0, 1)),
        lines,
    )


def probability_curves(page: Page) -> list[tuple[int, ModelResult, Curve]]:
    return [(i, m, m.curve) for i, m in enumerate(page.models) if m.curve and m.score_kind != "rank"]


def useful_range(page: Page) -> float:
    """The highest threshold worth drawing: where few positives are left to flag."""
    curves = [curve for _, _, curve in probability_curves(page)]
    reach = [t for c in curves for t, tp in zip(c.threshold, c.tp, strict=True) if tp >= 0.1 * c.positives]
    return min(max([*reach, 2 * page.rate]) * 1.1, 0.95)


def _decision_curve(page: Page) -> Chart:
    end, rate, lines = useful_range(page), page.rate, []
    for index, model, curve in probability_curves(page):
        points = [
            (t, (tp - fp * t / (1 - t)) / page.data.weight)
            for t, tp, fp in zip(curve.threshold, curve.tp, curve.fp, strict=True)
            if t <= end
        ]
        lines.append(
            Series([t for t, _ in points], [gain for _, gain in points], page.label(model, "Model"), index)
        )
    steps = [end * step / 100 for step in range(101)]
    everyone = Series(steps, [rate - (1 - rate) * t / (1 - t) for t in steps], "Flag all", style="dashed")
    caption = (
        "Net benefit is positives caught per row, less false alarms priced at the threshold's odds. "
        "Acting on the model helps where it lies above both grey lines."
    )
    return Chart(
        "Decision curve",
        caption,
        Axis("Threshold (cost over value)", limits=(0, end)),
        Axis("Net benefit", limits=(-0.25 * rate, 1.1 * rate)),
        [everyone, Series([0, end], [0, 0], "Flag none"), *lines],
    )


def build(page: Page) -> Section | None:
    if page.task != "binary":
        return None
    blocks: list[Block] = [_table(page), _confusion(page)]
    curves = [(i, m, m.curve) for i, m in enumerate(page.models) if m.curve]
    lead = page.each(lambda model: _lead(page, model))
    if curves:
        starts = [c.threshold.index(m.thresholds[0].threshold) for _, m, c in curves]
        options = page.result.run.options
        blocks.append(
            Explorer(
                [m.name for _, m, _ in curves],
                [c for _, _, c in curves],
                starts,
                options.get("cost"),
                options.get("value"),
            )
        )
        lead += " The threshold is a business choice, not a property of the model."
    if curves and 0 < page.rate < 1:
        charts = [_trade_off(page, *curves[0])] if any(curves[0][2].tp) else []
        charts += [_decision_curve(page)] if probability_curves(page) else []
        blocks += [Figures(charts)] if charts else []
    return Section("thresholds", "Thresholds", lead, blocks)
