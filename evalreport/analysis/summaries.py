"""The first pass: sums and tallies for each model, and the same for the constant baselines."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from evalreport import metrics
from evalreport.analysis.setup import Setup
from evalreport.analysis.thresholds import exact_thresholds
from evalreport.engines import Job
from evalreport.stats import estimators, resolution
from evalreport.stats.histogram import Binning, ScoreHistogram
from evalreport.stats.merging import in_parallel, total
from evalreport.stats.rows import Array, Model, Rows, View
from evalreport.stats.summary import Confusion, Outcomes, Summary, Term

MOST_REFINEMENTS = 4
Key = tuple[int, int | str]  # a model, and a class or what else is tallied
OUTCOME: Key = (-1, "outcome")


def unsupported(metric: metrics.Metric, model: Model) -> str | None:
    if metric.needs in ("decisions", "numbers") or model.gives_probabilities:
        return None
    if model.kind == "rank":
        return "the scores are not probabilities" if metric.needs == "probabilities" else None
    return "the input has predicted classes but no score" + (
        " for each class" if model.kind == "confidence" else ""
    )


def _sums(setup: Setup, view: View) -> tuple[dict[Term, float], Confusion | None]:
    usable = [metric for metric in metrics.for_task(setup.task) if not unsupported(metric, view.model)]
    terms = {term: term for metric in usable for term in metric.terms}
    sums = {name: float(view.rows.weighted(view.once(term)).sum()) for name, term in terms.items()}
    return sums, Confusion.of(view, len(setup.classes)) if setup.classes else None


def tallied(setup: Setup, in_detail: bool) -> list[Key]:
    keys = [OUTCOME] if setup.task == "regression" else []
    for index, model in enumerate(setup.models):
        if model.gives_probabilities or model.kind == "rank":
            keys += [(index, k) for k in ([1] if setup.task == "binary" else range(len(setup.classes)))]
        if in_detail and setup.task == "multiclass" and model.kind in ("probability", "confidence"):
            keys.append((index, "confidence"))
        if in_detail and setup.task == "regression":
            keys += [(index, "prediction"), (index, "error")]
    return keys


def _tallies(setup: Setup, binnings: Mapping[Key, Binning | None], rows: Rows) -> dict[Key, ScoreHistogram]:
    views = setup.views(rows)

    def tally(key: Key) -> ScoreHistogram:
        view, what, hit = views[key[0]], key[1], None
        if isinstance(what, int):
            score, hit = view.score if view.score.ndim == 1 else view.score[:, what].copy(), rows.y == what
        elif what == "confidence":
            score, hit = view.confidence, view.correct
        else:
            score = (
                rows.y
                if key == OUTCOME
                else view.score
                if what == "prediction"
                else np.abs(view.score - rows.y)
            )
        return ScoreHistogram.of(score, hit, rows.mass, binnings[key])

    return dict(zip(binnings, (in_parallel if len(rows) > 200_000 else map)(tally, binnings), strict=True))


def _cuts(setup: Setup, key: Key, in_detail: bool) -> Array:
    """Scores at which counts must be exact, however the rest are pooled."""
    if not in_detail or key[1] != (1 if setup.task == "binary" else "confidence"):
        return np.empty(0)
    return np.unique([setup.models[key[0]].cut(threshold) for threshold in exact_thresholds(setup, key[0])])


def _bounds(setup: Setup, key: Key, tally: ScoreHistogram, in_detail: bool) -> resolution.Bounds:
    """Only the errors that reach a reported figure."""
    found, ranks = resolution.bounds(tally), isinstance(key[1], int)
    is_binary = setup.task == "binary"
    gives_quantiles = not ranks or (is_binary and in_detail)
    return resolution.Bounds(
        found.roc_auc * ranks, found.average_precision * is_binary, found.rank * gives_quantiles
    )


def tally_closely(
    setup: Setup, tallies: dict[Key, ScoreHistogram], in_detail: bool
) -> Job[resolution.Bounds]:
    """Count again, with better bins, wherever pooled scores could hide too large an error."""
    bounds = {key: _bounds(setup, key, tally, in_detail) for key, tally in tallies.items()}
    coarse = [key for key in tallies if bounds[key].excess > 1]
    for _ in range(MOST_REFINEMENTS):
        if not coarse:
            break
        binnings = {key: resolution.refined(tallies[key], _cuts(setup, key, in_detail)) for key in coarse}
        coarse = []
        for key, tally in (yield partial(_tallies, setup, binnings)).items():
            before, after = bounds[key], _bounds(setup, key, tally, in_detail)
            if after.excess < before.excess:
                tallies[key], bounds[key] = tally, after
            if 1 < after.excess < before.excess / 3:
                coarse.append(key)
    return sum(bounds.values(), resolution.Bounds())


def first_tallies(
    setup: Setup, keys: list[Key], in_detail: bool
) -> Callable[[Rows], dict[Key, ScoreHistogram]]:
    bins = setup.budget.bins
    return partial(
        _tallies, setup, {key: Binning(bins, _cuts(setup, key, in_detail)) if bins else None for key in keys}
    )


@dataclass(frozen=True)
class Baseline:
    """A model that predicts a constant."""

    summary: Summary
    constant: Array

    def on_rows(self, influence: Term) -> Term:
        """An influence function of this baseline, to be given any other model's view of the rows."""
        model, constant, classes = self.summary.model, self.constant, len(self.summary.outcomes.weight)
        if classes == 1:
            return lambda view: influence(View.constant(view.rows, model, constant))
        by_class = influence(View.constant(Rows(np.arange(classes)), model, constant))
        return lambda view: by_class.take(view.y)


