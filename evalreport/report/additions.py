"""A user's Markdown, DataFrame or figure, as blocks that every format can show."""

import math
from collections.abc import Iterator
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

from evalreport.common import wording
from evalreport.common.errors import InputError
from evalreport.report.document import Block, Figures, Picture, Span, Table, Text

MOST_ROWS = 2000


def blocks_of(title: str, content: Any) -> list[Block]:
    if isinstance(content, str):
        from markdown_it import MarkdownIt
        from markdown_it.tree import SyntaxTreeNode

        return list(
            _markdown(
                SyntaxTreeNode(MarkdownIt("commonmark", {"html": False}).enable("table").parse(content))
            )
        )
    if hasattr(figure := getattr(content, "figure", content), "savefig"):
        from evalreport.report import charts

        svg, png = (charts.export(figure, kind, bbox_inches="tight") for kind in ("svg", "png"))
        return [Figures([Picture(title, charts.compact(svg), png)])]
    table = content.to_pandas() if hasattr(content, "to_pandas") else content
    if hasattr(table, "iloc"):
        return [_frame(title, table.to_frame() if table.ndim == 1 else table)]
    raise InputError(
        f"report.add takes Markdown text, a DataFrame or a matplotlib figure, not a {type(content).__name__}."
    )


def _frame(title: str, frame: Any) -> Table:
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
        is_short = abs(number) >= 1e-4 and round(number, 4) == number
        return f"{number:,.15g}" if is_short else wording.amount(number, extra=1)

    header = [
        " ".join(map(str, name)).strip() if isinstance(name, tuple) else str(name) for name in frame.columns
    ]
    align = "".join("n" if pandas.api.types.is_numeric_dtype(kind) else "l" for kind in frame.dtypes)
    return Table(
        title, header, align, [list(map(shown, row)) for row in frame.itertuples(index=False, name=None)]
    )


def _spans(node: Any, style: Span) -> Iterator[Span]:
    for child in node.children:
        if child.type in ("text", "code_inline", "softbreak", "hardbreak"):
            yield replace(
                style,
                text=child.content or " " * child.type.endswith("break"),
                code=child.type == "code_inline",
            )
        else:  # an image gives its description only, since the report loads nothing
            link = str(child.attrs.get("href", ""))
            link = link if link.startswith(("https://", "http://", "mailto:")) else style.link
            yield from _spans(
                child,
                Span(
                    "",
                    style.strong or child.type == "strong",
                    style.emphasis or child.type == "em",
                    link=link,
                ),
            )


def _markdown(parent: Any, depth: int = 0) -> Iterator[Block]:
    for node in parent.children:
        if node.type in ("paragraph", "heading"):
            yield Text(list(_spans(node, Span(""))), "heading" if node.type == "heading" else "body")
        elif node.type in ("fence", "code_block"):
            yield Text([Span(node.content)], "code")
        elif node.type == "table":
            header, *rows = [
                ["".join(s.text for s in _spans(cell, Span(""))) for cell in row.children]
                for part in node.children
                for row in part.children
            ]
            align = "".join(
                "n" if "right" in str(cell.attrs.get("style")) else "l"
                for cell in node.children[0].children[0].children
            )
            yield Table("", header, align, rows)
        elif node.type.endswith("_list"):
            for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                for at, block in enumerate(_markdown(item, depth + 1)):
                    marker = "•" if node.type == "bullet_list" else f"{number}."
                    yield (
                        Text(block.spans, "item", marker, depth)
                        if at == 0 and isinstance(block, Text) and block.role == "body"
                        else block
                    )
        else:
            yield from _markdown(node, depth)
