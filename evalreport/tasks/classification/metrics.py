"""The metrics of every task with classes."""

from evalreport.core.metric import NOT_NEGATIVE, Metric
from evalreport.stats import estimators, intervals, labels

ROC_AUC = Metric(
    key="roc_auc",
    name="ROC-AUC",
    also="AUROC, c-statistic",
    meaning="The share of positive-negative pairs that the scores put in the right order.",
    needs="scores",
    estimate=estimators.roc_auc,
    interval=intervals.roc_auc,
    baseline=0.5,
    by_class=True,
    follows_spread=True,
    delong=True,
    in_comparisons=True,
)
LOG_LOSS = Metric(
    key="log_loss",
    name="Log-loss",
    also="cross-entropy",
    meaning="Surprise at what happened. Confident mistakes cost most.",
    needs="probabilities",
    estimate=estimators.mean_of(estimators.log_loss),
    terms=(estimators.log_loss,),
    interval=intervals.skewed,
    limits=NOT_NEGATIVE,
    best="low",
    in_comparisons=True,
)
BRIER = Metric(
    key="brier",
    name="Brier score",
    meaning="Mean squared gap between probability and outcome.",
    needs="probabilities",
    estimate=estimators.mean_of(estimators.brier),
    terms=(estimators.brier,),
    interval=intervals.skewed,
    limits=(0.0, 2.0),
    best="low",
    in_comparisons=True,
)
ACCURACY = Metric(
    key="accuracy",
    name="Accuracy",
    meaning="The share of rows answered rightly. Its baseline always answers the most common class.",
    needs="decisions",
    estimate=labels.accuracy,
    interval=intervals.rate,
    baseline="majority",
    in_comparisons=True,
)
BALANCED_ACCURACY = Metric(
    key="balanced_accuracy",
    name="Balanced accuracy",
    meaning="Mean recall over the classes, so a large class cannot carry it.",
    needs="decisions",
    estimate=labels.balanced_accuracy,
    interval=intervals.mean_of_rates,
    baseline="majority",
    by_class=True,
    in_comparisons=True,
)
