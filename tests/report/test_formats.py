"""What every format holds."""

import csv
import html
import io
import re
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from evalreport import evaluate
from tests.report.support import page_text
from tests.support import HOSTILE, KINDS, TABLES, binary, blurred, hostile_review, pdf_text, regression


@pytest.mark.slow
def test_the_binary_report_has_every_part_in_html_and_pdf():
    evaluate(binary(), output=["r.html", "r.pdf"])
    parts = [
        "The model can be used",
        "PR-AUC",
        "sensitivity",
        "true negative rate",
        "Calibration by decile",
        "Calibration slope",
        "Threshold table",
        "Confusion matrix",
        "The top of the list",
        "ROC curve",
        "Scores by outcome",
        "Decision curve",
        "in the right order",
        "Which metric answers which question",
        "How this was computed",
    ]
    for text in (page_text("r.html"), pdf_text("r.pdf")):
        assert [part for part in parts if part not in text] == []


@pytest.mark.slow
def test_users_text_stays_text_in_every_format():
    hostile_review(output=["r.html", "r.pdf", "r.md", "r.xml"])
    Path("md.html").write_text(
        MarkdownIt().enable("table").render(Path("r.md").read_text("utf-8")), encoding="utf-8"
    )
    svg_text = html.unescape("".join(re.findall(r"<text[^>]*>([^<]*)", Path("r.html").read_text("utf-8"))))
    gates = " ".join(case.get("name") for case in ElementTree.parse("r.xml").iter("testcase"))
    for text in (page_text("r.html"), svg_text, pdf_text("r.pdf"), page_text("md.html"), gates):
        assert [name for name in HOSTILE if name not in re.sub(r"(?<=\S)\n(?=\S)", "", text)] == []
    assert Path("r.html").read_text("utf-8").count("<script") == 1


@pytest.mark.slow
def test_each_table_downloads_as_csv_whose_cells_run_no_formula():
    hostile_review(output="r.html")
    page = Path("r.html").read_text("utf-8")
    files = re.findall(r'href="data:text/csv;charset=utf-8,([^"]*)"', page)
    cells = {
        cell
        for file in files
        for row in csv.reader(io.StringIO(unquote(html.unescape(file))))
        for cell in row
    }
    assert len(files) == page.count("<thead>")
    assert {"'=1+1", "a|b"} <= cells
    assert not [cell for cell in cells if re.match(r"[=@]|[-+](?![\d.]+(e-?\d+)?%?$)", cell)]


def test_control_characters_are_spelled_out():
    table = binary(200).assign(region="a\x1b[2J\x00\u202eb")
    evaluate(table, by="region", title="t\x07", gate="rows > 1", output=["r.html", "r.xml", "r.pdf"])
    assert r"a\x1b[2J\x00\u202eb" in page_text("r.html")
    assert ElementTree.parse("r.xml").find("testsuite").get("name") == r"t\x07"


@pytest.mark.parametrize(
    "gates, names",
    [([], ["The review was built"]), (["rows > 1"] * 3, ["rows > 1", "rows > 1 (2)", "rows > 1 (3)"])],
)
def test_junit_has_a_test_and_repeats_no_name(gates, names):
    evaluate(binary(100), gate=gates, output="r.xml")
    suite = ElementTree.parse("r.xml").find("testsuite")
    assert [case.get("name") for case in suite] == names
    assert suite.get("tests") == str(len(names))
    assert suite.get("failures") == "0"


@pytest.mark.slow
@pytest.mark.parametrize("source", ["parts/0.csv", "parts", "parts/*.csv", "*/0.csv"])
def test_no_absolute_path_reaches_a_shared_file(source):
    home = Path("confidential").absolute()
    for name in ("parts", "ours"):
        (home / name).mkdir(parents=True)
    for seed in range(2):
        table = binary(100, seed).assign(region="Zürich")  # its encoding earns a note
        table.to_csv(home / f"parts/{seed}.csv", index=False, encoding="cp1252")
    (home / "c.toml").write_text('template = "ours"')
    outputs = [home / f"r.{suffix}" for suffix in ("html", "md", "xml", "json", "pdf")]
    evaluate(home / source, config=home / "c.toml", output=outputs)
    shared = [path.read_text("latin-1") for path in outputs] + [pdf_text(outputs[-1])]
    assert ["confidential" in text for text in shared] == [False] * 6


def downloads(path):
    links = re.findall(
        r'download="([^"]*).csv"[^>]*href="data:text/csv;charset=utf-8,([^"]*)"',
        Path(path).read_text("utf-8"),
    )
    texts = {name: unquote(html.unescape(file)).removeprefix("\ufeff") for name, file in links}
    return {name: list(csv.DictReader(io.StringIO(text))) for name, text in texts.items()}


def test_a_download_has_each_number_in_its_own_column():
    result = evaluate(binary(), score=["p", "other"], output="r.html")
    files, top, gap = downloads("r.html"), result.models[0].top[0], result.comparisons[0]
    row = files["The top of the list"][0]
    found = [float(row[name]) for name in ("Lift", "95% interval (low)", "95% interval (high)")]
    assert found == pytest.approx([top.lift, top.low, top.high])
    assert float(files["other minus p"][0]["p-value"]) == pytest.approx(gap.p_value, rel=1e-5)


@pytest.mark.slow
@pytest.mark.parametrize("name", [*TABLES, *KINDS])
def test_no_download_hides_a_number_in_text(name):
    make, options = KINDS.get(name) or (TABLES[name], {})
    if name == "binary":
        options = {
            "cost": 1,
            "value": 4,
            "protected": "region",
            "target": "recall >= 0.8",
            "reference": make(seed=1),
        }
    for seed in range(2):
        evaluate(make(seed=seed), by="region", date="day", history="runs", output="r.html", **options)
    cells = {cell for rows in downloads("r.html").values() for row in rows for cell in list(row.values())[1:]}
    assert len(cells) > 50
    numberlike = re.compile(
        r"'?[-+<]?[\d.,e-]*\d(%|×| points| to .*\d%?)|·|n/a|<[\d.]+|[\d.]+,\d{3}|'[-+][\d.]+"
    )
    assert [cell for cell in cells if numberlike.fullmatch(cell)] == []


def test_the_comment_is_short_has_the_changes_and_can_be_found_again():
    options = {"history": "runs", "gate": "roc_auc not worse than previous", "by": "region", "output": "r.md"}
    evaluate(binary(), **options)
    marker = Path("r.md").read_text("utf-8").splitlines()[0]
    result = evaluate(blurred(binary(), 1), **options)
    text = Path("r.md").read_text("utf-8")
    unfolded = re.sub(r"(?s)<details>.*?</details>", "", text)
    assert re.fullmatch(r"<!-- evalreport \w+ -->", marker) and text.startswith(marker)
    assert f"**{result.changes[0].difference:.3f}** (worse)" in unfolded
    assert "Did not pass" in unfolded
    assert len(unfolded.split()) < 400
    evaluate(binary(200), title="Another --> model", output="r.md")
    assert not Path("r.md").read_text("utf-8").startswith(marker)


def test_charts_need_no_style_and_no_image():
    evaluate(regression(), output="r.html")
    charts = re.findall(r"(?s)<svg .*?</svg>", Path("r.html").read_text("utf-8"))
    assert len(charts) > 4
    assert [part for chart in charts for part in ("style", "<image") if part in chart] == []
