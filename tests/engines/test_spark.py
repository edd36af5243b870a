"""The Spark engine, held to the memory engine."""

import os
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from deltalake import write_deltalake

from evalreport import Evaluation, InputError, evaluate
from tests.engines.support import REVIEWS, SIDES, assert_agree
from tests.support import KINDS, TABLES, assert_close, binary, cli, forecast, need_spark
from tests.tasks.retrieval.support import write_trec

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    need_spark()
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.sql.shuffle.partitions": "4",  # the default of 200 would start as many Python tasks a pass
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master("local-cluster[2,1,1024]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.mark.parametrize("task", TABLES)
def test_a_spark_dataframe(spark, task, tmp_path):
    table, options = TABLES[task](150_000), REVIEWS[task] | SIDES
    table.to_parquet("p.parquet")
    found = evaluate(spark.read.parquet(str(tmp_path / "p.parquet")).repartition(3), **options)
    assert found.run.engine == "spark"
    assert_agree(found, evaluate(table, **options))


def test_a_weighted_curve_is_pooled_by_its_rows(spark, tmp_path):
    table = binary(60)
    table.to_parquet("p.parquet")
    found = evaluate(spark.read.parquet(str(tmp_path / "p.parquet")).repartition(3), weight="w")
    assert found.models[0].curve.threshold == evaluate(table, weight="w").models[0].curve.threshold


def test_spark_reads_a_path_in_the_active_session(spark, tmp_path):
    binary().to_csv("p.csv", sep=";", decimal=",", index=False)
    assert_agree(
        evaluate(tmp_path / "p.csv", engine="spark", cluster="day"), evaluate("p.csv", cluster="day")
    )
    assert spark.range(3).count() == 3


def test_a_rating_scale_whose_low_scores_are_risky_with_sampled_negatives(spark, tmp_path):
    table = binary(6000).assign(repaid=lambda t: 1 - t.p, grade=lambda t: (t.p * 5).astype(int))
    table.to_parquet("p.parquet")
    options = {"score": "repaid", "low_is_positive": True, "negative_rate": 0.5, "by": "grade"}
    found = evaluate(spark.read.parquet(str(tmp_path / "p.parquet")).repartition(3), **options)
    exact = evaluate(table, **options)
    assert_agree(found, exact)
    p_values = [[piece.p_value for piece in result.models[0].slices] for result in (found, exact)]
    assert p_values[0] == pytest.approx(p_values[1])
    assert [piece.grade for piece in found.models[0].slices] == [1, 2, 3, 4, 5]


def test_spark_vectors(spark):
    from pyspark.ml.linalg import Vectors

    table = binary(200)
    frame = spark.createDataFrame(
        [(float(y), Vectors.dense(1 - p, p)) for y, p in zip(table.y, table.p, strict=True)],
        ["label", "probability"],
    )
    assert_agree(evaluate(frame), evaluate(table))


@pytest.mark.parametrize("line, message", [("1,high", "'high'"), ("1,0.5,7", "malformed")])
def test_spark_refuses_bad_rows(spark, tmp_path, line, message):
    Path("p.csv").write_text("y,p\n" + "1,0.9\n0,0.2\n" * 1000 + line + "\n", encoding="utf-8")
    with pytest.raises(InputError, match=message):
        evaluate(tmp_path / "p.csv", engine="spark")


def test_spark_reads_the_quotes_that_it_writes(spark, tmp_path):
    table = binary(400).assign(region=["plain"] * 300 + ['say "x", twice'] * 100)
    spark.createDataFrame(table).coalesce(1).write.csv(str(tmp_path / "out"), header=True)
    assert_agree(evaluate(tmp_path / "out", engine="spark", by="region"), evaluate(table, by="region"))


@pytest.mark.parametrize("zone", [None, "UTC"])
def test_spark_reads_times_in_nanoseconds(spark, tmp_path, zone):
    table = binary(400)
    table.assign(day=table.day.astype("datetime64[ns]").dt.tz_localize(zone)).to_parquet("p.parquet")
    assert_agree(evaluate(tmp_path / "p.parquet", engine="spark", date="day"), evaluate(table, date="day"))
    assert spark.conf.get("spark.sql.legacy.parquet.nanosAsLong") == "false"


def test_a_platform_without_a_cache(spark, monkeypatch):
    def refuse(*_):
        raise RuntimeError("[NOT_SUPPORTED_WITH_SERVERLESS] PERSIST TABLE is not supported")

    frame = spark.createDataFrame(binary(200))
    monkeypatch.setattr(type(frame), "persist", refuse)
    monkeypatch.setattr(type(frame), "unpersist", refuse)
    assert_agree(evaluate(frame), evaluate(binary(200)))


@pytest.mark.parametrize(
    "kind, log, part",
    [
        ("Delta", "_delta_log/0.json", "part.parquet"),
        ("Iceberg", "metadata/v1.metadata.json", "data/part.parquet"),
        ("Hudi", ".hoodie/hoodie.properties", "month=1/part.parquet"),
    ],
)
def test_spark_does_not_read_a_managed_table_as_loose_parts(spark, tmp_path, kind, log, part):
    for path in (Path("t", log), Path("t", part)):
        path.parent.mkdir(parents=True, exist_ok=True)
        binary(50).to_parquet(path)
    with pytest.raises(InputError, match=kind):
        evaluate(tmp_path / "t", engine="spark")


def test_spark_notices_repeated_rows(spark):
    table = binary(100).assign(row=range(100)).iloc[list(range(100)) * 2]
    assert evaluate(spark.createDataFrame(table)).data.clusters == 100


def test_the_command_starts_spark_from_its_own_configuration(spark, predictions):
    own = "--master local[2] --conf spark.driver.host=127.0.0.1 --conf spark.ui.enabled=false pyspark-shell"
    done = cli("build", predictions, "--engine", "spark", "-o", "r.json", env={"PYSPARK_SUBMIT_ARGS": own})
    assert done.returncode == 0, done.stderr
    assert_agree(Evaluation.load("r.json"), evaluate(predictions))


def test_a_join_with_a_filter_pending_rows_and_a_reference(spark):
    table = binary(6000).assign(key=range(6000))
    scores, outcomes = table[["key", "p", "region"]][200:], table[["key", "y"]][:5000].astype({"key": float})
    tables = {"source": scores, "outcomes": outcomes[::-1], "reference": binary(seed=1)}
    options = {"id": "key", "where": "region != A", "by": "region"}
    found = evaluate(**{role: spark.createDataFrame(rows) for role, rows in tables.items()}, **options)
    exact = evaluate(**tables, **options)
    assert found.run.engine == "spark"
    assert_agree(found, exact)
    for count in ("rows_pending", "rows_filtered", "rows_unmatched"):
        assert getattr(found.data, count) == getattr(exact.data, count) > 0
    got, want = found.models[0], exact.models[0]
    assert got.stability.psi == pytest.approx(want.stability.psi, abs=0.001)
    assert got.expected.positives.value == pytest.approx(want.expected.positives.value, rel=0.001)


def test_splits_of_models_in_long_format(spark, tmp_path):
    table = binary(3000).assign(key=range(3000), part=["train", "test"] * 1500)
    long = table.melt(["key", "y", "part"], ["p", "other"], "model", "score")
    long.to_parquet("p.parquet")
    options = {"id": "key", "model_column": "model", "split": "part"}
    found, exact = evaluate(tmp_path / "p.parquet", engine="spark", **options), evaluate(long, **options)
    assert_agree(found, exact)
    assert list(found.table("samples").rows) == list(exact.table("samples").rows)


def test_spark_refuses_conflicting_rows_of_an_id(spark):
    scores = spark.createDataFrame(binary(100)[["p"]].assign(key=[*range(99), 7]))
    with pytest.raises(InputError, match="the id '7'"):
        evaluate(scores, outcomes=binary(100)[["y"]].assign(key=range(100)), id="key")


def test_a_query_and_a_delta_table_go_to_spark(spark):
    table = binary(600).assign(key=range(600))
    with closing(sqlite3.connect("scores.db")) as connection:
        table.to_sql("scores", connection)
    write_deltalake("outcomes", table[["key", "y"]])
    options = {"sql": "select key, p from scores", "outcomes": "outcomes", "id": "key"}
    assert_agree(evaluate("sqlite:///scores.db", engine="spark", **options), evaluate(table))


def test_segments_targets_groups_prices_and_the_worst_rows(spark):
    table = binary(8000).assign(key=range(8000), amount=lambda rows: 30 * rows.w)
    table["p"] = table.p.mask((table.region == "B") & (table.n == 2), table.p / 4)
    options = {"explore": ["region", "n"], "protected": "region*n", "target": "recall >= 0.8", "id": "key"}
    options |= {"cost": 9, "value": "amount", "date": "day", "top": "9/week", "cluster": "day"}
    found = evaluate(spark.createDataFrame(table).repartition(3), output="spark.csv", **options)
    exact = evaluate(table, output="exact.csv", **options)
    got, want = found.to_dict()["models"][0], exact.to_dict()["models"][0]
    assert want["segments"][0]["columns"] == ["n", "region"]
    for part in ("segments", "targets", "fairness", "recalibration", "top"):
        assert_close(got[part], want[part], 1e-6, part)
    assert got["decision"]["net_value"] == pytest.approx(want["decision"]["net_value"])
    assert Path("spark.csv").read_bytes() == Path("exact.csv").read_bytes()


@pytest.mark.parametrize("kind", KINDS)
def test_each_further_kind(spark, kind, tmp_path):
    make, options = KINDS[kind]
    table = make(400 if kind == "retrieval" else 5000)
    table.to_parquet("p.parquet")
    found = evaluate(spark.read.parquet(str(tmp_path / "p.parquet")).repartition(3), **options, **SIDES)
    assert found.run.engine == "spark"
    assert_agree(found, evaluate(table, **options, **SIDES))


def test_trec_files_with_ties_and_a_filter(spark, tmp_path):
    table = KINDS["retrieval"][0]().round(1)
    write_trec(table, table.sample(frac=0.7, random_state=0))
    Path("run.txt").write_bytes(b"# a comment\n" + Path("run.txt").read_bytes())
    options = {"outcomes": tmp_path / "qrels.txt", "where": "query != q3"}
    found, exact = (evaluate(tmp_path / "run.txt", engine=name, **options) for name in ("spark", "memory"))
    assert_close(found.to_dict()["models"], exact.to_dict()["models"])
    Path("run.txt").write_text("q1 Q0 d1 1 0.5 mine\nq1 Q0 d2\n", encoding="utf-8")
    with pytest.raises(InputError, match="does not have the fields"):
        evaluate(tmp_path / "run.txt", engine="spark", **options)


def test_queries_are_dated_in_utc_whatever_the_zone_of_spark(spark):
    times = pd.to_datetime(["2024-01-31 23:30", "2024-02-01 00:30"] * 10, utc=True).repeat(3)
    table = pd.DataFrame(
        {"query": np.repeat(range(20), 3), "relevance": [1, 0, 0] * 20, "score": range(60), "at": times}
    )
    frame, zone = spark.createDataFrame(table), spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Tokyo")
    try:
        periods = evaluate(frame, query="query", date="at", period="month").models[0].periods
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)
    assert [(period.period, period.rows) for period in periods] == [("2024-01", 10), ("2024-02", 10)]


def test_a_row_for_each_level_and_the_mix_of_a_column(spark):
    wide = forecast(300)[["y", "q10", "q50", "q90", "region"]].rename_axis("site").reset_index()
    long = wide.melt(["site", "y", "region"], var_name="level", value_name="predicted")
    long["level"] = long.level.str[1:].astype(int) / 100
    options = {"quantile": "level", "id": "site", "by": "region"}
    found, exact = (
        evaluate(make(long), reference=make(long[long.region != "A"]), **options)
        for make in (spark.createDataFrame, pd.DataFrame)
    )
    assert found.models[0].metrics["pinball"].value == pytest.approx(exact.models[0].metrics["pinball"].value)
    assert found.data.stability[0].psi == pytest.approx(exact.data.stability[0].psi)
