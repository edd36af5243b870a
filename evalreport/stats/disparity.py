"""How far apart several groups' rates are. Plain intervals of best and worst find gaps in fair files."""

import math
from collections.abc import Sequence
from itertools import permutations
from typing import NamedTuple


class Rate(NamedTuple):
    """A value and its interval."""

    value: float
    low: float
    high: float


def level_for_each_pair(alpha: float, groups: int) -> float:
    """Bonferroni's level for the groups' own intervals, at which all the pairs hold together."""
    return 1 - alpha / max(math.comb(groups, 2), 1)


def gap(rates: Sequence[Rate]) -> Rate:
    """The highest less the lowest. Intervals are combined in pairs after Zou and Donner (2008)."""
    pairs = [
        Rate(
            a.value - b.value,
            a.value - b.value - math.hypot(a.value - a.low, b.high - b.value),
            a.value - b.value + math.hypot(a.high - a.value, b.value - b.low),
        )
        for a, b in permutations(rates, 2)
    ]
    values, lows, highs = zip(*pairs, strict=True)
    return Rate(max(values), max(*lows, 0.0), min(max(highs), 1.0))


def ratio(rates: Sequence[Rate]) -> Rate:
    """The lowest over the highest, of rates that are not all 0."""
    lows = [_least_ratio(a, b) for a, b in permutations(rates, 2)]
    values = [rate.value for rate in rates]
    # The most that a over b can be is 1 over the least that b over a can be.
    return Rate(min(values) / max(values), min(lows), 1 / max(*lows, 1.0))


def _least_ratio(top: Rate, bottom: Rate) -> float:
    """Donner and Zou's (2012) lower limit, in a form that never divides by 0."""
    product, reach = top.value * bottom.value, top.low * (2 * top.value - top.low)
    root = math.sqrt(max(product**2 - reach * bottom.high * (2 * bottom.value - bottom.high), 0))
    return reach / (product + root) if reach > 0 else 0.0
