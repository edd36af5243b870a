"""Amber limits, windows, and the stability of each period and column."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from evalreport import InputError, Report, evaluate
from tests.support import binary, blurred


def codes(result):
    return [finding.code for finding in result.findings]


def first_screen(result):
    return Report(result).to_markdown("summary")


def test_an_amber_limit_warns_and_stands_beside_the_red_one():
    result = evaluate(binary(), warn=["roc_auc >= 0.9", "rows > 10"], gate="roc_auc >= 0.6", date="day")
    result.raise_for_gates()
    assert [limit.status for limit in result.warn] == ["fail", "pass"]
    assert codes(result).count("limit_breached") == 1
    assert result.recommendation.stance == "limited"
    (row,) = (line for line in first_screen(result).splitlines() if line.startswith("| ROC-AUC"))
    assert f"| {result.models[0].metrics['roc_auc'].value:.3f} | at least 0.900 | at least 0.600 |" in row
    assert "Limits, January 2024 to June 2024" in first_screen(result)


def test_an_amber_limit_that_cannot_be_measured_is_no_pass():
    result = evaluate(binary(), warn="precision > 0.5", threshold=1.0)
    assert "limit_breached" in codes(result)


def test_an_amber_limit_is_checked_like_a_gate():
    with pytest.raises(InputError, match="unknown metric"):
        evaluate(binary(), warn="roc_uac > 0.5")


@pytest.mark.parametrize("rows, status", [(1700, "pass"), (1500, "fail")])
def test_a_target_may_be_a_share(rows, status):
    evaluate(binary(2000, 1), output="a.json")
    (gate,) = evaluate(binary(rows), previous="a.json", gate="rows > previous - 20%").gates
    assert (gate.status, gate.target) == (status, 1600)


def test_facts_about_the_model_head_the_report():
    result = evaluate(binary(), about={"Owner": "All rows <team>"}, name={"rows": "customers"})
    assert "Owner: All rows &lt;team&gt; · 2,000 customers" in Report(result).to_markdown()


@pytest.mark.parametrize("engine", ["memory", "stream"])
@pytest.mark.parametrize(
    "options, first, last",
    [
        ({"as_of": "2024-02-29", "window": "1m"}, "2024-02-01", "2024-02-29"),
        ({"as_of": "2024-04-30", "window": "2m"}, "2024-03-01", "2024-04-30"),
        ({"as_of": "2024-04-30", "window": "1m", "mature_after": "1m"}, "2024-03-01", "2024-03-31"),
        ({"as_of": "2024-04-15", "window": "1m"}, "2024-03-16", "2024-04-15"),
        ({"as_of": "2024-04-15", "window": "2w", "mature_after": "5d"}, "2024-03-28", "2024-04-10"),
    ],
)
def test_a_window_has_the_newest_mature_rows(options, first, last, engine):
    table = pd.DataFrame(binary())
    inside = pd.to_datetime(table.day).between(first, last)
    result = evaluate(table, score="p", date="day", engine=engine, **options)
    assert result.data.rows == inside.sum()
    assert result.data.outcome.value == pytest.approx(table.y[inside].mean())


def test_a_backfill_from_one_file_compares_each_window_with_the_last():
    pd.DataFrame(binary(12_000)).to_csv("all.csv", index=False)
    options = {
        "date": "day",
        "window": "1m",
        "history": "h",
        "gate": "roc_auc not worse than previous by 0.05",
    }
    runs = [evaluate("all.csv", as_of=day, **options) for day in ("2024-01-31", "2024-02-29", "2024-03-31")]
    assert [run.gates[0].status for run in runs] == ["skipped", "pass", "pass"]
    with pytest.raises(InputError, match="keeps no"):
        evaluate("all.csv", as_of="2025-01-31", **options)


def index(then, now):
    return float(((now - then) * np.log(now / then)).sum())


def shifted_from(day):
    table = pd.DataFrame(binary(12_000, 1))
    is_late = pd.to_datetime(table.day) >= day
    return table.assign(
        p=np.where(is_late & table.p.between(0.2, 0.5) & (table.index % 4 > 0), table.p / 2, table.p)
    ), is_late


@pytest.mark.parametrize("outcomes", ["known", "pending", "absent"])
@pytest.mark.parametrize("engine", ["memory", "stream"])
def test_a_shift_in_the_newest_month_fails_a_gate_that_the_whole_would_pass(outcomes, engine):
    reference, (table, is_late) = pd.DataFrame(binary(12_000)), shifted_from("2024-06-01")
    options = {"mature_after": "40d"} if outcomes == "pending" else {}
    table = table.drop(columns="y") if outcomes == "absent" else table
    result = evaluate(
        table, score="p", date="day", reference=reference, gate="psi < 0.25", engine=engine, **options
    )
    edges = [0, *np.quantile(reference.p, np.arange(1, 10) / 10), 1]
    then, now = (np.histogram(scores, edges)[0] / len(scores) for scores in (reference.p, table.p[is_late]))
    assert result.models[0].stability.psi < 0.25
    assert result.gates[0].status == "fail"
    assert result.gates[0].observed == pytest.approx(index(then, now), rel=0.02)
    assert "June 2024" in result.gates[0].reason


def test_a_last_period_of_a_few_rows_neither_fails_a_gate_nor_hides_a_shift():
    stub = pd.DataFrame(binary(12, 5)).assign(day=pd.Timestamp("2024-07-01"))
    options = {"score": "p", "date": "day", "reference": binary(12_000), "gate": "psi < 0.25"}
    for day, status in (("2025-01-01", "pass"), ("2024-06-01", "fail")):
        table = shifted_from(day)[0]
        table = pd.concat([table.assign(day=pd.to_datetime(table.day)), stub])
        assert evaluate(table, **options).gates[0].status == status


@pytest.mark.parametrize("engine", ["memory", "stream"])
@pytest.mark.parametrize("option", ["by", "explore", "protected"])
def test_the_mix_of_a_named_column_is_compared(option, engine):
    reference, table = pd.DataFrame(binary(4000, 1)), pd.DataFrame(binary(4000))
    table = table[(table.region != "A") | (table.index % 5 == 0)]
    result = evaluate(table, score="p", reference=reference, engine=engine, **{option: "region"})
    (column,) = result.data.stability
    assert column.psi == pytest.approx(
        index(*(each.region.value_counts(normalize=True) for each in (reference, table)))
    )
    assert "column_shift" in codes(result)


def test_another_spelling_or_a_missing_column_is_no_shift():
    reference = pd.DataFrame(binary(4000, 1)).drop(columns="w")
    reference["region"] = "north " + reference.region.str.lower()
    table = pd.DataFrame(binary(4000))
    table["region"] = "North " + table.region
    result = evaluate(table, score="p", by=["region", "w"], reference=reference)
    assert [(column.column, column.shifted) for column in result.data.stability] == [("region", False)]


def test_a_column_of_few_clusters_has_their_noise():
    def shops(seed):
        shop = np.arange(4000) % 12
        return pd.DataFrame(binary(4000, seed)).assign(
            shop=shop, kind=np.where(shop < 4 + 3 * seed, "small", "big")
        )

    options = {"score": "p", "by": "kind", "reference": shops(0)}
    assert "column_shift" in codes(evaluate(shops(1), **options))
    assert "column_shift" not in codes(evaluate(shops(1), cluster="shop", **options))


def test_a_comment_never_passes_the_limit_of_github():
    report = Report(evaluate(blurred(binary(), 3), gate="roc_auc > 0.9"))
    for number in range(40):
        report.add(f"Note {number}", "Größe und Länge. " * 200)
    report.save("r.md")
    comment = Path("r.md").read_text("utf-8")
    assert 50_000 < len(comment) <= 65_536
    assert "Did not pass" in comment[:500]
    assert comment.endswith("The full report has the rest.\n")


def test_a_feed_that_stops_early_in_its_window_is_stale_but_a_snapshot_is_not():
    table, options = binary(12_000), {"date": "day", "window": "1m", "as_of": "2024-06-30"}
    assert "stale_input" in codes(evaluate(table[table.day < "2024-06-06"], **options))
    assert "stale_input" not in codes(evaluate(table.assign(day="2024-06-01"), **options))
