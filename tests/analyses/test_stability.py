"""PSI against a reference, with outcomes and without."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2
from sklearn.metrics import log_loss

from evalreport import Evaluation, InputError, Report, evaluate
from tests.support import TABLES, answer, binary, codes, finding, multiclass, regression, sigmoid


def against(table, reference, **options):
    table.to_csv("now.csv", index=False)
    reference.to_csv("then.csv", index=False)
    return evaluate("now.csv", reference="then.csv", **options)


def shifted(rows=2000, seed=1):
    table = binary(rows, seed)
    return table.assign(p=sigmoid(np.log(table.p / (1 - table.p)) + 0.8))


def textbook_psi(now, then, now_weights=None, then_weights=None):
    edges = np.quantile(then, np.arange(1, 10) / 10, method="inverted_cdf", weights=then_weights)
    a, b = (np.bincount(np.searchsorted(edges, x), w) for x, w in ((now, now_weights), (then, then_weights)))
    a, b = a / a.sum(), b / b.sum()
    return ((a - b) * np.log(a / b)).sum()


@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_psi_and_its_noise_follow_their_formulas(engine):
    now, then = shifted(), binary(3000)
    result = against(now, then, engine=engine)
    stability = result.models[0].stability
    assert stability.psi == pytest.approx(textbook_psi(now.p, then.p))
    assert stability.noise == pytest.approx((1 / 2000 + 1 / 3000) * chi2.ppf(0.95, 9))
    assert stability.shifted
    assert "score_shift" in codes(result)


def test_weights_count_on_both_sides_or_a_note_says_not():
    now, then = shifted(), binary(3000)
    both = against(now, then, weight="w").models[0].stability
    assert both.psi == pytest.approx(textbook_psi(now.p, then.p, now.w, then.w))
    one = against(now, then.drop(columns="w"), weight="w")
    assert one.models[0].stability.psi == pytest.approx(textbook_psi(now.p, then.p, now.w))
    assert any("without --weight" in note for note in one.data.notes)


@pytest.mark.slow
def test_a_small_sample_is_neither_blamed_nor_cleared():
    results = [against(binary(100, seed), binary(3000)) for seed in range(1, 9)]
    assert max(result.models[0].stability.psi for result in results) > 0.1
    assert sum("score_shift" in codes(result) for result in results) <= 1
    assert "Yes" not in {answer(result, "in development").answer for result in results}


def test_clusters_raise_the_noise():
    def daily(seed):
        table = binary(4000, seed)
        shock = np.random.default_rng(seed + 50).normal(0, 1, 20)[np.arange(4000) % 20]
        return table.assign(p=sigmoid(np.log(table.p / (1 - table.p)) + shock), shop=np.arange(4000) % 20)

    plain, clustered = (
        against(daily(1), daily(2), cluster=name).models[0].stability for name in (None, "shop")
    )
    assert clustered.psi == plain.psi
    assert clustered.noise > 10 * plain.noise


@pytest.mark.parametrize("then, now", [([0.5], [0.1]), ([0.5], [0.9]), ([0.1, 0.9], [0.4, 0.6])])
def test_a_move_away_from_tied_scores_is_seen(then, now):
    tables = (binary(600).assign(p=np.resize(scores, 600)) for scores in (now, then))
    assert against(*tables).models[0].stability.shifted


def test_the_same_ties_in_single_precision_are_no_shift():
    table = binary().assign(p=lambda rows: rows.p.round(1))
    table.to_csv("then.csv", index=False)
    found = evaluate(table.astype({"p": "float32"}), reference="then.csv").models[0].stability
    assert found.psi == pytest.approx(0, abs=1e-12)


def test_several_classes_can_shift_in_their_choice_or_in_their_confidence():
    then, columns = multiclass(), ["prob_bird", "prob_cat", "prob_dog", "prob_fish"]
    swapped = multiclass(seed=1).rename(columns={"prob_bird": "prob_fish", "prob_fish": "prob_bird"})
    timid = multiclass(seed=1)
    timid[columns] = timid[columns] / 2 + 1 / 8
    found = [against(now, then).models[0].stability for now in (swapped, timid, multiclass(seed=1))]
    assert [each.shifted for each in found] == [True, True, False]
    assert [each.of for each in found[:2]] == ["predicted classes", "confidences"]


def test_the_reference_gives_the_baseline_unless_one_is_given():
    now, then = binary(seed=1), binary(3000).query("y == 1 or n > 1")
    measure = against(now, then).models[0].metrics["log_loss"]
    assert measure.baseline == pytest.approx(log_loss(now.y, np.full(len(now), then.y.mean())))
    assert measure.hindsight_baseline < measure.baseline
    given = against(now, then, baseline=0.1).models[0].metrics["log_loss"]
    assert given.baseline == pytest.approx(log_loss(now.y, np.full(len(now), 0.1)))


def test_a_constant_median_does_not_beat_the_reference_on_mae():
    now, then = (regression(seed=seed).assign(y=lambda rows: np.exp(rows.y / 8)) for seed in (1, 2))
    median = then.y.quantile(0.5, interpolation="lower")
    result = against(now.assign(pred=median), then.assign(pred=median), gate="mae better than baseline")
    assert result.gates[0].status == "fail"
    assert result.models[0].metrics["rmse"].baseline == pytest.approx(
        np.sqrt(((now.y - then.y.mean()) ** 2).mean())
    )


@pytest.mark.slow
@pytest.mark.parametrize("task", TABLES)
@pytest.mark.parametrize("reference_has_outcomes", [True, False])
def test_scores_alone_are_reviewed_and_pass_no_gate_on_a_metric(task, reference_has_outcomes):
    now, then = TABLES[task](600, seed=1), TABLES[task](600)
    labelled = against(now, then).models[0].stability
    metric = "mae" if task == "regression" else "roc_auc"
    gates = ["psi < 0.25", f"{metric} > 0", "no problems", f"{metric} better than baseline"]
    then = then if reference_has_outcomes else then.drop(columns="y")
    result = against(now.drop(columns="y"), then, gate=gates, by="region", history="runs")
    assert result.task == task
    assert result.data.rows == 0
    assert result.data.rows_pending == 600
    assert result.models[0].stability.psi == pytest.approx(labelled.psi)
    assert [gate.status for gate in result.gates] == ["pass", "undefined", "undefined", "undefined"]
    report = Report(result)
    report.add("Sign-off", "Seen.")
    report.save("r.html", "r.md", "r.json", "r.xml")
    assert Evaluation.load("r.json") == result
    assert "no outcome is known" in report.to_markdown()


@pytest.mark.parametrize("text", ["p\n0.1\n0.25\n", "p\r\n0,1\r\n0,25\r\n", "model score\n0.1\n0.25\n"])
def test_a_file_of_one_column(text, tmp_path):
    (tmp_path / "now.csv").write_bytes(text.encode())
    pd.DataFrame({text.splitlines()[0]: [0.1, 0.25], "y": [0, 1]}).to_csv("then.csv", index=False)
    assert evaluate("now.csv", reference="then.csv").models[0].stability.psi == 0


def test_blank_outcomes_are_pending_but_blank_scores_are_dropped():
    now = binary(500, seed=1).assign(y=None, p=lambda rows: rows.p.mask(rows.index < 100))
    result = against(now, binary(), gate="psi < 0.25")
    assert result.data.rows_pending == 400
    assert result.data.rows_dropped == 100
    assert result.gates[0].status == "undefined"


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda table: table.rename(columns={"p": "prob"}), "same names"),
        (lambda table: table.assign(p=100 * table.p), "one scale"),
        (lambda table: table.assign(y=table.y.map({0: "good", 1: "bad"})), "Spell them alike"),
        (lambda table: table.assign(p=None), "No row of then.csv"),
        (lambda table: table[:0], "no rows"),
    ],
)
def test_a_reference_that_means_something_else_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        against(binary(300), change(binary(300)))


@pytest.mark.parametrize(
    "rule, message",
    [("psi.low < 1", "no interval"), ("psi < 1 in every region", "all rows"), ("psi < 1", "--reference")],
)
def test_rules_on_psi_that_cannot_work(rule, message):
    with pytest.raises(InputError, match=message):
        evaluate(binary(100), gate=rule, by="region")


def test_psi_against_the_previous_run():
    options = {"gate": "psi < previous + 0.1", "history": "runs"}
    runs = [against(table, binary(), **options) for table in (binary(seed=1), binary(seed=2), shifted())]
    assert [run.gates[0].status for run in runs] == ["skipped", "pass", "fail"]


def test_a_balanced_reference_hides_no_problem():
    table, then = binary(4000), binary(8000, seed=1)
    balanced = then[(then.y == 1) | (np.arange(8000) % 3 == 0)]
    result = against(table.assign(p=table.p / 2 + 0.4), balanced, gate="no problems")
    assert result.models[0].metrics["log_loss"].hindsight_verdict == "worse"
    assert "these rows' own" in finding(result, "no_better_than_baseline").text
    assert result.gates[0].status == "fail"


@pytest.mark.parametrize("change", [lambda p: p.mask(p.index % 30 == 0, 0.99), lambda p: p.clip(upper=0.7)])
def test_a_change_at_the_top_that_deciles_hide(change):
    table = binary(10_000)
    result = against(table.assign(p=change(table.p)), binary(10_000, seed=1))
    stability = result.models[0].stability
    assert textbook_psi(change(table.p), binary(10_000, seed=1).p) < 0.02
    assert stability.psi > 0.04
    assert stability.extreme in stability.bins
    assert "score_shift" in codes(result)
    assert answer(result, "in development").tone == "bad"


def test_points_are_shown_in_their_own_units():
    then, now = (binary(seed=seed).assign(p=lambda t: (700 - 200 * t.p).round()) for seed in (1, 2))
    now.p -= 30
    stability = against(now, then, low_is_positive=True).models[0].stability
    lowest = stability.bins[0]
    edge = float(lowest.name.removeprefix("under "))
    assert lowest.reference_share == pytest.approx((then.p < edge).mean())
    assert lowest.share == pytest.approx((now.p < edge).mean())
    drawn = stability.distributions
    assert drawn.counts[1][0] == pytest.approx((now.p < drawn.edges[1]).mean())


def test_a_filter_applies_to_the_reference():
    result = against(binary(), binary(), where="p > 0.2")
    assert result.models[0].stability.psi == 0
    assert any(note.startswith("In then.csv: --where kept") for note in result.data.notes)


@pytest.mark.parametrize("rule", ["day >= 2024-03", "region == A", "fresh == yes"])
def test_the_reference_gets_no_rule_on_dates_and_none_that_would_empty_it_or_that_it_cannot_meet(rule):
    then = binary(seed=1).replace({"region": {"A": "B"}})
    result = against(binary().assign(fresh="yes"), then, where=rule)
    assert result.models[0].samples[0].rows == 2000


@pytest.mark.parametrize("is_sampled", [True, False])
def test_the_reference_gets_the_negative_rate_only_if_it_was_sampled_too(is_sampled):
    def sampled(table):
        return table[(table.y == 1) | (table.index % 5 == 0)]

    then = binary(10_000, seed=1)
    result = against(sampled(binary(10_000)), sampled(then) if is_sampled else then, negative_rate=0.2)
    assert not result.models[0].stability.shifted
    assert result.data.training_level[0] == pytest.approx(then.y.mean(), abs=0.01)


@pytest.mark.parametrize("rule", ["mae better than baseline", "mae < baseline", "mae within 1% of baseline"])
def test_an_outdated_reference_gives_no_easy_baseline(rule):
    now = regression().assign(
        y=lambda table: table.y + 100, pred=lambda table: table.pred[::-1].to_numpy() + 100
    )
    result = against(now, regression(seed=1), gate=rule)
    assert result.models[0].metrics["mae"].verdict == "better"
    assert result.gates[0].status == "fail"
