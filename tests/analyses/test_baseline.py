import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as sk

from evalreport import evaluate
from tests.support import binary, codes, regression


@pytest.mark.parametrize("given", [None, 0.4])
def test_binary_baselines_are_a_constant_scored_the_same_way(given):
    table = binary()
    found, constant = (
        evaluate(table, baseline=given).models[0].metrics,
        [given or table.y.mean()] * len(table),
    )
    assert found["log_loss"].baseline == pytest.approx(sk.log_loss(table.y, constant))
    assert found["brier"].baseline == pytest.approx(sk.brier_score_loss(table.y, constant))
    assert found["average_precision"].baseline == pytest.approx(table.y.mean())
    assert found["accuracy"].baseline == pytest.approx(1 - table.y.mean())


def test_regression_baselines_and_error_quantiles():
    table = regression()
    model = evaluate(table).models[0]
    assert model.metrics["mae"].baseline == pytest.approx((table.y - table.y.median()).abs().mean())
    assert model.metrics["rmse"].baseline == pytest.approx(table.y.std(ddof=0))
    for found in model.error_quantiles:
        assert found.within == np.quantile((table.y - table.pred).abs(), found.share, method="inverted_cdf")


def test_accuracy_near_the_base_rate():
    table = binary(5000)
    assert "accuracy_is_base_rate" not in codes(evaluate(table))
    assert "accuracy_is_base_rate" in codes(evaluate(pd.concat([table, *[table[table.y == 0]] * 5])))
