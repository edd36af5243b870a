"""Scores every model on every metric, in one pass."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from evalreport.core.inference import verdict
from evalreport.core.metric import Metric
from evalreport.core.passes import Question
from evalreport.core.summaries import Baseline, Summaries
from evalreport.core.task import Extent, Measured, RunContext
from evalreport.result import Difference, Measure, ModelResult
from evalreport.stats import buckets, intervals
from evalreport.stats.buckets import BUCKETS
from evalreport.stats.estimators import by_pattern
from evalreport.stats.intervals import Evidence
from evalreport.stats.merging import Additive
from evalreport.stats.noise import GroupMeans, InfluenceMoments, Noise
from evalreport.stats.rows import Array, View
from evalreport.stats.summary import Estimate, Term

# --- Rates and averages of groups of rows, each with its interval.

NO_INTERVAL = "an interval needs at least two independent rows or clusters"


def group_measures(found: GroupMeans, level: float, *, are_rates: bool, offset: float = 0.0) -> list[Measure]:
    """Each group's mean plus `offset`, with Wilson's interval for a rate and Hall's for an amount."""
    measures = []
    for mean, noise, trials in zip(found.means.tolist(), found.noises(), found.trials.tolist(), strict=True):
        if not trials:
            measures.append(Measure(reason="there are no rows"))
        elif noise.units < 2 and (noise.clustered or not are_rates):
            measures.append(Measure(mean + offset, reason=NO_INTERVAL))
        elif are_rates:
            measures.append(_rate(mean, noise, level, trials))
        else:
            low, high = intervals.hall(Evidence(mean, noise, level, trials))
            measures.append(Measure(mean + offset, low + offset, high + offset, noise.se))
    return measures


def _rate(mean: float, noise: Noise, level: float, trials: float) -> Measure:
    rate = min(max(mean, 0.0), 1.0)
    low, high = intervals.rate(Evidence(rate, noise, level, trials))
    return Measure(rate, max(min(low, rate), 0.0) + 0.0, min(max(high, rate), 1.0), noise.se)


def overall_mean(
    context: RunContext, index: int, term: Term, *, is_rate: bool, near: float = 0.0
) -> Question[Measure]:
    """The mean of a term. Working from a value `near` it keeps the variance exact for large amounts."""

    def summarise(views: list[View]) -> GroupMeans:
        view = views[index]
        return context.means(np.zeros(len(view.y), np.int8), term(view) - near, view.rows, 1)

    found = yield summarise
    return group_measures(found, context.level, are_rates=is_rate, offset=near)[0]


def mean_outcome(context: RunContext, summaries: Summaries) -> Question[Measure]:
    """Ask for the mean of an outcome that is an amount."""
    return overall_mean(context, 0, lambda view: view.y, is_rate=False, near=summaries.models[0].outcome_mean)


# --- One metric with its interval, baseline and verdict, and its paired differences.

Influences = Iterator[tuple[Hashable, Array]]
Tallies = dict[tuple[str, int, int], Array]
_TIE = 1e-12


@dataclass(frozen=True)
class _Rival:
    """A baseline's score on one metric."""

    value: float | None
    influence: Term | None = None  # None for a score that is known exactly
    judges: bool = True
    reason: str | None = None

    @classmethod
    def of(cls, metric: Metric, baseline: Baseline) -> "_Rival":
        estimate = metric.estimate_on(baseline.summary)
        if isinstance(estimate, str):
            return cls(None, judges=False, reason=f"for the baseline, {estimate}")
        confusion = baseline.summary.confusion
        flags = confusion is not None and confusion.predicted[1] > 0
        is_fair = metric.verdict == "always" or (metric.verdict == "if the baseline flags" and flags)
        influence = baseline.on_rows(estimate.influence) if metric.sign and is_fair else None
        return cls(_unsigned_zero(estimate.value), influence, judges=influence is not None)


def _rivals(metric: Metric, summaries: Summaries) -> list[_Rival]:
    """The baseline to judge by, followed by the hindsight one when --baseline replaced it."""
    if metric.baseline is None:
        return [_Rival(None, judges=False, reason="there is no baseline; give one with --baseline")]
    if not isinstance(metric.baseline, str):
        return [_Rival(metric.baseline)]
    names: list[str] = [metric.baseline]
    if f"given {metric.baseline}" in summaries.baselines:
        names.insert(0, f"given {metric.baseline}")
    return [_Rival.of(metric, summaries.baselines[name]) for name in names]


def _unsigned_zero(value: float) -> float:
    return value + 0.0


def _gap(value: float, other: float, noise: Noise, level: float) -> Evidence:
    """A difference, without the rounding error that would make equal scores look apart."""
    dust = 1e-12 * max(abs(value), abs(other))
    difference = value - other if abs(value - other) > dust else 0.0
    return Evidence(difference, noise if noise.se > dust else replace(noise, se=0), level)


