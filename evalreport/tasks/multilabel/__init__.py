"""Any number of tags on each row, and for each tag a score or a yes or no."""

from evalreport.analyses import baseline
from evalreport.common.wording import amount
from evalreport.core import contrasts
from evalreport.core.analysis import NO_SCORE_TO_FOLLOW, ReviewedTask
from evalreport.core.scoring import mean_outcome
from evalreport.core.task import MeanOutcome, Subgroups, TaskWords
from evalreport.reading.layouts import OwnLayout
from evalreport.tasks.classification import flagging_rule
from evalreport.tasks.multilabel import calibration, metrics, reading, tags
from evalreport.tasks.multilabel.tags import TAG_SCORES, showing, skill

TASK = ReviewedTask(
    name="multilabel",
    options=(
        "label",
        "score",
        "prediction",
        "count",
        "metric",
        "outcomes",
        "classes",
        "score_kind",
        "threshold",
    ),
    layout=OwnLayout(reading.read, reading.has_tag_matrix, reading.advice, further_width=10),
    metrics=metrics.METRICS,
    headlines=("roc_auc_macro", "balanced_accuracy_macro"),
    histograms=metrics.histograms,
    baselines=metrics.constants,
    mean_outcome=MeanOutcome(
        noun="number of tags",
        subject="number of tags on a row",
        show=amount,
        measure=mean_outcome,
        residuals=(metrics.wrong_share,),
        predicted_label="Tags predicted",
        observed_label="Tags observed",
    ),
    arguments=metrics.arguments,
    row_loss=metrics.row_loss,
    operating_threshold=lambda model: model.thresholds[0].threshold if model.thresholds else None,
    flagging_rule=flagging_rule,
    outcome_shares=lambda result: {tag.name: tag.rate for tag in TAG_SCORES.of(result.models[0])},
    is_whole=lambda model: bool(TAG_SCORES.of(model)),
    analyses=(baseline.analysis(describe=metrics.describe, skill=skill), tags.ANALYSIS, calibration.ANALYSIS),
    leaves_out=NO_SCORE_TO_FOLLOW,
    subgroups=Subgroups(
        shown=("f1_micro", "hamming_loss"),
        skill="ability to tell the tags apart",
        decay="The model got worse at telling the tags apart",
        slice_tests=contrasts.against_both,
    ),
    outcome_phrase=lambda page: (
        f"{len(TAG_SCORES.of(page.models[0])):,} tags, {amount(page.data.outcome.value)} on a row"
    ),
    showing=showing,
    words=TaskWords(
        purpose="tag rows",
        skill="It tells which rows have a tag",
        intervals=(
            "A row's tags are sampled together. A macro average is over the tags that have a value. "
            "Rates have Wilson's interval; losses have Hall's correction for skew."
        ),
    ),
)
