"""From what the user gave to a task, a way to decode the rows, and an engine to run on them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from evalreport.analyses.gates import rules
from evalreport.analyses.gates.rules import Limit
from evalreport.common import names
from evalreport.common.errors import InputError, NoOutcomeError, UnclearRoleError
from evalreport.core.analysis import ReviewedTask
from evalreport.engines import Engine, FoldingEngine, MemoryEngine, fits
from evalreport.options import Options
from evalreport.reading.dates import read_calendar
from evalreport.reading.decoding import Predictions, RowDecoder
from evalreport.reading.joining import LeftOut, require_agreement
from evalreport.reading.layouts import ByOutcome, OwnLayout
from evalreport.reading.levels import ByLevel
from evalreport.reading.other_kinds import refuse_other_kinds, refuse_ranked_lists
from evalreport.reading.planning import Planner, SeveralPlanner, SidePlanner
from evalreport.reading.reference import SIDES, read_alike, read_outputs, sides_in
from evalreport.reading.roles import OutcomeKind, expanded
from evalreport.reading.slicing import Slicer, watched_alike
from evalreport.review import registry
from evalreport.review.assembling import as_joined, assemble, assemble_reference, is_on_spark, open_tables
from evalreport.review.clustering import find_clusters
from evalreport.sources.files import Scratch
from evalreport.sources.given import GivenTables
from evalreport.sources.joins import JoinedSource
from evalreport.sources.source import Source
from evalreport.stats.rows import logit
from evalreport.stats.summary import Outcomes
from evalreport.tasks import TASKS

_ON_DATES = ("date", "period", "date_format", "mature_after", "window")
_ONLY_FOR_PREDICTIONS = ("by", "explore", "protected", "cost", "value", "id", "outcomes", *_ON_DATES)


@dataclass(frozen=True)
class DecodedSource:
    """A source, the way to decode it, and the name of the engine that suits it."""

    source: Source
    decoder: RowDecoder
    engine_name: str

    def engine(self, **changes: Any) -> Engine:
        """A new engine over the rows, with these changes to their decoding."""
        decoder = replace(self.decoder, **changes)
        if self.engine_name == "memory":
            return MemoryEngine(self.source, decoder)
        return FoldingEngine(self.engine_name, self.source, decoder)

    def decoded_with(self, **changes: Any) -> "DecodedSource":
        """The same table, with these changes to its decoding."""
        return replace(self, decoder=replace(self.decoder, **changes))

    def with_note(self, note: str) -> "DecodedSource":
        """The same table, with one more assumption to show."""
        return self.decoded_with(notes=[*self.decoder.notes, note])

    def raw_log_odds(self) -> float:
        """The log-odds of the positive class, with every row's weight but without --negative-rate."""
        decoder = replace(self.decoder, negative_rate=None)
        weights = self.source.total(
            decoder.columns, lambda batch: Outcomes.of(decoder.decode(batch)[0], 2).weight
        )
        return float(logit(weights[1] / (weights.sum() or 1)))


@dataclass(frozen=True)
class Opened:
    """Predictions that are ready to be measured, and the table of --reference."""

    task: ReviewedTask
    settled: dict[str, Any]  # options that the table has filled in, such as a cluster that was found
    table: DecodedSource
    engine: Engine
    left_out: LeftOut
    reference: DecodedSource | None = None
    watched: Sequence[Slicer] = ()  # the columns whose mix is compared
    watched_in_reference: Sequence[Slicer] = ()

    @property
    def source(self) -> Source:
        """Where the predictions come from."""
        return self.table.source

    @property
    def decoder(self) -> RowDecoder:
        """What their columns mean."""
        return self.table.decoder


