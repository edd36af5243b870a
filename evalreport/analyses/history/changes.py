"""How each metric has changed since earlier runs, and the findings that follow from that."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from evalreport.analyses.history import trend
from evalreport.analyses.history.pairing import Pair
from evalreport.analyses.history.runs import (
    FIRST_RUNS,
    Entry,
    Reference,
    as_of,
    class_keys,
    counterpart,
    date_of,
    find_reference,
    has_a_new_scale,
    records_of,
)
from evalreport.analyses.periods import RANKING_DROP, RETRAIN, alpha
from evalreport.common.wording import counted, named, sentence, series
from evalreport.core.analysis import Measurements
from evalreport.core.contrasts import case_mix_explains, with_case_mix
from evalreport.core.gaps import Gap, margin_for
from evalreport.core.inference import Mover, Weighted, drop_matters, pooled
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, Metric
from evalreport.core.task import RunContext, Task
from evalreport.result import Bin, Difference, Finding, Measure, ModelResult, Result, Severity, failed_checks
from evalreport.stats.intervals import critical, two_sided_p
from evalreport.stats.noise import Noise
from evalreport.stats.recalibration import ScoreSketch, implied_auc, recalibration
from evalreport.stats.rows import Model
from evalreport.stats.summary import Undefined

_NOT_MEASURED = "it was not measured; one run without a rule on its change will store it"
_NEW_MODEL = "the earlier run has no model of this name; a run that is accepted gives it a start"
_OTHER_THRESHOLD = (
    "the earlier run used another threshold, or flagged its other side; "
    "pin a result made with this one, or start a new history"
)


def change(
    task: Task, metric: Metric, model: ModelResult, now: Result, then: Result, level: float | None = None
) -> Gap:
    """Paired if the runs have the same rows, and otherwise as independent samples."""
    level = level or now.run.level

    def unjudged(found: Difference, reason: str | None) -> Gap:
        return Gap(metric, replace(found, reason=reason), None, now.data.rows, level)

    earlier = counterpart(model, now, then)
    if earlier is None:
        return unjudged(Difference(model.name, "", metric.key), _NEW_MODEL)
    new = model.metrics[metric.key]
    old = earlier.metrics.get(metric.key, Measure(reason=_NOT_MEASURED))
    found = Difference(model.name, earlier.name, metric.key, reference_value=old.value, runs=(date_of(then),))
    if new.value is None:
        return unjudged(found, new.reason)
    if old.value is None:
        return unjudged(found, f"in the earlier run {old.reason}")
    if why := _why_unlike(task, metric, model, now, then):
        return unjudged(replace(found, reference_value=None), why)
    found = replace(found, difference=new.value - old.value)
    after, before = estimate(new, now), estimate(old, then)
    if after is None or before is None:
        return unjudged(found, "one of the runs has no interval")

    pair = Pair.of(now, then)
    noise = pair.noise(metric.key, (model.name, new), (earlier.name, old)) if pair else None
    if pair and noise:
        found = _paired(found, noise.widened(_one_more_row(metric, new, now)), level)
    else:
        found = _independent(found, after - before, level)
    if min(now.data.events, then.data.events) < EVENTS_FOR_A_VERDICT:
        return unjudged(found, f"one of the runs has under {EVENTS_FOR_A_VERDICT} events")
    return Gap.of(metric, found, (after, before), now.data.rows, level)


def new_units(task: Task, metric: Metric, now: Result, then: Result) -> str | None:
    """Why a figure says nothing beside an earlier one, after a change of units that was allowed."""
    if not has_a_new_scale(now):
        return None
    follows_units = metric.in_units or (task.error_in_units and metric.sign < 0) or task.rescaled(now, then)
    return "the units have changed, so this run is a new start" if follows_units else None


def _why_unlike(task: Task, metric: Metric, model: ModelResult, now: Result, then: Result) -> str | None:
    if not flags_alike(task, metric, model, now, then):
        return _OTHER_THRESHOLD
    if why := task.incomparable(now, then):
        return why
    if metric.is_total and not math.isclose(now.data.weight, then.data.weight, rel_tol=0.001):
        return f"{metric.inline} is a total, and the runs differ in size; have the function return a mean"
    return new_units(task, metric, now, then)


def estimate(measure: Measure, result: Result) -> Mover | None:
    """A run's own score. A stored run with `copies` has intervals that do not allow for them."""
    found = Mover.of(measure, result.run.level)
    return found.inflated(result.data.copies) if found else None


