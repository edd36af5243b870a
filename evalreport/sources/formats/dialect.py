"""How a delimited file is written: its encoding, separator and quotes, its header, and its first row."""

import codecs
import csv
import io
import math
import re
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.csv

from evalreport.common import names
from evalreport.common.errors import InputError, quoted
from evalreport.common.pipes import BLOCK
from evalreport.options import Options
from evalreport.sources.cells import LINE_BYTES, Batch, simplified
from evalreport.sources.files import Scratch, head
from evalreport.sources.formats import reader
from evalreport.sources.formats.reader import HEADER_WITHIN, SAMPLE_ROWS

DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "pipes", ",": "commas"}
_DECLARATION = re.compile(r'"?sep=([\t -!#-~])"?[,;\t]*', re.IGNORECASE)  # Excel's first line
_NUMBER_OR_BLANK = re.compile(r'"?[+-]?\d*[.,]?\d*(e[+-]?\d+)?%?"?\s*|NA\s*', re.IGNORECASE)
_TOP_ROWS = HEADER_WITHIN + 20


@dataclass(frozen=True)
class Dialect:
    """What the start of a delimited file shows."""

    delimiter: str
    columns: list[str]
    header_lines: int  # up to and including the column names
    above_header: list[list[str]]
    sample: list[list[str]]
    has_row_names: bool


class ParsedRow(NamedTuple):
    """A row's cells, and the line on which it ends, counted from 1."""

    cells: list[str]
    last_line: int


class _Fit(NamedTuple):
    """How well a separator suits a file. The earlier fields count for more."""

    splits_header: bool = False
    names_roles: bool = False
    even_share: float = 0


def parse(lines: Iterable[str], delimiter: str, *, strict: bool = False) -> Iterator[ParsedRow]:
    """The rows of some lines, by Python's own CSV reader."""
    csv.field_size_limit(max(csv.field_size_limit(), LINE_BYTES))
    parser = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)
    for cells in parser:
        yield ParsedRow(cells, parser.line_num)


def detect(text: str, name: str, options: Options) -> Dialect:
    """The dialect of a file. `text` is its start, cut at the end of a line."""
    if "\0" in text[:200]:
        raise InputError(
            f"{name} holds zero bytes, so it is damaged or in a format that evalreport does not read. "
            "Save it as CSV or Parquet."
        )
    lines = list(islice(io.StringIO(text.removeprefix("\ufeff"), newline=""), 20 * SAMPLE_ROWS))
    declared = None
    if lines and (declaration := _DECLARATION.fullmatch(lines[0].rstrip("\r\n"))):
        declared = declaration[1]
        lines[0] = "\n"
    delimiter = options.delimiter or declared or _best_delimiter(text, lines, options)
    # Beside a reference, scores alone will do. Any comma in them is then a decimal mark.
    is_one_column = options.reference is not None and _is_one_column(lines, delimiter)
    is_one_column |= _is_named_alone(lines, options)
    if is_one_column and not options.delimiter:
        delimiter = ";"

    parsed = _first_rows(lines, delimiter, SAMPLE_ROWS)
    rows = [row.cells for row in parsed]
    if not any(map(reader.filled, rows)):
        raise reader.empty_error(name)
    at = reader.find_header(rows[:_TOP_ROWS], options)
    header = rows[at]
    if len(header) == 1 and not is_one_column:
        needs = "needs an outcome and a prediction, unless you name it with --grade"
        if options.outcomes is not None:
            needs = "needs the column of --id, under that name, and any others that are used"
        raise InputError(
            f"{name} has only one column, {quoted(header[0])}, and {needs}. "
            "If another character separates them, name it with --delimiter."
        )
    header_lines = parsed[at].last_line
    data = [row for row in rows[at + 1 :] if reader.filled(row)]
    has_row_names = len(data) > 2 and _has_row_names(header, data, first_line=lines[header_lines])
    if has_row_names:
        header = ["", *header]
    return Dialect(delimiter, reader.column_names(header), header_lines, rows[:at], data, has_row_names)


def _first_rows(lines: list[str], delimiter: str, most: int) -> list[ParsedRow]:
    rows: list[ParsedRow] = []
    with suppress(csv.Error):  # reading the data reports this, with its line
        for row in islice(parse(lines, delimiter), most):
            rows.append(row)
    return rows


