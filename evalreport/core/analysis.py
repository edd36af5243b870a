"""A question that the review answers, what it draws conclusions from, and a task with its questions."""

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import msgspec

from evalreport.common.errors import InputError
from evalreport.common.stores import Location, Stored, files_in
from evalreport.common.wording import named
from evalreport.core.page import GuideReading, Page, Showing
from evalreport.core.passes import Question
from evalreport.core.task import Measured, ModelScope, Probe, RunContext, Setup, Task
from evalreport.engines import Engine
from evalreport.reading.decoding import KNOWN, PENDING, Ledger
from evalreport.reading.joining import LeftOut
from evalreport.reading.layouts import ByOutcome, OwnLayout
from evalreport.reading.slicing import SliceKind, Slicer
from evalreport.reading.splits import Stage
from evalreport.report.document import Section
from evalreport.result import Acceptance, Answer, Finding, ModelResult, Result, failed_gates
from evalreport.storage import NewerResultError

# --- The earlier runs that a run can be compared with.

NEWER = "from a newer release"
ACCEPTED = "accepted"  # the subfolder of a history with a file for each acceptance, named RUN.HASH.json


class Loaders(NamedTuple):
    """The two ways to open a stored result. Either raises `InputError` if it cannot."""

    outline: Callable[[Location], Result]
    whole: Callable[[Location], Result]


@dataclass
class Past:
    """The result that --previous pins, and those in the --history folder.

    A history's runs are outlines, without their tables, until they are `completed`.
    """

    load: Loaders
    pinned: Result | None = None
    runs: dict[Location, Result] = field(default_factory=dict)  # in the order in which they were stored
    unreadable: dict[Location, str] = field(default_factory=dict)  # with the reason
    _acceptances: dict[str, list[Acceptance]] = field(default_factory=dict)  # by the stem of the run's file
    _whole: set[Location] = field(default_factory=set)

    def add_folder(self, folder: Location) -> None:
        """Take in the outline of every run of one history, with its acceptances."""
        for path in files_in(folder / ACCEPTED, ".json"):
            try:
                accepted = msgspec.json.decode(path.read_bytes(), type=Acceptance)
                self._acceptances.setdefault(path.stem.rpartition(".")[0], []).append(accepted)
            except msgspec.MsgspecError:
                self.unreadable[path] = "damaged"
        for path in files_in(folder, ".json"):
            self._read(path, self.load.outline)
        in_order = sorted(self.runs.items(), key=lambda item: (item[1].run.sequence, item[1].run.created))
        self.runs = dict(in_order)

    def completed(self, runs: Iterable[Result | None]) -> bool:
        """Read any outlines among these runs whole, and say if there were any. One may prove damaged."""
        wanted = set(map(id, runs))
        paths = [path for path, run in self.runs.items() if id(run) in wanted and path not in self._whole]
        for path in paths:
            self._read(path, self.load.whole)
        self._whole.update(paths)
        return bool(paths)

    def whole(self, run: Result) -> Result:
        """This run with its tables, or its outline again if they prove damaged."""
        path = next((path for path, stored in self.runs.items() if stored is run), None)
        self.completed([run])
        return self.runs.get(path, run) if path else run

    def reread(self, path: Location) -> None:
        """Another process may have written this run's file since the folder was read."""
        if path in files_in(path.parent, ".json"):
            self._read(path, self.load.whole)
            self._whole.add(path)

    def _read(self, path: Location, load: Callable[[Location], Result]) -> None:
        try:
            found = load(path)
            acceptances = sorted(self._acceptances.get(path.stem, ()), key=lambda each: each.created)
            self.runs[path] = replace(found, run=replace(found.run, acceptances=tuple(acceptances)))
        except InputError as error:
            self.runs.pop(path, None)
            # A notebook that is still running may have taken its record back.
            if isinstance(path, Stored) or os.path.lexists(path):
                self.unreadable[path] = NEWER if isinstance(error, NewerResultError) else "damaged"

    @property
    def positive(self) -> str | None:
        """The positive class that a new run inherits."""
        runs = [run for run in self.runs.values() if run.data.rows]
        passed = [run for run in runs if not failed_gates(run)]
        latest = self.pinned or next(reversed(passed or runs), None)
        return latest.data.positive if latest else None


