"""Scenarios for ranked results, tags, forecasts, grades, top-k accuracy and a metric of one's own."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.random import Generator

import evalreport
from benchmarks.simulated import Columns, Scenario

RESULTS = 20
TAG_RATES = np.array([0.4, 0.2, 0.15, 0.1])
LEVELS = (0.1, 0.5, 0.9)


@evalreport.metric(best="low")
def median_error(outcome: Any, output: Any) -> float:
    """A metric that has no smooth influence."""
    return float(np.median(np.abs(output - outcome)))


@dataclass(frozen=True)
class Kind(Scenario):
    """Its task is retrieval, multilabel, forecast, graded, top-k or own. Grades may be numbers."""

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.task, self.twist]))

    def rows_for(self, events: int) -> int:
        """Events are the queries or the items, or the rows of the rarest tag or class."""
        return round(events / self.prevalence) if self.task in ("multilabel", "top-k") else events

    @property
    def options(self) -> dict[str, Any]:
        """The keywords with which to evaluate a sample."""
        quantiles = [f"{level}={model}{level}" for model in "ab" for level in LEVELS]
        by_task: dict[str, dict[str, Any]] = {
            "retrieval": {"query": "query", "id": "item", "label": "y", "score": ["a", "b"]},
            "multilabel": {"task": "multilabel", "label": "y", "score": ["a", "b"]},
            "forecast": {"label": "y", "baseline": "naive", "quantile": quantiles},
            "graded": {"grade": ["a", "b"]},
            "top-k": {"task": "multiclass", "label": "y", "score": ["a", "b"], "k": 2},
            "own": {"task": "regression", "label": "y", "prediction": ["a", "b"], "metric": median_error},
        }
        return by_task[self.task] | self.sides

    def draw(self, rng: Generator, rows: int, clusters: int = 60) -> Columns:
        """A sample of this many rows, or of this many queries."""
        columns = super().draw(rng, rows, clusters)
        if self.task != "retrieval":
            return columns
        flat = {
            name: each.ravel() if each.ndim > 1 else each.repeat(RESULTS) for name, each in columns.items()
        }
        return flat | {"query": np.arange(rows).repeat(RESULTS), "item": np.tile(np.arange(RESULTS), rows)}

    def _columns(self, noise: Any) -> Columns:
        by_task = {
            "retrieval": self._retrieval,
            "multilabel": self._multilabel,
            "forecast": self._forecast,
            "graded": self._graded,
            "top-k": self._multiclass,
            "own": self._regression,
        }
        return by_task[self.task](noise)

    def _retrieval(self, noise: Any) -> Columns:
        quality = noise(RESULTS) + 0.5 * noise(1)
        (first, _), (second, _) = self._seen(quality + 1.5 * noise(RESULTS), lambda: 2 * noise(RESULTS))
        return {"y": np.searchsorted([1.2, 1.8], quality), "a": first, "b": second}

    def _multilabel(self, noise: Any) -> Columns:
        tags = len(TAG_RATES)
        has = 0.6 * noise(1) + 0.8 * noise(tags) < [NormalDist().inv_cdf(rate) for rate in TAG_RATES]
        gap = 2**0.5 * NormalDist().inv_cdf(self.auc)

        def chances(seen: Any, variance: float) -> Any:
            return 1 / (1 + (1 - TAG_RATES) / TAG_RATES * np.exp(-gap * (seen - gap / 2) / variance))

        first, second = self._seen(gap * has + noise(tags), lambda: noise(tags))
        return {"y": has.astype(np.int8), "a": chances(*first), "b": chances(*second)}

    def _forecast(self, noise: Any) -> Columns:
        level, spread = 4 + 0.4 * noise(), 0.25
        columns = {"y": np.exp(level + spread * noise()), "naive": np.exp(level + spread * noise())}
        for model, (seen, _) in zip("ab", self._seen(level, lambda: spread * noise()), strict=True):
            columns |= {f"{model}{at}": np.exp(seen + spread * NormalDist().inv_cdf(at)) for at in LEVELS}
        return columns

    def _graded(self, noise: Any) -> Columns:
        ease = noise()
        seen = {
            "a": 1.0 + ease + 0.5 * noise(),
            "b": 1.0 - 0.4 * (self.blur[1] - self.blur[0]) + ease + 0.5 * noise(),
        }
        if self.twist == "numbers":
            return {name: np.clip(np.round(3 + each), 1, 5) for name, each in seen.items()}
        return {name: (each > 0).astype(np.int8) for name, each in seen.items()}
