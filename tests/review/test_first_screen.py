"""What a reader sees first."""

import numpy as np
import pytest

from evalreport import Report, evaluate
from evalreport.report.document import Alerts, Questions
from tests.support import KINDS, TABLES, binary, blurred


def summary(result):
    return Report(result)._document().sections[0]


def questions(result):
    (block,) = (block for block in summary(result).blocks if isinstance(block, Questions))
    return block


def asked(result, words):
    block = questions(result)
    return next(each for each in (*block.cards, *block.rows) if words in each.question)


@pytest.mark.parametrize("name", [*TABLES, *KINDS])
def test_every_task_has_charts_and_asks_each_question_once(name):
    make, options = KINDS.get(name) or (TABLES[name], {})
    result = evaluate(make(), by="region", date="day", **options)
    block = questions(result)
    assert 2 <= len(block.cards) <= 3
    shown = [each.question for each in (*block.cards, *block.rows)]
    assert sorted(shown) == sorted({answer.question for answer in result.answers})
    assert not [found for found in result.answers if found.answer.startswith("Yes") and found.tone == "bad"]


def test_it_opens_with_what_is_known_and_says_what_the_models_share_once():
    table = binary()
    result = evaluate(table.assign(other=blurred(table, 0.25).p), score=["p", "other"])
    assert summary(result).lead.startswith("Both models beat chance, and ")
    assert [(reply.answer, reply.who) for reply in asked(result, "rank better").replies] == [("Yes", "")]


def test_answers_that_differ_name_their_models():
    result = evaluate(binary().assign(other=lambda table: table.p**1.3), score=["p", "other"])
    replies = asked(result, "probabilities be used").replies
    assert [(reply.who, reply.tone) for reply in replies] == [("p", "good"), ("other", "bad")]
    assert "But for “other”, the probabilities cannot" in summary(result).lead


def test_a_useless_model_is_not_said_to_beat_chance():
    table = binary().assign(other=np.random.default_rng(1).random(2000))
    assert "Both models beat" not in summary(evaluate(table, score=["p", "other"])).lead


def test_a_failed_gate_and_then_a_problem_come_before_anything_else():
    rules = [f"roc_auc > 0.{digit}" for digit in range(5, 10)]
    first = summary(evaluate(binary().assign(p=lambda table: 1 - table.p), gate=rules))
    assert first.tone == "bad"
    assert first.lead[:26] == "5 of 5 gates did not pass."
    assert isinstance(first.blocks[0], Alerts)
    assert [alert.label for alert in first.blocks[0].items] == [
        "Failed gate",
        "Failed gate",
        "Problem",
        "More",
    ]


def test_a_mark_is_to_scale():
    result = evaluate(binary())
    top, mark = result.models[0].top[2], asked(result, "top of the list").mark
    rate = result.data.outcome.value
    expected = [(number - rate) / (top.high - rate) for number in (top.low, top.precision, top.high)]
    (whisker,) = mark.whiskers
    assert mark.baseline == 0
    assert [whisker.low, whisker.value, whisker.high] == pytest.approx(expected)


def test_a_slice_that_is_flagged_for_calibration_shows_calibration():
    table = binary(20_000)
    table.loc[table.region == "D", "p"] *= 0.55
    chart = asked(evaluate(table, by="region"), "every slice").chart
    assert chart.x.label == "Observed/expected"
    assert chart.y.names[0] == "D"


def test_the_threshold_table_is_in_order_and_marks_the_one_in_use():
    text = Report(evaluate(binary(), threshold=[0.3, 0.5, 0.1])).to_markdown()
    rows = text.partition("### Threshold table")[2].splitlines()[5:8]
    assert [row.split(" | ")[0] for row in rows] == ["| 0.1", "| 0.3 (in use)", "| 0.5"]
