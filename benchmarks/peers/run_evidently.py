"""Evidently's classification report on a file of predictions."""

import sys

import pandas as pd
from evidently import BinaryClassification, DataDefinition, Dataset, Report
from evidently.presets import ClassificationPreset

roles = DataDefinition(classification=[BinaryClassification(target="y", prediction_probas="p")])
Report([ClassificationPreset()]).run(Dataset.from_pandas(pd.read_csv(sys.argv[1]), roles)).save_html(
    sys.argv[2]
)
