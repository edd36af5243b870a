"""What the changes add up to, for the first screen and the section's lead."""

from collections.abc import Iterator

from evalreport.common.wording import sentence
from evalreport.core.page import Page
from evalreport.core.phrases import description
from evalreport.result import Answer, Difference, ModelResult

QUESTION = "Has it changed since the previous run?"


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Has it changed since the previous run?"""
    if not page.result.changes:
        return
    verdict, evidence = _main_change(page, model).verdict, _movement(page, model)
    if verdict == "better":
        yield Answer(QUESTION, "Better", "good", evidence)
    elif verdict == "worse":
        yield Answer(QUESTION, "Worse", "bad", evidence)
    elif verdict == "unclear":
        yield description(QUESTION, "Within noise", evidence)
    else:
        yield Answer(QUESTION, "Cannot tell", "unknown", evidence)


def lead(page: Page, model: ModelResult) -> str:
    """The same conclusion as a sentence."""
    verdict, said = _main_change(page, model).verdict, _movement(page, model)
    if verdict == "unclear":
        said += ", which is within noise"
    elif verdict:
        said += f", which is {verdict} beyond noise"
    return page.about(model, f"{said}.")


def _main_change(page: Page, model: ModelResult) -> Difference:
    wanted = (model.name, page.headline(model).key)
    return next(change for change in page.result.changes if (change.model, change.metric) == wanted)


def _movement(page: Page, model: ModelResult) -> str:
    change, metric = _main_change(page, model), page.headline(model)
    if change.difference is None:
        return sentence(str(change.reason))
    before, now = metric.show_apart(change.reference_value, model.metrics[metric.key].value, most=3)
    return f"{metric.name} went from {before} to {now}"
