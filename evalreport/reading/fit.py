"""How well a reading fits the outcomes. A guess is checked with these functions before it is made."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from evalreport.sources.cells import Batch, distinct
from evalreport.sources.formats.reader import SAMPLE_ROWS
from evalreport.sources.source import Source
from evalreport.stats.rows import Array

_SURE_Z = 3  # standard errors beyond which a fit is not put down to chance


def fits_far_better(actual: Array, other: Array, assumed: Array, log_choices: float = 0) -> bool:
    """Whether the classes that one reading predicts are right twice as often as another's, beyond chance.

    Every class counts alike, so that no reading of a constant model beats another. If `other` was the
    best of many readings, `log_choices` is the logarithm of their number, and raises the bar.
    """
    _, classes, sizes = np.unique(actual, return_inverse=True, return_counts=True)
    weights = 1 / sizes[classes]
    wins = weights[(other == actual) & (assumed != actual)]
    losses = weights[(other != actual) & (assumed == actual)]
    variance = (wins**2).sum() + (losses**2).sum()
    bar = math.sqrt((_SURE_Z**2 + 2 * log_choices) * variance)
    return bool(wins.sum() > 2 * losses.sum() and wins.sum() - losses.sum() > bar)


def better_positions(actual: Array, scores: Array, customs: Sequence[Array]) -> Array | None:
    """The class of each column of scores, if that fits far better than their own order does.

    `actual` numbers the classes as the columns stand. `customs` are orders that tools are known to write.
    """
    width = scores.shape[1]
    highest = _standardised(scores).argmax(axis=1)
    if np.mean(highest == actual) > 0.9:
        return None
    best = best_positions(actual, scores)
    log_orders = math.lgamma(np.count_nonzero(best != np.arange(width)) + 1)
    fitting = [order for order in customs if fits_far_better(actual, order[highest], highest)]
    if fits_far_better(actual, best[highest], highest, log_orders):
        fitting.append(best)
    # A custom wins unless the best order is far better still.
    for order in fitting:
        if not fits_far_better(actual, best[highest], order[highest]):
            return order
    return None


def best_positions(actual: Array, scores: Array) -> Array:
    """The class of each column of scores, such that columns are highest in the rows of their class."""
    width = scores.shape[1]
    means = np.zeros((width, width))
    np.add.at(means, actual, _standardised(scores))
    means /= np.maximum(np.bincount(actual, minlength=width), 1)[:, None]
    if (means.argmax(axis=0) == np.arange(width)).all():
        return np.arange(width)
    from scipy.optimize import linear_sum_assignment

    return np.asarray(linear_sum_assignment(means.T, maximize=True)[1])


def correlation(first: Array, second: Array) -> float:
    """Pearson's correlation over the rows that have both, or 0 if chance would explain it."""
    pairs = np.column_stack([first, second])
    pairs = pairs[np.isfinite(pairs).all(axis=1)]
    if not len(pairs):
        return 0
    found = float(_standardised(pairs).prod(axis=1).mean())
    return found if abs(found) * math.sqrt(len(pairs)) > _SURE_Z - 1 else 0


def kappa(first: Array, second: Array) -> float:
    """Cohen's kappa of two columns of labels: their agreement beyond chance, up to 1."""
    values, numbered = np.unique(np.concatenate([first, second]), return_inverse=True)
    shares = [np.bincount(half, minlength=len(values)) / len(first) for half in np.split(numbered, 2)]
    by_chance = float(shares[0] @ shares[1])
    if by_chance == 1:
        return 0
    return (float(np.mean(first == second)) - by_chance) / (1 - by_chance)


def rows_to_check(source: Source, columns: Sequence[str], read: Callable[[Batch], Array]) -> Array:
    """Some rows of the matrix that `read` makes of the columns, of which the first is the outcome.

    They are the first rows, unless those are sorted by outcome and so show few classes.
    """
    _, outcomes = distinct(source.sample[columns[0]])
    changes = np.count_nonzero(outcomes[1:] != outcomes[:-1])
    if len(outcomes) < SAMPLE_ROWS / 2 or changes >= len(set(outcomes)):
        return read(source.sample)
    return source.total(columns, partial(_Draw.of, read)).rows


@dataclass(frozen=True)
class _Draw:
    """A random draw that adds over batches: the rows with the lowest lots."""

    rows: Array
    lots: Array

    @classmethod
    def of(cls, read: Callable[[Batch], Array], batch: Batch) -> "_Draw":
        rows = read(batch)
        return cls(rows, np.random.default_rng(0).random(len(rows)))._lowest()

    def __add__(self, other: "_Draw") -> "_Draw":
        return _Draw(np.concatenate([self.rows, other.rows]), np.append(self.lots, other.lots))._lowest()

    def _lowest(self) -> "_Draw":
        kept = np.argsort(self.lots, kind="stable")[:SAMPLE_ROWS]
        return _Draw(self.rows[kept], self.lots[kept])


def _standardised(scores: Array) -> Array:
    spread = scores.std(axis=0)
    return np.asarray((scores - scores.mean(axis=0)) / np.where(spread > 1e-12, spread, np.inf))


def share_explained(classes: Array, values: Array) -> float:
    """The share of a constant guess's mistakes that knowing the value avoids (Goodman and Kruskal, 1954)."""
    (found_values, _), rows = np.unique([values, classes], axis=1, return_counts=True)
    commonest = np.zeros(int(found_values.max()) + 1)
    np.maximum.at(commonest, found_values, rows)
    # A value that occurs once is right by construction.
    right = commonest[commonest > 1].sum()
    by_constant = np.bincount(classes).max()
    return float((right - by_constant) / max(len(classes) - by_constant, 10))
