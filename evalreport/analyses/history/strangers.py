"""Signs that a history holds the runs of another model.

A new title, file name or version number is no sign: healthy histories have them all the time.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from evalreport.analyses.history.reference import Reference, counterpart, name_of
from evalreport.common.wording import named, series
from evalreport.core.inference import Uncertain
from evalreport.core.task import Task
from evalreport.result import Finding, Measure, Result

TURNS = 4  # A, B, A, B. One return to A is a rollback.
# Every run repeats the test of the figures, so it is strict, and the two series must each be steady.
ALPHA = 0.001
TIMES_APART = 3
_REPLACED = "the run that this one replaces"

_DESCRIPTIONS: dict[str, Callable[[Result], str]] = {
    "models": lambda run: ", ".join(sorted(model.name for model in run.models)),
    "outcome columns": lambda run: run.data.label,
    "titles": lambda run: run.title,
    "inputs": lambda run: run.data.source,
}


def another_model(task: Task, now: Result, reference: Reference) -> Iterator[Finding]:
    """Against the reference, the version that this run replaces, and the course of the latest runs."""
    if "history" not in now.run.options:
        return
    timeline, signs = reference.timeline, list[str]()
    if reference.run and reference.role != "pinned":
        signs += _differences(now, reference.run, name_of(reference.role))
    for replaced in timeline.replaced[-1:]:  # two models that share their dates replace each other
        signs += _differences(now, replaced, _REPLACED)
        if now.data.rows and replaced.data.rows and now.data.label != replaced.data.label:
            signs.append(f"the outcome column of {_REPLACED} was {named(replaced.data.label)}")
    # Runs with and without outcomes may well take turns.
    runs = [entry.run for entry in timeline.before if bool(entry.run.data.rows) == bool(now.data.rows)]
    runs = [*runs[-3 * TURNS :], now]
    signs += filter(None, [_taking_turns(runs) or _zigzag(task, runs)])
    if signs:
        text = f"The history may hold another model: {series(signs)}."
        advice = "Give each model its own --history folder. If this one has succeeded the other, go on."
        yield Finding("previous_differs", "warning", text, advice, "history")


def _without_numbers(name: str) -> str:
    return re.sub(r"[\W\d_]+", "", name).casefold()


def _differences(now: Result, then: Result, name: str) -> Iterator[str]:
    earlier = [model.name for model in then.models]
    if {_without_numbers(model.name) for model in now.models}.isdisjoint(map(_without_numbers, earlier)):
        yield f"{name} scored {series(list(map(named, earlier)))}"
    pairs = [(model, counterpart(model, now, then)) for model in now.models]
    if any(old and (new.score_kind == "rank") != (old.score_kind == "rank") for new, old in pairs):
        yield f"{name} had another kind of score"
    elif now.run.options.get("low_is_positive") != then.run.options.get("low_is_positive"):
        yield f"the scores of {name} ran the other way"


def _taking_turns(runs: Sequence[Result]) -> str | None:
    for what, describe in _DESCRIPTIONS.items():
        written = [describe(run) for run in runs]
        for form in (str, _without_numbers):
            turns = [list(same)[-1] for _, same in groupby(written, form)][-TURNS:]
            if len(turns) == TURNS and len(set(map(form, turns))) == 2 and _is_recent(written, form):
                return f"its {what} take turns, as {named(turns[-2])} and {named(turns[-1])} do"
    return None


def _is_recent(written: Sequence[str], form: Callable[[str], str]) -> bool:
    """Once the other series has stopped for a while, the reference is this one's own."""
    return len(set(map(form, written[-TURNS:]))) > 1


def _zigzag(task: Task, runs: Sequence[Result]) -> str | None:
    """Two models that are named alike still show in their figures."""
    latest = runs[-TURNS:]
    metric = task.headline(runs[-1].models[0].metrics)
    figures = {
        metric.inline: [run.models[0].metrics.get(metric.key, Measure()) for run in latest],
        f"the {task.level.noun}": [run.data.outcome for run in latest],
    }
    for name, measures in figures.items():
        found = [Uncertain.of(measure, run.run.level) for measure, run in zip(measures, latest, strict=True)]
        known = [estimate for estimate in found if estimate]
        if len(known) == TURNS and _alternate(known):
            return f"over the last {TURNS} runs {name} jumps back and forth between two levels"
    return None


def _alternate(estimates: Sequence[Uncertain]) -> bool:
    first, second = estimates[::2], estimates[1::2]
    drift = max(abs(earlier.value - later.value) for earlier, later in (first, second))
    size = max(abs(estimate.value) for estimate in estimates)
    jumps = [one - other for one in first for other in second]
    smallest = max(TIMES_APART * drift, size / 20)
    return all(jump.p_value < ALPHA and abs(jump.value) > smallest for jump in jumps)
