"""The earlier runs that a run can be compared with."""

from dataclasses import dataclass
from pathlib import Path

from evalreport.result import Result, failed_gates


@dataclass(frozen=True)
class Past:
    """The result that --previous pins, and those in the --history folder."""

    pinned: Result | None
    runs: dict[Path, Result]  # in the order in which they were stored
    unreadable: dict[Path, str]  # with the reason

    @property
    def positive(self) -> str | None:
        """The positive class that a new run inherits."""
        runs = [run for run in self.runs.values() if run.data.rows]
        passed = [run for run in runs if not failed_gates(run)]
        latest = self.pinned or next(reversed(passed or runs), None)
        return latest.data.positive if latest else None
