"""The first pass over the rows: sums and histograms for each model, and the same for the baselines."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evalreport.core.analysis import KNOWN_ROWS
from evalreport.core.expectation import Size
from evalreport.core.passes import Completion, as_they_are, on_completed, one_pass
from evalreport.core.summaries import (
    Baseline,
    Baselines,
    Guess,
    HistogramRequest,
    Histograms,
    Key,
    OutcomeSummary,
    Summaries,
)
from evalreport.core.task import RunContext
from evalreport.engines import Engine, Job, Subset
from evalreport.stats.histogram import Binning, Bounds, ScoreHistogram, refined
from evalreport.stats.merging import ROWS_WORTH_A_THREAD, Additive, in_parallel, total
from evalreport.stats.rows import Array, Model, Rows, View
from evalreport.stats.summary import Confusion, Outcomes, Summary, Term

# --- Histograms of scores, made as fine as the figures that are read from them need.

MOST_REFINEMENTS = 4


def first_count(context: RunContext, requests: Sequence[HistogramRequest]) -> Callable[[Rows], Histograms]:
    """The summary that counts each request, exactly if the engine has the room."""
    bins = context.budget.bins
    binnings = [Binning(bins, request.cuts) if bins else None for request in requests]
    return partial(_count, context, requests, binnings)


def refine(
    context: RunContext, requests: Sequence[HistogramRequest], first: Histograms
) -> Job[tuple[Histograms, Bounds]]:
    """Count again, with better bins, wherever pooled scores could hide too large an error."""
    histograms = dict(first)
    bounds = {request.key: request.bounds(histograms[request.key]) for request in requests}
    coarse = [request for request in requests if bounds[request.key].excess > 1]
    for _ in range(MOST_REFINEMENTS):
        if not coarse:
            break
        binnings = [refined(histograms[request.key], request.cuts) for request in coarse]
        finer = yield partial(_count, context, coarse, binnings)
        still_improving = []
        for request in coarse:
            key = request.key
            before, after = bounds[key], request.bounds(finer[key])
            if after.excess < before.excess:
                histograms[key], bounds[key] = finer[key], after
            if 1 < after.excess < before.excess / 3:
                still_improving.append(request)
        coarse = still_improving
    return histograms, sum(bounds.values(), Bounds())


def _count(
    context: RunContext, requests: Sequence[HistogramRequest], binnings: Sequence[Binning | None], rows: Rows
) -> Histograms:
    views = context.views(rows)

    def count(number: int) -> tuple[Key, ScoreHistogram]:
        request = requests[number]
        view = views[request.key[0]]
        score, binning = request.score(view), binnings[number]
        if request.amount:
            return request.key, ScoreHistogram.of_amounts(score, request.amount(view), rows.mass, binning)
        hit = request.hit(view) if request.hit else None
        return request.key, ScoreHistogram.of(score, hit, rows.mass, binning)

    each = in_parallel if len(rows) > ROWS_WORTH_A_THREAD else map
    return dict(each(count, range(len(requests))))


@dataclass(frozen=True)
class ModelSums(Additive):
    """The weighted sum of each term that a model's metrics read, and its predicted classes."""

    totals: list[Array]  # by position, since a function need not survive the trip from an executor
    confusion: Confusion | None

    @classmethod
    def of(cls, context: RunContext, view: View) -> "ModelSums":
        """The sums over these rows."""
        terms = _terms(context, view.model)
        totals = [view.rows.total(view.once(term)) for term in terms]
        return cls(totals, Confusion.of(view, len(context.classes)) if context.classes else None)

    def summary(self, context: RunContext, model: Model, outcomes: Outcomes) -> Summary:
        """The sums as metrics read them."""
        sums = dict(zip(_terms(context, model), self.totals, strict=True))
        return Summary(model, outcomes, sums, self.confusion)


def _terms(context: RunContext, model: Model) -> list[Term]:
    usable = [metric for metric in context.task.metrics if not metric.why_unsupported(model)]
    return list(dict.fromkeys(term for metric in usable for term in metric.terms))


