"""A quick version of the coverage study. benchmarks/README.md has the full one."""

from statistics import fmean

import pytest

from benchmarks.coverage import study
from benchmarks.simulated import Scenario
from benchmarks.simulated_kinds import Kind

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(
    "scenario",
    [
        Scenario("binary", prevalence=0.3),
        Scenario("binary", twist="clusters"),
        Scenario("multiclass", twist="weights"),
        Scenario("regression", twist="weights"),
        Kind("retrieval"),
        Kind("multilabel", twist="weights"),
        Kind("forecast"),
        Kind("graded", twist="clusters"),
        Kind("own"),
        Kind("audit"),
    ],
    ids=str,
)
def test_intervals_hold_the_truth_about_as_often_as_they_say(scenario):
    # Pass rates have only two intervals, so their mean needs more runs to settle.
    found = study(scenario, events=[100], runs=1500 if scenario.task == "graded" else 300)
    # Over 300 runs, a true 94% falls under 89% for about one interval in three thousand.
    assert {c.interval: c.held for c in found if c.held < 0.89} == {}
    assert 0.935 < fmean(c.held for c in found) < 0.97
