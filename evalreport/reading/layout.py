"""Finding the table in a grid of text: its header, and the rows that are no data."""

import re
from collections import Counter
from collections.abc import Sequence

from evalreport.options import Options
from evalreport.reading import names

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


def is_summary(last: Row, others: Sequence[Row]) -> bool:
    """Whether the last row totals the table. A value that other rows share is data."""
    index = next((i for i, cell in enumerate(last) if cell.strip()), None)
    if index is None or not _SUMMARY.fullmatch(last[index].strip()):
        return False
    return all(row[index] != last[index] for row in others if len(row) > index)


def notes_on(skipped: Sequence[Row], summary: Row | None) -> list[str]:
    notes = []
    if above := sum(1 for row in skipped if filled(row)):
        notes.append(
            f"{above} {'line' if above == 1 else 'lines'} above the "
            "column names held no data and went unread."
        )
    if summary:
        notes.append(
            f"The last row, “{next(filter(str.strip, summary)).strip()}”, "
            "was taken as a summary and left out."
        )
    return notes