def score_guesses(
    context: RunContext, outcome: OutcomeSummary, model: Model, guesses: Mapping[str, Guess]
) -> Job[Baselines]:
    """Baselines whose sums take a pass, which also gives the outcome's variance."""
    mean = outcome.mean

    def add_up(rows: Rows) -> tuple[Array, dict[str, ModelSums]]:
        views = {name: View(rows, model, guess(rows)) for name, guess in guesses.items()}
        return rows.total((rows.y - mean) ** 2), {name: ModelSums.of(context, views[name]) for name in views}

    squares, sums = yield lambda rows: total(in_parallel(add_up, rows.chunks()))
    variance, baselines = float(squares) / outcome.outcomes.total, {}
    for name, guess in guesses.items():
        summary = sums[name].summary(context, model, outcome.outcomes)
        summary = replace(summary, outcome_mean=mean, outcome_variance=variance)
        baselines[name] = Baseline(summary, guess=guess)
    return baselines


def summarise(context: RunContext, *, in_detail: bool) -> Job[Summaries]:
    """The first pass, and any that finer histograms or the baselines need."""
    requests = context.task.histograms(context, in_detail)
    count = first_count(context, requests)

    def add_up(rows: Rows) -> tuple[Outcomes, float, list[ModelSums]]:
        outcomes = Outcomes.of(rows, len(context.classes) or 1, count_nonzero=context.task.events_are_nonzero)
        by_model = [ModelSums.of(context, view) for view in context.views(rows)]
        return outcomes, float(rows.weighted(rows.y).sum()), by_model

    sums, histograms = yield lambda rows: (total(in_parallel(add_up, rows.chunks())), count(rows))
    outcomes, outcome_total, by_model = sums
    if not outcomes.total:
        return Summaries(outcomes, [], {}, {}, Bounds())
    histograms, bounds = yield from refine(context, requests, histograms)
    given = context.training_constants
    if isinstance(context.options.baseline, float):
        given = dict.fromkeys(("mean", "median"), np.asarray(context.options.baseline))
    outcome = OutcomeSummary(outcomes, outcome_total / outcomes.total, histograms, given if in_detail else {})
    baselines = yield from context.task.baselines(context, outcome)

    models = []
    for index, model in enumerate(context.models):
        own = by_model[index].summary(context, model, outcomes)
        by_class = {
            what: histogram
            for (owner, what), histogram in histograms.items()
            if owner == index and isinstance(what, int)
        }
        if "mean" in baselines:
            known = baselines["mean"].summary
            own = replace(own, outcome_mean=known.outcome_mean, outcome_variance=known.outcome_variance)
        models.append(replace(own, histograms=by_class))
    return Summaries(outcomes, models, baselines, histograms, bounds)


# --- How each model's output is spread over some rows, whether or not their outcomes are known.

SCORES, CLASSES = "scores", "predicted classes"


@dataclass(frozen=True)
class Distributions:
    """Some of an engine's rows, with a histogram for each model and each aspect of its output."""

    engine: Engine
    subset: Subset
    size: Size
    histograms: Histograms


def aspects(context: RunContext, index: int) -> dict[int | str, Term]:
    """One score a row says it all. Among several classes, the choice and the score behind it both count."""
    if context.models[index].kind == "label":
        return {CLASSES: _predicted_class}
    if context.task.mean_outcome.measure is None:
        return {SCORES: _score, CLASSES: _predicted_class}
    return {SCORES: _score}


def _score(view: View) -> Array:
    return view.confidence


def _predicted_class(view: View) -> Array:
    return view.predicted.astype(float)


def distributions(
    context: RunContext, engine: Engine, subsets: Sequence[Subset]
) -> dict[Subset, Distributions]:
    """Of each subset that has weight. Those of the known rows also count the positives, or right answers."""

    def hit(view: View) -> Array:
        assert context.task.mean_outcome.happened
        return np.asarray(context.task.mean_outcome.happened(view) == 1)

    wanted = [
        HistogramRequest(key=(index, aspect), score=term, gives_quantiles=aspect == SCORES)
        for index in range(len(context.models))
        for aspect, term in aspects(context, index).items()
    ]
    with_hits = [replace(request, hit=hit) for request in wanted] if context.classes else wanted
    within_budget = replace(context, budget=engine.budget(len(subsets), len(wanted)))

    def of_subset(subset: Subset) -> Job[Distributions | None]:
        complete: Completion = as_they_are
        requests = wanted
        if subset == KNOWN_ROWS:
            complete = yield from within_budget.completion("sample")
            requests = with_hits
        count = first_count(within_budget, requests)
        size, first = yield from on_completed(complete, one_pass(lambda rows: (Size.of(rows), count(rows))))
        if not size.weight:
            return None
        histograms, _ = yield from on_completed(complete, refine(within_budget, requests, first))
        return Distributions(engine, subset, size, histograms)

    found = engine.run({subset: of_subset(subset) for subset in subsets})
    return {subset: own for subset, own in found.items() if own}