def best_first(metric: Metric, values: Sequence[float | None]) -> list[int]:
    """The models' numbers by their scores. Equal ones keep their order, and those without one come last."""
    return sorted(range(len(values)), key=lambda at: (values[at] is None, -metric.sign * (values[at] or 0)))


def pairs_to_compare(
    context: RunContext, metric: Metric, extent: Extent, values: Sequence[float | None]
) -> list[tuple[int, int]]:
    """Each model with its rivals and, on a headline metric, with the best. A subset has only the latter."""
    others = list(context.rivals) if extent == "all rows" else []
    if extent != "sample" and metric.key in (context.task.rank_by, *context.task.headlines):
        others += [0, best_first(metric, values)[0]]
    models = range(len(context.models))
    return [(index, other) for other in dict.fromkeys(others) for index in models if index != other]


@dataclass(frozen=True)
class _Sums(Additive):
    """What some metrics need of the rows."""

    moments: InfluenceMoments
    by_bucket: dict[tuple[int, str], Array]
    tallies: Tallies


class Scorer:
    """One metric, for every model and its baselines."""

    def __init__(self, context: RunContext, metric: Metric, summaries: Summaries, extent: Extent) -> None:
        self.context, self.metric = context, metric
        self.estimates = [metric.estimate_on(summary) for summary in summaries.models]
        self.rivals = _rivals(metric, summaries)
        self.class_rows = tuple(summaries.outcomes.effective.tolist())
        self.has_evidence = metric.has_evidence(summaries.outcomes)
        values = [found.value if isinstance(found, Estimate) else None for found in self.estimates]
        self.pairs = pairs_to_compare(context, metric, extent, values)

    def wins_and_losses(self, views: list[View]) -> Tallies:
        """For each pair of models, the rows on which the first does better, and those where it does worse."""
        tallies = {}
        for index, other in self.pairs if self.metric.counts_wins else ():
            (term,), counted = self.metric.terms, views[index].rows.informative
            gain = (views[index].once(term) - views[other].once(term)) * self.metric.sign
            sides = np.array([gain > _TIE, gain < -_TIE])
            tallies[self.metric.key, index, other] = (sides if counted is None else sides * counted).sum(1)
        return tallies

    def influences(self, views: list[View]) -> dict[int, Array]:
        """Compute each row's influence on the score of each model that has one."""
        return {
            index: estimate.influence(views[index])
            for index, estimate in enumerate(self.estimates)
            if isinstance(estimate, Estimate)
        }

    def with_differences(self, own: dict[int, Array], view: View) -> Influences:
        """The models' influences by name, and those of their differences from baselines and other models."""
        if not own:
            return
        key = self.metric.key
        rivals = {at: rival.influence(view) for at, rival in enumerate(self.rivals) if rival.influence}
        for index, values in own.items():
            yield (key, index), values
            for at, rival_values in rivals.items():
                yield (key, index, "baseline", at), values - rival_values
        for index, other in self.pairs:
            if index in own and other in own:
                yield (key, index, "model", other), own[index] - own[other]

    def fill_in(self, measured: Measured, sums: _Sums) -> None:
        """Enter this metric's measures and differences among a subset's figures."""
        key, models = self.metric.key, measured.models
        for index, model in enumerate(models):
            model.metrics[key], gap = self._measure(index, sums.moments)
            if gap:
                measured.differences[model.name, None, key] = gap
            if (index, key) in sums.by_bucket:
                measured.bucket_sums[index][key] = sums.by_bucket[index, key]
        for index, other in self.pairs:
            found = self._difference(index, other, models, sums)
            measured.differences[found.model, found.reference, key] = found

    def _measure(self, index: int, moments: InfluenceMoments) -> tuple[Measure, Difference | None]:
        """One model's measure, and its difference from the harder baseline, if that deserves a verdict."""
        metric, estimate, baseline = self.metric, self.estimates[index], self.rivals[0]
        if isinstance(estimate, str):
            return Measure(reason=estimate), None
        noise = moments.noise((metric.key, index))
        value = _unsigned_zero(estimate.value + noise.one_step * estimate.approximate)
        if noise.units < 2:
            return Measure(value, baseline=baseline.value, reason=NO_INTERVAL), None
        widened = noise.widened(estimate.add_two)
        evidence = Evidence(value, widened, self.context.level, estimate.trials, self.class_rows)
        low, high = metric.interval_around(evidence)
        if not math.isfinite(high - low):
            reason = "with no positives there is no interval"
            return Measure(value, baseline=baseline.value, reason=reason), None
        gap = self._against_baseline(index, 0, (value, low, high), moments)
        judged = gap.verdict if gap else None
        measure = Measure(value, low, high, noise.se, baseline.value, verdict=judged, reason=baseline.reason)
        if len(self.rivals) > 1:
            hindsight = self._against_baseline(index, 1, (value, low, high), moments)
            judged = hindsight.verdict if hindsight else None
            measure = replace(measure, hindsight_baseline=self.rivals[1].value, hindsight_verdict=judged)
            if self.context.training_constants and metric.is_harder(self.rivals[1].value, baseline.value):
                gap = hindsight  # a reference that is out of date gives a constant which anything beats
        return measure, gap

    def _against_baseline(
        self, index: int, at: int, with_interval: tuple[float, float, float], moments: InfluenceMoments
    ) -> Difference | None:
        """A model minus one of its baselines, where that deserves a verdict."""
        metric, rival, estimate = self.metric, self.rivals[at], self.estimates[index]
        if rival.value is None or not rival.judges or not self.has_evidence or isinstance(estimate, str):
            return None
        if rival.influence is None:
            difference, low, high = (own - rival.value for own in with_interval)
        else:
            noise = moments.noise((metric.key, index, "baseline", at)).widened(estimate.add_two)
            gap = _gap(with_interval[0], rival.value, noise, self.context.level)
            difference, (low, high) = gap.value, intervals.hall(gap)
        name, judged = self.context.models[index].name, verdict(low, high, metric.sign)
        return Difference(
            name, "baseline", metric.key, difference, low, high, verdict=judged, reference_value=rival.value
        )

    def _difference(self, index: int, other: int, models: list[ModelResult], sums: _Sums) -> Difference:
        """One model minus another, paired on the same rows."""
        metric, names = self.metric, (models[index].name, models[other].name)
        own, reference = models[index].metrics[metric.key], models[other].metrics[metric.key]
        blank = Difference(*names, metric.key, reference_value=reference.value, paired=True)
        if metric.counts_wins:
            wins, losses = map(int, sums.tallies[metric.key, index, other])
            blank = replace(blank, wins=wins, losses=losses)
        if own.value is None or reference.value is None:
            return replace(blank, reason=own.reason if own.value is None else reference.reason)
        paired = self._paired_noise(index, other, sums.moments)
        gap = _gap(own.value, reference.value, paired, self.context.level)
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
            low, high = intervals.hall(gap)
            p_value = intervals.skewed_p(gap)
        return replace(blank, difference=gap.value, low=low, high=high, p_value=p_value)

    def _paired_noise(self, index: int, other: int, moments: InfluenceMoments) -> Noise:
        own, reference = self.estimates[index], self.estimates[other]
        assert isinstance(own, Estimate) and isinstance(reference, Estimate)
        # Models that disagree on few rows, or none, may still differ: allow for one more row each way.
        trials = min(own.trials, reference.trials) if self.metric.needs == "decisions" else 0
        one_more_row = math.sqrt(2) / trials if trials else 0
        add_two = math.hypot(own.add_two, reference.add_two, one_more_row)
        return moments.noise((self.metric.key, index, "model", other)).widened(add_two)


