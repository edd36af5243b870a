"""How large a regression model's errors are."""

from collections.abc import Iterator

from evalreport.common.wording import amount, percent
from evalreport.report.document import Axis, Block, Chart, Figures, Section, Series, Table, text
from evalreport.report.page import Answer, Page, answer_from
from evalreport.result import ModelResult


def _within(model: ModelResult, share: float) -> str:
    return amount(next(quantile.within for quantile in model.error_quantiles if quantile.share == share))


def conclusion(page: Page, model: ModelResult) -> str:
    mae = model.metrics["mae"]
    said = f"{page.subject(model)} misses by {amount(mae.value)} on average"
    if mae.verdict == "better" and mae.baseline:
        said += f", {percent(1 - (mae.value or 0) / mae.baseline)} less than"
        if mae.hindsight_verdict in ("worse", "unclear"):
            return f"{said} the training mean does, but it does not beat this file's own median."
        return f"{said} a constant guess."
    judged = {"worse": "which is worse than", "unclear": "which is not shown to beat"}.get(
        str(mae.verdict), "on too little evidence to compare with"
    )
    return f"{said}, {judged} a constant guess ({amount(mae.baseline)})."


def answers(page: Page, model: ModelResult) -> Iterator[Answer]:
    if page.task == "regression":
        yield answer_from(
            "Does it beat a constant guess?", model.metrics["mae"].verdict, page.evidence("mae", model)
        )
        yield answer_from(
            "Also when large misses count more?", model.metrics["rmse"].verdict, page.evidence("rmse", model)
        )
        evidence = f"Half are within {_within(model, 0.5)}, and 99% within {_within(model, 0.99)}"
        yield Answer("How far off are its predictions?", f"90% within {_within(model, 0.9)}", evidence)


def _charts(page: Page, index: int, model: ModelResult) -> Iterator[Chart]:
    for key, title, up, reading in (
        ("observed", "Observed against predicted", "Observed", "Perfect predictions lie on the dashed line."),
        (
            "residual",
            "Residuals",
            "Observed minus predicted",
            "A fan or a bend means that errors depend on the prediction.",
        ),
    ):
        grid = model.histograms[key]
        across, outside = (grid.edges[0], grid.edges[-1]), 1 - sum(map(sum, grid.counts)) / page.data.weight
        caption = (
            f"Darker cells hold more rows. {reading}"
            + f" {percent(outside)} of rows lie outside the frame." * (outside > 1e-9)
        )
        lines = [
            Series(across, across if key == "observed" else (0, 0), style="dashed"),
            Series([], [], model=index),
        ]
        y = Axis(up, limits=(grid.y_edges[0], grid.y_edges[-1]))
        yield Chart(page.titled(model, title), caption, Axis("Predicted", limits=across), y, lines, grid)


def build(page: Page) -> Section | None:
    if page.task != "regression":
        return None
    shares = [quantile.share for quantile in page.models[0].error_quantiles]
    rows = [[model.name, *(_within(model, share) for share in shares)] for model in page.models]
    header = ["Model", *(f"{share:.0%} within" for share in shares)]
    blocks: list[Block] = [
        Table(
            "Error quantiles",
            header,
            "l" + "n" * len(shares),
            rows,
            "Absolute errors, in the outcome's units.",
        ),
        Figures([chart for index, model in enumerate(page.models) for chart in _charts(page, index, model)]),
    ]
    dominated = [page.about(m, f.text) for m in page.models if (f := page.finding("few_rows_dominate", m))]
    blocks += [text(" ".join(dominated))] if dominated else []
    lead = page.each(
        lambda m: page.about(m, f"90% of predictions are within {_within(m, 0.9)} of the outcome.")
    )
    return Section("errors", "Errors", lead, blocks)
