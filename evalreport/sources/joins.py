"""Joins by id. One set of SQL statements runs on DuckDB or on Spark, and holds no text of the user's."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial, reduce
from typing import Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from evalreport.common import names
from evalreport.common.errors import InputError, quoted
from evalreport.common.wording import counted, series
from evalreport.sources.cells import (
    FIRST_ROW,
    ROW_NUMBERS,
    Batch,
    are_blank,
    are_rounded,
    as_text,
    distinct,
    id_texts,
    rows_in,
    simplified,
    to_numpy,
)
from evalreport.sources.source import (
    CellPlace,
    DerivedSource,
    Filter,
    Filtered,
    Finder,
    Renamed,
    Rules,
    Source,
    Transform,
    first_numbered,
    joint_checksum,
)
from evalreport.stats.merging import Additive
from evalreport.stats.rows import Array

# --- A table as a join takes it: with ids in one spelling, numbered columns, and marks on its rows.

AT = " at "  # between a model's name and one of its levels
# One of these may be a code beside a second id, as NA is for Namibia. As the whole id it stands for none.
_NO_ID = ("", "NA", "N/A", "<NA>", "NaN", "nan", "NULL", "null", "None", "#N/A", "\\N")


@dataclass(frozen=True)
class Marker:
    """Makes the columns that the statements rely on. It travels to Spark's executors."""

    ids: Sequence[str]
    rules: Rules
    model_columns: Sequence[str] = ()  # of a long table: the model, a forecast's level, or both
    models: Sequence[str] = ()
    # Columns that the statements compute with, as n0, n1 and so on, and how each is read.
    numbers: Sequence[tuple[str, Callable[[pa.Array], Array]]] = ()

    @property
    def columns(self) -> list[str]:
        """Return the columns that are needed to pick the rows."""
        return [*self.as_written, *self.rules.columns, *(name for name, _ in self.numbers)]

    @property
    def as_written(self) -> list[str]:
        """Return the columns that must be read as text, because their spelling matters."""
        return [*self.ids, *self.model_columns, *self.rules.as_written]

    @property
    def keys(self) -> list[str]:
        """The names of the id's parts. The first is null where the row has no id."""
        return [f"k{at}" for at in range(len(self.ids))]

    def __call__(self, batch: Batch) -> dict[str, pa.Array]:
        """The keys, `kept` by --where, the number of the row's `model`, and the numbers."""
        parts = [id_texts(batch[name]) for name in self.ids]
        blanks = pa.array(_NO_ID if len(parts) == 1 else [""])
        for name, part in zip(self.ids, list(parts), strict=True):
            is_unusable = pc.or_(pc.is_in(part, blanks), are_rounded(batch[name]))
            if is_unusable.true_count:
                parts[0] = pc.if_else(is_unusable, None, parts[0])
        keys = dict(zip(self.keys, parts, strict=True))
        marks = keys | {"kept": pa.array(self.rules(batch)), "model": self.model_numbers(batch)}
        for at, (name, read) in enumerate(self.numbers):
            marks[f"n{at}"] = pa.array(read(batch[name]), from_pandas=True)
        return marks

    def model_names(self, batch: Batch) -> tuple[pa.Array, Array]:
        """The different names, and each row's position among them."""
        if len(self.model_columns) == 1:
            return distinct(batch[self.model_columns[0]])
        parts = [as_text(batch[name]) for name in self.model_columns]
        return distinct(pc.binary_join_element_wise(*parts, AT))

    def model_numbers(self, batch: Batch) -> pa.Array:
        """Each row's place among `models`, or null."""
        if not self.model_columns:
            return pa.array(np.zeros(rows_in(batch), np.int8))
        texts, positions = self.model_names(batch)
        return pc.index_in(texts, pa.array(self.models, pa.string())).cast(pa.int8()).take(positions)


