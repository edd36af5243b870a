"""Builds out/site: four models over six months, with a failure, an acceptance and an overdue review.

The flights and their scores are real. The faults, the owners and the committee's decision are made up.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

import evalreport

HERE = Path(__file__).parent
HISTORIES = HERE.parent / "out" / "portfolio"
SITE = HERE.parent / "out" / "site"
MONTH_ENDS = pd.date_range("2013-07-31", "2013-12-31", freq="ME")


def on(day: pd.Timestamp) -> None:
    """Stamp whatever comes next with this date."""
    os.environ["SOURCE_DATE_EPOCH"] = str(int(day.timestamp()))


def command(*arguments: object) -> None:
    """Run a command of evalreport."""
    subprocess.run([sys.executable, "-m", "evalreport", *map(str, arguments)], check=True)


def review(folder: str, title: str, table: pd.DataFrame, months: pd.DatetimeIndex) -> None:
    """Review each of these months from one table."""
    for end in months:
        on(end + pd.Timedelta(days=2))
        evalreport.evaluate(
            table,
            title=title,
            label="late",
            score="score",
            score_kind="rank",
            date="date",
            cluster="date",
            window="1m",
            as_of=end.date(),
            history=HISTORIES / folder,
            gate=["roc_auc >= 0.53", "roc_auc not worse than previous by 0.05"],
            warn="roc_auc >= 0.6",
            about={
                "Owner": "Ground operations" if "gate" in folder else "Network planning",
                "Version": "1.0",
            },
            name={"rows": "flights", "positives": "late flights"},
        )


def main() -> None:
    """Fill the histories, and write the site."""
    for folder in (HISTORIES, SITE):
        shutil.rmtree(folder, ignore_errors=True)
    flights = pd.read_csv(HERE / "flights.csv")
    noise = np.random.default_rng(0).normal(size=len(flights))

    def scored(scores: "pd.Series[float]") -> pd.DataFrame:
        return flights[["date", "late"]].assign(score=scores)

    review("delays", "Flight delays", scored(flights.boosted), MONTH_ENDS)
    review("crews", "Crew planning", scored(flights.logistic), MONTH_ENDS[:3])
    broken = flights.boosted.where(flights.date < "2013-11-01", 0.2 + 0.05 * noise)
    review("gates", "Gate allocation", scored(broken), MONTH_ENDS)
    simpler = flights.boosted + 1.5 * noise * (flights.date >= "2013-12-01")
    review("rebooking", "Early rebooking", scored(simpler), MONTH_ENDS)

    on(pd.Timestamp("2014-01-09"))
    reason = "The simpler model is cheaper to run, minute 7"
    command("accept", HISTORIES / "rebooking", "--by", "Model risk committee", "--reason", reason)
    command("overview", *sorted(HISTORIES.iterdir()), "-o", SITE, "--title", "Flight models")


if __name__ == "__main__":
    main()
