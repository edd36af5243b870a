"""Does the model hold up on rows that it has not seen, and on later ones?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from evalreport.common.wording import count, sentence, series
from evalreport.core import subgroup_tables
from evalreport.core.analysis import Analysis, Measurements, Sample
from evalreport.core.contrasts import rules_out_a_large_drop
from evalreport.core.gaps import Gap
from evalreport.core.inference import Mover, Weighted, drop_matters, pooled
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, Metric
from evalreport.core.page import Page, Row, cell_of, sentences
from evalreport.core.task import Measured, RunContext
from evalreport.reading.splits import Stage
from evalreport.report.document import Axis, Block, Cell, Chart, Figures, Section
from evalreport.result import Answer, Difference, Finding, Measure, ModelResult, Part, Result


@dataclass(frozen=True)
class SampleScores:
    """A model on one split, or on the reference sample."""

    name: str
    rows: int
    events: int
    metrics: dict[str, Measure]


SAMPLES = Part[tuple[SampleScores, ...]]("samples", ())  # the one under review comes last


# --- Tells a model that has learnt its training rows by heart from one whose world has moved on.

DROP_THAT_MATTERS = 0.03


def conclude(result: Result, measurements: Measurements) -> Result:
    """Give each model its scores on every sample that has outcomes, and findings on the drops."""
    context, own, reference = measurements.context, measurements.own, measurements.reference
    outside = [reference] if reference and reference.stage is None else []
    samples = [*outside, *measurements.earlier_splits, own]
    models, findings = [], list(result.findings)
    for index, model in enumerate(result.models):
        table = [_scores_of(sample.label, sample.measured, index) for sample in samples if sample.measured]
        models.append(SAMPLES.into(model, tuple(table)))
        if table:
            drops = _Drops(context, index, context.task.followed(table[-1].metrics))
            findings += drops.findings([*measurements.earlier_splits, own], outside)
    return replace(result, models=tuple(models), findings=tuple(findings))


def _scores_of(label: str, measured: Measured, index: int) -> SampleScores:
    outcomes = measured.outcomes
    return SampleScores(label, outcomes.observations, outcomes.events, measured.models[index].metrics)


@dataclass(frozen=True)
class _Drops:
    """One model's headline metric from sample to sample."""

    context: RunContext
    index: int
    metric: Metric

    def findings(self, splits: Sequence[Sample], outside: Sequence[Sample]) -> Iterator[Finding]:
        model, own = self.context.models[self.index].name, splits[-1]
        training = [splits[0]] if len(splits) > 1 and (splits[0].stage or 0) <= Stage.DEVELOPMENT else []
        held_out = [sample for sample in splits[len(training) :] if sample.stage != Stage.OUT_OF_TIME]
        # Rows of the same time differ from the training rows only in not having been seen.
        unseen = held_out or splits[len(training) :][:1]
        if evidence := self.drop(training, unseen):
            text = f"The model does better on its training rows than on others: {evidence}."
            advice = "Quote only the held-out figures. A simpler model, or more rows, may do better on them."
            if not held_out:
                advice += " Hold out rows of the training period too, to tell this from a change over time."
            yield Finding("overfit", "warning", text, advice, "samples", model, evidence)
        earlier = outside or (unseen if own.stage == Stage.OUT_OF_TIME and own is not unseen[0] else [])
        if evidence := self.drop(earlier, [own]):
            text = f"The model does worse than it did on an earlier sample: {evidence}."
            advice = "Expect the lower figure. Look for a change in the population or the inputs."
            if outside:
                advice += " If the model was fitted on the reference, that figure flattered it."
            yield Finding("worse_than_reference", "warning", text, advice, "samples", model, evidence)

    def drop(self, earlier: Sequence[Sample], later: Sequence[Sample]) -> str | None:
        """The evidence, if the later samples are clearly worse, and by enough to matter."""
        before, after = self._scores(earlier), self._scores(later)
        if not (before and after):
            return None
        old, new = pooled(before.values()), pooled(after.values())
        level, difference = self.context.level, new - old
        found = Difference("", "", self.metric.key, difference.value, *difference.interval(level))
        is_clear = Gap.of(self.metric, found, (new, old), 0, level).is_clear(self.context.alpha)
        if not (is_clear and drop_matters(self.metric, new.value, old.value, DROP_THAT_MATTERS)):
            return None
        return f"{self.metric.inline} is {self._on(old, before)}, and {self._on(new, after)}"

    def _on(self, score: Mover, samples: dict[str, Weighted]) -> str:
        where = "averaged over" if len(samples) > 1 else "on"
        return f"{self.metric.show(score.value)} {where} {series(list(samples))}"

    def _scores(self, samples: Sequence[Sample]) -> dict[str, Weighted]:
        scores = {}
        for sample in samples:
            if sample.measured and sample.measured.outcomes.events >= EVENTS_FOR_A_VERDICT:
                measure = sample.measured.models[self.index].metrics[self.metric.key]
                if estimate := Mover.of(measure, self.context.level):
                    scores[sample.name] = Weighted(estimate, sample.measured.outcomes.events)
        return scores


