"""Tests of a model on one subset of the rows against the others. Slices and periods share them."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from evalreport.core.context import RunContext
from evalreport.core.inference import Uncertain, Weighted, drop_matters, holm, pooled
from evalreport.core.measured import Measured
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, Metric
from evalreport.result import Measure

WEAK_BY = 0.05
Scores = dict[int, Weighted]
Matters = Callable[[float, float], bool]  # whether the first value is worse than the second by enough


@dataclass(frozen=True)
class Parts:
    """One model on subsets that share no row, by numbers of the caller's choice."""

    context: RunContext
    index: int
    measured: Mapping[int, Measured]

    def measure(self, at: int, metric: Metric) -> Measure:
        """The model's score on one part."""
        return self.measured[at].models[self.index].metrics[metric.key]

    def testable(self, metric: Metric) -> Scores:
        """The scores of the parts that have an interval and enough events to be judged."""
        scores = {}
        for at, part in self.measured.items():
            estimate = Uncertain.of(self.measure(at, metric), self.context.level)
            if estimate and part.outcomes.events >= EVENTS_FOR_A_VERDICT:
                # What limits a classifier's score is the rows outside the largest class.
                rows = part.outcomes.effective
                limiting = rows.sum() - rows.max() if len(rows) > 1 else rows.sum()
                scores[at] = Weighted(estimate, float(limiting))
        return steadied(scores) if self.context.options.cluster else scores


def steadied(scores: Scores) -> Scores:
    """A subset's few clusters can agree by luck, so none is taken to be less noisy than the average."""
    total = sum(weight for _, weight in scores.values())
    variance = sum(estimate.down * estimate.up * weight**2 / total for estimate, weight in scores.values())
    widened = {}
    for at, (estimate, weight) in scores.items():
        usual = math.sqrt(variance / weight)
        at_least_usual = Uncertain(estimate.value, max(estimate.down, usual), max(estimate.up, usual))
        widened[at] = Weighted(at_least_usual, weight)
    return widened


def each_and_the_rest(scores: Scores) -> Iterator[tuple[int, Uncertain, Uncertain]]:
    """Each part's number and score, and the pooled score of the others."""
    if len(scores) < 2:
        return
    for at, own in scores.items():
        yield at, own.estimate, pooled([part for other, part in scores.items() if other != at])


@dataclass(frozen=True)
class Shortfall:
    """One test of whether a part falls short."""

    part: int
    p_value: float
    matters: bool
    evidence: str


def against_the_rest(parts: Parts, metric: Metric) -> Iterator[Shortfall]:
    """Each part's score against the others'."""
    scores = parts.testable(metric)
    baselines = {at: parts.measure(at, metric).baseline or 0 for at in scores}
    for at, own, rest in each_and_the_rest(scores):
        matters = drop_matters(metric, own.value, rest.value, WEAK_BY)
        if metric.in_units:
            # Larger amounts have larger errors, so the error must also be larger beside its own baseline.
            others = [Weighted(Uncertain(baselines[n]), scores[n].weight) for n in scores if n != at]
            matters &= own.value * pooled(others).value >= 1.1 * rest.value * baselines[at]
        evidence = f"{metric.inline} {metric.show(own.value)} against {metric.show(rest.value)} in the rest"
        yield Shortfall(at, (own - rest).p_value, matters, evidence)


def weaknesses(tests: Sequence[Shortfall], alpha: float) -> dict[int, Shortfall]:
    """The parts that fall short by enough to matter, after Holm's correction. The clearest comes first."""
    significant = holm([test.p_value for test in tests], alpha)
    weak: dict[int, Shortfall] = {}
    for test, is_significant in zip(tests, significant, strict=True):
        if is_significant and test.matters:
            weak.setdefault(test.part, test)
    return dict(sorted(weak.items(), key=lambda item: item[1].p_value))


@dataclass(frozen=True)
class LastingChange:
    """From the part numbered `first` onwards, the score differs from what it was before."""

    p_value: float
    first: int
    before: float
    after: float


def lasting_change(scores: Scores, matters: Matters, alpha: float) -> LastingChange | None:
    """Tests the parts from each one onwards against those before it, with Bonferroni's correction."""
    numbers, parts, found = list(scores), list(scores.values()), []
    for split in range(1, len(parts)):
        before, after, last = pooled(parts[:split]), pooled(parts[split:]), parts[-1].estimate
        p_value = (after - before).p_value
        if p_value * (len(parts) - 1) >= alpha or not matters(after.value, before.value):
            continue
        # One bad period that has passed can drag the mean down, and leaves the median alone.
        typical = float(np.median([part.estimate.value for part in parts[split:]]))
        is_typical = (typical - before.value) / (after.value - before.value) > 0.5
        has_recovered = (last - after).p_value < alpha and not matters(last.value, before.value)
        if is_typical and not has_recovered:
            found.append(LastingChange(p_value, numbers[split], before.value, after.value))
    # The larger change settles a tie between p-values that are too small to tell apart.
    return min(found, key=lambda change: (change.p_value, -abs(change.after - change.before)), default=None)
