"""Decides what a model's columns mean."""

from dataclasses import replace
from functools import partial

import numpy as np

from evalreport.common.errors import InputError, listed, quoted
from evalreport.common.wording import named
from evalreport.reading import classes, numbers
from evalreport.reading.class_columns import rounding_allowance
from evalreport.reading.confidence import is_confidence, sounds_like_confidence
from evalreport.reading.conversion import EXACT_SUM, ClassReader, OutputReader
from evalreport.reading.outcome_classes import Classes
from evalreport.reading.roles import ModelColumns, Roles, may_be_predicted_class
from evalreport.sources import names
from evalreport.sources.cells import Batch, first
from evalreport.stats.merging import Extent
from evalreport.stats.rows import Kind, Model


def _row_sums(reader: OutputReader, batch: Batch) -> Extent:
    return Extent.of(reader.raw(batch).sum(axis=1))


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
        is_percent = self.declared == "percent" or self._seems_in_percent()
        divisor = 100 if is_percent and not any(found.percent for found in seen) else 1
        overshoot = max(max(-found.low, found.high / divisor - 1) for found in seen)
        self.in_range = overshoot <= EXACT_SUM  # a float32 softmax can give 1.0000001
        if self.declared in ("probability", "percent", "confidence") and not self.in_range:
            raise self._out_of_range(divisor)
        single = all(survey[name].single_precision for name in columns.scores)
        scores = tuple((name, survey[name].mark) for name in columns.scores)
        model = Model(columns.name, self._kind(), single)
        clips = overshoot > 0 and model.kind == "probability"
        reader = replace(reader, model=model, scores=scores, divisor=divisor, clips=clips)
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

    def _seems_in_percent(self) -> bool:
        name = self.columns.scores[0]
        seen, is_confidence = self.survey[name].numbers, self.declared == "confidence"
        by_name = "%" in name or names.has(name, ("pct", "percent"))
        is_confidence |= sounds_like_confidence(name) and self.columns.predicted is not None
        fits = 1 < seen.high <= 100 and seen.low >= 0 and self.declared in (None, "confidence")
        found = fits and (by_name or (is_confidence and seen.low > 1))
        self.notes += [f"{self.name} was read as percentages."] * found
        return found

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
        spelled = found.keys if all(map(classes.is_number, found.keys)) else found.names
        order = tuple(map(classes.in_order(spelled).index, spelled))
        order = self._checked_order(replace(reader, order=order))
        listing = [found.names[order.index(at)] for at in range(width)]
        self.notes.append(
            f"The scores of {self.name} were matched to classes in this order: "
            f"{', '.join(listing[:8])}{', ...' * (width > 8)}."
        )
        return order

    def _checked_order(self, reader: OutputReader) -> tuple[int, ...]:
        """Each entry should be highest, on average, in the first rows of the class that it stands for."""
        columns, keys = self.columns, self.classes.keys
        # Class numbers beside named classes show that something numbered them, in an order of its own.
        is_confirmed = self.roles.options.score and (
            columns.in_order or not any(map(may_be_predicted_class, self.roles.free))
        )
        is_evident = all(map(classes.is_number, keys)) or classes.yes_no(keys) or is_confirmed
        if is_evident and columns.predicted is None:
            return reader.order
        assert reader.read_class is not None
        scores = reader.raw(self.source.sample)
        rows = reader.read_class(self.source.sample, columns.predicted or self.roles.label)
        rows = np.where(np.isnan(scores.sum(axis=1)), -1, rows)
        seen = np.unique(rows[rows >= 0])
        if columns.predicted and (len(seen) < 2 or np.mean(scores.argmax(axis=1) == rows) > 0.9):
            return reader.order
        if len(seen) > 1:
            means = np.array([scores[rows == index].mean(axis=0)[seen] for index in seen])
            peaks = seen[means.argmax(axis=0)].tolist()
            if peaks == seen.tolist():
                return reader.order
            if columns.predicted and sorted(peaks) == list(
                range(len(keys))
            ):  # Spark orders classes by frequency
                return tuple(reader.order[peaks.index(index)] for index in range(len(keys)))
        confirm = (
            ""
            if columns.predicted or self.roles.options.score
            else f" If it is right, confirm it with --score {columns.name}."
        )
        raise InputError(
            f"Nothing says which entry of {quoted(columns.name)} is which class, "
            "and their sorted order does not fit the "
            f"values.{confirm} Otherwise give each class a column named after it, "
            "or give class numbers as --label."
        )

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
            off = max(1 - sums.low, sums.high - 1)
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
                    f"{sums.low:.3g} and {sums.high:.3g}, not 1. "
                    "Add any missing class's column, or use --score-kind rank."
                )
            self.notes.append(
                f"The rows of {self.name} sum to between {sums.low:.3g} and {sums.high:.3g}, not 1."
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
        if self.declared == "confidence" or (
            not columns.by_class and is_confidence(self.roles, found, reader)
        ):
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
