"""Counts and costs, whose predictions are added up."""

import numpy as np
import pytest

from evalreport import InputError, Report, evaluate
from tests.support import answer, claims, codes, difference, finding, regression, values

RATES = {"label": "y", "prediction": "pred", "exposure": "years"}


def costs(rows=20_000):
    return claims(rows).assign(premium=lambda t: 500 * t.pred * t.years)


@pytest.mark.parametrize(
    "table, options, headline",
    [
        (claims(), RATES, "poisson_deviance"),
        (
            claims().assign(pred=lambda t: t.pred * t.years),
            {"label": "y", "prediction": "pred"},
            "poisson_deviance",
        ),
        (costs(), {"label": "cost", "prediction": "premium"}, "tweedie_deviance"),
        (claims().assign(pred=lambda t: t.pred.round(1)), RATES, "rmse"),
        (regression(), {}, "mae"),
        (regression(), {"rank_by": "gamma_deviance"}, "gamma_deviance"),
    ],
)
def test_the_headline_follows_the_outcome(table, options, headline):
    assert evaluate(table, task="regression", **options).headline == headline


def test_the_true_mean_of_a_mostly_zero_amount_is_not_blamed():
    result = evaluate(
        costs(), label="cost", prediction="premium", by="region", date="day", gate="no problems"
    )
    assert result.models[0].metrics["mae"].verdict == "worse"
    assert result.gates[0].status == "pass"
    assert {found.code for found in result.findings if found.severity != "note"} == set()


def test_a_shuffled_tariff_has_no_skill():
    table = claims().assign(pred=lambda t: np.roll(t.pred, 1))
    assert finding(evaluate(table, **RATES), "no_better_than_baseline").severity == "problem"


def test_a_tariff_that_is_cut_in_half_is_worse_although_mae_prefers_it():
    table = costs().assign(half=lambda t: t.premium / 2)
    result = evaluate(table, label="cost", prediction=["premium", "half"])
    assert values(result, 1)["mae"] < values(result, 0)["mae"]
    assert difference(result, "tweedie_deviance").conclusion == "worse"
    assert answer(result, "better than “premium”", model=1).tone == "bad"


def test_a_premium_at_half_the_claims_is_a_problem():
    table = costs().assign(premium=lambda t: t.premium / 2)
    result = evaluate(table, label="cost", prediction="premium", gate="no problems")
    assert finding(result, "miscalibrated").severity == "problem"
    assert result.gates[0].status == "fail"


def test_a_slice_that_is_priced_too_low_is_weak():
    table = claims(20_000).assign(pred=lambda t: t.pred.mask(t.region == "C", t.pred / 2))
    slices = evaluate(table, by="region", **RATES).models[0].slices
    assert [piece.value for piece in slices if piece.weak] == ["C"]


def test_a_slice_whose_claims_never_arrived_is_weak():
    table = claims().assign(y=lambda t: t.y.mask(t.region == "C", 0))
    slices = evaluate(table, by="region", **RATES).models[0].slices
    assert [piece.value for piece in slices if piece.weak] == ["C"]


def test_a_riskier_month_is_no_decay():
    table, rng = claims(20_000), np.random.default_rng(1)
    table["pred"] *= np.where(table.day >= "2024-05", 2, 1)
    table["y"] = rng.poisson(table.pred * table.years)
    assert "ranking_dropped" not in codes(evaluate(table, date="day", **RATES))


def test_the_lorenz_curve_has_the_area_of_gini():
    model = evaluate(claims(), **RATES).models[0]
    weight, outcome = np.array([(point.weight_share, point.outcome_share) for point in model.lorenz]).T
    assert 1 - 2 * np.trapezoid(outcome, weight) == pytest.approx(model.metrics["gini"].value, abs=0.005)


def test_in_the_double_lift_the_true_rate_stays_nearer_to_what_was_observed():
    result = evaluate(claims(20_000), **RATES | {"prediction": ["other", "pred"]})
    bins = result.models[1].double_lift
    ratios = [row.predicted / row.reference for row in bins]
    assert sum(row.rows for row in bins) == 20_000
    assert ratios == sorted(ratios)
    assert all(
        abs(row.predicted - row.observed.value) < abs(row.reference - row.observed.value)
        for row in (bins[0], bins[-1])
    )
    assert "Double lift: pred and other" in Report(result).to_markdown()


def test_a_negative_outcome_rules_the_deviances_out():
    found = evaluate(regression().assign(y=lambda t: t.y - 50)).models[0].metrics["poisson_deviance"]
    assert found.reason == "an outcome is negative"


def test_rates_are_not_compared_with_totals():
    evaluate(claims(), label="y", prediction="pred", task="regression", output="then.json")
    result = evaluate(claims(seed=1), previous="then.json", gate="gini not worse than previous", **RATES)
    assert result.gates[0].status == "undefined"


@pytest.mark.parametrize(
    "change, options, message",
    [
        ({"years": lambda t: t.years.mask(t.y > 1, 0)}, {}, "an outcome but no exposure"),
        ({"years": lambda t: -t.years}, {}, "must be zero or more"),
        ({}, {"exposure": "y"}, "both the outcome and the exposure"),
        ({}, {"quantile": "0.9=other"}, "quantiles of the total"),
        ({}, {"task": "binary"}, "--exposure applies to regression"),
    ],
)
def test_refusals(change, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(claims(2000).assign(**change), **RATES | options)