class Joiner(Protocol):
    """An engine that runs SQL."""

    def stage(self, source: Source, columns: Sequence[str], marker: Marker) -> str:
        """The name of a table with the marker's columns, the row's number `r`, and `columns` as c0, c1..."""

    def store(self, query: str) -> str:
        """Store the query's rows in a table, and return its name."""

    def fetch(self, query: str) -> pa.Table:
        """Run a query that has few rows, and return them."""

    def in_utc(self, column: str) -> str:
        """An expression for a column of times with a zone, whose text is the time in UTC."""

    def may_repeat(self, rows: str, keys: str) -> bool:
        """False only if no two of the rows, given as FROM's table and WHERE, have the same keys."""

    def source(self, query: str, order: str) -> Source:
        """The rows of a query, in this order where rows have one."""

    def close(self) -> None:
        """Let go of everything that a source does not need."""


def number_from(joiner: Joiner, query: str) -> int:
    """Run a query whose answer is one count."""
    return int(joiner.fetch(query)[0][0].as_py())


# --- What goes into a join, and how each side of it comes to have one row for each id.


@dataclass(frozen=True)
class JoinInput:
    """One input. It has the rows of each of `models`, or else the outcomes."""

    source: Source
    marker: Marker
    models: Sequence[str]
    compared: Collection[str]  # the columns in which two rows of one id must agree
    keeps_others: bool = True  # or else only those go through
    keeps_unlisted: bool = True  # whether --where keeps an id that this table does not list
    rows_of_other_models: int = 0  # that --where left out of a long table

    @property
    def columns(self) -> list[str]:
        """Return the columns that go through the join as they are."""
        marks = [*self.marker.ids, *self.marker.model_columns]
        others = [name for name in dict.fromkeys(self.source.columns) if name not in marks]
        return [name for name in others if self.keeps_others or name in self.compared]


@dataclass(frozen=True)
class Side:
    """One model's rows or the outcomes, with one row for each id."""

    table: JoinInput
    model: str | None
    query: str  # its rows, to stand after FROM
    ids: int  # that --where keeps
    blank: int  # rows that --where keeps, and that have no id
    repeats: int = 0  # rows that were copies of another
    left_out: int = 0  # rows that --where left out, and whose id another row stands for

    @property
    def name(self) -> str:
        """Return the name by which messages call this side."""
        if not self.table.marker.model_columns:
            return self.table.source.name
        return f"{self.model} in {self.table.source.name}"

    @property
    def keys(self) -> str:
        """The id's columns, as a list in SQL."""
        return ", ".join(self.table.marker.keys)


def sides_of(table: JoinInput, joiner: Joiner) -> list[Side]:
    """Stage the table. Refuses an id whose rows differ."""
    staged = joiner.stage(table.source, table.columns, table.marker)
    models: list[str | None] = [*table.models] or [None]
    queries = [f"(SELECT * FROM {staged} WHERE model = {number})" for number in range(len(models))]
    return [_side(table, model, query, joiner) for model, query in zip(models, queries, strict=True)]


def shown_id(row: dict[str, object], side: Side) -> str:
    """Return an id as a message shows it."""
    return quoted(", ".join(str(row[key]) for key in side.table.marker.keys))


def _side(table: JoinInput, model: str | None, query: str, joiner: Joiner) -> Side:
    """The rows of a query, with one left for each id."""
    ids, blank, left_out = census(query, joiner)
    side = Side(table, model, query, ids, blank)
    keys, with_id = side.keys, f"{query} s WHERE k0 IS NOT NULL"
    if not joiner.may_repeat(with_id, keys):
        return side
    repeated = joiner.store(f"SELECT {keys} FROM {with_id} GROUP BY {keys} HAVING count(*) > 1")
    rows = f"(SELECT * FROM {query} s JOIN {repeated} USING ({keys}))"
    _refuse_conflicts(side, rows, joiner)
    ranked = f"SELECT r, row_number() OVER (PARTITION BY {keys} ORDER BY kept DESC, r) AS n FROM {rows} s"
    surplus = f"SELECT r FROM ({ranked}) s WHERE n > 1"
    unique = joiner.store(f"SELECT s.* FROM {query} s ANTI JOIN ({surplus}) d ON s.r = d.r")
    ids_after, _, left_out_after = census(unique, joiner)
    repeats = ids - ids_after
    return replace(side, query=unique, ids=ids_after, repeats=repeats, left_out=left_out - left_out_after)


