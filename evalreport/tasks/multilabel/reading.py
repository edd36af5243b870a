"""Settles what the tags are, and how the true ones and each model's are read."""

import json
import re
import shlex
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import zip_longest
from typing import Literal, NamedTuple

import numpy as np
import pyarrow as pa

from evalreport.common import names
from evalreport.common.errors import InputError, listed, quoted
from evalreport.common.wording import named, series
from evalreport.options import Options
from evalreport.reading.class_columns import PLACEHOLDER, NamePattern
from evalreport.reading.decoding import Predictions, Truth, TruthReader
from evalreport.reading.layouts import Tables
from evalreport.reading.outputs import EXACT_SUM, OutputReader
from evalreport.reading.planning import SidePlanner
from evalreport.reading.values import (
    TRUTH,
    Speller,
    in_natural_order,
    is_number,
    number_readings,
    parse_numbers,
)
from evalreport.sources.cells import MISSING, MOST_TAGS, Batch, cell_text, distinct, first_text, translate
from evalreport.sources.source import Source
from evalreport.stats.rows import Array, Model, Output, sigmoid
from evalreport.tasks.multilabel.metrics import TAGS

# --- A row's tags in one cell: a real list, a printed one, or names with a sign between them.

_QUOTED = re.compile("'([^']*)'|\"([^\"]*)\"")
_PRINTED_LIST = re.compile(r"[\[{](.*)[\]}]|c?\((.*,.*|)\)|set\(\)|character\(0\)", re.DOTALL)
_NO_TAGS = ("", "none")


def key_of(tag: str) -> str:
    """The one spelling under which a tag's spellings are counted."""
    return Speller().key(tag)


@dataclass(frozen=True)
class Splitter:
    """Takes a cell apart."""

    separator: str

    @classmethod
    def for_samples(cls, *columns: pa.Array) -> "Splitter":
        """The first usual sign that any cell has, or else a space if the cells recombine their words."""
        texts = [text for column in columns for text in distinct(column)[0].to_pylist()]
        plain = [text for text in texts if not is_printed_list(text)]
        spaced = {text for text in plain if " " in text}
        uses = Counter(word for text in set(plain) for word in set(text.split()))
        # A tag may be "science fiction", but then "science" and "fiction" stand in no other cell.
        recombined = [text for text in spaced if all(uses[word] > 1 for word in text.split())]
        otherwise = " " if 2 * len(recombined) > len(spaced) else "|"
        return cls(next((sign for sign in "|;," if any(sign in text for text in plain)), otherwise))

    def __call__(self, text: str) -> list[str] | None:
        """The cell's tags. An empty cell has none, and None is for one that says it is missing."""
        if text.lower() in MISSING:
            return [] if text.lower() in _NO_TAGS else None
        listed = _PRINTED_LIST.fullmatch(text)
        parts = _entries(text, listed[1] or listed[2] or "") if listed else text.split(self.separator)
        return [part.strip() for part in parts if part.strip()]

    def tags_in(self, column: str, batch: Batch) -> dict[str, None]:
        """The tags of a column as they are written, in the order in which they first appear."""
        texts = distinct(batch[column])[0].to_pylist()
        return dict.fromkeys(tag for text in texts for tag in self(text) or ())


def is_printed_list(text: str) -> bool:
    """Whether the cell is a list, as JSON, Python or NumPy writes one."""
    return _PRINTED_LIST.fullmatch(text) is not None


def _entries(text: str, inside: str) -> list[str]:
    with suppress(ValueError, RecursionError):
        return [cell_text(entry) for entry in json.loads(text)]
    if quoted := _QUOTED.findall(inside):
        return [single or double for single, double in quoted]
    return inside.split("," if "," in inside else None)


# --- Which columns hold the true tags and each model's, and in which of three forms.


@dataclass(frozen=True)
class Holder:
    """The columns that one flag names."""

    name: str
    form: Literal["a column each", "vectors", "cells"]
    by_tag: Mapping[str, str] = field(default_factory=dict)  # each tag's column, by its name there

    @property
    def columns(self) -> list[str]:
        """Those to read."""
        return list(self.by_tag.values()) or [self.name]


def _is_pattern(source: Source, text: str) -> bool:
    return PLACEHOLDER in text and text not in source.columns


