"""A history's runs: their order, the one that a new run is held against, and how a run is stored.

A run is known by its input's checksum, the columns that it scored and the options that change a measurement.
A run with --as-of takes its place by that date, and replaces an earlier run of the same date.

- Where the first date that passed is restated, the version that it replaces is the reference until another
  run passes.
- A date that failed a rule counts as failed until other predictions pass that rule. Later reports still say
  that it was restated after a failure.
- A version that was replaced becomes the current one again when it is rerun.
- A run without outcomes is drawn with its PSI, and is never the reference for a metric.

Only the runs that a new one is compared with are read whole, so that a long history stays quick.
"""

import hashlib
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby, takewhile
from typing import NamedTuple

from evalreport.common.errors import InputError, quoted
from evalreport.common.files import write_together
from evalreport.common.stores import Location, located
from evalreport.common.wording import inline
from evalreport.core.analysis import NEWER, Loaders, Past
from evalreport.options import Options
from evalreport.reading.values import TRUTH
from evalreport.result import (
    Acceptance,
    Gate,
    ModelResult,
    ReferenceRole,
    Result,
    Run,
    failed_checks,
    failed_gates,
)
from evalreport.storage import as_json


def as_of(result: Result) -> str | None:
    """The date that the user gave. One that was taken from the rows neither orders nor restates."""
    given = result.run.options.get("as_of")
    return str(given) if given else None


def _key(gate: Gate) -> tuple[str, str | None]:
    return _plain(gate.rule), gate.model


def _plain(rule: str) -> str:
    return "".join(rule.lower().split())


def uncleared(failed: Result, later: Result) -> list[Gate]:
    """The failed gates that still stand after a later run.

    Other predictions clear a rule by passing it. The same table cannot undo a verdict, however it is cut or
    judged again. It clears only what was no verdict: a gate that could not be measured, or unsound data.
    """
    passed = {_key(gate) for gate in later.gates if gate.status == "pass"}
    is_final = _are_one_table(failed, later) and not failed_checks(failed)
    gates = failed_gates(failed)
    return [gate for gate in gates if _key(gate) not in passed or (is_final and gate.status == "fail")]


def unaccepted(gates: Iterable[Gate], acceptances: Iterable[Acceptance]) -> list[Gate]:
    """An acceptance covers the rules that were broken when it was given."""
    covered = {_plain(rule) for acceptance in acceptances for rule in acceptance.rules}
    return [gate for gate in gates if _plain(gate.rule) not in covered]


def standing_failures(result: Result, past: Past) -> Iterator[Gate]:
    """The rules that these predictions broke on sound data, and that nothing has cleared or accepted."""
    for run in past.runs.values():
        if has_same_predictions(run, result) and not failed_checks(run):
            gates = unaccepted(uncleared(run, result), run.run.acceptances)
            yield from (gate for gate in gates if gate.status == "fail")


def is_accepted(result: Result) -> bool:
    """Whether someone has accepted this run with all its failures."""
    acceptances = result.run.acceptances
    return bool(acceptances) and not (failed_checks(result) or unaccepted(failed_gates(result), acceptances))


def reasons_for_failing(result: Result) -> list[str]:
    """A failed data check is the reason for any failed gate too."""
    faults = [inline(check.reason).removesuffix(".") for check in failed_checks(result)]
    return faults or [f"{gate.reason} ({gate.rule})" for gate in failed_gates(result)]


class Place(NamedTuple):
    """Sorts runs. Those of one date share a place, and a run without a date has its own."""

    date: str
    undated: int  # 0 for a run with a date


def places(stored: Mapping[Location, Result]) -> dict[Location, Place]:
    """For runs in the order of their storing. One without a date follows all that were stored before it."""
    found, latest = {}, ""
    for number, (path, run) in enumerate(stored.items(), 1):
        date = as_of(run)
        latest = max(latest, date or "")
        found[path] = Place(date, 0) if date else Place(latest, number)
    return found


