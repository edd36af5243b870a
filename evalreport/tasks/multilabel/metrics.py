"""The metrics of tags, in the report's order."""

import math
from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from evalreport.common.wording import sentence
from evalreport.core.first_pass import score_guesses
from evalreport.core.metric import Metric
from evalreport.core.own_functions import Arguments
from evalreport.core.page import Page
from evalreport.core.summaries import Baselines, HistogramRequest, OutcomeSummary
from evalreport.core.task import ModelScope, RowLoss, RunContext
from evalreport.engines import Job
from evalreport.stats import estimators, intervals
from evalreport.stats.estimators import F1_BLEND, PRECISION_BLEND, RECALL_BLEND, Estimator, blended
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.rows import EPSILON, Array, Kind, Model, Output, Rows, View, dot
from evalreport.stats.summary import (
    Confusion,
    Estimate,
    Outcomes,
    Summary,
    Term,
    Undefined,
    add_two_error,
    safe_divide,
)
from evalreport.tasks.classification import BRIER, LOG_LOSS, score_of

# --- What is computed for each row. A matrix has a column for each tag.

TAGS = "tags"  # in `Rows.extras`


def has(view: View) -> Array:
    """Marks the true tags."""
    return view.rows.extras[TAGS]


def gives(view: View) -> Array:
    """Marks the tags that the model gives."""
    return view.predicted


def hits(view: View) -> Array:
    """Marks the tags that it gives rightly."""
    return np.asarray(has(view) & view.predicted)


def has_unweighted(view: View) -> Array:
    """Its weighted sum counts the rows that have each tag."""
    weight = view.rows.weight
    return has(view) if weight is None else np.asarray(has(view) * safe_divide(weight > 0, weight)[:, None])


def has_weighted_twice(view: View) -> Array:
    """Its weighted sum is that of the squared weights."""
    return has(view) if view.rows.weight is None else np.asarray(has(view) * view.rows.weight[:, None])


def wrong_share(view: View) -> Array:
    """The share of the tags that are missed or wrongly given."""
    return np.asarray((has(view) != view.predicted).mean(axis=1))


def all_right(view: View) -> Array:
    """Marks the rows whose whole set is right."""
    return np.asarray((view.once(wrong_share) == 0) * 1.0)


def log_loss(view: View) -> Array:
    """The mean over the tags, clipped so that it is finite."""
    chance = np.where(has(view), view.score, 1 - view.score)
    return np.asarray(-np.log(chance.clip(EPSILON, 1 - EPSILON)).mean(axis=1))


def brier(view: View) -> Array:
    """The mean over the tags."""
    return np.asarray(((view.score - has(view)) ** 2).mean(axis=1))


def histograms(context: RunContext, in_detail: bool) -> list[HistogramRequest]:
    """Request a histogram for each tag of each model that has scores."""
    for_ranking = partial(HistogramRequest, gives_roc_auc=True, gives_average_precision=True)
    return [
        for_ranking(key=(index, tag), score=partial(score_of, tag), hit=partial(_has_tag, tag))
        for index, model in enumerate(context.models)
        if model.kind != "label"
        for tag in range(len(context.tags))
    ]


def _has_tag(tag: int, view: View) -> Array:
    return has(view)[:, tag].copy()


def arguments(context: RunContext, view: View, kind: Kind) -> Arguments:
    """For a user's own metric: a matrix of 0 and 1, and one of scores if the model has them."""
    outcome = has(view).astype(int)
    if kind == "label":
        return Arguments(outcome, view.predicted.astype(int), outcome)
    return Arguments(outcome, view.score, outcome * 1.0)


def row_loss(scope: ModelScope) -> RowLoss:
    """How many tags are wrong."""
    tags = np.array(scope.context.tags)
    return RowLoss(
        "wrong tags",
        lambda view: wrong_share(view) * len(tags),
        lambda view: ["|".join(tags[given]) for given in view.predicted],
    )


# --- Each tag is a question of yes or no, with the estimators of two classes. These are their averages.

TERMS = (has, gives, hits, has_unweighted, has_weighted_twice)


def summary_of(tag: int, summary: Summary) -> Summary:
    """The model on one tag, as a summary of two classes."""
    everyone = summary.outcomes

    def with_the_rest(term: Term, whole: float) -> Array:
        part = float(summary.sums[term][tag])
        rest = whole - part
        return np.array([rest if rest > 1e-12 * whole else 0.0, part])

    actual, given = with_the_rest(has, everyone.total), with_the_rest(gives, everyone.total)
    outcomes = Outcomes(
        everyone.observations,
        with_the_rest(has_unweighted, everyone.informative[0]).round(),
        actual,
        with_the_rest(has_weighted_twice, everyone.squared_weight[0]),
    )
    hit = float(summary.sums[hits][tag])
    right = np.array([max(actual[0] - (given[1] - hit), 0), hit])
    confusion = Confusion(right, given, given * everyone.squared_weight[0] / everyone.total)
    # A constant's scores all lie in one bin.
    one_bin = ScoreHistogram(np.array([-1.0]), np.array([2.0]), actual[1:], actual[:1])
    return Summary(summary.model, outcomes, {}, confusion, {1: summary.histograms.get(tag, one_bin)})


