"""How a delimited file is written: its separator, its header, and where its data starts."""

import csv
import io
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import Any

from evalreport.common.errors import InputError, quoted
from evalreport.options import Options
from evalreport.sources import layout, limits

DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "pipes", ",": "commas"}
SAMPLE_ROWS = 1000


@dataclass(frozen=True)
class Dialect:
    delimiter: str
    columns: list[str]
    header_lines: int  # up to and including the column names
    skipped: list[list[str]]
    sample: list[list[str]]
    row_names: bool


def reader(lines: Iterable[str], delimiter: str, strict: bool = False) -> Any:
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _grid(lines: list[str], delimiter: str, most: int) -> tuple[list[list[str]], list[int]]:
    """The first rows, and the line on which each ends."""
    parser, rows, ends = reader(lines, delimiter), [], []
    try:
        for row in islice(parser, most):
            rows.append(row)
            ends.append(parser.line_num)
    except csv.Error:
        pass  # reading the data reports this, with its line
    return rows, ends


def _fit(lines: list[str], delimiter: str, options: Options) -> tuple[bool, bool, float]:
    rows = [row for row in _grid(lines, delimiter, layout.HEADER_WITHIN + 20)[0] if layout.filled(row)]
    if not rows:
        return False, False, 0
    header, *data = rows[layout.find_header(rows, options) :]
    even = sum(len(row) == len(header) for row in data) / max(len(data), 1)
    return len(header) > 1, layout.names_roles(header, options), round(even, 1)


def _has_row_names(header: list[str], data: list[list[str]], first_line: str) -> bool:
    """R's write.table gives the column of row names no header. Numbers there may also be a ragged file."""
    firsts = [row[0].strip() for row in data]
    one_longer = all(len(row) == len(header) + 1 for row in data) and any(row[-1].strip() for row in data)
    are_counted = any(firsts == [str(n + start) for n in range(len(data))] for start in (0, 1))
    are_names = first_line.startswith('"') or all(name[:1].isalpha() for name in firsts)
    return one_longer and len(data) > 2 and len(set(firsts)) == len(data) and (are_counted or are_names)


def detect(text: str, name: str, options: Options) -> Dialect:
    """`text` is the start of the file, cut at the end of a line."""
    if "\0" in text[:200]:
        raise InputError(
            f"{name} holds zero bytes, so it is damaged or in a format that evalreport does not read. "
            "Save it as CSV or Parquet."
        )
    lines = list(islice(io.StringIO(text.removeprefix("\ufeff"), newline=""), 20 * SAMPLE_ROWS))
    declared = re.fullmatch(r'"?sep=([\t -!#-~])"?[,;\t]*', lines[0].rstrip("\r\n"), re.I) if lines else None
    if declared:
        lines[0] = "\n"
    delimiter = options.delimiter or (declared[1] if declared else None)
    if not delimiter:
        present = [candidate for candidate in DELIMITERS if candidate in text] or [" "]
        delimiter = max(present, key=lambda found: _fit(lines, found, options)) if present[1:] else present[0]
    rows, ends = _grid(lines, delimiter, SAMPLE_ROWS)
    if not any(map(layout.filled, rows)):
        raise InputError(f"{name} is empty: it has no rows. Check the step that writes it.")
    at = layout.find_header(rows[: layout.HEADER_WITHIN + 20], options)
    header, data = rows[at], [row for row in rows[at + 1 :] if layout.filled(row)]
    if len(header) == 1:
        raise InputError(
            f"{name} has only one column, {quoted(header[0])}, and needs an outcome and a prediction. "
            "If another character separates them, name it with --delimiter."
        )
    row_names = _has_row_names(header, data, "".join(lines[ends[at] : ends[at] + 1]))
    return Dialect(
        delimiter, layout.column_names([""] * row_names + header), ends[at], rows[:at], data, row_names
    )
