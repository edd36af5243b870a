"""Writing files whole, and finding the ones that ship with the package."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from uuid import uuid4

from evalreport.common.errors import InputError

# The MIME type under which a notebook tells the command line what it wrote.
RECEIPT = "application/vnd.evalreport.receipt"


def shipped(folder: str) -> Path:
    """`templates` or `notebooks`: inside an installed wheel, or beside the package in a checkout."""
    package = Path(__file__).parents[1]
    if (package / folder).is_dir():
        return package / folder
    return package.parent / folder


def check_writable(path: Path) -> None:
    """Refuse a path at which no file could be written, before any work is done."""
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give the name of a file.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir():
        raise InputError(f"Cannot write {path}: {folder} is a file, not a folder. Choose another path.")
    if not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: {folder} is read-only. Choose another folder.")


def write_together(contents: Mapping[Path, bytes]) -> None:
    """Replace files only once every new one is safely on disk."""
    drafts: dict[Path, Path] = {}
    try:
        for given, content in contents.items():
            path = given.resolve()
            path.parent.mkdir(parents=True, exist_ok=True)
            draft = path.with_name(f".evalreport-{os.getpid()}-{uuid4().hex[:8]}.tmp")
            drafts[draft] = path
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if path.exists():
                draft.chmod(path.stat().st_mode)
        for draft, path in drafts.items():
            draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(given)) from None
    finally:
        for draft in drafts:
            if draft.exists():
                draft.unlink()


def remove_drafts(folders: Iterable[Path], pid: int) -> None:
    """Clear what a killed process left half written."""
    for folder in folders:
        for draft in folder.glob(f".evalreport-{pid}-*.tmp"):
            draft.unlink(missing_ok=True)
