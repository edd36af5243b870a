"""`evalreport init`: the files from which a team starts its own report."""

import os
from pathlib import Path

from evalreport.common.files import check_writable, shipped, write_together
from evalreport.common.stores import Location


def write_starter(folder: Path, quarto: bool) -> dict[Path, bool]:
    """Each file, and whether it was written or was already there."""
    notebooks, templates = shipped("notebooks"), shipped("templates")
    starter = templates / "starter"
    sources = {"notebooks/report.ipynb": notebooks / "report.ipynb"}
    if quarto:
        sources["notebooks/report.qmd"] = notebooks / "report.qmd"
    for name in ("report.html.j2", "report.typ.j2", "report.md.j2"):
        sources[f"templates/{name}"] = starter / name
    for name in ("theme.toml", "guide.toml"):
        sources[f"templates/{name}"] = templates / name
    sources["evalreport.toml"] = starter / "evalreport.toml"
    sources[".github/workflows/evalreport.yml"] = starter / "workflow.yml"
    lacking = [name for name in sources if not os.path.lexists(folder / name)]
    new: dict[Location, bytes] = {folder / name: sources[name].read_bytes() for name in lacking}
    for path in new:
        check_writable(path)
    write_together(new)
    return {folder / name: name in lacking for name in sources}
