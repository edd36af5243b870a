"""The two ways in which a task reads a table."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from evalreport.options import Options
from evalreport.reading.columns import Columns
from evalreport.reading.decoding import Predictions
from evalreport.reading.joining import LeftOut
from evalreport.reading.planning import SidePlanner
from evalreport.reading.roles import OutcomeKind
from evalreport.sources.joins import Joiner
from evalreport.sources.source import Source


@dataclass(frozen=True)
class ByOutcome:
    """One column has the outcome, and what it holds tells the task. The models' columns can be inferred."""

    kind: OutcomeKind
    read: Callable[[Columns], Predictions]
    # Spells out what the task's own options say about the models' columns.
    settle: Callable[[Options], Options] = lambda options: options


@dataclass(frozen=True)
class Tables:
    """The tables as they were opened, before any filter or join."""

    predictions: Mapping[str, Source]  # by the name that its model has if there are several
    outcomes: Source | None

    @property
    def sources(self) -> Sequence[Source]:
        """The predictions, and then any outcomes."""
        return [*self.predictions.values(), *filter(None, [self.outcomes])]


@dataclass(frozen=True)
class OwnLayout:
    """The task finds its own columns."""

    read: Callable[[SidePlanner], Predictions]
    claims: Callable[[Tables, Options], bool] = lambda *_: False  # whether the tables can be of no other task
    # For a table that no task could read: the flags that would read it as this one, if it looks the part.
    advice: Callable[[Source], str] = lambda _: ""
    further_width: int = 0  # about how many more columns a row takes in memory than in the table
    # Makes one row of each unit that is sampled, in place of the usual filter and join.
    regroup: Callable[[Tables, Options, Joiner], tuple[Source, LeftOut]] | None = None
