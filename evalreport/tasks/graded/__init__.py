"""A grade on each item for each system, as in evaluations of language models. There is no outcome."""

import math
from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from evalreport.analyses.baseline import available, measure_table, undefined_metrics
from evalreport.common import names
from evalreport.common.wording import amount, counted, percent, rough_percent, sentence
from evalreport.core import contrasts, subgroup_tables
from evalreport.core.analysis import NO_SCORE_TO_FOLLOW, Analysis, ReviewedTask
from evalreport.core.metric import UNBOUNDED, Metric
from evalreport.core.page import Page, Show, Showing, between, description
from evalreport.core.passes import Question
from evalreport.core.summaries import Summaries
from evalreport.core.task import MeanOutcome, RowLoss, RunContext, Setup, Subgroups, TaskWords
from evalreport.reading.layouts import OwnLayout
from evalreport.report.document import Axis, Block, Chart, Figures, Section, Series
from evalreport.result import Answer, Measure, ModelResult, Result
from evalreport.stats import intervals
from evalreport.stats.estimators import mean_of, score, share_of
from evalreport.stats.rows import Array, View
from evalreport.tasks.graded import attempts, audit
from evalreport.tasks.graded.reading import advice, read
from evalreport.tasks.shared import answer_by, headline_skill, without_a_pass

# --- The mean grade, whose differences are paired and clustered as in Miller (2024, arXiv 2411.00640).


