"""Several attempts at an item, errors that count as failures, and a judge that an audit corrects."""

from math import comb

import numpy as np
import pytest
from ppi_py import ppi_mean_ci, ppi_mean_pointestimate

from evalreport import InputError, Report, evaluate
from tests.support import attempts, codes, finding, judged, values

TRIES = {"grade": "old", "id": ["item", "epoch"]}
AUDITED = {"grade": "judge", "audit": "human"}


@pytest.mark.parametrize("ids", [["item", "epoch"], "item"])
def test_the_attempts_at_an_item_are_one_cluster(ids):
    table = attempts()
    result = evaluate(table, grade="old", id=ids)
    assert result.data.clusters == 150
    assert result.models[0].metrics["mean_grade"].se == pytest.approx(
        table.groupby("item").old.mean().sem(), rel=0.001
    )


@pytest.mark.parametrize("k", [1, 3])
def test_pass_at_k_counts_each_item_once(k):
    table = attempts().query("epoch < 3 + item % 3")
    chances = table.groupby("item").old.agg(
        lambda own: 1 - comb((own == 0).sum(), k) / comb(len(own), k) * 1.0
    )
    found = evaluate(table, k=k, **TRIES).models[0].metrics[f"pass_at_{k}"]
    assert found.value == pytest.approx(chances.mean())
    assert found.se == pytest.approx(chances.sem())


def test_an_item_with_too_few_attempts_leaves_pass_at_k_undefined():
    result = evaluate(attempts().query("item > 0 or epoch < 2"), k=3, gate="pass_at_3 > 0", **TRIES)
    assert result.gates[0].status == "undefined"


@pytest.mark.parametrize("error", [None, "timeout"])
def test_errors_may_count_as_failures(error):
    table = attempts()
    crashed = table.assign(old=table.old.map({0: "fail", 1: "pass"}).mask(table.epoch == 0, error))
    result = evaluate(crashed, absent_outcome="fail", **TRIES)
    assert values(result)["mean_grade"] == pytest.approx((table.old * (table.epoch > 0)).mean())
    assert result.data.rows_dropped == 0


def test_the_corrected_mean_is_that_of_ppi_python():
    table = judged(5000)
    audited, others = table.dropna(), table[table.human.isna()]
    slope = np.polyfit(audited.judge, audited.human, 1)[0]
    # Its second sample leaves the audited items out, which scales its lambda by their share.
    given = (audited.human.to_numpy(), audited.judge.to_numpy(float), others.judge.to_numpy(float))
    same_lambda = slope * len(others) / len(table)
    low, high = ppi_mean_ci(*given, alpha=0.05, lam=same_lambda)
    found = evaluate(table, **AUDITED).models[0].metrics["mean_grade"]
    assert found.value == pytest.approx(np.ravel(ppi_mean_pointestimate(*given, lam=same_lambda))[0])
    assert found.high - found.low == pytest.approx(np.ravel(high - low)[0], rel=0.02)


def test_a_lenient_judge_does_not_pass_the_gate():
    table = judged()
    result = evaluate(table, gate="mean_grade.low > 0.68", **AUDITED)
    assert values(result)["judge_grade"] == pytest.approx(table.judge.mean())
    assert values(result)["audit_agreement"] == pytest.approx(
        (table.dropna().judge == table.dropna().human).mean()
    )
    assert result.gates[0].status == "fail"
    assert codes(result) == set()


def test_an_audit_of_the_failures_is_not_random():
    table = judged().assign(human=lambda t: t.human.mask(t.judge == 0, t.truth))
    assert finding(evaluate(table, **AUDITED), "audit_not_random").severity == "problem"


def test_a_tiny_audit_corrects_nothing():
    table = judged().assign(human=lambda t: t.truth.where(t.item < 5))
    assert evaluate(table, gate="mean_grade > 0", **AUDITED).gates[0].status == "undefined"


@pytest.mark.parametrize(
    "options, message",
    [
        ({"grade": "old", "k": 3}, "--k needs --id"),
        (TRIES | {"k": 6}, "none has over 5"),
        (TRIES | {"grade": "w", "k": 3}, "pass or fail"),
        (TRIES | {"audit": "new", "k": 3}, "Give one of the two"),
        (TRIES | {"absent_outcome": "maybe"}, "is no grade"),
        ({"grade": ["old", "new"], "audit": "n"}, "pair up in order"),
        ({"grade": "old", "audit": "old"}, "both a --grade and an --audit"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(attempts(), **options)


def test_a_system_with_a_tiny_audit_is_not_compared():
    table = judged().assign(second=lambda t: t.truth, few=lambda t: t.truth.where(t.item < 5))
    result = evaluate(table, grade=["judge", "second"], audit=["human", "few"])
    assert "cannot be compared with “judge”, because under 10" in Report(result).to_markdown()