def flags_alike(task: Task, metric: Metric, model: ModelResult, now: Result, then: Result) -> bool:
    """Whether a metric of decisions means the same in both runs."""
    earlier = counterpart(model, now, then)
    if metric.needs != "decisions" or earlier is None:
        return True
    return len({task.flagging_rule(now, model), task.flagging_rule(then, earlier)} - {None}) < 2


def _independent(found: Difference, difference: Mover, level: float) -> Difference:
    low, high = difference.interval(level)
    return replace(found, difference=difference.value, low=low, high=high, p_value=difference.p_value)


def _paired(found: Difference, noise: Noise, level: float) -> Difference:
    assert found.difference is not None
    # Adding the same numbers in another order must not make equal scores look apart.
    is_dust = abs(found.difference) <= 1e-9 * abs(found.reference_value or 0)
    difference = 0.0 if is_dust else found.difference
    half = critical(level, noise.units - 1) * noise.se
    p_value = two_sided_p(difference / noise.se, noise.units - 1) if noise.se else float(is_dust)
    low, high = difference - half, difference + half
    return replace(found, difference=difference, low=low, high=high, p_value=p_value, paired=True)


def _one_more_row(metric: Metric, measure: Measure, result: Result) -> float:
    """Runs that disagree on few rows, or none, may still differ: allow for one more row each way."""
    if metric.picks_threshold:
        return math.sqrt(2) / max(result.data.events, 1)
    if metric.needs != "decisions":
        return 0.0
    rate, trials = abs(measure.value or 0), float(result.data.events)
    if measure.se and 0 < rate < 1:
        trials = rate * (1 - rate) / measure.se**2
    return math.sqrt(2) / max(trials, 1)


# --- Small drops that each pass can add up, so a run is also held against the history's first runs.

# Every run repeats this test against the same few runs, so it must be far stricter than usual.
LEVEL = 0.999


def since_the_start(
    task: Task, metric: Metric, model: ModelResult, now: Result, first_runs: Sequence[Result]
) -> Gap | None:
    """Against the very first run or the mean of the first few, whichever shows more of a decline."""
    gaps = [(run, change(task, metric, model, now, run, LEVEL)) for run in first_runs]
    judged = [(run, gap) for run, gap in gaps if gap.gain][:FIRST_RUNS]
    if not judged:
        return None
    candidates = [judged[0][1]]
    # The same rows again are no further evidence, so only independent runs are pooled.
    if len(judged) > 1 and not any(gap.difference.paired for _, gap in judged):
        candidates.append(_against_the_mean(metric, model, now, [run for run, _ in judged]))
    return min(candidates, key=_least_gain_shown)


def _least_gain_shown(gap: Gap) -> float:
    assert gap.gain
    return gap.gain.interval(LEVEL)[1]


def _against_the_mean(metric: Metric, model: ModelResult, now: Result, runs: Sequence[Result]) -> Gap:
    parts = []
    for run in runs:
        earlier = counterpart(model, now, run)
        before = estimate(earlier.metrics[metric.key], run) if earlier else None
        assert before
        parts.append(Weighted(before, run.data.events))
    after, start = estimate(model.metrics[metric.key], now), pooled(parts)
    assert after
    dates = tuple(map(date_of, runs))
    found = Difference(model.name, model.name, metric.key, reference_value=start.value, runs=dates)
    found = _independent(found, after - start, LEVEL)
    return Gap.of(metric, found, (after, start), now.data.rows, LEVEL)


def is_sudden(step: Gap, whole: Gap) -> bool:
    """Whether the last step is clear by itself and is most of the decline."""
    if step.gain is None or whole.gain is None:
        return False
    return step.judged.verdict == "worse" and step.gain.value < 0.75 * whole.gain.value


def runs_in(start: Difference) -> str:
    """Name the run at the history's start, or the runs whose mean stands for it."""
    if len(start.runs) > 1:
        return f"the runs of {series(start.runs)}"
    return f"the run of {start.runs[0]}" if start.runs else "the first runs"


def slow_decline(gap: Gap, model: ModelResult) -> Finding:
    """The problem that no single step showed."""
    now, start = gap.metric.show_apart(*_values(gap, model), most=3)
    evidence = f"{gap.metric.inline} went from {start} in {runs_in(gap.difference)} to {now}"
    text = f"The model has declined over several runs: {evidence}."
    advice = "Retrain it, or find what has been changing."
    return Finding("slow_decline", "problem", text, advice, "history", model.name, evidence)


