"""A metric's declaration, which tables, gates, comparisons and the guide all read."""

import math
from dataclasses import dataclass
from typing import Literal

from evalreport.common import wording
from evalreport.result import Measure
from evalreport.stats.estimators import Estimator
from evalreport.stats.intervals import Evidence, Interval
from evalreport.stats.rows import Model
from evalreport.stats.summary import Estimate, Outcomes, Summary, Term, Undefined

EVENTS_FOR_A_VERDICT = 10
EVENTS_TO_TRUST = 30
UNBOUNDED = (-math.inf, math.inf)
NOT_NEGATIVE = (0.0, math.inf)


@dataclass(frozen=True, kw_only=True)
class Metric:
    """How one metric is estimated, judged and explained."""

    key: str
    name: str
    also: str = ""  # its other names
    meaning: str

    needs: Literal["decisions", "scores", "probabilities", "numbers"]
    estimate: Estimator
    terms: tuple[Term, ...] = ()  # the per-row quantities whose sums `estimate` reads
    interval: Interval
    limits: tuple[float, float] = (0.0, 1.0)
    in_units: bool = False  # of the outcome

    best: Literal["high", "low"] | float = "high"  # a direction, or a target
    baseline: str | float | None = "mean"  # one of the task's baselines, or a known score
    verdict: Literal["always", "if the baseline flags", "never"] = "always"
    judged_as: str = ""  # a metric that orders models the same way, whose verdict this one must share
    stretch: float = 1.0  # the width of its scale, by which a difference that matters grows
    relative_margin: float = 0.01  # for an unbounded score, the share of it that a difference must reach
    by_class: bool = False  # a small class counts as much as a large one, so it limits the evidence
    follows_spread: bool = False  # is low on rows whose risks are alike, however good the model
    picks_threshold: bool = False  # counts rows at a threshold of its own, so it moves in steps
    counts_wins: bool = False  # it is the mean of its one term, on which each row is won or lost
    delong: bool = False  # differences get DeLong's test, with the normal distribution

    is_own: bool = False  # a function of the user, which `core.resampling` scores
    lacks_direction: bool = False  # such a function, if nothing shows which way is better
    is_total: bool = False  # such a function, if it grows with the number of rows
    unsuited: str = ""  # why this run's outcome rules it out, if it does
    in_main_table: bool = True
    in_comparisons: bool = False  # the tables that set models, or runs, side by side

    @property
    def target(self) -> float | None:
        """The ideal value, for a metric that can be off on either side."""
        return None if isinstance(self.best, str) else self.best

    @property
    def sign(self) -> int:
        """1 where higher is better, -1 where lower is, and 0 for a metric with a target."""
        return {"high": 1, "low": -1}.get(str(self.best), 0)

    @property
    def perfect(self) -> float:
        """The best possible value, which is infinite if none is known."""
        if self.target is not None:
            return self.target
        return self.limits[1] if self.sign > 0 else self.limits[0]

    @property
    def is_unbounded_loss(self) -> bool:
        """Whether a few rows can make it as bad as they like."""
        has_one_open_end = sum(map(math.isinf, self.limits)) == 1
        return self.in_units or (self.sign != 0 and has_one_open_end)

    @property
    def inline(self) -> str:
        """The name as it is written inside a sentence."""
        return wording.inline(self.name)

    def show(self, value: float | None, extra: int = 0) -> str:
        """A value as text, with `extra` digits beyond the usual."""
        show = wording.amount if self.in_units else wording.decimal
        return show(value, extra)

    def show_apart(self, *values: float | None, most: int = 9) -> list[str]:
        """The values with enough digits, up to `most` extra, to keep unequal ones from looking equal."""
        extra = min(self.digits_to_tell(*values), most)
        return [self.show(value, extra) for value in values]

    def digits_to_tell(self, *values: float | None) -> int:
        """How many extra digits keep these values from looking equal when they are not."""
        return wording.digits_to_tell(self.show, *values)

    def is_harder(self, score: float | None, other: float | None) -> bool:
        """Whether the first of two baselines' scores is the harder one to beat."""
        return score is not None and other is not None and self.sign * (score - other) > 0

    def harder_baseline(self, measure: Measure) -> float | None:
        """The baseline's score, or that of the rows' own constant if that is harder to beat."""
        is_harder = self.is_harder(measure.hindsight_baseline, measure.baseline)
        return measure.hindsight_baseline if is_harder else measure.baseline

    def has_evidence(self, outcomes: Outcomes) -> bool:
        """Whether there are enough events for a verdict."""
        if self.lacks_direction:
            return False
        return (outcomes.rarest if self.by_class else outcomes.events) >= EVENTS_FOR_A_VERDICT

    def why_unsupported(self, model: Model) -> str | None:
        """Why this model's kind of output cannot give the metric, if it cannot."""
        if self.needs in ("decisions", "numbers") or model.gives_probabilities:
            return self.unsuited or None
        if model.kind == "rank":
            return "the scores are not probabilities" if self.needs == "probabilities" else None
        if model.kind == "confidence":
            return "the input has predicted classes but no score for each class"
        return "the input has predicted classes but no score"

    def estimate_on(self, summary: Summary) -> Estimate | str:
        """The estimate, or the reason why there is none."""
        try:
            return self.why_unsupported(summary.model) or self.estimate(summary)
        except Undefined as why:
            return str(why)

    def interval_around(self, evidence: Evidence) -> tuple[float, float]:
        """The interval, within the metric's limits and holding the value."""
        low, high = self.interval(evidence)
        return min(max(low, self.limits[0]), evidence.value), max(min(high, self.limits[1]), evidence.value)
