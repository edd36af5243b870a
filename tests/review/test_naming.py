"""A team's own words."""

import re
from pathlib import Path

import pytest

from evalreport import Evaluation, InputError, Report, evaluate
from tests.support import EVERY_TASK, HOSTILE, binary, multiclass

NAMES = {
    "rows": "employees",
    "positives": "leavers",
    "currency": "€",
    "p": "Retention model",
    "region": "Sales area",
}


def text_of(path):
    return re.sub(r"(?s)<(style|script)>.*?</\1>|<[^>]*>", " ", Path(path).read_text("utf-8"))


def test_the_names_reach_every_part_and_the_result_keeps_the_files():
    table = binary(4000).assign(p=lambda t: t.p.mask(t.region == "C", t.p / 3))
    options = {
        "by": "region",
        "date": "day",
        "cost": 2,
        "value": 10,
        "gate": ["p: roc_auc > 0.5", "rows > 1"],
    }
    result = evaluate(
        table, score=["other", "p"], name=NAMES, output=["r.html", "r.md", "r.xml", "r.json"], **options
    )
    page = text_of("r.html")
    assert re.findall(r"\S* ?\b(?:[Rr]ows?|[Pp]ositives|region)\b ?\S*", page.partition("This run")[0]) == [
        " rows &gt;"
    ]
    assert all(words in page for words in ("4,000 employees", "An employee", "By Sales area", "costs €2"))
    assert "Sales area “C”" in Path("r.md").read_text("utf-8")
    assert "Retention model" not in re.findall(r"testcase [^>]*", Path("r.xml").read_text("utf-8"))[0]
    assert result.recommendation.model in ("p", "other")
    assert "leavers" in result.recommendation.text
    assert result.gates[0].model == "p"
    assert Report(Evaluation.load("r.json")).figure("slices:region")


@pytest.mark.parametrize("task", EVERY_TASK)
def test_every_task_counts_the_teams_things(task):
    make, options = EVERY_TASK[task]
    assert re.match(
        r"[\d,]+ widgets", Report(evaluate(make(), name="rows=widgets", **options))._document().facts
    )


def test_a_users_value_stays_as_it_is():
    table = binary(4000).assign(region=lambda t: t.region.replace({"A": "Front row", "B": "1"}))
    table["p"] = table.p.mask(table.region == "1", table.p / 3)
    page = Report(evaluate(table, by="region", name={"rows": "seats", "1": "sold"})).to_markdown()
    assert "| Front row |" in page
    assert "region “1”" in page
    assert "y is “sold”" in page


def test_classes_have_names():
    page = Report(evaluate(multiclass(), name="bird=Sparrow")).to_markdown("summary", "classes")
    assert "Sparrow" in page
    assert "bird" not in page


@pytest.mark.parametrize("text", [*HOSTILE, r"\1"])
def test_a_name_stays_text(text):
    evaluate(binary(200), name={"rows": text, "positives": text, "p": text}, output="r.html")
    assert "<script>alert" not in Path("r.html").read_text("utf-8")


def test_names_make_no_other_run():
    for names in ([], ["rows=customers"]):
        evaluate(binary(200), name=names, history="runs")
    assert len(list(Path("runs").iterdir())) == 1


@pytest.mark.parametrize(
    "names, message",
    [("regoin=Area", "Did you mean 'region'"), ("rows", "KEY=TEXT"), ("other=p", "two models 'p'")],
)
def test_refusals(names, message):
    with pytest.raises(InputError, match=message):
        evaluate(binary(100), score=["p", "other"], name=names)
