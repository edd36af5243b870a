"""Tests of a model on one subset of the rows against the others. Slices and periods share them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from evalreport.analysis.setup import Setup
from evalreport.analysis.subset import Measured
from evalreport.analysis.testing import Span, drop_matters, holm, pooled
from evalreport.common.wording import percent
from evalreport.metrics import EVENTS_FOR_A_VERDICT, Metric

WEAK_BY = 0.05
CALIBRATION_FACTOR = 1.25
Parts = Mapping[int, Measured]  # subsets that share no row, by a number of the caller's choice
Scores = dict[int, tuple[Span, float]]  # each with its weight when pooled


@dataclass(frozen=True)
class Test:
    part: int
    p_value: float
    matters: bool
    evidence: str


def steadied(scores: Scores) -> Scores:
    """A subset's few clusters can agree by luck, so none is taken to be less noisy than the average."""
    total = sum(weight for _, weight in scores.values())
    variance = sum(span.down * span.up * weight**2 / total for span, weight in scores.values())

    def at_least(span: Span, error: float) -> Span:
        return Span(span.value, max(span.down, error), max(span.up, error))

    return {
        at: (at_least(span, math.sqrt(variance / weight)), weight) for at, (span, weight) in scores.items()
    }


def testable(setup: Setup, index: int, parts: Parts, metric: Metric) -> Scores:
    """The scores of the parts that have an interval and enough events to be judged."""
    scores = {}
    for at, part in parts.items():
        span, rows = Span.of(part.models[index].metrics[metric.key], setup.level), part.outcomes.effective
        if span and part.outcomes.events >= EVENTS_FOR_A_VERDICT:
            # What limits a classifier's score is the rows outside the largest class.
            scores[at] = span, float(rows.sum() - rows.max() * (len(rows) > 1))
    return steadied(scores) if setup.options.cluster else scores


def is_further_off(own: float, rest: float) -> bool:
    """For a ratio whose ideal is 1."""

    def factor(ratio: float) -> float:
        return max(ratio, 1 / max(ratio, 1e-9))

    apart = factor(own / (rest or 1e-9))
    return factor(own) > max(CALIBRATION_FACTOR, factor(rest)) and apart > CALIBRATION_FACTOR


def per_hundred(ratio: float) -> str:
    return f"{100 * ratio:,.0f}"


def against_the_rest(setup: Setup, index: int, parts: Parts, metric: Metric) -> Iterator[Test]:
    scores = testable(setup, index, parts, metric)
    baselines = {at: Span(parts[at].models[index].metrics[metric.key].baseline or 0) for at in scores}
    for at, (own, _) in scores.items() if len(scores) > 1 else ():
        others = [other for other in scores if other != at]
        rest = pooled([scores[other] for other in others])
        if metric.sign:
            matters = drop_matters(metric, own.value, rest.value, WEAK_BY)
            evidence = f"{metric.inline} {metric.show(own.value)} against {metric.show(rest.value)}"
        else:
            matters = is_further_off(own.value, rest.value)
            evidence = (
                f"{per_hundred(own.value)} positives per 100 predicted, against {per_hundred(rest.value)}"
            )
        if metric.in_units:
            # Larger amounts have larger errors, so the error must also be larger beside its own baseline.
            usual = pooled([(baselines[other], scores[other][1]) for other in others])
            matters &= own.value * usual.value >= 1.1 * rest.value * baselines[at].value
        yield Test(at, (own - rest).p_value, matters, f"{evidence} in the rest")


def against_a_constant(setup: Setup, index: int, parts: Parts, metric: Metric) -> Iterator[Test]:
    """A small error is still a weakness where a constant would have a smaller one."""
    for at, (own, _) in testable(setup, index, parts, metric).items():
        baseline = parts[at].models[index].metrics[metric.key].baseline
        if baseline and drop_matters(metric, own.value, baseline, WEAK_BY):
            evidence = f"{metric.inline} {metric.show(own.value)} against {metric.show(baseline)}"
            yield Test(at, (own - Span(baseline)).p_value, True, f"{evidence} for a constant guess")


def events_that_never_came(setup: Setup, index: int, parts: Parts) -> Iterator[Test]:
    """A part may have too few events to rank just because the model promised many in vain."""
    for at, part in parts.items():
        seen, predicted = Span.of(part.outcome, setup.level), part.models[index].mean_predicted
        if seen and predicted is not None and part.outcomes.events < EVENTS_FOR_A_VERDICT:
            rare, promised = (seen.value, predicted) if seen.value < 0.5 else (1 - seen.value, 1 - predicted)
            if promised > 3 * rare and promised * part.outcomes.effective.sum() >= 2 * EVENTS_FOR_A_VERDICT:
                evidence = f"{percent(seen.value)} positive where {percent(predicted)} was predicted"
                yield Test(at, (seen - Span(predicted)).p_value, True, evidence)


def weaknesses(tests: Sequence[Test], alpha: float) -> dict[int, Test]:
    """The parts that fall short by enough to matter, after Holm's correction. The clearest comes first."""
    weak: dict[int, Test] = {}
    for test, significant in zip(tests, holm([test.p_value for test in tests], alpha), strict=True):
        if significant and test.matters:
            weak.setdefault(test.part, test)
    return dict(sorted(weak.items(), key=lambda item: item[1].p_value))