def view_of(tag: int, view: View) -> View:
    """The rows as the model saw them on one tag."""
    score = None if view.output.score is None else np.ascontiguousarray(view.score[:, tag])
    output = Output(score, view.predicted[:, tag].astype(np.int8))
    return View(Rows(has(view)[:, tag].astype(np.int8)), view.model, output)


def of_tag(estimator: Estimator, tag: int, summary: Summary) -> Estimate:
    """An estimate of two classes, for one tag."""
    found = estimator(summary_of(tag, summary))
    return replace(found, influence=lambda view: found.influence(view_of(tag, view)))


def macro(estimator: Estimator, noise: float) -> Estimator:
    """The plain mean over the tags that have a value. `noise` is a tag's own, over that of a rate."""

    def estimate(summary: Summary) -> Estimate:
        parts = {}
        for tag in range(len(summary.sums[has])):
            with suppress(Undefined):
                parts[tag] = of_tag(estimator, tag, summary)
        if not parts:
            raise Undefined("no tag is on some rows and not on others")
        values = np.array([part.value for part in parts.values()])
        shares = np.full(len(parts), 1 / len(parts))
        rows = safe_divide(summary.sums[has] ** 2, summary.sums[has_weighted_twice])[list(parts)]
        return Estimate(
            float(values.mean()),
            lambda view: np.asarray(sum(part.influence(view) for part in parts.values())) / len(parts),
            trials=1 / float((shares**2 / rows).sum()),
            # A tag on a few rows can look far surer than it is.
            add_two=noise * add_two_error(values, rows, shares),
        )

    return estimate


def micro(blend: float) -> Estimator:
    """Estimate precision, recall or F1 from the counts of all the tags together."""

    def estimate(summary: Summary) -> Estimate:
        base = float(blended(blend, summary.sums[has], summary.sums[gives]).sum())
        if not base:
            raise Undefined("no row has a tag" if blend else "no tag is ever given")
        value = min(float(summary.sums[hits].sum()) / base, 1.0)

        def influence(view: View) -> Array:
            own_base = blended(blend, view.y, view.predicted.sum(axis=1))
            return np.asarray((view.once(hits).sum(axis=1) - value * own_base) / base)

        return Estimate(value, influence, base / summary.outcomes.total * summary.outcomes.effective_rows)

    return estimate


def mean_over_tags(blend: float, *, by_support: bool) -> Estimator:
    """Over the tags that occur or are given. One with nothing to divide by has 0, as in scikit-learn."""

    def estimate(summary: Summary) -> Estimate:
        right, actual, given = (summary.sums[term] for term in (hits, has, gives))
        counts_for = actual if by_support else (actual + given > 0) * 1.0
        if not counts_for.any():
            raise Undefined("no row has a tag")
        base, shares = blended(blend, actual, given), counts_for / counts_for.sum()
        value, scores, derivatives = estimators.mean_score(right, actual, given, blend, shares, by_support)

        def influence(view: View) -> Array:
            parts = zip((view.once(hits), has(view), view.predicted), derivatives, strict=True)
            return np.asarray(sum(np.einsum("ij,j->i", marks, effect) for marks, effect in parts))

        rows = base / summary.outcomes.total * summary.outcomes.effective_rows
        trials = 1 / float((shares**2 / np.maximum(rows, 1)).sum())
        add_two = add_two_error(scores, rows, shares * (base > 0))
        if not blend:
            add_two = math.hypot(add_two, _error_of_few_flags(scores, rows, shares * (base > 0)))
        return Estimate(value, influence, trials, add_two)

    return estimate


def _error_of_few_flags(precisions: Array, rows: Array, shares: Array) -> float:
    """A rare tag is given to a handful of rows, whose own spread understates the noise of its precision."""
    smoothed = (precisions * rows + 1) / (rows + 2)
    missing = 4 / (np.maximum(rows, 1) * (rows + 2))  # the factor comes from simulation
    return math.sqrt(dot(shares**2, smoothed * (1 - smoothed) * missing))


_average_over_tags = partial(Metric, terms=TERMS, interval=intervals.mean_of_rates, in_comparisons=True)

