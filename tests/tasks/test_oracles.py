"""Values and standard errors against other implementations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn import metrics as sk

from evalreport import evaluate
from tests.support import assert_close, binary, multiclass, regression, tied, values, weighted


def binary_oracle(y, p, w, threshold=0.5):
    flagged, by = p > threshold, {"sample_weight": w}
    log_odds, family = np.log(p / (1 - p)), {"family": sm.families.Binomial(), "var_weights": w}
    false_positive_rate, recall, _ = sk.roc_curve(y, p, **by)
    return {
        "roc_auc": sk.roc_auc_score(y, p, **by),
        "average_precision": sk.average_precision_score(y, p, **by),
        "gini": 2 * sk.roc_auc_score(y, p, **by) - 1,
        "ks": max(recall - false_positive_rate),
        "log_loss": sk.log_loss(y, p, **by),
        "brier": sk.brier_score_loss(y, p, **by),
        "accuracy": sk.accuracy_score(y, flagged, **by),
        "balanced_accuracy": sk.balanced_accuracy_score(y, flagged, **by),
        "precision": sk.precision_score(y, flagged, **by),
        "recall": sk.recall_score(y, flagged, **by),
        "specificity": sk.recall_score(y, flagged, pos_label=0, **by),
        "f1": sk.f1_score(y, flagged, **by),
        "calibration_slope": sm.GLM(y, sm.add_constant(log_odds), **family).fit().params[1],
        "calibration_intercept": sm.GLM(y, np.ones(len(y)), offset=log_odds, **family).fit().params[0],
        "observed_expected": np.average(y, weights=w) / np.average(p, weights=w),
    }


def multiclass_oracle(y, chances, w):
    predicted, by = chances.argmax(axis=1), {"sample_weight": w}
    scorers = {"precision": sk.precision_score, "recall": sk.recall_score, "f1": sk.f1_score}
    return {
        "roc_auc": sk.roc_auc_score(y, chances, multi_class="ovr", **by),
        "log_loss": sk.log_loss(y, chances, **by),
        "brier": sk.brier_score_loss(y, chances, **by),
        "accuracy": sk.accuracy_score(y, predicted, **by),
        "balanced_accuracy": sk.balanced_accuracy_score(y, predicted, **by),
        "mcc": sk.matthews_corrcoef(y, predicted, **by),
    } | {
        f"{name}_{how}": score(y, predicted, average=how, zero_division=0, **by)
        for name, score in scorers.items()
        for how in ("micro", "macro", "weighted")
    }


def regression_oracle(y, predicted, w):
    by = {"sample_weight": w}
    return {
        "mae": sk.mean_absolute_error(y, predicted, **by),
        "mse": sk.mean_squared_error(y, predicted, **by),
        "rmse": sk.root_mean_squared_error(y, predicted, **by),
        "r2": sk.r2_score(y, predicted, **by),
        "bias": np.average(predicted - y, weights=w),
    }


def oracle(table, w):
    if "p" in table:
        return binary_oracle(table.y.to_numpy(), table.p.to_numpy(), w)
    if "pred" in table:
        return regression_oracle(table.y, table.pred, w)
    return multiclass_oracle(pd.factorize(table.y, sort=True)[0], table.filter(like="prob_").to_numpy(), w)


@weighted
@pytest.mark.parametrize("make", [binary, tied, multiclass, regression])
@pytest.mark.parametrize("rows", [300, 70_000])
def test_every_metric(make, weight, rows):
    table = make(rows)
    assert_close(values(evaluate(table, weight=weight)), oracle(table, weight and table.w.to_numpy()), 1e-7)


@pytest.mark.parametrize("make", [binary, tied, multiclass, regression])
def test_every_standard_error_is_the_derivative_by_cluster(make):
    """Nudging each cluster's weight in the oracle gives the sandwich estimate by another route."""
    table, step = make(1500), 1e-5
    groups, w = table.region.unique(), table.w.to_numpy()
    nudged = [
        [oracle(table, w * (1 + s * (table.region == g).to_numpy())) for s in (step, -step)] for g in groups
    ]
    for key, measure in evaluate(table, weight="w", cluster="region").models[0].metrics.items():
        slopes = np.array([(up[key] - down[key]) / (2 * step) for up, down in nudged])
        expected = np.sqrt((slopes**2).sum() * len(groups) / (len(groups) - 1))
        assert measure.se == pytest.approx(expected, rel=0.01), key
