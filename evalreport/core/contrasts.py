"""Tests of a model on one subset of the rows against the others. Slices and periods share them."""

from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalreport.core.inference import Mover, drop_matters, holm, pooled, shortfall_left
from evalreport.core.metric import Metric
from evalreport.core.passes import Question
from evalreport.core.summaries import Summaries
from evalreport.core.task import Extent, Parts, PartScores, Probe, RunContext, Shortfall
from evalreport.result import Finding, Measure
from evalreport.stats.recalibration import LogisticFit, ScoreSketch, implied_auc, recalibration
from evalreport.stats.summary import Undefined

# --- Tells a model that ranks badly from rows that are too alike to be ranked.

# Scores that imply no more than this are constant, which is a fault of the model's inputs.
CONSTANT = 0.505
UNEXPLAINED_DROP = 0.01


def _sketches(
    context: RunContext, summaries: Summaries, extent: Extent
) -> Question[list[dict[int, ScoreSketch]]]:
    yield from ()
    if not any(metric.follows_spread for metric in context.task.metrics):
        return []
    return [
        {target: ScoreSketch.of(summary.histograms[target]) for target in summary.rankings}
        for summary in summaries.models
    ]


# For each model, each class's scores.
SKETCHES = Probe(_sketches, wanted=lambda options, _: bool(options.by or options.date))


class ImpliedRanking:
    """The ROC-AUC that one model's scores imply on any subset, once recalibrated over all rows."""

    def __init__(self, parts: Parts) -> None:
        self.parts, self.context, self.index = parts, parts.context, parts.index

    @cached_property
    def _recalibrations(self) -> dict[int, LogisticFit]:
        fits = {}
        for target, sketch in (self.parts.overall.found(SKETCHES) or [])[self.index].items():
            with suppress(Undefined):
                fits[target] = recalibration(sketch, self.context.models[self.index])
        return fits

    def on(self, scores: PartScores, numbers: Collection[int]) -> float | None:
        """The implied ROC-AUC of these parts, pooled as their scores are. None if a class has no fit."""
        total = 0.0
        try:
            for at in numbers:
                sketches = (self.parts.measured[at].found(SKETCHES) or [])[self.index]
                by_class = [implied_auc(sketch, self._recalibrations[k]) for k, sketch in sketches.items()]
                total += scores[at].weight * sum(by_class) / len(by_class)
        except (KeyError, Undefined):
            return None
        return total / sum(scores[at].weight for at in numbers)

    def explanation(self, metric: Metric, own: Sequence[int], others: Sequence[int]) -> float | None:
        """The score that the scores of `own` imply, if that explains why they trail the `others`."""
        scores = self.parts.testable(metric) if metric.follows_spread else {}
        if not (own and others and set(scores) >= {*own, *others}):
            return None
        drop = pooled([scores[at] for at in own]) - pooled([scores[at] for at in others])
        implied, elsewhere = self.on(scores, own), self.on(scores, others)
        return implied if case_mix_explains(drop, implied, elsewhere, self.context.alpha) else None


def case_mix_explains(drop: Mover, implied: float | None, elsewhere: float | None, alpha: float) -> bool:
    """Whether a narrower range of scores accounts for a fall in ROC-AUC, given the two that they imply."""
    if implied is None or elsewhere is None or implied < CONSTANT:
        return False
    expected = implied - elsewhere
    unexplained = drop - Mover(expected)
    is_real = unexplained.value < -UNEXPLAINED_DROP and unexplained.p_value < alpha
    # However sure, a remainder that is a small part of the drop is the recalibration's own error.
    return expected <= drop.value / 2 < 0 and (not is_real or expected <= 0.8 * drop.value)


def with_case_mix(finding: Finding) -> Finding:
    """A narrower case mix says why the ranking fell. Those who act on the ranking lose just as much."""
    why = "The scores span a narrower range, which is enough to explain that."
    advice = (
        "Check that no input has gone missing, and whether other cases now arrive. "
        "Retraining on the same inputs will not bring the ranking back."
    )
    return replace(finding, text=f"{finding.text} {why}", next_step=advice)


def rows_look_alike(text: str, model: str, evidence: str | None = None) -> Finding:
    """The note that stands in for blaming the model in a slice."""
    advice = (
        "The scores there vary little and are as right as elsewhere. "
        "Check that no input is missing there; otherwise only new features would help."
    )
    return Finding("rows_look_alike", "note", text, advice, "slices", model, evidence)


WEAK_BY = 0.05
Matters = Callable[[float, float], bool]  # whether the first value is worse than the second by enough


def each_and_the_rest(scores: PartScores) -> Iterator[tuple[int, Mover, Mover]]:
    """Each part's number and score, and the pooled score of the others."""
    if len(scores) < 2:
        return
    for at, own in scores.items():
        yield at, own.estimate, pooled([part for other, part in scores.items() if other != at])


