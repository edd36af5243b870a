import numpy as np
import pytest

from evalreport import evaluate
from tests.support import regression, values


def test_r2_on_a_constant_outcome_is_undefined():
    found = evaluate({"y": [0.1] * 3, "pred": [0.2, 0.1, 0.4]}, task="regression").models[0].metrics["r2"]
    assert found.value is None
    assert found.reason == "the outcome is constant"


@pytest.mark.parametrize("key", ["mae", "mse", "rmse", "r2", "bias"])
def test_a_large_offset_costs_no_precision(key):
    table = regression()
    shifted = table.assign(y=table.y + 1e9, pred=table.pred + 1e9)
    assert values(evaluate(shifted))[key] == pytest.approx(values(evaluate(table))[key], rel=1e-6)


def test_metrics_that_order_models_alike_share_a_verdict():
    rng = np.random.default_rng(0)
    for _ in range(20):
        y = rng.lognormal(0, 1.5, 500)
        found = evaluate({"y": y, "pred": y * rng.lognormal(0, 0.3, 500)}).models[0].metrics
        assert found["mse"].verdict == found["rmse"].verdict == found["r2"].verdict
