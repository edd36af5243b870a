"""What a difference means: between two models, a model and its baseline, or two runs."""

import math
from dataclasses import dataclass, replace
from statistics import NormalDist

from evalreport.common.errors import InputError, did_you_mean, quoted
from evalreport.core.inference import Mover, verdict
from evalreport.core.metric import Metric
from evalreport.core.task import RunContext
from evalreport.result import Conclusion, Difference, Verdict
from evalreport.stats.intervals import critical

UNIT_MARGIN = 0.005
POWER = 0.8
WILD_RATIO = 3
BY_SIZE_ALONE = (
    f"one score is over {WILD_RATIO} times as far from perfect as the other's interval reaches, "
    "which counts however noisy a few wild errors make the difference"
)
Sides = tuple[Mover | None, Mover | None]  # the two scores of a difference, each with its own noise


@dataclass(frozen=True)
class Gap:
    """A difference with what it takes to judge it. `gain` is None where it cannot be judged."""

    metric: Metric
    difference: Difference
    gain: Mover | None  # positive where the model is the better
    rows: int
    level: float
    by_size: Verdict | None = None  # see `_verdict_by_size`

    @classmethod
    def of(cls, metric: Metric, found: Difference, sides: Sides, rows: int, level: float) -> "Gap":
        """Judge a difference. A side is None where there is too little evidence for a verdict."""
        difference, (own, other) = Mover.of(found.measure, level), sides
        if metric.lacks_direction:
            why = 'its direction is not known; state it with @evalreport.metric(best="low") or "high"'
            return cls(metric, replace(found, reason=why), None, rows, level)
        if not (difference and own and other):
            return cls(metric, found, None, rows, level)
        gain = _gain(metric, difference, own, other)
        return cls(metric, found, gain, rows, level, _verdict_by_size(metric, own, other, level))

    @property
    def judged(self) -> Difference:
        """The difference with its verdict, and with a reason where its interval does not bear that out."""
        if self.gain is None:
            return replace(self.difference, verdict=None)
        by_interval = verdict(*self.gain.interval(self.level), sign=1)
        if self.by_size and by_interval == "unclear":
            return replace(self.difference, verdict=self.by_size, reason=BY_SIZE_ALONE)
        return replace(self.difference, verdict=by_interval)

    def is_clear(self, alpha: float) -> bool:
        """Whether the difference is significant at `alpha`, or so large that it needs no test."""
        return self.gain is not None and (self.gain.p_value < alpha or self.by_size is not None)

    def is_worse_by_over(self, allowance: float) -> bool:
        """Whether the model is shown to have lost more than the allowance."""
        if self.gain is None:
            return False
        best_case = self.gain.value if self.by_size == "worse" else self.gain.interval(self.level)[1]
        return best_case < -allowance

    def concluded(self, margin: float, *, tests: int = 1, survives: bool = True) -> Difference:
        """Add the conclusion. A verdict that is one of several `tests` must survive their correction."""
        found = replace(self.judged, margin=margin)
        if self.gain is None:
            return replace(found, conclusion="unclear") if found.difference is not None else self.judged
        low, high = self.gain.interval(self.level)
        conclusion: Conclusion = "unclear"
        if -margin <= low and high <= margin:
            conclusion = "same"
        elif found.verdict and (survives or self.by_size):
            conclusion = found.verdict
        if conclusion != "unclear":
            return replace(found, conclusion=conclusion)
        return replace(found, conclusion=conclusion, rows_needed=self._rows_to_settle(margin, tests))

    def rows_to_show_gain_over(self, line: float) -> int | None:
        """The rows needed to show it, or None if the estimate is on the wrong side of the line."""
        assert self.gain
        return self._rows(self.gain.down, self.gain.value - line, self.level, POWER)

    def _rows_to_settle(self, margin: float, tests: int) -> int | None:
        """The rows needed to show a difference or to rule one out, whichever takes fewer."""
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


