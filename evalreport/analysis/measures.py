"""Each metric with its interval, baseline and verdict, and the paired differences between models."""

import math
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace

from evalreport import metrics
from evalreport.analysis.setup import Question, Setup
from evalreport.analysis.summaries import Summaries, unsupported
from evalreport.analysis.testing import verdict
from evalreport.metrics import EVENTS_FOR_A_VERDICT, Metric
from evalreport.result import Difference, Measure, Verdict
from evalreport.stats import intervals
from evalreport.stats.intervals import Evidence
from evalreport.stats.noise import InfluenceMoments, Noise
from evalreport.stats.rows import Array, View
from evalreport.stats.summary import Estimate, Outcomes, Summary, Term, Undefined

NO_INTERVAL = "an interval needs at least two independent rows or clusters"


@dataclass(frozen=True)
class _Rival:
    """A baseline's score on one metric."""

    value: float | None
    influence: Term | None = None  # None for a score that is known exactly
    judges: bool = True
    reason: str | None = None


def _estimate(metric: Metric, summary: Summary) -> Estimate | str:
    try:
        return unsupported(metric, summary.model) or metric.estimate(summary)
    except Undefined as why:
        return str(why)


def _rivals(metric: Metric, found: Summaries) -> list[_Rival]:
    """The baseline to judge by, followed by the hindsight one when --baseline replaced it."""
    if not isinstance(metric.baseline, str):
        return [_Rival(metric.baseline)]
    rivals = []
    for name in ["given"] * ("given" in found.baselines and metric.baseline != "majority") + [
        metric.baseline
    ]:
        baseline = found.baselines[name]
        estimate, confusion = _estimate(metric, baseline.summary), baseline.summary.confusion
        if isinstance(estimate, str):
            rivals.append(_Rival(None, judges=False, reason=f"for the baseline, {estimate}"))
            continue
        flags = confusion is not None and confusion.predicted[1] > 0
        judges = bool(metric.sign) and (metric.verdict == "always" or (metric.verdict != "never" and flags))
        rivals.append(
            _Rival(_clean(estimate.value), baseline.on_rows(estimate.influence) if judges else None, judges)
        )
    return rivals


def _clean(value: float) -> float:
    return value + 0.0  # no negative zero


def _has_evidence(metric: Metric, outcomes: Outcomes) -> bool:
    return (outcomes.rarest if metric.by_class else outcomes.events) >= EVENTS_FOR_A_VERDICT


def _gap(value: float, other: float, noise: Noise, level: float) -> Evidence:
    """A difference, without the rounding error that would make equal scores look apart."""
    dust = 1e-12 * max(abs(value), abs(other))
    return Evidence(
        value - other if abs(value - other) > dust else 0.0,
        noise if noise.se > dust else replace(noise, se=0),
        level,
    )


def _measure(
    setup: Setup,
    metric: Metric,
    estimate: Estimate,
    outcomes: Outcomes,
    noise: Noise,
    rivals: Sequence[tuple[_Rival, Noise | None]],
) -> Measure:
    value = _clean(estimate.value + noise.drift * estimate.approximate)
    baselines = [rival.value for rival, _ in rivals]
    if noise.units < 2:
        return Measure(value, baseline=baselines[0], reason=NO_INTERVAL)
    low, high = metric.interval(
        Evidence(
            value,
            noise.widened(estimate.unseen),
            setup.level,
            estimate.trials,
            tuple(outcomes.effective.tolist()),
        )
    )
    low, high = min(max(low, metric.limits[0]), value), max(min(high, metric.limits[1]), value)
    if not math.isfinite(high - low):
        return Measure(value, baseline=baselines[0], reason="with no positives there is no interval")

    def judged(rival: _Rival, paired: Noise | None) -> Verdict | None:
        if rival.value is None or not rival.judges or not _has_evidence(metric, outcomes):
            return None
        if paired is None:
            return verdict(low - rival.value, high - rival.value, metric.sign)
        return verdict(
            *intervals.skewed(_gap(value, rival.value, paired.widened(estimate.unseen), setup.level)),
            metric.sign,
        )

    verdicts = [judged(*pair) for pair in rivals]
    hindsight = (baselines[1], verdicts[1]) if rivals[1:] else (None, None)
    return Measure(value, low, high, noise.se, baselines[0], verdicts[0], rivals[0][0].reason, *hindsight)


