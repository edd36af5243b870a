"""Measures all rows in detail, and each slice and period in brief. They share every pass."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from evalreport.analyses.gates.rules import rivals
from evalreport.common.errors import InputError, quoted
from evalreport.core.analysis import Analysis, MeasuredSlice, Measurements, Past, ReviewedTask, Sample, Update
from evalreport.core.first_pass import summarise
from evalreport.core.passes import Question, on_completed, side_by_side, together
from evalreport.core.resampling import fill_in_own
from evalreport.core.scoring import score
from evalreport.core.summaries import Summaries
from evalreport.core.task import Extent, Measured, ModelScope, RunContext
from evalreport.engines import Engine, Job, MemoryEngine, Subset
from evalreport.reading.decoding import Ledger
from evalreport.reading.slicing import Grouping
from evalreport.result import Measure, ModelResult
from evalreport.review.opening import Opened
from evalreport.review.registry import analyses_of
from evalreport.stats.merging import Keyed
from evalreport.stats.rows import Array, Rows, View
from evalreport.stats.summary import Outcomes

# --- The samples of a run: the rows under review, the earlier splits, and the reference.


def _other_samples(context: RunContext, opened: Opened) -> tuple[list[Sample], Sample | None]:
    """The splits before the one under review, and the reference: --reference, or else the training split."""
    table, splits, earlier = opened.table, opened.decoder.splits, []
    measure = partial(_measure_sample, context)
    for at, name in enumerate(splits.names[:-1] if splits else ()):
        assert splits
        scored_rows = cache(partial(table.engine, sample=at, by_status=True, explored=opened.watched))
        earlier.append(Sample(name, measure(table.engine(sample=at)), scored_rows, splits.stages[at]))
    if reference := opened.reference:
        measured = measure(reference.engine()) if reference.decoder.label else None
        scored_rows = cache(partial(reference.engine, by_status=True, explored=opened.watched_in_reference))
        return earlier, Sample(reference.source.name, measured, scored_rows)
    return earlier, earlier[0] if splits and splits.has_training else None


def _own_sample(opened: Opened, measured: Measured | None) -> Sample:
    """The rows under review. Where none has an outcome, all are waiting for one."""
    splits, waiting = opened.decoder.splits, opened.decoder.waiting
    if measured is None:
        waiting = replace(waiting, for_blanks=True)
    scored_rows = partial(opened.table.engine, waiting=waiting, by_status=True, explored=opened.watched)
    label, stage = (splits.names[-1], splits.stages[-1]) if splits else (opened.source.name, None)
    return Sample(label, measured, cache(scored_rows), stage, opened.watched)


def _ledger_of(sample: Sample) -> Ledger:
    """An engine knows how many rows are pending once it has read them."""

    def read() -> Job[None]:
        yield len

    engine = sample.scored_rows()
    engine.run({None: read()})
    return engine.ledger


def _training_constants(context: RunContext, reference: Sample | None) -> dict[str, Array]:
    """What the reference's own baselines predict. Nothing if --baseline is given, or it lacks a class."""
    measured = reference.measured if reference and context.options.baseline is None else None
    if measured is None or not measured.outcomes.weight.all():
        return {}
    return {name: value for name, value in measured.constants.items() if name != "majority"}


NO_OUTCOMES = "no row has an outcome yet"


def measure(context: RunContext, opened: Opened, past: Past) -> Measurements:
    """The other samples come first, since the reference's outcomes give the baseline."""
    decoder, context = opened.decoder, replace(context, rivals=rivals(context))
    splits, reference = _other_samples(context, opened)
    context = replace(context, training_constants=_training_constants(context, reference))
    measured = _measure_subsets(context, opened)
    overall, ledger = measured.get(None), opened.engine.ledger
    own = _own_sample(opened, overall)
    if overall is None:  # only a reference can stand in for the outcomes
        ledger = _ledger_of(own) if reference else Ledger()
        if not ledger.pending:
            raise _no_rows_left(opened)
        no_rows = Outcomes.of(Rows(np.empty(0, int)), len(context.classes) or 1)
        overall = Measured.blank(context, no_rows, NO_OUTCOMES)
    elif not overall.outcomes.total:
        option = "weight" if context.options.weight else "exposure"
        raise InputError(f"Every {option} in {getattr(context.options, option)!r} is zero. Check --{option}.")

    def slices_of(groupings: Sequence[Grouping], first: int) -> Iterator[MeasuredSlice]:
        for number, slicer in enumerate(groupings, first):
            is_circular = not set(slicer.columns).isdisjoint(decoder.scored_columns)
            for at, (value, kind) in enumerate(slicer.names):
                if (number, at) in measured:
                    yield MeasuredSlice(slicer.column, value, kind, measured[number, at], is_circular)

    slices = list(slices_of(decoder.slicers, 0))
    pooled = [piece for piece in slices_of(decoder.pooled, len(decoder.slicers)) if piece.kind == "value"]
    calendar, names = len(decoder.groupings) - 1, decoder.calendar.names if decoder.calendar else []
    periods = {name: measured[calendar, at] for at, name in enumerate(names) if (calendar, at) in measured}
    return Measurements(
        context, overall, slices, periods, ledger, past, own, reference, splits, opened.left_out, pooled
    )


