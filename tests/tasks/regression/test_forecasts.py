import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics as sk

from evalreport import InputError, evaluate
from tests.support import QUANTILES, answer, binary, codes, difference, finding, forecast, regression, values

TABLE = forecast()
POINT = {"prediction": "q50", "baseline": "simple"}


def test_the_column_replaces_the_constant_in_verdicts_gates_and_slices():
    gates = ["mae < baseline", "mae better than baseline", "mae < baseline in every region", "no problems"]
    result = evaluate(TABLE, prediction="simple", baseline="q50", by="region", gate=gates)
    mae = result.models[0].metrics["mae"]
    assert mae.baseline == pytest.approx((TABLE.q50 - TABLE.y).abs().mean())
    assert mae.verdict == "worse"
    assert {gate.status for gate in result.gates} == {"fail"}
    assert "worse than the baseline “q50”" in finding(result, "no_better_than_baseline").text
    for piece in result.models[0].slices:
        rows = TABLE[TABLE.region == piece.value]
        assert piece.metrics["rmse"].baseline == pytest.approx(sk.root_mean_squared_error(rows.y, rows.q50))


def test_rows_without_a_baseline_count_for_neither():
    result = evaluate(TABLE.assign(simple=TABLE.simple.where(TABLE.index >= 7)), **POINT)
    assert result.data.rows_dropped == 7
    assert values(result) == pytest.approx(values(evaluate(TABLE[7:], **POINT)))


def test_a_zero_leaves_mape_undefined_and_wape_whole():
    found = evaluate(TABLE.assign(y=[0, *TABLE.y[1:]]), **POINT, gate="mape < 9")
    assert found.models[0].metrics["mape"].reason == "an outcome is zero"
    assert found.gates[0].status == "undefined"
    assert 0 < values(found)["wape"] < 1


def test_true_quantiles_of_skewed_outcomes_raise_nothing_but_their_tails():
    result = evaluate(TABLE, quantile={0.9: "q90", 0.1: "q10", 0.5: "q50"})
    assert codes(result) <= {"few_rows_dominate", "rough_intervals"}
    assert answer(result, "ranges that it gives").answer == "Yes"
    highest = result.models[0].quantiles[-1]
    assert highest.share_below == pytest.approx((TABLE.y <= TABLE.q90).mean())
    assert highest.pinball == pytest.approx(sk.mean_pinball_loss(TABLE.y, TABLE.q90, alpha=0.9))
    constants = [np.full(len(TABLE), TABLE.y.quantile(level)) for level in (0.1, 0.5, 0.9)]
    losses = [
        sk.mean_pinball_loss(TABLE.y, c, alpha=a) for c, a in zip(constants, (0.1, 0.5, 0.9), strict=True)
    ]
    assert result.models[0].metrics["pinball"].baseline == pytest.approx(np.mean(losses), rel=1e-4)


def test_true_quantiles_of_counts_are_not_blamed_for_ties():
    rng = np.random.default_rng(0)
    mean = rng.gamma(2, 0.4, 5000)
    quantiles = {f"q{level}": stats.poisson.ppf(level / 100, mean) for level in (10, 50, 90)}
    result = evaluate({"y": rng.poisson(mean)} | quantiles, quantile=QUANTILES)
    assert result.models[0].quantiles[0].share_below > 0.4
    assert "miscalibrated" not in codes(result)


def test_narrow_and_crossing_quantiles():
    narrow = TABLE.assign(q10=TABLE.q50 * 0.8, q90=TABLE.q50 * 1.2)
    result = evaluate(narrow, quantile=QUANTILES)
    assert finding(result, "miscalibrated").text.startswith("Its 80% range held only")
    assert [found.off for found in result.models[0].quantiles] == [True, False, True]
    crossed = evaluate(TABLE.assign(q90=TABLE.q90.mask(TABLE.index < 20, 0)), quantile=QUANTILES)
    assert "1.0% of the rows" in finding(crossed, "quantiles_cross").text


def test_a_mean_beside_bad_quantiles_is_still_free_of_bias():
    table = TABLE.assign(mean=TABLE.q50 * np.exp(0.125), q90=TABLE.q50)
    result = evaluate(table, prediction="mean", quantile=QUANTILES)
    assert [answer(result, words).tone == "bad" for words in ("right total", "ranges that it gives")] == [
        False,
        True,
    ]


def test_two_models_by_columns_or_by_tables():
    table = TABLE.assign(r10=TABLE.q10 / 2, r50=TABLE.q50, r90=TABLE.q90 * 2, key=TABLE.index)
    wide = evaluate(table, quantile=[*QUANTILES, "0.1=r10", "0.5=r50", "0.9=r90"])
    assert difference(wide, "pinball").conclusion == "worse"
    assert difference(wide, "mae").conclusion == "same"
    tables = {"q": table[["key", "y", "q10", "q50", "q90"]]}
    tables["r"] = tables["q"].assign(q10=table.r10, q90=table.r90)
    assert values(evaluate(tables, id="key", quantile=QUANTILES), 1) == values(wide, 1)


