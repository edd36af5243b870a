"""The metrics of amounts, in the report's order."""

import math

import numpy as np

from evalreport.core.metric import NOT_NEGATIVE, UNBOUNDED, Metric
from evalreport.stats import estimators, intervals
from evalreport.stats.rows import Array, View
from evalreport.stats.summary import Estimate, Summary, Undefined
from evalreport.tasks.regression.reading import BASELINE

MAE = Metric(
    key="mae",
    name="MAE",
    also="mean absolute error",
    meaning="The average miss, in the outcome's units.",
    needs="numbers",
    estimate=estimators.mean_of(estimators.absolute_error),
    terms=(estimators.absolute_error,),
    interval=intervals.skewed,
    limits=NOT_NEGATIVE,
    in_units=True,
    best="low",
    baseline="median",
    in_comparisons=True,
)
RMSE = Metric(
    key="rmse",
    name="RMSE",
    also="root mean squared error",
    meaning="The typical miss when large misses count for more, in the outcome's units.",
    needs="numbers",
    estimate=estimators.rmse,
    terms=(estimators.squared_error,),
    interval=intervals.root,
    limits=NOT_NEGATIVE,
    in_units=True,
    best="low",
    in_comparisons=True,
)
MSE = Metric(
    key="mse",
    name="MSE",
    also="mean squared error",
    meaning="The square of RMSE.",
    needs="numbers",
    estimate=estimators.mean_of(estimators.squared_error),
    terms=(estimators.squared_error,),
    interval=intervals.skewed,
    limits=NOT_NEGATIVE,
    in_units=True,
    best="low",
    judged_as="rmse",
)
R2 = Metric(
    key="r2",
    name="R²",
    also="coefficient of determination",
    meaning="The share of the outcome's variance that the predictions account for.",
    needs="numbers",
    estimate=estimators.r2,
    terms=(estimators.squared_error,),
    interval=intervals.r2,
    limits=(-math.inf, 1.0),
    judged_as="rmse",
    in_comparisons=True,
)
BIAS = Metric(
    key="bias",
    name="Bias",
    also="mean error",
    meaning="Prediction minus outcome, on average. Over 0 the predictions run high.",
    needs="numbers",
    estimate=estimators.mean_of(estimators.error),
    terms=(estimators.error,),
    interval=intervals.student,
    limits=UNBOUNDED,
    in_units=True,
    best=0.0,
)


def _size(view: View) -> Array:
    return np.asarray(np.abs(view.y))


def _is_zero(view: View) -> Array:
    return np.asarray(view.once(_size) < 1e-30)


def _percentage_error(view: View) -> Array:
    return np.asarray(view.once(estimators.absolute_error) / np.maximum(view.once(_size), 1e-30))


def _mape(summary: Summary) -> Estimate:
    if summary.sums[_is_zero]:
        raise Undefined("an outcome is zero")
    return estimators.mean_of(_percentage_error)(summary)


def baseline_error(view: View) -> Array:
    """The size of the error of the column of --baseline."""
    return np.asarray(np.abs(view.rows.extras[BASELINE] - view.y))


WAPE = Metric(
    key="wape",
    name="WAPE",
    also="weighted absolute percentage error",
    meaning="All the misses together, as a share of all the outcomes.",
    needs="numbers",
    estimate=estimators.ratio_of(estimators.absolute_error, _size, "every outcome is zero"),
    terms=(estimators.absolute_error, _size),
    interval=intervals.skewed,
    limits=NOT_NEGATIVE,
    best="low",
    baseline="median",
    judged_as="mae",
)
MAPE = Metric(
    key="mape",
    name="MAPE",
    also="mean absolute percentage error",
    meaning="The average miss as a share of its own outcome. It favours predictions that run low.",
    needs="numbers",
    estimate=_mape,
    terms=(_percentage_error, _is_zero),
    interval=intervals.skewed,
    limits=NOT_NEGATIVE,
    best="low",
    baseline="median",
    verdict="never",  # the median is not the constant that it favours
)
RELATIVE_MAE = Metric(
    key="relative_mae",
    name="Relative MAE",
    meaning="MAE over the baseline's on the same rows. Under 1, the model is the better.",
    needs="numbers",
    estimate=estimators.ratio_of(estimators.absolute_error, baseline_error, "the baseline never misses"),
    terms=(estimators.absolute_error, baseline_error),
    interval=intervals.skewed,
    limits=NOT_NEGATIVE,
    best="low",
    baseline=1.0,
    judged_as="mae",
)

METRICS = (MAE, RMSE, MSE, R2, WAPE, MAPE, BIAS)
