"""A --by column whose slices are bands of the score."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks import credit
from evalreport import Report, evaluate
from tests.support import TABLES, answer, assert_close, binary, codes, finding, sigmoid

SCALE = {"AAA": (0.002, 300, 0), "AA": (0.006, 900, 5), "A": (0.015, 2500, 38), "BBB": (0.04, 1800, 70)}


def counted(**grades):
    """Each grade is its score, its rows and its defaults."""
    rows = [
        (name, score, y, n)
        for name, (score, size, defaults) in (SCALE | grades).items()
        for y, n in ((1, defaults), (0, size - defaults))
    ]
    return pd.DataFrame(rows, columns=["rating", "p", "y", "n"])


def review(table, **options):
    return evaluate(table, **{"score": "p", "by": "rating", "count": "n"} | options)


def weak(result, model=0):
    return [piece.value for piece in result.models[model].slices if piece.weak]


def banded(rows=6000):
    table = binary(rows)
    return table.assign(rating=pd.qcut(table.p, 6, list("ZYXWVU")).astype(str), n=1)


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_grades_come_safest_first_with_jeffreys_p_value(engine):
    result = review(counted(CCC=(0.12, 400, 82)), threshold=0.03, engine=engine)
    grades = SCALE | {"CCC": (0.12, 400, 82)}
    assert [piece.value for piece in result.models[0].slices] == list(grades)
    for piece, (chance, rows, defaults) in zip(result.models[0].slices, grades.values(), strict=True):
        assert piece.p_value == pytest.approx(stats.beta.cdf(chance, defaults + 0.5, rows - defaults + 0.5))
        found = piece.mean_predicted, piece.observed_rate, piece.flagged_share
        assert found == pytest.approx((chance, defaults / rows, float(chance > 0.03)))
    assert weak(result) == ["CCC"]
    assert "20.5% positive where 12.0% was predicted" in finding(result, "weak_slice").text
    assert "Back-test of rating" in Report(result).to_markdown()


def test_counts_rows_and_the_scale_of_weights_agree():
    table = counted(CCC=(0.12, 400, 60))
    rows = table.loc[table.index.repeat(table.n)].assign(w=0.01)
    results = review(table), review(rows, count=None), review(rows, count=None, weight="w")
    first, *others = ([piece.p_value for piece in result.models[0].slices] for result in results)
    assert_close(others, [first, first])


@pytest.mark.parametrize(
    "grades, expected",
    [
        ({"AAA": (0.0001, 200, 1)}, []),  # a right grade has such a default once in 50 years
        ({"AAA": (0.0001, 200, 3)}, ["AAA"]),
        ({"CCC": (0.12, 400, 0)}, ["CCC"]),
        ({"CCC": (0.12, 4_000_000, 500_000)}, []),  # certain, and too small to matter
        ({"": (0.02, 500, 50)}, ["(missing)"]),
        ({"AA": (0.002, 900, 2), "D": (1.0, 20, 20)}, []),
    ],
)
def test_which_grades_are_weak(grades, expected):
    result = review(counted(**grades))
    assert weak(result) == expected
    assert result.models[0].slices[0].grade == 1


def test_none_found_needs_the_defaults_to_have_shown_a_fault():
    few = counted().assign(n=lambda table: table.n // 20)
    assert answer(review(few), "every group?").answer == "Cannot tell yet"
    assert answer(review(counted()), "every group?").answer == "No weakness found"


def test_defaults_that_come_in_clusters_are_less_evidence():
    table = counted(CCC=(0.12, 400, 82))
    rows = table.loc[table.index.repeat(table.n)].reset_index(drop=True)
    rows["firm"] = rows.index // 40
    assert weak(review(rows, count=None, cluster="firm")) == []


def test_weak_ranking_inside_a_grade_is_expected():
    result = review(banded())
    assert [piece.value for piece in result.models[0].slices] == list("ZYXWVU")
    assert not codes(result) & {"weak_slice", "slices_disagree", "rows_look_alike"}


def test_ranking_below_chance_inside_grades_is_not():
    rng = np.random.default_rng(0)
    band, inside = rng.integers(0, 4, 6000), rng.random(6000)
    y = rng.random(6000) < sigmoid(1.5 * band - 1.5 - 3 * inside)
    result = review({"y": y, "p": (band + inside) / 4, "rating": band}, count=None)
    assert finding(result, "slices_disagree").severity == "problem"
    assert len(weak(result)) == 4


def test_points_have_no_probability_but_must_keep_their_order():
    table = counted(CCC=(0.12, 2000, 20)).assign(p=lambda table: np.round(500 - 40 * np.log(table.p)))
    result = review(table, low_is_positive=True)
    pieces = result.models[0].slices
    assert pieces[0].value == "AAA"
    assert {piece.p_value for piece in pieces} == {None}
    assert weak(result) == ["CCC"]
    in_order = review(table[table.rating.isin(["A", "BBB", "AAA"])], low_is_positive=True)
    assert [piece.tested for piece in in_order.models[0].slices] == [True] * 3
    assert weak(in_order) == []


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.assign(rating=table.p > 0.3),
        lambda table: table.assign(p=0.3),
        lambda table: table.assign(rating=table.region),
        lambda table: table.groupby("rating").head(2),
    ],
    ids=["two bands", "a constant model", "overlap", "a few rows"],
)
def test_what_is_no_scale(change):
    pieces = review(change(banded(600))).models[0].slices
    assert {(piece.grade, piece.p_value) for piece in pieces} == {(None, None)}


def test_one_models_scale_does_not_excuse_another_model():
    table = binary(6000)
    broken = table.p.where(table.region != "C", np.roll(table.p, 1))
    table = table.assign(rule=0.3 - table.region.map(ord) / 1e4, p=broken)
    result = evaluate(table, score=["rule", "p"], by="region")
    assert [[piece.value for piece in model.slices] for model in result.models] == [list("FEDCBA")] * 2
    assert weak(result, model=1) == ["C"]
    assert "By region" in Report(result).section("slices")._repr_html_()


@pytest.mark.parametrize("task", TABLES)
def test_every_slice_has_what_was_predicted_and_observed(task):
    table = TABLES[task](600)
    piece = evaluate(table, by="region", weight="w").models[0].slices[0]
    rows = table[table.region == piece.value]
    if task == "multiclass":
        chances = rows.filter(like="prob_")
        columns = chances.max(axis=1), chances.idxmax(axis=1).str[5:] == rows.y
    else:
        columns = rows.get("p", rows.get("pred")), rows.y
    expected = [np.average(column, weights=rows.w) for column in columns]
    flagged = np.average(rows.p > 0.5, weights=rows.w) if task == "binary" else None
    assert_close([piece.mean_predicted, piece.observed_rate, piece.flagged_share], [*expected, flagged])


@pytest.mark.slow
@pytest.mark.parametrize("twist", credit.TWISTS)
def test_right_scales_seldom_raise_a_finding(twist):
    *false_alarms, found = credit.rates(credit.scale_alarms, twist, runs=60).values()
    assert max(false_alarms) < 0.1 < found
