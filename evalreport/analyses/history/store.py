"""The history folder: one file a run, named after its input and options, so that runs cannot collide."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from evalreport.common.errors import InputError
from evalreport.common.files import write_together
from evalreport.core.past import Past
from evalreport.options import Options
from evalreport.result import Result, failed_gates
from evalreport.storage import NewerResultError, as_json

NEWER = "from a newer release"


def load_past(options: Options, load: Callable[[str | Path], Result]) -> Past:
    """Every run of --history, and the result of --previous."""
    runs, unreadable = {}, {}
    paths = sorted(Path(options.history).glob("[!.]*.json")) if options.history else []
    for path in paths:
        try:
            runs[path] = load(path)
        except NewerResultError:
            unreadable[path] = NEWER
        except InputError:
            unreadable[path] = "damaged"
    in_order = sorted(runs, key=lambda path: (runs[path].run.sequence, runs[path].run.created, path))
    pinned = load(options.previous) if options.previous else None
    return Past(pinned, {path: runs[path] for path in in_order}, unreadable)


def record(result: Result, past: Past, folder: str) -> None:
    """Keep this run, in place of an earlier record of it unless that says more."""
    stored, path = list(past.runs.values()), Path(folder, f"{result.run.id}.json")
    own = next((run for run in stored if run.run.id == result.run.id), None)
    if past.unreadable.get(path) == NEWER:
        return
    # A run that passed has served as a reference, and only passing a gate clears one that failed.
    if own and own.gates and (not result.gates or (failed_gates(result) and not failed_gates(own))):
        return
    sequence = own.run.sequence if own else 1 + max((run.run.sequence for run in stored), default=0)
    write_together({path: as_json(replace(result, run=replace(result.run, sequence=sequence), history=()))})
