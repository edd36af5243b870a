"""A document's blocks as Markdown, and the comment for a pull request."""

import hashlib
import html
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from evalreport.report import additions
from evalreport.report.document import (
    Alert,
    Alerts,
    Block,
    Card,
    Cell,
    Claim,
    Document,
    Figures,
    Questions,
    Section,
    Span,
    Table,
    Text,
)
from evalreport.report.theme import Theme

MOST_ROWS_IN_A_COMMENT = 40
LONGEST_COMMENT = 65_536  # GitHub counts characters, and there are never more of those than bytes
# The start of whatever GitHub acts on, as `escape` has written it. A link's address is matched to be skipped.
_ACTIVE_ON_GITHUB = re.compile(
    r"""(?P<address>\]\(<[^>]*>\))
    | (?<![a-z\d])\\@ | \\@(?=[\w\\-]*\.)  # a mention, or an email address
    | \\\#(?=\d) | gh\\?-(?=\d)            # an issue
    | :(?=//) | www(?=\\?\.)              # a URL
    | :(?=[\w\\+-]+:)                     # an emoji
    """,
    re.IGNORECASE | re.VERBOSE | re.ASCII,
)


def escape(text: str) -> str:
    """Keep text from being read as Markdown, HTML, maths, an emoji, a citation or a Quarto shortcode."""
    text = html.escape(text, quote=False)
    text = re.sub(
        r"""[\\`*{}\[\]|$~^@#!"']|(?<![^\W_])_|_(?![^\W_])|:(?=\S)|-(?=-)|\.(?=\.)|(?<=www)\.""",
        r"\\\g<0>",
        text,
    )
    return re.sub(r"^(\s*(?:\d+|[A-Za-z]+)?)([.)](?= )|(?<!\w)[-+=:](?!\d))", r"\1\\\2", text)


def _inert(markdown: str) -> str:
    """Escaped text that neither notifies nor links on GitHub.

    GitHub looks for mentions after it has rendered the Markdown, when backslashes and entities are gone
    (github/markup#1168). A zero-width space is still there.
    """
    return _ACTIVE_ON_GITHUB.sub(lambda found: found["address"] or found[0] + "&#8203;", markdown)


def _span(span: Span) -> str:
    if span.formula:
        return f"${span.text}$"
    text = escape(span.text)
    mark = "*" * span.emphasis + "**" * span.strong
    text = re.sub(r"\S.*\S|\S", rf"{mark}\g<0>{mark}", text)
    return f"[{text}](<{span.link}>)" if span.link else text


def _cell(cell: Cell) -> str:
    text = _span(Span(cell.text, strong=bool(cell.tone)))
    return f"{text} ({escape(cell.note)})" if cell.note else text


def pipe_table(table: Table, widths: Sequence[int] = ()) -> str:
    """The rows under their headings. Pandoc shares out the page by the `widths` of the rules between them."""
    rules = [
        f"{'-' * width}:" if align == "n" else f":{'-' * width}"
        for align, width in zip(table.align, widths or [3] * len(table.align), strict=True)
    ]
    lines = [list(map(escape, table.header)), rules, *(list(map(_cell, row)) for row in table.cells)]
    return "\n".join(f"| {' | '.join(row)} |" for row in lines)


def said(claim: Claim) -> str:
    """A claim after its sign."""
    return f"{claim.sign} {claim.text}".strip()


def _labelled(label: str, item: Alert | Card) -> str:
    """What an alert or a card says, after a few words in bold."""
    return f"**{label}.** {escape(f'{item.text} {item.next_step}'.strip())}"


def lead_of(section: Section) -> str:
    """A section's conclusion, after any stamp."""
    lead = f"{said(section.stamp)}. {section.lead}" if section.stamp else section.lead
    return _span(Span(lead, strong=section.id == "summary"))


def as_table(questions: Questions) -> Table:
    """The first screen's rows."""
    rows: list[list[Cell | str]] = [
        [asked.question, Cell(said(asked.answer), tone=asked.answer.tone), asked.evidence]
        for asked in questions.rows
    ]
    return Table("", ["Question", "Answer", "Evidence"], "llp", rows)


def _opening(text: Text) -> str:
    if text.role == "heading":
        return "### "
    if text.role != "item":
        return ""
    marker = text.marker if "." in text.marker else "-"
    return "    " * text.depth + marker + " "


