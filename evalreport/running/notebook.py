"""Has papermill execute the notebook in a kernel of this very interpreter."""

import json
import logging
import os
import re
import shutil
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evalreport.common import progress
from evalreport.common.errors import InputError, RunError, quoted
from evalreport.common.files import RECEIPT, clear_drafts, shipped, write_together
from evalreport.common.importing import quick_imports
from evalreport.common.stores import Location, full_name
from evalreport.running.injected import assigned
from evalreport.running.parameters import as_parameters, own_parameters
from evalreport.running.workspace import kill, note_cell

LONGEST_SOCKET_FOLDER = 85
# Added after the notebook's last cell, since a kernel is not told when that has run.
_FINISH = "__import__('evalreport.running.watch').running.watch.current.finish()"
LEAST_ROOM = 1 << 20  # bytes; with fewer in its temporary folder, that is what broke a kernel
# papermill loads whichever of these is installed, to read notebooks from. Ours is on the disk.
_REMOTE_STORES = ("pyarrow", "boto3", "azure", "gcsfs", "github")


@dataclass(frozen=True)
class Receipt:
    """What a finished notebook tells the command line."""

    summary: str
    gates_passed: bool


def _start_kernel(workspace: Path, folder: Path, environment: Mapping[str, str]) -> Any:
    with quick_imports():
        import zmq
        from jupyter_client import AsyncKernelManager
        from jupyter_client.kernelspec import KernelSpec
        from jupyter_core.utils import run_sync

    # -P and ignore_cwd keep modules in the working folder from shadowing installed ones.
    flags = ["--InteractiveShellApp.ignore_cwd=True", "--HistoryManager.enabled=False"]
    flags.append("--InlineBackend.figure_formats=retina")  # a cell's figure may end up on paper
    module = [sys.executable, "-P", "-m", "evalreport.running.kernel"]
    command = [*module, str(workspace), str(folder.absolute()), "-f", "{connection_file}", *flags]

    class OwnKernel(AsyncKernelManager):  # type: ignore[misc]
        kernel_spec = KernelSpec(argv=command, language="python", metadata={"supported_encryption": "curve"})

    manager = OwnKernel(connection_file=str(workspace / "kernel.json"))
    # Sockets in a private folder cannot collide with another run's, as TCP ports can.
    if os.name == "posix" and len(os.fsencode(workspace)) < LONGEST_SOCKET_FOLDER:
        manager.transport, manager.ip = "ipc", str(workspace / "s")
    elif zmq.has("curve"):
        manager.transport_encryption = "required"  # any user of the machine can connect to a TCP port
    else:
        raise RunError(
            "The kernel needs TCP here, and this build of pyzmq cannot encrypt it. "
            "Install pyzmq's wheel from PyPI, or pass --no-notebook."
        )
    private = {"IPYTHONDIR": str(workspace / "ipython"), "TMPDIR": str(workspace)}
    variables = {**os.environ, **private, **environment}
    run_sync(manager.start_kernel)(env=variables, stdout=sys.__stderr__)
    return manager


def _read(path: Path) -> tuple[Any, str]:
    """The notebook, and the code of its parameters cell."""
    import nbformat

    try:
        notebook = nbformat.read(path, as_version=4)
    except Exception as error:  # nbformat raises many types
        raise InputError(
            f"--notebook: cannot read {path} ({error}). `evalreport init` writes one to start from."
        ) from None
    for cell in notebook.cells:
        if "parameters" in cell.metadata.get("tags", ()):
            return notebook, cell.source
    raise InputError(
        f"{path} has no cell tagged 'parameters', so no option can reach it. Tag the cell that declares them."
    )


