"""The ways in which tools name and fill their columns."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evalreport import InputError, evaluate
from tests.support import binary, multiclass, regression, values

BINARY, MULTI, AMOUNTS = binary(300), multiclass(300), regression(300)
Y, P = BINARY.y.to_numpy(), BINARY.p.to_numpy()
FLAG, CONFIDENCE, LOGIT = (P > 0.5) * 1, np.maximum(P, 1 - P), np.log(P / (1 - P))
CHANCES = MULTI.filter(like="prob_").to_numpy()
NAMES = np.array(["bird", "cat", "dog", "fish"])
NUMBER = np.searchsorted(NAMES, MULTI.y)


def words(numbers, *names):
    return np.array(names)[numbers]


def from_csv(columns, **options):
    pd.DataFrame(columns).to_csv("p.csv", index=False)
    return evaluate("p.csv", **options)


BINARY_FILES = {
    "scikit-learn": {"y_true": Y, "y_pred": FLAG, "y_prob": P},
    "kaggle": {"id": range(300), "target": Y, "prediction": P},
    "capitals": {"Actual Outcome": words(Y, "No", "Yes"), "PredictedProbability": P},
    "tidymodels": {"truth": words(Y, "stay", "go"), ".pred_stay": 1 - P, ".pred_go": P},
    "caret": {"pred": words(FLAG, "ok", "bad"), "obs": words(Y, "ok", "bad"), "ok": 1 - P, "bad": P},
    "one named class": {"label": words(Y, "ham", "spam"), "prob_spam": P},
    "named after the negative": {"label": words(Y, "no", "yes"), "prob_no": 1 - P},
    "h2o": {"label": Y, "predict": FLAG, "p0": 1 - P, "p1": P},
    "spark": {"label": Y * 1.0, "probability": [f"[{1 - p},{p}]" for p in P], "prediction": FLAG * 1.0},
    "numpy": {"y": Y, "proba": [f"[{1 - p:.17f} {p:.17e}]" for p in P]},
    "hugging face": {"label": Y, "logits": [f"[{-z / 2}, {z / 2}]" for z in LOGIT]},
    "pycaret": {"target": Y, "prediction_label": FLAG, "prediction_score": CONFIDENCE},
    "weka": {
        "inst#": range(300),
        "actual": words(Y, "1:N", "2:Y"),
        "predicted": words(FLAG, "1:N", "2:Y"),
        "error": words((Y != FLAG) * 1, "", "+"),
        "prediction": CONFIDENCE,
    },
    "a feature with a like name": {"y": Y, "credit_score": P * 0 + 700, "score": P},
    "mixed spellings": {"y": [("No", " yes", "NO", "Yes")[y + at % 2 * 2] for at, y in enumerate(Y)], "p": P},
}
MULTICLASS_FILES = {
    "shuffled columns": {"y": MULTI.y} | {f"prob_{NAMES[k]}": CHANCES[:, k] for k in (2, 0, 3, 1)},
    "bare names": {"obs": MULTI.y} | {NAMES[k]: CHANCES[:, k] for k in (3, 2, 1, 0)},
    "h2o": {"label": NUMBER, "predict": CHANCES.argmax(1)} | {f"p{k}": CHANCES[:, k] for k in range(4)},
    "vectors": {"label": NUMBER, "probability": [str(row) for row in CHANCES.tolist()]},
    "logit lists": {"labels": NUMBER, "logits": [str(row) for row in (np.log(CHANCES) + 3).tolist()]},
}


@pytest.mark.parametrize("name", BINARY_FILES)
def test_binary(name):
    assert values(from_csv(BINARY_FILES[name])) == pytest.approx(values(evaluate(BINARY)))


@pytest.mark.parametrize("name", MULTICLASS_FILES)
def test_multiclass(name):
    assert values(from_csv(MULTICLASS_FILES[name])) == pytest.approx(values(evaluate(MULTI)))


@pytest.mark.parametrize(
    "outcome, output", [("y_test", "y_hat"), ("actual", "prediction_label"), ("truth", ".pred")]
)
def test_regression(outcome, output):
    assert values(from_csv({outcome: AMOUNTS.y, output: AMOUNTS.pred})) == pytest.approx(
        values(evaluate(AMOUNTS))
    )


@pytest.mark.parametrize("kind, score", [("percent", 100 * P), ("logit", LOGIT)])
def test_declared_score_kinds(kind, score):
    assert values(from_csv({"y": Y, "score": score}, score_kind=kind)) == pytest.approx(
        values(evaluate(BINARY))
    )


def test_a_list_of_columns_follows_the_labels_order_by_value():
    columns = {"y": words(NUMBER, 2, 9, 10, 11)} | dict(zip("dcba", CHANCES.T, strict=True))
    assert values(from_csv(columns, score="d,c,b,a")) == pytest.approx(values(evaluate(MULTI)))


def test_a_class_with_its_confidence_gives_calibration_but_no_log_loss():
    result = from_csv({"true": MULTI.y, "pred": NAMES[CHANCES.argmax(1)], "confidence": CHANCES.max(1)})
    assert values(result)["log_loss"] is None
    assert (
        result.table("calibration").observed_rate.tolist()
        == evaluate(MULTI).table("calibration").observed_rate.tolist()
    )


def test_predicted_classes_alone():
    found = values(from_csv({"y": Y, "prediction": FLAG}))
    assert (found["roc_auc"], found["f1"]) == (None, values(evaluate(BINARY))["f1"])


def test_rounded_probabilities_are_rescaled_with_a_note():
    result = evaluate(MULTI.round(2))
    assert any("rescaled" in note for note in result.data.notes)
    assert values(result)["brier"] == pytest.approx(values(evaluate(MULTI))["brier"], abs=0.002)


def test_scores_that_do_not_sum_to_one_only_rank():
    found = values(from_csv({"y": MULTI.y} | {f"score_{NAMES[k]}": CHANCES[:, k] / 2 for k in range(4)}))
    assert (found["log_loss"], found["roc_auc"]) == (None, values(evaluate(MULTI))["roc_auc"])


@pytest.mark.parametrize("names", [("F", "M", "None"), ("007", "07", "7"), ("EU", "NA", "SA")])
def test_classes_that_look_like_something_else(names):
    Path("p.csv").write_text("label,pred\n" + "".join(f"{name},{name}\n" for name in names))
    result = evaluate("p.csv")
    assert (set(result.data.classes), result.data.rows_dropped) == (set(names), 0)


@pytest.mark.parametrize("blank", ["", "NA", "NaN", "null", "#N/A"])
def test_a_missing_label_or_score_drops_its_row_and_an_unused_blank_does_not(blank):
    Path("p.csv").write_text(f"y,p,note\n1,0.9,{blank}\n0,0.2,x\n{blank},0.5,x\n1,{blank},x\n")
    result = evaluate("p.csv")
    assert (result.data.rows, result.data.rows_dropped) == (2, 2)
    assert result.findings[0].code == "rows_dropped"


@pytest.mark.parametrize(
    "columns, message",
    [
        ({"y": words(Y, "cat", "dog"), "p": P}, "--positive"),
        ({"age": Y[::-1], "churned": Y, "weight": P[::-1], "p": P}, r"--label.*likeliest is 'churned'"),
        ({"price": AMOUNTS.y, "prediction": AMOUNTS.pred, "size": AMOUNTS.w}, "likeliest is 'price'"),
        ({"y": Y, "label": 1 - Y, "p": P}, "--label"),
        ({"y": Y, "p_old": P, "p_new": P}, "--score p_old --score p_new"),
        ({"y": Y, "risk": P}, "--score"),
        ({"y": Y, "confidence": CONFIDENCE}, "--score-kind"),
        ({"y": MULTI.y, "prob_cat": P, "prob_dog": 1 - P}, "No score column matches the class 'bird'"),
        ({"y": words(Y, "a", "b"), "pred": words(Y, "x", "z")}, "same names"),
    ],
)
def test_doubt_is_refused_with_the_flag_that_settles_it(columns, message):
    with pytest.raises(InputError, match=message):
        from_csv(columns)
