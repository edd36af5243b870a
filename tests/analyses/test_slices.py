import pytest

from evalreport import Report, evaluate
from tests.support import answer, binary, codes, regression


def test_slices_pool_small_values_and_keep_blanks():
    table = binary().assign(shop=[f"s{n % 30}" if n % 50 else "" for n in range(2000)])
    slices = evaluate(table, by="shop").models[0].slices
    assert [piece.kind for piece in slices] == ["value"] * 20 + ["other", "missing"]
    assert slices[-1].value == "(missing)"
    assert slices[-1].rows == 40
    assert sum(piece.rows for piece in slices) == 2000


@pytest.mark.parametrize(
    "cells, expected",
    [
        (
            ["Zürich", "Zürich", "ZÜRICH", "Zu\u0308rich", "NA", "NULL"],
            {"Zürich": 4, "NA": 1, "(missing)": 1},
        ),
        (["10", "2", "2", "2.0", "NA", ""], {"2": 3, "10": 1, "(missing)": 2}),
        (["a", "a", "a", "A", "A", "b"], {"a": 3, "A": 2, "b": 1}),
    ],
)
def test_spellings_of_a_slice(cells, expected):
    slices = evaluate(binary(6).assign(region=cells), by="region").models[0].slices
    assert [(piece.value, piece.rows) for piece in slices] == list(expected.items())


def test_a_numeric_slice_column_is_cut_into_ranges_that_mean_what_they_say():
    table = binary()
    first, *others = evaluate(table, by="w").models[0].slices
    assert len(others) == 4
    assert first.kind == "range"
    assert first.rows == (table.w <= float(first.value.removeprefix("up to "))).sum()


def test_a_tiny_slice_says_so():
    table = binary()
    table.loc[:4, "region"] = "tiny"
    assert "too few rows" in Report(evaluate(table, by="region")).section("slices")._repr_html_()


def test_larger_amounts_are_not_a_weak_slice_but_losing_to_a_constant_is():
    table = regression(6000)
    table.loc[table.region == "A", ["y", "pred"]] *= 10
    narrow = table.region == "B"
    table.loc[narrow, "y"] = 50 + (table.y - table.pred)[narrow] / 10
    table.loc[narrow, "pred"] = 52
    assert [piece.value for piece in evaluate(table, by="region").models[0].slices if piece.weak] == ["B"]


def test_a_slice_full_of_false_alarms_is_weak_although_it_has_no_events():
    table = binary(6000)
    table.loc[table.region == "A", ["y", "p"]] = 0, 0.95
    assert [piece.value for piece in evaluate(table, by="region").models[0].slices if piece.weak] == ["A"]


@pytest.mark.parametrize("make, column", [(binary, "y"), (binary, "p"), (regression, "y")])
def test_slicing_by_the_outcome_or_the_score_finds_nothing(make, column):
    assert "weak_slice" not in codes(evaluate(make(6000), label="y", by=column))


@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_two_columns_crossed(engine):
    table = binary(6000)
    result = evaluate(table, by="region * n", gate="roc_auc > 0.6 in every region*n", engine=engine)
    expected = {
        f"{region} × {n}": rows for (region, n), rows in table.groupby(["region", "n"]).size().items()
    }
    assert {piece.value: piece.rows for piece in result.models[0].slices} == expected
    assert "18 slices" in result.gates[0].reason


def test_many_combinations_are_pooled_and_a_column_may_have_a_star():
    table = binary(6000).assign(shop=lambda rows: rows.index % 15)
    slices = evaluate(table, by="region*shop").models[0].slices
    assert len(slices) == 51
    assert slices[-1].kind == "other"
    assert sum(piece.rows for piece in slices) == 6000
    assert len(evaluate(table.assign(**{"region*shop": table.n}), by="region*shop").models[0].slices) == 3


def test_a_slice_of_a_row_or_two_has_no_figures_in_the_result_either():
    table = binary()
    table.loc[:1, "region"] = "Z"
    piece = evaluate(table, by="region", output="r.html").models[0].slices[-1]
    assert piece.value == "Z"
    assert piece.rows == 2
    assert piece.mean_predicted is None
    assert piece.observed_rate is None
    assert {measure.value for measure in piece.metrics.values()} == {None}


def test_slices_of_the_outcome_are_not_said_to_have_too_few_rows():
    table = binary(8000).assign(half=["a", "b"] * 4000)
    found = answer(evaluate(table, label="y", score="p", by=["half", "y"]), "every group")
    assert found.evidence == "No clear weakness in 2 groups by half"
