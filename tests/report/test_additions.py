from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure

from evalreport import InputError, Report, evaluate
from tests.report.support import page_text
from tests.support import binary, pdf_text


@pytest.mark.slow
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
    assert Path("r.html").read_text("utf-8").count('<img alt="Budget') == 1
    with pytest.raises(InputError, match="not a dict"):
        report.add("Notes", {})
