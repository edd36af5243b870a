"""The layout's promises: tasks are asked, not named, and every section can be shown."""

import json
import re

import pytest

from evalreport import InputError, evaluate
from evalreport.review.report import SECTIONS
from evalreport.tasks import TASKS
from tests.support import ROOT, binary


def test_no_code_outside_a_task_holds_its_name():
    names = "|".join(task.name for task in TASKS)
    outside = [
        path for path in (ROOT / "evalreport").rglob("*.py") if "tasks" not in path.relative_to(ROOT).parts
    ]
    assert len(outside) > 50
    assert [path.name for path in outside if re.search(f'"({names})"', path.read_text("utf-8"))] == []


def test_the_notebook_shows_every_section():
    cells = json.loads((ROOT / "notebooks/report.ipynb").read_text("utf-8"))["cells"]
    calls = [text for cell in cells if (text := "".join(cell["source"])).startswith("report.section(")]
    assert set(re.findall(r'"(\w+)"', " ".join(calls))) == set(SECTIONS)


def test_an_unknown_task_is_refused_with_the_choices():
    with pytest.raises(InputError, match="one of 'binary', 'multiclass', 'regression'"):
        evaluate(binary(50), task="survival")
