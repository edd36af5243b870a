"""The data checks: what fails each one, which sound files pass it, and what a failure does to the run."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from benchmarks import breakage
from benchmarks.pipelines import OPTIONS
from evalreport import Evaluation, InputError, Report, evaluate
from evalreport.review.digest import for_a_terminal
from evalreport.review.portfolio import accept
from tests.support import (
    KINDS,
    TABLES,
    binary,
    blurred,
    codes,
    finding,
    first_screen,
    forecast,
    graded,
    multiclass,
    multilabel,
    regression,
    retrieval,
    sigmoid,
)

NOT_WORSE = "roc_auc not worse than previous by 0.02"


def failed(result):
    return [check.code for check in result.checks if check.status == "fail"]


def status(result, code):
    return next(check.status for check in result.checks if check.code == code)


def month(number, rows=2000, seed=None):
    table = binary(rows, number if seed is None else seed)
    days = [f"2026-{number:02}-{day:02}" for day in table.index % 28 + 1]
    return table.assign(day=days, key=100_000 * number + table.index)


def review(table, number, **options):
    return evaluate(table, history="runs", as_of=f"2026-{number:02}-28", **options)


def after(earlier, table, **options):
    evaluate(
        earlier, **{name: options[name] for name in options.keys() - {"gate", "allow"}}, output="then.json"
    )
    return evaluate(table, previous="then.json", **options)


def with_blanks(table=None, column="p"):
    table = binary() if table is None else table
    return table.assign(**{column: table[column].mask(table.index % 20 == 0)})


@pytest.mark.slow
@pytest.mark.parametrize("task", OPTIONS)
def test_no_breakage_leaves_a_gate_green(task):
    fates = breakage.broken_months(task, 0)
    assert len(fates) >= 12
    assert [name for name, fate in fates.items() if fate in (breakage.GREEN, "")] == []


@pytest.mark.slow
@pytest.mark.parametrize("task", OPTIONS)
def test_a_sound_year_fails_no_check(task):
    assert breakage.sound_year(task, 0) == [""] * 12


# What a failure does


def test_a_failed_check_leaves_no_gate_green():
    gates = ["roc_auc > 0.5", "roc_auc > 0.99", "rows > 10", "rows > 1e6", "no problems", NOT_WORSE]
    result = evaluate(with_blanks(), gate=gates, history="runs")
    assert [gate.status for gate in result.gates] == [*["undefined"] * 3, "fail", "fail", "undefined"]
    assert "5.0% of the rows" in result.gates[0].reason


def test_the_first_screen_says_why_and_gives_no_answers():
    result = evaluate(with_blanks(), output="r.md")
    assert "These figures cannot be relied on. A missing value left out" in first_screen(result)
    assert "Was every row scored?" in first_screen(result)
    assert result.answers[0].question not in first_screen(result)
    assert "good" not in [answer.tone for answer in result.answers]
    assert "cannot be relied on" in Path("r.md").read_text("utf-8")
    assert "--allow rows_missing" in for_a_terminal(result)


def test_an_allowed_finding_is_a_note_and_the_report_says_so():
    result = evaluate(with_blanks(), gate="no problems", allow="rows_missing")
    assert result.gates[0].status == "pass"
    assert status(result, "rows_missing") == "allowed"
    assert finding(result, "rows_missing").severity == "note"
    assert "allowed to fail 1 check" in first_screen(result)


def test_allowing_one_check_allows_no_other():
    assert failed(evaluate(with_blanks(), allow="stale_input")) == ["rows_missing"]


def test_a_mistyped_code_is_refused():
    with pytest.raises(InputError, match="Did you mean 'stale_input'"):
        evaluate(binary(), allow="stale_inputs")


def test_a_run_that_failed_a_check_is_no_reference_though_it_had_no_gate():
    review(month(1), 1)
    review(month(2, rows=200), 2)
    assert review(month(3), 3).previous.as_of == "2026-01-28"


def test_a_run_whose_fault_was_allowed_is_the_new_reference():
    review(month(1), 1)
    review(month(2, rows=600), 2, gate="no problems")
    review(month(2, rows=600), 2, gate="no problems", allow="volume_dropped")
    result = review(month(3, rows=600), 3)
    assert result.previous.as_of == "2026-02-28"
    assert failed(result) == []


def test_a_pinned_result_that_failed_a_check_is_no_reference():
    result = after(with_blanks(), binary(seed=1), gate=NOT_WORSE)
    assert result.gates[0].status == "undefined"
    assert "pinned result failed a data check" in result.gates[0].reason


def test_where_no_run_has_passed_the_latest_with_sound_data_is_the_reference():
    gates = [NOT_WORSE, "rows >= 2500"]
    assert review(with_blanks(month(1)), 1, gate=gates).gates[0].status == "undefined"
    assert review(month(2), 2, gate=gates).gates[0].status == "skipped"
    assert review(blurred(month(3, rows=3000), 2), 3, gate=gates).gates[0].status == "fail"


def test_the_checklist_is_stored_and_shown_again():
    result = evaluate(with_blanks(), output="r.json")
    assert Evaluation.load("r.json").checks == result.checks
    assert "Not checked" in Report(Evaluation.load("r.json")).section("checks")._repr_html_()


# Was every row scored?


@pytest.mark.parametrize("blanks, expected", [(20, []), (21, ["rows_missing"])])
def test_a_hundredth_of_the_rows_may_be_blank(blanks, expected):
    table = regression()
    assert failed(evaluate(table.assign(pred=table.pred.mask(table.index < blanks)))) == expected


@pytest.mark.parametrize("models", [["old", "new"], ["old", "new", "third"]])
def test_one_models_blanks_are_named_and_make_no_winner(models):
    table = graded().assign(
        third=lambda table: table.old, new=lambda table: table.new.where(table.new == "pass")
    )
    result = evaluate(table, grade=models)
    assert finding(result, "rows_missing").model == "new"
    assert {found.conclusion for found in result.comparisons} == {None}
    assert result.leaderboard == ()
    assert "is not judged against" in repr(Report(result).section("comparison"))


def joined(scores, outcomes, **options):
    return evaluate(scores.drop(columns="y"), outcomes=outcomes, id="key", **options)


@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_outcomes_that_the_scorer_skipped(engine):
    table = month(1)
    result = joined(table[:1900], table[["key", "y"]], engine=engine)
    assert finding(result, "rows_missing").text == "100 of the 2,000 outcomes (5.0%) have no prediction."


def test_outcomes_of_other_months_are_not_missing_but_those_of_this_month_are():
    outcomes = pd.concat([month(1), month(2), month(3)])[["key", "day", "y"]]
    assert failed(joined(month(2), outcomes, date="day")) == []
    assert failed(joined(month(2)[:1900], outcomes, date="day")) == ["rows_missing"]


def test_outcomes_that_are_dated_when_they_became_known_are_due_all_the_same():
    table = month(1)
    outcomes = table[["key", "y"]].assign(day=month(3).day)
    assert failed(joined(table[:1900], outcomes, date="day", as_of="2026-01-28")) == ["rows_missing"]


def test_missing_rows_are_a_share_of_those_that_are_judged():
    table = month(1).assign(split=lambda table: np.where(table.index < 1800, "train", "test"))
    assert failed(joined(table[:1990], table[["key", "y"]], split="split")) == ["rows_missing"]
    assert failed(joined(table[:1990], table[["key", "y"]], where="split == test")) == ["rows_missing"]


def test_outcomes_that_a_filter_leaves_out_or_that_are_blank_are_not_missing():
    table = month(1)
    scored = table[table.region == "A"]
    assert failed(joined(scored, table[["key", "region", "y"]], where="region == A")) == []
    assert failed(joined(scored, table[["key"]].assign(y=scored.y))) == []


def test_for_retrieval_queries_are_counted():
    table, options = retrieval(200), KINDS["retrieval"][1] | {"score": "good"}
    unanswered = [table.assign(good=table.good.mask(table.index < 30 * queries)) for queries in (2, 3)]
    assert [failed(evaluate(each, **options)) for each in unanswered] == [[], ["rows_missing"]]


@pytest.mark.parametrize("rows", [400, 50_000])
def test_a_test_set_that_lost_rows(rows):
    table = month(1, rows)
    kept = table[(table.y - table.p).abs() < 0.8].sample(frac=1, random_state=0)
    assert f"{rows - len(kept):,} of its" in finding(after(table, kept, id="key"), "rows_missing").text


@pytest.mark.parametrize("rows", [400, 50_000])
def test_a_test_set_that_also_gained_rows_is_another_one(rows):
    table = month(1, rows)
    assert failed(after(table[: rows * 9 // 10], table[rows // 4 :], id="key")) == []


def test_customers_who_only_leave_have_new_outcomes():
    assert failed(after(month(1), month(1, seed=2)[:1800], id="key")) == []


# Did the usual volume arrive?


@pytest.mark.parametrize("rows, expected", [(1340, []), (1330, ["volume_dropped"])])
def test_two_thirds_of_the_rows_must_arrive(rows, expected):
    assert failed(after(binary(), binary(rows, seed=1))) == expected


def test_a_gate_on_the_rows_says_what_is_expected():
    result = after(binary(), binary(1000, seed=1), gate=["rows >= 900", "roc_auc > 0.6"])
    assert [gate.status for gate in result.gates] == ["pass", "pass"]
    assert status(result, "volume_dropped") == "allowed"


def test_one_busy_month_does_not_fail_the_next():
    for number, rows in enumerate([1000, 1000, 3000], 1):
        review(month(number, rows), number)
    assert failed(review(month(4, 1000), 4)) == []


def test_a_growing_feed_is_held_to_its_latest_months():
    for number, rows in enumerate([300, 500, 800, 1300, 2000], 1):
        review(month(number, rows), number)
    assert failed(review(month(6, 800), 6)) == ["volume_dropped"]


def test_scores_without_outcomes_have_a_usual_volume_too():
    binary().to_csv("then.csv")
    review(month(1).drop(columns="y"), 1, reference="then.csv")
    assert failed(review(month(2, 200).drop(columns="y"), 2, reference="then.csv")) == ["volume_dropped"]


@pytest.mark.parametrize("values", [6, 40])
def test_a_slice_that_is_gone(values):
    then, now = (
        binary(4000, seed).assign(store=[f"s{at % values:02}" for at in range(4000)]) for seed in (0, 1)
    )
    assert "store “s03”" in finding(after(then, now[now.store != "s03"], by="store"), "volume_dropped").text
    assert failed(after(then, now.sample(frac=0.8, random_state=0), by="store")) == []


@pytest.mark.parametrize("new_name", ["Alpha", "a"])
def test_a_slice_under_a_new_name_is_not_gone(new_name):
    assert failed(after(binary(), binary(seed=1).replace({"region": {"A": new_name}}), by="region")) == []


def test_one_surviving_row_does_not_hide_a_lost_slice():
    review(month(1), 1, score="p", by="region")
    table = month(2)
    result = review(table.drop(table.index[table.region == "D"][1:]), 2, score="p", by="region")
    assert "region “D”" in finding(result, "volume_dropped").text


def test_a_class_that_is_gone():
    review(multiclass(seed=1), 1)
    result = review(multiclass(seed=2).query("y != 'bird'"), 2)
    assert "the outcome “bird”" in finding(result, "volume_dropped").text


def test_a_tag_that_is_gone():
    options = {"label": "true_{class}", "score": "p_{class}"}
    review(multilabel(seed=1), 1, **options)
    result = review(multilabel(seed=2).drop(columns=["true_b", "p_b"]), 2, **options)
    assert "the outcome “b”" in finding(result, "volume_dropped").text


def test_a_class_under_a_new_name_is_not_gone():
    review(multiclass(seed=1), 1)
    assert failed(review(multiclass(seed=2, classes=("hen", "cat", "dog", "fish")), 2)) == []


def test_a_slice_whose_outcomes_have_all_stopped_is_gone():
    for number in (1, 2):
        table = month(number)
        outcomes = table[(table.region != "D") | (number == 1)][["key", "y"]]
        result = review(table[["key", "p", "region"]], number, outcomes=outcomes, id="key", by="region")
    assert failed(result) == ["volume_dropped"]


def test_one_huge_new_outcome_does_not_make_a_growing_table_stale():
    table = regression(3000).assign(key=range(3000))[["key", "y", "pred"]]
    table.loc[2500, "y"] = 3000
    review(table[:2000], 1, id="key")
    assert status(review(table, 2, id="key"), "stale_input") == "pass"


def test_the_probabilities_of_tags_can_shrink_too():
    options, table = (
        {"label": "true_{class}", "score": "p_{class}", "score_kind": "probability"},
        multilabel(seed=2),
    )
    review(multilabel(seed=1), 1, **options)
    assert failed(review(table.assign(**table.filter(regex="^p_") / 100), 2, **options)) == ["scale_changed"]


def test_old_scores_are_stale_though_some_outcomes_are_pending():
    scores, rng = month(1)[["key", "p"]], np.random.default_rng(0)
    for number in (1, 2):
        outcomes = scores.assign(y=rng.random(len(scores)) < scores.p)[["key", "y"]].iloc[100:]
        result = review(scores.assign(month=number), number, outcomes=outcomes, id="key")
    assert failed(result) == ["stale_input"]


@pytest.mark.parametrize("factors, expected", [((1, 0.01), ["scale_changed"]), ((0.01, 1), [])])
def test_probabilities_that_shrink_have_another_scale_and_mended_ones_do_not(factors, expected):
    for number, factor in enumerate(factors, 1):
        table = month(number)
        result = review(table.assign(p=factor * table.p), number, score="p")
    assert failed(result) == expected


# Are the rows new?


@pytest.mark.parametrize("task", TABLES)
def test_the_rows_of_any_earlier_run_are_stale_in_any_order(task):
    for number in (1, 2):
        review(TABLES[task](seed=number), number)
    result = review(TABLES[task](seed=1).sample(frac=1, random_state=0), 3)
    assert finding(result, "stale_input").text == "These are the rows of the run as of 2026-01-28."


def test_the_same_rows_are_not_stale_for_the_same_date_or_without_one():
    review(month(1), 1)
    assert failed(review(month(1), 1, threshold=0.3)) == []
    assert failed(evaluate(month(1), history="runs")) == []


def test_the_same_number_of_passes_is_not_the_same_rows():
    table = graded()
    review(table, 1, grade="old", id="item")
    assert failed(review(table.assign(old=table.old[::-1].to_numpy()), 2, grade="old", id="item")) == []
    assert failed(review(table, 3, grade="old", id="item")) == ["stale_input"]


@pytest.mark.parametrize("kept", [2000, 1800])
def test_old_scores_beside_new_outcomes(kept):
    review(month(1), 1, id="key")
    result = review(month(1).assign(y=month(2).y)[:kept], 2, id="key")
    assert "the very scores" in finding(result, "stale_input").text


def test_ratings_that_mostly_stay_are_not_stale():
    rng = np.random.default_rng(0)
    table = month(1).assign(p=lambda table: table.p.round(1).clip(0.05, 0.95))
    review(table, 1, id="key")
    moved = table.assign(p=table.p.mask(table.index % 8 == 0, 0.33))
    assert failed(review(moved.assign(y=(rng.random(2000) < moved.p) * 1), 2, id="key")) == []


def test_a_table_that_grows_is_not_stale_and_a_backfill_does_not_see_the_future():
    pd.concat([month(number) for number in range(1, 5)]).to_csv("all.csv")
    results = [review("all.csv", number, id="key", date="day") for number in range(1, 6)]
    assert [result.data.rows_filtered for result in results] == [6000, 4000, 2000, 0, 0]
    assert [failed(result) for result in results] == [[], [], [], [], ["stale_input"]]


def test_a_row_without_a_date_is_not_in_the_future():
    table = month(1).assign(day=lambda table: table.day.mask(table.index < 28))
    assert (
        evaluate(table, date="day", as_of="2026-01-14").data.rows_filtered == (table.day > "2026-01-14").sum()
    )


def test_a_mended_file_is_not_stale_the_day_after():
    review(with_blanks(month(1)), 1, date="day", id="key")
    assert failed(review(month(1), 2, date="day", id="key")) == []


def test_an_old_file_that_lost_a_row_is_stale():
    review(month(1), 1, id="key")
    assert failed(review(month(1)[1:], 2, id="key")) == ["stale_input"]


def test_no_newer_date():
    review(month(1), 1, date="day")
    assert (
        "No row is dated after 2026-01-28"
        in finding(review(month(1, seed=5), 2, date="day"), "stale_input").text
    )


def test_a_cohort_may_be_reviewed_again_when_more_outcomes_have_come():
    table = month(1)
    table.drop(columns="y").to_csv("scores.csv")
    for number, known in ((2, 1000), (3, 2000)):
        table[["key", "y"]][:known].to_csv("outcomes.csv", index=False)
        assert failed(review("scores.csv", number, outcomes="outcomes.csv", id="key", date="day")) == []


@pytest.mark.parametrize("as_of, expected", [("2026-03-10", []), ("2026-04-10", ["stale_input"])])
def test_a_feed_that_stopped_needs_no_history(as_of, expected):
    assert failed(evaluate(month(1), date="day", mature_after="30d", as_of=as_of)) == expected


# Scale, flatness and leaks


@pytest.mark.parametrize("factor, expected", [(0.001, ["scale_changed"]), (6, ["scale_changed"]), (3, [])])
@pytest.mark.parametrize("centre", [0, 50])
def test_outcomes_in_other_units(factor, expected, centre):
    then, now = (regression(seed=seed)[["y", "pred"]] - centre for seed in (0, 1))
    assert failed(after(then, now * factor)) == expected


def test_one_wild_outcome_is_no_change_of_units():
    table = regression(seed=1)
    table.loc[0, "y"] = 1e7
    assert failed(after(regression(), table)) == []


def test_a_change_of_units_is_not_called_better():
    result = after(regression(), regression(seed=1)[["y", "pred"]] / 1000)
    assert {change.verdict for change in result.changes} == {None}


def stuck(table, where, jitter=0.0):
    return table.assign(
        p=table.p.mask(where, sigmoid(np.random.default_rng(9).normal(-1, jitter, len(table))))
    )


@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_dead_days_are_dated_though_they_straddle_two_months(engine):
    table = binary(6000)
    result = evaluate(stuck(table, table.day.between("2024-02-23", "2024-03-07")), date="day", engine=engine)
    assert "from 2024-02-23 to 2024-03-07" in finding(result, "flat_scores").text


@pytest.mark.parametrize("jitter, alive", [(0.01, 10**9), (0, 60)])
def test_dead_days_with_a_little_noise_or_a_few_live_rows(jitter, alive):
    table = binary(20_000)
    is_dead = table.day.between("2024-02-23", "2024-03-07") & (table.index % alive > 0)
    assert failed(evaluate(stuck(table, is_dead, jitter), date="day")) == ["flat_scores"]


def test_dead_days_among_the_pending_rows():
    table = binary(6000)
    assert failed(evaluate(stuck(table, table.day > "2024-06-20"), date="day", mature_after="30d")) == [
        "flat_scores"
    ]


def test_a_run_that_is_dead_throughout():
    assert failed(after(binary(), binary(seed=1).assign(p=0.25))) == ["flat_scores"]


def test_scores_that_only_jitter_in_a_period_or_a_slice():
    table = binary(6000)
    table = stuck(table, table.day.str.startswith("2024-03") | (table.region == "B"), jitter=0.01)
    assert (
        "from 2024-03-01 to 2024-03-31 (1,030 rows) and for region “B”"
        in finding(evaluate(table, date="day", by="region"), "flat_scores").text
    )


def test_the_grades_of_a_rating_scale_are_flat_by_design():
    table = binary(6000).assign(grade=lambda table: pd.qcut(table.p, 12, labels=False))
    table["p"] = table.p.where(table.grade == 11, table.groupby("grade").p.transform("mean"))
    assert failed(evaluate(table, label="y", by="grade")) == []


def test_closed_days_and_one_forecast_a_day_are_not_dead():
    table = regression(6000)
    is_open = ~table.day.between("2024-02-01", "2024-02-20")
    assert failed(evaluate(table.assign(y=table.y * is_open, pred=table.pred * is_open), date="day")) == []
    daily = table.assign(day=table.day.str[:8] + "01")
    assert failed(evaluate(daily.assign(pred=daily.groupby("day").pred.transform("mean")), date="day")) == []


def test_cheap_items_vary_less_and_are_not_flat():
    table = regression(3000).assign(pred=lambda table: table.pred[::-1].to_numpy())
    price = np.where(table.region == "A", 0.001, 1)
    assert failed(evaluate(table.assign(y=table.y * price, pred=table.pred * price), by="region")) == []


def test_a_high_pass_rate_has_long_streaks_by_chance():
    table = graded(2000).assign(old=np.random.default_rng(0).random(2000) < 0.998)
    assert failed(evaluate(table, grade="old", date="day")) == []


def leaked(table, share):
    return table.assign(p=share * table.y + (1 - share) * table.p)


def test_a_jump_to_nearly_perfect_is_one_problem_and_a_large_gain_is_none():
    result = after(binary(), leaked(binary(seed=1), 0.6))
    assert [found.severity for found in result.findings if found.code == "possible_leak"] == ["problem"]
    assert failed(after(binary(), leaked(binary(seed=1), 0.2))) == []


def test_an_easy_task_is_only_a_warning():
    result = after(leaked(binary(), 0.6), leaked(binary(seed=1), 0.6))
    assert failed(result) == []
    assert "possible_leak" in codes(result)


def test_old_scores_are_stale_when_amounts_change_little_and_some_ids_have_left():
    rng = np.random.default_rng(0)
    usual = np.exp(rng.normal(size=1500))
    for as_of, size in (("2025-01-31", 1500), ("2025-02-28", 1200)):
        table = pd.DataFrame({"key": range(1500), "p": usual, "y": usual * rng.uniform(0.9, 1.1, 1500)})
        result = evaluate(table[:size], label="y", prediction="p", id="key", as_of=as_of, history="runs")
    assert "stale_input" in [check.code for check in result.checks if check.status == "fail"]


def test_a_slice_whose_rows_are_too_young_is_not_gone():
    for number, day in ((1, "05"), (2, "27")):
        table = month(number).assign(offer=lambda t, day=day: t.day.str.endswith(day))
        result = review(table, number, score="p", by="offer", date="day", mature_after="5d")
    assert failed(result) == []


def test_a_stray_spelling_of_a_code_does_not_hide_its_rows():
    review(month(1), 1, score="p", by="region")
    table = month(2)
    table.loc[:1, "region"] = "a"
    assert failed(review(table, 2, score="p", by="region")) == []


@pytest.mark.parametrize("window", [{}, {"window": "3m"}, {"window": "1m", "mature_after": "1m"}])
@pytest.mark.parametrize("rows, faults", [(60, ["volume_dropped"]), (1200, [])])
def test_a_table_that_keeps_its_old_rows_must_gain_new_ones(window, rows, faults):
    old, options = [month(number) for number in (1, 2, 3)], {"score": "p", "date": "day", "history": "h"}
    evaluate(pd.concat(old), as_of="2026-03-31", **options, **window)
    grown = pd.concat([*old, month(4, rows)])
    assert failed(evaluate(grown, as_of="2026-04-30", **options, **window)) == faults


@pytest.mark.parametrize("written", ["2026-{:02}", "2026-{:02}-01", "2026-{:02}-28"])
def test_a_table_that_gains_one_snapshot_a_month_is_sound(written):
    snapshots = [month(number, 1000).assign(day=written.format(number)) for number in range(1, 6)]
    for months in (3, 4, 5):
        assert not failed(evaluate(pd.concat(snapshots[:months]), score="p", date="day", history="h"))


def test_a_rerun_without_its_date_does_not_clear_stale_rows():
    month(2).to_csv("p.csv", index=False)
    for as_of in ("2026-02-28", "2026-03-31", None):
        result = evaluate("p.csv", score="p", history="h", as_of=as_of)
    assert failed(result) == ["stale_input"]


def test_an_outcome_that_is_now_spelled_true_keeps_its_history():
    evaluate(month(1), score="p", history="h")
    assert failed(evaluate(month(2, 200).astype({"y": bool}), score="p", history="h")) == ["volume_dropped"]


@pytest.mark.parametrize(
    "factor, faults",
    [(0, ["scale_changed"]), (0.1, ["scale_changed"]), (1000, ["scale_changed"]), (1, []), (2.3, [])],
)
def test_a_baseline_that_broke_lets_no_model_pass(factor, faults):
    def sales(seed):
        rng = np.random.default_rng(seed)
        columns = rng.normal(150, 40, (2000, 1)) + rng.normal(0, 10, (2000, 3))
        return pd.DataFrame(columns, columns=["y", "pred", "last"])

    options = {"label": "y", "prediction": "pred", "baseline": "last", "history": "h"}
    evaluate(sales(1), **options)
    assert failed(evaluate(sales(2).assign(last=lambda t: t["last"] * factor), **options)) == faults


def test_rows_that_came_later_do_not_make_a_rerun_a_new_sample():
    options = {"score": "p", "date": "day", "as_of": "2026-01-31", "history": "h", "gate": NOT_WORSE}
    for months in ([1], [1, 2]):
        pd.concat(map(month, months)).to_csv("p.csv", index=False)
        assert evaluate("p.csv", **options).gates[0].status == "skipped"
    assert len(list(Path("h").glob("*.json"))) == 1


def test_a_fall_on_the_same_rows_is_not_put_down_to_the_case_mix():
    table = binary(8000)
    evaluate(table, score="p", history="h")
    noise = np.random.default_rng(1).random(len(table))
    result = evaluate(table.assign(p=0.6 * table.p + 0.4 * noise), score="p", history="h")
    assert "narrower" not in finding(result, "ranking_dropped").text


def test_a_new_model_is_compared_once_a_run_with_it_is_accepted():
    options = {"history": "h", "gate": NOT_WORSE}
    evaluate(month(1), score="p", **options)
    assert "accepted" in evaluate(month(2), score=["p", "other"], **options).gates[1].reason
    accept("h", "Risk", "A challenger joins.")
    assert evaluate(month(3), score=["p", "other"], **options).gates[1].status == "pass"


def test_a_feed_that_dies_early_in_the_month_is_missed():
    old, options = [month(number) for number in (1, 2, 3)], {"score": "p", "date": "day", "history": "h"}
    evaluate(pd.concat(old), as_of="2026-03-31", **options)
    grown = pd.concat([*old, month(4).query("day <= '2026-04-05'")])
    assert failed(evaluate(grown, as_of="2026-04-30", **options)) == ["volume_dropped"]


def test_daily_runs_see_a_trickle_within_a_week():
    table, options = month(1), {"score": "p", "date": "day", "history": "h"}
    evaluate(table, **options)
    for day in range(1, 6):
        table = pd.concat([table, month(2)[day : day + 1].assign(day=f"2026-02-0{day}")])
        result = evaluate(table, **options)
    assert failed(result) == ["volume_dropped"]


def test_a_file_whose_slices_were_mended_is_not_the_one_that_failed():
    options = {"score": "p", "by": "region", "as_of": "2026-01-31", "history": "h"}
    table = month(1)
    for regions in (table.region.where(table.index > 5, "Z"), table.region):
        table.assign(region=regions).to_csv("p.csv", index=False)
        result = evaluate("p.csv", gate="rows > 50 in every region", **options)
    assert "failed_before" not in codes(result)


def test_one_huge_outcome_is_no_fault_of_the_baseline():
    options = {"label": "y", "prediction": "q50", "baseline": "simple", "history": "h"}
    evaluate(forecast(), **options)
    table = forecast(seed=1)
    table.loc[0, "y"] = 1e5
    assert not failed(evaluate(table, **options, task="regression"))


def test_the_week_after_a_monthly_peak_has_not_dried_up():
    days = pd.date_range("2026-01-01", "2026-04-09").strftime("%Y-%m-%d")
    days = days.repeat(np.where(days.str.endswith("-01"), 600, 20))
    table = binary(len(days)).assign(day=days)
    for as_of in ("2026-04-07", "2026-04-08", "2026-04-09"):
        assert not failed(evaluate(table, score="p", date="day", history="h", as_of=as_of))


def test_a_pinned_run_without_outcomes_has_no_volume_to_compare():
    options = {"score": "p", "date": "day", "reference": month(1), "mature_after": "60d"}
    evaluate(month(2), as_of="2026-02-28", output="pending.json", **options)
    result = evaluate(month(2), as_of="2026-06-30", previous="pending.json", **options)
    assert status(result, "volume_dropped") == "skipped"
