"""What the comparison with earlier runs adds to the result."""

from collections.abc import Iterator
from dataclasses import replace

from evalreport.analyses.history.changes import change
from evalreport.analyses.history.reference import class_keys, counterpart, find_reference
from evalreport.analyses.periods import base_rate
from evalreport.analyses.periods.decay import RANKING_DROP, RETRAIN
from evalreport.common.wording import counted, named, series
from evalreport.core.inference import Uncertain, drop_matters, shift_matters
from evalreport.core.measured import Measurements
from evalreport.core.task import Task
from evalreport.result import Finding, Measure, PastRun, Result, failed_gates

TREND_RUNS = 60


def conclude(now: Result, measurements: Measurements) -> Result:
    """Add the trend, the changes since the reference run, and the findings about them."""
    task, reference = measurements.context.task, find_reference(now, measurements.past)
    findings, then = list(now.findings), reference.run
    if reference.unusable:
        findings.append(_unusable(reference.unusable))
    now = replace(now, history=tuple(_past_run(task, now, run) for run in reference.usable[-TREND_RUNS:]))
    if then:
        changes = [change(task, metric, model, now, then) for model in now.models for metric in task.metrics]
        now = replace(now, previous=_past_run(task, now, then), changes=tuple(changes))
        findings += _previous_differs(now, then)
        findings += _dropped(task, now)
        findings += _shift(task, now, then)
    return replace(now, findings=tuple(findings))


def _past_run(task: Task, now: Result, then: Result) -> PastRun:
    headlines = {}
    for model in now.models:
        if earlier := counterpart(model, now, then):
            headlines[model.name] = earlier.metrics.get(task.headline(model.metrics).key, Measure())
    return PastRun(then.run.created, then.data.source, then.data.rows, not failed_gates(then), headlines)


def _unusable(files: list[str]) -> Finding:
    text = f"The history holds {counted(len(files), 'result')} that could not be used: {series(files)}."
    advice = "Move such files out of the history folder."
    return Finding("history_unusable", "warning", text, advice, "history")


def _previous_differs(now: Result, then: Result) -> Iterator[Finding]:
    ways = []
    if now.data.label != then.data.label:
        ways.append(f"its outcome column was {named(then.data.label)}")
    if class_keys(now) != class_keys(then):
        ways.append("it had other classes")
    if now.run.options.get("weight") != then.run.options.get("weight"):
        ways.append("it was weighted differently")
    if ways:
        text = f"The previous run may not measure the same thing: {series(ways)}."
        advice = "Check that before trusting the changes."
        yield Finding("previous_differs", "warning", text, advice, "history")


def _dropped(task: Task, now: Result) -> Iterator[Finding]:
    for model in now.models:
        metric = task.headline(model.metrics)
        found = next(one for one in now.changes if (one.model, one.metric) == (model.name, metric.key))
        new, old = model.metrics[metric.key].value or 0, found.reference_value or 0
        if found.verdict == "worse" and drop_matters(metric, new, old, RANKING_DROP):
            text = (
                "The model is worse than in the previous run: "
                f"{metric.inline} went from {metric.show(old)} to {metric.show(new)}."
            )
            yield Finding("ranking_dropped", "problem", text, RETRAIN, "history", model.name)


def _levels(task: Task, result: Result) -> dict[str, Measure]:
    data = result.data
    if task.level.measure:
        return {data.positive or "": data.outcome}
    trials = data.clusters or data.effective_rows
    return base_rate.class_shares(data.classes, data.class_weights, trials, result.run.level)


def _shift(task: Task, now: Result, then: Result) -> Iterator[Finding]:
    """The clearest move of the outcome's level, with Bonferroni's correction over the classes."""
    earlier = {name.casefold(): measure for name, measure in _levels(task, then).items()}
    shifts = []
    for name, measure in _levels(task, now).items():
        after = Uncertain.of(measure, now.run.level)
        before = Uncertain.of(earlier.get(name.casefold(), Measure()), then.run.level)
        if after and before and shift_matters(after.value, before.value, then.data.outcome_sd):
            shifts.append(((after - before).p_value, name, after.value, before.value))
    if not shifts:
        return
    p_value, name, new, old = min(shifts)
    if p_value * len(earlier) < 1 - now.run.level:
        subject, show = task.level.subject.format(named(name)), task.level.show
        text = f"The {subject} went from {show(old)} in the previous run to {show(new)}."
        yield Finding("base_rate_shift", "warning", text, base_rate.RECALIBRATE, "history")
