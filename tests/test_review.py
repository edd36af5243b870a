"""Several models, slices, periods, costs and clusters."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evalreport import InputError, Report, evaluate
from tests.support import ROOT, TABLES, assert_close, binary, cli, codes, regression, sigmoid, values


def difference(result, metric):
    return next(found for found in result.comparisons if found.metric == metric)


def test_a_challenger_is_compared_with_the_first_model():
    result = evaluate(binary(), score=["p", "other"])
    for metric in ("roc_auc", "log_loss"):
        found = difference(result, metric)
        assert (found.model, found.reference, found.verdict) == ("other", "p", "worse")
        assert found.difference == pytest.approx(values(result, 1)[metric] - values(result)[metric])
    assert difference(evaluate(regression(), prediction=["other", "pred"]), "mae").verdict == "better"


def test_equal_models_cannot_be_told_apart():
    table = binary()
    result = evaluate(table.assign(other=table.p), score=["p", "other"])
    assert {(found.difference, found.p_value) for found in result.comparisons} == {(0, 1)}
    assert "scores exactly as" in repr(Report(result).section("summary"))


def test_a_row_that_one_model_lacks_is_dropped_for_all():
    table = binary()
    table.loc[:9, "other"] = np.nan
    assert values(evaluate(table, score=["p", "other"])) == pytest.approx(values(evaluate(table[10:])))


def test_slices_pool_small_values_and_keep_blanks():
    table = binary().assign(shop=[f"s{n % 30}" if n % 50 else "" for n in range(2000)])
    slices = evaluate(table, by="shop").models[0].slices
    assert [piece.kind for piece in slices] == ["value"] * 20 + ["other", "missing"]
    assert (slices[-1].value, slices[-1].rows, sum(piece.rows for piece in slices)) == ("(missing)", 40, 2000)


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
    assert (len(others), first.kind) == (4, "range")
    assert first.rows == (table.w <= float(first.value.removeprefix("up to "))).sum()


def test_a_tiny_slice_says_so():
    table = binary()
    table.loc[:4, "region"] = "tiny"
    assert "too few rows" in Report(evaluate(table, by="region")).section("slices")._repr_html_()


@pytest.mark.parametrize(
    "unit, first, periods",
    [
        (None, "2024-01", 6),
        ("day", "2024-01-01", 182),
        ("week", "2024-W01", 26),
        ("quarter", "2024-Q1", 2),
        ("year", "2024", 1),
    ],
)
def test_period_names(unit, first, periods):
    found = evaluate(binary(), date="day", period=unit).models[0].periods
    assert (found[0].period, len(found), sum(period.rows for period in found)) == (first, periods, 2000)


@pytest.mark.parametrize(
    "write",
    [
        *(
            lambda days, form=form: days.dt.strftime(form)
            for form in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%b %Y", "%Y-%m", "%Y%m%d", "%d %B %Y")
        ),
        lambda days: days,
        lambda days: days.dt.date,
        lambda days: days.dt.strftime("%Y-%m-%dT12:00:00+02:00"),
        lambda days: (days - pd.Timestamp("1899-12-30")).dt.days,
    ],
)
def test_spellings_of_dates(write):
    table = binary(500)
    found = evaluate(table.assign(day=write(pd.to_datetime(table.day))), date="day", period="month")
    assert {p.period: p.rows for p in found.models[0].periods} == table.day.str[:7].value_counts().to_dict()


def test_dates_that_read_two_ways_need_a_format():
    table = {"y": [0, 1], "p": [0.2, 0.7], "day": ["01/02/2024", "01/03/2024"]}
    with pytest.raises(InputError, match="--date-format"):
        evaluate(table, date="day")
    periods = evaluate(table, date="day", date_format="%d/%m/%Y").models[0].periods
    assert [period.period for period in periods] == ["2024-02", "2024-03"]


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/Los_Angeles"])
def test_the_machines_time_zone_changes_nothing(zone):
    Path("p.csv").write_text("y,p,t\n1,0.9,2024-01-31T23:30:00-02:00\n0,0.1,2024-01-31T23:30:00Z\n")
    cli(
        "build",
        "p.csv",
        "--date",
        "t",
        "--period",
        "month",
        "--no-notebook",
        "-o",
        "r.json",
        env={"TZ": zone},
    )
    periods = json.loads(Path("r.json").read_text())["models"][0]["periods"]
    assert [(p["period"], p["observed_rate"]) for p in periods] == [("2024-01", 0), ("2024-02", 1)]


def test_costs_imply_the_operating_threshold_and_its_net_value():
    table = binary()
    model = evaluate(table, cost=0.3, value=1.5).models[0]
    flagged = table[table.p > 0.2]
    assert model.thresholds[0].threshold == model.decision.threshold == 0.2
    assert model.decision.net_value == pytest.approx(1.5 * flagged.y.sum() - 0.3 * len(flagged))
    assert model.decision.net_value_flag_all == pytest.approx(1.5 * table.y.sum() - 0.3 * 2000)
    assert [choice.threshold for choice in model.decision.other_costs] == [0.1, 0.4]


def test_miscalibrated_probabilities_get_a_best_observed_threshold():
    table = binary(20_000)
    result = evaluate(table.assign(p=sigmoid(np.log(table.p / (1 - table.p)) + 2)), cost=1, value=4)
    decision = result.models[0].decision
    assert decision.best_observed.threshold == pytest.approx(sigmoid(np.log(1 / 3) + 2), abs=0.07)
    assert decision.net_value < decision.cross_fitted_value < decision.best_observed.net_value
    assert "assumes calibration, which fails" in repr(Report(result).section("costs"))


def test_cross_fitting_removes_the_flattery_of_choosing_on_the_same_rows():
    rng = np.random.default_rng(0)
    useless = ({"y": rng.random(200) < 0.25, "p": rng.random(200)} for _ in range(150))
    found = [evaluate(table, cost=1, value=4).models[0].decision for table in useless]
    assert np.mean([d.best_observed.net_value for d in found]) > 12
    assert abs(np.mean([d.cross_fitted_value for d in found])) < 4


@pytest.mark.parametrize("task", TABLES)
def test_counts_reach_every_table(task):
    table = TABLES[task](900)
    options = {"by": ["region", "w"], "date": "day"} | (
        {"cost": 1, "value": 4, "score": ["p", "other"]} if task == "binary" else {}
    )
    counted = evaluate(table, count="n", **options).to_dict()
    repeated = evaluate(table.loc[table.index.repeat(table.n)], **options).to_dict()
    for part in ("data", "models", "comparisons", "findings"):
        assert_close(counted[part], repeated[part], 1e-7)


@pytest.mark.parametrize("task", TABLES)
def test_copies_inside_a_cluster_add_no_certainty_anywhere(task):
    table = TABLES[task](900)
    options = {"by": "region", "date": "day"} | ({"score": ["p", "other"]} if task == "binary" else {})
    plain = evaluate(table, **options)
    copied = evaluate(pd.concat([table.reset_index()] * 9), cluster="index", **options)
    assert copied.data.clusters == 900
    for name in ("metrics", "calibration", "slices", "periods", *["top", "comparisons"] * (task == "binary")):
        before, after = (result.table(name) for result in (plain, copied))
        assert ((after.high - after.low) / (before.high - before.low)).median() == pytest.approx(
            1, abs=0.15
        ), name


def test_the_flights_example_tells_its_story():
    result = evaluate(config=ROOT / "examples/flights.toml", output="r.md")
    assert "base_rate_shift" in codes(result)
    assert "ranking_dropped" not in codes(result)
    assert "are one cluster" in Path("r.md").read_text()
    by_rows = evaluate(ROOT / "examples/flights.csv", label="late", score=["logistic", "boosted"])
    assert [difference(r, "roc_auc").verdict for r in (by_rows, result)] == ["better", "unclear"]
