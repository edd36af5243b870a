"""The metrics of several classes, in the report's order."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Literal

import numpy as np

from evalreport.common.wording import sentence
from evalreport.core.analysis import ReviewedTask
from evalreport.core.metric import Metric
from evalreport.core.page import Page
from evalreport.core.summaries import Baselines, HistogramRequest, OutcomeSummary
from evalreport.core.task import RunContext, Setup
from evalreport.engines import Job
from evalreport.stats import estimators, intervals
from evalreport.stats.estimators import F1_BLEND, PRECISION_BLEND, RECALL_BLEND, averaged
from evalreport.stats.rows import Array, View
from evalreport.tasks import classification
from evalreport.tasks.classification import ACCURACY, BALANCED_ACCURACY, BRIER, KAPPA, LOG_LOSS, MCC, ROC_AUC
from evalreport.tasks.shared import without_a_pass


def _averages(key: str, name: str, blend: float) -> list[Metric]:
    meanings: dict[Literal["macro", "weighted", "micro"], str] = {
        "macro": f"Mean {name} over the classes, each counting equally.",
        "weighted": f"Mean {name} over the classes, each counting by its rows.",
        "micro": f"{sentence(name)} over all rows together. It equals accuracy.",
    }
    return [
        Metric(
            key=f"{key}_{how}",
            name=f"{how.title()} {name}",
            meaning=meaning,
            needs="decisions",
            estimate=averaged(blend, how),
            interval=intervals.rate if how == "micro" else intervals.mean_of_rates,
            by_class=how == "macro",
            # The section on classes sets all the averages side by side.
            in_main_table=how == "macro" or (key, how) == ("f1", "weighted"),
            in_comparisons=(key, how) == ("f1", "macro"),
        )
        for how, meaning in meanings.items()
    ]


METRICS = (
    replace(ROC_AUC, meaning=f"{ROC_AUC.meaning} Each class in turn is the positive one."),
    LOG_LOSS,
    BRIER,
    ACCURACY,
    BALANCED_ACCURACY,
    replace(MCC, in_comparisons=True),
    KAPPA,
    *_averages("precision", "precision", PRECISION_BLEND),
    *_averages("recall", "recall", RECALL_BLEND),
    *_averages("f1", "F1", F1_BLEND),
)


# --- The constant model that predicts each class's share.


def constants(context: RunContext, outcome: OutcomeSummary) -> Job[Baselines]:
    """The most likely class under the shares is also the majority."""
    outcomes = outcome.outcomes
    shares = classification.constant(context, outcomes, outcomes.weight / outcomes.total)
    baselines = {"mean": shares, "majority": shares}
    if outcome.given:
        baselines["given mean"] = classification.constant(context, outcomes, outcome.given["mean"])
    return without_a_pass(baselines)


def describe(page: Page) -> str:
    """What the baseline predicts."""
    if page.data.training_level:
        predicts = f"the class shares of {page.data.reference}"
    else:
        predicts = "this file's own class shares, which is hindsight"
    return f"The baseline always predicts {predicts}. {classification.describe_majority(page)}"


# --- The histograms of a multiclass model: each class against the rest, and confidence by being right.


def exact_thresholds(context: RunContext, index: int) -> list[float]:
    """List the confidences at which counts must be exact: the table's, and every hundredth."""
    return [*context.thresholds[index], *classification.HUNDREDTHS]


def histograms(context: RunContext, in_detail: bool) -> list[HistogramRequest]:
    """Request the histograms that each model's kind of output can give."""
    requests = []
    for index, model in enumerate(context.models):
        if model.gives_probabilities or model.kind == "rank":
            requests += [_against_the_rest(index, target) for target in range(len(context.classes))]
        if in_detail and classification.has_confidence(model):
            confidence = HistogramRequest(
                key=(index, "confidence"),
                score=estimators.confidence,
                hit=estimators.correct,
                cuts=classification.cuts(model, exact_thresholds(context, index)),
                gives_quantiles=True,
            )
            requests.append(confidence)
    return requests


def _against_the_rest(index: int, target: int) -> HistogramRequest:
    score, hit = partial(classification.score_of, target), partial(_is_class, target)
    return HistogramRequest(key=(index, target), score=score, hit=hit, gives_roc_auc=True)


def _is_class(target: int, view: View) -> Array:
    return np.asarray(view.y == target)


# --- How often the true class is among the k likeliest.

DEFAULT_K = 5


def _rivals(view: View) -> tuple[Array, Array]:
    """How many classes score over the true one, and how many tie with it, itself included."""
    own = view.score[np.arange(len(view.y)), view.y][:, None]
    return (view.score > own).sum(axis=1), (view.score == own).sum(axis=1)


@dataclass(frozen=True)
class _InTop:
    """Each row's chance of that, if tied classes stand in a random order."""

    k: int

    def __call__(self, view: View) -> Array:
        above, tied = view.once(_rivals)
        return np.asarray(np.clip((self.k - above) / tied, 0, 1))


def accuracy_at(k: int) -> Metric:
    """Top-k accuracy."""
    return Metric(
        key=f"accuracy_at_{k}",
        name=f"Top-{k} accuracy",
        meaning=f"The share of rows whose class is among the {k} likeliest. Ties share the credit.",
        needs="scores",
        estimate=estimators.share_of(_InTop(k)),
        terms=(_InTop(k),),
        interval=intervals.rate,
        in_comparisons=True,
    )


def suit(task: ReviewedTask, setup: Setup) -> ReviewedTask:
    """Add one for each --k that leaves a class out."""
    cutoffs = [k for k in dict.fromkeys(setup.options.get("k") or [DEFAULT_K]) if k < setup.classes]
    after = [metric.key for metric in task.metrics].index("accuracy") + 1
    return replace(task, metrics=(*task.metrics[:after], *map(accuracy_at, cutoffs), *task.metrics[after:]))
