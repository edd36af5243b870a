from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from evalreport import GateError, InputError, evaluate
from tests.support import binary, cli, regression


def statuses(table, *rules, **options):
    return [gate.status for gate in evaluate(table, gate=rules, **options).gates]


@pytest.mark.parametrize(
    "rule, status",
    [
        ("roc_auc >= 0.75", "pass"),
        ("roc_auc>0.9", "fail"),
        ("roc_auc.low > baseline + 0.2", "pass"),
        ("roc_auc.high < baseline+0.2", "fail"),
        ("log_loss.high < baseline", "pass"),
        ("log_loss < baseline - .5", "fail"),
        ("p: brier <= 2e-1", "pass"),
        ("rows >= 2000", "pass"),
        ("rows > 2000", "fail"),
        ("dropped_share <= 0", "pass"),
        ("precision > baseline", "undefined"),
    ],
)
def test_rules(rule, status):
    assert statuses(binary(), rule) == [status]


@pytest.mark.parametrize(
    "rule, message",
    [
        ("rocauc > 0.5", "Did you mean 'roc_auc'"),
        ("roc_auc == 0.5", "Cannot read"),
        ("roc_auc > __import__('os').getpid()", "Cannot read"),
        ("roc_auc > nan", "Cannot read"),
        ("mae < 1", "does not fit a binary task"),
        ("q: roc_auc > 0.5", "names no model"),
        ("rows > baseline", "no interval or baseline"),
        ("roc_auc not worse than previous", "--previous or --history"),
    ],
)
def test_bad_rules(rule, message):
    with pytest.raises(InputError, match=message):
        statuses(binary(), rule)


def test_a_rule_holds_each_model_unless_it_names_one():
    assert statuses(binary(), "roc_auc > 0.77", "p: roc_auc > 0.77", score=["p", "other"]) == [
        "pass",
        "fail",
        "pass",
    ]


def test_what_cannot_be_measured_does_not_pass():
    result = evaluate(binary().assign(y=0), gate="roc_auc >= 0")
    with pytest.raises(GateError, match="only one class"):
        result.raise_for_gates()


def test_lost_rows_block_metric_gates_unless_a_rule_allows_them():
    table = binary()
    table.loc[:199, "p"] = np.nan
    assert statuses(table, "roc_auc > 0.5") == ["undefined"]
    assert statuses(table, "roc_auc > 0.5", "dropped_share <= 0.05") == ["undefined", "fail"]
    assert statuses(table, "roc_auc > 0.5", "dropped_share <= 0.1") == ["pass", "pass"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "make, output, metric", [(binary, "p", "roc_auc"), (binary, "p", "brier"), (regression, "pred", "mae")]
)
def test_not_worse_than_previous_knows_direction_and_noise(make, output, metric):
    def weaker(seed):
        return (table := make(8000, seed)).assign(**{output: table.other})

    evaluate(make(8000), output="good.json")
    evaluate(weaker(0), output="weak.json")
    rule = f"{metric} not worse than previous"
    assert statuses(weaker(1), rule, previous="good.json") == ["fail"]
    assert statuses(make(8000, 1), rule, previous="weak.json") == ["pass"]
    again = [evaluate(make(8000, seed), gate=rule, previous="good.json").gates[0] for seed in range(1, 21)]
    assert sum(gate.status == "pass" for gate in again) >= 18
    assert "would have been seen" in again[0].reason


@pytest.mark.parametrize("mode", [pytest.param([], marks=pytest.mark.slow), ["--no-notebook"]])
def test_the_report_is_written_before_the_command_fails(predictions, mode):
    outputs = ["-o", "r.html", "-o", "r.md", "-o", "r.xml"]
    done = cli("build", predictions, "--gate", "roc_auc > 0.99", "--gate", "rows > 1", *outputs, *mode)
    assert done.returncode == 3
    first_screen = Path("r.html").read_text("utf-8").split("<nav")[0]
    assert "Did not pass 1 of 2 required limits" in first_screen
    assert "Did not pass 1 of 2 required limits" in Path("r.md").read_text("utf-8")
    cases = ElementTree.parse("r.xml").iter("testcase")
    assert {case.get("name"): case[0].tag for case in cases} == {
        "roc_auc > 0.99": "failure",
        "rows > 1": "system-out",
    }


def test_a_gate_that_fails_by_a_hair_shows_the_digits():
    table = {"y": [1, 0], "p": [0.5, 0.49999]}
    assert "0.249995 and must be at least 0.250000" in evaluate(table, gate="brier >= 0.25").gates[0].reason


def test_a_model_whose_name_starts_the_rule_is_still_named():
    table = binary().rename(columns={"p": "a", "other": "b"})
    result = evaluate(table, score=["a", "b"], gate=["accuracy >= 0.99", "a: recall > 0.99"])
    with pytest.raises(GateError) as error:
        result.raise_for_gates()
    names = [line.removeprefix("Gate failed: ").partition(" (")[0] for line in str(error.value).splitlines()]
    assert names == ["a: accuracy >= 0.99", "b: accuracy >= 0.99", "a: recall > 0.99"]
