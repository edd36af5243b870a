"""Column types of warehouses and libraries, and the tables and arrays that Python users hold."""

import datetime as dt
import json
from decimal import Decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

from evalreport import evaluate
from tests.reading.support import refusal
from tests.support import binary, cli, multiclass, regression, values

TABLE = binary(300)
Y, P = TABLE.y.to_numpy(), TABLE.p.to_numpy()
EXPECTED = values(evaluate(TABLE))


class OnlyAStream:
    """Offers nothing but the Arrow stream protocol, as a DuckDB relation does."""

    def __init__(self, table):
        self.table = table

    def __arrow_c_stream__(self, requested_schema=None):
        return self.table.__arrow_c_stream__(requested_schema)


@pytest.mark.parametrize(
    "source",
    [
        pa.table({"y": pa.array(map(Decimal, Y.tolist()), pa.decimal128(38, 9)), "p": P}),
        pa.table({"y": pc.run_end_encode(pa.array(Y)), "p": P}),
        pl.DataFrame({"y": Y, "p": P}).cast({"y": pl.Int128}),
        OnlyAStream(pa.table(TABLE)),
        (pl.Series(Y), pl.DataFrame({"1": P, "0": 1 - P})),
        (Y, pl.DataFrame(np.column_stack([1 - P, P]))),
        (Y, pl.DataFrame({"model": P})),
        (Y, pa.table({"1": P, "0": 1 - P})),
        (Y, {1: P, 0: 1 - P}),
    ],
)
def test_tables_and_pairs(source):
    assert values(evaluate(source)) == pytest.approx(EXPECTED)


def test_a_stream_that_is_no_table_or_breaks_off():
    def batches():
        yield from pa.table(TABLE).to_batches()
        raise OSError("connection lost")

    assert "Cannot read predictions from a ChunkedArray" in refusal(pa.chunked_array([P]))
    assert "connection lost" in refusal(pa.RecordBatchReader.from_batches(pa.table(TABLE).schema, batches()))


@pytest.mark.parametrize("table, first", [(TABLE, "p"), (regression(300), "pred")])
def test_a_dict_of_models(table, first):
    result = evaluate((table.y, {"a": table[first], "b": table.other}))
    expected = evaluate(table, prediction=[first, "other"])
    assert [model.name for model in result.models] == ["a", "b"]
    assert [values(result, at) for at in (0, 1)] == [values(expected, at) for at in (0, 1)]


def test_a_dict_of_classifiers():
    table = multiclass(300)
    chances = table.filter(like="prob_").to_numpy()
    result = evaluate((table.y, {"a": chances, "b": chances**2 / (chances**2).sum(1, keepdims=True)}))
    assert values(result) == values(evaluate(table))
    assert values(result, 1)["accuracy"] == values(result)["accuracy"]


@pytest.mark.parametrize("convert", [lambda column: column, np.asarray, list, pl.Series])
@pytest.mark.parametrize(
    "source", [(Y, P), pytest.param(TABLE, marks=pytest.mark.slow)], ids=["pair", "frame"]
)
def test_arrays_in_place_of_names(source, convert):
    table = TABLE.assign(user=np.arange(300) // 3)
    columns = {"by": "region", "date": "day", "weight": "w", "cluster": "user"}
    found = evaluate(source, **{option: convert(table[name]) for option, name in columns.items()})
    expected = evaluate(table, **columns)
    assert found.models[0].metrics == expected.models[0].metrics
    assert found.models[0].periods == expected.models[0].periods
    assert [piece.metrics for piece in found.models[0].slices] == [
        piece.metrics for piece in expected.models[0].slices
    ]


@pytest.mark.parametrize(
    "by",
    [
        ["region", "n"],
        np.array(["region", "n"]),
        [TABLE.region, "n"],
        TABLE[["region", "n"]],
        {"region": TABLE.region.to_numpy(), "n": TABLE.n.to_numpy()},
    ],
)
def test_several_slicings(by):
    assert {piece.column for piece in evaluate(TABLE, by=by).models[0].slices} == {"region", "n"}


def test_arrays_that_do_not_belong(predictions):
    assert "differ in length" in refusal((Y, P), weight=np.ones(299))
    assert "differ in length" in refusal((Y, P), by=TABLE.region[1:])
    assert "different orders" in refusal(TABLE, weight=TABLE.w.sort_values())
    assert "Did you mean 'region'" in refusal(TABLE, by=["regoin", "n"])
    assert "only beside predictions that are in memory" in refusal(predictions, weight=np.ones(600))


def with_pandas_types(frequency):
    periods = pd.to_datetime(TABLE.day).dt.to_period(frequency)
    return TABLE.assign(period=periods, band=pd.cut(TABLE.n, [0, 1, 3]))


@pytest.mark.parametrize(
    "frequency, unit", [("M", "month"), ("W", "week"), ("Q-MAR", "quarter"), ("Y", "year")]
)
def test_periods_and_intervals_in_memory(frequency, unit):
    model = evaluate(with_pandas_types(frequency), date="period", period=unit, by="band").models[0]
    assert model.periods == evaluate(TABLE, date="day", period=unit).models[0].periods
    assert {piece.value for piece in model.slices} == {"(0, 1]", "(1, 3]"}


@pytest.mark.slow
def test_periods_and_intervals_in_a_process_that_has_not_loaded_their_types():
    with_pandas_types("M").astype({"band": "interval"}).to_parquet("p.parquet")
    cli("build", "p.parquet", "--date", "period", "--by", "band", "--no-notebook", "-o", "r.json")
    model = json.loads(Path("r.json").read_text(encoding="utf-8"))["models"][0]
    assert [period["period"] for period in model["periods"]] == [f"2024-0{n}" for n in range(1, 7)]
    assert {piece["value"] for piece in model["slices"]} == {"(0, 1]", "(1, 3]"}


def test_intervals_as_classes():
    bands = pd.cut(TABLE.n, [1, 2, 3, 4], right=False)
    assert evaluate((bands, bands)).data.classes == ("[1, 2)", "[2, 3)", "[3, 4)")


def test_int96_times_beyond_the_range_of_nanoseconds():
    times = [dt.datetime(2300 + n % 2, 1, 1) for n in range(300)]
    pq.write_table(pa.table({"y": Y, "p": P, "t": times}), "p.parquet", use_deprecated_int96_timestamps=True)
    assert [period.period for period in evaluate("p.parquet", date="t").models[0].periods] == ["2300", "2301"]


def test_int128_in_a_file_is_not_called_damage():
    pl.DataFrame({"y": Y, "p": P}).cast({"y": pl.Int128}).write_parquet("p.parquet")
    assert "Int64 for Polars's Int128" in refusal("p.parquet")
