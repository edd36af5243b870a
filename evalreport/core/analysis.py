"""A question that the review answers."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from evalreport.core.context import RunContext
from evalreport.core.measured import Measured, Measurements, ModelScope, Probe
from evalreport.core.page import Page
from evalreport.core.passes import Question
from evalreport.report.document import Section
from evalreport.result import Answer, Finding, ModelResult, Result

# Puts what a question found into the model's result.
Update = Callable[[ModelResult], ModelResult]
Check = Callable[[RunContext, Measured, ModelResult], Iterable[Finding]]


@dataclass(frozen=True, kw_only=True)
class Analysis:
    """The steps of one question, in the order in which they run. It gives those that it needs."""

    name: str  # also its section's

    # Measuring: for each model, on all rows and on each slice and period.
    derive: Callable[[ModelScope, ModelResult], ModelResult] | None = None  # from the first pass alone
    ask: Callable[[ModelScope, ModelResult], Iterable[Question[Update]]] | None = None  # in further passes
    probes: tuple[Probe[Any], ...] = ()  # of the subset as a whole

    # The remaining steps run only where it applies.
    applies: Callable[[Result], bool] = lambda _: True
    needs_outcomes: bool = True  # or else it also runs when every row is pending

    # Concluding: each analysis sees the result as the earlier ones left it.
    checks: tuple[Check, ...] = ()  # of each model on all rows
    conclude: Callable[[Result, Measurements], Result] | None = None

    # Telling: from the result alone, so that a stored one needs no data.
    answers: Callable[[Page, ModelResult], Iterable[Answer]] | None = None
    section: Callable[[Page], Section | None] | None = None
    comes_first: bool = False  # its section, ahead of the task's own
    # For the codes of its warnings, a few words that can follow "But" in the report's headline.
    # {level} stands for the task's name for the outcome's level.
    caveats: Mapping[str, str] = field(default_factory=dict)
