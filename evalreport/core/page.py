"""A result as the analyses tell it, with the phrases, tables and chart series that they share."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property, partial
from typing import NamedTuple

from evalreport.common import wording
from evalreport.common.wording import Numeral, labelled, named, values_of
from evalreport.core.metric import Metric
from evalreport.core.scoring import best_first
from evalreport.core.task import Task, TaskWords
from evalreport.options.values import pairs
from evalreport.report.document import Cell, Series, Table
from evalreport.result import Answer, AnswerTone, Data, Finding, Measure, ModelResult, Result, Verdict

# --- How verdicts, intervals and measures are worded everywhere.

Show = Callable[[float | None], str]

VERDICT_CELLS: dict[Verdict | None, Cell] = {
    "better": Cell("Better", tone="good"),
    "worse": Cell("Worse", tone="bad"),
    "unclear": Cell("Cannot tell yet", tone="care"),
    None: Cell("No\u00a0verdict"),
}
_ANSWERS: dict[Verdict | None, tuple[str, AnswerTone]] = {
    "better": ("Yes", "good"),
    "worse": ("No", "bad"),
    "unclear": ("Cannot tell yet", "unknown"),
    None: ("Too few to tell", "unknown"),
}


def answer_from(question: str, measure: Measure, evidence: str, chart: str | None = None) -> Answer:
    """The answer to a question that is put so that beating the baseline means yes."""
    word, tone = _ANSWERS[measure.verdict]
    return Answer(question, word, tone, evidence, measure=measure, chart=chart)


def description(
    question: str, answer: str, evidence: str, measure: Measure | None = None, chart: str | None = None
) -> Answer:
    """An answer that states a fact and passes no judgement."""
    return Answer(question, answer, "unknown", evidence, descriptive=True, measure=measure, chart=chart)


def between(low: float | None, high: float | None, show: Show) -> str:
    """An interval as text."""
    if low is None or high is None:
        return wording.UNDEFINED
    return Numeral.of(f"{show(low)} to {show(high)}", {"low": low, "high": high})


def cell_of(measure: Measure, show: Show, *, with_baseline: bool = False) -> Cell:
    """Show a value over its interval, or else that it is undefined."""
    if measure.value is None:
        return Cell(wording.UNDEFINED)
    note = between(measure.low, measure.high, show)
    if with_baseline:
        baseline = labelled("baseline", show(measure.baseline))
        note = Numeral.of(f"{note} · {baseline}", {**values_of(note), **values_of(baseline)})
    return Cell(show(measure.value), note)


def shown(metric: Metric, measure: Measure) -> Show:
    """Shows a measure's numbers with as many digits as it takes to see the verdict in them."""
    needed = [
        metric.digits_to_tell(measure.low, measure.high),
        min(metric.digits_to_tell(measure.low, measure.value, measure.high), 1),
    ]
    if measure.verdict in ("better", "worse"):
        needed.append(metric.digits_to_tell(measure.value, measure.baseline))
    extra = min(max(needed), 4)
    return lambda value: metric.show(value, extra)


def sentences(*parts: str | tuple[str, object]) -> str:
    """The sentences as one text. One that comes with a condition is left out unless that holds."""
    conditional = [(part, True) if isinstance(part, str) else part for part in parts]
    return " ".join(sentence for sentence, applies in conditional if applies and sentence)


def size_of(rows: int, data: Data, words: TaskWords) -> str:
    """So many rows, or the units that they would belong to where those are what is sampled."""
    if data.units != data.rows:
        rows = max(math.ceil(float(f"{data.units * rows / data.rows:.2g}")), data.units + 1)
    return f"{wording.count(rows)} {words.units}"


def sample_of(rows: int, data: Data, words: TaskWords) -> str:
    """A larger sample. More rows from the same clusters would not do."""
    if not data.clusters:
        return size_of(rows, data, words)
    clusters = math.ceil(data.clusters * rows / data.rows)
    return f"{size_of(rows, data, words)} in {wording.count(clusters)} clusters"


class GuideReading(NamedTuple):
    """A figure as the guide shows it."""

    name: str
    value: str
    baseline: str


class Bar(NamedTuple):
    """One bar of a chart. Without a model's number it is the grey of a baseline."""

    name: str
    value: float | None
    model: int | None = None


class Showing(NamedTuple):
    """How well a model does, for a reader who knows no statistics."""

    sentence: str
    axis: str
    bars: Sequence[Bar]
    show: Show = wording.rough_percent
    is_a_win: bool = True  # False if the model is of use for something else than this shows


Row = Sequence[Cell | str]
MOST_IN_DETAIL = 3


def _in_detail(result: Result) -> Sequence[ModelResult]:
    """Of many models: the reference, the best of the others, and the recommended one or one tied with it."""
    if len(result.leaderboard) <= MOST_IN_DETAIL:
        return result.models
    reference, by_name = result.models[0], {model.name: model for model in result.models}
    first, second, *_ = (found for found in result.leaderboard if found.model != reference.name)
    names = [reference.name, first.model]
    names += [result.recommendation.model] if result.recommendation else []
    names += [second.model] if second.tied_with_best else []
    return [by_name[name] for name in dict.fromkeys(names)][:MOST_IN_DETAIL]


