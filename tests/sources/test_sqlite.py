"""Queries, on the database that needs no server."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from sqlalchemy import Engine, event

from evalreport import InputError, evaluate
from tests.reading.support import refusal
from tests.support import TABLES, assert_close, binary, values

URL, EVERYTHING = "sqlite:///scores.db", "select * from scores"


def store(table):
    with closing(sqlite3.connect("scores.db")) as connection:
        table.to_sql("scores", connection, index=False)


@pytest.mark.parametrize("engine", ["memory", "stream"])
@pytest.mark.parametrize("task", TABLES)
def test_a_query_runs_once_and_gives_the_figures_of_its_rows(task, engine):
    table = TABLES[task]()
    store(table)
    statements = []

    def note(_connection, _cursor, statement, *_):
        statements.append(statement)

    options = {"by": "region", "date": "day", "engine": engine}
    event.listen(Engine, "before_cursor_execute", note)
    try:
        result = evaluate(URL, sql=EVERYTHING, **options)
    finally:
        event.remove(Engine, "before_cursor_execute", note)
    assert statements == [EVERYTHING]
    assert_close(result.to_dict()["models"], evaluate(table, **options).to_dict()["models"])


def test_a_column_whose_type_changes_after_the_first_batch(monkeypatch):
    monkeypatch.setattr("evalreport.sources.database.BATCH_CELLS", 800)
    store(binary(600))
    query = """select case when rowid <= 150 then null when rowid <= 300 then cast(y as text) else y end as y,
        case when rowid <= 300 then cast(p > 0.5 as integer) else p end as p from scores"""
    table = binary(600)
    table.loc[:299, "p"] = (table.p[:300] > 0.5) * 1.0
    result = evaluate(URL, sql=query)
    assert result.data.rows_dropped == 150
    assert values(result) == pytest.approx(values(evaluate(table[150:])))


def test_percent_signs_colons_and_semicolons_in_a_query_are_its_own():
    table = binary(600)
    store(table)
    query = "-- the first month; no other\nselect y, p from scores where day like '%-01-%' and ':a;' != '';"
    assert evaluate(URL, sql=query).data.rows == (table.day < "2024-02").sum()


def test_a_url_from_the_environment_and_from_a_config(monkeypatch, tmp_path):
    store(binary(200))
    Path("review.toml").write_text(f'predictions = "{URL}"\nsql = "{EVERYTHING}"', encoding="utf-8")
    monkeypatch.setenv("SCORES", URL)
    assert evaluate("env:SCORES", sql=EVERYTHING).data.rows == 200
    monkeypatch.chdir(tmp_path.parent)
    assert evaluate(config=tmp_path / "review.toml").data.rows == 200


@pytest.mark.parametrize(
    "url, query, message",
    [
        (URL, "delete from scores", "only reads"),
        (URL, "select 1; delete from scores", "one statement"),
        (URL, "with gone as (select 1) delete from scores returning y, p", "readonly"),
        (URL, "vacuum into 'copy.db'", "only reads"),
        (URL, "select * from scors", "no such table"),
        (URL, f"{EVERYTHING} where 0", "no rows"),
        (URL, None, "--sql"),
        ("scores.db", EVERYTHING, "database's URL"),
        ("sqlite:///scors.db", EVERYTHING, "no SQLite file"),
        ("env:NOT_SET_ANYWHERE", EVERYTHING, "is not set"),
        ("nosuch://user:hunter2@127.0.0.1/db", EVERYTHING, "no dialect"),
        ("postgresql://user:hunter2@x@127.0.0.1/db", EVERYTHING, "%40"),
        ("postgresql://user:hunter2@127.0.0.1/db", None, "--sql"),
    ],
)
def test_refusals_change_nothing_and_show_no_password(url, query, message):
    store(binary(200))
    before = Path("scores.db").read_bytes()
    found = refusal(url, sql=query)
    assert message in found
    assert "hunter2" not in found
    assert [path.read_bytes() for path in Path().iterdir()] == [before]


def test_a_mistyped_duckdb_path_makes_no_database():
    with pytest.raises(InputError, match=r"no DuckDB file typo.duckdb"):
        evaluate("duckdb:///typo.duckdb", sql="select 1")
    assert not Path("typo.duckdb").exists()
