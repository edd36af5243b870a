"""The command without a kernel, when it is stopped, short of room or on Windows."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from evalreport import Evaluation
from tests.support import BIN, binary, cli, run

ENDLESS = "#for i in range(100000) { for j in range(100000) { } }"
AS_ON_WINDOWS = """
import os, types
import click.core
from evalreport.cli import main

click.core.os = types.SimpleNamespace(**vars(os) | {"name": "nt"})
main()
"""


@pytest.fixture
def endless_pdf(predictions, tmp_path):
    for name in ("tmp", "ours"):
        Path(name).mkdir()
    Path("ours/report.typ.j2").write_text(ENDLESS, encoding="utf-8")
    command = [BIN / "evalreport", "build", predictions, "--no-notebook", "--template", "ours", "-o", "r.pdf"]
    return command, os.environ | {"TMPDIR": str(tmp_path / "tmp")}


@pytest.mark.slow
def test_a_timeout_ends_a_native_call(endless_pdf):
    command, environment = endless_pdf
    done = subprocess.run([*command, "--timeout", "12"], env=environment, capture_output=True, timeout=25)
    assert done.returncode == 1
    assert b"--timeout of 12 seconds" in done.stderr
    assert list(Path("tmp").iterdir()) == []


@pytest.mark.slow
def test_sigterm_ends_a_native_call(endless_pdf):
    command, environment = endless_pdf
    with subprocess.Popen(command, env=environment) as process:
        while not list(Path("tmp").rglob("DejaVuSans.ttf")) and process.poll() is None:
            time.sleep(0.1)
        time.sleep(1)
        family = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGTERM)
        assert process.wait(5) == 1
    assert psutil.wait_procs(family, timeout=3)[1] == []
    assert list(Path("tmp").iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize("source, most", [("-", 20_000), ("predictions.csv", 2_000)])
def test_a_full_temporary_folder_is_named(predictions, tmp_path, source, most):
    import resource

    (tmp_path / "tmp").mkdir()
    done = cli(
        "build",
        source,
        input=Path(predictions).read_text("utf-8"),
        env={"TMPDIR": str(tmp_path / "tmp")},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most)),
    )
    assert done.returncode == 1
    assert f"temporary folder (TMPDIR can name another): {tmp_path / 'tmp'}" in done.stderr


def test_a_glob_reaches_the_reader_on_windows_too():
    for seed in range(2):
        binary(100, seed).to_csv(f"part-{seed}.csv", index=False)
    done = run(sys.executable, "-c", AS_ON_WINDOWS, "build", "part-*.csv", "--no-notebook", "-o", "r.json")
    assert done.returncode == 0, done.stderr
    assert Evaluation.load("r.json").data.rows == 200
