"""Looking tasks, metrics and analyses up, and checking what a user asked for against them."""

from collections.abc import Iterator
from dataclasses import replace

from evalreport import storage
from evalreport.analyses import SHARED
from evalreport.common.errors import InputError, quoted
from evalreport.common.stores import Location
from evalreport.common.wording import series
from evalreport.core.analysis import Analysis, Loaders, ReviewedTask
from evalreport.core.own_functions import with_own
from evalreport.core.page import Page
from evalreport.core.task import Setup
from evalreport.options import Options, flag
from evalreport.reading.layouts import OwnLayout, Tables
from evalreport.result import Answer, ModelResult, Recommendation, Result, failed_checks
from evalreport.review import naming
from evalreport.review.migration import migrated
from evalreport.review.recommendation import recommend
from evalreport.tasks import TASKS

BY_NAME = {task.name: task for task in TASKS}
METRICS = {metric.key: metric for task in reversed(TASKS) for metric in task.metrics}


def suited(task: ReviewedTask, setup: Setup, rank_by: str | None = None) -> ReviewedTask:
    """The task as one run has it. The metric of --rank-by stands in every table."""
    task = task.suit(task, setup)
    metrics = [
        replace(metric, in_main_table=True, in_comparisons=True) if metric.key == rank_by else metric
        for metric in task.metrics
    ]
    return replace(task, metrics=tuple(metrics), rank_by=rank_by)


def task_of(result: Result) -> ReviewedTask:
    """The task as this result's run had it, without the metrics that came with a later release."""
    data, options = result.data, result.run.options
    kinds = [model.score_kind for model in result.models]
    setup = Setup(options, len(data.classes), kinds, data.grade_range, data.amounts)
    task = suited(BY_NAME[result.task], setup, result.headline if "rank_by" in options else None)
    metrics = with_own(task.metrics, result.own_metrics)
    return replace(task, metrics=tuple(each for each in metrics if each.key in result.models[0].metrics))


def possible_metrics(options: Options) -> list[str]:
    """The keys that some task has, by default or with these options."""
    tasks = [suited(task, Setup(options.given())) for task in TASKS]
    return list(dict.fromkeys([*(metric.key for task in tasks for metric in task.metrics), *METRICS]))


def analyses_of(task: ReviewedTask) -> tuple[Analysis, ...]:
    """In the order in which they conclude, answer and stand in the report."""
    return *task.analyses, *(analysis for analysis in SHARED if analysis.name not in task.leaves_out)


def analyses_for(result: Result) -> Iterator[Analysis]:
    """Those that apply to this result."""
    for analysis in analyses_of(task_of(result)):
        if analysis.applies(result) and (result.data.rows or not analysis.needs_outcomes):
            yield analysis


def page_of(result: Result, template: str | None = None) -> Page:
    """The result as the analyses tell it."""
    task = task_of(result)
    known_metrics = METRICS | {metric.key: metric for metric in task.metrics}
    return Page(result, task, template, known_metrics, task.guide_readings)


def answers_of(result: Result) -> tuple[Answer, ...]:
    """Every model's rows of the first screen."""
    page, answers = page_of(result), []
    for model in result.models:
        for analysis in analyses_for(result):
            if analysis.answers:
                own = analysis.answers(page, model)
                answers += [replace(answer, model=model.name, section=analysis.name) for answer in own]
    if failed_checks(result):  # good news from bad data is no good news
        answers = [replace(answer, tone="unknown") if answer.tone == "good" else answer for answer in answers]
    return tuple(answers)


def shown_page(result: Result, template: str | None = None) -> Page:
    """The page of a result under the team's names, with any long one shortened."""
    return page_of(naming.abridged(naming.renamed(result)), template)


def with_recommendation(result: Result) -> Result:
    """The recommendation's words are the team's, and its model has the file's name."""
    page = page_of(naming.renamed(result))
    found, in_our_words = recommend(page), naming.Vocabulary(result, page.task.words)
    model = result.models[[model.name for model in page.result.models].index(found.model)]
    worded = Recommendation(found.stance, model.name, in_our_words(found.text), in_our_words(found.why))
    return replace(result, recommendation=worded)


def declared_task(options: Options) -> ReviewedTask | None:
    """The task that --task names, or that another option implies."""
    if options.task is None:
        for task in TASKS:
            if implying := [name for name in task.implied_by if getattr(options, name)]:
                check_options(task, options, f"from {flag(implying[0])}")
                return task
        return None
    if options.task not in BY_NAME:
        raise InputError(f"--task takes one of {', '.join(map(repr, BY_NAME))}, not {quoted(options.task)}.")
    check_options(BY_NAME[options.task], options, "from --task")
    return BY_NAME[options.task]


def claiming_task(tables: Tables, options: Options) -> ReviewedTask | None:
    """The task whose own layout the tables have beyond doubt."""
    for task in TASKS:
        if isinstance(task.layout, OwnLayout) and task.layout.claims(tables, options):
            check_options(task, options, "going by the table's layout")
            return task
    return None


def tasks_that_take(option: str) -> list[str]:
    """Empty for an option that every task takes."""
    return [task.name for task in TASKS if option in task.options]


def check_options(task: ReviewedTask, options: Options, why: str) -> None:
    """Refuse options that belong to other tasks. `why` says how the task was decided."""
    for name in options.given():
        takers = tasks_that_take(name)
        if takers and task.name not in takers:
            raise InputError(
                f"{flag(name)} applies to {series(takers, most=len(TASKS))} tasks, and this one is "
                f"{task.name} ({why}). Remove {flag(name)}, or correct the task with --task."
            )


def load_result(path: str | Location, text: str | None = None) -> Result:
    """A stored result that has everything which its task needs, in the shape that results have today."""
    result = _checked(storage.read(path, text), path)
    for model in result.models:
        if result.data.rows and not task_of(result).is_whole(model):
            raise _lacking(model, path)
    try:
        result = migrated(result)
        result = replace(result, answers=result.answers or answers_of(result))
        return result if result.recommendation else with_recommendation(result)
    except (LookupError, RuntimeError, ValueError):
        raise storage.damaged(path, "its tables do not fit together") from None


def load_outline(path: Location) -> Result:
    """The same without its tables, which a long history would take too long to read."""
    return _checked(storage.read_outline(path), path)


def _checked(result: Result, path: str | Location) -> Result:
    if result.task not in BY_NAME:
        raise storage.damaged(path, f"there is no task {quoted(result.task)}")
    data = result.data
    has_rows = data.weight if data.rows else data.rows_pending
    if not (result.models and has_rows and 0.5 <= result.run.level < 1):
        raise storage.damaged(path, "it lacks models, rows or a level")
    task = task_of(result)
    headlines = {*task.headlines, *filter(None, [task.rank_by, task.subgroups.followed])}
    for model in result.models:
        if not headlines <= set(model.metrics):
            raise _lacking(model, path)
    return result


def _lacking(model: ModelResult, path: str | Location) -> InputError:
    return storage.damaged(path, f"the model {model.name!r} lacks metrics or tables")


LOADERS = Loaders(load_outline, load_result)
