"""A grade on each item for each system, as in evaluations of language models. There is no outcome."""

import math
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from evalreport.analyses.baseline import lacks_skill, measure_table
from evalreport.common import names
from evalreport.common.errors import InputError, listed, quoted
from evalreport.common.wording import amount, named, percent, sentence, series
from evalreport.core import contrasts, subgroup_tables
from evalreport.core.analysis import NO_SCORE_TO_FOLLOW, Analysis, ReviewedTask
from evalreport.core.metric import UNBOUNDED, Metric
from evalreport.core.page import Page, Show, answer_from, between, description
from evalreport.core.passes import Question
from evalreport.core.summaries import Baselines, OutcomeSummary, Summaries
from evalreport.core.task import (
    MeanOutcome,
    Measured,
    ModelScope,
    RowLoss,
    RunContext,
    Setup,
    Subgroups,
    TaskWords,
)
from evalreport.engines import Job
from evalreport.options import Options
from evalreport.reading.decoding import Predictions, Truth
from evalreport.reading.layouts import OwnLayout
from evalreport.reading.outputs import OutputReader
from evalreport.reading.planning import SidePlanner
from evalreport.reading.survey import Survey
from evalreport.reading.values import TRUTH, folded, is_number, spelling
from evalreport.report.document import Axis, Block, Chart, Figures, Section, Series
from evalreport.result import Answer, Finding, Measure, ModelResult, Result
from evalreport.sources.cells import MISSING, Batch, as_text, first_text, rows_in, translate
from evalreport.sources.joins import JoinedSource
from evalreport.sources.source import Source
from evalreport.stats import estimators, intervals
from evalreport.stats.rows import Array, Model, Output, View

# --- The mean grade, whose differences are paired and clustered as in Miller (2024, arXiv 2411.00640).


def grade(view: View) -> Array:
    """Each item's grade. A pass is 1."""
    return view.score


MEAN_GRADE = Metric(
    key="mean_grade",
    name="Mean grade",
    meaning="The average over the items.",
    needs="numbers",
    estimate=estimators.mean_of(grade),
    terms=(grade,),
    interval=intervals.hall,
    limits=UNBOUNDED,
    baseline=None,
    counts_wins=True,
    in_comparisons=True,
)
_MEAN_SHARE = replace(
    MEAN_GRADE, estimate=estimators.share_of(grade), interval=intervals.mean_of_rates, limits=(0.0, 1.0)
)
PASS_RATE = replace(
    _MEAN_SHARE,
    name="Pass rate",
    also="mean grade",
    meaning="The share of the items that pass.",
    needs="decisions",
    interval=intervals.rate,
)


def suit(task: ReviewedTask, setup: Setup) -> ReviewedTask:
    """The metric on the scale that the grades have."""
    lowest, highest = setup.grade_range or (0.0, 1.0)
    metric = replace(MEAN_GRADE, stretch=highest - lowest or 1.0)
    if set(setup.kinds) == {"pass"}:
        metric = PASS_RATE
    elif lowest >= 0 and highest <= 1:
        metric = _MEAN_SHARE
    if "low_is_positive" in setup.options:
        metric = replace(metric, best="low", name=MEAN_GRADE.name, also="", meaning=MEAN_GRADE.meaning)
    baseline = setup.options.get("baseline")
    metric = replace(metric, baseline=None if isinstance(baseline, str) else baseline)
    return replace(
        task, metrics=(metric,), row_loss=partial(row_loss, highest if metric.sign > 0 else lowest)
    )


def no_baselines(context: RunContext, outcome: OutcomeSummary) -> Job[Baselines]:
    """Nothing can be guessed without outcomes. --baseline is a known score."""
    yield from ()
    return {}


def no_outcome(context: RunContext, summaries: Summaries) -> Question[Measure]:
    """There is no mean outcome apart from the grades."""
    yield from ()
    return Measure(reason="graded items have no outcome")


def row_loss(best: float, scope: ModelScope) -> RowLoss:
    """How far each grade is from the best one that any item got."""
    return RowLoss("shortfall", lambda view: np.abs(best - view.score))


