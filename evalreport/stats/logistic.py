"""Logistic regression on a few columns."""

import numpy as np

from evalreport.stats.rows import EPSILON, Array, dot, sigmoid
from evalreport.stats.summary import Undefined

MOST_STEPS = 200
# A step that moves no log-odds by more than this changes the curvature too little to overshoot.
SAFE_CHANGE = 1.0


def logistic_fit(
    design: Array, y: Array, weight: Array, *, offset: Array | float = 0.0, start: Array | None = None
) -> tuple[Array, Array]:
    """By damped Newton steps. Returns the coefficients and the inverse Hessian.

    A `start` only saves steps. A poor one can lead to where some rows' fits are so near 0 or 1 that the
    Hessian hides a direction, and the fit then begins again from zero.
    """
    columns = np.ascontiguousarray(design.T)
    reach, weighted = np.abs(columns).max(axis=1), columns * weight

    def log_odds(coefficients: Array) -> Array:
        return np.asarray(offset + np.einsum("j,ji->i", coefficients, columns))

    def deviance(coefficients: Array) -> float:
        return dot(weight, np.logaddexp(0, (1 - 2 * y) * log_odds(coefficients)))

    coefficients = np.zeros(len(columns)) if start is None else start
    for _ in range(MOST_STEPS):
        fitted = sigmoid(log_odds(coefficients))
        curvature = np.maximum(fitted * (1 - fitted), EPSILON)
        inverse, is_singular = _inverse(np.einsum("ji,ki->jk", weighted * curvature, columns))
        if is_singular and start is not None:
            break
        step = inverse @ np.einsum("ji,i->j", weighted, y - fitted)
        size = np.abs(step)
        if size.max() < 1e-9:
            return coefficients + step, inverse
        if size @ reach > SAFE_CHANGE:
            step *= min(1, 10 / size.max())
            worst = deviance(coefficients) * (1 + 1e-12)
            while deviance(coefficients + step) > worst:
                step /= 2
        coefficients = coefficients + step
    if start is not None:
        return logistic_fit(design, y, weight, offset=offset)
    raise Undefined("the logistic fit does not converge")


def fit_to_counts(design: Array, negative: Array, positive: Array) -> tuple[Array, Array]:
    """The same for groups of rows, given each group's weight by outcome."""
    y = np.repeat([0, 1], len(design))
    return logistic_fit(np.tile(design, (2, 1)), y, np.append(negative, positive))


def _inverse(hessian: Array) -> tuple[Array, bool]:
    """The pseudo-inverse, and whether it leaves a direction out. `linalg.pinv` takes three times as long."""
    values, vectors = np.linalg.eigh(hessian)
    is_flat = values <= 1e-14 * values[-1]
    values[is_flat] = np.inf
    return vectors / values @ vectors.T, bool(is_flat.any())
