import os
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.support import run


@pytest.mark.slow
def test_a_long_run_shows_progress_on_a_terminal():
    import pty  # not on Windows, where this module must still be collected
    import termios

    slow = (
        "import time; from evalreport.common import progress\nwith progress.bar('Reading', 9) as bar: "
        "time.sleep(1.5); bar.update()"
    )
    assert run(sys.executable, "-c", slow).stderr == ""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run([sys.executable, "-c", slow], stderr=theirs, check=True)
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while piece := os.read(ours, 1000):
            shown += piece
    os.close(ours)
    assert b"Reading" in shown
