"""Checks of the cell in which papermill or Quarto set a notebook's parameters."""

import ast
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from evalreport.common.errors import InputError, nearest, quoted
from evalreport.options import addresses
from evalreport.options.declared import SPECS

_INJECTED = ("# parameters\n", "# injected parameters\n")  # how papermill and Quarto start their cell


def _nodes(cell: str) -> list[ast.AST]:
    with suppress(SyntaxError):
        return list(ast.walk(ast.parse(cell)))
    return []


def assigned(cell: str) -> set[str]:
    """The names that a cell gives a value."""
    names = (node for node in _nodes(cell) if isinstance(node, ast.Name))
    return {name.id for name in names if isinstance(name.ctx, ast.Store)}


def _injected(cells: Sequence[str]) -> str:
    """The latest of these cells in which papermill or Quarto set parameters, or else an empty one."""
    return next((cell for cell in reversed(cells) if cell.lower().startswith(_INJECTED)), "")


def refuse_passwords(cells: Sequence[str], given: Mapping[str, Any]) -> None:
    """Stop if a table's address came as a parameter with its password, which is too late to hide.

    An address from the config, or one that a cell builds from the environment, is not in the notebook.
    """
    texts = [str(node.value) for node in _nodes(_injected(cells)) if isinstance(node, ast.Constant)]
    secrets = list(filter(addresses.holds_password, texts))
    for name in ("predictions", "outcomes", "reference"):
        value = given.get(name)
        tables = value if isinstance(value, list | tuple) else [value]
        if any(isinstance(table, str) and table in secrets for table in tables):
            raise InputError(
                f"The parameter {quoted(name)} has a password in it, and the executed notebook now holds it. "
                "Delete that notebook and any log of its parameters, or change the password. Then put "
                "the database's URL in an environment variable, and pass env:NAME as the predictions."
            )


def check_spelling(cells: Sequence[str]) -> None:
    """Look for a near miss of an option among the parameters that the latest injected cell sets."""
    latest = _injected(cells)
    declared = {name for cell in cells if cell != latest for name in assigned(cell)}
    for name in sorted(assigned(latest) - declared - set(SPECS)):
        if meant := nearest(name, SPECS, cutoff=0.7):
            raise InputError(
                f"Unknown parameter {quoted(name)}. Did you mean {quoted(meant)}? "
                "If it is one of your own, declare it in the notebook's parameters cell."
            )


def injected_names(cells: Sequence[str]) -> set[str]:
    """The parameters that the latest injected cell among these sets."""
    return assigned(_injected(cells))
