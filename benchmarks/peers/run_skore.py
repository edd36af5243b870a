"""skore evaluates an estimator, so it gets one whose only feature is the stored score."""

import io
import sys
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from skore import EstimatorReport


class Stored(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """An estimator that repeats the stored predictions."""

    def fit(self, X: Any, y: Any) -> Self:
        """Learn nothing but the classes."""
        self.classes_ = np.array([0, 1])
        return self

    def predict_proba(self, X: Any) -> Any:
        """The stored probabilities of both classes."""
        return np.column_stack([1 - X.p, X.p])

    def predict(self, X: Any) -> Any:
        """The likelier class."""
        return (X.p.to_numpy() > 0.5).astype(int)


table = pd.read_csv(sys.argv[1])
metrics = EstimatorReport(Stored().fit(None, None), X_test=table[["p"]], y_test=table.y, pos_label=1).metrics
page = io.StringIO(metrics.summarize().frame().to_string())
page.seek(0, io.SEEK_END)
for display in (metrics.roc(), metrics.precision_recall(), metrics.confusion_matrix()):
    display.plot().savefig(page, format="svg")
Path(sys.argv[2]).write_text(page.getvalue(), encoding="utf-8")
