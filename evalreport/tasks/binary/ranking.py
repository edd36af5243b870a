"""Does the model put the positives first?"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from evalreport.analyses.baseline import reference_table
from evalreport.common import wording
from evalreport.common.wording import Numeral, count, decimal, named, percent, plain, rough_percent, sentence
from evalreport.core.analysis import Analysis, Update
from evalreport.core.inference import verdict
from evalreport.core.metric import EVENTS_FOR_A_VERDICT
from evalreport.core.page import Bar, GuideReading, Page, Showing, answer_from, between
from evalreport.core.passes import Question
from evalreport.core.summaries import HistogramRequest
from evalreport.core.task import Measured, ModelScope, RunContext
from evalreport.report.document import Axis, Block, Chart, Figures, Section, Series, Table
from evalreport.result import Answer, Curve, Finding, Histogram, Measure, ModelResult, Threshold
from evalreport.stats.estimators import HEAVY_NEGATIVES, score
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.intervals import critical
from evalreport.stats.rows import Model
from evalreport.tasks import classification
from evalreport.tasks.binary.metrics import direction_of
from evalreport.tasks.binary.thresholds import ModelCurve, exact_thresholds, score_request, threshold_curves
from evalreport.tasks.binary.top_lists import TOP, Top, conclude, top_lists
from evalreport.tasks.classification import can_be_drawn, cuts
from evalreport.tasks.shared import answer_by

# --- The curves of a ranking, and the scores by outcome.

_Coordinate = Callable[[Threshold], float | None]
_SHARE = (0.0, 1.0)
_RECALL = Axis("Positives found (recall)", percent=True, limits=_SHARE)
_CHANCE = Series([0, 0.6, 1], [0, 0.6, 1], style="dashed", tags=["", "chance", ""], tags_below=True)


def _counts(drawn: ModelCurve) -> list[tuple[float, float]]:
    """True and false positives, from flagging nothing to flagging all."""
    curve = drawn.curve
    return [(0.0, 0.0), *sorted(zip(curve.tp, curve.fp, strict=True)), (curve.positives, curve.negatives)]


def _recalls(drawn: ModelCurve) -> list[float]:
    return [tp / drawn.curve.positives for tp, _ in _counts(drawn)]


def _dots(page: Page, drawn: ModelCurve, x: _Coordinate, y: _Coordinate) -> Series:
    """The thresholds of the table that flag any row. Those of a lone curve are tagged."""
    marked = [row for row in drawn.model.thresholds if row.precision is not None]
    tags = [] if len(threshold_curves(page)) > 1 else [plain(row.threshold) for row in marked]
    return Series(list(map(x, marked)), list(map(y, marked)), model=drawn.number, style="dots", tags=tags)


def roc(page: Page) -> Chart:
    """Recall against the false positive rate."""
    lines, dots = [], []
    for drawn in threshold_curves(page):
        index, model, curve = drawn
        false_positive_rates = [fp / curve.negatives for _, fp in _counts(drawn)]
        lines.append(Series(false_positive_rates, _recalls(drawn), page.label(model), model=index))
        marks = _dots(page, drawn, x=lambda row: 1 - (row.specificity or 0), y=lambda row: row.recall)
        dots.append(replace(marks, tags_below=True))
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
    for drawn in threshold_curves(page):
        index, model, curve = drawn
        flagged = [(tp, fp) for tp, fp in _counts(drawn) if tp + fp]
        recalls = [tp / curve.positives for tp, _ in flagged]
        precisions = [tp / (tp + fp) for tp, fp in flagged]
        lines.append(Series([0, *recalls], [precisions[0], *precisions], page.label(model), index, "steps"))
        dots.append(_dots(page, drawn, x=lambda row: row.recall, y=lambda row: row.precision))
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
    for drawn in threshold_curves(page):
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


# --- What makes a ranking metric less than it seems.


def heavy_negatives(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """Told where allowing for them widens the interval of average precision by half."""
    measure, outcomes = model.metrics["average_precision"], overall.outcomes
    if measure.low is None or measure.high is None or measure.se is None:
        return
    negative, positive = outcomes.usual_weights
    is_widened = measure.high - measure.low > 3 * critical(context.level) * measure.se
    if negative > HEAVY_NEGATIVES * positive and is_widened:
        text = (
            f"One negative row weighs as much as {negative / positive:,.0f} positives, so a few of them "
            "decide the top of the list. Average precision tends to run high, and its interval was widened."
        )
        advice = "Keep more of the negatives, above all those that score high."
        yield Finding("heavy_negatives", "note", text, advice, "metrics", model.name)


# --- The scores by outcome, from which every ranking figure follows.

STEPS = 40


def histograms(context: RunContext, in_detail: bool) -> list[HistogramRequest]:
    """Request a histogram for each model that has scores."""
    requests = []
    for index, model in enumerate(context.models):
        if model.kind != "label":
            request = score_request(index, gives_quantiles=in_detail)
            exact = exact_thresholds(context, index) if in_detail else []
            requests.append(replace(request, cuts=cuts(model, exact)))
    return requests


def ask(scope: ModelScope, model: ModelResult) -> Iterator[Question[Update]]:
    """The curve and the histogram that the report draws, and the top of the list."""
    if scope.has_histogram(1):
        yield _drawn(scope)
        yield from top_lists(scope)


def _drawn(scope: ModelScope) -> Question[Update]:
    """The two are pooled together, so that subtracting one from the other singles out no row."""
    histogram = scope.histogram(1)
    points = classification.candidates(scope, histogram, exact_thresholds(scope.context, scope.index))
    edges = _edges(scope.model, histogram)
    kept = yield from classification.pooled(scope, histogram, score, [*points, *edges])
    curve = classification.curve(scope, histogram, kept.intersection(points))
    scores = _scores_by_outcome(scope.model, classification.curve(scope, histogram, kept), edges)
    return lambda model: replace(model, curve=curve, histograms={"scores": scores})


def _scores_by_outcome(model: Model, curve: Curve, edges: list[float]) -> Histogram:
    """Where an edge falls inside a step of the curve, the step's rows are spread evenly over its width."""
    across = [min(edges[0], curve.threshold[0]), *curve.threshold, max(edges[-1], curve.threshold[-1])]

    def bars(flagged: tuple[float, ...], total: float) -> tuple[float, ...]:
        under = flagged if model.low_is_positive else total - np.array(flagged)
        under_edges = np.interp(edges[1:-1], across, [0, *under, total])
        return tuple(np.maximum(np.diff(under_edges, prepend=0, append=total), 0).tolist())

    return Histogram(tuple(edges), (bars(curve.fp, curve.negatives), bars(curve.tp, curve.positives)))


