import numpy as np
import pytest
from sklearn import metrics as sk

from evalreport import evaluate
from tests.support import tied, weighted


@weighted
def test_threshold_table(weight):
    table = tied()
    for row in evaluate(table, weight=weight).models[0].thresholds:
        matrix = sk.confusion_matrix(table.y, table.p > row.threshold, sample_weight=weight and table.w)
        assert (row.tn, row.fp, row.fn, row.tp) == pytest.approx(tuple(matrix.ravel()))
        odds = row.threshold / (1 - row.threshold)
        assert row.net_benefit == pytest.approx((matrix[1, 1] - matrix[0, 1] * odds) / matrix.sum())


@pytest.mark.parametrize("precision", [np.float32, np.float64])
def test_a_score_equal_to_the_threshold_is_not_flagged(precision):
    table = {"y": [0, 1, 1], "p": np.array([0.1, 0.1, 0.3], precision)}
    assert [row.tp + row.fp for row in evaluate(table, threshold=[0.1, 0.3]).models[0].thresholds] == [1, 0]


def test_the_top_takes_a_tie_at_its_boundary_in_proportion():
    top = (
        evaluate({"y": [1, 1, 0, 0, 0, 0], "p": [0.9, 0.5, 0.5, 0.5, 0.5, 0.1]}, top=[3, "50%"]).models[0].top
    )
    assert [(row.rows, row.precision) for row in top] == [(3, 0.5), (3, 0.5)]
