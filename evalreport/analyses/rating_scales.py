"""Recognises a rating scale, which is a column whose slices are bands of the score, and shows its grades.

A column is a scale if its slices do not overlap in the score, and three of them have five rows and scores of
their own. A model that gives each region one constant score therefore makes the region a scale. Unrated rows
come last and are back-tested too, as is the pool of the grades beyond the 20 largest.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

from evalreport.common import wording
from evalreport.common.wording import count, percent
from evalreport.core import subgroup_tables
from evalreport.core.analysis import Measurements
from evalreport.core.page import Page, Row, between, by_name, sentences
from evalreport.core.passes import Question
from evalreport.core.summaries import Summaries
from evalreport.core.task import Extent, Measured, Parts, Probe, RunContext
from evalreport.report.document import Axis, Cell, Chart, Series, Table
from evalreport.result import Measure, ModelResult, Slice
from evalreport.stats.summary import Summary

METHOD = (
    "A column whose slices do not overlap in score is read as a rating scale. A grade's rows are meant to be "
    "alike, so its ranking counts against it only if that is worse than chance."
)


def slices_of(model: ModelResult, column: str) -> list[Slice]:
    """The model's slices of one column."""
    return [piece for piece in model.slices if piece.column == column]


def scale_of(model: ModelResult, column: str) -> list[Slice]:
    """The column's slices, if it is a rating scale for this model."""
    pieces = slices_of(model, column)
    return pieces if any(piece.grade for piece in pieces) else []


def _rate(share: float | None) -> str:
    """With a second decimal, since the safest grades differ by less than the first."""
    return percent(share, extra=1)


def table(page: Page, column: str) -> Table:
    """Each grade's outcomes beside its probability."""
    pieces = [piece for model in page.models for piece in scale_of(model, column)]
    has_probabilities = any(piece.mean_predicted is not None for piece in pieces)
    ranking = page.task.metric(page.task.headlines[0])
    cites_ranking = any(piece.short_on == ranking.key for piece in pieces)

    def rows(model: ModelResult) -> Iterator[Row]:
        for piece in scale_of(model, column):
            name = Cell(subgroup_tables.name(piece))
            if piece.weak:
                name = Cell(name.text, f"Weak: {piece.weakness}", tone="bad")
            row = [count(piece.rows), count(piece.events), percent(piece.flagged_share)]
            row += [_rate(piece.observed_rate), between(piece.low, piece.high, _rate)]
            if has_probabilities:
                row += [_rate(piece.mean_predicted), wording.p_value(piece.p_value)]
            if cites_ranking:
                row.append(ranking.show(piece.metrics[ranking.key].value))
            yield [name, *row]

    figures = ["Rows", "Events", "Flagged", "Observed", page.interval]
    if has_probabilities:
        figures += ["Predicted", "p-value"]
    if cites_ranking:
        figures.append(ranking.name)
    note = sentences(
        f"The safest grade comes first. Events are {page.task.subgroups.events}.",
        (
            "The p-value is Jeffreys', and is small where more positives came than were predicted. "
            "A grade is weak if its odds are off by a quarter either way, "
            "and an exact test shows the gap after Holm's correction over the grades.",
            has_probabilities,
        ),
        (
            "Scores that only rank promise no rate, so a grade is weak if it has a clearly lower rate "
            "than the next safer one.",
            any(model.score_kind == "rank" and scale_of(model, column) for model in page.models),
        ),
    )
    return page.by_model(f"Back-test of {column}", [column, *figures], "l" + "n" * len(figures), rows, note)


def chart(page: Page, column: str) -> Chart:
    """The observed rate of each grade, and each model's prediction of it."""
    pieces = slices_of(page.models[0], column)
    rates = [Measure(piece.observed_rate, piece.low, piece.high) for piece in pieces]
    series = [by_name(rates, "Observed", model=None)]
    for index, model in enumerate(page.models):
        predicted = [piece.mean_predicted for piece in scale_of(model, column)]
        if any(predicted):
            label = page.label(model, "Predicted")
            series.append(Series(predicted, range(len(pieces)), label, model=index, style="dots"))
    return Chart(
        f"Rate of {page.positive} by {column}",
        f"With {page.interval}s. The rate should rise from each grade to the next.",
        x=Axis("Positive", percent=True),
        y=Axis("", names=[subgroup_tables.name(piece) for piece in pieces]),
        series=series,
        name=f"slices:{column}",
    )


# Any cut makes two bands, such as approved and declined, and a few rows can fall into bands by chance.
FEWEST_GRADES = 3


FEWEST_ROWS = 5


@dataclass(frozen=True)
class Band:
    """Where one model's scores lie in a slice, and how much of the slice it flags."""

    ends: tuple[float, float] | None  # as stored, so that the higher is the riskier
    flagged_share: float

    @classmethod
    def of(cls, summary: Summary) -> "Band":
        """Predicted classes have no ends."""
        assert summary.confusion is not None
        scores = summary.histograms.get(1)
        ends = (float(scores.low[0]), float(scores.high[-1])) if scores else None
        return cls(ends, min(float(summary.confusion.predicted[1]) / summary.outcomes.total, 1.0))


def _bands(context: RunContext, summaries: Summaries, extent: Extent) -> Question[list[Band] | None]:
    yield from ()
    if not context.task.subgroups.back_test:
        return None
    return [Band.of(summary) for summary in summaries.models]


BANDS = Probe(_bands, wanted=lambda _, extent: extent == "slice")


def band_of(measured: Measured, index: int) -> Band | None:
    """None for a slice without weight, and for a task that flags no rows."""
    bands = measured.found(BANDS)
    return bands[index] if bands else None


def grades(measurements: Measurements, parts: Parts) -> list[int]:
    """A column's slices from the safest to the riskiest, if they form a scale for this model.

    Unrated rows and the pool of rare values are no grades. Neighbours may share a score, as rounding and a
    floor under the probabilities make them do.
    """
    ends = {}
    for at, measured in parts.measured.items():
        own = band_of(measured, parts.index)
        if own and own.ends and measurements.slices[at].kind in ("value", "range"):
            ends[at] = own.ends
    safest_first = sorted(ends, key=ends.__getitem__)
    if any(ends[safer][1] > ends[riskier][0] for safer, riskier in pairwise(safest_first)):
        return []
    filled = {ends[at] for at in ends if parts.measured[at].outcomes.informative.sum() >= FEWEST_ROWS}
    return safest_first if len(filled) >= FEWEST_GRADES else []
