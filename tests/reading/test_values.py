"""Numbers, labels and dates as ledgers, spreadsheets and warehouses spell them."""

import re
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pytest

from evalreport import evaluate
from evalreport.reading.values import MARKS, parse_numbers
from tests.reading.support import refusal
from tests.support import binary, values


@pytest.mark.parametrize(
    "text, mark, value",
    [
        ("(202.09)", ".", -202.09),
        ("202.09-", ".", -202.09),
        ("($1,202.09)", ".", -1202.09),
        ("$(1,202)", ".", -1202),
        ("1.202,09-", ",", -1202.09),
        ("(202,09 €)", ",", -202.09),
        ("202,09- €", ",", -202.09),
    ],
)
def test_negative_amounts_of_ledgers(text, mark, value):
    assert parse_numbers(pa.array([text, "1"]), mark).values.tolist() == [value, 1]


@pytest.mark.parametrize("text", ["(-2)", "-2-", "(2", "2)", "(0,1)", "-", "()", "(18, 40]"])
@pytest.mark.parametrize("mark", MARKS)
def test_what_only_looks_like_a_negative_amount(text, mark):
    assert parse_numbers(pa.array([text]), mark).bad == 0


@pytest.mark.parametrize("no, yes", [("0E+00", "1E+00"), ("0E-9", "1.000000000"), ("0,00E+00", "1,00E+00")])
def test_labels_with_an_exponent(no, yes):
    result = evaluate({"y": [no, yes], "p": [0.2, 0.9]})
    assert result.data.classes == ("0", "1")
    assert values(result)["roc_auc"] == 1


def test_a_full_stop_makes_no_new_class_or_slice():
    table = {
        "y": ["cat", "dog", "eel"] * 4,
        "pred": ["Cat.", "dog.", "eel"] * 4,
        "side": ["West", "West."] * 6,
    }
    result = evaluate(table, by="side")
    assert values(result)["accuracy"] == 1
    assert result.data.classes == ("cat", "dog", "eel")
    assert [(piece.value, piece.rows) for piece in result.models[0].slices] == [("West", 12)]


def test_codes_that_look_like_exponents_stay():
    assert evaluate((["1E2", "2E1", "3E3"],) * 2).data.classes == ("1E2", "2E1", "3E3")


@pytest.mark.parametrize("error", ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!"])
def test_a_spreadsheets_error_is_missing_in_text_as_in_a_workbook(error):
    Path("p.csv").write_text(f"y,p\n1,0.9\n0,0.2\n{error},0.5\n1,{error}\n", encoding="utf-8")
    result = evaluate("p.csv")
    assert result.data.rows == 2
    assert result.data.rows_dropped == 2


def dated(pattern, days=200):
    return binary(days).assign(day=pd.date_range("2024-03-01", periods=days).strftime(pattern))


def rows_by_period(result):
    return {period.period: period.rows for period in result.models[0].periods}


@pytest.mark.parametrize("pattern", ["%y-%m-%d", "%y/%m/%d", "%y.%m.%d", "%y-%b-%d"])
@pytest.mark.parametrize("days", [10, pytest.param(200, marks=pytest.mark.slow)])
def test_a_year_that_may_come_first_is_asked_about(pattern, days):
    table = dated(pattern, days)
    offered = re.search("--date-format '(.*?)'", refusal(table, date="day"))[1]
    expected = rows_by_period(evaluate(dated("%Y-%m-%d", days), date="day"))
    assert rows_by_period(evaluate(table, date="day", date_format=offered)) == expected


@pytest.mark.parametrize("pattern", ["%d-%m-%y", "%m/%d/%y", "%d-%b-%y"])
def test_a_year_of_two_digits_comes_last(pattern):
    expected = rows_by_period(evaluate(dated("%Y-%m-%d"), date="day"))
    assert rows_by_period(evaluate(dated(pattern), date="day")) == expected


def test_the_patterns_offered_for_day_or_month_suit_the_column():
    assert "--date-format '%d.%m.%y' or '%m.%d.%y'" in refusal(dated("%d.%m.%y", 10), date="day")


@pytest.mark.parametrize("text", ["March", "03/24", "2024-15-May", "Marketing 2024"])
def test_text_that_is_no_whole_date_is_refused(text):
    assert "--date-format" in refusal({"y": [0, 1], "p": [0.2, 0.7], "day": [text] * 2}, date="day")
