"""What the tasks with classes or tags share. It is no task itself."""

import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from evalreport.analyses.baseline import beside_baseline, lacks_skill, no_better, possible_leak
from evalreport.analyses.calibration import edges_of
from evalreport.analyses.evidence import rough_intervals
from evalreport.common.errors import InputError
from evalreport.common.wording import counted, named, percent
from evalreport.core.analysis import Update
from evalreport.core.calibration_target import CalibrationTarget
from evalreport.core.first_pass import ModelSums
from evalreport.core.metric import NOT_NEGATIVE, Metric
from evalreport.core.own_functions import Arguments
from evalreport.core.page import Page
from evalreport.core.passes import Question
from evalreport.core.summaries import Baseline
from evalreport.core.task import Measured, ModelScope, RowLoss, RunContext
from evalreport.options import Options, flag
from evalreport.report.document import Text, text
from evalreport.result import Curve, Finding, ModelResult, Part, Result, largest_class
from evalreport.stats import estimators, intervals
from evalreport.stats.estimators import confidence, correct, of_class, outcome
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.merging import bins_of
from evalreport.stats.rows import Array, Kind, Model, Rows, View, logit, sigmoid
from evalreport.stats.summary import Outcomes, Term

# --- What a user's own metric is given for classes, in the form that scikit-learn's metrics take.


def arguments(context: RunContext, view: View, kind: Kind) -> Arguments:
    """Scores if the model has one for each class, and otherwise its predicted classes."""
    classes = _class_values(context)
    outcome = classes[view.y]
    if kind in ("label", "confidence"):
        return Arguments(outcome, classes[view.predicted], outcome)
    scores = view.probability if view.model.gives_probabilities else view.score
    perfect = view.y * 1.0 if scores.ndim == 1 else np.eye(len(classes))[view.y]
    return Arguments(outcome, scores, perfect)


def _class_values(context: RunContext) -> Array:
    """Of two classes the positive one is 1. More keep their names, or their numbers."""
    if context.task.mean_outcome.measure:
        return np.arange(2)
    if all(re.fullmatch(r"0|-?[1-9]\d{0,17}", name) for name in context.classes):
        return np.array(context.classes, int)
    return np.array(context.classes)


# --- Constant models of classes.


def constant(context: RunContext, outcomes: Outcomes, chances: Array, threshold: float = 0.5) -> Baseline:
    """A constant treats all rows of a class alike, so one weighted row per class scores it exactly."""
    rows = Rows(np.arange(len(context.classes)), weight=outcomes.weight)
    model = Model("baseline", "probability", threshold=threshold)
    view = View.constant(rows, model, chances)
    summary = ModelSums.of(context, view).summary(context, model, outcomes)
    if chances.ndim == 0:  # the chance of the positive class
        histogram = ScoreHistogram.of(view.score, rows.y == 1, rows.mass, None)
        summary = replace(summary, histograms={1: histogram})
    return Baseline(summary, chances)


def score_of(column: int, view: View) -> Array:
    """One class's or tag's scores. They are copied, because a contiguous column sorts faster."""
    return view.score[:, column].copy()


def has_confidence(model: Model) -> bool:
    """Whether it says how sure it is of its answer."""
    return model.kind in ("probability", "confidence")


def describe_majority(page: Page) -> str:
    """What the baseline of accuracy answers."""
    return f"For accuracy it always answers {named(largest_class(page.data))}."


# --- Choosing thresholds. Flagging positives and withholding answers share this.

HUNDREDTHS = tuple(step / 100 for step in range(101))


def require_a_scale(
    options: Options, models: Sequence[Model], has: Callable[[Model], bool], what: str
) -> None:
    """Refuse thresholds and volumes where no model has the scores to apply them to."""
    for name in ("threshold", "top", "target", "low_is_positive"):
        if getattr(options, name) and not any(map(has, models)):
            raise InputError(f"{flag(name)} needs {what}, and the input has none. Remove it, or add --score.")


def require_probabilities(thresholds: Sequence[float]) -> None:
    """Refuse a threshold outside 0 to 1."""
    for threshold in thresholds:
        if not 0 <= threshold <= 1:
            raise InputError(
                f"--threshold {threshold:g} is not a probability. Give a number from 0 to 1, such as 0.2, "
                "or declare every score a rank with --score-kind rank."
            )


