"""A user's Markdown, DataFrame or figure, as a result stores it and as every format can show it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from evalreport.common import wording
from evalreport.common.errors import InputError
from evalreport.common.wording import shortened
from evalreport.report.document import Block, Figures, Picture, Section, Span, Table, Text
from evalreport.result import AddedFigure, AddedTable, Addition

if TYPE_CHECKING:
    from markdown_it.tree import SyntaxTreeNode

MOST_ROWS = 2000
ID = "added-"  # how the id of such a section starts


def stored(title: str, content: Any) -> Addition:
    """`content` as a result keeps it. Its type is told by its methods, so no library need be loaded."""
    if isinstance(content, str):
        return Addition(title, markdown=content)
    figure = getattr(content, "figure", content)
    if hasattr(figure, "savefig"):
        from evalreport.report import svg

        drawn = svg.compact(svg.export(figure, "svg", bbox_inches="tight"))
        return Addition(title, figure=AddedFigure(drawn, svg.export(figure, "png", bbox_inches="tight")))
    table = content.to_pandas() if hasattr(content, "to_pandas") else content
    if hasattr(table, "iloc"):
        if table.ndim == 1:
            table = table.to_frame()
        return Addition(title, table=_frame(title, table))
    raise InputError(
        f"report.add takes Markdown text, a DataFrame or a matplotlib figure, not a {type(content).__name__}."
    )


def sections(additions: Sequence[Addition]) -> list[Section]:
    """Additions with one title share a section."""
    by_title: dict[str, list[Block]] = {}
    for addition in additions:
        title = shortened(addition.title)
        by_title.setdefault(title, []).extend(_blocks(title, addition))
    return [Section(f"{ID}{at}", title, "", blocks) for at, (title, blocks) in enumerate(by_title.items(), 1)]


def _blocks(title: str, addition: Addition) -> list[Block]:
    if figure := addition.figure:
        return [Figures([Picture(title, figure.svg, figure.png)])]
    if table := addition.table:
        align = "".join("n" if is_numeric else "l" for is_numeric in table.numeric)
        return [Table(title, table.header, align, table.rows)]
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    return list(_markdown(SyntaxTreeNode(parser.parse(addition.markdown or ""))))


def _frame(title: str, frame: Any) -> AddedTable:
    import pandas

    if len(frame) > MOST_ROWS or not len(frame.columns):
        raise InputError(
            f"The table for {title!r} needs a column and at most {MOST_ROWS:,} rows. Summarise it first."
        )
    if any(frame.index.names) or not pandas.api.types.is_integer_dtype(frame.index):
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
        return wording.amount(number, extra=1)

    return AddedTable(
        header=tuple(map(_heading, frame.columns)),
        numeric=tuple(map(pandas.api.types.is_numeric_dtype, frame.dtypes)),
        rows=tuple(tuple(map(shown, row)) for row in frame.itertuples(index=False, name=None)),
    )


def _heading(name: object) -> str:
    if isinstance(name, tuple):  # the levels of a MultiIndex
        return " ".join(map(str, name)).strip()
    return str(name)


def _spans(node: "SyntaxTreeNode", style: Span) -> Iterator[Span]:
    for child in node.children:
        if child.type in ("softbreak", "hardbreak"):
            yield replace(style, text=" ")
        elif child.type in ("text", "code_inline"):
            yield replace(style, text=child.content, code=child.type == "code_inline")
        else:  # an image gives its description only, since the report loads nothing
            link = str(child.attrs.get("href", ""))
            if not link.startswith(("https://", "http://", "mailto:")):
                link = style.link
            strong = style.strong or child.type == "strong"
            emphasis = style.emphasis or child.type == "em"
            yield from _spans(child, Span("", strong, emphasis, link=link))


def _markdown(parent: "SyntaxTreeNode", depth: int = 0) -> Iterator[Block]:
    for node in parent.children:
        if node.type == "paragraph":
            yield Text(list(_spans(node, Span(""))))
        elif node.type == "heading":
            yield Text(list(_spans(node, Span(""))), "heading")
        elif node.type in ("fence", "code_block"):
            yield Text([Span(node.content)], "code")
        elif node.type == "table":
            yield _table(node)
        elif node.type.endswith("_list"):
            yield from _items(node, depth)
        else:
            yield from _markdown(node, depth)


def _table(node: "SyntaxTreeNode") -> Table:
    def words(cell: "SyntaxTreeNode") -> str:
        return "".join(span.text for span in _spans(cell, Span("")))

    header, *body = [row.children for part in node.children for row in part.children]
    align = "".join("n" if "right" in str(cell.attrs.get("style")) else "l" for cell in header)
    rows = [[words(cell) for cell in row] for row in body]
    return Table("", [words(cell) for cell in header], align, rows)


def _items(node: "SyntaxTreeNode", depth: int) -> Iterator[Block]:
    first = int(node.attrs.get("start", 1))
    for number, item in enumerate(node.children, first):
        marker = "•" if node.type == "bullet_list" else f"{number}."
        for at, block in enumerate(_markdown(item, depth + 1)):
            if at == 0 and isinstance(block, Text) and block.role == "body":
                yield Text(block.spans, "item", marker, depth)
            else:
                yield block
