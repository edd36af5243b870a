"""Excel and OpenDocument workbooks."""

import io
import re
import zipfile
import zlib
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zipfile import BadZipFile

from evalreport.common import names
from evalreport.common.errors import InputError, did_you_mean, listed, quoted
from evalreport.common.wording import named
from evalreport.options import Options
from evalreport.sources.cells import SHEET_CELLS, cell_text, text_array
from evalreport.sources.formats import margins, reader
from evalreport.sources.formats.memory import MemoryReader
from evalreport.sources.formats.reader import HEADER_WITHIN

# --- Closes the gaps in an .xlsx workbook whose cells lie far apart.
#
# The workbook library holds the whole rectangle from the first cell to the last, so one stray cell
# at row 100,000 and column 700 would take gigabytes.

_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c\b[^>]*? r="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')
_REFERENCE = re.compile(rb'(<(?:\w+:)?c\b[^>]*? r=")([A-Z]{1,3})(\d+)')
_CHEAP_CELLS = 1_000_000
Span = tuple[int, int, int]  # a column, and the first and last row of cells merged down it, counted from 0


@dataclass(frozen=True)
class Compacted:
    """A workbook without its empty rows and columns, and the number that each row and column had."""

    content: bytes
    row_numbers: list[int]
    column_numbers: list[int]

    def moved(self, spans: Iterable[Span]) -> Iterator[Span]:
        """Where merged cells of the original now lie."""
        rows, columns = self.row_numbers, self.column_numbers
        for column, top, bottom in spans:
            if column + 1 in columns:
                yield columns.index(column + 1), bisect_right(rows, top), bisect_right(rows, bottom + 1) - 1


def _without_gaps(path: Path, name: str) -> Compacted | None:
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
    if len(rows) * len(columns) > max(SHEET_CELLS, 100 * len(cells)):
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
    return Compacted(content.getvalue(), rows, columns)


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


Grid = list[list[str]]


class SheetReader(MemoryReader):
    """The one sheet of a workbook that holds the predictions."""

    def __init__(self, path: Path, name: str, options: Options) -> None:
        grids, row_numbers = _read_sheets(path, name, options.sheet)
        self.sheet = _choose_sheet(grids, name, options)
        grid = grids[self.sheet]
        header_at = reader.find_header(grid[:200], options)
        header = grid[header_at]
        # A cell to the right of the table does not make a row.
        width = max((at + 1 for at, cell in enumerate(header) if cell.strip()), default=0)
        below_header = range(header_at + 1, len(grid))
        positions = [at for at in below_header if reader.filled(grid[at][:width]) and grid[at] != header]
        left_out = margins.find_margins([grid[at][:width] for at in positions], is_whole=True)
        positions = positions[len(left_out.above) : len(positions) - len(left_out.last_rows)]
        keys = reader.column_names(header)
        columns = [(key, text_array(grid[row][at] for row in positions)) for at, key in enumerate(keys)]
        super().__init__(columns, name)
        self.row_numbers = [row_numbers[at] for at in positions]
        self.notes = left_out.notes + reader.notes_on_titles(grid[:header_at])
        if len(grids) > 1:
            self.notes.insert(0, f"The sheet {named(self.sheet)} was read (--sheet overrides this).")

    def place(self, row: int) -> str:
        """The sheet, and the row's number in it."""
        return f"sheet {quoted(self.sheet)}, row {self.row_numbers[row]}"


def _read_sheets(path: Path, name: str, wanted: str | None) -> tuple[dict[str, Grid], Sequence[int]]:
    """The cells of the wanted sheet, or of every sheet that has any, and the number of each row."""
    from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported

    grids = {}
    try:
        compacted = _without_gaps(path, name)
        content = compacted.content if compacted else path.read_bytes()
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for title in _wanted_titles(book.sheet_names, wanted, name):
            try:
                sheet = book.get_sheet_by_name(title, load_merged_cells=True)
            except MergedCellsNotSupported:  # in OpenDocument
                sheet = book.get_sheet_by_name(title, load_merged_cells=False)
            if rows := sheet.to_python(skip_empty_area=False):
                grids[title] = [list(map(cell_text, row)) for row in rows]
                merged = sheet.merged_cell_ranges or ()
                spans = [(left, top, bottom) for (top, left), (bottom, right) in merged if left == right]
                _fill_down(grids[title], compacted.moved(spans) if compacted else spans)
    except (CalamineError, BadZipFile, zlib.error) as error:
        raise InputError(f"{name} is not a readable workbook ({error}). Save it again, or as CSV.") from None
    if compacted:
        return grids, compacted.row_numbers
    return grids, range(1, max(map(len, grids.values()), default=0) + 1)


def _fill_down(grid: Grid, spans: Iterable[Span]) -> None:
    """A cell that is merged down one column, as pandas writes an index, is the value of each of its rows."""
    for column, top, bottom in spans:
        if column < len(grid[0]):
            for row in grid[top + 1 : bottom + 1]:
                row[column] = grid[top][column]


def _wanted_titles(titles: list[str], wanted: str | None, name: str) -> list[str]:
    if not wanted:
        return titles
    found = names.lookup(wanted, titles)
    if found is None:
        hint = did_you_mean(wanted, titles)
        raise InputError(f"--sheet: {name} has no {quoted(wanted)}, only {listed(titles)}.{hint}")
    return [found]


def _choose_sheet(grids: dict[str, Grid], name: str, options: Options) -> str:
    """The only sheet that names an outcome and an output, or else the only sheet."""
    if not grids:
        raise reader.empty_error(name)
    tops = {title: grid[:HEADER_WITHIN] for title, grid in grids.items()}
    likely = [title for title, top in tops.items() if any(reader.names_roles(row, options) for row in top)]
    choices = likely or list(grids)
    if len(choices) > 1:
        raise InputError(f"{name} has several sheets with data: {listed(choices)}. Choose one with --sheet.")
    return choices[0]
