"""Since when is a model weak?"""

from dataclasses import replace

from evalreport.analyses.periods import base_rate
from evalreport.common.wording import series
from evalreport.core import contrasts
from evalreport.core.contrasts import Parts
from evalreport.core.inference import drop_matters
from evalreport.core.measured import Measured, Measurements
from evalreport.core.metric import Metric
from evalreport.core.task import Task
from evalreport.result import Finding, Period, Result

RANKING_DROP = 0.02
RETRAIN = "Look for a change in the inputs or the population, and retrain if it lasts."


def conclude(result: Result, measurements: Measurements) -> Result:
    """Give each model its table of periods, and the gravest finding about them."""
    context, names = measurements.context, list(measurements.periods)
    shift = base_rate.shift(measurements)
    models, findings = [], [shift]
    for index, model in enumerate(result.models):
        table = [_row(context.task, index, name, period) for name, period in measurements.periods.items()]
        models.append(replace(model, periods=tuple(table)))
        parts = Parts(context, index, dict(enumerate(measurements.periods.values())))
        metric = context.task.headline(model.metrics)
        finding = _decay(parts, names, metric)
        if not finding and not shift:  # a moving level explains a drift, and has the same remedy
            finding = _drift(parts, names, measurements.overall)
        findings.append(finding or _bad_spell(parts, names, metric))
    return replace(result, models=tuple(models), findings=(*result.findings, *filter(None, findings)))


def _row(task: Task, index: int, name: str, measured: Measured) -> Period:
    model = measured.models[index]
    seen = task.level.observed(measured.outcome, model.metrics)
    reason = seen.reason
    if not reason and model.mean_predicted is None:
        reason = "the scores are not probabilities"
    return Period(
        period=name,
        rows=measured.outcomes.observations,
        events=measured.outcomes.events,
        mean_predicted=model.mean_predicted,
        observed_rate=seen.value,
        low=seen.low,
        high=seen.high,
        metrics=model.metrics,
        brier_parts=model.brier_parts,
        reason=reason,
    )


def _decay(parts: Parts, names: list[str], metric: Metric) -> Finding | None:
    context, scores = parts.context, parts.testable(metric)
    rules = context.task.subgroups
    drop = contrasts.lasting_change(
        scores, lambda now, before: drop_matters(metric, now, before, RANKING_DROP), context.alpha
    )
    if not drop:
        return None
    earlier = [parts.measured[at] for at in scores if at < drop.first]
    later = [parts.measured[at] for at in scores if at >= drop.first]
    if rules.confirms_decay and not rules.confirms_decay(parts.index, earlier, later):
        return None
    text = (
        f"{rules.decay}: {metric.inline} averages {metric.show(drop.after)} from {names[drop.first]} on, "
        f"and {metric.show(drop.before)} before."
    )
    return Finding("ranking_dropped", "problem", text, RETRAIN, "periods", context.models[parts.index].name)


def _drift(parts: Parts, names: list[str], overall: Measured) -> Finding | None:
    find_drift = parts.context.task.subgroups.drift
    evidence = find_drift(parts, names, overall) if find_drift else None
    if not evidence:
        return None
    text, model = f"The predictions drifted: {evidence}.", parts.context.models[parts.index].name
    return Finding("calibration_drift", "warning", text, base_rate.RECALIBRATE, "periods", model)


def _bad_spell(parts: Parts, names: list[str], metric: Metric) -> Finding | None:
    weak = contrasts.weaknesses(list(contrasts.against_the_rest(parts, metric)), parts.context.alpha)
    if not weak:
        return None
    worst, *others = weak.values()
    text = f"The model had a bad spell: in {names[worst.part]}, {worst.evidence}."
    if others:
        text += f" It was also weak in {series([names[test.part] for test in others], 3)}."
    advice = "Find out what was different then, and whether it can happen again."
    return Finding("weak_period", "warning", text, advice, "periods", parts.context.models[parts.index].name)
