"""Looking tasks, metrics and analyses up, and checking what a user asked for against them."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from evalreport import storage
from evalreport.analyses import SHARED
from evalreport.common.errors import InputError, quoted
from evalreport.core.analysis import Analysis
from evalreport.core.page import Page
from evalreport.core.task import Task
from evalreport.options import Options, flag
from evalreport.result import Answer, Result
from evalreport.tasks import TASKS

BY_NAME = {task.name: task for task in TASKS}
METRICS = {metric.key: metric for task in TASKS for metric in task.metrics}


def analyses_of(task: Task) -> tuple[Analysis, ...]:
    """In the order in which they conclude, answer and stand in the report."""
    return *task.analyses, *SHARED


def analyses_for(result: Result) -> Iterator[Analysis]:
    """Those that apply to this result."""
    return (analysis for analysis in analyses_of(BY_NAME[result.task]) if analysis.applies(result))


def page_of(result: Result, template: str | None = None) -> Page:
    """The result as the analyses tell it."""
    return Page(result, BY_NAME[result.task], template, METRICS)


def answers_of(result: Result) -> tuple[Answer, ...]:
    """Every model's rows of the first screen."""
    page, answers = page_of(result), []
    for model in result.models:
        for analysis in analyses_for(result):
            if analysis.answers:
                answers += [replace(answer, model=model.name) for answer in analysis.answers(page, model)]
    return tuple(answers)


def declared_task(options: Options) -> Task | None:
    """The task that --task names."""
    if options.task is None:
        return None
    if options.task not in BY_NAME:
        raise InputError(f"--task takes one of {', '.join(map(repr, BY_NAME))}, not {quoted(options.task)}.")
    check_options(BY_NAME[options.task], options, "from --task")
    return BY_NAME[options.task]


def tasks_that_take(option: str) -> list[str]:
    """Empty for an option that every task takes."""
    return [task.name for task in TASKS if option in task.options]


def check_options(task: Task, options: Options, why: str) -> None:
    """Refuse options that belong to other tasks. `why` says how the task was decided."""
    for name in options.given():
        takers = tasks_that_take(name)
        if takers and task.name not in takers:
            raise InputError(
                f"{flag(name)} applies to {' and '.join(takers)} tasks, and this one is {task.name} ({why}). "
                f"Remove {flag(name)}, or correct the task with --task."
            )


def load_result(path: str | Path) -> Result:
    """A stored result that has everything which its task needs."""
    result = storage.read(path)
    if result.task not in BY_NAME:
        raise storage.damaged(path, f"there is no task {quoted(result.task)}")
    has_rows = (result.data.rows and result.data.weight) or result.data.rows_pending
    if not (result.models and has_rows and 0.5 <= result.run.level < 1):
        raise storage.damaged(path, "it lacks models, rows or a level")
    task = BY_NAME[result.task]
    for model in result.models:
        if not (set(task.headlines) <= set(model.metrics) and task.is_whole(model)):
            raise storage.damaged(path, f"the model {model.name!r} lacks metrics or tables")
    return result
