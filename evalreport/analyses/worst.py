"""Which rows should somebody look at? They go to a CSV file, and never into the result.

Probabilities are ordered by log-loss, and amounts by absolute error. For scores that only rank, the loss is
the share of the other class that is on the wrong side, or the number of classes that score over the true one.
For predicted classes it is whether the answer is wrong, times any confidence.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from evalreport.analyses.segments import SEGMENTS
from evalreport.common import names
from evalreport.core.analysis import Analysis, Measurements
from evalreport.core.passes import Completion, Question
from evalreport.core.summaries import Summaries
from evalreport.core.task import Extent, ModelScope, Probe, RowLoss, RunContext
from evalreport.reading.decoding import RowDecoder
from evalreport.report.document import Table
from evalreport.result import Result
from evalreport.sources.cells import Batch, as_text, row_numbers
from evalreport.sources.source import Source
from evalreport.stats.rows import Array, View

# --- Reads the input once more, for the cells of the rows with the highest loss.


def _losses(context: RunContext, summaries: Summaries, extent: Extent) -> Question[list[RowLoss]]:
    yield from ()
    scopes = [ModelScope(context, at, summaries, extent) for at in range(len(context.models))]
    return list(map(context.task.row_loss, scopes))


LOSSES = Probe(_losses, wanted=lambda options, extent: bool(options.worst) and extent == "all rows")


class _Entry(NamedTuple):
    """Sorts the worst first, and equal losses by their place in the table."""

    less_loss: float
    number: int
    cells: tuple[str, ...]


@dataclass(frozen=True)
class _List:
    most: int
    entries: list[_Entry]

    def __add__(self, other: "_List") -> "_List":
        return _List(self.most, sorted(self.entries + other.entries)[: self.most])


def worst_rows(source: Source, decoder: RowDecoder, measurements: Measurements, result: Result) -> Table:
    """Each model's worst rows, and those that each challenger made worse."""
    context, losses = measurements.context, measurements.overall.found(LOSSES) or []
    columns = _shown_columns(decoder, result)
    header = ["list", *([] if decoder.ids else ["row"]), *map(names.unowned, columns)]
    for model, loss in zip(context.models, losses, strict=False):
        header += [model.name, f"{loss.name} of {model.name}"]
    lists: dict[str, _List] = {}
    if losses:  # or else every row is pending
        decoder = decoder.with_places()
        summarise = partial(_lists, context, decoder, measurements.overall.complete, losses, columns)
        lists = source.fold(decoder.columns, summarise) or {}
    rows = [[title, *entry.cells] for title, found in lists.items() for entry in found.entries]
    # An id keeps its digits as text. Anything else that looks like a number is one.
    align = "l" * (1 + len(decoder.ids))
    return Table("", header, align.ljust(len(header), "n"), rows)


def _shown_columns(decoder: RowDecoder, result: Result) -> list[str]:
    """The ids first. A protected column is shown only if it also slices or makes a segment."""
    columns = [*decoder.ids, *(name for grouping in decoder.groupings for name in grouping.columns)]
    columns += [name for model in result.models for segment in SEGMENTS.of(model) for name in segment.columns]
    columns += filter(None, [*decoder.prices.values(), decoder.weight, decoder.count])
    columns += [extra.column for extra in decoder.predictions.extras.values() if extra.is_side]
    columns += decoder.outcome_columns if decoder.label in decoder.outcome_columns else []
    return list(dict.fromkeys(columns))


def _lists(
    context: RunContext,
    decoder: RowDecoder,
    complete: Completion,
    losses: Sequence[RowLoss],
    columns: Sequence[str],
    batch: Batch,
) -> dict[str, _List]:
    rows = complete(decoder.decode(batch)[0])
    if rows.weight is not None:
        rows = rows.take(rows.weight > 0)
    assert rows.place is not None and context.options.worst
    views, numbers = context.views(rows), row_numbers(batch)
    by_model = [loss.of(view) for loss, view in zip(losses, views, strict=True)]
    found = {}
    for title, badness in _rankings(views, losses, by_model):
        chosen = np.argsort(-badness, kind="stable")[: context.options.worst]
        chosen = chosen[badness[chosen] > 1e-15]
        places = pa.array(rows.place[chosen])
        in_table = [-1] * len(chosen) if numbers is None else numbers.take(places).to_pylist()
        cells = [] if decoder.ids else [[str(number + 1) if number >= 0 else "" for number in in_table]]
        cells += [as_text(batch[name].take(places)).to_pylist() for name in columns]
        for view, kind, loss in zip(views, losses, by_model, strict=True):
            outputs = kind.output(view.take(chosen)) if kind.output else _outputs(context, view, chosen)
            cells += [outputs, [f"{value:.6g}" for value in loss[chosen]]]
        entries = map(_Entry, (-badness[chosen]).tolist(), in_table, zip(*cells, strict=True))
        found[title] = _List(context.options.worst, list(entries))
    return found


def _rankings(
    views: list[View], losses: Sequence[RowLoss], by_model: list[Array]
) -> Iterator[tuple[str, Array]]:
    for view, loss in zip(views, by_model, strict=True):
        yield f"worst for {view.model.name}", loss
    for at, view in enumerate(views[1:], 1):
        if losses[at].name == losses[0].name:
            worsening = by_model[at] - by_model[0]
        else:  # of losses that differ in kind, only right and wrong compare
            worsening = (views[0].correct & ~view.correct) * 1.0
        yield f"made worse by {view.model.name}", worsening


def _outputs(context: RunContext, view: View, chosen: Array) -> list[str]:
    """The predicted class if the model names one, and else its number."""
    if view.output.predicted is not None:
        return [context.classes[at] for at in view.predicted[chosen]]
    scores = view.model.sign * view.score[chosen]
    return [f"{value + 0.0:.12g}" for value in scores]


# --- The question as a whole.

ANALYSIS = Analysis(name="worst", probes=(LOSSES,))
