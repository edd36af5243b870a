"""What the errors add up to, for the first screen and the section's lead."""

from collections.abc import Iterator

from evalreport.common.wording import amount, percent
from evalreport.core.page import Page
from evalreport.core.phrases import answer_from, description
from evalreport.result import Answer, ModelResult
from evalreport.tasks.regression.findings import aims_at
from evalreport.tasks.regression.metrics import RMSE

_AGAINST_A_CONSTANT = {"worse": "which is worse than", "unclear": "which is not shown to beat"}


def within(model: ModelResult, share: float) -> str:
    """The distance within which this share of the predictions lies."""
    return amount(next(quantile.within for quantile in model.error_quantiles if quantile.share == share))


def conclusion(page: Page, model: ModelResult) -> str:
    """The sentence that opens the report."""
    mae, rival = model.metrics["mae"], page.task.words.baseline
    has_column = isinstance(page.options.get("baseline"), str)
    said = f"{page.subject(model)} misses by {amount(mae.value)} on average"
    if aims_at(model) is RMSE:
        rmse = model.metrics["rmse"]
        own, baseline = RMSE.show_apart(rmse.value, rmse.baseline)
        rival = rival if has_column else "a constant"
        return (
            f"{page.subject(model)} predicts the mean better than {rival} does: "
            f"RMSE {own} against {baseline}. "
            f"For the typical row, {rival} is closer."
        )
    if mae.verdict == "better" and mae.baseline:
        said += f", {percent(1 - (mae.value or 0) / mae.baseline)} less than"
        if mae.hindsight_verdict in ("worse", "unclear"):
            rival = rival if has_column else "the training mean"
            return f"{said} {rival} does, but it does not beat this file's own median."
        return f"{said} {rival}."
    judged = _AGAINST_A_CONSTANT.get(str(mae.verdict), "on too little evidence to compare with")
    return f"{said}, {judged} {rival} ({amount(mae.baseline)})."


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Does it beat a constant, also on large misses, and how far off is it?"""
    questions = {
        "mae": f"Does it beat {page.task.words.baseline}?",
        "rmse": "Does it win when large misses count more?",
    }
    if aims_at(model) is RMSE:
        yield Answer(questions["mae"], "Only as a mean", "mixed", page.evidence("mae", model))
    else:
        yield answer_from(questions["mae"], model.metrics["mae"], page.evidence("mae", model))
    yield answer_from(questions["rmse"], model.metrics["rmse"], page.evidence("rmse", model))
    evidence = f"Half are within {within(model, 0.5)}, and 99% within {within(model, 0.99)}"
    yield description(
        "How far off are its predictions?", f"90% within {within(model, 0.9)}", evidence, chart="residuals"
    )


def lead(page: Page, model: ModelResult) -> str:
    """How far off it is, as a sentence."""
    return page.about(model, f"90% of predictions are within {within(model, 0.9)} of the outcome.")
