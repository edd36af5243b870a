"""The columns with their roles, from which a task reads its outcome and its models."""

from dataclasses import dataclass
from functools import cached_property

from evalreport.common.errors import quoted
from evalreport.common.wording import count, named, percent
from evalreport.reading.decoding import Predictions
from evalreport.reading.outcomes import Classes, holds_amounts, outcome_classes
from evalreport.reading.outputs import ClassReader
from evalreport.reading.roles import OutcomeKind, Roles
from evalreport.reading.scores import OutputPlanner


@dataclass(frozen=True)
class Columns:
    """The surveyed outcome and each model's columns, before a task has been chosen."""

    roles: Roles

    @cached_property
    def classes(self) -> Classes:
        """The outcome read as classes."""
        return outcome_classes(self.roles)

    @cached_property
    def outcome_kind(self) -> OutcomeKind:
        """What the outcome holds, as declared or as its values show."""
        if holds_amounts(self.roles):
            return "amounts"
        return "two classes" if self.classes.binary else "classes"

    def describe_outcome(self) -> str:
        """Why the task was taken to be what it is."""
        if self.outcome_kind == "amounts":
            return f"{quoted(self.roles.label)} holds amounts"
        return f"it has {len(self.classes.names):,} classes"


def read_classes(columns: Columns) -> Predictions:
    """An outcome of classes, and each model's scores or predicted classes."""
    classes = columns.classes
    planners = [OutputPlanner(columns.roles, classes, model) for model in columns.roles.models]
    outputs = [planner.plan() for planner in planners]
    notes = [*classes.notes, *(note for planner in planners for note in planner.notes)]
    if rate := columns.roles.options.negative_rate:
        notes.append(
            f"A random {percent(rate)} of the {named(classes.names[0])} rows was kept, so each weighs "
            f"{count(1 / rate)} times as much. Rates and totals describe the rows before that sampling."
        )
    return Predictions(
        outputs,
        notes=notes,
        classes=classes.names,
        positive=classes.names[1] if classes.binary else None,
        read_class=ClassReader(columns.roles.speller, classes.numbers),
    )
