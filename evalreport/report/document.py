"""The report before it has a format. Every string here is plain text; each format escapes it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields, is_dataclass, replace
from typing import Any, ClassVar, Literal

from evalreport.common.wording import printable, values_of
from evalreport.result import AddedImage, Curve, Histogram

Tone = Literal["", "good", "care", "bad"]


@dataclass(frozen=True)
class Formula:
    """TeX as it was drawn. Its height, and how far it hangs under the line, are in ems."""

    svg: str
    height: float
    depth: float


@dataclass(frozen=True)
class Span:
    """A run of text in one style."""

    text: str
    strong: bool = False
    emphasis: bool = False
    code: bool = False
    link: str = ""
    formula: Formula | None = None  # whose TeX is the text


@dataclass(frozen=True)
class Text:
    """A paragraph, heading, list item or piece of code."""

    kind: ClassVar[str] = "text"
    spans: Sequence[Span]
    role: Literal["body", "small", "heading", "item", "code", "formula"] = "body"
    marker: str = ""  # an item's bullet or number
    depth: int = 0  # of an item in its list, or a heading's level in Markdown

    @property
    def plain(self) -> str:
        """The words without their styles."""
        return "".join(span.text for span in self.spans)


def text(content: str, role: Literal["body", "small", "heading", "item"] = "body") -> Text:
    """A block of unstyled text."""
    return Text([Span(content)], role, marker="•" if role == "item" else "")


@dataclass(frozen=True)
class Cell:
    """A table's cell. The note, such as an interval, is shown smaller."""

    text: str
    note: str = ""
    tone: Tone = ""
    shade: float = 0.0  # from 0 to 1
    ditto: bool = False  # repeats the cell above, so print can leave it out
    section: str = ""  # that the text links to
    link: str = ""  # or else another page of a site
    trend: Sequence[float] = ()  # the heights of a small line, from 0 to 1
    values: Mapping[str, float] = field(default_factory=dict)  # for a spreadsheet, as a `Numeral` has them

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", {**values_of(self.note), **values_of(self.text), **self.values})


@dataclass(frozen=True)
class Table:
    """`align` has a letter per column: l for a label, n for a number, p for prose that wraps."""

    kind: ClassVar[str] = "table"
    caption: str
    header: Sequence[str]
    align: str
    rows: Sequence[Sequence[Cell | str]]
    note: str = ""
    is_reference: bool = False  # few readers need it, so it is folded away or goes to the appendix

    def __post_init__(self) -> None:
        cells = [[cell if isinstance(cell, Cell) else Cell(cell) for cell in row] for row in self.rows]
        object.__setattr__(self, "rows", cells)

    @property
    def cells(self) -> Sequence[Sequence[Cell]]:
        """The rows, in which every string has become a `Cell`."""
        return self.rows  # type: ignore[return-value]


@dataclass(frozen=True)
class Axis:
    """A chart's axis, of numbers or of names."""

    label: str
    percent: bool = False
    limits: tuple[float, float] | None = None
    logarithmic: bool = False
    names: Sequence[str] = ()  # for positions 0, 1, 2 and so on
    is_ranked: bool = False  # the first names matter most, so a small chart may leave out the rest


@dataclass(frozen=True)
class Series:
    """A line or a set of points. `low` and `high` are the ends of each point's interval."""

    x: Sequence[float | None]
    y: Sequence[float | None]
    label: str = ""
    model: int | None = None  # decides colour and marker; None is the grey of a baseline
    style: Literal["line", "dashed", "dots", "linked", "steps", "area", "band", "bars"] = "line"
    low: Sequence[float | None] = ()
    high: Sequence[float | None] = ()
    tags: Sequence[str] = ()  # written beside the points
    tags_below: bool = False


@dataclass(frozen=True)
class Chart:
    """What to draw, with `density` shaded behind the series."""

    title: str
    caption: str
    x: Axis
    y: Axis
    series: Sequence[Series]
    density: Histogram | None = None
    _: KW_ONLY
    name: str  # for `report.figure`. A chart of one model or column has that after a colon
    is_small: bool = False


