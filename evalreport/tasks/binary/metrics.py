"""The metrics of two classes, in the report's order."""

from evalreport.core.metric import NOT_NEGATIVE, UNBOUNDED, Metric
from evalreport.stats import estimators, intervals, labels, recalibration
from evalreport.tasks.classification.metrics import ACCURACY, BALANCED_ACCURACY, BRIER, LOG_LOSS, ROC_AUC

AVERAGE_PRECISION = Metric(
    key="average_precision",
    name="Average precision",
    also="PR-AUC",
    meaning="Precision down the ranked list, averaged over the positives. It rises with the base rate.",
    needs="scores",
    estimate=estimators.average_precision,
    interval=intervals.average_precision,
    in_comparisons=True,
)
GINI = Metric(
    key="gini",
    name="Gini",
    meaning="Twice the ROC-AUC, less 1.",
    needs="scores",
    estimate=estimators.gini,
    interval=intervals.gini,
    limits=(-1.0, 1.0),
    baseline=0.0,
    judged_as="roc_auc",
    stretch=2.0,
    by_class=True,
    delong=True,
    in_main_table=False,
    in_comparisons=True,
)
KS = Metric(
    key="ks",
    name="KS",
    meaning="The ROC curve's greatest lead over chance.",
    needs="scores",
    estimate=estimators.ks,
    interval=intervals.ks,
    picks_threshold=True,
    baseline=0.0,
    by_class=True,
    in_main_table=False,
    in_comparisons=True,
)
PRECISION = Metric(
    key="precision",
    name="Precision",
    also="positive predictive value",
    meaning="The share of flagged rows that are positive.",
    needs="decisions",
    estimate=labels.of_class(1, labels.PRECISION, "no row is flagged"),
    interval=intervals.rate,
    verdict="if the baseline flags",
)
RECALL = Metric(
    key="recall",
    name="Recall",
    also="sensitivity, true positive rate",
    meaning="The share of positive rows that are flagged.",
    needs="decisions",
    estimate=labels.of_class(1, labels.RECALL, "no row is positive"),
    interval=intervals.rate,
    verdict="never",
)
SPECIFICITY = Metric(
    key="specificity",
    name="Specificity",
    also="true negative rate",
    meaning="The share of negative rows that are left alone.",
    needs="decisions",
    estimate=labels.of_class(0, labels.RECALL, "no row is negative"),
    interval=intervals.rate,
    verdict="never",
)
F1 = Metric(
    key="f1",
    name="F1",
    meaning="The harmonic mean of precision and recall. It knows nothing of your costs.",
    needs="decisions",
    estimate=labels.of_class(1, labels.F1, "no row is positive or flagged"),
    interval=intervals.f1,
    verdict="if the baseline flags",
    in_comparisons=True,
)
CALIBRATION_SLOPE = Metric(
    key="calibration_slope",
    name="Calibration slope",
    meaning="Under 1 the probabilities are too extreme; over 1 they are too timid.",
    needs="probabilities",
    estimate=recalibration.slope,
    interval=intervals.skewed,
    limits=UNBOUNDED,
    best=1.0,
)
CALIBRATION_INTERCEPT = Metric(
    key="calibration_intercept",
    name="Calibration intercept",
    also="calibration in the large",
    meaning="Over 0 the probabilities run low; under 0 they run high.",
    needs="probabilities",
    estimate=recalibration.intercept,
    interval=intervals.student,
    limits=UNBOUNDED,
    best=0.0,
)
OBSERVED_EXPECTED = Metric(
    key="observed_expected",
    name="Observed/expected",
    meaning="Positives that occurred, over those that the probabilities promised.",
    needs="probabilities",
    estimate=estimators.observed_expected,
    terms=(estimators.probability,),
    interval=intervals.positive_ratio,
    limits=NOT_NEGATIVE,
    best=1.0,
)

METRICS = (
    ROC_AUC,
    AVERAGE_PRECISION,
    GINI,
    KS,
    LOG_LOSS,
    BRIER,
    ACCURACY,
    BALANCED_ACCURACY,
    PRECISION,
    RECALL,
    SPECIFICITY,
    F1,
    CALIBRATION_SLOPE,
    CALIBRATION_INTERCEPT,
    OBSERVED_EXPECTED,
)