@dataclass(frozen=True)
class Entry:
    """A run as the trend has it, with the earlier versions of its date that it replaced."""

    run: Result
    replaced: list[Result]

    @property
    def replaced_a_failure(self) -> bool:
        """A gate that could not be measured, as before outcomes arrive, showed no fault to hide."""
        return any(gate.status == "fail" for version in self.replaced for gate in version.gates)

    @property
    def open_failures(self) -> list[Gate]:
        """The rules that an earlier version broke and this one has not passed."""
        gates = (gate for version in self.replaced for gate in uncleared(version, self.run))
        return [gate for gate in gates if gate.status == "fail"]

    @property
    def has_failed(self) -> bool:
        """Whether it failed a gate or a data check, or inherited a failure."""
        return bool(failed_gates(self.run) or failed_checks(self.run) or self.open_failures)

    @property
    def acceptances(self) -> list[Acceptance]:
        """Those of any version."""
        return [each for version in (*self.replaced, self.run) for each in version.run.acceptances]

    @property
    def is_failing(self) -> bool:
        """Whether it has a failure that nobody has accepted."""
        own = unaccepted(failed_gates(self.run), self.run.run.acceptances)
        return bool(own or failed_checks(self.run) or unaccepted(self.open_failures, self.acceptances))

    @property
    def failures(self) -> list[str]:
        """Why any version failed, whatever came after."""
        versions = (*self.replaced, self.run)
        reasons = (reason for each in versions for reason in (*each.run.cleared, *reasons_for_failing(each)))
        return list(dict.fromkeys(reasons))


@dataclass(frozen=True)
class Timeline:
    """The stored runs on either side of a new one, oldest first."""

    before: list[Entry]
    replaced: list[Result]  # the versions of the new run's own date
    after: list[Entry]


# --- What makes two runs the same run, or runs of the same predictions.

# These change where the rows come from and the result goes, and how it is judged, but no measurement.
_WHERE = ("predictions", "outcomes", "id", "engine", "output", "template", "title", "name", "about")
_HOW_JUDGED = ("gate", "warn", "allow", "margin", "rank_by", "previous", "history")
# Naming what would have been inferred changes nothing. What was read counts instead.
_INFERRED = ("label", "positive", "task", "score", "prediction")