@dataclass(frozen=True)
class Picture:
    """A figure that the user drew. Word cannot show an SVG, so there may be a PNG of it too."""

    title: str
    image: AddedImage
    png: bytes = b""
    caption: str = ""


@dataclass(frozen=True)
class Figures:
    """Charts that stand side by side where there is room."""

    kind: ClassVar[str] = "figures"
    charts: Sequence[Chart | Picture]


@dataclass(frozen=True)
class Alert:
    """A finding as it is shown. `section` is the id of the section with its evidence."""

    label: str
    tone: Tone
    text: str
    next_step: str = ""
    section: str = ""
    section_title: str = ""


@dataclass(frozen=True)
class Alerts:
    """A list of findings."""

    kind: ClassVar[str] = "alerts"
    items: Sequence[Alert]


@dataclass(frozen=True)
class Claim:
    """A few words that judge. The sign says what the tone's colour says."""

    text: str
    tone: Tone = ""
    sign: str = ""


@dataclass(frozen=True)
class Card:
    """A claim of the first screen, over the chart and the sentence that bear it out."""

    claim: Claim
    chart: Chart
    text: str
    next_step: str = ""
    section: str = ""


@dataclass(frozen=True)
class Asked:
    """A question of the first screen, with its answer."""

    question: str
    answer: Claim
    evidence: str
    section: str = ""


@dataclass(frozen=True)
class Questions:
    """The body of the first screen."""

    kind: ClassVar[str] = "questions"
    cards: Sequence[Card]
    rows: Sequence[Asked]


@dataclass(frozen=True)
class Explorer:
    """The threshold slider, which only HTML can show."""

    kind: ClassVar[str] = "explorer"
    names: Sequence[str]
    curves: Sequence[Curve]
    starts: Sequence[int]
    cost: float | None
    value: float | None
    flagged_side: str = "over"
    opens_on: int = 0
    units: str = "rows"
    share_a_scale: bool = True  # so a threshold means the same for each model


Block = Text | Table | Figures | Alerts | Questions | Explorer


@dataclass(frozen=True)
class Section:
    """A part of the report, whose lead is its conclusion. Only a notebook's own may lack a title."""

    id: str
    title: str
    lead: str
    blocks: Sequence[Block] = field(default_factory=list)
    tone: Tone = ""  # of the lead
    stamp: Claim | None = None  # stands over the lead


@dataclass(frozen=True)
class Document:
    """The whole report."""

    title: str
    facts: str
    footer: str
    sections: Sequence[Section]
    trail: Sequence[Span] = ()  # in a site, the links back to the pages above this one

    @property
    def ids(self) -> list[str]:
        """The sections that a link can lead to."""
        return [section.id for section in self.sections]


def reworded(part: Any, change: Callable[[str], str]) -> Any:
    """A copy of any part of a document, with each of its texts changed. Code is changed line by line."""
    if isinstance(part, str):
        return change(part)
    if isinstance(part, Text) and part.role == "code":
        lines = part.spans[0].text.expandtabs(4).splitlines()
        return replace(part, spans=[Span("\n".join(map(change, lines)))])
    if isinstance(part, Picture):
        return replace(part, title=change(part.title))
    if is_dataclass(part) and not isinstance(part, type | Curve | Histogram):
        return replace(part, **{f.name: reworded(getattr(part, f.name), change) for f in fields(part)})
    if isinstance(part, list | tuple):
        return type(part)(reworded(item, change) for item in part)
    return part


def made_printable(part: Any) -> Any:
    """A copy with control characters spelled out."""
    return reworded(part, printable)


def figures_of(sections: Sequence[Section]) -> Iterator[Chart | Picture]:
    """Every figure in these sections, in order."""
    for section in sections:
        for block in section.blocks:
            if isinstance(block, Figures):
                yield from block.charts
            elif isinstance(block, Questions):
                yield from (card.chart for card in block.cards)
