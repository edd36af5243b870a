"""Brings a result that an earlier release stored to the shape that results have today.

Each step only adds what the result lacks, so every stored value stays and a second migration changes nothing.
None touches what an outline holds. A fact that was never stored, such as a run's checklist, stays unknown.
"""

from dataclasses import replace

from evalreport.result import Difference, Finding, ModelResult, Result
from evalreport.tasks.binary.costs import DECISION, Choice
from evalreport.tasks.binary.metrics import net_value

# Release d7a8466 only warned of these inputs, which are now refused, and opened its report with the doubt.
_DOUBTS = {
    "other_task": "These figures may answer the wrong question, so read the warning first.",
    "mixed_samples": "These rows seem not to belong together, so read the warning first.",
}


def migrated(stored: Result) -> Result:
    """The result in today's shape, but for the answers and the recommendation, which follow from the rest."""
    return replace(
        stored,
        models=tuple(map(_with_operating_value, stored.models)),
        comparisons=tuple(map(_with_conclusion, stored.comparisons)),
        changes=tuple(map(_with_conclusion, stored.changes)),
        findings=_with_doubts(stored.findings),
    )


def _with_conclusion(found: Difference) -> Difference:
    """The first release had no margin, so its verdict was its conclusion."""
    return replace(found, conclusion=found.conclusion or found.verdict)


def _with_operating_value(model: ModelResult) -> ModelResult:
    """The first release had one price for all rows, so the value follows from the counts that it stored."""
    decision = DECISION.of(model)
    if decision is None or decision.operating or model.curve is None:
        return model
    counts = model.thresholds[0]
    net = net_value(counts.tp or 0, counts.fp or 0, cost=decision.cost, value=decision.value)
    operating = Choice(decision.cost, counts.threshold, counts.flagged_share, net)
    return DECISION.into(model, replace(decision, operating=operating))


def _with_doubts(findings: tuple[Finding, ...]) -> tuple[Finding, ...]:
    """A warning that puts every figure in doubt gets a problem beside it, which then opens the report."""
    advice = "Build the review again from its data."
    codes = {finding.code for finding in findings}
    doubts = [Finding(code, "problem", _DOUBTS[code], advice, "method") for code in _DOUBTS if code in codes]
    return (*findings, *(doubt for doubt in doubts if doubt not in findings))
