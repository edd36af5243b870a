"""The risk by a horizon, where some rows were lost before it."""

import numpy as np
import pytest
from sksurv.metrics import brier_score, cumulative_dynamic_auc
from sksurv.nonparametric import kaplan_meier_estimator
from sksurv.util import Surv

from evalreport import InputError, evaluate
from tests.support import assert_close, codes, finding, patients, values

BY_FIVE = {"label": "event", "score": "p", "time": "time", "horizon": 5}


def kaplan_meier_risk(table):
    times, survival = kaplan_meier_estimator(table.event == 1, table.time)
    return 1 - survival[times <= 5][-1]


def test_the_values_are_those_of_scikit_survival():
    table = patients()
    outcomes, found = Surv.from_arrays(table.event == 1, table.time), values(evaluate(table, **BY_FIVE))
    assert found["roc_auc"] == pytest.approx(cumulative_dynamic_auc(outcomes, outcomes, table.p, 5)[1])
    assert found["brier"] == pytest.approx(brier_score(outcomes, outcomes, 1 - table.p, 5)[1][0])


@pytest.mark.parametrize("rounded", [False, True])
def test_the_base_rate_is_the_kaplan_meier_risk_even_with_tied_times(rounded):
    table = patients().assign(time=lambda t: np.ceil(t.time) if rounded else t.time)
    assert evaluate(table, **BY_FIVE).data.outcome.value == pytest.approx(kaplan_meier_risk(table))


def test_a_true_risk_is_not_told_to_recalibrate():
    result = evaluate(patients(10_000), **BY_FIVE)
    assert codes(result) == set()
    assert not result.models[0].recalibration.recommended


def test_a_risk_that_took_the_lost_rows_for_healthy_is_miscalibrated():
    assert "miscalibrated" in codes(evaluate(patients(10_000).assign(p=lambda t: 0.8 * t.p), **BY_FIVE))


def test_without_lost_rows_it_is_the_plain_review():
    table = patients().query("event == 1 or time >= 5")
    plain = {"y": (table.event == 1) & (table.time <= 5), "p": table.p}
    assert_close(values(evaluate(table, **BY_FIVE)), values(evaluate(plain)))


def shorter(table, where, until):
    end = np.where(where, np.random.default_rng(1).uniform(0, until, len(table)), np.inf)
    return table.assign(event=table.event * (table.time < end), time=np.minimum(table.time, end))


def test_each_slice_is_weighted_by_its_own_follow_up():
    table = patients(12_000)
    table = shorter(table, table.region == "C", 7)
    result = evaluate(table, by="region", **BY_FIVE)
    piece = next(piece for piece in result.models[0].slices if piece.value == "C")
    assert piece.observed_rate == pytest.approx(kaplan_meier_risk(table[table.region == "C"]))
    assert "weak_slice" not in codes(result)


def test_a_period_that_nobody_was_followed_through_has_no_figures():
    table = patients(6000)
    result = evaluate(shorter(table, table.day >= "2024-06", 3), date="day", **BY_FIVE)
    assert result.models[0].periods[-1].reason == "too few rows were followed up to the horizon"
    assert "base_rate_shift" not in codes(result)


def test_follow_up_that_depends_on_the_risk_is_reported():
    table = patients(6000)
    result = evaluate(shorter(table, table.p > 0.4, 6), **BY_FIVE)
    assert "shorter for the highest third" in finding(result, "uneven_follow_up").text


def test_another_horizon_is_not_compared():
    evaluate(patients(), **BY_FIVE | {"horizon": 3}, output="then.json")
    gate = evaluate(
        patients(seed=1), previous="then.json", gate="roc_auc not worse than previous", **BY_FIVE
    ).gates[0]
    assert gate.status == "undefined"
    assert "a horizon of 3" in gate.reason


def test_the_time_may_come_with_the_outcomes():
    table = patients().reset_index()
    joined = evaluate(
        table[["index", "p"]], outcomes=table[["index", "event", "time"]], id="index", **BY_FIVE
    )
    assert_close(values(joined), values(evaluate(table, **BY_FIVE)))


@pytest.mark.parametrize(
    "change, options, message",
    [
        ({}, {"horizon": 1825}, "Check that --horizon is in the units of 'time'"),
        ({}, {"horizon": None}, "--time and --horizon go together"),
        ({"event": lambda t: t.event * t.n}, {}, "competing"),
        ({"time": lambda t: t.time - 1}, {}, "must be zero or more"),
        ({}, {"explore": "region"}, "cannot be used with --time"),
        ({}, {"by": "time"}, "no other role than --time"),
        ({"censored": lambda t: 1 - t.event}, {"label": "censored"}, "Say which with --positive"),
    ],
)
def test_refusals(change, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(patients(500).assign(**change), **BY_FIVE | options)
