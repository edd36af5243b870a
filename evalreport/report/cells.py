"""What the cells of an executed notebook show, in the forms that a result can store."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

from evalreport.common.files import RECEIPT, SHOWN
from evalreport.report.additions import MOST_ROWS
from evalreport.result import AddedImage, AddedTable, Addition

Json = Mapping[str, Any]  # a cell or an output, as nbformat has it

_KEPT_OUT = frozenset(["remove-cell", "remove-output", "papermill-error-cell-tag"])
_IMAGES = ("image/svg+xml", "image/png", "image/jpeg", "image/gif")


def notes_in(cell: Json, kind: str) -> Iterator[dict[str, Any]]:
    """What evalreport left among a cell's outputs under this MIME type."""
    for output in cell.get("outputs", ()):
        if kind in output.get("data", ()):
            yield json.loads(output["data"][kind])


@dataclass
class CellContent:
    """What one cell gives a report: the ids of our sections, and contents of its own."""

    parts: list[str | Addition] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)


def content_of(cell: Json, run_id: str, folder: Path) -> CellContent:
    """Code, prints and warnings stay out. `folder` is where the Markdown's pictures are."""
    found = CellContent()
    if _KEPT_OUT.intersection(cell["metadata"].get("tags", ())):
        return found
    if cell["cell_type"] == "markdown":
        bundles = cell.get("attachments", {}).items()
        attachments = {name: _bytes(*next(iter(bundle.items()))) for name, bundle in bundles}
        _add_markdown(found, cell["source"], folder, attachments)
    shown = [output for output in cell.get("outputs", ()) if "data" in output]
    has_figure = any(kind in output["data"] for output in shown for kind in _IMAGES)
    for output in shown:
        # A plotting call returns its axes or its lines, which Jupyter prints above the figure.
        is_a_return_value = has_figure and list(output["data"]) == ["text/plain"]
        if RECEIPT not in output["data"] and not is_a_return_value:
            _add_output(found, output, run_id, folder)
    return found


def _bytes(kind: str, content: str) -> bytes:
    with suppress(ValueError):
        return content.encode() if kind == "image/svg+xml" and "<" in content else base64.b64decode(content)
    return b""


def _add_markdown(found: CellContent, source: str, folder: Path, attachments: Mapping[str, bytes]) -> None:
    markdown = re.sub(r"(?s)<!--.*?-->", "", source).strip()  # Jupyter hides these, so their author does too
    images: dict[str, AddedImage] = {}
    if "![" in markdown or "$" in markdown:  # most cells can do without loading the parser
        from evalreport.report import prose

        images, left_out = prose.gather_images(markdown, folder, attachments)
        found.left_out += left_out
    if markdown:
        found.parts.append(Addition("", markdown, images=images))


def _add_output(found: CellContent, output: Json, run_id: str, folder: Path) -> None:
    data = output["data"]
    if SHOWN in data:
        note = json.loads(data[SHOWN])
        if note["run"] == run_id:
            found.parts += note["sections"]
        else:
            found.left_out.append("a section of another review")
    elif markdown := data.get("text/markdown") or data.get("text/latex", "").replace(r"\displaystyle", ""):
        _add_markdown(found, re.sub(r"^\$ +", "$", markdown), folder, {})
    elif tables := _tables_in(data.get("text/html", "")):
        found.parts += [Addition(caption, table=table) for caption, table in tables]
    elif figure := _figure_in(output):
        if figure not in found.parts:  # a figure that ends its cell is shown twice
            found.parts.append(figure)
    elif set(data) <= {"text/plain"}:
        found.left_out.append("plain text, which Markdown(...) or .to_frame() would show")
    else:
        found.left_out.append(
            f"an output that is no figure, no Markdown and no table of up to {MOST_ROWS:,} rows"
        )


def _figure_in(output: Json) -> Addition | None:
    from evalreport.report import prose

    for kind in _IMAGES:
        if content := output["data"].get(kind):
            width = output.get("metadata", {}).get(kind, {}).get("width")
            width = width if isinstance(width, int | float) else None
            if image := prose.image_of(_bytes(kind, content), width):
                return Addition("", "![A figure of the notebook](figure)", images={"figure": image})
    return None


# --- A DataFrame reaches a notebook as HTML, of which only the text of the cells is kept.

_NUMBER = re.compile(r"[-+−]?\W?[\d,.]+(e[-+]?\d+)?%?|-?inf|nan|none|null|<na>|\.\.\.|…|", re.IGNORECASE)


@dataclass
class _Grid:
    """One table, with each cell repeated in every place that it spans."""

    caption: str = ""
    cells: dict[tuple[int, int], str] = field(default_factory=dict)  # by row and column
    rows: int = 0
    header_rows: int = 0

    def as_table(self) -> AddedTable | None:
        width = 1 + max((column for _, column in self.cells), default=-1)
        columns = [[self.cells.get((row, at), "") for row in range(self.rows)] for at in range(width)]
        titles = [" ".join(column[: self.header_rows]).strip() for column in columns]
        bodies = [column[self.header_rows :] for column in columns]
        if width > 1 and not titles[0] and bodies[0] == list(map(str, range(len(bodies[0])))):
            del titles[0], bodies[0]  # pandas numbers the rows of a frame that has no index
        if not width or self.rows > MOST_ROWS:
            return None
        numeric = tuple(all(map(_NUMBER.fullmatch, body)) for body in bodies)
        return AddedTable(tuple(titles), numeric, tuple(zip(*bodies, strict=True)))


class _TableParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.grids: list[_Grid] = []
        self.text: list[str] = []
        self.spans = (1, 1)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "table":
            self.grids.append(_Grid())
        elif tag in ("td", "th", "caption"):
            rows, columns = (dict(attrs).get(name) or "" for name in ("rowspan", "colspan"))
            self.spans, self.text = (_span(rows), _span(columns)), []

    def handle_data(self, data: str) -> None:
        self.text.append(data)

    def handle_endtag(self, tag: str) -> None:
        if not self.grids:
            return
        grid = self.grids[-1]
        if tag == "caption":
            grid.caption = self._words()
        elif tag == "tr":
            grid.rows += 1
        elif tag == "thead":
            grid.header_rows = grid.rows
        elif tag in ("td", "th"):
            first = next(at for at in range(len(grid.cells) + 1) if (grid.rows, at) not in grid.cells)
            for down in range(self.spans[0]):
                grid.cells |= {(grid.rows + down, first + at): self._words() for at in range(self.spans[1])}

    def _words(self) -> str:
        return " ".join("".join(self.text).split())


def _span(attribute: str) -> int:
    return min(int(attribute), MOST_ROWS) if attribute.isdecimal() else 1


def _tables_in(html: str) -> list[tuple[str, AddedTable]]:
    """Each with its caption. Beside a script, a table is only a piece of something interactive."""
    if "<table" not in html or "<script" in html:
        return []
    parser = _TableParser()
    parser.feed(html)
    return [(grid.caption, table) for grid in parser.grids if (table := grid.as_table())]