def _no_rows_left(opened: Opened) -> InputError:
    if opened.engine.ledger.pending:
        return InputError(
            f"Every row of {opened.source.name} is pending, so nothing can be measured yet. "
            "Check --outcomes, --as-of and --mature-after, or add --reference to compare the scores alone."
        )
    dropped, outputs = opened.engine.ledger.dropped, opened.decoder.predictions.outputs
    by_model = () if dropped.blank_outputs is None else dropped.blank_outputs
    for reader, blanks in zip(outputs, by_model, strict=False):
        if blanks == dropped.rows:
            return InputError(
                f"The model {quoted(reader.model.name)} has no output in any row of {opened.source.name}, "
                "so no rows are left. Check the step that writes it, or leave that model out."
            )
    return InputError(
        f"{opened.source.name} has no rows left: each lacks an outcome or a prediction, or has a count of 0. "
        "Check the columns."
    )


def _within_budget(context: RunContext, engine: Engine, subsets: int, *, in_detail: bool) -> RunContext:
    return replace(context, budget=engine.budget(subsets, len(context.task.histograms(context, in_detail))))


def _measure_sample(context: RunContext, engine: Engine) -> Measured | None:
    job = _measure_subset(_within_budget(context, engine, 1, in_detail=False), "sample")
    measured = engine.run({None: job}).get(None)
    return measured if measured and measured.outcomes.total else None


def _measure_subsets(context: RunContext, opened: Opened) -> dict[Subset, Measured]:
    engine, groupings = opened.engine, opened.decoder.groupings
    whole = _within_budget(context, engine, 1, in_detail=True)
    part = _within_budget(context, engine, sum(len(each.names) for each in groupings) or 1, in_detail=False)
    starts: dict[Subset, Callable[[], Job[Measured]]] = {None: partial(_measure_subset, whole, "all rows")}
    for number, grouping in enumerate(groupings):
        extent: Extent = "period" if grouping is opened.decoder.calendar else "slice"
        for at in range(len(grouping.names)):
            starts[number, at] = partial(_measure_subset, part, extent)
    # A user's function may hold what cannot be sent to another process, such as a connection.
    if isinstance(engine, MemoryEngine) and not context.own_functions:
        return engine.run_apart(starts)
    return engine.run({subset: start() for subset, start in starts.items()})


def _measure_subset(context: RunContext, extent: Extent) -> Job[Measured]:
    complete = yield from context.completion(extent)
    measured = yield from on_completed(complete, _measure_rows(context, extent))
    return replace(measured, complete=complete)


def _measure_rows(context: RunContext, extent: Extent) -> Job[Measured]:
    summaries = yield from summarise(context, in_detail=extent == "all rows")
    if not summaries.models:
        return Measured.blank(context, summaries.outcomes, context.task.words.without_weight)

    assert isinstance(context.task, ReviewedTask)
    analyses = analyses_of(context.task)
    probes = [probe for analysis in analyses for probe in analysis.probes]
    asks = dict.fromkeys(probe.ask for probe in probes if probe.wanted(context.options, extent))
    scopes = [ModelScope(context, index, summaries, extent) for index in range(len(context.models))]
    questions: list[Question[Any]] = [
        score(context, summaries, extent),
        _count_clusters(),
        _mean_outcome(context, summaries),
        side_by_side([ask(context, summaries, extent) for ask in asks]),
        side_by_side([_examine(scope, analyses) for scope in scopes]),
    ]
    scored, clusters, outcome, probed, examined = yield from together(context.views, questions)
    for index, (model, updates) in enumerate(examined):
        model = replace(model, metrics=scored.models[index].metrics)  # so that every update finds them
        for update in updates:
            model = update(model)
        scored.models[index] = model
    if context.own_functions:
        yield from fill_in_own(context, summaries, extent, scored)

    constants = {name: baseline.constant for name, baseline in summaries.baselines.items()}
    measured: Measured = replace(
        scored,
        outcome=outcome,
        outcome_sd=None if context.classes else math.sqrt(summaries.models[0].outcome_variance),
        clusters=clusters,
        bounds=summaries.bounds,
        constants={name: constant for name, constant in constants.items() if constant is not None},
        probes=dict(zip(asks, probed, strict=True)),
    )
    return measured


def _examine(scope: ModelScope, analyses: Sequence[Analysis]) -> Question[tuple[ModelResult, list[Update]]]:
    """What the analyses derive of one model, and what their questions have to add to that."""
    model = ModelResult(scope.model.name, scope.model.kind, metrics={}, in_percent=scope.model.in_percent)
    questions: list[Question[Update]] = []
    for analysis in analyses:
        if analysis.derive:
            model = analysis.derive(scope, model)
        if analysis.ask and (scope.in_detail or analysis.asks_of_subsets):
            questions += analysis.ask(scope, model)
    return model, (yield from side_by_side(questions))


def _mean_outcome(context: RunContext, summaries: Summaries) -> Question[Measure]:
    if context.task.mean_outcome.measure is None:
        return Measure(reason="several classes have shares, not one rate")
    return (yield from context.task.mean_outcome.measure(context, summaries))


def _count_clusters() -> Question[int | None]:
    def summarise(views: list[View]) -> Keyed | None:
        rows = views[0].rows
        return None if rows.cluster is None else Keyed.of(rows.cluster, [rows.mass])

    weights = yield summarise
    return int(np.count_nonzero(weights.sums[0])) if weights else None
