"""The finding that rows are not independent, although no --cluster says so."""

from collections.abc import Iterator

import numpy as np

from evalreport.common.wording import named, series
from evalreport.core.context import RunContext
from evalreport.core.measured import Extent, Measurements, Probe
from evalreport.core.passes import Question
from evalreport.core.summaries import Summaries
from evalreport.options import Options
from evalreport.result import Finding
from evalreport.stats import dependence
from evalreport.stats.buckets import scrambled
from evalreport.stats.dependence import Dispersion, KeySample
from evalreport.stats.merging import Keyed
from evalreport.stats.rows import Array, View

COPIES_THAT_MATTER = 1.1
DISPERSION_THAT_MATTERS = 1.5
_SAMPLED_ROWS = 4 * dependence.SAMPLED_KEYS


def _repeated_ids(context: RunContext, summaries: Summaries, extent: Extent) -> Question[float]:
    def summarise(views: list[View]) -> KeySample:
        identity = views[0].rows.identity
        if identity is None:  # the ids are known not to repeat
            identity = np.empty(0, np.uint64)
        return KeySample.of(identity[identity > 0], [])

    sample = yield summarise
    return dependence.copies_per_row(sample.rows)


def _copied_rows(context: RunContext, summaries: Summaries, extent: Extent) -> Question[float]:
    """Whatever their ids, rows are copies if they share their scores, and their outcomes far too often."""
    scored = [index for index, model in enumerate(context.models) if model.kind != "label"]
    happened = context.task.level.happened
    if not scored or happened is None:
        return 1.0
    highest_hash = np.uint64(min(_SAMPLED_ROWS / summaries.outcomes.observations, 1) * (2**64 - 2**12))

    def summarise(views: list[View]) -> KeySample:
        score = np.asarray(sum(views[index].confidence for index in scored)) + 0.0
        hashes = scrambled(score.view(np.uint64))
        sampled = np.flatnonzero(hashes <= highest_hash)
        outcome = happened(views[scored[0]])[sampled].astype(float) + 0.0
        code = (scrambled(outcome.view(np.uint64)) % np.uint64(1024)).astype(float)
        return KeySample.of(hashes[sampled], [score[sampled], code, code**2])

    sample = yield summarise
    rows, scores, codes, squares = sample.keyed.sums
    return dependence.copies_among_ties(rows, scores / rows, codes, squares)


def _days(context: RunContext, summaries: Summaries, extent: Extent) -> Question[list[Dispersion]]:
    def by_day(view: View, residual: Array) -> Keyed:
        rows = view.rows
        assert rows.day is not None
        squared_weight = np.ones(len(rows)) if rows.squared_weight is None else rows.squared_weight
        columns = [rows.mass, rows.weighted(residual), squared_weight, squared_weight * residual]
        return Keyed.of(rows.day, [*columns, squared_weight * residual**2])

    residuals = context.task.level.residuals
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


def _undeclared(options: Options, extent: Extent) -> bool:
    return extent == "all rows" and not options.cluster


REPEATED_IDS = Probe(
    _repeated_ids, wanted=lambda options, extent: _undeclared(options, extent) and bool(options.id)
)
COPIED_ROWS = Probe(
    _copied_rows, wanted=lambda options, extent: _undeclared(options, extent) and not options.count
)
DAYS = Probe(_days, wanted=lambda options, extent: _undeclared(options, extent) and bool(options.date))
PROBES = (REPEATED_IDS, COPIED_ROWS, DAYS)


def copies(measurements: Measurements) -> float:
    """How often the average row stands in the file, if that is often enough to matter, or else 1."""
    overall = measurements.overall
    estimates = [overall.found(REPEATED_IDS) or 1.0, overall.found(COPIED_ROWS) or 1.0]
    return next((times for times in estimates if times >= COPIES_THAT_MATTER), 1.0)


def daily_dispersion(measurements: Measurements) -> float:
    """How many times too much the days' mean errors vary, if that is clear and matters, or else 1."""
    found = measurements.overall.found(DAYS) or []
    alpha = measurements.context.alpha / 5 / max(len(found), 1)
    factor = max((dispersion.factor for dispersion in found if dispersion.p_value < alpha), default=1.0)
    return factor if factor >= DISPERSION_THAT_MATTERS else 1.0


def dependent_rows(measurements: Measurements) -> Iterator[Finding]:
    """Copies also make days vary too much, so they are named first."""
    options, times = measurements.context.options, copies(measurements)
    effect = "Comparisons' conclusions allow for that, but the intervals are too narrow."
    if times > 1 and times == measurements.overall.found(REPEATED_IDS):
        ids = series([named(column) for column in options.id])
        text = f"The average row's {ids} stands in the file {times:.1f} times. {effect}"
        advice = f"Remove the repeats, or add --cluster {options.id[0]}."
    elif times > 1:
        text = (
            f"Rows repeat: the average one stands about {times:.1f} times, "
            f"with the same score and outcome. {effect}"
        )
        advice = "Remove the copies, which a join may have made, or name what they share with --cluster."
    elif (factor := daily_dispersion(measurements)) > 1:
        text = (
            "Rows of the same day move together: "
            f"the days vary {factor:.1f} times as much as independent rows would, "
            "so the intervals are too narrow."
        )
        advice = f"Add --cluster {options.date}, or a column of its days if it holds times."
    else:
        return
    yield Finding("dependent_rows", "warning", text, advice, "method")