def _sums(context: RunContext, scorers: Sequence[Scorer], views: list[View]) -> _Sums:
    rows, by_bucket, tallies = views[0].rows, {}, Tallies()
    bucket = None if rows.mark is None else buckets.bucket_of(rows.mark)

    def influences() -> Influences:
        for scorer in scorers:
            own = scorer.influences(views)
            if bucket is not None:
                for index, values in own.items():
                    by_bucket[index, scorer.metric.key] = np.bincount(bucket, rows.weighted(values), BUCKETS)
            tallies.update(scorer.wins_and_losses(views))
            yield from scorer.with_differences(own, views[0])

    return _Sums(InfluenceMoments.of(influences(), rows, context.budget.cluster_sums), by_bucket, tallies)


def score(context: RunContext, summaries: Summaries, extent: Extent) -> Question[Measured]:
    """One pass over the rows' influence values gives the noise of everything."""
    scorers = [Scorer(context, metric, summaries, extent) for metric in context.task.metrics]

    on_decisions = [scorer for scorer in scorers if context.classes and scorer.metric.needs == "decisions"]
    on_rows = [scorer for scorer in scorers if scorer not in on_decisions]

    def summarise(views: list[View]) -> list[_Sums]:
        patterns = by_pattern(views, len(context.classes)) if on_decisions else views
        return [_sums(context, on_rows, views), _sums(context, on_decisions, patterns)]

    of_rows, of_decisions = yield summarise
    scored = Measured.blank(context, summaries.outcomes)
    for scorer in scorers:
        scorer.fill_in(scored, of_decisions if scorer in on_decisions else of_rows)
    for model in scored.models:
        _share_verdicts(context, model.metrics)
    return scored


def _share_verdicts(context: RunContext, measures: dict[str, Measure]) -> None:
    for metric in context.task.metrics:
        key, own, twin = metric.key, measures[metric.key], measures.get(metric.judged_as)
        if twin and own.value is not None:
            measures[key] = replace(own, verdict=twin.verdict, hindsight_verdict=twin.hindsight_verdict)
