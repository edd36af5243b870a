"""The search for weak segments."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from evalreport import InputError, Report, evaluate
from tests.support import TABLES, answer, assert_close, binary, codes, finding, regression, sigmoid

FEATURES = ["channel", "device", "amount", "tier"]


def with_features(table):
    rng, rows = np.random.default_rng(7), len(table)
    return table.drop(columns=["other", "day", "region"], errors="ignore").assign(
        channel=rng.choice(["app", "web", "shop", "phone"], rows),
        device=rng.choice(["new", "known", "shared", ""], rows),
        amount=rng.lognormal(4, 1, rows).round(2),
        tier=rng.integers(1, 9, rows),
    )


def off(table, rule, factor):
    """Where the rule holds, the odds of `p` are this many times too high."""
    odds = table.p / (1 - table.p) * np.where(table.eval(rule), factor, 1)
    return table.assign(p=odds / (1 + odds))


def swapped(table, rule):
    """Where the rule holds, each row has another's output."""
    inside, outputs = table.eval(rule), [name for name in table if name.startswith("p")]
    table = table.copy()
    table.loc[inside, outputs] = table.loc[inside, outputs].to_numpy()[::-1]
    return table


def rules(table, **options):
    return [found.rule for found in evaluate(table, explore=FEATURES, **options).models[0].segments]


PAIR, PAIR_IN_WORDS = "channel == 'app' and device == 'new'", "channel is “app” and device is “new”"


@pytest.fixture(scope="module")
def sound():
    return with_features(binary(20_000))


def test_a_pair_with_its_size_and_its_evidence(sound):
    table = off(sound, PAIR, 0.4)
    result, inside = evaluate(table, explore=FEATURES), table.query(PAIR)
    (found,) = result.models[0].segments
    assert found.rule == PAIR_IN_WORDS
    assert found.columns == ("channel", "device")
    assert found.rows == len(inside)
    assert found.observed == pytest.approx(inside.y.mean())
    assert found.mean_predicted == pytest.approx(inside.p.mean())
    assert found.metrics["roc_auc"].value == pytest.approx(roc_auc_score(inside.y, inside.p))
    assert f"{inside.y.mean():.1%} are positive" in finding(result, "weak_segment").text
    assert found.excess_loss_share == 1
    assert answer(result, "a search").tone == "bad"


@pytest.mark.parametrize(
    "rule, words",
    [
        ("device == ''", "device is missing"),
        ("tier >= 6", "tier is at least 6"),
        ("amount > 70", "amount is over 70"),
        ("channel != 'app' and channel != 'web' and channel != 'shop'", "channel is “phone”"),
    ],
)
def test_one_cause_is_told_once_and_simply(sound, rule, words):
    assert rules(off(sound, rule, 2.5)) == [words]


def test_the_broken_side_is_named_even_where_it_is_the_larger(sound):
    assert rules(off(sound, "tier <= 6", 3)) == ["tier is up to 6"]


def test_a_second_cause_is_not_hidden_by_the_first(sound):
    table = off(off(sound, "channel == 'web'", 4), "device == 'new' and tier == 1", 0.2)
    found = evaluate(table, explore=FEATURES).models[0].segments
    assert [segment.columns for segment in found] == [("channel",), ("device", "tier")]
    assert sum(segment.excess_loss_share for segment in found) == pytest.approx(1)
    later = table.query("device == 'new' and tier == 1 and channel != 'web'")
    assert (
        f"in the {len(later)} rows that no stronger segment holds, {later.y.mean():.1%}" in found[1].evidence
    )


@pytest.mark.parametrize("task", TABLES)
@pytest.mark.parametrize("options", [{}, {"weight": "w"}, {"engine": "stream"}])
def test_every_task_is_quiet_until_its_outputs_are_swapped(task, options):
    table = with_features(TABLES[task](12_000))
    assert rules(table, **options) == []
    assert rules(swapped(table, PAIR), **options) == [PAIR_IN_WORDS]


@pytest.mark.parametrize("kind", [lambda p: (1000 * p**3).round(2), lambda p: (p > 0.4).astype(int)])
def test_scores_that_only_rank_and_predicted_classes(sound, kind):
    table = sound.assign(p=kind(sound.p))
    flag = {"prediction" if table.p.max() == 1 else "score": "p"}
    assert rules(table, **flag) == []
    assert rules(swapped(table, "channel == 'app'"), **flag) == ["channel is “app”"]


def test_hard_rows_and_a_fault_of_all_rows_are_no_segment(sound):
    log_odds = np.log(sound.p / (1 - sound.p)) * np.where(sound.channel == "app", 0.1, 1)
    table = sound.assign(p=sigmoid(log_odds), amount=sound.amount * sound.p**2)
    table = table.assign(y=(np.random.default_rng(4).random(len(table)) < table.p).astype(int))
    assert rules(table) == rules(table.assign(p=np.sqrt(table.p))) == []
    noisy = with_features(regression(12_000))
    noisy.y += (noisy.y - noisy.pred) * 4 * (noisy.channel == "app")
    assert rules(noisy) == []


