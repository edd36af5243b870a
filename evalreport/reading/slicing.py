"""Dividing rows by one column or two: by the largest values, or by ranges of a number."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import pairwise
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.common import names
from evalreport.common.errors import InputError, quoted
from evalreport.common.wording import named, plain, series
from evalreport.options import Options
from evalreport.reading import fit
from evalreport.reading.survey import MOST_LABELS, ColumnProfile, Survey
from evalreport.reading.values import filled, folded, merge_note, parse_numbers, spelling, spellings_by
from evalreport.sources.cells import (
    EXPLORED_COLUMNS,
    MISSING,
    STREAMED_DISTINCT_VALUES,
    SURVEYED_TO_EXPLORE,
    Batch,
    any_match,
    as_text,
    distinct,
)
from evalreport.sources.source import Source
from evalreport.stats.histogram import Binning, ScoreHistogram, equal_bins
from evalreport.stats.merging import in_parallel
from evalreport.stats.rows import Array

MOST_VALUES = 20
MOST_POOLED = 100  # of the values that are pooled or in a range, those that gates test one by one
MOST_CODES = 2000  # more whole numbers than this are amounts, and not the numbers of stores or groups
RANGES = 5
FEWEST_ROWS_TO_NAME = 5  # in a column with many values
SliceKind = Literal["value", "range", "other", "missing"]


@dataclass(frozen=True)
class Slicer:
    """Numbers the slices of one column: by `edges` if it has them, and otherwise by `values`."""

    column: str
    values: tuple[str, ...] = ()
    edges: tuple[float, ...] = ()
    mark: str = "."
    spellings: Mapping[str, int] = field(default_factory=dict)  # each cell's slice, unless that is "other"
    is_ordered: bool = False  # the values are all of the column's numbers, in rising order
    # The largest values that are in "other", or the whole numbers that the ranges hold, each as a slice.
    pooled: "Slicer | None" = None
    notes: Sequence[str] = ()  # on how the slices were made

    @property
    def columns(self) -> list[str]:
        """Return the columns that `index` reads."""
        return [self.column]

    @property
    def knows_every_value(self) -> bool:
        """Whether `values` and `pooled` together have all the values that have enough rows to be named."""
        return not self.edges and (self.pooled is None or len(self.pooled.values) < MOST_POOLED)

    @property
    def names(self) -> list[tuple[str, SliceKind]]:
        """Each slice's name and kind, in the order of their numbers."""
        slices: list[tuple[str, SliceKind]]
        if self.edges:
            slices = [(text, "range") for text in _range_names(self.edges)]
        else:
            slices = [(value, "value") for value in self.values]
            slices.append(("other", "other"))
        return [*slices, ("(missing)", "missing")]

    def index(self, batch: Batch) -> Array:
        """Each row's slice."""
        if self.edges:
            values = parse_numbers(batch[self.column], self.mark).values
            missing = len(self.edges) + 1
            return np.where(np.isnan(values), missing, np.searchsorted(self.edges, values)).astype(np.int16)
        texts, positions = distinct(batch[self.column])
        other = len(self.values)
        slice_numbers = np.array([*self.spellings.values(), other], np.int16)
        spelled = pc.index_in(texts, pa.array(list(self.spellings), pa.string())).fill_null(-1).to_numpy()
        return np.asarray(slice_numbers[spelled][positions])


def read_slicer(survey: Survey, name: str, most: int = MOST_VALUES) -> Slicer:
    """The slices of a column."""
    column = survey[name]
    if holds_quantities(column):
        edges = _round_edges(survey.tally([name], partial(_histogram, name, column.mark)))
        texts, pooled = column.values.texts, None
        if column.numbers.whole and texts is not None and len(texts) <= MOST_CODES:
            rows = survey.observations_by_value(name)
            pooled = _each_alone(name, _largest_first(rows, are_numbers=True)[0], rows)
        note = f"{named(name)} is numeric, so it was cut into ranges of about equal size."
        return Slicer(name, edges=edges, mark=column.mark, pooled=pooled, notes=[note])
    all_values(survey, name, "--by")
    return _by_value(name, column, survey.observations_by_value(name), most)


