"""Turns a batch's cells into class numbers and scores, the way that was planned."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from evalreport.reading import numbers
from evalreport.reading.classes import Speller
from evalreport.sources.cells import Batch, translate
from evalreport.stats.rows import Array, Model, Output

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
    clips: bool = False
    step: str = ""

    @property
    def columns(self) -> list[str]:
        return [name for name, _ in self.scores] + ([] if self.predicted is None else [self.predicted])

    def raw(self, batch: Batch) -> Array:
        parts = [numbers.parse(batch[name], mark).values for name, mark in self.scores]
        values = parts[0] if len(parts) == 1 else np.column_stack(parts)
        if self.order and values.ndim == 1:  # a batch in which every vector is missing
            values = np.full((len(values), len(self.order)), np.nan)
        if self.clips:
            values = values.clip(0, self.divisor)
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
