"""Reads each system's grades, which are words for pass and fail or else numbers, and any audit of them."""

import math
import shlex
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evalreport.common import names
from evalreport.common.errors import InputError, listed, quoted
from evalreport.common.wording import named, plain, series
from evalreport.options import Options
from evalreport.reading.decoding import Predictions, Truth, TruthReader
from evalreport.reading.outputs import OutputReader
from evalreport.reading.planning import SidePlanner
from evalreport.reading.survey import Survey
from evalreport.reading.values import TRUTH, folded, is_number, spelling
from evalreport.sources.cells import MISSING, Batch, as_text, first_text, rows_in, translate
from evalreport.sources.joins import JoinedSource
from evalreport.sources.source import Source
from evalreport.stats.rows import Array, Model, Output
from evalreport.tasks.graded import attempts

_PASSES = ("pass", "passed", "correct", "right", "success", "ok", "c", "✓", "✔", "✅")
_FAILS = ("fail", "failed", "incorrect", "wrong", "failure", "i", "✗", "✘", "❌")
_GRADES = {word: float(truth) for word, truth in TRUTH.items() if word != "-1"}
_GRADES |= dict.fromkeys(_PASSES, 1.0) | dict.fromkeys(_FAILS, 0.0) | dict.fromkeys(MISSING, math.nan)
_LETTERS = {"c": 1.0, "p": 0.5, "i": 0.0, "n": 0.0}  # Inspect's correct, partial, incorrect and no answer
_ERRORS = frozenset(["error", "err", "timeout", "exception", "crash"])  # blanks, with --absent-outcome

# Words in the names of columns.
_GRADE_WORDS = ("grade", "pass", "passed", "correct", "success", "resolved", "match", "acc", "em")
_LOSSES = ("wer", "cer", "error", "errors", "loss", "latency", "cost", "toxicity", "perplexity", "distance")
_UNITS = ("rate", "score", "ms", "s", "seconds", "usd", "eur")


def _key(text: str) -> str:
    return folded(spelling(text))


def _no_outcome(batch: Batch) -> Truth:
    return Truth(np.zeros(rows_in(batch)), np.ones(rows_in(batch), bool))


@dataclass(frozen=True)
class _GradeReader(OutputReader):
    """One column of grades, in words or in numbers, with what a blank counts as and the audit's reader."""

    words: Mapping[str, float] | None = None  # the grade of each, unless the cells are numbers
    absent: float = math.nan
    audit: OutputReader | None = None

    @property
    def columns(self) -> list[str]:
        return [*super().columns, *(self.audit.columns if self.audit else ())]

    def __call__(self, batch: Batch) -> tuple[Output, Array]:
        if words := self.words:
            grades = translate(batch[self.columns[0]], lambda text: words.get(_key(text), math.nan), float)
        else:
            grades = self.raw(batch)
        grades = np.where(np.isnan(grades), self.absent, grades)
        return Output(grades, audit=self.audit(batch)[0].score if self.audit else None), ~np.isnan(grades)


def read(planner: SidePlanner) -> Predictions:
    """A system for each --grade, or for each model of a join."""
    source, options = planner.source, planner.options
    if isinstance(options.baseline, str):
        raise InputError(
            f"--baseline is a grade to beat here, such as 0.25, and cannot be {quoted(options.baseline)}. "
            "To compare with another system's column, give that as the first --grade."
        )
    if len(source.columns) == 1:  # then an item without a grade is an empty line
        source.keep_empty_rows()
    columns, notes = _columns_by_system(source, options)
    audits, absent = _audits(source, options, columns), _absent_grade(options)
    survey = planner.survey_with([*columns.values(), *audits.values()])
    outputs, ends = list[OutputReader](), list[float]()
    for system, name in columns.items():
        reader, own_ends, own_notes = _reader(survey, system, name, absent)
        if system in audits:
            audit, audit_ends, _ = _reader(survey, system, audits[system], absent=math.nan)
            model = audit.model if reader.model.kind == "pass" else reader.model
            reader, own_ends = replace(reader, model=model, audit=audit), [*own_ends, *audit_ends]
        outputs.append(reader)
        ends += own_ends
        notes += own_notes
    are_passes = all(each.model.kind == "pass" for each in outputs)
    if not (options.low_is_positive or options.task):
        _refuse_losses(columns.values())
    if not (options.low_is_positive or are_passes):
        notes.append("A higher grade is taken to be the better one (--low-is-positive reverses this).")
    if are_passes and options.baseline is not None and not 0 <= options.baseline <= 1:
        raise InputError(
            f"A pass rate is from 0 to 1, so there cannot be a baseline of {options.baseline:g}. "
            "Write it as a share."
        )
    item, item_notes = attempts.find_item(planner, are_passes=are_passes)
    truth, scale = TruthReader("", (), _no_outcome), (min(ends), max(ends))
    return Predictions(outputs, notes + item_notes, [], read_truth=truth, grade_range=scale, item=item)


def _absent_grade(options: Options) -> float:
    """What a blank counts as, or NaN if it leaves its row out."""
    if options.absent_outcome is None:
        return math.nan
    key = _key(options.absent_outcome)
    grade = _GRADES.get(key, float(key) if is_number(key) else math.nan)
    if not math.isfinite(grade):
        raise InputError(
            f"--absent-outcome is what a blank grade counts as, and {quoted(options.absent_outcome)} is no "
            "grade. Write fail, pass or a number."
        )
    if options.low_is_positive and grade == 0 and not is_number(key):
        raise InputError(
            f"With --low-is-positive, {quoted(options.absent_outcome)} would give a blank the best grade, 0. "
            "Give --absent-outcome as a number, such as 1 for a rate of errors."
        )
    return grade


