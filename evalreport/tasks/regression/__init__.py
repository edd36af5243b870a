"""An amount, and a predicted number."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from evalreport.analyses import baseline
from evalreport.common.wording import amount, named
from evalreport.core import contrasts
from evalreport.core.analysis import ON_ONE_OUTCOME, Analysis, ReviewedTask
from evalreport.core.calibration_target import CalibrationTarget
from evalreport.core.metric import Metric
from evalreport.core.own_functions import Arguments
from evalreport.core.scoring import mean_outcome
from evalreport.core.task import (
    MeanOutcome,
    Measured,
    ModelScope,
    Parts,
    RowLoss,
    Shortfall,
    Subgroups,
    TaskWords,
)
from evalreport.reading.layouts import ByOutcome
from evalreport.result import Result
from evalreport.stats.estimators import absolute_error, error, outcome, score
from evalreport.stats.histogram import equal_bins
from evalreport.tasks.regression import calibration, errors, forecasts, lift, metrics, quantiles, totals
from evalreport.tasks.regression.reading import read, settle

# --- How a regression can fall short in a slice, or decay and drift over time.


def _slice_tests(parts: Parts, headline: Metric) -> Iterator[Shortfall]:
    yield from quantiles.slice_tests(parts)
    yield from contrasts.against_the_rest(parts, headline)
    # MAE rewards the median and RMSE the mean, and a model may aim at either.
    yield from contrasts.against_a_constant(parts, [headline, metrics.RMSE])


def _scatter(index: int, periods: list[Measured]) -> float:
    """The standard deviation of the errors around each period's own bias."""
    scores = [period.models[index].metrics for period in periods]
    variances = [(score["mse"].value or 0) - (score["bias"].value or 0) ** 2 for score in scores]
    weights = [period.outcomes.total for period in periods]
    return math.sqrt(max(np.average(variances, weights=weights), 0))


def _scatter_grew(index: int, earlier: list[Measured], later: list[Measured]) -> bool:
    """Errors also grow when the mean moves and the model still tells high from low as well as ever."""
    return _scatter(index, later) >= 1.1 * _scatter(index, earlier)


def _drift(parts: Parts, names: list[str]) -> str | None:
    size = 0.1 * (parts.overall.outcome_sd or 0)
    biases, alpha = parts.testable(metrics.BIAS), parts.context.finding_alpha
    change = contrasts.lasting_change(biases, lambda now, before: abs(now) > abs(before) + size, alpha)
    if not change:
        return None
    after, before = amount(change.after), amount(change.before)
    return f"bias averages {after} from {names[change.first]} on, and {before} before"


def _calibration_target(scope: ModelScope) -> CalibrationTarget:
    """Each stratum has rows enough for the skew of its errors."""
    rows = int(scope.summary.outcomes.informative.sum())
    edges = equal_bins(scope.histogram("prediction"), min(max(rows // 300, 2), 40), rows)[:-1]
    return CalibrationTarget(kind="amount", position=score, edges=edges, happened=outcome, predicted=score)


RULES = Subgroups(
    shown=("rmse", "bias"),
    also_judged_by=("rmse",),
    skill="ability to tell high from low",
    decay="The errors grew",
    slice_tests=_slice_tests,
    calibration_target=_calibration_target,
    confirms_decay=_scatter_grew,
    drift=_drift,
)


# --- The question as a whole.


def _incomparable(now: Result, then: Result) -> str | None:
    """Rates and totals are different things, and so are the losses of different quantiles."""
    if ("exposure" in now.run.options) != ("exposure" in then.run.options):
        return "only one of the two runs has --exposure"
    levels = [{row.level for row in quantiles.QUANTILE_SCORES.of(run.models[0])} for run in (now, then)]
    return "the two runs have different quantiles" if all(levels) and levels[0] != levels[1] else None


def _baseline_broke(now: Result, then: Result) -> str | None:
    """Any model beats a column that a failed join has filled with zeros, or that is in other units."""
    column = now.run.options.get("baseline")
    if not isinstance(column, str) or column != then.run.options.get("baseline"):
        return None
    mae, earlier = (run.models[0].metrics["mae"] for run in (now, then))
    if not (mae.baseline and mae.hindsight_baseline and earlier.baseline and earlier.hindsight_baseline):
        return None
    # Each error is taken as a multiple of about that of predicting 0 for every row.
    new = mae.baseline / max(abs(now.data.outcome.value or 0), mae.hindsight_baseline)
    old = earlier.baseline / max(abs(then.data.outcome.value or 0), earlier.hindsight_baseline)
    is_all_zeros = math.isclose(new, 1) and not math.isclose(old, 1)
    # One huge outcome brings it near 1 too, but then a constant errs as much.
    is_next_to_zeros = max(0.75, 2 * old) < new < 1.05 and mae.baseline > 1.2 * mae.hindsight_baseline
    if not (is_all_zeros or is_next_to_zeros or new > 4 * max(old, 1)):
        return None
    went = f"went from {amount(earlier.baseline)} to {amount(mae.baseline)}"
    return f"the MAE of the baseline {named(column)} {went}"


TASK = ReviewedTask(
    name="regression",
    options=(*ON_ONE_OUTCOME, "baseline", "quantile", "exposure"),
    implied_by=("quantile", "exposure"),
    layout=ByOutcome("amounts", read, settle),
    suit=lambda task, setup: totals.suit(forecasts.suit(task, setup), setup),
    metrics=metrics.METRICS,
    headlines=("mae",),
    histograms=metrics.histograms,
    baselines=metrics.guesses,
    mean_outcome=MeanOutcome(
        noun="mean outcome",
        subject="mean outcome",
        show=amount,
        measure=mean_outcome,
        residuals=(error,),
        gap_metric="bias",
    ),
    expect=calibration.expect,
    incomparable=_incomparable,
    rescaled=_baseline_broke,
    arguments=lambda context, view, kind: Arguments(view.y, view.score, perfect=view.y),
    row_loss=lambda _: RowLoss("absolute error", absolute_error),
    analyses=(
        baseline.analysis(describe=metrics.describe, skill=errors.skill),
        replace(lift.ANALYSIS, derive=None, ask=None),  # `totals` turns it on
        errors.ANALYSIS,
        forecasts.ANALYSIS,
        quantiles.ANALYSIS,
        calibration.CALIBRATION,
        calibration.RECALIBRATION,
        Analysis(name="caveats", checks=(errors.too_good, errors.heavy_tails)),
    ),
    subgroups=RULES,
    outcome_phrase=lambda page: f"mean {page.data.label} {amount(page.data.outcome.value)}",
    showing=errors.showing,
    words=TaskWords(
        purpose="predict “{label}”",
        skill="It comes closer than a simple guess",
        intervals=(
            "Mean errors have Student's interval with Hall's correction for skew, "
            "and RMSE the root of the interval for MSE."
        ),
    ),
)
