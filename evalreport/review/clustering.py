"""Finds the column by which rows depend on each other, where no --cluster names it.

A column that is named as an id is taken if it has 20 values and its rows err together. That needs an F test
at 0.1% on the errors or their sizes, and a design effect of 1.2. Repeats in under 1% of the rows are ignored,
and a large table is judged by a sample of its ids. Copies among many rows of one id go unnoticed if the
scores are rounded so far that rows also meet by chance.
"""

import shlex
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from evalreport.common.errors import InputError, listed
from evalreport.common.wording import named, percent
from evalreport.core.task import Task
from evalreport.reading.decoding import RowDecoder, of_ids
from evalreport.reading.other_kinds import by_key, id_columns
from evalreport.sources.cells import Batch
from evalreport.sources.source import Source
from evalreport.stats.buckets import splitmix64
from evalreport.stats.dependence import KeySample, codes
from evalreport.stats.rows import Array, View

TRACE = 0.01  # of the rows. Fewer repeats than this move no figure
FEWEST_CLUSTERS = 20  # a column with fewer values is a category, and not a sample of cases
DESIGN_EFFECT_THAT_MATTERS = 1.2
ALPHA = 0.001  # every column and model gets this test, and nobody asked for it
_IF_MODELS = "If its rows are those of different models, add --model-column."
# From the views of some rows and the hashes of their ids, the key to sum by and the quantities to sum.
Selection = Callable[[list[View], Array], tuple[Array, list[Array]]]


class Clusters(NamedTuple):
    """A column to cluster by, and a note that says why."""

    column: str
    note: str


def find_clusters(source: Source, decoder: RowDecoder, task: Task) -> Clusters | None:
    """Rows that share an --id are a cluster. So are those that share any other id, if they err together.

    Copies of a row are refused first, unless --cluster says that the id is meant to repeat.
    """
    ids, cluster = decoder.ids, decoder.cluster.columns if decoder.cluster else ()
    if ids and not source.has_unique_ids and _repeats(by_id := by_key(source, ids)):
        if decoder.cluster is decoder.predictions.item or set(cluster).isdisjoint(ids):
            _refuse_copies(source, decoder, task, ids, by_id)
        if cluster:
            return None
        # Rows that share a whole id share each part of it, and the finest part loses the least.
        finest = max(ids, key=lambda name: len(by_key(source, [name]).rows)) if len(ids) > 1 else ids[0]
        why = f"The --id {named(finest)} repeats"
        return Clusters(finest, f"{why}, so each value is one cluster. {_IF_MODELS}")
    if cluster and ids:
        return None
    repeating = _other_ids_that_repeat(source, decoder)
    for name in repeating if not ids else ():
        _refuse_copies(source, decoder, task, [name], repeating[name])
    if cluster or not (effects := list(_erring_together(source, decoder, task, list(repeating)))):
        return None
    _, name = max(effects)
    why = f"Rows with the same {named(name)} err together"
    return Clusters(name, f"{why}, so each value is one cluster (--cluster overrides this). {_IF_MODELS}")


def _other_ids_that_repeat(source: Source, decoder: RowDecoder) -> dict[str, KeySample]:
    """A column that slices the rows is none of them, since each slice would be a single cluster."""
    groupings = (*decoder.groupings, *decoder.protected, *decoder.explored)
    taken = [*decoder.scored_columns, *(name for grouping in groupings for name in grouping.columns)]
    taken += decoder.cluster.columns if decoder.cluster else ()
    taken += decoder.ids if len(decoder.ids) == 1 else []
    counted = {name: by_key(source, [name]) for name in id_columns(source, decoder.ids, taken)}
    return {name: ids for name, ids in counted.items() if len(ids.rows) >= FEWEST_CLUSTERS and _repeats(ids)}


def _erring_together(
    source: Source, decoder: RowDecoder, task: Task, columns: list[str]
) -> Iterator[tuple[float, str]]:
    """Each id within which the errors are clearly correlated, after the design effect that it has."""
    for name in columns:
        cases = _cases(source, decoder, [name], partial(_errors, task))
        for at in range(cases.quantities):
            if cases.design_effect(at) >= DESIGN_EFFECT_THAT_MATTERS and cases.p_value(at) < ALPHA:
                yield cases.design_effect(at), name


def _repeats(cases: KeySample) -> bool:
    return cases.weighted_mean_size > 1 + TRACE


def _refuse_copies(source: Source, decoder: RowDecoder, task: Task, key: list[str], by_id: KeySample) -> None:
    """Clusters mend the intervals, but a case that was copied more often than others still weighs more."""
    cases = _cases(source, decoder, key, partial(_outcomes_and_outputs, task))
    is_uneven = _repeats(cases) and cases.weighted_mean_size > (1 + TRACE) * cases.rows.mean()
    if not (is_uneven and cases.agree(0) and cases.agree(1)):
        return
    # Rounded scores also meet by chance. Then most rows of an id differ, and other ids have those scores too.
    twins = cases.weighted_mean_size - 1
    of_the_id = by_id.weighted_mean_size - 1
    of_the_output = _cases(source, decoder, key, partial(_outputs, task)).weighted_mean_size - 1
    if twins > min(of_the_id, of_the_output) / 2:
        raise InputError(
            f"{percent(1 - 1 / cases.rows.mean())} of the rows repeat another's {listed(key)}, outcome and "
            "output, as they do after a join that multiplied some rows. Those cases would count several "
            "times. Remove the copies, or if each row is meant to count, add "
            f"--cluster {shlex.quote(key[0])}."
        )


def _outcomes_and_outputs(task: Task, views: list[View], ids: Array) -> tuple[Array, list[Array]]:
    """A customer rightly has many rows, so where scores tell those apart, they are part of the key."""
    output = task.output(views[0]) + 0.0
    if not views[0].model.is_coarse:
        ids = np.where(ids > 0, splitmix64(ids ^ output.view(np.uint64)), ids)
    return ids, [codes(views[0].y), codes(output)]


def _outputs(task: Task, views: list[View], ids: Array) -> tuple[Array, list[Array]]:
    return splitmix64((task.output(views[0]) + 0.0).view(np.uint64)), [views[0].y * 1.0]


def _errors(task: Task, views: list[View], ids: Array) -> tuple[Array, list[Array]]:
    errors = [task.mean_outcome.residuals[0](view).astype(float) for view in views]
    return ids, [*errors, *map(np.abs, errors)]


def _cases(source: Source, decoder: RowDecoder, key: list[str], select: Selection) -> KeySample:
    def summarise(batch: Batch) -> KeySample:
        rows, _ = decoder.with_places().decode(batch)
        models = [reader.model for reader in decoder.predictions.outputs]
        views = [View(rows, model, output) for model, output in zip(models, rows.outputs, strict=True)]
        return KeySample.of(*select(views, of_ids(batch, key)[rows.place]))

    found = source.fold(list(dict.fromkeys([*decoder.columns, *key])), summarise)
    assert found is not None
    return found