def holder_of(source: Source, text: str, flag: str, taken: Collection[str]) -> Holder:
    """From a pattern, or the name of one column."""
    if _is_pattern(source, text):
        pattern = NamePattern.parse(text)
        by_tag = {pattern.class_in(name): name for name in pattern.require(source.columns, taken, flag)}
        if len(set(map(key_of, by_tag))) < len(by_tag):
            raise InputError(f"{flag}: two of {listed(by_tag.values())} are for one tag. Rename one.")
        return Holder(text, "a column each", by_tag)
    name = names.require(text, source.columns, flag)
    return Holder(name, "cells" if _vectors_in(source, name) is None else "vectors")


def _vectors_in(source: Source, name: str) -> Array | None:
    """The first rows, if they have an entry for each tag. A list such as [2, 7] names its tags instead."""
    parsed = parse_numbers(source.sample[name], ".")
    if parsed.bad is not None or parsed.values.ndim != 2:
        return None
    filled = parsed.values[~np.isnan(parsed.values).any(axis=1)]
    if (filled != filled.round()).any():
        return filled
    may_be_two_tags = parsed.values.shape[1] == 2 and len(filled) < len(parsed.values)
    return filled if np.isin(filled, (0, 1)).all() and not may_be_two_tags else None


def candidates(source: Source, is_named_so: Callable[[str], bool], taken: Collection[str]) -> list[str]:
    """The patterns, or else the columns, whose names give them a role."""
    free = [name for name in dict.fromkeys(source.columns) if name not in taken]
    patterns = []
    for name in (name for name in free if not names.is_plain(name)):
        joints = list(re.finditer(r"(?<=.)[_ .:-]+(?=.)", name))
        starts = [name[: joint.end()] for joint in joints if names.is_plain(name[: joint.end()])]
        ends = [name[joint.start() :] for joint in joints if names.is_plain(name[joint.start() :])]
        if starts or ends:
            patterns.append(NamePattern(before=starts[-1]) if starts else NamePattern(after=ends[0]))
    shared = [each for each, times in Counter(patterns).items() if times > 1 and is_named_so("".join(each))]
    return list(map(str, shared)) or names.plainest(list(filter(is_named_so, free)))


def advice(source: Source) -> str:
    """For a column of yes or no for each tag, and another of scores."""
    truths, outputs = (candidates(source, is_named_so, ()) for is_named_so in (is_truth, names.is_output))
    if len(truths) != 1 or not outputs or not _is_pattern(source, truths[0]):
        return ""
    columns = holder_of(source, truths[0], "--label", ()).columns
    if any(first_text(_is_no_answer, source.sample[name]) is not None for name in columns):
        return ""
    return (
        "If each row has several tags, "
        f"add --label {shlex.quote(truths[0])} --score {shlex.quote(outputs[0])}."
    )


def is_truth(name: str) -> bool:
    """Whether the name is one for the true tags."""
    return names.is_outcome(name) or names.words(name) == ("tags",)


def has_tag_matrix(tables: Tables, options: Options) -> bool:
    """--label is a pattern, or holds vectors of 0 and 1 that are not one class each."""
    source = tables.sources[0]
    if options.label and _is_pattern(source, options.label):
        return True
    labels = [options.label] if options.label else candidates(source, is_truth, taken=())
    label = labels[0] if len(labels) == 1 else PLACEHOLDER
    name = names.lookup(label, source.columns) if source.sample else None
    if name is None:
        return False
    matrix = _vectors_in(source, name)
    if matrix is None:
        _refuse_lists_of_tags(source, name)
    return matrix is not None and bool(np.isin(matrix, (0, 1)).all() and (matrix.sum(axis=1) != 1).any())


def _refuse_lists_of_tags(source: Source, name: str) -> None:
    """Cells that join classes which also stand alone may be tags, or classes with such names."""
    if any(values.ndim == 1 for values in number_readings(source.sample[name])):
        return
    split, texts = Splitter.for_samples(source.sample[name]), distinct(source.sample[name])[0].to_pylist()
    cells = {text: split(text) or [] for text in texts}
    alone = {tags[0] for tags in cells.values() if len(tags) == 1}
    several = [text for text, tags in cells.items() if len(tags) > 1]
    joined = [text for text in several if alone.issuperset(cells[text]) or _lists_words(text, cells[text])]
    if joined and 2 * len(joined) >= len(several):
        raise InputError(
            f"Cells of {quoted(name)}, such as {quoted(joined[0])}, list several tags. "
            "Add --task multilabel. To take each combination for a class, add --task multiclass."
        )


def _lists_words(text: str, tags: list[str]) -> bool:
    return is_printed_list(text) and not any(map(is_number, tags))


