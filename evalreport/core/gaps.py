"""What a difference means: between two models, a model and its baseline, or two runs."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

from evalreport.core.inference import Uncertain, verdict
from evalreport.core.metric import Metric
from evalreport.result import Conclusion, Difference
from evalreport.stats.intervals import critical

UNIT_MARGIN = 0.005
RELATIVE_MARGIN = 0.01
POWER = 0.8
# A difference may be this many times as noisy as the better side's own errors would make it, and no more.
WILD = 4
WILD_GROWTH = 1.2


@dataclass(frozen=True)
class Gap:
    """A difference with what it takes to judge it. `gain` is None where it cannot be judged."""

    metric: Metric
    difference: Difference
    gain: Uncertain | None  # positive where the model is the better
    rows: int
    level: float

    @classmethod
    def of(cls, metric: Metric, found: Difference, sides: "Sides | None", rows: int, level: float) -> "Gap":
        """`sides` is None where there is too little evidence for a verdict."""
        difference = Uncertain.of_difference(found, level)
        if metric.lacks_direction:
            why = 'its direction is not known; state it with @evalreport.metric(best="low") or "high"'
            return cls(metric, replace(found, reason=why), None, rows, level)
        if sides is None or difference is None:
            return cls(metric, found, None, rows, level)
        limited = _without_hiding_wild_errors(metric, difference, sides)
        if limited != difference:
            low, high = limited.interval(level)
            found = replace(found, low=low, high=high, p_value=limited.p_value)
        return cls(metric, found, _gain(metric, limited, sides), rows, level)

    @property
    def judged(self) -> Difference:
        """The difference with its verdict."""
        if self.gain is None:
            return replace(self.difference, verdict=None)
        low, high = self.gain.interval(self.level)
        return replace(self.difference, verdict=verdict(low, high, sign=1))

    def concluded(self, margin: float, *, tests: int = 1, survives: bool = True) -> Difference:
        """With a conclusion too. A verdict that is one of several `tests` must survive their correction."""
        found = replace(self.judged, margin=margin)
        if self.gain is None:
            return replace(found, conclusion="unclear") if found.difference is not None else self.judged
        low, high = self.gain.interval(self.level)
        conclusion: Conclusion = "unclear"
        if -margin <= low and high <= margin:
            conclusion = "same"
        elif survives and found.verdict:
            conclusion = found.verdict
        if conclusion != "unclear":
            return replace(found, conclusion=conclusion)
        return replace(found, conclusion=conclusion, rows_needed=self._rows_to_settle(margin, tests))

    def rows_to_show_gain_over(self, line: float) -> int | None:
        """None if the estimate is on the wrong side, where more rows are unlikely to help."""
        assert self.gain
        return self._rows(self.gain.down, self.gain.value - line, self.level, POWER)

    def _rows_to_settle(self, margin: float, tests: int) -> int | None:
        """Whichever comes first: showing a difference, or showing that there is none to matter."""
        assert self.gain
        gain = self.gain if self.gain.value > 0 else -self.gain
        corrected = 1 - (1 - self.level) / tests
        apart = self._rows(gain.down, gain.value, corrected, POWER)
        # Both ends must clear the margin, so each may fail half as often.
        alike = self._rows(max(gain.down, gain.up), margin - gain.value, self.level, (1 + POWER) / 2)
        return min(filter(None, [apart, alike]), default=None)

    def _rows(self, error: float, distance: float, level: float, power: float) -> int | None:
        if distance <= 1e-6 * error:
            return None
        needed = self.rows * ((critical(level) + NormalDist().inv_cdf(power)) * error / distance) ** 2
        needed = max(needed, self.rows + 1)
        step = 10 ** max(math.floor(math.log10(needed)) - 1, 0)  # two digits are all that it deserves
        return int(math.ceil(needed / step) * step)


@dataclass(frozen=True)
class Sides:
    """The two scores of a difference, each with its own noise."""

    own: Uncertain
    other: Uncertain
    size_ratio: float = 1.0  # own rows over the other's

    @classmethod
    def of(cls, own: Uncertain | None, other: Uncertain | None, size_ratio: float = 1.0) -> "Sides | None":
        """None unless both have an interval."""
        return cls(own, other, size_ratio) if own and other else None


def default_margin(metric: Metric, reference: float, outcome_sd: float | None) -> float:
    """The smallest difference that matters, unless --margin says otherwise."""
    if metric.target is not None:
        return RELATIVE_MARGIN * ((outcome_sd or 0) if metric.in_units else 1)
    if math.isinf(metric.limits[1]):
        return RELATIVE_MARGIN * abs(reference)
    # Near its best or at a rare event's scale, 0.005 could be most of the errors or most of the skill.
    room = abs(_shortfall(metric, reference))
    if metric.sign > 0 and isinstance(metric.baseline, str) and not metric.in_units and metric.limits[0] == 0:
        room = min(room, reference)
    return min(UNIT_MARGIN * metric.stretch, room / 10)


def _shortfall(metric: Metric, value: float) -> float:
    """The distance from the best possible score."""
    if metric.target is not None:
        return abs(value - metric.target)
    return metric.limits[1] - value if metric.sign > 0 else value - metric.limits[0]


def _without_hiding_wild_errors(metric: Metric, difference: Uncertain, sides: Sides) -> Uncertain:
    """A few wild errors widen an interval as fast as they move its value, and so would never show."""
    if not metric.can_run_away:
        return difference
    own, other = _shortfall(metric, sides.own.value), _shortfall(metric, sides.other.value)
    if max(own, other) < WILD_GROWTH * min(own, other):
        return difference
    calm, size_ratio = (sides.own, sides.size_ratio) if own < other else (sides.other, 1 / sides.size_ratio)
    most = WILD * max(calm.down, calm.up) * math.sqrt(1 + size_ratio)
    if difference.value > 0:
        return replace(difference, down=min(difference.down, most))
    return replace(difference, up=min(difference.up, most))


def _gain(metric: Metric, difference: Uncertain, sides: Sides) -> Uncertain:
    if metric.target is None:
        return difference if metric.sign > 0 else -difference
    # Better means nearer the target. Across it, the two distances do not share their noise.
    own, other = sides.own - Uncertain(metric.target), sides.other - Uncertain(metric.target)
    toward = -difference if own.value > 0 else difference
    if own.value * other.value >= 0:
        return toward
    apart = (other if other.value > 0 else -other) - (own if own.value > 0 else -own)
    # The limit on wild errors holds on either side.
    return replace(apart, up=min(apart.up, max(toward.up, other.down, other.up)))
