"""What calibration means for one task."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

from evalreport.core.context import RunContext
from evalreport.core.measured import Measured
from evalreport.core.page import Page
from evalreport.result import Measure, ModelResult


class Tolerance(NamedTuple):
    """The range in which a measure of calibration shows no large fault."""

    measure: Measure
    low: float
    high: float


@dataclass(frozen=True, kw_only=True)
class CalibrationRules:
    """A task's faults of calibration, and its words for them."""

    # Each fault as the rest of a sentence that starts with "The" and `subject`.
    faults: Callable[[RunContext, Measured, ModelResult], Iterable[str]]
    advice: Callable[[RunContext, ModelResult], str | None] = lambda *_: None  # if more is known than usual
    tolerances: Callable[[Page, ModelResult], list[Tolerance]]

    subject: str
    noun: str  # for the numbers that are held against the outcome
    question: str
    no: str = "No"
    absent: str = "None is given"
    averages: Callable[[Page, ModelResult], str]
    evidence_of_fault: Callable[[ModelResult], str] = lambda _: ""  # follows the averages
    predicted_axis: str
    observed_axis: str
    axes_start_at_zero: bool = False
