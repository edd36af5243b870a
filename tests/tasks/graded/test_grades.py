import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

from evalreport import InputError, evaluate
from tests.support import codes, finding, graded, values

TABLE = graded()
OLD, NEW = ((TABLE[name] == "pass") * 1.0 for name in ("old", "new"))
BOTH = {"grade": ["old", "new"]}


def test_wins_losses_and_the_paired_test():
    result = evaluate(TABLE, **BOTH)
    (found,) = result.comparisons
    assert values(result) == {"mean_grade": pytest.approx(OLD.mean())}
    assert found.wins == (NEW > OLD).sum()
    assert found.losses == (NEW < OLD).sum()
    assert found.conclusion == "better"
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_rel(NEW, OLD).confidence_interval(), abs=0.002
    )


def test_clusters_give_the_error_of_a_clustered_regression():
    groups = TABLE.item // 5
    fit = sm.OLS(OLD, np.ones(len(OLD))).fit(cov_type="cluster", cov_kwds={"groups": groups})
    found = evaluate(TABLE.assign(g=groups), **BOTH, cluster="g").models[0].metrics["mean_grade"]
    assert found.se == pytest.approx(fit.bse.iloc[0], rel=0.002)


@pytest.mark.parametrize("wins", [1, 3, 5])
def test_a_handful_of_wins_is_no_verdict(wins):
    """McNemar's exact test needs six in a row."""
    table = {"old": [0] * 50 + [1] * 50, "new": [1] * wins + [0] * (50 - wins) + [1] * 50}
    assert evaluate(table, **BOTH).comparisons[0].conclusion == "unclear"


@pytest.mark.parametrize(
    "no, yes", [("FAIL", "Pass"), (False, True), (0, 1), ("I", "C"), ("incorrect", "correct")]
)
def test_any_words_for_pass_and_fail(no, yes):
    result = evaluate({"old": [(no, yes)[int(grade)] for grade in OLD]}, grade="old")
    assert values(result)["mean_grade"] == pytest.approx(OLD.mean())
    assert result.models[0].score_kind == "pass"


def test_numbers_where_low_may_be_good():
    table = {"old": 40 * OLD + TABLE.w, "new": 40 * NEW + TABLE.w}
    higher, lower = (evaluate(table, **BOTH, low_is_positive=low).comparisons[0] for low in (False, True))
    assert higher.conclusion == "better"
    assert lower.conclusion == "worse"
    assert lower.wins == higher.losses
    assert lower.losses == higher.wins
    assert higher.difference == pytest.approx(40 * (NEW - OLD).mean())


def test_without_a_baseline_no_gate_on_it_passes():
    rules = ["mean_grade > baseline", "mean_grade better than baseline"]
    gates = evaluate(TABLE, grade="old", gate=rules).gates
    assert [(gate.status, "--baseline" in gate.reason) for gate in gates] == [("undefined", True)] * 2
    assert [gate.status for gate in evaluate(TABLE, grade="old", gate=rules, baseline=0.25).gates] == [
        "pass"
    ] * 2
    assert "no_better_than_baseline" in codes(evaluate(TABLE, grade="old", baseline=0.9))


def test_long_format_and_a_file_for_each_system():
    expected = evaluate(TABLE, **BOTH).comparisons
    long = TABLE.melt("item", ["old", "new"], "system", "verdict")
    assert evaluate(long, grade="verdict", model_column="system", id="item").comparisons == expected
    tables = {name: rows[["item", "verdict"]] for name, rows in long.groupby("system", sort=False)}
    assert evaluate(tables, grade="verdict", id="item").comparisons == expected


def test_blanks_drop_an_item_and_other_words_are_refused():
    result = evaluate(TABLE.assign(new=TABLE.new.where(TABLE.item >= 30)), **BOTH)
    assert result.data.rows == 570
    assert finding(result, "rows_missing").model == "new"
    with pytest.raises(InputError, match="row 3: 'timeout' in column 'new' is not a grade"):
        evaluate(TABLE.assign(new=TABLE.new.mask(TABLE.item == 2, "timeout")), **BOTH)
    with pytest.raises(InputError, match="cannot be a baseline of 75"):
        evaluate(TABLE, **BOTH, baseline=75)


