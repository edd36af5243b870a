"""The metrics of ranked results. Each is the mean of one field of the queries' records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evalreport.core.analysis import ReviewedTask
from evalreport.core.first_pass import score_guesses
from evalreport.core.metric import Metric
from evalreport.core.page import Page
from evalreport.core.summaries import Baselines, OutcomeSummary
from evalreport.core.task import ModelScope, RowLoss, RunContext, Setup
from evalreport.engines import Job
from evalreport.stats import estimators, intervals
from evalreport.stats.rows import Array, Model, Output, View
from evalreport.stats.summary import safe_divide

DEFAULT_K = 10
BY_CHANCE, CANDIDATES = "by chance", "candidates"  # in `Rows.extras`
NAMES = {"ndcg": "nDCG", "precision": "Precision", "recall": "Recall", "success": "Success"}
_MEANINGS = {
    "ndcg": "The gain of the first {k} results, as a share of the best possible. High places count most.",
    "precision": "The share of the first {k} places that hold a relevant item.",
    "recall": "The share of a query's relevant items that are among the first {k}.",
    "success": "The share of queries with a relevant item among the first {k}.",
}


@dataclass(frozen=True)
class Field:
    """One of each query's scores."""

    name: str

    def __call__(self, view: View) -> Array:
        """Its value for each query."""
        return view.score[self.name]


def spread_of_scores(view: View) -> Array:
    """0 for a query whose results all have one score. The others take turns at 1 and -1, and so vary."""
    return np.asarray(np.resize([1.0, -1.0], len(view.y)) * (view.score["flat"] == 0))


def given_cutoffs(given: Sequence[int]) -> list[int]:
    """List the cutoffs at which the metrics are reported, which --k can set."""
    return list(dict.fromkeys(given or [DEFAULT_K]))


def first_cutoff(given: Sequence[int]) -> int:
    """The first cutoff is that of the headline metric."""
    return given_cutoffs(given)[0]


def curve_cutoffs(given: Sequence[int]) -> list[int]:
    """List the cutoffs at which the curves have a point."""
    return sorted({1, 3, 5, 10, 20, 50, 100, *given})


def _mean(key: str, name: str, meaning: str, also: str = "") -> Metric:
    is_yes_or_no = key.startswith("success")
    return Metric(
        key=key,
        name=name,
        also=also,
        meaning=meaning,
        needs="decisions" if is_yes_or_no else "numbers",
        estimate=estimators.share_of(Field(key)),
        terms=(Field(key),),
        interval=intervals.rate if is_yes_or_no else intervals.mean_of_rates,
        counts_wins=True,
        in_comparisons=True,
    )


def metrics_at(cutoffs: Sequence[int]) -> tuple[Metric, ...]:
    """List the metrics in the report's order."""
    at_cutoffs = [
        _mean(f"{key}_at_{k}", f"{name}@{k}", _MEANINGS[key].format(k=k))
        for k in cutoffs
        for key, name in NAMES.items()
    ]
    return (
        *at_cutoffs,
        _mean(
            "map", "MAP", "The precision down to each relevant item, on average.", "mean average precision"
        ),
        _mean("mrr", "MRR", "One over the place of the first relevant item.", "mean reciprocal rank"),
        *(_mean(f"mrr_at_{k}", f"MRR@{k}", f"MRR, where a place past {k} counts as 0.") for k in cutoffs),
    )


def suit(task: ReviewedTask, setup: Setup) -> ReviewedTask:
    """The task at the cut-offs of --k."""
    given = setup.options.get("k", [])
    first = first_cutoff(given)
    return replace(
        task,
        metrics=metrics_at(given_cutoffs(given)),
        headlines=(f"ndcg_at_{first}",),
        subgroups=replace(task.subgroups, shown=(f"recall_at_{first}", "mrr")),
    )


def random_order(context: RunContext, outcome: OutcomeSummary) -> Job[Baselines]:
    """The one baseline."""
    guesses = {"mean": lambda rows: Output(rows.extras[BY_CHANCE])}
    return score_guesses(context, outcome, Model("baseline", "results"), guesses)


def describe(page: Page) -> str:
    """What the baseline does."""
    whose = "any system" if page.several else "the system"
    return (
        f"The baseline is the exact mean over every order of the results that {whose} returned for a query."
    )


def row_loss(scope: ModelScope) -> RowLoss:
    """What a query's nDCG lacks."""
    ndcg = Field(scope.context.task.headlines[0])
    return RowLoss("1 - nDCG", lambda view: 1 - ndcg(view), lambda view: [f"{v:.6g}" for v in ndcg(view)])


# --- Each query's scores as trec_eval defines them, and their expected values in a random order.


