"""From what the user gave to a task, a way to decode the rows, and an engine to run on them."""

from dataclasses import dataclass, replace
from typing import Any

from evalreport.common import names
from evalreport.common.errors import InputError, NoOutcomeError
from evalreport.core.task import Task
from evalreport.engines import Engine, memory
from evalreport.engines.folding import FoldingEngine
from evalreport.options import Options
from evalreport.reading.decoding import Predictions, RowDecoder
from evalreport.reading.joining.agreement import require_agreement
from evalreport.reading.joining.joining import LeftOut
from evalreport.reading.joining.several import SeveralPlanner
from evalreport.reading.planning import Planner
from evalreport.reading.roles import OutcomeKind
from evalreport.reading.second_table import SIDES, read_alike, sides_in
from evalreport.reading.unlabelled import read_outputs
from evalreport.review import registry
from evalreport.review.assembling import assemble, assemble_reference, is_on_spark
from evalreport.sources.given import Given
from evalreport.sources.joins.joined import JoinedSource
from evalreport.sources.source import Source
from evalreport.sources.unpacking import Scratch
from evalreport.tasks import TASKS

_ONLY_FOR_PREDICTIONS = (
    "by",
    "explore",
    "protected",
    "cost",
    "value",
    "date",
    "period",
    "date_format",
    "mature_after",
    "id",
    "outcomes",
)


@dataclass(frozen=True)
class Table:
    """A source, the way to decode it, and the name of the engine that suits it."""

    source: Source
    decoder: RowDecoder
    engine_name: str

    def engine(self, **changes: Any) -> Engine:
        """A new engine over the rows, with these changes to their decoding."""
        decoder = replace(self.decoder, **changes)
        if self.engine_name == "memory":
            return memory.MemoryEngine(self.source, decoder)
        return FoldingEngine(self.engine_name, self.source, decoder)


@dataclass(frozen=True)
class Opened:
    """Predictions that are ready to be measured, and the table of --reference."""

    task: Task
    table: Table
    engine: Engine
    left_out: LeftOut
    reference: Table | None = None

    @property
    def source(self) -> Source:
        """Where the predictions come from."""
        return self.table.source

    @property
    def decoder(self) -> RowDecoder:
        """What their columns mean."""
        return self.table.decoder


def open_predictions(
    given: Given, options: Options, earlier_positive: str | None, scratch: Scratch
) -> Opened:
    """Whichever table has the outcomes settles what the columns mean, and the other is read alike."""
    if is_on_spark(given, options):
        options = replace(options, engine="spark")
    source, left_out = assemble(given, options, scratch)
    if given.reference is None:
        task, table = _plan(source, options, earlier_positive)
        return Opened(task, table, table.engine(), left_out)
    other = assemble_reference(given, options, scratch)
    try:
        task, table = _plan(source, options, earlier_positive)
        reference = _alike(other, table.decoder.predictions, table.decoder.label, options)
    except NoOutcomeError:
        task, reference = _plan_reference(other, source, options, earlier_positive)
        table = _alike(source, reference.decoder.predictions, None, options)
        notes = [*_without_outcomes(source, options), *table.decoder.notes]
        table = replace(table, decoder=replace(table.decoder, notes=notes))
    return Opened(task, table, table.engine(), left_out, reference)


def _engine_name(source: Source, options: Options, width: int) -> str:
    """The one that was asked for, else in memory if the rows fit, else as a stream."""
    return options.engine or ("memory" if memory.fits(source.estimated_rows, width) else "stream")


def _task_of(kind: OutcomeKind, options: Options, why: str) -> Task:
    task = registry.declared_task(options) or next(task for task in TASKS if task.outcome_kind == kind)
    registry.check_options(task, options, why)
    return task


def _declared_kind(options: Options) -> OutcomeKind | None:
    declared = registry.declared_task(options)
    return declared.outcome_kind if declared else None


def _plan(source: Source, options: Options, earlier_positive: str | None) -> tuple[Task, Table]:
    planner = _planner(source, options)
    engine = _engine_name(source, options, planner.width)
    source.keeps_batches = engine == "memory"
    columns = planner.columns(bounded=engine != "memory", earlier_positive=earlier_positive)
    task = _task_of(columns.outcome_kind, options, columns.describe_outcome())
    return task, Table(source, planner.decoder(task.name, task.read(columns)), engine)


def _planner(source: Source, options: Options) -> Planner:
    declared = _declared_kind(options)
    if not isinstance(source, JoinedSource):
        return Planner(source, options, declared)
    options = replace(options, label=source.label or options.label)
    planner_type = SeveralPlanner if source.names_its_models else Planner
    planner = planner_type(source, options, declared)
    require_agreement(source, [planner.label, options.weight, options.count, options.split], planner.speller)
    return planner


def _alike(source: Source, predictions: Predictions, label: str | None, options: Options) -> Table:
    decoder = read_alike(source, predictions, label, options)
    width = len(decoder.columns) + len(predictions.classes)
    return Table(source, decoder, _engine_name(source, options, width))


def _plan_reference(
    reference: Source, source: Source, options: Options, earlier_positive: str | None
) -> tuple[Task, Table]:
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
        notes.append("Slices, segments, groups and periods need outcomes, so there are none.")
    return [*notes, *source.notes]
