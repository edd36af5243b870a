"""A kind of prediction, and what its functions are handed while a run measures it.

Code outside a task's folder asks the task, and never compares its name.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, NamedTuple, TypeVar, cast

import numpy as np

from evalreport.common.wording import counted
from evalreport.core.calibration_target import CalibrationTarget
from evalreport.core.expectation import Expected, Outlook
from evalreport.core.inference import Mover, Weighted, shift_matters
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, Metric
from evalreport.core.own_functions import Arguments, OwnFunction
from evalreport.core.passes import Completion, Question, as_they_are
from evalreport.core.summaries import Baselines, HistogramRequest, OutcomeSummary, Summaries
from evalreport.engines import Engine, Job, SummaryBudget
from evalreport.options import Options
from evalreport.reading.dates import Calendar
from evalreport.reading.slicing import Grouping, Slicer
from evalreport.result import Amounts, Difference, Measure, ModelResult, Result
from evalreport.stats.histogram import Bounds, ScoreHistogram
from evalreport.stats.noise import GroupMeans
from evalreport.stats.rows import Array, Kind, Model, Rows, View
from evalreport.stats.summary import Outcomes, Summary, Term


@dataclass(frozen=True)
class Setup:
    """What a task's metrics and words may depend on. A stored result has all of it too."""

    options: Mapping[str, Any]  # those that were given
    classes: float = float("inf")
    kinds: Sequence[str] = ()  # of the models' outputs
    grade_range: Sequence[float] = ()
    amounts: Amounts | None = None


@dataclass(frozen=True, kw_only=True)
class MeanOutcome:
    """How high the outcome runs whatever the model says: a base rate, a class mix or a mean."""

    noun: str
    subject: str  # of a sentence; {} stands for a class
    show: Callable[[float | None], str]
    # Measures the one number that sums it up. None where each class has a share instead.
    measure: Callable[[RunContext, Summaries], Question[Measure]] | None
    # Of classes, what a score is the chance of: the positive class, or a right answer.
    happened: Term | None = None
    # What would move together on rows that share a shock, the model's error first.
    residuals: tuple[Term, ...]
    # The mean prediction is held against the mean outcome, or else against this metric.
    observed_metric: str | None = None
    # The metric that sums up how far the two are apart. Without one, a model has a `calibration_gap`.
    gap_metric: str | None = None
    predicted_label: str = "Predicted"
    observed_label: str = "Observed"
    advice: str = "Recalibrate on recent rows, unless the predictions have moved with the outcomes."
    is_judged_by_ratio: bool = False  # an amount whose spread says nothing of what a large shift is

    def shift_matters(self, now: float, before: float, outcome_sd: float | None) -> bool:
        """Whether a change is large enough to report."""
        return shift_matters(now, before, 0.0 if self.is_judged_by_ratio else outcome_sd)

    def observed(self, outcome: Measure, metrics: Mapping[str, Measure]) -> Measure:
        """What the mean prediction should equal."""
        return metrics[self.observed_metric] if self.observed_metric else outcome


@dataclass(frozen=True, kw_only=True)
class Subgroups:
    """How a task's slices and periods are shown and tested."""

    shown: tuple[str, ...]  # the first two of these metrics that have a value stand beside the headline
    # A slice loses to its baseline only if it does on the headline metric and on these too.
    also_judged_by: tuple[str, ...] = ()
    # Stands in for a headline that moves with the mean outcome, where different rows are compared.
    followed: str = ""
    events: str = ""  # what an event is, unless every row is one
    skill: str  # what the headline metric measures
    decay: str  # how a sentence starts that says it got worse
    # Each way in which a slice can fall short, given the headline metric.
    slice_tests: Callable[[Parts, Metric], Iterable[Shortfall]]
    calibration_target: Callable[[ModelScope], CalibrationTarget] | None = None  # for the segment search
    # For a task whose one score flags rows: tests a rating scale, given its grades from the safest on.
    back_test: Callable[[Parts, Sequence[int]], Iterable[GradeTest]] | None = None
    # Whether a lasting drop in the headline metric is a loss of skill, given the model's number and the
    # periods before and after.
    confirms_decay: Callable[[int, list[Measured], list[Measured]], bool] | None = None
    # Evidence that the predictions have moved off the mean outcome, given the periods and their names.
    drift: Callable[[Parts, list[str]], str | None] | None = None


class RowLoss(NamedTuple):
    """A loss for each row, which is 0 where the model is wholly right."""

    name: str
    of: Term
    # The model's output as the list shows it, unless that is its class or its number.
    output: Callable[[View], list[str]] | None = None


