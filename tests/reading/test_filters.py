"""--where, held to pandas."""

import numpy as np
import pandas as pd
import pytest

from evalreport import evaluate
from tests.reading.support import notes, refusal
from tests.support import binary, values


@pytest.fixture
def table():
    rows = np.arange(1200)
    table = binary(1200).assign(
        key=rows, amount=rows * 2.5, code=np.array(["007", "7", ""])[rows % 3], flag=rows % 2 == 0
    )
    table["home town"] = np.array(["New York", "O'Hare", "a; drop table t"])[rows % 3]
    table.to_csv("p.csv", index=False)
    table.to_parquet("p.parquet")
    return table


@pytest.mark.parametrize("path, engine", [("p.csv", "memory"), ("p.parquet", "stream")])
@pytest.mark.parametrize(
    "rules, query",
    [
        (["region == a"], "region == 'A'"),
        (["region != A", "region<=C"], "region in ('B', 'C')"),
        (["amount > 900"], "amount > 900"),
        (["n == 2.0"], "n == 2"),
        (["code == 007"], "code == '007'"),
        (["code != ''"], "code != ''"),
        (["flag == true"], "flag"),
        (["day >= 2024-03-15"], "day >= '2024-03-15'"),
        (["day == 2024-02"], "'2024-02' < day < '2024-03'"),
        (["day <= 2024-02"], "day < '2024-03'"),
        (["home town == O'Hare"], "key % 3 == 1"),
        (["home town == a; drop table t"], "key % 3 == 2"),
    ],
)
def test_the_rows_that_are_kept(table, path, engine, rules, query):
    kept = table.query(query)
    result = evaluate(path, where=rules, engine=engine)
    data = result.data
    assert data.rows == len(kept)
    assert data.rows_filtered == 1200 - len(kept)
    assert data.rows_dropped == 0
    assert values(result)["brier"] == pytest.approx(((kept.y - kept.p) ** 2).mean())


def test_dates_are_compared_as_dates_however_the_file_writes_them(table):
    written = table.assign(day=table.day.astype("datetime64[s]").dt.strftime("%d/%m/%Y"))
    assert evaluate(written, where="day < 2024-03-01").data.rows == (table.day < "2024-03").sum()


def test_a_bad_row_that_is_left_out_does_no_harm(table):
    table = table.astype({"p": str})
    table.loc[table.region == "A", "p"] = "broken"
    assert evaluate(table, where="region != A").data.rows == (table.region != "A").sum()


@pytest.mark.parametrize("side", [0, 1])
def test_a_rule_on_either_table_of_a_join(table, side):
    scores, outcomes = (table[["key", name, *["region"] * (at == side)]] for at, name in enumerate("py"))
    data = evaluate(scores, outcomes=outcomes, id="key", where="region == A").data
    kept = (table.region == "A").sum()
    assert data.rows == kept
    assert data.rows_filtered == 1200 - kept
    assert data.rows_pending == 0
    assert data.rows_unmatched == 0


def test_a_rule_that_does_nothing_is_named(table):
    assert "left none out" in notes(evaluate(table, where="region != Z"))


def test_other_rules_make_another_run(table):
    assert len({evaluate("p.csv", where=f"region == {name}").run.id for name in "AB"}) == 2


@pytest.mark.parametrize(
    "rule, message",
    [
        ("region == Z", "keeps no row of p.csv: 'region' holds 'A'"),
        ("amount > 1e9", "runs from 0 to 2997.5"),
        ("regoin == A", "'region'"),
        ("region", "COL OP VALUE"),
        ("region == A or region == B", "one comparison"),
        ("day > 01/03/2024", "Write a date as"),
        ("day > 2024-13-01", "no date 2024-13-01"),
        ("region > 5", "number"),
    ],
)
def test_refusals(table, rule, message):
    assert message in refusal("p.csv", where=rule)


def test_a_number_that_is_written_in_two_ways_may_be_two_codes():
    binary(300).assign(version=["1.1", "1.10", "1.10"] * 100).to_csv("v.csv", index=False)
    assert "Put the value in quotes" in refusal("v.csv", score="p", where="version == 1.10")
    assert evaluate("v.csv", score="p", where="version == '1.10'").data.rows == 200


@pytest.mark.parametrize("is_stored", [False, True])
def test_an_ordered_categorical_is_compared_in_its_own_order(is_stored):
    severity = pd.Categorical(["low", "medium", "high"] * 100, ["low", "medium", "high"], ordered=True)
    table = binary(300).assign(severity=severity)
    table.to_parquet("s.parquet")
    assert (
        evaluate("s.parquet" if is_stored else table, score="p", where="severity >= Medium").data.rows == 200
    )


@pytest.mark.parametrize(("pattern", "clock"), [("%F", ""), ("%F %T", " 10:00:00")])
def test_the_shorthands_of_a_date_format(pattern, clock):
    table = binary(300).assign(day=[f"2024-0{month}-15{clock}" for month in (1, 2, 3)] * 100)
    result = evaluate(table, score="p", date="day", where="day != 2024-03", date_format=pattern)
    assert result.data.rows == 200


def test_the_column_of_dates_is_compared_as_dates_though_it_holds_numbers():
    table = binary(300).assign(day=[20231215, 20240115, 20240215] * 100)
    assert evaluate(table, score="p", date="day", where="day >= 2024").data.rows == 200


@pytest.mark.parametrize("spellings", [["t", "f"], ["Yes", "No"], [1, 0]])
def test_a_flag_is_true_however_the_file_spells_it(spellings):
    table = binary(300).assign(internal=spellings * 150)
    assert evaluate(table, score="p", where="internal != true").data.rows == 150


def test_a_date_that_can_match_no_cell_is_refused():
    assert "Write a date as" in refusal(binary(300), score="p", where="day != 15/03/2024")
