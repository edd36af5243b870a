"""One reader for each format. `open_reader` picks among them by a file's content."""

import codecs
import re
from pathlib import Path

from evalreport.common.errors import InputError
from evalreport.options import Options
from evalreport.sources.files import ZIP_SIGNATURE, Scratch, head
from evalreport.sources.formats import trec
from evalreport.sources.formats.columnar import ArrowReader, ParquetReader
from evalreport.sources.formats.delimited import DelimitedReader
from evalreport.sources.formats.dialect import as_utf8
from evalreport.sources.formats.json_records import open_json
from evalreport.sources.formats.reader import FileReader
from evalreport.sources.formats.workbook import SheetReader

_OLD_EXCEL_SIGNATURE = b"\xd0\xcf\x11\xe0"
_SAVE_AS = "Save the table as CSV or Parquet."
_UNPACK = "Unpack it first, or pack it with gzip, zstd or zip."
# How files start that are not read: what each is, and what to do about it.
_OTHER_FORMATS = {
    rb"<stata_dta>|[\x68-\x73][\x01\x02]\x01\x00": ("a Stata file", _SAVE_AS),
    rb"RD[XAB][23]\n|[XB]\n\x00\x00\x00[\x02\x03]": ("an R data file", _SAVE_AS),
    rb"\$FL[23]@": ("an SPSS file", _SAVE_AS),
    rb"\x00{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}": ("a SAS file", _SAVE_AS),
    rb"ORC.{0,2}[\x00-\x08\n]": ("an ORC file", _SAVE_AS),
    rb"Obj\x01": ("an Avro file", _SAVE_AS),
    rb"FEA1\x00": ("a Feather file of version 1", _SAVE_AS),
    rb"\x89HDF|MATLAB \d\.\d MAT": ("an HDF5 or MATLAB file", _SAVE_AS),
    rb"\x93NUMPY": ("a NumPy file", "Load the arrays and pass them to evaluate(), or save them as CSV."),
    rb"\x80[\x02-\x05]": ("a Python pickle", _SAVE_AS),
    rb"SQLite format 3\x00|.{8}DUCK.\x00\x00": ("a database file", _SAVE_AS),
    rb"%PDF-": ("a PDF file", _SAVE_AS),
    rb"\x04\x22\x4d\x18|\x02\x21\x4c\x18": ("an lz4 archive", _UNPACK),
    rb"7z\xbc\xaf|Rar!\x1a": ("a 7z or RAR archive", _UNPACK),
    rb".{257}ustar {0,2}\x00": ("a tar archive", _UNPACK),
}


def open_reader(path: Path, name: str, options: Options, scratch: Scratch) -> FileReader:
    """The reader for a file that is already unpacked."""
    start = head(path, 300)
    for signature, (kind, advice) in _OTHER_FORMATS.items():
        if re.match(signature, start, re.DOTALL):
            raise InputError(f"{name} is {kind}, which evalreport does not read. {advice}")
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
        wanted = [*options.grade, *options.score, *options.prediction, *filter(None, [options.label])]
        reader = open_json(text_file, name, wanted)
    elif form := trec.form_of(head(text_file, 1 << 16).decode("utf-8-sig", "replace"), name):
        reader = trec.TrecReader(text_file, name, form)
    else:
        reader = DelimitedReader(text_file, name, options)
    reader.notes = [*encoding_notes, *reader.notes]
    return reader


def _is_json(path: Path, name: str) -> bool:
    opening = b"".join(head(path, 4096).removeprefix(codecs.BOM_UTF8).split())
    if opening.startswith((b'{"', b"[{", b"[]", b"{}", b"[[")):
        return True
    return bool(opening) and name.lower().endswith((".json", ".jsonl", ".ndjson"))
