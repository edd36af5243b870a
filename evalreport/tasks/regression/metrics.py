"""The metrics of amounts, in the report's order."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from evalreport.common.wording import amount, named, plain
from evalreport.core.first_pass import score_guesses
from evalreport.core.metric import NOT_NEGATIVE, UNBOUNDED, Metric
from evalreport.core.page import Page
from evalreport.core.summaries import Baselines, HistogramRequest, Key, OutcomeSummary
from evalreport.core.task import RunContext
from evalreport.engines import Job
from evalreport.stats import amounts, estimators, intervals
from evalreport.stats.rows import Array, Model, Output, Rows, View
from evalreport.stats.summary import Estimate, Summary, Term, Undefined
from evalreport.tasks.regression.reading import BASELINE, levels_of

# Declares a metric that is 0 at best and has no upper limit.
loss = partial(Metric, needs="numbers", interval=intervals.hall, limits=NOT_NEGATIVE, best="low")

MAE = loss(
    key="mae",
    name="MAE",
    also="mean absolute error",
    meaning="The average miss, in the outcome's units.",
    estimate=estimators.mean_of(estimators.absolute_error),
    terms=(estimators.absolute_error,),
    in_units=True,
    baseline="median",
    in_comparisons=True,
)
RMSE = loss(
    key="rmse",
    name="RMSE",
    also="root mean squared error",
    meaning="The typical miss when large misses count for more, in the outcome's units.",
    estimate=estimators.rmse,
    terms=(estimators.squared_error,),
    interval=intervals.root,
    in_units=True,
    in_comparisons=True,
)
MSE = loss(
    key="mse",
    name="MSE",
    also="mean squared error",
    meaning="The square of RMSE.",
    estimate=estimators.mean_of(estimators.squared_error),
    terms=(estimators.squared_error,),
    in_units=True,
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


WAPE = loss(
    key="wape",
    name="WAPE",
    also="weighted absolute percentage error",
    meaning="All the misses together, as a share of all the outcomes.",
    estimate=estimators.ratio_of(estimators.absolute_error, _size, "every outcome is zero"),
    terms=(estimators.absolute_error, _size),
    baseline="median",
    judged_as="mae",
)
MAPE = loss(
    key="mape",
    name="MAPE",
    also="mean absolute percentage error",
    meaning="The average miss as a share of its own outcome. It favours predictions that run low.",
    estimate=_mape,
    terms=(_percentage_error, _is_zero),
    baseline="median",
    verdict="never",  # the median is not the constant that it favours
)
RELATIVE_MAE = loss(
    key="relative_mae",
    name="Relative MAE",
    meaning="MAE over the baseline's on the same rows. Under 1, the model is the better.",
    estimate=estimators.ratio_of(estimators.absolute_error, baseline_error, "the baseline never misses"),
    terms=(estimators.absolute_error, baseline_error),
    baseline=1.0,
    judged_as="mae",
)


def _deviance(name: str, term: Term, meaning: str, *further_faults: Term) -> Metric:
    faults = (amounts.is_negative, *further_faults, amounts.predicts_nothing)
    return loss(
        key=f"{name.lower()}_deviance",
        name=f"{name} deviance",
        meaning=meaning,
        estimate=amounts.unless(estimators.mean_of(term), *faults),
        terms=(term, *faults),
        relative_margin=0.001,  # most of a deviance is chance, which no model can remove
        in_main_table=False,
    )


POISSON_DEVIANCE = _deviance(
    "Poisson", amounts.poisson_deviance, "The loss for counts. The true mean wins it."
)
TWEEDIE_DEVIANCE = _deviance(
    "Tweedie", amounts.tweedie_deviance, "The loss for costs that are often zero, with the power 1.5."
)
GAMMA_DEVIANCE = _deviance(
    "Gamma", amounts.gamma_deviance, "The loss for amounts whose misses count in proportion.", amounts.is_zero
)
GINI = Metric(
    key="gini",
    name="Gini",
    meaning="How much of the outcome lies where the predictions are highest. A constant gets 0.",
    needs="numbers",
    estimate=amounts.unless(amounts.gini, amounts.is_negative),
    terms=(amounts.is_negative,),
    interval=intervals.hall,
    limits=(-1.0, 1.0),
    baseline=0.0,
    in_main_table=False,
)
OBSERVED_EXPECTED = Metric(
    key="observed_expected",
    name="Observed/expected",
    meaning="The total that came, over the total that was predicted.",
    needs="numbers",
    estimate=amounts.observed_expected,
    terms=(amounts.outcome, estimators.score, amounts.is_negative),
    interval=intervals.skewed_ratio,
    limits=NOT_NEGATIVE,
    best=1.0,
)
OF_TOTALS = (POISSON_DEVIANCE, TWEEDIE_DEVIANCE, GAMMA_DEVIANCE, GINI, OBSERVED_EXPECTED)
METRICS = (MAE, RMSE, MSE, R2, WAPE, MAPE, BIAS, *OF_TOTALS)


# --- The histograms of a regression, which give its quantiles.

OUTCOME: Key = (0, "outcome")  # the same for every model
LEFT_BY_BASELINE: Key = (0, "outcome less baseline")


def histograms(context: RunContext, in_detail: bool) -> list[HistogramRequest]:
    """The outcome's, for its median, and Gini's. On all rows also each model's predictions and errors."""
    models = range(len(context.models))
    terms: dict[Key, Term] = {OUTCOME: estimators.outcome}
    if context.options.quantile and isinstance(context.options.baseline, str):
        terms[LEFT_BY_BASELINE] = lambda view: view.y - view.rows.extras[BASELINE]
    if in_detail:
        for index in models:
            terms |= {(index, "prediction"): estimators.score, (index, "error"): estimators.absolute_error}
    requests = [HistogramRequest(key=key, score=term, gives_quantiles=True) for key, term in terms.items()]
    if any(each.key == "gini" and not (each.unsuited or each.is_own) for each in context.task.metrics):
        lorenz = partial(HistogramRequest, score=estimators.score, amount=amounts.outcome)
        requests += [lorenz(key=(index, 1)) for index in models]
    return requests


