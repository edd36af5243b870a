"""A kernel that outlives its notebooks, as with papermill's `km=` or Airflow's remote kernels."""

import json
from pathlib import Path

import nbformat
import papermill
import pytest
from jupyter_client import KernelManager
from nbclient import NotebookClient
from papermill import PapermillExecutionError

from evalreport import Evaluation
from tests.running.support import NOTEBOOK, RELEASED, edited, recorded
from tests.support import binary, quarto_environment, run

pytestmark = pytest.mark.slow


@pytest.fixture
def kernel():
    manager = KernelManager()
    manager.start_kernel()
    yield manager
    manager.shutdown_kernel(now=True)


def review(kernel, notebook, month):
    binary(300, month).to_csv(f"{month}.csv", index=False)
    parameters = {"predictions": f"{month}.csv", "output": f"{month}.json", "history": "runs"}
    papermill.execute_notebook(str(notebook), None, parameters, km=kernel, progress_bar=False)


def of_one_cell(source):
    return nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source)])


def sources():
    return sorted(result.data.source for result in recorded())


def test_each_notebook_is_recorded_as_it_ends(kernel):
    review(kernel, RELEASED, 1)
    assert sources() == ["1.csv"]
    review(kernel, NOTEBOOK, 2)
    assert sources() == ["1.csv", "2.csv"]


@pytest.mark.parametrize("place", ["first", "last"])
def test_a_failed_run_undoes_only_its_own_files(kernel, place):
    review(kernel, NOTEBOOK, 1)
    with pytest.raises(PapermillExecutionError, match="ZeroDivisionError"):
        review(kernel, edited(NOTEBOOK, **{place: "1 / 0"}), 2)
    assert Path("1.json").exists()
    assert not Path("2.json").exists()
    assert sources() == ["1.csv"]
    review(kernel, NOTEBOOK, 3)
    assert sources() == ["1.csv", "3.csv"]


@pytest.mark.parametrize("is_same_client", [True, False])
def test_a_notebook_that_is_no_review_undoes_nothing(kernel, is_same_client):
    binary(300).to_csv("1.csv", index=False)
    first = of_one_cell(
        "import evalreport; predictions, output, history = '1.csv', '1.json', 'runs'\n"
        "evalreport.evaluate(**evalreport.notebook_options(globals()))"
    )
    NotebookClient(first, km=kernel).execute()
    if not is_same_client:
        kernel.session.session = "another"
    NotebookClient(of_one_cell("1 / 0"), km=kernel, allow_errors=True).execute()
    assert Path("1.json").exists()
    assert sources() == ["1.csv"]


def test_an_early_gate_error_is_not_put_in_the_last_notebooks_report(kernel):
    review(kernel, NOTEBOOK, 1)
    refusal = "evalreport.notebook_options(globals()); raise evalreport.GateError('too few')"
    with pytest.raises(PapermillExecutionError, match="too few"):
        review(kernel, edited(NOTEBOOK, first=refusal), 2)
    assert Evaluation.load("2.json").data.source == "2.csv"
    assert Evaluation.load("1.json").gates == ()


def test_quartos_daemon_keeps_the_render_before_a_failed_one():
    def render(month):
        binary(300, month).to_csv(f"{month}.csv", index=False)
        parameters = {"predictions": f"{month}.csv", "output": f"{month}.json", "history": "runs"}
        Path("p.yml").write_text(json.dumps(parameters), encoding="utf-8")
        flags = ["--to", "docx", "--execute-params", "p.yml", "--execute-daemon", 20]
        return run("quarto", "render", "own.qmd", *flags, env=quarto_environment())

    own_cell = "import os; open('kernels', 'a').write(f'{os.getpid()} '); assert predictions == '1.csv'"
    source = RELEASED.with_suffix(".qmd").read_text("utf-8")
    Path("own.qmd").write_text(f"{source}\n```{{python}}\n{own_cell}\n```\n", "utf-8")
    assert render(1).returncode == 0
    assert render(2).returncode == 1
    first_kernel, second_kernel = Path("kernels").read_text("utf-8").split()
    assert first_kernel == second_kernel
    assert Path("1.json").exists()
    assert sources() == ["1.csv"]


def test_a_notebook_inherits_no_option_from_the_one_before(kernel):
    binary(300).to_csv("p.csv", index=False)
    for given in ({"where": "region == A"}, {}):
        parameters = given | {"predictions": "p.csv", "output": "r.json"}
        papermill.execute_notebook(str(NOTEBOOK), None, parameters, km=kernel, progress_bar=False)
    assert Evaluation.load("r.json").data.rows == 300
