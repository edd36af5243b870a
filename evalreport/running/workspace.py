"""The private folder of one command, and the cleaning up after the process that works in it."""

from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from evalreport.common.files import remove_drafts, temporary_folder
from evalreport.running.journal import Journal


@contextmanager
def workspace() -> Iterator[Path]:
    """A temporary folder. If the block fails, the files in the folder's journal are put back."""
    with temporary_folder() as folder, closing(Journal.in_workspace(folder)) as journal:
        try:
            yield folder
        except BaseException:
            journal.undo()
            raise


def kill(pid: int) -> None:
    """End a process and whatever it started."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        family = [parent, *parent.children(recursive=True)]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def clear_drafts(pid: int, outputs: Iterable[str], history: str | None) -> None:
    """Remove what an ended process left half written beside these outputs and in the history."""
    folders = {Path(name).resolve().parent for name in outputs}
    remove_drafts([*folders, Path(history or ".")], pid)
