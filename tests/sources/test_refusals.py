"""Damaged files are refused with the place and the value."""

import gzip
from pathlib import Path

import pytest

from evalreport import InputError, evaluate
from evalreport.sources import cells
from evalreport.sources.formats import dialect
from tests.support import binary, cli

GOOD = "y,p\n1,0.9\n0,0.2\n"
LONG = "y,p\n" + "".join(f"{n % 2},0.{n:05}\n" for n in range(3000))


@pytest.mark.parametrize(
    "content, message",
    [
        (GOOD + "1,high\n", "line 4: 'high'"),
        (GOOD + "\n\n1,inf\n", "line 6: 'inf'"),
        ("Title\r\n" + GOOD.replace("\n", "\r\n") + "1,-Infinity\r\n", "line 5: '-Infinity'"),
        ('y,p,note\n1,0.9,"two\nlines"\n0,oops,x\n', "line 4: 'oops'"),
        (LONG + "1,0.5x\n", "line 3002: '0.5x'"),
        (LONG + "1,0.5,9\n0,0.1\n", "line 3002: '1,0.5,9' has 3 fields"),
        (LONG + "1", "line 3002.*truncated"),
        (GOOD + '1,"0.5\n0,0.3\n', "line 4: a quote opens"),
        ('y,p,note\n1,0.9,"a\n0,0.2,b\n1,0.4,c"\n0,0.1,d\n', "line 2: a quote opens"),
        (GOOD + "1x0.5\n", "line 4: '1x0.5' has 1 fields"),
        (GOOD + "maybe,0.5\n", "line 4: 'maybe'"),
        ("y,p,p\n1,0.9,0.1\n0,0.2,0.8\n", "more than one column called 'p'"),
        ('y,p\n1,"[0.1,0.9]"\n0,"[0.8,0.1,0.1]"\n', "line 3"),
        ("actual,predicted\n10,11,5\n20,21,5\n30,28,25\n", "line 2.*3 fields"),
        (
            'x,actual,predicted\n"0,27","1,234","1,334"\n"0,5","2,500","2,600"\n"0,1","3,500","3,600"\n',
            "--decimal",
        ),
        ("1,0.9\n0,0.2\n", "no column names"),
        ("", "empty"),
        ("\n\n", "empty"),
        ("y,p\n", "no rows"),
        ("y,p\n,0.5\n1,\n", "no rows"),
        ('{"y": 1, "p": 0.9}\n{"y": 0, "p": 0.', "line 2"),
        ('[{"y": 1, "p": 0.9},\n{"y": 0', "line 2.*truncated"),
        ('[{"y": 1, "p": 0.9},\n// the rest\n{"y": 0, "p": 0.2}]', "line 2.*Correct it at '// the rest"),
    ],
    ids=lambda text: repr(text[-24:]),
)
def test_text(content, message, monkeypatch):
    monkeypatch.setattr(dialect, "BLOCK_BYTES", 4096)
    Path("p.csv").write_bytes(content.encode())
    with pytest.raises(InputError, match=message):
        evaluate("p.csv")


@pytest.mark.parametrize("name", ["p.parquet", "p.feather", "p.xlsx", "p.csv.gz", "p.csv.zip"])
def test_a_truncated_binary_file(name):
    table = binary(300)
    {".parquet": table.to_parquet, ".feather": table.to_feather, ".xlsx": table.to_excel}.get(
        Path(name).suffix, table.to_csv
    )(name)
    Path(name).write_bytes(Path(name).read_bytes()[:-200])
    with pytest.raises(InputError, match="truncated"):
        evaluate(name)


def test_a_duplicated_column_that_is_not_in_use_is_harmless():
    Path("p.csv").write_text("y,p,x,x\n1,0.9,a,b\n0,0.2,a,b\n", encoding="utf-8")
    assert evaluate("p.csv").data.rows == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    "content, message",
    [
        (
            lambda: (
                "y,p," + ",".join(f"c{n}" for n in range(cells.COLUMNS)) + "\n1,0.5" + ",0" * cells.COLUMNS
            ).encode(),
            "columns",
        ),
        (
            lambda: ("label,pred\n" + "".join(f"c{n},c0\n" for n in range(cells.CLASSES + 1))).encode(),
            "classes",
        ),
        (lambda: b"y,p,note\n1,0.5," + b"x" * (4 * cells.LINE_BYTES), "MB"),
        (lambda: gzip.compress(b"0" * (cells.UNPACKED_FREE_BYTES + 1), 9), "unpacks"),
    ],
)
def test_limits(content, message):
    Path("p.csv").write_bytes(content())
    with pytest.raises(InputError, match=message):
        evaluate("p.csv")


@pytest.mark.parametrize("option, cell", [("weight", "-1"), ("count", "1.5"), ("weight", "heavy")])
def test_weights_and_counts(option, cell):
    Path("p.csv").write_text(f"y,p,w\n1,0.9,1\n0,0.2,{cell}\n", encoding="utf-8")
    with pytest.raises(InputError, match=f"line 3: '{cell}'"):
        evaluate("p.csv", **{option: "w"})


@pytest.mark.slow
@pytest.mark.parametrize("mode", [[], ["--no-notebook"]])
def test_the_command_gives_one_message_and_leaves_the_earlier_report(mode):
    Path("p.csv").write_text(GOOD + "1,high\n", encoding="utf-8")
    Path("report.html").write_text("earlier", encoding="utf-8")
    done = cli("build", "p.csv", *mode)
    assert done.returncode == 2
    assert done.stdout == ""
    assert done.stderr.count("\n") == 1
    assert sorted(path.name for path in Path().iterdir()) == ["p.csv", "report.html"]
    assert Path("report.html").read_text(encoding="utf-8") == "earlier"
