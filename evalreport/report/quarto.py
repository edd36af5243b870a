"""Sections as Markdown that Quarto can set as HTML, PDF, Word and PowerPoint."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalreport.report import markdown
from evalreport.report.document import (
    Alerts,
    Block,
    Chart,
    Document,
    Figures,
    Picture,
    Questions,
    Section,
    Table,
)
from evalreport.report.drawings import Drawings
from evalreport.report.html import image_uri
from evalreport.report.markdown import escape

CHARACTERS_IN_A_LINE = 72  # of a table in Word, which breaks a number that its column has no room for
_PADDING = 3  # of a column, in characters
_WIDEST = {"n": 16, "l": 24, "p": 46}  # by a column's kind


def whole(document: Document, drawings: Drawings) -> str:
    """Every section, under the title."""
    body = sections(document.sections, drawings)
    return f"# {escape(document.title)}\n\n{escape(document.facts)}\n\n{body}"


def sections(parts: Sequence[Section], drawings: Drawings, *, as_pixels: bool = True) -> str:
    """These sections, with their figures embedded. Word needs those as pixels."""
    pieces = []
    for section in parts:
        pieces += [section.title and f"## {escape(section.title)}", markdown.lead_of(section)]
        for block in section.blocks:
            pieces += _block(block, section, drawings, as_pixels=as_pixels)
    return "\n\n".join(filter(None, pieces)) + "\n"


def _block(block: Block, section: Section, drawings: Drawings, *, as_pixels: bool) -> Iterator[str]:
    if isinstance(block, Questions):
        cards = []
        for card in block.cards:
            caption = f"{card.text} {card.next_step}".strip()
            cards.append(replace(card.chart, title=markdown.said(card.claim), caption=caption))
        yield from _figures(cards, drawings, as_pixels=as_pixels)
        yield from _table(markdown.as_table(block), section)
    elif isinstance(block, Figures):
        yield from _figures(block.charts, drawings, as_pixels=as_pixels)
    elif isinstance(block, Table):
        yield from _table(block, section)
    elif isinstance(block, Alerts):  # a slide has room for one, and hides what runs over
        slides = (f"## {alert.label}\n\n{escape(f'{alert.text} {alert.next_step}')}" for alert in block.items)
        yield _either(on_slides="\n\n".join(slides), on_pages=markdown.blocks([block]))
    else:
        yield markdown.blocks([block])


def _either(*, on_slides: str, on_pages: str) -> str:
    """A slide holds one table or picture, and silently drops any other."""
    visible = {"content-visible": on_slides, "content-hidden": on_pages}
    return "\n\n".join(
        f'::: {{.{how} when-format="pptx"}}\n{what}\n:::' for how, what in visible.items() if what
    )


def _figures(charts: Sequence[Chart | Picture], drawings: Drawings, *, as_pixels: bool) -> Iterator[str]:
    """Two or three stand in a line of text, since Word crops those that Quarto lays out.

    A space follows them. An image alone in its paragraph would be numbered among the author's own figures.
    """
    across = 3 if len(charts) == 3 else 2
    for start in range(0, len(charts), across):
        slides, images, captions = [], [], []
        for chart in charts[start : start + across]:
            address, title = image_uri(drawings.image(chart, as_pixels=as_pixels)), escape(chart.title)
            key = hashlib.sha256(address.encode()).hexdigest()[:12]
            yield f"[{key}]: {address}"
            slides.append(f"## {title}\n\n{escape(chart.caption)}\n\n![][{key}]")
            images.append(f"![{title}][{key}]{{width={96 // across if isinstance(chart, Chart) else 80}%}}")
            captions += [f"**{title}.** {escape(chart.caption)}"] if chart.caption else []
        on_pages = f"{' '.join(images)}&nbsp;\n\n{' '.join(captions)}"
        yield _either(on_slides="\n\n".join(slides), on_pages=on_pages)


def _table(table: Table, section: Section) -> Iterator[str]:
    """A table that is too wide is cut into several, each of which repeats the labels of its rows."""
    least = [_longest_word(table, at) + _PADDING for at in range(len(table.header))]
    is_told_apart = len({row[0].text for row in table.cells}) == len(table.rows)
    labels = [0] if is_told_apart else [0, 1][: len(least)]
    cuts = [list(labels)]
    for at in range(len(labels), len(least)):
        width = sum(least[column] for column in (*cuts[-1], at))
        if len(cuts[-1]) > len(labels) and width > CHARACTERS_IN_A_LINE:
            cuts.append(list(labels))
        cuts[-1].append(at)

    for columns in cuts:
        has_heading = columns is cuts[0] and table.caption not in ("", section.title)
        title = escape(table.caption or section.title)
        yield _either(on_slides=f"## {title}", on_pages=f"### {title}" if has_heading else "")
        header, align = [table.header[at] for at in columns], "".join(table.align[at] for at in columns)
        part = Table("", header, align, [[row[at] for at in columns] for row in table.cells])
        yield markdown.pipe_table(part, _widths(part, [least[at] for at in columns]))
    yield escape(table.note)


def _longest_word(table: Table, at: int) -> int:
    texts = [table.header[at], *(f"{row[at].text} ({row[at].note})" for row in table.cells)]
    return min(max(len(word) for text in texts for word in text.split() or [""]), _WIDEST[table.align[at]])


def _widths(table: Table, least: Sequence[int]) -> list[int]:
    """Each column has room for its longest word, and the rest of the line goes to those that would wrap."""
    wanted = []
    for at, align in enumerate(table.align):
        longest = max((len(text) for row in table.cells for text in (row[at].text, row[at].note)), default=0)
        wanted.append(max(min(longest, _WIDEST[align]) + _PADDING - least[at], 0))
    share = min(max(CHARACTERS_IN_A_LINE - sum(least), 0) / (sum(wanted) or 1), 1)
    return [round(own + share * more) for own, more in zip(least, wanted, strict=True)]
