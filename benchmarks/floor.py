"""The least that any such report must do: read, sort once, sum two losses and draw six figures."""

import io
from pathlib import Path

import numpy as np
import pyarrow.csv
from matplotlib.figure import Figure


def write_report(predictions: str, output: str) -> None:
    """Read the predictions and write a minimal report."""
    table = pyarrow.csv.read_csv(predictions)
    y, p = table["y"].to_numpy(), table["p"].to_numpy()
    with_outcome = p.view(np.uint64) & ~np.uint64(1) | y.astype(np.uint64)  # in each score's lowest bit
    found = np.cumsum(np.sort(with_outcome) & np.uint64(1))
    clipped = np.clip(p, 1e-15, 1 - 1e-15)
    page = io.StringIO()
    print(np.mean((p - y) ** 2), -np.mean(np.log(np.where(y, clipped, 1 - clipped))), file=page)
    for _ in range(6):
        figure = Figure(figsize=(4, 3))
        figure.subplots().plot(found[:: max(len(found) // 300, 1)])
        figure.savefig(page, format="svg")
    Path(output).write_text(page.getvalue(), encoding="utf-8")