@dataclass(frozen=True, kw_only=True)
class TaskWords:
    """The words that sentences about any task borrow from this one."""

    intervals: str
    purpose: str  # completes "The model can be used to". {label} stands for the outcome's column
    skill: str  # what it is seen to do, if it beats the baseline
    baseline: str = "a constant guess"
    unit: str = "row"  # that is sampled
    units: str = "rows"
    without_weight: str = "every weight is zero"  # why a subset has no figures
    guide: str = ""  # its table in guide.toml, unless that has the task's name

    def counted(self, number: float) -> str:
        """So many of what is sampled, as in "1 row" or "2 queries"."""
        return counted(number, self.unit, self.units)


@dataclass(frozen=True, kw_only=True)
class Task:
    """How one kind of prediction is measured. `ReviewedTask` adds how it is read and questioned."""

    name: str
    options: tuple[str, ...]  # of those that not every task takes
    # Checks the options against the models, and settles what must be known before the first pass.
    prepare: Callable[[RunContext, Engine], RunContext] | None = None

    # Learns from all rows of a subset what each of them needs, such as its weight under censoring.
    learn_completion: Callable[[RunContext, Extent], Job[Completion]] | None = None
    events_are_nonzero: bool = False  # of amounts: only outcomes other than 0 add to the evidence
    metrics: tuple[Metric, ...]
    headlines: tuple[str, ...]  # the metrics of telling outcomes apart, the best first
    rank_by: str | None = None  # the user's choice of a headline, which comes before those
    baseline_is_a_rival: bool = False  # it is a forecast or a mark that the user gave, and not a mere guess
    fallbacks: tuple[str, ...] = ()  # what tells whether a model has skill, where its headline has no verdict
    histograms: Callable[[RunContext, bool], list[HistogramRequest]]
    baselines: Callable[[RunContext, OutcomeSummary], Job[Baselines]]
    mean_outcome: MeanOutcome
    # A model's output as one number a row, and a number that stops varying when the model dies.
    output: Term = lambda view: view.as_one_number
    variation: Term = lambda view: view.as_one_number
    # What to expect of the pending rows, given the mean outcome on the known ones.
    expect: Callable[[Outlook, Measure], Expected] | None = None
    # What a user's own metric is given of a view, in the form that this kind of model has.
    arguments: Callable[[RunContext, View, Kind], Arguments] | None = None
    # How wrong a model is on each row, for the list of the worst ones.
    row_loss: Callable[[ModelScope], RowLoss]
    # The threshold that turns a model's scores into the decisions that its metrics judge.
    operating_threshold: Callable[[ModelResult], float | None] = lambda _: None
    # What decides which rows a model flags. Metrics of decisions are compared only under equal rules.
    flagging_rule: Callable[[Result, ModelResult], Hashable] = lambda result, model: None
    # The ways in which an earlier run may not measure the same thing, though it is compared.
    differences: Callable[[Result, Result], Iterable[str]] = lambda now, then: ()
    # The perfect score and the baseline's, on the headline metric of these runs, unless the metric has them.
    score_ends: Callable[[Result, Result], tuple[float, float]] | None = None
    # Why a run cannot be compared with an earlier one, if the task sees a reason.
    incomparable: Callable[[Result, Result], str | None] = lambda now, then: None
    # The share of the rows that has each of many classes or tags, none of which should vanish.
    outcome_shares: Callable[[Result], Mapping[str, float]] = lambda _: {}
    # How a run's scale differs from an earlier one's, where the outcome does not show that.
    rescaled: Callable[[Result, Result], str | None] = lambda now, then: None
    # Whether a stored model has what the task's own sections need, besides its metrics.
    is_whole: Callable[[ModelResult], bool] = lambda _: True

    # Findings that explain a model's others, which then share their advice.
    root_causes: tuple[str, ...] = ()
    subgroups: Subgroups
    words: TaskWords

    def metric(self, key: str) -> Metric:
        """The metric with this key."""
        return next(metric for metric in self.metrics if metric.key == key)

    def own_headline(self, measures: Mapping[str, Measure]) -> Metric:
        """The best measure of telling outcomes apart that the input supports."""
        defined = (key for key in self.headlines if measures[key].value is not None)
        return self.metric(next(defined, self.headlines[0]))

    def headline(self, measures: Mapping[str, Measure]) -> Metric:
        """The metric that a model is judged by: that of --rank-by if it has one, or else the task's own."""
        if self.rank_by and measures[self.rank_by].value is not None:
            return self.metric(self.rank_by)
        return self.own_headline(measures)

    def deciding(self, measures: Mapping[str, Measure]) -> Metric:
        """The metric that says whether a model has skill. One tiny class withholds the headline's verdict."""
        headline = self.own_headline(measures)
        judged = (key for key in (headline.key, *self.fallbacks) if measures[key].verdict)
        return self.metric(next(judged, headline.key))

    def shared_headline(self, models: Sequence[ModelResult]) -> Metric:
        """The first headline that the most models have. Predicted classes have no ROC-AUC, for example."""
        keys = filter(None, (self.rank_by, *self.headlines))
        return self.metric(
            max(keys, key=lambda key: sum(model.metrics[key].value is not None for model in models))
        )

    def followed(self, measures: Mapping[str, Measure]) -> Metric:
        """The metric by which one period, sample or run is held against another."""
        if self.subgroups.followed and not self.rank_by:
            return self.metric(self.subgroups.followed)
        return self.headline(measures)

    @property
    def error_in_units(self) -> Metric | None:
        """The first metric in the outcome's units, if the outcome is an amount."""
        return next((metric for metric in self.metrics if metric.in_units), None)


