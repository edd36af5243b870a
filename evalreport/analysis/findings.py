"""What needs attention in a model. A finding needs evidence and a size that matters."""

from collections.abc import Iterator

from evalreport.analysis.evidence import Draft, dominant_errors, rough_intervals
from evalreport.analysis.miscalibration import miscalibrated
from evalreport.analysis.setup import Setup
from evalreport.analysis.subset import Measured
from evalreport.common.wording import counted, named, percent, series
from evalreport.metrics import EVENTS_FOR_A_VERDICT, METRICS, headline
from evalreport.result import Finding, Measure, ModelResult


def about_model(setup: Setup, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    for check in (
        _skill,
        miscalibrated,
        _accuracy,
        _leak,
        _clipping,
        _unused_classes,
        dominant_errors,
        rough_intervals,
    ):
        yield from (Finding(*draft, model.name) for draft in check(setup, overall, model))


def _against_baseline(key: str, measure: Measure) -> str:
    metric = METRICS[key]
    extra = metric.digits_to_tell(measure.value, measure.baseline)
    return (
        f"{metric.inline} is {metric.show(measure.value, extra)}, "
        f"and the baseline's is {metric.show(measure.baseline, extra)}"
    )


def _skill(setup: Setup, overall: Measured, model: ModelResult) -> Iterator[Draft]:
    metric = headline(model.metrics)
    main = model.metrics[metric.key]
    evidence = _against_baseline(metric.key, main)
    if setup.classes and main.high is not None and main.baseline is not None and main.high < main.baseline:
        advice = "Check --positive and the score column: the scores may belong to another class."
        yield "reversed_scores", "problem", f"The model points the wrong way: {evidence}.", advice, "metrics"
    worse = [
        key for key in ("log_loss", "brier", "rmse") if model.metrics.get(key, Measure()).verdict == "worse"
    ]
    if main.verdict == "worse" or (
        main.verdict == "unclear" and model.metrics.get("rmse", main).verdict != "better"
    ):
        is_worse = main.verdict == "worse"
        text = (
            f"The model is {'worse than' if is_worse else 'not shown to beat'} a constant guess: {evidence}."
        )
        advice = f"Do not act on it. Check its inputs{', or test it on more rows' * (not is_worse)}."
        yield "no_better_than_baseline", "problem", text, advice, "metrics"
    elif worse:
        what = "Its probabilities are" if setup.classes else "On large errors the model is"
        text = f"{what} worse than a constant guess: {_against_baseline(worse[0], model.metrics[worse[0]])}."
        advice = (
            "Use the scores only to rank until they are recalibrated."
            if setup.classes
            else "Inspect the largest errors."
        )
        yield "no_better_than_baseline", "problem", text, advice, "metrics"


def _accuracy(setup: Setup, overall: Measured, model: ModelResult) -> Iterator[Draft]:
    accuracy = model.metrics.get("accuracy", Measure())
    if (
        accuracy.value is not None
        and accuracy.baseline is not None
        and accuracy.value - accuracy.baseline < 0.02 - 1e-12
    ):
        majority = named(setup.classes[int(overall.outcomes.weight.argmax())])
        text = (
            f"Accuracy says little here: {percent(accuracy.value)}, "
            f"where always answering {majority} gets {percent(accuracy.baseline)}."
        )
        advice = (
            "Judge by the ranking and by what a threshold catches."
            if setup.task == "binary"
            else "Judge class by class."
        )
        yield "accuracy_is_base_rate", "note", text, advice, "guide"


def _leak(setup: Setup, overall: Measured, model: ModelResult) -> Iterator[Draft]:
    metric = headline(model.metrics) if setup.classes else METRICS["r2"]
    value = model.metrics[metric.key].value
    # With many classes most pairs are easy, so an ordinary model can have a ROC-AUC near 1.
    errs = setup.task == "multiclass" and (model.metrics["accuracy"].value or 0) < 0.98
    if value is not None and value > 0.995 and not errs and overall.outcomes.events >= EVENTS_FOR_A_VERDICT:
        advice = "Check that no input reveals the outcome, and that these rows were not used in training."
        yield (
            "possible_leak",
            "warning",
            f"The result is suspiciously good: {metric.inline} is {metric.show(value)}.",
            advice,
            "metrics",
        )


def _clipping(setup: Setup, overall: Measured, model: ModelResult) -> Iterator[Draft]:
    if model.clipped_rows:
        text = (
            f"In {counted(model.clipped_rows, 'row')} the model gave what happened a probability of 0. "
            "Log-loss is finite only because it was clipped."
        )
        yield (
            "clipped_probabilities",
            "warning",
            text,
            "Export unrounded probabilities, or rely on the Brier score.",
            "metrics",
        )


def _unused_classes(setup: Setup, overall: Measured, model: ModelResult) -> Iterator[Draft]:
    if unused := [named(row.name) for row in model.classes if row.support and not row.predicted]:
        text = (
            f"The model never predicts {series(unused)}. "
            "Macro averages count a precision of 0 for each such class."
        )
        yield (
            "never_predicted",
            "warning",
            text,
            "Check that the model was trained on every class.",
            "classes",
        )
