"""The runs and the judgements (qrels) of TREC: fields between spaces, with no line of names."""

import codecs
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa
import pyarrow.csv

from evalreport.common.errors import InputError, quoted
from evalreport.sources.cells import Batch
from evalreport.sources.formats import dialect
from evalreport.sources.formats.dialect import LineBlock
from evalreport.sources.formats.reader import FileReader
from evalreport.stats.merging import in_parallel

_NUMBER = r"[-+]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|(?i:inf(?:inity)?))"


class Form(NamedTuple):
    """One of the formats."""

    fields: str  # as a message lists them
    line: str  # a pattern
    places: Mapping[str, int]  # of the fields that count. trec_eval ignores a run's ranks too.
    number: str  # the column that holds one

    @property
    def header(self) -> list[str]:
        """The names of a line's fields."""
        return self.fields.split()


RUN = Form(
    "query Q0 item rank score system",
    rf"\s*\S+\s+\S+\s+\S+\s+\S+\s+{_NUMBER}\s+\S.*",  # trec_eval ignores further fields
    {"query": 0, "item": 2, "score": 4, "system": 5},
    "score",
)
RANKS = Form(  # as MS MARCO's runs are
    "query item rank", r"\s*\S+\s+\S+\s+\d+\s*", {"query": 0, "item": 1, "rank": 2}, "rank"
)
QRELS = Form(
    "query 0 item relevance",
    r"\s*\S+\s+\S+\s+\S+\s+-?\d+(?:\.\d+)?\s*",
    {"query": 0, "item": 2, "relevance": 3},
    "relevance",
)


def _is_row(line: str) -> bool:
    return line.lstrip()[:1] not in ("", "#")


def form_of(start: str, name: str) -> Form | None:
    """The format of a text that starts like this. Its second field tells it from a table's header."""
    lines = [line for line in start.splitlines()[:100] if _is_row(line)]
    if not lines:
        return None
    if all(re.fullmatch(RANKS.line, line) for line in lines):
        places = {(query, int(rank)) for query, _, rank in map(str.split, lines)}
        # Grades of relevance would repeat within a query.
        return RANKS if len(places) == len(lines) and max(rank for _, rank in places) > 1 else None
    seconds = {field for line in lines for field in line.split()[1:2]}
    is_marked = len(seconds) == 1 and seconds <= {"Q0", "q0", "0"}
    if is_marked and re.fullmatch(RUN.line, lines[0]):
        return RUN
    return QRELS if (is_marked or "qrel" in name.lower()) and re.fullmatch(QRELS.line, lines[0]) else None


class TrecReader(FileReader):
    """A UTF-8 file in one of the formats."""

    def __init__(self, path: Path, name: str, form: Form) -> None:
        self.path, self.name, self.form = path, name, form
        self.columns = list(form.places)
        start = dialect.first_block(path, name).content
        self.estimated_rows = path.stat().st_size * len(start.splitlines()) // len(start)

    def sample(self) -> Batch:
        """The rows of the first lines."""
        return self._read(self.columns, dialect.first_block(self.path, self.name, 1 << 15))

    def batches(self, columns: Sequence[str], as_written: Collection[str]) -> Iterator[Batch]:
        """A batch for each block of lines."""
        return in_parallel(partial(self._read, columns), dialect.line_blocks(self.path, self.name))

    def place(self, row: int) -> str:
        """The row's line."""
        with self.path.open(encoding="utf-8") as file:
            filled = (number for number, line in enumerate(file, 1) if _is_row(line))
            return f"line {next(islice(filled, row, None), row + 1)}"

    def _read(self, columns: Sequence[str], block: LineBlock) -> Batch:
        if not (block.content.startswith((b"#", codecs.BOM_UTF8 + b"#")) or b"\n#" in block.content):
            with suppress(pa.ArrowInvalid):  # fields may also be padded into columns
                return self._parse(columns, block.content.replace(b"\t", b" "))
        lines = block.content.decode("utf-8-sig").splitlines()
        for number, line in enumerate(lines, 1):
            if _is_row(line) and not re.fullmatch(self.form.line, line):
                number += dialect.lines_before(self.path, block.offset)
                raise InputError(
                    f"{self.name}, line {number}: {quoted(line)} does not have the fields "
                    f"{self.form.fields}. A short last line means a truncated file."
                )
        width = len(self.form.header)
        rows = (" ".join(line.split()[:width]) + "\n" for line in lines if _is_row(line))
        return self._parse(columns, "".join(rows).encode())

    def _parse(self, columns: Sequence[str], content: bytes) -> Batch:
        types = {name: pa.float64() if name == self.form.number else pa.string() for name in columns}
        parsing = pyarrow.csv.ParseOptions(delimiter=" ", quote_char=False)
        return dialect.read_with_arrow(content, self.form.header, types, parsing)
