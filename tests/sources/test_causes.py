"""What is not read is named for what it is, and a small input stays cheap."""

import bz2
import errno
import gzip
import shutil
import tempfile
from pathlib import Path

import openpyxl
import pyarrow as pa
import pytest
from pyarrow import orc

from evalreport import evaluate
from evalreport.sources.formats.workbook import _without_gaps
from tests.reading.support import notes, refusal
from tests.support import binary, values

TABLE = binary(300)[["y", "p"]]
TEXT = TABLE.to_csv(index=False).encode()


def written(content):
    return lambda path: Path(path).write_bytes(content)


@pytest.mark.parametrize(
    "write, kind",
    [
        (lambda path: TABLE.to_stata(path, version=114), "Stata"),
        (lambda path: TABLE.to_stata(path, version=118), "Stata"),
        (lambda path: orc.write_table(pa.table(TABLE), path), "ORC"),
        (lambda path: orc.write_table(pa.table(TABLE), path, compression="zstd"), "ORC"),
        (TABLE.to_pickle, "pickle"),
        (written(pa.compress(TEXT, "lz4", asbytes=True)), "lz4"),
        (written(gzip.compress(b"X\n\0\0\0\3\0\4\3\1")), "R data"),
        (written(gzip.compress(b"RDX3\nX\n\0\0\0\3")), "R data"),
        (written(b"$FL2@(#) IBM SPSS STATISTICS\0\0"), "SPSS"),
    ],
)
def test_a_format_that_is_not_read_is_named(write, kind):
    write("p.data")
    message = refusal("p.data")
    assert kind in message
    assert "encoding" not in message


@pytest.mark.parametrize("first", ["ORCID", "ORC", "RDX2", "FEA1", "MATLAB 7"])
def test_a_column_may_be_named_like_a_format(first):
    Path("p.csv").write_text(f"{first},y,p\na,1,0.9\nb,0,0.2\n", encoding="utf-8")
    assert evaluate("p.csv").data.rows == 2


@pytest.mark.parametrize(
    "kind, log",
    [
        ("Delta", "_delta_log/0.json"),
        ("Iceberg", "metadata/v1.metadata.json"),
        ("Hudi", ".hoodie/hoodie.properties"),
    ],
)
@pytest.mark.parametrize("given", ["t", "t/data/month=1", "t/**/*.parquet", "t.zip"])
def test_a_managed_table_is_not_read_as_loose_parts(kind, log, given):
    for path in (Path("t", log), Path("t/data/month=1/old.parquet"), Path("t/data/month=1/new.parquet")):
        path.parent.mkdir(parents=True, exist_ok=True)
        TABLE.to_parquet(path)
    shutil.make_archive("t", "zip", ".", "t")
    assert kind in refusal(given)
    assert evaluate("t/data/month=1/new.parquet").data.rows == 300


@pytest.mark.parametrize("content", [b"", b"y,p\n", gzip.compress(b"", mtime=0)])
def test_an_empty_part_is_named(content):
    Path("parts").mkdir()
    Path("parts/a.csv").write_bytes(content)
    Path("parts/b.csv").write_bytes(TEXT)
    result = evaluate(Path("parts").absolute())
    assert result.data.rows == 300
    assert "no rows in “a.csv”" in notes(result)


@pytest.mark.parametrize(
    "pack", [bz2.compress, gzip.compress, lambda text: pa.compress(text, "zstd", asbytes=True)]
)
def test_a_damaged_or_truncated_archive(pack):
    packed = pack(TEXT)
    for content in (packed[:-50], packed[:10] + b"\xff" * 60 + packed[70:]):
        Path("p.csv.z").write_bytes(content)
        assert "damaged" in refusal("p.csv.z")


@pytest.mark.parametrize("name", ["p.csv.gz", "p.csv.zip"])
def test_a_full_temporary_folder_is_named(name, monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, "No space left on device")

    TABLE.to_csv(name)
    monkeypatch.setattr(tempfile, "NamedTemporaryFile", full)
    with pytest.raises(OSError, match=r"temporary folder \(TMPDIR") as caught:
        evaluate(name)
    assert caught.value.filename == tempfile.gettempdir()


@pytest.mark.parametrize("layout", ["[DEEP]", "DEEP\n", '{"y": 1, "p": 0.9}\nDEEP\n'])
def test_deeply_nested_json(layout):
    Path("p.json").write_text(layout.replace("DEEP", '{"a":' * 50_000 + "1" + "}" * 50_000), encoding="utf-8")
    assert "nested too deeply" in refusal("p.json")


def workbook(cells):
    book = openpyxl.Workbook()
    for row in [list(TABLE), *TABLE.to_numpy().tolist()]:
        book.active.append(row)
    for (row, column), value in cells.items():
        book.active.cell(row, column, value)
    book.save("p.xlsx")


def test_a_stray_cell_far_from_the_table():
    workbook({(100_001, 701): "x"})
    assert len(_without_gaps(Path("p.xlsx"), "p.xlsx").row_numbers) == 302
    result = evaluate("p.xlsx")
    assert result.data.rows == 300
    assert result.data.rows_dropped == 0
    assert values(result) == pytest.approx(values(evaluate(TABLE)))


def test_rows_keep_their_numbers_when_the_gaps_are_closed():
    workbook({(5000, 1): 1, (5000, 2): "high", (1_048_576, 16_384): "x"})
    assert "row 5000: 'high'" in refusal("p.xlsx")


def test_cells_scattered_too_widely():
    workbook({(n, n): 1 for n in range(400, 6000)})
    assert "scattered" in refusal("p.xlsx")
