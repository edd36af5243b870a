"""Every container and dialect gives the clean table's result."""

import bz2
import gzip
import json
import lzma
import zipfile
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from evalreport import InputError, evaluate
from evalreport.sources.formats import delimited, dialect
from tests.support import binary, cli, values

TABLE = binary(300)[["y", "p", "region"]].round(4)
TEXT = TABLE.to_csv(index=False)
OTHER_ENCODINGS = ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"]
EXPECTED = values(evaluate(TABLE))


def zipped(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("p.csv", TEXT)
        archive.writestr("__MACOSX/._p.csv", b"\0\5")


def arrow_stream(path):
    table = pa.table(TABLE)
    with pa.ipc.new_stream(path, table.schema) as writer:
        writer.write_table(table)


WRITERS = {
    "p.tsv": lambda path: TABLE.to_csv(path, sep="\t", index=False),
    "p.csv.gz": lambda path: Path(path).write_bytes(gzip.compress(TEXT.encode())),
    "p.csv.bz2": lambda path: Path(path).write_bytes(bz2.compress(TEXT.encode())),
    "p.csv.xz": lambda path: Path(path).write_bytes(lzma.compress(TEXT.encode())),
    "p.csv.zst": lambda path: Path(path).write_bytes(pa.compress(TEXT.encode(), "zstd", asbytes=True)),
    "gzip-named.xz": lambda path: Path(path).write_bytes(gzip.compress(TEXT.encode())),
    "p.zip": zipped,
    "p.parquet": TABLE.to_parquet,
    "parquet-named.csv": TABLE.to_parquet,
    "p.feather": TABLE.to_feather,
    "p.arrows": arrow_stream,
    "p.jsonl": lambda path: TABLE.to_json(path, orient="records", lines=True),
    "records.json": lambda path: TABLE.to_json(path, orient="records", indent=2),
    "columns.json": TABLE.to_json,
    "split.json": lambda path: TABLE.to_json(path, orient="split"),
    "wrapped.json": lambda path: Path(path).write_text(
        json.dumps({"rows": TABLE.to_dict("records")}), encoding="utf-8"
    ),
    "p.xlsx": lambda path: TABLE.to_excel(path, startrow=2, startcol=1),
    "hive": lambda path: TABLE.to_parquet(path, partition_cols=["region"]),
}


@pytest.mark.parametrize("name", WRITERS)
def test_files(name):
    WRITERS[name](name)
    result = evaluate(name, by="region")
    assert values(result) == pytest.approx(EXPECTED)
    assert {
        piece.value: piece.rows for piece in result.models[0].slices
    } == TABLE.region.value_counts().to_dict()


@pytest.mark.parametrize(
    "source",
    [
        pl.DataFrame(TABLE),
        pl.DataFrame(TABLE).lazy(),
        pa.table(TABLE),
        TABLE.astype({"y": "category"}),
        TABLE.convert_dtypes(),
        TABLE.to_dict("list"),
        TABLE.to_dict("records"),
        (TABLE.y.to_numpy(), TABLE.p.to_numpy()),
        (TABLE.y.tolist(), [[1 - p, p] for p in TABLE.p]),
    ],
    ids=lambda source: type(source).__name__,
)
def test_tables_in_memory(source):
    assert values(evaluate(source)) == pytest.approx(EXPECTED)


@pytest.mark.parametrize(
    "content",
    [
        TABLE.to_csv(),
        TABLE.to_csv(sep=";", decimal=",", index=False),
        TABLE.to_csv(sep="|", index=False, quoting=1),
        TABLE.to_csv(index_label=False, sep="\t"),
        TABLE.to_csv(index=False, float_format="%.3e"),
        TABLE.assign(p=[f"{100 * p:.2f}%" for p in TABLE.p]).to_csv(index=False),
        TEXT.replace("\n", "\r"),
        TEXT.replace("\n", "\r\n\r\n"),
        TEXT.replace(",", " , ").upper(),
        "sep=;\n" + TEXT.replace(",", ";"),
        "Scores for March,,\n,,\n" + TEXT + ",,\n",
        "Export of 3 March\n\n" + TEXT,
        TEXT + "Total,81.2,\nAverage,0.27,\n",
        TEXT.replace(",", " "),
        TEXT.replace(",A\n", r',"a \"b\", c"' + "\n"),
        TEXT.replace(",", "\t").replace("\tA\n", '\t"Great" film\n'),
        TEXT.replace(",A\n", ',"A, or\nperhaps ""B"""\n'),
    ],
    ids=lambda content: repr(content[:30]),
)
@pytest.mark.parametrize(
    "encoding", ["utf-8", *(pytest.param(name, marks=pytest.mark.slow) for name in OTHER_ENCODINGS)]
)
def test_dialects(content, encoding):
    Path("p.csv").write_bytes(content.replace("region", "région").encode(encoding))
    assert values(evaluate("p.csv")) == pytest.approx(EXPECTED)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("names", [("é", "ÄÖÜ"), ("€1", "£3")])
def test_text_that_is_mostly_signs_and_accents(names, encoding):
    rows = f"1,0.2,{names[0]}\n0,0.3,{names[1]}\n" * 40
    Path("p.csv").write_bytes(f"y,p,r\n{rows}".encode(encoding))
    assert {piece.value for piece in evaluate("p.csv", by="r").models[0].slices} == set(names)


@pytest.mark.parametrize(
    "rows", ['"1,234.50",1200\n"2,000",1999.5', "1.234,50;1200\n2.000;1999,5", "1 234,5;1 200\n2 000;1 999,5"]
)
def test_thousands_separators(rows):
    Path("p.csv").write_text(f"actual{';' if ';' in rows else ','}predicted\n{rows}\n", encoding="utf-8")
    assert values(evaluate("p.csv", task="regression"))["mae"] == 17.5


def test_a_number_that_reads_two_ways_is_settled_by_a_flag():
    Path("p.csv").write_text("actual;predicted\n1.234;1.200\n2.000;2.100\n5.000;4.000\n", encoding="utf-8")
    with pytest.raises(InputError, match="--decimal"):
        evaluate("p.csv", task="regression")
    assert values(evaluate("p.csv", task="regression", decimal=","))["mae"] == 378
    assert values(evaluate("p.csv", task="regression", decimal="."))["mae"] == pytest.approx(0.378)


@pytest.mark.parametrize(
    "last, rows", [("Total,100,104", 4), ("Summe,100,104", 4), ("mean,25,26", 4), ("mean,7,8", 5)]
)
def test_a_summary_row_is_known_by_its_values(last, rows):
    Path("p.csv").write_text(
        f"word,actual,predicted\na,10,11\nb,20,21\nc,30,31\nd,40,41\n{last}\n", encoding="utf-8"
    )
    assert evaluate("p.csv", task="regression").data.rows == rows


def test_class_numbers_that_happen_to_add_up_are_no_total():
    Path("p.csv").write_text("id,y,pred\na,0,0\nb,1,1\nc,0,0\nd,0,0\ne,1,1\n", encoding="utf-8")
    assert evaluate("p.csv").data.rows == 5


def test_a_folder_and_a_glob_of_parts():
    Path("parts").mkdir()
    Path("parts/_SUCCESS").touch()
    TABLE[:100].to_csv("parts/part-0.csv", index=False)
    TABLE[100:][["p", "region", "y"]].to_csv("parts/part-1.csv", index=False)
    assert values(evaluate("parts")) == values(evaluate("parts/part-*.csv")) == pytest.approx(EXPECTED)


def test_a_workbook_with_two_likely_sheets_needs_one_named():
    with pd.ExcelWriter("p.xlsx") as book:
        TABLE[:50].to_excel(book, sheet_name="train", index=False)
        TABLE.to_excel(book, sheet_name="test", index=False)
    with pytest.raises(InputError, match="--sheet"):
        evaluate("p.xlsx")
    assert values(evaluate("p.xlsx", sheet="test")) == EXPECTED


@pytest.mark.slow
@pytest.mark.parametrize("mode", [[], ["--no-notebook"]])
def test_standard_input(mode):
    assert cli("build", "-", "-o", "r.json", *mode, input=TEXT).returncode == 0
    assert json.loads(Path("r.json").read_text(encoding="utf-8"))["data"]["rows"] == 300


def test_a_late_fraction_in_a_column_of_whole_numbers_is_kept():
    Path("p.csv").write_text("y,p\n" + "0,0\n1,1\n" * 5000 + "1,0.7\n", encoding="utf-8")
    assert values(evaluate("p.csv"))["brier"] == pytest.approx(0.09 / 10_001)


def test_a_clean_file_never_reaches_the_slow_reader(monkeypatch):
    binary(5000).to_csv("p.csv", index=False, quoting=2)
    monkeypatch.setattr(dialect, "BLOCK_BYTES", 20_000)
    monkeypatch.setattr(delimited.DelimitedReader, "_rows", None)
    assert evaluate("p.csv", by="region").data.rows == 5000


@pytest.mark.slow
def test_assumptions_reach_the_report_and_the_terminal():
    Path("p.csv").write_bytes(
        TABLE.to_csv(sep=";", decimal=",", index=False).replace("A", "Ä").encode("cp1252")
    )
    printed = cli("build", "p.csv", "--no-notebook").stdout
    for assumption in ("Windows-1252", "semicolons", "decimal comma", "is the positive class"):
        assert assumption in printed
        assert assumption in Path("report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("padding", range(4))
def test_a_character_at_the_end_of_the_sample_does_not_change_the_encoding(encoding, padding, monkeypatch):
    monkeypatch.setattr("evalreport.sources.formats.dialect._SAMPLE_BYTES", 200)
    Path("p.csv").write_text(f"y,p,g{' ' * padding}\n" + "0,0.2,€€€€\n1,0.7,€€€€\n" * 20, encoding)
    assert evaluate("p.csv", by="g").models[0].slices[0].value == "€€€€"


def test_a_file_that_does_not_decode_after_the_sample_is_refused(monkeypatch):
    monkeypatch.setattr("evalreport.sources.formats.dialect._SAMPLE_BYTES", 200)
    Path("p.csv").write_text("y,p,g\n" + "0,0.2,Bern\n" * 40 + "1,0.7,Zürich\n", "cp1252")
    with pytest.raises(InputError, match="--encoding"):
        evaluate("p.csv")
    assert evaluate("p.csv", encoding="cp1252").data.rows == 41
