"""What forecasting, ranking and language-model tools write, and advice that is followed to a right report."""

import itertools
import json
import re
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evalreport import InputError, evaluate
from evalreport.options import SPECS
from tests.support import QUANTILES, TAGS, binary, forecast, multilabel, regression, values

BINARY, AMOUNTS, FORECAST, TAGGED = binary(400), regression(400), forecast(300), multilabel(400)
TRUE_TAGS, TAG_SCORES = (
    TAGGED[[f"{start}_{tag}" for tag in TAGS]].set_axis(TAGS, axis=1) for start in ("true", "p")
)
PASSED = np.arange(40) % 10 < 7


@pytest.fixture(params=["plain", "Windows", "a German spreadsheet", "Excel"])
def saved(request):
    """Saves a table as one kind of user would, and returns its path."""

    def save(table, stem="t"):
        table = pd.DataFrame(table)
        if request.param == "Excel":
            table.to_excel(f"{stem}.xlsx", index=False)
            return f"{stem}.xlsx"
        settings = {} if request.param == "plain" else {"lineterminator": "\r\n", "encoding": "utf-8-sig"}
        settings |= {"sep": ";", "decimal": ",", "encoding": "cp1252"} if "German" in request.param else {}
        table.to_csv(f"{stem}.csv", index=False, **settings)
        return f"{stem}.csv"

    return save


def following_advice(source, **options):
    """Run again with the flags of the refusal's first suggestion, until there is a report."""
    for _ in range(3):
        try:
            return evaluate(source, **options)
        except InputError as error:
            advice = re.search(r"(?:[Aa]dd|give|as in) ((?:--[\w-]+ (?:'[^']*'|[\w=]+) ?)+)", str(error))
            assert advice, error
            words = shlex.split(advice[1])
            options |= {
                flag[2:].replace("-", "_"): value for flag, value in zip(words[::2], words[1::2], strict=True)
            }
            assert options.keys() <= SPECS.keys()
    pytest.fail(f"The advice goes in a circle: {options}")


def same(result, expected, keys=None):
    found, wanted = values(result), values(expected)
    assert {key: found[key] for key in keys or wanted} == pytest.approx(
        {key: wanted[key] for key in keys or wanted}
    )


@pytest.mark.parametrize(
    "column, cells",
    [("forecast_date", "2025-03-01"), ("scored", 1), ("scored", None), ("predicted_at", "noon")],
)
def test_named_roles_end_the_guessing(saved, column, cells):
    table = pd.DataFrame({column: [cells, 1] * 200, "result": BINARY.y, "final": BINARY.p})
    same(evaluate(saved(table), label="result", score="final"), evaluate(BINARY[["y", "p"]]))


def test_draws_among_wins_and_losses(saved):
    table = BINARY[["y", "p"]].assign(y=BINARY.y.where(BINARY.index % 40 > 0, 0.5))
    same(following_advice(saved(table)), evaluate(table[table.y != 0.5]))
    assert evaluate(saved(table), task="regression").data.rows == 400


def test_an_outcome_that_is_named_after_the_score_is_a_second_reading():
    table = {"actual_share": AMOUNTS.y, "probwin": BINARY.p, "probwin_outcome": BINARY.y}
    with pytest.raises(InputError, match="'actual_share', 'probwin_outcome'"):
        evaluate(table, score="probwin")


def by_level(table=FORECAST):
    wide = table[["y", "q10", "q50", "q90"]].rename_axis("site").reset_index()
    long = wide.melt(["site", "y"], var_name="quantile_level", value_name="predicted")
    return long.assign(quantile_level=long.quantile_level.str[1:].astype(int) / 100).sample(
        frac=1, random_state=0
    )


def test_a_row_for_each_level(saved):
    expected = evaluate(FORECAST[["y", "q10", "q50", "q90"]], quantile=QUANTILES)
    result = following_advice(saved(by_level()))
    same(result, expected)
    assert [row.share_below for row in result.models[0].quantiles] == [
        row.share_below for row in expected.models[0].quantiles
    ]