MEAN_GRADE = Metric(
    key="mean_grade",
    name="Mean grade",
    meaning="The average over the items.",
    needs="numbers",
    estimate=mean_of(score),
    terms=(score,),
    interval=intervals.hall,
    limits=UNBOUNDED,
    baseline=None,
    counts_wins=True,
    in_comparisons=True,
)
_MEAN_SHARE = replace(
    MEAN_GRADE, estimate=share_of(score), interval=intervals.mean_of_rates, limits=(0.0, 1.0)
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
    """The metric on the scale that the grades have, and those that attempts or an audit add."""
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
    best = highest if metric.sign > 0 else lowest
    task = replace(task, metrics=(metric,), row_loss=lambda _: RowLoss("shortfall", partial(shortfall, best)))
    ids, cluster = setup.options.get("id", ()), str(setup.options.get("cluster"))
    if "k" in setup.options or all(names.lookup(name, ids) for name in cluster.split(" and ")):
        task = replace(task, words=replace(task.words, unit="attempt", units="attempts"))
    if "k" in setup.options:
        by_attempts = attempts.metrics(setup.options["k"], metric)
        task = replace(task, metrics=(metric, *by_attempts), learn_completion=attempts.count_attempts)
    if "audit" in setup.options:
        words, analyses = replace(task.words, intervals=_WITH_AN_AUDIT), (*task.analyses, audit.ANALYSIS)
        task = replace(task, metrics=tuple(audit.metrics(metric)), analyses=analyses, words=words)
    return task


_WITH_AN_AUDIT = (
    "The mean grade is the judge's, corrected by prediction-powered inference. Its interval allows for the "
    "judge's errors, provided that the audited items were drawn at random and that the audit itself is right."
)


def no_outcome(context: RunContext, summaries: Summaries) -> Question[Measure]:
    """There is no mean outcome apart from the grades."""
    return without_a_pass(Measure(reason="graded items have no outcome"))


def shortfall(best: float, view: View) -> Array:
    """How far each grade is from the best one that any item got."""
    return np.asarray(np.abs(best - view.score))


# --- When two runs' mean grades cannot be compared. No outcome vouches for the scale.

_USUAL_TOPS = (1, 5, 10, 100)


def rescaled(now: Result, then: Result) -> str | None:
    """The highest grade belongs to another of the usual scales, and the rest have moved with it."""
    small, large = sorted((now, then), key=lambda run: run.data.grade_range[1])
    low_top, high_top = (run.data.grade_range[1] for run in (small, large))
    low_mean, high_mean = (run.models[0].metrics["mean_grade"].value or 0 for run in (small, large))
    is_another = bisect_left(_USUAL_TOPS, low_top) != bisect_left(_USUAL_TOPS, high_top)
    # A worse model can keep the mean where it was. On a short scale no one wild grade widens the spread.
    is_wider = high_top <= 10 and _spread(large) >= 1.5 * _spread(small) > 0
    have_moved = high_mean >= 1.5 * low_mean or is_wider
    if high_top > 0 and high_top >= (1.8 if is_another else 5) * low_top and have_moved:
        return f"the grades run up to {now.data.grade_range[1]:g}, against {then.data.grade_range[1]:g}"
    return None


def _spread(run: Result) -> float:
    return (run.models[0].metrics["mean_grade"].se or 0) * math.sqrt(run.data.effective_rows)


def score_ends(now: Result, then: Result) -> tuple[float, float]:
    """The best grade of either run, and in place of a baseline, the middle of their scale."""
    grades = [*now.data.grade_range, *then.data.grade_range]
    best = min(grades) if "low_is_positive" in now.run.options else max(grades)
    return best, (min(grades) + max(grades)) / 2


def incomparable(now: Result, then: Result) -> str | None:
    """Grades on another scale, or on one that runs the other way."""
    if now.run.options.get("low_is_positive") != then.run.options.get("low_is_positive"):
        return "the earlier run's grades ran the other way"
    if ("audit" in now.run.options) != ("audit" in then.run.options):
        return "only one of the two runs is corrected by an audit"
    return rescaled(now, then)


def differences(now: Result, then: Result) -> Iterator[str]:
    """Blanks that are left out flatter a run beside one that counts them."""
    if now.run.options.get("absent_outcome") != then.run.options.get("absent_outcome"):
        yield "it counted blank grades differently"


# --- What the grades add up to, for the first screen.

_STANDINGS = {
    "better": "which beats",
    "worse": "which is worse than",
    "unclear": "which is not shown to beat",
}


def _are_passes(page: Page) -> bool:
    metric = page.task.metric("mean_grade")
    return metric.needs == "decisions" and metric.sign > 0


def _show(page: Page) -> Show:
    return percent if _are_passes(page) else page.task.metric("mean_grade").show


def scale(page: Page) -> str:
    """Describe the scale of the grades, for the line under the title."""
    lowest, highest = page.data.grade_range
    if _are_passes(page):
        return "pass or fail"
    return f"grades from {round(lowest, 3):,g} to {round(highest, 3):,g}"


def conclusion(page: Page, model: ModelResult) -> str:
    """A system's grade in a sentence."""
    mean, show = model.metrics["mean_grade"], _show(page)
    subject = page.subject(model) if page.several else "The system"
    if mean.value is None:
        return f"{subject} cannot be judged, because {mean.reason}."
    said = f"{subject} has a mean grade of {show(mean.value)}"
    if _are_passes(page):
        said = f"{subject} passes {show(mean.value)} of the {page.task.words.units}"
    if mean.low is not None:
        said += f" ({between(mean.low, mean.high, show)})"
    if mean.verdict:
        said += f", {_STANDINGS[mean.verdict]} the baseline of {show(mean.baseline)}"
    return f"{said}."


def showing(page: Page, model: ModelResult) -> Showing:
    """Its pass rate or its mean grade."""
    show, mean = rough_percent if _are_passes(page) else _show(page), model.metrics["mean_grade"]
    said = f"It passes {show(mean.value)} of the {page.task.words.units}"
    said = said if _are_passes(page) else f"Its mean grade is {show(mean.value)}"
    if "audit" in page.options:
        said += ", once the audit has corrected the judge"
    if mean.low is not None:
        said += f". On others like them, expect {between(mean.low, mean.high, show)}"
    return Showing(f"{said}.", page.task.metric("mean_grade").name, page.bars("mean_grade", "To beat"), show)


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """How well does it do, and is that enough?"""
    mean, show = model.metrics["mean_grade"], _show(page)
    question = "How often does it pass?" if _are_passes(page) else "What is its mean grade?"
    yield description(question, show(mean.value), _on_such_items(mean, show))
    if mean.baseline is not None:
        yield answer_by(page, model, "mean_grade", "Does it beat the baseline?")
    for k in page.options.get("k", ()):
        chance = model.metrics[f"pass_at_{k}"]
        question = f"How often does an item pass within {counted(k, 'attempt')}?"
        yield description(question, percent(chance.value), _on_such_items(chance, percent))


def _on_such_items(measure: Measure, show: Show) -> str:
    if measure.low is None:
        return sentence(str(measure.reason))
    return f"{between(measure.low, measure.high, show)} on items like these"


# --- The section "Grades".


def build_section(page: Page) -> Section:
    """Each system's mean grade."""
    note = "The baseline is the grade that --baseline gives."
    if "baseline" not in page.options:
        note = "There is no baseline. Give a grade to beat, such as that of guessing, with --baseline."
    blocks: list[Block] = [measure_table(page, "Grades", available(page, page.task.metrics), note)]
    blocks += undefined_metrics(page, page.task.metrics)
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
    options=("grade", "baseline", "low_is_positive", "count", "model_column", "k", "audit", "absent_outcome"),
    implied_by=("grade", "audit"),
    layout=OwnLayout(read, advice=advice),
    suit=suit,
    metrics=(MEAN_GRADE,),
    headlines=("mean_grade",),
    baseline_is_a_rival=True,
    histograms=lambda context, in_detail: [],
    baselines=lambda context, outcome: without_a_pass({}),  # nothing can be guessed without outcomes
    mean_outcome=MeanOutcome(
        noun="outcome", subject="outcome", show=amount, measure=no_outcome, residuals=(score,)
    ),
    rescaled=rescaled,
    incomparable=incomparable,
    differences=differences,
    score_ends=score_ends,
    row_loss=lambda _: RowLoss("shortfall", partial(shortfall, 1.0)),
    analyses=(Analysis(name="metrics", checks=(headline_skill,), answers=answers, section=build_section),),
    leaves_out=NO_SCORE_TO_FOLLOW,
    subgroups=Subgroups(
        shown=(), skill="mean grade", decay="The grades got worse", slice_tests=contrasts.against_both
    ),
    outcome_phrase=scale,
    showing=showing,
    words=TaskWords(
        purpose="answer items like these",
        skill="It beats the grade to beat",
        intervals=(
            "A pass rate has Wilson's interval, and a mean of other grades has Hall's correction for skew. "
            "Any error of the grader itself is not in them."
        ),
        baseline="the baseline",
        unit="item",
        units="items",
    ),
)