def default_margin(metric: Metric, reference: float, outcome_sd: float | None) -> float:
    """The smallest difference that matters, unless --margin says otherwise."""
    if metric.target is not None:
        return metric.relative_margin * ((outcome_sd or 0) if metric.in_units else 1)
    if math.isinf(metric.limits[1]):
        return metric.relative_margin * abs(reference)
    # Near its best or at a rare event's scale, 0.005 could be most of the errors or most of the skill.
    room = _shortfall(metric, reference)
    if metric.sign > 0 and isinstance(metric.baseline, str) and not metric.in_units and metric.limits[0] == 0:
        room = min(room, reference)
    return min(UNIT_MARGIN * metric.stretch, room / 10)


def _shortfall(metric: Metric, value: float) -> float:
    """The distance from the best possible score."""
    return abs(value - metric.perfect)


def _verdict_by_size(metric: Metric, own: Mover, other: Mover, level: float) -> Verdict | None:
    """Call a score worse if it is `WILD_RATIO` times as far from perfect as the other's interval reaches.

    One wild error adds as much to the standard error of a mean loss as to the mean, so t stays near 1
    however large the error is. This is a rule of thumb and not a test: it changes no interval or p-value.
    """

    def dwarfs(score: Mover, rival: Mover) -> bool:
        reach = max(_shortfall(metric, end) for end in rival.interval(level))
        return _shortfall(metric, score.value) > WILD_RATIO * reach

    if not metric.is_unbounded_loss:
        return None
    if dwarfs(own, other):
        return "worse"
    return "better" if dwarfs(other, own) else None


def _gain(metric: Metric, difference: Mover, own: Mover, other: Mover) -> Mover:
    if metric.target is None:
        return difference if metric.sign > 0 else -difference
    # Better means nearer the target. Across it, the two distances do not share their noise.
    own, other = own - Mover(metric.target), other - Mover(metric.target)
    toward = -difference if own.value > 0 else difference
    if own.value * other.value >= 0:
        return toward
    return (other if other.value > 0 else -other) - (own if own.value > 0 else -own)


# --- Amounts that users give for a metric: as a number, or as a share of the score that it is held against.


@dataclass(frozen=True)
class Amount:
    """A margin is absolute, such as 0.01, or relative, such as 2%."""

    size: float = 0.0
    is_relative: bool = False

    @classmethod
    def parse(cls, text: str) -> "Amount":
        """Parse a number that may end in a percent sign."""
        if text.endswith("%"):
            return cls(float(text[:-1]) / 100, is_relative=True)
        return cls(float(text))

    def of(self, reference: float) -> float:
        """Convert the margin to the metric's own units."""
        return self.size * abs(reference) if self.is_relative else self.size

    def check(self, metric: Metric, where: str) -> None:
        """Refuse an amount that spans the metric's whole scale, which is a percentage without its sign."""
        if metric.limits[0] >= -1 and metric.limits[1] <= 2 and self.size >= 1:
            raise InputError(
                f"{where} allows any difference, since {metric.key} is on a scale of 0 to 1. "
                "Give a number such as 0.01, or a share of the other score such as 2%."
            )


def given_margins(context: RunContext) -> dict[str, Amount]:
    """Read the margins that --margin gives, by metric."""
    keys, margins = [metric.key for metric in context.task.metrics], {}
    for text in context.options.margin:
        key, _, amount = text.partition("=")
        if key not in keys:
            hint = did_you_mean(key, keys) or f" Its metrics are {', '.join(keys)}."
            raise InputError(f"--margin: a {context.task.name} task has no metric {quoted(key)}.{hint}")
        margins[key] = Amount.parse(amount)
        margins[key].check(context.task.metric(key), f"--margin {text}")
    return margins


def margin_for(context: RunContext, gap: Gap, outcome_sd: float | None) -> float:
    """The smallest difference that matters for this gap."""
    reference = gap.difference.reference_value or 0.0
    if given := given_margins(context).get(gap.metric.key):
        return given.of(reference)
    return default_margin(gap.metric, reference, outcome_sd)