# --- The finding that a run takes the place of an earlier one with its date.


def restated(task: Task, now: Result, replaced: list[Result]) -> Iterator[Finding]:
    """A warning where something bad leaves the trend, or comes into it unjudged. Otherwise a note."""
    if not replaced:
        return
    then = replaced[-1]
    place = f"one on {counted(then.data.rows, 'row')} of {then.data.source}"
    said = f"This run restates {as_of(now)}, and takes the place of {place}."
    doubts = [*_failures(replaced), *_drops(task, now, then)]
    if then.data.rows and not now.data.rows:
        doubts.append("That one had outcomes, and this one has none.")
    severity: Severity = "warning" if doubts else "note"
    advice = "Both stay in the history folder. If this is a new period, give it its own --as-of."
    yield Finding("restated", severity, " ".join([said, *doubts]), advice, "history")


def _failures(replaced: list[Result]) -> Iterator[str]:
    if broken := [named(gate.rule) for run in replaced for gate in run.gates if gate.status == "fail"]:
        rules = series(list(dict.fromkeys(broken)))
        yield (
            f"An earlier version failed {rules}, "
            "and the date counts as failed until other predictions pass that."
        )


def _drops(task: Task, now: Result, then: Result) -> Iterator[str]:
    """A gate holds a run against the version that it replaces only if no earlier date has passed."""
    for model in now.models:
        metric = task.headline(model.metrics)
        step = change(task, metric, model, now, then)
        new, old = _values(step, model)
        if step.judged.verdict == "worse" and drop_matters(metric, new, old, RANKING_DROP):
            whose = f" for {named(model.name)}" if len(now.models) > 1 else ""
            yield f"{metric.name}{whose} went from {metric.show(old)} to {metric.show(new)} between them."


# --- What the comparison with earlier runs adds to the result.

LOSS_CREEP = 1.05


def conclude(now: Result, measurements: Measurements) -> Result:
    """Add the trend, the changes since the reference run, and the findings about them."""
    context, reference = measurements.context, find_reference(now, measurements.past)
    task, then, findings = context.task, reference.run, list(now.findings)
    findings += _unusable(reference)
    findings += restated(task, now, reference.timeline.replaced)
    history = trend.past_runs(task, now, reference.timeline)
    accepted = [each for run in records_of(now, measurements.past).values() for each in run.run.acceptances]
    run = replace(now.run, acceptances=tuple(accepted))
    now = replace(now, run=run, history=history, failing_since=reference.failing_since)
    if then is None:
        return replace(now, findings=tuple(findings))

    name, changes, since_start = reference.name, list[Difference](), list[Difference]()
    findings += _previous_differs(task, now, then, name)
    for model in now.models:
        steps = {metric.key: change(task, metric, model, now, then) for metric in task.metrics}
        changes += [step.concluded(margin_for(context, step, now.data.outcome_sd)) for step in steps.values()]
        step = steps[judged_by(task, model, changes).key]
        for dropped in _dropped(step, model, name, context.finding_alpha):
            is_case_mix = _case_mix_explains(step, model, counterpart(model, now, then), now)
            findings.append(with_case_mix(dropped) if is_case_mix else dropped)
        if whole := since_the_start(task, step.metric, model, now, reference.first_runs):
            since_start.append(whole.judged)
            if _has_crept(whole, model) and not is_sudden(step, whole):
                findings.append(slow_decline(whole, model))
    findings += _shift(context, now, then, name)
    if failed_checks(now):
        changes = [found.withheld("the data failed a check") for found in changes]
    entry = next((entry for entry in reference.timeline.before if entry.run is then), Entry(then, []))
    now = replace(now, previous=replace(trend.past_run(task, now, entry), role=reference.role))
    return replace(now, changes=tuple(changes), since_start=tuple(since_start), findings=tuple(findings))


def judged_by(task: Task, model: ModelResult, changes: Sequence[Difference]) -> Metric:
    """The metric that says whether a model has held up: on the same rows, always the headline."""
    are_the_same_rows = any(found.paired for found in changes)
    return task.headline(model.metrics) if are_the_same_rows else task.followed(model.metrics)


