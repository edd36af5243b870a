"""Are the predictions free of bias, which line would correct them, and what do they lead one to expect?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from evalreport.analyses import calibration, recalibration
from evalreport.analyses.calibration import HARMLESS, TOLERABLE, CalibrationRules, departs, lies_within
from evalreport.analyses.recalibration import CORRECTION, Formula, Recalibration, Trial, written
from evalreport.common.wording import amount
from evalreport.core.analysis import Update
from evalreport.core.expectation import Expected, Outlook
from evalreport.core.page import Page
from evalreport.core.passes import Question
from evalreport.core.task import Measured, ModelScope, RunContext
from evalreport.result import Measure, ModelResult
from evalreport.stats import amounts, estimators
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.rows import Array, Output, View, dot
from evalreport.stats.summary import Undefined


def _derive(scope: ModelScope, model: ModelResult) -> ModelResult:
    return replace(model, mean_predicted=scope.summary.outcome_mean + scope.summary.mean(estimators.error))


def _ask(scope: ModelScope, model: ModelResult) -> Iterator[Question[Update]]:
    if scope.in_detail:
        histogram = scope.histogram("prediction")
        yield calibration.amount_bins(scope, histogram, residual=lambda view: -view.once(estimators.error))


def _faults(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[str]:
    """Where most outcomes are 0, a tenth of their spread can exceed their mean, so the ratio counts too."""
    size, bias = 0.1 * (overall.outcome_sd or 0), model.metrics["bias"].value or 0
    side = "high" if bias > 0 else "low"
    if departs(context, model.metrics["observed_expected"], 1, HARMLESS):
        predicted, seen = amount(model.mean_predicted), amount(overall.outcome.value)
        yield f"run {side}, averaging {predicted} where the outcome averages {seen}"
    elif size and departs(context, model.metrics["bias"], 0, harmless=(-size, size)):
        yield f"run {side}, by {amount(abs(bias))} on average"


def _advice(context: RunContext, model: ModelResult) -> str | None:
    if not departs(context, model.metrics["observed_expected"], 1, TOLERABLE):
        return None
    if context.options.exposure:
        return "Check that they are rates for one unit of the exposure, and not totals. If so, recalibrate."
    return "Check their units, and otherwise have them recalibrated. Rates need --exposure."


def _rules_out_a_large_fault(page: Page, model: ModelResult) -> bool:
    size, ratio = 0.2 * (page.data.outcome_sd or 0), model.metrics.get("observed_expected", Measure())
    total_is_near = ratio.value is None or lies_within(ratio, 0.8, 1.25)
    return lies_within(model.metrics["bias"], -size, size) and total_is_near


def _where_it_is_off(model: ModelResult) -> str:
    off = calibration.bins_that_are_off(model)
    return f". Runs {off}" if off else ""


_RULES = CalibrationRules(
    faults=_faults,
    advice=_advice,
    rules_out_a_large_fault=_rules_out_a_large_fault,
    are_rates=False,
    subject="predictions",
    noun="predictions",
    question="Do its predictions add up to the right total?",
    averages=calibration.averages,
    evidence_of_fault=_where_it_is_off,
    predicted_axis="Mean prediction",
    observed_axis="Mean outcome",
)
CALIBRATION = calibration.analysis(_RULES, derive=_derive, ask=_ask)


# --- Correcting predicted amounts by a straight line.


@dataclass
class _Lines:
    """The coefficients give the error of a standardised prediction, in units of the RMSE."""

    start: Array
    histogram: ScoreHistogram
    centre: float
    scale: float
    rmse: float

    @classmethod
    def of(cls, scope: ModelScope) -> "_Lines":
        """The first pass has every moment of the least-squares line, so one more ends the fitting."""
        summary, histogram = scope.summary, scope.histogram("prediction")
        bias, mse = summary.mean(estimators.error), summary.mean(estimators.squared_error)
        centre = summary.outcome_mean + bias
        variance = dot(histogram.negative, (histogram.middle - centre) ** 2) / histogram.weight
        if len(histogram) < 2 or not (mse and variance):
            raise Undefined("the predictions are constant or exact")
        covariance = (variance + mse - bias**2 - summary.outcome_variance) / 2  # of prediction and error
        scale, rmse = math.sqrt(variance), math.sqrt(mse)
        return cls(np.array([bias, covariance / scale]) / rmse, histogram, centre, scale, rmse)

    def order(self, view: View) -> Array:
        return view.score

    def loss_before(self, view: View) -> Array:
        return view.once(estimators.squared_error)

    def trial(self, view: View, coefficients: Array) -> Trial:
        features = (self.rmse, (view.score - self.centre) * (self.rmse / self.scale))
        shift = coefficients[0] * features[0] + coefficients[1] * features[1]
        error = view.once(estimators.error) - shift
        curvature = np.full(len(error), 2.0)
        return Trial(view.score - shift, error**2, -2 * error, curvature, features, np.abs(error))

    def moved(self, coefficients: Array, step: Array) -> Array:
        return np.asarray(coefficients + step)

    def stored(self, found: Recalibration, coefficients: Array, loss: Measure) -> Recalibration:
        bias, tilt = (coefficients * self.rmse).tolist()
        intercept = tilt / self.scale * self.centre - bias
        return replace(found, intercept=intercept, slope=1 - tilt / self.scale, mse=loss)


def _formula(page: Page, model: ModelResult) -> Formula:
    fit = CORRECTION.present_in(model)
    # Where the amounts are far from zero, the two terms nearly cancel and need their digits.
    line = f"{written(fit.intercept, 12)} + {written(fit.slope, 12)} * prediction"
    return Formula(
        "This is the least-squares line of the outcome on the prediction. "
        "It does not know of limits such as zero.",
        python=f"def corrected(prediction):\n    return {line}",
        sql=line,
    )


RECALIBRATION = recalibration.analysis(_Lines.of, _formula)


# --- Correcting counts and costs by a power, which keeps them positive and makes their total right.


@dataclass
class _Powers:
    """The coefficients are those of a Poisson regression on the logarithm of the prediction over its mean."""

    start: Array
    histogram: ScoreHistogram
    mean: float

    @classmethod
    def of(cls, scope: ModelScope) -> "_Powers":
        summary, histogram = scope.summary, scope.histogram("prediction")
        if len(histogram) < 2 or histogram.low[0] <= 0 or summary.outcome_mean <= 0:
            raise Undefined("the predictions are constant, or an amount is not positive")
        mean = summary.outcome_mean + summary.mean(estimators.error)
        return cls(np.array([math.log(summary.outcome_mean), 1.0]), histogram, mean)

    def order(self, view: View) -> Array:
        return view.score

    def loss_before(self, view: View) -> Array:
        return view.once(amounts.poisson_deviance)

    def trial(self, view: View, coefficients: Array) -> Trial:
        logarithm = np.log(np.maximum(view.score / self.mean, 1e-100))
        corrected = np.exp((coefficients[0] + coefficients[1] * logarithm).clip(-200, 200))
        loss = amounts.poisson_deviance(View(view.rows, view.model, Output(corrected)))
        return Trial(corrected, loss, 2 * (corrected - view.y), 2 * corrected, features=(1.0, logarithm))

    def moved(self, coefficients: Array, step: Array) -> Array:
        """A long step can overshoot, since the loss grows exponentially."""
        return np.asarray(coefficients + step / max(2 * np.abs(step).max(), 1))

    def stored(self, found: Recalibration, coefficients: Array, loss: Measure) -> Recalibration:
        at_the_mean, power = coefficients.tolist()
        intercept = at_the_mean - power * math.log(self.mean)
        return replace(found, intercept=intercept, slope=power, poisson_deviance=loss)


def _power_formula(page: Page, model: ModelResult) -> Formula:
    fit = CORRECTION.present_in(model)
    intercept, power = written(fit.intercept), written(fit.slope)
    return Formula(
        "This is the Poisson regression of the outcome on the prediction's logarithm. "
        "It makes the total right on these rows, and keeps their order.",
        python=(
            "import numpy as np\n\ndef corrected(prediction):\n"
            f"    return np.exp({intercept} + {power} * np.log(prediction))"
        ),
        sql=f"EXP({intercept} + {power} * LN(prediction))",
    )


RECALIBRATION_BY_A_POWER = recalibration.analysis(_Powers.of, _power_formula)


# --- The mean outcome that the pending rows' predictions promise.


def expect(outlook: Outlook, _: Measure) -> Expected:
    """The mean prediction, less the bias that was measured."""
    bias = outlook.metrics["bias"]
    if bias.value is None or bias.se is None:
        raise Undefined("the bias has no interval")
    size_ratio = outlook.known_size.effective_rows / outlook.pending_size.effective_rows
    predicted = dot(outlook.pending.weight, outlook.pending.score) / float(outlook.pending.weight.sum())
    mean = outlook.around(predicted - bias.value, bias.se * math.sqrt(1 + size_ratio))
    return Expected(outlook.pending_size.rows, mean_outcome=mean)
