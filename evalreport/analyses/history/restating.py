"""The finding that a run takes the place of an earlier one with its date."""

from collections.abc import Iterator

from evalreport.analyses.history.changes import change
from evalreport.analyses.history.timeline import Entry, as_of
from evalreport.analyses.periods.decay import RANKING_DROP
from evalreport.common.wording import counted, named, series
from evalreport.core.inference import drop_matters
from evalreport.core.task import Task
from evalreport.result import Finding, Result, Severity


def restated(task: Task, now: Result, replaced: list[Result]) -> Iterator[Finding]:
    """A warning where something bad leaves the trend, or comes into it unjudged. Otherwise a note."""
    if not replaced:
        return
    then = replaced[-1]
    said = [
        f"This run restates {as_of(now)}, and takes the place of one on "
        f"{counted(then.data.rows, 'row')} of {then.data.source}."
    ]
    doubts = [*_failures(Entry(now, replaced)), *_drops(task, now, then)]
    if then.data.rows and not now.data.rows:
        doubts.append("That one had outcomes, and this one has none.")
    severity: Severity = "warning" if doubts else "note"
    advice = "Both stay in the history folder. If this is a new period, give it its own --as-of."
    yield Finding("restated", severity, " ".join(said + doubts), advice, "history")


def _failures(entry: Entry) -> Iterator[str]:
    broken = [gate.rule for run in entry.replaced for gate in run.gates if gate.status == "fail"]
    if broken:
        rules = series([named(rule) for rule in dict.fromkeys(broken)])
        yield f"An earlier version failed {rules}, and the date counts as failed until a version passes that."


def _drops(task: Task, now: Result, then: Result) -> Iterator[str]:
    """A gate holds a run against the version that it replaces only if no earlier date has passed."""
    for model in now.models:
        metric = task.headline(model.metrics)
        step = change(task, metric, model, now, then).judged
        new, old = model.metrics[metric.key].value or 0, step.reference_value or 0
        if step.verdict == "worse" and drop_matters(metric, new, old, RANKING_DROP):
            whose = f" for {named(model.name)}" if len(now.models) > 1 else ""
            yield f"{metric.name}{whose} went from {metric.show(old)} to {metric.show(new)} between them."
