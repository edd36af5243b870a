"""Rules against other models, with margins, in every slice, and on findings."""

import re

import numpy as np
import pytest

from evalreport import InputError, Report, evaluate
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
    assert gate.status == "fail"
    assert needed > 400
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


def test_a_verdict_by_size_leaves_the_interval_alone_and_says_so():
    table = regression().assign(other=lambda t: np.append(1e9, t.pred[1:]))
    result = evaluate(table, prediction=["pred", "other"], gate="pred: mae better than other")
    found = next(each for each in result.comparisons if each.metric == "mae")
    assert found.low < 0 < found.high
    assert found.p_value > 0.3
    assert found.conclusion == "worse"
    assert "3 times as far from perfect" in found.reason
    assert "by its size alone" in Report(result).section("comparison")._repr_html_()
    assert result.gates[0].status == "pass"


def test_a_wild_error_too_small_for_a_verdict_does_not_pass():
    table = regression()
    error = (table.y - table.pred).abs().sum()
    table = table.assign(other=np.append(table.y[0] + error, table.pred[1:]))
    (gate,) = gates(table, "other: mae not worse than pred", prediction=["pred", "other"])
    assert gate.status == "undefined"


def test_one_gate_names_every_slice_that_breaks_it_or_is_too_small():
    table = binary(6000)
    table.loc[table.region.isin(["B", "E"]), "p"] = 0.3
    table.loc[:4, "region"] = "tiny"
    (gate,) = gates(table, "roc_auc >= 0.7 in every Region", by="region", allow="flat_scores")
    assert gate.status == "fail"
    assert gate.observed == 0.5
    assert gate.target == 0.7
    assert set(re.findall("“(.*?)”", gate.reason)) == {"B", "E", "tiny"}
    (gate,) = gates(
        table[~table.region.isin(["B", "E"])], "roc_auc.low > baseline in every region", by="region"
    )
    assert gate.status == "pass"
    assert "to judge “tiny”" in gate.reason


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
        allow="flat_scores",
        by="region",
        previous="r.json",
    )
    assert [(gate.status, "“C”" in gate.reason) for gate in found[:1]] == [("fail", True)]
    assert found[1].observed == table.region.value_counts().min()


def test_no_problems():
    table = binary()
    assert gates(table, "no problems")[0].status == "pass"
    assert "points the wrong way" in gates(table.assign(p=1 - table.p), "no problems")[0].reason
    assert gates(binary(12), "no problems")[0].status == "undefined"
    two = gates(table.assign(other=0.3), "no problems", "p: no problems", **TWO)
    assert [gate.status for gate in two] == ["fail", "pass"]


def test_one_tiny_class_does_not_hide_a_useless_model():
    table = multiclass().assign(y=lambda t: np.roll(t.y, 1))
    table = table[(table.y != "bird") | (table.index < 20)]
    assert gates(table, "no problems")[0].status == "fail"


def test_a_gate_that_could_not_have_seen_a_large_drop_does_not_pass():
    evaluate(binary(100, seed=3), output="r.json")
    result = evaluate(
        blurred(binary(100, seed=4), 1.5), previous="r.json", gate="roc_auc not worse than previous"
    )
    assert result.changes[0].difference < -0.05
    assert result.gates[0].status == "undefined"
    assert "Test on about" in finding(result, "gate_cannot_see").next_step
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
    assert [gate.status for gate in result.gates] == ["undefined", "fail"]
    assert "'dropped_share <= 0.01'" in finding(result, "rows_missing").next_step
    allowed = evaluate(table, weight="w", gate=["roc_auc > 0.5", "dropped_share <= 1%"])
    assert [gate.status for gate in allowed.gates] == ["pass", "pass"]
    told = finding(allowed, "rows_missing")
    assert told.allowed_by == "the gate 'dropped_share <= 1%'"
    assert ("of the class “1”" if lost == "class" else "of the known weight") in told.text


def stores(name, seed=0, count=40):
    table = binary(250 * count, seed)
    return table.assign(store=[name(100 + at % count) for at in table.index])


@pytest.mark.parametrize("engine", ["memory", "stream"])
@pytest.mark.parametrize("name", [int, "s{}".format])
def test_a_value_that_the_page_pools_can_break_a_gate(name, engine):
    table = stores(name)
    table["p"] = table.p.mask(table.store == name(135), 1 - table.p)
    result = evaluate(table, by="store", gate="roc_auc > 0.6 in every store", engine=engine)
    assert str(name(135)) not in [piece.value for piece in result.models[0].slices]
    assert result.gates[0].status == "fail"
    assert f"in store “{name(135)}”" in result.gates[0].reason


def test_a_pooled_value_must_be_shown_to_be_beyond_the_limit():
    table = stores(int)
    assert min(evaluate(part).models[0].metrics["roc_auc"].value for _, part in table.groupby("store")) < 0.74
    assert gates(table, "roc_auc > 0.74 in every store", by="store")[0].status == "pass"


def test_a_pooled_value_needs_its_rows_too():
    table = stores("s{}".format)
    table = table[(table.store != "s135") | (table.index < 400)]
    assert (
        "“s135”, the number of rows is 10" in gates(table, "rows >= 100 in every store", by="store")[0].reason
    )


def test_numbered_groups_are_held_to_a_gate_one_by_one_and_a_fair_model_passes():
    table, options = stores(int), {"protected": "store", "threshold": 0.2, "gate": "selection_ratio >= 0.8"}
    assert evaluate(table, **options).gates[0].status == "pass"
    unfair = evaluate(table.assign(p=table.p.mask(table.store == 135, table.p / 4)), **options)
    assert unfair.gates[0].status == "fail"
    assert "between store “135” and" in unfair.gates[0].reason


def test_no_problems_needs_a_headline_figure():
    table = {"y_a": [0] * 50, "y_b": [0] * 50, "p_a": np.linspace(0.001, 0.009, 50), "p_b": [0.002] * 50}
    assert gates(table, "no problems", label="y_{class}", score="p_{class}")[0].status == "undefined"
