"""The risk of an event by a horizon, where some rows were lost before it.

A row is positive if it had the event by the horizon, and negative if it was followed that far without. A row
that was lost earlier gets no weight, and passes its own on to the rows that were followed for longer.
Each slice, period and sample is weighted by its own censoring, since later rows have had less time.
"""

from dataclasses import replace
from functools import partial

import numpy as np

from evalreport.common import names
from evalreport.common.errors import InputError, quoted
from evalreport.common.wording import count, counted, named, percent, plain, rough_percent
from evalreport.core.analysis import Analysis, Measurements, ReviewedTask
from evalreport.core.inference import Mover
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, EVENTS_TO_TRUST
from evalreport.core.page import Page
from evalreport.core.passes import Completion, Question
from evalreport.core.scoring import group_measures
from evalreport.core.summaries import Summaries
from evalreport.core.task import Extent, Probe, RunContext, Setup
from evalreport.engines import Job
from evalreport.options.declared import flag
from evalreport.reading.columns import Columns, read_classes
from evalreport.reading.decoding import Extra, Predictions
from evalreport.reading.slicing import columns_of
from evalreport.result import Finding, Result
from evalreport.stats.censoring import CensoringCurve
from evalreport.stats.histogram import Binning, ScoreHistogram
from evalreport.stats.merging import bins_of
from evalreport.stats.noise import GroupMeans
from evalreport.stats.rows import Array, Rows, View

TIME, GIVEN_WEIGHT, STANDS_FOR = "time", "given weight", "stands for"  # in `Rows.extras`


# --- Reading the outcome as it stood at the horizon.

_NOT_WITH_TIME = {
    "negative_rate": "Which rows are negative depends on the horizon. Give each row's weight with --weight.",
    "explore": "The search would find the rows with the shortest follow-up. Name the columns with --by.",
}


def read(columns: Columns) -> Predictions:
    """Two classes and each model's scores, and with --time the outcome by the horizon."""
    options = columns.roles.options
    predictions = read_classes(columns)
    if not (options.time and options.horizon):
        return predictions
    time = names.require(options.time, columns.roles.survey.source.columns, "--time")
    _check_roles(columns, time)
    note = (
        f"A row is positive if {named(columns.roles.label)} is {named(predictions.positive)} and "
        f"{named(time)} is at most {plain(options.horizon)}. "
        f"{named(predictions.classes[0])} is taken to mean that follow-up ended at that time."
    )
    return replace(
        predictions,
        notes=[*predictions.notes, note],
        extras={TIME: Extra(time, is_side=True)},
        restate=partial(_by_the_horizon, options.horizon),
    )


def _check_roles(columns: Columns, time: str) -> None:
    options, label = columns.roles.options, columns.roles.label
    for name, why in _NOT_WITH_TIME.items():
        if getattr(options, name):
            raise InputError(f"{flag(name)} cannot be used with --time. {why}")
    available = columns.roles.survey.source.columns
    groupings = [
        part for text in (*options.by, *options.protected) for part in columns_of(text, available, "--by")
    ]
    if time in (label, *groupings):
        raise InputError(
            f"{quoted(time)} is a part of the outcome, so it can have no other role than --time."
        )
    if names.has(label, ("censored", "censor", "cens", "cnsr")) and not options.positive:
        raise InputError(
            f"In {quoted(label)}, either value may mean that the event was seen. Say which with --positive."
        )


def _by_the_horizon(horizon: float, rows: Rows) -> Rows:
    came_later = (rows.y == 1) & (rows.extras[TIME] > horizon)
    return replace(rows, y=np.where(came_later, 0, rows.y).astype(rows.y.dtype))


# --- The weights of one subset.

LEAST_FOLLOWED = 0.05  # of the rows


def _is_lost(horizon: float, rows: Rows) -> Array:
    return np.asarray((rows.y == 0) & (rows.extras[TIME] < horizon))


def _learn_weights(context: RunContext, extent: Extent) -> Job[Completion]:
    """A subset in which few rows reach the horizon gets no weight at all, and a whole file is refused."""
    horizon, bins = context.options.horizon or 0, context.budget.bins
    binning = Binning(bins, cuts=np.array([np.nextafter(horizon, 0)])) if bins else None

    def summarise(rows: Rows) -> tuple[ScoreHistogram, Array]:
        time, is_lost = rows.extras[TIME], _is_lost(horizon, rows)
        counted = 1.0 if rows.informative is None else rows.informative
        kinds = np.array([np.ones(len(rows)), is_lost, time >= horizon]) * counted
        return ScoreHistogram.of(np.minimum(time, horizon), is_lost, rows.mass, binning), kinds.sum(axis=1)

    times, (rows, lost, followed) = yield summarise
    if rows and not followed < min(max(EVENTS_FOR_A_VERDICT, LEAST_FOLLOWED * rows), lost):
        return partial(_weighted, horizon, CensoringCurve.of(times))
    if rows and extent == "all rows":
        raise InputError(
            f"Only {count(followed)} of the {counted(rows, 'row')} were followed up to the horizon of "
            f"{plain(horizon)}, and they cannot stand for the {count(lost)} that were lost before it. "
            f"Check that --horizon is in the units of {quoted(context.options.time)}, half of whose values "
            f"are under {times.quantile(0.5):.3g}. Or predict the risk by an earlier time."
        )
    return lambda rows: replace(rows, weight=np.zeros(len(rows)))


