"""What needs attention in the whole table. A finding needs evidence and a size that matters."""

from collections.abc import Iterator

from evalreport import wording
from evalreport.analysis.calibration import TESTS
from evalreport.analysis.setup import Setup
from evalreport.analysis.subset import Measured
from evalreport.analysis.testing import Span
from evalreport.metrics import EVENTS_FOR_A_VERDICT, EVENTS_TO_TRUST, METRICS, headline
from evalreport.reading.plan import Dropped
from evalreport.result import Finding, Measure, ModelResult, Severity
from evalreport.wording import counted, decimal, named, percent, series

MOST_DROPPED_SHARE = 0.01
CLUSTERS_TO_TRUST = 30
Draft = tuple[str, Severity, str, str, str]  # code, severity, text, next step, section


def about_data(setup: Setup, overall: Measured, dropped: Dropped) -> Iterator[Finding]:
    for drafts in (
        _dropped_rows(setup, overall, dropped),
        _few_events(setup, overall),
        _few_clusters(overall),
    ):
        yield from (Finding(*draft) for draft in drafts)


def _dropped_rows(setup: Setup, overall: Measured, dropped: Dropped) -> Iterator[Draft]:
    if dropped.rows:
        share = dropped.rows / (dropped.rows + overall.outcomes.observations)
        by_weight = dropped.weight / (dropped.weight + overall.outcomes.total)
        size = percent(share) + f", and {percent(by_weight)} of the known weight" * bool(setup.options.weight)
        text = (
            f"{counted(dropped.rows, 'row')} ({size}) had a missing value and "
            f"{'were' if dropped.rows > 1 else 'was'} left out."
        )
        advice = "Find out why: if the gaps are not random, every figure here is biased."
        severity: Severity = "warning" if max(share, by_weight) > MOST_DROPPED_SHARE else "note"
        yield "rows_dropped", severity, text, advice, "method"


def _few_events(setup: Setup, overall: Measured) -> Iterator[Draft]:
    outcomes = overall.outcomes
    present = [at for at, rows in enumerate(outcomes.informative) if rows or setup.task == "binary"]
    small = [at for at in present if outcomes.effective[at] < EVENTS_TO_TRUST - 1e-6]
    if not small:
        return
    smallest = min(small, key=lambda at: outcomes.effective[at])
    rows, effective = outcomes.informative[smallest], outcomes.effective[smallest]
    subject = named(setup.classes[smallest]) if setup.classes else "The file"
    text = f"{subject} has {'only ' + counted(rows, 'row') if rows else 'no rows'}"
    advice = (
        f"Gather at least {EVENTS_TO_TRUST} "
        f"rows{' of each class' * bool(setup.classes)} before relying on this."
    )
    if rows >= EVENTS_TO_TRUST:
        text = (
            f"{subject} has {counted(rows, 'row')}, "
            f"but their uneven weights make them count like {int(effective)}"
        )
        advice = "Check the largest weights, or gather more rows."
    if small[1:] and setup.task == "multiclass":
        text += (
            f", and {counted(len(small) - 1, 'other class has', 'other classes have')} "
            f"under {EVENTS_TO_TRUST}"
        )
    effect = (
        "some verdicts are withheld" if rows < EVENTS_FOR_A_VERDICT else "the intervals may be too narrow"
    )
    yield "few_events", "warning", f"{text}, so {effect}.", advice, "metrics"


def _few_clusters(overall: Measured) -> Iterator[Draft]:
    if overall.clusters and overall.clusters < CLUSTERS_TO_TRUST:
        text = (
            f"The rows form only {counted(overall.clusters, 'cluster')}, so the intervals may be too narrow."
        )
        yield (
            "few_clusters",
            "warning",
            text,
            "Treat close verdicts as open, or gather more clusters.",
            "metrics",
        )


