import pytest

from evalreport import evaluate
from tests.support import multiclass, values

TABLE = multiclass(classes=tuple("abcdefgh"))


def test_each_cut_off_under_the_number_of_classes():
    assert [key for key in values(evaluate(TABLE)) if "_at_" in key] == ["accuracy_at_5"]
    assert [key for key in values(evaluate(TABLE, k=[3, 8, 1])) if "_at_" in key] == [
        "accuracy_at_3",
        "accuracy_at_1",
    ]
    assert "accuracy_at_5" not in values(evaluate(multiclass()))


def test_the_baseline_names_the_commonest_classes():
    found = evaluate(TABLE).models[0].metrics["accuracy_at_5"]
    assert found.baseline == pytest.approx(TABLE.y.value_counts(normalize=True)[:5].sum())


def test_tied_classes_share_the_credit():
    flat = TABLE.assign(**dict.fromkeys(TABLE.filter(like="prob_"), 1 / 8))
    assert values(evaluate(flat))["accuracy_at_5"] == pytest.approx(5 / 8)
