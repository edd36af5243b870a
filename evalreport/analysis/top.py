"""How good is the top of the list?"""

import math
from dataclasses import replace

import numpy as np

from evalreport.analysis.setup import Question, Setup
from evalreport.result import Top
from evalreport.stats import intervals
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.noise import GroupMeans
from evalreport.stats.rows import View

DEFAULT_TOP = ("1%", "5%", "10%", "20%")


def _volume(asked: str, weight: float, whole_rows: bool) -> float:
    if not asked.endswith("%"):
        return min(float(asked), weight)
    volume = float(asked[:-1]) / 100 * weight
    return max(math.floor(volume + 0.5), 1) if whole_rows else volume


def _rate_at_the_boundary(tally: ScoreHistogram, volume: float) -> float:
    inner, outer = 0.75 * volume, min(1.25 * volume, tally.weight)
    return (tally.top(outer)[0] - tally.top(inner)[0]) / (outer - inner)


def _row(
    setup: Setup,
    tally: ScoreHistogram,
    asked: str,
    volume: float,
    listed: GroupMeans,
    shifting: GroupMeans | None,
) -> Top:
    hits, positives = tally.top(volume)[0], float(tally.tp[0])
    precision, noise, rate = min(hits / volume, 1.0), listed.noises()[0], float(listed.means[0])
    error = max(
        noise.se, shifting.noises()[0].se * tally.weight / volume if shifting and noise.se > 1e-12 else 0
    )
    trials = min(listed.trials[0], rate * (1 - rate) / error**2 if error > 1e-12 else noise.units)
    # The rows at or above the boundary are more than the volume when the boundary is a tie.
    trials = float(trials * min(1, volume / listed.weight[0]))
    low, high = intervals.wilson(precision, trials, intervals.Evidence(precision, noise, setup.level).z)
    top = Top(asked, volume, precision, max(low, 0.0), min(high, 1.0), None, None, "no row is positive")
    if not positives:
        return top
    return replace(
        top, recall=min(hits / positives, 1.0), lift=precision * tally.weight / positives, reason=None
    )


def top_lists(setup: Setup, index: int, tally: ScoreHistogram) -> Question[tuple[Top, ...]]:
    asked = setup.options.top or DEFAULT_TOP
    volumes = [_volume(text, tally.weight, not setup.options.weight) for text in asked]
    boundaries = [
        (float(tally.low[tally.top(volume)[1]]), _rate_at_the_boundary(tally, volume)) for volume in volumes
    ]

    def summarise(view: View, floor: float, rate: float) -> tuple[GroupMeans, GroupMeans | None]:
        on_list, everyone = view.score >= floor, np.zeros(len(view.y), np.intp)
        rows = view.rows.take(np.flatnonzero(on_list))
        listed = setup.means(everyone[: len(rows)], rows.y, rows, 1)
        # Clusters that score high or low together also move the boundary, and the precision with it.
        is_clustered = rows.cluster is not None
        return listed, setup.means(
            everyone, on_list * (view.y - rate), view.rows, 1
        ) if is_clustered else None

    found = yield lambda views: [summarise(views[index], *boundary) for boundary in boundaries]
    return tuple(
        _row(setup, tally, text, volume, listed, shifting)
        for text, volume, (listed, shifting) in zip(asked, volumes, found, strict=True)
    )
