"""What the first pass over the rows finds: sums and histograms for each model, and its baselines."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from evalreport.stats.histogram import Bounds, ScoreHistogram, bounds
from evalreport.stats.rows import Array, Output, Rows, View
from evalreport.stats.summary import Outcomes, Summary, Term

Key = tuple[int, int | str]  # a model, and the number of a class or the name of another quantity


Histograms = dict[Key, ScoreHistogram]


@dataclass(frozen=True, kw_only=True)
class HistogramRequest:
    """What to count, and which figures will be read from the counts."""

    key: Key
    score: Callable[[View], Array]
    hit: Callable[[View], Array] | None = None  # the rows that count as positive
    amount: Term | None = None  # or else what each row adds to a Lorenz curve
    cuts: Array = field(default_factory=lambda: np.empty(0))  # scores at which counts must be exact
    gives_roc_auc: bool = False
    gives_average_precision: bool = False
    gives_ks: bool = False
    gives_quantiles: bool = False

    def bounds(self, histogram: ScoreHistogram) -> Bounds:
        """The errors of pooling that reach a reported figure."""
        found = bounds(histogram)
        return Bounds(
            found.roc_auc * self.gives_roc_auc,
            found.average_precision * self.gives_average_precision,
            found.rank * self.gives_quantiles,
            found.ks * self.gives_ks,
            gini=2 * found.roc_auc if self.amount else 0.0,
        )


Guess = Callable[[Rows], Output]


@dataclass(frozen=True)
class Baseline:
    """What would be predicted without a model: a constant for classes, and otherwise a guess for each row."""

    summary: Summary
    constant: Array | None = None
    guess: Guess | None = None

    def view(self, rows: Rows) -> View:
        """The rows as this baseline sees them."""
        if self.guess:
            return View(rows, self.summary.model, self.guess(rows))
        assert self.constant is not None
        return View.constant(rows, self.summary.model, self.constant)

    def on_rows(self, influence: Term) -> Term:
        """An influence function of this baseline, to be given any other model's view of the rows."""
        if self.guess:
            return lambda view: influence(view.once(self._seen))
        by_class = influence(self.view(Rows(np.arange(len(self.summary.outcomes.weight)))))
        return lambda view: by_class.take(view.once(_class))

    def _seen(self, view: View) -> View:
        return self.view(view.rows)


def _class(view: View) -> Array:
    return view.y.astype(np.intp)


# By the names in `Metric.baseline`, and "given mean" or "given median" for those of the training rows.
Baselines = dict[str, Baseline]


@dataclass(frozen=True)
class OutcomeSummary:
    """What a task makes its baselines from."""

    outcomes: Outcomes
    mean: float
    histograms: Histograms
    given: Mapping[str, Array]  # the mean and median of --baseline or of a reference, where they apply


@dataclass(frozen=True)
class Summaries:
    """Everything from the first pass. Rows without any weight have no models and no baselines."""

    outcomes: Outcomes
    models: Sequence[Summary]
    baselines: Baselines
    histograms: Histograms
    bounds: Bounds