@dataclass(frozen=True)
class Judgements:
    """The judged items of some queries, end to end."""

    queries: int
    query: Array  # of each item, in rising order
    gain: Array
    is_judged: Array  # for trec_eval, a negative grade marks an item that nobody looked at

    def by_query(self, values: Array) -> Array:
        """The sum over each query's items. Adding in a fixed order keeps equal rankings exactly equal."""
        order = np.lexsort((values, self.query)) if values.dtype.kind == "f" else slice(None)
        return np.bincount(self.query, values[order], self.queries) * 1.0

    def places_by(self, key: Array) -> Array:
        """Each item's place from 1 among those of its query, with the lowest key first."""
        order, places = np.lexsort((key, self.query)), np.empty(len(key))
        places[order] = np.arange(len(key)) - np.searchsorted(self.query, self.query) + 1
        return places

    def dcg(self, rank: Array, k: int) -> Array:
        """Discounted cumulative gain (Järvelin and Kekäläinen, 2002)."""
        return self.by_query(self.gain * (rank <= k) / np.log2(rank + 1))

    def ideal_dcg(self, k: int) -> Array:
        """The ideal DCG is that of all the judged items in their best order."""
        return self.dcg(self._ideal_rank, k)

    @cached_property
    def _ideal_rank(self) -> Array:
        return self.places_by(-self.gain)

    @cached_property
    def is_relevant(self) -> Array:
        """An item is relevant if its grade is at least 1."""
        return np.asarray(self.gain >= 1)

    @cached_property
    def relevant(self) -> Array:
        """How many relevant items each query has."""
        return self.by_query(self.is_relevant)


def _records(fields: Mapping[str, Array]) -> Array:
    return np.asarray(np.rec.fromarrays(list(fields.values()), dtype=[(name, float) for name in fields]))


def as_ranked(judged: Judgements, lists: Mapping[str, Array], cutoffs: Sequence[int]) -> Array:
    """A record for each query, from one system's lists.

    Those have `ranks` and `ties` for each item, and `returned`, `flat` and `top` for each query. An item that
    the system did not return has the rank 0.
    """
    rank, returned = np.where(lists["ranks"] > 0, lists["ranks"], np.inf), lists["returned"]
    relevant_rank = np.where(judged.is_relevant, rank, np.inf)
    hits_so_far = judged.places_by(relevant_rank)
    fields = {
        "map": safe_divide(judged.by_query(hits_so_far / relevant_rank), judged.relevant),
        "mrr": judged.by_query((hits_so_far == 1) / relevant_rank),
        **{name: lists[name] for name in ("returned", "flat", "top")},
    }
    for k in cutoffs:
        hits = judged.by_query(relevant_rank <= k)
        fields |= {
            f"ndcg_at_{k}": safe_divide(judged.dcg(rank, k), judged.ideal_dcg(k)),
            f"precision_at_{k}": hits / k,
            f"recall_at_{k}": safe_divide(hits, judged.relevant),
            f"success_at_{k}": hits > 0,
            f"mrr_at_{k}": judged.by_query((hits_so_far == 1) * (relevant_rank <= k) / relevant_rank),
            f"unjudged_at_{k}": np.minimum(returned, k) - judged.by_query((rank <= k) & judged.is_judged),
            f"tied_at_{k}": judged.by_query((rank <= k) & (lists["ties"] == 1) & judged.is_judged),
        }
    return _records(fields)


def in_random_order(
    judged: Judgements, is_candidate: Array, candidates: Array, cutoffs: Sequence[int]
) -> Array:
    """The exact mean over every order of a query's n candidates, of which r are relevant."""
    n, r = candidates, judged.by_query(judged.is_relevant & is_candidate).astype(np.intp)
    places = np.arange(1, n.max(initial=0) + 1)
    harmonic, discounts = (np.append(0, np.cumsum(1 / each)) for each in (places, np.log2(places + 1)))
    density, mean_gain = safe_divide(r, n), safe_divide(judged.by_query(judged.gain * is_candidate), n)
    # A relevant item at place i has (i - 1)(r - 1)/(n - 1) others before it on average.
    precisions = density * (harmonic[n] + safe_divide(r - 1, n - 1) * (n - harmonic[n]))
    fields = {
        "map": safe_divide(precisions, judged.relevant),
        "mrr": r / (n - r + 1) * (harmonic[n] - harmonic[np.maximum(r - 1, 0)]),
    }
    # Going down the list: the chance that nothing relevant has come yet, and the reciprocal rank so far.
    none_relevant, reciprocal, place = np.ones(len(n)), np.zeros(len(n)), 0
    for k in sorted(cutoffs):
        while place < min(k, len(places)):
            first_here = none_relevant * np.minimum(r / np.maximum(n - place, 1), 1)
            place += 1
            none_relevant, reciprocal = none_relevant - first_here, reciprocal + first_here / place
        shown = np.minimum(n, k)
        fields |= {
            f"ndcg_at_{k}": safe_divide(mean_gain * discounts[shown], judged.ideal_dcg(k)),
            f"precision_at_{k}": density * shown / k,
            f"recall_at_{k}": safe_divide(density * shown, judged.relevant),
            f"success_at_{k}": 1 - none_relevant,
            f"mrr_at_{k}": reciprocal,
        }
    return _records(fields)
