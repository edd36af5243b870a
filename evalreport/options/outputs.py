"""The files that a run may write."""

from collections.abc import Collection, Iterable
from pathlib import Path

from evalreport.common.errors import InputError
from evalreport.common.files import check_writable

DEFAULT_OUTPUT = "report.html"
REPORT_SUFFIXES = (".html", ".pdf", ".json", ".md", ".xml")


def check_outputs(paths: Iterable[str], suffixes: Collection[str], inputs: Iterable[str | None] = ()) -> None:
    """Refuse a path that has another suffix, is one of the inputs or cannot be written."""
    needed = {Path(name).resolve() for name in inputs if name}
    for path in map(Path, paths):
        if path.suffix.lower() not in suffixes:
            why = "unknown suffix"
            if path.suffix == ".ipynb":
                why = "only `evalreport build` with its notebook writes one"
            raise InputError(f"Cannot write {path}: {why}. End the name with one of {', '.join(suffixes)}.")
        if path.resolve() in needed:
            raise InputError(f"Writing {path} would overwrite an input of this run. Choose another name.")
        check_writable(path)