def against_the_rest(parts: Parts, metric: Metric) -> Iterator[Shortfall]:
    """Each part's score against the other parts', and against the model's over all rows.

    Beside one easy part all the others trail, so that alone blames only a part in which no skill is shown.
    """
    scores, of_all_rows = parts.testable(metric), parts.overall.models[parts.index].metrics
    ranking, overall = parts.context.task.own_headline(of_all_rows), of_all_rows[metric.key].value or 0
    case_mix, total = ImpliedRanking(parts), sum(score.weight for score in scores.values())
    for at, own, rest in each_and_the_rest(scores):
        others = {number: score for number, score in scores.items() if number != at}
        measure, p_value = parts.measure(at, metric), (own - rest).p_value
        matters = drop_matters(metric, own.value, rest.value, WEAK_BY)
        matters &= _trails_beside_its_baseline(metric, measure, parts.mean(metric, others))
        evidence = (
            f"{metric.inline} {metric.show(own.value)}, "
            f"against {metric.show(overall)} over all {parts.context.task.words.units}"
        )
        if drop_matters(metric, own.value, overall, WEAK_BY) or measure.verdict in ("better", None):
            # All rows hold the part itself, so only the others' share of the noise sets the two apart.
            noise = (own - rest).inflated((1 - scores[at].weight / total) ** 2)
            p_value = max(p_value, replace(noise, value=own.value - overall).p_value)
            matters &= drop_matters(metric, own.value, overall, WEAK_BY)
        else:
            evidence = _beside_its_baseline(parts, metric, measure)
        is_shown = matters and p_value < parts.context.alpha
        implied = case_mix.explanation(ranking, [at], list(others)) if is_shown else None
        if implied is not None:
            evidence += f"; its scores imply a {ranking.inline} of {ranking.show(implied)}"
        yield Shortfall(at, metric, p_value, matters, evidence, is_case_mix=implied is not None)


def _trails_beside_its_baseline(metric: Metric, own: Measure, others: Measure) -> bool:
    """Larger amounts have larger errors and even classes a lower accuracy, with a model or without one."""
    if not isinstance(metric.baseline, str):
        return True
    left, usual = (shortfall_left(each.value, metric.perfect, each.baseline) for each in (own, others))
    return not left < usual * (1.1 if metric.sign < 0 else 1)  # an unknown share excuses nothing


def _beside_its_baseline(parts: Parts, metric: Metric, measure: Measure) -> str:
    own, baseline = metric.show(measure.value), metric.show(measure.baseline)
    return f"{metric.inline} {own} against {baseline} for {parts.context.task.words.baseline}"


def against_a_constant(parts: Parts, metrics: Sequence[Metric]) -> Iterator[Shortfall]:
    """A part is weak, however the others do, where its own baseline beats it on all these metrics."""
    metric, gaps = metrics[0], [parts.over_baseline(each) for each in metrics]
    for at in gaps[0]:
        if all(at in gap for gap in gaps) and all(loses(each, parts.measure(at, each)) for each in metrics):
            evidence = _beside_its_baseline(parts, metric, parts.measure(at, metric))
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
    if metric.sign < 0 and not metric.in_units:  # all the skill that a deviance can show may be a few percent
        return measure.value >= 1.02 * measure.baseline
    return drop_matters(metric, measure.value, measure.baseline, WEAK_BY)


def weaknesses(tests: Sequence[Shortfall], alpha: float) -> dict[int, Shortfall]:
    """The parts that fall short by enough to matter, after Holm's correction. The clearest comes first."""
    significant = holm([test.p_value for test in tests], alpha)
    found = [test for test, passed in zip(tests, significant, strict=True) if passed and test.matters]
    weak: dict[int, Shortfall] = {}
    for test in sorted(found, key=lambda test: test.is_case_mix):  # a fault outranks an explanation
        weak.setdefault(test.part, test)
    return dict(sorted(weak.items(), key=lambda item: item[1].p_value))


@dataclass(frozen=True)
class LastingChange:
    """From the part numbered `first` onwards, the score differs from what it was before."""

    p_value: float
    first: int
    before: float
    after: float


def lasting_change(scores: PartScores, matters: Matters, alpha: float) -> LastingChange | None:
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
    metric: Metric, own: Mover, other: Mover, level: float, size: float = WEAK_BY
) -> bool:
    """Whether `own` would have shown a shortfall of twice `size`. Only then is silence good news."""
    low, high = (own - other).interval(level)
    if metric.sign > 0:
        return low > -2 * size * metric.stretch
    # Amounts may differ in scale for good reason, so only the precision counts.
    return high - (own.value - other.value) <= 0.3 * max(own.value, other.value)


# --- Observed over expected, in one part against the others and over time.

CALIBRATION_FACTOR = 1.25


def _is_further_off(own: float, rest: float) -> bool:
    """Whether a ratio is further from its ideal of 1 than the rest's is, by enough to matter."""

    def factor(ratio: float) -> float:
        return max(ratio, 1 / max(ratio, 1e-9))

    apart = factor(own / (rest or 1e-9))
    return factor(own) > max(CALIBRATION_FACTOR, factor(rest)) and apart > CALIBRATION_FACTOR


def ratio_against_the_rest(parts: Parts) -> Iterator[Shortfall]:
    """Test each slice's observed over expected."""
    metric, show = parts.context.task.metric("observed_expected"), parts.context.task.mean_outcome.show
    for at, own, rest in each_and_the_rest(parts.testable(metric)):
        part = parts.measured[at]
        predicted, seen = show(part.models[parts.index].mean_predicted), show(part.outcome.value)
        evidence = f"it predicts {predicted} on average, and the actual figure is {seen}"
        yield Shortfall(at, metric, (own - rest).p_value, _is_further_off(own.value, rest.value), evidence)


def ratio_drift(parts: Parts, names: list[str]) -> str | None:
    """The evidence, if observed over expected has moved further from 1 for good."""
    scores = parts.testable(parts.context.task.metric("observed_expected"))
    change = lasting_change(scores, _is_further_off, parts.context.finding_alpha)
    if not change:
        return None
    return (
        f"from {names[change.first]} on, the actual figure is {change.after:,.0%} of the predicted one, "
        f"and before it was {change.before:,.0%}"
    )
