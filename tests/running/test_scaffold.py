"""`init`, and the workflow that it writes."""

from pathlib import Path

import nbformat
import pytest
import yaml

from tests.support import cli, pdf_text, program, run

WORKFLOW = Path(".github/workflows/evalreport.yml")


def test_init_overwrites_nothing():
    Path("evalreport.toml").write_text("ours")
    done = cli("init", "--quarto")
    assert (done.returncode, Path("evalreport.toml").read_text("utf-8")) == (0, "ours")
    assert "Kept evalreport.toml" in done.stdout
    assert Path("notebooks/report.qmd").is_file()


@pytest.mark.slow
def test_the_workflow_passes_actionlint():
    cli("init")
    done = run(program("actionlint"), WORKFLOW)
    assert (done.returncode, done.stdout) == (0, "")


@pytest.mark.slow
def test_the_workflows_commands_run_a_teams_own_notebook(predictions):
    cli("init")
    notebook = nbformat.read("notebooks/report.ipynb", 4)
    notebook.cells.insert(
        -2, nbformat.v4.new_code_cell('report.add("Ours", result.table("top")[["asked", "lift"]])')
    )
    nbformat.write(notebook, "notebooks/report.ipynb")
    steps = {
        step.get("name"): step.get("run")
        for step in yaml.safe_load(WORKFLOW.read_text("utf-8"))["jobs"]["review"]["steps"]
    }
    for name in ("Build the report", "Show the summary"):
        assert run("bash", "-ec", steps[name], env={"GITHUB_STEP_SUMMARY": "step.md"}).returncode == 0
    assert "The gate passed" in Path("step.md").read_text("utf-8")
    assert "<h2>Ours</h2>" in Path("out/report.html").read_text("utf-8")
    assert "asked lift" in pdf_text("out/report.pdf")
    assert len(list(Path("history").iterdir())) == 1