def _edges(model: Model, histogram: ScoreHistogram) -> list[float]:
    """The last step also holds any far tail, which would otherwise squeeze the rest into one bar."""
    positives = histogram.tp[0]
    top_positives = histogram.leaving_positives(0.01 * positives) if positives else 0
    ends = [histogram.quantile(0.001), max(histogram.quantile(0.999), histogram.high[top_positives])]
    low, high = sorted(model.as_thresholds(np.array(ends)).tolist())
    if model.low_is_positive and model.gives_probabilities:
        return list(np.linspace(low if 0.5 <= low < 1 else 0.0, 1.0, STEPS + 1).tolist())
    if model.kind == "rank":
        high = high if high > low else low + max(1, abs(low))
        return list(np.linspace(low, high, STEPS + 1).tolist())
    if high > 0.5 or not high:
        high = 1.0
    even = np.linspace(0.0, high, STEPS + 1)
    quantiles = np.array([histogram.quantile(0.005), histogram.quantile(0.5)])
    lowest, median = model.probability(quantiles).tolist()
    if lowest > 0 and median < even[1]:  # even steps would put most rows in one bar
        return list(np.geomspace(max(lowest, high * 1e-6), high, STEPS + 1).tolist())
    return list(even.tolist())


# --- What the ranking adds up to, for the first screen.


def featured_top(page: Page, model: ModelResult) -> Top:
    """The first volume that was asked for, or else the top tenth."""
    if "top" in page.options:
        return TOP.of(model)[0]
    return next(top for top in TOP.of(model) if top.asked == "10%")


def volume(page: Page, top: Top) -> str:
    """Name the volume, as in "top 10%" or "top 500 by weight"."""
    return f"{unweighted_volume(top)} by weight" if page.weighted else unweighted_volume(top)


def unweighted_volume(top: Top) -> str:
    """Name the volume, as in "top 10%", "top 500" or "top 30 of each day"."""
    number, _, period = top.asked.partition("/")
    if period:
        return f"top {count(float(number))} of each {period}"
    return f"top {top.asked if top.asked.endswith('%') else count(top.rows)}"


def at_random(page: Page, top: Top) -> float:
    """The precision of picking as many rows by lot."""
    return page.rate if top.at_random is None else top.at_random


