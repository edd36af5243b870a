"""The report follows the cells of an executed notebook."""

import base64
import io
import json
import re
from dataclasses import replace
from pathlib import Path

import nbformat
import pandas as pd
import polars as pl
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook, new_output
from PIL import Image

from evalreport import Evaluation, InputError, Report, evaluate
from evalreport.common.files import SHOWN
from evalreport.review.report import of_a_notebook
from evalreport.storage import as_json
from tests.running.support import NOTEBOOK, edited, recorded
from tests.support import binary, cli, pdf_text, run


def showing(data, **metadata):
    return new_code_cell("source_code()", outputs=[new_output("display_data", data)], metadata=metadata)


def ours(result, *names):
    note = {"run": result.run.id, "sections": names, "result": as_json(result).decode()}
    return showing({SHOWN: json.dumps(note)})


def followed(*cells):
    nbformat.write(new_notebook(cells=list(cells)), "done.ipynb")
    report, account = of_a_notebook("done.ipynb", None)
    report.save("r.html", "r.json")
    return Path("r.html").read_text("utf-8"), account


def ids(page):
    return re.findall(r'<section id="([^"]+)"', page)


def png():
    buffer = io.BytesIO()
    Image.new("RGB", (30, 20)).save(buffer, "png")
    return buffer.getvalue()


@pytest.fixture(scope="module")
def result():
    return evaluate(binary(300))


def test_sections_and_own_cells_stand_in_the_order_shown(result):
    page, account = followed(
        new_markdown_cell("# Our title\nWhy we ask."),
        ours(result, "thresholds"),
        new_markdown_cell("## What next\nA plan."),
        ours(result, "metrics", "slices"),
    )
    assert ids(page) == ["own-1", "thresholds", "own-3", "metrics"]
    assert "<h1>Our title</h1>" in page
    assert '<a href="#own-3">What next</a>' in page
    assert "2 cells of the notebook's own" in account
    assert "does not show summary, ranking, calibration" in account


def test_the_stored_result_gives_the_same_page(result):
    page, _ = followed(ours(result, "metrics"), showing({"image/png": base64.b64encode(png()).decode()}))
    Report(Evaluation.load("r.json")).save("again.html")
    assert Path("again.html").read_text("utf-8") == page


def test_no_link_leads_to_a_section_that_is_left_out(result):
    page, _ = followed(ours(result, "summary", "metrics"))
    assert set(re.findall(r'<a href="#([^"]+)"', page)) == {"metrics"}


def test_code_prints_comments_and_tagged_cells_stay_out(result):
    followed(
        ours(result, "metrics"),
        new_code_cell("secret()", outputs=[new_output("stream", name="stderr", text="secret")]),
        new_markdown_cell("Shown. <!-- secret -->"),
        new_markdown_cell("secret", metadata={"tags": ["remove-cell"]}),
        showing({"text/markdown": "secret"}, tags=["remove-output"]),
    )
    assert "secret" not in Path("r.json").read_text("utf-8")


@pytest.mark.parametrize("shown", [("metrics",), ("metrics", "summary")])
def test_a_failed_gate_comes_first(shown):
    page, _ = followed(new_markdown_cell("Ours."), ours(evaluate(binary(300), gate="roc_auc > 0.99"), *shown))
    assert ids(page) == ["summary", "own-2", "metrics"]
    assert page.index("0.99") < page.index("Ours.")


def test_a_failed_data_check_comes_first():
    blank = binary(300).assign(p=lambda t: t.p.mask(t.n == 1))
    page, _ = followed(new_markdown_cell("Ours."), ours(evaluate(blank), "metrics"))
    assert page.index("cannot be relied on") < page.index("Ours.")


def test_a_notebook_that_shows_no_section_adds_to_the_standard_report(result):
    page, _ = followed(new_markdown_cell("Ours."), ours(result))
    assert ids(page)[0] == "summary"
    assert ids(page)[-3].startswith("own-")


def test_a_section_of_another_review_is_not_replaced_by_this_ones(result):
    page, account = followed(ours(result, "metrics"), ours(evaluate(binary(300, seed=1)), "thresholds"))
    assert ids(page) == ["metrics"]
    assert "cell 2: a section of another review" in account


