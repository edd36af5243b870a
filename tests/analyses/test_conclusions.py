"""Better, worse, the same, or unclear."""

import numpy as np
import pytest

from evalreport import InputError, Report, evaluate
from tests.support import answer, binary, blurred, difference, regression

TWO = {"score": ["p", "other"]}


def twins(rows, blur, seed=0):
    table = binary(rows, seed)
    return table.assign(other=blurred(table, blur, seed + 1000).p)


def test_a_real_but_tiny_difference_is_the_same():
    result = evaluate(twins(60_000, 0.1), **TWO)
    found = difference(result, "roc_auc")
    assert found.verdict == "worse"
    assert found.conclusion == "same"
    assert found.margin == 0.005
    assert found.rows_needed is None
    assert "are the same to within 0.005" in repr(Report(result).section("comparison"))
    assert answer(result, "better than “p”", model=1).answer == "No, the same"
    assert (
        difference(evaluate(twins(60_000, 0.1), margin="roc_auc=0.0001", **TWO), "roc_auc").conclusion
        == "worse"
    )


def test_margins_in_units_are_a_share_of_the_reference():
    models = {"prediction": ["pred", "other"]}
    for given, share in ((None, 0.01), ("MAE = 40%", 0.4)):
        found = difference(evaluate(regression(), margin=given, **models), "mae")
        assert found.margin == pytest.approx(share * found.reference_value)
    assert found.conclusion == "same"


def test_twice_the_errors_on_rare_events_is_not_the_same():
    rng = np.random.default_rng(0)
    y = rng.random(200_000) < 0.002
    table = {"y": y, "p": np.where(y, 0.4, 0.002), "other": np.full(len(y), 0.002)}
    found = difference(evaluate(table, **TWO), "brier")
    assert found.high < 0.005
    assert found.conclusion == "worse"


@pytest.mark.parametrize(
    "margin, message",
    [("auc=0.1", "Did you mean 'roc_auc'"), ("roc_auc", "METRIC=N"), ("roc_auc=5", "any difference")],
)
def test_bad_margins(margin, message):
    with pytest.raises(InputError, match=message):
        evaluate(binary(50), margin=margin)


def test_the_rows_needed_follow_from_the_interval():
    found = difference(evaluate(twins(400, 0.2, seed=1), margin="roc_auc=0", **TWO), "roc_auc")
    error = (found.high - found.low) / 2 / 1.96
    assert found.conclusion == "unclear"
    assert found.rows_needed == pytest.approx(400 * (2.8 * error / found.difference) ** 2, rel=0.1)
    wide = difference(evaluate(twins(400, 0.2, seed=1), margin="roc_auc=0.015", **TWO), "roc_auc")
    assert wide.rows_needed == pytest.approx(
        400 * (3.24 * error / (0.015 - abs(found.difference))) ** 2, rel=0.1
    )


def test_a_verdict_that_one_of_many_challengers_could_get_by_luck_is_no_conclusion():
    table = twins(400, 0.4)
    alone = difference(evaluate(table, **TWO), "roc_auc")
    assert alone.conclusion == "worse"
    assert 0.01 < alone.p_value < 0.05
    copies = {f"m{at}": table.p for at in range(4)}
    among_five = difference(evaluate(table.assign(**copies), score=["p", "other", *copies]), "roc_auc")
    assert among_five.verdict == "worse"
    assert among_five.conclusion == "unclear"