def top_reading(page: Page, model: ModelResult) -> GuideReading:
    """For the guide: precision at the top of the list, against the base rate."""
    if not TOP.of(model):
        return GuideReading("Precision in the top rows", wording.UNDEFINED, decimal(page.rate))
    featured = featured_top(page, model)
    name = f"Precision in the {volume(page, featured)}"
    return GuideReading(name, decimal(featured.precision), decimal(at_random(page, featured)))


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Does it rank better than chance, and is the top of the list richer?"""
    if not TOP.of(model):
        yield answer_by(page, model, "balanced_accuracy", "Does it tell the classes apart?", "chance")
        return
    ranks = model.metrics["roc_auc"]
    yield answer_by(page, model, "roc_auc", "Does it rank better than chance?", "chance")
    top = featured_top(page, model)
    by_lot = at_random(page, top)
    is_richer = verdict((top.low or 0) - by_lot, (top.high or 1) - by_lot, sign=1) if ranks.verdict else None
    evidence = (
        f"{percent(top.precision)} of the {volume(page, top)} are positives; {percent(by_lot)} at random"
    )
    precision = Measure(top.precision, top.low, top.high, baseline=by_lot, verdict=is_richer)
    yield answer_from("Does it find the positives?", precision, evidence)


def showing(page: Page, model: ModelResult) -> Showing:
    """How many of the rows at the top of its list are positives, or of those that it flags."""
    number, everyone = page.number_of(model.name), Bar("All rows", page.rate)
    if not TOP.of(model):
        row = model.thresholds[0]
        said = f"Of the rows that it flags, {rough_percent(row.precision)} were positives"
        said = said if row.flagged_share else "It flags no row"
        bars = [Bar("Flagged", row.precision, number), everyone]
        return Showing(
            f"{said}. Of all rows, {rough_percent(page.rate)} were.", "Share that were positives", bars
        )
    top = featured_top(page, model)
    tops = [each for each in TOP.of(model) if each.rows >= EVENTS_FOR_A_VERDICT or each is top][:4]
    where = volume(page, top) if "/" in top.asked else f"{volume(page, top)} of its list"
    said = (
        f"In the {where}, {rough_percent(top.precision)} of the rows were positives, "
        f"against {rough_percent(at_random(page, top))} of rows picked at random."
    )
    bars = [Bar(sentence(unweighted_volume(each)), each.precision, number) for each in tops]
    return Showing(said, "Share that were positives", [*bars, everyone])


# --- The section "Ranking".


def build_section(page: Page) -> Section:
    """The curves, the top of the list, and the summaries that credit scoring uses."""
    ranked = [model for model in page.models if model.metrics["roc_auc"].value is not None]
    if not ranked:
        why = page.models[0].metrics["roc_auc"].reason
        return Section("ranking", "Ranking", f"Ranking cannot be judged, because {why}.")
    blocks: list[Block] = []
    if can_be_drawn(page):
        best = page.best_of(ranked)
        figures = [gains(page), roc(page), precision_and_recall(page)]
        figures.append(scores_by_outcome(page, page.models.index(best), best))
        blocks.append(Figures(figures))
    blocks.append(_top(page))
    blocks += reference_table(page, "Gini and KS", ["gini", "ks"])
    return Section("ranking", "Ranking", _lead(page, ranked), blocks)


def _lead(page: Page, ranked: list[ModelResult]) -> str:
    first, *others = ranked
    subject = named(first.name) if page.several else "the model"
    more = "".join(f"; {named(model.name)} {percent(model.metrics['roc_auc'].value)}" for model in others)
    return (
        f"Of all pairs of one {page.positive} row and one {named(page.data.classes[0])} row, {subject} puts "
        f"{percent(first.metrics['roc_auc'].value)} in the right order{more}. "
        "That share is the ROC-AUC, and chance gets half."
    )


def _top(page: Page) -> Table:
    def rows(model: ModelResult) -> Iterator[list[str]]:
        for top in TOP.of(model):
            yield [
                sentence(unweighted_volume(top)),
                count(top.rows),
                decimal(top.precision),
                between(top.low, top.high, decimal),
                decimal(top.recall),
                Numeral.of(f"{wording.amount(top.lift)}×", {"": top.lift}),
            ]

    header = ["Volume", page.size_header, "Precision", page.interval, "Recall", "Lift"]
    note = (
        f"Lift is precision over the base rate of {decimal(page.rate)}. "
        "Scores tied at the boundary count in proportion."
    )
    if any("/" in top.asked for top in TOP.of(page.models[0])):
        note += (
            " A period with fewer rows than its volume gives them all, "
            "and rows without a date are on no list."
        )
    if direction_of(page).low_is_positive:
        note = f"The list starts at the lowest score. {note}"
    return page.by_model("The top of the list", header, "lnnnnn", rows, note)


# --- The question as a whole.

ANALYSIS = Analysis(name="ranking", ask=ask, conclude=conclude, answers=answers, section=build_section)
