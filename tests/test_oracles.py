"""Values and standard errors against other implementations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn import metrics as sk
from sklearn.isotonic import IsotonicRegression
from statsmodels.stats.proportion import proportion_confint

from evalreport import evaluate
from tests.support import assert_close, binary, multiclass, regression, values

weighted = pytest.mark.parametrize("weight", [None, "w"])


def binary_oracle(y, p, w, threshold=0.5):
    flagged, by = p > threshold, {"sample_weight": w}
    log_odds, family = np.log(p / (1 - p)), {"family": sm.families.Binomial(), "var_weights": w}
    return {
        "roc_auc": sk.roc_auc_score(y, p, **by),
        "average_precision": sk.average_precision_score(y, p, **by),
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


def tied(rows=2000):
    table = binary(rows)
    return table.assign(p=table.p.round(1).clip(0.02, 0.98))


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


def placements(y, score):
    wins = (np.sign(score[y == 1, None] - score[y == 0]) + 1) / 2
    return wins.mean(axis=1), wins.mean(axis=0)


def delong_error(positive, negative):
    return np.sqrt(positive.var(ddof=1) / len(positive) + negative.var(ddof=1) / len(negative))


def test_delong_alone_and_paired():
    table = tied(400)
    result = evaluate(table, score=["p", "other"])
    first, second = (placements(table.y.to_numpy(), table[name].to_numpy()) for name in ("p", "other"))
    assert result.models[0].metrics["roc_auc"].se == pytest.approx(delong_error(*first))
    gap, error = second[0].mean() - first[0].mean(), delong_error(second[0] - first[0], second[1] - first[1])
    found = next(c for c in result.comparisons if c.metric == "roc_auc")
    assert (found.difference, found.p_value) == pytest.approx((gap, 2 * stats.norm.sf(abs(gap / error))))


@pytest.mark.parametrize("rows", [95, 1003, 2000])
def test_calibration_bins_are_those_of_qcut_with_wilson_intervals(rows):
    table = binary(rows)
    bins = evaluate(table).models[0].calibration
    for found, (_, part) in zip(bins, table.groupby(pd.qcut(table.p, 10), observed=True), strict=True):
        assert (found.rows, found.mean_predicted) == pytest.approx((len(part), part.p.mean()))
        expected = part.y.mean(), *proportion_confint(part.y.sum(), len(part), method="wilson")
        assert (found.observed_rate, found.low, found.high) == pytest.approx(expected, abs=1e-9)


@weighted
def test_threshold_table(weight):
    table = tied()
    for row in evaluate(table, weight=weight).models[0].thresholds:
        matrix = sk.confusion_matrix(table.y, table.p > row.threshold, sample_weight=weight and table.w)
        assert (row.tn, row.fp, row.fn, row.tp) == pytest.approx(tuple(matrix.ravel()))
        odds = row.threshold / (1 - row.threshold)
        assert row.net_benefit == pytest.approx((matrix[1, 1] - matrix[0, 1] * odds) / matrix.sum())


@weighted
def test_each_class(weight):
    table = multiclass()
    predicted = table.filter(like="prob_").idxmax(axis=1).str.removeprefix("prob_")
    expected = sk.precision_recall_fscore_support(table.y, predicted, sample_weight=weight and table.w)
    found = [
        (c.precision, c.recall, c.f1, c.support) for c in evaluate(table, weight=weight).models[0].classes
    ]
    np.testing.assert_allclose(found, np.transpose(expected))


def test_brier_parts_come_from_an_isotonic_fit():
    table = binary()
    parts = evaluate(table).models[0].brier_parts
    best = sk.brier_score_loss(table.y, IsotonicRegression().fit_transform(table.p, table.y))
    assert parts.miscalibration == pytest.approx(sk.brier_score_loss(table.y, table.p) - best)
    assert parts.uncertainty - parts.discrimination == pytest.approx(best)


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
