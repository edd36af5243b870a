"""Where each history stands, going by its latest run."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from pathlib import Path

from evalreport.analyses.history import trend
from evalreport.analyses.history.reference import find_reference, unread_after
from evalreport.analyses.history.timeline import Entry, as_of, places
from evalreport.common.errors import InputError
from evalreport.core.past import Past
from evalreport.result import Result
from evalreport.review.registry import LOADERS, task_of


class Status(IntEnum):
    """The worst first."""

    FAILING = 0
    UNREADABLE = 1
    PROBLEM = 2
    EMPTY = 3
    WARNING = 4
    UNMEASURED = 5
    UNJUDGED = 6
    PASSING = 7


@dataclass(frozen=True)
class History:
    """One folder. `latest` has the earlier runs as its `history`."""

    name: str
    status: Status
    latest: Result | None = None
    failing_since: str | None = None
    unreadable: Sequence[str] = ()  # each file's name, with the reason


def read_histories(folders: Sequence[str]) -> list[History]:
    """The worst first, and among failing ones, the one that has failed for longest."""
    for folder in folders:
        if not Path(folder).is_dir():
            raise InputError(f"There is no folder {folder}. Give the folders that --history has filled.")
    paths = list(dict.fromkeys(Path(os.path.abspath(folder)) for folder in folders))  # noqa: PTH100 (links keep their names)
    pasts = list(map(_past, paths))
    if not any(past.runs or past.unreadable for past in pasts):
        raise InputError(
            "None of these folders holds a run. Give each folder that --history has filled, as in: runs/*"
        )
    histories = [_history(name, past) for name, past in zip(_names(paths), pasts, strict=True)]
    return sorted(histories, key=lambda found: (found.status, found.failing_since or "", found.name))


def _past(folder: Path) -> Past:
    past = Past(LOADERS)
    past.add_folder(str(folder))
    while past.completed([_latest(past)]):  # if that proves damaged, another is the latest
        pass
    return past


def _latest(past: Past) -> Result | None:
    place_of = places(past.runs)
    in_order = sorted(past.runs, key=place_of.__getitem__)
    return past.runs[in_order[-1]] if in_order else None


def _names(paths: Sequence[Path]) -> list[str]:
    """As few of the last parts as tell them apart, since a full path tells of its owner's machine."""
    depth = 1
    while len({path.parts[-depth:] for path in paths}) < len(paths):
        depth += 1
    return ["/".join(path.parts[-depth:]) for path in paths]


def _history(name: str, past: Past) -> History:
    latest = _latest(past)
    reference = find_reference(latest, past) if latest else None
    unreadable = [f"{path.name} ({why})" for path, why in past.unreadable.items()]
    if latest is None or reference is None:
        return History(name, Status.UNREADABLE if unreadable else Status.EMPTY, unreadable=unreadable)
    entry = Entry(latest, reference.timeline.replaced)
    failing_since = None
    if entry.has_failed:
        failing_since = (reference.failing_since or as_of(latest) or latest.run.created)[:10]
    status = _status(entry, may_be_outdated=bool(unread_after(latest, latest, past)))
    earlier = trend.past_runs(task_of(latest), latest, reference.timeline)
    shown = replace(latest, history=earlier, gates=(*latest.gates, *entry.open_failures))
    return History(name, status, shown, failing_since, unreadable)


def _status(latest: Entry, *, may_be_outdated: bool) -> Status:
    run = latest.run
    severities = {finding.severity for finding in run.findings}
    signs = {
        Status.FAILING: latest.has_failed,
        Status.UNREADABLE: may_be_outdated,
        Status.PROBLEM: "problem" in severities,
        Status.WARNING: "warning" in severities,
        Status.UNMEASURED: not run.data.rows,
        Status.UNJUDGED: not any(gate.status == "pass" for gate in run.gates),
    }
    return next((status for status, holds in signs.items() if holds), Status.PASSING)
