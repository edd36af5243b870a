"""Can the rows carry the conclusions? Lost, few and dependent rows weaken every figure."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from evalreport.common.wording import counted, named, percent, series
from evalreport.core.analysis import Analysis, Measurements
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, EVENTS_TO_TRUST
from evalreport.core.passes import Question
from evalreport.core.summaries import Summaries
from evalreport.core.task import Extent, Measured, Probe, RunContext
from evalreport.result import Data, Finding, ModelResult, Result
from evalreport.stats import dependence
from evalreport.stats.dependence import Dispersion
from evalreport.stats.merging import Keyed
from evalreport.stats.rows import Array, View
from evalreport.stats.summary import safe_divide

# --- The finding that the rows of a day are not independent, although no --cluster says so.

DISPERSION_THAT_MATTERS = 1.5


def _days(context: RunContext, summaries: Summaries, extent: Extent) -> Question[list[Dispersion]]:
    def by_day(view: View, residual: Array) -> Keyed:
        rows = view.rows
        assert rows.day is not None
        squared_weight = np.ones(len(rows)) if rows.squared_weight is None else rows.squared_weight
        columns = [rows.mass, rows.weighted(residual), squared_weight, squared_weight * residual]
        return Keyed.of(rows.day, [*columns, squared_weight * residual**2])

    residuals = context.task.mean_outcome.residuals
    found = yield lambda views: [by_day(views[0], residual(views[0]).astype(float)) for residual in residuals]
    return [dispersion for days in found if (dispersion := _dispersion(days))]


def _dispersion(days: Keyed) -> Dispersion | None:
    is_dated = (days.keys > 0) & (days.sums[0] > 0)
    w, wx, w2, w2x, w2x2 = days.sums[:, is_dated]
    if len(w) < dependence.FEWEST_DAYS:
        return None
    # The spread is taken around the overall mean, so days of one row need no special care.
    mean = wx.sum() / w.sum()
    variance = max(w2x2.sum() - 2 * mean * w2x.sum() + mean**2 * w2.sum(), 0) / w2.sum()
    return dependence.dispersion_by_day(wx / w, variance * w2 / w**2)


DAYS = Probe(
    _days, wanted=lambda options, extent: extent == "all rows" and bool(options.date) and not options.cluster
)


def daily_dispersion(measurements: Measurements) -> float:
    """How many times too much the days' mean errors vary, if that is clear and matters, or else 1."""
    found = measurements.overall.found(DAYS) or []
    alpha = measurements.context.alpha / 5 / max(len(found), 1)
    factor = max((dispersion.factor for dispersion in found if dispersion.p_value < alpha), default=1.0)
    return factor if factor >= DISPERSION_THAT_MATTERS else 1.0


def dependent_rows(measurements: Measurements) -> Iterator[Finding]:
    """A shock that a day's rows share makes the intervals too narrow."""
    if (factor := daily_dispersion(measurements)) > 1:
        text = (
            "Rows of the same day move together: "
            f"the days vary {factor:.1f} times as much as independent rows would, "
            "so the intervals are too narrow."
        )
        column = measurements.context.options.date
        advice = f"Add --cluster {column}, or a column of its days if it holds times."
        yield Finding("dependent_rows", "warning", text, advice, "method")


# --- What the rows that were left out took with them.


class Loss(NamedTuple):
    """A share that was dropped, and what it is a share of."""

    share: float
    of: str

    def __str__(self) -> str:
        return f"{percent(self.share)} of {self.of}"


def with_losses(data: Data, measurements: Measurements) -> Data:
    """Add the share of the weight that was dropped, and the class that lost the most."""
    dropped, outcomes = measurements.ledger.dropped, measurements.overall.outcomes
    if measurements.context.options.is_weighted:
        data = replace(data, dropped_weight_share=dropped.weight / (dropped.weight + outcomes.total))
    if dropped.class_rows is None or dropped.class_weights is None or not dropped.class_rows.any():
        return data
    by_rows = safe_divide(dropped.class_rows, dropped.class_rows + outcomes.informative)
    by_weight = safe_divide(dropped.class_weights, dropped.class_weights + outcomes.weight)
    shares = np.maximum(by_rows, by_weight)
    return replace(data, dropped_class=data.classes[shares.argmax()], dropped_class_share=float(shares.max()))


