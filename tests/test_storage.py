"""Stored results. The files in fixtures/ are never rewritten: every later release must open them whole."""

import json
from pathlib import Path

import pytest

from evalreport import Evaluation, InputError, evaluate
from tests.support import ROOT, TABLES, binary, cli

STORED = sorted((ROOT / "tests/fixtures").glob("v*.json"))


def assert_kept(stored, loaded):
    if isinstance(stored, dict | list):
        for key in stored if isinstance(stored, dict) else range(len(stored)):
            assert_kept(stored[key], loaded[key])
    else:
        assert stored == loaded


def test_there_is_a_version_1_result_of_each_task():
    assert {path.stem for path in STORED} >= {f"v1-{task}" for task in TABLES}


@pytest.mark.slow
@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_stored_result_opens_whole_renders_and_serves_as_previous(path):
    result = Evaluation.load(path)
    assert_kept(json.loads(path.read_text("utf-8")), result.to_dict())
    assert cli("render", path, "-o", "r.html", "-o", "r.pdf", "-o", "r.md", "-o", "r.xml").returncode == 0
    assert result.title in Path("r.html").read_text("utf-8")
    columns = {"score": "p"} if result.task == "binary" else {}
    assert evaluate(TABLES[result.task](), previous=path, **columns).changes[0].difference is not None


@pytest.mark.slow
@pytest.mark.parametrize("task", TABLES)
def test_a_result_renders_the_same_from_its_json_alone(task):
    result = evaluate(TABLES[task](), by="region", date="day", output=["r.json", "first.html"])
    assert Evaluation.load("r.json") == result
    assert "np." not in repr(vars(result))
    cli("render", "r.json", "-o", "again.html")
    assert Path("again.html").read_bytes() == Path("first.html").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("task", TABLES)
def test_outputs_do_not_grow_with_the_rows(task):
    for rows in (5000, 300_000):
        evaluate(TABLES[task](rows), output=[f"{rows}.json", f"{rows}.html"])
    for suffix in ("json", "html"):
        assert Path(f"300000.{suffix}").stat().st_size < 1.2 * Path(f"5000.{suffix}").stat().st_size < 400_000


@pytest.mark.parametrize("change", [{"models": "none"}, {"data": {}}, {"task": "ranking"}, {"models": []}])
def test_a_damaged_result_is_refused(change):
    Path("r.json").write_text(json.dumps(evaluate(binary(50)).to_dict() | change))
    with pytest.raises(InputError, match="damaged"):
        Evaluation.load("r.json")


def test_tables_as_dataframes():
    result = evaluate(binary(), score=["p", "other"], by="region")
    assert (
        result.table().set_index(["model", "metric"]).value["other", "brier"]
        == result.models[1].metrics["brier"].value
    )
    assert set(result.table("slices")["slice"]) == set("ABCDEF")
    with pytest.raises(InputError, match="Did you mean 'thresholds'"):
        result.table("threshold")
