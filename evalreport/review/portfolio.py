"""History folders as a whole: where each stands, how a run saw it at the time, and accepting a failure."""

import datetime as dt
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum
from itertools import pairwise
from pathlib import Path, PurePath
from statistics import median

import msgspec

from evalreport.analyses.history import runs, trend
from evalreport.analyses.history.runs import Entry, date_of, find_reference, unread_after
from evalreport.common.errors import InputError
from evalreport.common.files import write_together
from evalreport.common.stores import Location, files_in, located
from evalreport.common.wording import named, series
from evalreport.core.analysis import ACCEPTED, Past
from evalreport.report.document import Cell, Tone
from evalreport.result import Acceptance, PastRun, Result, failed_checks, failed_gates
from evalreport.review.clock import created
from evalreport.review.registry import LOADERS, load_result, task_of


class Health(Enum):
    """The worst first. Each has a cell for a table, and a phrase that follows a number in a sentence."""

    FAILING = "✗ Failing", "bad", "failing"
    UNREADABLE = "? Unknown", "bad", "unreadable", "the latest run may be unreadable"
    OVERDUE = "! Overdue", "bad", "overdue"
    ACCEPTED = "! Failure accepted", "care", "with an accepted failure"
    PROBLEM = "✗ Has a problem", "bad", "with a problem"
    EMPTY = "? No runs", "care", "without runs"
    WARNING = "! Has a warning", "care", "with a warning"
    UNMEASURED = "? No outcomes yet", "care", "without outcomes"
    UNJUDGED = "No limit checked", "", "without a checked limit"
    PASSING = "✓ Passing", "good", "passing"

    def __init__(self, label: str, tone: Tone, phrase: str, note: str = "") -> None:
        self.cell, self.phrase = Cell(label, note, tone), phrase


@dataclass
class History:
    """One folder. `latest` has the nearest earlier runs as its `history`, and `runs` has them all."""

    name: str
    status: Health
    past: Past
    latest: Result | None = None
    runs: Sequence[PastRun] = ()  # oldest first
    failing_since: str | None = None
    age: int = 0  # of the latest run, in days
    usual_gap: float | None = None

    @property
    def is_overdue(self) -> bool:
        """A failing model can be overdue too."""
        return self.usual_gap is not None and self.age > 2 * self.usual_gap

    @property
    def unreadable(self) -> list[str]:
        """Each such file's name, with the reason."""
        return [f"{path.name} ({why})" for path, why in self.past.unreadable.items()]


def read_histories(folders: Sequence[str]) -> list[History]:
    """The worst first, and among failing ones, the one that has failed for longest."""
    paths = list(dict.fromkeys(map(_folder, folders)))
    pasts = list(map(_past, paths))
    if not any(past.runs or past.unreadable for past in pasts):
        raise InputError(
            "None of these folders holds a run. Give each folder that --history has filled, as in: runs/*"
        )
    histories = [_history(name, past) for name, past in zip(_names(paths), pasts, strict=True)]
    rank = list(Health).index
    return sorted(histories, key=lambda found: (rank(found.status), found.failing_since or "", found.name))


def _folder(name: str) -> Location:
    """A link keeps its own name."""
    folder = located(name)
    if not (folder.is_dir() if isinstance(folder, Path) else files_in(folder, ".json")):
        raise InputError(f"There is no folder {name}. Give the folders that --history has filled.")
    return Path(os.path.abspath(folder)) if isinstance(folder, Path) else folder  # noqa: PTH100


def _past(folder: Location) -> Past:
    past = Past(LOADERS)
    past.add_folder(folder)
    while past.completed([_latest(past)]):  # if that proves damaged, another is the latest
        pass
    return past


def _latest(past: Past) -> Result | None:
    in_order = sorted(past.runs, key=runs.places(past.runs).__getitem__)
    return past.runs[in_order[-1]] if in_order else None


def _names(folders: Sequence[Location]) -> list[str]:
    """As few of the last parts as tell them apart, since a full path tells of its owner's machine."""
    parts, depth = [PurePath(str(folder)).parts for folder in folders], 1
    while len({own[-depth:] for own in parts}) < len(set(parts)):
        depth += 1
    return ["/".join(own[-depth:]) for own in parts]


