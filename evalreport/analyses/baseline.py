"""Does the model beat a constant guess? Every metric stands beside its baseline."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from evalreport.common import wording
from evalreport.common.wording import named, series, values_of
from evalreport.core.analysis import Analysis, FindingRule
from evalreport.core.metric import EVENTS_FOR_A_VERDICT, Metric
from evalreport.core.page import VERDICT_CELLS, Page, Row, between, shown
from evalreport.core.task import Measured, RunContext
from evalreport.report.document import Block, Cell, Section, Table, text
from evalreport.result import Finding, Measure, ModelResult

# --- The findings that a model is no better than a constant, or too good to be true.

TOO_GOOD = 0.995


def beside_baseline(metric: Metric, model: ModelResult) -> str:
    """A model's score and the baseline's, for a sentence."""
    measure = model.metrics[metric.key]
    own, baseline = metric.show_apart(measure.value, measure.baseline)
    return f"{metric.inline} is {own}, and the baseline's is {baseline}"


def no_better(model: ModelResult, text: str, next_step: str) -> Finding:
    """The problem that a constant would do as well."""
    return Finding("no_better_than_baseline", "problem", text, next_step, "metrics", model.name)


def lacks_skill(context: RunContext, metric: Metric, model: ModelResult) -> Finding:
    """For a model whose headline metric is worse than the baseline's, or not shown to be better."""
    evidence, words = beside_baseline(metric, model), context.task.words
    if model.metrics[metric.key].verdict == "worse":
        text = f"The model is worse than {words.baseline}: {evidence}."
        return no_better(model, text, "Do not act on it. Check its inputs.")
    text = f"The model is not shown to beat {words.baseline}: {evidence}."
    return no_better(model, text, f"Do not act on it. Check its inputs, or test it on more {words.units}.")


def lacks_skill_on(
    metric: Metric, context: RunContext, overall: Measured, model: ModelResult
) -> Iterator[Finding]:
    """The problem, if the model's verdict on this metric is against it."""
    if model.metrics[metric.key].verdict in ("worse", "unclear"):
        yield lacks_skill(context, metric, model)


def _has_a_problem(findings: Sequence[Finding]) -> bool:
    return any(finding.severity == "problem" for finding in findings)


def also_in_hindsight(
    skill: FindingRule, context: RunContext, overall: Measured, model: ModelResult
) -> Iterator[Finding]:
    """A reference with another prevalence, such as a balanced sample, gives a baseline that all beat."""
    found = list(skill(context, overall, model))
    chosen, own = context.task.headline(model.metrics), context.task.own_headline(model.metrics)
    if not _has_a_problem(found) and chosen != own:
        advice = f"Check that {chosen.inline} is what matters, and see how it does by {own.inline}."
        found += [replace(each, next_step=advice) for each in lacks_skill_on(chosen, context, overall, model)]
    yield from found
    if not context.training_constants or _has_a_problem(found):
        return
    metrics = {key: _against_hindsight(measure) for key, measure in model.metrics.items()}
    for finding in skill(context, overall, replace(model, metrics=metrics)):
        if finding.severity == "problem":
            said = "That constant is these rows' own; the reference's is easier to beat."
            yield replace(finding, text=f"{finding.text} {said}")


def _against_hindsight(measure: Measure) -> Measure:
    if measure.hindsight_baseline is None:
        return measure
    return replace(measure, baseline=measure.hindsight_baseline, verdict=measure.hindsight_verdict)


