"""Ranked results for each query, and judgements of their relevance. The query is what is sampled."""

from evalreport.analyses import baseline
from evalreport.common.wording import amount
from evalreport.core import contrasts
from evalreport.core.analysis import NO_SCORE_TO_FOLLOW, ReviewedTask
from evalreport.core.scoring import mean_outcome
from evalreport.core.task import MeanOutcome, Subgroups, TaskWords
from evalreport.reading.layouts import OwnLayout
from evalreport.tasks.retrieval import cutoffs, metrics, reading

TASK = ReviewedTask(
    name="retrieval",
    options=("query", "k", "label", "score", "outcomes", "model_column", "low_is_positive"),
    implied_by=("query",),
    layout=OwnLayout(reading.read, reading.is_trec_run, further_width=25, regroup=reading.by_query),
    suit=metrics.suit,
    metrics=metrics.metrics_at([metrics.DEFAULT_K]),
    headlines=(f"ndcg_at_{metrics.DEFAULT_K}",),
    histograms=lambda context, in_detail: [],
    baselines=metrics.random_order,
    mean_outcome=MeanOutcome(
        noun="number of relevant items",
        subject="number of relevant items for a query",
        show=amount,
        measure=mean_outcome,
        residuals=(metrics.Field("map"),),
        observed_label="Relevant items",
        advice="Check whether the judging changed. Precision and recall move with it.",
    ),
    output=metrics.Field("top"),
    variation=metrics.spread_of_scores,
    incomparable=cutoffs.incomparable,
    row_loss=metrics.row_loss,
    analyses=(baseline.analysis(describe=metrics.describe, skill=cutoffs.skill), cutoffs.ANALYSIS),
    leaves_out=NO_SCORE_TO_FOLLOW,
    subgroups=Subgroups(
        shown=(), skill="ranking", decay="The ranking got worse", slice_tests=contrasts.against_both
    ),
    outcome_phrase=lambda page: f"{amount(page.data.outcome.value)} relevant items for each on average",
    showing=cutoffs.showing,
    words=TaskWords(
        purpose="put search results in order",
        skill="It puts relevant results first",
        intervals=(
            "The metrics are those of trec_eval -c: gain is the relevance itself, "
            "an item is relevant from 1, and one that nobody judged is not. "
            "Means over queries have Wilson's interval on their own variance."
        ),
        baseline="a random order",
        unit="query",
        units="queries",
    ),
)