def _block(block: Block) -> Iterator[str]:
    if isinstance(block, Table):
        caption = block.caption and f"### {escape(block.caption)}"
        yield from filter(None, [caption, pipe_table(block), escape(block.note)])
    elif isinstance(block, Alerts):
        yield "\n".join(f"- {_labelled(alert.label, alert)}" for alert in block.items)
    elif isinstance(block, Text) and block.role == "code":
        yield "\\\n".join(escape(line).replace(" ", "\u00a0") for line in block.spans[0].text.splitlines())
    elif isinstance(block, Text):
        yield _opening(block) + "".join(map(_span, block.spans))
    elif isinstance(block, Questions):
        yield from (_labelled(escape(said(card.claim)), card) for card in block.cards)
        yield from [pipe_table(as_table(block))] if block.rows else []
    elif isinstance(block, Figures):
        yield from (f"A figure, “{escape(chart.title)}”, is in the full report." for chart in block.charts)


def blocks(items: Sequence[Block]) -> str:
    """These blocks as Markdown, in which figures are only named."""
    return "\n\n".join(piece for block in items for piece in _block(block))


def comment(document: Document, changes: Table, theme: Theme) -> str:
    """A comment for a pull request, laid out by report.md.j2. Its first line is a marker to find it by."""
    by_id = {section.id: section for section in document.sections}
    opening, folded = list[Block](), dict[str, list[Block]]()
    for block in by_id["summary"].blocks:
        if isinstance(block, Questions):
            folded["Questions and answers"] = [replace(block, cards=[])]
        opening.append(replace(block, rows=[]) if isinstance(block, Questions) else block)
    for name in ("findings", "leaderboard", "gates", "metrics"):
        if name in by_id:
            first = next(block for block in by_id[name].blocks if isinstance(block, Table | Alerts))
            folded[by_id[name].title] = [_brief(first) if name != "gates" else _cut(first)]
    compared = by_id["comparison"].blocks if "comparison" in by_id else ()
    if rivals := [block for block in compared if isinstance(block, Alerts)]:
        folded["Findings about the other models"] = list(map(_cut, rivals))
    added = [section for section in document.sections if section.id.startswith(additions.ID)]
    marker = hashlib.sha256(document.title.encode()).hexdigest()[:8]
    whole = theme.render(
        "report.md.j2",
        document=document,
        sections=by_id,
        lead=_inert(lead_of(by_id["summary"])),
        opening=opening,
        metrics=[changes] if changes.rows else [],
        folded={title: content for title, content in folded.items() if content},
        added=[replace(section, blocks=list(map(_cut, section.blocks))) for section in added],
        blocks=lambda items: _inert(blocks(items)),
        escape=lambda text: _inert(escape(text)),
    )
    return _within_the_limit(f"<!-- evalreport {marker} -->\n{whole}")


def _within_the_limit(comment: str) -> str:
    """Cut at the end of a line. The worst news stands first, and so it stays."""
    if len(comment.encode()) <= LONGEST_COMMENT:
        return comment
    kept = comment.encode()[: LONGEST_COMMENT - 200].rpartition(b"\n")[0].decode()
    closing = "\n\n</details>" if kept.count("<details>") > kept.count("</details>") else ""
    return f"{kept}{closing}\n\nThis is as much as a comment can hold. The full report has the rest.\n"


def _cut(block: Block) -> Block:
    """One long table must not crowd the rest out."""
    most = MOST_ROWS_IN_A_COMMENT
    if isinstance(block, Alerts) and len(block.items) > most:
        return Alerts([*block.items[:most], Alert("More", "", "The full report has the rest.")])
    if not isinstance(block, Table):
        return block
    note = f"The first {most} of {len(block.rows):,} rows." if len(block.rows) > most else ""
    return replace(block, caption="", rows=block.rows[:most], note=note)


def _brief(block: Block) -> Block:
    """Without the columns that explain."""
    if isinstance(block, Table):
        kept = len(block.align.rstrip("p"))
        rows = [[Cell(row[0].text), *row[1:kept]] for row in block.cells]
        block = Table("", block.header[:kept], block.align[:kept], rows)
    return _cut(block)
