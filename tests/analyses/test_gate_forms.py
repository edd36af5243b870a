"""Rules against other models, with margins, in every slice, and on findings."""

import re

import numpy as np
import pytest

from evalreport import InputError, evaluate
from tests.support import binary, blurred, codes, difference, finding, multiclass, regression

TWO = {"score": ["p", "other"]}


def gates(table, *rules, **options):
    return evaluate(table, gate=rules, **options).gates


@pytest.mark.parametrize(
    "rule, status",
    [
        ("other: roc_auc not worse than p", "fail"),
        ("other: roc_auc not worse than p by 0.1", "pass"),
        ("other: roc_auc not worse than p by 1%", "fail"),
        ("p: log_loss not worse than other", "pass"),
        ("other: log_loss not worse than p", "fail"),
        ("other: roc_auc within 0.15 of p", "pass"),
        ("other: roc_auc within 0.02 of p", "fail"),
        ("p: roc_auc better than other", "pass"),
        ("roc_auc BETTER THAN p", "fail"),
        ("p: calibration_slope better than other", "pass"),
        ("other: calibration_slope not worse than p", "fail"),
        ("p: log_loss better than baseline", "pass"),
        ("p: roc_auc within 0.01 of baseline", "pass"),
        ("p: recall better than baseline", "undefined"),
        ("p: no problems", "pass"),
    ],
)
def test_rules_between_models(rule, status):
    assert [gate.status for gate in gates(binary(), rule, **TWO)] == [status]


def test_the_margin_is_held_against_the_interval_of_the_difference():
    found = difference(evaluate(binary(), **TWO), "roc_auc")
    rules = [f"other: roc_auc within {-found.low + step} of p" for step in (1e-6, -1e-6)]
    rules += [f"other: roc_auc not worse than p by {-found.high + step}" for step in (1e-6, -1e-6)]
    assert [gate.status for gate in gates(binary(), *rules, **TWO)] == ["pass", "fail", "pass", "fail"]


def test_two_challengers_can_be_held_against_each_other():
    table = binary().assign(third=lambda t: blurred(t, 3).p)
    found = gates(
        table,
        "roc_auc better than third",
        "third: roc_auc not worse than other",
        score=["p", "other", "third"],
    )
    assert [(gate.model, gate.status) for gate in found] == [
        ("p", "pass"),
        ("other", "pass"),
        ("third", "fail"),
    ]


def test_a_rule_that_is_not_shown_says_how_many_rows_would_settle_it():
    def judged(rows, rule):
        table = binary(rows)
        return gates(table.assign(other=blurred(table, 0.2, 1000).p), rule, **TWO)[0]

    gate = judged(400, "other: roc_auc within 0.015 of p")
    needed = int(re.search(r"about ([\d,]+) rows", gate.reason)[1].replace(",", ""))
    assert (gate.status, needed > 400) == ("fail", True)
    # Whichever of the two is behind is on the wrong side.
    rules = ("other: roc_auc better than p", "p: roc_auc better than other")
    behind = min((judged(500, rule) for rule in rules), key=lambda gate: gate.observed)
    assert "unlikely to help" in behind.reason


@pytest.mark.parametrize(
    "rule, options, message",
    [
        ("roc_auc better than q", TWO, "names no model"),
        ("p: roc_auc better than p", TWO, "with itself"),
        ("roc_auc better than p", {}, "with itself"),
        ("roc_auc within 5 of other", TWO, "allows any difference"),
        ("roc_auc.low better than other", TWO, "Remove '.low'"),
        ("rows better than other", TWO, "no interval"),
        ("roc_auc > 0.7 in every region", {}, "Add --by region"),
        ("roc_auc better than baseline in every region", {"by": "region"}, "goes with a limit"),
        ("dropped_share <= 5", {}, "500%. Write 5% or 0.05"),
        ("roc_auc > 75%", {}, "own scale"),
        ("roc_auc within 0.01 of previous", {}, "--previous or --history"),
    ],
)
def test_rules_that_could_not_be_judged(rule, options, message):
    with pytest.raises(InputError, match=message):
        gates(binary(100), rule, **options)


def test_a_model_called_baseline_is_not_taken_for_the_constant():
    table, models = binary().rename(columns={"p": "baseline"}), {"score": ["baseline", "other"]}
    with pytest.raises(InputError, match="may mean the constant guess or the model"):
        gates(table, "other: roc_auc better than baseline", **models)
    assert gates(table, 'other: roc_auc better than "baseline"', **models)[0].status == "fail"