def _history(name: str, past: Past) -> History:
    found, latest = History(name, Health.UNREADABLE if past.unreadable else Health.EMPTY, past), _latest(past)
    if latest is None:
        return found
    reference, task = find_reference(latest, past), task_of(latest)
    entry = Entry(latest, reference.timeline.replaced)
    entries = [*reference.timeline.before, entry]
    earlier = trend.past_runs(task, latest, reference.timeline)
    found.latest = replace(latest, history=earlier, gates=(*latest.gates, *entry.open_failures))
    found.runs = [trend.past_run(task, latest, each) for each in entries]
    if entry.is_failing:
        found.failing_since = (reference.failing_since or runs.as_of(latest) or latest.run.created)[:10]

    days = sorted({dt.date.fromisoformat(date_of(each.run)) for each in entries})
    gaps = [(later - earlier).days for earlier, later in pairwise(days)]
    found.age = (dt.date.fromisoformat(created()[:10]) - days[-1]).days
    found.usual_gap = median(gaps) if gaps else None

    severities = {finding.severity for finding in latest.findings}
    signs = {
        Health.FAILING: entry.is_failing,
        Health.UNREADABLE: unread_after(latest, latest, past),
        Health.OVERDUE: found.is_overdue,
        Health.ACCEPTED: entry.acceptances,
        Health.PROBLEM: "problem" in severities,
        Health.WARNING: "warning" in severities,
        Health.UNMEASURED: not latest.data.rows,
        Health.UNJUDGED: not any(gate.status == "pass" for gate in latest.gates),
    }
    found.status = next((status for status, holds in signs.items() if holds), Health.PASSING)
    return found


# --- A run's file leaves the trend out, since the files beside it hold that.


def stored_before(path: Location, past: Past) -> dict[Location, Result]:
    """The runs that were there when this one was stored, with the acceptances that they had then."""
    made, earlier = past.runs[path].run.created, {}
    for other, run in past.runs.items():
        if other == path:
            break
        acceptances = tuple(each for each in run.run.acceptances if each.created <= made)
        earlier[other] = replace(run, run=replace(run.run, acceptances=acceptances))
    return earlier


def as_it_stood(path: Location, past: Past) -> Result:
    """The run in this file, with its history as that was at the time, and with any acceptance since."""
    own = load_result(path)
    timeline = runs.timeline_of(own, stored_before(path, past))
    run = replace(own.run, acceptances=past.runs[path].run.acceptances)
    return replace(own, run=run, history=trend.past_runs(task_of(own), own, timeline))


def load_in_its_history(name: str | os.PathLike[str]) -> Result:
    """Any stored result. One that lies in a history is known by its name, which is a hash."""
    path = located(name)
    result = load_result(path)
    if result.history or not re.fullmatch("[0-9a-f]{16}", path.stem):
        return result
    past = Past(LOADERS)
    past.add_folder(path.parent)
    return as_it_stood(path, past) if path in past.runs else result


# --- `evalreport accept`.


def accept(name: str, by: str, reason: str) -> str:
    """Add a record to the history, which changes none that is there. Returns what to tell the user."""
    if not (by.strip() and reason.strip()):
        raise InputError("An acceptance says who gave it and why. Give some text to --by and to --reason.")
    folder = _folder(name)
    past = _past(folder)
    latest = _latest(past)
    if latest is None:
        raise InputError(f"{name} holds no run. Give the folder of --history.")
    if unread := unread_after(latest, latest, past):
        raise InputError(
            f"{unread[0].name} cannot be read, and may be the latest run. Restore it, or move it out."
        )
    entry = Entry(latest, find_reference(latest, past).timeline.replaced)
    run = f"The latest run ({date_of(latest)})"
    if failed_checks(latest) or not latest.data.rows:
        raise InputError(
            f"{run} has no outcomes or failed a data check, so it cannot be a standard for later runs. "
            "Build it again from sound data, or with --allow if the fault is expected."
        )
    if entry.acceptances and not entry.is_failing:
        raise InputError(f"{run} was already accepted by {named(entry.acceptances[-1].by)}.")
    if not (entry.is_failing or any(finding.severity == "problem" for finding in latest.findings)):
        raise InputError(f"{run} passed, so there is nothing to accept. It is the reference already.")
    rules = tuple(dict.fromkeys(gate.rule for gate in (*failed_gates(latest), *entry.open_failures)))
    content = msgspec.json.encode(Acceptance(by.strip(), reason.strip(), created(), rules))
    stem = next(path.stem for path, stored in past.runs.items() if stored is latest)
    write_together({folder / ACCEPTED / f"{stem}.{runs.digest(content.decode())[:8]}.json": content + b"\n"})
    broken = f" Its failure of {series(list(map(named, rules)))} stays on record." if rules else ""
    return f"{run} is accepted, and is now the reference.{broken}"
