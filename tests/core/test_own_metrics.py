from functools import partial
from pathlib import Path

import numpy as np
import pytest
from sklearn import metrics as sk

import evalreport
from evalreport import Evaluation, InputError, Report, evaluate
from tests.support import (
    answer,
    binary,
    blurred,
    difference,
    forecast,
    multiclass,
    multilabel,
    regression,
    values,
)


def my_brier(y, p, sample_weight=None):
    """Squared error."""
    return np.average((p - y) ** 2, weights=sample_weight)


def top_half(y, p):
    return np.mean(y[p > np.median(p)])


@pytest.mark.parametrize("sides", [{}, {"weight": "w"}, {"count": "n"}, {"cluster": "day"}])
def test_a_copy_of_a_built_in_metric_gets_its_figures(sides):
    result = evaluate(binary(1000), score=["p", "other"], metric=my_brier, **sides)
    own, built_in = (result.models[1].metrics[key] for key in ("my_brier", "brier"))
    assert own.value == pytest.approx(built_in.value)
    assert own.baseline == pytest.approx(built_in.baseline)
    assert own.low == pytest.approx(built_in.low, abs=0.4 * built_in.se)
    assert own.high == pytest.approx(built_in.high, abs=0.4 * built_in.se)
    assert own.verdict == built_in.verdict
    own, built_in = (difference(result, key) for key in ("my_brier", "brier"))
    assert own.low == pytest.approx(built_in.low, rel=0.1)
    assert own.high == pytest.approx(built_in.high, rel=0.1)
    assert own.conclusion == "worse"


def test_slices_periods_and_gates():
    table, gates = binary(600), ["top_half > 0.99 in every region", "top_half better than baseline"]
    result = evaluate(table, metric=top_half, by="region", date="day", period="quarter", gate=gates)
    piece, period = result.models[0].slices[0], result.models[0].periods[0]
    for found, rows in ((piece, table[table.region == piece.value]), (period, table[table.day < "2024-04"])):
        assert found.metrics["top_half"].value == pytest.approx(top_half(rows.y, rows.p))
    assert [gate.status for gate in result.gates] == ["fail", "pass"]
    assert "random order" in result.own_metrics[0].meaning


def test_a_function_that_breaks_ties_by_position_gets_the_rows_in_order_and_a_fair_baseline():
    def first_hundred(y, p):
        return y[np.argsort(-p, kind="stable")[:100]].mean()

    table = binary(1000).round(1).sort_values("y", ascending=False)[["y", "p"]]
    found = evaluate(table, metric=first_hundred).models[0].metrics["first_hundred"]
    assert found.value == first_hundred(table.y.to_numpy(), table.p.to_numpy())
    assert found.baseline == pytest.approx(table.y.mean(), abs=0.12)


@pytest.mark.slow
def test_the_functions_of_scikit_learn_work_on_each_task():
    table = regression(200)
    result = evaluate(table, metric=sk.median_absolute_error)
    assert values(result)["median_absolute_error"] == sk.median_absolute_error(table.y, table.pred)
    assert result.own_metrics[0].best == "low"
    table = multiclass(100)
    chances = table.filter(like="prob_")
    found = values(evaluate(table, metric=partial(sk.top_k_accuracy_score, k=3)))
    assert found["top_k_accuracy_score"] == sk.top_k_accuracy_score(table.y, chances, k=3)


def test_what_a_function_is_given():
    seen = []

    @evalreport.metric(best="high")
    def spy(outcome, output):
        seen.append((outcome[0].tolist(), output[0].tolist()))
        outcome[:] = outcome[0]  # which must not reach the rows
        return 1

    for source, options, expected in (
        (
            {"y": ["no", "yes"], "p": [2.0, 0.0]},
            {"score_kind": "logit"},
            (0, pytest.approx(0.8808, abs=1e-4)),
        ),
        ({"y": ["cat", "dog", "eel"], "pred": ["dog", "dog", "eel"]}, {}, ("cat", "dog")),
        ((np.array([[1, 1], [0, 1]]), np.array([[0.2, 0.9], [0.1, 0.4]])), {}, ([1, 1], [0.2, 0.9])),
    ):
        seen.clear()
        with_it, without = (values(evaluate(source, **options, metric=metric)) for metric in (spy, None))
        assert seen[0] == expected
        assert with_it == without | {"spy": 1}


