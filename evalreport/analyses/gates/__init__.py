"""Should this build fail?"""

from collections.abc import Mapping, Sequence

from evalreport.analyses.gates import judge, rules
from evalreport.common.wording import counted, sentence
from evalreport.core.analysis import Analysis
from evalreport.core.page import Page, Row
from evalreport.report.document import Cell, Section, Table
from evalreport.report.junit import JunitCase
from evalreport.result import Gate, Result, failed_gates

# --- The section "Gates", and the gates' lines in a terminal, an exception and JUnit.

_STATUSES = {
    "fail": Cell("Failed", tone="bad"),
    "undefined": Cell("Not measurable", tone="bad"),
    "skipped": Cell("Skipped", tone="care"),
    "pass": Cell("Passed", tone="good"),
}
_AMBER = _STATUSES | {"fail": Cell("Broken", tone="care"), "undefined": Cell("Not measurable", tone="care")}


def build_section(page: Page) -> Section | None:
    """Every gate and amber limit, the failed ones first."""
    result = page.result

    def table(caption: str, gates: Sequence[Gate], statuses: Mapping[str, Cell]) -> Table:
        ranked = sorted(gates, key=lambda gate: list(statuses).index(gate.status))
        rows: list[Row] = [
            [name(gate, result), statuses[gate.status], sentence(gate.reason)] for gate in ranked
        ]
        return Table(caption, ["Rule", "Status", "Why"], "llp", rows)

    both = table("Gates", result.gates, _STATUSES), table("Amber limits", result.warn, _AMBER)
    tables = [each for each in both if each.rows]
    lead = conclusion(result) if result.gates else "There is no gate, and an amber limit stops nothing."
    return Section("gates", "Gates", lead, tables) if tables else None


def name(gate: Gate, result: Result) -> str:
    """The rule, after its model's name if that is needed to tell gates apart."""
    if gate.model and len(result.models) > 1 and rules.parse(gate.rule).model is None:
        return f"{gate.model}: {gate.rule}"
    return gate.rule


def line(gate: Gate, result: Result) -> str:
    """One gate in full."""
    return f"Gate {_STATUSES[gate.status].text.lower()}: {name(gate, result)} ({gate.reason})"


def junit_cases(result: Result) -> list[JunitCase]:
    """The gates as tests."""
    return [
        JunitCase(name(gate, result), gate.status, gate.reason, line(gate, result)) for gate in result.gates
    ]


def conclusion(result: Result) -> str:
    """How many passed."""
    total, failed = len(result.gates), len(failed_gates(result))
    skipped = sum(gate.status == "skipped" for gate in result.gates)
    if failed:
        return "The gate did not pass." if total == 1 else f"{failed} of {total} gates did not pass."
    if total == 1:
        return "The gate was skipped." if skipped else "The gate passed."
    if skipped:
        return f"{counted(total - skipped, 'gate')} passed, and {skipped} had nothing to compare with."
    return f"All {total} gates passed."


# --- The question as a whole.

ANALYSIS = Analysis(
    name="gates",
    applies=lambda result: bool(result.gates or {"gate", "warn", "history"} & result.run.options.keys()),
    needs_outcomes=False,
    conclude=judge.conclude,
    section=build_section,
)