def all_values(survey: Survey, name: str, flag: str) -> pa.Array:
    """A column's different texts. Refuses a column that had too many to keep."""
    texts = survey[name].values.texts
    if texts is None:
        raise InputError(
            f"{flag} {quoted(name)} has over {STREAMED_DISTINCT_VALUES:,} different values, "
            "too many for this engine to keep. Use a coarser column, or --engine memory."
        )
    return texts


def holds_quantities(column: ColumnProfile) -> bool:
    """Return whether the column has many different numbers, and none with a code's leading zero."""
    if not column.numbers.are_scalars:
        return False
    if column.values.texts is None:
        return True
    texts = filled(column.values.texts[:2000].to_pylist())
    return len(texts) > MOST_VALUES and not any(re.match(r"0\d", text) for text in texts)


def _range_names(edges: tuple[float, ...]) -> list[str]:
    ends = [plain(edge) for edge in edges]
    inner = [f"over {low} to {high}" for low, high in pairwise(ends)]
    return [f"up to {ends[0]}", *inner, f"over {ends[-1]}"]


def _histogram(name: str, mark: str, batch: Batch, repeats: Array | None) -> ScoreHistogram:
    values = parse_numbers(batch[name], mark).values
    known = ~np.isnan(values)
    repeats = None if repeats is None else repeats[known]
    return ScoreHistogram.of(values[known], None, repeats, Binning(1 << 16))


def _round_edges(histogram: ScoreHistogram) -> tuple[float, ...]:
    """Edges with as few digits as keep the ranges near equal in size."""
    rows = max(round(histogram.weight), 1)
    exact_edges = equal_bins(histogram, RANGES, rows)[:-1].tolist() or [float(histogram.high[-1])]

    def shortest(edge: float) -> float:
        for digits in range(2, 11):
            rounded = float(f"{edge:.{digits}g}")
            moved = abs(sum(histogram.above(rounded)) - sum(histogram.above(edge)))
            if moved <= histogram.weight / 100:
                return rounded
        return edge

    return tuple(sorted({shortest(edge) for edge in exact_edges}))


def _by_value(name: str, column: ColumnProfile, rows: Mapping[str, float], most: int) -> Slicer:
    largest, missing = _largest_first(rows, are_numbers=column.numbers.are_scalars)
    total = sum(_rows_of(texts, rows) for texts in largest)
    kept = largest[:most]
    # Values that each belong to a row or two, such as addresses, would name people in a shared report.
    if len(largest) > MOST_VALUES or len(largest) > max(total / 2, 2):
        kept = [texts for texts in kept if _rows_of(texts, rows) >= FEWEST_ROWS_TO_NAME]
    if column.numbers.are_scalars:
        # A typed true or false counts as a number, but its text gives none, and so keeps its place.
        kept.sort(key=lambda texts: parse_numbers(pa.array(texts[:1]), column.mark).values.tolist())
    notes = merge_note(kept, f"value of {named(name)}")
    if len(kept) < len(largest):
        which = f"all but the {most} largest"
        if len(kept) < most:
            which = f"those with under {FEWEST_ROWS_TO_NAME} rows may identify a row, and"
        notes.append(f"{named(name)} has {len(largest):,} values; {which} were pooled as “other”.")
    slicer = slicer_of(name, kept)
    spellings = {**slicer.spellings, **dict.fromkeys(missing, len(kept) + 1)}
    is_ordered = column.numbers.are_scalars and len(kept) == len(largest)
    pooled = _each_alone(name, largest[len(kept) :], rows)
    return replace(slicer, spellings=spellings, is_ordered=is_ordered, pooled=pooled, notes=notes)


