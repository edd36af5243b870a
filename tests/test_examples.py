import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evalreport import evaluate
from tests.support import ROOT, binary, codes, difference, run, values


@pytest.mark.slow
def test_the_flights_example_tells_its_story():
    result = evaluate(config=ROOT / "examples/flights.toml", output="r.md")
    assert "base_rate_shift" in codes(result)
    assert "ranking_dropped" not in codes(result)
    assert all(model.segments[0].rule.startswith("carrier is “EV”") for model in result.models)
    assert "Either model can be used to find late flights" in Path("r.md").read_text("utf-8")
    by_rows = evaluate(ROOT / "examples/flights.csv", label="late", score=["logistic", "boosted"])
    assert [difference(r, "roc_auc").verdict for r in (by_rows, result)] == ["better", "unclear"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, task", [("flights", "binary"), ("digits", "multiclass"), ("diabetes", "regression")]
)
def test_each_example_builds(name, task):
    result = evaluate(config=ROOT / f"examples/{name}.toml", output=["r.html", "r.pdf"])
    assert result.task == task
    assert result.models[0].metrics["mae" if task == "regression" else "roc_auc"].verdict == "better"
    assert (ROOT / f"examples/{name}.csv").stat().st_size < 1_000_000


@pytest.mark.slow
@pytest.mark.parametrize(
    "name, task, code",
    [
        ("search", "retrieval", "weak_slice"),
        ("tickets", "multilabel", "weak_tag"),
        ("demand", "regression", "weak_horizon"),
        ("answers", "graded", "weak_slice"),
        ("claims", "regression", "weak_slice"),
        ("patients", "binary", "weak_slice"),
    ],
)
def test_each_synthetic_example_says_so_and_shows_its_planted_fault(name, task, code):
    result = evaluate(config=ROOT / f"examples/{name}.toml", output=["r.html", "r.pdf"])
    assert result.task == task
    assert "synthetic" in result.title
    assert code in codes(result)


@pytest.mark.slow
def test_the_monthly_review_runs_from_a_database_to_pending_rows():
    shutil.copytree(ROOT / "examples", "examples")
    for day in ("2013-11-30", "2013-10-31"):
        assert run(sys.executable, "examples/monthly.py", day).returncode == 0
        result = evaluate(config="examples/monthly.toml", as_of=day, output="r.md")
    flights = pd.read_csv("examples/flights.csv")
    pending = flights[flights.date.between("2013-10-18", "2013-10-31")]
    assert result.data.rows_pending == len(pending)
    assert result.data.rows_dropped == 0
    positives = result.models[0].expected.positives
    assert positives.low < (pending.late == "yes").sum() < positives.high
    assert [past.as_of for past in result.history] == ["2013-11-30"]


@pytest.mark.slow
def test_the_bank_script_leaves_out_the_call_duration():
    table = binary(1500)
    calls = table[["w"]].assign(
        job=table.region, contact="cellular", duration=100 * table.y, y=np.where(table.y, "yes", "no")
    )
    calls.to_csv("bank-full.csv", sep=";", index=False, quoting=2)
    done = run(sys.executable, ROOT / "examples/bank.py", "bank-full.csv", "p.csv")
    assert run(*done.stdout.removeprefix("Next: ").split(), "--no-notebook").returncode == 0
    assert Path("report.html").exists()
    assert values(evaluate("p.csv"))["roc_auc"] < 0.6
