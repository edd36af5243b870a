"""Which columns hold the outcome and each model's output."""

import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from evalreport.common.errors import InputError, listed, quoted
from evalreport.options import Options
from evalreport.reading import class_columns, classes
from evalreport.reading.class_columns import ClassNames, Frame
from evalreport.reading.classes import Speller
from evalreport.reading.survey import Survey
from evalreport.sources import limits, names
from evalreport.sources.cells import as_text
from evalreport.sources.source import Source

MOST_LABELS = 2 * limits.CLASSES
OutcomeKind = Literal["two classes", "classes", "amounts"]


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
        return wanted + [name for name in columns if may_be_predicted_class(name) and options.score]
    families = ClassNames(keys, speller).families(columns)
    wanted += [name for name in columns if names.is_output(name) or may_be_predicted_class(name)]
    for frame, family in families.items():
        wanted += class_columns.completed(source, frame, family, speller, label).values()
    return wanted


def may_be_predicted_class(name: str) -> bool:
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


class Roles:
    """Assigns surveyed columns to models, by their names and checked against their values."""

    def __init__(
        self,
        survey: Survey,
        options: Options,
        label: str,
        speller: Speller,
        taken: Collection[str],
        declared: OutcomeKind | None,
    ) -> None:
        self.declared = declared
        self.survey, self.options, self.label, self.speller = survey, options, label, speller
        self.free = [
            name for name in survey.source.columns if name in survey.columns and name not in (label, *taken)
        ]
        self.free = list(dict.fromkeys(self.free))
        self.keys = [] if declared == "amounts" else list(speller.tally(survey[label].counts or {}))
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
        found = [name for name in self.free if name not in used and may_be_predicted_class(name)]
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
        key = None if is_serial else self._class_of(found[0])
        return self._lone(found[0], key, None)

    def _class_of(self, name: str) -> str | None:
        """The class that a lone score is named after. A column called just 0 or p is named after none."""
        match = self.names.in_column(name)
        if not match or len(self.keys) > 3 or self.survey[name].numbers.width > 1:
            return None
        is_chance = classes.is_number(match[1]) or names.is_output(match[1])
        return None if class_columns.is_bare(match[0]) and is_chance else match[1]

    @staticmethod
    def _lone(name: str, key: str | None, predicted: str | None) -> ModelColumns:
        if key is None:
            return ModelColumns(name, score=name, predicted=predicted)
        return ModelColumns(name, by_class={key: name}, predicted=predicted)

    def _inferred(self, predicted: str | None) -> ModelColumns:
        free = [name for name in self.free if name != predicted and not self.holds_text(name)]
        if model := self._column_for_each_class(free):
            return replace(model, predicted=predicted)
        found = self._lone_outputs(free, predicted)
        if len(found) > 1:
            raise self._several(found, "--score")
        if found:
            return self._lone(found[0], self._class_of(found[0]), predicted)
        if predicted:
            return ModelColumns(predicted, predicted=predicted)
        raise InputError(
            "No column's name marks it as a model's output. Name it with --score, or with --prediction for a "
            f"predicted class or number. The columns are {listed(self.survey.source.columns)}."
        )

    def _column_for_each_class(self, free: Sequence[str]) -> ModelColumns | None:
        source, families = self.survey.source, {}
        for frame, own in self.names.families(free).items():
            family = class_columns.completed(source, frame, own, self.speller, self.label)
            # Columns of zeros and ones under bare class names are the outcome again, one-hot.
            one_hot = class_columns.is_bare(frame) and all(
                self.survey[n].numbers.whole for n in family.values()
            )
            if len(family) > 1 and not one_hot:
                families[frame] = family
        summing = [
            frame for frame, family in families.items() if class_columns.adds_up(source, family.values())
        ]
        frames = summing or [frame for frame, family in families.items() if self._is_one_model(frame, family)]
        patterns = [class_columns.pattern(frame) for frame in frames]
        if len(frames) == 1 and class_columns.is_bare(frames[0]) and len(families[frames[0]]) == 2:
            patterns += [
                name for name in free if names.is_plain(name) and names.has(name, names.PROBABILITY_WORDS)
            ]
        if len(patterns) > 1:
            raise self._several(patterns, "--score")
        if not frames:
            return None
        return ModelColumns(
            patterns[0] if any(frames[0]) else "class probabilities", by_class=families[frames[0]]
        )

    def _is_one_model(self, frame: Frame, family: dict[str, str]) -> bool:
        """For columns that do not sum to one, which may also be features x0 and x1, or two models' scores."""
        numbered = all(map(classes.is_number, family))
        if class_columns.is_bare(frame):
            has_rival = any(names.is_output(name) and not self.holds_classes(name) for name in self.free)
            return not numbered and (len(family) > 2 or not has_rival)
        is_declared = self.options.score_kind or names.has(" ".join(frame), names.LOGIT_WORDS)
        return bool(is_declared or len(family) > 2 or not numbered)

    def _lone_outputs(self, free: Sequence[str], predicted: str | None) -> list[str]:
        survey, label = self.survey, self.survey[self.label].numbers
        found = [name for name in free if names.is_output(name)]
        if any(survey[name].numbers.width > 1 for name in found):  # whole numbers beside it are its argmax
            found = [
                name for name in found if survey[name].numbers.width > 1 or not survey[name].numbers.whole
            ]
        elif label.readable and len(classes.certain(self.keys)) not in (1, 2) and not predicted:
            # Beside a predicted amount, a score or a confidence is a side note.
            found = [name for name in found if names.has(name, names.PREDICTION_WORDS)] or found
        if predicted and names.is_plain(predicted):
            found = [name for name in found if names.is_plain(name) or survey[name].numbers.are_shares]
        plain = [name for name in found if names.is_plain(name) or self._class_of(name)]
        chances = [
            name
            for name in found
            if names.has(name, names.PROBABILITY_WORDS) and survey[name].numbers.are_shares
        ]
        # A feature called score must not quietly win over churn_probability.
        if plain:
            found = plain if any(survey[name].numbers.are_shares for name in plain) else plain + chances
        if len(found) > 1 and all(names.has(n, names.PROBABILITY_WORDS | names.LOGIT_WORDS) for n in found):
            found = [name for name in found if not names.has(name, names.LOGIT_WORDS)] or found
        return found or [
            name
            for name in free
            if self._class_of(name) and survey[name].numbers.are_shares and not survey[name].numbers.whole
        ]

    def holds_text(self, name: str) -> bool:
        """Words throughout, unlike a column of numbers with a bad cell, which is refused when it is used."""
        if self.survey[name].numbers.readable:
            return False
        start = as_text(self.survey.source.sample[name][:200]).to_pylist()
        return not any(text[:1] in "0123456789+-.[({" and text for text in start) and not names.has(
            name, names.SCORE_WORDS
        )

    def _several(self, found: Sequence[str], flag: str) -> InputError:
        each = " ".join(f"{flag} {shlex.quote(name)}" for name in found[:2])
        message = (
            f"A model's output could be any of {listed(found)}. "
            f"Choose one with {flag}, or compare several: {each}."
        )
        if set(found) <= set(self.free) and class_columns.adds_up(self.survey.source, found):
            message += (
                f" If they are one model's columns, list them in the order of the classes "
                f"({listed(classes.in_order(self.keys), 6)}), as in: "
                f"--score {shlex.quote(','.join(found[:6]))}"
            )
        return InputError(message)
