"""What the classes add up to, for the first screen and the section's sentences."""

from collections.abc import Iterator

from evalreport.common.wording import counted, decimal, named, percent, series
from evalreport.core.page import Page
from evalreport.core.phrases import answer_from, description
from evalreport.result import Answer, ClassScores, Confused, ModelResult

AVERAGES_DISAGREE_BY = 0.03
_STANDINGS = {
    "better": "tells the classes apart better than chance",
    "worse": "tells the classes apart worse than chance",
    "unclear": "is not shown to tell the classes apart",
    None: "has too few rows in some class for a full verdict",
}


def worst_first(model: ModelResult) -> list[ClassScores]:
    """The classes that occur, by their F1."""
    return sorted((row for row in model.classes if row.support), key=lambda row: (row.f1 or 0, -row.support))


def mistakes(model: ModelResult) -> list[Confused]:
    """The wrong cells of the confusion matrix, the most frequent first."""
    wrong = [cell for cell in model.confusion if cell.actual != cell.predicted]
    return sorted(wrong, key=lambda cell: -cell.rows)


def conclusion(page: Page, model: ModelResult) -> str:
    """The sentence that opens the report."""
    standing, accuracy = (
        _STANDINGS[model.metrics[page.headline(model).key].verdict],
        model.metrics["accuracy"],
    )
    return (
        f"{page.subject(model)} {standing}. It is right on {percent(accuracy.value)} of rows, "
        f"where the most common class alone gets {percent(accuracy.baseline)}."
    )


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    """Does it tell the classes apart, is it right more often than a guess, and which class is hardest?"""
    key = page.headline(model).key
    evidence = page.evidence(key, model, "chance")
    yield answer_from("Does it tell the classes apart?", model.metrics[key], evidence)
    evidence = page.evidence("accuracy", model, "majority class")
    yield answer_from("Is it right more often than a guess?", model.metrics["accuracy"], evidence)
    if not mistakes(model):
        yield description("Which class is hardest?", "None", "Every row is right")
        return
    worst = worst_first(model)[0]
    evidence = (
        f"Finds {percent(worst.recall)} of its {counted(worst.support, 'row')}; F1 {decimal(worst.f1)}, "
        f"against a mean of {decimal(model.metrics['f1_macro'].value)}"
    )
    yield description("Which class is hardest?", named(worst.name), evidence)


def lead(page: Page, model: ModelResult) -> str:
    """The most common mistake."""
    wrong = mistakes(model)
    if not wrong:
        return page.about(model, "Every row is classified correctly.")
    first, share = wrong[0], wrong[0].rows / sum(cell.rows for cell in wrong)
    said = (
        f"The most common mistake is taking {named(first.actual)} for {named(first.predicted)}: "
        f"{percent(share)} of all errors."
    )
    return page.about(model, said)


def why_averages_disagree(page: Page, model: ModelResult) -> str | None:
    """The classes behind a gap between macro and micro F1, if there is one."""
    macro, micro = model.metrics["f1_macro"].value or 0, model.metrics["f1_micro"].value or 0
    if abs(macro - micro) < AVERAGES_DISAGREE_BY:
        return None
    seen, pulls = [row for row in model.classes if row.f1 is not None], {}
    for row in seen:
        # Micro F1 weighs a class by its actual and predicted rows, so these parts sum to the whole gap.
        extra_weight = 1 / len(seen) - (row.support + row.predicted) / (2 * page.data.weight)
        pulls[row.name] = ((row.f1 or 0) - micro) * extra_weight / (macro - micro)
    strongest_first = sorted(pulls, key=lambda name: -pulls[name])
    by_name = {row.name: row for row in seen}
    causes = [
        _cause(page, by_name[name]) for name in strongest_first if pulls[name] >= max(pulls.values()) / 3
    ]
    return (
        f"The averages disagree (macro F1 {decimal(macro)}, "
        f"micro {decimal(micro)}) because macro counts each "
        f"class equally, and micro each row. "
        f"The gap comes mostly from {series(causes)}."
    )


def _cause(page: Page, row: ClassScores) -> str:
    return (
        f"{named(row.name)} (F1 {decimal(row.f1)} on {percent(row.support / page.data.weight)} of the rows)"
    )
