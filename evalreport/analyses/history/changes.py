"""Each metric now, minus what it was in an earlier run."""

from dataclasses import replace

from evalreport.analyses.history.reference import counterpart
from evalreport.core.inference import Uncertain, verdict
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, Metric
from evalreport.core.task import Task
from evalreport.result import Difference, Measure, ModelResult, Result

_OTHER_THRESHOLD = (
    "the previous run used another threshold; pin a result made with this one, or start a new history"
)


def change(task: Task, metric: Metric, model: ModelResult, now: Result, then: Result) -> Difference:
    """The two runs are taken as independent samples."""
    earlier = counterpart(model, now, then)
    if earlier is None:
        return Difference(model.name, "", metric.key, reason="the previous run has no model of this name")
    new = model.metrics[metric.key]
    old = earlier.metrics.get(metric.key, Measure(reason="it was not measured"))
    found = Difference(model.name, earlier.name, metric.key, reference_value=old.value)
    if new.value is None:
        return replace(found, reason=new.reason)
    if old.value is None:
        return replace(found, reason=f"in the previous run {old.reason}")
    rules = {_flagging_rule(task, now, model), _flagging_rule(task, then, earlier)} - {None}
    if metric.needs == "decisions" and len(rules) > 1:
        return replace(found, reference_value=None, reason=_OTHER_THRESHOLD)
    level = now.run.level
    after, before = Uncertain.of(new, level), Uncertain.of(old, then.run.level)
    if after is None or before is None:
        return replace(found, difference=new.value - old.value, reason="one of the runs has no interval")
    gap = after - before
    low, high = gap.interval(level)
    found = replace(found, difference=gap.value, low=low, high=high, p_value=gap.p_value)
    if min(now.data.events, then.data.events) < EVENTS_FOR_A_VERDICT:
        return replace(found, reason=f"one of the runs has under {EVENTS_FOR_A_VERDICT} events")
    if metric.target is None:
        return replace(found, verdict=verdict(low, high, metric.sign))
    # Better means nearer the target, on whichever side.
    further_off = _distance(after, metric.target) - _distance(before, metric.target)
    low, high = further_off.interval(level)
    return replace(found, verdict=verdict(low, high, sign=-1))


def _distance(estimate: Uncertain, target: float) -> Uncertain:
    return estimate - Uncertain(target) if estimate.value > target else Uncertain(target) - estimate


def _flagging_rule(task: Task, result: Result, model: ModelResult) -> tuple[str, float] | str | None:
    """What decides which rows a score flags."""
    threshold = task.operating_threshold(model)
    if threshold is None:
        return None
    if model.score_kind != "rank":
        return "probability", threshold
    return ("rank", threshold) if "threshold" in result.run.options else "a fixed share of the rows"
