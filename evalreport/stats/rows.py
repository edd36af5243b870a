"""Typed rows of outcomes and model outputs, the one input of every statistic."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Kind = Literal["probability", "logit", "rank", "confidence", "label", "number", "results", "pass", "grade"]
T = TypeVar("T")

EPSILON = float(np.finfo(np.float64).eps)
CHUNK = 1 << 17


def sigmoid(logits: Array) -> Array:
    """Return the probabilities 1/(1 + exp(-x)) for log-odds x, without overflow."""
    return np.asarray(1 / (1 + np.exp(-np.maximum(logits, -700))))


def odds(probability: Array) -> Array:
    """Return p/(1 - p), with p clipped to within epsilon of 0 and 1 to keep the odds finite and over 0."""
    clipped = np.clip(probability, EPSILON, 1 - EPSILON)
    return np.asarray(clipped / (1 - clipped))


def logit(probability: Array) -> Array:
    """Return the log-odds ln(p/(1 - p)), which the clipping in `odds` keeps within ±36.04."""
    return np.asarray(np.log(odds(probability)))


def dot(left: Array, right: Array) -> float:
    """Return the inner product of two vectors."""
    # Not BLAS, whose rounding depends on how many threads it runs.
    return float(np.einsum("i,i", left, right))


def pieces(length: int, size: int = CHUNK) -> Iterator[slice]:
    """Return slices of `size` items that cover `length` items. No items still give one slice."""
    return (slice(start, start + size) for start in range(0, max(length, 1), size))


@dataclass(frozen=True)
class Model:
    """What a model's output means."""

    name: str
    kind: Kind
    single_precision: bool = False
    threshold: float = 0.5
    # The scores are then stored negated, so that every statistic can take a high one for a positive.
    low_is_positive: bool = False
    in_percent: bool = False  # as the file has them. Here they always run from 0 to 1

    @property
    def gives_probabilities(self) -> bool:
        """Tell whether the scores can be read as probabilities."""
        return self.kind in ("probability", "logit")

    @property
    def sign(self) -> int:
        """Return the factor, 1 or -1, that turns a stored score into the given one and back."""
        return -1 if self.low_is_positive else 1

    @property
    def is_coarse(self) -> bool:
        """Tell whether the output has so few values that many rows may rightly share one."""
        return self.kind in ("label", "pass", "grade")

    def cut(self, threshold: float) -> float:
        """Return the stored score that a row must exceed to be flagged at this threshold."""
        return self.sign * self._as_score(threshold)

    def _as_score(self, threshold: float) -> float:
        if self.kind == "logit":
            if not 0 < threshold < 1:
                return math.copysign(math.inf, threshold - 0.5)
            threshold = math.log(threshold / (1 - threshold))
        if self.single_precision and abs(threshold) < 1e38:
            return float(np.float32(threshold))
        return threshold

    def probability(self, score: Array) -> Array:
        """Return the probabilities that these stored scores stand for."""
        if self.kind == "logit":
            return sigmoid(score)
        return 1 + score if self.low_is_positive else score

    def as_thresholds(self, score: Array) -> Array:
        """Return these stored scores in the units of thresholds, which is how the user knows them."""
        if self.low_is_positive:
            score = 0.0 - score  # unlike a minus sign, this leaves no -0.0
        return sigmoid(score) if self.kind == "logit" else score


@dataclass(frozen=True)
class Output:
    """One model's columns. `score` has a column per class for multiclass, unless it is a confidence."""

    score: Array | None = None
    predicted: Array | None = None
    quantiles: Array | None = None  # a column for each level
    audit: Array | None = None  # a trusted grade in place of `score`, or NaN


