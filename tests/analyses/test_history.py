import json
from pathlib import Path

import numpy as np
import pytest

from evalreport import InputError, Report, evaluate, storage
from tests.support import binary, codes, regression

RULE = "roc_auc not worse than previous"


def run(seed, weak=False, **options):
    table = binary(8000, seed)
    table.assign(p=table.other if weak else table.p)[["y", "p"]].to_csv(f"{seed}.csv", index=False)
    return evaluate(f"{seed}.csv", history="runs", **{"gate": RULE} | options)


def stored():
    return {path.name: path.read_bytes() for path in Path("runs").iterdir()}


def unusable(kind):
    result = evaluate(
        regression() if kind == "task" else binary(), **({"positive": 0} if kind == "positive" else {})
    ).to_dict()
    text = json.dumps(result | {"schema_version": 2} if kind == "newer" else result)
    return text[:500] if kind == "damaged" else text


def test_a_first_run_skips_and_the_next_is_compared_with_it():
    assert run(0).gates[0].status == "skipped"
    second = run(1)
    assert second.gates[0].status == "pass"
    assert second.previous.source == "0.csv"
    assert len(stored()) == 2
    assert "ROC-AUC by run" in Report(second).section("history")._repr_html_()


def test_a_rerun_adds_no_file_and_is_not_compared_with_itself():
    run(0)
    assert run(0).gates[0].status == "skipped"
    assert len(stored()) == 1
    run(1)
    assert run(1, title="Again").previous.source == "0.csv"
    assert len(stored()) == 2


def test_a_failed_run_is_kept_but_never_the_reference():
    run(0)
    failed = run(1, weak=True)
    assert failed.gates[0].status == "fail"
    assert "ranking_dropped" in codes(failed)
    again = run(2, weak=True)
    assert again.gates[0].status == "fail"
    assert again.previous.source == "0.csv"
    assert [past.passed for past in again.history] == [True, False]


@pytest.mark.parametrize("options", [{}, {"bins": 5}])
def test_a_rerun_without_gates_does_not_clear_a_failure(options):
    run(0)
    run(1, weak=True)
    run(1, weak=True, gate=[], **options)
    assert {run(seed, weak=True).previous.source for seed in (1, 2)} == {"0.csv"}


def test_going_back_to_an_old_weak_input_fails():
    run(0, weak=True)
    run(1)
    assert run(0, weak=True).gates[0].status == "fail"


def test_a_gated_run_cannot_replace_its_pinned_result():
    run(0, output="pinned.json")
    with pytest.raises(InputError, match="a retry would then pass"):
        run(1, previous="pinned.json", output="pinned.json")


def test_other_thresholds_and_weights_are_named():
    table = binary()
    evaluate(table, threshold=0.3, output="r.json")
    result = evaluate(table, weight="w", previous="r.json", gate="recall not worse than previous")
    assert result.gates[0].status == "undefined"
    assert "previous_differs" in codes(result)


def test_a_pinned_result_wins_over_the_history():
    run(0, output="pinned.json")
    run(1)
    assert run(2, previous="pinned.json").previous.source == "0.csv"


@pytest.mark.parametrize("kind", ["damaged", "newer", "task", "positive"])
def test_an_unusable_result_is_named_and_never_used(kind):
    Path("runs").mkdir()
    Path("runs/old.json").write_text(text := unusable(kind), encoding="utf-8")
    result = run(0, positive=1)
    assert result.previous is None
    assert result.gates[0].status == "undefined"
    assert any("old.json" in finding.text for finding in result.findings)
    assert Path("runs/old.json").read_text("utf-8") == text
    with pytest.raises(InputError, match=f"old.json.*{kind}"):
        evaluate("0.csv", previous="runs/old.json", positive=1)


def test_a_killed_runs_draft_is_ignored():
    run(0)
    Path("runs/.evalreport-1-abc.tmp").write_text("{", encoding="utf-8")
    assert "history_unusable" not in codes(run(1))


def test_the_positive_class_is_inherited():
    table = binary().assign(y=lambda t: np.where(t.y, "churn", "stay"))
    evaluate(table, positive="churn", output="r.json")
    assert evaluate(table, previous="r.json").data.positive == "churn"


def test_models_are_matched_by_name_or_one_to_one():
    table = binary()
    evaluate(table, score=["p", "other"], output="two.json")
    evaluate(table, score="other", output="one.json")
    assert {c.difference for c in evaluate(table, score=["other", "p"], previous="two.json").changes} == {0}
    assert evaluate(table, score="p", previous="one.json").changes[0].reference == "other"
    gates = evaluate(table, score=["p", "other"], previous="one.json", gate=RULE).gates
    assert [gate.status for gate in gates] == ["undefined", "pass"]


def test_only_the_runs_that_are_compared_with_are_read_whole(monkeypatch):
    for seed in range(7):
        run(seed, gate="roc_auc > 0.5")
    whole, read = [], storage.read
    monkeypatch.setattr(storage, "read", lambda *where: whole.append(found := read(*where)) or found)
    result = run(7)
    assert sorted(found.data.source for found in whole) == ["0.csv", "1.csv", "2.csv", "6.csv"]
    assert len(result.history) == 7


def test_a_reference_whose_tables_are_damaged_passes_no_gate():
    run(0)
    path = Path("runs", f"{run(1).run.id}.json")
    spoiled = json.loads(path.read_text(encoding="utf-8"))
    spoiled["models"][0]["thresholds"] = "lost"
    path.write_text(json.dumps(spoiled), encoding="utf-8")
    result = run(2)
    assert result.gates[0].status == "undefined"
    assert "history_unusable" in codes(result)


def test_going_back_to_a_restated_version_keeps_all_of_its_record():
    path = Path("runs", f"{run(0, as_of='2024-06-30', gate='roc_auc > 0.5').run.id}.json")
    before = json.loads(path.read_text(encoding="utf-8"))
    run(1, as_of="2024-06-30", gate="roc_auc > 0.5")
    run(0, as_of="2024-06-30", gate=None)
    after = json.loads(path.read_text(encoding="utf-8"))
    assert after.pop("run")["sequence"] == 3
    assert before.pop("run")["sequence"] == 1
    assert after == before
