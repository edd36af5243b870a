"""`evaluate`: from predictions and options to a result."""

import os

from evalreport.common.errors import InputError
from evalreport.options import REPORT_SUFFIXES, Options, check_outputs, resolve, takes_keywords_of
from evalreport.review import pipeline
from evalreport.review.evaluation import Evaluation
from evalreport.sources import arrays


@takes_keywords_of(Options)
def evaluate(source: object = None, **options: object) -> Evaluation:
    """Review a model's predictions.

    `source` is a path; a pandas, Polars, Arrow or Spark table; a dict of columns; or a pair of arrays,
    outcomes first. The keywords are the command line's options, as in `label="y"` or
    `threshold=[0.2, 0.1]`. Beside a table in memory, `by`, `date`, `weight`, `count` and `cluster` also
    take an array. Raises `InputError` if the input or an option is wrong.
    """
    if isinstance(source, str | os.PathLike):
        options["predictions"] = source
    source, options = arrays.gather(source, options)
    settings = resolve(options)
    if source is None:
        source = settings.predictions
    if source is None:
        raise InputError(
            "No predictions were given. Pass a path, or set `predictions` in the parameters or config."
        )
    check_outputs(settings.output, REPORT_SUFFIXES)
    return pipeline.run(source, settings)
