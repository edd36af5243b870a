"""What the errors add up to, for the first screen and the section's lead."""

from collections.abc import Iterator

from evalreport.common.wording import amount, percent
from evalreport.core.page import Page
from evalreport.core.phrases import answer_from, description
from evalreport.result import Answer, ModelResult

_AGAINST_A_CONSTANT = {"worse": "which is worse than", "unclear": "which is not shown to beat"}


def within(model: ModelResult, share: float) -> str:
    """The distance within which this share of the predictions lies."""
    return amount(next(quantile.within for quantile in model.error_quantiles if quantile.share == share))


def conclusion(page: Page, model: ModelResult) -> str:
    """The sentence that opens the report."""
    mae = model.metrics["mae"]
    said = f"{page.subject(model)} misses by {amount(mae.value)} on average"
    if mae.verdict == "better" and mae.baseline:
        said += f", {percent(1 - (mae.value or 0) / mae.baseline)} less than"
        if mae.hindsight_verdict in ("worse", "unclear"):
            return f"{said} the training mean does, but it does not beat this file's own median."
        return f"{said} a constant guess."
    judged = _AGAINST_A_CONSTANT.get(str(mae.verdict), "on too little evidence to compare with")
    return f"{said}, {judged} a constant guess ({amount(mae.baseline)})."


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Does it beat a constant, also on large misses, and how far off is it?"""
    questions = {"mae": "Does it beat a constant guess?", "rmse": "Also when large misses count more?"}
    for key, question in questions.items():
        yield answer_from(question, model.metrics[key].verdict, page.evidence(key, model))
    evidence = f"Half are within {within(model, 0.5)}, and 99% within {within(model, 0.99)}"
    yield description("How far off are its predictions?", f"90% within {within(model, 0.9)}", evidence)


def lead(page: Page, model: ModelResult) -> str:
    """How far off it is, as a sentence."""
    return page.about(model, f"90% of predictions are within {within(model, 0.9)} of the outcome.")
