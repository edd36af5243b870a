"""What a run leaves behind says how it ended: in its outputs and in the history."""

import errno
import json
import os
from pathlib import Path

import nbformat
import pytest

from evalreport import Evaluation, evaluate
from evalreport.analyses.history import runs
from tests.running.support import NOTEBOOK, RELEASED, edited, recorded
from tests.support import binary, cli, quarto_environment, run

OUTPUTS = ["r.html", "r.json", "r.md", "r.xml"]
OPTIONS = {"predictions": "predictions.csv", "output": OUTPUTS, "history": "runs", "gate": "rows > 1"}
REFUSAL = "import evalreport\nraise evalreport.GateError('too few rows from the north')"

pytestmark = pytest.mark.usefixtures("predictions")


def build(*flags):
    Path("c.toml").write_text(
        "\n".join(f"{name} = {json.dumps(value)}" for name, value in OPTIONS.items()), encoding="utf-8"
    )
    return cli("build", "--config", "c.toml", "--quiet", *flags)


def under_build(notebook):
    return build("--notebook", notebook)


def under_papermill(notebook):
    return run("papermill", notebook, "out.ipynb", "-y", json.dumps(OPTIONS))


def statuses(result):
    return [gate.status for gate in result.gates]


@pytest.fixture
def an_earlier_summary():
    """Gives a check that the run left nothing but this file, as it was."""
    Path("r.md").write_text("earlier", encoding="utf-8")
    os.utime("r.md", (1000, 1000))

    def check():
        assert [name for name in [*OUTPUTS, "extra.xml"] if Path(name).exists()] == ["r.md"]
        assert Path("r.md").read_text("utf-8") == "earlier"
        assert Path("r.md").stat().st_mtime == 1000
        assert recorded() == []

    return check


@pytest.mark.slow
@pytest.mark.parametrize(
    "runner, cells",
    [
        (under_build, {"before_save": "1 / 0"}),
        (under_build, {"last": "report.save('extra.xml'); 1 / 0"}),
        (under_build, {"after_save": "report.save('extra.xml'); import os; os.kill(os.getpid(), 9)"}),
        (under_build, {"last": "evalreport.evaluate(predictions, history='runs', bins=4); 1 / 0"}),
        (under_build, {"last": "import sys; sys.exit(0)"}),
        (under_papermill, {"last": "report.save('extra.xml'); 1 / 0"}),
        (under_papermill, {"before_save": "import os; os.kill(os.getpid(), 9)"}),
    ],
)
def test_a_broken_notebook_leaves_nothing_that_says_passed(an_earlier_summary, runner, cells):
    assert runner(edited(RELEASED, **cells)).returncode in (1, 138)  # papermill's code for a dead kernel
    an_earlier_summary()


@pytest.mark.slow
def test_a_timeout_after_the_save(an_earlier_summary):
    done = build("--notebook", edited(RELEASED, last="import time; time.sleep(600)"), "--timeout", 25)
    assert done.returncode == 1
    assert "seconds in cell 21" in done.stderr
    an_earlier_summary()


@pytest.mark.slow
@pytest.mark.parametrize("flags", [[], ["--no-notebook"]])
def test_a_broken_template(an_earlier_summary, flags):
    Path("ours").mkdir()
    Path("ours/report.md.j2").write_text("{{ nothing }}", encoding="utf-8")
    assert build("--template", "ours", *flags).returncode == 2
    an_earlier_summary()


@pytest.mark.slow
@pytest.mark.parametrize(
    "runner, place", [(under_build, "last"), (under_papermill, "last"), (under_papermill, "before_save")]
)
def test_a_history_that_cannot_be_written_fails_the_run(an_earlier_summary, runner, place):
    done = runner(edited(RELEASED, **{place: "open('runs', 'w').close()"}))
    assert done.returncode == 1
    assert "could not be kept in the history" in done.stderr
    an_earlier_summary()


@pytest.mark.slow
@pytest.mark.parametrize("runner", [under_build, under_papermill])
def test_a_file_that_another_process_has_replaced_is_not_undone(runner):
    assert runner(edited(RELEASED, last="import os; os.system('echo theirs > r.md'); 1 / 0")).returncode == 1
    assert Path("r.md").read_text("utf-8").strip() == "theirs"
    assert not Path("r.html").exists()


