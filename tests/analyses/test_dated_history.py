"""--as-of in a history: backfills, restatements, the trend, and another model's runs."""

import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from evalreport import Report, evaluate
from evalreport.analyses.history import trend
from evalreport.result import Measure, Stability
from evalreport.review.registry import page_of
from evalreport.storage import as_json
from tests.support import ROOT, TABLES, answer, binary, blurred, codes, finding

RULE = "roc_auc not worse than previous by 0.02"


def run(name, month=None, blur=0.0, **options):
    """A file of its own for each name."""
    blurred(binary(800, sum(name.encode())), blur)[["y", "p"]].to_csv(name + ".csv", index=False)
    as_of = f"2026-{month:02}-28" if month else None
    return evaluate(name + ".csv", history="runs", as_of=as_of, **{"gate": RULE} | options)


def sources(result):
    return [past.source.removesuffix(".csv") for past in result.history]


def charts(result):
    return {chart.title: chart for chart in trend.charts(page_of(result))}


def section(result):
    return repr(Report(result).section("history"))


def test_a_backfill_is_drawn_in_its_place_and_compared_with_the_run_before_it():
    run("jan", 1)
    run("mar", 3)
    february = run("feb", 2)
    assert february.data.as_of == "2026-02-28"
    assert february.previous.source == "jan.csv"
    chart = charts(february)["ROC-AUC by run"]
    assert chart.x.names == ["2026-01-28", "2026-02-28", "2026-03-28"]
    assert chart.series[0].y[1] == february.models[0].metrics["roc_auc"].value
    april = run("apr", 4)
    assert sources(april) == ["jan", "feb", "mar"]
    assert april.previous.as_of == "2026-03-28"


def test_a_backfill_knows_nothing_of_later_runs():
    run("feb", 2)
    run("mar", 3, blur=4)
    january = run("jan", 1)
    assert january.previous is None
    assert january.failing_since is None
    assert january.gates[0].status == "skipped"
    assert run("apr", 4).failing_since == "2026-03-28"


def test_a_restatement_replaces_its_date_and_going_back_restores_it():
    run("jan", 1)
    run("feb", 2)
    again = run("second", 2)
    assert again.previous.source == "jan.csv"
    assert sources(again) == ["jan"]
    assert finding(again, "restated").severity == "note"
    march = run("mar", 3)
    assert sources(march) == ["jan", "second"]
    assert march.previous.restated
    run("feb", 2, gate=[])
    assert run("mar", 3).previous.source == "feb.csv"
    assert len(list(Path("runs").iterdir())) == 4


def test_a_replaced_version_is_no_start_of_a_decline():
    for name, month, blur in (("flattering", 1, 0), ("jan", 1, 4), ("feb", 2, 4)):
        run(name, month, blur, gate=[])
    march = run("mar", 3, blur=4, gate=[])
    assert march.since_start[0].reference_value == march.history[0].headline["p"].value < 0.7
    assert "slow_decline" not in codes(march)


@pytest.mark.parametrize("gate", [[], "rows > 10"])
def test_a_restatement_that_dodges_the_rule_stays_failed(gate):
    run("jan", 1)
    assert run("feb", 2, blur=4).gates[0].status == "fail"
    told = finding(run("second", 2, blur=4, gate=gate), "restated")
    assert told.severity == "warning"
    assert RULE in told.text
    march = run("mar", 3, blur=4)
    assert march.previous.source == "jan.csv"
    assert march.gates[0].status == "fail"
    assert [past.passed for past in march.history] == [True, False]


def test_a_restatement_that_passes_clears_the_failure_and_later_runs_say_so():
    run("jan", 1)
    run("feb", 2, blur=4)
    assert finding(run("second", 2), "restated").severity == "warning"
    march = run("mar", 3)
    assert march.previous.source == "second.csv"
    assert march.failing_since is None
    assert "2026-02-28 as restated, after an earlier version failed" in section(march)


