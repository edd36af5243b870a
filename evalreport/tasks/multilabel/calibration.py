"""Does a tag with a probability of 30% turn out true three times in ten?"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalreport.analyses import calibration
from evalreport.analyses.calibration import TESTS, CalibrationRules, bins_that_are_off, rate_is_off
from evalreport.common.wording import amount, named, percent
from evalreport.core.analysis import Update
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, EVENTS_TO_TRUST
from evalreport.core.page import Page
from evalreport.core.passes import Question, then
from evalreport.core.scoring import overall_mean
from evalreport.core.task import Measured, ModelScope, RunContext
from evalreport.report.document import Axis, Chart, Series
from evalreport.result import Bin, ModelResult
from evalreport.stats import intervals
from evalreport.stats.intervals import Evidence
from evalreport.stats.noise import InfluenceMoments
from evalreport.stats.rows import Array, View
from evalreport.stats.summary import safe_divide
from evalreport.tasks.multilabel.metrics import has
from evalreport.tasks.multilabel.tags import TAG_SCORES, Tag, listing

# --- Bins over the probabilities of all tags together. The row is still what is sampled.


def ask(scope: ModelScope, model: ModelResult) -> Iterator[Question[Update]]:
    """Ask how many tags the probabilities expect on a row, and on all rows also for the bins."""
    if not scope.model.gives_probabilities:
        return
    expected = overall_mean(scope.context, scope.index, lambda view: view.score.sum(axis=1), is_rate=False)
    yield then(expected, lambda mean: lambda model: replace(model, mean_predicted=mean.value))
    if scope.in_detail:
        yield _bins(scope)


def _bins(scope: ModelScope) -> Question[Update]:
    """The bins are equally wide, since most probabilities of rare tags are near 0."""
    context, index, bins = scope.context, scope.index, scope.context.options.bins

    def by_bin(view: View, values: Array | None) -> Array:
        """Each row's sum over its tags in each bin."""
        place = np.minimum((view.score * bins).astype(np.intp), bins - 1)
        place += bins * np.arange(len(place))[:, None]
        weights = None if values is None else values.ravel()
        return np.bincount(place.ravel(), weights, bins * len(place)).reshape(-1, bins)

    def add_up(views: list[View]) -> Array:
        view = views[index]
        cells, repeats = by_bin(view, None), np.broadcast_to(view.rows.repeats, len(view.y))
        sums = [view.rows.total(each) for each in (cells, by_bin(view, has(view)), by_bin(view, view.score))]
        return np.array([*sums, np.einsum("i,ij->j", repeats, cells)])

    weight, true, predicted, answers = yield add_up
    filled, rates = np.flatnonzero(weight).tolist(), safe_divide(true, weight)

    def vary(views: list[View]) -> InfluenceMoments:
        view = views[index]
        cells, hits = by_bin(view, None), by_bin(view, has(view))
        influences = ((at, (hits[:, at] - rates[at] * cells[:, at]) / weight[at]) for at in filled)
        return InfluenceMoments.of(influences, view.rows, context.budget.cluster_sums)

    moments = yield vary
    outcomes, table = scope.summary.outcomes, []
    for at in filled:
        rate, mean = min(float(rates[at]), 1.0), float(predicted[at] / weight[at])
        noise, trials = moments.noise(at), float(weight[at]) / outcomes.total * outcomes.effective_rows
        low, high = intervals.rate(Evidence(rate, noise, context.level, trials))
        is_off = answers[at] >= EVENTS_FOR_A_VERDICT
        is_off = is_off and rate_is_off(rate, mean, trials, noise, context.alpha / TESTS / len(filled))
        low, high = max(min(low, rate), 0), min(max(high, rate), 1)
        table.append(Bin(int(answers[at]), mean, rate, low, high, bool(is_off)))
    return lambda model: replace(model, calibration=tuple(table))


def _tags_that_are_off(model: ModelResult) -> list[Tag]:
    return [tag for tag in TAG_SCORES.of(model) if tag.off]


def faults(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[str]:
    """Name the tags whose probabilities are off on average, the furthest first."""
    if tags := sorted(_tags_that_are_off(model), key=lambda tag: -abs(tag.rate - (tag.mean_predicted or 0))):
        predicted, seen = percent(tags[0].mean_predicted), percent(tags[0].rate)
        evidence = f"those for {named(tags[0].name)} average {predicted}, and {seen} of the rows have it"
        yield f"are off for {listing(tags)}: {evidence}"


# --- What the section "Calibration" shows of each tag.


def averages(page: Page, model: ModelResult) -> str:
    """Set the number of tags that the model expects on a row beside the number observed."""
    predicted, observed = amount(model.mean_predicted), amount(page.data.outcome.value)
    return f"Predicts {predicted} tags on a row; {observed} observed"


def where_it_is_off(model: ModelResult) -> str:
    """Faults can cancel in the averages, so the evidence names the tags, or else the bins."""
    if tags := _tags_that_are_off(model):
        return f". Off for {listing(tags)}"
    bins = bins_that_are_off(model, "bin")
    return f". Runs {bins}" if bins else ""


def by_tag(page: Page) -> Chart:
    """Chart each tag's mean probability against its rate."""
    dots = []
    for index, model in enumerate(page.models):
        if model.calibration:
            tags = TAG_SCORES.of(model)
            predicted, observed = [tag.mean_predicted for tag in tags], [tag.rate for tag in tags]
            names = [tag.name if tag.off else "" for tag in tags]
            dots.append(Series(predicted, observed, page.label(model), model=index, style="dots", tags=names))
    highest = max(value or 0 for series in dots for value in (*series.x, *series.y))
    caption = "A dot for each tag. Those that are clearly off are named."
    limits = (0, min(1.15 * highest, 1) or 1)
    across, up = (Axis(label, percent=True, limits=limits) for label in ("Predicted", "Observed"))
    series = [Series(limits, limits, style="dashed"), *dots]
    return Chart("Each tag on average", caption, across, up, series, name="calibration_by_tag")


# --- The question as a whole.

ROWS_TO_CLEAR_A_TAG = 3 * EVENTS_TO_TRUST
_RULES = CalibrationRules(
    faults=faults,
    advice=lambda *_: "Recalibrate each tag on recent rows before using the probabilities at face value.",
    rules_out_a_large_fault=lambda _, model: all(
        tag.rows >= ROWS_TO_CLEAR_A_TAG for tag in TAG_SCORES.of(model)
    ),
    subject="probabilities",
    noun="probabilities",
    question="Can its probabilities be trusted?",
    absent="There are none",
    averages=averages,
    evidence_of_fault=where_it_is_off,
    predicted_axis="Predicted probability, all tags together",
    observed_axis="Observed rate",
    axes_start_at_zero=True,
    further_charts=(by_tag,),
    binned="Answers",
    tenth="bin",
    binning="A row gives an answer for each tag, and the bins are equally wide.",
)
ANALYSIS = calibration.analysis(_RULES, ask=ask)
