"""MLlib's ROC-AUC of a Parquet file, with its default of 1,000 bins."""

import sys

from pyspark.ml.evaluation import BinaryClassificationEvaluator
from pyspark.sql import SparkSession

frame = SparkSession.builder.getOrCreate().read.parquet(sys.argv[1])
print(BinaryClassificationEvaluator(rawPredictionCol="p", labelCol="y").evaluate(frame))