def test_the_error_at_each_step_ahead():
    table = TABLE.assign(q50=TABLE.q50.mask(TABLE.horizon > 25, 3 * TABLE.q50))
    result = evaluate(table, **POINT)
    errors = table[["q50", "simple"]].sub(table.y, axis=0).abs().groupby(table.horizon).mean()
    steps = result.models[0].horizons
    assert [step.horizon for step in steps] == list(range(1, 29))
    np.testing.assert_allclose([(step.mae.value, step.mae.baseline) for step in steps], errors)
    assert finding(result, "weak_horizon").text.endswith("at steps 26 to 28.")
    assert "weak_horizon" not in codes(evaluate(TABLE, **POINT))


def test_a_reference_and_pending_rows_keep_the_column():
    outcomes = TABLE[["y"]].assign(key=TABLE.index)[:1500]
    table = TABLE.drop(columns="y").assign(key=TABLE.index)
    result = evaluate(
        table, quantile=QUANTILES, baseline="simple", outcomes=outcomes, id="key", reference=forecast(seed=1)
    )
    assert result.data.rows_pending == 500
    assert values(result) == pytest.approx(
        values(evaluate(TABLE[:1500], quantile=QUANTILES, baseline="simple"))
    )


def test_without_a_flag_the_flag_is_named():
    named = regression().rename(columns={"other": "last_week"})
    assert "add --baseline last_week" in " ".join(evaluate(named).data.notes)
    assert "add --baseline" not in " ".join(evaluate(named, baseline="last_week").data.notes)
    with pytest.raises(InputError, match=r"median with --quantile 0.5"):
        evaluate(TABLE)


@pytest.mark.parametrize(
    "table, options, message",
    [
        (TABLE, {"quantile": "90=q90"}, "a level under 1"),
        (TABLE, {"quantile": [*QUANTILES, "0.9=q10"]}, "every level once for each model"),
        (TABLE.rename(columns={"q90": "pred_high"}), {"quantile": "0.9=pred_high"}, "no median"),
        (TABLE, {"prediction": "q50", "baseline": "simpel"}, "Did you mean 'simple'"),
        (TABLE, {"prediction": "q50", "baseline": "y", "label": "y"}, "both the outcome and the baseline"),
        (TABLE, {"prediction": "q50", "baseline": "region"}, "not a usable baseline"),
        (binary(50), {"baseline": "other"}, "first --score"),
    ],
)
def test_refusals(table, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(pd.DataFrame(table), **options)


def test_ranges_that_hold_only_on_average_are_found_out_by_slice():
    table = forecast(6000)
    width = np.where(table.region == "A", 0.25, 0.75)
    uneven = table.assign(q10=table.q50 * np.exp(-width), q90=table.q50 * np.exp(width))
    result = evaluate(uneven, quantile=QUANTILES, by="region")
    assert [piece.value for piece in result.models[0].slices if piece.weak] == ["A"]
    assert answer(result, "ranges").answer == "No"
    assert answer(evaluate(table, quantile=QUANTILES, by="region"), "ranges").answer == "Yes"


def test_ties_with_a_quantile_make_no_slice_weak():
    rng = np.random.default_rng(0)
    mean = rng.gamma(2, 0.4, 6000)
    columns = {f"q{level}": stats.poisson.ppf(level / 100, mean) for level in (10, 50, 90)}
    table = columns | {"y": rng.poisson(mean), "shop": rng.choice(list("ABCDEFGHIJKL"), 6000)}
    assert "weak_slice" not in codes(evaluate(table, quantile=QUANTILES, by="shop"))


@pytest.mark.parametrize("rows, place", [("day >= '2024-06'", "in 2024-06"), ("horizon == 6", "at step 6")])
def test_ranges_that_fail_in_a_period_or_at_a_step_are_not_said_to_hold(rows, place):
    table = forecast(12_000)
    is_narrow = table.eval(rows)
    width = np.where(is_narrow, 0.05, 0.5 * stats.norm.isf(max(0.1 - 0.4 * is_narrow.mean(), 0.02)))
    uneven = table.assign(q10=table.q50 * np.exp(-width), q90=table.q50 * np.exp(width))
    assert place in finding(evaluate(uneven, quantile=QUANTILES, date="day"), "miscalibrated").text
    assert "miscalibrated" not in codes(evaluate(table, quantile=QUANTILES, date="day"))


def test_the_slice_that_breaks_the_ranges_of_all_rows_is_named():
    table = forecast(6000)
    broken = table.assign(
        **{name: table[name].mask(table.region == "A", table.q50) for name in ("q10", "q90")}
    )
    slices = evaluate(broken, quantile=QUANTILES, by="region").models[0].slices
    assert [piece.value for piece in slices if piece.weak] == ["A"]


def test_a_surprise_that_a_week_shares_does_not_condemn_true_quantiles():
    rng = np.random.default_rng(0)
    week = rng.integers(0, 40, 12_000)
    y = 100 + math.sqrt(0.1) * rng.normal(size=40)[week] + math.sqrt(0.9) * rng.normal(size=len(week))
    mean = rng.normal(0, 3, len(week))
    table = {f"q{level}": mean + 100 + stats.norm.ppf(level / 100) for level in (10, 50, 90)}
    table |= {"y": mean + y, "day": np.datetime64("2024-01-01") + 7 * week}
    result = evaluate(table, quantile=QUANTILES, date="day", period="week")
    assert not [found for found in result.findings if "outside the range" in found.text]
