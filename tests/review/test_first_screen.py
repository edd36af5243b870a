"""What a reader sees first."""

import re

import numpy as np
import pytest

from evalreport import Evaluation, Report, evaluate
from evalreport.report.document import Alerts, Questions
from tests.support import (
    KINDS,
    ROOT,
    TABLES,
    binary,
    blurred,
    first_screen,
    forecast,
    graded,
    regression,
    sigmoid,
)


def summary(result):
    return Report(result)._document().sections[0]


def questions(result):
    (block,) = (block for block in summary(result).blocks if isinstance(block, Questions))
    return block


def words_of(result):
    return re.sub(r"(?s)<style>.*?</style>|<[^>]*>", " ", first_screen(result))


@pytest.mark.parametrize("name", [*TABLES, *KINDS])
def test_every_task_recommends_a_sound_model_and_shows_why(name):
    make, options = KINDS.get(name) or (TABLES[name], {})
    result = evaluate(make(), **options)
    assert result.recommendation.stance in ("use", "limited")
    assert summary(result).lead == result.recommendation.text
    assert questions(result).cards[0].chart.name == "skill"
    assert questions(result).rows[-1].question == "For the analyst"


def shuffled(rows):
    return binary(rows).assign(p=lambda t: np.roll(t.p, 1))


@pytest.mark.parametrize(
    "table, options, stance, words",
    [
        (binary(), {}, "use", "The model can be used to find positives."),
        (
            binary(8000).assign(p=lambda t: t.p / 2),
            {},
            "limited",
            "Do not take its stated chances at face value",
        ),
        (binary(), {"gate": "roc_auc > 0.9"}, "limited", "Hold the model back"),
        (shuffled(5000), {}, "do_not_use", "no better than a constant guess"),
        (binary().assign(p=lambda t: 1 - t.p), {}, "do_not_use", "points the wrong way"),
        (regression().assign(pred=lambda t: np.roll(t.pred, 1)), {}, "do_not_use", "worse than a constant"),
        (shuffled(80), {}, "cannot_judge", "too few rows"),
        (binary(12), {}, "cannot_judge", "too few rows"),
        (binary().assign(p=lambda t: t.p.mask(t.n == 1)), {}, "cannot_judge", "cannot be relied on"),
        (graded(), {"grade": "new"}, "limited", "how good is good enough"),
        (graded(), {"grade": "new", "baseline": 0.25}, "use", "can be used to answer items"),
    ],
)
def test_the_stance(table, options, stance, words):
    found = evaluate(table, **options).recommendation
    assert found.stance == stance
    assert words in found.text


def test_the_best_model_leads_and_the_faults_of_the_others_go_to_the_comparison():
    table = binary(6000)
    result = evaluate(table.assign(poor=blurred(table, 3).p), score=["poor", "p", "other"])
    assert result.recommendation.model == "p"
    assert "By the main measure, it is clearly better than “other” and “poor”." in result.recommendation.why
    assert "too extreme" not in words_of(result)
    assert "too extreme" in Report(result).to_markdown("comparison")


def test_of_two_that_rank_alike_the_one_without_a_fault_is_preferred():
    result = evaluate(binary(6000).assign(half=lambda t: t.p / 2), score=["half", "p"])
    assert result.recommendation.model == "p"
    assert "less against it" in result.recommendation.why


def test_two_that_cannot_be_told_apart():
    table = binary()
    result = evaluate(table.assign(other=blurred(table, 0.1).p), score=["p", "other"])
    assert result.recommendation.text == "Either model can be used to find positives."


@pytest.mark.parametrize("models", [["p", "rule"], ["rule", "p"], ["p", "other", "rule"]])
def test_scores_and_predicted_classes_are_compared_on_a_metric_that_both_have(models):
    table = binary(6000)
    table["rule"] = table.y.where(np.arange(6000) % 15 > 0, 1 - table.y)
    result = evaluate(table, prediction=models)
    assert result.recommendation.model == "rule"
    assert result.recommendation.why.startswith("At the threshold in use, it is clearly better than “p”")


@pytest.mark.parametrize("share_right, stance", [(0.9, "limited"), (0, "do_not_use")])
def test_one_tiny_class_does_not_stop_the_verdict_on_many_rows(share_right, stance):
    rng = np.random.default_rng(0)
    actual = np.r_[[4] * 4, rng.integers(0, 4, 20_000)]
    predicted = np.where(rng.random(len(actual)) < share_right, actual, rng.integers(0, 4, len(actual)))
    assert evaluate((actual, predicted), task="multiclass").recommendation.stance == stance


