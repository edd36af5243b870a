"""A user's own metric: a plain function of `(outcome, output)`, as scikit-learn's are."""

import importlib
import inspect
import math
import re
import runpy
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

import numpy as np

from evalreport.common.errors import InputError, did_you_mean, quoted
from evalreport.core.metric import UNBOUNDED, Metric
from evalreport.options.addresses import SCIKIT_LEARN
from evalreport.result import OwnMetric
from evalreport.stats import intervals
from evalreport.stats.rows import Array
from evalreport.stats.summary import Summary, Undefined

Function = Callable[..., Any]


class Arguments(NamedTuple):
    """What a function is given, and the output of a model that is always right."""

    outcome: Array
    output: Array
    perfect: Array


@dataclass(frozen=True)
class OwnFunction:
    """A function, with what trying it on the rows has shown."""

    call: Function
    described: OwnMetric
    needs_variety: bool  # it has no value on a constant, so its baseline is a shuffle of the outputs
    note: str | None = None


def value_of(function: Function, outcome: Array, output: Array, weight: Array | None) -> float:
    """The function gets copies, so that it cannot change the rows."""
    keywords = {} if weight is None else {"sample_weight": weight.copy()}
    return float(np.asarray(function(outcome.copy(), output.copy(), **keywords)).item())


def value_or_nan(function: Function, outcome: Array, output: Array, weight: Array | None) -> float:
    """For rows on which a sound function may have no value, such as those of one class."""
    with suppress(Exception):
        value = value_of(function, outcome, output, weight)
        return value if math.isfinite(value) else math.nan
    return math.nan


def load(given: Iterable[str | Function]) -> dict[str, Function]:
    """The functions of --metric by their keys, which are their names in lower case."""
    functions = {}
    for item in given:
        name, function = _from_file(item) if isinstance(item, str) else (_name_of(item), item)
        if name.lower() in functions:
            raise InputError(f"--metric has two functions called {quoted(name)}. Give each its own name.")
        functions[name.lower()] = function
    return functions


def _name_of(function: Function) -> str:
    name = getattr(getattr(function, "func", function), "__name__", "")
    if not re.fullmatch(r"\w+", name):
        raise InputError(
            "metric= takes functions with names, which gates and reports use. Define it with def."
        )
    return name


def _from_file(given: str) -> tuple[str, Function]:
    path, _, name = given.rpartition(":")
    if path != SCIKIT_LEARN and not Path(path).is_file():
        raise InputError(f"--metric: there is no file {path}. Check the path.")
    try:
        defined = vars(importlib.import_module(path)) if path == SCIKIT_LEARN else runpy.run_path(path)
    except Exception as error:
        remedy = "Install scikit-learn" if path == SCIKIT_LEARN else "Mend that file"
        raise InputError(f"--metric: running {path} raised {error!r}. {remedy}.") from error
    functions = {key: value for key, value in defined.items() if callable(value)}
    if name not in functions:
        raise InputError(f"--metric: {path} has no function {quoted(name)}.{did_you_mean(name, functions)}")
    return name, functions[name]


def meaning_of(function: Function) -> str:
    """The first line of its docstring."""
    docstring = inspect.getdoc(getattr(function, "func", function)) or "Your own metric."
    return docstring.splitlines()[0][:200].rstrip(".") + "."


def with_own(metrics: Sequence[Metric], own: Sequence[OwnMetric]) -> tuple[Metric, ...]:
    """A task's metrics and then the user's, each of which takes the place of any that has its key."""
    taken = {each.name for each in own}
    return *(metric for metric in metrics if metric.key not in taken), *map(as_metric, own)


def as_metric(own: OwnMetric) -> Metric:
    """The declaration that tables, gates and history read."""
    limits = UNBOUNDED
    if own.perfect is not None:
        limits = (-math.inf, own.perfect) if own.best == "high" else (own.perfect, math.inf)
    return Metric(
        key=own.name,
        name=own.name,
        meaning=own.meaning,
        needs="decisions" if own.takes_classes else "numbers",
        estimate=_by_resampling,
        interval=intervals.student,
        limits=limits,
        best=own.best or "high",
        lacks_direction=own.best is None,
        in_comparisons=True,
        is_own=True,
        is_total=own.is_total,
    )


def _by_resampling(summary: Summary) -> NoReturn:
    raise Undefined("it has no influence values")
