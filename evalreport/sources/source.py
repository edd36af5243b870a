"""The input as one table, however many files it is spread over."""

import glob
import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import unquote

import numpy as np
import pyarrow as pa

from evalreport.common import pipes, progress
from evalreport.common.errors import InputError, did_you_mean, listed, quoted
from evalreport.options import Options
from evalreport.sources import limits, records, tables, unpacking
from evalreport.sources.cells import Batch, as_text
from evalreport.sources.delimited import Delimited
from evalreport.sources.reader import FileReader
from evalreport.sources.unpacking import Scratch
from evalreport.stats.merging import in_parallel, total

T = TypeVar("T")
Finder = Callable[[pa.Array], int | None]


class Source(ABC):
    name: str
    columns: list[str]
    notes: list[str]
    delimiter: str | None = None
    as_written: Collection[str] = ()

    @abstractmethod
    def fold(self, columns: Sequence[str], summarise: Callable[[Batch], T]) -> T | None:
        """The sum of every batch's summary, or None if there are no rows."""

    @property
    @abstractmethod
    def sample(self) -> Batch: ...

    @abstractmethod
    def find(self, column: str, first_match: Finder) -> tuple[str, str]:
        """Where the first matching cell is, and its text."""

    def checksum(self) -> str | None:
        return None

    def refuse(self, column: str, first_match: Finder, problem: str) -> InputError:
        place, text = self.find(column, first_match)
        return InputError(f"{place}: {quoted(text)} in column {quoted(column)} {problem}")


class LocalSource(Source):
    def __init__(self, name: str, parts: list[tuple[FileReader, dict[str, str]]], files: list[Path]) -> None:
        """Each part comes with the constant columns that its folders give it, as in `month=3/`."""
        self.name, self.parts = name, parts
        layouts = [[*part.columns, *constants] for part, constants in parts]
        self.columns, self.delimiter = layouts[0], parts[0][0].delimiter
        for (part, _), columns in zip(parts, layouts, strict=True):
            if different := set(columns) ^ set(self.columns):
                raise InputError(
                    f"{part.name} and {parts[0][0].name} differ in the columns {listed(sorted(different))}. "
                    "Give only parts of one table; a glob such as 'folder/part-*.csv' picks them out."
                )
        if len({part.delimiter for part, _ in parts} - {None}) > 1:
            raise InputError(
                f"The parts of {name} have different separators, so their numbers may differ in form. "
                "Write them alike."
            )
        if len(self.columns) > limits.COLUMNS:
            raise InputError(
                f"{name} has over {limits.COLUMNS:,} columns. Keep only outcomes and predictions."
            )
        self.notes = list(dict.fromkeys(note for part, _ in parts for note in part.notes))
        if len(parts) > 1:
            self.notes.insert(0, f"{len(parts):,} files were read as one table.")
        self.estimated_rows = sum(part.estimated_rows for part, _ in parts)
        self.keeps_batches = False
        self._kept: tuple[set[str], list[Batch]] = (set(), [])
        pool = ThreadPoolExecutor(1)
        self._checksum = pool.submit(_sha256, files)
        pool.shutdown(wait=False)

    def checksum(self) -> str | None:
        return self._checksum.result()

    @staticmethod
    def _with_constants(batch: Batch, constants: dict[str, str]) -> Batch:
        zeros = pa.array(np.zeros(len(next(iter(batch.values()), [])), np.int32)) if constants else None
        return {
            **batch,
            **{k: pa.DictionaryArray.from_arrays(zeros, [text]) for k, text in constants.items()},
        }

    @cached_property
    def sample(self) -> Batch:
        samples = (self._with_constants(part.sample(), constants) for part, constants in self.parts)
        return next((sample for sample in samples if any(map(len, sample.values()))), {})

    def _part_batches(
        self, index: int, columns: Sequence[str], as_written: Collection[str]
    ) -> Iterator[Batch]:
        part, constants = self.parts[index]
        stored = [name for name in columns if name not in constants] or part.columns[:1]
        for batch in part.batches(stored, as_written):
            if len(batch[stored[0]]):
                yield self._with_constants(batch, constants)

    def _read(self, columns: Sequence[str]) -> Iterator[Batch]:
        with progress.bar("Reading", self.estimated_rows) as bar:
            for index in range(len(self.parts)):
                for batch in self._part_batches(index, columns, self.as_written):
                    bar.update(len(batch[columns[0]]))
                    yield batch

    def fold(self, columns: Sequence[str], summarise: Callable[[Batch], T]) -> T | None:
        if self.keeps_batches and not self._kept[0].issuperset(columns):
            self._kept = (set(columns), list(self._read(columns)))
        return total(in_parallel(summarise, self._kept[1] if self.keeps_batches else self._read(columns)))

    def drain(self, columns: Sequence[str]) -> Iterator[Batch]:
        """The batches for a last time, letting go of each as it is handed on."""
        (kept_columns, kept), self._kept = self._kept, (set(), [])
        if not kept_columns.issuperset(columns):
            yield from self._read(columns)
            return
        kept.reverse()
        while kept:
            yield kept.pop()

    def find(self, column: str, first_match: Finder) -> tuple[str, str]:
        for index, (part, _) in enumerate(self.parts):
            before = 0
            for batch in self._part_batches(index, [column], [column]):
                if (row := first_match(batch[column])) is not None:
                    return f"{part.name}, {part.place(before + row)}", as_text(batch[column].slice(row, 1))[
                        0
                    ].as_py()
                before += len(batch[column])
        return self.name, "a value"