# The options that only make sense where a row has one outcome, and each model one answer for it.
ON_ONE_OUTCOME = (
    "label", "score", "prediction", "count", "metric", "explore", "outcomes", "absent_outcome",
    "mature_after", "reference", "model_column",
)  # fmt: skip


# The analyses that follow one score a row.
NO_SCORE_TO_FOLLOW = ("segments", "stability", "pending")


KNOWN_ROWS, PENDING_ROWS = (0, KNOWN), (0, PENDING)


@dataclass(frozen=True)
class MeasuredSlice:
    """The rows that share a value, or a range, of one column."""

    column: str
    value: str
    kind: SliceKind
    measured: Measured
    is_circular: bool  # cut by the outcome or a score, where even a perfect model would look weak


@dataclass(frozen=True)
class Sample:
    """The rows of one file or split."""

    label: str  # the file's name, or the split's value
    measured: Measured | None  # None if no row has an outcome
    # An engine over every row that has the models' outputs, with the subsets KNOWN_ROWS and PENDING_ROWS.
    scored_rows: Callable[[], Engine]
    stage: Stage | None = None  # of a split
    watched: Sequence[Slicer] = ()  # what `Rows.explored` is numbered by in `scored_rows`

    @property
    def name(self) -> str:
        """The sample's name as it is written in a sentence."""
        return self.label if self.stage is None else named(self.label)


@dataclass(frozen=True)
class Measurements:
    """Everything that conclusions are drawn from."""

    context: RunContext
    overall: Measured
    slices: list[MeasuredSlice]
    periods: dict[str, Measured]  # oldest first
    ledger: Ledger
    past: Past
    own: Sample
    reference: Sample | None = None
    earlier_splits: Sequence[Sample] = ()
    left_out: LeftOut = field(default_factory=LeftOut)
    pooled: Sequence[MeasuredSlice] = ()  # single values that `slices` pools, where a gate is on every slice


# Puts what a question found into the model's result.
Update = Callable[[ModelResult], ModelResult]
FindingRule = Callable[[RunContext, Measured, ModelResult], Iterable[Finding]]


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """The steps of one question, in the order in which they run. It gives those that it needs."""

    name: str  # also its section's

    # Measuring, for each model. `derive` and the probes are offered each slice and period too.
    derive: Callable[[ModelScope, ModelResult], ModelResult] | None = None  # from the first pass alone
    ask: Callable[[ModelScope, ModelResult], Iterable[Question[Update]]] | None = None  # in further passes
    asks_of_subsets: bool = False  # or else `ask` runs on all rows only
    probes: tuple[Probe[Any], ...] = ()  # of the subset as a whole

    # The remaining steps run only where it applies.
    applies: Callable[[Result], bool] = lambda _: True
    needs_outcomes: bool = True  # or else it also runs when every row is pending

    # Concluding: each analysis sees the result as the earlier ones left it.
    checks: tuple[FindingRule, ...] = ()  # of each model on all rows
    conclude: Callable[[Result, Measurements], Result] | None = None

    # Telling: from the result alone, so that a stored one needs no data.
    answers: Callable[[Page, ModelResult], Iterable[Answer]] | None = None
    section: Callable[[Page], Section | None] | None = None
    comes_first: bool = False  # its section, ahead of the task's own


@dataclass(frozen=True, kw_only=True)
class ReviewedTask(Task):
    """A task with the tables that it reads, the questions that it asks and the way it sums them up."""

    implied_by: tuple[str, ...] = ()  # any of these options chooses the task

    layout: ByOutcome | OwnLayout
    # The task as one run has it, where its metrics depend on the options or the rows.
    suit: Callable[["ReviewedTask", Setup], "ReviewedTask"] = lambda task, _: task

    analyses: tuple[Analysis, ...]  # its own, in the report's order; those of every task follow
    leaves_out: tuple[str, ...] = ()  # of those, by name

    outcome_phrase: Callable[[Page], str]  # for the line under the title
    showing: Callable[[Page, ModelResult], Showing]  # for the first screen
    # Figures besides the metrics that guide.toml may name.
    guide_readings: Mapping[str, Callable[[Page, ModelResult], GuideReading]] = field(default_factory=dict)
