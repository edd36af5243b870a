"""The columns and dots that slices and periods have in common."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from evalreport.common.wording import count
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, Metric
from evalreport.core.page import Page, Row, cell_of, sentences
from evalreport.report.document import Cell, Table
from evalreport.result import Measure, Period, Slice

Subgroup = Slice | Period
Line = tuple[Cell | str, Sequence[Subgroup]]  # a name, and that slice or period as each model has it


class ScoredRows(Protocol):
    """Any part of the rows that has its own metrics."""

    @property
    def events(self) -> int:
        """How much evidence it has."""

    @property
    def metrics(self) -> Mapping[str, Measure]:
        """Its metrics, by their keys."""


WHAT_A_COMPARISON_NEEDS = (
    f"A comparison needs two with at least {EVENTS_FOR_A_VERDICT} events each, from more than one cluster."
)


def name(piece: Slice) -> str:
    """A slice's name, such that the pool of rare values cannot be taken for one of them."""
    return "(other)" if piece.kind == "other" else piece.value


def shown_metrics(page: Page, also: Sequence[str] = ()) -> list[Metric]:
    """The headline metric, for a single model two that complete the picture, the user's, and `also`."""
    defined = [key for key in page.task.subgroups.shown if page.models[0].metrics[key].value is not None]
    own = [metric.key for metric in page.task.metrics if metric.is_own]
    keys = [page.headline().key, *defined[: 0 if page.several else 2], *own, *also]
    return [page.task.metric(key) for key in dict.fromkeys(keys)]


def table(
    page: Page, caption: str, title: str, metrics: Sequence[Metric], lines: Sequence[Line], note: str = ""
) -> Table:
    """The size and the scores of each subgroup, folded away. `title` stands over their names."""
    has_events, names = bool(page.task.subgroups.events), [model.name for model in page.models]
    figures = [page.task.words.units.title(), *(["Events"] if has_events else [])]
    if page.several:
        figures += names + [f"{metric.name}: {model}" for metric in metrics[1:] for model in names]
    else:
        figures += [metric.name for metric in metrics]
    rows: list[Row] = []
    for label, by_model in lines:
        sizes = [by_model[0].rows, by_model[0].events] if has_events else [by_model[0].rows]
        scores = [_cell(page, metric, subgroup) for metric in metrics for subgroup in by_model]
        rows.append([label, *map(count, sizes), *scores])
    return Table(caption, [title, *figures], "l" + "n" * len(figures), rows, note, is_reference=True)


def _cell(page: Page, metric: Metric, subgroup: Subgroup) -> Cell:
    measure = subgroup.metrics[metric.key]
    if subgroup.events < EVENTS_FOR_A_VERDICT:
        return Cell(f"too few {page.task.words.units}" if subgroup.rows < 1000 else "too few events")
    return cell_of(measure, metric.show, with_baseline=bool(metric.sign) and isinstance(metric.baseline, str))


def note(page: Page, what: str) -> str:
    """How to read a `table`, where each row is a `what`."""
    metric, events = page.headline(), page.task.subgroups.events
    is_own = isinstance(metric.baseline, str)
    chance = metric.baseline if isinstance(metric.baseline, float) and page.data.label else None
    return sentences(
        (f"Values under a model's name are {metric.inline}.", page.several),
        (f"Events are {events}.", events),
        f"In an average over {what}s each counts by its {'events' if events else page.task.words.units}.",
        f"Under each value is its {page.interval}.",
        (f"Each baseline is the {what}'s own.", is_own or (chance is not None and not page.several)),
        (f"Chance has a {metric.inline} of {metric.show(chance)}.", chance is not None),
    )


def plotted(metric: Metric, subgroups: Sequence[ScoredRows]) -> list[Measure]:
    """Each subgroup's measure, left blank where it rests on too few events."""
    return [
        subgroup.metrics[metric.key] if subgroup.events >= EVENTS_FOR_A_VERDICT else Measure()
        for subgroup in subgroups
    ]


def direction(metric: Metric) -> str:
    """Which way is up, for a caption."""
    return "Higher is better." if metric.sign > 0 else "Lower is better."
