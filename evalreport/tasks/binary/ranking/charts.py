"""The curves of a ranking, and the scores by outcome."""

from evalreport.common.wording import plain
from evalreport.core.page import Page
from evalreport.report.document import Axis, Chart, Series
from evalreport.result import ModelResult, Threshold
from evalreport.tasks.binary.direction import direction_of
from evalreport.tasks.binary.thresholds.charts import ModelCurve, curves

_SHARE = (0.0, 1.0)
_RECALL = Axis("Positives found (recall)", percent=True, limits=_SHARE)
_CHANCE = Series([0, 0.6, 1], [0, 0.6, 1], style="dashed", tags=["", "chance", ""], tags_below=True)


def _counts(drawn: ModelCurve) -> list[tuple[float, float]]:
    """True and false positives, from flagging nothing to flagging all."""
    curve = drawn.curve
    return [(0.0, 0.0), *sorted(zip(curve.tp, curve.fp, strict=True)), (curve.positives, curve.negatives)]


def _recalls(drawn: ModelCurve) -> list[float]:
    return [tp / drawn.curve.positives for tp, _ in _counts(drawn)]


def _marked(model: ModelResult) -> list[Threshold]:
    return [row for row in model.thresholds if row.precision is not None]


def _tags(page: Page, model: ModelResult) -> list[str]:
    return [] if len(curves(page)) > 1 else [plain(row.threshold) for row in _marked(model)]


def roc(page: Page) -> Chart:
    """Recall against the false positive rate."""
    lines, dots = [], []
    for drawn in curves(page):
        index, model, curve = drawn
        false_positive_rates = [fp / curve.negatives for _, fp in _counts(drawn)]
        lines.append(Series(false_positive_rates, _recalls(drawn), page.label(model), model=index))
        dots.append(
            Series(
                [1 - (row.specificity or 0) for row in _marked(model)],
                [row.recall for row in _marked(model)],
                model=index,
                style="dots",
                tags=_tags(page, model),
                tags_below=True,
            )
        )
    return Chart(
        "ROC curve",
        "Higher and further left is better. Dots mark the thresholds in the threshold table.",
        x=Axis("Negatives flagged (false positive rate)", percent=True, limits=_SHARE),
        y=_RECALL,
        series=[_CHANCE, *lines, *dots],
        name="roc",
    )


def precision_and_recall(page: Page) -> Chart:
    """Precision holds back to the previous recall, as average precision counts it."""
    lines, dots = [], []
    for drawn in curves(page):
        index, model, curve = drawn
        flagged = [(tp, fp) for tp, fp in _counts(drawn) if tp + fp]
        recalls = [tp / curve.positives for tp, _ in flagged]
        precisions = [tp / (tp + fp) for tp, fp in flagged]
        lines.append(Series([0, *recalls], [precisions[0], *precisions], page.label(model), index, "steps"))
        dots.append(
            Series(
                [row.recall for row in _marked(model)],
                [row.precision for row in _marked(model)],
                model=index,
                style="dots",
                tags=_tags(page, model),
            )
        )
    base = Series([0, 0.02, 1], [page.rate] * 3, style="dashed", tags=["", "base rate", ""])
    best = max(y or 0 for series in (*lines, *dots) for y in series.y)
    return Chart(
        "Precision and recall",
        "Finding more of the positives costs precision. Dots mark the same thresholds.",
        x=_RECALL,
        y=Axis("Flags that are right (precision)", percent=True, limits=(0, min(1, best * 1.1))),
        series=[base, *lines, *dots],
        name="precision_recall",
    )


def gains(page: Page) -> Chart:
    """Recall against the share of rows acted on."""
    lines = []
    for drawn in curves(page):
        acted_on = [(tp + fp) / page.data.weight for tp, fp in _counts(drawn)]
        lines.append(Series(acted_on, _recalls(drawn), page.label(drawn.model), model=drawn.number))
    return Chart(
        "Working down the list",
        f"The share of all positives reached by acting on the {direction_of(page).highest} scores first.",
        x=Axis("Rows acted on", percent=True, limits=_SHARE),
        y=_RECALL,
        series=[_CHANCE, *lines],
        name="gains",
    )


def scores_by_outcome(page: Page, index: int, model: ModelResult) -> Chart:
    """The two outcomes' distributions of scores."""
    histogram, areas = model.histograms["scores"], []
    edges = histogram.edges
    for name, counts, colour in zip(page.data.classes, histogram.counts, (None, index), strict=True):
        if sum(counts):
            shares = [weight / sum(counts) for weight in (counts[0], *counts)]
            areas.append(Series(edges, shares, f"{page.data.label} = {name}", model=colour, style="area"))
    is_chance_of_positive = model.score_kind != "rank" and not direction_of(page).low_is_positive
    steps_grow = edges[-1] - edges[-2] > 2 * (edges[1] - edges[0]) > 0
    return Chart(
        page.titled(model, "Scores by outcome"),
        "The less the two outcomes overlap, the better the ranking. "
        "The end bars include any scores beyond them.",
        x=Axis(
            "Predicted probability" if is_chance_of_positive else "Score",
            limits=(edges[0], edges[-1]),
            logarithmic=steps_grow and edges[0] > 0,
        ),
        y=Axis("Share of the outcome's rows", percent=True),
        series=areas,
        name=f"scores:{model.name}",
    )