def test_the_card_of_a_model_that_wins_only_on_rmse_shows_that_win():
    rng = np.random.default_rng(3)
    mean = np.exp(0.5 * rng.normal(size=3000))
    result = evaluate((rng.exponential(mean), 1.02 * mean), rank_by="mae")
    verdicts = {key: result.models[0].metrics[key].verdict for key in ("mae", "rmse")}
    assert verdicts == {"mae": "unclear", "rmse": "better"}
    assert "when large misses count more" in questions(result).cards[0].text


def test_a_gap_inside_the_margin_is_not_behind():
    table = binary(20_000)
    models = table.assign(close=blurred(table, 0.5).p)
    gap = -evaluate(models, score=["p", "close"]).comparisons[0].difference
    result = evaluate(models, score=["p", "close", "other"], margin=f"roc_auc={1.05 * gap}")
    assert [standing.tied_with_best for standing in result.leaderboard] == [True, True, False]


def shifted(p, by):
    return sigmoid(np.log(p / (1 - p)) + by)


@pytest.mark.parametrize(
    "by, options, obstacle",
    [
        (3.5, {"cost": 1, "value": 2}, "earns clearly less at the given costs"),
        (-2.5, {"cost": 1, "value": 2}, "earns clearly less at the given costs"),
        (-3.5, {"gate": "recall > 0.1"}, "did not pass a required limit"),
    ],
)
def test_a_better_score_does_not_make_up_for_what_the_user_requires(by, options, obstacle):
    table = binary(6000)
    found = evaluate(table.assign(p=shifted(table.p, by)), score=["p", "other"], **options).recommendation
    assert found.model == "other"
    assert found.why.startswith(f"It is preferred to “p”, which has the best score but {obstacle}.")


@pytest.mark.parametrize("options", [{"cost": 1, "value": 2}, {"gate": "log_loss < 0.6"}])
def test_the_recommended_model_may_be_any_of_many_and_is_then_detailed(options):
    table = binary(6000)
    table = table.assign(poor=blurred(table, 4).p, high=shifted(table.p, 3.5), higher=shifted(table.p, 4))
    result = evaluate(
        table.assign(fair=blurred(table, 0.6).p), score=["poor", "high", "higher", "fair"], **options
    )
    assert result.recommendation.model == "fair"
    assert "fair" in Report(result).to_markdown("calibration")


def test_a_rival_that_scores_as_well_and_failed_a_gate_is_named_for_that():
    table = binary()
    result = evaluate(
        table.assign(other=blurred(table, 0.1).p), score=["p", "other"], gate="p: roc_auc > 0.9"
    )
    assert result.recommendation.why.startswith("It scores about as well as “p”, which did not pass")


@pytest.mark.parametrize("limit", ["gate", "warn"])
def test_a_rivals_problem_holds_back_only_the_rival(limit):
    table = binary().assign(other=lambda t: np.roll(t.p, 1))
    result = evaluate(table, score=["p", "other"], **{limit: "no problems"})
    assert [gate.status for gate in (*result.gates, *result.warn)] == ["fail"]
    assert result.recommendation.text == "Use “p” to find positives."


def test_an_amber_limit_on_one_model_is_not_charged_to_another():
    table = binary().assign(p=lambda t: np.roll(t.p, 1), other=lambda t: np.roll(t.other, 2))
    result = evaluate(table, score=["p", "other"], warn="p: no problems")
    assert [found.model for found in result.findings if found.code == "limit_breached"] == ["p"]


def test_weaker_ranks_that_probably_pay_do_not_displace_the_true_probabilities():
    table = binary().assign(other=lambda t: 900 * t.other)
    assert evaluate(table, score=["p", "other"], cost=1, value=30).recommendation.model == "p"


def test_a_lead_that_is_clear_but_small_is_not_called_no_evidence():
    table = binary(6000)
    table["other"] = blurred(table, 0.35).p
    gap = evaluate(table, score=["other", "p"]).comparisons[0].difference
    result = evaluate(table, score=["other", "p"], margin=f"roc_auc={1.05 * gap}")
    assert result.comparisons[0].conclusion == "better"
    assert "“p” is slightly ahead" in result.recommendation.why


def test_two_models_without_outcomes():
    scores = binary()[["p", "other"]]
    assert evaluate(scores, score=["p", "other"], reference=scores).recommendation.stance == "cannot_judge"


