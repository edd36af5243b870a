"""How good is the top of the list, over all rows or in each day, week or month?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from evalreport.common.errors import InputError
from evalreport.common.wording import counted
from evalreport.core.analysis import Measurements, Update
from evalreport.core.passes import Question, then
from evalreport.core.scoring import group_measures
from evalreport.core.task import ModelScope, RunContext
from evalreport.result import Finding, Number, Part, Result
from evalreport.sources.cells import LISTED_IN_ALL_PERIODS
from evalreport.stats import intervals
from evalreport.stats.merging import Keyed
from evalreport.stats.noise import GroupMeans
from evalreport.stats.rows import Array, View, dot
from evalreport.stats.summary import safe_divide
from evalreport.tasks.classification import share


@dataclass(frozen=True)
class Top:
    """The likeliest positives, up to a volume."""

    asked: str
    rows: float
    precision: float
    low: Number
    high: Number
    recall: Number
    lift: Number
    reason: str | None = None
    at_random: Number = None  # for a volume in each period, the precision of as many rows picked by lot


TOP = Part[tuple[Top, ...]]("top", ())


@dataclass(frozen=True)
class _Leaders:
    """Each period's highest scores, as far down as the volume reaches. Equal scores are one entry."""

    volume: float
    period: Array
    score: Array
    weight: Array

    def trimmed(self) -> "_Leaders":
        if not len(self.score):
            return self
        order = np.lexsort((-self.score, self.period))
        period, score = self.period[order], self.score[order]
        starts = np.flatnonzero(np.append(True, (period[1:] != period[:-1]) | (score[1:] != score[:-1])))
        weight = np.add.reduceat(self.weight[order], starts)
        pooled = _Leaders(self.volume, period[starts], score[starts], weight)
        kept = pooled.weight_ahead() < self.volume * (1 - 1e-12)
        return _Leaders(self.volume, pooled.period[kept], pooled.score[kept], pooled.weight[kept])

    def weight_ahead(self) -> Array:
        """Sum, for each entry, the weight of the higher scores in its period."""
        before = np.cumsum(self.weight) - self.weight
        return np.asarray(before - before[np.searchsorted(self.period, self.period)])

    def __add__(self, other: "_Leaders") -> "_Leaders":
        period, score = np.append(self.period, other.period), np.append(self.score, other.score)
        return _Leaders(self.volume, period, score, np.append(self.weight, other.weight)).trimmed()

    def boundaries(self, periods: int) -> tuple[Array, Array]:
        """Each period's lowest listed score, and the share of its rows that fit. The last is for no date."""
        lowest, fitting = np.full(periods + 1, np.inf), np.zeros(periods + 1)
        last = np.flatnonzero(np.diff(self.period, append=periods))
        lowest[self.period[last]] = self.score[last]
        room = self.volume - self.weight_ahead()
        fitting[self.period[last]] = safe_divide(room, self.weight)[last].clip(0, 1)
        return lowest, fitting


def _period(context: RunContext, unit: str, view: View) -> Array:
    assert context.calendar and view.rows.day is not None
    return context.calendar.periods_of(view.rows.day, unit)


def top_of_each_period(scope: ModelScope, asked: str) -> Question[Top]:
    """One pass finds each period's boundary, and the next counts the rows over it."""
    context, index, calendar = scope.context, scope.index, scope.context.calendar
    assert calendar
    number, _, unit = asked.partition("/")
    volume = float(number)
    periods = int(calendar.periods_of(np.array([calendar.last_day - calendar.first_day + 1]), unit)[0]) + 1
    most_listed = min(volume * periods, scope.summary.outcomes.observations)
    if context.budget.bins and most_listed > LISTED_IN_ALL_PERIODS:
        raise InputError(
            f"--top {asked} lists over {LISTED_IN_ALL_PERIODS:,} rows in all, more than this engine keeps. "
            "Review a shorter time, or use --engine memory."
        )

    def lead(views: list[View]) -> tuple[_Leaders, Keyed]:
        view, period = views[index], _period(context, unit, views[index])
        weight, dated = view.rows.weighted(np.ones(len(period))), period >= 0
        leaders = _Leaders(volume, period[dated], view.score[dated], weight[dated]).trimmed()
        return leaders, Keyed.of(period[dated], [weight[dated], (weight * view.y)[dated]])

    leaders, by_period = yield lead
    lowest, fitting = leaders.boundaries(periods)

    def count(views: list[View]) -> GroupMeans:
        view, period = views[index], _period(context, unit, views[index])
        listed = np.where(view.score == lowest[period], fitting[period], view.score > lowest[period])
        rows, part = view.rows.take(listed > 0), listed[listed > 0]
        rows = replace(rows, weight=part if rows.weight is None else part * rows.weight)
        return context.means(np.zeros(len(rows), np.intp), rows.y, rows, 1)

    found: GroupMeans = yield count
    (precision,) = group_measures(found, context.level, are_rates=True)
    weight, positives = by_period.sums
    worked, outcomes = np.minimum(weight, volume), scope.summary.outcomes
    return Top(
        asked,
        float(worked.sum()),
        precision.value or 0.0,
        precision.low,
        precision.high,
        recall=share(float(found.totals[0]), float(outcomes.weight[1])),
        lift=(precision.value or 0) * outcomes.total / outcomes.weight[1] if outcomes.weight[1] else None,
        reason=precision.reason,
        at_random=share(dot(worked, safe_divide(positives, weight)), float(worked.sum())),
    )


