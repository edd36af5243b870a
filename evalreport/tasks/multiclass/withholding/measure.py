"""The share of answers kept above each confidence, and their accuracy."""

from dataclasses import replace

from evalreport.core.context import RunContext
from evalreport.core.measured import ModelScope
from evalreport.engines import Engine
from evalreport.result import ModelResult, Threshold
from evalreport.tasks.classification import thresholds
from evalreport.tasks.multiclass.histograms import exact_thresholds, has_confidence

DEFAULT_THRESHOLDS = (0.5, 0.7, 0.8, 0.9, 0.95)


def prepare(context: RunContext, engine: Engine) -> RunContext:
    """Settle the confidences of each model's table."""
    options = context.options
    thresholds.require_a_scale(options, context.models, has_confidence, "probabilities")
    thresholds.require_probabilities(options.threshold)
    usual = tuple(dict.fromkeys(options.threshold or DEFAULT_THRESHOLDS))
    return replace(context, thresholds=[usual if has_confidence(model) else () for model in context.models])


def derive(scope: ModelScope, model: ModelResult) -> ModelResult:
    """Add the table, and the curve behind the chart."""
    if not scope.has_histogram("confidence"):
        return model
    histogram, table = scope.histogram("confidence"), []
    for threshold in scope.context.thresholds[scope.index]:
        right, wrong = histogram.above(scope.model.cut(threshold))
        kept = right + wrong
        reason = "only tp (right answers kept), fp and accuracy apply" if kept else "no answer is kept"
        accuracy = thresholds.share(right, kept)
        table.append(
            Threshold(threshold, kept / histogram.weight, accuracy, tp=right, fp=wrong, reason=reason)
        )
    curve = thresholds.curve(histogram, scope.model, exact_thresholds(scope.context, scope.index))
    return replace(model, thresholds=tuple(table), curve=curve)
