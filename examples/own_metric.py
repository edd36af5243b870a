"""A metric of one's own, for diabetes.toml."""

import numpy as np
from numpy.typing import NDArray

import evalreport


@evalreport.metric(best="high")
def within_50(outcome: NDArray[np.float64], output: NDArray[np.float64]) -> float:
    """The share of predictions that are within 50 points of the outcome."""
    return float(np.mean(np.abs(output - outcome) <= 50))