@dataclass(frozen=True)
class RunContext:
    """The task, the models and the options of one run."""

    task: Task
    classes: list[str]
    models: list[Model]
    options: Options
    thresholds: list[tuple[float, ...]] = field(default_factory=list)  # of each model's threshold table
    rivals: tuple[int, ...] = (0,)  # the models that the others are compared with
    training_constants: dict[str, Array] = field(default_factory=dict)  # the reference's mean and median
    explored: Sequence[Slicer] = ()  # what `Rows.explored` is numbered by
    sliced: Sequence[Grouping] = ()
    protected: Sequence[Grouping] = ()
    calendar: Calendar | None = None
    tags: Sequence[str] = ()  # where a row can have several
    has_ids: bool = False
    own_functions: Sequence[OwnFunction] = ()
    budget: SummaryBudget = field(default_factory=SummaryBudget)

    @property
    def level(self) -> float:
        """The level of every interval."""
        return self.options.level

    @property
    def alpha(self) -> float:
        """The share of healthy files on which a test may raise an alarm."""
        return 1 - self.options.level

    @property
    def finding_alpha(self) -> float:
        """Half of `alpha`: a review runs several findings' tests, and any one alarms a reader."""
        return self.alpha / 2

    def views(self, rows: Rows) -> list[View]:
        """The rows as each model saw them."""
        return [View(rows, model, output) for model, output in zip(self.models, rows.outputs, strict=True)]

    def index_of(self, model: ModelResult) -> int:
        """The model's place among the run's models, which is its place in every summary."""
        return [each.name for each in self.models].index(model.name)

    def completion(self, extent: Extent) -> Job[Completion]:
        """What makes a subset's rows ready to be measured. Most tasks need no pass for that."""
        if self.task.learn_completion:
            return (yield from self.task.learn_completion(self, extent))
        return as_they_are

    def means(
        self, group: Array, values: Array, rows: Rows, groups: int, *, with_skew: bool = False
    ) -> GroupMeans:
        """The mean of `values` in each of `groups` numbered groups, within the engine's budget."""
        return GroupMeans.of(group, values, rows, groups, self.budget.cluster_sums, with_skew=with_skew)


Extent = Literal["all rows", "slice", "period", "sample"]


T = TypeVar("T")


@dataclass(frozen=True)
class Probe(Generic[T]):
    """A question about a subset whose answer serves a conclusion, and is not itself stored."""

    # A module's own function, since only that is the same object after a trip to another process.
    ask: Callable[[RunContext, Summaries, Extent], Question[T]]
    wanted: Callable[[Options, Extent], bool] = lambda _, extent: extent == "all rows"


@dataclass(frozen=True)
class ModelScope:
    """One model on one subset of the rows, after the first pass."""

    context: RunContext
    index: int
    summaries: Summaries
    extent: Extent

    @property
    def in_detail(self) -> bool:
        """Tables and curves are made for all rows only."""
        return self.extent == "all rows"

    @property
    def model(self) -> Model:
        """What the model's output means."""
        return self.context.models[self.index]

    @property
    def summary(self) -> Summary:
        """The model's sums."""
        return self.summaries.models[self.index]

    def has_histogram(self, what: int | str) -> bool:
        """Whether the task asked for this histogram of this model."""
        return (self.index, what) in self.summaries.histograms

    def histogram(self, what: int | str) -> ScoreHistogram:
        """One of the histograms that the task asked for."""
        return self.summaries.histograms[self.index, what]


