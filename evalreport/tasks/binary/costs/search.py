"""The best threshold observed, and what it would earn on rows that had no part in choosing it."""

import numpy as np

from evalreport.stats.rows import Array
from evalreport.stats.summary import ratio

FOLDS = 5
REPEATS = 20


def best_step(weights: Array, cost: float, value: float) -> int:
    """The lowest step to flag, given the weight by fold, step and outcome."""
    return int(_best(_earnings(weights.sum(axis=0), cost, value)))


def cross_fitted_value(weights: Array, counts: Array, cost: float, value: float) -> float:
    """What each fold earns at the threshold that is best for the other folds, summed."""
    if len(weights) > 1:
        deals = weights[None]
    else:
        # Dealing each step's rows into folds at random needs only their number, not their order.
        evenly, shape = [1 / FOLDS] * FOLDS, (REPEATS, *counts.shape)
        dealt = np.random.default_rng(0).multinomial(counts.astype(int), evenly, shape)
        deals = np.moveaxis(dealt, -1, 1) * ratio(weights[0], counts)
    own = _earnings(deals, cost, value)
    chosen = _best(own.sum(axis=1, keepdims=True) - own)
    return float(np.take_along_axis(own, chosen[..., None], axis=-1).sum() / len(deals))


def _earnings(weights: Array, cost: float, value: float) -> Array:
    """Net value of flagging from each step up, given weight by step and outcome in the last two axes."""
    gains = weights[..., 1] * (value - cost) - weights[..., 0] * cost
    return np.cumsum(gains[..., ::-1], axis=-1)[..., ::-1]


def _best(earnings: Array) -> Array:
    """The last of equal maxima, which flags the fewest rows."""
    return np.asarray(earnings.shape[-1] - 1 - earnings[..., ::-1].argmax(axis=-1))