def census(rows: str, joiner: Joiner) -> list[int]:
    """How many rows are kept and have an id, are kept without one, and are left out."""
    kinds = ("kept AND k0 IS NOT NULL", "kept AND k0 IS NULL", "NOT kept")
    counts = ", ".join(f"count(*) FILTER (WHERE {kind}) AS n{at}" for at, kind in enumerate(kinds))
    return [column[0].as_py() for column in joiner.fetch(f"SELECT {counts} FROM {rows} s").columns]


def _refuse_conflicts(side: Side, repeated_rows: str, joiner: Joiner) -> None:
    table, keys = side.table, side.keys
    compared = {f"c{at}": name for at, name in enumerate(table.columns) if name in table.compared}
    columns = ", ".join([keys, *compared])
    versions = joiner.store(
        f"SELECT {columns}, min(r) AS r FROM {repeated_rows} s WHERE kept GROUP BY {columns}"
    )
    conflicts = f"SELECT {keys}, min(r) AS earliest FROM {versions} GROUP BY {keys} HAVING count(*) > 1"
    first = f"({conflicts} ORDER BY earliest LIMIT 1)"
    pair = joiner.fetch(f"SELECT * FROM {versions} JOIN {first} c USING ({keys}) ORDER BY r LIMIT 2")
    if not pair.num_rows:
        return
    others = number_from(joiner, f"SELECT count(*) - 1 FROM ({conflicts}) c")
    values = {name: as_text(simplified(pair[column])).to_pylist() for column, name in compared.items()}
    differing = [name for name, (one, other) in values.items() if one != other] or list(values)
    places = [table.source.place(row) for row in pair["r"].to_pylist()]
    one, other = map(quoted, values[differing[0]])
    message = (
        f"{places[1]}: the id {shown_id(pair.to_pylist()[0], side)} has {other} in {quoted(differing[0])}, "
        f"and {one} on another row"
    )
    if places[0] != places[1]:
        message += f" ({places[0].rpartition(', ')[2]})"
    if others:
        message += f". The rows of {counted(others, 'more id')} differ too"
    advice = "Keep one row for each id, choose among them with --where, or add an --id that tells them apart."
    if side.model is not None and not table.marker.model_columns:
        advice += " If they are different models in one file, add --model-column."
    raise InputError(f"{message}. {advice}")


# --- Runs the join, counts what matched, and refuses ids that were not meant for each other.

LEAST_MATCHED_SHARE = 0.02  # of the smaller side's ids
_MOST_MISSPELLED_SHARE, _FEWEST_MISSPELLED = 0.01, 10


@dataclass(frozen=True)
class Matches(Additive):
    """Counts of the joined rows. A list has one for each side."""

    kept: int
    left_out: int
    blank: int  # kept, and without an id
    lacking: list[int]  # kept rows with an id that the side does not list
    found: list[int]  # the side's own kept rows that are in the join
    shared: list[int]  # ids that both the side and the first one list
    left_out_unlisted: int  # only because the last side does not list them


def join(sides: Sequence[Side], joiner: Joiner) -> tuple[Source, Matches]:
    """A row for each id that any model has: its keys, `kept`, and each side's r0, kept0, c0_0 and so on."""
    order = ", ".join(f"r{at} NULLS LAST" for at, side in enumerate(sides) if side.model is not None)
    rows = joiner.source(_statement(sides), order)
    flags = [f"{flag}{at}" for at in range(len(sides)) for flag in ("r", "kept")]
    matches = rows.total(["kept", "has_id", *flags], partial(_matches, len(sides)))
    for side, shared in zip(sides[1:], matches.shared[1:], strict=True):
        _refuse_strangers(sides[0], side, shared, joiner)
    return rows, matches