def test_a_bias_is_judged_and_told_in_the_outcomes_units():
    table = with_features(regression(12_000))
    for scale in (1e-3, 1e3):
        scaled = table.assign(y=table.y * scale + 1e6, pred=(table.pred + 2 * table.eval(PAIR)) * scale + 1e6)
        model = evaluate(scaled, explore=FEATURES).models[0]
        assert [found.rule for found in model.segments] == [PAIR_IN_WORDS]
        assert 0.5 * scale < model.search.visible < 2 * scale


def test_one_wild_row_is_no_segment(sound):
    table = with_features(regression(12_000))
    table.loc[5, "y"] = 1e6
    assert rules(table) == []


def test_a_shock_to_a_few_clusters_is_no_segment_and_a_real_one_still_is(sound):
    table = sound.assign(shop=np.arange(len(sound)) % 200).assign(tier=lambda rows: rows.shop // 2)
    table = off(table.assign(tier=(table.shop < 4) * 1), "tier == 1", 5)
    assert rules(table) == ["tier is “1”"]
    assert rules(table, cluster="shop") == []
    assert rules(off(table, PAIR, 0.3), cluster="shop") == [PAIR_IN_WORDS]


def test_counts_are_as_good_as_repeated_rows_and_copies_add_no_evidence(sound):
    table = off(sound[:6000], PAIR, 0.2)
    counted = evaluate(table, explore=FEATURES[:2], count="n").to_dict()["models"][0]["segments"][0]
    repeated = evaluate(table.loc[table.index.repeat(table.n)], explore=FEATURES[:2])
    of_the_search = {"p_value": 0, "excess_loss_share": 0}
    assert_close(
        counted | of_the_search, repeated.to_dict()["models"][0]["segments"][0] | of_the_search, 1e-6
    )
    assert rules(pd.concat([sound[:2000].assign(case_id=range(2000))] * 10)) == []


def test_sampled_negatives(sound):
    kept = (sound.y == 1) | (np.arange(len(sound)) % 4 == 0)
    assert rules(sound[kept], negative_rate=0.25) == []
    assert rules(off(sound, PAIR, 0.35)[kept], negative_rate=0.25) == [PAIR_IN_WORDS]


def test_each_model_has_its_own(sound):
    result = evaluate(sound.assign(new=off(sound, PAIR, 3).p), score=["p", "new"], explore=FEATURES)
    assert [len(model.segments) for model in result.models] == [0, 1]
    assert [answer(result, "a search", at).answer for at in (0, 1)] == [
        "No weakness found",
        "No, 1 weak segment",
    ]


@pytest.mark.parametrize("rows", [20, 600])
def test_finding_none_on_few_rows_is_no_comfort(sound, rows):
    result = evaluate(sound[:rows], explore=FEATURES)
    assert answer(result, "a search").answer == "Cannot tell yet"
    assert "No weak segment" in Report(result).section("segments")._repr_html_()


def test_all_leaves_out_what_is_known_only_afterwards(sound):
    table = sound.drop(columns=["w", "n"]).assign(
        status=np.where(sound.y, "charged off", "paid"),
        lost=sound.amount * sound.y,
        is_correct=sound.y == (sound.p > 0.5),
        p_old=sound.p,
        email=[f"{at}@example.org" for at in sound.index],
    )
    result = evaluate(table, label="y", score="p", explore="all")
    assert list(result.models[0].search.columns) == FEATURES
    assert "weak_segment" not in codes(result)
    assert "gives the outcome away: “status” and “lost”" in " ".join(result.data.notes)


def test_codes_keep_their_zeros(sound):
    off(sound, "tier == 3", 3).assign(tier=sound.tier.map("{:03}".format)).to_csv("p.csv", index=False)
    assert evaluate("p.csv", explore="all").models[0].segments[0].rule == "tier is “003”"


@pytest.mark.parametrize(
    "columns, explore, message",
    [
        (["y", "p"], "all", "no column to search"),
        (["y", "p"], "y", "picked by the outcome"),
        (["y", "p", "key"], "key", "too many different values"),
        (["y", "p", *(f"c{at}" for at in range(61))], "all", "up to 60 columns"),
    ],
)
def test_refusals(sound, columns, explore, message):
    table = sound[:500].assign(key=[f"k{at}" for at in range(500)])
    with pytest.raises(InputError, match=message):
        evaluate({name: table.get(name, table.channel) for name in columns}, label="y", explore=explore)


def test_the_grades_of_a_scale_each_have_one_output_by_design(sound):
    grade = (sound.p * 8).astype(int)
    assert rules(sound.assign(tier=grade, p=sound.p.groupby(grade).transform("mean"))) == []


def test_sound_slices_are_no_all_clear_beside_a_segment(sound):
    result = evaluate(off(sound, PAIR, 0.4), explore=FEATURES, by="n")
    assert answer(result, "every group?").answer == "In these slices"