@pytest.mark.slow
def test_a_kernel_that_is_killed_after_the_last_step_has_recorded_nothing():
    assert under_papermill(edited(RELEASED, last="import os; os.kill(os.getpid(), 9)")).returncode != 0
    assert recorded() == []


@pytest.mark.slow
@pytest.mark.parametrize("step", ["report.save(*output)", "result.raise_for_gates()"])
def test_a_notebook_without_one_of_its_last_steps_is_recorded(step):
    notebook = nbformat.read(RELEASED, 4)
    notebook.cells.remove(next(cell for cell in notebook.cells if cell.source == step))
    nbformat.write(notebook, "own.ipynb")
    assert under_papermill("own.ipynb").returncode == 0
    assert len(recorded()) == 1


def test_a_script_records_at_once_or_leaves_nothing(an_earlier_summary, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(runs, "record", full)
        with pytest.raises(OSError, match="No space"):
            evaluate(**OPTIONS | {"output": OUTPUTS[1:]})
    an_earlier_summary()
    evaluate("predictions.csv", history="runs")
    assert len(recorded()) == 1


@pytest.mark.slow
@pytest.mark.parametrize("runner", [under_build, under_papermill])
def test_a_whole_run_is_recorded_last_and_its_cells_can_read_the_report(runner):
    check = "import os; assert os.path.exists('r.html') and not os.path.exists('runs'); os.chdir('..')"
    done = runner(edited(RELEASED, last=check))
    assert done.returncode == 0, done.stderr
    assert list(map(statuses, recorded())) == [["pass"]]


@pytest.mark.slow
def test_an_interactive_notebook_records_at_once():
    from jupyter_client.manager import run_kernel

    cell = "import evalreport; evalreport.evaluate(**evalreport.notebook_options(globals()))"
    with run_kernel() as client:
        for source in ("predictions, history = 'predictions.csv', 'runs'", cell, "1 / 0"):
            client.execute(source, allow_stdin=True, reply=True, timeout=120)
        assert len(recorded()) == 1
        assert Path("report.html").exists()


@pytest.mark.slow
def test_a_notebooks_later_run_is_compared_with_its_earlier_one():
    binary(600, 1).to_csv("next.csv", index=False)
    done = under_build(
        edited(NOTEBOOK, last="assert evalreport.evaluate('next.csv', history='runs').previous")
    )
    assert done.returncode == 0
    assert len(recorded()) == 2


@pytest.mark.slow
@pytest.mark.parametrize("last, runs", [("pass", 1), ("1 / 0", 0)])
def test_quarto_records_only_a_whole_run(last, runs):
    source = RELEASED.with_suffix(".qmd").read_text("utf-8")
    Path("own.qmd").write_text(f"{source}\n```{{python}}\n{last}\n```\n", "utf-8")
    parameters = ["-P", "predictions:predictions.csv", "-P", "history:runs"]
    done = run("quarto", "render", "own.qmd", "--to", "docx", *parameters, env=quarto_environment())
    assert (done.returncode == 0) == (runs == 1), done.stderr
    assert len(recorded()) == runs, done.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    "runner, place, code",
    [
        (under_build, "first", 3),
        (under_build, "before_save", 3),
        (under_build, "last", 3),
        (under_papermill, "before_save", 1),
        (under_papermill, "after_save", 1),
    ],
)
def test_a_cells_gate_error_is_a_failed_gate(runner, place, code):
    done = runner(edited(RELEASED, **{place: REFUSAL}))
    assert done.returncode == code, done.stderr
    assert "too few rows from the north" in done.stderr, done.stderr
    assert [
        name for name in OUTPUTS if "too few rows from the north" not in Path(name).read_text("utf-8")
    ] == []
    assert list(map(statuses, [Evaluation.load("r.json"), *recorded()])) == [["pass", "fail"]] * 2
    assert 'failures="1"' in Path("r.xml").read_text("utf-8")


