"""Predictions with a known truth: two models for each task, under the conditions that strain an interval."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.random import Generator

Columns = dict[str, Any]
CLASS_SHARES = np.array([0.1, 0.15, 0.25, 0.5])
NEGATIVES_KEPT = 0.1


@dataclass(frozen=True)
class Scenario:
    """A population of outcomes and two models' predictions."""

    task: str
    auc: float = 0.8  # how well the first model separates any two classes
    prevalence: float = 0.1
    twist: str = ""  # tied, miscalibrated, weights, clusters, sampled or lognormal
    blur: tuple[float, float] = (0.0, 0.5)  # the noise that each model adds to the signal

    def __str__(self) -> str:
        details = {
            "binary": f"prevalence {self.prevalence:.0%}, ROC-AUC {self.auc}",
            "multiclass": f"pairwise ROC-AUC {self.auc}",
            "regression": "",
        }
        return ", ".join(filter(None, [self.task, details[self.task], self.twist]))

    def rows_for(self, events: int) -> int:
        """How many rows give about this many events."""
        return events if self.task == "regression" else round(events / self.prevalence)

    @property
    def options(self) -> dict[str, Any]:
        """The keywords with which to evaluate a sample."""
        cost = min(0.5, 2 * self.prevalence)
        by_task: dict[str, dict[str, Any]] = {
            "binary": {"score": ["a", "b"], "cost": cost, "value": 1, "top": "10%", "positive": 1},
            "multiclass": {"score": ["a", "b"]},
            "regression": {"prediction": ["a", "b"]},
        }
        return {"label": "y", "task": self.task} | by_task[self.task] | self.sides

    @property
    def sides(self) -> dict[str, Any]:
        """The keywords that declare the twist."""
        by_twist: dict[str, dict[str, Any]] = {
            "weights": {"weight": "w"},
            "clusters": {"cluster": "group"},
            "sampled": {"negative_rate": NEGATIVES_KEPT},
        }
        return by_twist.get(self.twist, {})

    def draw(self, rng: Generator, rows: int, clusters: int = 60) -> Columns:
        """A sample of this many rows."""
        group = rng.integers(0, clusters, rows)

        def noise(*shape: int) -> Any:
            own = rng.normal(size=(rows, *shape))
            if self.twist != "clusters":
                return own
            return math.sqrt(0.8) * own + math.sqrt(0.2) * rng.normal(size=(clusters, *shape))[group]

        columns = self._columns(noise) | {"w": rng.lognormal(0, 0.6, rows), "group": group}
        if self.twist != "sampled":
            return columns
        kept = (columns["y"] == 1) | (rng.random(rows) < NEGATIVES_KEPT)
        return {name: column[kept] for name, column in columns.items()}

    def _columns(self, noise: Any) -> Columns:
        by_task = {"binary": self._binary, "multiclass": self._multiclass, "regression": self._regression}
        return by_task[self.task](noise)

    @property
    def _stretch(self) -> float:
        return 1.6 if self.twist == "miscalibrated" else 1.0

    def _seen(self, signal: Any, noise: Any) -> list[tuple[Any, float]]:
        """The signal as each model sees it, with its variance within a class."""
        return [(signal + blur * noise() if blur else signal, 1 + blur**2) for blur in self.blur]

    def _binary(self, noise: Any) -> Columns:
        y = (noise() < NormalDist().inv_cdf(self.prevalence)).astype(np.int8)
        gap = math.sqrt(2) * NormalDist().inv_cdf(self.auc)
        signal = gap * y + noise()

        def chance(seen: Any, variance: float) -> Any:
            log_odds = math.log(self.prevalence / (1 - self.prevalence)) + gap * (seen - gap / 2) / variance
            found = 1 / (1 + np.exp(-log_odds * self._stretch))
            return np.clip(np.round(found * 20) / 20, 0.01, 0.99) if self.twist == "tied" else found

        first, second = self._seen(signal, noise)
        return {"y": y, "a": chance(*first), "b": chance(*second)}

    def _multiclass(self, noise: Any) -> Columns:
        cuts = [NormalDist().inv_cdf(share) for share in np.cumsum(CLASS_SHARES)[:-1]]
        y, gap, classes = np.searchsorted(cuts, noise()), NormalDist().inv_cdf(self.auc), len(CLASS_SHARES)
        signal = gap * np.eye(classes)[y] + noise(classes)

        def chances(seen: Any, variance: float) -> Any:
            odds = np.exp((np.log(CLASS_SHARES) + gap * seen / variance) * self._stretch)
            return odds / odds.sum(axis=1, keepdims=True)

        first, second = self._seen(signal, lambda: noise(classes))
        return {"y": y, "a": chances(*first), "b": chances(*second)}

    def _regression(self, noise: Any) -> Columns:
        signal, error = 2 * noise(), noise()
        if self.twist == "lognormal":
            error = (np.exp(error) - math.exp(0.5)) / 2
        (first, _), (second, _) = self._seen(signal, noise)
        return {"y": signal + error, "a": first, "b": second}
