import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk
from sklearn.isotonic import IsotonicRegression
from statsmodels.stats.proportion import proportion_confint

from evalreport import evaluate
from tests.support import binary, codes, multiclass, regression, sigmoid


@pytest.mark.parametrize("rows", [95, 1003, 2000])
def test_calibration_bins_are_those_of_qcut_with_wilson_intervals(rows):
    table = binary(rows)
    bins = evaluate(table).models[0].calibration
    for found, (_, part) in zip(bins, table.groupby(pd.qcut(table.p, 10), observed=True), strict=True):
        assert found.rows == pytest.approx(len(part))
        assert found.mean_predicted == pytest.approx(part.p.mean())
        expected = part.y.mean(), *proportion_confint(part.y.sum(), len(part), method="wilson")
        assert (found.observed_rate, found.low, found.high) == pytest.approx(expected, abs=1e-9)


def test_brier_parts_come_from_an_isotonic_fit():
    table = binary()
    parts = evaluate(table).models[0].brier_parts
    best = sk.brier_score_loss(table.y, IsotonicRegression().fit_transform(table.p, table.y))
    assert parts.miscalibration == pytest.approx(sk.brier_score_loss(table.y, table.p) - best)
    assert parts.uncertainty - parts.discrimination == pytest.approx(best)


def test_a_heavy_tie_gets_one_bin_and_the_rest_are_divided():
    table = binary(1000)
    table.loc[:899, "p"] = 0
    rows = [row.rows for row in evaluate(table).models[0].calibration]
    assert rows[0] == 900
    assert len(rows) == 10
    assert sum(rows) == 1000


@pytest.mark.slow
def test_planted_miscalibration():
    for seed in range(10):
        two, many, amounts = (make(3000, seed) for make in (binary, multiclass, regression))
        log_odds, sharp = np.log(two.p / (1 - two.p)), many.filter(like="prob_") ** 2
        for table in (
            two.assign(p=sigmoid(log_odds + 0.6)),
            two.assign(p=sigmoid(1.7 * log_odds)),
            many.assign(**sharp.div(sharp.sum(axis=1), axis=0)),
            amounts.assign(pred=amounts.pred + 2),
        ):
            assert "miscalibrated" in codes(evaluate(table))


def test_a_fault_that_is_certain_but_tiny_is_no_finding():
    table = binary(600_000)
    result = evaluate(table.assign(p=table.p * 0.97))
    assert result.models[0].metrics["observed_expected"].low > 1
    assert not codes(result)


def test_the_smooth_curve_follows_a_bend_that_a_slope_would_miss():
    table = binary(40_000)
    bent = np.where(table.p < 0.3, table.p, 0.3 + (table.p - 0.3) / 2)
    for point in evaluate(table.assign(p=bent)).models[0].smooth_calibration:
        truth = max(point.predicted, 2 * point.predicted - 0.3)
        assert point.observed == pytest.approx(truth, abs=0.04)
        assert point.low < point.observed < point.high
