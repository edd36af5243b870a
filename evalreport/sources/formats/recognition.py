"""Which format a file is in, going by its content."""

import codecs
from pathlib import Path

from evalreport.common.errors import InputError
from evalreport.options import Options
from evalreport.sources.encoding import as_utf8
from evalreport.sources.formats.columnar import ArrowReader, ParquetReader
from evalreport.sources.formats.delimited import DelimitedReader
from evalreport.sources.formats.json_records import open_json
from evalreport.sources.formats.reader import FileReader
from evalreport.sources.formats.workbook import SheetReader
from evalreport.sources.unpacking import ZIP_SIGNATURE, Scratch, head

_OLD_EXCEL_SIGNATURE = b"\xd0\xcf\x11\xe0"


def open_reader(path: Path, name: str, options: Options, scratch: Scratch) -> FileReader:
    """The reader for a file that is already unpacked."""
    start = head(path, 8)
    if start.startswith((ZIP_SIGNATURE, _OLD_EXCEL_SIGNATURE)):
        return SheetReader(path, name, options)
    if options.sheet:
        raise InputError(f"--sheet is for workbooks, and {name} is none. Remove it.")
    if start.startswith(b"PAR1"):
        return ParquetReader(path, name)
    if start.startswith(b"ARROW1"):
        return ArrowReader(path, name, is_stream=False)
    if start.startswith(b"\xff\xff\xff\xff"):
        return ArrowReader(path, name, is_stream=True)
    text_file, encoding_notes = as_utf8(path, name, options.encoding, scratch)
    if _is_json(text_file, name):
        reader = open_json(text_file, name)
    else:
        reader = DelimitedReader(text_file, name, options)
    reader.notes = [*encoding_notes, *reader.notes]
    return reader


def _is_json(path: Path, name: str) -> bool:
    opening = b"".join(head(path, 4096).removeprefix(codecs.BOM_UTF8).split())
    if opening.startswith((b'{"', b"[{", b"[]", b"{}", b"[[")):
        return True
    return bool(opening) and name.lower().endswith((".json", ".jsonl", ".ndjson"))
