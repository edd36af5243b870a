"""The private folder of one command, and the cleaning up after the process that works in it."""

import json
import pickle
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from evalreport.common.files import Change, before_replacing, temporary_folder, undo

_CELLS = "cells.jsonl"
_JOURNAL = "journal"  # the changes that a run has made to files, which outlast its process if that is killed


@contextmanager
def workspace() -> Iterator[Path]:
    """A temporary folder. If the block fails, the changes in the folder's journal are undone."""
    with temporary_folder() as folder:
        try:
            yield folder
        except BaseException:
            undo(_read_journal(folder))
            raise


def keep_journal(folder: Path) -> None:
    """Note in this workspace every file that this process replaces from now on."""

    def note(changes: Sequence[Change]) -> None:
        with (folder / _JOURNAL).open("ab") as journal:
            pickle.dump(changes, journal)

    before_replacing.append(note)


def _read_journal(folder: Path) -> list[Change]:
    """A note is written before its change, so one that is missing or was cut short has nothing to undo."""
    changes: list[Change] = []
    journal = folder / _JOURNAL
    with suppress(FileNotFoundError, EOFError, pickle.UnpicklingError), journal.open("rb") as file:
        while True:
            changes += pickle.load(file)
    return changes


def note_cell(folder: Path, cell: object) -> None:
    """Tell the kernel of a cell that has run, with its outputs. It sees only code by itself."""
    with (folder / _CELLS).open("a", encoding="utf-8") as file:
        print(json.dumps(cell), file=file)


def read_cells(folder: Path) -> list[Any]:
    """The cells that have run so far."""
    with suppress(FileNotFoundError), (folder / _CELLS).open(encoding="utf-8") as file:
        return list(map(json.loads, file))
    return []


def kill(pid: int) -> None:
    """End a process and whatever it started."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        for process in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                process.kill()
