"""Notices a table that holds each case several times, as repeated cross-validation and tuning write it."""

import shlex
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from statistics import median_high

import pyarrow as pa
import pyarrow.compute as pc

from evalreport.common import names
from evalreport.common.wording import named, series
from evalreport.options import Options
from evalreport.sources.cells import MISSING, Batch, as_text
from evalreport.sources.source import Source

_ROW_WORDS = frozenset(["row", "rowid", "rownames", "rowindex", "inst", "instance"])
_ID_WORDS = _ROW_WORDS | {"id", "ids", "index", "idx", "number", "sample", "case", "key", "unnamed", "0"}
_RESAMPLING_WORDS = ("repeat", "repetition", "rep", "resample", "fold", "iteration", "seed")
CANDIDATE_WORDS = ("config", "candidate", "trial", "model", "learner", "param", "params")
_NO_CASE_WORDS = names.OUTCOME_WORDS.union(names.OUTPUT_WORDS, _RESAMPLING_WORDS, CANDIDATE_WORDS)
_FOLLOWED_CASES = 200
_MOST_STACKED_FILES = 8


@dataclass(frozen=True)
class Repeats:
    """A column that numbers the cases, how many rows a case has, and the columns in which those differ."""

    column: str
    copies: int
    differing: list[str]

    @property
    def sign(self) -> str:
        """What was seen, as a sentence."""
        shown = named(self.column) if self.column else "the unnamed column"
        seen = f"Each value of {shown} stands on about {self.copies:,} rows with the same outcome"
        if self.differing:
            seen += f", which differ in {series([named(other) for other in self.differing])}"
        return f"{seen}."

    @property
    def model_column(self) -> str | None:
        """The likeliest to name a model or a setting, and not a fold."""
        candidates = [other for other in self.differing if not names.has(other, (*_RESAMPLING_WORDS, "id"))]
        return min(candidates, key=lambda other: not names.has(other, CANDIDATE_WORDS), default=None)

    def notes(self, options: Options) -> list[str]:
        """The advice to cluster. Repeats of an --id, or for several models, are findings instead."""
        if options.cluster or self.column in options.id or self.model_column:
            return []
        cluster = "a name to that column, and --cluster with it"
        if self.column:
            cluster = f"--cluster {shlex.quote(self.column)}"
        effect = "Repeated rows are not independent, so the intervals are too narrow"
        return [f"{self.sign} {effect}: add {cluster}."]


def find_repeats(source: Source, label: str, used: Collection[str], options: Options) -> Repeats | None:
    """Whether a column numbers the cases, and they come back with the same outcome."""
    unused = [name for name in dict.fromkeys(source.columns) if name not in used or name == options.cluster]
    may_be_stacked = any(names.has(name, _RESAMPLING_WORDS + CANDIDATE_WORDS) for name in unused)
    may_be_stacked |= 1 < len(source.part_names) <= _MOST_STACKED_FILES
    for name in unused:
        is_other_id = names.words(name)[-1:] == ("id",) and not names.has(name, _NO_CASE_WORDS)
        is_other_id |= options.id == (name,)
        if not set(names.words(name)) <= _ID_WORDS and not (is_other_id and may_be_stacked):
            continue
        # Ids are common and a pass is not free, so later rows are searched only on a sign of stacking.
        copies = _copies(source, name, label, search_all=may_be_stacked or names.has(name, _ROW_WORDS))
        if copies:
            others = [other for other in unused if other and other != name][-30:]
            return Repeats(name, copies, _telling_apart(source, name, others, copies))
    return None


def _copies(source: Source, name: str, label: str, *, search_all: bool) -> int:
    """How many rows a case typically has, or 0 unless most cases are repeated with the same outcome."""
    followed = _followed(source, name)
    if len(followed) < 10:
        return 0
    count = partial(_count_values, name, followed, [label])
    counts = count(source.sample)
    if search_all:
        counts = source.fold([name, label], count) or {}
    rows: Counter[str] = Counter()
    for (case, _, _), found in counts.items():
        rows[case] += found
    outcomes = {outcome for _, _, outcome in counts}
    if len(outcomes) < 2 or len(counts) > len(rows):  # a case has more than one outcome
        return 0
    typical = median_high(rows.values())
    return typical if typical > 1 else 0


def _telling_apart(source: Source, name: str, others: Sequence[str], copies: int) -> list[str]:
    """The columns that differ between the copies of a case, and have about one value for each copy."""
    if not others:
        return []
    counts = source.fold([name, *others], partial(_count_values, name, _followed(source, name), others)) or {}
    cases = len({case for case, _, _ in counts})
    found = []
    for other in others:
        values = [value for _, column, value in counts if column == other]
        if len(values) > 1.5 * cases and len(set(values)) <= 2 * copies:
            found.append(other)
    return found


def _followed(source: Source, name: str) -> pa.Array:
    cases = pc.unique(as_text(source.sample[name]))
    return cases.filter(pc.invert(pc.is_in(pc.ascii_lower(cases), pa.array(MISSING))))[:_FOLLOWED_CASES]


def _is_among(column: pa.Array, texts: pa.Array) -> pa.Array:
    if pa.types.is_floating(column.type):  # spelling out every number would be slow
        with suppress(pa.ArrowInvalid):
            return pc.is_in(column, texts.cast(column.type))
    return pc.is_in(as_text(column), texts)


def _count_values(
    name: str, followed: pa.Array, columns: Sequence[str], batch: Batch
) -> dict[tuple[str, str, str], int]:
    """The rows of the followed cases, by case, column and value."""
    is_followed = _is_among(batch[name], followed)
    cases = as_text(batch[name].filter(is_followed)).to_pylist()
    counts: Counter[tuple[str, str, str]] = Counter()
    for column in columns:
        values = as_text(batch[column].filter(is_followed)).to_pylist()
        counts.update((case, column, value) for case, value in zip(cases, values, strict=True))
    return dict(counts)
