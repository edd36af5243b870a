"""`init`, and the workflow that it writes."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import nbformat
import pytest
import yaml

from evalreport import Evaluation, evaluate
from tests.support import binary, cli, pdf_text, program, run

WORKFLOW = Path(".github/workflows/evalreport.yml")


def steps(checkout):
    workflow = yaml.safe_load((checkout / WORKFLOW).read_text("utf-8"))
    return {
        step.get("name"): step | {"env": workflow["env"] | step.get("env", {})}
        for step in workflow["jobs"]["review"]["steps"]
    }


def run_step(name, checkout):
    step = steps(checkout)[name]
    variables = step["env"] | {"GITHUB_STEP_SUMMARY": "step.md", "GITHUB_RUN_ID": "1"}
    folder = checkout / step.get("working-directory", "")
    return run("bash", "-eo", "pipefail", "-c", step["run"], env=variables, cwd=folder)


def git(*words):
    done = run(program("git"), "-c", "user.name=test", "-c", "user.email=test@example.invalid", *words)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture
def fresh_checkout():
    """Gives a new shallow clone of a bare repository that holds the starter project."""
    cli("init", "project")
    Path("project/evalreport.toml").write_text(
        'predictions = "p.csv"\noutput = "out/r.json"\nhistory = "history"\n'
        'gate = "roc_auc not worse than previous"',
        encoding="utf-8",
    )
    git("init", "project")
    git("-C", "project", "add", ".")
    git("-C", "project", "commit", "-m", "Start")
    git("clone", "--bare", "project", "origin.git")

    def clone(name):
        git("clone", "--depth", "1", Path("origin.git").absolute().as_uri(), name)
        return Path(name)

    return clone


@pytest.mark.slow
def test_the_history_lasts_on_a_branch_with_its_failed_runs(fresh_checkout):
    reversed_scores = binary(600, 1).assign(p=lambda table: 1 - table.p)
    weeks = [(binary(600), 0, "skipped"), (reversed_scores, 3, "fail"), (binary(600), 0, "pass")]
    for week, (table, code, status) in enumerate(weeks):
        checkout = fresh_checkout(f"week-{week}")
        table.to_csv(checkout / "p.csv", index=False)
        done = [
            run_step(name, checkout) for name in ("Restore earlier runs", "Build the report", "Keep this run")
        ]
        assert [step.returncode for step in done] == [0, code, 0], [step.stderr for step in done]
        assert ("first run" in done[0].stdout) == (week == 0)
        assert Evaluation.load(checkout / "out/r.json").gates[0].status == status
    kept = git("-C", "origin.git", "ls-tree", "-r", "--name-only", "evalreport-history").split()
    assert [Path(name).suffix for name in kept] == [".json", ".json"]
    assert git("-C", "origin.git", "log", "--format=%s", "HEAD") == "Start\n"


@pytest.mark.slow
def test_a_first_run_that_broke_keeps_nothing(fresh_checkout):
    checkout = fresh_checkout("broken")
    done = [
        run_step(name, checkout) for name in ("Restore earlier runs", "Build the report", "Keep this run")
    ]
    assert [step.returncode for step in done] == [0, 2, 0]
    assert "evalreport-history" not in git("-C", "origin.git", "branch")


@pytest.mark.slow
def test_a_history_that_cannot_be_fetched_is_no_first_run(fresh_checkout):
    checkout = fresh_checkout("cut-off")
    shutil.rmtree("origin.git")
    done = run_step("Restore earlier runs", checkout)
    assert done.returncode == 128
    assert "Cannot read the branch" in done.stdout
    assert not (checkout / "history").exists()


def test_only_the_default_branch_writes_the_history():
    cli("init")
    assert "if" not in steps(Path())["Restore earlier runs"]
    condition = steps(Path())["Keep this run"]["if"]
    assert "github.ref == format('refs/heads/{0}', github.event.repository.default_branch)" in condition


def test_the_workflow_needs_nothing_that_a_fork_lacks():
    cli("init")
    assert not re.search(r"\b(vars|secrets)\.", WORKFLOW.read_text("utf-8"))


def test_init_overwrites_nothing():
    Path("evalreport.toml").write_text("ours", encoding="utf-8")
    done = cli("init", "--quarto")
    assert done.returncode == 0
    assert Path("evalreport.toml").read_text("utf-8") == "ours"
    assert "Kept evalreport.toml" in done.stdout
    assert Path("notebooks/report.qmd").is_file()


@pytest.mark.slow
def test_the_workflow_passes_actionlint():
    cli("init")
    done = run(program("actionlint"), WORKFLOW)
    assert done.returncode == 0
    assert done.stdout == ""


@pytest.mark.slow
def test_the_workflows_commands_run_a_teams_own_notebook(predictions):
    cli("init")
    notebook = nbformat.read("notebooks/report.ipynb", 4)
    notebook.cells.insert(
        -2, nbformat.v4.new_code_cell('report.add("Ours", result.table("top")[["asked", "lift"]])')
    )
    nbformat.write(notebook, "notebooks/report.ipynb")
    for name in ("Build the report", "Show the summary"):
        assert run_step(name, Path()).returncode == 0
    assert "| Problems found | 0 | none | **✓ Within** |" in Path("step.md").read_text("utf-8")
    assert "<h2>Ours</h2>" in Path("out/report.html").read_text("utf-8")
    assert "asked lift" in pdf_text("out/report.pdf")
    (stored,) = Path("history").iterdir()
    assert [addition.title for addition in Evaluation.load(stored).additions] == ["Ours"]


# Stands in for GitHub's command, with the comments in a file. jq runs the workflow's own filter.
FAKE_GH = """#!{python}
import json, pathlib, subprocess, sys
words, file = sys.argv[1:], pathlib.Path("comments.json")
comments = json.loads(file.read_text("utf-8"))
if "--jq" in words:
    sys.exit(subprocess.run(["jq", "-r", words[-1], file]).returncode)
method, address = words[3:5]
if method == "POST":
    assert address == "repos/team/model/issues/7/comments"
    comments.append(dict(id=len(comments), user=dict(type="Bot")))
comment = comments[-1 if method == "POST" else int(address.removeprefix("repos/team/model/issues/comments/"))]
comment["body"] = pathlib.Path(words[-1].removeprefix("body=@")).read_text("utf-8")
file.write_text(json.dumps(comments))
"""


@pytest.mark.slow
def test_each_push_updates_one_comment():
    program("jq")
    cli("init")
    Path("gh").write_text(FAKE_GH.format(python=sys.executable), encoding="utf-8")
    Path("gh").chmod(0o755)
    evaluate(binary(300), output="out/summary.md")
    quoting = {"id": 0, "user": {"type": "User"}, "body": Path("out/summary.md").read_text(encoding="utf-8")}
    Path("comments.json").write_text(json.dumps([quoting]), encoding="utf-8")
    variables = {
        "PATH": f"{Path.cwd()}:{os.environ['PATH']}",
        "GITHUB_REPOSITORY": "team/model",
        "NUMBER": "7",
    }
    for rows in (400, 500):
        evaluate(binary(rows), output="out/summary.md")
        done = run(
            "bash",
            "-eo",
            "pipefail",
            "-c",
            steps(Path())["Comment on the pull request"]["run"],
            env=variables,
        )
        assert done.returncode == 0, done.stderr
    theirs, ours = json.loads(Path("comments.json").read_text(encoding="utf-8"))
    assert theirs == quoting and "500 rows" in ours["body"]
