"""A Delta table is what its log says, whatever files lie in its folder."""

import datetime as dt
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from evalreport import evaluate
from tests.reading.support import notes, refusal
from tests.support import binary, values


@pytest.fixture
def current():
    write_deltalake("scores", binary(900, seed=1), partition_by="region")
    table = binary(600).assign(p=lambda rows: 1 - rows.p, key=range(600))
    write_deltalake("scores", table, mode="overwrite", schema_mode="overwrite", partition_by="region")
    DeltaTable("scores").delete("n = 3")
    return table[table.n != 3]


@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_superseded_and_deleted_rows_are_not_read(current, engine):
    result = evaluate("scores", by="region", engine=engine)
    assert result.data.rows == len(current)
    assert values(result)["brier"] == pytest.approx(values(evaluate(current))["brier"])
    assert {piece.value for piece in result.models[0].slices} == set("ABCDEF")
    assert "Version 2 of the Delta table" in notes(result)


def test_as_outcomes_and_as_a_reference(current):
    result = evaluate(current[["key", "p"]], outcomes="scores", id="key", reference="scores")
    assert result.data.rows == len(current)
    assert result.models[0].stability.psi == pytest.approx(0)


def test_a_new_version_is_a_new_run(current):
    before = evaluate("scores").run.id
    assert evaluate("scores").run.id == before
    write_deltalake("scores", current[:10].reset_index(drop=True).assign(key=range(-10, 0)), mode="append")
    assert evaluate("scores").run.id != before


@pytest.mark.parametrize("part", ["scores/region=A", "scores/*/*.parquet"])
def test_a_part_of_the_folder_is_refused(current, part):
    assert "Delta" in refusal(part)


def test_a_missing_file_is_not_a_shorter_table(current):
    Path(DeltaTable("scores").file_uris()[0]).unlink()
    assert "all its files were copied" in refusal("scores")


def test_the_last_day_of_9999_as_spark_writes_it():
    until = pa.array([dt.datetime(9999, 12, 31, tzinfo=dt.UTC)] * 40)
    table = pa.table({"y": [0, 1] * 20, "p": [0.2, 0.7] * 20, "valid_to": until})
    write_deltalake("far", table)
    pq.write_table(table, next(Path("far").glob("*.parquet")), use_deprecated_int96_timestamps=True)
    assert evaluate("far").data.rows == 40