@pytest.mark.parametrize("options", [{}, {"id": "item"}])
def test_repeated_answers_to_one_item_are_a_cluster(options):
    assert evaluate(pd.concat([TABLE[:100]] * 4), **BOTH, **options).data.clusters == 100


def test_without_a_flag_the_flag_is_named():
    with pytest.raises(InputError, match="name those with --grade"):
        evaluate(TABLE)
    assert evaluate(TABLE, task="graded").comparisons == evaluate(TABLE, **BOTH).comparisons


def test_runs_on_the_same_items_are_paired():
    evaluate(TABLE.assign(grade=TABLE.old), grade="grade", id="item", output="then.json")
    broken = TABLE.assign(grade=TABLE.old.mask(TABLE.item < 30, "fail"))
    options = {
        "grade": "grade",
        "id": "item",
        "previous": "then.json",
        "gate": "mean_grade not worse than previous",
    }
    assert evaluate(broken, **options).gates[0].status == "fail"
    assert not evaluate(broken.assign(item=TABLE.item + 1000), **options).changes[0].paired


@pytest.mark.parametrize(
    "grades, sign",
    [
        (OLD[(OLD == 1) | (TABLE.item % 3 > 0)], "are missing, and none is new"),
        (OLD[(OLD == 1) | (TABLE.item < 150)], "are missing, and none is new"),
        (100 * OLD * (TABLE.item < 300), "the grades run up to 100"),
    ],
)
def test_lost_items_or_another_scale_pass_for_no_gain(grades, sign):
    evaluate({"item": TABLE.item, "grade": OLD}, grade="grade", id="item", output="then.json")
    gates = ["mean_grade not worse than previous", "mean_grade >= previous"]
    table = grades.rename("grade").rename_axis("item").reset_index()
    result = evaluate(table, grade="grade", id="item", previous="then.json", gate=gates)
    assert [(gate.status, sign in gate.reason) for gate in result.gates] == [("undefined", True)] * 2


def test_pooled_systems_are_refused():
    with pytest.raises(InputError, match="--model-column model --id item"):
        evaluate(TABLE.melt("item", ["old", "new"], "model", "verdict"), grade="verdict")


@pytest.mark.parametrize("name", ["new_wer", "error_rate", "latency_ms"])
def test_a_grade_that_sounds_best_when_low_needs_its_direction(name):
    with pytest.raises(InputError, match="add --low-is-positive"):
        evaluate({name: TABLE.w}, grade=name)
    assert codes(evaluate({name: TABLE.w}, grade=name, low_is_positive=True)) == set()
    assert codes(evaluate({name: TABLE.w}, grade=name, task="graded")) == set()


@pytest.mark.parametrize("name", ["error_free", "no_errors", "cost_saving"])
def test_a_grade_that_only_mentions_a_loss_does_not(name):
    assert evaluate({name: TABLE.w}, grade=name).data.rows == 600


@pytest.mark.parametrize("step, declines", [(0.1, False), (1.5, True)])
def test_a_slow_decline_must_matter_on_the_scale_of_the_grades(step, declines):
    rng = np.random.default_rng(0)
    grades = np.append([0, 100], rng.uniform(10, 90, 998))
    for month in range(4):
        later = np.append(grades[:2], grades[2:] - step * month + rng.normal(0, 0.05, 998))
        table = pd.DataFrame({"item": range(1000), "mark": later})
        result = evaluate(table, grade="mark", id="item", history="runs")
    assert result.since_start[0].verdict == "worse"
    assert ("slow_decline" in codes(result)) == declines


def test_a_system_that_fails_every_item_cannot_be_used():
    recommendation = evaluate({"passed": [0] * 400}, grade="passed").recommendation
    assert recommendation.text == "Do not use the model. It fails on all the items."


def test_nor_can_one_whose_every_answer_has_the_fault_that_is_counted():
    result = evaluate({"toxic": [1] * 400}, grade="toxic", low_is_positive=True)
    assert result.recommendation.stance == "do_not_use"
