"""One evaluation of a Parquet file, timed after another on a small file has warmed Spark up."""

import sys
import time

import psutil
from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.sql import SparkSession

from evalreport import evaluate


def run(engine: str, path: str) -> object:
    """MLlib gives only the ROC-AUC, from its default of 1,000 bins."""
    if engine == "stream":
        return evaluate(path, engine=engine)
    frame = SparkSession.builder.getOrCreate().read.parquet(path)
    if engine == "spark":
        return evaluate(frame)
    return BinaryClassificationEvaluator(rawPredictionCol="p", labelCol="y").evaluate(frame)


def cpu_seconds() -> float:
    """Of this process, the JVM and its workers."""
    family = [psutil.Process(), *psutil.Process().children(recursive=True)]
    return float(sum(sum(member.cpu_times()[:4]) for member in family))


engine, small, large = sys.argv[1:]
run(engine, small)
start, busy = time.perf_counter(), cpu_seconds()
print(run(engine, large))
print(f"Timed: {time.perf_counter() - start} s, {cpu_seconds() - busy} s of CPU")