def losses(data: Data) -> list[Loss]:
    """List the share of the rows that was dropped, and then any other share that is larger."""
    others = [
        Loss(data.dropped_weight_share or 0, "the known weight"),
        Loss(data.dropped_class_share or 0, f"the class {named(data.dropped_class)}"),
    ]
    of_rows = Loss(data.dropped_share, "the rows")
    return [of_rows, *(loss for loss in others if loss.share > of_rows.share)]


def rows_dropped(data: Data) -> Iterator[Finding]:
    """Note that rows were dropped. More than a trace also fails a data check."""
    if not data.rows_dropped:
        return
    verb, shares = "were" if data.rows_dropped > 1 else "was", series([str(loss) for loss in losses(data)])
    text = f"{counted(data.rows_dropped, 'row')} had a missing value and {verb} left out: {shares}."
    advice = "Find out why: if the gaps are not random, every figure here is biased."
    yield Finding("rows_dropped", "note", text, advice, "method")


# --- The findings that there is too little evidence for the intervals to be trusted.

CLUSTERS_TO_TRUST = 30
_ENOUGH = EVENTS_TO_TRUST - 1e-6  # effective rows are not exactly whole


def few_events(measurements: Measurements) -> Iterator[Finding]:
    """Names the smallest class, or the file if there are no classes."""
    outcomes, classes = measurements.overall.outcomes, measurements.context.classes
    # Among several classes, one that never occurs does not limit the others.
    by_class = measurements.context.task.mean_outcome.measure is None
    present = [at for at, rows in enumerate(outcomes.informative) if rows or not by_class]
    small = [at for at in present if outcomes.effective[at] < _ENOUGH]
    if not small:
        return
    smallest = min(small, key=lambda at: outcomes.effective[at])
    rows = outcomes.informative[smallest]
    words = measurements.context.task.words
    subject = named(classes[smallest]) if classes else "The file"
    each = " of each class" if classes else ""
    advice = f"Gather at least {EVENTS_TO_TRUST} {words.units}{each} before relying on this."
    if not rows:
        text = f"{subject} has no rows"
    elif rows < EVENTS_TO_TRUST:
        text = f"{subject} has only {words.counted(rows)}"
    else:
        worth = int(outcomes.effective[smallest])
        text = f"{subject} has {words.counted(rows)}, but their uneven weights make them count like {worth}"
        advice = "Check the largest weights, or gather more rows."
    if by_class and len(small) > 1:
        others = counted(len(small) - 1, "other class has", "other classes have")
        text += f", and {others} under {EVENTS_TO_TRUST}"
    is_withheld = rows < EVENTS_FOR_A_VERDICT
    effect = "some verdicts are withheld" if is_withheld else "the intervals may be too narrow"
    yield Finding("few_events", "warning", f"{text}, so {effect}.", advice, "metrics")


def few_clusters(measurements: Measurements) -> Iterator[Finding]:
    """A standard error from few clusters is itself noisy."""
    clusters = measurements.overall.clusters
    if clusters and clusters < CLUSTERS_TO_TRUST:
        text = f"The rows form only {counted(clusters, 'cluster')}, so the intervals may be too narrow."
        advice = "Treat close verdicts as open, or gather more clusters."
        yield Finding("few_clusters", "warning", text, advice, "metrics")


def rough_intervals(overall: Measured, model: ModelResult, text: str) -> Iterator[Finding]:
    """For a case in which the coverage study finds intervals too narrow, unless `few_events` says so."""
    if overall.outcomes.effective.min() >= _ENOUGH:
        advice = "Treat close verdicts as open, or gather more rows."
        yield Finding("rough_intervals", "note", text, advice, "metrics", model.name)


# --- The question as a whole.


def _conclude(result: Result, measurements: Measurements) -> Result:
    doubts = measurements.left_out.findings
    if not result.data.rows:
        return replace(result, findings=(*doubts, *rows_dropped(result.data)))
    data = with_losses(result.data, measurements)
    thin = (*few_events(measurements), *few_clusters(measurements), *dependent_rows(measurements))
    return replace(result, data=data, findings=(*doubts, *result.findings, *rows_dropped(data), *thin))


ANALYSIS = Analysis(name="evidence", probes=(DAYS,), needs_outcomes=False, conclude=_conclude)
