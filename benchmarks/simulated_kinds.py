"""Scenarios for each further kind of prediction, and for a metric of one's own."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.random import Generator
from scipy.special import ndtr

import evalreport
from benchmarks.simulated import Columns, Scenario

RESULTS = 20
TAG_RATES = np.array([0.4, 0.2, 0.15, 0.1])
LEVELS = (0.1, 0.5, 0.9)
ATTEMPTS = 5
_EVENTS_A_ROW = {"multilabel": 0.1, "top-k": 0.1, "counts": 0.1, "costs": 0.1, "censored": 0.2, "audit": 0.2}


@evalreport.metric(best="low")
def median_error(outcome: Any, output: Any) -> float:
    """A metric that has no smooth influence."""
    return float(np.median(np.abs(output - outcome)))


@dataclass(frozen=True)
class Kind(Scenario):
    """Its task is a key of the table in `options`. Grades may be numbers."""

    def __str__(self) -> str:
        return ", ".join(filter(None, [self.task, self.twist]))

    def rows_for(self, events: int) -> int:
        """Events are the queries, items or audited items, or the rows of the rarest tag, class or outcome."""
        return round(events / _EVENTS_A_ROW.get(self.task, 1))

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
            "counts": {"label": "y", "prediction": ["a", "b"], "exposure": "years"},
            "costs": {"label": "y", "prediction": ["a", "b"], "exposure": "years"},
            "censored": {"label": "y", "score": ["a", "b"], "time": "time", "horizon": 5, "top": "10%"},
            "attempts": {"grade": ["a", "b"], "id": "query", "k": 3},
            "audit": {"grade": ["a", "b"], "audit": ["a_true", "b_true"]},
        }
        return by_task[self.task] | self.sides

    def draw(self, rng: Generator, rows: int, clusters: int = 60) -> Columns:
        """A sample of this many rows, or of this many queries or items with several rows each."""
        columns = super().draw(rng, rows, clusters)
        if self.task in ("counts", "costs"):
            claims = rng.poisson(columns.pop("rate") * columns["years"])
            return columns | {"y": claims if self.task == "counts" else rng.gamma(2 * claims, 0.5)}
        if self.task == "audit":
            is_audited = rng.random(rows) < _EVENTS_A_ROW["audit"]
            audits = {name: np.where(is_audited, columns[name], np.nan) for name in ("a_true", "b_true")}
            return columns | audits
        if self.task not in ("retrieval", "attempts"):
            return columns
        size = columns["a"].shape[1]
        flat = {name: each.ravel() if each.ndim > 1 else each.repeat(size) for name, each in columns.items()}
        return flat | {"query": np.arange(rows).repeat(size), "item": np.tile(np.arange(size), rows)}

    def _columns(self, noise: Any) -> Columns:
        by_task = {
            "retrieval": self._retrieval,
            "multilabel": self._multilabel,
            "forecast": self._forecast,
            "graded": self._graded,
            "top-k": self._multiclass,
            "own": self._regression,
            "counts": self._rates,
            "costs": self._rates,
            "censored": self._censored,
            "attempts": self._attempts,
            "audit": self._audit,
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

    def _means(self, log_mean: Any, noise: Any) -> Columns:
        """What each model expects of exp(log_mean), where log_mean is standard normal and seen in part."""
        seen = zip("ab", self._seen(log_mean, noise), strict=True)
        return {model: np.exp((own + (variance - 1) / 2) / variance) for model, (own, variance) in seen}

    def _rates(self, noise: Any) -> Columns:
        risk, years = noise(), 0.1 + 0.9 * ndtr(noise())
        means = {model: 0.13 * mean for model, mean in self._means(risk, noise).items()}
        return means | {"rate": 0.13 * np.exp(risk), "years": years}

    def _censored(self, noise: Any) -> Columns:
        risk = noise()
        event, lost = -np.log(ndtr(noise())) / np.exp(risk - 3), 12 * ndtr(noise())
        risks = {
            model: 1 - np.exp(-5 * np.exp(-3) * mean) for model, mean in self._means(risk, noise).items()
        }
        return risks | {"y": (event < lost).astype(np.int8), "time": np.minimum(event, lost)}

    def _attempts(self, noise: Any) -> Columns:
        ease, handicaps = noise(1) - 0.3, {"a": 0, "b": 0.4 * (self.blur[1] - self.blur[0])}
        return {model: (ease + noise(ATTEMPTS) > own).astype(np.int8) for model, own in handicaps.items()}

    def _audit(self, noise: Any) -> Columns:
        """The judge passes one wrong answer in three, and fails one right answer in twenty."""
        truths = self._graded(noise)
        judged = {model: noise() < np.where(true, 1.65, -0.43) for model, true in truths.items()}
        return judged | {f"{model}_true": true for model, true in truths.items()}
