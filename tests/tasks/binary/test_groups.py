"""Groups at the operating threshold."""

import numpy as np
import pytest
from statsmodels.stats.proportion import confint_proportions_2indep

from evalreport import InputError, Report, evaluate
from tests.support import answer, binary, codes, finding, weighted

AT = {"protected": "region", "threshold": 0.3}


def unfair(rows=6000):
    table = binary(rows)
    return table.assign(p=table.p.mask(table.region == "C", table.p / 2))


@weighted
@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_rates_and_gaps_are_those_of_pandas(weight, engine):
    table = unfair().assign(flag=lambda rows: rows.p > 0.3, w=lambda rows: rows.w if weight else 1.0)
    result = evaluate(table, weight=weight, engine=engine, **AT)
    (found,) = result.models[0].fairness

    def rate(name, among="w > 0"):
        rows = table.query(among)
        return (rows[name] * rows.w).groupby(rows.region).sum() / rows.groupby("region").w.sum()

    rates = {
        "flagged_share": rate("flag"),
        "recall": rate("flag", "y == 1"),
        "false_positive_rate": rate("flag", "y == 0"),
        "precision": rate("y", "flag"),
        "observed_rate": rate("y"),
        "mean_predicted": rate("p"),
    }
    for key, expected in rates.items():
        assert {group.value: getattr(group, key) for group in found.groups} == pytest.approx(
            expected.to_dict()
        )
    assert found.selection_ratio.value == pytest.approx(
        rates["flagged_share"].min() / rates["flagged_share"].max()
    )
    assert found.recall_gap.value == pytest.approx(np.ptp(rates["recall"]))
    assert found.false_positive_gap.value == pytest.approx(np.ptp(rates["false_positive_rate"]))
    assert f"flags {rates['flagged_share']['C']:.1%} of the rows in “C”" in finding(result, "group_gap").text


def test_two_groups_get_newcombes_interval():
    table = unfair().assign(region=lambda rows: rows.region == "C")
    gap = evaluate(table, **AT).models[0].fairness[0].recall_gap
    counts = (table.p[table.y == 1] > 0.3).groupby(table.region).agg(["sum", "size"]).to_numpy().ravel()
    assert (gap.low, gap.high) == pytest.approx(
        confint_proportions_2indep(*counts, method="newcomb"), abs=1e-4
    )


@pytest.mark.parametrize("rows, said", [(400, "Cannot tell yet"), (30_000, "No large gap")])
def test_a_fair_file(rows, said):
    result = evaluate(binary(rows), **AT)
    assert "group_gap" not in codes(result)
    assert answer(result, "groups").answer == said


def test_a_tiny_group_shows_no_figures_and_a_small_one_takes_no_blame():
    table = unfair()
    table.loc[:1, "region"] = "tiny"
    table.loc[table.p.nsmallest(6).index, "region"] = "small"
    result = evaluate(table, **AT)
    tiny = next(group for group in result.models[0].fairness[0].groups if group.value == "tiny")
    assert tiny.rows == 2
    assert tiny.flagged_share is None
    assert tiny.observed_rate is None
    assert "“small”" not in finding(result, "group_gap").text
    assert "too few rows" in Report(result).section("groups")._repr_html_()


def test_groups_that_are_a_few_clusters_prove_nothing():
    assert "group_gap" not in codes(evaluate(unfair(), cluster="region", **AT))


def test_a_gate_holds_for_every_column_and_every_model():
    table = unfair(12_000).assign(fair=binary(12_000).p)
    options = AT | {"protected": ["n", "region"], "score": ["fair", "p"]}
    gates = evaluate(table, gate=["selection_ratio >= 0.8", "recall_gap.low < 0.05"], **options).gates
    assert [gate.status for gate in gates] == ["pass", "fail", "pass", "fail"]
    assert "by region" in gates[1].reason


def test_flagging_nobody_is_not_fairness():
    (gate,) = evaluate(unfair(), protected="region", threshold=1, gate="recall_gap < 0.1").gates
    assert gate.status == "undefined"


def test_against_the_previous_run():
    evaluate(binary(6000), output="then.json", **AT)
    (gate,) = evaluate(unfair(), previous="then.json", gate="recall_gap <= previous + 0.05", **AT).gates
    assert gate.status == "fail"


@pytest.mark.parametrize(
    "rule, options, message",
    [
        ("selection_ratio >= 0.8", {}, "Add --protected"),
        ("recall_gap < baseline", AT, "has no baseline"),
        ("recall_gap not worse than previous", AT, "has no baseline"),
    ],
)
def test_refusals(rule, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(binary(100), gate=rule, **options)


def test_the_share_flagged_counts_the_rows_that_got_no_outcome():
    table = unfair().assign(key=range(6000))
    let_through = table[(table.p <= 0.3) | (table.key % 20 == 0)][["key", "y"]]
    result = evaluate(table[["key", "p", "region"]], outcomes=let_through, id="key", **AT)
    assert (
        result.models[0].fairness[0].selection_ratio
        == evaluate(table, **AT).models[0].fairness[0].selection_ratio
    )


@pytest.mark.slow
def test_no_group_is_hidden_in_a_pool():
    table = binary(6000).assign(region=lambda rows: [f"S{at % 30}" for at in rows.index])[:-1]
    table = table.assign(p=table.p.mask(table.region == "S29", 0.01))
    (gate,) = evaluate(table, gate="selection_ratio >= 0.5", output="r.html", **AT).gates
    assert gate.status == "fail"
    assert gate.observed == 0
    with pytest.raises(InputError, match="over 100 groups"):
        evaluate(table.assign(region=[f"S{at % 150}" for at in table.index]), **AT)


def test_a_column_without_a_ratio_does_not_hide_that_of_another():
    table = binary(1500).assign(half=["x", "y"] * 750, lopsided=["rare"] * 4 + ["usual"] * 1496)
    result = evaluate(table, score="p", protected=["lopsided", "half"])
    assert result.models[0].fairness[0].selection_ratio.value is None
    assert "by half" in answer(result, "alike").evidence


def test_a_gap_is_not_held_against_that_of_a_run_with_another_threshold():
    options = {"score": "p", "protected": "region", "history": "h", "gate": "recall_gap <= previous + 0.01"}
    evaluate(binary(4000), threshold=0.3, **options)
    (gate,) = evaluate(binary(4000, seed=1), threshold=0.05, **options).gates
    assert gate.status == "undefined"
    assert "another rule" in gate.reason
