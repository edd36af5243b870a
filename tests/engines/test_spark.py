"""The Spark engine, held to the memory engine."""

import os
import sys
from pathlib import Path

import pytest

from evalreport import Evaluation, InputError, evaluate
from tests.engines.support import REVIEWS, SIDES, assert_agree
from tests.support import TABLES, binary, cli, need_spark

pytestmark = pytest.mark.slow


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
