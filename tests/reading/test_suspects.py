"""Rows that are no data, or do not belong together."""

from pathlib import Path

import numpy as np
import pytest

from evalreport import evaluate
from tests.reading.support import notes, refusal
from tests.support import binary, regression, values

CLASSES = np.arange(120) % 4
CODED = np.arange(120) % 5 == 0


@pytest.mark.parametrize("code", [-100, -1, -999, 999, 255])
@pytest.mark.parametrize("output", [CLASSES, np.eye(4)[CLASSES]], ids=["classes", "vectors"])
def test_a_code_for_no_label(code, output):
    outcomes = np.where(CODED, code, CLASSES)
    assert f"'{code}' in column 'y' is no class" in refusal((outcomes, output))
    blanked = evaluate((np.where(CODED, np.nan, CLASSES), output))
    assert values(blanked)["accuracy"] == 1
    assert blanked.data.rows_dropped == 24


def test_a_code_that_was_copied_to_the_predictions():
    masked = np.where(CODED, -100, CLASSES)
    assert "'-100'" in refusal((masked, masked))


def test_a_code_among_many_classes_is_not_blamed_on_the_task():
    numbers = np.arange(600) % 40
    assert "'-100'" in refusal({"y": np.where(np.arange(600) % 7, numbers, -100), "pred": numbers})


def test_a_code_that_is_a_class():
    outcomes = np.where(CODED, -1, CLASSES)
    assert values(evaluate((outcomes, outcomes)))["accuracy"] == 1
    assert "-1 was counted as a class" in notes(evaluate((outcomes, CLASSES), task="multiclass"))
    assert values(evaluate((CLASSES // 3 * 98 + CLASSES % 2, np.eye(100)[CLASSES % 2])))["accuracy"] == 0.75
    assert evaluate((CLASSES % 3 - 1, CLASSES % 2)).data.classes == ("-1", "0", "1")


def test_a_code_among_amounts():
    table = regression(120)
    assert "row 1: '-999'" in refusal((np.where(CODED, -999, table.y), table.pred))
    assert "-999" in notes(evaluate((np.where(CODED, -999, table.y), table.pred), task="regression"))
    assert evaluate((np.append(-999, table.y[1:] - 900), table.pred - 900)).data.rows == 120


@pytest.mark.parametrize(
    "outcomes, answers, direction",
    [
        (CLASSES % 2, CLASSES % 2 + 1, "higher"),
        (CLASSES + 1, CLASSES, "lower"),
        (CLASSES, np.maximum(CLASSES, 1) + 1, "higher"),
        (CLASSES + 1, np.minimum(CLASSES, 2), "lower"),
        (np.arange(600) % 40 + 1, np.arange(600) % 40, "lower"),
    ],
)
def test_classes_numbered_one_apart(outcomes, answers, direction):
    assert f"each one {direction}" in refusal({"label": outcomes, "pred": answers})
    assert "each one" in notes(evaluate({"label": outcomes, "pred": answers}, task="multiclass"))


def test_a_model_that_never_predicts_a_class_is_not_numbered_apart():
    assert values(evaluate({"label": CLASSES, "pred": np.maximum(CLASSES, 1)}))["accuracy"] == 0.75
    assert values(evaluate({"label": CLASSES, "pred": CLASSES * 0}))["accuracy"] == 0.25


def test_a_file_that_stops_in_mid_line_gets_a_note():
    whole = "label,pred\n" + "setosa,setosa\nvirginica,virginica\n" * 5
    Path("p.csv").write_text(whole[:-4], encoding="utf-8")
    assert "no line break" in notes(evaluate("p.csv"))
    Path("p.csv").write_text(whole, encoding="utf-8")
    assert "no line break" not in notes(evaluate("p.csv", positive="setosa"))


@pytest.mark.parametrize("people", [30, 100, 197])
def test_values_that_identify_a_row_are_pooled(people):
    addresses = [f"user{n % people}@example.org" for n in range(min(2 * people - 2, 197))]
    table = binary(len(addresses) + 10).assign(email=addresses + ["shared"] * 10)
    result = evaluate(table, by="email")
    assert {piece.value: piece.rows for piece in result.models[0].slices} == {
        "shared": 10,
        "other": len(addresses),
    }
    assert "example.org" not in str(result.to_dict())