@pytest.mark.parametrize(
    "gate, stance", [("rows > 9", "limited"), ("no problems", "limited"), ("mean_grade > 0.01", "use")]
)
def test_only_a_gate_on_the_grade_says_what_is_good_enough(gate, stance):
    assert evaluate({"new": np.arange(1000) < 40}, grade="new", gate=gate).recommendation.stance == stance


def test_the_card_shows_the_constant_that_condemns_the_model():
    table = regression()
    result = evaluate(table.assign(y=table.y + 20), prediction="pred", reference=table)
    own, guess = questions(result).cards[0].chart.series
    assert result.recommendation.stance == "do_not_use"
    assert own.x > guess.x


def test_a_constant_that_beats_a_wild_forecast_is_no_model_to_use_freely():
    table = regression().assign(flat=50.0, wild=lambda t: 100 - t.pred)
    found = evaluate(table, prediction="flat", baseline="wild").recommendation
    assert "not shown to beat a constant guess" in found.text


def test_a_model_that_lacks_the_ranking_metric_is_not_condemned_with_the_others():
    table = binary().assign(points=lambda t: 900 * t.p, flat=0.3, noise=lambda t: np.roll(t.p, 1))
    found = evaluate(table, score=["points", "flat", "noise"], rank_by="log_loss").recommendation
    assert found.model == "points"
    assert "There is no log-loss to compare for “points”." in found.why


def test_scores_do_not_lose_to_their_own_cut_at_a_threshold_that_nobody_chose():
    p = shifted(binary(6000).p, -3)
    y = np.random.default_rng(1).random(6000) < p
    found = evaluate((y * 1, {"rule": (p > 0.03) * 1, "p": p})).recommendation
    assert "depends on the threshold" in found.why


def test_a_model_that_wins_overall_and_loses_on_its_ranges_is_not_simply_better():
    table = forecast(6000).assign(
        rough=lambda t: t.q50 * np.exp(np.random.default_rng(1).normal(0, 0.15, 6000))
    )
    quantiles = ["0.1=q10", "0.9=q90", "0.1=low", "0.9=high"]
    table = table.assign(low=table.q50 - 1, high=table.q50 + 1)
    found = evaluate(table, prediction=["rough", "q50"], quantile=quantiles).recommendation
    assert "though not by every measure" in found.why


def test_true_quantiles_around_a_constant_median_are_of_use():
    rng = np.random.default_rng(0)
    spread = np.exp(0.8 * rng.normal(size=3000))
    table = {"y": rng.normal(0, spread), "low": -1.2816 * spread, "mid": 0 * spread, "high": 1.2816 * spread}
    result = evaluate(table, quantile={0.1: "low", 0.5: "mid", 0.9: "high"})
    assert "Use it only for its ranges." in result.recommendation.text
    assert questions(result).cards[0].claim.text == "How well it does"


@pytest.mark.parametrize("passes, stance", [(54, "cannot_judge"), (34, "do_not_use"), (70, "use")])
def test_coming_close_to_a_pass_mark_condemns_no_system(passes, stance):
    result = evaluate({"new": np.arange(400) % 100 < passes}, grade="new", baseline=0.5)
    assert result.recommendation.stance == stance


def test_two_systems_that_fail_everything_get_no_clean_bill():
    result = evaluate({"old": [0] * 200, "new": [0] * 200}, grade=["old", "new"])
    assert result.recommendation.stance == "do_not_use"


@pytest.mark.parametrize(
    "table, rank_by, stance, words",
    [
        (shuffled(5000), "f1", "do_not_use", "no better than a constant guess."),
        (binary(6000).assign(p=lambda t: shifted(t.p, -6)), "accuracy", "limited", "can be used"),
        (
            binary().assign(p=lambda t: shifted(t.p, 4)),
            "log_loss",
            "do_not_use",
            "constant guess by log-loss.",
        ),
    ],
)
def test_the_stance_under_a_chosen_headline(table, rank_by, stance, words):
    found = evaluate(table, score="p", rank_by=rank_by).recommendation
    assert found.stance == stance
    assert words in found.text


def test_a_failed_gate_comes_before_the_recommendation():
    first = summary(evaluate(binary(), gate=["roc_auc > 0.5", "roc_auc > 0.9", "roc_auc > 0.95"]))
    assert first.stamp.text == "Did not pass 2 of 3 required limits"
    assert first.lead.endswith("and must be over 0.900.")
    assert isinstance(first.blocks[0], Alerts)


