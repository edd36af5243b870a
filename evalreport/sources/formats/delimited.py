"""CSV and its relatives. Regular blocks go to pyarrow; the rest get a slower, exact reading."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evalreport.common.errors import InputError, quoted
from evalreport.options import Options
from evalreport.sources.cells import LINE_BYTES, Batch, distinct, is_text, text_array, to_numpy
from evalreport.sources.formats import dialect, margins
from evalreport.sources.formats.dialect import LineBlock
from evalreport.sources.formats.reader import FileReader, column_names, filled, notes_on_titles
from evalreport.stats.merging import in_parallel

_PLAIN_NUMBER = re.compile(r"|NA|NaN|nan|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[^.]*|-?[1-9]\d{0,2}\.\d{3}")
_TAIL_BYTES = 1 << 16
_MOST_BYTES_TO_SUM = 32 << 20
_EXACT_BATCH_ROWS = 1 << 16
_QUOTE_ADVICE = (
    f"a quote opens here and is not closed properly, or a value is over {LINE_BYTES >> 20} MB. "
    'Close the quote, and write a quote inside a value twice ("").'
)


class _BadRow(csv.Error):
    """A row that cannot be read. Whoever catches it adds the line."""


@dataclass(frozen=True)
class _Attempt:
    """A block after the fast reader's try. It has no batch if it needs the exact reading."""

    block: LineBlock
    has_regular_quotes: bool
    batch: Batch | None = None


