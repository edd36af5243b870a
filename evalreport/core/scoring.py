"""Each metric with its interval, baseline and verdict, and the paired differences between models."""

import math
from collections.abc import Hashable, Iterator
from dataclasses import dataclass, replace

from evalreport.core.context import RunContext
from evalreport.core.inference import verdict
from evalreport.core.means import NO_INTERVAL
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, Metric
from evalreport.core.passes import Question
from evalreport.core.summaries import Baseline, Summaries
from evalreport.result import Difference, Measure, Verdict
from evalreport.stats import intervals
from evalreport.stats.intervals import Evidence
from evalreport.stats.noise import InfluenceMoments, Noise
from evalreport.stats.rows import Array, View
from evalreport.stats.summary import Estimate, Summary, Term, Undefined

Influences = Iterator[tuple[Hashable, Array]]


@dataclass(frozen=True)
class Scores:
    """Each model's metrics by their keys, and each challenger's differences from the first model."""

    by_model: list[dict[str, Measure]]
    comparisons: list[Difference]


def score(context: RunContext, summaries: Summaries, *, compare: bool) -> Question[Scores]:
    """One pass over the rows' influence values gives the noise of everything."""
    scorers = [_Scorer(context, metric, summaries) for metric in context.task.metrics]

    def summarise(views: list[View]) -> InfluenceMoments:
        influences = (named for scorer in scorers for named in scorer.influences(views, compare=compare))
        return InfluenceMoments.of(influences, views[0].rows, context.budget.cluster_sums)

    moments = yield summarise
    by_model, comparisons = [], []
    for index in range(len(context.models)):
        measures = {scorer.metric.key: scorer.measure(index, moments) for scorer in scorers}
        by_model.append(_with_shared_verdicts(context, measures))
        if compare and index:
            comparisons += [scorer.difference(index, by_model, moments) for scorer in scorers]
    return Scores(by_model, comparisons)


def _with_shared_verdicts(context: RunContext, measures: dict[str, Measure]) -> dict[str, Measure]:
    shared = {}
    for metric in context.task.metrics:
        if metric.judged_as and measures[metric.key].value is not None:
            twin = measures[metric.judged_as]
            shared[metric.key] = replace(
                measures[metric.key], verdict=twin.verdict, hindsight_verdict=twin.hindsight_verdict
            )
    return measures | shared


def _estimate(metric: Metric, summary: Summary) -> Estimate | str:
    """The estimate, or why there is none."""
    try:
        return metric.why_unsupported(summary.model) or metric.estimate(summary)
    except Undefined as why:
        return str(why)


@dataclass(frozen=True)
class _Rival:
    """A baseline's score on one metric."""

    value: float | None
    influence: Term | None = None  # None for a score that is known exactly
    judges: bool = True
    reason: str | None = None

    @classmethod
    def of(cls, metric: Metric, baseline: Baseline) -> "_Rival":
        estimate = _estimate(metric, baseline.summary)
        if isinstance(estimate, str):
            return cls(None, judges=False, reason=f"for the baseline, {estimate}")
        confusion = baseline.summary.confusion
        flags = confusion is not None and confusion.predicted[1] > 0
        is_fair = metric.verdict == "always" or (metric.verdict == "if the baseline flags" and flags)
        if metric.sign and is_fair:
            return cls(_unsigned_zero(estimate.value), baseline.on_rows(estimate.influence))
        return cls(_unsigned_zero(estimate.value), judges=False)


def _rivals(metric: Metric, summaries: Summaries) -> list[_Rival]:
    """The baseline to judge by, followed by the hindsight one when --baseline replaced it."""
    if not isinstance(metric.baseline, str):
        return [_Rival(metric.baseline)]
    names: list[str] = [metric.baseline]
    if "given" in summaries.baselines and metric.baseline != "majority":
        names.insert(0, "given")
    return [_Rival.of(metric, summaries.baselines[name]) for name in names]


def _unsigned_zero(value: float) -> float:
    return value + 0.0


def _gap(value: float, other: float, noise: Noise, level: float) -> Evidence:
    """A difference, without the rounding error that would make equal scores look apart."""
    dust = 1e-12 * max(abs(value), abs(other))
    difference = value - other if abs(value - other) > dust else 0.0
    return Evidence(difference, noise if noise.se > dust else replace(noise, se=0), level)


