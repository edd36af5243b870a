"""Which metric answers which question? The words are in templates/guide.toml."""

import re
from dataclasses import dataclass

import msgspec

from evalreport.common.errors import InputError, did_you_mean, quoted
from evalreport.common.wording import plain
from evalreport.core.analysis import Analysis
from evalreport.core.page import GuideReading, Page, Row
from evalreport.report.document import Block, Section, Table, text
from evalreport.report.theme import Theme
from evalreport.result import Measure, ModelResult

# --- The section "Which metric answers which question".


@dataclass(frozen=True)
class _Entry:
    question: str
    metric: str
    also: str
    if_measured: bool = False  # left out of a run that lacks the metric


@dataclass(frozen=True)
class _Guide:
    lead: str
    questions: list[_Entry]
    cautions: list[str]


def build_section(page: Page) -> Section:
    """The task's questions, each with its metric's value for the featured models."""
    guide, models = _words(page), page.featured
    rows: list[Row] = []
    for entry in guide.questions:
        key = _key(page, entry.metric)
        if entry.if_measured and key not in models[0].metrics:
            continue
        readings = [_reading(page, key, model) for model in models]
        values = [reading.value for reading in readings]
        rows.append([entry.question, readings[0].name, *values, readings[0].baseline, entry.also])
    names = [page.label(model, "This model") for model in models]
    header = ["Question", "Look at", *names, "Baseline", "And also"]
    align = "pl" + "n" * (len(models) + 1) + "p"
    blocks: list[Block] = [Table("From question to metric", header, align, rows)]
    blocks += [text(caution, "item") for caution in guide.cautions]
    return Section("guide", "Which metric answers which question", guide.lead, blocks)


def _key(page: Page, name: str) -> str:
    """A name such as `ndcg_at_k` stands for the first metric of its kind, whatever the cut-off."""
    if name == "headline":
        return page.headline().key
    alike = (metric.key for metric in page.task.metrics if re.sub(r"_at_\d+$", "_at_k", metric.key) == name)
    return next(alike, name)


def _words(page: Page) -> _Guide:
    words = Theme(page.template).settings("guide.toml")
    try:
        return msgspec.convert(words[page.task.words.guide or page.task.name], _Guide)
    except msgspec.ValidationError as error:
        raise InputError(
            f"guide.toml is incomplete ({error}). Each question needs question, metric and also."
        ) from None


def _reading(page: Page, key: str, model: ModelResult) -> GuideReading:
    if own_reading := page.guide_readings.get(key):
        return own_reading(page, model)
    if key not in page.known_metrics:
        hint = did_you_mean(key, page.known_metrics)
        raise InputError(f"guide.toml names an unknown metric, {quoted(key)}.{hint}")
    metric, measure = page.known_metrics[key], model.metrics.get(key, Measure())
    baseline = metric.show(measure.baseline) if metric.target is None else f"ideal {plain(metric.target)}"
    return GuideReading(metric.name, metric.show(measure.value), baseline)


# --- The question as a whole.

ANALYSIS = Analysis(name="guide", section=build_section)