@pytest.mark.parametrize("engine", ["memory", "stream"])
@pytest.mark.parametrize("form", ["long", "files", "outcomes apart"])
def test_several_models_with_a_row_for_each_level(form, engine):
    tables = {"good": by_level(), "high": by_level().eval("predicted = predicted + 30")}
    options = {"quantile": "quantile_level", "id": "site", "engine": engine, "gate": "pinball < 1000"}
    if form == "outcomes apart":
        options["outcomes"] = by_level()[["site", "y"]].drop_duplicates()
        tables = {name: table.drop(columns="y") for name, table in tables.items()}
    if form == "long":
        tables, options["model_column"] = pd.concat(tables, names=["model"]).reset_index("model"), "model"
    result = evaluate(tables, **options)
    assert [model.name for model in result.models] == ["good", "high"]
    same(result, evaluate(FORECAST, label="y", quantile=QUANTILES), ["mae", "pinball"])
    assert values(result, 1)["bias"] == pytest.approx(values(result)["bias"] + 30)


@pytest.mark.parametrize(
    "change, message",
    [
        (lambda table: table[table.quantile_level != 0.5], "no median"),
        (lambda table: table.assign(y=table.y + table.quantile_level), "disagree on 'y'"),
        (
            lambda table: table.assign(quantile_level=table.quantile_level.replace(0.1, "point")),
            "is no level",
        ),
        (lambda table: table.assign(site=table.site // 2), "add an --id"),
    ],
)
def test_levels_that_make_no_forecast_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        evaluate(change(by_level()).astype({"quantile_level": str}), quantile="quantile_level", id="site")


def test_the_note_on_a_band_leads_to_its_review():
    table = {"y": FORECAST.y, "yhat": FORECAST.q50, "yhat_lower": FORECAST.q10, "yhat_upper": FORECAST.q90}
    (note,) = (note for note in evaluate(table).data.notes if "--quantile" in note)
    result = evaluate(table, quantile=re.findall(r"--quantile ([\d.]+=\w+)", note))
    assert [row.level for row in result.models[0].quantiles] == [0.1, 0.9]


def test_the_model_whose_column_is_empty_is_named(saved):
    with pytest.raises(InputError, match="'arima' has no output"):
        evaluate(saved({"y": AMOUNTS.y, "pred": AMOUNTS.pred, "arima": np.nan}), prediction=["pred", "arima"])


def test_the_log_of_a_harness():
    rows = (
        {"doc_id": at, "target": str(at), "filtered_resps": ["7"], "exact_match": float(ok)}
        for at, ok in enumerate(PASSED)
    )
    Path("log.jsonl").write_text("\r\n".join(map(json.dumps, rows)), "utf-8-sig")
    assert values(following_advice("log.jsonl"))["mean_grade"] == pytest.approx(0.7)


@pytest.mark.parametrize("indent", [None, 1])
def test_records_inside_a_document(indent):
    samples = [{"id": at, "scores": {"match": {"value": "CPIN"[at % 4]}}} for at in range(40)]
    document = {
        "plan": {"steps": [{"solver": "a"}]},
        "run": {"samples": samples},
        "reductions": [{"scorer": "match"}],
        "logs": [{"at": 1}],
    }
    Path("log.json").write_text(json.dumps(document, indent=indent), "utf-8")
    assert values(evaluate("log.json", grade="scores.match.value"))["mean_grade"] == 0.375
    with pytest.raises(InputError, match=r"'run.samples' has 'id', 'scores.match.value'"):
        evaluate("log.json")


def test_one_column_of_grades_loses_no_blank(saved):
    assert values(evaluate(saved({"grade": PASSED * 0.5}), grade="grade"))["mean_grade"] == pytest.approx(
        0.35
    )
    Path("blank.csv").write_text("grade\n" + "1\n\n0\n1\n" * 10 + "\n", "utf-8")
    assert evaluate("blank.csv", grade="grade").data.rows_dropped == 10


def test_p_is_no_half_beside_f():
    with pytest.raises(InputError, match="is not a grade"):
        evaluate({"grade": ["P", "F"] * 20}, grade="grade")


@pytest.mark.parametrize("given", ["user", "userId"])
def test_ids_with_two_names(saved, given):
    outcomes = saved({"userId": range(400)[::-1], "y": AMOUNTS.y[::-1].to_numpy()}, "outcomes")
    result = following_advice(saved({"user": range(400), "pred": AMOUNTS.pred}), outcomes=outcomes, id=given)
    same(result, evaluate(AMOUNTS[["y", "pred"]]))


@pytest.mark.parametrize("options", [{}, {"score": "Survived"}, {"label": "Survived", "score": "Survived"}])
def test_a_submission_and_its_answers(saved, options):
    submission, answers = ({"id": range(400), "Survived": column} for column in (BINARY.p, BINARY.y))
    result = evaluate(saved(submission), outcomes=saved(answers, "answers"), id="id", **options)
    same(result, evaluate(BINARY[["y", "p"]]))


def test_an_outcome_in_both_tables_is_not_taken_for_the_output():
    table = BINARY[["y", "p"]].rename_axis("id").reset_index()
    same(evaluate(table, outcomes=table, id="id"), evaluate(BINARY[["y", "p"]]))


def test_a_submission_for_every_tag(saved):
    submission, answers = (table.rename_axis("id").reset_index() for table in (TAG_SCORES, TRUE_TAGS))
    result = following_advice(saved(submission), outcomes=saved(answers[::-1], "answers"), id="id")
    same(result, evaluate(TAGGED, label="true_{class}", score="p_{class}"))


def test_tags_that_one_table_lacks_are_noticed():
    submission, answers = (table.rename_axis("id").reset_index() for table in (TAG_SCORES, TRUE_TAGS))
    options = {"id": "id", "task": "multilabel"}
    assert (
        evaluate(submission[:300], outcomes=answers, gate="no problems", **options).gates[0].status == "fail"
    )
    with pytest.raises(InputError, match="lacks 100 ids"):
        evaluate(submission, outcomes=answers[:300], **options)


def test_a_pair_of_columns_for_each_tag(saved):
    table = TRUE_TAGS.add_suffix("_true").join(TAG_SCORES.add_suffix("_proba"))
    same(following_advice(saved(table)), evaluate(TAGGED, label="true_{class}", score="p_{class}"))


def test_several_amounts_need_a_run_each():
    table = {"u_true": AMOUNTS.y, "u_pred": AMOUNTS.pred, "v_true": AMOUNTS.y, "v_pred": AMOUNTS.pred}
    with pytest.raises(InputError, match=r"^The outcome could be .* a run each"):
        evaluate(table)


def in_cells(marks, between, tags=TAGS):
    return [between.join(itertools.compress(tags, row)) for row in marks.to_numpy()]


def test_tags_parted_by_spaces(saved):
    def tables(between):
        return (
            {"id": range(400), "labels": in_cells(marks, between)} for marks in (TAG_SCORES > 0.5, TRUE_TAGS)
        )

    results = [
        evaluate(saved(given), outcomes=saved(true, "answers"), id="id", task="multilabel")
        for given, true in map(tables, " |")
    ]
    same(*results)
    assert values(results[0])["hamming_loss"] == pytest.approx(
        ((TAG_SCORES > 0.5) != TRUE_TAGS).mean(axis=None)
    )


def test_a_tag_may_have_a_space_in_it():
    cells = ["science fiction", "romantic comedy", "drama", "comedy"] * 20
    result = evaluate({"label": cells, "prediction": cells[::-1]}, task="multilabel")
    assert len(result.models[0].tags) == 4


def test_a_filter_comes_before_the_count_of_models():
    main = pd.concat([AMOUNTS[["y", "pred"]].assign(model=name, kind="main") for name in "ab"])
    trials = AMOUNTS[["y", "pred"]][:150].assign(model=[f"s{at}" for at in range(150)], kind="trial")
    table = pd.concat([main, trials]).rename_axis("id").reset_index()
    result = evaluate(table, id="id", model_column="model", where="kind == main")
    assert [model.name for model in result.models] == ["a", "b"]
    assert result.data.rows_filtered == 150


@pytest.mark.parametrize(
    "line, start",
    [("{q}\t{d}\t{rank}", ""), ("{q} Q0 {d} {rank} {score} sys extra", "# query Q0 item rank 1 system\n")],
    ids=["MS MARCO", "a comment and a further field"],
)
@pytest.mark.parametrize("encoding, end", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_runs(line, start, encoding, end):
    lines = [
        line.format(q=q, d=100 * q + rank, rank=rank, score=-rank)
        for q in range(1, 21)
        for rank in range(1, 21)
    ]
    Path("run.txt").write_text(start + "\n".join(lines) + "\n", encoding, newline=end)
    Path("qrels.txt").write_text("".join(f"{q} 0 {101 * q} 1\n" for q in range(1, 21)), encoding, newline=end)
    metrics = evaluate("run.txt", outcomes="qrels.txt").models[0].metrics
    harmonic = np.cumsum(1 / np.arange(1, 21))
    assert metrics["mrr"].value == pytest.approx(harmonic[19] / 20)
    assert metrics["mrr_at_10"].value == pytest.approx(harmonic[9] / 20)
    assert metrics["mrr_at_10"].baseline == pytest.approx(harmonic[9] / 20)  # each place is equally likely


def test_the_baseline_of_mrr_at_k_is_the_mean_over_every_order():
    grades = [1, 0, 0, 1, 0, 0]
    table = pd.DataFrame({"query": np.repeat(range(12), 6), "relevance": grades * 12, "score": np.arange(72)})
    first = [order.index(1) + 1 for order in itertools.permutations(grades)]
    baseline = evaluate(table, query="query", k=3).models[0].metrics["mrr_at_3"].baseline
    assert baseline == pytest.approx(np.mean([(place <= 3) / place for place in first]))


def test_a_negative_grade_is_unjudged():
    table = pd.DataFrame(
        {"query": np.repeat(range(12), 4), "relevance": [1, -1, 0, -2] * 12, "score": np.arange(48)}
    )
    assert evaluate(table, query="query").models[0].cutoffs[-1].unjudged_share == 0.5


def test_a_log_that_did_not_finish_is_refused():
    Path("log.json").write_text(json.dumps({"status": "error", "samples": [{"grade": "C"}] * 40}), "utf-8")
    with pytest.raises(InputError, match="status 'error'"):
        evaluate("log.json", grade="grade")


def test_the_providers_of_promptfoo_are_not_pooled():
    rows = [
        {"id": f"{name}{at}", "testIdx": at, "provider": {"id": name}, "success": at % 10 < passes}
        for at in range(40)
        for name, passes in (("small", 5), ("large", 9))
    ]
    Path("out.json").write_text(json.dumps({"results": {"results": rows}}), "utf-8")
    with pytest.raises(InputError, match=r"--model-column provider\.id --id testIdx"):
        evaluate("out.json", grade="success")
    result = evaluate("out.json", grade="success", model_column="provider.id", id="testIdx")
    assert [values(result, at)["mean_grade"] for at in (0, 1)] == pytest.approx([0.5, 0.9])


def test_an_outcome_that_is_forecast_at_several_horizons():
    forecasts = pd.concat(
        [by_level().assign(horizon=ahead).eval(f"predicted = predicted + {ahead}") for ahead in (1, 2)]
    )
    truth = by_level()[["site", "y"]].drop_duplicates()
    options = {"quantile": "quantile_level", "id": ["horizon", "site"]}
    result = evaluate(forecasts.drop(columns="y"), outcomes=truth, **options)
    same(result, evaluate(forecasts, **options))
    assert (result.data.rows, result.data.rows_unmatched) == (600, 0)
    partial = evaluate(forecasts[forecasts.site < 200].drop(columns="y"), outcomes=truth, **options)
    assert partial.data.rows_unmatched == 100
    assert "rows_missing" in [finding.code for finding in partial.findings]
