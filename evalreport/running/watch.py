"""Follows an unattended notebook from inside its kernel, so that what it leaves says how it ended."""

import atexit
import io
import json
import logging
import sys
from dataclasses import replace
from pathlib import Path
from typing import Any

from evalreport.api import evaluate
from evalreport.common.errors import GateError
from evalreport.common.files import RECEIPT
from evalreport.common.wording import for_terminal
from evalreport.result import Gate, Result
from evalreport.review import unfinished
from evalreport.review.evaluation import Evaluation
from evalreport.review.report import Report
from evalreport.running.journal import Journal

OWN_RULE = "notebook check"  # the rule of a gate that a cell failed
_log = logging.getLogger("evalreport")


class Watch:
    """Turns a cell's `GateError` into a failed gate, and undoes the run after any other error."""

    def __init__(self, shell: Any, journal: Journal, options: dict[str, Any]) -> None:
        self.shell, self.journal = shell, journal
        self.so_far = unfinished.begin()
        self.expect(options)
        self.broken = False
        journal.follow()
        shell.events.register("post_run_cell", self._after_cell)

    def expect(self, options: dict[str, Any]) -> None:
        """Take these as the options with which the notebook writes its report."""
        self.options = options
        self.outputs = [str(Path(name).resolve()) for name in options["output"]]

    def finish(self) -> None:
        """Record the notebook's runs, unless it broke."""
        if self.broken:
            self.journal.undo()
            return
        try:
            self.so_far.record()
        except BaseException:
            self._abandon()
            raise

    def _abandon(self) -> None:
        self.broken = True
        self.journal.undo()

    def _after_cell(self, outcome: Any) -> None:
        error = outcome.error_before_exec or outcome.error_in_exec
        if error is None or (isinstance(error, SystemExit) and not error.code):  # papermill allows this exit
            return
        if not isinstance(error, GateError):
            self._abandon()
            return
        try:
            self._fail_gate(error)
        except BaseException:
            self._abandon()
            raise
        self.shell.display_pub.publish({RECEIPT: json.dumps({"gate_error": True})})

    def _fail_gate(self, error: GateError) -> None:
        """Write the report that the notebook did not reach, or write it again with the gate."""
        report = self._report()
        written = [name for saved, names in self.so_far.saves if saved is report for name in names]
        asked = self.outputs if self.shell.user_ns.get("output") else []  # Quarto's has no default file
        if not _comes_from(report._result, error):
            reason = f"a cell raised GateError: {error}" if str(error) else "a cell raised GateError"
            _log.warning("Gate failed: %s (%s)", OWN_RULE, for_terminal(reason))
            self._add_gate(report, Gate(OWN_RULE, None, "fail", None, None, reason))
        elif written:
            return
        report.save(*dict.fromkeys([*asked, *written]))

    def _report(self) -> Report:
        """The notebook's own: the one that it saved as its output, or else the one that it was preparing."""
        for report, names in reversed(self.so_far.saves):
            if set(names) & set(self.outputs):
                return report
        if isinstance(prepared := self.shell.user_ns.get("report"), Report):
            return prepared
        if not self.so_far.evaluated:
            evaluate(**self.options | {"output": None})
        return Report(self.so_far.evaluated[0].result)

    def _add_gate(self, report: Report, gate: Gate) -> None:
        """Put the gate in this report, in the other saved ones of its run, and in the history."""
        run_id = report._result.run.id

        def failed(result: Result) -> Result:
            return replace(result, gates=(*result.gates, gate))

        for run in self.so_far.evaluated:
            if run.history:  # a later evaluation may have needed it recorded, as passed
                self.journal.undo(under=(run.folder / run.history).resolve())
                run.recorded = False
            if run.result.run.id == run_id:
                run.result = failed(run.result)
        others = [(other, names) for other, names in self.so_far.saves if other is not report]
        for each in {report, *(other for other, _ in others)}:
            if each._result.run.id == run_id:
                each._restate(failed(each._result))
        for other, names in others:
            other.save(*names)


def _comes_from(result: Result, error: GateError) -> bool:
    """Whether the error only repeats the gates that this result already failed."""
    if isinstance(result, Evaluation):
        try:
            result.raise_for_gates()
        except GateError as own:
            return str(own) == str(error)
    return False


current: Watch | None = None


def start(shell: Any, journal: Journal, options: dict[str, Any]) -> Watch:
    """Watch the notebook that this shell is about to run with these options."""
    global current
    current = Watch(shell, journal, options)
    return current


def of_this_kernel() -> Watch | None:
    """The watch over this notebook, which starts now if plain papermill or Quarto is running it."""
    from IPython import get_ipython

    shell = get_ipython()
    if current or not hasattr(shell, "kernel"):
        return current
    # A kernel that may not ask for input has nobody in front of it, and ends with its notebook.
    if shell.get_parent().get("content", {}).get("allow_stdin") is False:
        atexit.register(start(shell, Journal(io.BytesIO()), {"output": []}).finish)
        _log.addHandler(logging.StreamHandler(sys.__stderr__))  # papermill shows no cell's standard error
    return current
