"""Scores every model on every metric, in one pass."""

from dataclasses import dataclass, replace

import numpy as np

from evalreport.core.context import RunContext
from evalreport.core.measured import Extent
from evalreport.core.passes import Question
from evalreport.core.scorer import Influences, Scorer, Tallies
from evalreport.core.summaries import Summaries
from evalreport.result import Difference, Measure
from evalreport.stats import buckets
from evalreport.stats.buckets import BUCKETS
from evalreport.stats.merging import total
from evalreport.stats.noise import InfluenceMoments
from evalreport.stats.rows import Array, View

BucketSums = dict[tuple[int, str], Array]


@dataclass(frozen=True)
class Scores:
    """Each model's metrics by their keys, and its paired differences."""

    by_model: list[dict[str, Measure]]
    comparisons: list[Difference]
    against_baseline: list[dict[str, Difference]]  # for the metrics that get a verdict
    baseline_errors: dict[str, float]
    bucket_sums: list[dict[str, Array]]


def score(context: RunContext, summaries: Summaries, extent: Extent) -> Question[Scores]:
    """One pass over the rows' influence values gives the noise of everything."""
    scorers = [Scorer(context, metric, summaries, extent) for metric in context.task.metrics]

    def summarise(views: list[View]) -> tuple[InfluenceMoments, BucketSums, Tallies]:
        rows, by_bucket = views[0].rows, BucketSums()
        bucket = None if rows.mark is None else buckets.bucket_of(rows.mark)

        def influences() -> Influences:
            for scorer in scorers:
                own = scorer.influences(views)
                if bucket is not None:
                    for index, values in own.items():
                        by_bucket[index, scorer.metric.key] = np.bincount(
                            bucket, rows.weighted(values), BUCKETS
                        )
                yield from scorer.with_differences(own, views[0])

        tallies = total(scorer.wins_and_losses(views) for scorer in scorers)
        return InfluenceMoments.of(influences(), rows, context.budget.cluster_sums), by_bucket, tallies

    moments, by_bucket, tallies = yield summarise
    models = range(len(context.models))
    by_model = [{scorer.metric.key: scorer.measure(index, moments) for scorer in scorers} for index in models]
    by_model = [_with_shared_verdicts(context, measures) for measures in by_model]
    against_baseline: list[dict[str, Difference]] = [{} for _ in models]
    bucket_sums: list[dict[str, Array]] = [{} for _ in models]
    comparisons, baseline_errors = [], {}
    for scorer in scorers:
        key = scorer.metric.key
        measures = [own[key] for own in by_model]
        for index, other in scorer.pairs:
            found = scorer.difference(index, other, measures, moments)
            if (key, index, other) in tallies:
                wins, losses = map(int, tallies[key, index, other])
                found = replace(found, wins=wins, losses=losses)
            comparisons.append(found)
        for index in models:
            if gap := scorer.against_baseline(index, measures[index], moments):
                against_baseline[index][key] = gap
        if (key, "baseline") in moments.names:
            baseline_errors[key] = moments.noise((key, "baseline")).se
    for (index, key), sums in by_bucket.items():
        bucket_sums[index][key] = sums
    return Scores(by_model, comparisons, against_baseline, baseline_errors, bucket_sums)


def _with_shared_verdicts(context: RunContext, measures: dict[str, Measure]) -> dict[str, Measure]:
    shared = {}
    for metric in context.task.metrics:
        if metric.judged_as and measures[metric.key].value is not None:
            twin = measures[metric.judged_as]
            shared[metric.key] = replace(
                measures[metric.key], verdict=twin.verdict, hindsight_verdict=twin.hindsight_verdict
            )
    return measures | shared
