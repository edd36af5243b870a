"""Which run is the reference, and what a history remembers."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from evalreport import Report, evaluate
from tests.support import ROOT, answer, binary, blurred, codes, finding, forecast, multiclass, regression

RULE = "roc_auc not worse than previous"


def run(seed, blur=0.0, **options):
    blurred(binary(2000, seed), blur)[["y", "p"]].to_csv(f"{seed}.csv", index=False)
    return evaluate(f"{seed}.csv", history="runs", **{"gate": RULE} | options)


def files():
    return sorted(Path("runs").iterdir())


def damage(result):
    Path("runs", f"{result.run.id}.json").write_text("{", "utf-8")


def test_a_slide_whose_every_step_is_within_noise():
    table, rng, results = binary(2000), np.random.default_rng(0), []
    for step in range(9):
        # The same rows in a new order each time, so that only the planted decline differs between runs.
        results.append(
            evaluate(
                blurred(table, 0.5 * step**0.6).sample(frac=1, random_state=rng), history="runs", gate=RULE
            )
        )
    first_failure = next(result for result in results if result.gates[0].status == "fail")
    assert first_failure.changes[0].verdict == "unclear"
    assert re.search(r"went from 0.\d+ in the runs? of \d{4}-", first_failure.gates[0].reason)
    assert "slow_decline" in codes(first_failure)
    assert answer(first_failure, "held up").answer == "No, slowly worse"
    assert results[-1].gates[0].status == "fail"
    assert "slow_decline" in codes(results[-1])


def test_steps_that_a_tolerance_allows_cannot_add_up_for_ever():
    table, rule = binary(2000), "log_loss not worse than previous by 5%"
    statuses = [
        evaluate(blurred(table, 0.4 * step**0.5), history="runs", gate=rule).gates[0].status
        for step in range(10)
    ]
    assert statuses[:3] == ["skipped", "pass", "pass"]
    assert statuses[-1] == "fail"


def test_one_sudden_drop_is_no_slow_decline():
    for seed in range(4):
        assert not codes(run(seed)) & {"slow_decline"}
    assert codes(run(4, blur=3)) & {"slow_decline", "ranking_dropped"} == {"ranking_dropped"}


def in_units(month, unit, error=1.0):
    table = regression(3000, month)
    table = {"y": unit * (table.pred + error * (table.y - table.pred)), "pred": unit * table.pred}
    return table, {"history": "runs", "as_of": f"2026-{month:02}-28"}


def test_a_slow_decline_is_counted_from_a_change_of_units():
    for month, (unit, error) in enumerate([(100, 1), (100, 1), (1, 1), (1, 1.08), (1, 1.16), (1, 1.25)], 1):
        table, options = in_units(month, unit, error)
        allow = ["scale_changed"] if month == 3 else []
        result = evaluate(table, **options, allow=allow, gate="mae not worse than previous by 10%")
    assert result.gates[0].status == "fail"


@pytest.mark.parametrize("units", [(1, 100), (100, 1)])
def test_errors_are_not_compared_across_a_change_of_units(units):
    gates, statuses = ["mae not worse than previous by 5%", "no problems"], []
    for month, unit in enumerate(np.repeat(units, [2, 3]), 1):
        table, options = in_units(month, unit)
        result = evaluate(table, **options, gate=gates, allow=["scale_changed"] if month == 3 else [])
        statuses.append([gate.status for gate in result.gates])
    assert statuses[2:] == [["skipped", "pass"], ["pass", "pass"], ["pass", "pass"]]


def sliding(**options):
    table = binary(6000)
    for blur in (0, 0.45, 0.65, 0.85):
        yield evaluate(blurred(table, blur)[["y", "p"]], history="runs", gate=f"{RULE} by 0.02", **options)


def test_restating_one_date_again_and_again_hides_no_slide():
    *_, last = sliding(as_of="2026-01-31")
    assert last.gates[0].status == "fail"


def test_a_failed_run_with_a_new_scale_is_no_new_start():
    runs, broken = sliding(), blurred(binary(6000), 5).assign(p=lambda t: t.p / 50)[["y", "p"]]
    next(runs), next(runs)
    evaluate(broken, history="runs", gate=f"{RULE} by 0.02", allow="scale_changed")
    *_, last = runs
    assert last.gates[0].status == "fail"


def test_a_model_that_joins_later_has_its_own_first_runs():
    for seed, blur in enumerate([0, 0, 0, 0, 0.6, 0.9, 1.2, 1.5]):
        table = blurred(binary(8000, seed), blur).rename(columns={"p": "old" if seed < 3 else "new"})
        models = ["other", "old" if seed < 3 else "new"]
        result = evaluate(table, score=models, history="runs")
    assert finding(result, "slow_decline").model == "new"


def test_where_no_run_has_passed_a_drop_is_not_forgotten():
    gates = [f"{RULE} by 0.02", "roc_auc > 0.9"]
    run(0, gate=gates)
    run(1, blur=3, gate=gates)
    assert run(2, blur=3, gate=gates[0]).gates[0].status == "fail"


def test_a_slice_is_matched_with_its_earlier_self_whatever_its_case():
    options = {
        "score": "p",
        "by": "region",
        "history": "runs",
        "gate": "roc_auc >= previous - 0.1 in every region",
    }
    evaluate(binary(6000, 1), **options)
    table = binary(6000, 2).replace({"region": {"A": "a"}})
    table.loc[table.region == "a", "p"] = np.roll(table.p[table.region == "a"], 1)
    assert evaluate(table, **options).gates[0].status == "fail"


def test_the_losses_of_other_quantiles_are_not_compared():
    options = {"history": "runs", "gate": "pinball not worse than previous by 5%"}
    evaluate(forecast(seed=1), quantile={0.1: "q10", 0.5: "q50", 0.9: "q90"}, **options)
    result = evaluate(forecast(seed=2), quantile={0.05: "q10", 0.5: "q50", 0.95: "q90"}, **options)
    assert result.gates[0].status == "undefined"


@pytest.mark.parametrize("options", [{}, {"bins": 5}])
def test_passing_another_gate_does_not_clear_a_failure(options):
    run(0)
    run(1, blur=3)
    run(1, blur=3, gate="roc_auc > 0.99", **options)
    assert run(1, blur=3, gate="rows > 10", **options).gates[0].status == "pass"
    later = run(2, blur=3)
    assert later.previous.source == "0.csv"
    assert later.gates[0].status == "fail"


def test_passing_the_same_gate_does():
    table = binary()
    table.loc[:99, "p"] = np.nan
    table.to_csv("gaps.csv")
    assert evaluate("gaps.csv", history="runs", gate="roc_auc > 0.5").gates[0].status == "undefined"
    evaluate("gaps.csv", history="runs", gate=["ROC_AUC>0.5", "dropped_share <= 10%"])
    assert run(1).previous.source == "gaps.csv"


def test_a_damaged_newest_run_leaves_the_gate_undefined_until_it_is_moved():
    run(0)
    damage(newest := run(1))
    for _ in range(2):
        gate = run(2).gates[0]
        assert gate.status == "undefined"
        assert newest.run.id in gate.reason
    assert run(3).gates[0].status == "undefined"
    Path("runs", f"{newest.run.id}.json").unlink()
    assert run(2).gates[0].status == "pass"


def test_a_damaged_older_run_is_only_a_warning():
    oldest = run(0)
    run(1)
    damage(oldest)
    result = run(2)
    assert result.gates[0].status == "pass"
    assert result.previous.source == "1.csv"
    assert "history_unusable" in codes(result)


def test_the_page_says_which_run_and_since_when(monkeypatch):
    def on(day, *arguments):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", str(86_400 * day))
        return run(day, *arguments)

    on(0)
    assert answer(on(1, 3), "held up").question == "Has it held up since the run of 1970-01-01?"
    on(2, 3)
    result = on(3, 3)
    row = answer(result, "held up")
    assert row.question == "Has it held up since the last run that passed (1970-01-01)?"
    assert "failed since 1970-01-02" in row.evidence
    assert "previous run" not in repr(Report(result).section("summary", "history")) + result.gates[0].reason


def test_another_task_or_partition_is_another_run():
    Path("n.csv").write_text("y,pred\n" + "".join(f"{n % 3},{n % 4 % 3}\n" for n in range(40)), "utf-8")
    for task in ("multiclass", "regression"):
        evaluate("n.csv", history="runs", task=task)
    for month in (1, 2):
        Path(f"table/month={month}").mkdir(parents=True)
        binary(50).to_csv(f"table/month={month}/part.csv", index=False)
        evaluate("table", history="runs", by="month")
        shutil.rmtree("table")
    assert len(files()) == 4


def test_naming_an_inferred_column_is_the_same_run():
    table = multiclass(200)
    chances = table.filter(like="prob_")
    guesses = table[["y"]].assign(pred=chances.idxmax(axis=1).str[5:], confidence=chances.max(axis=1))
    guesses.to_csv("p.csv")
    guesses[["y", "pred"]].to_csv("q.csv")
    for name, named in (
        ("p.csv", {"score": "confidence", "prediction": "pred"}),
        ("q.csv", {"prediction": "pred"}),
    ):
        assert evaluate(name).run.id == evaluate(name, label="y", task="multiclass", **named).run.id


def test_a_run_that_the_first_release_stored_is_recognised():
    shutil.copytree(ROOT / "tests/fixtures/v1-history/runs", "runs")
    before = files()
    result = evaluate(ROOT / "tests/fixtures/v1-history/p.csv", history="runs", gate=RULE)
    assert result.gates[0].status == "skipped"
    assert files() == before


def test_no_full_path_is_stored(tmp_path):
    run(0, output="r.json")
    stored = evaluate("0.csv", history=tmp_path / "runs", previous=tmp_path / "r.json").to_dict()
    assert tmp_path.name not in json.dumps(stored)


def test_tables_in_memory_with_equal_counts_are_different_runs():
    for seed, passes in enumerate([140, 180, 140]):
        grades = np.random.default_rng(seed).permutation(200) < passes
        evaluate({"id": np.arange(200), "new": grades}, grade="new", id="id", history="runs")
    evaluate({"id": np.arange(200)[::-1], "new": grades[::-1]}, grade="new", id="id", history="runs")
    assert len(files()) == 3


@pytest.mark.parametrize("first_month", [1, 2])
@pytest.mark.parametrize("error, status", [(1, "pass"), (4, "fail")])
def test_restating_the_run_that_changed_the_units(first_month, error, status):
    rule = "mae not worse than previous by 10%"
    steps = [(first_month, 1, 1, []), (2, 100, 1, ["scale_changed"]), (2, 100, error, [])]
    for seed, (month, unit, own_error, allow) in enumerate(steps):
        table, _ = in_units(seed, unit, own_error)
        result = evaluate(table, history="runs", as_of=f"2026-{month:02}-28", gate=rule, allow=allow)
    assert result.gates[0].status == status


def grades_up_to(top, seed, **options):
    chances = (
        [0.05, 0.1, 0.25, 0.35, 0.25] if top == 5 else [0.1, 0.2, 0.2, 0.2, 0.1, 0.1, 0.04, 0.02, 0.02, 0.02]
    )
    grades = 1 + np.random.default_rng(seed).choice(top, 400, p=chances)
    gate = "mean_grade not worse than previous by 0.3"
    return evaluate({"new": grades}, grade="new", history="runs", gate=gate, **options).gates[0].status


def test_grades_on_a_longer_scale_are_seen_though_their_mean_stays_and_are_allowed_once():
    grades_up_to(5, 0)
    assert grades_up_to(10, 1) == "undefined"
    assert grades_up_to(10, 2, allow="scale_changed") == "skipped"
    assert grades_up_to(10, 3) == "pass"


def test_the_ranges_of_a_number_are_held_against_the_earlier_runs():
    options = {"score": "p", "by": "w", "history": "runs", "gate": "roc_auc > previous - 0.15 in every w"}
    evaluate(binary(6000, 1), **options)
    assert "it holds in 5 slices" in evaluate(binary(6000, 2), **options).gates[0].reason
