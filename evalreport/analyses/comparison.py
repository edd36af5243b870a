"""Is the challenger better? The differences themselves come with the metrics, from `core.scoring`."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from evalreport.common import wording
from evalreport.common.wording import Numeral, count, named, sentence, series
from evalreport.core.analysis import Analysis, Measurements
from evalreport.core.gaps import Gap, margin_for
from evalreport.core.inference import Mover, holm
from evalreport.core.metric import Metric
from evalreport.core.page import VERDICT_CELLS, Page, Row, Show, between, sample_of, sentences, size_of
from evalreport.core.task import Measured
from evalreport.report.document import Cell, Section, Table
from evalreport.result import Answer, AnswerTone, Conclusion, Difference, ModelResult, Result, failed_checks

# --- Better, worse, the same for any purpose, or unclear until there are so many rows.


def gap_between(result: Result, measured: Measured, metric: Metric, model: str, other: str) -> Gap:
    """One model minus another, which is the first, the best or named by a gate."""
    level, found = result.run.level, measured.differences[model, other, metric.key]
    scores = {each.name: Mover.of(each.metrics[metric.key], level) for each in measured.models}
    sides = (scores[model], scores[other]) if metric.has_evidence(measured.outcomes) else (None, None)
    return Gap.of(metric, found, sides, result.data.rows, level)


def held_against(
    other: str, names: Sequence[str], metric: Metric, result: Result, measurements: Measurements
) -> dict[str, Difference]:
    """Each of these models minus the other, concluded with Holm's correction for their number."""
    context, concluded = measurements.context, {}
    gaps = [gap_between(result, measurements.overall, metric, name, other) for name in names]
    survivors = holm([gap.gain.p_value if gap.gain else 1.0 for gap in gaps], context.alpha)
    for name, gap, survives in zip(names, gaps, survivors, strict=True):
        margin = margin_for(context, gap, result.data.outcome_sd)
        concluded[name] = gap.concluded(margin, tests=len(gaps), survives=survives)
    return concluded


def conclude(result: Result, measurements: Measurements) -> Result:
    """Each challenger against the first model, with Holm's correction over the challengers."""
    reference, *challengers = (model.name for model in result.models)
    comparisons = []
    for metric in measurements.context.task.metrics:
        for found in held_against(reference, challengers, metric, result, measurements).values():
            # Between models, a metric with a target has never had a verdict.
            comparisons.append(found if metric.sign else replace(found, verdict=None))
    comparisons.sort(key=lambda found: challengers.index(found.model))
    return replace(result, comparisons=tuple(comparisons))


# --- Which differences are shown, and how. Comparisons of models and of runs share this.


def main_differences(page: Page, differences: Iterable[Difference], model: ModelResult) -> list[Difference]:
    """This model's, on the metrics that comparisons show."""
    return [
        found
        for found in differences
        if found.model == model.name
        and found.difference is not None
        and page.task.metric(found.metric).in_comparisons
    ]


def conclusion_of(found: Difference) -> Conclusion | None:
    """None without the evidence for a verdict."""
    return found.conclusion if found.verdict else None


def signed(metric: Metric) -> Show:
    """Shows a difference, with a plus sign if it has no minus."""
    return lambda value: Numeral.of(("+" if (value or 0) > 0 else "") + metric.show(value), {"": value})


def cells(page: Page, found: Difference) -> list[Cell | str]:
    """The difference, its interval, its p-value and its conclusion."""
    metric = page.task.metric(found.metric)
    show = signed(metric)
    conclusion = conclusion_of(found)
    if conclusion == "same":
        judged = Cell("The same", f"within {metric.show(found.margin)}")
    elif found.rows_needed:
        size = size_of(found.rows_needed, page.data, page.task.words)
        judged = Cell("Cannot tell yet", f"needs about {size}", tone="care")
    elif conclusion and found.reason:
        judged = replace(VERDICT_CELLS[conclusion], note="by its size alone")
    else:
        judged = VERDICT_CELLS[conclusion]
    interval = between(found.low, found.high, show)
    return [show(found.difference), interval, wording.p_value(found.p_value), judged]


# --- A challenger's standing against the reference, for the first screen and the section's lead.

_ANSWERS: dict[Conclusion | None, tuple[str, AnswerTone]] = {
    "better": ("Yes", "good"),
    "worse": ("No, it is worse", "bad"),
    "same": ("No, the same", "mixed"),
    "unclear": ("Cannot tell yet", "unknown"),
    None: ("Too few to tell", "unknown"),
}