@dataclass(frozen=True)
class Summaries:
    outcomes: Outcomes
    outcome_mean: float
    models: list[Summary]
    baselines: dict[str, Baseline]
    tallies: dict[Key, ScoreHistogram]
    bounds: resolution.Bounds


def summarise(setup: Setup, in_detail: bool) -> Job[Summaries]:
    tally = first_tallies(setup, tallied(setup, in_detail), in_detail)

    def add_up(rows: Rows) -> tuple[Any, ...]:
        sums = [_sums(setup, view) for view in setup.views(rows)]
        return Outcomes.of(rows, len(setup.classes) or 1), float(rows.weighted(rows.y).sum()), sums

    (outcomes, outcome_sum, sums), tallies = yield lambda rows: (
        total(in_parallel(add_up, rows.chunks())),
        tally(rows),
    )
    if not outcomes.total:
        return Summaries(outcomes, 0, [], {}, {}, resolution.Bounds())
    bounds = yield from tally_closely(setup, tallies, in_detail)
    mean, variance = outcome_sum / outcomes.total, 0.0
    given = setup.options.baseline if in_detail else None
    if setup.task == "regression":
        outcome = tallies[OUTCOME]
        mean = float(np.clip(mean, outcome.low[0], outcome.high[-1]))
        constants = {"mean": mean, "median": outcome.quantile(0.5)} | (
            {} if given is None else {"given": given}
        )
        baselines = yield from _amount_baselines(setup, outcomes, constants)
        variance = baselines["mean"].summary.outcome_variance
    else:
        baselines = dict(_class_baselines(setup, outcomes, given))
    models = [
        Summary(
            model,
            outcomes,
            sums[i][0],
            sums[i][1],
            {k: t for (m, k), t in tallies.items() if m == i and isinstance(k, int)},
            mean,
            variance,
        )
        for i, model in enumerate(setup.models)
    ]
    return Summaries(outcomes, mean, models, baselines, tallies, bounds)


def _class_baselines(setup: Setup, outcomes: Outcomes, given: float | None) -> Iterator[tuple[str, Baseline]]:
    """A constant treats all rows of a class alike, so one weighted row per class scores it exactly."""
    rows, shares = (
        Rows(np.arange(len(setup.classes)), weight=outcomes.weight),
        outcomes.weight / outcomes.total,
    )
    binary = setup.task == "binary"
    threshold = next((model.threshold for model in setup.models if model.gives_probabilities), 0.5)
    hindsight = shares[1] if binary else shares
    for name, constant, cut in [
        ("mean", hindsight, threshold),
        ("majority", hindsight, 0.5),
        ("given", given, threshold),
    ]:
        if constant is not None:
            model, value = Model("baseline", "probability", threshold=cut), np.asarray(constant)
            view = View.constant(rows, model, value)
            tallies = {1: ScoreHistogram.of(view.score, rows.y == 1, rows.mass, None)} if binary else {}
            yield name, Baseline(Summary(model, outcomes, *_sums(setup, view), tallies), value)


def _amount_baselines(
    setup: Setup, outcomes: Outcomes, constants: dict[str, float]
) -> Job[dict[str, Baseline]]:
    model = Model("baseline", "number")

    def add_up(rows: Rows) -> dict[str, Any]:
        return {
            name: _sums(setup, View.constant(rows, model, np.asarray(value)))
            for name, value in constants.items()
        }

    sums = yield lambda rows: total(in_parallel(add_up, rows.chunks()))
    summaries = {
        name: Summary(model, outcomes, sums[name][0], outcome_mean=constants["mean"]) for name in constants
    }
    variance = summaries["mean"].mean(estimators.squared_error)
    return {
        name: Baseline(replace(summary, outcome_variance=variance), np.asarray(constants[name]))
        for name, summary in summaries.items()
    }
