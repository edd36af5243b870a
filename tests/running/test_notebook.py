"""The real kernel, end to end and under faults."""

import json
import os
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import psutil
import pytest

from evalreport import Evaluation, evaluate
from evalreport.common.errors import RunError
from evalreport.running.notebook import Execution
from tests.support import BIN, ROOT, binary, cli, run

NOTEBOOK = ROOT / "notebooks/report.ipynb"
FIXED_TIME = {"SOURCE_DATE_EPOCH": "1700000000"}
# `with_cell` puts it before the last two, and people count from 1.
ADDED_CELL = f"cell {len(nbformat.read(NOTEBOOK, 4).cells) - 1}"


def with_cell(source):
    notebook = nbformat.read(NOTEBOOK, 4)
    notebook.cells.insert(-2, nbformat.v4.new_code_cell(source))
    nbformat.write(notebook, "own.ipynb")
    return ["--notebook", "own.ipynb"]


@pytest.mark.slow
def test_every_route_writes_the_same_bytes(predictions, monkeypatch):
    def outputs(name):
        return [f"{name}.{suffix}" for suffix in ("html", "pdf", "json")]

    for name, mode in (("kernel", []), ("direct", ["--no-notebook"])):
        flags = [word for path in outputs(name) for word in ("-o", path)]
        done = cli("build", predictions, "--by", "region", *flags, *mode, env=FIXED_TIME)
        assert done.returncode == 0
        assert done.stderr == ""
    parameters = ["-p", "predictions", predictions, "-p", "by", "region", "-y", f"output: {outputs('plain')}"]
    assert run("papermill", NOTEBOOK, "out.ipynb", *parameters, env=FIXED_TIME).returncode == 0
    monkeypatch.setenv(*FIXED_TIME.copy().popitem())
    evaluate(predictions, by="region", output=outputs("api"))
    for same in zip(*map(outputs, ("kernel", "direct", "plain", "api")), strict=True):
        assert len({Path(path).read_bytes() for path in same}) == 1, same


@pytest.mark.slow
def test_the_executed_notebook_is_valid_and_shows_the_report(predictions):
    assert cli("build", predictions, "-o", "{run}.ipynb").returncode == 0
    nbformat.validate(notebook := nbformat.read("{run}.ipynb", 4))
    shown = "".join(
        out.data.get("text/html", "") for cell in notebook.cells for out in cell.get("outputs", [])
    )
    assert all(words in shown for words in ("The model can be used", "Calibration by decile", "<img"))
    assert not Path("report.html").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    "parameters, message",
    [
        (["-p", "treshold", "0.2"], "Did you mean 'threshold'"),
        (["-p", "gate", "roc_auc > 0.99"], "GateError"),
    ],
)
def test_plain_papermill_fails_too(predictions, parameters, message):
    done = run(
        "papermill",
        NOTEBOOK,
        "out.ipynb",
        "-p",
        "predictions",
        predictions,
        "-p",
        "positive",
        "1",
        *parameters,
    )
    assert done.returncode == 1
    assert message in done.stderr
    assert Path("report.html").exists() == (message == "GateError")


@pytest.mark.slow
@pytest.mark.parametrize(
    "source, flags, message",
    [
        ("1 / 0", [], f"{ADDED_CELL} of own.ipynb (1 / 0): ZeroDivisionError"),
        ("import os; os.kill(os.getpid(), 9)", [], f"The kernel died in {ADDED_CELL}"),
        ("import sys; sys.exit(0)", [], ADDED_CELL),
        ("report.save = lambda *paths: None", [], "without writing the report"),
        ("import time; time.sleep(600)", ["--timeout", 20], f"--timeout of 20 seconds in {ADDED_CELL}"),
    ],
)
def test_a_broken_run_names_its_cell_and_keeps_the_notebook(predictions, source, flags, message):
    Path("report.html").write_text("earlier", encoding="utf-8")
    done = cli("build", predictions, *with_cell(source), *flags)
    assert done.returncode == 1
    assert message in done.stderr
    assert "Traceback" not in done.stderr
    assert Path("report.html").read_text("utf-8") == "earlier"
    assert source in [cell.source for cell in nbformat.read("report.failed.ipynb", 4).cells]


