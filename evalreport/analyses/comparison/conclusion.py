"""A challenger's standing against the reference, in a sentence or two."""

from evalreport.analyses.comparison.differences import main_differences
from evalreport.common.wording import named, series
from evalreport.core.page import Page
from evalreport.result import Difference, ModelResult


def against_the_reference(page: Page, model: ModelResult) -> list[Difference]:
    """A challenger's main differences, without those that only restate another."""
    differences = main_differences(page, page.result.comparisons, model)
    return [found for found in differences if not page.task.metric(found.metric).judged_as]


def conclusion(page: Page, model: ModelResult) -> str:
    """The verdict on the headline metric, and any other metric that disagrees with it."""
    own = against_the_reference(page, model)
    main = next((found for found in own if found.metric == page.headline(model).key), own[0])
    metric, challenger, reference = page.task.metric(main.metric), named(model.name), named(main.reference)
    if not any(found.difference for found in own):
        return f"{challenger} scores exactly as {reference} does."
    value, reference_value = metric.show_apart(model.metrics[metric.key].value, main.reference_value, most=4)
    numbers = f"{metric.inline} {value} against {reference_value}"
    if main.verdict in ("better", "worse"):
        said = f"{challenger} is {main.verdict} than {reference}: {numbers}."
    else:
        said = f"We cannot tell yet whether {challenger} is better than {reference}: {numbers}."
    if metric.needs != "decisions":
        # A difference at one threshold is too narrow a ground to qualify a verdict on the scores.
        own = [found for found in own if page.task.metric(found.metric).needs != "decisions"]
    for verdict in ("better", "worse"):
        others = [page.task.metric(found.metric).inline for found in own if found.verdict == verdict]
        if others and verdict != main.verdict:
            said += f" It is {verdict} on {series(others, 3)}."
    return said
