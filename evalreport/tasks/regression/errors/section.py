"""The section "Errors"."""

from evalreport.common.wording import percent
from evalreport.core.page import Page
from evalreport.report.document import Axis, Block, Chart, Figures, Section, Series, Table, text
from evalreport.result import Histogram, ModelResult
from evalreport.tasks.regression.errors import answers


def build(page: Page) -> Section:
    """The error quantiles, and two density charts for each model."""
    charts, warnings = [], []
    for index, model in enumerate(page.models):
        charts += [_observed(page, index, model), _residuals(page, index, model)]
        if finding := page.finding("few_rows_dominate", model):
            warnings.append(page.about(model, finding.text))
    blocks: list[Block] = [Figures(charts), _quantiles(page)]
    if warnings:
        blocks.append(text(" ".join(warnings)))
    return Section("errors", "Errors", page.each(answers.lead), blocks)


def _quantiles(page: Page) -> Table:
    shares = [quantile.share for quantile in page.models[0].error_quantiles]
    rows = [[model.name, *(answers.within(model, share) for share in shares)] for model in page.models]
    header = ["Model", *(f"{share:.0%} within" for share in shares)]
    return Table(
        "Error quantiles", header, "l" + "n" * len(shares), rows, "Absolute errors, in the outcome's units."
    )


def _observed(page: Page, index: int, model: ModelResult) -> Chart:
    grid = model.histograms["observed"]
    caption = _caption(page, grid, "Perfect predictions lie on the dashed line.")
    ideal = (grid.edges[0], grid.edges[-1])
    return _density(
        f"observed:{model.name}",
        page.titled(model, "Observed against predicted"),
        caption,
        "Observed",
        grid,
        ideal,
        index,
    )


def _residuals(page: Page, index: int, model: ModelResult) -> Chart:
    grid = model.histograms["residual"]
    caption = _caption(page, grid, "A fan or a bend means that errors depend on the prediction.")
    return _density(
        f"residuals:{model.name}",
        page.titled(model, "Residuals"),
        caption,
        "Observed minus predicted",
        grid,
        (0, 0),
        index,
    )


def _caption(page: Page, grid: Histogram, how_to_read: str) -> str:
    caption = f"Darker cells hold more rows. {how_to_read}"
    outside = 1 - sum(map(sum, grid.counts)) / page.data.weight
    if outside > 1e-9:
        caption += f" {percent(outside)} of rows lie outside the frame."
    return caption


def _density(
    name: str, title: str, caption: str, up: str, grid: Histogram, ideal: tuple[float, float], index: int
) -> Chart:
    across = (grid.edges[0], grid.edges[-1])
    return Chart(
        title,
        caption,
        x=Axis("Predicted", limits=across),
        y=Axis(up, limits=(grid.y_edges[0], grid.y_edges[-1])),
        series=[
            Series(across, ideal, style="dashed"),
            Series([], [], model=index),
        ],  # the last gives the colour
        density=grid,
        name=name,
    )
