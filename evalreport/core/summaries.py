"""The first pass: sums and histograms for each model, and the same for the constant baselines."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalreport.core.context import RunContext
from evalreport.core.histograms import Histograms, first_count, refine
from evalreport.engines import Job
from evalreport.stats.merging import Additive, in_parallel, total
from evalreport.stats.resolution import Bounds
from evalreport.stats.rows import Array, Model, Rows, View
from evalreport.stats.summary import Confusion, Outcomes, Summary, Term


@dataclass(frozen=True)
class ModelSums(Additive):
    """The weighted sum of each term that a model's metrics read, and its predicted classes."""

    totals: list[float]  # by position, since a function need not survive the trip from an executor
    confusion: Confusion | None

    @classmethod
    def of(cls, context: RunContext, view: View) -> "ModelSums":
        """The sums over these rows."""
        terms = _terms(context, view.model)
        totals = [float(view.rows.weighted(view.once(term)).sum()) for term in terms]
        return cls(totals, Confusion.of(view, len(context.classes)) if context.classes else None)

    def summary(self, context: RunContext, model: Model, outcomes: Outcomes) -> Summary:
        """The sums as metrics read them."""
        sums = dict(zip(_terms(context, model), self.totals, strict=True))
        return Summary(model, outcomes, sums, self.confusion)


def _terms(context: RunContext, model: Model) -> list[Term]:
    usable = [metric for metric in context.task.metrics if not metric.why_unsupported(model)]
    return list(dict.fromkeys(term for metric in usable for term in metric.terms))


@dataclass(frozen=True)
class Baseline:
    """A model that predicts a constant."""

    summary: Summary
    constant: Array

    def on_rows(self, influence: Term) -> Term:
        """An influence function of this baseline, to be given any other model's view of the rows."""
        model, constant = self.summary.model, self.constant
        classes = len(self.summary.outcomes.weight)
        if classes == 1:
            return lambda view: influence(View.constant(view.rows, model, constant))
        by_class = influence(View.constant(Rows(np.arange(classes)), model, constant))
        return lambda view: by_class.take(view.y)


# By the names in `Metric.baseline`, and "given mean" or "given median" for those of the training rows.
Baselines = dict[str, Baseline]


@dataclass(frozen=True)
class OutcomeSummary:
    """What a task makes its baselines from."""

    outcomes: Outcomes
    mean: float
    histograms: Histograms
    given: Mapping[str, Array]  # the mean and median of --baseline or of a reference, where they apply


@dataclass(frozen=True)
class Summaries:
    """Everything from the first pass. Rows without any weight have no models and no baselines."""

    outcomes: Outcomes
    models: Sequence[Summary]
    baselines: Baselines
    histograms: Histograms
    bounds: Bounds


@dataclass(frozen=True)
class _Sums(Additive):
    outcomes: Outcomes
    outcome_total: float
    models: list[ModelSums]


def summarise(context: RunContext, *, in_detail: bool) -> Job[Summaries]:
    """The first pass, and any that finer histograms or the baselines need."""
    requests = context.task.histograms(context, in_detail)
    count = first_count(context, requests)

    def add_up(rows: Rows) -> _Sums:
        return _Sums(
            Outcomes.of(rows, len(context.classes) or 1),
            float(rows.weighted(rows.y).sum()),
            [ModelSums.of(context, view) for view in context.views(rows)],
        )

    sums, histograms = yield lambda rows: (total(in_parallel(add_up, rows.chunks())), count(rows))
    outcomes: Outcomes = sums.outcomes
    if not outcomes.total:
        return Summaries(outcomes, [], {}, {}, Bounds())
    histograms, bounds = yield from refine(context, requests, histograms)
    given = context.training_constants
    if context.options.baseline is not None:
        given = dict.fromkeys(("mean", "median"), np.asarray(context.options.baseline))
    outcome = OutcomeSummary(
        outcomes, sums.outcome_total / outcomes.total, histograms, given if in_detail else {}
    )
    baselines = yield from context.task.baselines(context, outcome)

    constant, models = baselines["mean"].summary, []
    for index, model in enumerate(context.models):
        own = sums.models[index].summary(context, model, outcomes)
        by_class = {
            what: histogram
            for (owner, what), histogram in histograms.items()
            if owner == index and isinstance(what, int)
        }
        models.append(
            replace(
                own,
                histograms=by_class,
                outcome_mean=constant.outcome_mean,
                outcome_variance=constant.outcome_variance,
            )
        )
    return Summaries(outcomes, models, baselines, histograms, bounds)
