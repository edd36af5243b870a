"""CSV and its relatives. Regular blocks go to pyarrow; the rest get a slower, exact reading."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from evalreport.common.errors import InputError, quoted
from evalreport.options import Options
from evalreport.sources import dialect, layout, limits
from evalreport.sources.cells import Batch, distinct, simplified, text_array
from evalreport.sources.reader import FileReader
from evalreport.stats.merging import in_parallel

BLOCK_BYTES = 8 << 20
_PLAIN_NUMBER = re.compile(r"|NA|NaN|nan|-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?")
_MAYBE_THOUSANDS = re.compile(r"[^.]*|-?[1-9]\d{0,2}\.\d{3}")
Block = tuple[int, bytes]


def line_blocks(path: Path, name: str, start: int = 0, size: int = 0) -> Iterator[Block]:
    """Pieces of a file that end at the end of a line, each with its offset."""
    size = size or BLOCK_BYTES
    with path.open("rb") as file:
        file.seek(start)
        while block := file.read(size):
            while not block.endswith(b"\n") and (more := file.readline(1 << 16)):
                block += more
                if (end := block.rfind(b"\r", size, -1) + 1) and block[end] != ord("\n"):
                    block = block[:end]
                    break
                if len(block) > size + limits.LINE_BYTES:
                    raise InputError(
                        f"{name} has a line over {limits.LINE_BYTES >> 20} MB long. Is it a table?"
                    )
            yield start, block
            start += len(block)
            file.seek(start)


def lines_before(path: Path, offset: int) -> int:
    lines = 0
    for start, block in line_blocks(path, path.name):
        if start >= offset:
            break
        block = block[: offset - start]
        lines += block.count(b"\n") + block.count(b"\r") - block.count(b"\r\n")
    return lines


def _quotes_are_regular(block: bytes, delimiter: str) -> bool:
    """Whether every quoted value fills its field and stays on one line. pyarrow checks neither."""
    if b'"' not in block:
        return True
    codes = np.frombuffer(b"\n" + block + b"\n", np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    breaks = np.flatnonzero((codes == ord("\n")) | (codes == ord("\r")))
    if (np.searchsorted(quotes, breaks) % 2).any():
        return False
    beside = np.concatenate([codes[quotes[::2] - 1], codes[quotes[1::2] + 1]])
    return bool(np.isin(beside, list(f'{delimiter}"\r\n'.encode())).all())


class Delimited(FileReader):
    def __init__(self, path: Path, name: str, options: Options) -> None:
        self.path, self.name, self.decimal = path, name, options.decimal
        start = next(line_blocks(path, name, size=1 << 20), (0, b""))[1]
        self.dialect = found = dialect.detect(start.decode(), name, options)
        self.columns, self.delimiter = found.columns, found.delimiter
        lines = start.splitlines(keepends=True)
        self.start, self.size = sum(map(len, lines[: found.header_lines])), path.stat().st_size
        self.estimated_rows = self.size * len(lines) // len(start)
        self.summaries = self._summary_rows()
        self.notes = layout.notes_on(found.skipped, self.summaries)
        self.notes += [
            "Each row has one field more than the header; the first was taken as its name."
        ] * found.row_names
        if found.delimiter != "," and not options.delimiter:
            self.notes.append(
                f"Fields are separated by {dialect.DELIMITERS.get(found.delimiter, quoted(found.delimiter))}."
            )

    def _summary_rows(self) -> list[layout.Row]:
        start = max(self.start, self.size - (1 << 16))
        with self.path.open("rb") as file:
            file.seek(start)
            lines = file.read().decode(errors="replace").splitlines()
        parsed = (row for line in lines for row in dialect.reader([line], self.dialect.delimiter))
        last, is_whole = list(filter(layout.filled, parsed)), start == self.start
        return layout.summary_rows(last if is_whole else self.dialect.sample[:-9] + last[-9:], is_whole)

    def sample(self) -> Batch:
        rows = [
            row
            for row in self.dialect.sample
            if len(row) >= len(self.columns) - 1 and row not in self.summaries
        ]
        return {name: text_array(self._cells(rows, name)) for name in self.columns}

    def _cells(self, rows: list[list[str]], column: str) -> list[str]:
        index = self.columns.index(column)
        return [row[index] if index < len(row) else "" for row in rows]

    def _type(self, column: str, as_written: bool) -> pa.DataType:
        cells = set(self._cells(self.dialect.sample, column))
        if len(cells) <= 50:
            return pa.dictionary(pa.int32(), pa.string())
        point_is_certain = self.delimiter == "," or not all(map(_MAYBE_THOUSANDS.fullmatch, cells))
        is_plain = point_is_certain and self.decimal != "," and all(map(_PLAIN_NUMBER.fullmatch, cells))
        return pa.float64() if is_plain and not as_written else pa.string()

    def batches(self, columns: Sequence[str], as_written: Collection[str]) -> Iterator[Batch]:
        types = {str(self.columns.index(name)): self._type(name, name in as_written) for name in columns}

        def attempt(block: Block) -> tuple[Block, bool, Batch | None]:
            regular = _quotes_are_regular(block[1], self.dialect.delimiter)
            has_summary = self.summaries and block[0] + len(block[1]) == self.size
            return block, regular, self._read_fast(block[1], types) if regular and not has_summary else None

        for block, regular, batch in in_parallel(attempt, line_blocks(self.path, self.name, self.start)):
            if batch is not None:
                yield batch
                continue
            # After an irregular quote, the end of a line may no longer be the end of a row.
            rows = self._rows([block] if regular else line_blocks(self.path, self.name, block[0]))
            indices = [self.columns.index(name) for name in columns]
            picked = ([row[index] for index in indices] for _, row in rows)
            while some := list(islice(picked, 1 << 16)):
                yield dict(zip(columns, map(text_array, zip(*some, strict=True)), strict=True))
            if not regular:
                return

    def _read_fast(self, block: bytes, types: dict[str, pa.DataType]) -> Batch | None:
        if b"\0" in block:
            return None
        try:
            table = pyarrow.csv.read_csv(
                pa.BufferReader(block),
                pyarrow.csv.ReadOptions(
                    use_threads=False,
                    block_size=len(block) + 1,
                    column_names=list(map(str, range(len(self.columns)))),
                ),
                pyarrow.csv.ParseOptions(delimiter=self.dialect.delimiter),
                pyarrow.csv.ConvertOptions(
                    column_types=types, include_columns=list(types), null_values=["", "NA"], check_utf8=False
                ),
            )
        except pa.ArrowInvalid:
            return None
        batch = {self.columns[int(key)]: simplified(table[key]) for key in types}
        return None if self._may_hold_other_rows(batch) else batch

    @staticmethod
    def _may_hold_other_rows(batch: Batch) -> bool:
        """A row that is blank in these columns may be wholly blank, and one of names a repeated header."""
        suspect = np.True_
        for name, column in sorted(batch.items(), key=lambda item: not pa.types.is_floating(item[1].type)):
            if pa.types.is_floating(column.type):
                suspect = suspect & column.is_null().to_numpy(zero_copy_only=False)
            else:
                texts, index = distinct(column)
                suspect = suspect & pc.is_in(texts, pa.array(["", name])).to_numpy(False)[index]
            if not suspect.any():
                return False
        return True

    def _rows(self, blocks: Iterable[Block]) -> Iterator[tuple[int, list[str]]]:
        """Each data row and its first line, counted from the first of these blocks."""
        blocks = iter(blocks)
        if (first := next(blocks, None)) is None:
            return
        texts = (block.decode() for _, block in chain([first], blocks))
        lines = (self._mended(line) for text in texts for line in io.StringIO(text, newline=""))
        parser, line = dialect.reader(lines, self.dialect.delimiter, strict=True), 1
        try:
            for row in parser:
                if layout.filled(row) and row not in self.summaries and (row := self._checked(row)):
                    yield line, row
                line = parser.line_num + 1
        except csv.Error as error:
            line += lines_before(self.path, first[0])
            cause = str(error) if isinstance(error, _BadRow) else _QUOTE_ADVICE
            raise InputError(f"{self.name}, line {line}: {cause}") from None

    def _mended(self, line: str) -> str:
        """Rewrite the ways in which tools stray from standard quoting, where they leave no doubt."""
        if '"' not in line or self.delimiter == " ":
            return line
        mark = re.escape(self.dialect.delimiter)
        if re.search(rf'\\"(?!"|{mark}|[\r\n]|$)', line):  # Spark escapes a quote with a backslash
            line = line.replace('\\"', '""')
        if self.delimiter == "\t":  # text that merely starts with a quotation
            line = re.sub(r'(^|\t)"([^"\t]*)"(?= *[^"\s])', r"\1\2", line)
        return re.sub(rf'((?:^|{mark}) *"(?:[^"]|"")*") +(?={mark}|[\r\n]|$)', r"\1", line)

    def _checked(self, row: list[str]) -> list[str]:
        """The row at the header's width, or an empty list for a comment or a repeated header."""
        width, delimiter = len(self.columns), self.dialect.delimiter
        joined = delimiter.join(row)
        if len(row) != width:
            if row[0].startswith("#") and layout.filled(row) == 1:
                return []
            if layout.filled(row[width:]) or any(self.columns[len(row) :]):
                raise _BadRow(
                    f"{quoted(joined)} has {len(row)} fields, and the header has {width}. "
                    "Mend the row, put quotes "
                    "around values that hold the separator, or set --delimiter. "
                    "A short last line means a truncated file."
                )
            row = (row + [""] * width)[:width]
        if "\0\0" in joined:
            raise _BadRow(
                "zero bytes show that the file is damaged or was not fully written. Write it again."
            )
        if "\n" in joined or "\r" in joined:
            for cell in row:
                inner = cell.splitlines()[1:]
                if inner and all(self._looks_like_row(text) for text in inner[:-1] or inner):
                    raise _BadRow(_QUOTE_ADVICE)
        return [] if row[-1].strip() == self.columns[-1] and layout.column_names(row) == self.columns else row

    def _looks_like_row(self, text: str) -> bool:
        cells = text.split(self.dialect.delimiter)
        return len(cells) == len(self.columns) and any(
            cell and _PLAIN_NUMBER.fullmatch(cell) for cell in cells
        )

    def place(self, row: int) -> str:
        with suppress(StopIteration):
            line, _ = next(islice(self._rows(line_blocks(self.path, self.name, self.start)), row, None))
            return f"line {line + self.dialect.header_lines}"
        return super().place(row)


class _BadRow(csv.Error):
    pass


_QUOTE_ADVICE = (
    f"a quote opens here and is not closed properly, or a value is over {limits.LINE_BYTES >> 20} MB. "
    'Close the quote, and write a quote inside a value twice ("").'
)
