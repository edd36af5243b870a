"""The stream and Spark engines, held to the memory engine."""

import os
import pty
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from evalreport import Evaluation, InputError, Report, evaluate
from evalreport.engines import folding, memory
from evalreport.sources import delimited, tables
from tests.support import TABLES, binary, cli, multiclass, need_spark, run, sigmoid

REVIEWS = {
    "binary": {"score": ["p", "other"], "cost": 1, "value": 4},
    "multiclass": {},
    "regression": {"prediction": ["pred", "other"]},
}
SIDES = {"by": ["region"], "date": "day", "weight": "w"}
RANKING = ("roc_auc", "average_precision", "calibration_slope", "calibration_intercept")


def assert_agree(found, exact):
    assert (found.data.rows, found.data.classes) == (exact.data.rows, exact.data.classes)
    for name in ("metrics", "slices", "periods", "comparisons"):
        got, want = found.table(name), exact.table(name)
        if len(want):
            column = "difference" if name == "comparisons" else "value"
            tolerance = np.where(want.metric.isin(RANKING), 1e-4, 1e-9 * np.maximum(want[column].abs(), 1))
            assert ((got[column] - want[column]).abs() <= tolerance).all(), name
            np.testing.assert_allclose(got.high - got.low, want.high - want.low, rtol=0.02)
    for got, want in zip(found.models, exact.models, strict=True):
        counts = [[(row.tp, row.fp) for row in model.thresholds] for model in (got, want)]
        np.testing.assert_allclose(*counts, rtol=1e-12 if "weight" in exact.run.options else 0)
        ends = [np.cumsum([row.rows for row in model.calibration]) for model in (got, want)]
        np.testing.assert_allclose(*ends, atol=exact.data.rows / 1000)
        np.testing.assert_allclose(*([row.recall for row in model.top] for model in (got, want)), atol=0.002)
        np.testing.assert_allclose(
            *([q.within for q in model.error_quantiles] for model in (got, want)), rtol=0.005
        )
        bound = found.run.error_bounds["roc_auc"] + 1e-12
        if "roc_auc" in want.metrics:
            assert abs(got.metrics["roc_auc"].value - want.metrics["roc_auc"].value) <= bound <= 1.01e-4


@pytest.mark.parametrize("task", TABLES)
@pytest.mark.parametrize("sides", [SIDES, {"cluster": "day", "count": "n"}], ids=["slices", "clusters"])
def test_stream(task, sides, monkeypatch):
    table, options = TABLES[task](200_000), REVIEWS[task] | sides
    exact = evaluate(table, **options)
    table.to_parquet("p.parquet")
    found = evaluate("p.parquet", engine="stream", **options)
    assert_agree(found, exact)
    assert "pooled close values" in Report(found).section("method")._repr_html_()

    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1 << 20)
    table.sort_values(table.columns[1]).to_csv("sorted.csv", index=False)
    assert_agree(evaluate("sorted.csv", engine="stream", **options), exact)


@pytest.mark.parametrize("spread", [1e-2, 1e-7])
def test_crowded_scores(spread):
    table = binary(400_000)
    table["p"] = sigmoid(-2 + spread * (table.p - 0.5))
    table.loc[:20_000, "p"] = np.geomspace(1e-200, 1, 20_001)
    assert_agree(evaluate(table, engine="stream"), evaluate(table))


def test_with_few_distinct_scores_nothing_is_approximate(monkeypatch):
    monkeypatch.setattr(tables, "BATCH_CELLS", 1)
    table = binary(9000).round(3)
    found = evaluate(table, engine="stream")
    assert not any(found.run.error_bounds.values())
    assert found.models[0].curve == evaluate(table).models[0].curve


def test_an_input_that_would_not_fit_is_streamed(monkeypatch):
    assert memory.fits(10**5, 2)
    assert not memory.fits(10**12, 2)
    monkeypatch.setattr(memory, "fits", lambda *_: False)
    assert evaluate(binary()).run.engine == "stream"


def test_what_cannot_be_bounded_is_refused(monkeypatch):
    with pytest.raises(InputError, match="in bounded memory"):
        evaluate(multiclass(classes=list(map(str, range(30)))), date="day", period="day", engine="stream")
    monkeypatch.setattr(tables, "BATCH_CELLS", 1)
    monkeypatch.setattr(folding, "TOTAL_CLUSTER_SUMS", 1000)
    with pytest.raises(InputError, match="--cluster has too many"):
        evaluate(binary(5000).reset_index(), cluster="index", engine="stream")


def test_a_long_run_shows_progress_on_a_terminal():
    slow = (
        "import time; from evalreport.common import progress\nwith progress.bar('Reading', 9) as bar: "
        "time.sleep(1.5); bar.update()"
    )
    assert run(sys.executable, "-c", slow).stderr == ""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run([sys.executable, "-c", slow], stderr=theirs, check=True)
    os.close(theirs)
    shown = b""
    with suppress(OSError):
        while piece := os.read(ours, 1000):
            shown += piece
    os.close(ours)
    assert b"Reading" in shown


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    need_spark()
    from pyspark.sql import SparkSession

    os.environ |= {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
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


def test_spark_reads_a_path_in_the_active_session(spark, tmp_path):
    binary().to_csv("p.csv", sep=";", decimal=",", index=False)
    assert_agree(
        evaluate(tmp_path / "p.csv", engine="spark", cluster="day"), evaluate("p.csv", cluster="day")
    )
    assert spark.range(3).count() == 3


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
    Path("p.csv").write_text("y,p\n" + "1,0.9\n0,0.2\n" * 1000 + line + "\n")
    with pytest.raises(InputError, match=message):
        evaluate(tmp_path / "p.csv", engine="spark")


def test_the_command_starts_spark_from_its_own_configuration(spark, predictions):
    own = "--master local[2] --conf spark.driver.host=127.0.0.1 --conf spark.ui.enabled=false pyspark-shell"
    done = cli("build", predictions, "--engine", "spark", "-o", "r.json", env={"PYSPARK_SUBMIT_ARGS": own})
    assert done.returncode == 0, done.stderr
    assert_agree(Evaluation.load("r.json"), evaluate(predictions))
