"""Reads a notebook's parameters, under papermill or Quarto."""

import ast
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from evalreport.common.errors import InputError, nearest, quoted
from evalreport.options import DEFAULT_OUTPUT, REPORT_SUFFIXES, SPECS, check_outputs, resolve

_INJECTED = ("# parameters\n", "# injected parameters\n")  # how papermill and Quarto start their cell


def _assigned(cell: str) -> set[str]:
    with suppress(SyntaxError):
        nodes = ast.walk(ast.parse(cell))
        return {node.id for node in nodes if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    return set()


def _check_spelling(cells: Sequence[str]) -> None:
    """Look for a near miss among the parameters that the latest injected cell sets."""
    injected = [cell for cell in cells if cell.lower().startswith(_INJECTED)]
    if not injected:
        return
    latest = injected[-1]
    declared = {name for cell in cells if cell != latest for name in _assigned(cell)}
    for name in sorted(_assigned(latest) - declared - set(SPECS)):
        if meant := nearest(name, SPECS, cutoff=0.7):
            raise InputError(
                f"Unknown parameter {quoted(name)}. Did you mean {quoted(meant)}? "
                "If it is one of your own, declare it in the notebook's parameters cell."
            )


def notebook_options(variables: Mapping[str, Any]) -> dict[str, Any]:
    """The options among a notebook's `globals()`, checked and merged with its config.

    papermill only warns about a parameter that the notebook does not declare. One that is nearly an
    option's name is an error here, since the report would be built without it.
    """
    _check_spelling(variables.get("_ih", []))
    options = resolve({name: variables.get(name) for name in SPECS}).given()
    if variables.get("output") == []:  # no file at all, as when only the executed notebook is wanted
        options["output"] = []
    options.setdefault("output", [DEFAULT_OUTPUT])
    check_outputs(options["output"], REPORT_SUFFIXES)
    return options
