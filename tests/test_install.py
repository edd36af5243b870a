"""Installing outside the checkout."""

import shutil
import site
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, pdf_text, program, run

pytestmark = pytest.mark.slow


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
    assert "Threshold table" in Path("r.html").read_text("utf-8")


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
