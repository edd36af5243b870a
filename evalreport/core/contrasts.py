"""Tests of a model on one subset of the rows against the others. Slices and periods share them."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evalreport.core.context import RunContext
from evalreport.core.inference import Uncertain, Weighted, drop_matters, holm, pooled
from evalreport.core.look_alikes import ImpliedRanking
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
    overall: Measured
    noun: str  # for one of them
    variance_factor: float = 1.0  # for dependence that the intervals do not know of

    def measure(self, at: int, metric: Metric) -> Measure:
        """The model's score on one part."""
        return self.measured[at].models[self.index].metrics[metric.key]

    def testable(self, metric: Metric) -> Scores:
        """The scores of the parts that have an interval and enough events to be judged."""
        return self.scores(lambda at: Uncertain.of(self.measure(at, metric), self.context.level))

    def over_baseline(self, metric: Metric) -> Scores:
        """Each part's score minus its own baseline's."""

        def difference(at: int) -> Uncertain | None:
            found = self.measured[at].against_baseline[self.index].get(metric.key)
            return Uncertain.of_difference(found, self.context.level) if found else None

        return self.scores(difference)

    def scores(self, estimate_of: Callable[[int], Uncertain | None]) -> Scores:
        """Each counts by its events, so that a reader can take the same mean from the table."""
        scores = {}
        for at, part in self.measured.items():
            if part.outcomes.events >= EVENTS_FOR_A_VERDICT and (estimate := estimate_of(at)):
                scores[at] = Weighted(estimate.inflated(self.variance_factor), part.outcomes.events)
        return steadied(scores) if self.context.options.cluster else scores

    @cached_property
    def implied(self) -> ImpliedRanking:
        """What the model's scores lead one to expect."""
        return ImpliedRanking(self.context, self.index, self.overall)

    def implied_on(self, scores: Scores, numbers: Iterable[int]) -> float | None:
        """The implied ROC-AUC of these parts, pooled as their scores are."""
        return self.implied.on(self.measured, {at: scores[at].weight for at in numbers})

    def look_alike(self, metric: Metric, own: Sequence[int], others: Sequence[int]) -> float | None:
        """The score that the scores of `own` imply, if that explains why they trail the `others`."""
        scores = self.testable(metric) if metric.follows_spread else {}
        if not (own and others and set(scores) >= {*own, *others}):
            return None
        drop = pooled([scores[at] for at in own]) - pooled([scores[at] for at in others])
        implied = self.implied_on(scores, own)
        return implied if self.implied.explains(drop, implied, self.implied_on(scores, others)) else None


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
    metric: Metric
    p_value: float
    matters: bool
    evidence: str
    looks_alike: bool = False  # the range of its scores explains it


@dataclass(frozen=True)
class GradeTest:
    """The back-test of one grade of a rating scale."""

    shortfall: Shortfall
    cleared: bool  # a large fault is ruled out
    p_value: float | None = None  # the customary one, which is reported


def against_the_rest(parts: Parts, metric: Metric, ranking: Metric | None = None) -> Iterator[Shortfall]:
    """Each part's score against the others'. The metric `ranking` tells whether its rows look alike."""
    scores, ranking = parts.testable(metric), ranking or metric
    baselines = {at: parts.measure(at, metric).baseline or 0 for at in scores}
    for at, own, rest in each_and_the_rest(scores):
        others = [number for number in scores if number != at]
        matters, p_value = drop_matters(metric, own.value, rest.value, WEAK_BY), (own - rest).p_value
        if metric.in_units:
            # Larger amounts have larger errors, so the error must also be larger beside its own baseline.
            usual = pooled(
                [Weighted(Uncertain(baselines[number]), scores[number].weight) for number in others]
            )
            matters &= own.value * usual.value >= 1.1 * rest.value * baselines[at]
        evidence = (
            f"{metric.inline} {metric.show(own.value)}, "
            f"where the other {parts.noun}s average {metric.show(rest.value)}"
        )
        implied = (
            parts.look_alike(ranking, [at], others) if matters and p_value < parts.context.alpha else None
        )
        if implied is not None:
            evidence += f"; its scores imply a {ranking.inline} of {ranking.show(implied)}"
        yield Shortfall(at, metric, p_value, matters, evidence, looks_alike=implied is not None)


def against_a_constant(parts: Parts, metrics: Sequence[Metric]) -> Iterator[Shortfall]:
    """A part is weak, however the others do, where its own baseline beats it on all these metrics."""
    metric, gaps = metrics[0], [parts.over_baseline(each) for each in metrics]
    for at in gaps[0]:
        measures = [parts.measure(at, each) for each in metrics]
        if all(
            at in gap and loses(each, own) for each, own, gap in zip(metrics, measures, gaps, strict=True)
        ):
            own, baseline = metric.show(measures[0].value), metric.show(measures[0].baseline)
            evidence = f"{metric.inline} {own} against {baseline} for {parts.context.task.words.baseline}"
            p_value = max(gap[at].estimate.p_value for gap in gaps)
            yield Shortfall(at, metric, p_value, matters=True, evidence=evidence)


def against_both(parts: Parts, metric: Metric) -> Iterator[Shortfall]:
    """Each part against the others, and against its own baseline."""
    yield from against_the_rest(parts, metric)
    yield from against_a_constant(parts, [metric])


def loses(metric: Metric, measure: Measure) -> bool:
    """Whether a score is under its baseline by an amount that matters."""
    if measure.value is None or not measure.baseline:
        return False
    return drop_matters(metric, measure.value, measure.baseline, WEAK_BY)


def weaknesses(tests: Sequence[Shortfall], alpha: float) -> dict[int, Shortfall]:
    """The parts that fall short by enough to matter, after Holm's correction. The clearest comes first."""
    significant = holm([test.p_value for test in tests], alpha)
    found = [test for test, passed in zip(tests, significant, strict=True) if passed and test.matters]
    weak: dict[int, Shortfall] = {}
    for test in sorted(found, key=lambda test: test.looks_alike):  # a fault outranks an explanation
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


def rules_out_a_large_drop(
    metric: Metric, own: Uncertain, other: Uncertain, level: float, size: float = WEAK_BY
) -> bool:
    """Whether `own` would have shown a shortfall of twice `size`. Only then is silence good news."""
    low, high = (own - other).interval(level)
    if metric.sign > 0:
        return low > -2 * size * metric.stretch
    # Amounts may differ in scale for good reason, so only the precision counts.
    return high - (own.value - other.value) <= 0.3 * max(own.value, other.value)
