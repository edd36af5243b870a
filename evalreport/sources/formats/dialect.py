"""How a delimited file is written: its separator, its header, and where its data starts."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from evalreport.common import names
from evalreport.common.errors import InputError, quoted
from evalreport.options import Options
from evalreport.sources import limits
from evalreport.sources.formats import layout
from evalreport.sources.formats.reader import SAMPLE_ROWS, empty_error

DELIMITERS = {"\t": "tabs", ";": "semicolons", "|": "pipes", ",": "commas"}
_DECLARATION = re.compile(r'"?sep=([\t -!#-~])"?[,;\t]*', re.IGNORECASE)  # Excel's first line
_NUMBER_OR_BLANK = re.compile(r'"?[+-]?\d*[.,]?\d*(e[+-]?\d+)?%?"?\s*|NA\s*', re.IGNORECASE)
_TOP_ROWS = layout.HEADER_WITHIN + 20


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
    csv.field_size_limit(max(csv.field_size_limit(), limits.LINE_BYTES))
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
    is_one_column |= _is_list_of_ids(lines, options)
    if is_one_column and not options.delimiter:
        delimiter = ";"

    parsed = _first_rows(lines, delimiter, SAMPLE_ROWS)
    rows = [row.cells for row in parsed]
    if not any(map(layout.filled, rows)):
        raise empty_error(name)
    at = layout.find_header(rows[:_TOP_ROWS], options)
    header = rows[at]
    if len(header) == 1 and not is_one_column:
        needs = "needs an outcome and a prediction"
        if options.outcomes is not None:
            needs = "needs the column of --id, under that name, and any others that are used"
        raise InputError(
            f"{name} has only one column, {quoted(header[0])}, and {needs}. "
            "If another character separates them, name it with --delimiter."
        )
    header_lines = parsed[at].last_line
    data = [row for row in rows[at + 1 :] if layout.filled(row)]
    has_row_names = len(data) > 2 and _has_row_names(header, data, first_line=lines[header_lines])
    if has_row_names:
        header = ["", *header]
    return Dialect(delimiter, layout.column_names(header), header_lines, rows[:at], data, has_row_names)


def _first_rows(lines: list[str], delimiter: str, most: int) -> list[ParsedRow]:
    rows: list[ParsedRow] = []
    with suppress(csv.Error):  # reading the data reports this, with its line
        for row in islice(parse(lines, delimiter), most):
            rows.append(row)
    return rows


def _filled_top_rows(lines: list[str], delimiter: str) -> list[list[str]]:
    return [row.cells for row in _first_rows(lines, delimiter, _TOP_ROWS) if layout.filled(row.cells)]


def _is_one_column(lines: list[str], delimiter: str) -> bool:
    """Spaces in the one name do not make it several."""
    widths = [len(row) for row in _filled_top_rows(lines, delimiter)]
    if delimiter == " ":
        return set(widths[1:]) <= {1}
    return widths[:1] == [1] and max(widths) <= 2 and all(map(_NUMBER_OR_BLANK.fullmatch, lines[1:_TOP_ROWS]))


def _is_list_of_ids(lines: list[str], options: Options) -> bool:
    """Outcomes may be no more than the ids of the positives."""
    heading = next((line for line in lines if line.strip()), "").strip().strip('"')
    return options.outcomes is not None and names.lookup(heading, options.id) is not None


def _best_delimiter(text: str, lines: list[str], options: Options) -> str:
    present = [candidate for candidate in DELIMITERS if candidate in text] or [" "]
    if len(present) == 1:
        return present[0]
    return max(present, key=lambda candidate: _fit(lines, candidate, options))


def _fit(lines: list[str], delimiter: str, options: Options) -> _Fit:
    rows = _filled_top_rows(lines, delimiter)
    if not rows:
        return _Fit()
    header, *data = rows[layout.find_header(rows, options) :]
    even_share = sum(len(row) == len(header) for row in data) / max(len(data), 1)
    return _Fit(len(header) > 1, layout.names_roles(header, options), round(even_share, 1))


def _has_row_names(header: list[str], data: list[list[str]], first_line: str) -> bool:
    """R's write.table gives the column of row names no header. Numbers there may also be a ragged file."""
    firsts = [row[0].strip() for row in data]
    one_longer = all(len(row) == len(header) + 1 for row in data) and any(row[-1].strip() for row in data)
    are_counted = any(firsts == [str(n + start) for n in range(len(data))] for start in (0, 1))
    are_names = first_line.startswith('"') or all(name[:1].isalpha() for name in firsts)
    return one_longer and len(set(firsts)) == len(data) and (are_counted or are_names)
