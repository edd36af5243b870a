from pathlib import Path

import nbformat

from evalreport import Evaluation
from tests.support import ROOT

NOTEBOOK = ROOT / "notebooks/report.ipynb"
RELEASED = ROOT / "tests/fixtures/v1-report.ipynb"


def recorded():
    return [Evaluation.load(path) for path in Path("runs").glob("*.json")]


def edited(path, *, parameters="", **cells):
    """A team's copy of a notebook, with more parameters and with cells of its own."""
    notebook = nbformat.read(path, 4)
    declaring = next(
        at for at, cell in enumerate(notebook.cells) if "parameters" in cell.metadata.get("tags", ())
    )
    notebook.cells[declaring].source += f"\n{parameters}"
    for place, source in cells.items():
        at = {"first": declaring + 1, "before_save": -2, "after_save": -1, "last": len(notebook.cells)}[place]
        notebook.cells.insert(at, nbformat.v4.new_code_cell(source))
    nbformat.write(notebook, "own.ipynb")
    return "own.ipynb"