def _statement(sides: Sequence[Side]) -> str:
    keys = sides[0].keys
    selected, kept, tables = [keys, "k0 IS NOT NULL AS has_id"], [], f"{sides[0].query} s0"
    for at, side in enumerate(sides):
        selected += [f"s{at}.r AS r{at}", f"s{at}.kept AS kept{at}"]
        for column in range(len(side.table.columns)):
            # A prediction without an id can never get an outcome, so it is emptied and counts as dropped.
            cell = f"CASE WHEN k0 IS NOT NULL THEN s{at}.c{column} END" if side.blank else f"s{at}.c{column}"
            selected.append(f"{cell} AS c{at}_{column}")
        kept.append(f"coalesce(s{at}.kept, {side.table.keeps_unlisted})")
        if at:
            tables += (
                f" {'LEFT' if side.model is None else 'FULL'} JOIN {side.query} s{at} USING ({side.keys})"
            )
    return f"SELECT {', '.join(selected)}, {' AND '.join(kept)} AS kept FROM {tables}"


def _matches(sides: int, batch: Batch) -> Matches:
    kept, has_id = to_numpy(batch["kept"]), to_numpy(batch["has_id"])
    listed = [to_numpy(batch[f"r{at}"].is_valid()) for at in range(sides)]
    passed = [to_numpy(batch[f"kept{at}"].fill_null(fill_value=True)) for at in range(sides)]
    return Matches(
        kept=int(kept.sum()),
        left_out=int((~kept).sum()),
        blank=int((kept & ~has_id).sum()),
        lacking=[int((kept & has_id & ~is_listed).sum()) for is_listed in listed],
        found=[int((is_listed & passes).sum()) for is_listed, passes in zip(listed, passed, strict=True)],
        shared=[int((listed[0] & is_listed).sum()) for is_listed in listed],
        left_out_unlisted=int((~kept & np.logical_and.reduce(passed)).sum()),
    )


def _refuse_strangers(first: Side, other: Side, shared: int, joiner: Joiner) -> None:
    fewer = min(first.ids, other.ids)
    if shared >= fewer:
        return
    lone = [_lone(first, other), _lone(other, first)]
    if shared < LEAST_MATCHED_SHARE * fewer:
        examples = [
            shown_id(joiner.fetch(f"SELECT * FROM {rows} s ORDER BY r LIMIT 1").to_pylist()[0], other)
            for rows in lone
        ]
        advice = "Write the ids alike, choose another --id, or give the outcomes of these predictions."
        if other.model is not None:
            advice = "Write the ids alike, or choose another --id. Give parts of one table as a quoted glob."
        raise InputError(
            f"The ids almost never match: {first.name} has {first.ids:,}, such as {examples[0]}, and "
            f"{other.name} has {other.ids:,}, such as {examples[1]}, with {shared:,} in common. {advice}"
        )
    least = max(_FEWEST_MISSPELLED, _MOST_MISSPELLED_SHARE * fewer, (fewer - shared) / 2)
    _refuse_misspelled(first, other, lone, least, joiner)


def _lone(side: Side, other: Side) -> str:
    """The rows of one side whose ids the other does not list."""
    shared_keys = min(side.keys, other.keys, key=len)
    unlisted = f"SELECT s.* FROM {side.query} s ANTI JOIN {other.query} o USING ({shared_keys})"
    return f"(SELECT * FROM ({unlisted}) u WHERE kept AND k0 IS NOT NULL)"


def count_lone(side: Side, other: Side, joiner: Joiner) -> int:
    """How many of one side's ids the other does not list."""
    return number_from(joiner, f"SELECT count(*) FROM {_lone(side, other)} s")


