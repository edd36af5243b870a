"""From what the user gave to a task, a way to decode the rows, and an engine to run on them."""

from dataclasses import dataclass, replace

from evalreport.core.task import Task
from evalreport.engines import Engine, memory
from evalreport.engines.folding import FoldingEngine
from evalreport.options import Options
from evalreport.reading.decoding import RowDecoder
from evalreport.reading.joining.agreement import require_agreement
from evalreport.reading.joining.joining import LeftOut
from evalreport.reading.joining.several import SeveralPlanner
from evalreport.reading.planning import Planner
from evalreport.reading.roles import OutcomeKind
from evalreport.review import registry
from evalreport.review.assembling import assemble, is_on_spark
from evalreport.sources.given import Given
from evalreport.sources.joins.joined import JoinedSource
from evalreport.sources.source import Source
from evalreport.sources.unpacking import Scratch
from evalreport.tasks import TASKS


@dataclass(frozen=True)
class Opened:
    """Predictions that are ready to be measured."""

    source: Source
    task: Task
    decoder: RowDecoder
    engine: Engine
    left_out: LeftOut


def open_predictions(
    given: Given, options: Options, earlier_positive: str | None, scratch: Scratch
) -> Opened:
    """On Spark if asked for, else in memory if the rows fit, else as a stream."""
    declared = registry.declared_task(options)
    outcome_kind = declared.outcome_kind if declared else None

    def plan(planner: Planner, *, bounded: bool) -> tuple[Task, RowDecoder]:
        columns = planner.columns(bounded=bounded, earlier_positive=earlier_positive)
        task = declared or next(task for task in TASKS if task.outcome_kind == columns.outcome_kind)
        registry.check_options(task, options, columns.describe_outcome())
        return task, planner.decoder(task.name, task.read(columns))

    source, left_out = assemble(given, options, scratch)
    planner = _planner(source, options, outcome_kind)
    if is_on_spark(given, options):
        task, decoder = plan(planner, bounded=True)
        return Opened(source, task, decoder, FoldingEngine("spark", source, decoder), left_out)

    in_memory = options.engine == "memory"
    if options.engine is None:
        in_memory = memory.fits(source.estimated_rows, planner.width)
    source.keeps_batches = in_memory
    task, decoder = plan(planner, bounded=not in_memory)
    if in_memory:
        return Opened(source, task, decoder, memory.MemoryEngine(source, decoder), left_out)
    return Opened(source, task, decoder, FoldingEngine("stream", source, decoder), left_out)


def _planner(source: Source, options: Options, declared: OutcomeKind | None) -> Planner:
    if not isinstance(source, JoinedSource):
        return Planner(source, options, declared)
    options = replace(options, label=source.label or options.label)
    if len(source.models) > 1 or options.model_column:
        planner: Planner = SeveralPlanner(source, options, declared)
    else:
        planner = Planner(source, options, declared)
    require_agreement(source, [planner.label, options.weight, options.count, options.split], planner.speller)
    return planner