def _filled_top_rows(lines: list[str], delimiter: str) -> list[list[str]]:
    return [row.cells for row in _first_rows(lines, delimiter, _TOP_ROWS) if reader.filled(row.cells)]


def _is_one_column(lines: list[str], delimiter: str) -> bool:
    """Spaces in the one name do not make it several."""
    widths = [len(row) for row in _filled_top_rows(lines, delimiter)]
    if delimiter == " ":
        return set(widths[1:]) <= {1}
    return widths[:1] == [1] and max(widths) <= 2 and all(map(_NUMBER_OR_BLANK.fullmatch, lines[1:_TOP_ROWS]))


def _is_named_alone(lines: list[str], options: Options) -> bool:
    """One column will do for grades, and for outcomes that are no more than the ids of the positives."""
    heading = next((line for line in lines if line.strip()), "").strip().strip('"')
    ids = [name.rpartition("=")[2] for name in options.id] if options.outcomes is not None else []
    return names.lookup(heading, [*ids, *options.grade]) is not None


def _best_delimiter(text: str, lines: list[str], options: Options) -> str:
    present = [candidate for candidate in DELIMITERS if candidate in text] or [" "]
    if len(present) == 1:
        return present[0]
    return max(present, key=lambda candidate: _fit(lines, candidate, options))


def _fit(lines: list[str], delimiter: str, options: Options) -> _Fit:
    rows = _filled_top_rows(lines, delimiter)
    if not rows:
        return _Fit()
    header, *data = rows[reader.find_header(rows, options) :]
    even_share = sum(len(row) == len(header) for row in data) / max(len(data), 1)
    return _Fit(len(header) > 1, reader.names_roles(header, options), round(even_share, 1))


def _has_row_names(header: list[str], data: list[list[str]], first_line: str) -> bool:
    """R's write.table gives the column of row names no header. Numbers there may also be a ragged file."""
    firsts = [row[0].strip() for row in data]
    one_longer = all(len(row) == len(header) + 1 for row in data) and any(row[-1].strip() for row in data)
    are_counted = any(firsts == [str(n + start) for n in range(len(data))] for start in (0, 1))
    are_names = first_line.startswith('"') or all(name[:1].isalpha() for name in firsts)
    return one_longer and len(set(firsts)) == len(data) and (are_counted or are_names)


# --- A text file in blocks of whole lines, which can be parsed in parallel.

BLOCK_BYTES = 8 << 20


class LineBlock(NamedTuple):
    """Whole lines, and where in the file they start."""

    offset: int
    content: bytes


def line_blocks(path: Path, name: str, start: int = 0, size: int = 0) -> Iterator[LineBlock]:
    """Pieces of a file of about `size` bytes, each ending at the end of a line."""
    size = size or BLOCK_BYTES
    with path.open("rb") as file:
        file.seek(start)
        while content := file.read(size):
            while not content.endswith(b"\n") and (more := file.readline(1 << 16)):
                content += more
                end = content.rfind(b"\r", size, -1) + 1
                if end and content[end] != ord("\n"):  # a carriage return alone ends a line too
                    content = content[:end]
                    break
                if len(content) > size + LINE_BYTES:
                    raise InputError(f"{name} has a line over {LINE_BYTES >> 20} MB long. Is it a table?")
            yield LineBlock(start, content)
            start += len(content)
            file.seek(start)


def first_block(path: Path, name: str, size: int = 1 << 20) -> LineBlock:
    """The first lines of a file."""
    return next(line_blocks(path, name, size=size), LineBlock(0, b""))


def lines_before(path: Path, offset: int) -> int:
    """How many lines end before this byte."""
    lines = 0
    for block in line_blocks(path, path.name):
        if block.offset >= offset:
            break
        content = block.content[: offset - block.offset]
        lines += content.count(b"\n") + content.count(b"\r") - content.count(b"\r\n")
    return lines


def read_with_arrow(
    content: bytes,
    header: Sequence[str],
    types: Mapping[str, pa.DataType],
    parsing: pyarrow.csv.ParseOptions,
    nulls: Sequence[str] = (),
) -> Batch:
    """The columns that have `types`, of lines whose fields `header` names. Raises `pa.ArrowInvalid`."""
    # Columns go by their positions, since names may repeat.
    positions = [str(at) for at in range(len(header))]
    wanted = {positions[header.index(name)]: kind for name, kind in types.items()}
    reading = pyarrow.csv.ReadOptions(use_threads=False, block_size=len(content) + 1, column_names=positions)
    converting = pyarrow.csv.ConvertOptions(
        column_types=wanted, include_columns=list(wanted), null_values=nulls, check_utf8=False
    )
    table = pyarrow.csv.read_csv(pa.BufferReader(content), reading, parsing, converting)
    return {name: simplified(table[position]) for name, position in zip(types, wanted, strict=True)}