# --- Reads each system's grades: words for pass and fail, or numbers.

_PASSES = ("pass", "passed", "correct", "right", "success", "ok", "c", "✓", "✔", "✅")
_FAILS = ("fail", "failed", "incorrect", "wrong", "failure", "i", "✗", "✘", "❌")
_GRADES = {word: float(truth) for word, truth in TRUTH.items() if word != "-1"}
_GRADES |= dict.fromkeys(_PASSES, 1.0) | dict.fromkeys(_FAILS, 0.0) | dict.fromkeys(MISSING, math.nan)
_GRADE_WORDS = ("grade", "pass", "passed", "correct", "success", "resolved", "match", "acc", "em")
_UNITS = ("rate", "score", "ms", "s", "seconds", "usd", "eur")
_LOSS_WORDS = (
    "wer",
    "cer",
    "error",
    "errors",
    "loss",
    "latency",
    "cost",
    "toxicity",
    "perplexity",
    "distance",
)


def _key(text: str) -> str:
    return folded(spelling(text))


class _NoOutcome:
    name, columns = "", ()

    def __call__(self, batch: Batch) -> Truth:
        return Truth(np.zeros(rows_in(batch)), np.ones(rows_in(batch), bool))


@dataclass(frozen=True)
class _WordReader(OutputReader):
    def __call__(self, batch: Batch) -> tuple[Output, Array]:
        grades = translate(batch[self.columns[0]], lambda text: _GRADES.get(_key(text), math.nan), float)
        return Output(grades), ~np.isnan(grades)


def read(planner: SidePlanner) -> Predictions:
    """A system for each --grade, or for each model of a join."""
    if isinstance(planner.options.baseline, str):
        raise InputError(
            f"--baseline is a grade to beat here, such as 0.25, "
            f"and cannot be {quoted(planner.options.baseline)}. "
            "To compare with another system's column, give that as the first --grade."
        )
    columns, notes = _columns_by_system(planner.source, planner.options)
    survey = planner.survey_with(list(columns.values()))
    outputs, ends = [], list[float]()
    for system, name in columns.items():
        reader, own_ends, own_notes = _reader(survey, system, name)
        outputs.append(reader)
        ends += own_ends
        notes += own_notes
    if not planner.options.low_is_positive:
        if not planner.options.task:
            _refuse_losses(columns.values())
        if any(each.model.kind == "grade" for each in outputs):
            notes.append("A higher grade is taken to be the better one (--low-is-positive reverses this).")
    grade_range = (min(ends), max(ends))
    baseline, are_passes = planner.options.baseline, all(each.model.kind == "pass" for each in outputs)
    if are_passes and isinstance(baseline, float) and not 0 <= baseline <= 1:
        raise InputError(
            f"A pass rate is from 0 to 1, so there cannot be a baseline of {baseline:g}. Write it as a share."
        )
    return Predictions(outputs, notes, [], read_truth=_NoOutcome(), grade_range=grade_range)


def _columns_by_system(source: Source, options: Options) -> tuple[dict[str, str], list[str]]:
    given = [names.require(name, source.columns, "--grade") for name in options.grade]
    found, notes = given or _likely_grades(source), []
    if not found:
        raise InputError(f"Name each system's grades with --grade. The columns are {listed(source.columns)}.")
    if not given:
        notes.append(f"Inferred from the file: the grades are in {series([named(name) for name in found])}.")
    if not (isinstance(source, JoinedSource) and source.names_its_models):
        return {name: name for name in found}, notes
    if len(found) > 1:
        raise InputError(
            f"Each system has rows of its own here, so it has one grade. "
            f"Choose one of {listed(found)} with --grade."
        )
    owned = {system: names.owned(found[0], system) for system in source.models}
    for system, name in owned.items():
        if name not in source.sample:
            raise InputError(f"--grade: {quoted(system)} has no column {quoted(found[0])}. Name them alike.")
    return owned, notes


