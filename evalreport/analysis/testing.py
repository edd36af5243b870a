"""Tests between independent estimates. They work from intervals, so they also serve stored results."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from evalreport.metrics import Metric
from evalreport.result import Measure, Verdict
from evalreport.stats.intervals import critical, two_sided_p


def verdict(low: float, high: float, sign: int) -> Verdict:
    """From the interval of a difference, where `sign` is the good direction."""
    if low <= 0 <= high:
        return "unclear"
    return "better" if (low > 0) == (sign > 0) else "worse"


@dataclass(frozen=True)
class Span:
    """A value with the standard error that its interval implies on each side (Zou and Donner, 2008)."""

    value: float
    down: float = 0.0
    up: float = 0.0

    @classmethod
    def of(cls, measure: Measure, level: float) -> "Span | None":
        if measure.value is None or measure.low is None or measure.high is None:
            return None
        z = critical(level)
        return cls(measure.value, (measure.value - measure.low) / z, (measure.high - measure.value) / z)

    def __sub__(self, other: "Span") -> "Span":
        return Span(
            self.value - other.value, math.hypot(self.down, other.up), math.hypot(self.up, other.down)
        )

    def interval(self, level: float) -> tuple[float, float]:
        return self.value - critical(level) * self.down, self.value + critical(level) * self.up

    @property
    def p_value(self) -> float:
        """Two-sided, against zero."""
        error = self.down if self.value > 0 else self.up
        return two_sided_p(self.value / error) if error else float(self.value == 0)


def pooled(parts: Sequence[tuple[Span, float]]) -> Span:
    """The weighted mean of independent estimates."""
    weight = sum(share for _, share in parts)
    return Span(
        sum(span.value * share for span, share in parts) / weight,
        math.hypot(*(span.down * share for span, share in parts)) / weight,
        math.hypot(*(span.up * share for span, share in parts)) / weight,
    )


def holm(p_values: Sequence[float], alpha: float) -> list[bool]:
    """Which tests stay significant after Holm's (1979) correction for their number."""
    significant = [False] * len(p_values)
    for rank, index in enumerate(sorted(range(len(p_values)), key=lambda index: p_values[index])):
        if p_values[index] > alpha / (len(p_values) - rank):
            break
        significant[index] = True
    return significant


def drop_matters(metric: Metric, now: float, before: float, size: float) -> bool:
    """A score must fall by `size`, and a loss must grow by a fifth."""
    return before - now >= size if metric.sign > 0 else now >= 1.2 * before and now > before


def shift_matters(now: float, before: float, outcome_sd: float | None = None) -> bool:
    """A tenth of the rarer side of a rate, or a tenth of an amount's mean and of its spread."""
    scale = min(before, 1 - before) if outcome_sd is None else max(abs(before), outcome_sd)
    return abs(now - before) >= 0.1 * scale and now != before
