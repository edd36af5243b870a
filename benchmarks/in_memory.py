"""`evaluate` on two arrays, timed without the imports and the reading."""

import sys
import time

import numpy as np

from evalreport import evaluate

y, p = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1).T.copy()
y = y.astype(bool)
evaluate((y[:1000], p[:1000]))
start, busy = time.perf_counter(), time.process_time()
evaluate((y, p))
print(f"Timed: {time.perf_counter() - start} s, {time.process_time() - busy} s of CPU")
