"""`evaluate`: from predictions and options to a result."""

import os
from typing import Any

from evalreport.analysis import history
from evalreport.analysis.review import review
from evalreport.engines import Engine, memory, spark
from evalreport.engines.folding import FoldingEngine
from evalreport.errors import InputError
from evalreport.evaluation import Evaluation
from evalreport.options import REPORT_SUFFIXES, Options, check_outputs, resolve
from evalreport.reading.plan import Plan, Planner
from evalreport.reading.source import Source, open_source
from evalreport.reading.unpacking import Scratch
from evalreport.report import Report


def evaluate(source: Any = None, **options: Any) -> Evaluation:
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


def _open(
    given: Any, options: Options, positive: str | None, scratch: Scratch
) -> tuple[Source, Plan, Engine]:
    if options.engine == "spark" or spark.is_dataframe(given):
        if options.engine not in (None, "spark"):
            raise InputError(
                f"A Spark DataFrame stays on Spark. Remove engine={options.engine!r}, or pass its toArrow()."
            )
        distributed = spark.open_spark(given, options, scratch)
        plan = Planner(distributed, options).plan(bounded=True, earlier_positive=positive)
        return distributed, plan, FoldingEngine("spark", distributed, plan)
    source = open_source(given, options, scratch)
    planner = Planner(source, options)
    in_memory = options.engine == "memory" or (
        not options.engine and memory.fits(source.estimated_rows, planner.width)
    )
    source.keeps_batches = in_memory
    plan = planner.plan(bounded=not in_memory, earlier_positive=positive)
    return (
        source,
        plan,
        memory.MemoryEngine(source, plan) if in_memory else FoldingEngine("stream", source, plan),
    )
