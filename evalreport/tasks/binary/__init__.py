"""Two classes, one of them positive, and a score or a predicted class."""

from functools import partial

from evalreport.analyses import baseline
from evalreport.common.wording import percent
from evalreport.core.analysis import ON_ONE_OUTCOME, Analysis, ReviewedTask
from evalreport.core.task import MeanOutcome, TaskWords
from evalreport.reading.layouts import ByOutcome
from evalreport.stats import estimators
from evalreport.tasks import classification, weak_classes
from evalreport.tasks.binary import (
    calibration,
    censoring,
    costs,
    explorer,
    groups,
    metrics,
    ranking,
    subgroups,
    targets,
)
from evalreport.tasks.binary.thresholds import net_benefit_reading, prepare
from evalreport.tasks.classification import clipped_probabilities, high_auc_on_few_events, too_good

_ADVICE_ON_ACCURACY = "Judge by the ranking and by what a threshold catches."
_CAVEATS = (too_good, clipped_probabilities, high_auc_on_few_events, ranking.heavy_negatives)

TASK = ReviewedTask(
    name="binary",
    options=(
        *ON_ONE_OUTCOME,
        "positive",
        "classes",
        "score_kind",
        "low_is_positive",
        "negative_rate",
        "baseline",
        "threshold",
        "top",
        "target",
        "protected",
        "cost",
        "value",
        "time",
        "horizon",
    ),
    implied_by=("time",),
    layout=ByOutcome("two classes", censoring.read),
    suit=censoring.suit,
    prepare=prepare,
    metrics=metrics.METRICS,
    headlines=("roc_auc", "balanced_accuracy"),
    fallbacks=("accuracy",),
    histograms=ranking.histograms,
    baselines=metrics.constants,
    mean_outcome=MeanOutcome(
        noun="base rate",
        subject="rate of {}",
        show=percent,
        measure=metrics.base_rate,
        happened=estimators.outcome,
        residuals=(calibration.residual,),
        gap_metric="observed_expected",
    ),
    operating_threshold=lambda model: model.thresholds[0].threshold,
    incomparable=censoring.incomparable,
    flagging_rule=classification.flagging_rule,
    differences=metrics.other_direction,
    is_whole=lambda model: bool(model.thresholds),
    root_causes=("reversed_scores",),
    expect=calibration.expect,
    arguments=classification.arguments,
    row_loss=classification.row_loss,
    analyses=(
        baseline.analysis(
            describe=metrics.describe,
            skill=classification.skill,
            checks=(partial(classification.accuracy_is_base_rate, _ADVICE_ON_ACCURACY),),
        ),
        ranking.ANALYSIS,
        calibration.CALIBRATION,
        calibration.RECALIBRATION,
        explorer.THRESHOLDS,
        weak_classes.ANALYSIS,
        targets.ANALYSIS,
        costs.ANALYSIS,
        groups.ANALYSIS,
        Analysis(name="caveats", checks=_CAVEATS),
    ),
    subgroups=subgroups.RULES,
    outcome_phrase=censoring.outcome_phrase,
    showing=ranking.showing,
    guide_readings={"top": ranking.top_reading, "net_benefit": net_benefit_reading},
    words=TaskWords(
        purpose="find positives",
        skill="It finds positives",
        intervals=(
            "ROC-AUC has DeLong's interval and average precision a like one, both on the logit scale and "
            "widened when events are few. That of KS allows for picking the best threshold. "
            "Rates have Wilson's interval; losses have Hall's correction for skew."
        ),
    ),
)
