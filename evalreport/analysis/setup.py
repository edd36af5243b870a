"""What every analysis needs to know, and how several of them share one pass over the rows."""

from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar

from evalreport.engines import Job, SummaryBudget
from evalreport.options import Options
from evalreport.stats.merging import in_parallel, total
from evalreport.stats.noise import GroupMeans
from evalreport.stats.rows import Array, Model, Rows, Task, View

K = TypeVar("K")
T = TypeVar("T")

# Like a job, but it asks once, and its function takes a view for each model.
Question = Generator[Callable[[list[View]], Any], Any, T]


@dataclass(frozen=True)
class Setup:
    task: Task
    classes: list[str]
    models: list[Model]
    thresholds: list[tuple[float, ...]]  # for each model
    options: Options
    budget: SummaryBudget = field(default_factory=SummaryBudget)

    @property
    def level(self) -> float:
        return self.options.level

    @property
    def alpha(self) -> float:
        return 1 - self.options.level

    def views(self, rows: Rows) -> list[View]:
        return [View(rows, *pair) for pair in zip(self.models, rows.outputs, strict=True)]

    def means(
        self, group: Array, values: Array, rows: Rows, groups: int, with_skew: bool = False
    ) -> GroupMeans:
        return GroupMeans.of(group, values, rows, groups, self.budget.cluster_sums, with_skew)


def in_chunks(summarise: Callable[[Rows], T], rows: Rows) -> T:
    # Sums by cluster are large, so merging many of them would cost more than chunks save.
    return summarise(rows) if rows.cluster is not None else total(in_parallel(summarise, rows.chunks()))


def together(setup: Setup, questions: Mapping[K, Question[Any]]) -> Job[dict[K, Any]]:
    """Answer all the questions in one pass."""
    asked = {key: next(question) for key, question in questions.items()}

    def summarise(rows: Rows) -> dict[K, Any]:
        views = setup.views(rows)
        return {key: ask(views) for key, ask in asked.items()}

    summaries, answers = (yield partial(in_chunks, summarise)), {}
    for key, question in questions.items():
        try:
            question.send(summaries[key])
        except StopIteration as done:
            answers[key] = done.value
    return answers
