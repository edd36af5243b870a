"""Does the model beat a constant guess? Every metric stands beside its baseline."""

from collections.abc import Callable
from functools import partial

from evalreport.analyses.baseline import findings, section
from evalreport.core.analysis import Analysis, Check
from evalreport.core.page import Page


def analysis(*, describe: Callable[[Page], str], skill: Check, checks: tuple[Check, ...] = ()) -> Analysis:
    """The question for one task, which says what its baseline predicts and when a model falls short."""
    checks = (partial(findings.also_in_hindsight, skill), *checks)
    return Analysis(
        name="metrics",
        checks=checks,
        section=partial(section.build, describe),
        caveats={"possible_leak": "the scores look too good to be true"},
    )
