"""Seeded simulations: findings stay quiet on healthy files and catch planted faults."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from benchmarks.simulated import Scenario
from evalreport import evaluate
from tests.support import TABLES, binary, codes, first_screen

REVIEW = {"by": "region", "date": "day"}
RUNS = 150


def assert_mostly_quiet(results):
    fired = Counter(code for result in results for code in codes(result))
    alarms = {
        code: runs for code, runs in fired.items() if code not in ("few_events", "accuracy_is_base_rate")
    }
    print(alarms)
    # A true rate of 5% passes 13 of 150 in about one study in fifty.
    assert max(alarms.values(), default=0) <= 13, alarms


def spoiled(table, rows, seed):
    """Half of these rows get another row's output."""
    outputs = [name for name in table if name in ("p", "pred") or name.startswith("prob_")]
    chosen = table[rows].sample(frac=0.5, random_state=seed).index
    table.loc[chosen, outputs] = np.roll(table.loc[chosen, outputs].to_numpy(), 1, axis=0)
    return table


@pytest.mark.slow
@pytest.mark.parametrize("task", TABLES)
@pytest.mark.parametrize("rows, options", [(500, {}), (3000, {}), (3000, {"weight": "w"})])
def test_healthy_files(task, rows, options):
    assert_mostly_quiet(evaluate(TABLES[task](rows, seed), **REVIEW, **options) for seed in range(RUNS))


@pytest.mark.slow
@pytest.mark.parametrize("task", TABLES)
def test_healthy_files_whose_days_are_clusters(task):
    scenario, rng = Scenario(task, twist="clusters"), np.random.default_rng(0)
    options = scenario.options | {"prediction" if task == "regression" else "score": "a"} | REVIEW

    def table():
        columns = scenario.draw(rng, 4000, clusters=180)
        return columns | {
            "day": np.datetime64("2024-01-01") + columns["group"],
            "region": rng.integers(0, 6, 4000),
        }

    results = [evaluate(table(), **options) for _ in range(RUNS)]
    # The scenario's smallest class is truly seldom the likeliest, so that warning is no false alarm.
    if task == "multiclass":
        assert max(min(each.recall for each in result.models[0].classes) for result in results) < 0.25
    assert_mostly_quiet(
        replace(result, findings=[found for found in result.findings if found.code != "weak_class"])
        for result in results
    )


@pytest.mark.slow
@pytest.mark.parametrize("task", TABLES)
def test_planted_faults_are_found_and_placed(task):
    found = Counter()
    for seed in range(20):
        table = TABLES[task](6000, seed)
        sliced = evaluate(spoiled(table.copy(), table.region == "C", seed), **REVIEW)
        found["slice"] += [piece.value for piece in sliced.models[0].slices if piece.weak] == ["C"]
        decayed = evaluate(spoiled(table.copy(), table.day >= "2024-05", seed), **REVIEW)
        found["decay"] += any(
            f.code == "ranking_dropped" and "from 2024-05" in f.text for f in decayed.findings
        )
    assert min(found["slice"], found["decay"]) >= 17, found


@pytest.mark.slow
def test_what_could_not_be_tested_gives_no_reassurance():
    for options in (
        {"by": "region", "cluster": "region"},
        {"date": "day", "cluster": "day", "period": "day"},
    ):
        shown = first_screen(evaluate(binary(20_000), **options))
        assert "could be compared" in shown
        assert "No weakness found" not in shown
        assert "No decay found" not in shown


@pytest.mark.slow
def test_slices_of_few_clusters_each():
    scenario, rng = Scenario("binary", prevalence=0.3, twist="clusters"), np.random.default_rng(0)
    tables = (scenario.draw(rng, 3000) for _ in range(RUNS))
    results = (evaluate(t | {"shop": t["group"] // 3}, score="a", cluster="group", by="shop") for t in tables)
    assert_mostly_quiet(results)
