"""The section "Stability"."""

from collections.abc import Iterator

from evalreport.analyses.stability import answers
from evalreport.analyses.stability.comparing import SHIFT_THAT_MATTERS
from evalreport.common.wording import percent, sentence
from evalreport.core.page import Page, Row
from evalreport.report.document import Axis, Block, Chart, Figures, Section, Series
from evalreport.result import ModelResult, Stability

MOST_CLASSES_DRAWN = 15
_NOTE = (
    "PSI sums (a - b) ln(a/b) over the rows of this table, which for a score are the reference's deciles. "
    f"A shift needs {SHIFT_THAT_MATTERS} more than chance alone gives. Pending rows count too. "
    "A shift says that the rows have changed, and not that the model is wrong about them."
)


def build(page: Page) -> Section:
    """The two distributions, and their shares of each bin."""
    charts = [
        _chart(page, index, model.stability)
        for index, model in enumerate(page.models)
        if model.stability and model in page.featured
    ]
    header = ["Output", "Reference", "Now", "Change"]
    blocks: list[Block] = [
        Figures(charts),
        page.by_model("Shares of the rows", header, "lnnn", _rows, _NOTE, is_reference=True),
    ]
    return Section("stability", "Stability", page.each(_lead), blocks)


def _lead(page: Page, model: ModelResult) -> str:
    assert model.stability
    return f"{answers.conclusion(page, model)} {answers.evidence(model.stability)}."


def _rows(model: ModelResult) -> Iterator[Row]:
    for found in model.stability.bins if model.stability else ():
        change = f"{100 * (found.share - found.reference_share):+.1f} points"
        yield [found.name, percent(found.reference_share), percent(found.share), change]


def _chart(page: Page, index: int, stability: Stability) -> Chart:
    title = page.titled(page.models[index], f"{sentence(stability.of)} then and now")
    name = f"stability:{page.models[index].name}"
    share = Axis("Share of rows", percent=True)
    if drawn := stability.distributions:
        then, now = ([counts[0], *counts] for counts in drawn.counts)
        series = [
            Series(drawn.edges, then, "Reference", style="area"),
            Series(drawn.edges, now, "Now", model=index, style="area"),
        ]
        caption = f"The reference is {page.data.reference}. The two end bins include what lies beyond them."
        return Chart(title, caption, Axis(sentence(stability.of)), share, series, name=name)
    by_move = sorted(stability.bins, key=lambda found: -abs(found.share - found.reference_share))
    bins = by_move[:MOST_CLASSES_DRAWN]
    places = range(len(bins))
    series = [
        Series([found.reference_share for found in bins], places, "Reference", style="dots"),
        Series([found.share for found in bins], places, "Now", model=index, style="dots"),
    ]
    caption = f"The reference is {page.data.reference}. What has moved most comes first."
    return Chart(
        title,
        caption,
        share,
        Axis("", names=[found.name for found in bins], is_ranked=True),
        series,
        name=name,
    )