def _sha256(files: list[Path]) -> str | None:
    """Of the files' bytes, end to end."""
    digest = hashlib.sha256()
    for path in files:
        with path.open("rb") as file:
            for block in pipes.blocks(file):
                digest.update(block)
    return digest.hexdigest() if files else None


def _open_part(path: Path, name: str, options: Options, scratch: Scratch) -> FileReader:
    start = unpacking.head(path, 8)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return tables.Sheet(path, name, options)
    if options.sheet:
        raise InputError(f"--sheet is for workbooks, and {name} is none. Remove it.")
    if start.startswith(b"PAR1"):
        return tables.Parquet(path, name)
    if start.startswith((b"ARROW1", b"\xff\xff\xff\xff")):
        return tables.Arrow(path, name, is_stream=not start.startswith(b"ARROW1"))
    path, notes = unpacking.as_utf8(path, name, options.encoding, scratch)
    opening = b"".join(unpacking.head(path, 4096).removeprefix(b"\xef\xbb\xbf").split())
    is_json = opening.startswith((b'{"', b"[{", b"[]", b"{}", b"[["))
    is_json |= bool(opening) and name.lower().endswith((".json", ".jsonl", ".ndjson"))
    part = records.open_json(path, name) if is_json else Delimited(path, name, options)
    part.notes = [*notes, *part.notes]
    return part


def _files(given: str) -> list[tuple[Path, str]]:
    """Each file, with its name as the report shows it."""
    path = Path(given).expanduser()
    if path.is_file():
        return [(path, path.name)]
    if path.is_dir():
        found = [file for file in path.rglob("*") if not unpacking.is_hidden(str(file.relative_to(path)))]
    else:
        matches = map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
        found = [file for file in matches if not unpacking.is_hidden(file.name)]
    if files := sorted(file for file in found if file.is_file()):
        return [(file, str(file)) for file in files]
    beside = [file.name for file in path.parent.iterdir()] if path.parent.is_dir() else []
    cause = f"The folder {given} holds no files" if path.is_dir() else f"There is no file {given}"
    raise InputError(
        f"{cause}. Check the path.{'' if path.is_dir() else did_you_mean(path.name, beside, 0.8)}"
    )


def _partition(name: str, columns: Sequence[str]) -> dict[str, str]:
    pairs = (unquote(folder).split("=", 1) for folder in Path(name).parent.parts if "=" in folder)
    return {
        key: "" if text == "__HIVE_DEFAULT_PARTITION__" else text for key, text in pairs if key not in columns
    }


def open_source(given: Any, options: Options, scratch: Scratch) -> LocalSource:
    if not isinstance(given, str | os.PathLike):
        table = tables.from_object(given)
        return LocalSource(table.name, [(table, {})], [])
    given = os.fspath(given)
    try:
        if pipes.is_pipe(given):
            title = "standard input"
            files = [(scratch.write(pipes.read(given)), title)]
        else:
            title, files = Path(given).absolute().name, _files(given)
        plain = [member for path, name in files for member in unpacking.unpack(path, name, scratch)]
        # Spark writes a file of no bytes for a partition without rows.
        plain = [(path, name) for path, name in plain if path.stat().st_size]
        parts = [_open_part(path, name, options, scratch) for path, name in plain]
    except (PermissionError, FileNotFoundError) as error:
        raise InputError(
            f"Cannot read {error.filename}: {error.strerror}. Check the file's permissions."
        ) from None
    if not parts:
        raise InputError(f"{title} is empty: it has no rows. Check the step that writes it.")
    return LocalSource(
        title, [(p, _partition(p.name, p.columns)) for p in parts], [path for path, _ in files]
    )
