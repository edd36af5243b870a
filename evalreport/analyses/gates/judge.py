"""Holds a result to its rules. What cannot be measured does not pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from evalreport.analyses.evidence.dropped import MOST_DROPPED_SHARE
from evalreport.analyses.gates import rules
from evalreport.analyses.gates.rules import DATA_MEASURES, OPERATORS, Rule
from evalreport.analyses.history.reference import Reference, find_reference
from evalreport.common import wording
from evalreport.core.measured import Measurements
from evalreport.core.metric import Metric
from evalreport.core.task import Task
from evalreport.result import Difference, Gate, ModelResult, Result, Status

_NEEDS = {"<": "under", "<=": "at most", ">": "over", ">=": "at least"}
_ENDS = {"value": "", "low": "the low end of ", "high": "the high end of "}
Outcome = tuple[Status, float | None, float | None, str]


def conclude(result: Result, measurements: Measurements) -> Result:
    """Add a gate for each rule and each model that it binds."""
    context = measurements.context
    judge = _Judge(context.task, result, find_reference(result, measurements.past))
    return replace(result, gates=tuple(judge.gates(context.options.gate)))


@dataclass(frozen=True)
class _Judge:
    task: Task
    now: Result
    reference: Reference

    def gates(self, texts: Sequence[str]) -> Iterator[Gate]:
        parsed = list(map(rules.parse, texts))
        allowed = any(
            rule.metric == "dropped_share"
            and rule.operator in ("<", "<=")
            and self._on_data(rule)[0] == "pass"
            for rule in parsed
        )
        share = self.now.data.dropped_share
        for rule in parsed:
            if rule.metric in DATA_MEASURES:
                yield Gate(rule.text, rule.model, *self._on_data(rule))
                continue
            for model in (model for model in self.now.models if rule.model in (None, model.name)):
                status, observed, target, reason = self._on_model(rule, model)
                if share > MOST_DROPPED_SHARE and not allowed:
                    status = "undefined"
                    reason = (
                        f"{wording.percent(share)} of rows were dropped; "
                        "a rule such as 'dropped_share <= {math.ceil(share * 20) / 20:g}' can allow that"
                    )
                yield Gate(rule.text, model.name, status, observed, target, reason)

    def _without_previous(self, observed: float | None) -> Outcome:
        if self.reference.is_first_run and observed is not None:
            return "skipped", observed, None, "the history has no earlier run that passed"
        return "undefined", observed, None, "there is nothing usable to compare"

    def _on_data(self, rule: Rule) -> Outcome:
        observed, then = getattr(self.now.data, rule.metric), self.reference.run
        if rule.anchor and then is None:
            return self._without_previous(observed)
        target = rule.offset + (getattr(then.data, rule.metric) if rule.anchor and then else 0)
        assert rule.operator
        seen, needed = wording.plain(float(f"{observed:.9g}")), wording.plain(target)
        what = "the number of rows" if rule.metric == "rows" else "the share of rows dropped"
        status: Status = "pass" if OPERATORS[rule.operator](observed, target) else "fail"
        return status, observed, target, f"{what} is {seen} and must be {_NEEDS[rule.operator]} {needed}"

    def _on_model(self, rule: Rule, model: ModelResult) -> Outcome:
        metric, measure = self.task.metric(rule.metric), model.metrics[rule.metric]
        observed, anchor = getattr(measure, rule.end), measure.baseline if rule.anchor == "baseline" else 0.0
        if observed is None or anchor is None:
            return "undefined", observed, None, str(measure.reason)
        if rule.anchor == "previous":
            if self.reference.run is None:
                return self._without_previous(observed)
            change = next(c for c in self.now.changes if c.model == model.name and c.metric == rule.metric)
            if change.reference_value is None or (rule.operator is None and change.verdict is None):
                return "undefined", observed, change.reference_value, str(change.reason)
            if rule.operator is None:
                return _within_noise(metric, change, observed)
            anchor = change.reference_value
        assert rule.operator
        target = anchor + rule.offset
        # Without this, 0.7 + 0.1 would fail to be at least 0.8.
        holds = OPERATORS[rule.operator](float(f"{observed:.13g}"), float(f"{target:.13g}"))
        seen, needed = metric.show_apart(observed, target)
        reason = f"{_ENDS[rule.end]}{metric.inline} is {seen} and must be {_NEEDS[rule.operator]} {needed}"
        return "pass" if holds else "fail", observed, target, reason


def _within_noise(metric: Metric, change: Difference, observed: float) -> Outcome:
    before = change.reference_value
    assert change.low is not None and change.high is not None and change.difference is not None
    worse_is_down = metric.sign > 0 or (metric.target is not None and observed < metric.target)
    noise = change.high - change.difference if worse_is_down else change.difference - change.low
    old, new = metric.show_apart(before, observed)
    reason = (
        f"{metric.inline} went from {old} to {new}; "
        f"the smallest worsening this test could see is {metric.show(noise)}"
    )
    return "fail" if change.verdict == "worse" else "pass", observed, before, reason