def cuts(model: Model, thresholds: Sequence[float]) -> Array:
    """The thresholds as stored scores, in rising order."""
    return np.unique([model.cut(threshold) for threshold in thresholds])


def threshold_over(histogram: ScoreHistogram, index: int, model: Model) -> float:
    """The shortest number that leaves this bin unflagged and flags the next."""
    low = float(histogram.high[index])
    high = float(histogram.low[index + 1]) if index + 1 < len(histogram) else low
    own, middle = model.as_thresholds(np.array([low, low + (high - low) / 2])).tolist()
    for digits in range(1, 17):
        for start in (own, middle):
            rounded = float(f"{start:.{digits}g}")
            if model.cut(rounded) == low or low < model.cut(rounded) < high:
                return rounded
    return float(own)


def flagging_rule(result: Result, model: ModelResult) -> Hashable:
    """The kind of threshold, its value and the side that it flags. None where classes are given."""
    threshold = model.thresholds[0].threshold if model.thresholds else None
    if threshold is None:
        return None
    if model.score_kind == "rank" and "threshold" not in result.run.options:
        return "a fixed share of the rows"
    return model.score_kind == "rank", threshold, "low_is_positive" in result.run.options


def share(part: float, whole: float) -> float | None:
    """Divide the part by the whole, or return None if the whole is 0."""
    return min(part / whole, 1.0) if whole else None


# --- The counts flagged at each threshold, in steps that are too wide to give one row's outcome away.

FEWEST_ROWS_A_STEP = 5
SMALL_FILE = 100 * FEWEST_ROWS_A_STEP  # Under this, a table's top 1% has fewer rows than a step.
MOST_EXACT_POINTS = 200


def candidates(scope: ModelScope, histogram: ScoreHistogram, exact: Sequence[float]) -> list[float]:
    """The `exact` thresholds, and then enough others to draw a smooth line."""
    others = [threshold_over(histogram, end, scope.model) for end in sorted(_bins_to_draw(histogram))]
    return [*exact, *others]


def _bins_to_draw(histogram: ScoreHistogram) -> set[int]:
    """Even steps in rows and in positives, and finer ones at the top, where rare positives sit."""
    last = len(histogram) - 1
    if len(histogram) <= MOST_EXACT_POINTS:
        return set(range(len(histogram)))
    shares = [*np.linspace(0, 1, 101)[1:], *(1 - np.geomspace(1e-5, 0.05, 30))]
    by_rows = {histogram.reaching(share * histogram.weight) for share in shares}
    positives = np.linspace(0, histogram.tp[0], 51)[1:-1].tolist()
    by_positives = {max(histogram.reaching_positives(weight) - 1, 0) for weight in positives}
    return {last, *by_rows, *by_positives}


def pooled(
    scope: ModelScope, histogram: ScoreHistogram, score: Term, thresholds: Sequence[float]
) -> Question[set[float]]:
    """Those of the thresholds between which lie either no rows or at least `FEWEST_ROWS_A_STEP`.

    Earlier thresholds are preferred. The threshold table and the calibration bins give exact counts too,
    so a threshold also keeps that distance from theirs, or subtracting the two would single out a row.
    `score` gives the scores that `histogram` counts.
    """
    in_tables = [*map(scope.model.cut, scope.context.thresholds[scope.index]), *edges_of(scope, histogram)]
    cuts = np.array([*in_tables, *map(scope.model.cut, thresholds)])
    flagged = (yield from _rows_over(scope, histogram, score, cuts)).tolist()
    of_tables, of_thresholds = flagged[: len(in_tables)], flagged[len(in_tables) :]
    kept = {0, float(scope.summary.outcomes.informative.sum())}
    kept |= _spaced(of_tables, away_from=kept)
    kept |= _spaced(of_thresholds, away_from=[*kept, *of_tables])
    return {threshold for threshold, rows in zip(thresholds, of_thresholds, strict=True) if rows in kept}


