"""Seeded simulations: findings stay quiet on healthy files and catch planted faults."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from benchmarks.simulated import Scenario
from evalreport import Report, evaluate
from tests.support import TABLES, binary, codes, multiclass, regression, sigmoid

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


@pytest.mark.parametrize("task", TABLES)
@pytest.mark.parametrize("rows, options", [(500, {}), (3000, {}), (3000, {"weight": "w"})])
def test_healthy_files(task, rows, options):
    assert_mostly_quiet(evaluate(TABLES[task](rows, seed), **REVIEW, **options) for seed in range(RUNS))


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

    assert_mostly_quiet(evaluate(table(), **options) for _ in range(RUNS))


def spoiled(table, rows, seed):
    """Half of these rows get another row's output."""
    outputs = [name for name in table if name in ("p", "pred") or name.startswith("prob_")]
    chosen = table[rows].sample(frac=0.5, random_state=seed).index
    table.loc[chosen, outputs] = np.roll(table.loc[chosen, outputs].to_numpy(), 1, axis=0)
    return table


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


def test_planted_miscalibration():
    for seed in range(10):
        two, many, amounts = (make(3000, seed) for make in (binary, multiclass, regression))
        log_odds, sharp = np.log(two.p / (1 - two.p)), many.filter(like="prob_") ** 2
        for table in (
            two.assign(p=sigmoid(log_odds + 0.6)),
            two.assign(p=sigmoid(1.7 * log_odds)),
            many.assign(**sharp.div(sharp.sum(axis=1), axis=0)),
            amounts.assign(pred=amounts.pred + 2),
        ):
            assert "miscalibrated" in codes(evaluate(table))


def test_a_falling_base_rate_is_not_taken_for_decay():
    table = binary(20_000)
    lost = (table.day >= "2024-04") & (table.y == 1) & (table.index % 2 == 0)
    assert codes(evaluate(table[~lost], date="day")) & {"base_rate_shift", "ranking_dropped"} == {
        "base_rate_shift"
    }


def test_a_fault_that_is_certain_but_tiny_is_no_finding():
    table = binary(600_000)
    result = evaluate(table.assign(p=table.p * 0.97))
    assert result.models[0].metrics["observed_expected"].low > 1
    assert not codes(result)


def test_larger_amounts_are_not_a_weak_slice_but_losing_to_a_constant_is():
    table = regression(6000)
    table.loc[table.region == "A", ["y", "pred"]] *= 10
    narrow = table.region == "B"
    table.loc[narrow, "y"] = 50 + (table.y - table.pred)[narrow] / 10
    table.loc[narrow, "pred"] = 52
    assert [piece.value for piece in evaluate(table, by="region").models[0].slices if piece.weak] == ["B"]


def test_near_perfect_scores_suggest_a_leak():
    table = binary()
    assert "possible_leak" in codes(evaluate(table.assign(p=0.8 * table.y + 0.1 * table.p)))


def test_accuracy_near_the_base_rate():
    table = binary(5000)
    assert "accuracy_is_base_rate" not in codes(evaluate(table))
    assert "accuracy_is_base_rate" in codes(evaluate(pd.concat([table, *[table[table.y == 0]] * 5])))


def test_a_few_rows_that_dominate_the_squared_error():
    table = regression()
    table.loc[:2, "y"] += 300
    assert "few_rows_dominate" in codes(evaluate(table))


def test_few_clusters():
    assert "few_clusters" in codes(evaluate(binary(), cluster="region"))


def first_screen(result):
    return Report(result).section("summary")._repr_html_()


def test_what_could_not_be_tested_gives_no_reassurance():
    for options in (
        {"by": "region", "cluster": "region"},
        {"date": "day", "cluster": "day", "period": "day"},
    ):
        shown = first_screen(evaluate(binary(20_000), **options))
        assert ("could be compared" in shown, " found" in shown) == (True, False)


def test_slices_of_few_clusters_each():
    scenario, rng = Scenario("binary", prevalence=0.3, twist="clusters"), np.random.default_rng(0)
    tables = (scenario.draw(rng, 3000) for _ in range(RUNS))
    results = (evaluate(t | {"shop": t["group"] // 3}, score="a", cluster="group", by="shop") for t in tables)
    assert_mostly_quiet(results)


def test_a_slice_full_of_false_alarms_is_weak_although_it_has_no_events():
    table = binary(6000)
    table.loc[table.region == "A", ["y", "p"]] = 0, 0.95
    assert [piece.value for piece in evaluate(table, by="region").models[0].slices if piece.weak] == ["A"]


@pytest.mark.parametrize("make, column", [(binary, "y"), (binary, "p"), (regression, "y")])
def test_slicing_by_the_outcome_or_the_score_finds_nothing(make, column):
    assert "weak_slice" not in codes(evaluate(make(6000), label="y", by=column))


@pytest.mark.parametrize("make, output", [(binary, "p"), (regression, "pred")])
def test_predictions_that_drift_while_the_outcome_does_not(make, output):
    table = make(8000)
    table.loc[table.day >= "2024-04", output] -= table.p * 0.4 if output == "p" else 8
    result = evaluate(table, date="day")
    (finding,) = (f for f in result.findings if f.section == "periods")
    assert (finding.code, "from 2024-04" in finding.text) == ("calibration_drift", True)
    assert "No decay found" not in first_screen(result)


@pytest.mark.parametrize("month", ["2024-01", "2024-02", "2024-05"])
def test_one_bad_month_that_passed_is_no_lasting_decay(month):
    table = binary(12_000)
    table.loc[table.day.str.startswith(month), "p"] = table.p.sample(frac=1, random_state=0).to_numpy()[
        : table.day.str.startswith(month).sum()
    ]
    (finding,) = (f for f in evaluate(table, date="day").findings if f.section == "periods")
    assert (finding.code, month in finding.text) == ("weak_period", True)


def test_clusters_without_weight_do_not_count():
    table = binary().assign(w=lambda t: t.region.isin(["A", "B", "C"]) * 1)
    found, alone = (
        evaluate(table, weight="w", cluster="region"),
        evaluate(table[table.w > 0], cluster="region"),
    )
    assert found.data.clusters == 3
    assert found.models[0].metrics["brier"].low == pytest.approx(alone.models[0].metrics["brier"].low)


def test_a_few_dropped_rows_that_hold_much_weight():
    table = binary()
    table.loc[:4, ["p", "w"]] = np.nan, 1000
    finding = evaluate(table, weight="w").findings[0]
    assert (finding.code, finding.severity) == ("rows_dropped", "warning")


def test_where_intervals_run_narrow_the_report_says_so():
    strong = Scenario("binary", auc=0.97).draw(np.random.default_rng(0), 600)
    for table in (regression(60), {"y": strong["y"], "p": strong["a"]}):
        assert "rough_intervals" in codes(evaluate(table))
