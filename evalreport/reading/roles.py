"""Which columns hold the outcome and each model's output."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from evalreport.errors import InputError, listed, quoted
from evalreport.options import Options
from evalreport.reading import class_columns, classes, limits, names, numbers
from evalreport.reading.cells import as_text
from evalreport.reading.class_columns import ClassNames, Frame
from evalreport.reading.classes import Speller
from evalreport.reading.hints import likeliest_label
from evalreport.reading.source import Source
from evalreport.reading.survey import Survey

MOST_LABELS = 2 * limits.CLASSES


@dataclass(frozen=True)
class ModelColumns:
    name: str
    score: str | None = None  # one number or one vector per row
    by_class: dict[str, str] = field(default_factory=dict)
    in_order: tuple[str, ...] = ()  # a column per class, in the labels' sorted order
    predicted: str | None = None

    @property
    def scores(self) -> list[str]:
        return [self.score] if self.score is not None else [*self.by_class.values(), *self.in_order]

    @property
    def columns(self) -> list[str]:
        return self.scores + ([] if self.predicted is None else [self.predicted])


def find_label(source: Source, options: Options, taken: Collection[str]) -> str:
    if options.label:
        return names.require(options.label, source.columns, "--label")
    given = {names.lookup(name, source.columns) for name in (*options.score, *options.prediction)}
    free = [name for name in dict.fromkeys(source.columns) if name not in taken and name not in given]
    found = names.plainest([name for name in free if names.is_outcome(name)])
    found = [name for name in found if names.has(name, names.TRUTH_WORDS)] or found
    if len(found) == 1:
        return found[0]
    if found:
        raise InputError(f"The outcome could be any of {listed(found)}. Choose one with --label.")
    likeliest = likeliest_label(source.sample, free, [name for name in given if name])
    hint = f" The likeliest is {quoted(likeliest)}." if likeliest else ""
    raise InputError(
        f"No column's name marks it as the true outcome. Name it with --label. "
        f"The columns are {listed(source.columns)}.{hint}"
    )


def columns_to_survey(
    source: Source, options: Options, label: str, keys: Collection[str], speller: Speller
) -> list[str]:
    """Every column that might turn out to be a model's output."""
    columns = [name for name in dict.fromkeys(source.columns) if name != label]
    wanted = [names.require(name, source.columns, "--prediction") for name in options.prediction]
    for text in options.score:
        wanted += _score_columns(text, source.columns, label)
    if options.score and (options.prediction or len(options.score) > 1):
        return wanted
    if options.score or options.prediction[1:]:
        return wanted + [name for name in columns if _may_be_predicted_class(name) and options.score]
    families = ClassNames(keys, speller).families(columns)
    wanted += [name for name in columns if names.is_output(name) or _may_be_predicted_class(name)]
    for frame, family in families.items():
        wanted += _completed(source, frame, family, speller, label).values()
    return wanted


def _may_be_predicted_class(name: str) -> bool:
    """PyCaret 2 and Hugging Face pipelines call the predicted class just `label`."""
    return names.words(name) == ("label",) or (
        names.has(name, names.PREDICTION_WORDS) and not names.has(name, names.SCORE_WORDS)
    )


def _frame(text: str) -> Frame:
    before, _, after = text.partition("{class}")
    return before, after


def _score_columns(text: str, columns: Sequence[str], label: str) -> list[str]:
    if text not in columns and "{class}" in text:
        if found := [name for name in columns if name != label and class_columns.inside(_frame(text), name)]:
            return found
        raise InputError(
            f"--score: no column fits the pattern {quoted(text)}. The columns are {listed(columns)}."
        )
    parts = [text] if names.lookup(text, columns) is not None else text.split(",")
    return [names.require(part.strip() if parts[1:] else part, columns, "--score") for part in parts]


def _adds_up(source: Source, columns: Collection[str]) -> bool:
    """Whether the first rows' values in these columns sum to one."""
    sums = 0.0
    for name in columns:
        readings = (numbers.parse(source.sample[name], mark) for mark in numbers.MARKS)
        values = next((found.values for found in readings if found.bad is None), None)
        if values is None or values.ndim > 1 or (values < 0).any():
            return False
        sums = sums + values  # type: ignore[assignment]
    return not (np.abs(sums - 1) > rounding_allowance(len(columns))).any()


