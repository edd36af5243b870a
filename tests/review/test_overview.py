"""One page over several histories."""

import re
from pathlib import Path

import pytest

from evalreport import Evaluation, InputError, Report, evaluate
from evalreport.review import overview, portfolio, site
from evalreport.review.portfolio import Health, read_histories
from tests.report.support import page_text
from tests.support import HOSTILE, binary, blurred, cli, pdf_text, regression

GATE = "roc_auc > 0.7"


def months(folder, *noises, **options):
    """A run for each month, whose scores are blurred by so much."""
    for month, noise in enumerate(noises, 1):
        table = blurred(binary(2000, month), noise)
        result = evaluate(table, history=folder, as_of=f"2026-{month:02}-28", **{"gate": GATE} | options)
    return result


@pytest.fixture(autouse=True)
def today(monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1775000000")  # the last day of March 2026


@pytest.fixture
def folders():
    months("sound", 0, 0)
    months("recent", 0, 0, 5)
    months("long", 0, 5, 0, 5, 5)
    months("older", 0, 5, 5)
    evaluate(regression(), history="amounts")
    Path("empty").mkdir()
    return ["sound", "amounts", "empty", "recent", "long", "older"]


def test_the_worst_come_first_with_the_start_of_their_present_failure(folders):
    assert [(found.name, found.status, found.failing_since) for found in read_histories(folders)] == [
        ("older", Health.FAILING, "2026-02-28"),
        ("recent", Health.FAILING, "2026-03-28"),
        ("long", Health.FAILING, "2026-04-28"),
        ("empty", Health.EMPTY, None),
        ("amounts", Health.UNJUDGED, None),
        ("sound", Health.PASSING, None),
    ]


def test_a_backfill_that_passes_does_not_hide_the_latest_failure():
    months("runs", 0, 5)
    evaluate(binary(2000, 7), history="runs", as_of="2025-12-28", gate=GATE)
    assert read_histories(["runs"])[0].status == Health.FAILING


def test_a_rerun_without_the_gate_does_not_clear_it():
    months("runs", 0, 1.6, gate="roc_auc > 0.75")
    evaluate(blurred(binary(2000, 2), 1.6), history="runs", as_of="2026-02-28", bins=5)
    assert read_histories(["runs"])[0].status == Health.FAILING


@pytest.mark.parametrize("month, status", [(1, Health.PASSING), (3, Health.UNREADABLE)])
def test_a_damaged_run_that_may_be_the_latest_is_no_pass(month, status):
    months("runs", 0, 0, 0)
    (path,) = (
        p
        for p in Path("runs").iterdir()
        if f'"as_of": "2026-0{month}-28",\n  "sample' in p.read_text("utf-8")
    )
    path.write_text("{")
    (history,) = read_histories(["runs"])
    assert history.status == status
    assert history.unreadable == [f"{path.name} (damaged)"]


def test_folders_of_one_name_are_told_apart_without_their_whole_path():
    months("fraud/history", 0)
    months("churn/history", 0)
    names = [found.name for found in read_histories(["fraud/history", "churn/history", "fraud/history/"])]
    assert names == ["churn/history", "fraud/history"]


def test_a_wrong_folder_is_refused():
    Path("runs/one").mkdir(parents=True)
    for folder, message in (("none", "no folder none"), ("runs", "runs/\\*")):
        with pytest.raises(InputError, match=message):
            read_histories([folder])


@pytest.mark.slow
def test_a_single_report_lists_its_runs():
    text = Report(months("runs", 0, 5, 0)).to_markdown().partition("### The runs")[2]
    assert re.findall(r"\| (2026-\d\d).*\*\*(\w+)", text) == [
        ("2026-03", "Passed"),
        ("2026-02", "Failed"),
        ("2026-01", "Passed"),
    ]


@pytest.mark.slow
def test_the_command_writes_html_and_pdf(folders):
    months("named", 0, title=" ".join(HOSTILE))
    done = cli("overview", *folders, "named", "-o", "index.html", "-o", "index.pdf")
    assert done.returncode == 0, done.stderr
    for text in (page_text("index.html"), pdf_text("index.pdf")):
        text = " ".join(text.split())
        assert "“older” has been failing since 2026-02-28" in text
        assert [name for name in HOSTILE if name not in text] == []
    assert "<script" not in Path("index.html").read_text("utf-8")
    assert cli("overview", "sound", "-o", "index.json").returncode == 2


@pytest.mark.parametrize(
    "dates, status",
    [
        (["2025-10-31", "2025-11-30", "2025-12-31"], Health.OVERDUE),
        (["2025-11-30", "2025-12-31", "2026-01-31"], Health.PASSING),
        (["2025-06-30", "2025-09-30", "2025-12-31"], Health.PASSING),
        (["2026-03-01", "2026-03-08", "2026-03-15"], Health.OVERDUE),
        (["2020-01-01"], Health.PASSING),
    ],
)
def test_a_model_is_overdue_after_twice_its_usual_gap(dates, status):
    for seed, date in enumerate(dates):
        evaluate(binary(seed=seed), history="runs", as_of=date, gate=GATE)
    assert read_histories(["runs"])[0].status == status


def test_a_failing_model_that_is_overdue_is_counted_as_both(monkeypatch):
    months("runs", 0, 5, title="Card fraud", about={"Owner": "Retail risk"})
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1795000000")
    (summary, *_) = overview.document_of(read_histories(["runs"]), "All", "2026-11-18").sections
    name, status, _, latest, score = summary.blocks[0].cells[0]
    assert summary.lead.endswith("1 failing. In all, 1 is overdue.")
    assert (name.text, name.note) == ("Card fraud", "Retail risk")
    assert "Overdue" in status.note
    assert latest.note == "263 days ago"
    assert score.trend[0] > score.trend[1]


def test_a_stored_run_has_its_history_as_it_stood():
    months("runs", 0, 5, 0)
    evaluate(binary(2000, 7), history="runs", as_of="2025-12-28", gate=GATE)
    trends = {run.data.as_of: run.history for run in map(Evaluation.load, Path("runs").glob("*.json"))}
    assert trends["2026-01-28"] == ()
    assert [(run.as_of, run.passed) for run in trends["2026-03-28"]] == [
        ("2026-01-28", True),
        ("2026-02-28", False),
    ]
    assert [run.later for run in trends["2025-12-28"]] == [True] * 3


def written(folder):
    return {path: path.stat().st_mtime_ns for path in Path(folder).rglob("*.html")}


@pytest.mark.slow
def test_a_site_links_every_report_both_ways_and_renders_each_once():
    months("Card fraud #1", 0, 5, title=" ".join(HOSTILE))
    months("churn", 0)
    site.write(["Card fraud #1", "churn"], ["site/"], None, None)
    first = written("site")
    links = {
        page.resolve(): {
            (page.parent / to).resolve() for to in re.findall(r'href="([^"#:]+)"', page.read_text("utf-8"))
        }
        for page in first
    }
    home = Path("site/index.html").resolve()
    assert len(first) == 6
    assert set().union(*links.values()) == set(links)
    assert all(home in own for page, own in links.items() if page != home)
    assert "<script" not in home.read_text("utf-8")

    months("churn", 0, 0)
    site.write(["Card fraud #1", "churn"], ["site/"], None, None)
    changed = sorted(
        path.as_posix()[:18] for path, time in written("site").items() if first.get(path) != time
    )
    assert changed == ["site/churn/2026-02", "site/churn/index.h", "site/index.html"]

    portfolio.accept("Card fraud #1", "The committee", "Minute 7")
    site.write(["Card fraud #1", "churn"], ["site/"], None, None)
    assert sum("Minute 7" in page_text(page) for page in written("site")) == 3


def test_a_row_says_what_its_warning_is():
    months("runs", 0, warn="roc_auc > 0.99")
    (summary, *_) = overview.document_of(read_histories(["runs"]), "All", "2026-03-31").sections
    assert "should be over 0.990" in summary.blocks[0].cells[0][2].text
