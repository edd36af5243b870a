import json
from pathlib import Path

import pandas as pd
import pytest

from evalreport import InputError, evaluate
from tests.support import binary, cli, codes, first_screen, regression


@pytest.mark.slow
@pytest.mark.parametrize(
    "unit, first, periods",
    [
        (None, "2024-01", 6),
        ("day", "2024-01-01", 182),
        ("week", "2024-W01", 26),
        ("quarter", "2024-Q1", 2),
        ("year", "2024", 1),
    ],
)
def test_period_names(unit, first, periods):
    found = evaluate(binary(), date="day", period=unit).models[0].periods
    assert found[0].period == first
    assert len(found) == periods
    assert sum(period.rows for period in found) == 2000


@pytest.mark.parametrize(
    "write",
    [
        *(
            lambda days, form=form: days.dt.strftime(form)
            for form in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%Y %H:%M", "%b %Y", "%Y-%m", "%Y%m%d", "%d %B %Y")
        ),
        lambda days: days,
        lambda days: days.dt.date,
        lambda days: days.dt.strftime("%Y-%m-%dT12:00:00+02:00"),
        lambda days: (days - pd.Timestamp("1899-12-30")).dt.days,
    ],
)
def test_spellings_of_dates(write):
    table = binary(500)
    found = evaluate(table.assign(day=write(pd.to_datetime(table.day))), date="day", period="month")
    assert {p.period: p.rows for p in found.models[0].periods} == table.day.str[:7].value_counts().to_dict()


def test_dates_that_read_two_ways_need_a_format():
    table = {"y": [0, 1], "p": [0.2, 0.7], "day": ["01/02/2024", "01/03/2024"]}
    with pytest.raises(InputError, match="--date-format"):
        evaluate(table, date="day")
    periods = evaluate(table, date="day", date_format="%d/%m/%Y").models[0].periods
    assert [period.period for period in periods] == ["2024-02", "2024-03"]


@pytest.mark.slow
@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/Los_Angeles"])
def test_the_machines_time_zone_changes_nothing(zone):
    Path("p.csv").write_text(
        "y,p,t\n1,0.9,2024-01-31T23:30:00-02:00\n0,0.1,2024-01-31T23:30:00Z\n", encoding="utf-8"
    )
    cli(
        "build",
        "p.csv",
        "--date",
        "t",
        "--period",
        "month",
        "--no-notebook",
        "-o",
        "r.json",
        env={"TZ": zone},
    )
    periods = json.loads(Path("r.json").read_text("utf-8"))["models"][0]["periods"]
    assert [(p["period"], p["observed_rate"]) for p in periods] == [("2024-01", 0), ("2024-02", 1)]


def test_a_falling_base_rate_is_not_taken_for_decay():
    table = binary(20_000)
    lost = (table.day >= "2024-04") & (table.y == 1) & (table.index % 2 == 0)
    assert codes(evaluate(table[~lost], date="day")) & {"base_rate_shift", "ranking_dropped"} == {
        "base_rate_shift"
    }


@pytest.mark.parametrize("make, output", [(binary, "p"), (regression, "pred")])
def test_predictions_that_drift_while_the_outcome_does_not(make, output):
    table = make(8000)
    table.loc[table.day >= "2024-04", output] -= table.p * 0.4 if output == "p" else 8
    result = evaluate(table, date="day")
    (finding,) = (f for f in result.findings if f.section == "periods")
    assert finding.code == "calibration_drift"
    assert "from 2024-04" in finding.text
    assert "No decay found" not in first_screen(result)


@pytest.mark.parametrize("month", ["2024-01", "2024-02", "2024-05"])
def test_one_bad_month_that_passed_is_no_lasting_decay(month):
    table = binary(12_000)
    table.loc[table.day.str.startswith(month), "p"] = table.p.sample(frac=1, random_state=0).to_numpy()[
        : table.day.str.startswith(month).sum()
    ]
    (finding,) = (f for f in evaluate(table, date="day").findings if f.section == "periods")
    assert finding.code == "weak_period"
    assert month in finding.text


def test_a_date_column_without_dates_is_refused():
    with pytest.raises(InputError, match="holds no dates"):
        evaluate(binary(100).assign(day=""), score="p", date="day")