def _refuse_misspelled(first: Side, other: Side, lone: Sequence[str], least: float, joiner: Joiner) -> None:
    """A spreadsheet drops leading zeros, after which only the longest ids still match."""
    keys = other.table.marker.keys
    alike = " AND ".join(
        f"lower(trim(LEADING '0' FROM a.{key})) = lower(trim(LEADING '0' FROM b.{key}))" for key in keys
    )
    selected = ", ".join(f"a.{key} AS {key}, b.{key} AS other_{key}" for key in keys)
    pairs = joiner.store(f"SELECT {selected}, a.r AS r FROM {lone[0]} a JOIN {lone[1]} b ON {alike}")
    misspelled = number_from(joiner, f"SELECT count(DISTINCT r) FROM {pairs}")
    if misspelled < least:
        return
    (pair,) = joiner.fetch(f"SELECT * FROM {pairs} ORDER BY r DESC, other_k0 LIMIT 1").to_pylist()
    theirs = {key: pair[f"other_{key}"] for key in keys}
    raise InputError(
        f"{misspelled:,} ids fail to match only by their leading zeros or their case, such as "
        f"{shown_id(pair, other)} in {first.name} and {shown_id(theirs, other)} in {other.name}. "
        "Write them alike; a column of numbers keeps no zeros."
    )


# --- The joined rows under their columns' own names.

OUTCOMES = "outcomes table"
TRUE = "true_"


@dataclass(frozen=True)
class OutcomeColumn:
    """Which column of the outcomes table is the outcome, and what stands in for a cell."""

    column: str
    unlisted: str | None = None  # for an id that the table does not list
    listed: str | None = None  # for one that it lists, if the table has nothing but ids
    is_in_table: bool = True  # or else the predictions have it, and the table only adds columns
    # Columns whose names are a model's output too. In the join they start with `TRUE`.
    apart: Sequence[str] = ()
    notes: Sequence[str] = ()


@dataclass(frozen=True)
class Copy:
    """One side's version of a column. It travels to Spark's executors."""

    side: int
    stored: str | None
    unlisted: str | None = None
    listed: str | None = None

    @property
    def needs(self) -> list[str]:
        """Return the columns of the join that this one is made of."""
        needs = [] if self.stored is None else [self.stored]
        if self.unlisted is not None:
            needs += [f"r{self.side}", "has_id"]
        return needs

    def __call__(self, batch: Batch) -> pa.Array:
        """Return this column of a joined batch."""
        if self.unlisted is None:
            return batch[str(self.stored)]
        is_listed = batch[f"r{self.side}"].is_valid()
        column = pc.if_else(is_listed, self.listed, None) if self.stored is None else batch[self.stored]
        try:
            unlisted = pa.scalar(self.unlisted).cast(column.type)
        except pa.ArrowException:
            column, unlisted = as_text(column), pa.scalar(self.unlisted)
        return pc.if_else(pc.and_not(batch["has_id"], is_listed), unlisted, column)