def _largest_first(rows: Mapping[str, float], *, are_numbers: bool) -> tuple[list[list[str]], list[str]]:
    """The spellings of each value, and those of a missing one."""
    blanks = set(MISSING) if are_numbers else set(MISSING) - {"na", "n/a", "none"}

    def key(text: str) -> str:
        value = spelling(text)
        if value.lower() in blanks:
            return ""
        # The grades a and A may well differ; Bern and BERN do not.
        return folded(value) if len(value) > 1 else value

    alike = spellings_by(key, rows)
    missing = alike.pop("", [])
    return sorted(alike.values(), key=lambda texts: (-_rows_of(texts, rows), texts[0])), missing


def _rows_of(texts: Sequence[str], rows: Mapping[str, float]) -> float:
    return sum(rows[text] for text in texts)


def _each_alone(name: str, largest: list[list[str]], rows: Mapping[str, float]) -> Slicer | None:
    """A slice for each of these values that has the rows to be named."""
    kept = [texts for texts in largest[:MOST_POOLED] if _rows_of(texts, rows) >= FEWEST_ROWS_TO_NAME]
    return slicer_of(name, kept) if kept else None


def slicer_of(column: str, values: Sequence[Sequence[str]]) -> Slicer:
    """A slice for each value, which is given as its spellings and named after the first."""
    spellings = {text: at for at, texts in enumerate(values) for text in texts}
    return Slicer(column, tuple(texts[0] for texts in values), spellings=spellings)


# --- Dividing rows by two columns at once, as in --by channel*device.

MOST_CELLS = 50
MOST_GROUPS = 100


@dataclass(frozen=True)
class Crossed:
    """Numbers the combinations of two columns' slices. Those that are not among `cells` are pooled."""

    first: Slicer
    second: Slicer
    cells: tuple[int, ...] = ()
    pooled: "Crossed | None" = None  # the largest of the other combinations, each as a slice
    notes: Sequence[str] = ()

    @property
    def column(self) -> str:
        """Return the two names as the option writes them."""
        return f"{self.first.column}*{self.second.column}"

    @property
    def columns(self) -> list[str]:
        """Return the columns that `index` reads."""
        return [self.first.column, self.second.column]

    @property
    def names(self) -> list[tuple[str, SliceKind]]:
        """Each slice's name and kind, in the order of their numbers."""
        every = [f"{one} × {other}" for one in _labels(self.first) for other in _labels(self.second)]
        return [*((every[cell], "value") for cell in self.cells), ("other", "other")]

    @property
    def size(self) -> int:
        """How many combinations there could be."""
        return len(self.first.names) * len(self.second.names)

    def cell(self, batch: Batch) -> Array:
        """Each row's combination, among all that there could be."""
        return np.asarray(self.first.index(batch) * len(self.second.names) + self.second.index(batch))

    def rows_by_cell(self, batch: Batch, repeats: Array | None) -> Array:
        """How many rows each combination has."""
        return np.bincount(self.cell(batch), repeats, self.size)

    def index(self, batch: Batch) -> Array:
        """Each row's slice."""
        slices = np.full(self.size, len(self.cells), np.int16)
        slices[list(self.cells)] = np.arange(len(self.cells))
        return np.asarray(slices[self.cell(batch)])


Grouping = Slicer | Crossed


def with_pooled(groupings: Sequence[Grouping]) -> list[Grouping]:
    """The groupings, and then the single values of those that pool some."""
    return [*groupings, *(grouping.pooled for grouping in groupings if grouping.pooled)]


def _labels(slicer: Slicer) -> list[str]:
    return ["(other)" if kind == "other" else name for name, kind in slicer.names]


def columns_of(given: str, columns: Sequence[str], flag: str) -> tuple[str, ...]:
    """The one column that is named, or the two that are crossed."""
    if "*" not in given or names.lookup(given, columns):
        return (names.require(given, columns, flag),)
    found = tuple(names.require(part.strip(), columns, flag) for part in given.split("*"))
    if len(set(found)) != 2 or len(found) != 2:
        raise InputError(f"{flag} crosses two different columns, as in A*B, and {quoted(given)} does not.")
    return found


