"""Typed rows of outcomes and model outputs, the one input of every statistic."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Task = Literal["binary", "multiclass", "regression"]
Kind = Literal["probability", "logit", "rank", "confidence", "label", "number"]
T = TypeVar("T")

EPSILON = float(np.finfo(np.float64).eps)
CHUNK = 1 << 16


def sigmoid(logits: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-np.maximum(logits, -700))))


def logit(probability: Array) -> Array:
    clipped = np.clip(probability, EPSILON, 1 - EPSILON)
    return np.asarray(np.log(clipped / (1 - clipped)))


def dot(left: Array, right: Array) -> float:
    # Not BLAS, whose rounding depends on how many threads it runs.
    return float(np.einsum("i,i", left, right))


@dataclass(frozen=True)
class Model:
    """What a model's output means."""

    name: str
    kind: Kind
    single_precision: bool = False
    threshold: float = 0.5

    @property
    def gives_probabilities(self) -> bool:
        return self.kind in ("probability", "logit")

    def cut(self, threshold: float) -> float:
        """The stored score that a row must exceed to be flagged at this threshold."""
        if self.kind == "logit":
            inside = 0 < threshold < 1
            threshold = math.log(threshold / (1 - threshold)) if inside else (threshold - 0.5) * math.inf
        return float(np.float32(threshold)) if self.single_precision and abs(threshold) < 1e38 else threshold

    def probability(self, score: Array) -> Array:
        return sigmoid(score) if self.kind == "logit" else score


@dataclass(frozen=True)
class Output:
    """One model's columns. `score` has a column per class for multiclass, unless it is a confidence."""

    score: Array | None = None
    predicted: Array | None = None


@dataclass(frozen=True)
class Rows:
    """`y` holds class numbers (1 is the positive class) or the outcome itself. None stands for all ones."""

    y: Array
    outputs: tuple[Output, ...] = ()
    weight: Array | None = None
    count: Array | None = None
    cluster: Array | None = None
    groups: tuple[Array, ...] = ()

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def mass(self) -> Array | None:
        if self.weight is None or self.count is None:
            return self.count if self.weight is None else self.weight
        return np.asarray(self.weight * self.count)

    @cached_property
    def squared_weight(self) -> Array | None:
        return self.count if self.weight is None or self.mass is None else self.mass * self.weight

    @cached_property
    def informative(self) -> Array | None:
        """How many observations each row adds, where a weight of zero adds none."""
        return self.count if self.weight is None else (self.weight > 0) * self.repeats

    @property
    def repeats(self) -> Array | float:
        return 1.0 if self.count is None else self.count

    @property
    def observations(self) -> int:
        return len(self) if self.count is None else int(self.count.sum())

    def weighted(self, values: Array) -> Array:
        return values if self.mass is None else values * self.mass

    def map(self, change: Callable[[Array], Array]) -> "Rows":
        def each(column: Array | None) -> Array | None:
            return None if column is None else change(column)

        outputs = tuple(Output(each(output.score), each(output.predicted)) for output in self.outputs)
        groups = tuple(map(change, self.groups))
        return Rows(change(self.y), outputs, each(self.weight), each(self.count), each(self.cluster), groups)

    def take(self, index: Array | slice) -> "Rows":
        return self.map(lambda column: column[index])

    def chunks(self) -> Iterator["Rows"]:
        """Pieces that fit the processor's cache, so that per-row temporaries stay small."""
        for start in range(0, max(len(self), 1), CHUNK):
            yield self.take(slice(start, start + CHUNK))

    def columns(self) -> list[Array]:
        found: list[Array] = []

        def note(column: Array) -> Array:
            found.append(column)
            return column

        self.map(note)
        return found


class View:
    """Rows as one model saw them."""

    def __init__(self, rows: Rows, model: Model, output: Output) -> None:
        self.rows, self.model, self.output, self.y = rows, model, output, rows.y
        self._remembered: dict[object, Any] = {}

    @classmethod
    def constant(cls, rows: Rows, model: Model, value: Array) -> "View":
        predicted = np.full(len(rows), value.argmax()) if value.ndim else None
        return cls(rows, model, Output(np.broadcast_to(value, (len(rows), *value.shape)), predicted))

    @property
    def score(self) -> Array:
        assert self.output.score is not None
        return self.output.score

    @cached_property
    def probability(self) -> Array:
        return self.model.probability(self.score)

    @cached_property
    def predicted(self) -> Array:
        if self.output.predicted is not None:
            return self.output.predicted
        return (self.score > self.model.cut(self.model.threshold)).view(np.int8)

    @cached_property
    def correct(self) -> Array:
        return np.asarray(self.predicted == self.y)

    @cached_property
    def confidence(self) -> Array:
        return self.score if self.score.ndim == 1 else self.score[np.arange(len(self.y)), self.predicted]

    def once(self, compute: Callable[["View"], T]) -> T:
        """Share one per-row computation between the metrics that need it."""
        if compute not in self._remembered:
            self._remembered[compute] = compute(self)
        result: T = self._remembered[compute]
        return result