@pytest.mark.parametrize(
    "data, what",
    [
        ({"text/plain": "0.5"}, "plain text"),
        ({"text/html": "<table><tr><td>1</td></tr></table><script>plot()</script>"}, "no figure"),
        ({"text/markdown": "![map](https://example.com/map.png)"}, "the image https://example.com/map.png"),
        ({"text/markdown": r"$$\begin{aligned}x\end{aligned}$$"}, "the formula"),
    ],
)
def test_what_cannot_go_in_is_named(result, data, what):
    assert re.search(f"Left out of cell 2: .*{what}", followed(ours(result, "metrics"), showing(data))[1])


@pytest.mark.parametrize(
    "frame, header, first_row",
    [
        (pd.DataFrame({"team": ["<b>x</b>"], "spend": [1.5]}), ("team", "spend"), ("<b>x</b>", "1.5")),
        (binary(50).groupby(["y", "n"])[["w"]].count().tail(2), ("y", "n", "w"), None),
        (pl.DataFrame({"spend": [1.5]}), ("spend f64",), ("1.5",)),
    ],
)
def test_a_data_frame_is_a_table_of_text(result, frame, header, first_row):
    page, _ = followed(ours(result, "metrics"), showing({"text/html": frame._repr_html_()}))
    table = Evaluation.load("r.json").layout[1].table
    assert table.header == header
    assert table.rows[0] == first_row or [row[0] for row in table.rows] == ["1", "1"]
    assert "<b>x" not in page


@pytest.mark.slow
def test_markdown_holds_pictures_and_formulas_in_both_formats(result):
    Path("logo.png").write_bytes(png())
    prose = r"Act if $p > \frac{c}{v}$, for $5 or $10. ![logo](logo.png) ![pasted](attachment:a.png)"
    pasted = {"a.png": {"image/png": base64.b64encode(png()).decode()}}
    page, _ = followed(ours(result, "metrics"), new_markdown_cell(prose, attachments=pasted))
    Path("logo.png").unlink()
    Report(Evaluation.load("r.json")).save("r.pdf")
    assert page.count("data:image/png") == 2
    assert page.count('<img class="formula"') == 1
    assert "for $5 or $10" in pdf_text("r.pdf")


def test_an_addition_stands_where_it_is_shown(result):
    report = Report(result)
    for title in ("First", "Second", "Third"):
        report.add(title, "Text.")
    Report(replace(report.result, layout=("metrics", "added-2", "thresholds", "method"))).save("r.html")
    assert ids(Path("r.html").read_text("utf-8")) == [
        "metrics",
        "added-1",
        "added-2",
        "thresholds",
        "added-3",
        "method",
    ]


def test_a_notebook_that_broke_or_never_ran_is_refused(result):
    error = new_output("error", ename="KeyError", evalue="x", traceback=[])
    with pytest.raises(InputError, match="stopped with a KeyError"):
        followed(ours(result, "summary"), new_code_cell("x", outputs=[error]))
    with pytest.raises(InputError, match="holds no result"):
        of_a_notebook(str(NOTEBOOK), None)


OWN_CELLS = {
    "parameters": 'campaign = "none"',
    "before_save": "result.rows().groupby('region').size().plot.bar()",
    "last": "from IPython.display import Markdown\nMarkdown(f'Campaign {campaign}')",
}


@pytest.mark.slow
def test_the_command_and_render_follow_the_notebook_to_its_last_cell(predictions):
    outputs = ["-o", "r.html", "-o", "r.ipynb", "--history", "runs", "-p", "campaign", "Spring"]
    done = cli("build", predictions, "--notebook", edited(NOTEBOOK, **OWN_CELLS), *outputs)
    page = Path("r.html").read_text("utf-8")
    assert "2 cells of the notebook's own" in done.stdout
    assert "Left out" not in done.stdout
    assert page.index('id="method"') < page.index("data:image/png") < page.index("Campaign Spring")
    assert recorded()[0].layout[-1].markdown == "Campaign Spring"
    assert cli("render", "r.ipynb", "-o", "again.html").returncode == 0
    assert Path("again.html").read_text("utf-8") == page


@pytest.mark.slow
def test_a_problem_of_ones_own_fails_plain_papermill_and_renders(predictions):
    own = edited(NOTEBOOK, before_save="report.add('Coverage', 'The north is missing.', severity='problem')")
    done = run("papermill", own, "out.ipynb", "-p", "predictions", predictions, "-p", "gate", "no problems")
    assert "GateError" in done.stderr
    assert cli("render", "out.ipynb", "-o", "r.html").returncode == 0
    page = Path("r.html").read_text("utf-8")
    assert page.index("The north is missing") < page.index('id="metrics"')
