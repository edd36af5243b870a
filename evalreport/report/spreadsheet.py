"""A table as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re
from collections.abc import Iterable, Sequence

from evalreport.common.wording import UNDEFINED
from evalreport.report.document import Cell, Table

_NUMBER = r"[-+]?[\d,]*\.?\d+(?:e[-+]?\d+)?%?"
# A spreadsheet would run a cell that starts like a formula, turn 007 into 7, and round a long id.
_NEEDS_A_QUOTE = re.compile(r"\s*[-+=@]|0\d|\d{16,}$")


def _safe(text: str) -> str:
    return "'" + text if _NEEDS_A_QUOTE.match(text) else text


def _written(columns: Iterable[Sequence[str]]) -> str:
    buffer = io.StringIO()
    csv.writer(buffer).writerows(zip(*columns, strict=True))
    return "\ufeff" + buffer.getvalue()


def of_rows(table: Table) -> str:
    """The user's own rows, with every cell as they wrote it."""

    def shown(text: str, align: str) -> str:
        is_number = align == "n" and re.fullmatch(_NUMBER, text) and not re.match(r"0\d", text)
        return text if is_number else _safe(text)

    return _written(
        [_safe(title), *(shown(row[at].text, table.align[at]) for row in table.cells)]
        for at, title in enumerate(table.header)
    )


def of_figures(table: Table) -> str:
    """A table of the report. Each number is a plain one in a column of its own, and a share is a fraction."""
    columns = []
    for at, title in enumerate(table.header):
        split = _numbers if table.align[at] == "n" else _words
        cells = [split(row[at]) for row in table.cells]
        for part in list(dict.fromkeys(part for cell in cells for part in cell)) or [""]:
            heading = f"{title} ({part})" if part else title
            columns.append([_safe(heading), *(cell.get(part, "") for cell in cells)])
    return _written(columns)


def _words(cell: Cell) -> dict[str, str]:
    return {"": _safe(cell.text)} | ({"note": _safe(cell.note)} if cell.note else {})


def _numbers(cell: Cell) -> dict[str, str]:
    """What a cell holds, by what its column's title gains. Words that stand for no value are a note."""
    parts = {part: f"{value:.15g}" for part, value in cell.values.items()}
    if not parts and re.fullmatch(_NUMBER, cell.text):  # a user's table is stored as it is shown
        return {"": cell.text.replace(",", "")}
    lines = cell.note.split(" · ")
    if parts.keys() - {""}:
        lines = [line for line in lines if not re.search(r"\d", line)]
    unvalued = "" if parts and re.search(r"\d", cell.text) else cell.text
    words = [text for text in (unvalued, *lines) if text and UNDEFINED not in text]
    return parts | ({"note": _safe("; ".join(words))} if words else {})
