import re

import pytest
from pypdf import PdfReader

from evalreport import evaluate
from tests.support import TABLES, cli, multiclass, program, run


@pytest.mark.slow
@pytest.mark.parametrize("task", TABLES)
def test_the_pdf_is_tagged_numbered_and_bookmarked(task):
    evaluate(TABLES[task](), by="region", date="day", output="r.pdf")
    pdf = PdfReader("r.pdf")
    assert pdf.trailer["/Root"]["/MarkInfo"]["/Marked"]
    assert {"Against the baseline", "Slices", "Over time"} <= {entry.title for entry in pdf.outline}
    for number, page in enumerate(pdf.pages, 1):
        assert f"{number} of {len(pdf.pages)}" in page.extract_text()
        assert len(page.extract_text()) > 400


@pytest.mark.slow
@pytest.mark.parametrize("classes", [20, 300])
def test_many_long_names_stay_inside_the_pdf_margins(classes):
    names = [f"a_class_with_a_long_name_{number:05}" for number in range(classes)]
    result = evaluate(multiclass(6000, classes=names), output="r.pdf")
    boxes = run(program("pdftotext"), "-bbox", "r.pdf", "-").stdout
    assert max(map(float, re.findall(r'xMax="([\d.]+)"', boxes))) < 595.3 - 50
    assert len(PdfReader("r.pdf").pages) < 9
    assert len(result.models[0].classes) == classes


@pytest.mark.slow
def test_a_glyph_without_a_font_is_a_warning(predictions):
    done = cli("build", predictions, "-o", "r.pdf", "--title", "Private \U0010fffd")
    assert (done.returncode, "no font has" in done.stderr, "U+10FFFD" in done.stderr) == (0, True, True)
