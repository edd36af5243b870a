"""What an unattended notebook has done so far. Its runs enter the history only when it ends."""

import os
from collections.abc import Callable
from contextlib import chdir
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from evalreport.result import Result

if TYPE_CHECKING:
    from evalreport.review.report import Report


@dataclass
class Evaluated:
    """One call of `evaluate`. `record` keeps a result in the folder `history`, if it has one."""

    result: Result
    history: str | None
    record: Callable[[Result], None]
    recorded: bool = False
    folder: Path = field(default_factory=Path.cwd)  # a later cell may move to another


@dataclass
class Unfinished:
    """The evaluations and the saved reports of a notebook that is still running, oldest first."""

    evaluated: list[Evaluated] = field(default_factory=list)
    saves: list[tuple["Report", list[str]]] = field(default_factory=list)

    def keep_additions(self, saved: Result) -> None:
        """What was added to a saved report also goes into the history's record of its run."""
        for run in self.evaluated:
            if run.result.run.id == saved.run.id and saved.additions:
                run.result = replace(run.result, additions=saved.additions)

    def record(self) -> None:
        """Record the runs that are waiting."""
        for run in self.evaluated:
            if run.history and not run.recorded:
                with chdir(run.folder):
                    run.record(run.result)
                run.recorded = True


_by_process: dict[int, Unfinished] = {}  # a process that a cell forks has no notebook to wait for


def begin() -> Unfinished:
    """From now on, the runs of this process wait to be recorded."""
    return _by_process.setdefault(os.getpid(), Unfinished())


def current() -> Unfinished | None:
    """None in a script or an interactive notebook, where a run ends with `evaluate`."""
    return _by_process.get(os.getpid())
