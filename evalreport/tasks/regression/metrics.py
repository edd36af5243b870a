"""The metrics of amounts, in the report's order."""

import math

from evalreport.core.metric import NOT_NEGATIVE, UNBOUNDED, Metric
from evalreport.stats import estimators, intervals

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

METRICS = (MAE, RMSE, MSE, R2, BIAS)