def possible_leak(metric: Metric, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """A score so near to 1 more often comes from a leak than from a good model."""
    value = model.metrics[metric.key].value
    if value is not None and value > TOO_GOOD and overall.outcomes.events >= EVENTS_FOR_A_VERDICT:
        text = f"The result is suspiciously good: {metric.inline} is {metric.show(value)}."
        advice = "Check that no input reveals the outcome, and that these rows were not used in training."
        yield Finding("possible_leak", "warning", text, advice, "metrics", model.name)


# --- The table of metrics, and what is said of those that have no value.

MOST_MODELS_BESIDE_MEANINGS = 3


def available(page: Page, wanted: Sequence[Metric]) -> list[Metric]:
    """Keep the metrics that have a value for some model."""
    return [
        metric
        for metric in wanted
        if any(model.metrics.get(metric.key, Measure()).value is not None for model in page.models)
    ]


def main_metrics(page: Page) -> list[Metric]:
    """List the metrics by which one model can be better than another."""
    return available(page, [metric for metric in page.task.metrics if metric.in_comparisons and metric.sign])


def with_a_baseline(metric: Metric, models: Sequence[ModelResult]) -> Measure:
    """The first of these models' measures that has a baseline, or else the first."""
    measures = [model.metrics[metric.key] for model in models]
    return next((found for found in measures if found.baseline is not None), measures[0])


def measure_table(page: Page, caption: str, listed: Sequence[Metric], note: str = "") -> Table:
    """Metrics with a target show it where the others show their baseline and verdict."""
    build = _for_several if page.several else _for_one
    return build(page, caption, listed, note, judged=any(metric.sign for metric in listed))


def reference_table(page: Page, caption: str, keys: Sequence[str], note: str = "") -> list[Block]:
    """A table that is folded away, of those of the metrics that have a value and stand in no other."""
    wanted = [metric for metric in page.task.metrics if metric.key in keys and not metric.in_main_table]
    listed = available(page, wanted)
    return [replace(measure_table(page, caption, listed, note), is_reference=True)] if listed else []


def _for_one(page: Page, caption: str, listed: Sequence[Metric], note: str, *, judged: bool) -> Table:
    rows: list[Row] = []
    for metric in listed:
        measure = page.models[0].metrics[metric.key]
        show = shown(metric, measure)
        figures = [show(measure.value), between(measure.low, measure.high, show), _baseline(metric, measure)]
        verdict = [_verdict(measure)] if judged else []
        rows.append([Cell(metric.name, metric.also), *figures, *verdict, _meaning(metric)])
    if judged:
        header = ["Metric", "Value", page.interval, "Baseline", "Verdict", "How to read it"]
        return Table(caption, header, "lnnnlp", rows, note)
    return Table(caption, ["Metric", "Value", page.interval, "Ideal", "How to read it"], "lnnnp", rows, note)


def _for_several(page: Page, caption: str, listed: Sequence[Metric], note: str, *, judged: bool) -> Table:
    header = ["Metric", *(model.name for model in page.models), "Baseline" if judged else "Ideal"]
    align = "l" + "n" * (len(page.models) + 1)
    has_room = len(page.models) <= MOST_MODELS_BESIDE_MEANINGS
    rows: list[Row] = []
    for metric in listed:
        measures = [model.metrics[metric.key] for model in page.models]
        defined = next(measure for measure in measures if measure.value is not None)
        row: list[Cell | str] = [Cell(metric.name, metric.also)]
        row += [_compact(metric, measure) for measure in measures]
        row.append(_baseline(metric, defined))
        if has_room:
            row.append(_meaning(metric))
        else:
            note += f" {metric.name}: {wording.inline(_meaning(metric))}"
        rows.append(row)
    if has_room:
        header, align = [*header, "How to read it"], align + "p"
    verdicts = " and its verdict against the baseline" if judged else ""
    note = f"Under each value is its {page.interval}{verdicts}. {note}"
    return Table(caption, header, align, rows, note.strip())


def _meaning(metric: Metric) -> str:
    return f"{metric.meaning} Lower is better." if metric.sign < 0 else metric.meaning


def _verdict(measure: Measure) -> Cell:
    if measure.verdict == "unclear" and measure.value == measure.baseline:
        return Cell("The same", tone="care")
    return VERDICT_CELLS[measure.verdict]


def _baseline(metric: Metric, measure: Measure) -> str:
    if metric.target is not None:
        return wording.plain(metric.target)
    return shown(metric, measure)(measure.baseline)


def _compact(metric: Metric, measure: Measure) -> Cell:
    if measure.value is None:
        return Cell(wording.UNDEFINED)
    show, verdict = shown(metric, measure), _verdict(measure)
    note = interval = between(measure.low, measure.high, show)
    if measure.verdict:
        note += f" · {verdict.text.lower()}"
    tone = "" if measure.verdict == "better" else verdict.tone
    return Cell(show(measure.value), note, tone, values=values_of(interval))


def undefined_metrics(page: Page, wanted: Sequence[Metric]) -> Iterator[Block]:
    """A line for each reason that some metrics have no value."""
    models_by_line: dict[str, list[ModelResult]] = {}
    for model in page.models:
        names_by_reason: dict[str, list[str]] = {}
        for metric in wanted:
            measure = model.metrics.get(metric.key)
            if measure and measure.value is None and not metric.unsuited:
                names_by_reason.setdefault(str(measure.reason), []).append(metric.inline)
        for reason, names in names_by_reason.items():
            verb = "are" if len(names) > 1 else "is"
            line = wording.sentence(f"{series(names, 6)} {verb} undefined, because {reason}.")
            models_by_line.setdefault(line, []).append(model)
    for line, models in models_by_line.items():
        if len(models) == len(page.models):
            yield text(line, "small")
        else:
            yield text(" ".join(page.about(model, line) for model in models), "small")


# --- The section "Against the baseline".

TITLE = "Against the baseline"


def build_section(describe_baseline: Callable[[Page], str], page: Page) -> Section:
    """Every metric that has a better and a worse direction."""
    wanted = [metric for metric in page.task.metrics if metric.sign]
    listed = [metric for metric in available(page, wanted) if metric.in_main_table]
    unit = page.task.words.unit
    note = (
        f"{describe_baseline(page)} A verdict rests on the {unit}-by-{unit} difference, "
        "so an interval may overlap the baseline and still beat it."
    )
    blocks: list[Block] = [measure_table(page, TITLE, listed, note)]
    blocks += _hindsight(page, listed)
    blocks += undefined_metrics(page, wanted)
    return Section("metrics", TITLE, _lead(page, listed), blocks)


_ON_ALL = "beats the baseline on every metric in this table that gets a verdict."
_STANDINGS = {
    "better": "beats the baseline on",
    "worse": "is worse than the baseline on",
    "unclear": "is not shown to beat the baseline on",
}


def _beats_on_all(listed: Sequence[Metric], model: ModelResult) -> bool:
    return {model.metrics[metric.key].verdict for metric in listed} - {None} == {"better"}


def _standing(listed: Sequence[Metric], page: Page, model: ModelResult) -> str:
    if _beats_on_all(listed, model):
        return f"{page.subject(model)} {_ON_ALL}"
    clauses = []
    for verdict, standing in _STANDINGS.items():
        if names := [metric.inline for metric in listed if model.metrics[metric.key].verdict == verdict]:
            clauses.append(f"{standing} {series(names, 5)}")
    said = "; it ".join(clauses) or "gets no verdict: there is too little evidence"
    return f"{page.subject(model)} {said}."


def _lead(page: Page, listed: Sequence[Metric]) -> str:
    if page.several and all(_beats_on_all(listed, model) for model in page.models):
        who = "Each model"
        if len(page.models) < len(page.result.models):  # the others may not beat it
            who = f"Each of {series([named(model.name) for model in page.models])}"
        return f"{who} {_ON_ALL}"
    return page.each(partial(_standing, listed))


def _hindsight(page: Page, listed: Sequence[Metric]) -> Iterator[Block]:
    for model in page.models:
        for metric in listed:
            measure = model.metrics[metric.key]
            if page.differs_in_hindsight(measure):
                line = (
                    "Against this file's own constant, "
                    f"whose {metric.inline} is {metric.show(measure.hindsight_baseline)}, "
                    f"the verdict is “{VERDICT_CELLS[measure.hindsight_verdict].text.lower()}” instead."
                )
                yield text(page.about(model, line))


def analysis(
    *, describe: Callable[[Page], str], skill: FindingRule, checks: tuple[FindingRule, ...] = ()
) -> Analysis:
    """The question for one task, which says what its baseline predicts and when a model falls short."""
    checks = (partial(also_in_hindsight, skill), *checks)
    return Analysis(name="metrics", checks=checks, section=partial(build_section, describe))
