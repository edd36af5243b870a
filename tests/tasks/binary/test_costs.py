import numpy as np
import pytest

from evalreport import Report, evaluate
from tests.support import answer, binary, sigmoid


def test_costs_imply_the_operating_threshold_and_its_net_value():
    table = binary()
    model = evaluate(table, cost=0.3, value=1.5).models[0]
    flagged = table[table.p > 0.2]
    assert model.thresholds[0].threshold == model.decision.threshold == 0.2
    assert model.decision.net_value == pytest.approx(1.5 * flagged.y.sum() - 0.3 * len(flagged))
    assert model.decision.net_value_flag_all == pytest.approx(1.5 * table.y.sum() - 0.3 * 2000)
    assert [choice.threshold for choice in model.decision.other_costs] == [0.1, 0.4]


def test_miscalibrated_probabilities_get_a_best_observed_threshold():
    table = binary(20_000)
    result = evaluate(table.assign(p=sigmoid(np.log(table.p / (1 - table.p)) + 2)), cost=1, value=4)
    decision = result.models[0].decision
    assert decision.best_observed.threshold == pytest.approx(sigmoid(np.log(1 / 3) + 2), abs=0.07)
    assert decision.net_value < decision.cross_fitted_value < decision.best_observed.net_value
    assert "assumes calibration, which fails" in repr(Report(result).section("costs"))


@pytest.mark.slow
def test_cross_fitting_removes_the_flattery_of_choosing_on_the_same_rows():
    rng = np.random.default_rng(0)
    useless = ({"y": rng.random(200) < 0.25, "p": rng.random(200)} for _ in range(150))
    found = [evaluate(table, cost=1, value=4).models[0].decision for table in useless]
    assert np.mean([d.best_observed.net_value for d in found]) > 12
    assert abs(np.mean([d.cross_fitted_value for d in found])) < 4


def test_ranks_are_not_said_to_pay_on_a_gain_that_is_noise():
    table = binary(1500).assign(points=lambda t: t.p * 1000)
    assert answer(evaluate(table, score="points", cost=1, value=5), "pay").answer == "Probably"
    result = evaluate(table, score="points", cost=7.6, value=10)
    decision = result.models[0].decision
    assert decision.gain_low < 0 < decision.cross_fitted_value < decision.high
    assert answer(result, "pay").answer == "Cannot tell yet"


def test_ranks_that_earn_clearly_more_are_preferred_to_inflated_probabilities():
    table = binary(8000).assign(points=lambda t: t.p * 1000, inflated=lambda t: t.p**0.2)
    result = evaluate(table, score=["inflated", "points"], cost=2, value=10)
    assert result.recommendation.model == "points"


def test_the_answer_tells_of_a_given_threshold_that_loses_and_of_a_better_one():
    table = binary(8000).assign(inflated=lambda t: t.p**0.2)
    evidence = answer(evaluate(table, score="inflated", cost=5, value=10, threshold=0.1), "pay").evidence
    assert "the given threshold nets only -" in evidence
    assert "would gain about" in evidence
