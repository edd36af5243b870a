"""Excel and OpenDocument workbooks."""

import io
import zlib
from collections.abc import Sequence
from pathlib import Path
from zipfile import BadZipFile

from evalreport.common import names
from evalreport.common.errors import InputError, did_you_mean, listed, quoted
from evalreport.common.wording import named
from evalreport.options import Options
from evalreport.sources.cells import cell_text, text_array
from evalreport.sources.formats import layout, margins, sparse_sheets
from evalreport.sources.formats.memory import MemoryReader
from evalreport.sources.formats.reader import empty_error

Grid = list[list[str]]


class SheetReader(MemoryReader):
    """The one sheet of a workbook that holds the predictions."""

    def __init__(self, path: Path, name: str, options: Options) -> None:
        grids, row_numbers = _read_sheets(path, name, options.sheet)
        self.sheet = _choose_sheet(grids, name, options)
        grid = grids[self.sheet]
        header_at = layout.find_header(grid[:200], options)
        header = grid[header_at]
        # A cell to the right of the table does not make a row.
        width = max((at + 1 for at, cell in enumerate(header) if cell.strip()), default=0)
        below_header = range(header_at + 1, len(grid))
        positions = [at for at in below_header if layout.filled(grid[at][:width]) and grid[at] != header]
        left_out = margins.find_margins([grid[at][:width] for at in positions], is_whole=True)
        positions = positions[len(left_out.above) : len(positions) - len(left_out.last_rows)]
        keys = layout.column_names(header)
        columns = [(key, text_array(grid[row][at] for row in positions)) for at, key in enumerate(keys)]
        super().__init__(columns, name)
        self.row_numbers = [row_numbers[at] for at in positions]
        self.notes = left_out.notes + layout.notes_on_titles(grid[:header_at])
        if len(grids) > 1:
            self.notes.insert(0, f"The sheet {named(self.sheet)} was read (--sheet overrides this).")

    def place(self, row: int) -> str:
        """The sheet, and the row's number in it."""
        return f"sheet {quoted(self.sheet)}, row {self.row_numbers[row]}"


def _read_sheets(path: Path, name: str, wanted: str | None) -> tuple[dict[str, Grid], Sequence[int]]:
    """The cells of the wanted sheet, or of every sheet that has any, and the number of each row."""
    from python_calamine import CalamineError, CalamineWorkbook

    grids = {}
    try:
        compacted = sparse_sheets.compacted(path, name)
        content = compacted.content if compacted else path.read_bytes()
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for title in _wanted_titles(book.sheet_names, wanted, name):
            if rows := book.get_sheet_by_name(title).to_python(skip_empty_area=False):
                grids[title] = [list(map(cell_text, row)) for row in rows]
    except (CalamineError, BadZipFile, zlib.error) as error:
        raise InputError(f"{name} is not a readable workbook ({error}). Save it again, or as CSV.") from None
    if compacted:
        return grids, compacted.row_numbers
    return grids, range(1, max(map(len, grids.values()), default=0) + 1)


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
        raise empty_error(name)
    tops = {title: grid[: layout.HEADER_WITHIN] for title, grid in grids.items()}
    likely = [title for title, top in tops.items() if any(layout.names_roles(row, options) for row in top)]
    choices = likely or list(grids)
    if len(choices) > 1:
        raise InputError(f"{name} has several sheets with data: {listed(choices)}. Choose one with --sheet.")
    return choices[0]
