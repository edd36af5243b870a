"""Values and standard errors against other implementations."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn import metrics as sk

from evalreport import evaluate
from tests.support import (
    QUANTILES,
    assert_close,
    binary,
    claims,
    forecast,
    graded,
    multiclass,
    multilabel,
    regression,
    retrieval,
    tied,
    values,
    weighted,
)
from tests.tasks.retrieval.support import ONE_SYSTEM, trec_eval, write_trec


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
        "mcc": sk.matthews_corrcoef(y, flagged, **by),
        "kappa": sk.cohen_kappa_score(y, flagged, **by),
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
        "accuracy_at_2": sk.top_k_accuracy_score(y, chances, k=2, **by),
        "balanced_accuracy": sk.balanced_accuracy_score(y, predicted, **by),
        "mcc": sk.matthews_corrcoef(y, predicted, **by),
        "kappa": sk.cohen_kappa_score(y, predicted, **by),
    } | {
        f"{name}_{how}": score(y, predicted, average=how, zero_division=0, **by)
        for name, score in scorers.items()
        for how in ("micro", "macro", "weighted")
    }


def gini_oracle(y, predicted, w):
    weight = np.ones(len(y)) if w is None else w
    sums = pd.DataFrame({"weight": weight, "outcome": weight * y}).groupby(np.asarray(predicted)).sum()
    curve = np.vstack([[0, 0], sums.cumsum() / sums.sum()])
    return 1 - 2 * sk.auc(*curve.T)


def regression_oracle(y, predicted, w):
    by, has_no_zero = {"sample_weight": w}, bool(y.all())
    has_deviances = y.min() >= 0 and predicted.min() > 0
    return {
        "mae": sk.mean_absolute_error(y, predicted, **by),
        "mse": sk.mean_squared_error(y, predicted, **by),
        "rmse": sk.root_mean_squared_error(y, predicted, **by),
        "r2": sk.r2_score(y, predicted, **by),
        "wape": np.average(abs(predicted - y), weights=w) / np.average(abs(y), weights=w),
        "mape": sk.mean_absolute_percentage_error(y, predicted, **by) if has_no_zero else None,
        "bias": np.average(predicted - y, weights=w),
        "poisson_deviance": sk.mean_poisson_deviance(y, predicted, **by) if has_deviances else None,
        "tweedie_deviance": sk.mean_tweedie_deviance(y, predicted, power=1.5, **by)
        if has_deviances
        else None,
        "gamma_deviance": sk.mean_gamma_deviance(y, predicted, **by)
        if has_deviances and has_no_zero
        else None,
        "observed_expected": np.average(y, weights=w) / np.average(predicted, weights=w)
        if y.min() >= 0
        else None,
        "gini": gini_oracle(y, predicted, w) if y.min() >= 0 else None,
    }


def forecast_oracle(table, w):
    by, columns = {"sample_weight": w}, {0.1: table.q10, 0.5: table.q50, 0.9: table.q90}
    point = regression_oracle(table.y, table.q50, w)
    return point | {
        "relative_mae": point["mae"] / sk.mean_absolute_error(table.y, table.simple, **by),
        "pinball": np.mean(
            [sk.mean_pinball_loss(table.y, q, alpha=level, **by) for level, q in columns.items()]
        ),
    }


def multilabel_oracle(has, chances, w):
    given, by = chances > 0.5, {"sample_weight": w}
    scorers = {"precision": sk.precision_score, "recall": sk.recall_score, "f1": sk.f1_score}

    def mean_over_tags(score, outputs):
        return np.mean([score(y, output, **by) for y, output in zip(has.T, outputs.T, strict=True)])

    return {
        "roc_auc_macro": sk.roc_auc_score(has, chances, **by),
        "average_precision_macro": sk.average_precision_score(has, chances, **by),
        "log_loss": mean_over_tags(sk.log_loss, chances),
        "brier": mean_over_tags(sk.brier_score_loss, chances),
        "balanced_accuracy_macro": mean_over_tags(sk.balanced_accuracy_score, given),
        "hamming_loss": sk.hamming_loss(has, given, **by),
        "subset_accuracy": sk.accuracy_score(has, given, **by),
    } | {
        f"{name}_{how}": score(has, given, average=how, zero_division=0, **by)
        for name, score in scorers.items()
        for how in ("micro", "macro", "weighted")
    }


def retrieval_oracle(table, w):
    """Every row of a query has the query's weight."""
    write_trec(table, table)
    by_query = None if w is None else pd.Series(w).groupby(table["query"]).first()
    return {key: np.average(scores, weights=by_query) for key, scores in trec_eval().items()}


def short_lists(rows):
    return retrieval(rows // 5, results=15)


def banded_claims(rows):
    return claims(rows).assign(pred=lambda t: t.pred.round(1) + 0.01)


OPTIONS = {
    short_lists: ONE_SYSTEM,
    graded: {"grade": "old"},
    banded_claims: {"label": "y", "prediction": "pred", "exposure": "years"},
    multiclass: {"k": 2},
    multilabel: {"label": "true_{class}", "score": "p_{class}"},
    forecast: {"quantile": QUANTILES, "baseline": "simple"},
}
MAKERS = [binary, tied, multiclass, regression, multilabel, forecast, short_lists, graded, banded_claims]


def oracle(table, w):
    if "p" in table:
        return binary_oracle(table.y.to_numpy(), table.p.to_numpy(), w)
    if "query" in table:
        return retrieval_oracle(table, w)
    if "old" in table:
        return {"mean_grade": np.average(table.old == "pass", weights=w)}
    if "q50" in table:
        return forecast_oracle(table, w)
    if "true_a" in table:
        return multilabel_oracle(
            table.filter(regex="^true_").to_numpy(), table.filter(regex="^p_").to_numpy(), w
        )
    if "years" in table:
        return regression_oracle(table.y / table.years, table.pred, table.years * (1 if w is None else w))
    if "pred" in table:
        return regression_oracle(table.y, table.pred, w)
    return multiclass_oracle(pd.factorize(table.y, sort=True)[0], table.filter(like="prob_").to_numpy(), w)


@weighted
@pytest.mark.parametrize("make", MAKERS)
@pytest.mark.parametrize("rows", [300, pytest.param(70_000, marks=pytest.mark.slow)])
def test_every_metric(make, weight, rows):
    table = make(rows)
    found = evaluate(table, weight=weight, **OPTIONS.get(make, {}))
    assert_close(values(found), oracle(table, weight and table.w.to_numpy()), 1e-7)


@pytest.mark.parametrize("make", MAKERS)
def test_every_standard_error_is_the_derivative_by_cluster(make):
    """Nudging each cluster's weight in the oracle gives the sandwich estimate by another route."""
    table, step = make(1500), 1e-5
    groups, w = table.region.unique(), table.w.to_numpy()
    unmoved = oracle(table, w)
    nudged = [oracle(table, w * (1 + step * (table.region == group).to_numpy())) for group in groups]
    found = evaluate(table, weight="w", cluster="region", **OPTIONS.get(make, {}))
    for key in [key for key, value in unmoved.items() if value is not None]:
        slopes = np.array([(moved[key] - unmoved[key]) / step for moved in nudged])
        expected = np.sqrt((slopes**2).sum() * len(groups) / (len(groups) - 1))
        assert found.models[0].metrics[key].se == pytest.approx(expected, rel=0.01), key