def test_a_baseline_column_is_its_baseline_too():
    table = forecast(300)
    found = evaluate(table, prediction="q50", baseline="simple", metric=my_brier).models[0].metrics
    assert found["my_brier"].baseline == pytest.approx(found["mse"].baseline)


def test_an_unknown_direction_gives_no_verdict_and_passes_no_contest():
    def mean_output(y, p):
        return p.mean()

    rule = "other: mean_output not worse than pred"
    table = regression(300)
    table = table.assign(pred=table.pred - 5, other=table.pred + 5)
    result = evaluate(
        table.assign(y=table.y - table.y.mean() + table.pred.mean()),
        prediction=["pred", "other"],
        metric=mean_output,
        gate=rule,
    )
    assert result.models[0].metrics["mean_output"].verdict is None
    assert result.gates[0].status == "undefined"
    assert "best=" in result.gates[0].reason


@pytest.mark.slow
def test_runs_are_paired_and_a_wild_error_does_not_hide():
    table, options = binary(3000), {"metric": my_brier, "gate": "my_brier not worse than previous"}
    evaluate(table, metric=my_brier, output="then.json")
    result = evaluate(blurred(table, 0.45), **options, previous="then.json")
    own, built_in = (next(c for c in result.changes if c.metric == key) for key in ("my_brier", "brier"))
    assert own.paired
    assert result.gates[0].status == "fail"
    assert own.low == pytest.approx(built_in.low, rel=0.02)
    table = regression(500)
    evaluate(table, metric=my_brier, output="then.json")
    wild = table.assign(pred=table.pred.mask(table.index == 3, 1e6))
    assert evaluate(wild, **options, previous="then.json").gates[0].status == "fail"


def test_a_total_is_not_compared_with_that_of_more_rows():
    def total_error(y, p):
        return np.abs(y - p).sum()

    options = {"metric": total_error, "previous": "then.json", "gate": "total_error not worse than previous"}
    result = evaluate(regression(600), metric=total_error, output="then.json")
    assert answer(result, "total_error").answer == "Yes"
    assert evaluate(regression(600, seed=1), **options).gates[0].status == "pass"
    assert evaluate(regression(100), **options).gates[0].status == "undefined"


@pytest.mark.slow
def test_a_stored_result_renders_without_the_function():
    Path("project").mkdir()
    Path("project/own.py").write_text(
        'def Hits(y, p):\n    """Rows got right."""\n    return ((p > 0.5) == y).sum()\n', encoding="utf-8"
    )
    Path("project/review.toml").write_text('metric = "own.py:Hits"\ngate = "Hits > 10"\n', encoding="utf-8")
    result = evaluate(binary(200), config="project/review.toml", output="r.json")
    Path("project/own.py").unlink()
    assert Evaluation.load("r.json") == result
    assert result.run.options["metric"] == ["hits"]
    assert result.gates[0].status == "pass"
    assert "Rows got right." in Report(Evaluation.load("r.json")).to_markdown()


def test_the_same_rows_give_the_same_interval():
    first, second = (
        evaluate(multilabel(100), label="true_{class}", score="p_{class}", metric=my_brier) for _ in "ab"
    )
    assert first.models == second.models


def brier(y, p):
    return 0


@pytest.mark.parametrize(
    "options, message",
    [
        ({"metric": top_half, "engine": "stream"}, "the stream engine keeps only sums"),
        ({"metric": top_half, "weight": "w"}, "weights as sample_weight="),
        ({"metric": sk.dcg_score}, "dcg_score raised ValueError.* outputs such as 0"),
        ({"metric": np.subtract}, "must return one number"),
        ({"metric": lambda y, p: 1}, "functions with names"),
        ({"metric": brier}, "has a metric 'brier' already"),
        ({"metric": [top_half, top_half]}, "two functions called"),
        ({"metric": "top_half"}, "such as own.py:top_half"),
        ({"metric": "nowhere.py:f"}, "there is no file nowhere.py"),
        ({"metric": f"{__file__}:top_halve"}, "Did you mean 'top_half'"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(binary(100), **options)


@pytest.mark.parametrize("given", [sk.jaccard_score, "sklearn.metrics:jaccard_score"])
def test_a_metric_of_scikit_learn_gets_the_predicted_classes(given):
    table = binary(300)
    found = evaluate(table, metric=given, threshold=0.3).models[0].metrics["jaccard_score"]
    assert found.value == pytest.approx(sk.jaccard_score(table.y, table.p > 0.3))
