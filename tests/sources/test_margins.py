"""Totals and footnotes are left out, and rows that merely resemble them are not."""

from pathlib import Path

import pandas as pd
import pytest

from evalreport import evaluate
from tests.reading.support import notes, refusal
from tests.support import multiclass, regression, values


def shops(rows):
    table = regression(rows)[["y", "pred"]].round(1)
    table.insert(0, "shop", [f"shop {n}" for n in range(rows)])
    return table


def write(table, above="", below=""):
    header, rows = table.to_csv(index=False).split("\n", 1)
    sums = f"{table.y.sum():.1f},{table.pred.sum():.1f}"
    Path("p.csv").write_text(f"{header}\n{above}{rows}{below}".replace("SUMS", sums), encoding="utf-8")


@pytest.mark.parametrize("rows", [30, pytest.param(6000, marks=pytest.mark.slow)])
@pytest.mark.parametrize(
    "above, below",
    [
        ("Total,SUMS\n", ""),
        ("All shops,SUMS\n", ""),
        ("Total,SUMS\n", "Total,SUMS\n"),
        ("", "Gesamt,SUMS\n"),
        ("", "Total,SUMS\nSource: sales system,,\n"),
        ("", "Gesamt,SUMS\n\nFigures are not yet audited\n"),
        ("", "(30 rows)\n"),
        ("", "Confidential\n"),
        ("", "Exported:,2024-03-01,\nMade by the finance team, March 2024\n"),
    ],
)
def test_totals_and_footnotes(above, below, rows):
    table = shops(rows)
    write(table, above, below)
    result = evaluate("p.csv")
    assert result.data.rows == rows
    assert result.data.rows_dropped == 0
    assert values(result) == pytest.approx(values(evaluate(table)))
    assert "left out" in notes(result)


def test_a_workbook_has_margins_too():
    table = shops(30)
    total = pd.DataFrame([["Total", table.y.sum(), table.pred.sum()]], columns=table.columns)
    pd.concat([total, table, pd.DataFrame({"shop": ["Source: sales system"]})]).to_excel(
        "p.xlsx", index=False
    )
    result = evaluate("p.xlsx")
    assert result.data.rows == 30
    assert result.data.rows_dropped == 0


@pytest.mark.parametrize("rows", [30, 6000])
@pytest.mark.parametrize("name", ["Total", "mean"])
def test_a_first_row_that_is_only_called_total_is_data(name, rows):
    write(shops(rows), above=f"{name},48.1,47.2\n")
    assert evaluate("p.csv").data.rows == rows + 1


def test_a_last_row_without_values_is_dropped_and_a_cut_one_refused():
    write(shops(30), below="new shop 31,,\n")
    assert evaluate("p.csv").data.rows_dropped == 1
    for cut in ("shop 3", "sho"):
        write(shops(30), below=cut)
        assert "truncated" in refusal("p.csv")


def test_a_word_under_a_column_of_numbers():
    Path("p.csv").write_text("y,p\n" + "1,0.9\n0,0.2\n" * 5 + "Confidential,\n", encoding="utf-8")
    assert evaluate("p.csv").data.classes == ("0", "1")


def test_the_end_of_a_quoted_value_is_no_footnote():
    Path("p.csv").write_text(
        "y,p,text\n" + "1,0.9,a\n0,0.2,b\n" * 5 + '1,0.8,"first line\nsecond line"\n', encoding="utf-8"
    )
    assert "left out" not in notes(evaluate("p.csv"))


def test_a_repeated_header_is_no_part_of_the_checks():
    table = multiclass(100)
    Path("p.csv").write_text(
        table[:50].to_csv(index=False) + table[50:].to_csv(index=False), encoding="utf-8"
    )
    assert values(evaluate("p.csv")) == pytest.approx(values(evaluate(table)))


def test_a_header_with_two_blank_names():
    Path("p.csv").write_text(",glm_prob,glm_pred,\n" + "1,0.9,1,1\n2,0.2,0,0\n" * 3, encoding="utf-8")
    assert "'glm_prob', 'glm_pred', ''. If it is a column without a name" in refusal("p.csv")


def test_two_equal_large_rows_are_no_total():
    amounts = [*[0.01] * 8, 5000, 5000]
    assert evaluate(pd.DataFrame({"y": amounts, "pred": amounts}), task="regression").data.rows == 10
