"""A history only grows: failures stay on record, and an acceptance is a record of its own."""

from pathlib import Path

import pytest

from evalreport import InputError, Report, evaluate
from evalreport.review.portfolio import Health, accept, read_histories
from tests.support import binary, blurred

GATE = "roc_auc not worse than previous by 0.02"


def month(number, noise=0, rows=4000, **options):
    table = blurred(binary(rows, number), noise)
    return evaluate(table, history="h", as_of=f"2026-{number:02}-28", **{"gate": GATE} | options)


def statuses(result):
    return [gate.status for gate in result.gates]


def files():
    return {path: path.read_bytes() for path in Path("h").rglob("*.json")}


@pytest.fixture
def drop():
    """Three sound months, and a fourth that fails."""
    for number in (1, 2, 3):
        month(number)
    assert statuses(month(4, 2)) == ["fail"]


def test_an_accepted_run_is_the_reference_and_the_new_start(drop):
    before = files()
    accept("h", "Risk committee", "Minute 7")
    assert before.items() < files().items()
    assert read_histories(["h"])[0].failing_since is None
    may, june = month(5, 2), month(6, 2)
    assert statuses(may) == statuses(june) == ["pass"]
    assert (may.previous.role, may.previous.passed) == ("accepted", False)
    assert [change.runs for change in june.since_start] == [("2026-04-28",)]
    text = Report(june).to_markdown("history")
    assert "Risk committee" in text
    assert "Minute 7" in text


def test_a_further_drop_after_an_acceptance_fails(drop):
    accept("h", "Risk committee", "Minute 7")
    assert statuses(month(5, 8)) == ["fail"]


def test_an_acceptance_does_not_cover_a_rule_that_is_broken_later(drop):
    accept("h", "Risk committee", "Minute 7")
    month(4, 2, gate="roc_auc > 0.99")
    assert read_histories(["h"])[0].status == Health.FAILING


@pytest.mark.parametrize(
    "rerun",
    [
        {"gate": "roc_auc > 0.5"},
        {"gate": None},
        {"previous": "low.json"},
        {"previous": "low.json", "bins": 5},
    ],
    ids=["a looser gate", "no gate", "a pinned result", "a pinned result and other options"],
)
def test_no_rerun_turns_a_failed_run_into_a_passed_one(drop, rerun):
    evaluate(blurred(binary(4000, 4), 2), output="low.json")
    again = month(4, 2, **rerun)
    assert "fail" not in statuses(again)
    assert "failed_before" in {finding.code for finding in again.findings}
    may = month(5, 2)
    assert statuses(may) == ["fail"]
    assert may.history[-1].passed is False


def test_a_rerun_that_fails_a_stricter_gate_is_recorded():
    month(1, gate="roc_auc > 0.5")
    month(1, gate="roc_auc > 0.99")
    (january,) = month(2).history
    assert january.passed is False
    assert "roc_auc > 0.99" in january.failures[0]


def test_a_data_check_that_is_allowed_on_a_rerun_leaves_a_trace():
    month(1)
    assert statuses(month(2, rows=1500)) == ["undefined"]
    with pytest.raises(InputError, match="failed a data check"):
        accept("h", "Risk committee", "Minute 7")
    assert statuses(month(2, rows=1500, allow="volume_dropped")) == ["pass"]
    february = month(3).history[-1]
    assert february.passed
    assert "1,500" in february.failures[0]


def test_what_cannot_be_accepted_is_refused():
    with pytest.raises(InputError, match="no folder h"):
        accept("h", "A", "B")
    month(1)
    with pytest.raises(InputError, match="nothing to accept"):
        accept("h", "A", "B")
    month(2, 3)
    with pytest.raises(InputError, match="who gave it and why"):
        accept("h", "A", " ")
    accept("h", "A", "B")
    with pytest.raises(InputError, match="already accepted by “A”"):
        accept("h", "C", "D")


def test_a_damaged_acceptance_accepts_nothing(drop):
    accept("h", "Risk committee", "Minute 7")
    next(Path("h/accepted").iterdir()).write_text("{", "utf-8")
    may = month(5, 2)
    assert statuses(may) == ["fail"]
    assert "history_unusable" in {finding.code for finding in may.findings}


@pytest.mark.parametrize("recut", [{"window": "3m"}, {"window": "1m", "where": "region != A"}])
def test_other_rows_of_the_same_file_do_not_clear_its_failure(recut):
    table = binary(9000)
    is_broken = (table.day >= "2024-03-01") & (table.region == "A")
    table.assign(p=table.p.where(~is_broken, 1 - table.p)).to_csv("p.csv", index=False)
    options = {"date": "day", "as_of": "2024-03-31", "history": "h", "gate": "roc_auc > 0.7"}
    assert statuses(evaluate("p.csv", window="1m", **options)) == ["fail"]
    assert statuses(evaluate("p.csv", **options, **recut)) == ["pass"]
    assert read_histories(["h"])[0].status == Health.FAILING
