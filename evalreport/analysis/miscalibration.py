"""The finding that predictions cannot be taken at face value."""

from collections.abc import Iterator

from evalreport.analysis.calibration import TESTS
from evalreport.analysis.evidence import Draft
from evalreport.analysis.setup import Setup
from evalreport.analysis.subset import Measured
from evalreport.analysis.testing import Span
from evalreport.common import wording
from evalreport.common.wording import decimal, percent
from evalreport.metrics import EVENTS_FOR_A_VERDICT
from evalreport.result import Measure, ModelResult

_SUBJECTS = {"binary": "probabilities", "multiclass": "answers", "regression": "predictions"}


def _departs(setup: Setup, measure: Measure, target: float, low: float, high: float) -> bool:
    span = Span.of(measure, setup.level)
    return (
        span is not None
        and not low <= span.value <= high
        and (span - Span(target)).p_value < setup.alpha / TESTS
    )


def _binary_faults(setup: Setup, overall: Measured, model: ModelResult) -> Iterator[str]:
    seen, predicted = overall.outcome.value or 0, model.mean_predicted or 0
    if _departs(setup, model.metrics["observed_expected"], 1, 0.9, 1.1):
        side = "low" if seen > predicted else "high"
        yield f"run {side}, averaging {percent(predicted)} where {percent(seen)} occurred"
    if _departs(setup, model.metrics["calibration_slope"], 1, 0.8, 1.25):
        slope = model.metrics["calibration_slope"].value or 0
        fault = "too timid" if slope > 1 else "too extreme" if slope > 0 else "in reverse"
        yield f"are {fault} (calibration slope {decimal(slope)}; 1 is ideal)"


def _multiclass_faults(setup: Setup, overall: Measured, model: ModelResult) -> Iterator[str]:
    seen, predicted = model.metrics["accuracy"].value or 0, model.mean_predicted or 0
    if model.calibration_gap and _departs(setup, model.calibration_gap, 0, -0.03, 0.03):
        fault = "overconfident" if predicted > seen else "underconfident"
        yield f"are {fault}, averaging {percent(predicted)} where {percent(seen)} are right"


def _regression_faults(setup: Setup, overall: Measured, model: ModelResult) -> Iterator[str]:
    size, bias = 0.1 * (overall.outcome_sd or float("inf")), model.metrics["bias"].value or 0
    if _departs(setup, model.metrics["bias"], 0, -size, size):
        yield f"run {'high' if bias > 0 else 'low'}, by {wording.amount(abs(bias))} on average"


def _worst_bin(setup: Setup, model: ModelResult) -> Iterator[str]:
    gaps = {abs(b.observed_rate - b.mean_predicted): b for b in model.calibration if b.off}
    if gaps and (max(gaps) > 0.05 or not setup.classes):
        worst, show = gaps[max(gaps)], percent if setup.classes else wording.amount
        predicted, seen = show(worst.mean_predicted), show(worst.observed_rate)
        yield f"miss in places: where they average {predicted}, the outcome averages {seen}"


def miscalibrated(setup: Setup, overall: Measured, model: ModelResult) -> Iterator[Draft]:
    if not model.calibration or overall.outcomes.events < EVENTS_FOR_A_VERDICT:
        return
    checks = {"binary": _binary_faults, "multiclass": _multiclass_faults, "regression": _regression_faults}
    if faults := list(checks[setup.task](setup, overall, model)) or list(_worst_bin(setup, model)):
        advice = "Recalibrate on recent rows before using the predictions at face value."
        if _departs(setup, model.metrics.get("observed_expected", Measure()), 1, 2 / 3, 1.5):
            advice = (
                "Class weights, resampling or a changed base rate are the likely cause. "
                "Recalibrate on recent rows."
            )
        text = f"The {_SUBJECTS[setup.task]} {', and '.join(faults)}."
        yield "miscalibrated", "warning", text, advice, "calibration"
