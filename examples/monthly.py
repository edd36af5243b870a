"""Writes out/flights.db as it would stand at the end of a month, and out/summer.csv as the reference.

The scores and arrivals are those of flights.csv. The delay in booking an arrival is made up.
"""

import argparse
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd

HERE = Path(__file__).parent
OUT = HERE.parent / "out"
BOOKING_DELAY = pd.Timedelta(days=14)


def main() -> None:
    """Write the database and the reference."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("today", type=pd.Timestamp, help="A day from 2013-10-31 to 2013-12-31.")
    today = parser.parse_args().today
    flights = pd.read_csv(HERE / "flights.csv").rename_axis("flight")
    days = pd.to_datetime(flights.date)
    scores = flights.loc[days <= today, ["date", "origin", "boosted"]]
    arrivals = flights.loc[days <= today - BOOKING_DELAY, ["late"]]

    OUT.mkdir(exist_ok=True)
    flights[days < "2013-09-01"].to_csv(OUT / "summer.csv")
    with closing(sqlite3.connect(OUT / "flights.db")) as connection:
        scores.to_sql("scores", connection, if_exists="replace")
        arrivals.to_sql("arrivals", connection, if_exists="replace")


if __name__ == "__main__":
    main()
