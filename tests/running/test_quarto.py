"""The report through Quarto."""

import html
import re
import shutil
import zipfile
from pathlib import Path

import pytest

from evalreport import Evaluation
from tests.support import HOSTILE, ROOT, binary, cli, pdf_text, program, quarto_environment, run

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("target", ["html", "typst", "docx"])
def test_quarto(target):
    names = [*HOSTILE, "{{< env HOME >}}", "@cite *x*"]
    binary(1600).assign(region=names * 200).to_csv("p.csv", index_label="row")
    cli("init", "--quarto")
    parameters = ["-P", f"predictions:{Path('p.csv').absolute()}", "-P", "by:region", "-P", "id:row"]
    parameters += ["-P", "output:[own.html, r.json]"]
    done = run(
        "quarto", "render", "notebooks/report.qmd", "--to", target, *parameters, env=quarto_environment()
    )
    assert done.returncode == 0, done.stderr
    assert Evaluation.load("notebooks/r.json").run.options["id"] == ["row"]
    own = Path("notebooks/own.html").read_text("utf-8")
    if target == "typst":
        text = pdf_text("notebooks/report.pdf")
        figures = len(
            re.findall(
                r"(?m)^ +\d+ +\d+ image ", run(program("pdfimages"), "-list", "notebooks/report.pdf").stdout
            )
        )
    else:
        is_word = target == "docx"
        markup = (
            zipfile.ZipFile("notebooks/report.docx").read("word/document.xml").decode()
            if is_word
            else Path("notebooks/report.html").read_text("utf-8")
        )
        body = markup.partition("<w:body>" if is_word else "<main")[2]
        text, figures = (
            html.unescape(re.sub(r"<[^>]*>", "", body)),
            body.count("<pic:pic>" if is_word else "<img "),
        )
        assert body.count("<w:tblHeader" if is_word else "<thead") >= own.count("<table ")
    assert figures == own.count("<figure")
    assert [
        name
        for name in [*names, "Calibration by decile"]
        if "".join(name.split()) not in "".join(text.split())
    ] == []


def test_the_memo_keeps_its_numbers_warnings_and_charts_on_slides():
    shutil.copytree(ROOT / "examples", "examples")
    done = run("quarto", "render", "examples/memo.qmd", "--to", "pptx", env=quarto_environment())
    assert done.returncode == 0, done.stderr
    deck = zipfile.ZipFile("examples/memo.pptx")
    slides = "".join(deck.read(name).decode() for name in deck.namelist() if "slides/slide" in name)
    text = re.sub(r"<[^>]*>", "", slides)
    assert re.search(r"ROC-AUC of 0.688 \(0.\d+ to 0.\d+\)", text)
    assert "EV" in text
    assert slides.count("<p:pic>") == 6
