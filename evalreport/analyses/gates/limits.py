"""The table of page 1 that sets each measure beside its amber and its red limit."""

from collections.abc import Callable
from typing import Any

from evalreport.analyses.gates import rules
from evalreport.analyses.gates.judge import NEEDS
from evalreport.analyses.gates.rules import Contest, Limit, Rule
from evalreport.common.errors import InputError
from evalreport.common.wording import count, decimal, digits_to_tell, named, percent, sentence
from evalreport.core.page import Page, Row
from evalreport.report.document import Cell, Table
from evalreport.result import Gate

MOST_ROWS = 8
# By whether the limit is red and how it fared, the worst first.
_STATUSES = {
    (True, "fail"): Cell("✗ Red", tone="bad"),
    (True, "undefined"): Cell("✗ Not checked", tone="bad"),
    (False, "fail"): Cell("! Amber", tone="care"),
    (False, "undefined"): Cell("? Not checked", tone="care"),
    (True, "skipped"): Cell("? Not compared", tone="care"),
    (False, "skipped"): Cell("? Not compared", tone="care"),
    (True, "pass"): Cell("✓ Within", tone="good"),
    (False, "pass"): Cell("✓ Within", tone="good"),
}
Show = Callable[[Any, int], str]
_OTHERS: dict[str, tuple[str, Show]] = {
    "rows": ("Rows", lambda number, _: count(number)),
    "dropped_share": ("Share of rows dropped", percent),
    "psi": ("Shift in its output (PSI)", decimal),
}


def table(page: Page, period: str) -> Table:
    """Limits on the same figure share a row."""
    by_figure: dict[tuple[str, float | None], list[tuple[bool, Gate]]] = {}
    for is_red, gates in ((True, page.result.gates), (False, page.result.warn)):
        for gate in gates:
            by_figure.setdefault((_measure(page, gate)[0], gate.observed), []).append((is_red, gate))

    def gravity(limits: list[tuple[bool, Gate]]) -> int:
        return min(list(_STATUSES).index((is_red, gate.status)) for is_red, gate in limits)

    colours = {"Amber limit": False, "Red limit": True} if page.result.warn else {"Limit": True}
    rows: list[Row] = []
    for limits in sorted(by_figure.values(), key=gravity)[:MOST_ROWS]:
        first = limits[0][1]
        name, show = _measure(page, first)
        near = [gate.target for _, gate in limits if gate.target is not None and gate.target != gate.observed]
        extra = 0 if first.observed is None else digits_to_tell(show, first.observed, *near)
        bounds = [
            "; ".join(_bound(gate, show, extra) for is_red, gate in limits if is_red == colour)
            for colour in colours.values()
        ]
        actual = "" if first.observed is None else show(first.observed, extra)
        rows.append([name, actual, *bounds, list(_STATUSES.values())[gravity(limits)]])
    rest = len(by_figure) - len(rows)
    note = f"The section on gates has {rest:,} more." if rest else ""
    header = ["Measure", "Actual", *colours, "Status"]
    caption = f"Limits, {period}" if period else "Limits"
    return Table(caption, header, "ln" + "l" * (len(header) - 2), rows, note)


def _rule(gate: Gate) -> Rule | None:
    """A notebook's own check has no rule."""
    try:
        return rules.parse(gate.rule)
    except InputError:
        return None


def _measure(page: Page, gate: Gate) -> tuple[str, Show]:
    rule = _rule(gate)
    if not isinstance(rule, Limit | Contest):
        return "Problems found" if rule else sentence(gate.rule), _OTHERS["rows"][1]
    name, show = _OTHERS.get(rule.metric, (sentence(rule.metric.replace("_", " ")), decimal))
    if rule.metric in page.models[0].metrics:
        metric = page.task.metric(rule.metric)
        name, show = metric.name, metric.show
    if isinstance(rule, Limit):
        name += "" if rule.end == "value" else f", {rule.end} end"
        name += f", worst {page.called(rule.column)}" if rule.column else ""
    return f"{name} of {named(gate.model)}" if gate.model and page.several else name, show


def _bound(gate: Gate, show: Show, extra: int) -> str:
    rule = _rule(gate)
    if not isinstance(rule, Limit | Contest):
        return "none" if rule else ""
    target = "" if gate.target is None else show(gate.target, extra)
    if isinstance(rule, Limit):
        return f"{NEEDS[rule.operator]} {target or rule.anchor or show(rule.target(), extra)}"
    size, other = rule.allowance.size, target or rule.anchor or named(rule.rival)
    allowed = f"{100 * size:g}%" if rule.allowance.is_relative else f"{size:g}"
    if rule.demand == "not worse":
        return f"not clearly {f'over {allowed} ' if size else ''}worse than {other}"
    if rule.demand == "within":
        return f"clearly within {allowed} of {other}"
    return f"clearly better than {other}"