def _reader(survey: Survey, system: str, name: str) -> tuple[OutputReader, Sequence[float], list[str]]:
    """The reader, the ends of its scale, and notes."""
    column, cells = survey[name], ((name, survey[name].mark),)
    keys = {_key(text) for text in column.counts or ()} - set(MISSING)
    if column.counts is not None and not keys:
        raise InputError(f"Every row's {quoted(name)} is missing, so no items are left. Check --grade.")
    if keys and keys <= _GRADES.keys():
        return _WordReader(Model(system, "pass"), cells), (0.0, 1.0), []
    if not column.numbers.readable and sum(map(is_number, keys)) <= len(keys) / 2 and keys:
        problem = (
            "is not a grade. Write pass or fail, or a number. "
            "An error of the system is best written as a fail, since a blank leaves the item out."
        )
        raise survey.source.refuse(name, partial(first_text, lambda text: _key(text) not in _GRADES), problem)
    notes = survey.require_scalars(name, "grade")
    return OutputReader(Model(system, "grade"), cells), (column.numbers.low, column.numbers.high), notes


def _likely_grades(source: Source) -> list[str]:
    found = []
    for name in dict.fromkeys(source.columns[-200:]):
        keys = set(map(_key, set(as_text(source.sample[name][:200]).to_pylist()))) - set(MISSING)
        are_words = bool(keys & {*_PASSES[:5], *_FAILS[:5]})
        are_passes = keys <= _GRADES.keys() and (are_words or names.has(name, _GRADE_WORDS))
        are_marks = names.has(name, ["grade"]) and all(map(is_number, keys))
        if keys and (are_passes or are_marks):
            found.append(name)
    return found


def _refuse_losses(columns: Iterable[str]) -> None:
    """Taken the wrong way round, every verdict would be the opposite of the truth."""
    for name in map(names.unowned, columns):
        words = [word for word in names.words(name) if word not in _UNITS]
        if words and words[-1] in _LOSS_WORDS and words[0] not in ("no", "without"):
            raise InputError(
                f"{quoted(name)} sounds best when it is low. If it is, add --low-is-positive. "
                "If high is best, say so with --task graded."
            )


# --- When two runs' mean grades cannot be compared. No outcome vouches for the scale.

_USUAL_TOPS = (1, 5, 10, 100)


def rescaled(now: Result, then: Result) -> str | None:
    """The highest grade belongs to another of the usual scales, and the mean has moved with it."""
    small, large = sorted((now, then), key=lambda run: run.data.grade_range[1])
    low_top, high_top = (run.data.grade_range[1] for run in (small, large))
    low_mean, high_mean = (run.models[0].metrics["mean_grade"].value or 0 for run in (small, large))
    is_another = bisect_left(_USUAL_TOPS, low_top) != bisect_left(_USUAL_TOPS, high_top)
    if high_top > 0 and high_top >= (1.8 if is_another else 5) * low_top and high_mean >= 1.5 * low_mean:
        return f"the grades run up to {now.data.grade_range[1]:g}, against {then.data.grade_range[1]:g}"
    return None


def score_ends(now: Result, then: Result) -> tuple[float, float]:
    """The best grade of either run, and in place of a baseline, the middle of their scale."""
    grades = [*now.data.grade_range, *then.data.grade_range]
    best = min(grades) if "low_is_positive" in now.run.options else max(grades)
    return best, (min(grades) + max(grades)) / 2


def incomparable(now: Result, then: Result) -> str | None:
    """Grades on another scale, or on one that runs the other way."""
    if now.run.options.get("low_is_positive") != then.run.options.get("low_is_positive"):
        return "the earlier run's grades ran the other way"
    return rescaled(now, then)


# --- What the grades add up to, for the first screen.

_STANDINGS = {
    "better": "which beats",
    "worse": "which is worse than",
    "unclear": "which is not shown to beat",
}


def _are_passes(page: Page) -> bool:
    return page.headline().needs == "decisions" and page.headline().sign > 0


def _show(page: Page) -> Show:
    return percent if _are_passes(page) else page.headline().show


def scale(page: Page) -> str:
    """Describe the scale of the grades, for the line under the title."""
    lowest, highest = page.data.grade_range
    return (
        "pass or fail"
        if _are_passes(page)
        else f"grades from {round(lowest, 3):,g} to {round(highest, 3):,g}"
    )


