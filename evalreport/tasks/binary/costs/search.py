"""The best threshold observed, and what it would earn on rows that had no part in choosing it."""

import numpy as np

from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.rows import Array
from evalreport.stats.summary import ratio

FOLDS = 5
REPEATS = 20
MOST_STEPS = 2000


def best_of(earnings: Array) -> Array:
    """The last of equal maxima along the last axis, which flags the fewest rows."""
    return np.asarray(earnings.shape[-1] - 1 - earnings[..., ::-1].argmax(axis=-1))


def cuts_to_try(histogram: ScoreHistogram) -> Array:
    """A best threshold lies just under a positive, or over every score. Many positives are thinned evenly."""
    under_positives = np.flatnonzero(histogram.positive[1:])
    if len(under_positives) > MOST_STEPS:
        under_positives = under_positives[np.linspace(0, len(under_positives) - 1, MOST_STEPS).astype(int)]
    return np.append(histogram.high[under_positives], histogram.high[-1])


def cross_fitted_value(gains: Array, counts: Array) -> float:
    """What each fold earns at the threshold that is best for the other folds, summed.

    `gains` is what flagging earns by fold, step between the cuts, and outcome. `counts` has no folds.
    """
    if len(gains) > 1:
        deals = gains[None]
    else:
        # Dealing each step's rows into folds at random needs only their number, not their order.
        evenly, shape = [1 / FOLDS] * FOLDS, (REPEATS, *counts.shape)
        dealt = np.random.default_rng(0).multinomial(counts.astype(int), evenly, shape)
        deals = np.moveaxis(dealt, -1, 1) * ratio(gains[0], counts)
    own = np.cumsum(deals.sum(axis=-1)[..., ::-1], axis=-1)[..., ::-1]
    chosen = best_of(own.sum(axis=1, keepdims=True) - own)
    return float(np.take_along_axis(own, chosen[..., None], axis=-1).sum() / len(deals))
