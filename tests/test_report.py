"""What the formats hold, and how a team changes them."""

import csv
import html
import io
import re
from pathlib import Path
from urllib.parse import unquote
from xml.etree import ElementTree

import pandas as pd
import pytest
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from pypdf import PdfReader

from evalreport import InputError, Report, evaluate
from evalreport.common import wording
from tests.support import HOSTILE, TABLES, binary, cli, hostile_review, multiclass, pdf_text, program, run


def page_text(path):
    return html.unescape(re.sub(r"<[^>]*>", "", Path(path).read_text()))


def test_the_binary_report_has_every_part_in_html_and_pdf():
    evaluate(binary(), output=["r.html", "r.pdf"])
    parts = [
        "Does it rank better than chance?",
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


@pytest.mark.parametrize("task", TABLES)
def test_the_pdf_is_tagged_numbered_and_bookmarked(task):
    evaluate(TABLES[task](), by="region", date="day", output="r.pdf")
    pdf = PdfReader("r.pdf")
    assert pdf.trailer["/Root"]["/MarkInfo"]["/Marked"]
    assert {"Against the baseline", "Slices", "Over time"} <= {entry.title for entry in pdf.outline}
    for number, page in enumerate(pdf.pages, 1):
        assert f"{number} of {len(pdf.pages)}" in page.extract_text()
        assert len(page.extract_text()) > 400


@pytest.mark.parametrize("classes", [20, 300])
def test_many_long_names_stay_inside_the_pdf_margins(classes):
    names = [f"a_class_with_a_long_name_{number:05}" for number in range(classes)]
    result = evaluate(multiclass(6000, classes=names), output="r.pdf")
    boxes = run(program("pdftotext"), "-bbox", "r.pdf", "-").stdout
    assert max(map(float, re.findall(r'xMax="([\d.]+)"', boxes))) < 595.3 - 50
    assert len(PdfReader("r.pdf").pages) < 9
    assert len(result.models[0].classes) == classes


def test_the_class_behind_disagreeing_averages_is_named():
    result = evaluate({"y": list("ab" * 45 + "c" * 10), "pred": list("ab" * 45 + "ab" * 4 + "ac")})
    assert (
        "do worse than the others. The gap comes mostly from “c”."
        in Report(result).section("classes")._repr_html_()
    )


def test_users_text_stays_text_in_every_format():
    hostile_review(output=["r.html", "r.pdf", "r.md", "r.xml"])
    Path("md.html").write_text(MarkdownIt().enable("table").render(Path("r.md").read_text()))
    svg_text = html.unescape("".join(re.findall(r"<text[^>]*>([^<]*)", Path("r.html").read_text())))
    gates = " ".join(case.get("name") for case in ElementTree.parse("r.xml").iter("testcase"))
    for text in (page_text("r.html"), svg_text, pdf_text("r.pdf"), page_text("md.html"), gates):
        assert [name for name in HOSTILE if name not in re.sub(r"(?<=\S)\n(?=\S)", "", text)] == []
    assert Path("r.html").read_text().count("<script") == 1


def test_each_table_downloads_as_csv_whose_cells_run_no_formula():
    hostile_review(output="r.html")
    page = Path("r.html").read_text()
    files = re.findall(r'href="data:text/csv;charset=utf-8,([^"]*)"', page)
    cells = {
        cell
        for file in files
        for row in csv.reader(io.StringIO(unquote(html.unescape(file))))
        for cell in row
    }
    assert len(files) == page.count("<table>")
    assert {"'=1+1", "a|b"} <= cells
    assert not [cell for cell in cells if re.match(r"[=@]|[-+](?![\d.]+(e-?\d+)?%?$)", cell)]


def test_control_characters_are_spelled_out():
    table = binary(200).assign(region="a\x1b[2J\x00\u202eb")
    evaluate(table, by="region", title="t\x07", gate="rows > 1", output=["r.html", "r.xml", "r.pdf"])
    assert r"a\x1b[2J\x00\u202eb" in page_text("r.html")
    assert ElementTree.parse("r.xml").find("testsuite").get("name") == r"t\x07"


def test_a_glyph_without_a_font_is_a_warning(predictions):
    done = cli("build", predictions, "-o", "r.pdf", "--title", "Private \U0010fffd")
    assert (done.returncode, "no font has" in done.stderr, "U+10FFFD" in done.stderr) == (0, True, True)


def test_additions_appear_in_html_and_pdf():
    report, figure = Report(evaluate(binary())), Figure()
    figure.subplots().set_title("Our own axes")
    report.add(
        "Notes",
        "Signed off by **risk**, see <b>this</b>.\n\n- first\n- second\n\n| k | v |\n|-|-|\n| x | 7 |",
    )
    report.add("Budget", pd.DataFrame({"team": ["#panic()"], "spend": [1234.5]}))
    report.add("Budget", figure)
    report.save("r.html", "r.pdf")
    for text in (page_text("r.html"), pdf_text("r.pdf")):
        assert all(
            part in text for part in ("Signed off by risk, see <b>this</b>.", "second", "#panic()", "1,234.5")
        )
    assert "Our own axes" in pdf_text("r.pdf")
    assert Path("r.html").read_text().count('<img alt="Budget') == 1
    with pytest.raises(InputError, match="not a dict"):
        report.add("Notes", {})


def test_a_template_folder_changes_logo_colours_and_one_block():
    Path("ours").mkdir()
    Path("ours/theme.toml").write_text('colours = ["#123456"]')
    Path("ours/logo.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="90" height="20">'
        '<text y="15" font-family="DejaVu Sans">ACME</text></svg>'
    )
    for name in ("report.html.j2", "report.typ.j2"):
        Path("ours", name).write_text(
            f'{{% extends "builtin/{name}" %}}{{% block footer %}}Internal use{{% endblock %}}'
        )
    evaluate(binary(), template="ours", output=["r.html", "r.pdf"])
    assert all(
        part in Path("r.html").read_text()
        for part in ("#123456", 'class="logo"', "Internal use", "ROC curve")
    )
    assert all(part in pdf_text("r.pdf") for part in ("ACME", "Internal use", "ROC curve"))


@pytest.mark.parametrize(
    "name, content, message",
    [
        ("report.html.j2", "{% block %}", "report.html.j2, line 1"),
        ("report.html.j2", "{{ nothing }}", "'nothing' is undefined"),
        ("report.typ.j2", "#nothing", "Typst could not"),
        ("theme.toml", 'acent = "#000000"', "Did you mean 'accent'"),
        ("theme.toml", 'accent = "red; }"', "will not do"),
    ],
)
def test_a_broken_template_is_named_and_nothing_is_written(name, content, message):
    Path(name).write_text(content)
    with pytest.raises(InputError, match=message):
        evaluate(binary(100), template=".", output=["r.json", "r.html", "r.pdf"])
    assert not list(Path().glob("r.*"))


def test_a_gate_that_fails_by_a_hair_shows_the_digits():
    table = {"y": [1, 0], "p": [0.5, 0.49999]}
    assert "0.249995 and must be at least 0.250000" in evaluate(table, gate="brier >= 0.25").gates[0].reason


@pytest.mark.parametrize(
    "show, value, text",
    [
        (wording.decimal, 0.75512, "0.755"),
        (wording.decimal, 0.99996, "0.999960"),
        (wording.decimal, 0.00042, "0.00042"),
        (wording.percent, 0.0002, "0.020%"),
        (wording.amount, 1.234e-6, "1.23e-6"),
        (wording.amount, 1.5e9, "1,500,000,000"),
        (wording.count, 13564.0, "13,564"),
        (wording.decimal, None, "n/a"),
    ],
)
def test_numbers(show, value, text):
    assert show(value) == text
