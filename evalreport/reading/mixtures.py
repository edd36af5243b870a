"""Notices a table that holds several samples or several models, when no option says so."""

import shlex
from collections import Counter
from collections.abc import Collection, Iterator
from functools import partial
from itertools import islice
from pathlib import PurePath

import numpy as np
import pyarrow.compute as pc

from evalreport.common import names
from evalreport.common.wording import named, series
from evalreport.options import Options
from evalreport.reading.decoding import Doubt
from evalreport.reading.repeats import CANDIDATE_WORDS, Repeats
from evalreport.reading.splits import MOST_SPLITS, Stage, in_order, stage_of
from evalreport.sources.cells import Batch, as_text, distinct, is_text
from evalreport.sources.source import Source

_MODEL_WORDS = (*CANDIDATE_WORDS, "algorithm", "algo", "estimator", "classifier")
_MOST_MODELS = 50
_MOST_COLUMNS = 200
_FIRST_ROWS = 2000
_POOLED_MODELS = "If these are different models, every figure mixes them."


def find_mixtures(
    source: Source, label: str, outputs: Collection[str], repeats: Repeats | None, options: Options
) -> list[Doubt]:
    """At most one sign of several samples, and one of several models."""
    used = [label, *outputs]
    samples = find_samples(source, used, options)
    models = _models(source, label, _other_columns(source, used), repeats, options)
    return [*samples, *islice(models, 1)]


def find_samples(source: Source, used: Collection[str], options: Options) -> list[Doubt]:
    """Only the first of those, for a table without one outcome column."""
    if options.split:
        return []
    return list(islice(_samples(source, _other_columns(source, used)), 1))


def _other_columns(source: Source, used: Collection[str]) -> list[str]:
    others = [name for name in dict.fromkeys(source.columns) if name not in used]
    return others[-_MOST_COLUMNS:]


def _samples(source: Source, columns: list[str]) -> Iterator[Doubt]:
    for name in columns:
        if _starts_with_stages(source, name):
            values = {value for value, _ in _tally(source, name)} - {""}
            if _are_pooled(values):
                shown = series([named(value) for value in in_order(values)])
                yield Doubt(
                    f"The column {named(name)} holds {shown}, and every figure pools them. "
                    "Rows that a model has seen flatter it.",
                    f"Add --split {shlex.quote(name)}.",
                )
        elif _marks_a_stage(name) and len(_tally(source, name)) == 2:
            yield Doubt(
                f"The column {named(name)} marks a sample, and every figure pools it with the rest.",
                "Keep the rows that were held out with --where.",
            )
    files = {PurePath(part).name.partition(".")[0] for part in source.part_names}
    if _are_pooled(files):
        yield Doubt(
            f"The files {series([named(file) for file in in_order(files)])} were read as one table. "
            "Rows that a model has seen flatter it.",
            "Review the held-out file alone, with the training file as --reference.",
        )


def _marks_a_stage(name: str) -> bool:
    return names.words(name)[:1] == ("is",) and stage_of(name[2:]) is not None


def _starts_with_stages(source: Source, name: str) -> bool:
    """The first rows may all be of one sample, so they only say whether to read on."""
    column = source.sample[name][:_FIRST_ROWS]
    if not is_text(getattr(column, "dictionary", column)):
        return False
    texts, positions = distinct(column)
    present = set(texts.take(np.unique(positions)[: MOST_SPLITS + 1]).to_pylist()) - {""}
    return bool(present) and all(stage_of(text) is not None for text in present)


def _are_pooled(values: Collection[str]) -> bool:
    """Development and test also name environments, and then production stands beside them."""
    stages = set(map(stage_of, values))
    return len(stages) > 1 and None not in stages and not stages <= {Stage.TEST, Stage.OUT_OF_TIME}


def _models(
    source: Source, label: str, columns: list[str], repeats: Repeats | None, options: Options
) -> Iterator[Doubt]:
    ids = shlex.quote(repeats.column) if repeats and repeats.column else "COL"
    if repeats and repeats.model_column:
        yield Doubt(f"{repeats.sign} {_POOLED_MODELS}", _long_format(repeats.model_column, ids))
    if repeats and not repeats.differing and repeats.copies == len(source.part_names):
        yield Doubt(
            f"{repeats.sign} There are as many files. {_POOLED_MODELS}",
            f"Give each file as its own argument, with --id {ids}.",
        )
    for name in columns:
        if not names.has(name, _MODEL_WORDS) or len(distinct(source.sample[name])[0]) > _MOST_MODELS:
            continue
        outcomes: dict[str, dict[str, int]] = {}
        for (value, outcome), rows in _tally(source, name, label).items():
            outcomes.setdefault(value, {})[outcome] = rows
        if not 1 < len(outcomes) <= _MOST_MODELS:
            continue
        first, *rest = outcomes.values()
        # A car has a model too, but cars of each model do not have the very same outcomes.
        if all(other == first for other in rest):
            sign = f"Each of the {len(outcomes)} values of {named(name)} has the same outcomes."
            yield Doubt(f"{sign} {_POOLED_MODELS}", _long_format(name, ids))
        elif names.words(name) == ("model", "version") and not names.lookup(name, options.by):
            yield Doubt(
                f"The column {named(name)} has {len(outcomes)} values. {_POOLED_MODELS}",
                f"Keep one with --where, or see each with --by {shlex.quote(name)}.",
            )


def _long_format(name: str, ids: str) -> str:
    return f"Compare them with --model-column {shlex.quote(name)} --id {ids}, or keep one with --where."


def _tally(source: Source, name: str, label: str | None = None) -> dict[tuple[str, str], int]:
    columns = [name] if label is None else [name, label]
    return source.fold(columns, partial(_count, name, label)) or {}


def _count(name: str, label: str | None, batch: Batch) -> dict[tuple[str, str], int]:
    """Rows by value and outcome. Outcomes are known by their last character, so amounts stay few."""
    values, value_at = distinct(batch[name])
    endings, ending_at = [""], np.zeros(len(value_at), np.intp)
    if label is not None:
        found, ending_at = distinct(pc.utf8_slice_codeunits(as_text(batch[label]), -1))
        endings = found.to_pylist()
    cells, rows = np.unique(value_at.astype(np.int64) * len(endings) + ending_at, return_counts=True)
    counts: Counter[tuple[str, str]] = Counter()
    for cell, found_rows in zip(cells.tolist(), rows.tolist(), strict=True):
        counts[values[cell // len(endings)].as_py(), endings[cell % len(endings)]] += found_rows
    return dict(counts)