# --- Turns each form into a matrix with a column for each tag, in which NaN is a missing value.


class Matrix(NamedTuple):
    """The columns of one form, and the way to read them."""

    columns: Sequence[str]
    read: Callable[[Batch], Array]


def _from_words(columns: Sequence[str], batch: Batch) -> Array:
    """A column for each tag, in any words for yes and no."""
    return np.column_stack([translate(batch[name], _truth_of, np.float32) for name in columns])


def _truth_of(text: str) -> float:
    return TRUTH.get(key_of(text), np.nan)


def _from_numbers(marks: Mapping[str, str], tags: int, batch: Batch) -> Array:
    """A column for each tag, or one column of vectors. `marks` has each column's decimal mark."""
    values = np.column_stack([parse_numbers(batch[name], mark).values for name, mark in marks.items()])
    if values.shape[1] < tags:  # a batch in which every vector is missing
        return np.full((len(values), tags), np.nan)
    return values[:, range(tags)]


def _from_cells(column: str, split: Splitter, places: Mapping[str, int], batch: Batch) -> Array:
    """One column that lists each row's tags, whose `places` go by key. Each different cell is split once."""
    texts, positions = distinct(batch[column])
    table = np.zeros((len(texts), len(places)), np.float16)
    for row, tags in zip(table, map(split, texts.to_pylist()), strict=True):
        if tags is None:
            row[:] = np.nan
        else:
            row[[places[key] for key in map(key_of, tags) if key in places]] = 1
    return np.asarray(table[positions])


def _is_whole(matrix: Array) -> Array:
    return np.asarray(~np.isnan(matrix).any(axis=1))


def _true_tags(matrix: Matrix, batch: Batch) -> Truth:
    """A row's outcome is its number of tags, and which they are."""
    given = matrix.read(batch)
    return Truth((given == 1).sum(axis=1) * 1.0, _is_whole(given), {TAGS: given == 1})


@dataclass(frozen=True)
class ModelTags(OutputReader):
    """A model's scores, the tags that it gives, or both."""

    score_matrix: Matrix | None = None
    given_matrix: Matrix | None = None
    are_logits: bool = False

    @property
    def columns(self) -> list[str]:
        """Those to read."""
        matrices = filter(None, [self.score_matrix, self.given_matrix])
        return [name for matrix in matrices for name in matrix.columns]

    def __call__(self, batch: Batch) -> tuple[Output, Array]:
        """The output, and which rows have one."""
        given = self.given_matrix.read(batch) if self.given_matrix else None
        if self.score_matrix is None:
            assert given is not None
            return Output(predicted=given == 1), _is_whole(given)
        score = self.score_matrix.read(batch)
        if self.are_logits:
            score = sigmoid(score)
        elif self.divisor != 1:
            score = self._tidy(score / self.divisor)
        if self.model.gives_probabilities:
            score = score.clip(0, 1)
        if given is None:
            return Output(score, score > self.model.cut(self.model.threshold)), _is_whole(score)
        return Output(score, given == 1), _is_whole(score) & _is_whole(given)


def read(planner: SidePlanner) -> Predictions:
    """The true tags, and each model's."""
    return _Plan(planner).predictions()


def _is_no_answer(text: str) -> bool:
    return key_of(text) == "-1" or key_of(text) not in (*TRUTH, *MISSING)


_ASK_TRUTH = "Name the true tags with --label: a column that lists them, or a pattern such as 'true_{class}'."
_ASK_OUTPUT = "Name the model's output with --score, as in 'p_{class}', or its tags with --prediction."


