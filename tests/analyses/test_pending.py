"""Rows whose outcome is yet to come."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from evalreport import InputError, Report, evaluate
from tests.support import binary, codes, finding, multiclass, regression, values

LATE = {"date": "day", "mature_after": "30d", "as_of": "2024-06-30"}


@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_immature_rows_are_pending_whatever_their_outcome(engine):
    table = binary(4000)
    mature = table[table.day <= "2024-05-31"]
    table.loc[(table.day > "2024-06-20"), "y"] = None
    result = evaluate(table, engine=engine, gate="roc_auc > 0.6", **LATE)
    assert result.data.rows == len(mature)
    assert result.data.rows_pending == 4000 - len(mature)
    assert result.data.rows_dropped == 0
    assert result.gates[0].status == "pass"
    assert values(result)["roc_auc"] == pytest.approx(roc_auc_score(mature.y, mature.p))
    assert result.models[0].periods[-1].period == "2024-05"


@pytest.mark.parametrize(
    "after, as_of, last_mature",
    [("4w", "2024-06-30", "2024-06-02"), ("1 month", "2024-03-31", "2024-02-29"), (10, None, "2024-06-20")],
)
def test_times_to_maturity(after, as_of, last_mature):
    table = binary()
    data = evaluate(table, date="day", mature_after=after, as_of=as_of).data
    assert data.rows == (table.day <= last_mature).sum()
    assert data.as_of == (as_of or "2024-06-30")


def test_a_mature_row_without_an_outcome_is_still_dropped():
    table = binary()
    table.loc[table.day < "2024-01-10", "y"] = None
    assert evaluate(table, gate="roc_auc > 0.6", **LATE).gates[0].status == "undefined"


@pytest.mark.parametrize(
    "options, message",
    [
        ({"mature_after": "30d"}, "needs --date"),
        ({"date": "day", "mature_after": "soon"}, "such as 30d"),
        ({"date": "day", "mature_after": "9999y"}, "Every row .* is pending"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(binary(200), **options)


def test_what_is_expected_comes_from_the_recalibrated_scores():
    table = binary(20_000)
    is_pending = table.day > "2024-05-31"
    table = table[~is_pending | (table.p > 0.2)].assign(p=lambda rows: rows.p**2)
    pending = table[table.day > "2024-05-31"]
    result = evaluate(table, **LATE)
    expected = result.models[0].expected
    assert expected.rows == len(pending)
    assert pending.p.sum() < expected.positives.low < pending.y.sum() < expected.positives.high
    assert expected.roc_auc.low < roc_auc_score(pending.y, pending.p) < expected.roc_auc.high
    assert expected.roc_auc.high < values(result)["roc_auc"]
    assert "may not hold" in finding(result, "rows_pending").text
    assert "expected, not measured" in Report(result).section("pending")._repr_html_()


def test_other_tasks_expect_their_own_figure():
    table = multiclass(6000)
    pending = table[table.day > "2024-05-31"]
    right = (pending.filter(like="prob_").idxmax(axis=1).str[5:] == pending.y).mean()
    accuracy = evaluate(table, **LATE).models[0].expected.accuracy
    assert accuracy.low < right < accuracy.high < accuracy.low + 0.1
    table = regression(6000).assign(pred=lambda rows: rows.pred + 5)
    mean = evaluate(table, **LATE).models[0].expected.mean_outcome
    assert mean.low < table[table.day > "2024-05-31"].y.mean() < mean.high < mean.low + 1


def test_too_few_known_events_defer_to_the_reference_or_say_so():
    options = {"date": "day", "mature_after": "180d"}
    assert "30 events" in evaluate(binary(), **options).models[0].expected.reason
    binary(seed=1).to_csv("then.csv", index=False)
    assert evaluate(binary(), reference="then.csv", **options).models[0].expected.calibrated_on == "then.csv"


def test_counts_are_as_good_as_repeated_rows():
    table = binary()
    counted = evaluate(table, count="n", **LATE)
    repeated = evaluate(table.loc[table.index.repeat(table.n)], **LATE)
    assert counted.data.rows_pending == repeated.data.rows_pending
    assert counted.models[0].expected.positives.high == pytest.approx(
        repeated.models[0].expected.positives.high
    )


@pytest.mark.parametrize("late_class", [0, 1])
def test_outcomes_still_arriving_are_mentioned_before_recalibrating(late_class):
    table = binary(12_000)
    is_late = (table.day > "2024-05-15") & (table.y == late_class) & (np.arange(12_000) % 3 > 0)
    table = table.assign(y=table.y.mask(is_late, 0)) if late_class else table[~is_late]
    result = evaluate(table, date="day")
    advice = [found.next_step.lower() for found in result.findings if "ecalibrat" in found.next_step]
    assert advice
    assert all(
        0 <= step.find("all in") < step.lower().find("recalibrat") < step.find("--mature-after")
        for step in advice
    )
    assert "base_rate_shift" not in codes(evaluate(table, date="day", mature_after="7w"))


def test_a_model_that_is_off_all_along_gets_no_talk_of_maturity():
    table = binary(6000).assign(p=lambda rows: rows.p**2)
    assert "--mature-after" not in finding(evaluate(table, date="day"), "miscalibrated").next_step


@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_outcomes_that_stopped_coming_pass_no_gate(engine):
    table = binary(4000).assign(key=range(4000))
    scores, options = table[["key", "p", "day"]], {"id": "key", "gate": "roc_auc > 0.6", "engine": engine}
    stalled = table[table.day < "2024-04"][["key", "y"]]
    result = evaluate(scores, outcomes=stalled, **options, **LATE)
    overdue = table.day.between("2024-04", "2024-05-31").sum()
    assert f"{overdue:,} mature rows have no outcomes" in finding(result, "outcomes_stopped").text
    assert result.gates[0].status == "undefined"
    undeclared = evaluate(scores, outcomes=stalled, date="day", **options)
    assert finding(undeclared, "outcomes_stopped").severity == "note"
    assert undeclared.gates[0].status == "pass"
    audited = evaluate(scores, outcomes=table[::10][["key", "y"]], **options, **LATE)
    assert "outcomes_stopped" not in codes(audited)
    assert audited.gates[0].status == "pass"


@pytest.mark.parametrize(
    "as_of, last_mature", [("2024-07-02", "2024-05"), ("2024-07-30", "2024-06"), (None, "2024-05")]
)
def test_a_month_matures_from_its_end(as_of, last_mature):
    table = binary().assign(day=lambda rows: rows.day.str[:7])
    data = evaluate(table, date="day", mature_after="30d", as_of=as_of).data
    assert data.rows == (table.day <= last_mature).sum()


def test_a_mistyped_date_does_not_make_every_row_mature():
    table = binary()
    table.loc[0, "day"] = "2025-06-01"
    with pytest.raises(InputError, match="2025-06-01 stands far"):
        evaluate(table, date="day", mature_after="30d")
    assert evaluate(table, **LATE).data.rows == (table.day <= "2024-05-31").sum()