class JoinedSource(DerivedSource):
    """A column that several models have takes the first filled cell of each row.

    Each side's own version can be read too, under a name that `names.owned` makes and `columns` omits.
    """

    has_unique_ids = True

    def __init__(self, rows: Source, sides: Sequence[Side], outcome: OutcomeColumn | None) -> None:
        super().__init__(Filtered(rows, Rules([Filter("kept", to_numpy)])))
        self.sides = sides
        self.sources = list(dict.fromkeys(side.table.source for side in sides))
        self.name = series([source.name for source in self.sources])
        self.notes = list(dict.fromkeys(note for source in self.sources for note in source.notes))
        self.models = [side.model for side in sides if side.model is not None]
        self.outcome = outcome
        self.label: str | None = None  # the outcome's column, if the outcomes table has it
        marker = sides[0].table.marker
        self.ids = list(marker.ids)
        self.names_its_models = len(self.models) > 1 or bool(marker.model_columns)
        self._copies = {name: Copy(0, key) for name, key in zip(self.ids, marker.keys, strict=True)}
        self.versions = {name: [name] for name in self.ids}  # of each column, the first to count first
        for at in range(len(sides)):
            self._add_side(at)
        self.columns = [*self.versions, *self._repeated_names()]
        self.not_outputs = [name for name in self.versions if self.side_of(name).model is None]

    def of_model(self, model: str, label: str, hidden: Collection[str]) -> Renamed:
        """The join's outcome, and the columns of one model's own table but the `hidden`."""
        table = next(side.table for side in self.sides if side.model == model)
        own = [name for name in table.source.columns if name in table.columns and name not in hidden]
        own = [name for name in own if names.owned(name, model) not in self.versions[label]]
        inner_names = {name: names.owned(name, model) for name in own} | {label: label}
        view = Renamed(self, [label, *own], inner_names)
        view.name = table.source.name
        return view

    def side_of(self, column: str) -> Side:
        """The side that a column is from, or that it is from in the first place."""
        return self.sides[self._copies_of(column)[0].side]

    def origin(self, column: str) -> Source:
        """Return the table that the column was read from."""
        return self.side_of(column).table.source

    @cached_property
    def sample(self) -> Batch:
        """The first rows of every column, and of each side's version of it."""
        _, transform = self._reading(list(dict.fromkeys([*self.versions, *self._copies])))
        return transform(self.inner.sample)

    def find(self, column: str, first_match: Finder) -> CellPlace | None:
        """The first matching cell, with its line in the file that it came from."""
        for copy in self._copies_of(column):
            if copy.stored is None:
                continue
            if found := first_numbered(self.inner, copy.stored, first_match, numbered_by=f"r{copy.side}"):
                row, text = found
                return CellPlace(self.sides[copy.side].table.source.place(row), text)
        unlisted = self._copies_of(column)[0].unlisted
        if unlisted is not None and first_match(pa.array([unlisted])) is not None:
            return CellPlace("--absent-outcome", unlisted)
        return None

    def checksum(self) -> str | None:
        """Return one checksum of all the tables, also where a long table is the only one."""
        return joint_checksum(self.sources)

    def partition_folders(self) -> list[dict[str, str]]:
        """Return every table's partition folders, and the ids, since they decide which rows meet."""
        return [*super().partition_folders(), dict.fromkeys(self.ids, "id")]

    def _add_side(self, at: int) -> None:
        side = self.sides[at]
        copies = {name: Copy(at, f"c{at}_{number}") for number, name in enumerate(side.table.columns)}
        outcome = self.outcome if side.model is None else None
        if outcome and outcome.is_in_table:
            copy = copies.get(outcome.column, Copy(at, None))
            copies[outcome.column] = replace(copy, unlisted=outcome.unlisted, listed=outcome.listed)
        earlier = list(self.versions)
        for name, copy in copies.items():
            own = names.owned(name, side.model or OUTCOMES)
            self._copies[own] = copy
            plain = names.lookup(name, earlier) or name
            if plain in copies or plain in self.ids:
                plain = name
            if outcome and name in outcome.apart:
                plain = TRUE + name
            versions = self.versions.setdefault(plain, [])
            if outcome and name == outcome.column:
                self.label = plain
                versions.insert(0, own)
            elif side.model is not None or not versions:
                versions.append(own)

    def _repeated_names(self) -> list[str]:
        """A name that one table has twice is listed twice here too, so that using it is refused."""
        counts = (Counter(source.columns) for source in self.sources)
        return [name for found in counts for name in found if found[name] > 1 and name in self.versions]

    def _copies_of(self, column: str) -> list[Copy]:
        return [self._copies[name] for name in self.versions.get(column, [column])]

    def _reading(self, columns: Sequence[str]) -> tuple[list[str], Transform]:
        wanted = {name: self._copies_of(name) for name in columns}
        needed = [name for copies in wanted.values() for copy in copies for name in copy.needs]
        return needed, partial(_assembled, wanted)


def _assembled(wanted: Mapping[str, Sequence[Copy]], batch: Batch) -> Batch:
    columns = {name: reduce(_filled, (copy(batch) for copy in copies)) for name, copies in wanted.items()}
    return columns | {key: batch[key] for key in (FIRST_ROW, ROW_NUMBERS) if key in batch}


def _filled(column: pa.Array, other: pa.Array) -> pa.Array:
    gaps = are_blank(column)
    if gaps.any():
        gaps = gaps & ~are_blank(other)
    if not gaps.any():
        return column
    if column.type != other.type:
        column, other = as_text(column), as_text(other)
    return pc.if_else(pa.array(gaps), other, column)
