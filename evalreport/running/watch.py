"""Follows an unattended notebook from inside its kernel, so that what it leaves says how it ended.

A kernel is never told which cell is the last, and once that cell has ended nothing can fail the notebook. So
from the step that concludes the review, its runs are recorded as each cell ends, and retracted if another
begins. A kernel that is killed in a cell has then recorded nothing.
"""

import json
import logging
import sys
from typing import Any

from evalreport.analyses.gates.rules import OWN_RULE
from evalreport.api import evaluate
from evalreport.common.errors import GateError
from evalreport.common.files import RECEIPT, Change, before_replacing, undo
from evalreport.common.stores import full_name
from evalreport.common.wording import for_terminal
from evalreport.options import SPECS
from evalreport.result import Result
from evalreport.review import unfinished
from evalreport.review.amending import with_failed_gate
from evalreport.review.evaluation import Evaluation
from evalreport.review.report import Report
from evalreport.running.injected import injected_names

_log = logging.getLogger("evalreport")


class Watch:
    """Records one notebook's runs. A `GateError` becomes a failed gate, and any other error undoes them."""

    def __init__(self, shell: Any, options: dict[str, Any]) -> None:
        self.shell = shell
        self.so_far = unfinished.begin()
        self.saves: list[tuple[Report, list[str]]] = self.so_far.saves
        self.expect(options)
        self.broken = False
        self.changes: list[Change] = []
        self._inherited_report = shell.user_ns.get("report")  # an earlier notebook leaves its variables
        before_replacing.append(self.changes.extend)
        shell.events.register("pre_run_cell", self._before_cell)
        shell.events.register("post_run_cell", self._after_cell)

    def expect(self, options: dict[str, Any]) -> None:
        """Take these as the options with which the notebook writes its report."""
        self.options = options
        self.so_far.outputs = list(map(full_name, options["output"]))

    def finish(self) -> None:
        """Write the notebook's report again, if a cell after `report.save` has shown more."""
        for report in dict.fromkeys(report for report, _ in self.saves if report._account is not None):
            assert self.so_far.executed
            earlier_account = report._account
            if report._follow(*self.so_far.executed()) or report._account != earlier_account:
                report.save(*self.so_far.written_by(report))

    def _before_cell(self, _: object) -> None:
        self.so_far.retract()

    def _after_cell(self, outcome: Any) -> None:
        error = outcome.error_before_exec or outcome.error_in_exec
        if error is not None and not _is_clean_exit(error) and not isinstance(error, GateError):
            self.broken = True
        if not self.broken:
            try:
                self._settle(error)
            except BaseException as failure:
                # IPython only prints what a callback raises. As the cell's own error, it fails the notebook.
                self.broken, outcome.error_in_exec = True, failure
                self.shell.showtraceback()
        if self.broken:
            self.so_far.retract()
            undo(self.changes)

    def _settle(self, error: BaseException | None) -> None:
        """Leave the files and the history as they should be if this cell proves to be the last."""
        if isinstance(error, GateError):
            self._fail_gate(error)
        has_nothing_to_save = self.shell.user_ns.get("output") is None  # Quarto's has no default file
        if error is not None or self.so_far.has_concluded or has_nothing_to_save:
            self.so_far.record()
        if isinstance(error, GateError):
            self.shell.display_pub.publish({RECEIPT: json.dumps({"gate_error": True})})

    def _fail_gate(self, error: GateError) -> None:
        """Write the report that the notebook did not reach, or write it again with the gate."""
        report = self._report()
        written = self.so_far.written_by(report)
        # Quarto's has no default file.
        asked = self.so_far.outputs if self.shell.user_ns.get("output") else []
        if not _comes_from(report.result, error):
            reason = f"a cell raised GateError: {error}" if str(error) else "a cell raised GateError"
            _log.warning("Gate failed: %s (%s)", OWN_RULE, for_terminal(reason))
            self._add_gate(report, reason)
        elif written:
            self.finish()
            return
        report.save(*dict.fromkeys([*asked, *written]))

    def _report(self) -> Report:
        """The notebook's own: the one that it saved as its output, or else the one that it was preparing."""
        for report, names in reversed(self.saves):
            if set(names) & set(self.so_far.outputs):
                return report
        prepared = self.shell.user_ns.get("report")
        if isinstance(prepared, Report) and prepared is not self._inherited_report:
            return prepared
        if not self.so_far.evaluated:
            evaluate(**self.options | {"output": None})
        return Report(self.so_far.evaluated[0].result)

    def _add_gate(self, report: Report, reason: str) -> None:
        """Put a failed gate in this report, in the other saved ones of its run, and in the history."""
        self.so_far.retract()  # a later evaluation may have needed the run recorded, as passed
        others = [(other, names) for other, names in self.saves if other is not report]
        for each in dict.fromkeys([*(other for other, _ in others), report]):
            if each.result.run.id == report.result.run.id:
                each._amend(with_failed_gate(each.result, reason))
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