def _audits(source: Source, options: Options, grades: Mapping[str, str]) -> dict[str, str]:
    """Each system's column of --audit. Systems that have rows of their own share one name for it."""
    given = [names.require(name, source.columns, "--audit") for name in options.audit]
    if given and isinstance(source, JoinedSource) and source.names_its_models:
        audits = _of_each_system(source, given, "--audit")
    elif len(given) in (0, len(grades)):
        audits = dict(zip(grades, given, strict=False))
    else:
        raise InputError("--grade and --audit pair up in order. Give the same number of each.")
    for name in set(audits.values()) & set(grades.values()):
        raise InputError(f"{quoted(name)} cannot be both a --grade and an --audit. Name the trusted grades.")
    if len(set(audits.values())) < len(audits):
        raise InputError("Each system gave its own answers, so each needs its own column of --audit.")
    return audits


def _columns_by_system(source: Source, options: Options) -> tuple[dict[str, str], list[str]]:
    given = [names.require(name, source.columns, "--grade") for name in options.grade]
    found = given or [name for name in _likely_grades(source) if not names.lookup(name, options.audit)]
    if not found:
        raise InputError(f"Name each system's grades with --grade. The columns are {listed(source.columns)}.")
    notes = [] if given else [f"Inferred from the file: the grades are in {series(list(map(named, found)))}."]
    if isinstance(source, JoinedSource) and source.names_its_models:
        return _of_each_system(source, found, "--grade"), notes
    return {name: name for name in found}, notes


def _of_each_system(source: JoinedSource, found: Sequence[str], option: str) -> dict[str, str]:
    if len(found) > 1:
        raise InputError(
            f"Each system has rows of its own here, so it has one such column. "
            f"Choose one of {listed(found)} with {option}."
        )
    owned = {system: names.owned(found[0], system) for system in source.models}
    for system, name in owned.items():
        if name not in source.sample:
            raise InputError(f"{option}: {quoted(system)} has no column {quoted(found[0])}. Name them alike.")
    return owned


def _reader(
    survey: Survey, system: str, name: str, absent: float
) -> tuple[_GradeReader, Sequence[float], list[str]]:
    """The reader, the ends of its scale, and notes."""
    column, cells = survey[name], ((name, survey[name].mark),)
    blanks = {*MISSING, *(() if math.isnan(absent) else _ERRORS)}
    keys = {_key(text) for text in column.counts or ()} - blanks
    if column.counts is not None and not keys:
        raise InputError(f"Every row's {quoted(name)} is missing, so it holds no grades. Check that column.")
    of_blanks, notes = list[float](), list[str]()
    if not math.isnan(absent):
        of_blanks, notes = [absent], [f"A blank grade counts as {plain(absent)}."]
    words = _LETTERS if keys & {"c", "i"} and keys <= _LETTERS.keys() else _GRADES
    if keys and keys <= words.keys():
        model = Model(system, "pass" if {*of_blanks, *(words[key] for key in keys)} <= {0, 1} else "grade")
        return _GradeReader(model, cells, words=words, absent=absent), [0.0, 1.0, *of_blanks], notes
    if not column.numbers.readable and sum(map(is_number, keys)) <= len(keys) / 2 and keys:
        problem = (
            "is not a grade. Write pass or fail, or a number. "
            "To count a blank or the word error as a failure, add --absent-outcome fail."
        )
        is_unknown = partial(first_text, lambda text: _key(text) not in _GRADES.keys() | blanks)
        raise survey.source.refuse(name, is_unknown, problem)
    notes += survey.require_scalars(name, "grade")
    ends = [column.numbers.low, column.numbers.high, *of_blanks]
    return _GradeReader(Model(system, "grade"), cells, absent=absent), ends, notes


def advice(source: Source) -> str:
    """An evaluation harness's log has targets and answers too, but it is the grades that count."""
    found = _likely_grades(source)
    if not found:
        return ""
    return f"If {quoted(found[0])} holds each item's grade, add --grade {shlex.quote(found[0])}."


def _likely_grades(source: Source) -> list[str]:
    found = []
    for name in dict.fromkeys(source.columns[-200:]):
        keys = set(map(_key, set(as_text(source.sample[name][:200]).to_pylist()))) - set(MISSING)
        are_words = bool(keys & {*_PASSES[:5], *_FAILS[:5]})
        are_passes = keys <= _GRADES.keys() and (are_words or names.has(name, _GRADE_WORDS))
        are_passes |= "c" in keys and "i" in keys and keys <= _LETTERS.keys()
        are_marks = names.has(name, ["grade"]) and all(map(is_number, keys))
        if keys and (are_passes or are_marks):
            found.append(name)
    return found


def _refuse_losses(columns: Iterable[str]) -> None:
    """Taken the wrong way round, every verdict would be the opposite of the truth."""
    for name in map(names.unowned, columns):
        words = [word for word in names.words(name) if word not in _UNITS]
        if words and words[-1] in _LOSSES and words[0] not in ("no", "without"):
            raise InputError(
                f"{quoted(name)} sounds best when it is low. If it is, add --low-is-positive. "
                "If high is best, say so with --task graded."
            )
