"""`init`, the workflow that it writes, Quarto, and installing outside the checkout."""

import html
import re
import shutil
import site
import sys
import zipfile
from pathlib import Path

import nbformat
import pytest
import yaml

from tests.support import HOSTILE, ROOT, binary, cli, pdf_text, program, quarto_environment, run

WORKFLOW = Path(".github/workflows/evalreport.yml")


def test_init_overwrites_nothing():
    Path("evalreport.toml").write_text("ours")
    done = cli("init", "--quarto")
    assert (done.returncode, Path("evalreport.toml").read_text()) == (0, "ours")
    assert "Kept evalreport.toml" in done.stdout
    assert Path("notebooks/report.qmd").is_file()


def test_the_workflow_passes_actionlint():
    cli("init")
    done = run(program("actionlint"), WORKFLOW)
    assert (done.returncode, done.stdout) == (0, "")


def test_the_workflows_commands_run_a_teams_own_notebook(predictions):
    cli("init")
    notebook = nbformat.read("notebooks/report.ipynb", 4)
    notebook.cells.insert(
        -2, nbformat.v4.new_code_cell('report.add("Ours", result.table("top")[["asked", "lift"]])')
    )
    nbformat.write(notebook, "notebooks/report.ipynb")
    steps = {
        step.get("name"): step.get("run")
        for step in yaml.safe_load(WORKFLOW.read_text())["jobs"]["review"]["steps"]
    }
    for name in ("Build the report", "Show the summary"):
        assert run("bash", "-ec", steps[name], env={"GITHUB_STEP_SUMMARY": "step.md"}).returncode == 0
    assert "The gate passed" in Path("step.md").read_text()
    assert "<h2>Ours</h2>" in Path("out/report.html").read_text()
    assert "asked lift" in pdf_text("out/report.pdf")
    assert len(list(Path("history").iterdir())) == 1


@pytest.mark.parametrize("target", ["html", "typst", "docx"])
def test_quarto(target):
    names = [*HOSTILE, "{{< env HOME >}}", "@cite *x*"]
    binary(1600).assign(region=names * 200).to_csv("p.csv", index=False)
    cli("init", "--quarto")
    parameters = ["-P", f"predictions:{Path('p.csv').absolute()}", "-P", "by:region", "-P", "output:own.html"]
    done = run(
        "quarto", "render", "notebooks/report.qmd", "--to", target, *parameters, env=quarto_environment()
    )
    assert done.returncode == 0, done.stderr
    own = Path("notebooks/own.html").read_text()
    if target == "typst":
        text = pdf_text("notebooks/report.pdf")
        figures = len(
            re.findall(
                r"(?m)^ +\d+ +\d+ image ", run(program("pdfimages"), "-list", "notebooks/report.pdf").stdout
            )
        )
    else:
        is_word = target == "docx"
        markup = (
            zipfile.ZipFile("notebooks/report.docx").read("word/document.xml").decode()
            if is_word
            else Path("notebooks/report.html").read_text()
        )
        body = markup.partition("<w:body>" if is_word else "<main")[2]
        text, figures = (
            html.unescape(re.sub(r"<[^>]*>", "", body)),
            body.count("<pic:pic>" if is_word else "<img "),
        )
        assert body.count("<w:tblHeader" if is_word else "<thead") == own.count("<table>")
    assert figures == own.count("<figure")
    assert [
        name
        for name in [*names, "Calibration by decile"]
        if "".join(name.split()) not in "".join(text.split())
    ] == []


def install_and_build(requirement, predictions):
    """Into a new environment that borrows only the dependencies of this one."""
    run(sys.executable, "-m", "venv", "env", check=True)
    done = run("env/bin/pip", "install", "--no-deps", requirement)
    assert done.returncode == 0, done.stderr
    (packages,) = Path("env/lib").glob("*/site-packages")
    (packages / "borrowed.pth").write_text("\n".join(site.getsitepackages()))
    where = run(
        "env/bin/python", "-c", "from evalreport.common.files import shipped; print(shipped('templates'))"
    ).stdout
    assert Path(where.strip()) == packages.absolute() / "evalreport/templates"
    assert (packages / "evalreport/py.typed").exists()
    assert run("env/bin/evalreport", "build", predictions, "-o", "r.html", "-o", "r.pdf").returncode == 0
    assert run("env/bin/evalreport", "init", "team").returncode == 0
    assert "Threshold table" in pdf_text("r.pdf")
    assert "Threshold table" in Path("r.html").read_text()


def test_the_wheel(predictions):
    run(sys.executable, "-m", "build", "--outdir", "dist", ROOT, check=True)
    install_and_build(next(Path("dist").glob("*.whl")), predictions)


def test_a_git_url(predictions):
    for name in ("evalreport", "templates", "notebooks"):
        shutil.copytree(ROOT / name, Path("clone", name))
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, "clone")
    git = [program("git"), "-C", "clone", "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for step in (["init"], ["add", "."], ["commit", "-m", "test"]):
        run(*git, *step, check=True)
    install_and_build(f"git+{Path('clone').absolute().as_uri()}", predictions)
