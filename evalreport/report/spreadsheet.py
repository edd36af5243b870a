"""A table as CSV that is safe to open in a spreadsheet."""

import csv
import io
import re

from evalreport.report.document import Table

_NUMBER = re.compile(r"[-+]?[\d,]*\.?\d+(e[-+]?\d+)?%?")
# A spreadsheet would run a cell that starts like a formula, turn 007 into 7, and round a long id.
_NEEDS_A_QUOTE = re.compile(r"\s*[-+=@]|0\d|\d{16,}$")


def _safe(text: str, *, is_number: bool) -> str:
    if is_number and _NUMBER.fullmatch(text) and not re.match(r"0\d", text):
        return text
    return "'" + text if _NEEDS_A_QUOTE.match(text) else text


def as_csv(table: Table, *, groups_digits: bool) -> str:
    """The cells' notes get columns of their own. With `groups_digits`, a comma marks thousands."""
    columns = []
    for at, title in enumerate(table.header):
        cells, is_number = [row[at] for row in table.cells], table.align[at] == "n"
        own = {title: [cell.text for cell in cells]}
        if any(cell.note for cell in cells):
            own[f"{title} (detail)"] = [cell.note for cell in cells]
        for heading, texts in own.items():
            if is_number and groups_digits:
                texts = [text.replace(",", "") if _NUMBER.fullmatch(text) else text for text in texts]
            columns.append(
                [_safe(heading, is_number=False), *(_safe(text, is_number=is_number) for text in texts)]
            )
    buffer = io.StringIO()
    csv.writer(buffer).writerows(zip(*columns, strict=True))
    return "\ufeff" + buffer.getvalue()
