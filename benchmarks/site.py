"""How long a site takes to build, and to build again after one new run.

python -m benchmarks.site --models 50 --runs 24
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from evalreport import evaluate


def review(folder: Path, month: int) -> None:
    """Add a month of 2,000 simulated rows to this history."""
    random = np.random.default_rng(month)
    chance = random.beta(2, 5, 2000)
    day = (pd.Timestamp("2024-01-31") + pd.offsets.MonthEnd(month)).date()
    evaluate((random.random(2000) < chance, chance), history=folder, as_of=day, gate="roc_auc > 0.6")


def seconds_to_build(histories: list[Path], site: Path) -> float:
    """The whole command's wall time."""
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "evalreport", "overview", *histories, "-o", site, "--quiet"], check=True
    )
    return time.perf_counter() - start


def main() -> None:
    """The histories are copies of one, since no work is shared between them."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", type=int, default=50)
    parser.add_argument("--runs", type=int, default=24)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        histories = [Path(name, f"model-{number}") for number in range(given.models)]
        for month in range(given.runs):
            review(histories[0], month)
        for folder in histories[1:]:
            shutil.copytree(histories[0], folder)
        first = seconds_to_build(histories, Path(name, "site"))
        review(histories[0], given.runs)
        again = seconds_to_build(histories, Path(name, "site"))
    print(f"First build {first:.1f} s; after one new run {again:.1f} s, which is {again / first:.1%}.")


if __name__ == "__main__":
    main()