def read_protected(survey: Survey, columns: Sequence[str]) -> Grouping:
    """A pool would hide a group, so every one that has the rows for figures is kept."""
    grouping = read_grouping(survey, columns, most=MOST_GROUPS + 1)
    parts = [grouping]
    if isinstance(grouping, Crossed):
        parts += [grouping.first, grouping.second]
    if any(sum(kind == "value" for _, kind in part.names) > MOST_GROUPS for part in parts):
        raise InputError(
            f"--protected {quoted(grouping.column)} has over {MOST_GROUPS} groups. "
            "Give a coarser column, or review some at a time with --where."
        )
    return grouping


def read_grouping(survey: Survey, columns: Sequence[str], most: int | None = None) -> Grouping:
    """The slices of one column or of two."""
    first = read_slicer(survey, columns[0], most or MOST_VALUES)
    if len(columns) == 1:
        return first
    second = read_slicer(survey, columns[1], most or MOST_VALUES)
    every, notes = Crossed(first, second), [*first.notes, *second.notes]
    rows = survey.tally(columns, every.rows_by_cell)
    largest, rest = np.split(np.argsort(-rows, kind="stable"), [most or MOST_CELLS])
    cells = np.sort(largest[rows[largest] >= FEWEST_ROWS_TO_NAME])
    combinations = np.count_nonzero(rows)
    if len(cells) < combinations:
        which = f"those with under {FEWEST_ROWS_TO_NAME} rows"
        if len(cells) == len(largest):
            which = f"all but the {len(cells)} largest"
        pooling = f"{which} were pooled as “other”"
        notes.append(f"{named(every.column)} has {combinations:,} combinations; {pooling}.")
    others = rest[rows[rest] >= FEWEST_ROWS_TO_NAME][:MOST_POOLED]
    pooled = Crossed(first, second, tuple(others.tolist())) if len(others) else None
    return Crossed(first, second, tuple(cells.tolist()), pooled, notes)


# --- Chooses and cuts the columns of --explore.

_JUDGEMENTS = ("error", "err", "resid", "residual", "correct", "wrong", "ape", "logloss")


def _wants_all(source: Source, options: Options) -> bool:
    return "all" in map(str.lower, options.explore) and not names.lookup("all", source.columns)


def named_columns(source: Source, options: Options) -> list[str]:
    """Return the columns that --explore gives by name."""
    wants_all = _wants_all(source, options)
    given = [name for name in options.explore if not (wants_all and name.lower() == "all")]
    return list(dict.fromkeys(names.require(name, source.columns, "--explore") for name in given))


def codes_among(source: Source, columns: Sequence[str]) -> list[str]:
    """The columns whose leading zeros a number type would lose. The rest are far quicker as numbers."""
    return [name for name in columns if any_match(as_text(source.sample[name]), r"^0\d")]


def read_explored(
    survey: Survey, options: Options, label: str, used: Collection[str]
) -> tuple[list[Slicer], list[str]]:
    """The slices of each column, and notes on those that were left out. `used` have another role."""
    source, notes = survey.source, []
    chosen = named_columns(source, options)
    for name in chosen:
        if why := _why_unfit(survey, name):
            raise InputError(f"--explore: {quoted(name)} {why}. Name a coarser column.")
    if _wants_all(source, options):
        unused = [name for name in source.columns if name not in (*used, *chosen) and _is_plain(source, name)]
        _require_few([*chosen, *unused], SURVEYED_TO_EXPLORE)
        source.as_written = [*source.as_written, *codes_among(source, unused)]
        survey.include(dict.fromkeys(unused, MOST_LABELS))
        reasons = {name: _why_unfit(survey, name) or _why_leaking(survey, name, label) for name in unused}
        chosen += [name for name, why in reasons.items() if not why]
        for why in dict.fromkeys(filter(None, reasons.values())):
            left_out = [named(name) for name in reasons if reasons[name] == why]
            notes.append(f"--explore left out any column that {why}: {series(left_out, 8)}.")
        if not chosen:
            raise InputError(
                " ".join(["--explore all found no column to search. Add some features.", *notes])
            )
    _require_few(chosen, EXPLORED_COLUMNS)
    return list(in_parallel(partial(read_slicer, survey), chosen)), notes