ROC_AUC = _average_over_tags(
    key="roc_auc_macro",
    name="Macro ROC-AUC",
    meaning="How often a row with a tag scores over one without it, on average over the tags.",
    needs="scores",
    estimate=macro(estimators.roc_auc, noise=0.6),
    baseline=0.5,
)
AVERAGE_PRECISION = _average_over_tags(
    key="average_precision_macro",
    name="Macro average precision",
    meaning="The area under each tag's precision-recall curve, on average. A constant gets the tag's rate.",
    needs="scores",
    estimate=macro(estimators.average_precision, noise=1),
)
BALANCED_ACCURACY = _average_over_tags(
    key="balanced_accuracy_macro",
    name="Macro balanced accuracy",
    meaning="The mean of each tag's recall and specificity, on average over the tags.",
    needs="decisions",
    estimate=macro(estimators.balanced_accuracy, noise=0.5),
    baseline=0.5,
)
HAMMING_LOSS = Metric(
    key="hamming_loss",
    name="Hamming loss",
    meaning="The share of all the answers, one for each tag on each row, that are wrong.",
    needs="decisions",
    estimate=estimators.share_of(wrong_share),
    terms=(wrong_share,),
    interval=intervals.mean_of_rates,
    best="low",
    in_comparisons=True,
)
SUBSET_ACCURACY = Metric(
    key="subset_accuracy",
    name="Subset accuracy",
    also="exact match",
    meaning="The share of rows whose whole set of tags is right. Its baseline gives the commonest set.",
    needs="decisions",
    estimate=estimators.share_of(all_right),
    terms=(all_right,),
    interval=intervals.rate,
    baseline="commonest set",
    in_comparisons=True,
)


def _averages(key: str, name: str, blend: float) -> list[Metric]:
    ways = {
        "micro": (micro(blend), f"{sentence(name)} of all the tags together, so common ones carry it."),
        "macro": (mean_over_tags(blend, by_support=False), f"Mean {name}, each tag counting equally."),
        "weighted": (mean_over_tags(blend, by_support=True), f"Mean {name}, each tag counting by its rows."),
    }
    return [
        _average_over_tags(
            key=f"{key}_{how}",
            name=f"{how.title()} {name}",
            meaning=meaning,
            needs="decisions",
            estimate=estimate,
            baseline="likeliest tags" if (key, how) == ("f1", "micro") else "every tag",
            verdict="never" if key == "recall" else "always",  # giving every tag finds them all
            in_main_table=how == "micro" or (key, how) == ("f1", "macro"),
            in_comparisons=key == "f1" and how != "weighted",
        )
        for how, (estimate, meaning) in ways.items()
    ]


METRICS = (
    ROC_AUC,
    AVERAGE_PRECISION,
    replace(LOG_LOSS, estimate=estimators.mean_of(log_loss), terms=(log_loss,)),
    replace(BRIER, estimate=estimators.mean_of(brier), terms=(brier,), limits=(0.0, 1.0)),
    *_averages("f1", "F1", F1_BLEND),
    *_averages("precision", "precision", PRECISION_BLEND),
    *_averages("recall", "recall", RECALL_BLEND),
    BALANCED_ACCURACY,
    HAMMING_LOSS,
    SUBSET_ACCURACY,
)


# --- Models that give every row the same tags. Each metric is held against the one that suits it best.

_SETS_KEPT = 1000  # of each batch's commonest


def _constant(rates: Array, given: Array, rows: Rows) -> Output:
    shape = (len(rows), len(rates))
    return Output(np.broadcast_to(rates, shape), np.broadcast_to(given, shape))


def _tags_and_sets(rows: Rows) -> tuple[Array, dict[bytes, float]]:
    packed = np.ascontiguousarray(np.packbits(rows.extras[TAGS], axis=1))
    sets, index = np.unique(packed.view(f"V{packed.shape[1]}").ravel(), return_inverse=True)
    weights = np.bincount(index, rows.mass)
    commonest = np.argsort(-weights, kind="stable")[:_SETS_KEPT]
    return rows.total(rows.extras[TAGS]), {bytes(sets[at]): float(weights[at]) for at in commonest}


def _likeliest(rates: Array) -> Array:
    """As many of the commonest tags as give the highest micro F1."""
    falling = np.sort(rates)[::-1]
    f1 = np.cumsum(falling) / (np.arange(1, len(rates) + 1) + rates.sum())
    return np.asarray(rates >= falling[f1.round(12).argmax()])


def constants(context: RunContext, outcome: OutcomeSummary) -> Job[Baselines]:
    """Finding them takes a pass, and scoring them another."""
    totals, sets = yield _tags_and_sets
    rates = (totals / outcome.outcomes.total).clip(0, 1)
    commonest = max(sorted(sets), key=lambda each: round(sets[each] / outcome.outcomes.total, 12))
    answers = {
        "mean": rates.round(12) > 0.5,
        "commonest set": np.unpackbits(np.frombuffer(commonest, np.uint8), count=len(rates)).astype(bool),
        "likeliest tags": _likeliest(rates.round(12)),
        "every tag": rates > 0,
    }
    guesses = {name: partial(_constant, rates, given) for name, given in answers.items()}
    return (yield from score_guesses(context, outcome, Model("baseline", "probability"), guesses))


def describe(page: Page) -> str:
    """What the baselines predict."""
    return (
        "The baseline scores each tag with its rate in this file, and gives the tags that most rows have. "
        "For F1, precision and recall it gives every tag, or for micro F1 the best number of the commonest."
    )
