"""A cost or a value on each row, the best of all thresholds, and a volume for each period."""

import numpy as np
import pandas as pd
import pytest

from evalreport import InputError, Report, evaluate
from tests.support import answer, binary, finding, weighted

engines = pytest.mark.parametrize("engine", ["memory", "stream"])


def payments(rows=5000):
    rng = np.random.default_rng(5)
    return binary(rows).assign(amount=rng.lognormal(3.5, 1, rows).round(2), fee=rng.uniform(5, 15, rows))


@engines
@weighted
@pytest.mark.parametrize("cost", [10, "fee"])
def test_a_row_is_flagged_where_it_pays(cost, weight, engine):
    table = payments()
    result = evaluate(table, cost=cost, value="amount", weight=weight, engine=engine)
    decision, fee, w = result.models[0].decision, table.get(cost, cost), table.get(weight, 1)
    flagged, caught = table.p * table.amount > fee, w * table.amount * table.y
    assert decision.net_value == pytest.approx((flagged * (caught - w * fee)).sum())
    assert decision.net_value_flag_all == pytest.approx((caught - w * fee).sum())
    assert decision.value_recall == pytest.approx(caught[flagged].sum() / caught.sum())
    dearer = table.p * table.amount > 2 * fee
    assert decision.other_costs[1].net_value == pytest.approx((dearer * (caught - 2 * w * fee)).sum())
    assert "worth its “amount”" in Report(result).section("costs")._repr_html_()
    assert answer(result, "pay").answer == "Yes, row by row"


@pytest.mark.parametrize("value", [40, "amount"])
@pytest.mark.parametrize("kind", ["probability", "rank"])
def test_the_best_threshold_is_the_best_of_all_scores(value, kind):
    table = payments().sort_values("p", ascending=False)
    decision = evaluate(table, cost=10, value=value, score_kind=kind).models[0].decision
    gains = table.y * table.get(value, value) - 10
    assert decision.best_observed.net_value == pytest.approx(gains.cumsum().max())
    assert gains[table.p > decision.best_observed.threshold].sum() == pytest.approx(gains.cumsum().max())
    assert 0.9 < decision.cross_fitted_value / decision.best_observed.net_value < 1


def test_predicted_classes_are_valued_as_they_are():
    table = payments().assign(pred=lambda rows: (rows.p > 0.3) * 1)
    result = evaluate(table, prediction="pred", cost=10, value="amount", output="r.html")
    assert result.models[0].decision.net_value == pytest.approx(
        (table.pred * (table.y * table.amount - 10)).sum()
    )


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda rows: rows.amount * rows.y, "gives the outcome away"),
        (lambda rows: rows.amount.where(rows.y == 1), "gives the outcome away"),
        (lambda rows: rows.amount - 20, "zero or more"),
        (lambda rows: rows.region, "not a usable value"),
    ],
)
def test_values_that_cannot_be_used(change, message):
    with pytest.raises(InputError, match=message):
        evaluate(payments(500).assign(amount=change), cost=10, value="amount")


def test_a_blank_value_drops_its_row():
    table = payments(500)
    table.loc[:9, "amount"] = None
    assert evaluate(table, cost=10, value="amount").data.rows_dropped == 10


@engines
@pytest.mark.parametrize("asked, frequency", [("25/day", "D"), ("20 / Week", "W"), ("100/month", "M")])
def test_the_top_of_each_period(asked, frequency, engine, monkeypatch):
    monkeypatch.setattr("evalreport.sources.formats.reader.BATCH_CELLS", 3000)
    table = binary(5000)
    table.loc[:99, "day"] = None
    periods = pd.to_datetime(table.day).dt.to_period(frequency)
    listed = table[table.p.groupby(periods).rank(ascending=False) <= int(asked.partition("/")[0])]
    top, overall = evaluate(table, date="day", top=[asked, "5%"], engine=engine).models[0].top
    assert top.rows == pytest.approx(len(listed))
    assert top.precision == pytest.approx(listed.y.mean())
    assert top.recall == pytest.approx(listed.y.sum() / table.y.sum())
    assert top.low < top.precision < top.high
    assert overall.asked == "5%"


@pytest.mark.parametrize("options", [{}, {"count": "n"}, {"weight": "w"}])
def test_a_constant_score_is_no_richer_than_chance_in_each_day(options):
    table = binary(8000).assign(p=0.3)
    table = table[(table.y == 1) | (table.day < "2024-03") | (table.index % 5 == 0)]
    top = evaluate(table, date="day", top="10/day", **options).models[0].top[0]
    assert top.precision == pytest.approx(top.at_random)
    assert top.lift > 1.1


def test_a_volume_for_each_day_needs_dates():
    with pytest.raises(InputError, match="needs --date"):
        evaluate(binary(100), top="30/day")


def test_a_useless_model_gets_no_credit_for_the_values():
    table = payments(20_000).assign(p=lambda rows: 0.28 + rows.w / 100)
    result = evaluate(table, cost=10, value="amount")
    by_value = (table.y * table.amount - 10)[table.y.mean() * table.amount > 10].sum()
    assert result.models[0].decision.net_value_no_model == pytest.approx(by_value)
    assert answer(result, "pay").tone != "good"


def test_pending_rows_that_would_have_taken_places_on_the_list():
    table = binary().assign(key=range(2000))
    options = {"id": "key", "date": "day", "top": "3/day"}
    result = evaluate(table[["key", "p", "day"]], outcomes=table[::2][["key", "y"]], **options)
    assert "the real lists differ" in finding(result, "rows_pending").text