def _require_few(columns: Sequence[str], most: int) -> None:
    if len(columns) > most:
        raise InputError(
            f"--explore searches up to {EXPLORED_COLUMNS} columns, and there are {len(columns):,}. "
            "Name those that matter most."
        )


def _is_plain(source: Source, name: str) -> bool:
    """A column without a name numbers the rows."""
    return bool(name) and source.columns.count(name) == 1 and not pa.types.is_nested(source.sample[name].type)


def _why_unfit(survey: Survey, name: str) -> str | None:
    column = survey[name]
    if holds_quantities(column):
        return None
    rows = np.sort(column.values.counts)[::-1]
    if column.values.texts is None or rows[:MOST_VALUES].sum() < rows.sum() / 5:
        return "has too many different values"
    return None


def _why_leaking(survey: Survey, name: str, label: str) -> str | None:
    """Any model looks weak in rows that were picked by their outcome."""
    # credit_score and travel_class are features, and p_old and label are not.
    leads_with_a_role = set(names.words(name)[:1]) & (names.OUTPUT_WORDS | names.TRUTH_WORDS | {"y"})
    if leads_with_a_role or (names.is_plain(name) and names.is_outcome(name)) or names.has(name, _JUDGEMENTS):
        return "is named like an outcome, an output or an error"
    if name in survey.source.not_outputs:
        return "came with the outcomes"
    return "gives the outcome away" if _restates(survey, name, label) else None


def _restates(survey: Survey, name: str, label: str) -> bool:
    """Return whether the column gives the outcome away in the first rows."""
    if holds_quantities(survey[label]):
        if not survey[name].numbers.are_scalars:
            return False
        return abs(fit.correlation(survey.sampled_numbers(label), survey.sampled_numbers(name))) > 0.99
    _, outcomes = distinct(survey.source.sample[label])
    _, values = distinct(survey.source.sample[name])
    if holds_quantities(survey[name]):  # such as an amount lost, which is 0 or blank for every negative
        values = np.nan_to_num(survey.sampled_numbers(name)) != 0
    return fit.share_explained(outcomes, values) > 0.9


# --- The columns whose mix is held against that of the reference sample.


def watched_alike(
    source: Source, reference: Source, columns: Sequence[str], options: Options
) -> tuple[list[Slicer], list[Slicer]]:
    """The slices of each column that both tables have, and the same slices as the reference spells them."""
    theirs = {name: found for name in columns if (found := names.lookup(name, reference.columns))}
    reference.as_written = [*reference.as_written, *codes_among(reference, list(theirs.values()))]
    now, then = Survey(source, options.decimal), Survey(reference, options.decimal)
    now.include(dict.fromkeys(theirs, STREAMED_DISTINCT_VALUES))
    then.include(dict.fromkeys(theirs.values(), STREAMED_DISTINCT_VALUES))
    own, others = [], []
    for name, other in theirs.items():
        if holds_quantities(now[name]):
            own.append(read_slicer(now, name))
            others.append(replace(own[-1], column=other, mark=then[other].mark))
        elif (counts := now[name].counts) and (other_counts := then[other].counts):
            # The values are those of both tables together, so that one which has vanished keeps its name.
            own.append(_by_value(name, now[name], Counter(counts) + Counter(other_counts), MOST_VALUES))
            others.append(replace(own[-1], column=other))
    return own, others