def _is_clean_exit(error: BaseException | None) -> bool:
    """papermill takes sys.exit(0) for a notebook's proper end."""
    return isinstance(error, SystemExit) and not error.code


class GuestWatch(Watch):
    """The watch in a kernel that papermill or Quarto provides, which may go on to run other notebooks.

    The client's id alone does not tell notebooks apart, since all the clients of one kernel manager share it.
    But papermill and nbclient ask for the kernel's info between notebooks, and Quarto puts cells of its own
    around each, which it keeps out of the kernel's history.
    """

    def __init__(self, shell: Any) -> None:
        super().__init__(shell, {"output": []})
        self._client = shell.get_parent()["header"]["session"]
        self._give_info = shell.kernel.shell_handlers["kernel_info_request"]
        shell.kernel.shell_handlers["kernel_info_request"] = self._on_info_request
        self._terminal = logging.StreamHandler(sys.__stderr__)  # papermill shows no cell's standard error
        _log.addHandler(self._terminal)

    def _on_info_request(self, stream: object, identity: object, request: Any) -> Any:
        if request["header"]["session"] == self._client:  # any other is only looking on
            self._end()
        return self._give_info(stream, identity, request)

    def _before_cell(self, cell: object) -> None:
        request = self.shell.get_parent()
        if request["header"]["session"] == self._client and request["content"].get("store_history", True):
            super()._before_cell(cell)
        else:
            self._end()

    def _after_cell(self, outcome: Any) -> None:
        """Only an error can fail this notebook, so gates that passed are checked again for a late problem."""
        passed, self.so_far.passed = self.so_far.passed, []
        try:
            for raise_for_gates in passed if outcome.success or _is_clean_exit(outcome.error_in_exec) else ():
                raise_for_gates()
        except GateError as failure:
            outcome.error_in_exec = failure
            self.shell.showtraceback()
        super()._after_cell(outcome)

    def _end(self) -> None:
        """The notebook is over, so whatever it left is final."""
        global current
        current = None
        unfinished.end()
        for name in injected_names(self.shell.user_ns.get("_ih", [])) & set(SPECS):
            self.shell.user_ns.pop(name, None)  # the next notebook need not declare it, and would inherit it
        before_replacing.remove(self.changes.extend)
        self.shell.events.unregister("pre_run_cell", self._before_cell)
        self.shell.events.unregister("post_run_cell", self._after_cell)
        self.shell.kernel.shell_handlers["kernel_info_request"] = self._give_info
        _log.removeHandler(self._terminal)


current: Watch | None = None


def of_this_kernel() -> Watch | None:
    """The watch over this notebook, which starts now if plain papermill or Quarto is running it."""
    from IPython import get_ipython

    global current
    shell = get_ipython()
    if current or not hasattr(shell, "kernel"):
        return current
    # A notebook that may not ask for input has nobody in front of it.
    if shell.get_parent().get("content", {}).get("allow_stdin") is False:
        current = GuestWatch(shell)
    return current