@dataclass(frozen=True)
class Measured:
    """The figures of one subset of the rows."""

    outcomes: Outcomes
    outcome: Measure  # the positive rate, or the mean amount
    models: list[ModelResult]
    bucket_sums: list[dict[str, Array]]  # of influence, by model and metric
    outcome_sd: float | None = None
    clusters: int | None = None
    bounds: Bounds = field(default_factory=Bounds)
    # By a model's name, another's or None for the baseline, and a metric's key. A difference from the
    # baseline is there only if it deserves a verdict.
    differences: dict[tuple[str, str | None, str], Difference] = field(default_factory=dict)
    constants: dict[str, Array] = field(default_factory=dict)  # what each baseline predicts
    probes: dict[object, object] = field(default_factory=dict)  # by each one's `ask`
    complete: Completion = as_they_are

    @classmethod
    def blank(cls, context: RunContext, outcomes: Outcomes, reason: str | None = None) -> Measured:
        """A subset with no figures, either for this reason or because they are yet to be filled in."""
        nothing, keys = Measure(reason=reason), [metric.key for metric in context.task.metrics]
        models = [ModelResult(each.name, each.kind, dict.fromkeys(keys, nothing)) for each in context.models]
        return cls(outcomes, nothing, models, bucket_sums=[{} for _ in models])

    def found(self, probe: Probe[T]) -> T | None:
        """What a probe found, if it was wanted here."""
        return cast("T | None", self.probes.get(probe.ask))


PartScores = dict[int, Weighted]


@dataclass(frozen=True)
class Parts:
    """One model on subsets that share no row, by numbers of the caller's choice."""

    context: RunContext
    index: int
    measured: Mapping[int, Measured]
    overall: Measured
    variance_factor: float = 1.0  # for dependence that the intervals do not know of

    @property
    def name(self) -> str:
        """The model's name."""
        return self.context.models[self.index].name

    def measure(self, at: int, metric: Metric) -> Measure:
        """The model's score on one part."""
        return self.measured[at].models[self.index].metrics[metric.key]

    def mean(self, metric: Metric, scores: PartScores) -> Measure:
        """The model's score and its baseline's, averaged over the parts that have `scores`."""
        weights = [score.weight for score in scores.values()]
        measures = [self.measure(at, metric) for at in scores]
        value, baseline = np.average([(m.value or 0, m.baseline or 0) for m in measures], 0, weights).tolist()
        return Measure(value, baseline=baseline)

    def testable(self, metric: Metric) -> PartScores:
        """The scores of the parts that have an interval and enough events to be judged."""
        return self._scores({at: self.measure(at, metric) for at in self.measured})

    def over(self, other: str | None, metric: Metric) -> PartScores:
        """Each part's score minus that of the `other` model there, or for None its own baseline's."""
        wanted = (self.name, other, metric.key)
        gaps = {at: part.differences.get(wanted) for at, part in self.measured.items()}
        return self._scores({at: gap.measure for at, gap in gaps.items() if gap})

    def over_baseline(self, metric: Metric) -> PartScores:
        """Each part's score minus its own baseline's."""
        return self.over(None, metric)

    def _scores(self, measures: Mapping[int, Measure]) -> PartScores:
        """Each counts by its events, so that a reader can take the same mean from the table."""
        scores = {}
        for at, measure in measures.items():
            events, estimate = self.measured[at].outcomes.events, Mover.of(measure, self.context.level)
            if estimate and events >= EVENTS_FOR_A_VERDICT:
                scores[at] = Weighted(estimate.inflated(self.variance_factor), events)
        return steadied(self.context, scores)


def steadied(context: RunContext, scores: PartScores) -> PartScores:
    """Where noise rests on a few clusters or outcomes, a subset can be quiet by luck.

    So none is then taken to be less noisy than the average.
    """
    if not (context.options.cluster or context.task.events_are_nonzero):
        return scores
    total = sum(weight for _, weight in scores.values())
    variance = sum(estimate.down * estimate.up * weight**2 / total for estimate, weight in scores.values())
    widened = {}
    for at, (estimate, weight) in scores.items():
        usual = math.sqrt(variance / weight)
        at_least_usual = Mover(estimate.value, max(estimate.down, usual), max(estimate.up, usual))
        widened[at] = Weighted(at_least_usual, weight)
    return widened


@dataclass(frozen=True)
class Shortfall:
    """One test of whether a part falls short."""

    part: int
    metric: Metric
    p_value: float
    matters: bool
    evidence: str
    is_case_mix: bool = False  # the narrow range of its scores explains it


@dataclass(frozen=True)
class GradeTest:
    """The back-test of one grade of a rating scale."""

    shortfall: Shortfall
    cleared: bool  # a large fault is ruled out
    p_value: float | None = None  # the customary one, which is reported