def rounding_allowance(classes: int) -> float:
    """How far from 1 probabilities can sum when each is rounded to two decimals."""
    return min(0.005 * classes, 0.1) + 0.0051


def _completed(
    source: Source, frame: Frame, family: dict[str, str], speller: Speller, label: str
) -> dict[str, str]:
    """Add the columns of classes that have no rows, where the probabilities need them to sum to one."""
    columns, members = source.columns, set(family.values())
    siblings = [
        name
        for name in columns
        if name != label and name not in members and class_columns.inside(frame, name)
    ]
    siblings = [name for name in siblings if _holds_shares(source, name)]
    if not siblings or _adds_up(source, members):
        return family
    if not _adds_up(source, [*members, *siblings]):
        # Bare class names have no frame to tell them from other columns, but they stand together.
        span = [columns.index(name) for name in members]
        siblings = [name for name in siblings if min(span) - 1 <= columns.index(name) <= max(span) + 1]
        if not _adds_up(source, [*members, *siblings]):
            return family
    return {speller.key(str(class_columns.inside(frame, name))): name for name in siblings} | family


def _holds_shares(source: Source, name: str) -> bool:
    readings = (numbers.parse(source.sample[name], mark) for mark in numbers.MARKS)
    return any(
        r.bad is None and r.values.ndim == 1 and not (np.abs(r.values - 0.5) > 0.5).any() for r in readings
    )


