"""False alarms and missed faults for the further kinds of prediction. Run: python -m benchmarks.kinds"""

import argparse
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from benchmarks.coverage import TWISTS
from benchmarks.simulated import Columns
from benchmarks.simulated_kinds import Kind
from evalreport import Evaluation, evaluate

SIZES = {"retrieval": 300, "multilabel": 2000, "forecast": 2000, "graded": 600}
SIZES |= {"counts": 8000, "costs": 8000, "censored": 3000, "attempts": 300, "audit": 2000}
# These tell of the rows' true shape, and blame no model.
_TRUE_OF_THE_ROWS = {"few_rows_dominate", "few_events", "few_clusters"}


def _review(kind: Kind, table: Columns, **options: Any) -> Evaluation:
    unit = table.get("query", np.arange(len(table["group"])))
    days = np.datetime64("2024-01-01") + 3 * table["group"]
    sides = {"region": unit % 6, "day": days} | ({"horizon": unit % 14} if kind.task == "forecast" else {})
    return evaluate(table | sides, **kind.options, **options)


def trial(kind: Kind, rng: np.random.Generator) -> dict[str, bool]:
    """Which alarms go off on a sound first model, on two equal ones, and on a shuffled one."""
    table = kind.draw(rng, SIZES[kind.task])
    findings = _review(kind, table, by="region", date="day").findings
    own = [found for found in findings if found.model is None or found.model.startswith("a")]
    is_blamed = any(found.severity != "note" and found.code not in _TRUE_OF_THE_ROWS for found in own)
    equal = _review(kind, replace(kind, blur=(0.5, 0.5)).draw(rng, SIZES[kind.task]))
    headline = str(equal.headline)
    concluded = next(found.conclusion for found in equal.comparisons if found.metric == headline)
    alarms = {
        "A sound model is blamed": is_blamed,
        "One of two equal models wins": concluded in ("better", "worse"),
    }
    if "y" in table:  # grades have no outcome to be shuffled against
        order = rng.permutation(len(table["y"]))
        useless = _review(kind, table | {name: table[name][order] for name in table if name.startswith("a")})
        alarms["A shuffled model beats its baseline"] = (
            useless.models[0].metrics[headline].verdict == "better"
        )
    return alarms


def rates(kind: Kind, runs: int) -> dict[str, float]:
    """The share of the files on which each alarm went off."""
    rng, fired = np.random.default_rng(0), Counter[str]()
    for _ in range(runs):
        fired.update({name: int(is_on) for name, is_on in trial(kind, rng).items()})
    return {name: times / runs for name, times in fired.items()}


def main() -> None:
    """Run the study and print its table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--only", nargs="+", default=list(SIZES), help="the names of some kinds")
    given = parser.parse_args()
    kinds = [Kind(task, twist=twist) for task in given.only for twist in TWISTS]
    with ProcessPoolExecutor() as pool:
        found = dict(zip(kinds, pool.map(partial(rates, runs=given.runs), kinds), strict=True))
    alarms = list(dict.fromkeys(name for own in found.values() for name in own))
    print(f"| Kind | {' | '.join(alarms)} |\n|---|{'--:|' * len(alarms)}")
    for task in given.only:
        by_alarm = ([found[kind].get(name) for kind in kinds if kind.task == task] for name in alarms)
        cells = (", ".join(f"{100 * rate:.0f}" for rate in some if rate is not None) for some in by_alarm)
        print(f"| {task} | {' | '.join(cells)} |")


if __name__ == "__main__":
    main()
