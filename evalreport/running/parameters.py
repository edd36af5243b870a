"""A notebook's parameters. One with an option's name is that option, and any other is the notebook's own."""

import ast
import builtins
import inspect
import re
import sys
from collections.abc import Collection, Iterable, Mapping, MutableMapping
from contextlib import suppress
from typing import Any

from evalreport.common.errors import InputError, did_you_mean, listed, quoted
from evalreport.options import SPECS, addresses, flag, resolving
from evalreport.options.keywords import naming_keywords
from evalreport.options.resolving import DEFAULT_OUTPUT, REPORT_SUFFIXES, check_outputs, configured_parameters
from evalreport.running.injected import assigned, check_spelling, injected_names, refuse_passwords

_FROM_COMMAND = "evalreport_options"  # holds the command's options that a notebook does not declare
_SET_ASIDE = "_evalreport_set_aside"  # the variable that holds parameters with the names of builtins


def as_parameters(options: Mapping[str, Any], declared: Collection[str]) -> dict[str, Any]:
    """Options as papermill gives them to a notebook. Only those that it declares become its variables."""
    parameters = {name: value for name, value in options.items() if name in declared}
    if others := {name: value for name, value in options.items() if name not in declared}:
        parameters[_FROM_COMMAND] = others
    return parameters


def own_parameters(flags: Iterable[tuple[str, str]], config: str | None, cell: str) -> dict[str, Any]:
    """The values of -p over those of the config, checked against what the parameters cell declares."""
    given = configured_parameters(config) | {name: _typed(name, text, cell) for name, text in flags}
    declared = sorted(assigned(cell) - set(SPECS))
    for name, value in given.items():
        if name in SPECS:
            raise InputError(f"{quoted(name)} is an option, and no parameter of your own. Use {flag(name)}.")
        if name not in declared:
            raise InputError(
                f"The notebook has no parameter {quoted(name)}.{did_you_mean(name, declared)} "
                f"Declare it in the cell tagged 'parameters', whose own are {listed(declared) or 'none'}."
            )
        if addresses.holds_password(str(value)):
            raise InputError(
                f"The parameter {quoted(name)} has a password in it, which the executed notebook would hold. "
                "Have the notebook read it from an environment variable."
            )
    return given


def _typed(name: str, text: str, cell: str) -> object:
    """A number, True, False, None or a list as in Python, unless the notebook's own default is text."""
    if not re.search(rf"(?m)^{re.escape(name)}\b[^=\n]*=\s*[\"']", cell):
        with suppress(ValueError, SyntaxError):
            return ast.literal_eval(text)
    return text


def _set_builtins_free(variables: MutableMapping[str, Any]) -> None:
    """Move a parameter such as `id` aside, where it hides no builtin and a rerun of the cell finds it."""
    for name in SPECS:
        if name in variables and hasattr(builtins, name):
            variables.setdefault(_SET_ASIDE, {})[name] = variables.pop(name)


def _is_imported(name: str, value: object) -> bool:
    """`import time` and `from datetime import date` set no option. A metric is meant to be a function."""
    is_function = inspect.isroutine(value) and name != "metric"
    return is_function or inspect.ismodule(value) or inspect.isclass(value)


def notebook_options(variables: Mapping[str, Any]) -> dict[str, Any]:
    """Return the options among a notebook's `globals()`, checked and merged with its config.

    Call it right after the parameters cell, and pass the result to `evaluate` as keywords. `output` is always
    among them, and is the default report if the notebook names none. A wrong option raises `InputError`.

    Any option works as a parameter, whether or not the notebook declares it. papermill only warns about one
    that is not declared. If that is nearly an option's name it is an error here, since the report would be
    built without it.

    >>> options = notebook_options({"predictions": "scores.csv", "label": "y", "unrelated": 1})
    >>> sorted(options)
    ['label', 'output', 'predictions']
    """
    from evalreport.running import watch  # loads the heavy libraries, which the command line does without

    watching = watch.of_this_kernel() if "ipykernel" in sys.modules else None
    cells = variables.get("_ih", [])
    values = {**variables.get(_SET_ASIDE, {}), **variables}
    given = {name: values[name] for name in SPECS if name in values and not _is_imported(name, values[name])}
    given |= variables.get(_FROM_COMMAND, {})
    with naming_keywords():
        refuse_passwords(cells, given)
        check_spelling(cells)
        options = resolving.resolve(given).given()
        # An empty list is no file at all, as when only the executed notebook is wanted.
        options.setdefault("output", [] if given.get("output") == [] else [DEFAULT_OUTPUT])
        check_outputs(options["output"], REPORT_SUFFIXES)
    if isinstance(variables, MutableMapping):
        configured = configured_parameters(given.get("config"))
        variables.update({name: configured[name] for name in configured.keys() - injected_names(cells)})
        _set_builtins_free(variables)
    if watching:
        watching.expect(dict(options))
    return options