def _rows_over(scope: ModelScope, histogram: ScoreHistogram, score: Term, cuts: Array) -> Question[Array]:
    """How many rows the histogram counts over each cut. Where it holds weights, that takes a pass."""
    starts, index = np.searchsorted(histogram.high, cuts, "right"), scope.index
    if not scope.context.options.is_weighted:
        return np.asarray(histogram.tp[starts] + histogram.fp[starts])
    ends, step = np.unique(starts, return_inverse=True)
    tops = np.where(ends > 0, histogram.high[ends - 1], -np.inf)

    def count(views: list[View]) -> Array:
        view = views[index]
        return np.bincount(bins_of(score(view), tops), view.rows.informative, len(tops) + 1) * 1.0

    rows = yield count
    return np.asarray(rows.sum() - rows.cumsum()[step])


def _spaced(counts: Iterable[float], away_from: Iterable[float]) -> set[float]:
    """Each count that lies a whole step from the given ones, and from those chosen before it."""
    taken = set(away_from)
    chosen: set[float] = set()
    for count in counts:
        if taken.isdisjoint(count + gap for gap in range(1 - FEWEST_ROWS_A_STEP, FEWEST_ROWS_A_STEP)):
            taken.add(count)
            chosen.add(count)
    return chosen


def curve(scope: ModelScope, histogram: ScoreHistogram, thresholds: Iterable[float]) -> Curve:
    """The counts flagged at these thresholds."""
    rising = tuple(sorted(thresholds))
    tp, fp = zip(*(histogram.above(scope.model.cut(threshold)) for threshold in rising), strict=True)
    return Curve(rising, tp, fp, positives=float(histogram.tp[0]), negatives=float(histogram.fp[0]))


def can_be_drawn(page: Page) -> bool:
    """Whether there are rows for two steps. With fewer, every model's curve is the same straight line."""
    return page.data.rows >= 2 * FEWEST_ROWS_A_STEP


def notes(page: Page) -> Iterator[Text]:
    """Where pooling cannot protect every row, the page says so."""
    curves = [(model.curve, model.thresholds) for model in page.models if model.curve]
    if curves and page.data.rows < SMALL_FILE:
        yield text(
            f"This file is too small to pool {FEWEST_ROWS_A_STEP} rows behind every figure. The tables are "
            "exact and can give a single row's outcome away, so share this report as you would the data.",
            "small",
        )
    elif any(row.threshold not in curve.threshold for curve, table in curves for row in table):
        yield text(
            f"A threshold in the table sets fewer than {FEWEST_ROWS_A_STEP} rows apart, so its exact counts "
            "can give their outcomes away. The curves pool those rows with their neighbours.",
            "small",
        )


# --- The metrics that several of these tasks have.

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
LOG_LOSS = Metric(
    key="log_loss",
    name="Log-loss",
    also="cross-entropy",
    meaning="Surprise at what happened. Confident mistakes cost most.",
    needs="probabilities",
    estimate=estimators.mean_of(estimators.log_loss),
    terms=(estimators.log_loss,),
    interval=intervals.hall,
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
    interval=intervals.hall,
    limits=(0.0, 2.0),
    best="low",
    in_comparisons=True,
)
ACCURACY = Metric(
    key="accuracy",
    name="Accuracy",
    meaning="The share of rows answered rightly. Its baseline always answers the most common class.",
    needs="decisions",
    estimate=estimators.accuracy,
    interval=intervals.rate,
    baseline="majority",
    in_comparisons=True,
)
BALANCED_ACCURACY = Metric(
    key="balanced_accuracy",
    name="Balanced accuracy",
    meaning="Mean recall over the classes, so a large class cannot carry it.",
    needs="decisions",
    estimate=estimators.balanced_accuracy,
    interval=intervals.mean_of_rates,
    baseline="majority",
    by_class=True,
    in_comparisons=True,
)
PRECISION = Metric(
    key="precision",
    name="Precision",
    also="positive predictive value",
    meaning="The share of flagged rows that are positive.",
    needs="decisions",
    estimate=of_class(1, estimators.PRECISION_BLEND, "no row is flagged"),
    interval=intervals.rate,
    verdict="if the baseline flags",
)
RECALL = Metric(
    key="recall",
    name="Recall",
    also="sensitivity, true positive rate",
    meaning="The share of positive rows that are flagged.",
    needs="decisions",
    estimate=of_class(1, estimators.RECALL_BLEND, "no row is positive"),
    interval=intervals.rate,
    verdict="never",
)
F1 = Metric(
    key="f1",
    name="F1",
    meaning="The harmonic mean of precision and recall. It knows nothing of your costs.",
    needs="decisions",
    estimate=of_class(1, estimators.F1_BLEND, "no row is positive or flagged"),
    interval=intervals.f1,
    verdict="if the baseline flags",
    in_comparisons=True,
)
MCC = Metric(
    key="mcc",
    name="MCC",
    also="Matthews correlation",
    meaning="The correlation between predicted and actual classes: 0 is chance and 1 is perfect.",
    needs="decisions",
    estimate=estimators.mcc,
    interval=intervals.correlation,
    limits=(-1.0, 1.0),
    baseline=0.0,
    in_main_table=False,
)
KAPPA = replace(
    MCC,
    key="kappa",
    name="Kappa",
    also="Cohen's kappa",
    meaning="The share of the agreement beyond chance that the predicted classes reach.",
    estimate=estimators.kappa,
)