# --- What a forecast must beat: the mean, the median, or the column of --baseline.

_BASELINE = Model("baseline", "number")


def _guess_a_constant(value: Array, quantiles: Array, rows: Rows) -> Output:
    quantiles = np.broadcast_to(quantiles, (len(rows), len(quantiles)))
    return Output(np.broadcast_to(value, len(rows)), quantiles=quantiles)


def _guess_the_column(offsets: Array, rows: Rows) -> Output:
    """Its quantiles lie as far from it as those of its own errors do."""
    column = rows.extras[BASELINE]
    return Output(column, quantiles=column[:, None] + offsets)


def guesses(context: RunContext, outcome: OutcomeSummary) -> Job[Baselines]:
    """The mean, the median and whatever --baseline or a reference gives. Scoring them takes a pass."""
    histogram, levels = outcome.histograms[OUTCOME], levels_of(context.options.quantile)
    # Rounding must not give a constant outcome a variance.
    mean = float(np.clip(outcome.mean, histogram.low[0], histogram.high[-1]))
    values = {"mean": np.asarray(mean), "median": np.asarray(histogram.quantile(0.5))}
    values |= {f"given {name}": value for name, value in outcome.given.items()}
    quantiles = np.array([histogram.quantile(level) for level in levels])
    guessed = {name: partial(_guess_a_constant, value, quantiles) for name, value in values.items()}
    if isinstance(context.options.baseline, str):
        offsets = np.array([outcome.histograms[LEFT_BY_BASELINE].quantile(at) for at in levels])
        guessed["given mean"] = guessed["given median"] = partial(_guess_the_column, offsets)
    scored = yield from score_guesses(context, replace(outcome, mean=mean), _BASELINE, guessed)
    return {name: replace(baseline, constant=values.get(name)) for name, baseline in scored.items()}


def describe(page: Page) -> str:
    """What the baseline predicts."""
    given = page.options.get("baseline")
    if isinstance(given, str):
        said = f"The baseline is the column {named(given)}."
        quantiles = "add those of its own errors on these rows"
    else:
        said, quantiles = _constant(page), "are those of these outcomes"
    return f"{said} Its quantiles {quantiles}." if "quantile" in page.options else said


def _constant(page: Page) -> str:
    if "baseline" in page.options:
        return f"The baseline always predicts {plain(page.options['baseline'])}, the given training mean."
    if page.data.training_level:
        return (
            f"The baseline always predicts {amount(page.data.training_level[0])}, "
            f"the mean in {page.data.reference} (for MAE, WAPE and MAPE, the median)."
        )
    return (
        f"The baseline always predicts this file's own mean outcome, {amount(page.data.outcome.value)} "
        "(for MAE, WAPE and MAPE, the median), which is hindsight."
    )