class _Scorer:
    """One metric, for every model and its baselines."""

    def __init__(self, context: RunContext, metric: Metric, summaries: Summaries) -> None:
        self.context, self.metric, self.outcomes = context, metric, summaries.outcomes
        self.estimates = [_estimate(metric, summary) for summary in summaries.models]
        self.rivals = _rivals(metric, summaries)
        events = self.outcomes.rarest if metric.by_class else self.outcomes.events
        self.has_evidence = events >= EVENTS_FOR_A_VERDICT

    def influences(self, views: list[View], *, compare: bool) -> Influences:
        """Of each model's score, and of its differences from the baselines and from the first model."""
        key = self.metric.key
        own = {
            index: estimate.influence(views[index])
            for index, estimate in enumerate(self.estimates)
            if isinstance(estimate, Estimate)
        }
        if not own:
            return
        rivals = {at: rival.influence(views[0]) for at, rival in enumerate(self.rivals) if rival.influence}
        for index, values in own.items():
            yield (key, index), values
            for at, rival_values in rivals.items():
                yield (key, index, "baseline", at), values - rival_values
            if compare and index and 0 in own:
                yield (key, index, "model", 0), values - own[0]

    def measure(self, index: int, moments: InfluenceMoments) -> Measure:
        """One model's value, interval and verdicts."""
        metric, estimate, baseline = self.metric, self.estimates[index], self.rivals[0]
        if isinstance(estimate, str):
            return Measure(reason=estimate)
        noise = moments.noise((metric.key, index))
        value = _unsigned_zero(estimate.value + noise.drift * estimate.approximate)
        if noise.units < 2:
            return Measure(value, baseline=baseline.value, reason=NO_INTERVAL)
        class_rows = tuple(self.outcomes.effective.tolist())
        widened = noise.widened(estimate.unseen)
        low, high = metric.interval(Evidence(value, widened, self.context.level, estimate.trials, class_rows))
        low = min(max(low, metric.limits[0]), value)
        high = max(min(high, metric.limits[1]), value)
        if not math.isfinite(high - low):
            return Measure(value, baseline=baseline.value, reason="with no positives there is no interval")

        def judged(at: int) -> Verdict | None:
            rival = self.rivals[at]
            if rival.value is None or not rival.judges or not self.has_evidence:
                return None
            if rival.influence is None:
                return verdict(low - rival.value, high - rival.value, metric.sign)
            paired = moments.noise((metric.key, index, "baseline", at)).widened(estimate.unseen)
            gap_low, gap_high = intervals.skewed(_gap(value, rival.value, paired, self.context.level))
            return verdict(gap_low, gap_high, metric.sign)

        measure = Measure(value, low, high, noise.se, baseline.value, judged(0), baseline.reason)
        if len(self.rivals) == 1:
            return measure
        return replace(measure, hindsight_baseline=self.rivals[1].value, hindsight_verdict=judged(1))

    def difference(
        self, index: int, by_model: list[dict[str, Measure]], moments: InfluenceMoments
    ) -> Difference:
        """A challenger minus the first model, paired on the same rows."""
        metric, models = self.metric, self.context.models
        own, reference = by_model[index][metric.key], by_model[0][metric.key]
        blank = Difference(models[index].name, models[0].name, metric.key, reference_value=reference.value)
        if own.value is None or reference.value is None:
            return replace(blank, reason=own.reason if own.value is None else reference.reason)
        gap = _gap(own.value, reference.value, self._paired_noise(index, moments), self.context.level)
        noise = gap.noise
        if noise.units < 2:
            return replace(blank, difference=gap.value, reason=NO_INTERVAL)
        if not noise.se:
            low, high, p_value = gap.value, gap.value, float(gap.value == 0)
        elif metric.delong:
            low, high = gap.value - gap.z * noise.se, gap.value + gap.z * noise.se
            degrees = noise.units - 1 if noise.clustered else math.inf
            p_value = intervals.two_sided_p(gap.value / noise.se, degrees)
        else:
            low, high = intervals.skewed(gap)
            p_value = intervals.skewed_p(gap)
        judged = verdict(low, high, metric.sign) if metric.sign and self.has_evidence else None
        return replace(blank, difference=gap.value, low=low, high=high, p_value=p_value, verdict=judged)

    def _paired_noise(self, index: int, moments: InfluenceMoments) -> Noise:
        own, reference = self.estimates[index], self.estimates[0]
        assert isinstance(own, Estimate) and isinstance(reference, Estimate)
        # Models that disagree on few rows, or none, may still differ: allow for one more row each way.
        trials = min(own.trials, reference.trials) if self.metric.needs == "decisions" else 0
        one_more_row = math.sqrt(2) / trials if trials else 0
        unseen = math.hypot(own.unseen, reference.unseen, one_more_row)
        return moments.noise((self.metric.key, index, "model", 0)).widened(unseen)
