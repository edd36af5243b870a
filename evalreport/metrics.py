"""Every metric, once. Tables, the guide, gates and the docs all read this registry."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from evalreport.common import wording
from evalreport.result import Measure
from evalreport.stats import estimators as scores
from evalreport.stats import intervals, labels, recalibration
from evalreport.stats.rows import Task
from evalreport.stats.summary import Term

BINARY: tuple[Task, ...] = ("binary",)
MULTICLASS: tuple[Task, ...] = ("multiclass",)
CLASSES = BINARY + MULTICLASS
REGRESSION: tuple[Task, ...] = ("regression",)
EVENTS_FOR_A_VERDICT, EVENTS_TO_TRUST = 10, 30
UNBOUNDED, NOT_NEGATIVE = (-math.inf, math.inf), (0.0, math.inf)


@dataclass(frozen=True)
class Metric:
    key: str
    name: str
    tasks: tuple[Task, ...]
    needs: Literal["decisions", "scores", "probabilities", "numbers"]
    estimate: scores.Estimator
    interval: intervals.Interval
    meaning: str
    best: Literal["high", "low"] | float = "high"  # a direction, or a target
    limits: tuple[float, float] = (0.0, 1.0)
    terms: tuple[Term, ...] = ()  # the per-row quantities whose sums `estimate` reads
    also: str = ""
    in_units: bool = False  # of the outcome
    baseline: Literal["mean", "median", "majority"] | float = "mean"  # a constant model, or a known score
    verdict: Literal["always", "if the baseline flags", "never"] = "always"
    judged_as: str = ""  # a metric that orders models the same way, whose verdict this one must share
    by_class: bool = False  # a small class counts as much as a large one, so it limits the evidence
    delong: bool = False  # differences get DeLong's test, with the normal distribution

    @property
    def target(self) -> float | None:
        return None if isinstance(self.best, str) else self.best

    @property
    def sign(self) -> int:
        """1 where higher is better, -1 where lower is, and 0 for a metric with a target."""
        return {"high": 1, "low": -1}.get(str(self.best), 0)

    @property
    def inline(self) -> str:
        return wording.inline(self.name)

    def show(self, value: float | None, extra: int = 0) -> str:
        return (wording.amount if self.in_units else wording.decimal)(value, extra)

    def digits_to_tell(self, *values: float | None) -> int:
        return wording.digits_to_tell(self.show, *values)


def _averages(key: str, name: str, blend: float) -> list[Metric]:
    hows: dict[Literal["macro", "weighted", "micro"], str] = {
        "macro": f"Mean {name} over the classes, each counting equally.",
        "weighted": f"Mean {name} over the classes, each counting by its rows.",
        "micro": f"{wording.sentence(name)} over all rows together. It equals accuracy.",
    }
    return [
        Metric(
            f"{key}_{how}",
            f"{how.title()} {name}",
            MULTICLASS,
            "decisions",
            labels.averaged(blend, how),
            intervals.rate if how == "micro" else intervals.mean_of_rates,
            meaning,
            by_class=how == "macro",
        )
        for how, meaning in hows.items()
    ]


# fmt: off
_REGISTRY = [
    Metric("roc_auc", "ROC-AUC", CLASSES, "scores", scores.roc_auc, intervals.roc_auc,
           "The share of positive-negative pairs that the scores put in the right order.",
           also="AUROC, c-statistic", baseline=0.5, by_class=True, delong=True),
    Metric("average_precision", "Average precision", BINARY, "scores", scores.average_precision,
           intervals.average_precision,
           "Precision down the ranked list, averaged over the positives. It rises with the base rate.",
           also="PR-AUC"),
    Metric("log_loss", "Log-loss", CLASSES, "probabilities", scores.mean_of(scores.log_loss),
           intervals.skewed, "Surprise at what happened. Confident mistakes cost most.",
           best="low", limits=NOT_NEGATIVE, terms=(scores.log_loss,), also="cross-entropy"),
    Metric("brier", "Brier score", CLASSES, "probabilities", scores.mean_of(scores.brier), intervals.skewed,
           "Mean squared gap between probability and outcome.",
           best="low", limits=(0.0, 2.0), terms=(scores.brier,)),
    Metric("accuracy", "Accuracy", CLASSES, "decisions", labels.accuracy, intervals.rate,
           "The share of rows answered rightly. Its baseline always answers the most common class.",
           baseline="majority"),
    Metric("balanced_accuracy", "Balanced accuracy", CLASSES, "decisions", labels.balanced_accuracy,
           intervals.mean_of_rates, "Mean recall over the classes, so a large class cannot carry it.",
           baseline="majority", by_class=True),
    Metric("precision", "Precision", BINARY, "decisions",
           labels.of_class(1, labels.PRECISION, "no row is flagged"), intervals.rate,
           "The share of flagged rows that are positive.", also="positive predictive value",
           verdict="if the baseline flags"),
    Metric("recall", "Recall", BINARY, "decisions", labels.of_class(1, labels.RECALL, "no row is positive"),
           intervals.rate, "The share of positive rows that are flagged.",
           also="sensitivity, true positive rate", verdict="never"),
    Metric("specificity", "Specificity", BINARY, "decisions",
           labels.of_class(0, labels.RECALL, "no row is negative"), intervals.rate,
           "The share of negative rows that are left alone.", also="true negative rate", verdict="never"),
    Metric("f1", "F1", BINARY, "decisions", labels.of_class(1, labels.F1, "no row is positive or flagged"),
           intervals.f1, "The harmonic mean of precision and recall. It knows nothing of your costs.",
           verdict="if the baseline flags"),
    Metric("calibration_slope", "Calibration slope", BINARY, "probabilities", recalibration.slope,
           intervals.skewed, "Under 1 the probabilities are too extreme; over 1 they are too timid.",
           best=1.0, limits=UNBOUNDED),
    Metric("calibration_intercept", "Calibration intercept", BINARY, "probabilities", recalibration.intercept,
           intervals.student, "Over 0 the probabilities run low; under 0 they run high.",
           best=0.0, limits=UNBOUNDED, also="calibration in the large"),
    Metric("observed_expected", "Observed/expected", BINARY, "probabilities", scores.observed_expected,
           intervals.positive_ratio, "Positives that occurred, over those that the probabilities promised.",
           best=1.0, limits=NOT_NEGATIVE, terms=(scores.probability,)),
    Metric("mcc", "MCC", MULTICLASS, "decisions", labels.mcc, intervals.correlation,
           "Agreement between predicted and actual classes: 0 is chance and 1 is perfect.",
           limits=(-1.0, 1.0), also="Matthews correlation", baseline=0.0),
    *_averages("precision", "precision", labels.PRECISION),
    *_averages("recall", "recall", labels.RECALL),
    *_averages("f1", "F1", labels.F1),
    Metric("mae", "MAE", REGRESSION, "numbers", scores.mean_of(scores.absolute_error), intervals.skewed,
           "The average miss, in the outcome's units.", best="low", limits=NOT_NEGATIVE,
           terms=(scores.absolute_error,), also="mean absolute error", in_units=True, baseline="median"),
    Metric("rmse", "RMSE", REGRESSION, "numbers", scores.rmse, intervals.root,
           "The typical miss when large misses count for more, in the outcome's units.",
           best="low", limits=NOT_NEGATIVE, terms=(scores.squared_error,), also="root mean squared error",
           in_units=True),
    Metric("mse", "MSE", REGRESSION, "numbers", scores.mean_of(scores.squared_error), intervals.skewed,
           "The square of RMSE.", best="low", limits=NOT_NEGATIVE, terms=(scores.squared_error,),
           also="mean squared error", in_units=True, judged_as="rmse"),
    Metric("r2", "R²", REGRESSION, "numbers", scores.r2, intervals.r2,
           "The share of the outcome's variance that the predictions account for.",
           limits=(-math.inf, 1.0), terms=(scores.squared_error,), also="coefficient of determination",
           judged_as="rmse"),
    Metric("bias", "Bias", REGRESSION, "numbers", scores.mean_of(scores.error), intervals.student,
           "Prediction minus outcome, on average. Over 0 the predictions run high.",
           best=0.0, limits=UNBOUNDED, terms=(scores.error,), also="mean error", in_units=True),
]
# fmt: on

METRICS = {metric.key: metric for metric in _REGISTRY}


def for_task(task: str) -> list[Metric]:
    return [metric for metric in METRICS.values() if task in metric.tasks]


def headline(measures: Mapping[str, Measure]) -> Metric:
    """The best measure of telling outcomes apart that the input supports."""
    offered = [key for key in ("roc_auc", "balanced_accuracy", "mae") if key in measures]
    return METRICS[next((key for key in offered if measures[key].value is not None), offered[0])]
