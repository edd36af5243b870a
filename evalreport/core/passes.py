"""How several questions share the passes over the rows."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from evalreport.engines import Job, Summarise
from evalreport.stats.merging import in_parallel, total
from evalreport.stats.rows import Array, Rows, View

T = TypeVar("T")
U = TypeVar("U")
V = TypeVar("V")

# Like an engine's job, but its functions take a view of the rows for each model.
Ask = Callable[[list[View]], Any]
Question = Generator[Ask, Any, T]
Completion = Callable[[Rows], Rows]
ViewsOf = Callable[[Rows], list[View]]


def then(question: Question[T], finish: Callable[[T], U]) -> Question[U]:
    """The same question, with something more made of its answer."""
    answer = yield from question
    return finish(answer)


def one_pass(summarise: Callable[[U], T]) -> Generator[Callable[[U], T], Any, T]:
    """Make a job or a question that needs nothing but the sum of one summary."""
    summed: T = yield summarise
    return summed


def _restated(steps: Generator[U, Any, T], restate: Callable[[U], V]) -> Generator[V, Any, T]:
    """The same steps, with each function that they yield passed through `restate`."""
    summary = None  # sending None starts a generator
    while True:
        try:
            asked = steps.send(summary)
        except StopIteration as done:
            answer: T = done.value
            return answer
        summary = yield restate(asked)


def on_completed(complete: Completion, job: Job[T]) -> Job[T]:
    """The same job, on the rows as `complete` makes them."""
    return _restated(job, lambda summarise: lambda rows: summarise(complete(rows)))


def as_they_are(rows: Rows) -> Rows:
    """The completion of rows that lack nothing."""
    return rows


def among(chosen: Callable[[list[View]], Array], job: Job[T]) -> Question[T]:
    """A job on just the chosen rows, of which there must be some."""
    return _restated(job, lambda summarise: partial(_of_the_chosen, chosen, summarise))


def _of_the_chosen(chosen: Callable[[list[View]], Array], summarise: Summarise, views: list[View]) -> Any:
    rows = views[0].rows.take(chosen(views))
    return summarise(replace(rows, mark=None)) if len(rows) else None


def side_by_side(questions: Sequence[Question[T]]) -> Question[list[T]]:
    """Several questions as one, in as many passes as the most demanding one needs."""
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
        summaries = yield partial(_ask_each, asked)


def _ask_each(asked: dict[int, Ask], views: list[View]) -> dict[int, Any]:
    return {number: ask(views) for number, ask in asked.items()}


def together(views_of: ViewsOf, questions: Sequence[Question[T]]) -> Job[list[T]]:
    """The job that answers all the questions."""
    return _restated(side_by_side(questions), lambda ask: partial(_summarise, views_of, ask))


def _summarise(views_of: ViewsOf, ask: Ask, rows: Rows) -> Any:
    # Sums by cluster are large, so merging many of them would cost more than chunks save.
    if rows.cluster is not None:
        return ask(views_of(rows))
    return total(in_parallel(lambda some: ask(views_of(some)), rows.chunks()))