@pytest.mark.slow
@pytest.mark.parametrize("sent", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_leaves_no_orphan_and_no_temporary_file(predictions, tmp_path, sent):
    (tmp_path / "tmp").mkdir()
    waiting = with_cell("import subprocess; subprocess.run('touch started; sleep 600', shell=True)")
    command = [BIN / "evalreport", "build", predictions, *waiting]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(tmp_path / "tmp")}) as process:
        while not Path("started").exists() and process.poll() is None:
            time.sleep(0.1)
        family = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(sent)
        assert process.wait(30) == 1
    _, alive = psutil.wait_procs(family, timeout=3)
    assert len(family) > 1
    assert not [member for member in alive if member.status() != psutil.STATUS_ZOMBIE]
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["own.ipynb", predictions, "started", "tmp"]


@pytest.mark.slow
def test_a_kernel_that_does_not_start_is_reported(tmp_path):
    execution = Execution(NOTEBOOK, {"output": []}, tmp_path)
    with execution.kernel({"PYTHONHOME": str(tmp_path)}):
        execution.execute()
    with pytest.raises(RunError, match="died in the start of the notebook"):
        execution.receipt()


def test_an_unwritable_output_is_refused_before_the_run(predictions):
    done = cli("build", predictions, "-o", "r.json", "-o", f"{predictions}/r.html")
    assert done.returncode == 2
    assert "Cannot write" in done.stderr
    assert not Path("r.json").exists()


@pytest.mark.slow
def test_a_disk_that_fills_up_replaces_no_file(predictions):
    Path("r.md").write_text("earlier", encoding="utf-8")
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))"
    done = cli("build", predictions, "-o", "r.md", "-o", "r.html", *with_cell(limit))
    assert done.returncode == 1
    assert "r.html" in done.stderr
    assert Path("r.md").read_text("utf-8") == "earlier"
    assert not list(Path().glob(".evalreport*"))


@pytest.mark.slow
def test_a_home_that_cannot_be_written(predictions):
    # Under a file nothing can be made, even by root.
    home = str(Path(predictions).absolute() / "home")
    unset = dict.fromkeys(("XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "MPLCONFIGDIR"), "")
    done = cli("build", predictions, "-o", "r.html", "-o", "r.pdf", env=unset | {"HOME": home})
    assert done.returncode == 0
    assert Path("r.pdf").exists()


@pytest.mark.slow
def test_foreign_kernels_startup_files_and_local_modules_have_no_say(predictions, tmp_path):
    traps = {
        "numpy.py": "raise SystemExit(7)",
        "papermill.py": "raise SystemExit(7)",
        "ipython/profile_default/startup/0.py": "import os; os._exit(7)",
        "jupyter/kernels/python3/kernel.json": json.dumps(
            {"argv": ["false"], "language": "python", "display_name": "x"}
        ),
    }
    for name, content in traps.items():
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).write_text(content, encoding="utf-8")
    folders = {"JUPYTER_PATH": str(tmp_path / "jupyter"), "IPYTHONDIR": str(tmp_path / "ipython")}
    assert cli("build", predictions, env=folders).returncode == 0


@pytest.mark.slow
def test_eight_runs_at_once_in_one_folder():
    def build(seed):
        binary(300, seed).to_csv(f"{seed}.csv")
        return cli("build", f"{seed}.csv", "-o", "r.html", "-o", "r.json", "--history", "runs").returncode

    with ThreadPoolExecutor(8) as pool:
        assert list(pool.map(build, range(8))) == [0] * 8
    assert {Evaluation.load(path).data.source for path in Path("runs").iterdir()} == {
        f"{n}.csv" for n in range(8)
    }
    assert Evaluation.load("r.json").data.rows == 300
    assert Path("r.html").read_text("utf-8").rstrip().endswith("</html>")