def conclude(result: Result, measurements: Measurements) -> Result:
    """Warn where pending rows would have competed for a period's places."""
    arrivals = measurements.ledger.arrivals
    if arrivals is None or not any("/" in asked for asked in measurements.context.options.top):
        return result
    known, waiting = arrivals.sums
    rivals = float(waiting[known > 0].sum())
    if rivals <= 0.01 * known.sum():
        return result
    text = (
        f"Each period's list is drawn from the rows with outcomes alone. The same days have "
        f"{counted(rivals, 'pending row')}, so the real lists differ."
    )
    advice = "Review days whose outcomes are complete, with --where or --mature-after."
    finding = Finding("rows_pending", "warning", text, advice, "ranking")
    return replace(result, findings=(*result.findings, finding))


DEFAULT_TOP = ("1%", "5%", "10%", "20%")


def top_lists(scope: ModelScope) -> Iterator[Question[Update]]:
    """Precision, recall and lift at each volume. The rows are stored in the order of these questions."""
    for asked in scope.context.options.top or DEFAULT_TOP:
        measure = top_of_each_period if "/" in asked else _top_of_all_rows
        yield then(measure(scope, asked), _appended)


def _appended(top: Top) -> Update:
    return lambda model: TOP.into(model, (*TOP.of(model), top))


def _volume(asked: str, weight: float, *, whole_rows: bool) -> float:
    if not asked.endswith("%"):
        return min(float(asked), weight)
    volume = float(asked[:-1]) / 100 * weight
    return max(math.floor(volume + 0.5), 1) if whole_rows else volume


def _top_of_all_rows(scope: ModelScope, asked: str) -> Question[Top]:
    """The histogram gives the figures, and a pass over the list gives their noise."""
    context, index, histogram = scope.context, scope.index, scope.histogram(1)
    volume = _volume(asked, histogram.weight, whole_rows=not context.options.is_weighted)
    hits, boundary = histogram.top(volume)
    lowest_score = float(histogram.low[boundary])
    inner, outer = 0.75 * volume, min(1.25 * volume, histogram.weight)
    rate_at_the_boundary = (histogram.top(outer)[0] - histogram.top(inner)[0]) / (outer - inner)

    def summarise(views: list[View]) -> tuple[GroupMeans, GroupMeans | None]:
        view = views[index]
        on_list, everyone = view.score >= lowest_score, np.zeros(len(view.y), np.int8)
        rows = view.rows.take(np.flatnonzero(on_list))
        listed = context.means(everyone[: len(rows)], rows.y, rows, 1)
        if rows.cluster is None:
            return listed, None
        # Clusters that score high or low together also move the boundary, and the precision with it.
        return listed, context.means(everyone, on_list * (view.y - rate_at_the_boundary), view.rows, 1)

    listed, shifting = yield summarise
    precision, positives = min(hits / volume, 1.0), float(histogram.tp[0])
    noise, rate = listed.noises()[0], float(listed.means[0])
    error = noise.se
    if shifting and noise.se > 1e-12:
        error = max(error, shifting.noises()[0].se * histogram.weight / volume)
    trials = min(listed.trials[0], rate * (1 - rate) / error**2 if error > 1e-12 else noise.units)
    # The rows at or above the boundary are more than the volume when the boundary is a tie.
    trials = float(trials * min(1, volume / listed.weight[0]))
    low, high = intervals.wilson(precision, trials, intervals.Evidence(precision, noise, context.level).z)
    row = Top(asked, volume, precision, max(low, 0.0), min(high, 1.0), share(hits, positives), lift=None)
    if not positives:
        return replace(row, reason="no row is positive")
    return replace(row, lift=precision * histogram.weight / positives)
