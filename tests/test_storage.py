"""Stored results. The files in fixtures/ are never rewritten: every later release must open them whole."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evalreport import Evaluation, InputError, Report, evaluate
from evalreport.review import site
from evalreport.review.digest import for_a_terminal
from evalreport.review.portfolio import Health, read_histories
from evalreport.review.registry import load_outline, load_result
from evalreport.storage import as_json
from evalreport.tasks import TASKS
from tests.support import EVERY_TASK, ROOT, TABLES, binary, cli, codes, difference

FIXTURES = ROOT / "tests/fixtures"
RELEASE = FIXTURES / "d7a8466"  # the files named v1-* are older
STORED = [*sorted(FIXTURES.glob("v*.json")), *sorted(RELEASE.glob("*.json"))]
IN_HISTORIES = sorted(FIXTURES.glob("**/runs/*.json"))
MONTHLY = {"id": "id", "history": "runs", "gate": "mae not worse than previous by 20%"}
each_task = pytest.mark.parametrize("task", EVERY_TASK)


def each_of(paths):
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}/{path.stem}")


def review(task, *size, **options):
    make, own = EVERY_TASK[task]
    return evaluate(make(*size), **own, **options)


def headline(result):
    return for_a_terminal(result).splitlines()[1]


@pytest.fixture
def march():
    """The history has January, February as it failed and as restated, March, and April with rows pending."""
    shutil.copytree(RELEASE / "history/runs", "runs")
    return pd.read_csv(RELEASE / "history/march.csv")


def assert_kept(stored, loaded):
    if isinstance(stored, dict | list):
        for key in stored if isinstance(stored, dict) else range(len(stored)):
            assert_kept(stored[key], loaded[key])
    else:
        assert stored == loaded


def test_every_task_is_tested_and_has_a_stored_result():
    assert set(EVERY_TASK) == {task.name for task in TASKS}
    assert {path.stem for path in STORED} >= {*EVERY_TASK, *(f"v1-{task}" for task in TABLES)}


@each_of([*STORED, *IN_HISTORIES])
def test_every_stored_key_and_value_survives_loading(path):
    assert_kept(json.loads(path.read_text("utf-8")), Evaluation.load(path).to_dict())


@each_of(STORED)
def test_a_second_migration_changes_nothing(path):
    result = load_result(path)
    Path("again.json").write_bytes(as_json(result))
    assert load_result("again.json") == result


@each_of([*STORED, *IN_HISTORIES])
def test_an_outline_agrees_with_the_whole_result(path):
    outline, whole = load_outline(path), load_result(path)
    for part in ("data", "run", "gates", "checks"):
        assert getattr(outline, part) == getattr(whole, part)
    assert [model.metrics for model in outline.models] == [model.metrics for model in whole.models]


def test_a_result_of_the_first_release_gets_what_follows_from_its_figures():
    result = Evaluation.load(FIXTURES / "v1-binary.json")
    at_half = result.models[0].thresholds[0]
    assert {answer.model for answer in result.answers} == {"p", "other"}
    assert difference(result, "roc_auc").conclusion == "worse"
    assert result.changes[0].conclusion == "unclear"
    assert result.models[0].decision.operating.net_value == 4 * at_half.tp - (at_half.tp + at_half.fp)


def test_a_result_that_cannot_be_migrated_is_refused():
    stored = json.loads((FIXTURES / "v1-binary.json").read_text("utf-8"))
    Path("r.json").write_text(json.dumps(stored | {"changes": stored["changes"][1:]}), "utf-8")
    with pytest.raises(InputError, match="damaged"):
        Evaluation.load("r.json")


@pytest.mark.parametrize(
    "name, doubt",
    [
        ("mixed-samples", "These rows seem not to belong together"),
        ("other-task", "These figures may answer the wrong question"),
    ],
)
def test_a_stored_doubt_opens_the_report(name, doubt):
    said = headline(Evaluation.load(RELEASE / f"{name}.json"))
    assert said.startswith(f"Cannot be judged. These figures cannot be relied on. {doubt}")


def test_a_stored_system_that_ranked_nothing_is_not_judged():
    assert "\nCannot be judged" in for_a_terminal(Evaluation.load(RELEASE / "flat-scores.json"))


def test_stored_additions_are_shown():
    shown = repr(Report(Evaluation.load(RELEASE / "binary.json"))._document().sections)
    for title in ("Sign-off", "Limits", "Sketch"):
        assert title in shown


@pytest.mark.slow
@each_of(STORED)
def test_a_stored_result_renders_in_every_format(path):
    assert cli("render", path, "-o", "r.html", "-o", "r.pdf", "-o", "r.md", "-o", "r.xml").returncode == 0
    assert Evaluation.load(path).title in Path("r.html").read_text("utf-8")


@pytest.mark.slow
@each_of(STORED)
def test_a_stored_result_serves_as_previous_in_a_history_and_in_the_overview(path):
    stored = Evaluation.load(path)
    make, options = EVERY_TASK[stored.task]
    table, options = make(), {"score": "p"} if stored.task == "binary" else options
    if stored.task == "graded":  # a pass rate is no match for grades on another scale
        name = stored.models[0].name
        grades = table.old if name == "old" else np.linspace(*stored.data.grade_range, len(table))
        table, options = table.assign(**{name: grades}), {"grade": name, "task": "graded"}
    Path("runs").mkdir()
    shutil.copy(path, "runs")
    site.write(["runs"], ["index.html"], None, None)
    assert "The runs of runs" in Path("index.html").read_text("utf-8")
    for earlier in ({"previous": path}, {"history": "runs"}):
        assert evaluate(table, **options, **earlier).changes[0].difference is not None


@each_task
def test_a_run_is_compared_with_the_release_on_the_same_rows(task):
    stored = Evaluation.load(RELEASE / f"{task}.json")
    make, options = EVERY_TASK[task]
    table = make(100, results=12) if task == "retrieval" else make(200)
    if task == "binary":
        table, options = table.round(2), {"score": "p"}
    change = evaluate(table, **options, previous=RELEASE / f"{task}.json").changes[0]
    assert change.difference == pytest.approx(0, abs=1e-12)
    assert change.paired == (stored.pairing is not None)


def test_stored_copies_of_rows_add_no_certainty():
    path = RELEASE / "repeated-rows.json"
    stored = Evaluation.load(path)
    own = stored.models[0].metrics["roc_auc"]
    change = evaluate(binary(20_000, seed=1), score="p", previous=path).changes[0]
    assert stored.data.copies == 3
    assert change.high - change.low == pytest.approx(np.sqrt(3) * (own.high - own.low), rel=0.03)


def test_a_run_of_the_release_is_recognised(march):
    before = sorted(Path("runs").iterdir())
    result = evaluate(RELEASE / "history/march.csv", as_of="2026-03-31", **MONTHLY)
    assert Path("runs", f"{result.run.id}.json") in before
    assert sorted(Path("runs").iterdir()) == before
    assert result.previous.source == "february-restated.csv"


def test_a_history_of_the_release_goes_on(march):
    result = evaluate(march.assign(id=march.id + 9000, y=march.y + 0.1), as_of="2026-05-31", **MONTHLY)
    assert result.gates[0].status == "pass"
    assert result.previous.as_of == "2026-04-30"
    assert [run.replaced_a_failure for run in result.history] == [False, True, False, False]


def test_the_overview_reads_a_history_of_the_release(march):
    (history,) = read_histories(["runs"])
    assert history.status == Health.OVERDUE
    assert history.usual_gap == 30
    assert history.latest.data.rows_pending == 100
    assert len(history.latest.history) == 3


def test_a_run_is_paired_by_id_with_one_of_the_release(march):
    table = march.assign(pred=march.pred + 1).sample(frac=1, random_state=0)
    result = evaluate(table, as_of="2026-04-01", **MONTHLY)
    assert result.previous.source == "march.csv"
    assert result.changes[0].paired


def test_the_rows_of_a_run_of_the_release_are_stale(march):
    result = evaluate(march.sample(frac=1, random_state=0), as_of="2026-05-31", **MONTHLY)
    assert "the rows of the run as of 2026-03-31" in headline(result)


def test_rows_that_a_run_of_the_release_had_are_missed(march):
    result = evaluate(march.sample(frac=0.9, random_state=0), as_of="2026-04-01", **MONTHLY)
    assert "rows_missing" in codes(result)


@pytest.mark.slow
@each_task
def test_a_result_renders_the_same_from_its_json_alone(task):
    result = review(task, by="region", date="day", output=["r.json", "first.html"])
    assert Evaluation.load("r.json") == result
    assert "np." not in repr(vars(result))
    cli("render", "r.json", "-o", "again.html")
    assert Path("again.html").read_bytes() == Path("first.html").read_bytes()


@pytest.mark.slow
@each_task
def test_outputs_do_not_grow_with_the_rows(task):
    sizes = (3000, 30_000) if task == "retrieval" else (5000, 300_000)  # a query has 30 rows
    for name, size in zip(("small", "large"), sizes, strict=True):
        review(task, size, output=[f"{name}.json", f"{name}.html"])
    for suffix in ("json", "html"):
        small, large = (Path(f"{name}.{suffix}").stat().st_size for name in ("small", "large"))
        assert large < 1.2 * small
        assert 1.2 * small < 400_000


@pytest.mark.parametrize("change", [{"models": "none"}, {"data": {}}, {"task": "ranking"}, {"models": []}])
def test_a_damaged_result_is_refused(change):
    Path("r.json").write_text(json.dumps(evaluate(binary(50)).to_dict() | change), encoding="utf-8")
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
