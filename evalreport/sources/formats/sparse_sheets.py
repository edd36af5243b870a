"""Closes the gaps in an .xlsx workbook whose cells lie far apart.

The workbook library holds the whole rectangle from the first cell to the last, so one stray cell
at row 100,000 and column 700 would take gigabytes.
"""

import io
import re
import zipfile
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from evalreport.common.errors import InputError
from evalreport.sources import limits

_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\b[^>]*? r="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
_REFERENCE = re.compile(rb'(<(?:\w+:)?c\b[^>]*? r=")([A-Z]{1,3})(\d+)')
_CHEAP_CELLS = 1_000_000


@dataclass(frozen=True)
class Compacted:
    """A workbook without its empty rows and columns, and the number that each row had."""

    content: bytes
    row_numbers: list[int]


def compacted(path: Path, name: str) -> Compacted | None:
    """The workbook without gaps, or None if it is cheap to read as it is."""
    if not zipfile.is_zipfile(path):
        return None
    with zipfile.ZipFile(path) as book:
        sheets = [member for member in book.infolist() if _SHEET.fullmatch(member.filename)]
        if not any(_is_sparse(book.read(sheet)) for sheet in sheets):
            return None
        parts = {member: book.read(member) for member in book.namelist()}
    cells = [cell for sheet in sheets for cell in _FILLED_CELL.findall(parts[sheet.filename])]
    columns = sorted({_column_number(letters) for letters, _ in cells})
    rows = sorted({int(row) for _, row in cells})
    if len(rows) * len(columns) > max(limits.SHEET_CELLS, 100 * len(cells)):
        raise InputError(
            f"{name} has cells scattered over {len(rows):,} rows and {len(columns):,} columns. "
            "Copy the table to a workbook of its own, or save it as CSV."
        )
    for sheet in sheets:
        parts[sheet.filename] = _REFERENCE.sub(partial(_moved, rows, columns), parts[sheet.filename])
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as copy:
        for member, part in parts.items():
            copy.writestr(member, part)
    return Compacted(content.getvalue(), rows)


def _is_sparse(sheet: bytes) -> bool:
    """Whether the rectangle has more cells than the sheet has bytes. A filled cell takes over twenty."""
    columns = set(re.findall(rb' r="([A-Z]{1,3})\d', sheet))
    rows = re.findall(rb' r="(\d+)"', sheet)
    area = max(map(int, rows), default=0) * max(map(_column_number, columns), default=0)
    return area > max(_CHEAP_CELLS, len(sheet))


def _moved(rows: Sequence[int], columns: Sequence[int], reference: re.Match[bytes]) -> bytes:
    opening, letters, row = reference.groups()
    new_column = bisect_left(columns, _column_number(letters)) + 1
    new_row = bisect_left(rows, int(row)) + 1
    return opening + _column_letters(new_column) + str(new_row).encode()


def _column_number(letters: bytes) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _column_letters(number: int) -> bytes:
    letters = b""
    while number:
        number, last = divmod(number - 1, 26)
        letters = bytes([ord("A") + last]) + letters
    return letters
