"""`evaluate`: from predictions and options to a result."""

import os
from typing import Any

from evalreport.analysis import history
from evalreport.analysis.review import review
from evalreport.common.errors import InputError
from evalreport.engines import Engine, memory
from evalreport.engines.folding import FoldingEngine
from evalreport.evaluation import Evaluation
from evalreport.options import REPORT_SUFFIXES, Options, check_outputs, resolve, takes_keywords_of
from evalreport.reading.columns import read_amounts, read_classes
from evalreport.reading.decoding import RowDecoder
from evalreport.reading.planning import Planner
from evalreport.report import Report
from evalreport.sources import spark
from evalreport.sources.source import Source, open_source
from evalreport.sources.unpacking import Scratch


@takes_keywords_of(Options)
def evaluate(source: object = None, **options: object) -> Evaluation:
    """Review a model's predictions.

    `source` is a path; a pandas, Polars, Arrow or Spark table; a dict of columns; or a pair of arrays,
    outcomes first. The keywords are the command line's options, as in `label="y"` or
    `threshold=[0.2, 0.1]`. Raises `InputError` if the input or an option is wrong.
    """
    settings = resolve(options | ({"predictions": source} if isinstance(source, str | os.PathLike) else {}))
    if source is None and (source := settings.predictions) is None:
        raise InputError(
            "No predictions were given. Pass a path, or set `predictions` in the parameters or config."
        )
    check_outputs(settings.output, REPORT_SUFFIXES)
    past = history.Past.load(settings)
    with Scratch() as scratch:
        result = review(*_open(source, settings, past.positive, scratch), settings, past)
    evaluation = Evaluation(**vars(result), _template=settings.template)
    if settings.output:
        Report(evaluation).save(*settings.output)
    if settings.history:
        history.record(result, past, settings.history)
    return evaluation


def _planner(source: Source, options: Options) -> Planner:
    kinds: dict[str | None, Any] = {"binary": "two classes", "multiclass": "classes", "regression": "amounts"}
    return Planner(source, options, kinds.get(options.task))


def _plan(planner: Planner, bounded: bool, positive: str | None) -> RowDecoder:
    columns = planner.columns(bounded=bounded, earlier_positive=positive)
    task = {"two classes": "binary", "classes": "multiclass", "amounts": "regression"}[columns.outcome_kind]
    planner.options.check_task(task, columns.describe_outcome())
    return planner.decoder(task, (read_amounts if task == "regression" else read_classes)(columns))


def _open(
    given: Any, options: Options, positive: str | None, scratch: Scratch
) -> tuple[Source, RowDecoder, Engine]:
    if options.engine == "spark" or spark.is_dataframe(given):
        if options.engine not in (None, "spark"):
            raise InputError(
                f"A Spark DataFrame stays on Spark. Remove engine={options.engine!r}, or pass its toArrow()."
            )
        distributed = spark.open_spark(given, options, scratch)
        plan = _plan(_planner(distributed, options), True, positive)
        return distributed, plan, FoldingEngine("spark", distributed, plan)
    source = open_source(given, options, scratch)
    planner = _planner(source, options)
    in_memory = options.engine == "memory" or (
        not options.engine and memory.fits(source.estimated_rows, planner.width)
    )
    source.keeps_batches = in_memory
    plan = _plan(planner, not in_memory, positive)
    return (
        source,
        plan,
        memory.MemoryEngine(source, plan) if in_memory else FoldingEngine("stream", source, plan),
    )
