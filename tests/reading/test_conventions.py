"""The ways in which tools name and fill their columns."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evalreport import InputError, evaluate
from tests.reading.support import from_csv, refusal
from tests.support import binary, codes, multiclass, regression, values

BINARY, MULTI, AMOUNTS = binary(300), multiclass(300), regression(300)
Y, P = BINARY.y.to_numpy(), BINARY.p.to_numpy()
FLAG, CONFIDENCE, LOGIT = (P > 0.5) * 1, np.maximum(P, 1 - P), np.log(P / (1 - P))
CHANCES = MULTI.filter(like="prob_").to_numpy()
NAMES = np.array(["bird", "cat", "dog", "fish"])
NUMBER = np.searchsorted(NAMES, MULTI.y)


def words(numbers, *names):
    return np.array(names)[numbers]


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
    "numbered features": {"0": P[::-1] * 9, "1": P[::-1], "x0": P, "x1": P[::-1], "target": Y, "prob": P},
    "a name with a class in it": {"actual": words(Y, "No", "Yes"), "no_show_prob": P},
    "a name with a number in it": {"y": Y, "Pclass": 3 - FLAG, "pred_fold0": P},
    "percent by name": {"y": Y, "probability (%)": 100 * P},
    "confidence in percent": {"y": Y, "pred": FLAG, "confidence": 100 * CONFIDENCE},
    "pycaret 2": {"target": Y, "Label": FLAG, "Score": CONFIDENCE},
    "hugging face pipeline": {"true": Y, "label": words(FLAG, "LABEL_0", "LABEL_1"), "score": CONFIDENCE},
    "h2o booleans": {"label": Y > 0, "predict": FLAG > 0, "FALSE": 1 - P, "TRUE": P},
    "datarobot": {"target": Y, "target_1_PREDICTION": P, "target_0_PREDICTION": 1 - P},
    "class ids": {"prediction_id": range(300), "label_id": Y, "pred_label_id": FLAG, "error_probability": P},
    "named after F": {"y": words(Y, "F", "T"), "F_probability": 1 - P},
    "tensors": {"y": Y, "prob": [f"tensor({p})" for p in P]},
    "a feature with a like name": {"y": Y, "credit_score": P * 0 + 700, "score": P},
    "mixed spellings": {"y": [("No", " yes", "NO", "Yes")[y + at % 2 * 2] for at, y in enumerate(Y)], "p": P},
}
MULTICLASS_FILES = {
    "shuffled columns": {"y": MULTI.y} | {f"prob_{NAMES[k]}": CHANCES[:, k] for k in (2, 0, 3, 1)},
    "bare names": {"obs": MULTI.y} | {NAMES[k]: CHANCES[:, k] for k in (3, 2, 1, 0)},
    "h2o": {"label": NUMBER, "predict": CHANCES.argmax(1)} | {f"p{k}": CHANCES[:, k] for k in range(4)},
    "vectors in order of frequency": {
        "label": MULTI.y,
        "probability": [str(row) for row in CHANCES[:, [3, 0, 2, 1]].tolist()],
        "predictedLabel": NAMES[CHANCES.argmax(1)],
    },
    "padded class numbers": {"y": [f"{k:.3f}" for k in NUMBER]} | {f"p{k}": CHANCES[:, k] for k in range(4)},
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
    "outcome, output",
    [
        ("y_test", "y_hat"),
        ("actual", "prediction_label"),
        ("truth", ".pred"),
        ("y", ".fitted"),
        ("actual_score", "predicted_score"),
    ],
)
def test_regression(outcome, output):
    assert values(
        from_csv({outcome: AMOUNTS.y, output: AMOUNTS.pred, ".hat": P, "confidence": P, "pred_error": P})
    ) == pytest.approx(values(evaluate(AMOUNTS)))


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


def test_whole_amounts_are_known_by_their_name():
    assert (
        from_csv({"actual_sales": [0, 1, 2, 3, 5], "predicted_sales": [1, 1, 2, 2, 3]}).task == "regression"
    )


def test_a_row_of_na_is_dropped_when_no_score_column_names_na():
    Path("p.csv").write_text(
        "truth,.pred_class,.pred_a,.pred_b\na,a,0.9,0.1\nb,b,0.2,0.8\nNA,NA,NA,NA\n", encoding="utf-8"
    )
    assert evaluate("p.csv").data.rows_dropped == 1


def test_pandas_labels_are_not_ignored():
    by_class = MULTI.filter(like="prob_").set_axis(NAMES, axis=1)
    assert values(evaluate((MULTI.y, by_class[NAMES[::-1]]))) == values(evaluate(MULTI))
    with pytest.raises(InputError, match="different orders"):
        evaluate((BINARY.y, BINARY.p.sort_values()))


def test_predicted_classes_alone():
    found = values(from_csv({"y": Y, "prediction": FLAG}))
    assert found["roc_auc"] is None
    assert found["f1"] == values(evaluate(BINARY))["f1"]


def test_rounded_probabilities_are_rescaled_with_a_note():
    result = evaluate(MULTI.round(2))
    assert any("rescaled" in note for note in result.data.notes)
    assert values(result)["brier"] == pytest.approx(values(evaluate(MULTI))["brier"], abs=0.002)


@pytest.mark.parametrize("prefix, scale", [("score_", 0.5), ("", 8)])
def test_scores_that_do_not_sum_to_one_only_rank(prefix, scale):
    found = values(from_csv({"y": MULTI.y} | {prefix + NAMES[k]: CHANCES[:, k] * scale for k in range(4)}))
    assert found["log_loss"] is None
    assert found["roc_auc"] == values(evaluate(MULTI))["roc_auc"]


@pytest.mark.parametrize("names", [("F", "M", "None"), ("007", "07", "7"), ("EU", "NA", "SA")])
def test_classes_that_look_like_something_else(names):
    Path("p.csv").write_text("label,pred\n" + "".join(f"{name},{name}\n" for name in names), encoding="utf-8")
    result = evaluate("p.csv")
    assert set(result.data.classes) == set(names)
    assert result.data.rows_dropped == 0


@pytest.mark.parametrize("blank", ["", "NA", "NaN", "null", "#N/A"])
def test_a_missing_label_or_score_drops_its_row_and_an_unused_blank_does_not(blank):
    Path("p.csv").write_text(
        f"y,p,note\n1,0.9,{blank}\n0,0.2,x\n{blank},0.5,x\n1,{blank},x\n", encoding="utf-8"
    )
    result = evaluate("p.csv")
    assert result.data.rows == 2
    assert result.data.rows_dropped == 2
    assert "rows_dropped" in [finding.code for finding in result.findings]


@pytest.mark.parametrize(
    "columns, message",
    [
        ({"y": words(Y, "cat", "dog"), "p": P}, "--positive"),
        ({"age": Y[::-1], "churned": Y, "weight": P[::-1], "p": P}, "--label.*'churned'"),
        ({"price": AMOUNTS.y, "prediction": AMOUNTS.pred, "size": AMOUNTS.w}, "--label.*'price'"),
        ({"y": Y, "label": 1 - Y, "p": P}, "--label"),
        ({"y": Y, "p_old": P, "p_new": P}, "--score p_old --score p_new"),
        ({"y": Y, "risk": P, "p_value": P}, "--score"),
        ({"y": Y, "score_0": P, "score_1": P}, "--score score_0 --score score_1"),
        ({"y": Y, "score": 700 * P[::-1], "churn_probability": P}, "--score"),
        ({"obs": range(300), "y": AMOUNTS.y, "pred": AMOUNTS.pred}, "--label"),
        ({"income": Y, "Scored Labels": FLAG, "Scored Probabilities": P}, "--label.*'income'"),
        ({"Purchase": Y, "Label": FLAG, "Score": P}, "--label.*'Purchase'"),
        ({"y": Y, "pred": FLAG, "score": np.append(0, CONFIDENCE[1:])}, "--score-kind"),
        ({"y": Y, "answer": FLAG, "score": CONFIDENCE}, "--score-kind"),
        ({"y": NUMBER + 1, "pred": NUMBER}, "each one lower"),
        ({"y": words(NUMBER, "0", "1", "1", "--"), "pred": Y}, "'--'.*is no class"),
        ({"y": [f"{n} min" for n in range(300)], "pred": "5 min"}, "plain numbers"),
        ({"y": Y, "confidence": CONFIDENCE}, "--score-kind"),
        ({"y": MULTI.y, "prob_cat": P, "prob_dog": 1 - P}, "No score column matches the class 'bird'"),
        ({"y": words(Y, "a", "b"), "pred": words(Y, "x", "z")}, "same names"),
    ],
)
def test_doubt_is_refused_with_the_flag_that_settles_it(columns, message):
    with pytest.raises(InputError, match=message):
        from_csv(columns)


def test_class_codes_with_a_decimal_point():
    codes = ["250.01", "401.9", "428.0"]
    result = evaluate({"y": codes * 40, "pred": codes * 30 + codes[::-1] * 10}, task="multiclass")
    assert result.models[0].metrics["accuracy"].value == pytest.approx(5 / 6)


@pytest.mark.parametrize("stray", [None, "ZZ90000"])
def test_cells_that_are_merged_down_a_column(stray):
    table = binary(200).sort_values("region")
    with pd.ExcelWriter("merged.xlsx") as book:
        table.set_index(["region", "n"]).to_excel(book, startrow=2, startcol=1)
        if stray:
            book.sheets["Sheet1"][stray] = "checked"
    assert evaluate("merged.xlsx", score="p", where="region == A").data.rows == sum(table.region == "A")


def test_tags_as_r_prints_them():
    cells = {"y": ['c("a", "b")', "a", "character(0)", "b"] * 50, "pred": ["a", 'c("a", "b")', "b", "b"] * 50}
    assert evaluate(cells, task="multilabel").models[0].metrics["f1_micro"].value == pytest.approx(2 / 3)


def test_a_blank_is_not_given_the_best_grade_where_low_is_good():
    rates = {"errors": [0.1, 0.3, None] * 20}
    with pytest.raises(InputError, match="best grade"):
        evaluate(rates, grade="errors", low_is_positive=True, absent_outcome="fail")
    result = evaluate(rates, grade="errors", low_is_positive=True, absent_outcome="1")
    assert result.models[0].metrics["mean_grade"].value == pytest.approx(1.4 / 3)


def test_a_named_index_is_a_column():
    table = binary(300).assign(split=["train", "test", "test"] * 100).set_index("split")
    assert "every figure would pool them" in refusal(table, score="p")
    assert evaluate(table, score="p", split="split").data.rows == 200


def test_training_rows_are_not_pooled_with_a_sample_of_any_other_name():
    table = binary(300).assign(split=["train", "production"] * 150)
    assert "holds 'train', 'production'" in refusal(table, score="p")


@pytest.mark.parametrize("delimiter", [",", "\t"])
def test_points_beside_decimal_commas_may_mark_thousands(delimiter):
    amounts = [f"{amount:,}".replace(",", ".") for amount in range(800, 3800, 10)]
    table = pd.DataFrame({"actual": amounts, "pred": amounts[::-1], "share": "0,3512"})
    table.to_csv("de.csv", sep=delimiter, index=False)
    assert "reads two ways" in refusal("de.csv")
    assert evaluate("de.csv", decimal=",").data.outcome.value == pytest.approx(2295)


@pytest.mark.parametrize(
    "dates", [["2024-Q1", "2024-Q2"], ["2023", "2024"], ["2024-W10", "2024-W18"], ["2024-04", "2024-05"]]
)
def test_a_period_is_mature_once_its_last_day_is(dates):
    table = binary(300).assign(day=dates * 150)
    result = evaluate(table, score="p", date="day", mature_after="60d", as_of="2024-07-01")
    assert result.data.rows_pending == 150


@pytest.mark.parametrize("length", [10, 300])
def test_days_without_a_year_are_not_read_as_years(length):
    days = pd.date_range("2023-01-10", periods=length).strftime("%d-%b").tolist() * (300 // length)
    assert "without a year" in refusal(binary(300).assign(day=days), score="p", date="day")
    months = binary(300).assign(day=["Nov-23", "Dec-23", "Jan-24"] * 100)
    assert evaluate(months, score="p", date="day").data.newest == "2024-01-31"


def test_only_outcomes_of_the_reviewed_split_are_due():
    table = binary(900).assign(id=range(900), split=["train", "test", "test"] * 300)
    options = {"outcomes": table[["id", "y", "split"]], "id": "id", "split": "split"}
    scored = table[table.split == "test"][["id", "p"]]
    assert "rows_missing" not in codes(evaluate(scored, **options))
    assert "rows_missing" in codes(evaluate(scored[100:], **options))


def test_a_window_on_the_outcomes_dates_leaves_the_other_predictions_pending():
    table = binary(900).assign(id=range(900))
    outcomes = table[["id", "y", "day"]][:600]
    result = evaluate(table[["id", "p"]], outcomes=outcomes, id="id", date="day", window="1y")
    assert result.data.rows_pending == 300


def test_the_index_of_a_frame_of_outputs_or_of_slices_is_not_read():
    table = binary(400).rename_axis("customer")
    result = evaluate((table.y, pd.DataFrame(table.p.to_numpy(), table.index)), by=table[["region"]])
    assert result.models[0].metrics["roc_auc"].value > 0.7
    assert {piece.column for piece in result.models[0].slices} == {"region"}


def test_lists_of_ids_are_no_sign_of_decimal_commas():
    amounts = [f"{1 + number / 41:.3f}" for number in range(300)]
    pd.DataFrame({"actual": amounts, "pred": amounts[::-1], "items": ["1,2", "3"] * 150}).to_csv("p.csv")
    assert evaluate("p.csv").data.outcome.value < 10


def test_an_earlier_split_that_is_scored_in_part_has_rows_missing():
    table = binary(900).assign(id=range(900), split=["train", "test", "oot"] * 300)
    scored = table.query("split == 'oot' or (split == 'test' and id < 100)")[["id", "p"]]
    result = evaluate(scored, outcomes=table[["id", "y", "split"]], id="id", split="split")
    assert "rows_missing" in codes(result)


@pytest.mark.parametrize("ids", [["id"], ["id", "split"]])
def test_a_sample_of_the_training_rows_is_enough(ids):
    table = binary(900).assign(id=range(900), split=["train", "train", "test"] * 300)
    scored = table.query("split == 'test' or id < 200")[[*ids, "p"]]
    result = evaluate(scored, outcomes=table[["id", "y", "split"]], id=ids, split="split")
    assert "rows_missing" not in codes(result)
