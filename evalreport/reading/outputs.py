"""What a model's columns mean, and their conversion to scores and predicted classes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evalreport.errors import InputError, listed, quoted
from evalreport.reading import classes, names, numbers
from evalreport.reading.cells import Batch, first, translate
from evalreport.reading.classes import Speller
from evalreport.reading.roles import ModelColumns, Roles, rounding_allowance
from evalreport.reading.task import Classes
from evalreport.stats.rows import Array, Kind, Model, Output
from evalreport.wording import named

EXACT_SUM = 1e-6


@dataclass(frozen=True)
class ClassReader:
    """Class numbers from cells, with -1 for a missing one."""

    speller: Speller
    numbers: Mapping[str, int]

    def __call__(self, batch: Batch, name: str) -> Array:
        kind = np.int8 if len(self.numbers) < 60 else np.int16
        return translate(batch[name], lambda text: self.numbers.get(self.speller.key(text), -1), kind)


@dataclass(frozen=True)
class OutputReader:
    model: Model
    scores: tuple[tuple[str, str], ...] = ()  # each column with its decimal mark
    predicted: str | None = None
    read_class: ClassReader | None = None
    order: tuple[int, ...] = ()  # each class's position among the score columns
    divisor: int = 1
    step: str = ""

    @property
    def columns(self) -> list[str]:
        return [name for name, _ in self.scores] + ([] if self.predicted is None else [self.predicted])

    def raw(self, batch: Batch) -> Array:
        parts = [numbers.parse(batch[name], mark).values for name, mark in self.scores]
        values = parts[0] if len(parts) == 1 else np.column_stack(parts)
        if self.order and values.ndim == 1:  # a batch in which every vector is missing
            values = np.full((len(values), len(self.order)), np.nan)
        if self.order != tuple(range(len(self.order))):
            values = values[:, self.order]
        return (
            values if self.divisor == 1 else numbers.tidy(values / self.divisor, self.model.single_precision)
        )

    def answers(self, batch: Batch) -> Array | None:
        return (
            self.read_class(batch, self.predicted) if self.read_class and self.predicted is not None else None
        )

    def __call__(self, batch: Batch) -> tuple[Output, Array]:
        """The output, and which rows have one."""
        predicted = self.answers(batch)
        if not self.scores:
            assert predicted is not None
            return Output(predicted=predicted), predicted >= 0
        score = self._converted(self.raw(batch), predicted)
        known = ~np.isnan(score if score.ndim == 1 else score.sum(axis=1))
        if predicted is not None:
            known &= predicted >= 0
        elif score.ndim == 2:
            predicted = score.argmax(axis=1).astype(np.int16)
        return Output(score, None if self.step == "confidence" else predicted), known

    def _converted(self, score: Array, predicted: Array | None) -> Array:
        if self.step in ("complement", "confidence"):
            other = numbers.tidy(1 - score, self.model.single_precision)
            return other if self.step == "complement" else np.where(predicted == 1, score, other)
        if self.step == "negate":
            return -score
        if self.step in ("second", "difference"):
            return (
                score[:, 1] - score[:, 0] if self.step == "difference" else np.ascontiguousarray(score[:, 1])
            )
        if self.step == "softmax":
            score = np.exp(score - score.max(axis=1, keepdims=True))
        if self.step in ("softmax", "renormalise"):
            sums = score.sum(axis=1, keepdims=True)
            return np.asarray(
                score / np.where(np.abs(sums - 1) > EXACT_SUM * (self.step == "renormalise"), sums, 1)
            )
        return score


@dataclass(frozen=True)
class _Extremes:
    low: Array
    high: Array

    def __add__(self, other: "_Extremes") -> "_Extremes":
        return _Extremes(np.fmin(self.low, other.low), np.fmax(self.high, other.high))

    @classmethod
    def of(cls, *groups: Array) -> "_Extremes":
        low = [np.fmin.reduce(group, initial=np.inf) for group in groups]
        return cls(np.array(low), np.array([np.fmax.reduce(group, initial=-np.inf) for group in groups]))


def _row_sums(reader: OutputReader, batch: Batch) -> _Extremes:
    return _Extremes.of(reader.raw(batch).sum(axis=1))


def _scores_by_answer(reader: OutputReader, batch: Batch) -> _Extremes:
    score, answers = reader.raw(batch), reader.answers(batch)
    return _Extremes.of(score[answers == 0], score[answers == 1])


class OutputPlanner:
    def __init__(self, roles: Roles, found: Classes, columns: ModelColumns) -> None:
        self.roles, self.classes, self.columns = roles, found, columns
        self.survey, self.source, self.declared = roles.survey, roles.survey.source, roles.options.score_kind
        self.notes: list[str] = []
        self.name = named(columns.name)

    def plan(self) -> OutputReader:
        columns, survey = self.columns, self.survey
        read_class = ClassReader(self.roles.speller, self.classes.numbers)
        reader = OutputReader(
            Model(columns.name, "label"), predicted=columns.predicted, read_class=read_class
        )
        if not columns.scores:
            if self.declared:
                raise InputError(
                    f"--score-kind describes scores, and {quoted(columns.name)} holds classes. Add --score."
                )
            return reader
        for name in columns.scores:
            self.notes += survey.require_numbers(name, "score")
        seen = [survey[name].numbers for name in columns.scores]
        divisor = 100 if self.declared == "percent" and not any(found.percent for found in seen) else 1
        self.in_range = all(found.low >= 0 and found.high <= divisor for found in seen)
        if self.declared in ("probability", "percent", "confidence") and not self.in_range:
            raise self._out_of_range(divisor)
        single = all(survey[name].single_precision for name in columns.scores)
        scores = tuple((name, survey[name].mark) for name in columns.scores)
        model = Model(columns.name, self._kind(), single)
        reader = replace(reader, model=model, scores=scores, divisor=divisor)
        if len(scores) > 1 or seen[0].width > 1:
            reader = self._per_class(replace(reader, order=self._order(reader)))
        else:
            reader = self._one_binary_score(reader) if self.classes.binary else self._top_confidence(reader)
        if reader.model.kind == "rank" and not self.declared:
            self.notes.append(
                f"The scores of {self.name} are not probabilities, so they were used only to rank "
                "(--score-kind declares percentages or logits)."
            )
        if self.classes.binary and reader.predicted is not None and reader.step != "confidence":
            self.notes.append(
                f"Rows are flagged by their score, not by the predicted class in {named(reader.predicted)}."
            )
            reader = replace(reader, predicted=None)
        return reader

    def _kind(self) -> Kind:
        if self.declared in ("logit", "rank"):
            return "logit" if self.declared == "logit" else "rank"
        named_logits = all(names.has(name, names.LOGIT_WORDS) for name in self.columns.scores)
        # p_logit is more likely a logistic model's probability than a logit.
        is_one_share = self.in_range and len(self.columns.scores) == 1 and not self._is_vector()
        if named_logits and not self.declared and not is_one_share:
            self.notes.append(f"{self.name} was read as logits, going by its name.")
            return "logit"
        return "probability" if self.in_range else "rank"

    def _is_vector(self) -> bool:
        return self.survey[self.columns.scores[0]].numbers.width > 1

    def _out_of_range(self, top: int) -> InputError:
        survey = self.survey
        name = next(
            n for n in self.columns.scores if survey[n].numbers.low < 0 or survey[n].numbers.high > top
        )

        def outside(cells: object) -> int | None:
            values = numbers.parse(cells, survey[name].mark).values
            return first(((values < 0) | (values > top)).reshape(len(values), -1).any(axis=1))

        problem = (
            f"is outside 0 to {top}, so it is no {self.declared}. Correct it, or choose another --score-kind."
        )
        return self.source.refuse(name, outside, problem)

    def _order(self, reader: OutputReader) -> tuple[int, ...]:
        columns, found = self.columns, self.classes
        if columns.by_class:
            position = {found.numbers[key]: at for at, key in enumerate(columns.by_class)}
            if missing := [name for index, name in enumerate(found.names) if index not in position]:
                raise InputError(
                    f"No score column matches the class {listed(missing, 8)}; the score columns are "
                    f"{listed(columns.scores, 8)}. "
                    "Add it, or list the columns in the labels' sorted order with --score A,B,C."
                )
            return tuple(position[index] for index in range(len(found.keys)))
        width = len(columns.in_order) or self.survey[columns.scores[0]].numbers.width
        if width != len(found.keys):
            raise InputError(
                f"{quoted(columns.name)} has {width} scores a row, for {len(found.keys)} classes "
                f"({listed(found.names, 8)}). "
                f"Give each class a column named after it, and use --score 'prob_{{class}}'."
            )
        by_name = dict(zip(found.names, found.keys, strict=True))
        ordered = classes.in_order(by_name)
        order = tuple(ordered.index(name) for name in found.names)
        self.notes.append(
            f"The scores of {self.name} were matched to classes in this order: "
            f"{', '.join(ordered[:8])}{', ...' * (len(ordered) > 8)}."
        )
        is_evident = all(map(classes.is_number, found.keys)) or classes.yes_no(found.keys)
        if (
            not self.roles.options.score
            and not is_evident
            and not self._order_fits(replace(reader, order=order))
        ):
            raise InputError(
                f"Nothing says which entry of {quoted(columns.name)} is which class, and the sorted order "
                f"({listed(ordered, 8)}) does not fit the values. If it is right, confirm it with "
                f"--score {columns.name}; otherwise give each class a column named after it."
            )
        return order

    def _order_fits(self, reader: OutputReader) -> bool:
        """Whether, in the first rows, each entry is highest on average for the class it would stand for."""
        assert reader.read_class is not None
        scores = reader.raw(self.source.sample)
        rows = reader.read_class(self.source.sample, self.columns.predicted or self.roles.label)
        rows = np.where(np.isnan(scores.sum(axis=1)), -1, rows)
        seen = np.unique(rows[rows >= 0])
        means = np.array([scores[rows == index].mean(axis=0)[seen] for index in seen])
        return len(seen) > 1 and bool((means.argmax(axis=0) == np.arange(len(seen))).all())

    def _per_class(self, reader: OutputReader) -> OutputReader:
        if self.declared == "confidence":
            raise InputError(
                f"--score-kind confidence is one number a row, and {quoted(reader.model.name)} has several."
            )
        model, binary = reader.model, self.classes.binary
        if model.kind == "logit":
            probable = model if binary else replace(model, kind="probability")
            return replace(
                reader,
                model=replace(probable, single_precision=False),
                step="difference" if binary else "softmax",
            )
        if model.kind == "probability":
            sums = self.source.fold(reader.columns, partial(_row_sums, reader))
            assert sums is not None
            off = max(1 - sums.low[0], sums.high[0] - 1)
            if off <= EXACT_SUM or (binary and off <= rounding_allowance(2)):
                return replace(reader, step="second" if binary else "")
            if off <= rounding_allowance(len(reader.order)):
                self.notes.append(
                    f"The probabilities of {self.name} miss a sum of 1 by up to {off:.2g}, "
                    "so they were rescaled."
                )
                return replace(reader, model=replace(model, single_precision=False), step="renormalise")
            if self.declared:
                raise InputError(
                    f"The rows of {quoted(model.name)} sum to between "
                    f"{sums.low[0]:.3g} and {sums.high[0]:.3g}, not 1. "
                    "Add any missing class's column, or use --score-kind rank."
                )
            self.notes.append(
                f"The rows of {self.name} sum to between {sums.low[0]:.3g} and {sums.high[0]:.3g}, not 1."
            )
        return replace(reader, model=Model(model.name, "rank"), step="difference" if binary else "")

    def _top_confidence(self, reader: OutputReader) -> OutputReader:
        if reader.model.kind != "probability":
            if self.roles.options.score or self.declared:
                raise InputError(
                    "With several classes, one score a row must be the confidence in the predicted class, "
                    "from 0 to 1, "
                    f"and {quoted(reader.model.name)} is not. Give a score per class, or only --prediction."
                )
            self.notes.append(
                f"{self.name} is no confidence from 0 to 1, so only the predicted classes were used."
            )
            return replace(reader, model=Model(str(reader.predicted), "label"), scores=())
        self.notes.append(f"{self.name} was read as the confidence in the predicted class.")
        return replace(reader, model=replace(reader.model, kind="confidence"))

    def _one_binary_score(self, reader: OutputReader) -> OutputReader:
        found, columns = self.classes, self.columns
        if self.declared == "confidence" or (not columns.by_class and self._is_confidence(reader)):
            if reader.predicted is None:
                raise InputError(
                    "--score-kind confidence needs the predicted class. Name its column with --prediction."
                )
            self.notes.append(
                f"{self.name} is the confidence in the class in {named(reader.predicted)}, "
                "and was turned into "
                f"the probability of {named(found.names[1])}."
            )
            return replace(reader, step="confidence")
        if columns.by_class and found.numbers[next(iter(columns.by_class))] == 0:
            self.notes.append(
                f"{self.name} is named after {named(found.names[0])}, "
                f"so it was reversed to score {named(found.names[1])}."
            )
            return replace(reader, step="complement" if reader.model.kind == "probability" else "negate")
        return reader

    def _is_confidence(self, reader: OutputReader) -> bool:
        """A probability rises from one predicted class to the other. A confidence is high for both."""
        if self.declared or reader.model.kind != "probability":
            return False
        name = self.columns.scores[0]
        by_name = names.has(name, names.CONFIDENCE_WORDS) or names.words(name) == ("prediction", "score")
        all_high = self.survey[name].numbers.low >= 0.5
        doubt = InputError(
            f"{quoted(name)} may be the probability of {quoted(self.classes.names[1])} "
            "or the confidence in a predicted "
            "class. Say which with --score-kind probability, or --score-kind confidence with --prediction"
            + (
                f". If {quoted(self.roles.label)} is that predicted class, name the outcome with --label."
                if reader.predicted is None
                else "."
            )
        )
        if reader.predicted is None:
            counts = self.survey[self.roles.label].counts or {}
            may_be_answer = names.words(self.roles.label) == ("label",) and not self.roles.options.label
            if all_high and (by_name or (may_be_answer and len(counts) > 1 and sum(counts.values()) >= 20)):
                raise doubt
            return False
        seen = self.source.fold(reader.columns, partial(_scores_by_answer, reader))
        assert seen is not None
        (lowest_no, lowest_yes), (highest_no, _) = seen.low, seen.high
        as_probability, as_confidence = highest_no <= lowest_yes, 1 - lowest_no <= lowest_yes + 1e-9
        if lowest_no == np.inf or (as_probability and not all_high):
            return False
        if as_confidence and (by_name or (all_high and not as_probability)):
            return True
        if not as_confidence and not by_name:
            return False
        # The score may simply be the probability of the other class.
        if not all_high and not by_name and seen.high[1] <= lowest_no:
            return False
        raise doubt
