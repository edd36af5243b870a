"""A smooth calibration curve: the outcome's logistic regression on a spline of the log-odds."""

from dataclasses import dataclass

import numpy as np

from evalreport.stats.recalibration import logistic_fit, points_to_fit
from evalreport.stats.rows import Array, sigmoid
from evalreport.stats.summary import Summary, Undefined

FARTHEST = 12  # in log-odds. A probability that was rounded to 0 or 1 must not steer the fit.


def natural_spline(x: Array, knots: Array) -> Array:
    """Return the basis of a restricted cubic spline, which is a straight line beyond its outer knots.

    With K knots k, and d_j = ((x - k_j)₊³ - (x - k_K)₊³)/(k_K - k_j), the columns are 1, x and
    d_j - d_(K-1) for each j up to K - 2. x is first scaled so that the knots run from 0 to 1.

    >>> natural_spline(np.array([0.0, 1.0, 2.0]), knots=np.array([0.0, 1.0, 2.0])).tolist()
    [[1.0, 0.0, 0.0], [1.0, 0.5, 0.125], [1.0, 1.0, 0.75]]
    """
    x, knots = ((each - knots[0]) / (knots[-1] - knots[0]) for each in (x, knots))

    def cube(knot: float) -> Array:
        beyond = np.maximum(x - knot, 0)
        return np.asarray(beyond * beyond * beyond)

    bends = [(cube(knot) - cube(1)) / (1 - knot) for knot in knots[:-1].tolist()]
    return np.array([np.ones(len(x)), x, *(bend - bends[-1] for bend in bends[:-1])]).T


@dataclass(frozen=True)
class SplineFit:
    """The fitted curve, with the inverse of its Hessian and the log-odds that hold 98% of the weight."""

    knots: Array
    coefficients: Array
    inverse: Array
    reach: Array

    @classmethod
    def of(cls, summary: Summary) -> "SplineFit":
        """Fit the curve, with 3 knots under 100 events, 4 under 1,000 and otherwise 5.

        The knots are even quantiles, from 5% to 95%, of the log-odds with both classes given equal weight.
        So each piece has events to go by, however rare they are. It raises `Undefined` where the fit has no
        finite maximum.
        """
        x, y, weight = summary.once(points_to_fit)
        x, events = x.clip(-FARTHEST, FARTHEST), summary.outcomes.effective.min()

        def quantiles(shares: Array, weights: Array) -> Array:
            return np.asarray(np.quantile(x, shares, weights=weights, method="inverted_cdf"))

        shares = np.linspace(0.05, 0.95, 3 + int(events >= 100) + int(events >= 1000))
        knots = np.unique(quantiles(shares, weight / summary.outcomes.weight[y.astype(np.intp)]))
        if len(knots) < 2:
            raise Undefined("the probabilities are nearly all the same")
        coefficients, inverse = logistic_fit(natural_spline(x, knots), y, weight)
        return cls(knots, coefficients, inverse, reach=quantiles(np.array([0.01, 0.99]), weight))

    def design(self, log_odds: Array) -> Array:
        """Return the spline's columns for these log-odds."""
        return natural_spline(log_odds.clip(-FARTHEST, FARTHEST), self.knots)

    def scores(self, log_odds: Array, y: Array) -> list[Array]:
        """Return the derivative of each row's log-likelihood by each coefficient, x·(y - q)."""
        columns = self.design(log_odds).T
        return list(columns * (y - sigmoid(np.einsum("j,ji->i", self.coefficients, columns))))

    def band(self, log_odds: Array, covariance: Array, z: float) -> list[Array]:
        """Return the curve and its pointwise limits, sigmoid(x'b ± z·√(x'Vx)), where V is the covariance."""
        design = self.design(log_odds)
        fitted = design @ self.coefficients
        error = np.sqrt(np.maximum(np.einsum("ij,jk,ik->i", design, covariance, design), 0))
        return [sigmoid(fitted + side * z * error) for side in (0, -1, 1)]
