"""A second process that loads matplotlib while the first one measures, and then draws its charts."""

import os
import pickle
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

from evalreport.common.importing import quick_imports

if TYPE_CHECKING:
    from evalreport.report.document import Chart


class Drawer:
    """The process ends when this one does, since its input then closes."""

    def __init__(self) -> None:
        command = [sys.executable, "-P", "-m", __name__]
        pipe = subprocess.PIPE
        self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
        self._queue = ThreadPoolExecutor(1)
        self.owner = os.getpid()

    def draw(self, chart: "Chart", colours: Sequence[str]) -> Future[str | None]:
        """The chart as an SVG element. None if the process has failed."""
        return self._queue.submit(self._ask, pickle.dumps((chart, colours)))

    def close(self) -> None:
        """End the process, even if it is still loading."""
        self._process.kill()
        self._process.wait()

    def _ask(self, request: bytes) -> str | None:
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(request)
            self._process.stdin.flush()
            return str(pickle.load(self._process.stdout))
        except (OSError, EOFError, pickle.UnpicklingError):
            self.close()
            return None


_started: Drawer | None = None


def start() -> Drawer:
    """Have this process's charts drawn in another from now on."""
    global _started
    _started = Drawer()
    return _started


def current() -> Drawer | None:
    """The one that this process started. A fork of it has none."""
    return _started if _started and _started.owner == os.getpid() else None


def _serve() -> None:
    with quick_imports():
        from evalreport.report import charts

    with suppress(EOFError):
        while True:
            chart, colours = pickle.load(sys.stdin.buffer)
            pickle.dump(charts.element(chart, colours), sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