def against_the_reference(page: Page, model: ModelResult) -> list[Difference]:
    """A challenger's main differences, without those that only restate another."""
    differences = main_differences(page, page.result.comparisons, model)
    return [found for found in differences if not page.restates(page.task.metric(found.metric))]


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Is it better than the reference?"""
    if model is page.models[0]:
        return
    main = main_difference(page, model)
    word, tone = _ANSWERS[conclusion_of(main)]
    if failed_checks(page.result) and not conclusion_of(main):
        word = "Cannot tell"
    elif tone != "unknown" and _within_slices(page, model):
        word, tone = "It depends on the slices", "mixed"
    elif tone == "good" and page.finding("loses_in_places", model):
        word, tone = "Yes, but not everywhere", "mixed"
    elif tone == "good" and by_direction(page, model)["worse"]:
        word, tone = "On some metrics", "mixed"
    elif conclusion_of(main) == "same" and by_direction(page, model)["better"]:
        word = "On some metrics"
    elif conclusion_of(main) == "same" and by_direction(page, model)["worse"]:
        word = "No, worse on some metrics"
    question = f"Is {named(model.name)} better than {named(main.reference)}?"
    yield Answer(question, word, tone, sentence(_numbers(page, model)), measure=main.measure)


def conclusion(page: Page, model: ModelResult) -> str:
    """The conclusion on the headline metric, and whatever disagrees with it."""
    main = main_difference(page, model)
    metric, challenger, reference = page.task.metric(main.metric), named(model.name), named(main.reference)
    if main.difference is None:
        return f"{challenger} cannot be compared with {reference}, because {main.reason}."
    if not any(found.difference for found in against_the_reference(page, model)):
        return f"{challenger} scores exactly as {reference} does."
    concluded, numbers = conclusion_of(main), _numbers(page, model)
    if failed_checks(page.result) and not concluded:
        return f"The data failed a check, so {challenger} is not judged against {reference}: {numbers}."
    if concluded == "same":
        said = f"{challenger} and {reference} are the same to within {metric.show(main.margin)}: {numbers}."
    elif concluded in ("better", "worse"):
        said = f"{challenger} is {concluded} than {reference}: {numbers}."
    else:
        said = f"We cannot tell yet whether {challenger} is better than {reference}: {numbers}."
        if main.rows_needed:
            said += f" About {sample_of(main.rows_needed, page.data, page.task.words)} would settle it."
    for direction, names in by_direction(page, model).items():
        if names and direction != concluded:
            said += f" It is {direction} on {series(names, 3)}."
    if within := _within_slices(page, model):
        said += f" But {within}."
    return said


def main_difference(page: Page, model: ModelResult) -> Difference:
    """On the model's headline metric, or else on the one that the models share."""
    own = against_the_reference(page, model) or [c for c in page.result.comparisons if c.model == model.name]
    keys = (page.headline(model).key, page.task.shared_headline(page.result.models).key)
    return next((found for key in keys for found in own if found.metric == key), own[0])


def _numbers(page: Page, model: ModelResult) -> str:
    main = main_difference(page, model)
    metric = page.task.metric(main.metric)
    value, reference_value = metric.show_apart(model.metrics[metric.key].value, main.reference_value, most=4)
    said, words = f"{metric.inline} {value} against {reference_value}", page.task.words
    if main.verdict and main.reason:
        return f"{said}; {main.reason}"
    if main.wins is None:
        return said
    return f"{said}; it wins on {words.counted(main.wins)} and loses on {main.losses:,}"


def by_direction(page: Page, model: ModelResult) -> dict[str, list[str]]:
    """The metrics on which it is better, and those on which it is worse."""
    own = against_the_reference(page, model)
    judged = [(page.task.metric(found.metric), conclusion_of(found)) for found in own]
    if page.task.metric(main_difference(page, model).metric).needs != "decisions":
        # A difference at one threshold is too narrow a ground to qualify a verdict on the scores.
        judged = [(metric, concluded) for metric, concluded in judged if metric.needs != "decisions"]
    return {
        direction: [metric.inline for metric, concluded in judged if concluded == direction]
        for direction in ("better", "worse")
    }


def _within_slices(page: Page, model: ModelResult) -> str | None:
    finding = page.finding("slices_disagree", model, "comparison")
    return finding.evidence if finding else None


# --- The section "Model comparison".


def build_section(page: Page) -> Section:
    """A table for each challenger."""
    challengers = page.models[1:]
    lead = " ".join(conclusion(page, model) for model in challengers)
    for finding in page.result.findings:
        if finding.code == "loses_in_places":
            lead += f" But {named(finding.model)} {finding.evidence}."
    return Section("comparison", "Model comparison", lead, [_table(page, model) for model in challengers])


def _table(page: Page, model: ModelResult) -> Table:
    own = against_the_reference(page, model)
    rows: list[Row] = [[page.task.metric(found.metric).name, *cells(page, found)] for found in own]
    header, align = ["Metric", "Difference", page.interval, "p-value", "Conclusion"], "lnnnl"
    if any(found.wins is not None for found in own):
        header, align = [*header, "Wins", "Losses", "Ties"], align + "nnn"
        rows = [[*row, *_tally(page, found)] for row, found in zip(rows, own, strict=True)]
    thresholds = set(map(page.task.operating_threshold, page.models))
    challengers = len(page.result.models) - 1
    note = sentences(
        f"Differences are paired on the same {page.task.words.units}.",
        ("ROC-AUC has DeLong's test.", any(page.task.metric(found.metric).delong for found in own)),
        ("Metrics that need a threshold use each model's own, and these differ.", len(thresholds) > 1),
        "“The same” means that the whole interval is within the smallest difference that matters.",
        "The p-values are not corrected for the number of metrics or models.",
        (f"The conclusions have Holm's correction for {challengers} challengers.", challengers > 1),
    )
    caption = f"{model.name} minus {page.models[0].name}"
    return Table(caption, header, align, rows, note if model is page.models[-1] else "")


def _tally(page: Page, found: Difference) -> list[str]:
    if found.wins is None or found.losses is None:
        return [""] * 3
    return [count(found.wins), count(found.losses), count(page.data.events - found.wins - found.losses)]


# --- The question as a whole.

ANALYSIS = Analysis(
    name="comparison",
    applies=lambda result: len(result.models) > 1,
    conclude=conclude,
    answers=answers,
    section=build_section,
)
