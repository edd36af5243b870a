"""Runs every analysis that the options ask for, and puts the result together."""

import datetime as dt
import hashlib
import json
import os
from dataclasses import replace

from evalreport.analysis import (
    base_rate,
    evidence,
    findings,
    gates,
    history,
    periods,
    slices,
    summaries,
    thresholds,
)
from evalreport.analysis.setup import Setup
from evalreport.analysis.subset import Measured, measure_subset
from evalreport.common.errors import InputError
from evalreport.engines import Engine, Job, Subset
from evalreport.options import Options
from evalreport.reading.decoding import RowDecoder
from evalreport.result import SCHEMA_VERSION, Data, Result, Run
from evalreport.sources.source import Source
from evalreport.stats.resolution import Bounds
from evalreport.stats.rows import Task
from evalreport.version import __version__

_SEVERITIES = ("problem", "warning", "note")
# These change where a result goes and how it is judged, but none of its measurements.
_NOT_MEASURING = ("predictions", "output", "template", "title", "gate", "previous", "history", "engine")


def _task(plan: RowDecoder) -> Task:
    if not plan.predictions.classes:
        return "regression"
    return "multiclass" if plan.predictions.positive is None else "binary"


def _rank_thresholds(setup: Setup, ranks: list[int]) -> Job[dict[int, tuple[float, ...]]]:
    tallies = yield summaries.first_tallies(setup, [(index, 1) for index in ranks], in_detail=True)
    yield from summaries.tally_closely(setup, tallies, in_detail=True)
    return {i: thresholds.rank_thresholds(t, setup.models[i]) for (i, _), t in tallies.items() if len(t)}


def _setup(plan: RowDecoder, engine: Engine, options: Options) -> Setup:
    models = [reader.model for reader in plan.predictions.outputs]
    chosen = thresholds.chosen_thresholds(_task(plan), models, options)
    setup = Setup(_task(plan), plan.predictions.classes, models, chosen, options)
    if _task(plan) != "binary":
        return setup
    if ranks := [index for index, model in enumerate(models) if model.kind == "rank" and not chosen[index]]:
        job = _rank_thresholds(replace(setup, budget=engine.budget(1, len(ranks))), ranks)
        found = engine.run({None: job}).get(None, {})
        chosen = [found.get(index, own) for index, own in enumerate(chosen)]
    models = [
        replace(model, threshold=own[0]) if own else model for model, own in zip(models, chosen, strict=True)
    ]
    return replace(setup, models=models, thresholds=chosen)


def _measure(plan: RowDecoder, engine: Engine, setup: Setup) -> dict[Subset, Measured]:
    groups = [(g, at) for g, grouping in enumerate(plan.groupings) for at in range(len(grouping.names))]
    whole = replace(setup, budget=engine.budget(1, len(summaries.tallied(setup, in_detail=True))))
    part = replace(
        setup, budget=engine.budget(len(groups) or 1, len(summaries.tallied(setup, in_detail=False)))
    )
    jobs: dict[Subset, Job[Measured]] = {None: measure_subset(whole, in_detail=True, with_brier_parts=True)}
    for group in groups:
        jobs[group] = measure_subset(part, in_detail=False, with_brier_parts=group[0] == len(plan.slicers))
    return engine.run(jobs)


def _created() -> str:
    fixed = os.environ.get("SOURCE_DATE_EPOCH")
    try:
        moment = dt.datetime.fromtimestamp(int(fixed), dt.UTC) if fixed else dt.datetime.now(dt.UTC)
    except (ValueError, OverflowError, OSError):
        raise InputError(
            f"SOURCE_DATE_EPOCH must be whole seconds since 1970, not {fixed!r}. Correct or unset it."
        ) from None
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def _run_id(result: Result) -> str:
    """The same for the same input and options. A table without a file is known by what was measured."""
    measuring = {name: value for name, value in result.run.options.items() if name not in _NOT_MEASURING}
    scores = [f"{measure.value or 0:.9g}" for model in result.models for measure in model.metrics.values()]
    content = result.data.sha256 or [result.data.rows, *scores]
    names = [result.data.label, result.data.positive, *(model.name for model in result.models)]
    # Naming a column that would have been inferred changes nothing.
    options = {
        name: value for name, value in measuring.items() if name not in ("label", "positive", "task", "score")
    }
    return hashlib.sha256(json.dumps([content, names, options], sort_keys=True).encode()).hexdigest()[:16]


def review(source: Source, plan: RowDecoder, engine: Engine, options: Options, past: history.Past) -> Result:
    gates.check_rules(options.gate, _task(plan), [reader.model.name for reader in plan.predictions.outputs])
    setup = _setup(plan, engine, options)
    measured = _measure(plan, engine, setup)
    if None not in measured:
        raise InputError(
            f"{source.name} has no rows left: each lacks an outcome or a prediction, or has a count of 0. "
            "Check the columns."
        )
    overall, outcomes = measured[None], measured[None].outcomes
    if not outcomes.total:
        raise InputError(f"Every weight in {options.weight!r} is zero. Check --weight.")

    scored = {plan.label, *(name for reader in plan.predictions.outputs for name in reader.columns)}
    pieces = [
        slices.Piece(slicer.column, value, kind, measured[g, at], slicer.column in scored)
        for g, slicer in enumerate(plan.slicers)
        for at, (value, kind) in enumerate(slicer.names)
        if (g, at) in measured
    ]
    names = enumerate(plan.calendar.names if plan.calendar else [])
    by_period = {name: measured[key] for at, name in names if (key := (len(plan.slicers), at)) in measured}
    shift = base_rate.shift(setup, overall, by_period)
    found = [*evidence.about_data(setup, overall, engine.dropped), *shift]
    models = []
    for index, model in enumerate(overall.models):
        sliced, weak = slices.review(setup, index, overall, pieces)
        found += [
            *findings.about_model(setup, overall, model),
            *weak,
            *periods.about_model(setup, index, overall, by_period, rate_moved=bool(shift)),
        ]
        models.append(replace(model, slices=sliced, periods=periods.table(setup, index, by_period)))

    data = Data(
        source=source.name,
        sha256=source.checksum(),
        rows=outcomes.observations,
        rows_dropped=engine.dropped.rows,
        label=plan.label,
        positive=plan.predictions.classes[1] if _task(plan) == "binary" else None,
        classes=tuple(plan.predictions.classes),
        class_weights=tuple(outcomes.weight.tolist()) if plan.predictions.classes else (),
        weight=outcomes.total,
        effective_rows=outcomes.total**2 / float(outcomes.squared_weight.sum()),
        events=outcomes.events,
        outcome=overall.outcome,
        outcome_sd=overall.outcome_sd,
        clusters=overall.clusters,
        period=plan.calendar.unit if plan.calendar else None,
        notes=tuple(plan.notes),
    )
    bounds = {} if engine.name == "memory" else vars(sum((m.bounds for m in measured.values()), Bounds()))
    shown = {
        name: value
        for name, value in options.given().items()
        if name not in ("predictions", "output", "template")
    }
    run = Run("", _created(), __version__, engine.name, options.level, shown, bounds)
    title = options.title or "Model review"
    result = Result(
        SCHEMA_VERSION, _task(plan), title, data, tuple(models), run, tuple(overall.comparisons), tuple(found)
    )
    result, then, first_run = history.compare(
        replace(result, run=replace(run, id=_run_id(result))), past, options
    )
    return replace(
        result,
        findings=tuple(sorted(result.findings, key=lambda finding: _SEVERITIES.index(finding.severity))),
        gates=tuple(gates.Judge(result, then, first_run).gates(options.gate)),
    )