def test_a_rate_that_moves_is_no_limit_to_a_model_that_follows_it():
    table, rng = binary(12_000), np.random.default_rng(1)
    table["p"] = sigmoid(np.log(table.p / (1 - table.p)) + (table.day >= "2024-05"))
    result = evaluate(table.assign(y=rng.random(12_000) < table.p), date="day")
    assert [found.code for found in result.findings] == ["base_rate_shift"]
    assert result.recommendation.stance == "use"
    assert "ecalibrat" not in words_of(result)


def test_a_slice_that_is_off_shows_what_was_predicted_and_what_came():
    table = binary(20_000)
    table.loc[table.region == "D", "p"] *= 0.55
    result = evaluate(table, by="region", explore=["region", "n"])
    (card,) = (card for card in questions(result).cards if "group" in card.claim.text)
    own = table[table.region == "D"]
    assert card.claim.text == "It is off for one group"
    assert (
        f"too few positives for region “D” ({own.p.mean():.0%} predicted, {own.y.mean():.0%} actual)"
        in card.text
    )
    assert [series.x[0] for series in card.chart.series[-2:]] == pytest.approx([own.p.mean(), own.y.mean()])


@pytest.mark.slow
def test_the_flights_speak_of_three_carriers_and_of_nothing_that_only_an_analyst_knows():
    words = words_of(evaluate(config=ROOT / "examples/flights.toml", output=[]))
    assert re.findall(r"carrier “(\w+)”", words) == ["EV", "EV", "WN", "FL"]
    assert not re.findall(r"--|base rate|cluster|such scores|slice|segment|\brows?\b", words)


def test_a_result_of_an_earlier_release_gets_a_recommendation():
    assert (
        Evaluation.load(ROOT / "tests/fixtures/d7a8466/mixed-samples.json").recommendation.stance
        == "cannot_judge"
    )
    assert Evaluation.load(ROOT / "tests/fixtures/v1-binary.json").recommendation.stance in ("use", "limited")


def test_a_run_that_passes_after_a_failure_is_not_said_to_fail():
    options = {"history": "runs", "gate": "roc_auc not worse than previous by 0.02"}
    for month, table in enumerate([binary(3000), shuffled(3000), binary(3000, seed=2)], 1):
        result = evaluate(table, as_of=f"2026-0{month}-28", **options)
    page = Report(result).to_markdown()
    assert "failed since" not in page
    assert "in the last run that passed (2026-01-28)" in page


def test_the_threshold_table_is_in_order_and_marks_the_one_in_use():
    text = Report(evaluate(binary(), threshold=[0.3, 0.5, 0.1])).to_markdown()
    rows = text.partition("### Threshold table")[2].splitlines()[5:8]
    assert [row.split(" | ")[0] for row in rows] == ["| 0.1", "| 0.3 (in use)", "| 0.5"]


@pytest.mark.parametrize("kind", ["percent", "logit"])
def test_a_threshold_that_is_copied_to_the_files_scores_flags_the_rows_that_the_page_says(kind):
    table = binary()
    table["p"] = 100 * table.p if kind == "percent" else np.log(table.p / (1 - table.p))
    result = evaluate(table, score_kind=kind, threshold=0.25)
    copied = float(re.search(r"a score of (-?[\d.]+)", words_of(result))[1])
    assert (table.p > copied).mean() == result.models[0].thresholds[0].flagged_share
    assert "Score in the file" in Report(result).to_markdown("thresholds")


def test_models_past_the_third_have_thresholds_and_calibration():
    table = binary()
    models = {f"m{at}": blurred(table, at).p for at in range(5)}
    report = Report(evaluate(table.assign(**models), score=list(models)))
    assert "| m4 | 0.5" in report.to_markdown("thresholds")
    assert "| m4 | 10 |" in report.to_markdown("calibration")


def test_models_that_fail_in_different_slices_are_not_offered_as_equals():
    table = binary(12_000)
    table["a"], table["b"] = (table.p.where(table.region != region, table.p / 2) for region in "AB")
    text = evaluate(table, score=["a", "b"], by="region", margin="roc_auc=0.05").recommendation.text
    assert text.startswith("Use ")


def test_a_chosen_metric_that_one_of_two_models_lacks_is_named():
    table = binary().assign(points=lambda t: t.p * 1000)
    why = evaluate(table, score=["other", "points"], rank_by="brier").recommendation.why
    assert "no Brier score to compare for “points”, so they are ranked by ROC-AUC" in why
    assert "threshold" not in why
