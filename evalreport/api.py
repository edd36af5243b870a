"""`evaluate`: from predictions and options to a result."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from evalreport.common.errors import InputError
from evalreport.options import Options
from evalreport.options.keywords import naming_keywords, takes_keywords_of
from evalreport.options.resolving import REPORT_SUFFIXES, check_outputs, check_paths, resolve
from evalreport.review import pipeline
from evalreport.review.evaluation import Evaluation
from evalreport.sources.formats.memory import IN_MEMORY
from evalreport.sources.given import GivenTables, by_model, gather, is_path, is_several
from evalreport.tasks.estimators import own_threshold, predictions_of


@takes_keywords_of(Options)
@naming_keywords()
def evaluate(source: object = None, **options: object) -> Evaluation:
    """Review a model's predictions, and return the result as an `Evaluation`.

    `source` is a path, folder or glob; a pandas, Polars, Arrow or Spark table; a dict of columns; or a pair
    of arrays, outcomes first. The keywords are the command line's options, as in `label="y"` or
    `threshold=[0.2, 0.1]`. Beside a table in memory, `by`, `protected`, `explore`, `id`, `date`, `weight`,
    `count`, `cluster`, `exposure` and `time` also take an array. With `id`, a list or dict of paths or tables
    is one model each, and `outcomes` and `reference` may be tables too.

    The intervals assume that the model was not trained on these rows, and that the rows are independent.
    Pass `cluster` if they are not, as when one customer has several. docs/methods.md defines each metric.

    No file is written unless `output` or `history` is given. It raises `InputError` if the input or an
    option is wrong. A failed gate raises nothing until you call `Evaluation.raise_for_gates`.

    >>> import evalreport
    >>> table = {"y": [0, 1, 0, 1], "p": [0.1, 0.35, 0.4, 0.8]}
    >>> result = evalreport.evaluate(table, label="y", score="p")
    >>> result.models[0].metrics["roc_auc"].value
    0.75
    """
    in_memory = {
        name: options.pop(name)
        for name in ("outcomes", "reference")
        if options.get(name) is not None and not is_path(options[name])
    }
    if is_path(source):
        options["predictions"] = source
    source, options = gather(source, options)
    settings = resolve(options)
    if source is None:
        source = settings.predictions
    if source is None:
        raise InputError(
            "No predictions were given. Pass a path, or set `predictions` in the parameters or config."
        )
    if isinstance(source, list | tuple):  # these are about to be named after their paths
        check_paths([str(table) for table in source if is_path(table)], settings)
    given = GivenTables(
        by_model(source) if is_several(source) else {"predictions": source},
        outcomes=in_memory.get("outcomes", settings.outcomes),
        reference=in_memory.get("reference", settings.reference),
    )
    paths = [str(table) for table in (*given.tables, given.reference) if is_path(table)]
    check_paths(paths, settings)
    check_outputs(settings.output, REPORT_SUFFIXES, paths)
    named: dict[str, Any] = dict.fromkeys(in_memory, IN_MEMORY)
    return pipeline.run(given, replace(settings, **named))


def from_estimator(model: object, X: Any, y: Any, **options: Any) -> Evaluation:
    """Review a fitted scikit-learn estimator on `X` and `y`, or a dict of them under their names.

    A classifier gives its `predict_proba`, or else its `decision_function` or its `predict`. The options are
    those of `evaluate`, and may name the columns of `X` if it is a table. Use rows that it was not fitted on.

    >>> import evalreport
    >>> from sklearn.linear_model import LogisticRegression
    >>> model = LogisticRegression().fit([[0], [1], [2], [3]], [0, 0, 1, 1])
    >>> result = evalreport.from_estimator(model, [[0], [1], [2], [3]], [0, 1, 0, 1])
    >>> result.model("LogisticRegression").metrics["roc_auc"].value
    0.75
    """
    last_step = model[-1] if hasattr(model, "steps") else model  # type: ignore[index]
    models = model if isinstance(model, Mapping) else {type(last_step).__name__: model}
    table, roles = predictions_of(models, X, y)
    if "positive" in roles and not {"positive", "cost"} & options.keys():
        roles |= own_threshold(models)
    return evaluate(table, **roles | options)
