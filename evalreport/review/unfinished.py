"""What an unattended notebook has done so far. Its runs wait here until `running.watch` records them."""

import os
from collections.abc import Callable, Sequence
from contextlib import chdir, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from evalreport.analyses.history import runs
from evalreport.common.errors import RunError
from evalreport.common.files import Change, undo, undone_on_failure
from evalreport.core.analysis import Past
from evalreport.result import Result, failed_gates


@dataclass
class Evaluated:
    """One call of `evaluate`. If it has a folder `history`, `past` is what that held."""

    result: Result
    history: str | None
    past: Past
    recorded: bool = False
    folder: Path = field(default_factory=Path.cwd)  # a later cell may move to another


@dataclass
class Unfinished:
    """The evaluations and the saved reports of a notebook that is still running, oldest first."""

    evaluated: list[Evaluated] = field(default_factory=list)
    saves: list[tuple[Any, list[str]]] = field(default_factory=list)  # each `Report`, and its files
    has_concluded: bool = False  # it has saved a report or enforced the gates, so it may end with any cell
    passed: list[Callable[[], None]] = field(default_factory=list)  # each `raise_for_gates` that was silent
    outputs: list[str] = field(default_factory=list)  # the full paths of the files that it is to write
    # Under `evalreport build`: gives the cells that have run, and the notebook's folder.
    executed: Callable[[], tuple[Sequence[Any], Path]] | None = None
    _records: list[Change] = field(default_factory=list)
    _new_folders: list[Path] = field(default_factory=list)

    def asks_for(self, written: Sequence[str]) -> bool:
        """Whether a report that is saved to these files is the notebook's own."""
        return bool(set(written) & set(self.outputs)) or not self.outputs

    def written_by(self, report: object) -> list[str]:
        """The files to which this report has been saved."""
        return list(dict.fromkeys(name for saved, names in self.saves if saved is report for name in names))

    def amend(self, changed: Result) -> None:
        """What a report has gained also goes into the history's record of its run, which loses no failure."""
        for run in self.evaluated:
            has_lost_one = len(failed_gates(changed)) < len(failed_gates(run.result))
            if run.result.run.id == changed.run.id and not has_lost_one:
                run.result = changed

    def latest(self, result: Result) -> Result:
        """This result with what its report has gained."""
        return next((run.result for run in self.evaluated[::-1] if run.result.run == result.run), result)

    def record(self) -> None:
        """Record the runs that are waiting."""
        for run in self.evaluated:
            if not run.history or run.recorded:
                continue
            if not (run.folder / run.history).exists():
                self._new_folders.append(run.folder / run.history)
            try:
                with chdir(run.folder), undone_on_failure() as changes:
                    runs.record(run.result, run.past, run.history)
            except OSError as error:
                advice = "Check the disk's space and permissions."
                raise RunError(f"The run could not be kept in the history: {error}. {advice}") from None
            self._records += changes
            run.recorded = True

    def retract(self) -> None:
        """Take the recorded runs out of the history, so that they wait again."""
        undo(self._records)
        self._records.clear()
        while self._new_folders:
            with suppress(OSError):  # another run has put its record there
                self._new_folders.pop().rmdir()
        for run in self.evaluated:
            run.recorded = False


_by_process: dict[int, Unfinished] = {}  # a process that a cell forks has no notebook to wait for


def begin() -> Unfinished:
    """From now on, the runs of this process wait to be recorded."""
    return _by_process.setdefault(os.getpid(), Unfinished())


def end() -> None:
    """Forget the notebook, so that nothing that this process does later can touch its runs."""
    del _by_process[os.getpid()]


def current() -> Unfinished | None:
    """None in a script or an interactive notebook, where a run ends with `evaluate`."""
    return _by_process.get(os.getpid())
