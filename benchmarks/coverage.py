"""How often each 95% interval holds the true value. Run: python -m benchmarks.coverage

The truth is the value on one very large sample of the same scenario.
"""

import argparse
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from statistics import fmean

import numpy as np

from benchmarks.simulated import Scenario
from benchmarks.simulated_kinds import Kind
from evalreport import Evaluation, evaluate
from evalreport.review.registry import METRICS, task_of

EVENTS = (10, 30, 300, 3000)
WARNINGS = {"few_events", "few_clusters", "few_rows_dominate", "rough_intervals", "never_predicted"}
TWISTS = ("", "weights", "clusters")
SCENARIOS = [
    *(Scenario("binary", auc, prevalence) for auc in (0.65, 0.97) for prevalence in (0.02, 0.3)),
    *(Scenario("binary", twist=twist) for twist in ("", "tied", "miscalibrated", "weights", "clusters")),
    *(Scenario("multiclass", auc) for auc in (0.65, 0.97)),
    *(Scenario("multiclass", twist=twist) for twist in ("miscalibrated", "weights", "clusters")),
    *(Scenario("regression", twist=twist) for twist in ("", "lognormal", "weights", "clusters")),
]
KINDS = [
    *(Kind(task, twist=twist) for task in ("retrieval", "multilabel", "forecast") for twist in TWISTS),
    *(Kind("graded", twist=twist) for twist in (*TWISTS, "numbers")),
    *(Kind("top-k", twist=twist) for twist in TWISTS),
    *(Kind("own", twist=twist) for twist in ("", "clusters")),
    *(
        Kind(task, twist=twist)
        for task in ("counts", "costs", "censored", "attempts", "audit")
        for twist in TWISTS
    ),
]
Reading = tuple[float | None, float | None, float | None]  # value, low, high


def readings(result: Evaluation, *, is_calibrated: bool) -> Iterator[tuple[str, Reading]]:
    """Every kind of interval in a result, in a form that does not depend on the number of rows."""
    model = result.models[0]
    metrics = {metric.key: metric for metric in task_of(result).metrics}
    if "baseline" not in result.run.options:  # outcomes on both sides of zero have no true MAPE
        metrics.pop("mape", None)
        metrics.pop("wape", None)
    for key, metric in metrics.items():
        yield metric.name, (model.metrics[key].value, model.metrics[key].low, model.metrics[key].high)
    for found in result.comparisons:
        if found.metric in metrics:
            yield f"Difference in {metrics[found.metric].inline}", (found.difference, found.low, found.high)
    for highest in model.quantiles[-1:]:
        yield "Share under the highest quantile", (highest.share_below, highest.low, highest.high)
    for rarest in model.tags[-1:]:
        for key, measure in rarest.metrics.items():
            yield f"Rarest tag's {METRICS[key].inline}", (measure.value, measure.low, measure.high)
    outcome = result.data.outcome
    yield "Base rate" if result.data.classes else "Mean outcome", (outcome.value, outcome.low, outcome.high)
    for name, at in (("Lowest decile", 0), ("Highest decile", 9)) if len(model.calibration) == 10 else ():
        row = model.calibration[at]
        if row.low is not None and row.high is not None:
            centre = row.mean_predicted
            yield name, (row.observed_rate - centre, row.low - centre, row.high - centre)
    for point in model.smooth_calibration[len(model.smooth_calibration) // 2 :][:1]:
        if is_calibrated:
            yield "Middle of the smooth curve", (0, point.low - point.predicted, point.high - point.predicted)
    for top in model.top:
        yield "Precision in the top 10%", (top.precision, top.low, top.high)
    for smallest in model.classes[:1]:
        for key, (low, high) in smallest.intervals.items():
            yield f"Smallest class's {METRICS[key].inline}", (getattr(smallest, key), low, high)
    if (net := model.decision) and net.net_value is not None and net.low is not None and net.high is not None:
        weight = result.data.weight
        yield "Net value", (net.net_value / weight, net.low / weight, net.high / weight)


@dataclass(frozen=True)
class Coverage:
    """How often one interval held the truth, in one scenario and at one size."""

    scenario: Scenario
    events: int
    interval: str
    held: float
    warned_or_held: float  # a miss counts only where the report gave no warning about its intervals


def study(scenario: Scenario, events: Sequence[int], runs: int) -> list[Coverage]:
    """The coverage of every interval, taking a very large sample's values as the truth."""
    rng = np.random.default_rng(0)
    rows = min(scenario.rows_for(max(400 * max(events), 100_000)), 8_000_000)
    if isinstance(scenario, Kind):  # its rows are wider
        rows = min(rows, 200_000 if scenario.task == "attempts" else 1_000_000)
    population = evaluate(scenario.draw(rng, rows, clusters=rows // 5), **scenario.options)
    read = partial(readings, is_calibrated=scenario.twist not in ("miscalibrated", "tied"))
    truths, found = {name: value for name, (value, _, _) in read(population)}, []
    for size in events:
        seen: dict[str, list[tuple[bool, bool]]] = defaultdict(list)
        for _ in range(runs):
            result = evaluate(scenario.draw(rng, scenario.rows_for(size)), **scenario.options)
            warned = any(finding.code in WARNINGS for finding in result.findings)
            for name, (_, low, high) in read(result):
                if low is not None and high is not None and (truth := truths.get(name)) is not None:
                    seen[name].append((low <= truth <= high, warned))
        found += [
            Coverage(scenario, size, name, fmean(h for h, _ in pairs), fmean(h or w for h, w in pairs))
            for name, pairs in seen.items()
            if len(pairs) >= runs / 2
        ]
    return found


def table(found: Sequence[Coverage], events: Sequence[int]) -> Iterator[str]:
    """The lines of a Markdown table of coverage by interval and size."""
    yield f"| Task | Interval | {' | '.join(f'{size:,}' for size in events)} |"
    yield "|---|---|" + "--:|" * len(events)
    for task, name in dict.fromkeys((c.scenario.task, c.interval) for c in found if c.events == events[-1]):
        own = [c for c in found if (c.scenario.task, c.interval) == (task, name)]
        shares = ([round(100 * c.held) for c in own if c.events == size] for size in events)
        cells = ("-".join(map(str, sorted({min(some), max(some)}))) if some else "" for some in shares)
        yield f"| {task} | {name} | {' | '.join(cells)} |"


def misses(found: Sequence[Coverage]) -> Iterator[str]:
    """A line for each interval that covers too seldom or too often."""
    for c in found:
        if (c.events >= 30 and c.held < 0.92) or (c.events >= 300 and c.held > 0.975):
            yield (
                f"{c.interval}; {c.scenario}; {c.events} events: {c.held:.1%} held, "
                f"{c.warned_or_held:.1%} held or warned"
            )


def main() -> None:
    """Run the study and print its results."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--events", type=int, nargs="+", default=EVENTS)
    parser.add_argument("--kinds", action="store_true", help="study the scenarios of simulated_kinds.py")
    parser.add_argument("--only", nargs="+", help="the names of some tasks or kinds")
    given = parser.parse_args()
    scenarios = [s for s in (KINDS if given.kinds else SCENARIOS) if not given.only or s.task in given.only]
    with ProcessPoolExecutor() as pool:
        studies = pool.map(partial(study, events=given.events, runs=given.runs), scenarios)
        found = [coverage for some in studies for coverage in some]
    print(*table(found, given.events), "", "Outside the aim:", *misses(found), sep="\n")


if __name__ == "__main__":
    main()
