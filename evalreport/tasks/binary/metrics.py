"""The metrics of two classes, in the report's order, and their baselines."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from evalreport.common.wording import labelled, percent, plain, series
from evalreport.core.metric import NOT_NEGATIVE, UNBOUNDED, Metric
from evalreport.core.page import Page
from evalreport.core.passes import Question
from evalreport.core.scoring import overall_mean
from evalreport.core.summaries import Baselines, OutcomeSummary, Summaries
from evalreport.core.task import RunContext
from evalreport.engines import Job
from evalreport.options import Options
from evalreport.result import Measure, ModelResult, Result
from evalreport.stats import estimators, intervals, recalibration
from evalreport.stats.estimators import RECALL_BLEND, of_class
from evalreport.tasks import classification
from evalreport.tasks.classification import constant, describe_majority
from evalreport.tasks.shared import without_a_pass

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
SPECIFICITY = replace(
    classification.RECALL,
    key="specificity",
    name="Specificity",
    also="true negative rate",
    meaning="The share of negative rows that are left alone.",
    estimate=of_class(0, RECALL_BLEND, "no row is negative"),
)
CALIBRATION_SLOPE = Metric(
    key="calibration_slope",
    name="Calibration slope",
    meaning="Under 1 the probabilities are too extreme; over 1 they are too timid.",
    needs="probabilities",
    estimate=recalibration.slope,
    interval=intervals.hall,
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
    classification.ROC_AUC,
    classification.AVERAGE_PRECISION,
    GINI,
    KS,
    classification.LOG_LOSS,
    classification.BRIER,
    classification.ACCURACY,
    classification.BALANCED_ACCURACY,
    classification.PRECISION,
    classification.RECALL,
    SPECIFICITY,
    classification.F1,
    classification.MCC,
    classification.KAPPA,
    CALIBRATION_SLOPE,
    CALIBRATION_INTERCEPT,
    OBSERVED_EXPECTED,
)


# --- Which end of the scores is flagged, and how that is said.


@dataclass(frozen=True)
class Direction:
    """The words for the flagged side of a threshold, and what a threshold means as a probability."""

    low_is_positive: bool = False
    over: str = "over"
    above: str = "above"
    highest: str = "highest"
    higher: str = "higher"
    lower: str = "lower"
    high: str = "high"
    cost_over_value: str = "cost over value"
    cost_rule: str = "Flag above cost/value"

    def mirrored(self, probability: float) -> float:
        """The positive class's probability at a threshold, or the threshold at such a probability."""
        if self.low_is_positive:
            return round(1 - probability, 15)  # so that 1 - 0.7 is the threshold 0.3
        return probability

    def up_to(self, probability: float) -> tuple[float, float]:
        """The thresholds at which the positive class's probability is no more than this, as an axis."""
        low, high = sorted([self.mirrored(0), self.mirrored(probability)])
        return low, high


_RISING = Direction()
_FALLING = Direction(
    low_is_positive=True,
    over="under",
    above="below",
    highest="lowest",
    higher="lower",
    lower="higher",
    high="low",
    cost_over_value="1 - cost over value",
    cost_rule="Flag below 1 - cost/value",
)


def direction_for(options: Options) -> Direction:
    """Give the direction of a run that is being measured."""
    return _FALLING if options.low_is_positive else _RISING


def direction_of(page: Page) -> Direction:
    """Give the direction of a finished result."""
    return _FALLING if page.options.get("low_is_positive") else _RISING


def other_direction(now: Result, then: Result) -> Iterator[str]:
    """Say so if only one of two runs has --low-is-positive."""
    if now.run.options.get("low_is_positive") != then.run.options.get("low_is_positive"):
        yield "its scores ran the other way"


# --- The base rate, and the constant models that predict it.


def base_rate(context: RunContext, summaries: Summaries) -> Question[Measure]:
    """The share of the positive class."""
    return overall_mean(context, 0, estimators.outcome, is_rate=True)


def constants(context: RunContext, outcome: OutcomeSummary) -> Job[Baselines]:
    """The file's own rate at the operating threshold and at a half, and the rate of --baseline."""
    outcomes = outcome.outcomes
    rate = np.asarray(outcomes.positive_rate)
    threshold = next((model.threshold for model in context.models if model.gives_probabilities), 0.5)
    threshold = direction_for(context.options).mirrored(threshold)
    baselines = {
        "mean": constant(context, outcomes, rate, threshold),
        "majority": constant(context, outcomes, rate),
    }
    if outcome.given:
        baselines["given mean"] = constant(context, outcomes, outcome.given["mean"], threshold)
    return without_a_pass(baselines)


def describe(page: Page) -> str:
    """What the baseline predicts, and where the models' decisions come from."""
    if "baseline" in page.options:
        predicts = f"{percent(page.options['baseline'])}, the given training rate"
    elif page.data.training_level:
        predicts = f"{percent(page.data.training_level[0])}, the rate in {page.data.reference}"
    else:
        predicts = f"this file's own rate of {page.positive}, {percent(page.rate)}, which is hindsight"
    said = f"The baseline always predicts {predicts}. {describe_majority(page)}"
    thresholds = [(model, model.thresholds[0].threshold) for model in page.models]
    cuts = [cut(model, threshold) for model, threshold in thresholds if threshold is not None]
    if cuts:
        over, distinct = direction_of(page).over, list(dict.fromkeys(cuts))
        said += f" From accuracy down, a row is flagged {over} a threshold of {series(distinct)}."
    return said


# --- What flagging rows is worth.

COST_FACTORS = (0.5, 2.0)  # the other costs that the report tries


def net_benefit(tp: float, fp: float, threshold: float) -> float:
    """Positives caught, less false alarms priced at the threshold's odds (Vickers and Elkin, 2006)."""
    return tp - fp * (threshold / (1 - threshold))


def net_value(tp: float, fp: float, *, cost: float, value: float) -> float:
    """What the positives caught are worth, less what all the flags cost."""
    return value * tp - cost * (tp + fp)


def break_even(cost: float, value: float) -> float:
    """The probability above which a flag pays."""
    return float(f"{cost / value:.15g}")  # so that 0.3 / 1.5 is the threshold 0.2


def in_the_file(model: ModelResult, threshold: float) -> float:
    """A probability as the model's own column has it, which may be in percent or as a logit."""
    if model.score_kind == "logit" and 0 < threshold < 1:
        return float(f"{math.log(threshold / (1 - threshold)):.8g}")
    return float(f"{100 * threshold:.12g}") if model.in_percent else threshold


def has_other_units(model: ModelResult) -> bool:
    """Whether a threshold, copied as it is written, would flag other rows."""
    return model.in_percent or model.score_kind == "logit"


def cut(model: ModelResult, threshold: float, written: str = "") -> str:
    """A threshold for a sentence, with the number to apply to the file if that is another."""
    written = written or plain(threshold)
    if has_other_units(model):
        return f"{written} (a score of {plain(in_the_file(model, threshold))})"
    return written


def score_note(model: ModelResult, threshold: float) -> str:
    """The note under a threshold in a table: the number to apply to the file, if that is another."""
    return labelled("score", plain(in_the_file(model, threshold))) if has_other_units(model) else ""
