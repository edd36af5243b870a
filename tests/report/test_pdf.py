import re

import pytest
from pypdf import PdfReader

from evalreport import evaluate
from tests.support import TABLES, binary, blurred, cli, multiclass, program, run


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
    assert done.returncode == 0
    assert "no font has" in done.stderr
    assert "U+10FFFD" in done.stderr


@pytest.mark.slow
def test_the_plain_report_keeps_to_six_pages_with_reference_tables_last():
    evaluate(binary(), output="r.pdf")
    pages = [page.extract_text() for page in PdfReader("r.pdf").pages]
    assert len(pages) <= 6
    assert "Twice the ROC-AUC" in " ".join(pages[1:]).partition("Appendix")[2]


@pytest.mark.slow
def test_a_crowded_first_screen_stays_on_page_one():
    options = {"score": ["p", "other"], "by": "region", "explore": "region", "date": "day", "cluster": "day"}
    options |= {"cost": 1, "value": 4, "protected": "region", "target": "recall >= 0.8", "history": "runs"}
    evaluate(binary(), **options)
    evaluate(blurred(binary(), 2), reference=binary(seed=1), gate="roc_auc > 0.9", output="r.pdf", **options)
    assert "The data passed" in " ".join(PdfReader("r.pdf").pages[0].extract_text().split())


@pytest.mark.slow
def test_eight_models_stay_inside_the_margins():
    table = binary()
    models = {f"p_gradient_boosting_{at}": blurred(table, 0.2, at).p for at in range(8)}
    evaluate(table.assign(**models), score="p_*", by="region", date="day", output="r.pdf")
    boxes = run(program("pdftotext"), "-bbox", "r.pdf", "-").stdout
    assert max(map(float, re.findall(r'xMax="([\d.]+)"', boxes))) < 595.3 - 50
