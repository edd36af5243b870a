"""How often each finding and gate fires, falsely and on a planted fault.

Run: python -m benchmarks.conclusions. Each trial makes one file or history, and says which alarms went off.
"""

import argparse
import logging
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from dataclasses import dataclass
from statistics import fmean
from zlib import crc32

import numpy as np

from benchmarks import acting, trials
from benchmarks.faults import Setting

TASKS = ("binary", "multiclass", "regression")
TWISTS = ("", "weights", "clusters")
Rates = Mapping[str, float]


@dataclass(frozen=True)
class Trial:
    """A kind of file, the table that its alarms go in, and its share of the study's runs."""

    table: str
    run: Callable[[Setting], Mapping[str, bool]]
    share: float = 1.0
    tasks: Sequence[str] = TASKS
    twists: Sequence[str] = TWISTS


FALSE, FOUND, PAIRED = "False alarms", "Faults found", "Paired power"
UNDECLARED = ("", "weights")
TRIALS = (
    Trial(FALSE, trials.healthy),
    Trial(FALSE, trials.healthy_and_small),
    Trial(FALSE, trials.equal_models),
    Trial(FALSE, trials.equal_on_the_same_rows),
    Trial(FALSE, trials.rows_look_alike, 0.5, ("binary", "multiclass")),
    Trial(FALSE, trials.mostly_zero, 0.5, ("regression",)),
    Trial(FALSE, trials.shared_shocks, 0.5, twists=UNDECLARED),
    Trial(FALSE, trials.copied_rows, 0.5, twists=UNDECLARED),
    Trial(FALSE, trials.twenty_equal_models, 0.5, ("binary", "regression")),
    Trial(FALSE, trials.steady_history, 0.1),
    Trial(FALSE, trials.healthy_splits, 0.5),
    Trial(FALSE, trials.pending_rows, 0.5),
    Trial(FALSE, acting.healthy_segments),
    Trial(FALSE, acting.missed_targets, 2, ("binary",)),
    Trial(FALSE, acting.fair_groups, 2, ("binary",)),
    Trial(FALSE, acting.needless_correction, 0.5),
    Trial(FOUND, trials.broken_splits, 0.1),
    Trial(FOUND, trials.broken_models, 0.1),
    Trial(FOUND, trials.broken_parts, 0.1),
    Trial(FOUND, trials.reversed_inside, 0.1, ("binary", "regression")),
    Trial(FOUND, trials.drift, 0.1, ("binary", "regression")),
    Trial(FOUND, trials.worse_models, 0.1),
    Trial(FOUND, trials.sliding_history, 0.1),
    Trial(FOUND, trials.wild_error, 0.1, ("regression",)),
    Trial(FOUND, trials.dependence, 0.1, twists=UNDECLARED),
    Trial(FOUND, acting.broken_segments, 0.5),
    Trial(FOUND, acting.reached_targets, 0.1, ("binary",)),
    Trial(FOUND, acting.unfair_groups, 0.1, ("binary",)),
    Trial(FOUND, acting.needed_correction, 0.1),
    Trial(PAIRED, trials.paired_power, 0.5, ("binary", "regression")),
)


def rates(trial: Trial, task: str, twist: str, runs: int) -> Rates:
    """The share of runs in which each alarm went off."""
    logging.disable()  # each history's first run warns of its skipped gate
    rng = np.random.default_rng(crc32(f"{trial.run.__name__} {task} {twist}".encode()))
    fired = defaultdict(list)
    for _ in range(max(round(runs * trial.share), 1)):
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            for alarm, went_off in trial.run(Setting(task, twist, rng)).items():
                fired[alarm].append(went_off)
    return {alarm: fmean(outcomes) for alarm, outcomes in fired.items()}


def table(title: str, found: Mapping[tuple[Trial, str, str], Rates]) -> Iterator[str]:
    """The lines of a Markdown table. Each cell has the lowest and highest percentage over the tasks."""
    cells: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for (trial, _, twist), alarms in found.items():
        for alarm, rate in alarms.items():
            if trial.table == title:
                cells[alarm][twist].add(round(100 * rate))
    yield f"| {title} | Plain | Weights | Clusters |"
    yield "|---|--:|--:|--:|"
    for alarm, by_twist in cells.items():
        ends = (
            sorted({min(by_twist[twist]), max(by_twist[twist])}) if by_twist[twist] else []
            for twist in TWISTS
        )
        yield f"| {alarm} | {' | '.join('-'.join(map(str, both)) for both in ends)} |"
    yield ""


def main() -> None:
    """Run the study and print its tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200, help="Healthy files for each task and column.")
    parser.add_argument("--only", nargs="+", help="The names of some trials.")
    given = parser.parse_args()
    chosen = [trial for trial in TRIALS if not given.only or trial.run.__name__ in given.only]
    cases = [(trial, task, twist) for trial in chosen for task in trial.tasks for twist in trial.twists]
    with ProcessPoolExecutor() as pool:
        futures = {case: pool.submit(rates, *case, given.runs) for case in cases}
        found = {case: future.result() for case, future in futures.items()}
    for title in dict.fromkeys(trial.table for trial in chosen):
        print(*table(title, found), sep="\n")


if __name__ == "__main__":
    main()