def test_a_challenger_cannot_hide_behind_one_wild_error():
    table = regression().assign(other=lambda t: np.append(1e9, t.pred[1:]))
    rules = ["other: mae not worse than pred", "other: rmse not worse than baseline"]
    assert [gate.status for gate in gates(table, *rules, prediction=["pred", "other"])] == ["fail", "fail"]


def test_one_gate_names_every_slice_that_breaks_it_or_is_too_small():
    table = binary(6000)
    table.loc[table.region.isin(["B", "E"]), "p"] = 0.3
    table.loc[:4, "region"] = "tiny"
    (gate,) = gates(table, "roc_auc >= 0.7 in every Region", by="region")
    assert (gate.status, gate.observed, gate.target) == ("fail", 0.5, 0.7)
    assert set(re.findall("“(.*?)”", gate.reason)) == {"B", "E", "tiny"}
    (gate,) = gates(
        table[~table.region.isin(["B", "E"])], "roc_auc.low > baseline in every region", by="region"
    )
    assert (gate.status, "to judge “tiny”" in gate.reason) == ("pass", True)


def test_slices_that_are_all_too_small_leave_the_gate_undefined():
    assert gates(binary(60), "roc_auc > 0.1 in every region", by="region")[0].status == "undefined"


def test_a_slice_of_false_alarms_is_not_excused_for_having_no_events():
    table = binary(6000)
    table.loc[table.region == "A", ["y", "p"]] = 0, 0.95
    assert gates(table, "accuracy > 0.6 in every region", by="region")[0].status == "fail"


def test_slices_against_their_own_past_and_by_their_rows():
    table = binary(6000)
    evaluate(table, by="region", output="r.json")
    table.loc[table.region == "C", "p"] = 0.3
    found = gates(
        table,
        "roc_auc >= previous - 0.01 in every region",
        "rows >= 900 in every region",
        by="region",
        previous="r.json",
    )
    assert [(gate.status, "“C”" in gate.reason) for gate in found[:1]] == [("fail", True)]
    assert found[1].observed == table.region.value_counts().min()


def test_no_problems():
    table = binary()
    assert gates(table, "no problems")[0].status == "pass"
    assert "reversed_scores" in gates(table.assign(p=1 - table.p), "no problems")[0].reason
    assert gates(binary(12), "no problems")[0].status == "undefined"
    two = gates(table.assign(other=0.3), "no problems", "p: no problems", **TWO)
    assert [gate.status for gate in two] == ["fail", "pass"]


def test_one_tiny_class_does_not_hide_a_useless_model():
    table = multiclass().assign(y=lambda t: np.roll(t.y, 1))
    table = table[(table.y != "bird") | (table.index < 20)]
    assert gates(table, "no problems")[0].status == "fail"


def test_a_pass_that_could_not_have_seen_a_large_drop_says_so():
    evaluate(binary(100, seed=3), output="r.json")
    result = evaluate(
        blurred(binary(100, seed=4), 1.5), previous="r.json", gate="roc_auc not worse than previous"
    )
    assert (result.gates[0].status, result.changes[0].difference < -0.05) == ("pass", True)
    assert "rows, or use a 'within' rule" in finding(result, "gate_cannot_see").next_step
    assert "gate_cannot_see" not in codes(
        evaluate(binary(100, seed=3), previous="r.json", gate="roc_auc not worse than previous")
    )


@pytest.mark.parametrize("lost", ["class", "weight"])
def test_few_dropped_rows_that_hold_a_class_or_the_weight(lost):
    table = binary(10_000).assign(w=1.0)
    table = table[(table.y == 0) | (table.index % 40 == 0)].copy()
    chosen = table[table.y == (lost == "class")].index[:30]
    table.loc[chosen, ["p", "w"]] = np.nan, 1 if lost == "class" else 500
    result = evaluate(table, weight="w", gate=["roc_auc > 0.5", "no problems"])
    assert result.data.dropped_share < 0.01
    assert [gate.status for gate in result.gates] == ["undefined", "undefined"]
    assert "'dropped_share <= 0.01' can allow that" in result.gates[0].reason
    allowed = evaluate(table, weight="w", gate=["roc_auc > 0.5", "dropped_share <= 1%"])
    assert [gate.status for gate in allowed.gates] == ["pass", "pass"]
    told = finding(allowed, "rows_dropped")
    assert (told.severity, f"of the {'class “1”' if lost == 'class' else 'known weight'}" in told.text) == (
        "warning",
        True,
    )
