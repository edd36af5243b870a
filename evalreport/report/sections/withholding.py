"""What a multiclass model gains by answering only when it is confident."""

from collections.abc import Iterator

from evalreport.common.wording import count, decimal, percent, plain
from evalreport.report.document import Axis, Chart, Figures, Section, Series
from evalreport.report.page import Answer, Page
from evalreport.result import ModelResult


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    if page.task == "multiclass" and model.thresholds:
        row = model.thresholds[0]
        evidence = (
            f"{percent(row.accuracy)} of those are right; {percent(model.metrics['accuracy'].value)} of all"
        )
        question = f"What if it answers only above {plain(row.threshold)} confidence?"
        yield Answer(
            question,
            f"Answers {percent(row.flagged_share)}",
            evidence if row.flagged_share else "No answer is that confident",
        )


def _lead(page: Page, model: ModelResult) -> str:
    row, subject = model.thresholds[0], page.subject(model)
    if not row.flagged_share:
        return f"{subject} is never more than {plain(row.threshold)} confident."
    return (
        f"{subject} is over {plain(row.threshold)} confident on {percent(row.flagged_share)} of rows, "
        f"and right on {percent(row.accuracy)} of those."
    )


def build(page: Page) -> Section | None:
    if page.task != "multiclass":
        return None
    title, models = "Withholding unsure answers", [model for model in page.models if model.thresholds]
    if not models:
        return Section(
            "thresholds", title, "This needs a confidence or probabilities, and the input has neither."
        )
    table = page.by_model(
        "Answers kept above each confidence",
        ["Confidence over", "Share kept", "Accuracy", "Right", "Wrong"],
        "lnnnn",
        lambda model: (
            [plain(t.threshold), decimal(t.flagged_share), decimal(t.accuracy), count(t.tp), count(t.fp)]
            for t in model.thresholds
        ),
    )
    lines = []
    for index, model in enumerate(page.models):
        if curve := model.curve:
            counts = [(curve.positives, curve.negatives), *zip(curve.tp, curve.fp, strict=True)]
            kept = [
                (right, right + wrong) for right, wrong in counts if right + wrong >= page.data.weight / 100
            ]
            lines.append(
                Series(
                    [n / page.data.weight for _, n in kept],
                    [right / n for right, n in kept],
                    page.label(model, "Model"),
                    index,
                )
            )
    majority = Series(
        [0, 1], [page.models[0].metrics["accuracy"].baseline] * 2, "Majority class, all rows", style="dashed"
    )
    caption = (
        "Keeping only the most confident answers moves left along the line. "
        "The withheld rows need another route, such as a person."
    )
    chart = Chart(
        "Accuracy and share kept",
        caption,
        Axis("Answers kept", True, (0, 1)),
        Axis("Accuracy", True, (0, 1)),
        [majority, *lines],
    )
    return Section(
        "thresholds", title, page.each(lambda model: _lead(page, model), models), [table, Figures([chart])]
    )
