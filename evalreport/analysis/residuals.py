"""How large a regression's errors are, and where they fall."""

import numpy as np

from evalreport.analysis.setup import Question
from evalreport.result import ErrorQuantile, Histogram
from evalreport.stats.histogram import ScoreHistogram
from evalreport.stats.rows import Array, View, dot

SHARES = (0.5, 0.8, 0.9, 0.95, 0.99)
WORST_SHARE = 0.01
STEPS = 48


def quantiles(errors: ScoreHistogram) -> tuple[ErrorQuantile, ...]:
    return tuple(ErrorQuantile(share, errors.quantile(share)) for share in SHARES)


def worst_rows_share(errors: ScoreHistogram, rows: int) -> float | None:
    """The share of the squared error in the worst hundredth of the rows, or at least in the worst row."""
    squares, volume = errors.middle**2, errors.weight * max(WORST_SHARE, 1 / rows)
    _, boundary = errors.top(volume)
    worst = dot(squares[boundary + 1 :], errors.negative[boundary + 1 :])
    worst += float(squares[boundary]) * (volume - errors.weight_from(boundary + 1))
    everything = dot(squares, errors.negative)
    return min(worst / everything, 1.0) if everything else None


def _edges(low: float, high: float) -> Array:
    margin = max((high - low) / 50, abs(low) * 1e-12) if high > low else abs(low) / 10 or 1
    return np.linspace(low - margin, high + margin, STEPS + 1)


def densities(
    index: int, outcomes: ScoreHistogram, predictions: ScoreHistogram, errors: ScoreHistogram
) -> Question[dict[str, Histogram]]:
    """Counts on a grid, which stay small at any row count. The outermost rows may fall off it."""
    both = (outcomes, predictions)
    amounts = _edges(
        min(tally.quantile(0.001) for tally in both), max(tally.quantile(0.999) for tally in both)
    )
    misses = _edges(-errors.quantile(0.995), errors.quantile(0.995))

    def step(values: Array, edges: Array) -> Array:
        return np.asarray(
            np.clip((values - edges[0]) / (edges[-1] - edges[0]) * STEPS + 1, 0, STEPS + 1).astype(np.intp)
        )

    def summarise(views: list[View]) -> list[Array]:
        view, side = views[index], STEPS + 2
        across = step(view.score, amounts)
        ups = step(view.y, amounts), step(view.y - view.score, misses)
        return [
            np.bincount(up * side + across, view.rows.mass, side**2).reshape(side, side)[1:-1, 1:-1]
            for up in ups
        ]

    grids = zip(("observed", "residual"), (amounts, misses), (yield summarise), strict=True)
    return {
        name: Histogram(tuple(amounts.tolist()), tuple(map(tuple, grid.tolist())), tuple(edges.tolist()))
        for name, edges, grid in grids
    }
