"""Files on which the obvious conclusion is wrong."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from evalreport import Report, evaluate
from tests.support import (
    answer,
    binary,
    blurred,
    codes,
    difference,
    finding,
    first_screen,
    regression,
    sigmoid,
)


def shops(inside, seed=0):
    """The shop decides most of the risk. Within one, `p` follows the rest with this slope."""
    rng = np.random.default_rng(seed)
    shop, own = rng.integers(-1, 2, 6000), rng.normal(size=6000)
    y = rng.random(6000) < sigmoid(2.5 * shop + own)
    return pd.DataFrame(
        {"y": y, "shop": shop, "p": sigmoid(2.5 * shop + inside * own), "local": sigmoid(own)}
    )


def test_a_good_total_over_slices_that_are_all_reversed():
    result = evaluate(shops(-0.5), by="shop", gate="no problems")
    assert result.models[0].metrics["roc_auc"].verdict == "better"
    assert finding(result, "slices_disagree").severity == "problem"
    assert result.gates[0].status == "fail"
    assert all(piece.weak for piece in result.models[0].slices)
    assert answer(result, "every group?").tone == "bad"
    assert "slices_disagree" not in codes(evaluate(shops(1), by="shop"))


def test_a_good_total_over_slices_that_are_all_coin_tosses():
    table = blurred(shops(0), 0.7)
    assert finding(evaluate(table, by="shop"), "slices_disagree").severity == "warning"


def test_a_challenger_that_is_better_overall_and_worse_in_every_slice():
    result = evaluate(blurred(shops(0.3), 0.5), score=["local", "p"], by="shop")
    assert difference(result, "roc_auc").verdict == "better"
    assert "but within the slices of “shop” it is worse" in first_screen(result)
    assert answer(result, "better than “local”", model=1).tone == "mixed"


def test_none_found_needs_the_power_to_have_found_one():
    assert answer(evaluate(binary(20_000), by="region"), "every group?").answer == "No weakness found"
    assert answer(evaluate(binary(400), by="region"), "every group?").answer == "Cannot tell yet"
    assert answer(evaluate(binary(20_000), date="day"), "stable").answer == "No decay found"
    assert answer(evaluate(binary(300, seed=1), date="day"), "stable").answer == "Cannot tell yet"


def test_no_slice_of_a_useless_model_is_good_news():
    table = binary(20_000).assign(p=lambda t: np.roll(t.p, 1))
    assert answer(evaluate(table, by="region"), "every group?").tone != "good"


def narrowed(rows, spread=0.3):
    table, rng = binary(12_000), np.random.default_rng(1)
    chosen = rows(table)
    table.loc[chosen, "p"] = sigmoid(rng.normal(-1, spread, chosen.sum()))
    return table.assign(y=rng.random(len(table)) < table.p)


@pytest.mark.parametrize("as_ranks", [False, True])
def test_true_probabilities_over_a_narrow_range_are_no_weak_slice(as_ranks):
    table = narrowed(lambda t: t.region == "C")
    result = evaluate(table.assign(p=table.p * 900) if as_ranks else table, by="region")
    assert "weak_slice" not in codes(result)
    assert finding(result, "rows_look_alike").severity == "note"
    assert "mixed" in {row.tone for row in result.answers}


def test_a_score_that_is_stuck_is_an_outage_however_well_calibrated():
    assert "weak_slice" in codes(evaluate(narrowed(lambda t: t.region == "C", spread=0), by="region"))


def test_a_narrower_case_mix_explains_a_fall_over_time_and_does_not_excuse_it():
    found = finding(evaluate(narrowed(lambda t: t.day >= "2024-05"), date="day"), "ranking_dropped")
    assert found.severity == "problem"
    assert "narrower range" in found.text


def test_a_narrower_case_mix_explains_a_fall_between_runs_and_does_not_excuse_it():
    evaluate(binary(12_000).astype({"y": bool}), history="runs")
    result = evaluate(narrowed(lambda t: t.n > 0), history="runs", gate="no problems")
    assert "narrower range" in finding(result, "ranking_dropped").text
    assert result.gates[0].status == "fail"


def test_a_fall_with_the_same_range_of_scores_is_not_put_down_to_the_case_mix():
    table = binary(12_000)
    late = table.day >= "2024-05"
    table.loc[late, "p"] = np.roll(table.p[late], 1)
    assert "narrower range" not in finding(evaluate(table, date="day"), "ranking_dropped").text


def test_one_easy_group_does_not_make_the_others_weak():
    rng = np.random.default_rng(0)
    group = rng.choice(["easy", "usual"], 20_000, p=[0.09, 0.91])
    p = sigmoid(rng.normal(size=20_000) * np.where(group == "easy", 12, 2.6))
    result = evaluate({"y": rng.random(20_000) < p, "p": p, "group": group}, by="group")
    assert codes(result) & {"weak_slice", "rows_look_alike"} == set()


@pytest.mark.parametrize("blur, is_kept_out", [(1.5, False), (90, True)])
def test_rows_are_kept_out_of_decisions_only_where_the_model_shows_no_skill(blur, is_kept_out):
    table = binary(12_000)
    table["p"] = table.p.mask(table.region == "C", blurred(table, blur).p)
    advice = finding(evaluate(table, by="region"), "weak_slice").next_step
    assert ("out of automatic decisions" in advice) == is_kept_out


@pytest.mark.parametrize("factor, severity", [(0.5, "problem"), (0.8, "warning")])
def test_probabilities_far_from_the_true_risk_are_a_problem(factor, severity):
    result = evaluate(binary(8000).assign(p=lambda t: t.p * factor))
    assert finding(result, "miscalibrated").severity == severity


def test_narrow_scores_do_not_excuse_a_slice_that_is_also_reversed():
    table = narrowed(lambda t: t.region == "C", spread=0.5)
    table.loc[table.region == "C", "p"] = sigmoid(-2 - np.log(table.p / (1 - table.p)))
    assert [piece.value for piece in evaluate(table, by="region").models[0].slices if piece.weak] == ["C"]


def test_larger_errors_on_larger_amounts_are_explained():
    table = regression(6000)
    table.loc[table.region == "A", ["y", "pred"]] *= 10
    assert "so does the error of a constant guess" in repr(
        Report(evaluate(table, by="region")).section("slices")
    )


def shocked(shocks):
    table, rng = binary(12_000), np.random.default_rng(1)
    day = pd.factorize(table.day, sort=True)[0]
    return table.assign(y=rng.random(12_000) < sigmoid(np.log(table.p / (1 - table.p)) + shocks[day]))


def test_days_that_share_a_shock_are_told_from_a_level_that_moved():
    daily = evaluate(shocked(np.random.default_rng(2).normal(0, 0.7, 182)), date="day")
    assert "--cluster day" in finding(daily, "dependent_rows").next_step
    assert "base_rate_shift" not in codes(daily)
    moved = codes(evaluate(shocked(1.5 * (np.arange(182) > 90)), date="day"))
    assert "dependent_rows" not in moved
    assert "base_rate_shift" in moved


def test_average_precision_with_few_heavy_negatives():
    rng = np.random.default_rng(0)

    def sample(positives, negatives, weight):
        score = np.append(rng.normal(1.8, 1, positives), rng.normal(0, 1, negatives))
        y = np.repeat([1, 0], [positives, negatives])
        return {"y": y, "score": score, "w": np.where(y, 1, weight)}

    large = sample(40_000, 200_000, 10)
    truth = average_precision_score(large["y"], large["score"], sample_weight=large["w"])
    results = [evaluate(sample(200, 100, 100), weight="w") for _ in range(20)]
    measures = [result.models[0].metrics["average_precision"] for result in results]
    assert sum(measure.low <= truth <= measure.high for measure in measures) >= 18
    assert sum("heavy_negatives" in codes(result) for result in results) >= 15


def test_the_true_mean_of_a_skewed_amount_is_not_condemned():
    rng = np.random.default_rng(0)
    mean = np.exp(rng.normal(3, 0.3, 20_000))
    result = evaluate({"y": mean * rng.gamma(0.4, 2.5, 20_000), "pred": mean}, gate="no problems")
    assert result.models[0].metrics["mae"].verdict == "worse"
    assert result.gates[0].status == "pass"
    assert "right on average" in finding(result, "suits_one_loss").text
