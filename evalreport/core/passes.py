"""How several questions share the passes over the rows."""

from collections.abc import Callable, Generator, Sequence
from functools import partial
from typing import Any, TypeVar

from evalreport.core.context import RunContext
from evalreport.engines import Job
from evalreport.stats.merging import in_parallel, total
from evalreport.stats.rows import Rows, View

T = TypeVar("T")
U = TypeVar("U")

# Like an engine's job, but its functions take a view of the rows for each model.
Ask = Callable[[list[View]], Any]
Question = Generator[Ask, Any, T]


def then(question: Question[T], finish: Callable[[T], U]) -> Question[U]:
    """The same question, with something more made of its answer."""
    answer = yield from question
    return finish(answer)


def together(context: RunContext, questions: Sequence[Question[T]]) -> Job[list[T]]:
    """Answer all the questions, in as many passes as the most demanding one needs."""
    answers: dict[int, T] = {}
    summaries: dict[int, Any] = dict.fromkeys(range(len(questions)))  # sending None starts a generator
    while True:
        asked: dict[int, Ask] = {}
        for number, summary in summaries.items():
            try:
                asked[number] = questions[number].send(summary)
            except StopIteration as done:
                answers[number] = done.value
        if not asked:
            return [answers[number] for number in range(len(questions))]
        summaries = yield partial(_summarise, context, asked)


def _summarise(context: RunContext, asked: dict[int, Ask], rows: Rows) -> dict[int, Any]:
    def summarise(some: Rows) -> dict[int, Any]:
        views = context.views(some)
        return {number: ask(views) for number, ask in asked.items()}

    # Sums by cluster are large, so merging many of them would cost more than chunks save.
    if rows.cluster is not None:
        return summarise(rows)
    return total(in_parallel(summarise, rows.chunks()))