def _case_mix_explains(step: Gap, model: ModelResult, earlier: ModelResult | None, now: Result) -> bool:
    """Whether the earlier run's calibration bins, filled as they are now, imply the fall in ROC-AUC."""
    is_of_probabilities = now.data.positive and model.calibration and earlier and earlier.calibration
    if not (step.gain and step.metric.follows_spread and earlier and is_of_probabilities):
        return False
    if step.difference.paired:  # the same rows have the same case mix
        return False
    before, after = (_sketch(each.calibration) for each in (earlier, model))
    try:
        fit = recalibration(before, Model(earlier.name, "probability"))
        return case_mix_explains(step.gain, implied_auc(after, fit), implied_auc(before, fit), 1 - step.level)
    except Undefined:
        return False


def _sketch(bins: Sequence[Bin]) -> ScoreSketch:
    chance, rate, rows = np.array([(row.mean_predicted, row.observed_rate, row.rows) for row in bins]).T
    return ScoreSketch(chance, rows * rate, rows * (1 - rate))


def _unusable(reference: Reference) -> Iterator[Finding]:
    if reference.role == "pinned" and reference.run is None:
        text = "The pinned result failed a data check, so nothing was compared with it."
        advice = "Build it again from sound data, or with --allow if its fault is expected."
        yield Finding("history_unusable", "warning", text, advice, "history")
    if not reference.unusable:
        return
    files = reference.unusable
    text = f"The history holds {counted(len(files), 'result')} that could not be used: {series(files)}."
    advice = "Move such files out of the history folder."
    if reference.may_be_newer:
        text += " That may include the last run that passed, so nothing was compared."
        advice = "Restore the file, or move it out of the history folder to compare with an older run."
    yield Finding("history_unusable", "warning", text, advice, "history")


def _previous_differs(task: Task, now: Result, then: Result, name: str) -> Iterator[Finding]:
    ways = []
    if now.data.label != then.data.label:
        ways.append(f"its outcome column was {named(then.data.label)}")
    if class_keys(now) != class_keys(then):
        ways.append("it had other classes")
    if now.run.options.get("weight") != then.run.options.get("weight"):
        ways.append("it was weighted differently")
    elif ("negative_rate" in now.run.options) != ("negative_rate" in then.run.options):
        ways.append("only one of the two has --negative-rate")
    ways += task.differences(now, then)
    if ways and now.data.rows:
        text = f"{sentence(name)} may not measure the same thing: {series(ways)}."
        advice = "Check that before trusting the changes."
        yield Finding("previous_differs", "warning", text, advice, "history")
    if why := task.incomparable(now, then):
        text, advice = f"Nothing was compared with {name}: {why}.", "Mend that, or else start a new history."
        yield Finding("previous_differs", "warning", text, advice, "history")


def _values(gap: Gap, model: ModelResult) -> tuple[float, float]:
    return model.metrics[gap.metric.key].value or 0, gap.difference.reference_value or 0


def _dropped(step: Gap, model: ModelResult, name: str, alpha: float) -> Iterator[Finding]:
    metric, (new, old) = step.metric, _values(step, model)
    if step.is_clear(alpha) and drop_matters(metric, new, old, RANKING_DROP):
        went = f"{metric.inline} went from {metric.show(old)} to {metric.show(new)}"
        text = f"The model is worse than in {name}: {went}."
        yield Finding("ranking_dropped", "problem", text, RETRAIN, "history", model.name)


def _has_crept(whole: Gap, model: ModelResult) -> bool:
    new, old = _values(whole, model)
    matters = new >= LOSS_CREEP * old
    if whole.metric.sign > 0:
        matters = drop_matters(whole.metric, new, old, RANKING_DROP)
    return whole.judged.verdict == "worse" and matters


def _shift(context: RunContext, now: Result, then: Result, name: str) -> Iterator[Finding]:
    """The clearest move of the mean outcome, with Bonferroni's correction over the classes."""
    task, outcome = context.task, context.task.mean_outcome
    earlier = {subject.casefold(): measure for subject, measure in trend.mean_outcomes(task, then).items()}
    shifts = []
    for subject, measure in trend.mean_outcomes(task, now).items():
        after = Mover.of(measure, now.run.level)
        before = Mover.of(earlier.get(subject.casefold(), Measure()), then.run.level)
        if after and before and outcome.shift_matters(after.value, before.value, then.data.outcome_sd):
            shifts.append(((after - before).p_value, subject, after.value, before.value))
    if not shifts:
        return
    p_value, subject, new, old = min(shifts)
    if p_value * len(earlier) < alpha(context):
        what, show = outcome.subject.format(named(subject)), outcome.show
        text = f"The {what} went from {show(old)} in {name} to {show(new)}."
        yield Finding("base_rate_shift", "warning", text, outcome.advice, "history")
