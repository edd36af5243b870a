"""--low-is-positive: the same review as of the mirrored score, told in the score's own units."""

import re
from pathlib import Path

import numpy as np
import pytest

from evalreport import Evaluation, InputError, Report, evaluate, notebook_options
from tests.support import answer, assert_close, binary, cli, codes, finding, multiclass, run, values

COSTS = {"cost": 1, "value": 4}


def credit(rows=2000, seed=0):
    table = binary(rows, seed)
    return table.assign(points=np.round(600 - 40 * np.log(table.p / (1 - table.p))), repaid=1 - table.p)


def low(table, score="points", **options):
    return evaluate(table, score=score, low_is_positive=True, **options)


@pytest.mark.parametrize("engine", ["memory", "stream"])
@pytest.mark.parametrize("score, threshold", [("points", 620), ("repaid", 0.8)])
def test_every_stored_count_is_of_the_rows_under_its_threshold(score, threshold, engine):
    table = credit().round(2)  # so that rows sit on the threshold
    (model,) = low(table, score, threshold=threshold, weight="w", engine=engine, **COSTS).models

    def flagged(under):
        rows = table[table[score] < under]
        return [rows.w[rows.y == 1].sum(), rows.w[rows.y == 0].sum()]

    row, curve, best = model.thresholds[0], model.curve, model.decision.best_observed
    assert row.threshold == threshold
    assert [row.tp, row.fp] == pytest.approx(flagged(threshold))
    assert model.metrics["recall"].value == pytest.approx(row.recall)
    assert list(curve.threshold) == sorted(curve.threshold)
    np.testing.assert_allclose(np.transpose([curve.tp, curve.fp]), list(map(flagged, curve.threshold)))
    assert best.net_value == pytest.approx(np.dot([3, -1], flagged(best.threshold)))
    scores = model.histograms["scores"]
    edges = [-np.inf, *scores.edges[1:-1], np.inf]
    expected = np.histogram(table[score], edges, weights=table.w * table.y)[0]
    # A few rows near an edge are pooled with their neighbours.
    np.testing.assert_allclose(np.cumsum(scores.counts[1]), np.cumsum(expected), atol=3 * table.w.max())


def test_points_rank_as_their_negatives_do():
    table = credit()
    found, expected = low(table, **COSTS), evaluate(table.assign(s=-table.points), score="s", **COSTS)
    assert_close(values(found), values(expected))
    assert found.models[0].top == expected.models[0].top
    assert found.models[0].decision.cross_fitted_value == expected.models[0].decision.cross_fitted_value
    assert [-row.threshold for row in found.models[0].thresholds] == [
        row.threshold for row in expected.models[0].thresholds
    ]


@pytest.mark.parametrize("kind", ["probability", "logit"])
def test_a_score_from_0_to_1_is_the_probability_of_the_negative_class(kind):
    table = credit()
    if kind == "logit":
        table["repaid"] = np.log(table.repaid / table.p)
    found, expected = low(table, "repaid", score_kind=kind, **COSTS), evaluate(table, score="p", **COSTS)
    assert_close(*(result.to_dict()["models"][0]["metrics"] for result in (found, expected)), 1e-7)
    own, mirrored = found.models[0], expected.models[0]
    assert [row.threshold for row in own.thresholds] == [0.75, 0.5, 0.7, 0.8, 0.9]
    assert [row.net_benefit for row in own.thresholds] == [row.net_benefit for row in mirrored.thresholds]
    assert own.decision.threshold == 0.75
    assert own.decision.net_value == mirrored.decision.net_value
    assert [choice.threshold for choice in own.decision.other_costs] == [0.875, 0.5]


@pytest.mark.slow
@pytest.mark.parametrize("score", ["points", "repaid"])
def test_no_sentence_speaks_of_the_high_side(score):
    Report(low(credit(), score, **COSTS)).save("r.html")
    page = Path("r.html").read_text("utf-8")
    wrong = ["act above", "score is over", "scores over", "highest scores", "ing above", "Flag above"]
    assert [words for words in [*wrong, "A higher threshold"] if words in page] == []
    assert re.search("Flag (scores|probabilities) under", page)


def test_a_threshold_under_every_score():
    result = low(credit(), threshold=100)
    assert (
        answer(result, "act below a score of 100").evidence
        == "No row scores that low; choose a higher threshold"
    )


def test_reversed_scores_name_the_flag():
    table = credit()
    assert "reversed_scores" not in codes(low(table))
    assert "add --low-is-positive" in finding(evaluate(table, score="points"), "reversed_scores").next_step
    assert "remove --low-is-positive" in finding(low(table, "p"), "reversed_scores").next_step


def test_a_column_named_after_the_negative_class_is_reversed_once():
    table = credit()
    result = evaluate({"y": table.y, "prob_0": table.repaid}, low_is_positive=True)
    assert values(result)["roc_auc"] == pytest.approx(values(evaluate(table, score="p"))["roc_auc"])


@pytest.mark.parametrize(
    "table, message",
    [
        ({"y": [0, 1], "prob_0": [0.8, 0.3], "prob_1": [0.2, 0.7]}, "already says which class"),
        ({"y": [0, 1], "pred": [0, 1]}, "needs scores"),
        (multiclass(100), "--low-is-positive applies to binary"),
    ],
)
def test_outputs_that_have_no_low_side_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        evaluate(table, low_is_positive=True)


def test_a_threshold_is_not_compared_with_its_other_side():
    table = credit()
    evaluate(table.assign(points=1240 - table.points), score="points", threshold=620, output="r.json")
    gates = ["recall not worse than previous", "roc_auc not worse than previous"]
    result = low(table, threshold=620, previous="r.json", gate=gates)
    assert [gate.status for gate in result.gates] == ["undefined", "pass"]


@pytest.mark.parametrize("written", [True, "true", "True", 1, "yes", False, "false", "False", 0, None])
def test_the_forms_of_true_and_false(written):
    options = notebook_options({"low_is_positive": written})
    assert options.get("low_is_positive", False) is (written in (True, "true", "True", "yes"))


def test_a_config_sets_it_and_a_keyword_overrides_that():
    Path("c.toml").write_text('low_is_positive = true\nscore = "points"', encoding="utf-8")
    assert "reversed_scores" not in codes(evaluate(credit(300), config="c.toml"))
    assert "reversed_scores" in codes(evaluate(credit(300), config="c.toml", low_is_positive=False))
    with pytest.raises(InputError, match="true or false, not 'points'"):
        evaluate(credit(300), low_is_positive="points")


@pytest.mark.slow
@pytest.mark.parametrize("how", ["flag", "config", "papermill"])
def test_it_reaches_the_notebook(how):
    credit(300)[["y", "points"]].to_csv("p.csv", index=False)
    Path("c.toml").write_text("low_is_positive = true", encoding="utf-8")
    if how == "papermill":
        cli("init")
        parameters = ["-p", "predictions", "p.csv", "-p", "output", "r.json", "-p", "low_is_positive", "true"]
        done = run("papermill", "notebooks/report.ipynb", "out.ipynb", *parameters, "-p", "score", "points")
    else:
        flags = ["--low-is-positive"] if how == "flag" else ["--config", "c.toml"]
        done = cli("build", "p.csv", "--score", "points", "-o", "r.json", *flags)
    assert done.returncode == 0, done.stderr
    assert values(Evaluation.load("r.json"))["roc_auc"] > 0.7
