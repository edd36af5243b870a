"""Markdown: a short summary for a pull request, and the whole report for Quarto."""

import re
from collections.abc import Iterator, Sequence

from evalreport.report.document import (
    Alerts,
    Block,
    Cell,
    Chart,
    Document,
    Figures,
    Section,
    Span,
    Table,
    Text,
)
from evalreport.report.drawings import Drawings
from evalreport.report.html import data_uri
from evalreport.report.theme import Theme

_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}


def escape(text: str) -> str:
    """Keep text from being read as Markdown, HTML, maths, an emoji, a citation or a Quarto shortcode."""
    text = re.sub(r"[<>&]", lambda found: _ENTITIES[found[0]], text)
    text = re.sub(
        r"""[\\`*{}\[\]|$~^@#!"']|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|-(?=-)|\.(?=\.)|(?<=www)\.""",
        r"\\\g<0>",
        text,
    )
    return re.sub(r"^(\s*(?:\d+|[A-Za-z]+)?)([.)](?= )|(?<!\w)[-+=:](?!\d))", r"\1\\\2", text)


def _span(span: Span) -> str:
    text = escape(span.text)
    mark = ""
    if span.emphasis:
        mark += "*"
    if span.strong:
        mark += "**"
    text = re.sub(r"\S.*\S|\S", rf"{mark}\g<0>{mark}", text)
    if span.link:
        return f"[{text}](<{span.link}>)"
    return text


def _cell(cell: Cell) -> str:
    text = _span(Span(cell.text, strong=bool(cell.tone)))
    if cell.note:
        text += f" ({escape(cell.note)})"
    return text


def _rule(title: str, cells: list[str], align: str) -> str:
    """The line under a heading. Pandoc shares out the page's width by the lengths of these."""
    longest = max(map(len, [title, *cells]))
    dashes = "-" * (min(max(longest, 4), 32) + 3)
    if align == "n":
        return dashes + ":"
    return ":" + dashes


def _table(table: Table) -> Iterator[str]:
    body = [list(map(_cell, row)) for row in table.cells]
    rules = [
        _rule(title, [row[at] for row in body], table.align[at]) for at, title in enumerate(table.header)
    ]
    if table.caption:
        yield f"### {escape(table.caption)}"
    yield "\n".join(f"| {' | '.join(row)} |" for row in [list(map(escape, table.header)), rules, *body])
    if table.note:
        yield escape(table.note)


def _opening(text: Text) -> str:
    if text.role == "heading":
        return "### "
    if text.role != "item":
        return ""
    marker = text.marker if "." in text.marker else "-"
    return "    " * text.depth + marker + " "


def _block(block: Block, drawings: Drawings | None) -> Iterator[str]:
    if isinstance(block, Table):
        yield from _table(block)
    elif isinstance(block, Alerts):
        yield "\n".join(f"- **{a.label}.** {escape(f'{a.text} {a.next_step}'.strip())}" for a in block.items)
    elif isinstance(block, Text) and block.role == "code":
        yield "\\\n".join(escape(line).replace(" ", "\u00a0") for line in block.spans[0].text.splitlines())
    elif isinstance(block, Text):
        yield _opening(block) + "".join(map(_span, block.spans))
    elif isinstance(block, Figures) and drawings:
        for chart in block.charts:
            caption = escape(f"{chart.title}. {chart.caption}".strip())
            width = "3.4in" if isinstance(chart, Chart) else "5.5in"
            yield f"![{caption}]({data_uri('image/png', drawings.png(chart))}){{width={width}}}"


def blocks(items: Sequence[Block], drawings: Drawings | None = None) -> str:
    """These blocks as Markdown. Without `drawings`, figures are left out."""
    return "\n\n".join(piece for block in items for piece in _block(block, drawings))


def summary(document: Document, theme: Theme) -> str:
    """The first screen and the table of metrics, laid out by report.md.j2."""
    by_id = {section.id: section for section in document.sections}
    metrics = [_without_prose(by_id["metrics"].blocks[0])] if "metrics" in by_id else []
    return theme.render(
        "report.md.j2", document=document, sections=by_id, metrics=metrics, blocks=blocks, escape=escape
    )


def _without_prose(table: Block) -> Table:
    assert isinstance(table, Table)
    kept = len(table.align.rstrip("p"))
    rows = [[Cell(row[0].text), *row[1:kept]] for row in table.cells]
    return Table("", table.header[:kept], table.align[:kept], rows)


def whole(document: Document, drawings: Drawings) -> str:
    """Every section, with its figures embedded."""

    def section(part: Section) -> str:
        title, body = f"## {escape(part.title)}\n\n", blocks(part.blocks, drawings)
        return f"{title}{escape(part.lead)}\n\n{body.removeprefix('#' + title)}"

    parts = [f"# {escape(document.title)}", escape(document.facts), *map(section, document.sections)]
    return "\n\n".join(parts) + "\n"
