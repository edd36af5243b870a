"""Refuses rules that could never be judged, as early as that can be known."""

from collections.abc import Collection

from evalreport.analyses.gates import rules
from evalreport.analyses.gates.rules import DATA_MEASURES
from evalreport.common.errors import InputError, did_you_mean, listed, quoted
from evalreport.core.context import RunContext
from evalreport.options import Options


def check_before_reading(options: Options, known_metrics: Collection[str]) -> None:
    """Each rule must parse, name a metric of some task, and have the earlier run that it needs."""
    known = [*known_metrics, *DATA_MEASURES]
    for rule in map(rules.parse, options.gate):
        gate = f"The gate {quoted(rule.text)}"
        if rule.metric not in known:
            hint = did_you_mean(rule.metric, known) or f" The metrics are {', '.join(known)}."
            raise InputError(f"{gate} names an unknown metric, {quoted(rule.metric)}.{hint}")
        if rule.anchor == "previous" and not (options.previous or options.history):
            raise InputError(f"{gate} needs an earlier run. Add --previous or --history.")


def check_before_measuring(context: RunContext) -> None:
    """Each rule must fit the task and the models that the file turned out to have."""
    keys = [metric.key for metric in context.task.metrics]
    models = [model.name for model in context.models]
    for rule in map(rules.parse, context.options.gate):
        gate = f"The gate {quoted(rule.text)}"
        if rule.metric not in (*keys, *DATA_MEASURES):
            raise InputError(
                f"{gate} does not fit a {context.task.name} task. Its metrics are {', '.join(keys)}."
            )
        if rule.model is not None and rule.model not in models:
            hint = did_you_mean(rule.model, models)
            raise InputError(f"{gate} names no model of this run: {listed(models)}.{hint}")