def _weighted(horizon: float, curve: CensoringCurve, rows: Rows) -> Rows:
    followed = curve.just_before(np.minimum(rows.extras[TIME], horizon))
    stands_for = ~_is_lost(horizon, rows) / followed
    given = np.ones(len(rows)) if rows.weight is None else rows.weight
    extras = {**rows.extras, GIVEN_WEIGHT: given, STANDS_FOR: stands_for}
    return replace(rows, weight=given * stands_for, extras=extras)


# --- Is the follow-up alike at every score? If so, the rows of any group stand for as many as it has.

UNEVENNESS_THAT_MATTERS = 0.1
_THIRDS = ("lowest", "middle", "highest")


def _balance(context: RunContext, summaries: Summaries, extent: Extent) -> Question[dict[str, Mover]]:
    """For each third of each model's scores and each protected group, what its average row stands for."""
    groups = {grouping.column: [value for value, _ in grouping.names] for grouping in context.protected}
    edges = {
        index: np.array([summary.histograms[1].quantile(share) for share in (1 / 3, 2 / 3)])
        for index, summary in enumerate(summaries.models)
        if summary.histograms
    }

    def summarise(views: list[View]) -> list[GroupMeans]:
        rows = replace(views[0].rows, weight=views[0].rows.extras[GIVEN_WEIGHT])
        numbered = [(bins_of(views[index].score, own), len(_THIRDS)) for index, own in edges.items()]
        numbered += zip(rows.protected, map(len, groups.values()), strict=False)
        return [context.means(group, rows.extras[STANDS_FOR], rows, size) for group, size in numbered]

    found = yield summarise
    places = [
        f"the {third} third of the risks of {named(context.models[at].name)}"
        for at in edges
        for third in _THIRDS
    ]
    places += [f"{column} {named(value)}" for column, values in groups.items() for value in values]
    measures = [each for means in found for each in group_measures(means, context.level, are_rates=False)]
    sizes = np.concatenate([[], *(means.observations for means in found)])
    return {
        place: estimate
        for place, measure, rows in zip(places, measures, sizes, strict=True)
        if rows >= EVENTS_TO_TRUST and (estimate := Mover.of(measure, context.level))
    }


BALANCE = Probe(_balance)


def conclude(result: Result, measurements: Measurements) -> Result:
    """Say how many rows were lost, and warn if they were not lost evenly."""
    outcomes, balance = measurements.overall.outcomes, measurements.overall.found(BALANCE) or {}
    note = (
        f"The outcome is known for {count(outcomes.informative.sum())} of the "
        f"{counted(result.data.rows, 'row')}. They are weighted to stand for all, so counts are estimates. "
        "That assumes that losing a row has nothing to do with its risk."
    )
    result = replace(result, data=replace(result.data, notes=(*result.data.notes, note)))
    uneven = {
        place: estimate.value
        for place, estimate in balance.items()
        if abs(estimate.value - 1) > UNEVENNESS_THAT_MATTERS
        and (estimate - Mover(1)).p_value < measurements.context.finding_alpha / len(balance)
    }
    if not uneven:
        return result
    place = max(uneven, key=lambda each: abs(uneven[each] - 1))
    text = (
        f"Follow-up is {'shorter' if uneven[place] < 1 else 'longer'} for {place} than for other rows, so "
        f"those rows get {percent(uneven[place])} of their due weight, and the figures may be biased."
    )
    advice = (
        "Slice by what decides the follow-up, such as the centre or the year, with --by. Read those figures."
    )
    finding = Finding("uneven_follow_up", "warning", text, advice, "method")
    return replace(result, findings=(*result.findings, finding))


# --- The task with a horizon.

ANALYSIS = Analysis(name="censoring", probes=(BALANCE,), conclude=conclude)


def suit(task: ReviewedTask, setup: Setup) -> ReviewedTask:
    """The binary task with its rows weighted, if there is a horizon."""
    if "horizon" not in setup.options:
        return task
    words = replace(
        task.words,
        intervals=f"{task.words.intervals} The weights for censoring are taken as known.",
        without_weight="too few rows were followed up to the horizon",
    )
    return replace(task, learn_completion=_learn_weights, analyses=(*task.analyses, ANALYSIS), words=words)


def outcome_phrase(page: Page) -> str:
    """The base rate, and what makes a row positive."""
    positive = f"{page.data.label} is {page.positive}"
    if "horizon" in page.options:
        positive += f" by {page.called(page.options['time'])} = {plain(page.options['horizon'])}"
    return f"{rough_percent(page.rate)} are positives ({positive})"


def incomparable(now: Result, then: Result) -> str | None:
    """The risks by two horizons are different things."""
    horizon = then.run.options.get("horizon")
    if now.run.options.get("horizon") == horizon:
        return None
    return f"the earlier run had {f'a horizon of {plain(horizon)}' if horizon else 'no horizon'}"