def open_predictions(
    given: GivenTables, options: Options, earlier_positive: str | None, scratch: Scratch
) -> Opened:
    """Open the tables, settle what their columns mean, and refuse rows that must not be pooled."""
    if is_on_spark(given, options):
        options = replace(options, engine="spark")
    declared = registry.declared_task(options)
    tables = open_tables(given, options, scratch)
    options = expanded(options, tables.sources[0])
    declared = declared or registry.claiming_task(tables, options)
    source, left_out = assemble(tables, declared, options, scratch)
    if declared is None:
        refuse_ranked_lists(source, options)
    other = None if given.reference is None else assemble_reference(given, options, scratch)
    options = as_joined(options, source)
    try:
        task, table, reference = _plan_both(source, other, declared, options, earlier_positive)
    except UnclearRoleError as error:
        layouts = [task.layout for task in TASKS if isinstance(task.layout, OwnLayout) and not declared]
        advice = filter(None, (layout.advice(source) for layout in layouts))
        raise InputError(" ".join([*advice, str(error)])) from None
    if not options.task:
        refuse_other_kinds(source, table.decoder, options, task.name)
    if table.decoder.label is not None and (found := find_clusters(source, table.decoder, task)):
        options = replace(options, cluster=found.column)
        task, table, reference = _plan_both(source, other, declared, options, earlier_positive)
        table = table.with_note(found.note)
    table = _with_values_for_gates(table, options)
    if reference and options.negative_rate:
        reference = _sampled_alike(reference, table, options.negative_rate)
    cluster = table.decoder.cluster.name if table.decoder.cluster else None
    watched = _watched(task, table, reference, options)
    settled: dict[str, Any] = {"cluster": options.cluster or cluster}
    if isinstance(source, ByLevel):
        settled |= {"quantile": options.quantile, "prediction": None, "score": None}
    return Opened(task, settled, table, table.engine(), left_out, reference, *watched)


def _watched(
    task: ReviewedTask, table: DecodedSource, reference: DecodedSource | None, options: Options
) -> tuple[list[Slicer], list[Slicer]]:
    """The named columns, but for those that differ by design, or that a model's own stability covers."""
    source, decoder = table.source, table.decoder
    if "stability" in task.leaves_out or not (reference or (decoder.splits and decoder.splits.has_training)):
        return [], []
    given = [part for name in (*options.by, *options.protected) for part in (name, *name.split("*"))]
    given += [*options.explore, *(slicer.column for slicer in decoder.explored)]
    apart = [*decoder.scored_columns, *filter(None, [options.date, options.split])]
    found = filter(None, (names.lookup(name.strip(), source.columns) for name in given))
    columns = [name for name in found if not (names.lookup(name, apart) or names.is_fold(name))]
    return watched_alike(source, (reference or table).source, columns, options)


def _plan_both(
    source: Source,
    other: Source | None,
    declared: ReviewedTask | None,
    options: Options,
    earlier_positive: str | None,
) -> tuple[ReviewedTask, DecodedSource, DecodedSource | None]:
    """The predictions and the reference. Whichever has the outcomes settles what the columns mean."""
    if declared and isinstance(declared.layout, OwnLayout):
        return declared, _plan_own(source, declared.layout, options), None
    if declared and isinstance(declared.layout, ByOutcome):
        options = declared.layout.settle(options)
    if other is None:
        return *_plan(source, options, earlier_positive), None
    try:
        task, table = _plan(source, options, earlier_positive)
        reference = _alike(other, table.decoder.predictions, table.decoder.label, options)
    except NoOutcomeError:
        task, reference = _plan_reference(other, source, options, earlier_positive)
        table = _alike(source, reference.decoder.predictions, None, options)
        notes = [*_without_outcomes(source, options), *table.decoder.notes]
        date = options.date and names.require(options.date, source.columns, "--date")
        calendar = read_calendar(source, date, options) if date else None
        table = table.decoded_with(notes=notes, calendar=calendar)
    for note in other.notes if options.where else ():
        reference = reference.with_note(f"In {other.name}: {note}")
    return task, table, reference


def _with_values_for_gates(table: DecodedSource, options: Options) -> DecodedSource:
    """A gate on every slice of a column also tests the values that the page pools, so they are measured."""
    limits = [rule for rule in map(rules.parse, options.limits) if isinstance(rule, Limit)]
    gated = [limit.column for limit in limits if limit.column]
    slicers = table.decoder.slicers
    pooled = [each.pooled for each in slicers if each.pooled and names.lookup(each.column, gated)]
    return table.decoded_with(pooled=pooled)


def _sampled_alike(reference: DecodedSource, table: DecodedSource, negative_rate: float) -> DecodedSource:
    """The reference was sampled too if its odds are nearer to the run's raw odds than to its true ones."""
    if table.decoder.label is None or reference.decoder.label is None:
        return reference
    gap = reference.raw_log_odds() - table.raw_log_odds()
    name = reference.source.name
    if abs(gap) >= abs(gap - math.log(negative_rate)):
        return reference.with_note(f"{name} has the base rate of unsampled rows, and got no --negative-rate.")
    note = f"{name} has the base rate of sampled rows, so --negative-rate applies to it too."
    return reference.decoded_with(negative_rate=negative_rate).with_note(note)


