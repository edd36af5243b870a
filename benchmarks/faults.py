"""Healthy files, and faults to plant in them, for the study of conclusions."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.random import Generator

from benchmarks.simulated import Columns, Scenario
from evalreport import Evaluation, evaluate

DAYS = 180
REGIONS = 6
START = np.datetime64("2024-01-01")


@dataclass(frozen=True)
class Setting:
    """A task, with plain rows, weights or clusters, and the random numbers of one file."""

    task: str
    twist: str
    rng: Generator

    @property
    def headline(self) -> str:
        """The metric that gates name."""
        return "mae" if self.task == "regression" else "roc_auc"

    def draw(self, rows: int = 3000, blur: tuple[float, float] = (0.0, 0.0), auc: float = 0.8) -> Columns:
        """Two calibrated models, six regions and half a year. Where rows are clustered, it is by day."""
        columns = Scenario(self.task, auc, 0.25, self.twist, blur).draw(self.rng, rows, DAYS)
        return columns | {"day": START + columns["group"], "region": self.rng.integers(0, REGIONS, rows)}

    def with_shocks(self, rows: int = 6000) -> Columns:
        """Rows whose days share a shock, whatever the twist declares."""
        return replace(self, twist="clusters").draw(rows)

    def review(self, table: Columns, models: tuple[str, ...] = ("a",), **options: Any) -> Evaluation:
        """Evaluate these models of the table."""
        options["prediction" if self.task == "regression" else "score"] = models
        if self.twist == "weights":
            options["weight"] = "w"
        if self.twist == "clusters":
            options["cluster"] = "group"
        return evaluate(table, label="y", task=self.task, **options)

    def spoiled(self, table: Columns, rows: Any = True, share: float = 0.6) -> Columns:
        """This share of these rows gets another row's output."""
        chosen = np.flatnonzero(rows & (self.rng.random(len(table["y"])) < share))
        output = table["a"].copy()
        output[chosen] = output[self.rng.permutation(chosen)]
        return table | {"a": output}

    def overconfident(self, table: Columns, rows: Any = True) -> Columns:
        """Odds doubled, chances squared, or amounts a third of their spread too high."""
        output = table["a"]
        if self.task == "binary":
            changed = 2 * output / (1 + output)
        elif self.task == "multiclass":
            changed = output**2 / (output**2).sum(axis=1, keepdims=True)
        else:
            changed = output + 0.75
        return table | {"a": np.where(rows, changed.T, output.T).T}

    def alike(self, table: Columns, rows: Any) -> Columns:
        """In these rows the outcome is hard to tell, and the probabilities rightly say so."""
        hard = self.draw(len(table["y"]), auc=0.62)
        return table | {name: np.where(rows, hard[name].T, table[name].T).T for name in ("y", "a")}

    def reversed_inside(self, table: Columns) -> Columns:
        """Three shops that the model tells apart well, and inside each, an order that is backwards."""
        output = table["a"]
        shop = np.searchsorted(np.quantile(output, [1 / 3, 2 / 3]), output)
        flipped = output.copy()
        for each in range(3):
            ordered = np.flatnonzero(shop == each)[np.argsort(output[shop == each])]
            flipped[ordered] = output[ordered[::-1]]
        return table | {"a": flipped, "region": shop}

    def mostly_zero(self, rows: int = 8000) -> Columns:
        """Claims, with their true mean as the prediction."""
        table = self.draw(rows)
        chance = 1 / (1 + np.exp(2.5 - table["a"] / 2))
        claimed = self.rng.random(rows) < chance
        return table | {"y": claimed * self.rng.gamma(2, 250, rows), "a": chance * 500}

    def skewed(self, rows: int = 20_000) -> Columns:
        """Amounts whose median is far under their mean, which is the prediction."""
        table = self.draw(rows)
        mean = np.exp(3 + 0.15 * table["a"])
        return table | {"y": mean * self.rng.gamma(0.4, 2.5, rows), "a": mean}


def taken(table: Columns, rows: Any) -> Columns:
    """These rows of every column."""
    return {name: column[rows] for name, column in table.items()}
