"""Holds a result to its rules. What cannot be measured does not pass."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from evalreport import metrics, rules
from evalreport.analysis.evidence import MOST_DROPPED_SHARE
from evalreport.common import wording
from evalreport.common.errors import InputError, did_you_mean, listed, quoted
from evalreport.metrics import METRICS
from evalreport.result import Difference, Gate, ModelResult, Result, Status
from evalreport.rules import DATA_MEASURES, OPERATORS, Rule

_NEEDS = {"<": "under", "<=": "at most", ">": "over", ">=": "at least"}
_ENDS = {"value": "", "low": "the low end of ", "high": "the high end of "}
Outcome = tuple[Status, float | None, float | None, str]


def check_rules(texts: Sequence[str], task: str, models: Sequence[str]) -> None:
    keys = [metric.key for metric in metrics.for_task(task)]
    for rule in map(rules.parse, texts):
        if rule.metric not in (*keys, *DATA_MEASURES):
            raise InputError(
                f"The gate {quoted(rule.text)} does not fit a {task} task. Its metrics are {', '.join(keys)}."
            )
        if rule.model is not None and rule.model not in models:
            hint = did_you_mean(rule.model, models)
            raise InputError(
                f"The gate {quoted(rule.text)} names no model of this run: {listed(models)}.{hint}"
            )


@dataclass(frozen=True)
class Judge:
    now: Result
    then: Result | None
    first_run: bool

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
        if self.first_run and observed is not None:
            return "skipped", observed, None, "the history has no earlier run that passed"
        return "undefined", observed, None, "there is nothing usable to compare"

    def _on_data(self, rule: Rule) -> Outcome:
        observed = getattr(self.now.data, rule.metric)
        if rule.anchor and self.then is None:
            return self._without_previous(observed)
        target = rule.offset + (getattr(self.then.data, rule.metric) if rule.anchor and self.then else 0)
        assert rule.operator
        seen, needed = wording.plain(float(f"{observed:.9g}")), wording.plain(target)
        what = "the number of rows" if rule.metric == "rows" else "the share of rows dropped"
        status: Status = "pass" if OPERATORS[rule.operator](observed, target) else "fail"
        return status, observed, target, f"{what} is {seen} and must be {_NEEDS[rule.operator]} {needed}"

    def _on_model(self, rule: Rule, model: ModelResult) -> Outcome:
        metric, measure = METRICS[rule.metric], model.metrics[rule.metric]
        observed, anchor = getattr(measure, rule.end), measure.baseline if rule.anchor == "baseline" else 0.0
        if observed is None or anchor is None:
            return "undefined", observed, None, str(measure.reason)
        if rule.anchor == "previous":
            if self.then is None:
                return self._without_previous(observed)
            change = next(c for c in self.now.changes if c.model == model.name and c.metric == rule.metric)
            if change.reference_value is None or (rule.operator is None and change.verdict is None):
                return "undefined", observed, change.reference_value, str(change.reason)
            if rule.operator is None:
                return _within_noise(change, observed)
            anchor = change.reference_value
        assert rule.operator
        target = anchor + rule.offset
        # Without this, 0.7 + 0.1 would fail to be at least 0.8.
        holds = OPERATORS[rule.operator](float(f"{observed:.13g}"), float(f"{target:.13g}"))
        extra = metric.digits_to_tell(observed, target)
        reason = (
            f"{_ENDS[rule.end]}{metric.inline} is {metric.show(observed, extra)} "
            f"and must be {_NEEDS[rule.operator]} {metric.show(target, extra)}"
        )
        return "pass" if holds else "fail", observed, target, reason


def _within_noise(change: Difference, observed: float) -> Outcome:
    metric, before = METRICS[change.metric], change.reference_value
    assert change.low is not None and change.high is not None and change.difference is not None
    worse_is_down = metric.sign > 0 or (metric.target is not None and observed < metric.target)
    noise = change.high - change.difference if worse_is_down else change.difference - change.low
    extra = metric.digits_to_tell(observed, before)
    reason = (
        f"{metric.inline} went from {metric.show(before, extra)} to {metric.show(observed, extra)}; "
        f"the smallest worsening this test could see is {metric.show(noise)}"
    )
    return "fail" if change.verdict == "worse" else "pass", observed, before, reason
