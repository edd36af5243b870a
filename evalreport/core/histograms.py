"""Histograms of scores, made as fine as the figures that are read from them need."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from evalreport.core.context import RunContext
from evalreport.engines import Job
from evalreport.stats import resolution
from evalreport.stats.histogram import Binning, ScoreHistogram
from evalreport.stats.merging import ROWS_WORTH_A_THREAD, in_parallel
from evalreport.stats.resolution import Bounds
from evalreport.stats.rows import Array, Rows, View

MOST_REFINEMENTS = 4
Key = tuple[int, int | str]  # a model, and the number of a class or the name of another quantity
Histograms = dict[Key, ScoreHistogram]


@dataclass(frozen=True, kw_only=True)
class HistogramRequest:
    """What to count, and which figures will be read from the counts."""

    key: Key
    score: Callable[[View], Array]
    hit: Callable[[View], Array] | None = None  # the rows that count as positive
    cuts: Array = field(default_factory=lambda: np.empty(0))  # scores at which counts must be exact
    gives_roc_auc: bool = False
    gives_average_precision: bool = False
    gives_ks: bool = False
    gives_quantiles: bool = False

    def bounds(self, histogram: ScoreHistogram) -> Bounds:
        """The errors of pooling that reach a reported figure."""
        found = resolution.bounds(histogram)
        return Bounds(
            found.roc_auc * self.gives_roc_auc,
            found.average_precision * self.gives_average_precision,
            found.rank * self.gives_quantiles,
            found.ks * self.gives_ks,
        )


def first_count(context: RunContext, requests: Sequence[HistogramRequest]) -> Callable[[Rows], Histograms]:
    """The summary that counts each request, exactly if the engine has the room."""
    bins = context.budget.bins
    binnings = [Binning(bins, request.cuts) if bins else None for request in requests]
    return partial(_count, context, requests, binnings)


def refine(
    context: RunContext, requests: Sequence[HistogramRequest], first: Histograms
) -> Job[tuple[Histograms, Bounds]]:
    """Count again, with better bins, wherever pooled scores could hide too large an error."""
    histograms = dict(first)
    bounds = {request.key: request.bounds(histograms[request.key]) for request in requests}
    coarse = [request for request in requests if bounds[request.key].excess > 1]
    for _ in range(MOST_REFINEMENTS):
        if not coarse:
            break
        binnings = [resolution.refined(histograms[request.key], request.cuts) for request in coarse]
        finer = yield partial(_count, context, coarse, binnings)
        still_improving = []
        for request in coarse:
            key = request.key
            before, after = bounds[key], request.bounds(finer[key])
            if after.excess < before.excess:
                histograms[key], bounds[key] = finer[key], after
            if 1 < after.excess < before.excess / 3:
                still_improving.append(request)
        coarse = still_improving
    return histograms, sum(bounds.values(), Bounds())


def _count(
    context: RunContext, requests: Sequence[HistogramRequest], binnings: Sequence[Binning | None], rows: Rows
) -> Histograms:
    views = context.views(rows)

    def count(number: int) -> tuple[Key, ScoreHistogram]:
        request = requests[number]
        view = views[request.key[0]]
        hit = request.hit(view) if request.hit else None
        return request.key, ScoreHistogram.of(request.score(view), hit, rows.mass, binnings[number])

    each = in_parallel if len(rows) > ROWS_WORTH_A_THREAD else map
    return dict(each(count, range(len(requests))))