def test_a_gate_that_could_not_be_measured_is_not_inherited():
    run("early", 1, gate="precision > 0.5", threshold=1)
    assert finding(run("jan", 1), "restated").severity == "note"
    assert run("feb", 2).previous.source == "jan.csv"


def test_restating_the_first_date_with_a_worse_model_is_told():
    run("jan", 1)
    told = finding(run("second", 1, blur=4), "restated")
    assert told.severity == "warning"
    assert "ROC-AUC went from 0." in told.text


def test_a_run_without_a_date_follows_those_stored_before_it():
    shutil.copytree(ROOT / "tests/fixtures/v1-history/runs", "runs")
    assert run("feb", 2, gate=[]).previous.source == "p.csv"
    assert run("undated", gate=[]).previous.source == "feb.csv"
    assert run("jan", 1, gate=[]).previous.source == "p.csv"
    assert run("feb", 2, gate=[]).previous.source == "jan.csv"
    assert sources(run("mar", 3)) == ["p", "jan", "feb", "undated"]


def test_a_damaged_run_that_may_be_the_reference_is_not_skipped_for_a_backfill():
    march = run("mar", 3)
    run("jan", 1)
    Path("runs", f"{march.run.id}.json").write_text("{", "utf-8")
    assert run("apr", 4).gates[0].status == "undefined"


def test_a_run_without_outcomes_shows_its_psi_and_is_never_the_reference():
    run("jan", 1)
    february = run("feb", 2, gate=[])
    model = replace(
        february.models[0],
        metrics=dict.fromkeys(february.models[0].metrics, Measure(reason="no row has an outcome")),
        stability=Stability(psi=0.4, noise=0.03, shifted=True, bins=()),
    )
    data = replace(february.data, rows=0, rows_pending=800, events=0, outcome=Measure())
    pending = replace(february, data=data, models=(model,), pairing=None, history=())
    Path("runs", f"{february.run.id}.json").write_bytes(as_json(pending))
    march = run("mar", 3)
    assert march.previous.source == "jan.csv"
    assert sources(march) == ["jan", "feb"]
    assert codes(march) == set()
    noise, psi = charts(march)["PSI by run"].series
    assert psi.y == [None, 0.4, None]
    assert noise.y == [None, 0.03, None]


@pytest.mark.parametrize(
    "task, level", [("binary", "Base rate"), ("multiclass", "Class mix"), ("regression", "Mean outcome")]
)
def test_the_trend_has_calibration_and_the_level_of_the_outcome(task, level):
    table = TABLES[task](300)
    first = evaluate(table, history="runs")
    drawn = charts(evaluate(TABLES[task](300, seed=1), history="runs"))
    model = first.models[0]
    gap = model.metrics.get("bias") or model.metrics.get("observed_expected") or model.calibration_gap
    outcome = table.y == "fish" if task == "multiclass" else table.y
    assert drawn["Calibration by run"].series[1].y[0] == gap.value
    assert drawn[f"{level} by run"].series[0].y[0] == pytest.approx(outcome.mean())
    assert "PSI by run" not in drawn


def scored(seed, name="p", rows=400, **options):
    table = binary(rows, seed)
    return evaluate({"y": table.y, name: table.p}, score=name, history="runs", **options)


def test_scores_that_ran_the_other_way_are_named():
    scored(0)
    assert "ran the other way" in finding(scored(1, low_is_positive=True), "previous_differs").text


def test_new_titles_and_versions_and_a_rollback_are_one_model():
    for seed, (title, name) in enumerate(zip("ABCDE", ["p_v1", "p_v1", "p_v2", "p_v1", "p_v1"], strict=True)):
        result = scored(seed, name, title=title)
        assert "previous_differs" not in codes(result)
    assert answer(result, "held up").answer == "No clear change"


def test_restating_the_first_date_lets_no_broken_model_in():
    run("good", 7)
    assert run("broken", 7, blur=4).gates[0].status == "fail"
    later = run("broken too", 8, blur=4)
    assert later.gates[0].status == "fail"
    assert later.previous.source == "good.csv"
