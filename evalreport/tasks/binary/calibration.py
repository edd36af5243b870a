"""Can the probabilities be used, which correction would mend them, and what do they lead one to expect?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from evalreport.analyses import calibration, recalibration
from evalreport.analyses.calibration import SMOOTH_CURVE, SmoothPoint, departs, lies_within, rate_bins
from evalreport.analyses.recalibration import CORRECTION, NEVER_ZERO, Formula, Recalibration, Trial, written
from evalreport.common.wording import decimal, percent
from evalreport.core.analysis import Update
from evalreport.core.expectation import Expected, Outlook
from evalreport.core.metric import EVENTS_FOR_A_VERDICT
from evalreport.core.page import Page
from evalreport.core.passes import Question
from evalreport.core.task import Measured, ModelScope, RunContext
from evalreport.result import BrierParts, Measure, ModelResult
from evalreport.stats.estimators import brier, log_loss, outcome, probability, score
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.intervals import critical
from evalreport.stats.noise import InfluenceMoments, with_pairs
from evalreport.stats.recalibration import (
    LogisticLine,
    Standard,
    implied_auc,
    implied_auc_variance,
    isotonic_brier,
    joint_fit,
    row_log_odds,
)
from evalreport.stats.rows import EPSILON, Array, View, logit, sigmoid
from evalreport.stats.smoothing import SplineFit
from evalreport.stats.summary import Summary, Undefined
from evalreport.tasks.classification import count_clipped_rows


def residual(view: View) -> Array:
    """The outcome, less its probability if the model gives one."""
    return np.asarray(view.y - view.probability) if view.model.gives_probabilities else view.y


def _derive(scope: ModelScope, model: ModelResult) -> ModelResult:
    if not scope.model.gives_probabilities:
        return model
    parts = None if scope.extent == "slice" else _brier_parts(scope.summary)
    return replace(model, mean_predicted=scope.summary.mean(probability), brier_parts=parts)


def _brier_parts(summary: Summary) -> BrierParts:
    rate = summary.outcomes.positive_rate
    uncertainty = rate * (1 - rate)
    best = isotonic_brier(summary.histograms[1])
    return BrierParts(
        miscalibration=max(summary.mean(brier) - best, 0.0),
        discrimination=max(uncertainty - best, 0.0),
        uncertainty=uncertainty,
    )


def _ask(scope: ModelScope, model: ModelResult) -> Iterator[Question[Update]]:
    if scope.in_detail and scope.model.gives_probabilities:
        yield count_clipped_rows(scope.index)
        yield rate_bins(scope, scope.histogram(1), order=score, predicted=probability, happened=outcome)
        if scope.summary.outcomes.events >= EVENTS_FOR_A_VERDICT:
            yield _smooth_curve(scope)


SMOOTH_POINTS = 30


def _smooth_curve(scope: ModelScope) -> Question[Update]:
    """The Hessian gives the band for plain rows. Weights and clusters take a pass, for the sandwich."""
    context, index = scope.context, scope.index
    try:
        scope.summary.once(joint_fit)  # which rules out separated classes
        fit = SplineFit.of(scope.summary)
    except Undefined:
        return lambda model: model

    def summarise(views: list[View]) -> InfluenceMoments:
        scores = fit.scores(views[index].once(row_log_odds), views[index].y)
        return InfluenceMoments.of(with_pairs(scores), views[index].rows, context.budget.cluster_sums)

    covariance, degrees = fit.inverse, math.inf
    if context.options.is_weighted or context.options.cluster:
        moments: InfluenceMoments = yield summarise
        covariance = fit.inverse @ moments.covariance(len(fit.coefficients)) @ fit.inverse
        degrees = moments.noise((0, 0)).units - 1
    lowest, highest = sigmoid(fit.reach).tolist()
    predicted = np.linspace(lowest, highest, SMOOTH_POINTS)
    band = fit.band(logit(predicted), covariance, critical(context.level, degrees))
    curve = tuple(map(SmoothPoint, *(column.tolist() for column in (predicted, *band))))
    return lambda model: SMOOTH_CURVE.into(model, curve)


def _faults(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[str]:
    seen, predicted = overall.outcome.value or 0, model.mean_predicted or 0
    if departs(context, model.metrics["observed_expected"], 1, calibration.HARMLESS):
        side = "low" if seen > predicted else "high"
        against = f"they average {percent(predicted)}, and {percent(seen)} of the rows were positives"
        yield f"run too {side}: {against}"
    if departs(context, model.metrics["calibration_slope"], 1, harmless=(0.8, 1.25)):
        slope = model.metrics["calibration_slope"].value or 0
        yield f"are {_slope_in_words(slope)}"


def _slope_in_words(slope: float) -> str:
    if slope > 1:
        return "too timid: the high ones should be higher, and the low ones lower"
    if slope > 0:
        return "too extreme: the high ones should be lower, and the low ones higher"
    return "in reverse"


def _advice(context: RunContext, model: ModelResult) -> str | None:
    ratio = model.metrics["observed_expected"]
    if not departs(context, ratio, 1, calibration.TOLERABLE):
        return None
    advice = "Have them recalibrated on recent rows."
    if (ratio.value or 0) > 1 and not context.options.is_weighted:
        return f"{advice} If the negatives were sampled, add --negative-rate instead."
    return f"{advice} Class weights or resampling in training are a likely cause."


def _rules_out_a_large_fault(page: Page, model: ModelResult) -> bool:
    ratio, slope = model.metrics["observed_expected"], model.metrics["calibration_slope"]
    return lies_within(ratio, 0.8, 1.25) and lies_within(slope, 2 / 3, 1.5)


def _slope(model: ModelResult) -> str:
    slope = model.metrics["calibration_slope"].value
    return "" if slope is None else f"; slope {decimal(slope)}"


_RULES = calibration.CalibrationRules(
    faults=_faults,
    advice=_advice,
    rules_out_a_large_fault=_rules_out_a_large_fault,
    subject="probabilities",
    noun="probabilities",
    question="Can its stated chances be taken at face value?",
    no="Not as they are",
    absent="There are none",
    averages=calibration.averages,
    evidence_of_fault=_slope,
    predicted_axis="Predicted probability",
    observed_axis="Observed rate",
    axes_start_at_zero=True,
)
CALIBRATION = calibration.analysis(_RULES, derive=_derive, ask=_ask)


# --- Correcting probabilities by a line in their log-odds (Cox, 1958).


@dataclass
class _LogisticLines:
    start: Array
    histogram: ScoreHistogram
    standard: Standard

    @classmethod
    def of(cls, scope: ModelScope) -> "_LogisticLines":
        """The histogram's fit is so near the rows' own that one pass ends the fitting."""
        if not scope.model.gives_probabilities:
            raise Undefined("the scores are not probabilities")
        line, _ = scope.summary.once(joint_fit)
        return cls(np.array([line.intercept, line.slope]), scope.histogram(1), line.standard)

    def order(self, view: View) -> Array:
        return view.score

    def loss_before(self, view: View) -> Array:
        return view.once(log_loss)

    def trial(self, view: View, coefficients: Array) -> Trial:
        line = LogisticLine(self.standard, *coefficients.tolist())
        standard, corrected = view.once(line.standard), view.once(line)
        miss = corrected - view.y
        loss = -np.log(np.maximum(1 - np.abs(miss), EPSILON))
        return Trial(corrected, loss, miss, corrected * (1 - corrected), features=(1.0, standard))

    def moved(self, coefficients: Array, step: Array) -> Array:
        return np.asarray(coefficients + step)

    def stored(self, found: Recalibration, coefficients: Array, loss: Measure) -> Recalibration:
        slope = float(coefficients[1]) / self.standard.scale
        intercept = float(coefficients[0]) - slope * self.standard.centre
        return replace(found, intercept=intercept, slope=slope, log_loss=loss)


def _formula(page: Page, model: ModelResult) -> Formula:
    fit = CORRECTION.present_in(model)
    intercept, slope = written(fit.intercept), written(fit.slope)
    name, odds = "p", f"(p + {NEVER_ZERO}) / (1 - p + {NEVER_ZERO})"
    reads = f"Here p is the probability of {page.positive}, from 0 to 1."
    if page.options.get("low_is_positive"):
        reads += " That is 1 less the model's score."
    in_python, in_sql = f"np.log({odds})", f"LN({odds})"
    if model.score_kind == "logit":
        name = in_python = in_sql = "z"
        reads = f"Here z is the log-odds of {page.positive}."
        if page.options.get("low_is_positive"):
            reads += " That is the model's score with its sign reversed."
    return Formula(
        f"{reads} The result is that class's corrected probability, and keeps the order of the rows.",
        python=(
            f"import numpy as np\n\ndef corrected({name}):\n"
            f"    log_odds = {intercept} + {slope} * {in_python}\n"
            "    return 1 / (1 + np.exp(-log_odds))"
        ),
        sql=f"1 / (1 + EXP(-({intercept} + {slope} * {in_sql})))",
    )


RECALIBRATION = recalibration.analysis(_LogisticLines.of, _formula)


# --- The positives and the ROC-AUC that the pending rows' scores promise.


def expect(outlook: Outlook, base_rate: Measure) -> Expected:
    """The positives are a sum of weights, like `tp`."""
    rate, weight = outlook.share_of_hits(base_rate), outlook.pending_size.weight
    value, low, high, se = (weight * (number or 0) for number in (rate.value, rate.low, rate.high, rate.se))
    positives = Measure(value, low, high, se)
    rarer = min(rate.value or 0, 1 - (rate.value or 0))
    has_evidence = rarer * outlook.pending_size.effective_rows >= EVENTS_FOR_A_VERDICT
    roc_auc = _roc_auc(outlook) if has_evidence else None
    return Expected(outlook.pending_size.rows, positives=positives, roc_auc=roc_auc)


def _roc_auc(outlook: Outlook) -> Measure | None:
    """The measured ROC-AUC, moved by as much as the scores imply. The fit's own misfit cancels."""
    measured, fit = outlook.metrics["roc_auc"], outlook.recalibrated
    if measured.value is None or measured.low is None or measured.high is None or measured.se is None:
        return None
    known = implied_auc_variance(outlook.known, fit) / outlook.known_size.effective_rows
    coming = implied_auc_variance(outlook.pending, fit) / outlook.pending_size.effective_rows
    if not known:
        return None
    value = measured.value + implied_auc(outlook.pending, fit) - implied_auc(outlook.known, fit)
    return outlook.around(value, measured.se * math.sqrt(1 + coming / known), limits=(0, 1))