def _engine_name(source: Source, options: Options, width: int) -> str:
    """The one that was asked for, else in memory if the rows fit, else as a stream."""
    engine = options.engine or ("memory" if fits(source.estimated_rows, width) else "stream")
    if options.metric and engine != "memory":
        why = f"the {engine} engine keeps only sums" if options.engine else "these seem too many for memory"
        raise InputError(
            f"--metric gives your function all the rows at once, and {why}. "
            "Use --engine memory, on a sample if need be, or remove --metric."
        )
    return engine


def _choose_engine(planner: SidePlanner, further_width: int = 0) -> str:
    engine = _engine_name(planner.source, planner.options, planner.width + further_width)
    planner.source.keeps_batches = engine == "memory"
    return engine


def _plan_own(source: Source, layout: OwnLayout, options: Options) -> DecodedSource:
    planner = SidePlanner(source, replace(options, id=()) if layout.regroup else options)
    engine = _choose_engine(planner, layout.further_width)
    predictions = layout.read(planner)
    assert predictions.read_truth
    used = [*predictions.read_truth.columns, *(name for read in predictions.outputs for name in read.columns)]
    planner.check_sides(used)
    return DecodedSource(source, planner.decoder_for(predictions.read_truth.name, predictions), engine)


def _task_of(kind: OutcomeKind, options: Options, why: str) -> ReviewedTask:
    task = registry.declared_task(options) or next(task for task in TASKS if _kind_of(task) == kind)
    registry.check_options(task, options, why)
    return task


def _declared_kind(options: Options) -> OutcomeKind | None:
    return _kind_of(registry.declared_task(options))


def _kind_of(task: ReviewedTask | None) -> OutcomeKind | None:
    return task.layout.kind if task and isinstance(task.layout, ByOutcome) else None


def _plan(
    source: Source, options: Options, earlier_positive: str | None
) -> tuple[ReviewedTask, DecodedSource]:
    planner = _planner(source, options)
    engine = _choose_engine(planner)
    columns = planner.columns(earlier_positive)
    task = _task_of(columns.outcome_kind, options, columns.describe_outcome())
    assert isinstance(task.layout, ByOutcome)
    return task, DecodedSource(source, planner.decoder(task.name, task.layout.read(columns)), engine)


def _planner(source: Source, options: Options) -> Planner:
    declared = _declared_kind(options)
    if not isinstance(source, JoinedSource):
        return Planner(source, options, declared)
    options = replace(options, label=source.label or options.label)
    planner_type = SeveralPlanner if source.names_its_models else Planner
    planner = planner_type(source, options, declared)
    shared = [planner.label, options.weight, options.count, options.split, options.exposure, options.time]
    require_agreement(source, shared, planner.speller)
    return planner


def _alike(source: Source, predictions: Predictions, label: str | None, options: Options) -> DecodedSource:
    decoder = read_alike(source, predictions, label, options)
    width = len(decoder.columns) + len(predictions.classes)
    return DecodedSource(source, decoder, _engine_name(source, options, width))


def _plan_reference(
    reference: Source, source: Source, options: Options, earlier_positive: str | None
) -> tuple[ReviewedTask, DecodedSource]:
    """For predictions without outcomes."""
    if options.split:
        raise InputError(f"--split compares outcomes, and {source.name} has none. Choose rows with --where.")
    if isinstance(source, JoinedSource) and source.names_its_models:
        raise InputError(
            f"No outcomes were found in {source.name}. Name them with --label or --outcomes. "
            "Without outcomes, review one model at a time, or give one table with a column for each."
        )
    for name in SIDES:
        if column := getattr(options, name):
            names.require(column, [*source.columns, *reference.columns], f"--{name}")
    unused = dict.fromkeys([*_ONLY_FOR_PREDICTIONS, *SIDES])
    try:
        return _plan(reference, replace(options, **unused | sides_in(reference, options)), earlier_positive)
    except NoOutcomeError:
        if options.label and not names.lookup(options.label, [*source.columns, *reference.columns]):
            raise
    kind, predictions = read_outputs([source, reference], options, _declared_kind(options), earlier_positive)
    task = _task_of(kind, options, "going by the model's output")
    return task, _alike(reference, predictions, None, options)


def _without_outcomes(source: Source, options: Options) -> list[str]:
    notes = [
        f"No outcomes were found in {source.name}, so every row is pending. If it has them, "
        "name their column with --label."
    ]
    if options.by or options.date or options.explore or options.protected:
        notes.append("Slices, segments, groups and periods need outcomes, so they have only their stability.")
    return [*notes, *source.notes]
