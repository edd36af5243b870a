"""Phrases and table shapes that several sections share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from evalreport.common import wording
from evalreport.common.wording import named
from evalreport.metrics import METRICS, Metric, headline
from evalreport.report.document import Cell, Table, Tone
from evalreport.result import Finding, Measure, ModelResult, Result

VERDICTS: dict[str | None, Cell] = {
    "better": Cell("Better", tone="good"),
    "worse": Cell("Worse", tone="bad"),
    "unclear": Cell("Cannot tell yet", tone="care"),
    None: Cell("No\u00a0verdict"),
}
Show = Callable[[float | None], str]


@dataclass(frozen=True)
class Answer:
    """A row of the first screen."""

    question: str
    answer: str
    evidence: str
    tone: Tone = ""


def answer_from(question: str, verdict: str | None, evidence: str) -> Answer:
    word = {"better": "Yes", "worse": "No", "unclear": "Cannot tell yet", None: "Too few to tell"}[verdict]
    return Answer(question, word, evidence, VERDICTS[verdict or "unclear"].tone)


def between(low: float | None, high: float | None, show: Show) -> str:
    return wording.UNDEFINED if low is None or high is None else f"{show(low)} to {show(high)}"


def shown(metric: Metric, measure: Measure) -> Show:
    """With as many digits as it takes to see the verdict in the numbers."""
    decided = measure.verdict in ("better", "worse")
    extra = max(
        metric.digits_to_tell(measure.value, measure.baseline) if decided else 0,
        metric.digits_to_tell(measure.low, measure.high),
        min(metric.digits_to_tell(measure.low, measure.value, measure.high), 1),
    )
    return lambda value: metric.show(value, min(extra, 4))


class Page:
    def __init__(self, result: Result) -> None:
        self.result, self.data, self.task, self.models = result, result.data, result.task, result.models
        self.several = len(result.models) > 1
        self.interval = f"{result.run.level * 100:g}% interval"
        self.weighted = "weight" in result.run.options
        self.rate = result.data.outcome.value or 0.0
        self.positive = named(result.data.positive)

    def subject(self, model: ModelResult) -> str:
        return named(model.name) if self.several else "The model"

    def about(self, model: ModelResult | str | None, statement: str) -> str:
        """The sentence, saying which model it is about if there is a choice."""
        name = model.name if isinstance(model, ModelResult) else model
        if not (self.several and name):
            return statement
        if statement.startswith("The model "):
            return named(name) + statement.removeprefix("The model")
        return f"For {named(name)}, {wording.inline(statement)}"

    def titled(self, model: ModelResult, title: str) -> str:
        return f"{title}: {model.name}" if self.several else title

    @property
    def featured(self) -> list[ModelResult]:
        """The reference, and the challenger that scores best."""
        metric = headline(self.models[0].metrics)
        scored = [(m.metrics[metric.key].value, m) for m in self.models[1:]]
        best = max(scored, key=lambda pair: (pair[0] is not None, (pair[0] or 0) * metric.sign), default=None)
        return [self.models[0], *([best[1]] if best else [])]

    def each(self, say: Callable[[ModelResult], str], models: Iterable[ModelResult] | None = None) -> str:
        """A sentence for each featured model."""
        offered = list(self.models if models is None else models)
        chosen = [model for model in offered if any(model is other for other in self.featured)] or offered[:1]
        return " ".join(map(say, chosen))

    def finding(
        self, code: str, model: ModelResult | None = None, section: str | None = None
    ) -> Finding | None:
        name = model.name if model else None
        return next(
            (
                f
                for f in self.result.findings
                if f.code == code and f.model in (name, None) and section in (None, f.section)
            ),
            None,
        )

    def evidence(self, key: str, model: ModelResult, baseline: str = "baseline") -> str:
        metric, measure = METRICS[key], model.metrics[key]
        if measure.value is None:
            return wording.sentence(str(measure.reason))
        show = shown(metric, measure)
        interval = "" if measure.low is None else f" ({between(measure.low, measure.high, show)})"
        said = f"{metric.name} {show(measure.value)}{interval}; {baseline} {show(measure.baseline)}"
        if measure.hindsight_verdict not in (None, measure.verdict):
            verdict = VERDICTS[measure.hindsight_verdict].text.lower()
            said += f". Against this file's own constant ({show(measure.hindsight_baseline)}): {verdict}"
        return said

    def by_model(
        self,
        caption: str,
        header: Sequence[str],
        align: str,
        rows: Callable[[ModelResult], Iterable[Sequence[Cell | str]]],
        note: str = "",
    ) -> Table:
        """One table for all models, with a column that names them if there are several."""
        if not self.several:
            return Table(caption, header, align, list(rows(self.models[0])), note)
        body: list[list[Cell | str]] = [
            [Cell(model.name, ditto=at > 0), *row]
            for model in self.models
            for at, row in enumerate(rows(model))
        ]
        return Table(caption, ["Model", *header], "l" + align, body, note)

    def label(self, model: ModelResult, alone: str = "") -> str:
        return model.name if self.several else alone
