"""Do the highest predictions hold the most of the outcome, and who is right where two models differ?"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from evalreport.analyses.calibration import edges_of
from evalreport.common.wording import named, percent, rough_percent
from evalreport.core.analysis import Analysis, Update
from evalreport.core.first_pass import first_count
from evalreport.core.page import Bar, Page, Showing, in_order
from evalreport.core.passes import Question
from evalreport.core.scoring import group_measures
from evalreport.core.summaries import HistogramRequest
from evalreport.core.task import ModelScope
from evalreport.report.document import Axis, Chart, Figures, Section, Series
from evalreport.result import Answer, Measure, ModelResult, Part
from evalreport.stats.merging import bins_of
from evalreport.stats.noise import GroupMeans
from evalreport.stats.rows import Array, View
from evalreport.stats.summary import safe_divide
from evalreport.tasks.classification import FEWEST_ROWS_A_STEP
from evalreport.tasks.shared import answer_by


@dataclass(frozen=True)
class LorenzPoint:
    """The lowest predictions that make up this share of the weight hold this share of the outcome."""

    weight_share: float
    outcome_share: float


@dataclass(frozen=True)
class LiftBin:
    """Rows on which a model stands in about the same ratio to the first model, with their means."""

    rows: int
    reference: float
    predicted: float
    observed: Measure


LORENZ = Part[tuple[LorenzPoint, ...]]("lorenz", ())
DOUBLE_LIFT = Part[tuple[LiftBin, ...]]("double_lift", ())


# --- The Lorenz curve, and the bins of the double-lift chart.

MOST_STEPS = 50


def derive(scope: ModelScope, model: ModelResult) -> ModelResult:
    """Add the curve, in even steps of the weight that are too wide to give one row's outcome away."""
    if not (scope.in_detail and scope.has_histogram(1) and scope.histogram(1).tp[0]):
        return model
    histogram, rows = scope.histogram(1), int(scope.summary.outcomes.informative.sum())
    weight, outcome = (1 - above / above[0] for above in (histogram.fp, histogram.tp))
    shares = np.linspace(0, 1, min(MOST_STEPS, max(rows // (2 * FEWEST_ROWS_A_STEP), 1)) + 1)
    points = map(LorenzPoint, shares.tolist(), np.interp(shares, weight, outcome).tolist())
    return LORENZ.into(model, tuple(points))


def ask(scope: ModelScope, model: ModelResult) -> Iterator[Question[Update]]:
    """Ask for each challenger's bins against the first model."""
    if scope.index:
        yield _double_lift(scope)


def _share_of_both(view: View) -> Array:
    """This rises with the ratio of the two predictions, and stays finite where one is 0."""
    reference = view.rows.outputs[0].score
    assert reference is not None
    own, other = np.maximum(view.score, 0), np.maximum(reference, 0)
    return np.where(own + other > 0, safe_divide(own, own + other), 0.5).round(6)


def _double_lift(scope: ModelScope) -> Question[Update]:
    context, index = scope.context, scope.index
    request = HistogramRequest(key=(index, "ratio"), score=_share_of_both)
    count = first_count(context, [request])
    counted = yield lambda views: count(views[0].rows)
    edges = edges_of(scope, counted[request.key])

    def summarise(views: list[View]) -> list[GroupMeans]:
        view = views[index]
        group, columns = bins_of(_share_of_both(view), edges[:-1]), (views[0].score, view.score, view.y)
        return [context.means(group, values, view.rows, len(edges), with_skew=True) for values in columns]

    reference, predicted, observed = yield summarise
    rows = observed.observations.astype(int).tolist()
    outcomes = group_measures(observed, context.level, are_rates=False)
    table = tuple(map(LiftBin, rows, reference.means.tolist(), predicted.means.tolist(), outcomes))
    return lambda model: DOUBLE_LIFT.into(model, table)


# --- The section "Lift", and its row of the first screen.

TOP_SHARE = 0.2


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Does it tell high from low?"""
    if LORENZ.of(model):
        yield answer_by(page, model, "gini", "Does it tell high from low?", "a constant")


def _weight(page: Page) -> str:
    return "exposure" if "exposure" in page.options else page.size_header.lower()


def _curve(model: ModelResult) -> tuple[list[float], list[float]]:
    points = LORENZ.of(model)
    return [point.weight_share for point in points], [point.outcome_share for point in points]


def _held(model: ModelResult) -> float | None:
    """The share of the outcome that lies in the fifth with the highest predictions."""
    return 1 - float(np.interp(1 - TOP_SHARE, *_curve(model))) if LORENZ.of(model) else None


def _lead(page: Page, model: ModelResult) -> str:
    fifth = f"The fifth of the {_weight(page)} with the highest predictions"
    return page.about(model, f"{fifth} holds {percent(_held(model))} of the total.")


def showing(page: Page, model: ModelResult) -> Showing:
    """How much of the total lies where it predicts the most."""
    weighed = ", by exposure," if "exposure" in page.options else ""
    said = (
        f"The fifth of the rows for which it predicts the most{weighed} has {rough_percent(_held(model))} "
        f"of all {named(page.data.label)}. A fifth picked at random has 20%."
    )
    bars = [Bar(page.label(each, "The model"), _held(each), at) for at, each in enumerate(page.models)]
    return Showing(said, "Share in the highest fifth", [*bars, Bar("At random", TOP_SHARE)])


def build_section(page: Page) -> Section | None:
    """The Lorenz curves, and a double-lift chart for each challenger."""
    models = [model for model in page.models if LORENZ.of(model)]
    if not models:
        return None
    lifts = [_lift_chart(page, at) for at, model in enumerate(page.models) if len(DOUBLE_LIFT.of(model)) > 1]
    return Section("lift", "Lift", page.each(_lead, models), [Figures([_lorenz_chart(page), *lifts])])


def _lorenz_chart(page: Page) -> Chart:
    lines = [
        Series(*_curve(model), page.label(model), model=index)
        for index, model in enumerate(page.models)
        if LORENZ.of(model)
    ]
    return Chart(
        "Lorenz curve",
        "The further a curve sags under the dashed line, the better the model tells high from low. "
        "Gini is twice the area between them.",
        x=Axis(f"Share of the {_weight(page)}, lowest predictions first", percent=True, limits=(0, 1)),
        y=Axis("Share of the outcome", percent=True, limits=(0, 1)),
        series=[Series([0, 1], [0, 1], style="dashed"), *lines],
        name="lorenz",
    )


def _lift_chart(page: Page, index: int) -> Chart:
    reference, model = page.models[0].name, page.models[index].name
    bins = DOUBLE_LIFT.of(page.models[index])
    places = range(len(bins))
    return Chart(
        f"Double lift: {model} and {reference}",
        f"{named(model)} predicts least beside {named(reference)} on the left, and most on the right. "
        f"The better model stays nearer to what was observed, shown with its {page.interval}.",
        x=Axis(f"Bin, by {model} over {reference}", names=[str(place + 1) for place in places]),
        y=Axis("Mean"),
        series=[
            in_order([row.observed for row in bins], "Observed", model=None),
            Series(places, [row.reference for row in bins], reference, model=0, style="linked"),
            Series(places, [row.predicted for row in bins], model, model=index, style="linked"),
        ],
        name=f"double_lift:{model}",
    )


ANALYSIS = Analysis(name="lift", derive=derive, ask=ask, answers=answers, section=build_section)
