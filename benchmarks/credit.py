"""False alarms and coverage of KS, rating scales and sampled negatives. Run: python -m benchmarks.credit"""

import argparse
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
from numpy.random import Generator

from benchmarks import coverage
from benchmarks.simulated import NEGATIVES_KEPT, Columns, Scenario
from evalreport import evaluate

TWISTS = ("", "weights", "clusters", "sampled")
GRADES = np.array([0.0003, 0.001, 0.003, 0.01, 0.03, 0.08, 0.2])  # each one's probability of default
GRADE_SHARES = np.array([0.05, 0.1, 0.2, 0.3, 0.2, 0.1, 0.05])
CLUSTERS = 60
EVENTS = (10, 30, 300)
Alarms = Iterator[tuple[str, bool]]


def _options(twist: str) -> dict[str, Any]:
    return {"label": "y"} | Scenario("binary", twist=twist).sides


def ks_alarms(rng: Generator, twist: str) -> Alarms:
    """A model without skill against the baseline, and two equal models against each other."""
    for events in (15, 100):
        useless = Scenario("binary", auc=0.500001, twist=twist)
        result = evaluate(useless.draw(rng, useless.rows_for(events)), score="a", **_options(twist))
        yield f"No skill, {events} events: KS is better", result.models[0].metrics["ks"].verdict == "better"

        equal = Scenario("binary", twist=twist, blur=(0.5, 0.5))
        rows = equal.draw(rng, equal.rows_for(events))
        with tempfile.TemporaryDirectory() as folder:
            earlier = Path(folder, "earlier.json")
            evaluate(rows, score="a", output=earlier, **_options(twist))
            changes = evaluate(rows, score="b", previous=earlier, **_options(twist)).changes
        comparisons = evaluate(rows, score=["a", "b"], **_options(twist)).comparisons
        for name, differences in (("models", comparisons), ("runs on the same rows", changes)):
            verdict = next(found.verdict for found in differences if found.metric == "ks")
            yield f"Equal {name}, {events} events: KS differs", verdict in ("better", "worse")


def rated(rng: Generator, rows: int, twist: str, worst_grade_off_by: float = 1) -> Columns:
    """A portfolio whose grades default as they predict, but for the worst."""
    grade, group = rng.choice(len(GRADES), rows, p=GRADE_SHARES), rng.integers(0, CLUSTERS, rows)
    risk = GRADES[grade] * np.where(grade == len(GRADES) - 1, worst_grade_off_by, 1)
    if twist == "clusters":
        risk = risk * rng.gamma(4, 1 / 4, CLUSTERS)[group]
    y = rng.random(rows) < risk
    columns = {"y": y, "p": GRADES[grade], "grade": grade, "group": group, "w": rng.lognormal(0, 0.6, rows)}
    kept = y | (rng.random(rows) < (NEGATIVES_KEPT if twist == "sampled" else 1))
    return {name: column[kept] for name, column in columns.items()}


def scale_alarms(rng: Generator, twist: str) -> Alarms:
    """Any finding about the slices, on scales that are right and on one that is not."""
    cases = {
        "A right scale, 1,000 rows: a finding": rated(rng, 1000, twist),
        "A right scale, 20,000 rows: a finding": rated(rng, 20_000, twist),
        "The worst grade at 30% for 20%, 5,000 rows: found": rated(rng, 5000, twist, 1.5),
    }
    for name, columns in cases.items():
        result = evaluate(columns, score="p", by="grade", **_options(twist))
        yield name, any(finding.section == "slices" for finding in result.findings)


def rates(alarms: Callable[[Generator, str], Alarms], twist: str, runs: int) -> dict[str, float]:
    """The share of runs in which each alarm went off."""
    rng, fired = np.random.default_rng(0), defaultdict(list)
    for _ in range(runs):
        for name, went_off in alarms(rng, twist):
            fired[name].append(went_off)
    return {name: fmean(outcomes) for name, outcomes in fired.items()}


def coverage_tables(runs: int) -> Iterator[str]:
    """Gini and KS in every binary scenario, and then every interval with sampled negatives."""
    sampled = coverage.study(Scenario("binary", prevalence=0.02, twist="sampled"), EVENTS, runs)
    scenarios = [scenario for scenario in coverage.SCENARIOS if scenario.task == "binary"]
    found = [*sampled, *(held for scenario in scenarios for held in coverage.study(scenario, EVENTS, runs))]
    yield from coverage.table([held for held in found if held.interval.endswith(("Gini", "KS"))], EVENTS)
    yield "\nWith sampled negatives:\n"
    yield from coverage.table(sampled, EVENTS)


def main() -> None:
    """Run the study and print its tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=400)
    runs = parser.parse_args().runs
    print("| Percent of files | Plain | Weights | Clusters | Sampled negatives |\n|---|--:|--:|--:|--:|")
    for alarms in (scale_alarms, ks_alarms):
        by_twist = [rates(alarms, twist, runs) for twist in TWISTS]
        for name in by_twist[0]:
            print(f"| {name} | {' | '.join(f'{100 * found[name]:.1f}' for found in by_twist)} |", flush=True)
    print("", *coverage_tables(runs), sep="\n")


if __name__ == "__main__":
    main()