# --- Quotes in delimited text: whether they are regular, and the ways in which tools stray.


def is_regular(content: bytes, delimiter: str) -> bool:
    """Whether every quoted value fills its field and stays on one line. pyarrow checks neither."""
    if b'"' not in content:
        return True
    codes = np.frombuffer(b"\n" + content + b"\n", np.uint8)
    quotes = np.flatnonzero(codes == ord('"'))
    line_ends = np.flatnonzero((codes == ord("\n")) | (codes == ord("\r")))
    if (np.searchsorted(quotes, line_ends) % 2).any():
        return False
    before_opening = codes[quotes[::2] - 1]
    after_closing = codes[quotes[1::2] + 1]
    allowed = list(f'{delimiter}"\r\n'.encode())
    return bool(np.isin(before_opening, allowed).all() and np.isin(after_closing, allowed).all())


def backslash_escape(delimiter: str) -> str:
    """The pattern of a quote that is escaped as Spark does it. At a field's end, a backslash may be text."""
    return rf'\\"(?!"|\x{ord(delimiter):02x}|[\r\n]|$)'


def standardised(line: str, delimiter: str) -> str:
    """Rewrite the ways in which tools stray from standard quoting, where they leave no doubt."""
    if '"' not in line or delimiter == " ":
        return line
    if re.search(backslash_escape(delimiter), line):
        line = line.replace('\\"', '""')
    if delimiter == "\t":  # text that merely starts with a quotation
        line = re.sub(r'(^|\t)"([^"\t]*)"(?= *[^"\s])', r"\1\2", line)
    separator = re.escape(delimiter)
    padded_value = rf'((?:^|{separator}) *"(?:[^"]|"")*") +(?={separator}|[\r\n]|$)'
    return re.sub(padded_value, r"\1", line)


# --- Text files in UTF-8, whatever they were written in.

_NARROW = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]  # in which every digit has a zero byte
_SAMPLE_BYTES = 1 << 20


def as_utf8(path: Path, name: str, encoding: str | None, scratch: Scratch) -> tuple[Path, list[str]]:
    """Return a text file or its copy in UTF-8, and a note if another encoding was detected."""
    used = encoding or _detected_encoding(path)
    try:
        if used == "utf-8":
            deque(_utf8_blocks(path, used), maxlen=0)  # the readers rely on every byte having been checked
            return path, []
        copy = scratch.write(_utf8_blocks(path, used))
    except UnicodeError:
        raise InputError(
            f"{name} is not readable as {used} text. If it is text, name its encoding with --encoding, such "
            "as cp1252; otherwise it is truncated or in a format that evalreport does not read."
        ) from None
    shown = "Windows-1252" if used == "cp1252" else used.upper()
    return copy, [] if encoding else [f"The text was read as {shown} (--encoding overrides this)."]


def _detected_encoding(path: Path) -> str:
    """Return the encoding in which the file's start has the largest share of commas and line breaks.

    The library's own threshold and ranking suit prose, and take some tables in UTF-8 for Windows-1252.
    """
    from charset_normalizer import from_bytes

    sample = head(path, _SAMPLE_BYTES)
    if len(sample) == _SAMPLE_BYTES:
        # Cutting after four aligned ASCII bytes splits no character in any of the encodings.
        sample = re.sub(rb"(?s)\A((?:.{4})*[\0-\x7f]{4}).*", rb"\1", sample)
    candidates = _NARROW + _WIDE if b"\0" in sample else _NARROW
    matches = from_bytes(sample, cp_isolation=candidates, threshold=math.inf)
    best = max(matches, key=lambda match: _share_of_separators(str(match)), default=None)
    return codecs.lookup(best.encoding if best else "utf-8").name


def _share_of_separators(text: str) -> float:
    return sum(map(text.count, ",\r\n")) / max(len(text), 1)


def _utf8_blocks(path: Path, encoding: str) -> Iterator[bytes]:
    with path.open(encoding=encoding, newline="") as file:
        while text := file.read(BLOCK):
            yield text.encode()