# --- The findings about a classifier's skill, and about its metrics.

SMALL_GAIN_IN_ACCURACY = 0.02
CLIPPED_ROWS = Part[int]("clipped_rows", 0)


def skill(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """Does it point the right way, tell the classes apart, and give probabilities that beat a constant?"""
    headline, metric = context.task.own_headline(model.metrics), context.task.deciding(model.metrics)
    if _points_the_wrong_way(context, model):
        text = f"The model points the wrong way: {beside_baseline(headline, model)}."
        advice = _advice_on_direction(context, model)
        yield Finding("reversed_scores", "problem", text, advice, "metrics", model.name)
    worse = [loss for loss in (LOG_LOSS, BRIER) if model.metrics[loss.key].verdict == "worse"]
    if model.metrics[metric.key].verdict in ("worse", "unclear"):
        yield lacks_skill(context, metric, model)
    elif worse:
        text = f"The probabilities are worse than a constant guess: {beside_baseline(worse[0], model)}."
        advice = "Use the scores only to rank until they are recalibrated."
        yield replace(no_better(model, text, advice), section="calibration")


def _advice_on_direction(context: RunContext, model: ModelResult) -> str:
    advice = "Check --positive and the score column: the scores may belong to another class."
    if "low_is_positive" not in context.task.options or model.score_kind == "label":
        return advice
    if context.options.low_is_positive:
        return f"If a high score means the positive class, remove --low-is-positive. {advice}"
    return f"If a low score means the positive class, add --low-is-positive. {advice}"


def _points_the_wrong_way(context: RunContext, model: ModelResult) -> bool:
    main = model.metrics[context.task.own_headline(model.metrics).key]
    return main.high is not None and main.baseline is not None and main.high < main.baseline


def accuracy_is_base_rate(
    advice: str, context: RunContext, overall: Measured, model: ModelResult
) -> Iterator[Finding]:
    """A high accuracy flatters a model when one class is common."""
    accuracy = model.metrics["accuracy"]
    if accuracy.value is None or accuracy.baseline is None or _points_the_wrong_way(context, model):
        return
    if accuracy.value - accuracy.baseline < SMALL_GAIN_IN_ACCURACY - 1e-12:
        majority = named(context.classes[int(overall.outcomes.weight.argmax())])
        text = (
            f"Accuracy says little here: {percent(accuracy.value)}, "
            f"where always answering {majority} gets {percent(accuracy.baseline)}."
        )
        yield Finding("accuracy_is_base_rate", "note", text, advice, "guide", model.name)


def too_good(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """Suspect a leak if the headline metric is nearly perfect."""
    return possible_leak(context.task.own_headline(model.metrics), overall, model)


def count_clipped_rows(index: int) -> Question[Update]:
    """The rows in which what happened was given next to no chance."""

    def summarise(views: list[View]) -> int:
        clipped, counts = estimators.certain_and_wrong(views[index]), views[index].rows.informative
        return int(clipped.sum() if counts is None else counts[clipped].sum())

    rows = yield summarise
    return lambda model: CLIPPED_ROWS.into(model, rows)


def clipped_probabilities(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """Log-loss then depends on where it was clipped."""
    if rows := CLIPPED_ROWS.of(model):
        text = (
            f"In {counted(rows, 'row')} the model gave what happened a probability under 1e-15. "
            "Log-loss was clipped there, so it understates the loss."
        )
        advice = (
            "If the probabilities were rounded, export them unrounded. Otherwise rely on the Brier score."
        )
        yield Finding("clipped_probabilities", "warning", text, advice, "metrics", model.name)


def high_auc_on_few_events(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """The few pairs in the wrong order then decide the interval."""
    if overall.outcomes.effective.min() < 100 and (model.metrics["roc_auc"].value or 0) > 0.93:
        text = (
            "With a high ROC-AUC on under 100 events, intervals near 1 and between models may be too narrow."
        )
        yield from rough_intervals(overall, model, text)


# --- How a classifier's output is held against what happened, in the search for weak segments.

_FARTHEST = 12  # in log-odds. A probability that was rounded to 0 must not steer a fit.
_EDGES = np.arange(-_FARTHEST, _FARTHEST, 0.1) + 0.05


def of_scores(scope: ModelScope) -> CalibrationTarget:
    """For two classes: does the positive one come as often as the score says?"""
    if not scope.has_histogram(1):
        return of_answers(scope)
    histogram = scope.histogram(1)
    target = CalibrationTarget(kind="rate", position=_log_odds, edges=_EDGES, happened=outcome)
    if scope.model.gives_probabilities:
        return replace(target, predicted=estimators.probability)
    return replace(target, position=partial(_by_rank, *_ranks(histogram)))


def of_answers(scope: ModelScope) -> CalibrationTarget:
    """Are the answers right as often as equally confident ones are, or else as the same answers are?"""
    target = partial(CalibrationTarget, kind="right answers", happened=correct)
    if has_confidence(scope.model):
        return target(position=_log_odds_of_confidence, edges=_EDGES, predicted=confidence)
    return target(position=_answer, edges=np.arange(len(scope.context.classes) - 1) + 0.5, is_ordered=False)


def _bounded_logit(probability: Array) -> Array:
    return logit(probability).clip(-_FARTHEST, _FARTHEST)


def _ranks(histogram: ScoreHistogram) -> tuple[Array, Array]:
    """Some scores, and the log-odds of the share of the weight under each."""
    shares = sigmoid(np.linspace(-9, 9, 91))
    bins = np.unique([histogram.reaching(share * histogram.weight) for share in shares])
    over = [(histogram.weight_from(at) + histogram.weight_from(at + 1)) / 2 for at in bins]
    return histogram.middle[bins], _bounded_logit(1 - np.array(over) / histogram.weight)


def _by_rank(scores: Array, log_odds: Array, view: View) -> Array:
    return np.asarray(np.interp(view.score, scores, log_odds))


def _log_odds(view: View) -> Array:
    return _bounded_logit(view.probability)


def _log_odds_of_confidence(view: View) -> Array:
    return _bounded_logit(view.confidence)


def _answer(view: View) -> Array:
    return view.predicted


# --- How wrong a classifier is on each row, as far as its kind of output can say.


def row_loss(scope: ModelScope) -> RowLoss:
    """Log-loss wherever there are probabilities."""
    if scope.model.gives_probabilities:
        return RowLoss("log-loss", estimators.log_loss)
    if scope.model.kind == "confidence":
        return RowLoss("confidence in a wrong answer", lambda view: view.confidence * ~view.correct)
    if scope.model.kind == "label":
        return RowLoss("wrong answer", lambda view: 1.0 - view.correct)
    if scope.has_histogram(0):  # a score for each class
        return RowLoss("classes scored over the true one", _classes_over_the_truth)
    return RowLoss("share of the other class misordered", partial(_misordered, scope.histogram(1)))


def _classes_over_the_truth(view: View) -> Array:
    return np.asarray((view.score > view.score[np.arange(len(view.y)), view.y][:, None]).sum(axis=1) * 1.0)


def _misordered(histogram: ScoreHistogram, view: View) -> Array:
    """The row's own part in what ROC-AUC lacks. A tie counts half."""
    at = np.searchsorted(histogram.high, view.score).clip(max=len(histogram) - 1)
    tp, fp = histogram.tp, histogram.fp
    negatives_over = (fp[at] + fp[at + 1]) / 2 / (fp[0] or 1)
    positives_under = (tp[0] - (tp[at] + tp[at + 1]) / 2) / (tp[0] or 1)
    return np.asarray(np.where(view.y == 1, negatives_over, positives_under))