@pytest.mark.slow
def test_a_cells_gate_reaches_every_saved_file_and_a_run_recorded_early():
    binary(600, 1).to_csv("next.csv", index=False)
    work = [
        "report.add('Ours', 'A note of our own.')",
        "evalreport.Report(result).save('extra.xml')",
        "evalreport.evaluate('next.csv', history='runs')",
        "class TooFew(evalreport.GateError): pass",
        "raise TooFew('too few')",
    ]
    assert under_build(edited(NOTEBOOK, last="\n".join(work))).returncode == 3
    assert "A note of our own." in Path("r.html").read_text("utf-8")
    assert "too few" in Path("extra.xml").read_text("utf-8")
    assert sorted(map(statuses, recorded())) == [[], ["pass", "fail"]]


@pytest.mark.slow
def test_raising_for_the_gates_early_writes_the_report_and_adds_no_gate():
    notebook = edited(RELEASED, before_save="result.raise_for_gates()")
    assert build("--notebook", notebook, "--gate", "rows < 1").returncode == 3
    assert list(map(statuses, [Evaluation.load("r.json"), *recorded()])) == [["fail"]] * 2


@pytest.mark.parametrize("flags", [pytest.param([], marks=pytest.mark.slow), ["--no-notebook"]])
def test_skipped_and_dropped_gates_are_said_even_when_quiet(flags):
    done = build("--history", "rnus", "--gate", "roc_auc not worse than previous", "-o", "r.json", *flags)
    dropped, skipped = done.stderr.splitlines()
    assert done.returncode == 0
    assert done.stdout == ""
    assert "does not check 'rows > 1'" in dropped
    assert "'roc_auc not worse than previous' was skipped" in skipped
    assert skipped.endswith(str(Path("rnus").absolute()))


@pytest.mark.slow
def test_plain_papermill_says_that_gates_were_skipped_and_dropped():
    Path("c.toml").write_text('gate = "rows > 1"', encoding="utf-8")
    options = OPTIONS | {"gate": "roc_auc not worse than previous", "config": "c.toml"}
    done = run("papermill", RELEASED, "out.ipynb", "-y", json.dumps(options))
    assert done.returncode == 0
    assert "was skipped" in done.stderr
    assert "does not check" in done.stderr


def test_a_gate_that_is_given_again_is_not_dropped(caplog):
    Path("c.toml").write_text('gate = "rows > 1"', encoding="utf-8")
    evaluate("predictions.csv", config="c.toml", gate=["rows > 1", "rows > 2"])
    assert caplog.messages == []


@pytest.mark.slow
@pytest.mark.parametrize("runner", [under_build, under_papermill])
def test_a_problem_that_the_last_cell_adds_reaches_the_files_and_the_exit_code(runner, monkeypatch):
    monkeypatch.setitem(OPTIONS, "gate", "no problems")
    monkeypatch.setitem(OPTIONS, "score", "p")
    late = (
        "report.add('Coverage', 'The north is missing.', severity='problem')\n"
        "report.add('Coverage', 'So is the south.', severity='problem')\n"
        "evalreport.Report(result).add('In brief', 'A second report of the run.')"
    )
    done = runner(edited(NOTEBOOK, last=late))
    assert done.returncode != 0
    assert Evaluation.load("r.json").gates[0].observed == 2
    assert [statuses(result) for result in recorded()] == [["fail"]]


@pytest.mark.slow
def test_a_notebook_that_drops_the_commands_gate_is_refused(an_earlier_summary):
    again = "report = evalreport.Report(evalreport.evaluate(predictions, score='p'))"
    done = under_build(edited(NOTEBOOK, before_save=again))
    assert done.returncode == 1
    assert "saved no report with the gate 'rows > 1'" in done.stderr
    an_earlier_summary()


@pytest.mark.slow
def test_a_gate_of_the_notebook_is_not_replaced_in_silence():
    done = under_build(edited(NOTEBOOK, parameters='gate = "roc_auc > 0.99"'))
    assert "gates replace those in own.ipynb" in done.stderr


@pytest.mark.slow
def test_a_clean_exit_does_not_hide_a_late_problem(monkeypatch):
    monkeypatch.setitem(OPTIONS, "gate", "no problems")
    monkeypatch.setitem(OPTIONS, "score", "p")
    late = "report.add('Coverage', 'The north is missing.', severity='problem')\nraise SystemExit(0)"
    assert under_papermill(edited(NOTEBOOK, last=late)).returncode != 0
