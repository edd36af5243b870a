"""The report through Quarto."""

import html
import re
import zipfile
from pathlib import Path

import pytest

from tests.support import HOSTILE, binary, cli, pdf_text, program, quarto_environment, run

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("target", ["html", "typst", "docx"])
def test_quarto(target):
    names = [*HOSTILE, "{{< env HOME >}}", "@cite *x*"]
    binary(1600).assign(region=names * 200).to_csv("p.csv", index=False)
    cli("init", "--quarto")
    parameters = ["-P", f"predictions:{Path('p.csv').absolute()}", "-P", "by:region", "-P", "output:own.html"]
    done = run(
        "quarto", "render", "notebooks/report.qmd", "--to", target, *parameters, env=quarto_environment()
    )
    assert done.returncode == 0, done.stderr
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
        assert body.count("<w:tblHeader" if is_word else "<thead") == own.count("<table ")
    assert figures == own.count("<figure")
    assert [
        name
        for name in [*names, "Calibration by decile"]
        if "".join(name.split()) not in "".join(text.split())
    ] == []