@dataclass(frozen=True)
class Rows:
    """A batch of rows, as columns of equal length.

    `y` holds class numbers, where 1 is the positive class of two, or else the outcome itself. `outputs` has
    an entry for each model. `weight` is a sampling weight, and `count` says how many identical rows a row
    stands for. For both, and for the properties made from them, None stands for all ones.
    """

    y: Array
    outputs: tuple[Output, ...] = ()
    weight: Array | None = None
    count: Array | None = None
    cluster: Array | None = None
    extras: Mapping[str, Array] = field(default_factory=dict)  # what only the task knows the meaning of
    groups: tuple[Array, ...] = ()
    mark: Array | None = None  # see `buckets.marks`
    day: Array | None = None  # counted from 1, or 0 for a row without a date
    # These reach the analyses of all rows, and not those of a slice or period.
    explored: tuple[Array, ...] = ()  # the row's slice of each column of --explore
    protected: tuple[Array, ...] = ()
    cost: Array | None = None
    value: Array | None = None
    place: Array | None = None  # in its batch, if that was asked for

    def __len__(self) -> int:
        return len(self.y)

    @cached_property
    def mass(self) -> Array | None:
        """Return each row's weight times its count."""
        if self.weight is None:
            return self.count
        if self.count is None:
            return self.weight
        return np.asarray(self.weight * self.count)

    @cached_property
    def squared_weight(self) -> Array | None:
        """Return each row's squared weight times its count."""
        if self.weight is None:
            return self.count
        return self.weighted(self.weight)

    @cached_property
    def informative(self) -> Array | None:
        """Return how many observations each row adds, where a weight of zero adds none."""
        if self.weight is None:
            return self.count
        return (self.weight > 0) * self.repeats

    @property
    def repeats(self) -> Array | float:
        """Return each row's count, in a form that can always be multiplied by."""
        return 1.0 if self.count is None else self.count

    @property
    def observations(self) -> int:
        """Return the number of rows, with their counts."""
        if self.count is None:
            return len(self)
        return int(self.count.sum())

    def weighted(self, values: Array) -> Array:
        """Multiply per-row values by each row's weight and count."""
        return values if self.mass is None else values * self.mass

    def total(self, values: Array) -> Array:
        """Return the weighted sum of per-row values, which for a matrix is that of each column."""
        return np.asarray(self.weighted(values.T).sum(axis=-1), float)

    def map(self, change: Callable[[Array], Array]) -> "Rows":
        """Return the rows with `change` applied to every column."""

        def each(column: Array | None) -> Array | None:
            return None if column is None else change(column)

        outputs = tuple(Output(*map(each, vars(own).values())) for own in self.outputs)
        return Rows(
            change(self.y),
            outputs,
            weight=each(self.weight),
            count=each(self.count),
            cluster=each(self.cluster),
            extras={name: change(column) for name, column in self.extras.items()},
            groups=tuple(map(change, self.groups)),
            mark=each(self.mark),
            day=each(self.day),
            explored=tuple(map(change, self.explored)),
            protected=tuple(map(change, self.protected)),
            cost=each(self.cost),
            value=each(self.value),
            place=each(self.place),
        )

    def take(self, index: Array | slice) -> "Rows":
        """Return the rows at these positions."""
        return self.map(lambda column: column[index])

    def chunks(self) -> Iterator["Rows"]:
        """Split the rows into pieces that fit the processor's cache, so that temporaries stay small."""
        return map(self.take, pieces(len(self)))

    def columns(self) -> list[Array]:
        """List every column, in the order in which `map` visits them."""
        found: list[Array] = []

        def note(column: Array) -> Array:
            found.append(column)
            return column

        self.map(note)
        return found


class Remembering:
    """Shares a computation between the metrics that need it."""

    def once(self, compute: Callable[[Self], T]) -> T:
        """Return `compute(self)`, which is worked out only the first time."""
        remembered = vars(self).setdefault("_remembered", {})
        if compute not in remembered:
            remembered[compute] = compute(self)
        result: T = remembered[compute]
        return result


class View(Remembering):
    """Rows as one model saw them."""

    def __init__(self, rows: Rows, model: Model, output: Output) -> None:
        self.rows, self.model, self.output, self.y = rows, model, output, rows.y

    @classmethod
    def constant(cls, rows: Rows, model: Model, value: Array) -> "View":
        """Return the view of a baseline, which predicts `value` for every row."""
        predicted = np.full(len(rows), value.argmax()) if value.ndim else None
        shape = (len(rows), *value.shape)
        return cls(rows, model, Output(np.broadcast_to(value, shape), predicted))

    def take(self, index: Array | slice) -> "View":
        """Return the same model on the rows at these positions."""
        rows = replace(self.rows, outputs=(self.output,)).take(index)
        return View(rows, self.model, rows.outputs[0])

    @property
    def score(self) -> Array:
        """Return the scores as stored, for a model that has them."""
        assert self.output.score is not None
        return self.output.score

    @cached_property
    def probability(self) -> Array:
        """Return the scores as probabilities."""
        return self.model.probability(self.score)

    @cached_property
    def predicted(self) -> Array:
        """Return each row's predicted class: as given, or else by the model's threshold."""
        if self.output.predicted is not None:
            return self.output.predicted
        return (self.score > self.model.cut(self.model.threshold)).view(np.int8)

    @cached_property
    def correct(self) -> Array:
        """Mark the rows whose class is predicted rightly."""
        return np.asarray(self.predicted == self.y)

    @cached_property
    def as_one_number(self) -> Array:
        """Reduce each row's output to one number on an unbounded scale.

        Probabilities become log-odds. Several columns are summed with the weights √1, √2 and so on, so that
        swapping two columns' values changes the sum.
        """
        values = self.predicted if self.output.score is None else self.score
        if self.model.kind in ("probability", "confidence"):
            # A forest's 0 and 1 are no surer than one in a thousand, and would dwarf every other score.
            chances = self.model.probability(values)
            values = logit(np.where(chances <= 0, 0.001, np.where(chances >= 1, 0.999, chances)))
        if values.ndim > 1:
            values = np.einsum("ij,j->i", values, np.sqrt(np.arange(1, values.shape[1] + 1)))
        return values.astype(float, copy=False)

    @cached_property
    def confidence(self) -> Array:
        """Return the probability of each row's predicted class."""
        if self.score.ndim == 1:
            return self.score
        return np.asarray(self.score[np.arange(len(self.y)), self.predicted])
