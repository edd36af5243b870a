"""Measures all rows in detail, and each slice and period in brief. They share every pass."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial

import numpy as np

from evalreport.analyses.gates.rules import rivals
from evalreport.common.errors import InputError, quoted
from evalreport.core.analysis import MeasuredSlice, Measurements, Past, ReviewedTask, Sample, Update
from evalreport.core.first_pass import summarise
from evalreport.core.passes import Question, on_completed, then, together
from evalreport.core.resampling import with_own_metrics
from evalreport.core.scoring import Scores, score
from evalreport.core.task import Extent, Measured, ModelScope, RunContext
from evalreport.engines import Engine, Job, MemoryEngine, Subset
from evalreport.reading.decoding import Ledger, RowDecoder
from evalreport.reading.slicing import Grouping
from evalreport.result import Measure, ModelResult
from evalreport.review.opening import Opened
from evalreport.review.registry import analyses_of
from evalreport.stats.histogram import Bounds
from evalreport.stats.merging import Keyed
from evalreport.stats.rows import Array, Rows, View
from evalreport.stats.summary import Outcomes

# --- The samples of a run: the rows under review, the earlier splits, and the reference.


def other_samples(
    opened: Opened, measure: Callable[[Engine], Measured | None]
) -> tuple[list[Sample], Sample | None]:
    """The splits before the one under review, and the reference: --reference, or else the training split."""
    table, splits, earlier = opened.table, opened.decoder.splits, []
    for at, name in enumerate(splits.names[:-1] if splits else ()):
        assert splits
        scored_rows = cache(partial(table.engine, sample=at, by_status=True, explored=opened.watched))
        earlier.append(Sample(name, measure(table.engine(sample=at)), scored_rows, splits.stages[at]))
    if reference := opened.reference:
        measured = measure(reference.engine()) if reference.decoder.label else None
        scored_rows = cache(partial(reference.engine, by_status=True, explored=opened.watched_in_reference))
        return earlier, Sample(reference.source.name, measured, scored_rows)
    return earlier, earlier[0] if splits and splits.has_training else None


def own_sample(opened: Opened, measured: Measured | None) -> Sample:
    """The rows under review. Where none has an outcome, all are waiting for one."""
    splits, waiting = opened.decoder.splits, opened.decoder.waiting
    if measured is None:
        waiting = replace(waiting, for_blanks=True)
    scored_rows = cache(
        partial(opened.table.engine, waiting=waiting, by_status=True, explored=opened.watched)
    )
    label, stage = (splits.names[-1], splits.stages[-1]) if splits else (opened.source.name, None)
    return Sample(label, measured, scored_rows, stage, opened.watched)


def ledger_of(sample: Sample) -> Ledger:
    """An engine knows how many rows are pending once it has read them."""

    def read() -> Job[None]:
        yield len

    engine = sample.scored_rows()
    engine.run({None: read()})
    return engine.ledger


def training_constants(context: RunContext, reference: Sample | None) -> dict[str, Array]:
    """What the reference's own baselines predict. Nothing if --baseline is given, or it lacks a class."""
    measured = reference.measured if reference and context.options.baseline is None else None
    if measured is None or not measured.outcomes.weight.all():
        return {}
    return {name: value for name, value in measured.constants.items() if name != "majority"}


NO_OUTCOMES = "no row has an outcome yet"
# Puts what a question found into the subset's figures.
Step = Callable[[Measured], Measured]


def measure(context: RunContext, opened: Opened, past: Past) -> Measurements:
    """The other samples come first, since the reference's outcomes give the baseline."""
    decoder, context = opened.decoder, replace(context, rivals=rivals(context))
    splits, reference = other_samples(opened, partial(_measure_sample, context))
    context = replace(context, training_constants=training_constants(context, reference))
    measured = _measure_subsets(context, opened)
    if None not in measured and reference:
        own = own_sample(opened, None)
        ledger = ledger_of(own)
        if ledger.pending:
            overall = _unmeasured(
                context, Outcomes.of(Rows(np.empty(0, int)), len(context.classes) or 1), NO_OUTCOMES
            )
            return Measurements(
                context, overall, [], {}, ledger, past, own, reference, splits, opened.left_out
            )
    if None not in measured:
        raise _no_rows_left(opened)
    if not measured[None].outcomes.total:
        option = "weight" if context.options.weight else "exposure"
        raise InputError(f"Every {option} in {getattr(context.options, option)!r} is zero. Check --{option}.")
    slices = _slices(decoder, dict(enumerate(decoder.slicers)), measured)
    pooled = _slices(decoder, dict(enumerate(decoder.pooled, len(decoder.slicers))), measured)
    calendar, names = len(decoder.groupings) - 1, decoder.calendar.names if decoder.calendar else []
    periods = {name: measured[calendar, at] for at, name in enumerate(names) if (calendar, at) in measured}
    own, ledger = own_sample(opened, measured[None]), opened.engine.ledger
    return Measurements(
        context,
        measured[None],
        slices,
        periods,
        ledger,
        past,
        own,
        reference,
        splits,
        opened.left_out,
        pooled=[piece for piece in pooled if piece.kind == "value"],
    )


