"""Four figures from rapidstats on two arrays, timed without the imports and the reading."""

import sys
import time

import numpy as np
from numpy.typing import NDArray
from rapidstats import metrics


def figures(y: NDArray[np.bool_], p: NDArray[np.float64]) -> list[object]:
    """None has an interval."""
    scores = [metrics.roc_auc(y, p), metrics.average_precision(y, p), metrics.brier_loss(y, p)]
    return [*scores, metrics.confusion_matrix(y, p > 0.5)]


y, p = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1).T.copy()
y = y.astype(bool)
figures(y[:1000], p[:1000])
start, busy = time.perf_counter(), time.process_time()
print(figures(y, p))
print(f"Timed: {time.perf_counter() - start} s, {time.process_time() - busy} s of CPU")
