"""The ways of asking, judging and answering that tasks of any kind share. It is no task itself."""

from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from evalreport.analyses.baseline import lacks_skill_on
from evalreport.core.analysis import Update
from evalreport.core.inference import Mover, holm
from evalreport.core.page import Page, answer_from
from evalreport.core.passes import Question
from evalreport.core.task import Measured, ModelScope, RunContext
from evalreport.result import Answer, Finding, Measure, ModelResult

T = TypeVar("T")


def asking(
    question: Callable[[ModelScope], Question[Update]], given: str = ""
) -> Callable[[ModelScope, ModelResult], Iterator[Question[Update]]]:
    """The `ask` of an analysis that has one question. It may need an option to be `given`."""

    def ask(scope: ModelScope, model: ModelResult) -> Iterator[Question[Update]]:
        if not given or getattr(scope.context.options, given):
            yield question(scope)

    return ask


def without_a_pass(answer: T) -> Generator[Any, Any, T]:
    """A job or a question that has its answer already."""
    yield from ()
    return answer


def with_losses_corrected(
    context: RunContext, measures: Sequence[Measure], gaps: Sequence[Mover | None]
) -> Iterator[Measure]:
    """Among many measures some lose to their baselines by luck, so a loss must survive Holm's correction."""
    are_clear = holm([gap.p_value if gap else 1.0 for gap in gaps], context.finding_alpha)
    for measure, is_clear in zip(measures, are_clear, strict=True):
        yield replace(measure, verdict="unclear") if measure.verdict == "worse" and not is_clear else measure


def headline_skill(context: RunContext, overall: Measured, model: ModelResult) -> Iterator[Finding]:
    """Report a model that is not shown to beat the baseline on its task's own headline."""
    return lacks_skill_on(context.task.own_headline(model.metrics), context, overall, model)


def answer_by(page: Page, model: ModelResult, key: str, question: str, rival: str = "baseline") -> Answer:
    """Answer a question by one metric's verdict against its baseline, which goes by the name `rival`."""
    return answer_from(question, model.metrics[key], page.evidence(key, model, rival))
