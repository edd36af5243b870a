"""What a notebook or a script may add to a finished result: a finding, or a failed gate."""

from dataclasses import replace
from typing import get_args

from evalreport.analyses.gates.rules import OWN_RULE, is_on_problems
from evalreport.result import Finding, Gate, Result, Severity
from evalreport.review.registry import with_recommendation


def with_finding(result: Result, finding: Finding) -> Result:
    """The gravest findings stay first. The gates were judged without it, so `no problems` is judged again."""
    order = get_args(Severity)
    findings = sorted([*result.findings, finding], key=lambda found: order.index(found.severity))

    def judged_again(gate: Gate) -> Gate:
        if finding.severity != "problem" or not is_on_problems(gate):
            return gate
        if gate.status == "fail":
            return replace(gate, observed=(gate.observed or 0) + 1)
        return replace(gate, status="fail", observed=1, target=0, reason=finding.text.removesuffix("."))

    gates, warn = (tuple(map(judged_again, limits)) for limits in (result.gates, result.warn))
    return with_recommendation(replace(result, findings=tuple(findings), gates=gates, warn=warn))


def with_failed_gate(result: Result, reason: str) -> Result:
    """The result of a notebook in which a cell raised `GateError`."""
    gate = Gate(OWN_RULE, None, "fail", None, None, reason)
    return with_recommendation(replace(result, gates=(*result.gates, gate)))