# --- The section "Samples side by side", and its line on the first screen.

QUESTION = "Does it hold up from sample to sample?"
_ANSWERS = {"overfit": "No, it is overfitted", "worse_than_reference": "No, it got worse"}


def _headline(page: Page) -> Metric:
    return page.task.followed(SAMPLES.of(page.models[0])[-1].metrics)


def _findings(page: Page, model: ModelResult) -> list[Finding]:
    return [found for code in _ANSWERS if (found := page.finding(code, model))]


def _scores(page: Page, model: ModelResult) -> str:
    metric = _headline(page)
    shown = [
        f"{metric.show(sample.metrics[metric.key].value)} on {sample.name}" for sample in SAMPLES.of(model)
    ]
    return f"{metric.name} {series(shown, 6)}"


def _had_power(page: Page, model: ModelResult) -> bool:
    metric, level = _headline(page), page.result.run.level
    first, last = (Mover.of(SAMPLES.of(model)[at].metrics[metric.key], level) for at in (0, -1))
    return bool(first and last and rules_out_a_large_drop(metric, last, first, level, DROP_THAT_MATTERS))


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Does it hold up from sample to sample?"""
    if len(SAMPLES.of(model)) < 2:
        return
    evidence = _scores(page, model)
    if findings := _findings(page, model):
        yield Answer(QUESTION, _ANSWERS[findings[0].code], "bad", evidence)
    elif _had_power(page, model):
        yield Answer(QUESTION, "No large drop found", "good", evidence)
    else:
        yield Answer(QUESTION, "Cannot tell yet", "unknown", evidence)


def _lead(page: Page, model: ModelResult) -> str:
    said = [finding.text for finding in _findings(page, model)] or [f"{sentence(_scores(page, model))}."]
    return page.about(model, " ".join(said))


def build_section(page: Page) -> Section | None:
    """Build the section, unless only the reviewed rows have outcomes."""
    samples = SAMPLES.of(page.models[0])
    if len(samples) < (2 if page.data.rows else 1):
        return None
    keys = [key for key in page.task.subgroups.shown if samples[-1].metrics[key].value is not None]
    metrics = list(dict.fromkeys([_headline(page), *map(page.task.metric, keys[:2])]))

    def rows(model: ModelResult) -> Iterator[Row]:
        for sample in SAMPLES.of(model):
            yield [sample.name, count(sample.rows), *(_cell(metric, sample) for metric in metrics)]

    note = sentences(
        f"Under each value is its {page.interval}.",
        ("The rest of this report is about the last sample.", page.data.rows),
        ("These figures are not about the rows under review, which have no outcomes.", not page.data.rows),
    )
    header = ["Sample", "Rows", *(metric.name for metric in metrics)]
    table = page.by_model("Each sample", header, "ln" + "n" * len(metrics), rows, note)
    blocks: list[Block] = [Figures([_chart(page)]), table] if len(samples) > 1 else [table]
    return Section("samples", "Samples side by side", page.each(_lead), blocks)


def _cell(metric: Metric, sample: SampleScores) -> Cell:
    if sample.events < EVENTS_FOR_A_VERDICT:
        return Cell("too few events")
    return cell_of(sample.metrics[metric.key], metric.show)


def _chart(page: Page) -> Chart:
    metric = _headline(page)
    dots = [page.dotted(model, subgroup_tables.plotted(metric, SAMPLES.of(model))) for model in page.models]
    names = [sample.name for sample in SAMPLES.of(page.models[0])]
    caption = f"Each with its {page.interval}. {subgroup_tables.direction(metric)}"
    axes = Axis(metric.name), Axis("", names=names)
    return Chart(f"{metric.name} by sample", caption, *axes, dots, name="samples")


# --- The question as a whole.

ANALYSIS = Analysis(
    name="samples",
    applies=lambda result: bool(result.data.sample or result.data.reference),
    needs_outcomes=False,
    conclude=conclude,
    answers=answers,
    section=build_section,
)
