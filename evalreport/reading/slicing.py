"""Dividing rows by a column: its largest values, or ranges if it is numeric."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.common.errors import InputError, quoted
from evalreport.common.wording import named, plain
from evalreport.reading import numbers
from evalreport.reading.classes import merge_note, spelling
from evalreport.reading.survey import Column, Survey
from evalreport.sources import limits
from evalreport.sources.cells import MISSING, Batch, distinct
from evalreport.stats.histogram import Binning, ScoreHistogram
from evalreport.stats.quantiles import equal_bins
from evalreport.stats.rows import Array

MOST_VALUES = 20
RANGES = 5
Kind = Literal["value", "range", "other", "missing"]


@dataclass(frozen=True)
class Slicer:
    column: str
    values: tuple[str, ...] = ()
    edges: tuple[float, ...] = ()
    mark: str = "."
    spellings: Mapping[str, int] = field(default_factory=dict)  # each cell's slice, unless that is "other"

    @property
    def names(self) -> list[tuple[str, Kind]]:
        ends = list(map(plain, self.edges))
        if not ends:
            return [
                *((value, "value") for value in self.values),
                ("other", "other"),
                ("(missing)", "missing"),
            ]
        ranges = [
            f"up to {ends[0]}",
            *(f"over {low} to {high}" for low, high in pairwise(ends)),
            f"over {ends[-1]}",
        ]
        return [*((text, "range") for text in ranges), ("(missing)", "missing")]

    def index(self, batch: Batch) -> Array:
        if self.edges:
            values = numbers.parse(batch[self.column], self.mark).values
            return np.where(
                np.isnan(values), len(self.edges) + 1, np.searchsorted(self.edges, values)
            ).astype(np.int16)
        texts, index = distinct(batch[self.column])
        found = pc.index_in(texts, pa.array(list(self.spellings), pa.string())).fill_null(-1).to_numpy()
        return np.asarray(np.array([*self.spellings.values(), len(self.values)], np.int16)[found][index])


def all_values(survey: Survey, name: str, flag: str) -> tuple[pa.Array, Array]:
    values = survey[name].values
    if values.texts is None:
        raise InputError(
            f"{flag} {quoted(name)} has over {limits.STREAMED_DISTINCT_VALUES:,} different values, "
            "too many for "
            "this engine to keep. Use a coarser column, or --engine memory."
        )
    return values.texts, values.counts


def _tally(name: str, mark: str, count: tuple[str, str] | None, batch: Batch) -> ScoreHistogram:
    values = numbers.parse(batch[name], mark).values
    known = ~np.isnan(values)
    repeats = np.nan_to_num(numbers.parse(batch[count[0]], count[1]).values[known]) if count else None
    return ScoreHistogram.of(values[known], None, repeats, Binning(1 << 16))


def _rows_by_value(name: str, count: tuple[str, str], batch: Batch) -> dict[str, float]:
    texts, index = distinct(batch[name])
    repeats = np.bincount(index, np.nan_to_num(numbers.parse(batch[count[0]], count[1]).values), len(texts))
    totals: dict[str, float] = {}
    for text, rows in zip(texts.to_pylist(), repeats.tolist(), strict=True):
        totals[text] = totals.get(text, 0) + rows
    return totals


def observations_by_value(survey: Survey, name: str, count: str | None) -> dict[str, float]:
    if not count:
        return survey[name].counts or {}
    return survey.source.fold([name, count], partial(_rows_by_value, name, (count, survey[count].mark))) or {}


def _round_edges(tally: ScoreHistogram) -> tuple[float, ...]:
    """Edges with as few digits as keep the ranges near equal in size."""
    exact = equal_bins(tally, RANGES, max(round(tally.weight), 1))[:-1].tolist() or [float(tally.high[-1])]

    def shortest(edge: float) -> float:
        options = (float(f"{edge:.{digits}g}") for digits in range(2, 11))
        near = (r for r in options if abs(sum(tally.above(r)) - sum(tally.above(edge))) <= tally.weight / 100)
        return next(near, edge)

    return tuple(sorted(set(map(shortest, exact))))


def read_slicer(survey: Survey, name: str, count: str | None) -> tuple[Slicer, list[str]]:
    column = survey[name]
    texts = column.values.texts
    is_numeric = column.numbers.readable and column.numbers.widths == {1}
    if is_numeric and texts is not None:
        filled = [text for text in texts[:2000].to_pylist() if text.lower() not in MISSING]
        is_numeric = len(filled) > MOST_VALUES and not any(re.match(r"0\d", text) for text in filled)
    if is_numeric:
        counted = (count, survey[count].mark) if count else None
        tally = survey.source.fold(
            [name, *filter(None, [count])], partial(_tally, name, column.mark, counted)
        )
        assert tally is not None
        slicer = Slicer(name, edges=_round_edges(tally), mark=column.mark)
        return slicer, [f"{named(name)} is numeric, so it was cut into ranges of about equal size."]
    all_values(survey, name, "--by")
    return _by_value(name, column, observations_by_value(survey, name, count))


def _by_value(name: str, column: Column, rows: Mapping[str, float]) -> tuple[Slicer, list[str]]:
    are_numbers = column.numbers.readable and column.numbers.widths == {1}
    blanks = set(MISSING) if are_numbers else set(MISSING) - {"na", "n/a", "none"}
    alike: dict[str, list[str]] = {}
    for text in sorted(rows, key=lambda text: (-rows[text], text)):
        key = spelling(text)
        # The grades a and A may well differ; Bern and BERN do not.
        alike.setdefault("" if key.lower() in blanks else key.casefold() if key[1:] else key, []).append(text)
    missing = alike.pop("", [])
    largest = sorted(alike.values(), key=lambda texts: (-sum(rows[text] for text in texts), texts[0]))
    kept = largest[:MOST_VALUES]
    if are_numbers:
        kept.sort(key=lambda texts: numbers.parse(pa.array(texts[:1]), column.mark).values[0])
    spellings = {text: at for at, texts in enumerate([*kept, [], missing]) for text in texts}
    notes = merge_note(kept, f"value of {named(name)}")
    if len(largest) > MOST_VALUES:
        notes.append(
            f"{named(name)} has {len(largest):,} values; "
            f"all but the {MOST_VALUES} largest were pooled as “other”."
        )
    return Slicer(name, tuple(texts[0] for texts in kept), spellings=spellings), notes