class Roles:
    """Assigns surveyed columns to models, by their names and checked against their values."""

    def __init__(
        self, survey: Survey, options: Options, label: str, speller: Speller, taken: Collection[str]
    ) -> None:
        self.survey, self.options, self.label, self.speller = survey, options, label, speller
        self.free = [
            name for name in survey.source.columns if name in survey.columns and name not in (label, *taken)
        ]
        self.free = list(dict.fromkeys(self.free))
        self.keys = [] if options.task == "regression" else list(speller.tally(survey[label].counts or {}))
        self.names = ClassNames(self.keys, speller)

    def models(self) -> list[ModelColumns]:
        options, columns = self.options, self.survey.source.columns
        predicted = [names.require(name, columns, "--prediction") for name in options.prediction]
        if options.score:
            models = [self._given(text) for text in options.score]
            if not predicted and len(models) == 1:
                # A lone score may be a confidence, which only the predicted class can show.
                beside = self._predicted_column(models[0].columns) if models[0].score is not None else None
                return [replace(models[0], predicted=beside)]
            return (
                [replace(m, predicted=p) for m, p in zip(models, predicted, strict=True)]
                if predicted
                else models
            )
        if predicted and (options.score_kind != "confidence" or predicted[1:]):
            return [self._prediction_alone(name) for name in predicted]
        return [self._inferred(predicted[0] if predicted else self._predicted_column([]))]

    def holds_classes(self, name: str) -> bool:
        column = self.survey[name]
        if column.counts is None or not self.keys:
            return False
        found = classes.certain(self.speller.tally(column.counts))
        if not column.numbers.readable:
            # A column of scores with one stray word is not a column of classes.
            fractions = sum(
                classes.is_number(key.replace(",", ".")) and self.names.find(key) is None for key in found
            )
            return fractions * 2 < len(found) and not any(key.startswith(("[", "{")) for key in found[:1])
        if not found or column.numbers.width > 1:
            return False
        if all(self.names.find(key) is not None for key in found) and self.survey[self.label].numbers.whole:
            return True
        labels = self.survey[self.label].numbers
        return (
            column.numbers.whole
            and labels.readable
            and labels.whole
            and (len(self.keys) > 2 or len(found) <= 3)
        )

    def _prediction_alone(self, name: str) -> ModelColumns:
        return (
            ModelColumns(name, predicted=name) if self.holds_classes(name) else ModelColumns(name, score=name)
        )

    def _predicted_column(self, used: Collection[str]) -> str | None:
        found = [name for name in self.free if name not in used and _may_be_predicted_class(name)]
        found = [
            n for n in found if self.holds_classes(n) and (names.is_plain(n) or not self.names.in_column(n))
        ]
        found = names.plainest([name for name in found if names.is_output(name)] or found)
        if len(found) > 1 and not used:
            raise self._several(found, "--prediction")
        return found[0] if len(found) == 1 else None

    def _given(self, text: str) -> ModelColumns:
        found = _score_columns(text, self.survey.source.columns, self.label)
        if "{class}" in text and text not in found:
            inner = {name: str(class_columns.inside(_frame(text), name)) for name in found}
            numeric = [
                name for name in found if self.survey[name].numbers.readable or self.names.find(inner[name])
            ]
            by_class = {
                self.names.find(inner[name]) or self.speller.key(inner[name]): name for name in numeric
            }
            return ModelColumns(text, by_class=by_class)
        matches = [self.names.in_column(name) for name in found]
        if len(found) > 1:
            by_class = {match[1]: name for match, name in zip(matches, found, strict=True) if match}
            named = len(by_class) == len(found)  # names beat positions
            return (
                ModelColumns(text, by_class=by_class) if named else ModelColumns(text, in_order=tuple(found))
            )
        # Among several models, score_0 and score_1 are more likely their numbers than their classes.
        is_serial = len(self.options.score) > 1 and found[0][-1:].isdigit()
        if matches[0] and not is_serial and self.survey[found[0]].numbers.width == 1 and len(self.keys) <= 3:
            return ModelColumns(found[0], by_class={matches[0][1]: found[0]})
        return ModelColumns(found[0], score=found[0])

    def _inferred(self, predicted: str | None) -> ModelColumns:
        source = self.survey.source
        free = [name for name in self.free if name != predicted]
        outputs = [name for name in free if names.is_output(name) and not self.holds_text(name)]
        families = {
            frame: _completed(source, frame, family, self.speller, self.label)
            for frame, family in self.names.families(
                name for name in free if not self.holds_text(name)
            ).items()
        }
        whole = {frame: family for frame, family in families.items() if len(family) > 1}
        if len(whole) > 1:
            whole = {
                frame: family for frame, family in whole.items() if _adds_up(source, family.values())
            } or whole
        if len(whole) > 1:
            raise self._several([class_columns.pattern(frame) for frame in whole], "--score")
        for frame, family in whole.items():
            # Columns of zeros and ones under bare class names are the outcome again, one-hot.
            if any(frame) or not all(self.survey[name].numbers.whole for name in family.values()):
                name = class_columns.pattern(frame) if any(frame) else "class probabilities"
                return ModelColumns(name, by_class=family, predicted=predicted)
        of_one_class = {
            name: key
            for f in families.values()
            if len(f) == 1
            for key, name in f.items()
            if len(self.keys) <= 3
        }
        if predicted and names.is_plain(predicted):
            outputs = [
                name for name in outputs if names.is_plain(name) or self.survey[name].numbers.are_shares
            ]
        found = [name for name in outputs if names.is_plain(name) or name in of_one_class] or outputs
        if len(found) > 1 and all(names.has(n, names.PROBABILITY_WORDS | names.LOGIT_WORDS) for n in found):
            found = [name for name in found if not names.has(name, names.LOGIT_WORDS)] or found
        found = found or [name for name in of_one_class if not self.survey[name].numbers.whole]
        if len(found) > 1:
            raise self._several(found, "--score")
        if found and found[0] in of_one_class:
            return ModelColumns(found[0], by_class={of_one_class[found[0]]: found[0]}, predicted=predicted)
        if found or predicted:
            return ModelColumns(
                (found or [str(predicted)])[0], score=found[0] if found else None, predicted=predicted
            )
        raise InputError(
            "No column's name marks it as a model's output. Name it with --score, or with --prediction for a "
            f"predicted class or number. The columns are {listed(source.columns)}."
        )

    def holds_text(self, name: str) -> bool:
        """Words throughout, unlike a column of numbers with a bad cell, which is refused when it is used."""
        if self.survey[name].numbers.readable:
            return False
        start = as_text(self.survey.source.sample[name][:200]).to_pylist()
        return not any(text[:1] in "0123456789+-.[({" and text for text in start) and not names.has(
            name, names.SCORE_WORDS
        )

    @staticmethod
    def _several(found: Sequence[str], flag: str) -> InputError:
        each = " ".join(f"{flag} {shlex.quote(name)}" for name in found[:2])
        together = (
            " If they are one model's columns, one per class, list them in the labels' sorted order: "
            f"--score {shlex.quote(','.join(found[:6]))}{',...' * (len(found) > 6)}."
        )
        return InputError(
            (
                f"A model's output could be any of {listed(found)}. "
                f"Choose one with {flag}, or compare several: {each}."
            )
            + together * (flag == "--score" and "{class}" not in found[0])
        )
