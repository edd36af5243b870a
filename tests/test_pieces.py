"""What people write their own cells with."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.sparse import csr_matrix
from sklearn.ensemble import IsolationForest, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, mean_absolute_error, roc_auc_score
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from evalreport import Evaluation, InputError, Report, evaluate, from_estimator
from evalreport.options.keywords import IN_THE_COMMAND
from evalreport.result import Measure
from evalreport.review.report import SECTIONS
from evalreport.review.tidy import TABLES
from tests.support import KINDS, binary, finding, multiclass, multilabel, regression, values


def test_estimators_by_name_with_options_that_name_the_columns_of_x():
    table = binary(600)
    X, y = table[["p", "w", "n"]], table.y.map({0: "stay", 1: "wander"})
    models = {"line": LogisticRegression().fit(X, y), "margin": LinearSVC().fit(X, y)}
    result = from_estimator(models, X, y, by="n")
    assert result.data.positive == "wander"
    assert values(result, 0)["roc_auc"] == pytest.approx(
        roc_auc_score(y, models["line"].predict_proba(X)[:, 1])
    )
    assert values(result, 1)["roc_auc"] == pytest.approx(
        roc_auc_score(y, models["margin"].decision_function(X))
    )
    assert result.model("margin").score_kind != "probability"
    assert len(result.model("line").slices) == 3


def test_a_pipeline_is_named_after_its_last_step():
    table = multiclass(400)
    X = table.filter(like="prob_").to_numpy()
    model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X, table.y)
    found = from_estimator(model, X, table.y).model("LogisticRegression")
    assert found.metrics["accuracy"].value == pytest.approx(model.score(X, table.y))


def test_a_classifier_that_only_predicts_classes():
    table = multiclass(400)
    X = table.filter(like="prob_")
    model = LinearSVC().fit(X, table.y)
    assert values(from_estimator(model, X, table.y))["accuracy"] == pytest.approx(model.score(X, table.y))


def test_a_regressor_of_whole_numbers():
    table = regression(300)
    X, y = table[["pred"]], (table.y // 20).astype(int)
    model = Ridge().fit(X, y)
    assert values(from_estimator(model, X, y))["mae"] == pytest.approx(
        mean_absolute_error(y, model.predict(X))
    )


def test_a_forest_of_tags():
    table = multilabel(300)
    X, Y = table.filter(regex="^p_"), table.filter(like="true_")
    model = RandomForestClassifier(5, max_depth=3, random_state=0).fit(X, Y)
    found = values(from_estimator(model, X, Y))["f1_micro"]
    assert found == pytest.approx(f1_score(Y, model.predict(X), average="micro"))


def test_an_unknown_model_is_refused_with_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'other'"):
        evaluate(binary(100), score=["p", "other"]).model("others")


def test_a_measure_prints_with_its_interval():
    assert str(Measure(0.7551, 0.7412, 0.7689)) == "0.755 (0.741 to 0.769)"
    assert f"{Measure(0.25, 0.2, 0.3):.0%}" == "25% (20% to 30%)"
    assert str(Measure(reason="there are no positives")) == "n/a (there are no positives)"


def test_the_rows_are_those_that_were_reviewed():
    table = binary(400).assign(key=[f"{at:04}" for at in range(400)])
    table.drop(columns="y").to_csv("p.csv", sep=";", decimal=",", index=False)
    table[["key", "y"]][:300].to_csv("outcomes.csv", index=False)
    result = evaluate("p.csv", outcomes="outcomes.csv", id="key", where="region != A", by="n")
    expected = table[:300].query("region != 'A'").reset_index(drop=True).drop(columns="day")
    pd.testing.assert_frame_equal(result.rows()[expected.columns], expected, check_dtype=False)


def test_the_rows_of_several_models_have_a_column_for_each():
    table = binary(100).reset_index()
    files = {"old": table[["index", "y", "p"]], "new": table[["index", "y"]].assign(p=table.other)}
    assert list(evaluate(files, id="index").rows()["p (new)"]) == list(table.other)


@pytest.mark.parametrize("kind", ["retrieval", "multilabel", "patients", "attempts"])
def test_the_rows_of_each_kind(kind):
    table = KINDS[kind][0]()
    assert evaluate(table, **KINDS[kind][1]).rows().shape == table.shape


def test_no_rows_come_from_a_changed_file_a_stored_result_or_a_pickle(predictions):
    result = evaluate(predictions, output="r.json")
    for copy in (Evaluation.load("r.json"), pickle.loads(pickle.dumps(result))):
        with pytest.raises(InputError, match="holds no rows"):
            copy.rows()
    binary(600, seed=1).to_csv(predictions, index=False)
    with pytest.raises(InputError, match="has changed"):
        result.rows()


@pytest.mark.parametrize("severity, status", [("warning", "pass"), ("problem", "fail")])
def test_a_finding_of_ones_own(severity, status):
    report = Report(evaluate(binary(), gate="no problems", warn="no problems"))
    report.add("Coverage", "The **north** is missing.\n\nMore words.", severity=severity)
    report.save("r.json", "r.html")
    stored = Evaluation.load("r.json")
    assert finding(stored, "own").text == "Coverage: The north is missing."
    assert stored.gates[0].status == status
    assert stored.warn[0].status == status
    assert Path("r.html").read_text("utf-8").count('href="#added-1"') == 3


def test_a_chart_on_given_axes_has_labels_for_a_legend():
    left, right = Figure().subplots(1, 2)
    Report(evaluate(binary(), score=["p", "other"])).figure("roc", ax=left)
    Report(evaluate(binary())).figure("calibration", ax=right)
    assert left.get_legend_handles_labels()[1] == ["p", "other"]
    assert right.get_legend_handles_labels()[1] == ["Model"]


def test_markdown_of_some_sections():
    text = Report(evaluate(binary())).to_markdown("thresholds", "metrics")
    assert text.startswith("## Thresholds")
    assert "## Calibration" not in text


def test_every_section_with_figures_has_a_table():
    assert set(SECTIONS) - set(TABLES) == {"guide", "method"}


@pytest.fixture(scope="module")
def full_review(tmp_path_factory):
    table, history = binary().assign(fold=lambda t: t.n, p=lambda t: t.p**2), tmp_path_factory.mktemp("runs")
    evaluate(binary(seed=2), history=history)
    table["y"] = table.y.mask(table.day > "2024-06-20")
    options = {
        "protected": "region",
        "by": "fold",
        "cost": 1,
        "value": 4,
        "date": "day",
        "mature_after": "10d",
    }
    return evaluate(table, reference=binary(seed=1), history=history, as_of="2024-06-30", **options)


@pytest.mark.parametrize(
    "name, column",
    [
        ("groups", "recall"),
        ("costs", "net_value"),
        ("stability", "reference_share"),
        ("recalibration", "slope"),
        ("folds", "value"),
        ("history", "headline_value"),
        ("pending", "positives_value"),
        ("confusion", "rows"),
    ],
)
def test_tidy_tables(full_review, name, column):
    assert full_review.table(name)[column].notna().any()


def test_a_binary_confusion_matrix():
    table = binary()
    found = evaluate(table).table("confusion").set_index(["actual", "predicted"]).rows
    assert found["1", "0"] == ((table.y == 1) & (table.p <= 0.5)).sum()


def test_protected_id_and_explore_take_arrays():
    table = binary()
    arrays = {"protected": table.region, "id": np.arange(2000), "explore": table[["n", "w"]]}
    result = evaluate((table.y, table.p), **arrays)
    assert result.models[0].fairness[0].column == "region"
    assert result.pairing.by == "id"
    assert set(result.models[0].search.columns) == {"n", "w"}


@pytest.mark.parametrize(
    "options, message",
    [
        ({"cost": 1}, "cost= and value= go together"),
        ({"top": "30/day"}, "top='30/day' needs date=, the column"),
        ({"score_kind": "odds"}, "score_kind= takes"),
    ],
)
def test_in_python_an_error_names_the_keyword(monkeypatch, options, message):
    monkeypatch.delenv(IN_THE_COMMAND)
    with pytest.raises(InputError, match=message):
        evaluate(binary(50), **options)


@pytest.mark.parametrize(
    "model", [LinearSVC(), FixedThresholdClassifier(LogisticRegression(), threshold=0.1)]
)
def test_an_estimator_is_judged_at_its_own_threshold(model):
    table = binary(600)
    X = table[["p", "w"]]
    assert values(from_estimator(model.fit(X, table.y), X, table.y))["accuracy"] == model.score(X, table.y)


def test_a_forest_that_never_saw_a_tag_does_not_give_it():
    table = multilabel(300).assign(true_d=0)
    X, Y = table.filter(regex="^p_"), table.filter(like="true_")
    model = RandomForestClassifier(5, random_state=0).fit(X, Y)
    assert values(from_estimator(model, X, Y))["subset_accuracy"] == pytest.approx(model.score(X, Y))


def test_sparse_tags():
    table = multilabel(300)
    X, Y = table.filter(regex="^p_"), csr_matrix(table.filter(like="true_"))
    model = OneVsRestClassifier(LinearSVC()).fit(X, Y)
    assert values(from_estimator(model, X, Y))["subset_accuracy"] == pytest.approx(model.score(X, Y))
    with pytest.raises(InputError, match="toarray"):
        evaluate((Y, Y))


def test_an_outlier_detector_is_no_regressor():
    table = binary(200)
    with pytest.raises(InputError, match="finds outliers"):
        from_estimator(IsolationForest(n_estimators=5).fit(table[["p"]]), table[["p"]], table.y)


def test_an_estimator_that_knows_one_class_is_refused():
    X, y = np.arange(20).reshape(-1, 1), np.arange(20) % 2
    with pytest.raises(InputError, match="only the class"):
        from_estimator(RandomForestClassifier(2).fit(X, y * 0), X, y)


@pytest.mark.parametrize("pair", [([0, 1], np.array(0.5)), ({0, 1}, {0.2, 0.3})])
def test_a_pair_of_things_that_are_no_columns_is_refused(pair):
    with pytest.raises(InputError, match="a list or array of values"):
        evaluate(pair)


def test_a_threshold_may_be_an_array_of_no_dimensions():
    result = evaluate(([0, 1, 0, 1], [0.1, 0.35, 0.4, 0.8]), threshold=np.array(0.3))
    assert result.models[0].thresholds[0].threshold == 0.3


def test_an_added_table_keeps_an_index_of_years():
    report = Report(evaluate(([0, 1, 0, 1], [0.1, 0.35, 0.4, 0.8])))
    report.add("By year", pd.DataFrame({"auc": [0.7, 0.8]}, index=[2024, 2025]))
    assert report.result.additions[0].table.rows[1] == ("2025", "0.8")
