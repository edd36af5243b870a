"""Finding the table in a grid of text: its header, and the rows that are no data."""

import math
import re
from collections import Counter
from collections.abc import Sequence

from evalreport.common.wording import counted
from evalreport.options import Options
from evalreport.sources import names

Row = Sequence[str]
HEADER_WITHIN = 100
_FRACTION = re.compile(r"\s*[-+]?\d*[.,]\d+\s*")
_SUMMARY = re.compile(r"((grand |sub ?)?totals?|sum|mean|average):?", re.IGNORECASE)


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row) for row in rows if filled(row))
    return max(widths, key=lambda width: (width > 1, widths[width], width), default=0)


def names_roles(row: Row, options: Options) -> bool:
    """Whether this row names both an outcome and a model's output."""
    cells = [cell.strip() for cell in row if len(cell) < 200]
    outputs = [*options.score, *options.prediction]
    has_outcome = names.lookup(options.label, cells) if options.label else any(map(names.is_outcome, cells))
    return bool(has_outcome) and any(
        names.is_output(cell) or any(names.lookup(output, [cell]) for output in outputs) for cell in cells
    )


def find_header(rows: Sequence[Row], options: Options) -> int:
    """Of the rows as wide as the data, the first that names the roles, or else the first full one."""
    width = usual_width(rows)
    fullness = sorted(filled(row) for row in rows if filled(row))
    usual = fullness[len(fullness) // 2] if fullness else 0
    top = [(index, row) for index, row in enumerate(rows[:HEADER_WITHIN]) if filled(row)]
    wide = [(index, row) for index, row in top if len(row) >= width - 1 and filled(row) >= min(2, usual)]
    full = [index for index, row in wide if filled(row) >= usual - 1 and not is_comment(row)]
    # A row with a fraction in it is data, whatever words stand beside it.
    naming = [
        index for index, row in top if names_roles(row, options) and not any(map(_FRACTION.fullmatch, row))
    ]
    fitting = [index for index in naming if index in dict(wide)]
    return next(iter([index for index in fitting if index in full] or fitting or naming or full), 0)


def is_comment(row: Row) -> bool:
    return bool(row) and row[0].startswith("# ")


def column_names(header: Row) -> list[str]:
    return [cell.strip().strip("\ufeff") for cell in header]


def _number(cell: str) -> float:
    try:
        return float(cell.replace(",", "") if "." in cell else cell.replace(",", "."))
    except ValueError:
        return math.nan


def _totalled_columns(row: Row, data: Sequence[Row], divisors: Sequence[int], fewest_values: int = 1) -> int:
    def is_totalled(at: int) -> bool:
        values = [_number(other[at]) for other in data if other[at:] and other[at].strip()]
        fits = (math.isclose(_number(row[at]), sum(values) / divisor, rel_tol=0.005) for divisor in divisors)
        return len(set(values) - {0}) >= fewest_values and any(fits)

    return sum(map(is_totalled, range(len(row))))


def summary_rows(rows: Sequence[Row], is_whole: bool) -> list[Row]:
    """The last rows that total the table. `rows` are its first and last, or all of it if `is_whole`."""

    def title(row: Row) -> str:
        return next(filter(str.strip, row)).strip()

    def is_titled(row: Row) -> bool:
        return bool(_SUMMARY.fullmatch(title(row))) and sum(title(row) in other for other in rows) == 1

    data = list(rows)
    while len(data) > 1 and is_titled(data[-1]):
        data.pop()
    found = list(rows[len(data) :])
    if not is_whole or len(data) < 2:
        return found
    if not found:
        # Under any title, the sums of two columns make a total. Class numbers can add up by chance.
        is_total = _totalled_columns(data[-1], data[:-1], [1], fewest_values=4) > 1
        return data[-1:] if is_total and math.isnan(_number(data[-1][0])) else []
    # "mean" may also be a row's own text.
    is_data = filled(found[0]) == len(found[0]) and _totalled_columns(found[0], data, [1, len(data)]) < 2
    return found[is_data and "total" not in title(found[0]).lower() :]


def notes_on(skipped: Sequence[Row], summaries: Sequence[Row]) -> list[str]:
    notes = [
        f"The row “{', '.join(filter(str.strip, row))[:60]}” was taken as a summary and left out."
        for row in summaries
    ]
    if above := sum(1 for row in skipped if filled(row)):
        notes.append(f"{counted(above, 'line')} above the column names held no data and went unread.")
    return notes
