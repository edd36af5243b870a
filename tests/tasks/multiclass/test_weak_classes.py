import numpy as np

from evalreport import evaluate
from tests.support import binary, codes, finding, multiclass


def test_two_swapped_columns_are_a_problem():
    table = multiclass(4000).rename(columns={"prob_bird": "prob_cat", "prob_cat": "prob_bird"})
    result = evaluate(table, gate="no problems")
    assert "pick those rows out better" in finding(result, "weak_class").text
    assert result.gates[0].status == "fail"


def test_a_class_that_is_well_ranked_but_seldom_the_likeliest_is_a_warning():
    table = multiclass(4000).assign(prob_bird=lambda t: t.prob_bird / 12)
    chances = table.filter(like="prob_")
    table[chances.columns] = chances.div(chances.sum(axis=1), axis=0)
    found = finding(evaluate(table), "weak_class")
    assert found.severity == "warning"
    assert "“bird”" in found.text


def test_a_class_that_is_never_told_from_the_others_is_a_problem():
    table = multiclass(4000)
    said = table.y.mask(table.y == "bird", "fish")
    assert finding(evaluate({"y": table.y, "pred": said}), "weak_class").severity == "problem"


def test_a_sound_model_has_no_weak_class():
    assert "weak_class" not in codes(evaluate(multiclass(4000)))


def test_a_class_of_under_thirty_rows_is_not_judged():
    y = np.repeat(["a", "b", "c"], [500, 500, 20])
    assert "weak_class" not in codes(evaluate({"y": y, "pred": np.where(y == "c", "a", y)}))


def test_a_binary_model_is_blamed_for_its_labels_and_not_for_a_threshold():
    table = binary(4000)
    assert "weak_class" in codes(evaluate({"y": table.y, "pred": (table.p > 0.8) * 1}))
    assert "weak_class" not in codes(evaluate(table, threshold=0.8))
