"""Turns each form into a matrix with a column for each tag, in which NaN is a missing value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evalreport.reading.decoding import Truth
from evalreport.reading.models.conversion import OutputReader
from evalreport.reading.values import labels, numbers
from evalreport.sources.cells import Batch, distinct, translate
from evalreport.stats.rows import Array, Output, sigmoid
from evalreport.tasks.multilabel.cells import Splitter, key_of
from evalreport.tasks.multilabel.rows import TAGS


@dataclass(frozen=True)
class YesOrNo:
    """A column for each tag, in any words for yes and no."""

    columns: Sequence[str]

    def __call__(self, batch: Batch) -> Array:
        """The matrix."""
        return np.column_stack([translate(batch[name], _truth_of, np.float32) for name in self.columns])


def _truth_of(text: str) -> float:
    return labels.TRUTH.get(key_of(text), np.nan)


@dataclass(frozen=True)
class Numbers:
    """A column for each tag, or one column of vectors."""

    marks: Mapping[str, str]  # each column's decimal mark
    order: Sequence[int]  # each tag's place among the numbers

    @property
    def columns(self) -> list[str]:
        """Those to read."""
        return list(self.marks)

    def __call__(self, batch: Batch) -> Array:
        """The matrix."""
        values = np.column_stack(
            [numbers.parse(batch[name], mark).values for name, mark in self.marks.items()]
        )
        if values.shape[1] < len(self.order):  # a batch in which every vector is missing
            return np.full((len(values), len(self.order)), np.nan)
        return values[:, self.order]


@dataclass(frozen=True)
class Cells:
    """One column that lists each row's tags."""

    columns: Sequence[str]
    split: Splitter
    places: Mapping[str, int]  # of each tag, by its key

    def __call__(self, batch: Batch) -> Array:
        """The matrix. Each different cell is taken apart once."""
        texts, positions = distinct(batch[self.columns[0]])
        table = np.zeros((len(texts), len(self.places)), np.float16)
        for row, tags in zip(table, map(self.split, texts.to_pylist()), strict=True):
            if tags is None:
                row[:] = np.nan
            else:
                row[[self.places[key] for key in map(key_of, tags) if key in self.places]] = 1
        return np.asarray(table[positions])


Matrix = YesOrNo | Numbers | Cells


def _is_whole(matrix: Array) -> Array:
    return np.asarray(~np.isnan(matrix).any(axis=1))


@dataclass(frozen=True)
class TrueTags:
    """A row's outcome is its number of tags, and which they are."""

    name: str
    matrix: Matrix

    @property
    def columns(self) -> Sequence[str]:
        """Those to read."""
        return self.matrix.columns

    def __call__(self, batch: Batch) -> Truth:
        """The outcomes of these rows."""
        given = self.matrix(batch)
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
        return [
            name for matrix in (self.score_matrix, self.given_matrix) if matrix for name in matrix.columns
        ]

    def __call__(self, batch: Batch) -> tuple[Output, Array]:
        """The output, and which rows have one."""
        given = self.given_matrix(batch) if self.given_matrix else None
        if self.score_matrix is None:
            assert given is not None
            return Output(predicted=given == 1), _is_whole(given)
        score = self.score_matrix(batch)
        if self.are_logits:
            score = sigmoid(score)
        elif self.divisor != 1:
            score = self._tidy(score / self.divisor)
        if self.model.gives_probabilities:
            score = score.clip(0, 1)
        if given is None:
            return Output(score, score > self.model.cut(self.model.threshold)), _is_whole(score)
        return Output(score, given == 1), _is_whole(score) & _is_whole(given)
