"""Does a command's work in a child process, which can be ended even inside a long native call."""

import multiprocessing
import os
import signal
import tempfile
import threading
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import replace
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, TypeVar, cast

from evalreport.common.errors import InputError, RunError
from evalreport.common.files import blaming_temporary, clear_drafts
from evalreport.common.importing import quick_imports
from evalreport.report import drawer
from evalreport.running.notebook import Receipt
from evalreport.running.workspace import keep_journal, kill

T = TypeVar("T")


def call(
    work: Callable[[], T],
    workspace: Path,
    environment: Mapping[str, str],
    outputs: Sequence[str],
    history: str | None = None,
) -> T:
    """What `work` returns or raises, with these extra environment variables. No process is left behind."""
    receiver, sender = multiprocessing.Pipe(duplex=False)
    child = multiprocessing.Process(target=_work, args=(work, workspace, environment, sender))
    child.start()
    pid = cast(int, child.pid)
    try:
        sender.close()
        while not receiver.poll(0.05):  # on Windows, one long wait would not notice a signal
            pass
        outcome = receiver.recv()
        child.join(5)  # left to end by itself, it lets Spark clean up
    except EOFError:
        raise RunError("The run's process died. If memory ran out, try --engine stream.") from None
    finally:
        kill(pid)
        child.join()
        clear_drafts(pid, outputs, history)
    if isinstance(outcome, Exception):
        raise outcome
    return cast(T, outcome)


def _work(
    work: Callable[[], object], workspace: Path, environment: Mapping[str, str], sender: Connection
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides when to stop
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    os.environ.update(environment)
    try:
        with blaming_temporary(workspace.parent):
            tempfile.tempdir = str(workspace)
            keep_journal(workspace)
            outcome = work()
    except (InputError, RunError, OSError, MemoryError) as error:
        outcome = error
    except Exception:
        outcome = RunError(f"The run broke unexpectedly.\n{traceback.format_exc()}")
    sender.send(outcome)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


# --- The commands' work without a notebook. Each function loads the heavy libraries where it is called.


def build(keywords: dict[str, Any]) -> Receipt:
    """Evaluate with these options, which name the outputs."""
    is_drawn = any(name.lower().endswith((".html", ".pdf")) for name in keywords["output"])
    with closing(drawer.start()) if is_drawn else nullcontext():
        with quick_imports():
            from evalreport.api import evaluate
            from evalreport.result import failed_gates
            from evalreport.review.digest import for_a_terminal

        result = evaluate(**keywords)
    return Receipt(for_a_terminal(result), not failed_gates(result))


def render(path: str, outputs: list[str], title: str | None, template: str | None) -> str:
    """Write the stored result or the executed notebook at `path` in other formats, and say what went in."""
    from evalreport.review.portfolio import load_in_its_history
    from evalreport.review.report import Report, of_a_notebook

    if path.lower().endswith(".ipynb"):
        report, account = of_a_notebook(path, template)
    else:
        report, account = Report(load_in_its_history(path), template=template), ""
    report._amend(replace(report.result, title=title or report.result.title))
    report.save(*outputs)
    return account


def overview(folders: list[str], outputs: list[str], title: str | None, template: str | None) -> None:
    """Write a page or a site over these histories."""
    from evalreport.review.site import write

    write(folders, outputs, title, template)
