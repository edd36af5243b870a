"""Holds a result to its rules. What cannot be measured does not pass."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeGuard

from evalreport.analyses.evidence.dropped import MOST_DROPPED_SHARE, losses
from evalreport.analyses.gates import contests, limits, rules
from evalreport.analyses.gates.outcome import Case, Outcome
from evalreport.analyses.gates.rules import DATA_MEASURES, PSI, Contest, Limit, NoProblems, Rule
from evalreport.analyses.history.reference import find_reference
from evalreport.common.wording import counted, inline, named, series
from evalreport.core.measured import Measurements
from evalreport.core.metric import EVENTS_FOR_A_VERDICT
from evalreport.result import Finding, Gate, Result


def conclude(result: Result, measurements: Measurements) -> Result:
    """Add a gate for each rule and each model that it binds."""
    parsed = [rules.parse(text) for text in measurements.context.options.gate]
    case = Case(result, measurements, find_reference(result, measurements.past))
    lost = _lost_too_much(parsed, case)
    findings, gates = list(result.findings), dict[int, list[Gate]]()
    # Other rules can raise findings, so `no problems` is judged last.
    for at in sorted(range(len(parsed)), key=lambda at: isinstance(parsed[at], NoProblems)):
        rule, gates[at] = parsed[at], []
        for model, outcome in _outcomes(rule, case, findings):
            if lost and not _is_about_data(rule):
                outcome = replace(outcome, status="undefined", reason=lost, findings=())
            elif _needs_outcomes(rule) and (unsound := _unsound(case, model)):
                outcome = Outcome("undefined", unsound)
            findings += [found for found in outcome.findings if not _is_known(found, findings)]
            gates[at].append(
                Gate(rule.text, model, outcome.status, outcome.observed, outcome.target, outcome.reason)
            )
    in_order = tuple(gate for at in sorted(gates) for gate in gates[at])
    return replace(result, gates=in_order, findings=tuple(findings))


def _is_about_data(rule: Rule) -> TypeGuard[Limit]:
    return isinstance(rule, Limit) and rule.metric in DATA_MEASURES


def _unsound(case: Case, model: str | None) -> str | None:
    """Why the figures cannot stand for the model, if they cannot."""
    for finding in case.result.findings:
        is_void = finding.code in case.task.voids_gates and finding.model == model
        if (is_void or finding.section == "pending") and finding.severity == "problem":
            return inline(finding.text).removesuffix(".")
    return None


def _needs_outcomes(rule: Rule) -> bool:
    return not isinstance(rule, NoProblems) and rule.metric not in (*DATA_MEASURES, PSI)


def _is_known(finding: Finding, findings: Sequence[Finding]) -> bool:
    """The history may already have told of the same decline."""
    return any(
        (known.code, known.model, known.text) == (finding.code, finding.model, finding.text)
        for known in findings
    )


def _outcomes(rule: Rule, case: Case, findings: Sequence[Finding]) -> Iterator[tuple[str | None, Outcome]]:
    if isinstance(rule, NoProblems):
        yield rule.model, _no_problems(rule, case.result, findings)
    elif _is_about_data(rule):
        yield rule.model, limits.on_data(rule, case)
    else:
        for model in case.result.models:
            if rule.model not in (None, model.name):
                continue
            if not isinstance(rule, Contest):
                yield model.name, limits.on_model(rule, case, model)
            elif model.name != rule.rival:
                yield model.name, contests.on_model(rule, case, model)


def _no_problems(rule: NoProblems, result: Result, findings: Sequence[Finding]) -> Outcome:
    problems = []
    for finding in findings:
        if finding.severity == "problem" and (rule.model is None or finding.model in (None, rule.model)):
            whose = f" for {named(finding.model)}" if finding.model and len(result.models) > 1 else ""
            problems.append(finding.code + whose)
    if problems:
        reason = (
            f"the review found {counted(len(problems), 'problem')}: {series(list(dict.fromkeys(problems)))}"
        )
        return Outcome("fail", reason, observed=len(problems), target=0)
    if result.data.events < EVENTS_FOR_A_VERDICT:
        return Outcome(
            "undefined", f"with under {EVENTS_FOR_A_VERDICT} events no problem could have been found"
        )
    return Outcome("pass", "the review found no problem", observed=0, target=0)


def _lost_too_much(parsed: Sequence[Rule], case: Case) -> str | None:
    """Why no metric can be trusted, if dropped rows took more than a trace and no rule allows that."""
    data = case.result.data
    largest = max(losses(data))
    allowances = [
        r for r in parsed if isinstance(r, Limit) and r.metric == "dropped_share" and "<" in r.operator
    ]
    if largest.share <= MOST_DROPPED_SHARE or any(
        limits.on_data(rule, case).status == "pass" for rule in allowances
    ):
        return None
    enough = math.ceil(data.dropped_share * 100) / 100
    return f"{largest} was dropped; a rule such as 'dropped_share <= {enough:g}' can allow that"