def _slices(
    decoder: RowDecoder, groupings: Mapping[int, Grouping], measured: Mapping[Subset, Measured]
) -> list[MeasuredSlice]:
    return [
        MeasuredSlice(
            slicer.column,
            value,
            kind,
            measured[grouping, at],
            bool(set(slicer.columns) & set(decoder.scored_columns)),
        )
        for grouping, slicer in groupings.items()
        for at, (value, kind) in enumerate(slicer.names)
        if (grouping, at) in measured
    ]


def _no_rows_left(opened: Opened) -> InputError:
    if opened.engine.ledger.pending:
        return InputError(
            f"Every row of {opened.source.name} is pending, so nothing can be measured yet. "
            "Check --outcomes, --as-of and --mature-after, or add --reference to compare the scores alone."
        )
    dropped, outputs = opened.engine.ledger.dropped, opened.decoder.predictions.outputs
    for reader, blanks in zip(
        outputs, () if dropped.blank_outputs is None else dropped.blank_outputs, strict=False
    ):
        if blanks == dropped.rows:
            return InputError(
                f"The model {quoted(reader.model.name)} has no "
                f"output in any row of {opened.source.name}, so no "
                "rows are left. Check the step that writes it, or leave that model out."
            )
    return InputError(
        f"{opened.source.name} has no rows left: each lacks an outcome or a prediction, or has a count of 0. "
        "Check the columns."
    )


def _measure_sample(context: RunContext, engine: Engine) -> Measured | None:
    in_detail = False
    budget = engine.budget(1, len(context.task.histograms(context, in_detail)))
    measured = engine.run({None: _measure_subset(replace(context, budget=budget), "sample")}).get(None)
    return measured if measured and measured.outcomes.total else None


def _measure_subsets(context: RunContext, opened: Opened) -> dict[Subset, Measured]:
    def within_budget(subsets: int, *, in_detail: bool) -> RunContext:
        histograms = len(context.task.histograms(context, in_detail))
        return replace(context, budget=engine.budget(subsets, histograms))

    engine, groupings = opened.engine, opened.decoder.groupings
    whole = within_budget(1, in_detail=True)
    part = within_budget(sum(len(grouping.names) for grouping in groupings) or 1, in_detail=False)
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
        return _unmeasured(context, summaries.outcomes, context.task.words.without_weight)

    # The metrics come first, so that every later step finds them in place.
    questions: list[Question[Step]] = [
        then(score(context, summaries, extent), lambda scores: partial(_with_scores, scores)),
        _count_clusters(),
    ]
    if measure_outcome := context.task.mean_outcome.measure:
        questions.append(
            then(measure_outcome(context, summaries), lambda mean: partial(replace, outcome=mean))
        )
    assert isinstance(context.task, ReviewedTask)
    models, analyses = [], analyses_of(context.task)
    for probe in dict.fromkeys(probe for analysis in analyses for probe in analysis.probes):
        if probe.wanted(context.options, extent):
            questions.append(then(probe.ask(context, summaries, extent), partial(_found_by, probe.ask)))
    for index, described in enumerate(context.models):
        scope = ModelScope(context, index, summaries, extent)
        model = ModelResult(described.name, described.kind, metrics={}, in_percent=described.in_percent)
        for analysis in analyses:
            if analysis.derive:
                model = analysis.derive(scope, model)
            if analysis.ask:
                questions += [then(asked, partial(_for_model, index)) for asked in analysis.ask(scope, model)]
        models.append(model)

    measured = Measured(
        summaries.outcomes,
        outcome=Measure(reason="several classes have shares, not one rate"),
        outcome_sd=None if context.classes else math.sqrt(summaries.models[0].outcome_variance),
        clusters=None,
        models=models,
        bounds=summaries.bounds,
        constants={
            name: found.constant for name, found in summaries.baselines.items() if found.constant is not None
        },
    )
    for step in (yield from together(context.views, questions)):
        measured = step(measured)
    if context.own_functions:
        measured = yield from with_own_metrics(context, summaries, extent, measured)
    return measured


def _unmeasured(context: RunContext, outcomes: Outcomes, reason: str) -> Measured:
    nothing = Measure(reason=reason)
    blank = {metric.key: nothing for metric in context.task.metrics}
    models = [ModelResult(model.name, model.kind, blank) for model in context.models]
    return Measured(outcomes, nothing, None, None, models, Bounds())


def _with_scores(scores: Scores, measured: Measured) -> Measured:
    models = [
        replace(model, metrics=own) for model, own in zip(measured.models, scores.by_model, strict=True)
    ]
    return replace(
        measured,
        models=models,
        comparisons=scores.comparisons,
        against_baseline=scores.against_baseline,
        bucket_sums=scores.bucket_sums,
    )


def _found_by(ask: object, answer: object) -> Step:
    return lambda measured: replace(measured, probes={**measured.probes, ask: answer})


def _for_model(index: int, update: Update) -> Step:
    def step(measured: Measured) -> Measured:
        models = list(measured.models)
        models[index] = update(models[index])
        return replace(measured, models=models)

    return step


def _count_clusters() -> Question[Step]:
    def summarise(views: list[View]) -> Keyed | None:
        rows = views[0].rows
        return None if rows.cluster is None else Keyed.of(rows.cluster, [rows.mass])

    weights = yield summarise
    clusters = int(np.count_nonzero(weights.sums[0])) if weights else None
    return partial(replace, clusters=clusters)
