"""Does a binary model put the positives first?"""

from collections.abc import Iterator

from evalreport.common.wording import amount, count, counted, decimal, named, percent, plain, sentence
from evalreport.report.document import Axis, Chart, Figures, Section, Series
from evalreport.report.page import Answer, Page, answer_from, between
from evalreport.result import Curve, ModelResult, Top

SHARE = (0.0, 1.0)


def featured_top(page: Page, model: ModelResult) -> Top:
    """The first volume that was asked for, or else the top tenth."""
    return (
        model.top[0] if "top" in page.result.run.options else next(t for t in model.top if t.asked == "10%")
    )


def volume(page: Page, top: Top) -> str:
    size = top.asked if top.asked.endswith("%") else count(top.rows)
    return f"top {size}" + " by weight" * page.weighted


def conclusion(page: Page, model: ModelResult) -> str:
    auc, subject = model.metrics["roc_auc"], page.subject(model)
    if auc.value is None:
        return f"{subject} cannot be judged on ranking, because {auc.reason}."
    if auc.verdict is None:
        few = f"the rarer class has only {counted(page.data.events, 'row')}"
        return f"{subject} cannot be judged yet: {auc.reason if auc.low is None else few}."
    if auc.verdict == "worse":
        return f"{subject} ranks worse than chance."
    if auc.verdict == "unclear":
        return f"{subject} is not shown to rank better than chance."
    degree = "well " if (auc.low or 0) >= 0.7 else "only a little " if auc.value < 0.6 else ""
    top = featured_top(page, model)
    if top.rows > page.data.weight / 2:
        return f"{subject} ranks {degree}above chance."
    holds = "holds" if page.weighted else "of rows holds" if "%" in top.asked else "rows hold"
    return (
        f"{subject} ranks {degree}above chance: "
        f"its {volume(page, top)} {holds} {percent(top.recall)} of the positives."
    )


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    if page.task != "binary":
        return
    auc = model.metrics["roc_auc"]
    if not model.top:
        evidence = page.evidence("balanced_accuracy", model, "chance")
        yield answer_from(
            "Does it tell the classes apart?", model.metrics["balanced_accuracy"].verdict, evidence
        )
        return
    yield answer_from(
        "Does it rank better than chance?", auc.verdict, page.evidence("roc_auc", model, "chance")
    )
    top = featured_top(page, model)
    above, below = (top.low or 0) > page.rate, (top.high or 1) < page.rate
    verdict = None if auc.verdict is None else "better" if above else "worse" if below else "unclear"
    evidence = f"{percent(top.precision)} positive in the {volume(page, top)}; {percent(page.rate)} at random"
    yield answer_from("Is the top of the list richer?", verdict, evidence)


def _counts(curve: Curve) -> list[tuple[float, float]]:
    return [(0.0, 0.0), *zip(curve.tp[::-1], curve.fp[::-1], strict=True), (curve.positives, curve.negatives)]