class _Plan:
    def __init__(self, planner: SidePlanner) -> None:
        self.source, self.options, self.notes = planner.source, planner.options, list[str]()
        self.taken = [*planner.side.values(), *planner.features, *planner.ids]
        label = self.options.label or self._inferred(is_truth, "the true tags are", _ASK_TRUTH)
        self.truth = holder_of(self.source, label, "--label", self.taken)
        self.taken += self.truth.columns
        scores = [self._output(text, "--score") for text in self.options.score]
        given = [self._output(text, "--prediction") for text in self.options.prediction]
        if not (scores or given):
            inferred = self._inferred(names.is_output, "the model's output is", _ASK_OUTPUT)
            scores = [self._output(inferred, "--score")]
        outputs = [*scores, *given]
        self.holders = [self.truth, *outputs]
        self.cells = [holder.name for holder in self.holders if holder.form == "cells"]
        self.source.as_written = [*self.source.as_written, *self.cells]
        if set(self.source.columns) == set(self.cells):  # then a row without tags has nothing else to show
            self.source.keep_empty_rows()
        self.split = Splitter.for_samples(*(self.source.sample[name] for name in self.cells))
        surveyed = [name for holder in self.holders if holder.form != "cells" for name in holder.columns]
        self.survey = planner.survey_with(surveyed)
        self.tags = self._tags()
        self.models: list[tuple[Holder | None, Holder | None]]  # the scores, and the tags that are given
        if not (scores and given):  # then the values say which kind each is
            self.models = [(None, each) if self._are_answers(each) else (each, None) for each in outputs]
        else:
            self.models = list(zip_longest(scores, given))

    def predictions(self) -> Predictions:
        matrix = self._answers(self.truth)
        truth = TruthReader(self.truth.name, matrix.columns, partial(_true_tags, matrix))
        outputs = [self._reader(scores, given) for scores, given in self.models]
        if self.cells:
            self.notes.append(f"In {series(list(map(named, self.cells)))}, an empty cell has no tags.")
        if self.split.separator == " ":
            self.notes.append(
                "Spaces were taken to part the tags. If a tag has a space in it, write | between them."
            )
        return Predictions(outputs, self.notes, [], read_truth=truth, tags=self.tags)

    # Which columns

    def _output(self, text: str, flag: str) -> Holder:
        holder = holder_of(self.source, text, flag, self.taken)
        if set(holder.columns) & set(self.truth.columns):
            raise InputError(
                f"{quoted(text)} cannot be both the outcome and a model's output. Check --label."
            )
        return holder

    def _inferred(self, is_named_so: Callable[[str], bool], what_is: str, request: str) -> str:
        """The one pattern or column whose name gives it a role."""
        found = candidates(self.source, is_named_so, self.taken)
        if len(found) != 1:
            raise InputError(f"{request} The columns are {listed(self.source.columns)}.")
        self.notes.append(f"Inferred from the file: {what_is} in {named(found[0])}.")
        return found[0]

    # Which tags

    def _tags(self) -> list[str]:
        """In the order of --classes if it is given, which is then that of any vectors."""
        given = list(self.options.classes)
        tags = given[0].split(",") if len(given) == 1 else given
        if len(set(map(key_of, tags))) < len(tags):
            raise InputError(f"--classes names a tag twice: {listed(tags)}. Give each once.")
        spelled = self._spelled()
        if strangers := [tag for key, tag in spelled.items() if tags and key not in set(map(key_of, tags))]:
            raise InputError(f"--classes lacks {listed(strangers, 6)}. List every tag.")
        if not tags and self.truth.form == "vectors":
            width = self.survey[self.truth.name].numbers.width
            in_file_order = next((holder.by_tag for holder in self.holders if holder.by_tag), None)
            tags = list(in_file_order or map(str, range(width)))
            if in_file_order:
                self.notes.append(
                    f"{named(self.truth.name)} is taken to have the tags in the columns' order."
                )
        tags = [tag.strip() for tag in tags or (spelled[key] for key in in_natural_order(spelled))]
        if not 0 < len(tags) <= MOST_TAGS:
            raise InputError(
                f"{quoted(self.truth.name)} has {len(tags):,} tags, and from 1 to {MOST_TAGS:,} can be "
                "reviewed. Check --label, or keep the tags that matter."
            )
        return tags

    def _spelled(self) -> dict[str, str]:
        """Every tag that a column's name or a cell has, by its key."""
        found: dict[str, str] = {}
        for holder in self.holders:
            if self.truth.by_tag and holder.by_tag and holder is not self.truth:
                continue  # a further column, such as p_value, has no truth to be held against
            tags = list(holder.by_tag)
            if holder.form == "cells":
                tags = list(self.source.fold([holder.name], partial(self.split.tags_in, holder.name)) or ())
                self._refuse_scores(holder, tags)
                if holder is self.truth and not tags:
                    raise InputError(f"No row has a tag in {quoted(holder.name)}. Check --label.")
            for tag in sorted(tags):
                found.setdefault(key_of(tag), tag)
        return found

    def _refuse_scores(self, holder: Holder, tags: Sequence[str]) -> None:
        fractions = [tag for tag in tags if is_number(tag) and "." in key_of(tag)]
        if holder is not self.truth and 2 * len(fractions) > len(tags) > 20:
            raise InputError(
                f"{quoted(holder.name)} holds numbers such as {fractions[0]}, but not one for each tag. "
                "Give every row a score for every tag, as a list or with a pattern such as 'p_{class}'."
            )

    # How each is read

    def _columns(self, holder: Holder) -> list[str]:
        """In the tags' order."""
        by_key = {key_of(tag): name for tag, name in holder.by_tag.items()}
        if lacking := [tag for tag in self.tags if key_of(tag) not in by_key]:
            raise InputError(
                f"{quoted(holder.name)} has no column for {listed(lacking, 6)}. Give each tag one."
            )
        return [by_key[key_of(tag)] for tag in self.tags]

    def _are_answers(self, holder: Holder) -> bool:
        if holder.form == "cells":
            return True
        if holder.form == "vectors":
            seen = self.survey[holder.name].numbers
            return seen.whole and seen.are_shares
        return all(self._is_yes_or_no(name) for name in self._columns(holder))

    def _is_yes_or_no(self, name: str) -> bool:
        keys = {key_of(text) for text in self.survey[name].counts or ["many"]} - set(MISSING)
        return keys <= TRUTH.keys() and not {"-1", "0"} <= keys

    def _answers(self, holder: Holder) -> Matrix:
        if holder.form == "cells":
            places = {key_of(tag): at for at, tag in enumerate(self.tags)}
            return Matrix([holder.name], partial(_from_cells, holder.name, self.split, places))
        if holder.form == "vectors":
            if not self._are_answers(holder):
                raise InputError(
                    f"{quoted(holder.name)} must hold only 0 and 1. Check --label and --prediction."
                )
            return self._numbers(holder)
        columns = self._columns(holder)
        for name in columns:
            if not self._is_yes_or_no(name):
                problem = (
                    "is neither yes nor no. Write 1 or 0, "
                    "or leave it blank to leave the row out. Several amounts need a run each."
                )
                raise self.source.refuse(name, partial(first_text, _is_no_answer), problem)
        return Matrix(columns, partial(_from_words, columns))

    def _numbers(self, holder: Holder) -> Matrix:
        if holder.form == "cells":
            raise InputError(f"--score: {quoted(holder.name)} lists tags. Give it with --prediction.")
        columns = [holder.name] if holder.form == "vectors" else self._columns(holder)
        for name in columns:
            self.notes += self.survey.require_numbers(name, "score")
        width = sum(self.survey[name].numbers.width for name in columns)
        if width != len(self.tags):
            raise InputError(
                f"{quoted(holder.name)} has {width} numbers a row, for the {len(self.tags)} tags "
                f"{listed(self.tags, 6)}. List the tags in its order with --classes."
            )
        if holder.form == "vectors" and self.truth.form != "vectors" and not self.options.classes:
            self.notes.append(
                f"{named(holder.name)} is taken to have the tags in sorted order (see --classes)."
            )
        marks = {name: self.survey[name].mark for name in columns}
        return Matrix(columns, partial(_from_numbers, marks, width))

    def _reader(self, scores: Holder | None, given: Holder | None) -> OutputReader:
        answers = self._answers(given) if given else None
        if scores is None:
            assert given
            return ModelTags(Model(given.name, "label"), given_matrix=answers)
        matrix, kind, thresholds = self._numbers(scores), self.options.score_kind, self.options.threshold
        seen = [self.survey[name] for name in matrix.columns]
        divisor = 100 if kind == "percent" and not seen[0].numbers.percent else 1
        low, high = min(each.numbers.low for each in seen), max(each.numbers.high for each in seen)
        if kind not in ("logit", "rank") and (low < -EXACT_SUM or high / divisor > 1 + EXACT_SUM):
            raise InputError(
                f"{quoted(scores.name)} runs from {low:g} to {high:g}, so it holds no probabilities. "
                "Say what it holds with --score-kind logit, percent or rank."
            )
        if kind == "rank" and not (thresholds or given):
            raise InputError("Scores that only rank need --threshold, over which a tag is given.")
        if len(thresholds) > 1 or (thresholds and kind != "rank" and not 0 <= thresholds[0] <= 1):
            raise InputError("--threshold takes one probability here. The report finds one for each tag.")
        is_single = all(each.single_precision for each in seen) and kind != "logit"
        model = Model(scores.name, "rank" if kind == "rank" else "probability", is_single)
        model = replace(model, threshold=thresholds[0]) if thresholds else model
        return ModelTags(
            model, divisor=divisor, score_matrix=matrix, given_matrix=answers, are_logits=kind == "logit"
        )
