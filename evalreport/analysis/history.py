"""Earlier runs: a pinned result, a folder of them, and what has changed since."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from evalreport import metrics
from evalreport.analysis import base_rate, periods
from evalreport.analysis.testing import Span, drop_matters, shift_matters, verdict
from evalreport.common import wording
from evalreport.common.errors import InputError, quoted
from evalreport.common.files import write_together
from evalreport.metrics import EVENTS_FOR_A_VERDICT, Metric, headline
from evalreport.options import Options
from evalreport.result import (
    Difference,
    Finding,
    Measure,
    ModelResult,
    NewerResultError,
    PastRun,
    Result,
    as_json,
    failed_gates,
)

TREND_RUNS = 60
NEWER = "from a newer release"


@dataclass(frozen=True)
class Past:
    pinned: Result | None
    runs: dict[Path, Result]  # oldest first
    unreadable: dict[Path, str]

    @classmethod
    def load(cls, options: Options) -> "Past":
        runs, unreadable = {}, {}
        for path in sorted(Path(options.history).glob("[!.]*.json")) if options.history else []:
            try:
                runs[path] = Result.load(path)
            except InputError as error:
                unreadable[path] = NEWER if isinstance(error, NewerResultError) else "damaged"
        in_order = sorted(runs, key=lambda path: (runs[path].run.sequence, runs[path].run.created, path))
        pinned = Result.load(options.previous) if options.previous else None
        return cls(pinned, {path: runs[path] for path in in_order}, unreadable)

    @property
    def positive(self) -> str | None:
        passed = [run for run in self.runs.values() if not failed_gates(run)]
        latest = self.pinned or next(reversed(passed or list(self.runs.values())), None)
        return latest.data.positive if latest else None


def _incomparable(now: Result, then: Result) -> str | None:
    if then.task != now.task:
        return f"its task is {then.task}, not {now.task}"
    if (then.data.positive or "").casefold() != (now.data.positive or "").casefold():
        return f"its positive class is {quoted(then.data.positive)}, not {quoted(now.data.positive)}"
    if now.task == "multiclass" and {n.casefold() for n in now.data.classes}.isdisjoint(
        map(str.casefold, then.data.classes)
    ):
        return "it has other classes"
    return None


def counterpart(model: ModelResult, now: Result, then: Result) -> ModelResult | None:
    one_each = len(now.models) == len(then.models) == 1
    return next((earlier for earlier in then.models if earlier.name == model.name or one_each), None)


def _past_run(now: Result, then: Result) -> PastRun:
    pairs = [(model, counterpart(model, now, then)) for model in now.models]
    scores = {
        model.name: old.metrics.get(headline(model.metrics).key, Measure()) for model, old in pairs if old
    }
    return PastRun(then.run.created, then.data.source, then.data.rows, not failed_gates(then), scores)


def _rule(result: Result, model: ModelResult) -> tuple[bool, float | None] | None:
    """What decides which rows a binary score flags. Default thresholds on ranks flag fixed shares."""
    if result.task != "binary" or model.score_kind == "label":
        return None
    is_rank = model.score_kind == "rank"
    return is_rank, None if is_rank and "threshold" not in result.run.options else model.thresholds[
        0
    ].threshold


def _change(metric: Metric, model: ModelResult, now: Result, then: Result) -> Difference:
    earlier = counterpart(model, now, then)
    if earlier is None:
        return Difference(model.name, "", metric.key, reason="the previous run has no model of this name")
    new, old = (
        model.metrics[metric.key],
        earlier.metrics.get(metric.key, Measure(reason="it was not measured")),
    )
    change = Difference(model.name, earlier.name, metric.key, reference_value=old.value)
    if new.value is None or old.value is None:
        return replace(
            change, reason=new.reason if new.value is None else f"in the previous run {old.reason}"
        )
    if metric.needs == "decisions" and len({_rule(now, model), _rule(then, earlier)} - {None}) > 1:
        reason = (
            "the previous run used another threshold; pin a result made with this one, or start a new history"
        )
        return replace(change, reference_value=None, reason=reason)
    spans = Span.of(new, now.run.level), Span.of(old, then.run.level)
    if spans[0] is None or spans[1] is None:
        return replace(change, difference=new.value - old.value, reason="one of the runs has no interval")
    gap = spans[0] - spans[1]
    change = replace(change, difference=gap.value, p_value=gap.p_value)
    low, high = gap.interval(now.run.level)
    if min(now.data.events, then.data.events) < EVENTS_FOR_A_VERDICT:
        return replace(
            change, low=low, high=high, reason=f"one of the runs has under {EVENTS_FOR_A_VERDICT} events"
        )
    if metric.target is not None:
        # Better means nearer the target, on whichever side.
        near, far = (
            span - Span(metric.target) if span.value > metric.target else Span(metric.target) - span
            for span in spans
            if span
        )
        return replace(change, low=low, high=high, verdict=verdict(*(near - far).interval(now.run.level), -1))
    return replace(change, low=low, high=high, verdict=verdict(low, high, metric.sign))


def _rates(result: Result) -> dict[str, Span | None]:
    data, level = result.data, result.run.level
    if result.task != "multiclass":
        return {(data.positive or "").casefold(): Span.of(data.outcome, level)}
    shares = base_rate.class_shares(data.class_weights, data.clusters or data.effective_rows, level)
    return {name.casefold(): Span.of(share, level) for name, share in zip(data.classes, shares, strict=True)}


def _findings(now: Result, then: Result, changes: list[Difference]) -> Iterator[Finding]:
    differences = {
        f"its outcome column was {wording.named(then.data.label)}": now.data.label != then.data.label,
        "it had other classes": now.task == "multiclass" and set(_rates(now)) != set(_rates(then)),
        "it was weighted differently": now.run.options.get("weight") != then.run.options.get("weight"),
    }
    if ways := [way for way, applies in differences.items() if applies]:
        text = f"The previous run may not measure the same thing: {wording.series(ways)}."
        yield Finding(
            "previous_differs", "warning", text, "Check that before trusting the changes.", "history"
        )
    for model in now.models:
        metric = headline(model.metrics)
        change = next(c for c in changes if c.model == model.name and c.metric == metric.key)
        new, old = model.metrics[metric.key].value or 0, change.reference_value or 0
        if change.verdict == "worse" and drop_matters(metric, new, old, periods.RANKING_DROP):
            text = (
                "The model is worse than in the previous run: "
                f"{metric.inline} went from {metric.show(old)} to {metric.show(new)}."
            )
            yield Finding("ranking_dropped", "problem", text, periods.RETRAIN, "history", model.name)
    before, names = _rates(then), {name.casefold(): name for name in now.data.classes}
    shifts = [
        ((span - earlier).p_value, key, span.value, earlier.value)
        for key, span in _rates(now).items()
        if span
        and (earlier := before.get(key))
        and shift_matters(span.value, earlier.value, then.data.outcome_sd)
    ]
    if shifts and min(shifts)[0] * len(before) < 1 - now.run.level:
        _, key, new, old = min(shifts)
        show = wording.amount if now.task == "regression" else wording.percent
        text = (
            f"The {base_rate.rate_name(now.task, names.get(key, ''))} went "
            f"from {show(old)} in the previous run to {show(new)}."
        )
        yield Finding("base_rate_shift", "warning", text, base_rate.RECALIBRATE, "history")


def _predictions(result: Result) -> tuple[str, ...]:
    return result.data.sha256 or result.run.id, result.data.label, *(model.name for model in result.models)


def compare(now: Result, past: Past, options: Options) -> tuple[Result, Result | None, bool]:
    """The result with changes and trend, the run it is compared with, and whether a history just starts."""
    if past.pinned and (why := _incomparable(now, past.pinned)):
        raise InputError(
            f"--previous {options.previous} cannot be compared: {why}. Give a result for the same outcome."
        )
    others = {path: run for path, run in past.runs.items() if run.run.id != now.run.id}
    reasons = past.unreadable | {path: _incomparable(now, run) for path, run in others.items()}
    unused = [f"{path.name} ({why})" for path, why in reasons.items() if why]
    usable = [run for run in others.values() if not _incomparable(now, run)]
    # Other options do not make the same predictions a new sample, nor does leaving out the gates clear them.
    rejected = {_predictions(run) for run in past.runs.values() if failed_gates(run)}
    sound = [
        run for run in usable if not failed_gates(run) and (run.gates or _predictions(run) not in rejected)
    ]
    then = past.pinned or next(
        (run for run in reversed(sound) if _predictions(run) != _predictions(now)), None
    )
    findings = []
    if unused:
        text = (
            f"The history holds {wording.counted(len(unused), 'result')} that could not be used: "
            f"{wording.series(unused)}."
        )
        findings.append(
            Finding(
                "history_unusable", "warning", text, "Move such files out of the history folder.", "history"
            )
        )
    changes = (
        [_change(metric, model, now, then) for model in now.models for metric in metrics.for_task(now.task)]
        if then
        else []
    )
    result = replace(
        now,
        previous=_past_run(now, then) if then else None,
        changes=tuple(changes),
        history=tuple(_past_run(now, run) for run in usable[-TREND_RUNS:]),
        findings=(*now.findings, *findings, *(_findings(now, then, changes) if then else [])),
    )
    return result, then, not then and not unused


def record(result: Result, past: Past, folder: str) -> None:
    """One file a run, named after its input and options, so reruns and concurrent runs cannot collide."""
    stored, path = list(past.runs.values()), Path(folder, f"{result.run.id}.json")
    own = next((run for run in stored if run.run.id == result.run.id), None)
    if past.unreadable.get(path) == NEWER:
        return
    # A run that passed has served as a reference, and only passing a gate clears one that failed.
    if own and own.gates and (not result.gates or (failed_gates(result) and not failed_gates(own))):
        return
    sequence = own.run.sequence if own else 1 + max((run.run.sequence for run in stored), default=0)
    write_together({path: as_json(replace(result, run=replace(result.run, sequence=sequence), history=()))})