def about_model(setup: Setup, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    for check in (
        _skill,
        _calibration,
        _accuracy,
        _leak,
        _clipping,
        _unused_classes,
        _dominant_errors,
        _rough_intervals,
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
        yield ("no_better_than_baseline", "problem", text, advice, "metrics")
    elif worse:
        what = "Its probabilities are" if setup.classes else "On large errors the model is"
        text = f"{what} worse than a constant guess: {_against_baseline(worse[0], model.metrics[worse[0]])}."
        advice = (
            "Use the scores only to rank until they are recalibrated."
            if setup.classes
            else "Inspect the largest errors."
        )
        yield "no_better_than_baseline", "problem", text, advice, "metrics"


def _departs(setup: Setup, measure: Measure, target: float, low: float, high: float) -> bool:
    span = Span.of(measure, setup.level)
    return (
        span is not None
        and not low <= span.value <= high
        and (span - Span(target)).p_value < setup.alpha / TESTS
    )


def _calibration(setup: Setup, overall: Measured, model: ModelResult) -> Iterator[Draft]:
    if not model.calibration or overall.outcomes.events < EVENTS_FOR_A_VERDICT:
        return
    scores, predicted, faults = model.metrics, model.mean_predicted or 0, []
    advice = "Recalibrate on recent rows before using the predictions at face value."
    show = percent if setup.classes else wording.amount
    if setup.task == "binary":
        seen = overall.outcome.value or 0
        if _departs(setup, scores["observed_expected"], 1, 0.9, 1.1):
            faults.append(
                f"run {'low' if seen > predicted else 'high'}, "
                f"averaging {percent(predicted)} where {percent(seen)} occurred"
            )
            if not 2 / 3 < (scores["observed_expected"].value or 0) < 1.5:
                advice = (
                    "Class weights, resampling or a changed base rate are the likely cause. "
                    "Recalibrate on recent rows."
                )
        if _departs(setup, slope := scores["calibration_slope"], 1, 0.8, 1.25):
            fault = (
                "too timid"
                if (slope.value or 0) > 1
                else "too extreme"
                if (slope.value or 0) > 0
                else "in reverse"
            )
            faults.append(f"are {fault} (calibration slope {decimal(slope.value)}; 1 is ideal)")
    elif model.calibration_gap and _departs(setup, model.calibration_gap, 0, -0.03, 0.03):
        seen = scores["accuracy"].value or 0
        faults.append(
            f"are {'over' if predicted > seen else 'under'}confident, "
            f"averaging {percent(predicted)} where {percent(seen)} are right"
        )
    elif setup.task == "regression":
        size = 0.1 * (overall.outcome_sd or float("inf"))
        if _departs(setup, bias := scores["bias"], 0, -size, size):
            faults.append(
                f"run {'high' if (bias.value or 0) > 0 else 'low'}, "
                f"by {show(abs(bias.value or 0))} on average"
            )
    gaps = [(abs(b.observed_rate - b.mean_predicted), b) for b in model.calibration if b.off]
    if not faults and gaps:
        gap, worst = max(gaps, key=lambda pair: pair[0])
        if gap > 0.05 or not setup.classes:
            faults.append(
                f"miss in places: where they average {show(worst.mean_predicted)}, "
                f"the outcome averages {show(worst.observed_rate)}"
            )
    if faults:
        subject = {"binary": "probabilities", "multiclass": "answers", "regression": "predictions"}[
            setup.task
        ]
        yield "miscalibrated", "warning", f"The {subject} {', and '.join(faults)}.", advice, "calibration"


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


def _dominant_errors(setup: Setup, overall: Measured, model: ModelResult) -> Iterator[Draft]:
    rows, share = overall.outcomes.events, model.worst_rows_share or 0
    # Normal errors put 8% of the squared error in the worst hundredth, and 2 ln(n) / n in the worst row.
    if rows >= EVENTS_FOR_A_VERDICT and share > max(0.25, min(0.8, 15 / rows)):
        worst = "1% of rows hold" if rows > 100 else "row holds"
        text = (
            f"The worst {worst} {percent(share)} of the squared error, so RMSE, "
            "MSE and R² are less certain than their intervals say."
        )
        yield (
            "few_rows_dominate",
            "warning",
            text,
            "Inspect those rows, and judge by MAE and the error quantiles.",
            "errors",
        )


def _rough_intervals(setup: Setup, overall: Measured, model: ModelResult) -> Iterator[Draft]:
    """Where the coverage study finds intervals too narrow, and no other finding says so."""
    events, text = float(overall.outcomes.effective.min()), None
    if events < EVENTS_TO_TRUST - 1e-6 or any(_dominant_errors(setup, overall, model)):
        return
    if setup.task == "regression" and events < 100:
        text = (
            "With under 100 rows a rare large error may not have shown yet, "
            "so the intervals may be too narrow."
        )
    elif setup.task == "regression" and events < 2000 and (model.worst_rows_share or 0) > 0.15:
        text = (
            "The errors have heavy tails, so the intervals for RMSE, MSE, R² and each bin may be too narrow."
        )
    elif any(
        0 < row.predicted < 10 * overall.outcomes.total / overall.outcomes.observations
        for row in model.classes
    ):
        text = (
            "A class is predicted on under 10 rows, "
            "so the intervals for macro and weighted precision may be too narrow."
        )
    elif setup.models[1:] and events < 100 and (model.metrics.get("roc_auc", Measure()).value or 0) > 0.93:
        text = (
            "With a high ROC-AUC on under 100 events, the intervals for differences in it may be too narrow."
        )
    if text:
        yield "rough_intervals", "note", text, "Treat close verdicts as open, or gather more rows.", "metrics"
