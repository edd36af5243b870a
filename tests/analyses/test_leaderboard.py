"""Many models: patterns, their ranking, and which of them the report details."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import log_loss, mean_absolute_error, roc_auc_score

from evalreport import Evaluation, InputError, Report, evaluate
from tests.report.support import page_text
from tests.support import answer, binary, blurred, first_screen, graded, multiclass, regression


def contest(rows=4000, seed=0, **noise):
    table = binary(rows, seed)
    noise = noise or {"a": 1.5, "b": 0.1, "c": 3, "d": 1, "e": 0.1, "f": 2}
    models = {
        f"p_{name}": blurred(table, size, [seed, at + 1]).p for at, (name, size) in enumerate(noise.items())
    }
    return table.drop(columns=["p", "other"]).assign(**models)


def standings(result):
    return {found.model: found for found in result.leaderboard}


@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_the_order_and_the_values_are_scikit_learns(engine):
    table = contest()
    result = evaluate(table, score="p_*", engine=engine)
    expected = {name: roc_auc_score(table.y, table[name]) for name in table.filter(like="p_")}
    assert [model.name for model in result.models] == list(expected)
    assert [found.model for found in result.leaderboard] == sorted(expected, key=expected.get, reverse=True)
    assert {name: found.value for name, found in standings(result).items()} == pytest.approx(
        expected, abs=1e-4
    )
    assert [found.rank for found in result.leaderboard] == [1, 2, 3, 4, 5, 6]
    assert {found.model for found in result.leaderboard if found.tied_with_best} == {"p_b", "p_e"}


def test_a_tie_rests_on_the_paired_difference_and_not_on_overlapping_intervals():
    result = evaluate(contest(6000, a=2, b=0, c=0.45), score="p_*")
    best, second, _ = result.leaderboard
    assert second.high > best.low and not second.tied_with_best
    pair = evaluate(contest(6000, a=2, b=0, c=0.45), score=["p_b", "p_c"]).comparisons[0]
    assert second.behind.low == pytest.approx(pair.low)
    assert second.behind.high == pytest.approx(pair.high)


def test_equal_scores_share_a_rank_and_two_models_have_no_leaderboard():
    table = contest(a=1, b=0).assign(p_c=lambda frame: frame.p_b)
    assert [found.rank for found in evaluate(table, score="p_*").leaderboard] == [1, 1, 3]
    assert evaluate(table, score=["p_a", "p_b"]).leaderboard == ()


def test_rank_by_puts_the_lowest_loss_first():
    table = contest(a=0.6, b=1).assign(p_c=lambda frame: binary(4000).p ** 3)
    assert evaluate(table, score="p_*").leaderboard[0].model == "p_c"
    result = evaluate(table, score="p_*", rank_by="log_loss")
    assert result.leaderboard[0].model == "p_a"
    assert result.leaderboard[0].value == pytest.approx(log_loss(table.y, table.p_a))
    assert "best of 3 models on log-loss" in repr(Report(result).section("leaderboard"))


@pytest.mark.slow
def test_an_own_metric_can_rank():
    table = regression().assign(pred_far=lambda frame: frame.pred + 5).rename(columns={"other": "pred_other"})
    result = evaluate(table, prediction="pred*", metric=mean_absolute_error, rank_by="mean_absolute_error")
    assert [(found.model, found.tied_with_best) for found in result.leaderboard] == [
        ("pred", True),
        ("pred_other", False),
        ("pred_far", False),
    ]


def test_graded_systems_are_ranked_too():
    table = graded().rename(columns={"old": "g_old", "new": "g_new"}).assign(g_none="fail")
    assert [found.model for found in evaluate(table, grade="g_*").leaderboard] == ["g_new", "g_old", "g_none"]


@pytest.mark.parametrize(
    "options, message",
    [
        ({"score": "q_*"}, "no free column matches"),
        ({"score": "p_*", "rank_by": "roc_au"}, "Did you mean 'roc_auc'"),
        ({"score": "p_*", "rank_by": "calibration_slope"}, "cannot judge binary models by"),
        ({"score": "p_*", "rank_by": "brier", "score_kind": "rank"}, "no model has brier"),
        ({"score": "p_*", "prediction": "y"}, "pair up in order"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(contest(300), **options)


def test_the_classes_of_one_model_are_not_taken_for_models():
    with pytest.raises(InputError, match=r"prob_\{class\}"):
        evaluate(multiclass(300), score="prob_*")
    with pytest.raises(InputError, match=r"p_\{class\}"):
        evaluate(binary(300).assign(p_0=lambda t: 1 - t.p, p_1=lambda t: t.p), score="p_*")


def test_a_pattern_leaves_other_roles_alone_and_a_named_model_is_the_reference():
    table = contest(600).rename(columns={"y": "p_true", "w": "p_weight"})
    result = evaluate(table, label="p_true", weight="p_weight", score=["p_d", "p_*"])
    assert [model.name for model in result.models] == ["p_d", "p_a", "p_b", "p_c", "p_e", "p_f"]


@pytest.mark.slow
def test_only_the_models_that_matter_are_detailed_but_no_problem_is_lost():
    table = contest().assign(p_f=lambda frame: 1 - frame.p_b)
    result = evaluate(table, score="p_*", gate="roc_auc > 0.5", output=["r.html", "r.json"])
    metrics = Report(result).section("metrics")._repr_html_()
    assert [name for name in table.filter(like="p_") if name in metrics] == ["p_a", "p_b", "p_e"]
    assert "For “p_f”" in first_screen(result) and "Did not pass" in first_screen(result)
    assert all(name in page_text("r.html") for name in table.filter(like="p_"))
    assert Evaluation.load("r.json") == result
    assert Path("r.html").stat().st_size < 400_000


@pytest.mark.slow
def test_folds_show_their_spread():
    table = contest(3000).assign(fold=np.arange(3000) % 5)
    assert any("--by fold" in note for note in evaluate(table, score="p_b").data.notes)
    result = evaluate(table, score="p_*", by="fold")
    scores = [roc_auc_score(part.y, part.p_c) for _, part in table.groupby("fold")]
    shown = " | ".join(
        f"{x:.3f}" for x in (np.mean(scores), np.std(scores, ddof=1), min(scores), max(scores))
    )
    assert f"| p_c | 5 | {shown} |" in Report(result).to_markdown()


@pytest.mark.slow
def test_the_truly_best_of_nearly_equal_models_is_seldom_called_behind():
    noise = dict.fromkeys("abcdefgh", 0.8)
    behind = [
        not standings(evaluate(contest(1000, seed, **noise), score="p_*"))["p_d"].tied_with_best
        for seed in range(100)
    ]
    assert np.mean(behind) <= 0.05


def test_praise_for_the_detailed_models_is_not_said_of_all():
    table = regression().assign(
        pred_close=lambda frame: frame.pred + 0.01, pred_far=lambda frame: frame.pred + 30
    )
    result = evaluate(table, prediction=["other", "pred", "pred_close", "pred_far"])
    assert result.models[-1].metrics["mae"].verdict == "worse"
    lead = repr(Report(result).section("metrics"))
    assert "Each of “other”, “pred” and “pred_close” beats the baseline on every metric" in lead


def test_rank_by_chooses_the_headline_of_two_models_and_of_their_history():
    table = binary(6000).assign(other=lambda t: t.p**1.5)  # the same order
    options = {"score": ["p", "other"], "rank_by": "brier", "history": "runs"}
    evaluate(table, **options)
    result = evaluate(table[:5000], **options)
    assert result.headline == "brier"
    assert answer(result, "better than “p”", model=1).tone == "bad"
    assert result.history[0].headline["p"].value == pytest.approx(((table.y - table.p) ** 2).mean())
