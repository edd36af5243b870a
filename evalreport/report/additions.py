"""A user's Markdown, DataFrame or figure, as a result stores it and as every format can show it."""

import math
import sys
from collections.abc import Sequence
from dataclasses import replace
from numbers import Integral, Real
from pathlib import Path
from typing import Any

from evalreport.common.errors import InputError
from evalreport.common.wording import amount, shortened
from evalreport.report.document import Block, Figures, Picture, Section, Table, Text
from evalreport.result import AddedFigure, AddedImage, AddedTable, Addition

MOST_ROWS = 2000
ID = "added-"  # how the id of such a section starts


def stored(title: str, content: Any) -> Addition:
    """`content` as a result keeps it. Its type is told by its methods, so no library need be loaded."""
    if isinstance(content, str):
        from evalreport.report import prose

        return Addition(title, markdown=content, images=prose.gather_images(content, Path(), {})[0])
    figure = getattr(content, "figure", content)
    if hasattr(figure, "savefig"):
        from evalreport.report import svg

        drawn = svg.compact(svg.export(figure, "svg", bbox_inches="tight"))
        if "ipykernel" in sys.modules and (pyplot := sys.modules.get("matplotlib.pyplot")):
            pyplot.close(figure)  # or else its cell would show it too, and the report would have it twice
        return Addition(title, figure=AddedFigure(drawn, svg.export(figure, "png", bbox_inches="tight")))
    table = content.to_pandas() if hasattr(content, "to_pandas") else content
    if hasattr(table, "iloc"):
        return Addition(title, table=_frame(title, table.to_frame() if table.ndim == 1 else table))
    raise InputError(
        f"report.add takes Markdown text, a DataFrame or a matplotlib figure, not a {type(content).__name__}."
    )


def sections(additions: Sequence[Addition]) -> list[Section]:
    """Additions with one title share a section."""
    by_title: dict[str, list[Block]] = {}
    for addition in additions:
        title = shortened(addition.title)
        by_title.setdefault(title, []).extend(blocks(replace(addition, title=title)))
    return [Section(f"{ID}{at}", title, "", own) for at, (title, own) in enumerate(by_title.items(), 1)]


def section_id(title: str, additions: Sequence[Addition]) -> str:
    """The id of the section that has this title."""
    return f"{ID}{list(dict.fromkeys(addition.title for addition in additions)).index(title) + 1}"


def blocks(addition: Addition) -> list[Block]:
    """One addition, or one cell of a notebook."""
    if figure := addition.figure:
        return [Figures([Picture(addition.title, AddedImage("svg", figure.svg.encode()), figure.png)])]
    if table := addition.table:
        align = "".join("n" if is_numeric else "l" for is_numeric in table.numeric)
        return [Table(addition.title, table.header, align, table.rows)]
    from evalreport.report import prose

    return prose.blocks(addition.markdown or "", addition.images)


def in_a_sentence(addition: Addition) -> str:
    """What a finding says of it: the title, and the first paragraph if it has one."""
    paragraphs = [block for block in blocks(addition) if isinstance(block, Text) and block.role == "body"]
    said = ": ".join([addition.title.rstrip("."), *(paragraph.plain for paragraph in paragraphs[:1])])
    return said if said.endswith((".", "!", "?")) else f"{said}."


def _frame(title: str, frame: Any) -> AddedTable:
    import pandas

    if len(frame) > MOST_ROWS or not len(frame.columns):
        raise InputError(
            f"The table for {title!r} needs a column and at most {MOST_ROWS:,} rows. Summarise it first."
        )
    if any(frame.index.names) or not frame.index.equals(pandas.RangeIndex(len(frame))):
        frame = frame.reset_index(names=[name or "" for name in frame.index.names], allow_duplicates=True)

    def shown(value: object) -> str:
        if pandas.api.types.is_scalar(value) and pandas.isna(value):
            return ""
        if isinstance(value, Integral) or not isinstance(value, Real) or math.isinf(value):
            return str(value)
        # A number that somebody typed, such as a price, keeps its digits.
        number = float(value)
        if abs(number) >= 1e-4 and round(number, 4) == number:
            return f"{number:,.15g}"
        return amount(number, extra=1)

    return AddedTable(
        header=tuple(map(_heading, frame.columns)),
        numeric=tuple(map(pandas.api.types.is_numeric_dtype, frame.dtypes)),
        rows=tuple(tuple(map(shown, row)) for row in frame.itertuples(index=False, name=None)),
    )


def _heading(name: object) -> str:
    if isinstance(name, tuple):  # the levels of a MultiIndex
        return " ".join(map(str, name)).strip()
    return str(name)
