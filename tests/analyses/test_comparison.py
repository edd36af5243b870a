import numpy as np
import pytest

from evalreport import Report, evaluate
from tests.support import binary, difference, regression, values


def test_a_challenger_is_compared_with_the_first_model():
    result = evaluate(binary(), score=["p", "other"])
    for metric in ("roc_auc", "log_loss"):
        found = difference(result, metric)
        assert found.model == "other"
        assert found.reference == "p"
        assert found.verdict == "worse"
        assert found.difference == pytest.approx(values(result, 1)[metric] - values(result)[metric])
    assert difference(evaluate(regression(), prediction=["other", "pred"]), "mae").verdict == "better"


def test_equal_models_cannot_be_told_apart():
    table = binary()
    result = evaluate(table.assign(other=table.p), score=["p", "other"])
    assert {(found.difference, found.p_value) for found in result.comparisons} == {(0, 1)}
    assert "scores exactly as" in repr(Report(result).section("comparison"))


def test_a_row_that_one_model_lacks_is_dropped_for_all():
    table = binary()
    table.loc[:9, "other"] = np.nan
    assert values(evaluate(table, score=["p", "other"])) == pytest.approx(values(evaluate(table[10:])))