def conclusion(page: Page, model: ModelResult) -> str:
    """The sentence that opens the report."""
    mean, show = model.metrics["mean_grade"], _show(page)
    subject = page.subject(model) if page.several else "The system"
    said = f"{subject} has a mean grade of {show(mean.value)}"
    if _are_passes(page):
        said = f"{subject} passes {show(mean.value)} of the items"
    if mean.low is not None:
        said += f" ({between(mean.low, mean.high, show)})"
    if mean.verdict:
        said += f", {_STANDINGS[mean.verdict]} the baseline of {show(mean.baseline)}"
    return f"{said}."


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """How well does it do, and is that enough?"""
    mean, show = model.metrics["mean_grade"], _show(page)
    question = "How often does it pass?" if _are_passes(page) else "What is its mean grade?"
    evidence = sentence(str(mean.reason))
    if mean.low is not None:
        evidence = f"{between(mean.low, mean.high, show)} on items like these"
    yield description(question, show(mean.value), evidence)
    if mean.baseline is not None:
        yield answer_from("Does it beat the baseline?", mean, page.evidence("mean_grade", model))


def skill(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """Report a system that is not shown to beat the grade that --baseline gives."""
    if model.metrics["mean_grade"].verdict in ("worse", "unclear"):
        yield lacks_skill(context, context.task.metric("mean_grade"), model)


# --- The section "Grades".


def build_section(page: Page) -> Section:
    """Each system's mean grade."""
    note = "The baseline is the grade that --baseline gives."
    if "baseline" not in page.options:
        note = "There is no baseline. Give a grade to beat, such as that of guessing, with --baseline."
    blocks: list[Block] = [measure_table(page, "Grades", [page.headline()], note)]
    if not page.result.leaderboard:  # which has this chart for every system
        blocks.append(Figures([_chart(page)]))
    return Section("metrics", "Grades", page.each(conclusion), blocks)


def _chart(page: Page) -> Chart:
    metric, series = page.headline(), []
    for at, model in enumerate(page.models):
        mean = model.metrics[metric.key]
        series.append(Series([mean.value], [at], model=at, style="dots", low=[mean.low], high=[mean.high]))
    if isinstance(metric.baseline, float):
        series.append(Series([metric.baseline] * 2, [-1, len(page.models)], "Baseline", style="dashed"))
    caption = (
        f"With {page.interval}s. {subgroup_tables.direction(metric)} "
        "Two may overlap and still differ clearly on the same items."
    )
    systems = Axis("", names=[model.name for model in page.models])
    return Chart(f"{metric.name} by system", caption, Axis(metric.name), systems, series, name="grades")


# --- The task as a whole.

TASK = ReviewedTask(
    name="graded",
    options=("grade", "baseline", "low_is_positive", "count", "model_column"),
    implied_by=("grade",),
    layout=OwnLayout(read),
    suit=suit,
    metrics=(MEAN_GRADE,),
    headlines=("mean_grade",),
    histograms=lambda context, in_detail: [],
    baselines=no_baselines,
    mean_outcome=MeanOutcome(
        noun="outcome", subject="outcome", show=amount, measure=no_outcome, residuals=(grade,)
    ),
    rescaled=rescaled,
    incomparable=incomparable,
    score_ends=score_ends,
    row_loss=partial(row_loss, 1.0),
    analyses=(Analysis(name="metrics", checks=(skill,), answers=answers, section=build_section),),
    leaves_out=NO_SCORE_TO_FOLLOW,
    subgroups=Subgroups(
        shown=(), skill="mean grade", decay="The grades got worse", slice_tests=contrasts.against_both
    ),
    outcome_phrase=scale,
    conclusion=conclusion,
    words=TaskWords(
        intervals=(
            "A pass rate has Wilson's interval, and a mean of other grades has Hall's correction for skew. "
            "Any error of the grader itself is not in them."
        ),
        baseline="the baseline",
        unit="item",
        units="items",
    ),
)
