"""sklearn-evaluation's report on a file of predictions."""

import sys

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn_evaluation.report import evaluate_model

table = pd.read_csv(sys.argv[1])
y, p = table.y.to_numpy(), table.p.to_numpy()
placeholder = DummyClassifier().fit([[0], [1]], [0, 1])
evaluate_model(placeholder, y, (p > 0.5).astype(int), y_score=np.column_stack([1 - p, p])).save(sys.argv[2])
