"""One of several classes, and a score for each, or a predicted class with or without its confidence."""

from collections.abc import Iterator
from functools import partial

from evalreport.analyses import baseline
from evalreport.analyses.evidence import rough_intervals
from evalreport.common.wording import named, percent, series
from evalreport.core import contrasts
from evalreport.core.analysis import ON_ONE_OUTCOME, Analysis, ReviewedTask
from evalreport.core.metric import Metric
from evalreport.core.task import MeanOutcome, Measured, Parts, RunContext, Shortfall, Subgroups, TaskWords
from evalreport.reading.columns import read_classes
from evalreport.reading.layouts import ByOutcome
from evalreport.result import Finding, ModelResult
from evalreport.stats import estimators
from evalreport.tasks import classification, weak_classes
from evalreport.tasks.classification import BALANCED_ACCURACY, accuracy_is_base_rate, clipped_probabilities
from evalreport.tasks.multiclass import classes, metrics
from evalreport.tasks.multiclass.classes import CLASS_SCORES, showing
from evalreport.tasks.multiclass.confidence import CALIBRATION, RECALIBRATION, WITHHOLDING, expect, prepare
from evalreport.tasks.multiclass.metrics import constants, histograms

# --- What makes a multiclass model's metrics less than they seem.

SUSPICIOUS_ACCURACY = 0.98


def _too_good(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """With many classes most pairs are easy, so an ordinary model can have a ROC-AUC near 1."""
    if (model.metrics["accuracy"].value or 0) >= SUSPICIOUS_ACCURACY:
        yield from classification.too_good(context, overall, model)


def never_predicted(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """Classes that occur and are never the answer."""
    if unused := [named(row.name) for row in CLASS_SCORES.of(model) if row.support and not row.predicted]:
        text = (
            f"The model never predicts {series(unused)}. "
            "Macro averages count a precision of 0 for each such class."
        )
        advice = "Check that the model was trained on every class."
        yield Finding("never_predicted", "warning", text, advice, "classes", model.name)


def narrow_intervals(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """A rarely predicted class has a precision that few rows decide."""
    ten_rows = 10 * overall.outcomes.total / overall.outcomes.observations
    if any(0 < row.predicted < ten_rows for row in CLASS_SCORES.of(model)):
        text = (
            "A class is predicted on under 10 rows, "
            "so the intervals for macro and weighted precision may be too narrow."
        )
        yield from rough_intervals(overall, model, text)
    else:
        yield from classification.high_auc_on_few_events(context, overall, model)


# --- How a multiclass model can fall short in a slice.


def _slice_tests(parts: Parts, headline: Metric) -> Iterator[Shortfall]:
    yield from contrasts.against_the_rest(parts, headline)
    if headline.key != BALANCED_ACCURACY.key:
        yield from contrasts.against_the_rest(parts, BALANCED_ACCURACY)
    yield from contrasts.against_a_constant(parts, [headline])


RULES = Subgroups(
    shown=("accuracy", "f1_macro"),
    events="the rows of the second-largest class",
    skill="ranking",
    decay="The ranking decayed",
    slice_tests=_slice_tests,
    calibration_target=classification.of_answers,
)


# --- The question as a whole.

_CAVEATS = (_too_good, clipped_probabilities, never_predicted, narrow_intervals)

TASK = ReviewedTask(
    name="multiclass",
    options=(*ON_ONE_OUTCOME, "classes", "score_kind", "threshold", "k"),
    layout=ByOutcome("classes", read_classes),
    suit=metrics.suit,
    prepare=prepare,
    metrics=metrics.METRICS,
    headlines=("roc_auc", "balanced_accuracy"),
    fallbacks=("mcc", "accuracy"),
    histograms=histograms,
    baselines=constants,
    mean_outcome=MeanOutcome(
        noun="class mix",
        subject="share of {}",
        show=percent,
        measure=None,
        happened=estimators.correct,
        residuals=(estimators.correct, estimators.outcome),  # the class's number follows the mix
        observed_metric="accuracy",
        predicted_label="Confidence",
        observed_label="Accuracy",
    ),
    root_causes=("reversed_scores",),
    expect=expect,
    outcome_shares=lambda result: {
        row.name: row.support / result.data.weight for row in CLASS_SCORES.of(result.models[0])
    },
    arguments=classification.arguments,
    row_loss=classification.row_loss,
    analyses=(
        baseline.analysis(
            describe=metrics.describe,
            skill=classification.skill,
            checks=(partial(accuracy_is_base_rate, "Judge class by class."),),
        ),
        classes.ANALYSIS,
        weak_classes.ANALYSIS,
        CALIBRATION,
        RECALIBRATION,
        WITHHOLDING,
        Analysis(name="caveats", checks=_CAVEATS),
    ),
    subgroups=RULES,
    outcome_phrase=lambda page: f"{len(page.data.classes):,} classes of {page.data.label}",
    showing=showing,
    words=TaskWords(
        purpose="sort rows into their classes",
        skill="It tells the classes apart",
        intervals=(
            "ROC-AUC is the mean of each class against the rest, and the Brier score sums over classes. "
            "Rates have Wilson's interval; losses have Hall's correction for skew."
        ),
    ),
)