@dataclass
class Execution:
    """One execution. papermill works in a thread, so that a signal or a timeout can always stop it."""

    path: Path
    options: dict[str, Any]
    workspace: Path
    flags: Sequence[tuple[str, str]] = ()  # the values of -p
    config: str | None = None
    manager: Any = None
    executed: Any = None
    place: str = "the start of the notebook"
    error: BaseException | None = None

    def _execute(self, copy: Path, parameters: dict[str, Any], cells: int) -> None:
        with quick_imports(*_REMOTE_STORES):
            import papermill

        logging.getLogger("papermill").setLevel(logging.CRITICAL)
        with progress.bar("Notebook", cells + 1, " cells") as bar:

            def on_cell_start(cell: Any, cell_index: int) -> None:
                if cell_index:
                    note_cell(self.workspace, self.executed.cells[cell_index - 1])
                if cell.source != _FINISH:
                    self.place = _place(self.executed.cells[: cell_index + 1], self.path)
                bar.update()

            try:
                papermill.execute_notebook(
                    str(copy).replace("{", "{{").replace("}", "}}"), None, parameters,
                    kernel_name="python3", language="python", progress_bar=False, stderr_file=sys.stderr,
                    request_save_on_cell_execute=False, km=self.manager, on_cell_start=on_cell_start,
                    on_notebook_start=lambda notebook: setattr(self, "executed", notebook),
                )  # fmt: skip
            except BaseException as error:
                self.error = error

    @contextmanager
    def kernel(self, environment: Mapping[str, str]) -> Iterator[None]:
        """Have a kernel with these extra environment variables, and leave no process behind."""
        (self.workspace / "options.json").write_text(json.dumps(self.options), "utf-8")
        self.manager = _start_kernel(self.workspace, self.path.parent, environment)
        process = self.manager.provisioner.process  # the manager forgets one that never answers
        try:
            yield
        finally:
            kill(process.pid)
            with suppress(OSError):
                process.wait()
            clear_drafts(process.pid, self.options["output"], self.options.get("history"))

    def execute(self) -> None:
        """Run the notebook. The kernel loads its libraries meanwhile."""
        from nbformat.v4 import new_code_cell

        notebook, cell = _read(self.path)
        is_built_in = self.path.parent == shipped("notebooks")  # a config's parameters are for another
        own = own_parameters(self.flags, None if is_built_in else self.config, cell)
        parameters = as_parameters(self.options, assigned(cell)) | own
        if "gate" in parameters and re.search(r"(?m)^gate\s*=\s*[\"'\[(]", cell):
            warning = f"Warning: the command's or the config's gates replace those in {self.path.name}."
            logging.getLogger("evalreport").warning(warning)
        notebook.cells.append(new_code_cell(_FINISH))
        if notebook.nbformat_minor < 5:  # cells had no ids then
            del notebook.cells[-1]["id"]
        # papermill reads a path as a format string, so it gets a copy under a harmless name.
        copy = self.workspace / "report.ipynb"
        copy.write_bytes(_as_bytes(notebook))
        arguments = (copy, parameters, len(notebook.cells))
        worker = threading.Thread(target=self._execute, args=arguments, daemon=True)
        worker.start()
        while worker.is_alive():
            worker.join(0.05)

    def _death(self, sign: object) -> RunError:
        advice = "If memory ran out, try --engine stream."
        if shutil.disk_usage(self.workspace).free < LEAST_ROOM:
            advice = f"The temporary folder {self.workspace.parent} is full. TMPDIR can name another."
        return RunError(f"The kernel died in {self.place}: {sign}. {advice}")

    def receipt(self) -> Receipt:
        """What the notebook reported, if it ran to its end and wrote every file."""
        errors, saves = [], []
        cells = self.executed.cells if self.executed else []
        for output in (output for cell in cells for output in cell.get("outputs", [])):
            note = json.loads(output.get("data", {}).get(RECEIPT, "{}"))
            if output.output_type == "error":
                errors.append(output)
            elif "gate_error" in note:  # the error before it is now a failed gate of the report
                del errors[-1:]
            elif note:
                saves.append(note)
        if errors and errors[-1].ename in ("InputError", "NewerResultError"):
            raise InputError(errors[-1].evalue)
        if errors:
            message = re.sub(r"\x1b\[[\d;]*m", "", errors[-1].evalue)
            raise RunError(f"The notebook stopped in {self.place}: {errors[-1].ename}: {message}")
        if self.error and not hasattr(self.error, "ename"):  # it is no cell's error
            raise self._death(self.error)
        written = {name for save in saves for name in save["written"]}
        asked = set(map(full_name, self.options["output"]))
        if not saves or not asked <= written:
            raise RunError(
                f"{self.path.name} ended without writing the report. It must call report.save(*output)."
            )
        judged = {rule for save in saves for rule in save["gates"]}
        if lost := [rule for rule in self.options.get("gate", ()) if rule not in judged]:
            raise RunError(
                f"{self.path.name} saved no report with the gate {quoted(lost[0])}. "
                "Pass the options of notebook_options to evaluate, as in evaluate(**options)."
            )
        # A report that failed is told of, though another was saved after it.
        told = [saves[-1], *(save for save in saves if not save["gates_passed"])]
        summaries = {save["run"]: save["summary"] for save in told}
        passed = not self.error and all(save["gates_passed"] for save in saves)
        return Receipt("\n\n".join(summaries.values()), passed)

    def keep(self, paths: Sequence[Location]) -> None:
        """Write the notebook, as far as it ran, to each of these paths."""
        if self.executed:
            self.executed.metadata.papermill["input_path"] = self.path.name
            own_cells = [cell for cell in self.executed.cells if cell.source != _FINISH]
            write_together(dict.fromkeys(paths, _as_bytes({**self.executed, "cells": own_cells})))


def _place(cells: Sequence[Any], path: Path) -> str:
    """The last of these cells, counted as in the user's notebook."""
    number = sum("injected-parameters" not in cell.metadata.get("tags", ()) for cell in cells)
    first_line = cells[-1].source.strip().partition("\n")[0]
    return f"cell {number} of {path.name} ({first_line[:60]})"


def _as_bytes(notebook: Any) -> bytes:
    return (json.dumps(notebook, indent=1) + "\n").encode()
