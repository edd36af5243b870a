"""Thresholds that hold a rate on new rows."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom

from evalreport import InputError, Report, evaluate
from tests.support import answer, binary, regression

RULES = ["precision >= 0.6", "recall >= 0.8", "specificity >= 0.9"]


def targets(table, rules=RULES, **options):
    return evaluate(table, target=rules, **options).models[0].targets


def test_recall_and_specificity_are_the_order_statistics_bounds():
    table = binary()
    _, recall, specificity = targets(table)
    positives, negatives = table.p[table.y == 1], table.p[table.y == 0]
    assert (positives > recall.threshold).sum() == binom.isf(0.025, len(positives), 0.8) + 1
    assert (negatives <= specificity.threshold).sum() == binom.isf(0.025, len(negatives), 0.9) + 1


@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"engine": "stream"}, {"negative_rate": 0.8}])
def test_each_threshold_gives_its_printed_figures(options):
    table = binary(5000)
    for target in targets(table, **options):
        row = evaluate(table, threshold=target.threshold, **options).models[0].thresholds[0]
        for name in ("precision", "recall", "specificity", "flagged_share"):
            assert getattr(target, name) == pytest.approx(getattr(row, name))
        rate, _, aim = target.rule.partition(" >= ")
        assert float(aim) < getattr(target, rate) < float(aim) + 0.07


def test_the_same_rows_are_flagged_where_low_is_positive():
    table = binary()
    points = targets(table.assign(p=800 - 400 * table.p), low_is_positive=True)
    assert [found.recall for found in points] == [found.recall for found in targets(table)]
    assert all(400 < found.threshold < 800 for found in points)


def test_rows_that_add_no_evidence_tighten_nothing():
    table = binary(1500).assign(key=range(1500))
    once, many = targets(table), pd.concat([table] * 8)
    for copied in (targets(many), targets(many, cluster="key")):
        assert [found.flagged_share for found in copied] == pytest.approx(
            [t.flagged_share for t in once], abs=0.02
        )
    assert targets(table, count=np.full(1500, 8))[1].recall < once[1].recall - 0.01


def test_bad_luck_at_the_very_top_does_not_end_the_search():
    table = binary(20_000)
    table.loc[table.p.nlargest(60).index, "y"] = 0
    assert targets(table)[0].recall > 0.4


@pytest.mark.parametrize(
    "table, rule, reason",
    [
        (
            binary(),
            "precision >= 0.95",
            "at least 72 independent flags, and with that many the precision is at most 0.",
        ),
        (binary(100), "recall >= 99%", "at least 368 independent positives"),
        (binary().assign(p=0.3), "recall >= 0.5", "every row is flagged"),
        (binary().assign(y=0), "recall >= 0.5", "one class"),
    ],
)
def test_not_attainable_is_an_answer(table, rule, reason):
    result = evaluate(table, target=rule, positive=1)
    (target,) = result.models[0].targets
    assert not target.attainable
    assert target.threshold is None
    assert answer(result, "hold").tone == "bad"
    assert reason in Report(result).section("targets")._repr_html_()


@pytest.mark.parametrize(
    "table, rule, message",
    [
        (binary(50), "f1 >= 0.5", "precision, recall or specificity"),
        (binary(50), "recall >= 80", "a rate under 1"),
        (binary(50), "recall <= 0.5", ">="),
        (regression(50), "recall >= 0.5", "applies to binary"),
        ({"y": [0, 1] * 9, "pred": [0, 1, 1] * 6}, "recall >= 0.5", "needs scores"),
    ],
)
def test_refusals(table, rule, message):
    with pytest.raises(InputError, match=message):
        evaluate(table, target=rule)


def test_the_threshold_of_logits_is_given_in_both_units():
    table = binary().assign(p=lambda rows: np.log(rows.p / (1 - rows.p)))
    result = evaluate(table, target="recall >= 0.8", score_kind="logit")
    printed = float(re.search(r"a score of (\S+)\)", repr(Report(result).section("targets")))[1])
    assert (table.p[table.y == 1] > printed).mean() == result.models[0].targets[0].recall


def test_a_target_over_periods_that_differ_is_not_promised():
    table = binary(8000)
    result = evaluate(
        table.assign(p=table.p.mask(table.day > "2024-05", table.p / 3)), date="day", target=RULES[1]
    )
    assert answer(result, "hold").answer.startswith("Only on average")
