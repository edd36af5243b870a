"""Has papermill execute the notebook in a kernel of this very interpreter."""

import json
import logging
import os
import re
import sys
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalreport.common import progress
from evalreport.common.errors import InputError, RunError
from evalreport.common.files import RECEIPT, remove_drafts, write_together
from evalreport.running.parameters import as_parameters

LONGEST_SOCKET_FOLDER = 85


@dataclass(frozen=True)
class Receipt:
    """What a finished notebook tells the command line."""

    summary: str
    gates_passed: bool


def _start_kernel(workspace: Path, environment: Mapping[str, str]) -> Any:
    from jupyter_client import AsyncKernelManager
    from jupyter_client.kernelspec import KernelSpec
    from jupyter_core.utils import run_sync

    # -P and ignore_cwd keep modules in the working folder from shadowing installed ones.
    flags = ["--InteractiveShellApp.ignore_cwd=True", "--HistoryManager.enabled=False", "--log-level=ERROR"]
    command = [sys.executable, "-P", "-m", "evalreport.running.kernel", "-f", "{connection_file}", *flags]

    class OwnKernel(AsyncKernelManager):  # type: ignore[misc]
        kernel_spec = KernelSpec(argv=command, language="python", display_name="evalreport")

    manager = OwnKernel(connection_file=str(workspace / "kernel.json"))
    # Sockets in a private folder cannot collide with another run's, as TCP ports can.
    if os.name == "posix" and len(os.fsencode(workspace)) < LONGEST_SOCKET_FOLDER:
        manager.transport, manager.ip = "ipc", str(workspace / "s")
    private = {"IPYTHONDIR": str(workspace / "ipython"), "TMPDIR": str(workspace)}
    variables = {**os.environ, **private, **environment}
    run_sync(manager.start_kernel)(env=variables, stdout=sys.__stderr__)
    return manager


def _kill(pid: int) -> None:
    """End the kernel and whatever its cells started."""
    import psutil

    with suppress(psutil.NoSuchProcess):
        kernel = psutil.Process(pid)
        family = [kernel, *kernel.children(recursive=True)]
        for process in family:
            with suppress(psutil.NoSuchProcess):
                process.kill()


def _read(path: Path) -> Any:
    import nbformat

    try:
        notebook = nbformat.read(path, as_version=4)
    except Exception as error:  # nbformat raises many types
        raise InputError(
            f"--notebook: cannot read {path} ({error}). `evalreport init` writes one to start from."
        ) from None
    if not any("parameters" in cell.metadata.get("tags", ()) for cell in notebook.cells):
        raise InputError(
            f"{path} has no cell tagged 'parameters', so no option can reach it. "
            "Tag the cell that declares them."
        )
    return notebook


class Run:
    """One execution. papermill works in a thread, so that a signal or a timeout can always stop it."""

    def __init__(self, path: Path, parameters: dict[str, Any], workspace: Path) -> None:
        self.path, self.parameters, self.workspace = path, parameters, workspace
        self.executed: Any = None
        self.place = "the start of the notebook"
        self.error: BaseException | None = None

    def _execute(self, manager: Any, notebook: Any) -> None:
        import papermill

        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        # papermill reads a path as a format string, so it gets a copy under a harmless name.
        copy = self.workspace / "report.ipynb"
        write_together({copy: _as_bytes(notebook)})
        with progress.bar("Notebook", len(notebook.cells) + 1, " cells") as bar:

            def on_cell_start(cell: Any, cell_index: int) -> None:
                self.place = _place(self.executed.cells[: cell_index + 1], self.path)
                bar.update()

            try:
                papermill.execute_notebook(
                    str(copy).replace("{", "{{").replace("}", "}}"), None, as_parameters(self.parameters),
                    kernel_name="python3", language="python", progress_bar=False, stderr_file=sys.stderr,
                    request_save_on_cell_execute=False, km=manager, on_cell_start=on_cell_start,
                    on_notebook_start=lambda notebook: setattr(self, "executed", notebook),
                )  # fmt: skip
            except BaseException as error:
                self.error = error

    def execute(self, environment: Mapping[str, str]) -> None:
        """Run the notebook with these extra environment variables, and leave no process behind."""
        # The kernel loads its libraries while this process loads papermill.
        manager = _start_kernel(self.workspace, environment)
        pid = manager.provisioner.pid
        try:
            worker = threading.Thread(target=self._execute, args=(manager, _read(self.path)), daemon=True)
            worker.start()
            while worker.is_alive():
                worker.join(0.05)
        finally:
            _kill(pid)
            with suppress(OSError):
                manager.provisioner.process.wait()
            folders = {Path(name).resolve().parent for name in self.parameters["output"]}
            folders.add(Path(self.parameters.get("history", ".")))
            remove_drafts(folders, pid)

    def _outputs(self) -> list[Any]:
        if not self.executed:
            return []
        return [output for cell in self.executed.cells for output in cell.get("outputs", [])]

    def receipt(self) -> Receipt:
        """What the notebook reported, if it ran to its end and wrote every file."""
        error = next((output for output in self._outputs() if output.output_type == "error"), None)
        if error and error.ename in ("InputError", "NewerResultError"):
            raise InputError(error.evalue)
        if error and error.ename != "GateError":
            message = re.sub(r"\x1b\[[\d;]*m", "", error.evalue)
            raise RunError(f"The notebook stopped in {self.place}: {error.ename}: {message}")
        if self.error and not error:
            raise RunError(
                f"The kernel died in {self.place}: {self.error}. If memory ran out, try --engine stream."
            )
        saves = [
            json.loads(output.data[RECEIPT])
            for output in self._outputs()
            if RECEIPT in output.get("data", ())
        ]
        written = {name for save in saves for name in save["written"]}
        asked = {str(Path(name).resolve()) for name in self.parameters["output"]}
        if not saves or not asked <= written:
            raise RunError(
                f"{self.path.name} ended without writing the report. It must call report.save(*output)."
            )
        return Receipt(saves[-1]["summary"], not error and all(save["gates_passed"] for save in saves))

    def keep(self, paths: Sequence[Path]) -> None:
        """Write the notebook, as far as it ran, to each of these paths."""
        if self.executed:
            self.executed.metadata.papermill["input_path"] = self.path.name
            write_together(dict.fromkeys(paths, _as_bytes(self.executed)))


def _place(cells: Sequence[Any], path: Path) -> str:
    """The last of these cells, counted as in the user's notebook."""
    number = sum("injected-parameters" not in cell.metadata.get("tags", ()) for cell in cells)
    first_line = cells[-1].source.strip().partition("\n")[0]
    return f"cell {number} of {path.name} ({first_line[:60]})"


def _as_bytes(notebook: Any) -> bytes:
    return (json.dumps(notebook, indent=1) + "\n").encode()