class Page:
    """One result and its task. The guide also needs the user's templates, and the figures that it may name.

    `models` are those that the sections detail, the reference first. `result.models` has all.
    """

    def __init__(
        self,
        result: Result,
        task: Task,
        template: str | None,
        known_metrics: Mapping[str, Metric],
        guide_readings: Mapping[str, Callable[["Page", ModelResult], GuideReading]],
    ) -> None:
        self.result, self.task, self.template, self.known_metrics = result, task, template, known_metrics
        self.guide_readings = guide_readings
        self.data, self.options = result.data, result.run.options
        self.models = _in_detail(result)
        self._speaks_for: Sequence[ModelResult] = ()
        self.several = len(result.models) > 1
        self.interval = f"{result.run.level * 100:g}% interval"
        self.weighted = "weight" in self.options or "negative_rate" in self.options
        self.size_header = "Weight" if self.weighted else "Rows"
        self.rate = result.data.outcome.value or 0.0
        self.positive = named(result.data.positive)
        self._names = pairs(self.options.get("name", ()))

    def called(self, key: str) -> str:
        """What --name calls a column that an option names."""
        return self._names.get(key, key)

    def money(self, shown: str) -> str:
        """An amount in the currency of --name. A symbol stands before it, and a word after."""
        currency = self._names.get("currency", "")
        if not currency or shown == wording.UNDEFINED:
            return shown
        if currency[-1].isalpha():
            return Numeral.of(f"{shown} {currency}", values_of(shown))
        said = f"{'-' * shown.startswith('-')}{currency}{shown.lstrip('-')}"
        return Numeral.of(said, values_of(shown))

    def headline(self, model: ModelResult | None = None) -> Metric:
        """The headline metric of this model, or else of the first."""
        return self.task.headline((model or self.models[0]).metrics)

    def followed(self) -> Metric:
        """The metric by which the first model's periods are held against each other."""
        return self.task.followed(self.models[0].metrics)

    def restates(self, metric: Metric) -> bool:
        """Whether a metric only says again what another does, so that a comparison can do without it."""
        return bool(metric.judged_as) and metric.key != self.task.rank_by

    @cached_property
    def featured(self) -> list[ModelResult]:
        """The reference, and the challenger that scores best."""
        reference, *challengers = self.models
        return [reference, self.best_of(challengers)] if challengers else [reference]

    @cached_property
    def ranking_metric(self) -> Metric:
        """The leaderboard's metric, or else the headline that the models share."""
        board = self.result.leaderboard
        return self.task.metric(board[0].metric) if board else self.task.shared_headline(self.result.models)

    @cached_property
    def ranked(self) -> Sequence[ModelResult]:
        """Every model, the best first if there is a leaderboard."""
        by_name = {model.name: model for model in self.result.models}
        return [by_name[found.model] for found in self.result.leaderboard] or self.result.models

    def is_detailed(self, name: str) -> bool:
        """Whether the sections detail this model."""
        return any(model.name == name for model in self.models)

    def number_of(self, name: str) -> int | None:
        """What gives a model its colour and shape. One that the sections do not detail has none."""
        return next((at for at, model in enumerate(self.models) if model.name == name), None)

    def best_of(self, models: Sequence[ModelResult]) -> ModelResult:
        """Pick the model that scores best on the ranking metric."""
        metric = self.ranking_metric
        return models[best_first(metric, [model.metrics[metric.key].value for model in models])[0]]

    @cached_property
    def show_amount(self) -> Show:
        """Shows amounts with enough digits to tell calibration bins apart, however far from zero they lie."""
        means = [row.mean_predicted for row in self.models[0].calibration]
        if not means:
            return wording.amount
        step = (max(means) - min(means)) / 30
        extra = wording.digits_to_tell(wording.amount, min(means), min(means) + step)
        return partial(wording.amount, extra=min(extra, 3))

    def show_outcome(self, value: float | None) -> str:
        """A rate or a mean, as a sentence has it."""
        return wording.percent(value) if self.data.classes else self.show_amount(value)

    def tabulate_outcome(self, value: float | None) -> str:
        """A rate or a mean, as a table has it."""
        return wording.decimal(value) if self.data.classes else self.show_amount(value)

    def subject(self, model: ModelResult) -> str:
        """How a sentence about this model starts."""
        if self._speaks_for:
            return "Each model" if len(self.result.models) == 2 else f"Each of {self._all_named()}"
        return named(model.name) if self.several else "The model"

    def _all_named(self) -> str:
        return wording.series([named(model.name) for model in self._speaks_for])

    def about(self, model: ModelResult | str | None, statement: str) -> str:
        """The sentence, saying which model it is about if there is a choice."""
        name = model.name if isinstance(model, ModelResult) else model
        if not (self.several and name):
            return statement
        who = self._all_named() if self._speaks_for else named(name)
        return f"For {who}, {wording.inline(statement)}"

    def titled(self, model: ModelResult, title: str) -> str:
        """The title of one model's table or chart."""
        return f"{title}: {model.name}" if self.several else title

    def label(self, model: ModelResult, alone: str = "") -> str:
        """A model's name in a legend or a header, which a lone model does not need."""
        return model.name if self.several else alone

    def linked(self, model: ModelResult, measures: Sequence[Measure]) -> Series:
        """A model's measures `in_order`, in its own colour."""
        return in_order(measures, self.label(model), self.number_of(model.name))

    def dotted(self, model: ModelResult, measures: Sequence[Measure]) -> Series:
        """A model's measures `by_name`, in its own colour."""
        return by_name(measures, self.label(model), self.number_of(model.name))

    def each(
        self, say: Callable[["Page", ModelResult], str], models: Sequence[ModelResult] | None = None
    ) -> str:
        """A sentence for each featured model among `models`, or else for the first. Equal ones merge."""
        offered = self.models if models is None else models
        featured = {model.name for model in self.featured}
        chosen = [model for model in offered if model.name in featured] or offered[:1]
        if len(chosen) > 1:
            together = copy(self)
            together._speaks_for = chosen
            shared = {say(together, model) for model in chosen}
            if len(shared) == 1:
                return shared.pop()
        return " ".join(say(self, model) for model in chosen)

    def finding(
        self, code: str, model: ModelResult | None = None, section: str | None = None
    ) -> Finding | None:
        """The finding with this code about this model or about the data."""
        owners = (model.name if model else None, None)
        for finding in self.result.findings:
            if finding.code == code and finding.model in owners and section in (None, finding.section):
                return finding
        return None

    def findings(self, section: str, model: ModelResult) -> list[Finding]:
        """List the findings about this model that belong to a section."""
        wanted = (section, model.name)
        return [found for found in self.result.findings if (found.section, found.model) == wanted]

    def evidence(self, key: str, model: ModelResult, baseline: str = "baseline") -> str:
        """A metric with its interval and its baseline, which goes by the name given."""
        metric, measure = self.task.metric(key), model.metrics[key]
        if measure.value is None:
            return wording.sentence(str(measure.reason))
        show = shown(metric, measure)
        said = f"{metric.name} {show(measure.value)}"
        if measure.low is not None:
            said += f" ({between(measure.low, measure.high, show)})"
        said += f"; {baseline} {show(measure.baseline)}"
        if self.differs_in_hindsight(measure):
            verdict = VERDICT_CELLS[measure.hindsight_verdict].text.lower()
            said += f". Against this file's own constant ({show(measure.hindsight_baseline)}): {verdict}"
        return said

    def differs_in_hindsight(self, measure: Measure) -> bool:
        """Whether this file's own constant gives another verdict. That a forecast beats it is no news."""
        if isinstance(self.options.get("baseline"), str) and measure.hindsight_verdict == "better":
            return False
        return measure.hindsight_verdict not in (None, measure.verdict)

    def baseline_to_beat(self, key: str, model: ModelResult) -> float | None:
        """The harder of two, where a model must beat both a training constant and the rows' own."""
        metric, measure = self.task.metric(key), model.metrics[key]
        return metric.harder_baseline(measure) if self.data.training_level else measure.baseline

    def bars(self, key: str, baseline: str) -> list[Bar]:
        """Each detailed model's value of a metric, and the baseline's under this name."""
        bars = [
            Bar(self.label(model, "The model"), model.metrics[key].value, at)
            for at, model in enumerate(self.models)
        ]
        return [*bars, Bar(baseline, self.baseline_to_beat(key, self.models[0]))]

    def of_the_others(self, table: Callable[["Page"], Table]) -> list[Table]:
        """A table again for the models that the sections do not detail, folded away."""
        others = copy(self)
        others.models = [model for model in self.ranked if not self.is_detailed(model.name)]
        if not others.models:
            return []
        found = table(others)
        return [replace(found, caption=f"{found.caption}: the other models", is_reference=True)]

    def by_model(
        self,
        caption: str,
        header: Sequence[str],
        align: str,
        rows: Callable[[ModelResult], Iterable[Row]],
        note: str = "",
        *,
        is_reference: bool = False,
    ) -> Table:
        """One table for all models, with a column that names them if there are several."""
        if not self.several:
            return Table(caption, header, align, list(rows(self.models[0])), note, is_reference)
        body: list[Row] = [
            [Cell(model.name, ditto=at > 0), *row]
            for model in self.models
            for at, row in enumerate(rows(model))
        ]
        return Table(caption, ["Model", *header], "l" + align, body, note, is_reference)


# --- Measures with their intervals, as the series of a chart.


def in_order(measures: Sequence[Measure], label: str, model: int | None) -> Series:
    """Linked from left to right, as periods and runs are."""
    values = [measure.value for measure in measures]
    lows, highs = [measure.low for measure in measures], [measure.high for measure in measures]
    return Series(range(len(measures)), values, label, model, style="linked", low=lows, high=highs)


def by_name(measures: Sequence[Measure], label: str, model: int | None) -> Series:
    """A dot on each line of a chart whose names run down its side."""
    linked = in_order(measures, label, model)
    return replace(linked, x=linked.y, y=linked.x, style="dots")