def digest(parts: object) -> str:
    """A short hash of plain values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def run_id(result: Result) -> str:
    """The same for the same input and options."""
    content, *reading = _predictions(result)
    return digest([[content, result.run.inputs, *reading], *_settings(result)])


def is_same_run(first: Result, second: Result) -> bool:
    """Worked out afresh, since a stored id may follow an earlier rule."""
    return _read_the_same(first, second) and digest(_settings(first)) == digest(_settings(second))


def records_of(result: Result, past: Past) -> dict[Location, Result]:
    """What the history has stored of this very run."""
    return {path: run for path, run in past.runs.items() if is_same_run(run, result)}


def has_same_predictions(first: Result, second: Result) -> bool:
    """Other options do not make the same predictions a new sample."""
    if as_of(first) != as_of(second) and _selection(first) != _selection(second):
        return False  # a backfill takes each date's rows from one file
    return _read_the_same(first, second)


def _selection(result: Result) -> list[object]:
    return [result.data.rows, result.data.events, result.run.options.get("where")]


def _settings(result: Result) -> list[object]:
    ignored = _WHERE + _HOW_JUDGED + _INFERRED
    options = {name: value for name, value in result.run.options.items() if name not in ignored}
    return [result.data.positive, options]


def _predictions(result: Result) -> list[object]:
    """A table without a file is known by what was measured."""
    content = result.data.sha256 or _measured(result)
    return [content, result.task, result.data.label, [model.name for model in result.models]]


def _measured(result: Result) -> list[object]:
    values = [measure.value for model in result.models for measure in model.metrics.values()]
    return [result.data.rows, *(f"{value or 0:.9g}" for value in values)]


def _are_one_table(first: Result, second: Result) -> bool:
    (content, *reading), (other_content, *other_reading) = _predictions(first), _predictions(second)
    return reading == other_reading and (content == other_content or _has_only_grown(first, second))


def _has_only_grown(first: Result, second: Result) -> bool:
    """Whether a file has gained rows that --as-of leaves out, and gives the figures that it gave."""

    def reviewed(run: Result) -> list[object]:
        shifts = [model.stability and f"{model.stability.psi:.9g}" for model in run.models]
        return [run.data.rows_pending, shifts, _measured(run)]

    is_one_date = as_of(first) is not None and as_of(first) == as_of(second)
    has_other_rows = first.data.rows_filtered != second.data.rows_filtered
    return is_one_date and has_other_rows and first.data.rows > 0 and reviewed(first) == reviewed(second)


def _read_the_same(first: Result, second: Result) -> bool:
    """Whether both scored the same columns of one table. Without `inputs`, the outcomes must vouch for it."""
    if not _are_one_table(first, second):
        return False
    if first.run.inputs and second.run.inputs:
        return first.run.inputs == second.run.inputs
    weights = ("weight", "negative_rate")
    if any(first.run.options.get(name) != second.run.options.get(name) for name in weights):
        return True  # other weights give other levels, which then show nothing
    levels = [(*run.data.class_weights, run.data.outcome.value or 0) for run in (first, second)]
    return len(levels[0]) == len(levels[1]) and all(map(math.isclose, *levels))


# --- Which earlier runs this one is compared with.

FIRST_RUNS = 3
_NAMES: dict[ReferenceRole | None, str] = {
    "pinned": "the pinned run of {}",
    "accepted": "the accepted run of {}",
    "last passed": "the last run that passed ({})",
    "last sound": "the last run with sound data ({})",
}


@dataclass(frozen=True)
class Reference:
    """The earlier runs, as they bear on one result."""

    timeline: Timeline
    unusable: list[str]  # each file's name, with the reason
    run: Result | None = None
    role: ReferenceRole | None = None  # "pinned" without a `run` is a pinned result that failed a data check
    first_runs: Sequence[Result] = ()  # the earliest that passed, where there are others besides `run`
    may_be_newer: Sequence[str] = ()  # the unreadable files that may hold the true reference

    @property
    def name(self) -> str:
        """What a sentence calls the run."""
        return name_of(self.role, date_of(self.run)) if self.run else "an earlier run"

    @property
    def is_first_run(self) -> bool:
        """Whether there is nothing to compare with, and nothing that should have been there."""
        return self.run is None and not (self.unusable or self.role)

    @property
    def failing_since(self) -> str | None:
        """When the latest runs began to fail their gates, if they did."""
        failures = list(takewhile(lambda entry: entry.is_failing, reversed(self.timeline.before)))
        if not failures:
            return None
        return as_of(failures[-1].run) or failures[-1].run.run.created


def date_of(result: Result) -> str:
    """The date by which a reader knows a run."""
    return as_of(result) or result.run.created[:10]


def name_of(role: ReferenceRole | None, date: str) -> str:
    """What a sentence calls the reference run."""
    return _NAMES.get(role, "the run of {}").format(date)


def find_reference(now: Result, past: Past) -> Reference:
    """The pinned result, or else the latest earlier run with outcomes that passed, or whose data did."""
    if past.pinned and (why := _incomparable(now, past.pinned)):
        raise InputError(
            f"--previous {now.run.options['previous']} cannot be compared: {why}. "
            "Give a result for the same outcome."
        )
    past.completed(records_of(now, past).values())
    while True:  # until every run that is compared in detail has been read whole, and is sound
        found = _choose(now, past)
        if not past.completed([found.run, *found.first_runs, *found.timeline.replaced]):
            return found


def timeline_of(now: Result, stored: Mapping[Location, Result]) -> Timeline:
    """These runs around a new one, without itself and those that measure something else."""
    place_of, date, timeline = places(stored), as_of(now), Timeline([], [], [])
    usable = [path for path, run in stored.items() if not (is_same_run(run, now) or _incomparable(now, run))]
    for place, paths in groupby(sorted(usable, key=place_of.__getitem__), place_of.__getitem__):
        *earlier, latest = (stored[path] for path in paths)
        if date is None or place < Place(date, 0):  # a new run without a date is the latest
            timeline.before.append(Entry(latest, earlier))
        elif place == Place(date, 0):
            timeline.replaced.extend([*earlier, latest])
        else:
            timeline.after.append(Entry(latest, earlier))
    return timeline


def _choose(now: Result, past: Past) -> Reference:
    stored = {path: run for path, run in past.runs.items() if not is_same_run(run, now)}
    reasons = past.unreadable | {path: _incomparable(now, run) for path, run in stored.items()}
    unusable = [f"{path.name} ({why})" for path, why in reasons.items() if why]
    timeline = timeline_of(now, past.runs)
    if past.pinned:
        return Reference(timeline, unusable, None if failed_checks(past.pinned) else past.pinned, "pinned")
    failed = [run for run in past.runs.values() if failed_gates(run) and not is_accepted(run)]
    measured = [entry for entry in timeline.before if entry.run.data.rows]

    def is_sound(run: Result) -> bool:
        return (is_accepted(run) or _has_passed(run, failed)) and not has_same_predictions(run, now)

    def has_passed_itself(run: Result) -> bool:
        return not failed_gates(run) and is_sound(run)

    fresh_starts = [run for run in timeline.replaced if is_accepted(run) or _sets_new_units(run)]
    passed = [entry.run for entry in measured if not entry.is_failing]
    replaced = [*(run for entry in timeline.before for run in entry.replaced), *timeline.replaced]
    replaced = [run for run in replaced if run.data.rows and _has_sound_data(run)]
    with_sound_data = [*replaced, *(entry.run for entry in measured if _has_sound_data(entry.run))]
    best_first = chain(
        filter(is_sound, reversed([*passed, *fresh_starts])),
        # Otherwise restating a history's first date would let any model in unjudged.
        filter(has_passed_itself, reversed(replaced)),
        # A run that failed a gate is a poor standard, but without one a further drop would go unseen.
        (run for run in reversed(with_sound_data) if not has_same_predictions(run, now)),
    )
    latest = next(best_first, None)
    if latest is None:
        return Reference(timeline, unusable)
    if may_be_newer := unread_after(now, latest, past):
        return Reference(timeline, unusable, may_be_newer=[path.name for path in may_be_newer])
    if is_accepted(latest):
        return Reference(timeline, unusable, latest, "accepted")
    role: ReferenceRole = "last sound" if failed_gates(latest) else "last passed"
    if measured and latest is measured[-1].run:
        role = "previous"
    start = max((at for at, entry in enumerate(measured) if _is_a_new_start(entry)), default=0)
    since = list(takewhile(lambda entry: entry.run is not latest, measured[start:]))
    if failed_gates(latest):  # then none has passed, and the first runs with sound data are all there is
        earlier = [entry.run for entry in since if _has_sound_data(entry.run)]
    elif any(run is latest for run in replaced):  # one date was restated again and again
        earlier = list(filter(has_passed_itself, takewhile(lambda run: run is not latest, replaced)))
    else:
        earlier = [entry.run for entry in since if not entry.is_failing and is_sound(entry.run)]
    first_runs = [] if has_a_new_scale(now) or has_a_new_scale(latest) else _first_of_each_model(now, earlier)
    return Reference(timeline, unusable, latest, role, first_runs)


def _is_a_new_start(entry: Entry) -> bool:
    """A slow decline is counted from the last acceptance, or from the last change of units."""
    return bool(entry.acceptances) or any(map(_sets_new_units, [*entry.replaced, entry.run]))


def _sets_new_units(run: Result) -> bool:
    return has_a_new_scale(run) and not failed_gates(run)


def has_a_new_scale(run: Result) -> bool:
    """Whether the run changed its units, and --allow said that this was meant."""
    return any((check.code, check.status) == ("scale_changed", "allowed") for check in run.checks)


def _first_of_each_model(now: Result, runs: list[Result]) -> list[Result]:
    """A model that joined later, or took a new name, has first runs of its own."""
    chosen = set[int]()
    for model in now.models:
        chosen.update([at for at, run in enumerate(runs) if counterpart(model, now, run)][:FIRST_RUNS])
    return [runs[at] for at in sorted(chosen)]


def counterpart(model: ModelResult, now: Result, then: Result) -> ModelResult | None:
    """The earlier model of the same name, or the only one if each run has one."""
    if len(now.models) == len(then.models) == 1:
        return then.models[0]
    return next((earlier for earlier in then.models if earlier.name == model.name), None)


def class_keys(result: Result) -> set[str]:
    """The classes whatever their case, unless a positive class stands for them."""
    return set() if result.data.positive else {name.casefold() for name in result.data.classes}


def _positive_key(result: Result) -> object:
    """1, True and yes are one class, which an export may spell in any of these ways."""
    spelled = (result.data.positive or "").casefold()
    return TRUTH.get(spelled, spelled)


def _has_sound_data(run: Result) -> bool:
    """A stored run without a checklist shows a fault of its data only in gates that could not be measured."""
    if run.checks:
        return not failed_checks(run)
    return not any(gate.status == "undefined" for gate in run.gates)


def _has_passed(run: Result, failed: list[Result]) -> bool:
    """Predictions that failed a gate are not cleared by other options, other gates or another reference."""
    earlier = (other for other in failed if other.run.sequence <= run.run.sequence or not run.gates)
    return not any(has_same_predictions(other, run) and uncleared(other, run) for other in earlier)


def unread_after(now: Result, latest: Result, past: Past) -> list[Location]:
    """Unreadable runs, unless a run no newer than `latest` saw them in the folder when it was stored."""
    place_of = places(past.runs)
    last = next(place_of[path] for path, run in past.runs.items() if run is latest)
    older = {
        stem
        for path, run in past.runs.items()
        if place_of[path] <= last and run.run.sequence <= latest.run.sequence
        for stem in run.run.after
    }
    stored = [path for path in past.unreadable if re.fullmatch("[0-9a-f]{16}", path.stem)]
    return [path for path in stored if path.stem not in older and path.stem != now.run.id]


def _incomparable(now: Result, then: Result) -> str | None:
    if then.task != now.task:
        return f"its task is {then.task}, not {now.task}"
    if not (now.data.rows and then.data.rows):  # without outcomes, the classes may be unknown
        return None
    if _positive_key(then) != _positive_key(now):
        return f"its positive class is {quoted(then.data.positive)}, not {quoted(now.data.positive)}"
    if class_keys(now) and class_keys(now).isdisjoint(class_keys(then)):
        return "it has other classes"
    return None


# --- The history folder: one file a run, named after its input and options, so that runs cannot collide.

RUNS_REMEMBERED = 10


def load_past(options: Options, load: Loaders) -> Past:
    """The runs of --history, and the result of --previous."""
    past = Past(load, pinned=load.whole(located(options.previous)) if options.previous else None)
    if options.history:
        past.add_folder(located(options.history))
    return past


def record(result: Result, past: Past, folder: str) -> None:
    """Keep this run. If it is there already, its record loses no failure."""
    path = located(folder) / f"{result.run.id}.json"
    past.reread(path)
    past.completed(records_of(result, past).values())
    own_path = next(iter(records_of(result, past)), None)
    if own_path is None:
        if past.unreadable.get(path) != NEWER:
            write_together({path: as_json(replace(result, run=_as_the_newest(result, past), history=()))})
        return
    own = past.runs[own_path]
    kept = _merged(own, result)
    # Going back to a version that was restated makes it the current one again.
    if _is_restated(own, past):
        kept = replace(kept, run=_as_the_newest(kept, past))
    if kept is not own:
        write_together({own_path: as_json(kept)})


def _as_the_newest(result: Result, past: Past) -> Run:
    """Numbered after every stored run, and naming the files that are known to come before it."""
    sequence = 1 + max((run.run.sequence for run in past.runs.values()), default=0)
    date, place_of = as_of(result), places(past.runs)
    earlier = [path for path in past.runs if date is None or place_of[path] <= Place(date, 0)]
    files = [*earlier[-RUNS_REMEMBERED:], *past.unreadable]
    return replace(result.run, sequence=sequence, after=tuple(file.stem for file in files))


def _is_restated(own: Result, past: Past) -> bool:
    versions = [run for run in past.runs.values() if as_of(run) == as_of(own)]
    return as_of(own) is not None and versions[-1] is not own


def _merged(own: Result, result: Result) -> Result:
    """What stays on record of a run that was made again: every failure of either time."""
    standing = uncleared(own, result)
    known = set(map(_key, standing))
    fails_anew = any(_key(gate) not in known for gate in failed_gates(result))
    has_a_verdict = any(gate.status == "fail" for gate in standing) and not failed_checks(own)
    if (has_a_verdict and not fails_anew) or (own.gates and not result.gates):
        return own
    merged = replace(result, gates=(*(gate for gate in result.gates if _key(gate) not in known), *standing))
    gone = [reason for reason in reasons_for_failing(own) if reason not in reasons_for_failing(merged)]
    cleared = tuple(dict.fromkeys([*own.run.cleared, *gone]))
    run = replace(result.run, sequence=own.run.sequence, after=own.run.after, cleared=cleared)
    return replace(merged, run=run, history=())
