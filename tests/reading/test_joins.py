"""Outcomes from another table, a file for each model, and long format."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from evalreport import InputError, evaluate
from tests.reading.support import notes, refusal
from tests.support import TABLES, assert_close, binary, codes, finding, values

engines = pytest.mark.parametrize("engine", ["memory", "stream"])
JOIN = {"outcomes": "outcomes.csv", "id": "key"}


def keyed(table):
    return table.assign(key=range(1, len(table) + 1))


def write(scores, outcomes):
    scores.to_csv("scores.csv", index=False)
    outcomes.sample(frac=1, random_state=1).to_csv("outcomes.csv", index=False)


def write_apart(table):
    write(table[["key", "p"]], table[["key", "y"]])


@pytest.mark.slow
@engines
@pytest.mark.parametrize("task", TABLES)
def test_a_join_gives_the_figures_of_one_file(task, engine):
    table = keyed(TABLES[task]()).drop(columns="other", errors="ignore")
    write(table.drop(columns=["y", "region"]), table[["key", "y", "region"]])
    options = {"by": "region", "date": "day", "weight": "w", "engine": engine}
    joined, whole = evaluate("scores.csv", **JOIN, **options), evaluate(table, **options)
    assert_close(joined.to_dict()["models"], whole.to_dict()["models"], 1e-6)


@engines
def test_each_side_accounts_for_what_did_not_match(engine):
    table = keyed(binary())
    write(table[:1800][["key", "p"]], table[300:][["key", "y"]])
    result = evaluate("scores.csv", **JOIN, engine=engine, gate="roc_auc > 0.6", allow="rows_missing")
    data, both = result.data, table[300:1800]
    assert data.rows == 1500
    assert data.rows_pending == 300
    assert data.rows_unmatched == 200
    assert data.rows_dropped == 0
    assert values(result)["roc_auc"] == pytest.approx(roc_auc_score(both.y, both.p), abs=1e-4)
    assert "lists 1,500 of the 1,800 predictions" in notes(result)
    assert result.gates[0].status == "pass"


@pytest.mark.parametrize("spell", [float, "{}.0".format, " {} ".format])
def test_a_whole_number_is_one_id_however_it_is_stored(spell):
    table = keyed(binary(300))
    table[["key", "p"]].to_parquet("scores.parquet")
    outcomes = table[["y"]].assign(key=table.key.map(spell))
    assert evaluate("scores.parquet", outcomes=outcomes, id="key").data.rows == 300


def test_leading_zeros_and_the_last_digits_of_long_ids_count():
    table = binary(400)
    keys = [f"{at:04}" for at in range(100)] + [str(at) for at in range(100)]
    write_apart(table.assign(key=keys + [str(10**19 + at) for at in range(200)]))
    assert values(evaluate("scores.csv", **JOIN))["roc_auc"] == pytest.approx(roc_auc_score(table.y, table.p))


def test_an_id_of_two_columns():
    table = binary(600).assign(account=list(range(200)) * 3, month=[1] * 200 + [2] * 200 + [3] * 200)
    write(table[["account", "month", "p"]], table[["account", "month", "y"]])
    result = evaluate("scores.csv", outcomes="outcomes.csv", id=["account", "month"])
    assert values(result) == pytest.approx(values(evaluate(table)))
    assert "add an --id" in refusal("scores.csv", outcomes="outcomes.csv", id="account")


@pytest.mark.parametrize(
    "ours, theirs, words",
    [
        ("A-{}".format, str, ["almost never match", "'A-1'"]),
        ("{:04}".format, str, ["leading zeros", "'0999'", "'999'"]),
        (lambda key: f"k{key}" if key % 2 else key, lambda key: f"K{key}" if key % 2 else key, ["case"]),
    ],
)
def test_ids_that_were_not_meant_for_each_other(ours, theirs, words):
    table = keyed(binary())
    write(table[["p"]].assign(key=table.key.map(ours)), table[["y"]].assign(key=table.key.map(theirs)))
    message = refusal("scores.csv", **JOIN)
    assert [word for word in [*words, "scores.csv", "outcomes.csv"] if word not in message] == []


def test_ids_that_a_float_has_rounded():
    table = binary(100).assign(key=[float(2**60 + 1024 * at) for at in range(100)])
    assert "last digits are lost" in refusal(table[["key", "p"]], outcomes=table[["key", "y"]], id="key")


def test_a_copy_counts_once_and_a_conflict_is_refused():
    table = keyed(binary(300))
    write_apart(pd.concat([table, table[:50]]))
    result = evaluate("scores.csv", **JOIN)
    assert values(result) == pytest.approx(values(evaluate(table)))
    assert "50 repeated rows" in notes(result)
    write(table[["key", "p"]], pd.concat([table, table[6:7].assign(y=lambda row: 1 - row.y)])[["key", "y"]])
    message = refusal("scores.csv", **JOIN)
    assert message.startswith("outcomes.csv, line")
    assert "the id '7'" in message


def test_blank_ids_do_not_match_each_other():
    table = keyed(binary(300)).astype({"key": "Int64"})
    table.loc[:9, "key"] = None
    write_apart(table)
    data = evaluate("scores.csv", **JOIN).data
    assert data.rows == 290
    assert data.rows_dropped == 10
    assert data.rows_pending == 0
    assert data.rows_unmatched == 10


def test_tables_that_disagree_on_an_outcome():
    table = keyed(binary(300))
    write(table[["key", "p", "y"]], table[["key"]].assign(y=1 - table.y))
    assert "disagree on 'y' for 300 ids" in refusal("scores.csv", **JOIN)


@engines
@pytest.mark.parametrize("columns", [["key"], ["key", "y"]])
def test_a_table_that_lists_only_the_positives(columns, engine):
    table = keyed(binary())
    write(table[["key", "p"]], table[table.y == 1][columns])
    result = evaluate("scores.csv", **JOIN, absent_outcome=0, engine=engine)
    assert result.data.rows == 2000
    assert result.data.rows_pending == 0
    assert values(result)["brier"] == pytest.approx(values(evaluate(table))["brier"])


def test_only_positives_and_nothing_said_of_the_rest():
    table = keyed(binary())
    write(table[["key", "p"]], table[table.y == 1][["key"]])
    assert "--absent-outcome" in refusal("scores.csv", **JOIN)
    write(table[["key", "p"]], table[table.y == 1][["key", "y"]])
    result = evaluate("scores.csv", **JOIN, gate=["precision > 0.9", "no problems"])
    assert "--absent-outcome" in finding(result, "rows_pending").next_step
    assert [gate.status for gate in result.gates] == ["undefined", "fail"]


def test_a_list_is_not_taken_for_the_positives_if_a_column_could_be_its_outcome():
    table = keyed(binary())
    write(table[["key", "p"]], table[["key"]].assign(cb=table.y, seen=table.day, paid=table.n > 1))
    assert "column of ones" in refusal("scores.csv", **JOIN, absent_outcome=0)


def test_an_immature_row_is_pending_though_absent_ones_are_negative():
    table = keyed(binary())
    write(table[["key", "p", "day"]], table[table.y == 1][["key"]])
    result = evaluate("scores.csv", **JOIN, absent_outcome=0, date="day", mature_after="30d")
    assert result.data.rows_pending == (table.day > "2024-05-31").sum()


@engines
def test_a_file_for_each_model(engine):
    table = keyed(binary())
    table[["key", "y", "p"]].to_csv("champion.csv", index=False)
    table[:99:-1][["key"]].assign(p=table.other).to_parquet("challenger.parquet")
    result = evaluate(["champion.csv", "challenger.parquet"], id="key", engine=engine)
    wide = evaluate(table[100:], score=["p", "other"], engine=engine)
    assert [model.name for model in result.models] == ["champion", "challenger"]
    assert result.data.rows == 1900
    assert result.data.rows_dropped == 100
    assert [found.high for found in result.comparisons] == pytest.approx([c.high for c in wide.comparisons])


@pytest.mark.parametrize("task", TABLES)
def test_long_format_in_order_of_first_appearance(task):
    first = keyed(TABLES[task]()).drop(columns=["other", "w", "n"], errors="ignore")
    outputs = [name for name in first if name.startswith("p")]
    second = first.assign(**{name: first[name].to_numpy()[::-1] for name in outputs})
    long = pd.concat([first.assign(model="zeta"), second.assign(model="alpha")[::-1]])
    result = evaluate(long, model_column="model", id="key")
    assert [model.name for model in result.models] == ["zeta", "alpha"]
    assert values(result, 1) == pytest.approx(values(evaluate(second)))


def test_tables_in_memory_with_a_reference():
    table, then = keyed(binary()), binary(seed=1)
    models = {"old": table[["key", "p"]], "new": table[["key"]].assign(p=table.p**2)}
    reference = then[["y"]].assign(old=then.p, new=then.p)
    result = evaluate(models, outcomes=table[:1500][["key", "y"]], id="key", reference=reference)
    assert result.data.rows == 1500
    assert result.data.rows_pending == 500
    assert [model.stability.shifted for model in result.models] == [False, True]
    assert "named after each model" in refusal(models, outcomes=table[["key", "y"]], id="key", reference=then)


def test_a_reference_in_long_format():
    table = keyed(binary())[["key", "y", "p"]]
    long = pd.concat([table.assign(model="a"), table.assign(model="b", p=table.p**2)])
    result = evaluate(long, model_column="model", id="key", reference=long[::-1])
    assert [model.stability.psi for model in result.models] == pytest.approx([0, 0])


def test_new_outcomes_make_a_new_run():
    table = keyed(binary())
    for known in (1000, 2000):
        write(table[["key", "p"]], table[:known][["key", "y"]])
        evaluate("scores.csv", **JOIN, history="runs")
    assert len(list(Path("runs").glob("*.json"))) == 2


@pytest.mark.parametrize(
    "source, options, message",
    [
        ("scores.csv", {"outcomes": "outcomes.csv"}, "--outcomes needs --id"),
        (["scores.csv", "outcomes.csv"], {}, "needs --id"),
        (["scores.csv", "outcomes.csv"], {"id": "key"}, "give it with --outcomes"),
        ("scores.csv", {"outcomes": "outcomes.csv", "id": "p"}, "outcomes.csv has no column"),
        ("scores.csv", {"absent_outcome": 0}, "the ids that --outcomes does not list"),
        ("scores.csv", JOIN | {"outcomes": "gone.csv"}, "gone.csv"),
    ],
)
def test_refusals(source, options, message):
    write_apart(keyed(binary(200)))
    assert message in refusal(source, **options)


@pytest.mark.parametrize("option", [{"by": "region"}, {"date": "day"}, {"where": "region != A"}])
def test_a_column_that_only_the_positives_have(option):
    table = keyed(binary())
    write(table[["key", "p"]], table[table.y == 1][["key", "y", "region", "day"]])
    assert "--absent-outcome" in refusal("scores.csv", **JOIN, absent_outcome=0, **option)
    assert "outcomes_assumed" not in codes(evaluate("scores.csv", **JOIN, absent_outcome=0))


def test_absent_outcomes_that_are_in_doubt():
    table = keyed(binary())
    write(table[["key", "p"]], table[table.p > 0.5][["key", "y"]])
    assert "looked into" in finding(evaluate("scores.csv", **JOIN, absent_outcome=0), "outcomes_assumed").text
    positives = table[table.y == 1]
    write(table[["key", "p"]], positives.key.mask(positives.p < 0.2, -positives.key))
    fault = finding(evaluate("scores.csv", **JOIN, absent_outcome=0), "rows_missing")
    assert f"{(positives.p < 0.2).mean():.1%}" in fault.text


def test_a_time_with_a_zone_does_not_meet_a_local_time_without_one():
    times = pd.date_range("2024-01-01", periods=200, freq="h", tz="Europe/Berlin")
    forecasts = pd.DataFrame({"at": times, "forecast": np.arange(200.0)})
    outcomes = pd.DataFrame({"at": times, "actual": np.arange(200) + 0.5})
    assert evaluate(forecasts, outcomes=outcomes, id="at").models[0].metrics["mae"].value == 0.5
    with pytest.raises(InputError, match="in the zone Europe/Berlin"):
        evaluate(forecasts, outcomes=outcomes.assign(at=times.tz_localize(None)), id="at")
