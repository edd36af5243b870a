"""Rates and averages of groups of rows, each with its interval."""

import numpy as np

from evalreport.analysis.measures import NO_INTERVAL
from evalreport.analysis.setup import Question, Setup
from evalreport.result import Measure
from evalreport.stats import intervals
from evalreport.stats.intervals import Evidence
from evalreport.stats.noise import GroupMeans
from evalreport.stats.summary import Term


def group_measures(found: GroupMeans, level: float, are_rates: bool, offset: float = 0.0) -> list[Measure]:
    measures = []
    for mean, noise, trials in zip(found.means.tolist(), found.noises(), found.trials.tolist(), strict=True):
        if not trials:
            measures.append(Measure(reason="there are no rows"))
        elif noise.units < 2 and (noise.clustered or not are_rates):
            measures.append(Measure(mean + offset, reason=NO_INTERVAL))
        else:
            mean = min(max(mean, 0.0), 1.0) if are_rates else mean
            low, high = (intervals.rate if are_rates else intervals.skewed)(
                Evidence(mean, noise, level, trials)
            )
            low, high = (max(min(low, mean), 0.0), min(max(high, mean), 1.0)) if are_rates else (low, high)
            measures.append(Measure(mean + offset, low + offset, high + offset, noise.se))
    return measures


def overall_mean(setup: Setup, index: int, term: Term, is_rate: bool, near: float = 0.0) -> Question[Measure]:
    """Working from a value `near` the mean keeps the variance exact for large amounts."""
    found = yield lambda views: setup.means(
        np.zeros(len(views[index].y), np.intp), term(views[index]) - near, views[index].rows, 1
    )
    return group_measures(found, setup.level, is_rate, near)[0]
