"""From what the user gave to a task, a way to decode the rows, and an engine to run on them."""

from dataclasses import dataclass

from evalreport.common.errors import InputError
from evalreport.core.task import Task
from evalreport.engines import Engine, memory
from evalreport.engines.folding import FoldingEngine
from evalreport.options import Options
from evalreport.reading.decoding import RowDecoder
from evalreport.reading.planning import Planner
from evalreport.review import registry
from evalreport.sources import spark
from evalreport.sources.source import Source, open_source
from evalreport.sources.unpacking import Scratch
from evalreport.tasks import TASKS


@dataclass(frozen=True)
class Opened:
    """Predictions that are ready to be measured."""

    source: Source
    task: Task
    decoder: RowDecoder
    engine: Engine


def open_predictions(
    given: object, options: Options, earlier_positive: str | None, scratch: Scratch
) -> Opened:
    """On Spark if asked for, else in memory if the rows fit, else as a stream."""
    declared = registry.declared_task(options)
    outcome_kind = declared.outcome_kind if declared else None

    def plan(planner: Planner, *, bounded: bool) -> tuple[Task, RowDecoder]:
        columns = planner.columns(bounded=bounded, earlier_positive=earlier_positive)
        task = declared or next(task for task in TASKS if task.outcome_kind == columns.outcome_kind)
        registry.check_options(task, options, columns.describe_outcome())
        return task, planner.decoder(task.name, task.read(columns))

    if options.engine == "spark" or spark.is_dataframe(given):
        if options.engine not in (None, "spark"):
            raise InputError(
                f"A Spark DataFrame stays on Spark. Remove engine={options.engine!r}, or pass its toArrow()."
            )
        distributed = spark.open_spark(given, options, scratch)
        task, decoder = plan(Planner(distributed, options, outcome_kind), bounded=True)
        return Opened(distributed, task, decoder, FoldingEngine("spark", distributed, decoder))

    source = open_source(given, options, scratch)
    planner = Planner(source, options, outcome_kind)
    in_memory = options.engine == "memory"
    if options.engine is None:
        in_memory = memory.fits(source.estimated_rows, planner.width)
    source.keeps_batches = in_memory
    task, decoder = plan(planner, bounded=not in_memory)
    if in_memory:
        return Opened(source, task, decoder, memory.MemoryEngine(source, decoder))
    return Opened(source, task, decoder, FoldingEngine("stream", source, decoder))
