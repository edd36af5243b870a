"""The rules that this run was held to."""

from evalreport.common.wording import counted, sentence
from evalreport.report.document import Cell, Section, Table
from evalreport.report.page import Page
from evalreport.result import Gate, Result, failed_gates

STATUSES = {
    "fail": Cell("Failed", tone="bad"),
    "undefined": Cell("Not measurable", tone="bad"),
    "skipped": Cell("Skipped", tone="care"),
    "pass": Cell("Passed", tone="good"),
}


def name(gate: Gate, result: Result) -> str:
    needs_model = gate.model and len(result.models) > 1 and not gate.rule.startswith(gate.model)
    return f"{gate.model}: {gate.rule}" if needs_model else gate.rule


def line(gate: Gate, result: Result) -> str:
    return f"Gate {STATUSES[gate.status].text.lower()}: {name(gate, result)} ({gate.reason})"


def conclusion(result: Result) -> str:
    total, failed = len(result.gates), len(failed_gates(result))
    skipped = sum(gate.status == "skipped" for gate in result.gates)
    if total == 1:
        return f"The gate {'did not pass' if failed else 'was skipped' if skipped else 'passed'}."
    if failed:
        return f"{failed} of {total} gates did not pass."
    return (
        f"{counted(total - skipped, 'gate')} passed, and {skipped} had no earlier run to compare with."
        if skipped
        else f"All {total} gates passed."
    )


def table(result: Result) -> Table:
    gates = sorted(result.gates, key=lambda gate: list(STATUSES).index(gate.status))
    rows: list[list[Cell | str]] = [
        [name(gate, result), STATUSES[gate.status], sentence(gate.reason)] for gate in gates
    ]
    return Table("Gates", ["Rule", "Status", "Why"], "llp", rows)


def build(page: Page) -> Section | None:
    return (
        Section("gates", "Gates", conclusion(page.result), [table(page.result)])
        if page.result.gates
        else None
    )