def _compare(
    setup: Setup, metric: Metric, index: int, pair: Sequence[Measure], outcomes: Outcomes, noise: Noise | None
) -> Difference:
    model, reference = pair
    blank = Difference(
        setup.models[index].name, setup.models[0].name, metric.key, reference_value=reference.value
    )
    if model.value is None or reference.value is None or noise is None:
        return replace(blank, reason=model.reason if model.value is None else reference.reason)
    gap = _gap(model.value, reference.value, noise, setup.level)
    noise = gap.noise
    if noise.units < 2:
        return replace(blank, difference=gap.value, reason=NO_INTERVAL)
    if not noise.se:
        low, high, p_value = gap.value, gap.value, float(gap.value == 0)
    elif metric.delong:
        low, high = gap.value - gap.z * noise.se, gap.value + gap.z * noise.se
        p_value = intervals.two_sided_p(
            gap.value / noise.se, noise.units - 1 if noise.clustered else math.inf
        )
    else:
        (low, high), p_value = intervals.skewed(gap), intervals.skewed_p(gap)
    judged = verdict(low, high, metric.sign) if metric.sign and _has_evidence(metric, outcomes) else None
    return replace(blank, difference=gap.value, low=low, high=high, p_value=p_value, verdict=judged)


def measures(
    setup: Setup, found: Summaries, compare: bool
) -> Question[tuple[list[dict[str, Measure]], list[Difference]]]:
    wanted = metrics.for_task(setup.task)
    estimates = {metric.key: [_estimate(metric, summary) for summary in found.models] for metric in wanted}
    rivals = {metric.key: _rivals(metric, found) for metric in wanted}

    def influences(views: list[View]) -> Iterator[tuple[Hashable, Array]]:
        for key, by_model in estimates.items():
            own = {i: e.influence(views[i]) for i, e in enumerate(by_model) if isinstance(e, Estimate)}
            others: dict[int | str, Array] = {
                at: rival.influence(views[0])
                for at, rival in enumerate(rivals[key])
                if own and rival.influence
            }
            for index, values in own.items():
                yield (key, index), values
                for name, other in (
                    others | ({"reference": own[0]} if compare and index and 0 in own else {})
                ).items():
                    yield (key, index, name), values - other

    spread: InfluenceMoments = yield lambda views: InfluenceMoments.of(
        influences(views), views[0].rows, setup.budget.cluster_sums
    )

    def measure(metric: Metric, index: int) -> Measure:
        key, estimate = metric.key, estimates[metric.key][index]
        if isinstance(estimate, str):
            return Measure(reason=estimate)
        paired = [
            (r, spread.noise((key, index, at)) if r.influence else None) for at, r in enumerate(rivals[key])
        ]
        own = _measure(setup, metric, estimate, found.outcomes, spread.noise((key, index)), paired)
        if not metric.judged_as:
            return own
        twin = measure(metrics.METRICS[metric.judged_as], index)
        return replace(own, verdict=twin.verdict, hindsight_verdict=twin.hindsight_verdict)

    def paired_noise(metric: Metric, index: int) -> Noise | None:
        own, reference = (estimates[metric.key][at] for at in (index, 0))
        if isinstance(own, str) or isinstance(reference, str):
            return None
        # Models that disagree on few rows, or none, may still differ: allow for one more row each way.
        trials = min(own.trials, reference.trials) if metric.needs == "decisions" else 0
        unseen = math.hypot(own.unseen, reference.unseen, trials and math.sqrt(2) / trials)
        return spread.noise((metric.key, index, "reference")).widened(unseen)

    by_model = [
        {metric.key: measure(metric, index) for metric in wanted} for index in range(len(setup.models))
    ]
    differences = [
        _compare(
            setup,
            metric,
            index,
            (by_model[index][metric.key], by_model[0][metric.key]),
            found.outcomes,
            paired_noise(metric, index),
        )
        for index in range(1, len(by_model) if compare else 0)
        for metric in wanted
    ]
    return by_model, differences
