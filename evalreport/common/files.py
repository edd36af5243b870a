"""Writing files whole and putting them back, temporary folders, and the files that ship with the package."""

import errno
import os
import tempfile
import threading
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from uuid import uuid4

from evalreport.common.errors import InputError, RunError
from evalreport.common.stores import Location, Stored

# The MIME type under which a notebook tells the command line what it wrote.
RECEIPT = "application/vnd.evalreport.receipt"
SHOWN = "application/x-evalreport-sections"  # likewise: which sections a cell shows
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


@dataclass(frozen=True)
class Version:
    """A file as it was at one time. `content` is None if there was no file."""

    content: bytes | None = None
    mode: int = 0
    modified: int = 0

    @property
    def stamp(self) -> tuple[int, int]:
        """The time and a checksum, which tell it even from a later version with the same bytes."""
        return self.modified, zlib.crc32(self.content or b"")


@dataclass(frozen=True)
class Change:
    """One replacement of a file: the version that was there, and the stamp of the one that took its place."""

    path: Location
    before: Version
    after: tuple[int, int]


# Each is told of every file that this process is about to replace.
before_replacing: list[Callable[[Sequence[Change]], None]] = []


def shipped(folder: str) -> Path:
    """`templates` or `notebooks`: inside an installed wheel, or beside the package in a checkout."""
    package = Path(__file__).parents[1]
    if (package / folder).is_dir():
        return package / folder
    return package.parent / folder


def check_writable(path: Location) -> None:
    """Refuse a path at which no file could be written, before any work is done. A store must be tried."""
    if isinstance(path, Stored):
        return
    if path.is_dir():
        raise InputError(f"Cannot write {path}: it is a folder. Give the name of a file.")
    folder = next(parent for parent in path.absolute().parents if parent.exists())
    if not folder.is_dir():
        raise InputError(f"Cannot write {path}: {folder} is a file, not a folder. Choose another path.")
    if not os.access(folder, os.W_OK):
        raise InputError(f"Cannot write {path}: {folder} is read-only. Choose another folder.")


def write_together(contents: Mapping[Location, bytes]) -> None:
    """Replace every one of these files, or none. A local one is first written as a draft beside it."""
    drafts = {given: _draft_beside(given.resolve()) for given in contents if isinstance(given, Path)}
    changes = []
    try:
        for given, content in contents.items():
            path, new = given.resolve(), Version(content)
            with _naming(given):
                if isinstance(given, Path):
                    _write_draft(drafts[given], content, given.resolve())
                    new = _version_of(drafts[given])
                changes.append(Change(path, _version_of(path), new.stamp))
        with undone_on_failure():
            for tell in before_replacing.copy():  # another thread may be leaving the list
                tell(changes)
            for given, content in contents.items():
                with _naming(given):
                    if isinstance(given, Path):
                        drafts[given].replace(given.resolve())
                    else:
                        given.write_bytes(content)
    finally:
        for draft in drafts.values():
            if draft.exists():
                draft.unlink()


def _draft_beside(path: Path) -> Path:
    return path.with_name(f".evalreport-{os.getpid()}-{uuid4().hex[:8]}.tmp")


def _write_draft(draft: Path, content: bytes, path: Path) -> None:
    draft.parent.mkdir(parents=True, exist_ok=True)
    with draft.open("xb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    if path.exists():
        draft.chmod(path.stat().st_mode)


@contextmanager
def _naming(path: Location) -> Iterator[None]:
    """Blame the file that the user asked for, and not its draft."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or str(error)
        if isinstance(error, PermissionError):
            cause += " (if it is open in another program, close it)"
        raise OSError(error.errno, cause, str(path)) from None


def _version_of(path: Location) -> Version:
    if isinstance(path, Stored):
        with suppress(FileNotFoundError):
            return Version(path.read_bytes())
    if isinstance(path, Stored) or not path.is_file():
        return Version()
    status = path.stat()
    return Version(path.read_bytes(), status.st_mode, status.st_mtime_ns)


@contextmanager
def undone_on_failure() -> Iterator[list[Change]]:
    """Collect the changes that this thread makes in the block, and undo them if it does not reach its end."""
    changes: list[Change] = []
    thread = threading.get_ident()

    def note(made: Sequence[Change]) -> None:
        if threading.get_ident() == thread:
            changes.extend(made)

    before_replacing.append(note)
    try:
        yield changes
    except BaseException:
        undo(changes)
        raise
    finally:
        before_replacing.remove(note)


def undo(changes: Sequence[Change]) -> None:
    """Take back these changes, given oldest first. A file that someone else has replaced since is left alone.

    Nothing is raised, since the failure that led here is the one to report.
    """
    restored: dict[Location, Version] = {}
    for change in reversed(changes):
        with suppress(OSError, RunError):
            version = restored.get(change.path) or _version_of(change.path)
            if version.stamp == change.after:
                change.path.unlink(missing_ok=True)  # all the new files go first, to make room on a full disk
                restored[change.path] = change.before
    for path, version in restored.items():
        if version.content is not None:
            with suppress(OSError, RunError):
                path.write_bytes(version.content)
                if isinstance(path, Path):
                    path.chmod(version.mode)
                    os.utime(path, ns=(version.modified, version.modified))


def clear_drafts(pid: int, outputs: Iterable[str], history: str | None) -> None:
    """Remove what an ended process left half written beside these outputs and in the history."""
    for folder in {Path(history or "."), *(Path(name).resolve().parent for name in outputs)}:
        for draft in folder.glob(f".evalreport-{pid}-*.tmp"):
            draft.unlink(missing_ok=True)


@contextmanager
def blaming_temporary(folder: Path) -> Iterator[None]:
    """Name this temporary folder, and the way to choose another, if the block finds no room in it."""
    try:
        yield
    except OSError as error:
        named = [Path(name) for name in (error.filename, error.filename2) if name]
        elsewhere = named and not any(path.is_relative_to(folder) for path in named)
        if error.errno not in _NO_ROOM or elsewhere:
            raise
        cause = f"{os.strerror(error.errno)} in the temporary folder (TMPDIR can name another)"
        raise OSError(error.errno, cause, str(folder)) from None


@contextmanager
def temporary_folder() -> Iterator[Path]:
    """A private folder that is removed afterwards."""
    with (
        blaming_temporary(Path(tempfile.gettempdir())),
        tempfile.TemporaryDirectory(prefix="evalreport-", ignore_cleanup_errors=True) as name,
    ):
        yield Path(name)