class DelimitedReader(FileReader):
    """A UTF-8 file of separated fields."""

    delimiter: str

    def __init__(self, path: Path, name: str, options: Options) -> None:
        self.path = path
        self.name = name
        self.decimal = options.decimal
        start = dialect.first_block(path, name).content
        self.dialect = dialect.detect(start.decode(), name, options)
        self.columns = self.dialect.columns
        self.delimiter = self.dialect.delimiter
        lines = start.splitlines(keepends=True)
        self.data_offset = sum(map(len, lines[: self.dialect.header_lines]))
        self.size = path.stat().st_size
        self.estimated_rows = self.size * len(lines) // len(start)
        if self.data_offset == self.size:
            self.estimated_rows = 0
        self.margins = self._find_margins()
        self.notes = self._notes(options)

    def sample(self) -> Batch:
        """The rows from which the dialect was detected."""
        fewest_cells = len(self.columns) - 1
        rows = [row for row in self.dialect.sample if len(row) >= fewest_cells and row not in self.margins]
        rows = [row for row in rows if not self._is_comment(row) and not self._is_header(row)]
        return {name: text_array(self._cells(rows, name)) for name in self.columns}

    def batches(self, columns: Sequence[str], as_written: Collection[str]) -> Iterator[Batch]:
        """Each block by the fast reader if it can be trusted there, and otherwise by the exact one."""
        if self._has_blank_rows:
            yield from self._read_exactly(self._blocks(self.data_offset), columns)
            return
        types = {name: self._type(name, as_written=name in as_written) for name in columns}
        for attempt in in_parallel(partial(self._attempt, types), self._blocks(self.data_offset)):
            if attempt.batch is not None:
                yield attempt.batch
            elif attempt.has_regular_quotes:
                yield from self._read_exactly([attempt.block], columns)
            else:
                # After an irregular quote, the end of a line may no longer be the end of a row.
                yield from self._read_exactly(self._blocks(attempt.block.offset), columns)
                return

    @property
    def _has_blank_rows(self) -> bool:
        """In a lone column an empty cell is an empty line, unless it only ends the file."""
        return self.keeps_empty_rows and len(self.columns) == 1

    def place(self, row: int) -> str:
        """The line on which the row starts."""
        for line, _ in islice(self._rows(self._blocks(self.data_offset)), row, None):
            return f"line {line + self.dialect.header_lines}"
        return super().place(row)

    def _notes(self, options: Options) -> list[str]:
        notes = self.margins.notes + notes_on_titles(self.dialect.above_header)
        if self._text_from(self.size - 1) not in '\r\n"':
            notes.append("The last line has no line break. If the file was cut off, so was its last value.")
        if self.dialect.has_row_names:
            notes.append("Each row has one field more than the header; the first was taken as its name.")
        if self.delimiter != "," and not options.delimiter and len(self.dialect.columns) > 1:
            separator = dialect.DELIMITERS.get(self.delimiter, quoted(self.delimiter))
            notes.append(f"Fields are separated by {separator}.")
        return notes

    def _find_margins(self) -> margins.Margins:
        tail_offset = self.size - _TAIL_BYTES
        if tail_offset > self.data_offset:
            last_rows = self._rows_from(tail_offset)[1:][-2 * margins.MOST_FOOTNOTES :]
            ends = self.dialect.sample[: -len(last_rows)] + last_rows
            if self.size > _MOST_BYTES_TO_SUM or not margins.may_hide_total(ends):
                return margins.find_margins(ends, is_whole=False)
        return margins.find_margins(self._rows_from(self.data_offset), is_whole=True)

    def _text_from(self, offset: int) -> str:
        with self.path.open("rb") as file:
            file.seek(offset)
            return file.read().decode(errors="replace")

    def _rows_from(self, offset: int) -> list[list[str]]:
        """The filled rows from here to the end, taking each line for a row."""
        lines = self._text_from(offset).splitlines()
        rows = (row.cells for line in lines for row in dialect.parse([line], self.delimiter))
        return list(filter(filled, rows))

    def _blocks(self, offset: int) -> Iterator[LineBlock]:
        return dialect.line_blocks(self.path, self.name, offset)

    def _cells(self, rows: list[list[str]], column: str) -> list[str]:
        at = self.columns.index(column)
        return [row[at] if at < len(row) else "" for row in rows]

    # The fast reader

    def _type(self, column: str, *, as_written: bool) -> pa.DataType:
        """What pyarrow should make of a column, going by the sample."""
        cells = set(self._cells(self.dialect.sample, column))
        if len(cells) <= 50:
            return pa.dictionary(pa.int32(), pa.string())
        are_whole = self.delimiter == "," and not any("." in cell for cell in cells)
        point_is_certain = are_whole or not all(map(_MAYBE_THOUSANDS.fullmatch, cells))
        is_plain = point_is_certain and self.decimal != "," and all(map(_PLAIN_NUMBER.fullmatch, cells))
        if is_plain and not as_written:
            return pa.float64()
        return pa.string()

    def _attempt(self, types: dict[str, pa.DataType], block: LineBlock) -> _Attempt:
        if not dialect.is_regular(block.content, self.delimiter):
            return _Attempt(block, has_regular_quotes=False)
        is_first = block.offset == self.data_offset
        is_last = block.offset + len(block.content) == self.size
        has_margin = (is_first and self.margins.above) or (is_last and self.margins.last_rows)
        batch = None if has_margin or b"\0" in block.content else self._read_fast(block.content, types)
        return _Attempt(block, has_regular_quotes=True, batch=batch)

    def _read_fast(self, content: bytes, types: dict[str, pa.DataType]) -> Batch | None:
        parsing = pyarrow.csv.ParseOptions(delimiter=self.delimiter)
        try:
            batch = dialect.read_with_arrow(content, self.columns, types, parsing, nulls=["", "NA"])
        except pa.ArrowInvalid:
            return None
        return None if _may_hold_other_rows(batch) else batch

    # The exact reader

    def _read_exactly(self, blocks: Iterable[LineBlock], columns: Sequence[str]) -> Iterator[Batch]:
        positions = [self.columns.index(name) for name in columns]
        picked = ([row[at] for at in positions] for _, row in self._rows(blocks))
        while rows := list(islice(picked, _EXACT_BATCH_ROWS)):
            yield {name: text_array(row[at] for row in rows) for at, name in enumerate(columns)}

    def _rows(self, blocks: Iterable[LineBlock]) -> Iterator[tuple[int, list[str]]]:
        """Each data row and its first line, counted from the first of these blocks."""
        blocks = iter(blocks)
        first = next(blocks, None)
        if first is None:
            return
        texts = (io.StringIO(block.content.decode(), newline="") for block in chain([first], blocks))
        lines = (dialect.standardised(line, self.delimiter) for text in texts for line in text)
        line, blank_lines = 1, list[int]()
        try:
            for cells, last_line in dialect.parse(lines, self.delimiter, strict=True):
                is_row = filled(cells) or (self.keeps_empty_rows and len(cells) == len(self.columns))
                if not cells and self._has_blank_rows:
                    blank_lines.append(line)
                elif is_row and cells not in self.margins and not self._is_comment(cells):
                    row = self._checked(cells)
                    if not self._is_header(row):
                        yield from ((blank, [""]) for blank in blank_lines)
                        yield line, row
                    blank_lines.clear()
                line = last_line + 1
        except csv.Error as error:
            line += dialect.lines_before(self.path, first.offset)
            cause = str(error) if isinstance(error, _BadRow) else _QUOTE_ADVICE
            raise InputError(f"{self.name}, line {line}: {cause}") from None

    def _is_comment(self, row: list[str]) -> bool:
        return len(row) != len(self.columns) and row[0].startswith("#") and filled(row) == 1

    def _is_header(self, row: list[str]) -> bool:
        return row[-1].strip() == self.columns[-1] and column_names(row) == self.columns

    def _checked(self, row: list[str]) -> list[str]:
        """The row at the header's width. Raises `_BadRow` if it is ragged or damaged."""
        width = len(self.columns)
        joined = self.delimiter.join(row)
        if len(row) != width:
            if filled(row[width:]) or any(self.columns[len(row) :]):
                raise _BadRow(
                    f"{quoted(joined)} has {len(row)} fields, and the header has {width}. "
                    "Mend the row, put quotes around values that hold the separator, or set --delimiter. "
                    "A short last line means a truncated file."
                )
            row = (row + [""] * width)[:width]
        if "\0\0" in joined:
            raise _BadRow(
                "zero bytes show that the file is damaged or was not fully written. Write it again."
            )
        if ("\n" in joined or "\r" in joined) and any(map(self._has_swallowed_rows, row)):
            raise _BadRow(_QUOTE_ADVICE)
        return row

    def _has_swallowed_rows(self, cell: str) -> bool:
        """Whether a cell's later lines are rows, caught between two stray quotes."""
        later_lines = cell.splitlines()[1:]
        whole_lines = later_lines[:-1] or later_lines
        return bool(whole_lines) and all(map(self._looks_like_row, whole_lines))

    def _looks_like_row(self, text: str) -> bool:
        cells = text.split(self.delimiter)
        has_number = any(cell and _PLAIN_NUMBER.fullmatch(cell) for cell in cells)
        return len(cells) == len(self.columns) and has_number


def _may_hold_other_rows(batch: Batch) -> bool:
    """A row that is blank in these columns may be wholly blank, and one of names a repeated header."""
    cheapest_first = sorted(batch, key=lambda name: is_text(batch[name]))
    suspect = np.ones(1, bool)
    for name in cheapest_first:
        column = batch[name]
        if pa.types.is_floating(column.type):
            suspect = suspect & to_numpy(column.is_null())
        else:
            texts, positions = distinct(column)
            is_blank_or_name = to_numpy(pc.is_in(texts, pa.array(["", name])))
            suspect = suspect & is_blank_or_name[positions]
        if not suspect.any():
            return False
    return True
