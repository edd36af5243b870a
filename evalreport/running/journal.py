"""The files that a run has replaced, so that they can be put back even if its process is killed."""

import pickle
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Self

from evalreport.common import files
from evalreport.common.files import Earlier


class Journal:
    """An open file that holds each replaced file as it was."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    @classmethod
    def in_workspace(cls, workspace: Path) -> Self:
        """The journal that the command shares with the process that does its work."""
        return cls((workspace / "journal").open("a+b"))

    def follow(self) -> None:
        """Note every file that this process replaces from now on."""
        files.before_replacing.append(self._note)

    def undo(self, under: Path | None = None) -> None:
        """Put back every file, or those under one folder, as it was before the run."""
        first: dict[Path, Earlier] = {}
        self._file.seek(0)
        with suppress(EOFError, pickle.UnpicklingError):  # a note that was cut short came before its change
            while True:
                earlier = pickle.load(self._file)
                first.setdefault(earlier.path, earlier)
        files.put_back(file for file in first.values() if under is None or under in file.path.parents)

    def close(self) -> None:
        """Let go of the file."""
        self._file.close()

    def _note(self, replaced: Sequence[Earlier]) -> None:
        for earlier in replaced:
            pickle.dump(earlier, self._file)
        self._file.flush()
