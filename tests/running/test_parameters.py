"""Which of a notebook's variables are options, and which parameters are its own."""

import datetime
import re
import time
from pathlib import Path

import nbformat
import pytest

from evalreport import Evaluation, InputError, notebook_options
from evalreport.review.report import SECTIONS
from evalreport.running.parameters import as_parameters, own_parameters
from tests.running.support import NOTEBOOK, edited
from tests.support import binary, run


@pytest.fixture
def numbered():
    binary(300).to_csv("p.csv", index_label="row")
    return "p.csv"


def stored_options():
    return Evaluation.load("r.json").run.options


def test_the_notebook_is_short():
    cells = [cell.source for cell in nbformat.read(NOTEBOOK, 4).cells if cell.cell_type == "code"]
    assert len([line for cell in cells for line in cell.splitlines() if line]) < 50


@pytest.mark.parametrize("suffix", [".ipynb", ".qmd"])
def test_the_notebooks_show_every_section(suffix):
    calls = re.findall(r"report.section\((.*)\)", NOTEBOOK.with_suffix(suffix).read_text("utf-8"))
    assert sorted(re.findall(r"\w+", " ".join(calls))) == sorted(SECTIONS)


def test_a_flag_counts_whether_or_not_the_notebook_declares_it():
    variables = as_parameters({"margin": ["mae=1"], "bins": 5}, declared=["bins"])
    assert "margin" not in variables
    assert notebook_options(variables) == {"margin": ["mae=1"], "bins": 5, "output": ["report.html"]}


def test_an_import_with_an_options_name_is_no_option():
    assert set(notebook_options({"time": time, "date": datetime.date, "count": len})) == {"output"}


def test_a_near_miss_of_an_option_is_refused():
    with pytest.raises(InputError, match="Did you mean 'margin'"):
        notebook_options({"_ih": ["# Parameters\nmargins = 2"]})


def test_id_hides_no_builtin_and_survives_a_rerun_of_the_cell():
    variables = {"id": "row"}
    for _ in range(2):
        assert notebook_options(variables)["id"] == ["row"]
        assert eval("id", variables) is id


DECLARING = 'campaign = "none"\nbudget = 0\nlabel = None'


def test_own_parameters_are_typed_like_their_defaults_and_flags_override_the_config():
    Path("c.toml").write_text('[parameters]\ncampaign = "Autumn"\nbudget = 1', encoding="utf-8")
    assert own_parameters([("campaign", "2024")], "c.toml", DECLARING) == {"campaign": "2024", "budget": 1}
    assert own_parameters([("budget", "2.5")], None, DECLARING) == {"budget": 2.5}


@pytest.mark.parametrize(
    "name, value, message",
    [
        ("campain", "x", "Did you mean 'campaign'"),
        ("label", "y", "Use --label"),
        ("campaign", "postgresql://me:secret@db/scores", "has a password"),
    ],
)
def test_refused_parameters(name, value, message):
    with pytest.raises(InputError, match=message):
        own_parameters([(name, value)], None, DECLARING)


def test_the_configs_parameters_reach_a_notebook_that_the_command_does_not_run():
    Path("c.toml").write_text('[parameters]\ncampaign = "Autumn"\nbudget = 1', encoding="utf-8")
    variables = {"config": "c.toml", "campaign": "none", "budget": 7, "_ih": ["# Parameters\nbudget = 7"]}
    notebook_options(variables)
    assert variables["campaign"] == "Autumn"
    assert variables["budget"] == 7


def test_a_gate_under_the_heading_of_the_parameters_is_not_lost():
    Path("c.toml").write_text('[parameters]\ncampaign = "Autumn"\ngate = "rows > 1"', encoding="utf-8")
    with pytest.raises(InputError, match="Move it above"):
        notebook_options({"config": "c.toml"})


@pytest.mark.slow
def test_plain_papermill_sets_an_option_that_is_not_declared(numbered):
    parameters = ["-p", "predictions", numbered, "-p", "output", "r.json", "-p", "id", "row"]
    done = run("papermill", edited(NOTEBOOK, last="assert id(0)"), "out.ipynb", *parameters)
    assert done.returncode == 0, done.stderr
    assert stored_options()["id"] == ["row"]
