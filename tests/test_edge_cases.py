"""Inputs on which a metric's definition needs care."""

import math

import numpy as np
import pytest

from evalreport import InputError, evaluate
from tests.support import binary, codes, multiclass, regression, values


def test_an_example_small_enough_to_check_by_hand():
    result = evaluate({"y": [0, 0, 1, 0, 1], "p": [0.1, 0.4, 0.4, 0.7, 0.9]})
    found = values(result)
    assert found["roc_auc"] == pytest.approx(4.5 / 6)
    assert found["average_precision"] == pytest.approx((1 + 2 / 4) / 2)
    assert found["brier"] == pytest.approx((0.01 + 0.16 + 0.36 + 0.49 + 0.01) / 5)
    assert {measure.verdict for measure in result.models[0].metrics.values()} == {None}
    assert "few_events" in codes(result)


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_a_score_equal_to_the_threshold_is_not_flagged(precision):
    table = {"y": [0, 1, 1], "p": np.array([0.1, 0.1, 0.3], precision)}
    assert [row.tp + row.fp for row in evaluate(table, threshold=[0.1, 0.3]).models[0].thresholds] == [1, 0]


def test_one_class_leaves_ranking_undefined_and_losses_defined():
    found = evaluate({"y": [0] * 4, "p": [0.1, 0.2, 0.1, 0.2]}).models[0].metrics
    assert (found["roc_auc"].value, found["roc_auc"].reason) == (None, "only one class occurs")
    assert found["brier"].value == pytest.approx(0.025)


def test_constant_scores_give_one_bin_and_no_skill():
    result = evaluate(binary().assign(p=0.3))
    assert [row.rows for row in result.models[0].calibration] == [2000]
    assert values(result)["roc_auc"] == 0.5
    assert "no_better_than_baseline" in codes(result)


def test_a_heavy_tie_gets_one_bin_and_the_rest_are_divided():
    table = binary(1000)
    table.loc[:899, "p"] = 0
    rows = [row.rows for row in evaluate(table).models[0].calibration]
    assert (rows[0], len(rows), sum(rows)) == (900, 10, 1000)


def test_the_top_takes_a_tie_at_its_boundary_in_proportion():
    top = (
        evaluate({"y": [1, 1, 0, 0, 0, 0], "p": [0.9, 0.5, 0.5, 0.5, 0.5, 0.1]}, top=[3, "50%"]).models[0].top
    )
    assert [(row.rows, row.precision) for row in top] == [(3, 0.5), (3, 0.5)]


def test_a_certain_mistake_is_clipped_and_reported():
    result = evaluate({"y": [1, 0], "p": np.array([0, 0], np.float32)})
    assert values(result)["log_loss"] == pytest.approx(-math.log(2**-52) / 2)
    assert result.models[0].clipped_rows == 1
    assert "clipped_probabilities" in codes(result)


def test_scores_that_are_no_probabilities_only_rank():
    table = binary()
    result = evaluate(table.assign(p=table.p * 900 - 100))
    assert values(result)["roc_auc"] == values(evaluate(table))["roc_auc"]
    assert values(result)["log_loss"] is None
    assert [row.flagged_share for row in result.models[0].thresholds] == pytest.approx([0.1, 0.2, 0.3, 0.5])


def test_logits_rank_as_given_where_a_sigmoid_would_tie():
    assert values(evaluate({"y": [0, 1], "score": [40.5, 50.5]}, score_kind="logit"))["roc_auc"] == 1


def test_reversed_scores_are_reported_and_never_flipped():
    table = binary()
    result = evaluate(table.assign(p=1 - table.p))
    assert values(result)["roc_auc"] < 0.3
    assert "reversed_scores" in codes(result)


def test_a_class_without_rows_stays_visible():
    table = multiclass().query("y != 'bird'")
    bird = evaluate(table).models[0].classes[0]
    assert (bird.name, bird.support, bird.recall, bird.reason) == ("bird", 0, None, "the class has no rows")


def test_a_class_that_is_never_predicted_adds_a_precision_of_zero():
    result = evaluate({"y": list("aabbcc"), "pred": list("aabbbb")})
    assert values(result)["precision_macro"] == pytest.approx((1 + 0.5 + 0) / 3)
    assert "never_predicted" in codes(result)


def test_r2_on_a_constant_outcome_is_undefined():
    found = evaluate({"y": [0.1] * 3, "pred": [0.2, 0.1, 0.4]}, task="regression").models[0].metrics["r2"]
    assert (found.value, found.reason) == (None, "the outcome is constant")


def test_a_large_offset_costs_no_precision():
    table = regression()
    shifted = table.assign(y=table.y + 1e9, pred=table.pred + 1e9)
    assert values(evaluate(shifted)) == pytest.approx(values(evaluate(table)), rel=1e-6)


@pytest.mark.parametrize(
    "make, options",
    [
        (regression, {"positive": "1"}),
        (regression, {"threshold": 0.5}),
        (regression, {"score_kind": "logit"}),
        (multiclass, {"cost": 1, "value": 2}),
        (multiclass, {"baseline": 0.2}),
    ],
)
def test_an_option_that_does_not_fit_the_task_is_refused(make, options):
    with pytest.raises(InputError, match=f"applies to .* this one is {make.__name__}"):
        evaluate(make(), **options)


def test_metrics_that_order_models_alike_share_a_verdict():
    rng = np.random.default_rng(0)
    for _ in range(20):
        y = rng.lognormal(0, 1.5, 500)
        found = evaluate({"y": y, "pred": y * rng.lognormal(0, 0.3, 500)}).models[0].metrics
        assert found["mse"].verdict == found["rmse"].verdict == found["r2"].verdict
