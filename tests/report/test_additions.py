import json
from pathlib import Path

import pandas as pd
import pytest
from matplotlib.figure import Figure

from evalreport import Evaluation, InputError, Report, evaluate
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


def signed_off(result):
    report = Report(result)
    report.add("Sign-off", "Approved by **risk**.")
    report.add("Budget", pd.DataFrame({"team": ["east"], "spend": [1234.5]}))
    report.add("Budget", report.figure("roc"))
    return report


@pytest.mark.slow
def test_additions_are_stored_and_rendered_again_but_leave_results_equal():
    result = evaluate(binary())
    signed_off(result).save("r.json", "first.html", "r.md")
    loaded = Evaluation.load("r.json")
    assert loaded == result
    assert result.additions == ()
    assert len(loaded.additions) == 3
    Report(loaded).save("again.html", "again.json")
    assert Path("again.html").read_bytes() == Path("first.html").read_bytes()
    assert Evaluation.load("again.json").additions == loaded.additions
    assert all(part in Path("r.md").read_text("utf-8") for part in ("Approved by **risk**.", "1,234.5"))


def test_a_damaged_addition_is_refused():
    signed_off(evaluate(binary(200))).save("r.json")
    stored = json.loads(Path("r.json").read_text("utf-8"))
    stored["additions"][1]["table"]["rows"][0].pop()
    Path("r.json").write_text(json.dumps(stored), encoding="utf-8")
    with pytest.raises(InputError, match="a cell for each of its columns"):
        Evaluation.load("r.json")


def test_a_chart_comes_as_a_figure_of_the_results_numbers():
    result = evaluate(binary(), score=["p", "other"], by="region")
    report = Report(result)
    figure = report.figure("calibration")
    assert isinstance(figure, Figure) and figure is not report.figure("calibration")
    drawn = [list(line.get_ydata()) for line in figure.axes[0].lines]
    assert [row.observed_rate for row in result.models[1].calibration] in drawn
    assert report.figure("slices:region").get_suptitle() == report.figure("slices").get_suptitle()
    with pytest.raises(InputError, match=r"Did you mean 'roc'.*'gains'"):
        report.figure("rok")