def _curves(page: Page, with_gains: bool) -> list[Chart]:
    roc, precise, gains = [], [], []
    ranked = [(i, m, m.curve) for i, m in enumerate(page.models) if m.curve]
    for index, model, curve in ranked:
        counts, label = _counts(curve), page.label(model)
        recall = [tp / curve.positives for tp, _ in counts]
        roc.append(Series([fp / curve.negatives for _, fp in counts], recall, label, index))
        gains.append(Series([(tp + fp) / page.data.weight for tp, fp in counts], recall, label, index))
        flagged = [(tp / curve.positives, tp / (tp + fp)) for tp, fp in counts if tp + fp]
        # Precision holds back to the previous recall, as average precision counts it.
        precise.append(
            Series(
                [0, *(r for r, _ in flagged)],
                [flagged[0][1], *(p for _, p in flagged)],
                label,
                index,
                "steps",
            )
        )
    for index, model, _ in ranked:
        rows = [row for row in model.thresholds if row.precision is not None]
        tags = [] if len(ranked) > 1 else [plain(row.threshold) for row in rows]
        recalls = [row.recall for row in rows]
        roc.append(
            Series(
                [1 - (row.specificity or 0) for row in rows],
                recalls,
                "",
                index,
                "dots",
                tags=tags,
                tags_below=True,
            )
        )
        precise.append(Series(recalls, [row.precision for row in rows], "", index, "dots", tags=tags))
    chance = Series([0, 0.6, 1], [0, 0.6, 1], style="dashed", tags=["", "chance", ""], tags_below=True)
    base = Series([0, 0.02, 1], [page.rate] * 3, style="dashed", tags=["", "base rate", ""])
    best = max(y or 0 for series in precise for y in series.y)
    found = Axis("Positives found (recall)", True, SHARE)
    return [
        Chart(
            "ROC curve",
            "Higher and further left is better. Dots mark the thresholds in the threshold table.",
            Axis("Negatives flagged (false positive rate)", True, SHARE),
            found,
            [chance, *roc],
        ),
        Chart(
            "Precision and recall",
            "Finding more of the positives costs precision. Dots mark the same thresholds.",
            found,
            Axis("Flags that are right (precision)", True, (0, min(1, best * 1.1))),
            [base, *precise],
        ),
        Chart(
            "Working down the list",
            "The share of all positives reached by acting on the highest scores first.",
            Axis("Rows acted on", True, SHARE),
            found,
            [chance, *gains],
        ),
    ][: 2 + with_gains]


def _distribution(page: Page, index: int, model: ModelResult) -> Chart:
    histogram = model.histograms["scores"]
    series = [
        Series(
            histogram.edges,
            [weight / sum(counts) for weight in (counts[0], *counts)],
            f"{page.data.label} = {name}",
            colour,
            "area",
        )
        for name, counts, colour in zip(page.data.classes, histogram.counts, (None, index), strict=True)
        if sum(counts)
    ]
    edges = histogram.edges
    axis = Axis(
        "Score" if model.score_kind == "rank" else "Predicted probability",
        limits=(edges[0], edges[-1]),
        logarithmic=edges[-1] - edges[-2] > 2 * (edges[1] - edges[0]) > 0 and edges[0] > 0,
    )
    caption = (
        "The less the two outcomes overlap, the better the ranking. "
        "The end bars include any scores beyond them."
    )
    return Chart(
        page.titled(model, "Scores by outcome"),
        caption,
        axis,
        Axis("Share of the outcome's rows", True),
        series,
    )


def _lead(page: Page, ranked: list[ModelResult]) -> str:
    first, *others = [(model.name, percent(model.metrics["roc_auc"].value)) for model in ranked]
    subject = named(first[0]) if page.several else "the model"
    more = "".join(f"; {named(name)} {share}" for name, share in others)
    return (
        f"Of all pairs of one {page.positive} row and one {named(page.data.classes[0])} row, {subject} puts "
        f"{first[1]} in the right order{more}. That share is the ROC-AUC, and chance gets half."
    )


def build(page: Page) -> Section | None:
    if page.task != "binary":
        return None
    ranked = [model for model in page.models if model.metrics["roc_auc"].value is not None]
    if not ranked:
        return Section(
            "ranking",
            "Ranking",
            sentence(f"ranking cannot be judged, because {page.models[0].metrics['roc_auc'].reason}."),
        )
    charts = [_distribution(page, i, m) for i, m in enumerate(page.models) if m.curve]
    charts = _curves(page, with_gains=len(charts) % 2 == 1) + charts  # charts stand in pairs
    table = page.by_model(
        "The top of the list",
        ["Volume", "Weight" if page.weighted else "Rows", "Precision", page.interval, "Recall", "Lift"],
        "lnnnnn",
        lambda model: (
            [
                sentence(volume(page, t).removesuffix(" by weight")),
                count(t.rows),
                decimal(t.precision),
                between(t.low, t.high, decimal),
                decimal(t.recall),
                amount(t.lift) + "×",
            ]
            for t in model.top
        ),
        f"Lift is precision over the base rate of {decimal(page.rate)}. "
        "Scores tied at the boundary count in proportion.",
    )
    return Section("ranking", "Ranking", _lead(page, ranked), [Figures(charts), table])
