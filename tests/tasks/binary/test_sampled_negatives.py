"""--negative-rate: a file that kept only some of its negatives."""

import numpy as np
import pytest

from evalreport import InputError, evaluate
from tests.support import assert_close, binary, codes, finding, first_screen, regression


def sampled(table, rate):
    return table[(table.y == 1) | (np.random.default_rng(1).random(len(table)) < rate)]


@pytest.mark.parametrize("sides", [{}, {"weight": "w", "count": "n", "cluster": "day", "engine": "stream"}])
def test_it_is_a_weight_on_the_negatives(sides):
    table = binary(600)
    table["by_hand"] = np.where(table.y, 1, 4) * (table.w if sides else 1)
    options = {"score": ["p", "other"], "by": "region", **sides}
    found = evaluate(table, negative_rate=0.25, **options).to_dict()
    expected = evaluate(table, **options | {"weight": "by_hand"}).to_dict()
    for key in ("models", "comparisons"):
        assert_close(found[key], expected[key])


def test_the_figures_are_those_of_the_rows_before_sampling():
    table = binary(20_000)
    whole, kept = evaluate(table, score="p"), sampled(table, 0.1)
    result = evaluate(kept, score="p", negative_rate=0.1)
    for key in ("precision", "log_loss", "observed_expected"):
        measure = result.models[0].metrics[key]
        assert measure.low < whole.models[0].metrics[key].value < measure.high
    assert "miscalibrated" not in codes(result)
    assert "--negative-rate" in finding(evaluate(kept, score="p"), "miscalibrated").next_step
    assert result.data.rows == len(kept)
    assert "by weight" in first_screen(result)
    assert any("before that sampling" in note for note in result.data.notes)


def test_the_negatives_are_the_class_that_is_not_positive():
    table = {"y": ["a", "b", "b"], "p": [0.9, 0.2, 0.1]}
    assert evaluate(table, positive="a", negative_rate=0.5).data.class_weights == (4, 1)


@pytest.mark.parametrize(
    "make, rate, message",
    [(binary, 0, "a share above 0"), (binary, 10, "such as 0.1"), (regression, 0.1, "applies to binary")],
)
def test_bad_rates(make, rate, message):
    with pytest.raises(InputError, match=message):
        evaluate(make(50), negative_rate=rate)
