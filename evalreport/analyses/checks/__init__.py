"""Can the data be relied on? One list of checks runs for every task, before any gate judges the model.

A check yields a finding for each fault, and a sentence for each thing that it saw to be in order. One that
yields nothing could not be made. A task may raise a check's finding itself, and that counts the same.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from evalreport.analyses.checks import arrival
from evalreport.analyses.checks.arrival import stale_input
from evalreport.analyses.checks.values import PROBES, flat_scores, possible_leak, scale_changed
from evalreport.analyses.gates.judge import Case
from evalreport.analyses.history.runs import find_reference
from evalreport.common.errors import InputError, did_you_mean, listed, quoted
from evalreport.common.wording import counted, series
from evalreport.core.analysis import Analysis, Measurements
from evalreport.core.page import Page, Row
from evalreport.options import Options
from evalreport.report.document import Cell, Section, Table
from evalreport.result import DataCheck, Finding, Result, allowed, failed_checks


@dataclass(frozen=True)
class Check:
    """A question about the data, the test that answers it, and what that test cannot do without."""

    question: str
    test: Callable[[Case], Iterable[Finding | str]]
    needs: str | None  # None for a check that is listed only where it can be made
    also: str = ""  # another finding that fails it


_AN_EARLIER_RUN = "an earlier run, from --history or --previous"
CHECKS = {
    "rows_missing": Check("Was every row scored?", arrival.rows_missing, None),
    "outcomes_stopped": Check("Have the outcomes arrived?", arrival.outcomes_came, None, also="rows_pending"),
    "volume_dropped": Check("Did the usual volume arrive?", arrival.volume_dropped, _AN_EARLIER_RUN),
    "stale_input": Check("Are the rows new?", stale_input, "--as-of, and an earlier run that had it"),
    "scale_changed": Check("Is everything on its usual scale?", scale_changed, _AN_EARLIER_RUN),
    "flat_scores": Check("Did the output keep varying?", flat_scores, "--date or --by, and outcomes"),
    "possible_leak": Check("Is the result believable?", possible_leak, _AN_EARLIER_RUN),
}
_STATUSES = {
    "fail": Cell("Failed", tone="bad"),
    "allowed": Cell("Allowed", tone="care"),
    "pass": Cell("Passed", tone="good"),
    "skipped": Cell("Not checked"),
}


def check_before_reading(options: Options) -> None:
    """A mistyped --allow would otherwise go unnoticed until the day on which it is needed."""
    for code in options.allow:
        if code not in CHECKS:
            raise InputError(
                f"--allow takes a data check, and {quoted(code)} is none.{did_you_mean(code, CHECKS)} "
                f"The checks are {listed(CHECKS)}."
            )


def conclude(result: Result, measurements: Measurements) -> Result:
    """Add the checklist and its findings, which stand before all others."""
    case = Case(result, measurements, find_reference(result, measurements.past))
    checklist, own_findings, others = [], [], list(result.findings)
    for code, check in CHECKS.items():
        signs = list(check.test(case))
        found = [sign for sign in signs if isinstance(sign, Finding)]
        # A fault that the check found says more than a warning of the same thing.
        told = {finding.model for finding in found}
        others = [f for f in others if f.code != code or f.severity == "problem" or f.model not in told]
        raised = [f for f in others if f.code == code or (f.code, f.severity) == (check.also, "problem")]
        others = [finding for finding in others if finding not in raised]
        found += raised
        if code in measurements.context.options.allow:
            found = [allowed(finding, f"--allow {code}") for finding in found]
        own_findings += found
        if entry := _entry(code, found, [sign for sign in signs if isinstance(sign, str)]):
            checklist.append(entry)
    result = replace(result, checks=tuple(checklist), findings=(*own_findings, *others))
    return _without_a_winner(result) if any(f.model for f in faults_of(result)) else result


def _entry(code: str, found: Sequence[Finding], seen: Sequence[str]) -> DataCheck | None:
    standing = [finding for finding in found if finding.severity == "problem"]
    if standing:
        return DataCheck(code, "fail", " ".join(finding.text for finding in standing))
    if expected := [finding for finding in found if finding.allowed_by]:
        return DataCheck(code, "allowed", " ".join(finding.text for finding in expected))
    if seen:
        return DataCheck(code, "pass", " ".join(seen))
    needs = CHECKS[code].needs
    return DataCheck(code, "skipped", f"It needs {needs}.") if needs else None


def faults_of(result: Result) -> list[Finding]:
    """The findings that failed a check."""
    codes = {name for check in failed_checks(result) for name in (check.code, CHECKS[check.code].also)}
    return [finding for finding in result.findings if finding.code in codes and finding.severity == "problem"]


def _without_a_winner(result: Result) -> Result:
    """A fault in one model's outputs tilts every comparison of the models, and either way."""
    withheld = tuple(found.withheld("the data failed a check") for found in result.comparisons)
    return replace(result, comparisons=withheld, leaderboard=())


def summary(result: Result) -> str:
    """How the checks came out, in a sentence or two."""
    statuses = [check.status for check in result.checks]
    if failed := statuses.count("fail"):
        return f"The data failed {counted(failed, 'check')}, so the figures cannot be relied on."
    parts = [f"passed {counted(statuses.count('pass'), 'check')}"] if "pass" in statuses else []
    if "allowed" in statuses:
        parts.append(f"was allowed to fail {counted(statuses.count('allowed'), 'check')}")
    said = f"The data {series(parts)}." if parts else ""
    if skipped := statuses.count("skipped"):
        further = counted(skipped, "further check needs", "further checks need")
        said += f" {further} more to go on, such as an earlier run."
    return said.strip()


def checklist(result: Result) -> Table:
    """Every check, the failed ones first."""
    checks = sorted(result.checks, key=lambda check: list(_STATUSES).index(check.status))
    rows: list[Row] = [
        [CHECKS[check.code].question, _STATUSES[check.status], check.reason] for check in checks
    ]
    return Table("The checklist", ["Question", "Status", "What was seen"], "plp", rows)


def section(page: Page) -> Section | None:
    """A stored result from before there were checks has no such section."""
    if not page.result.checks:
        return None
    return Section("checks", "Data checks", summary(page.result), [checklist(page.result)])


ANALYSIS = Analysis(name="checks", probes=PROBES, needs_outcomes=False, conclude=conclude, section=section)
