"""Long names are short wherever they are shown, and whole in the JSON."""

from pathlib import Path

import numpy as np
import pytest

from evalreport import Evaluation, InputError, Report, evaluate
from evalreport.common.wording import for_terminal, shortened
from evalreport.review.digest import for_a_terminal
from evalreport.review.naming import abridged
from tests.support import binary, multiclass, pdf_text

FILLER = "long name " * 10


def long(middle, times=30):
    return f"{FILLER * times}{middle} {FILLER * times}end"


@pytest.mark.slow
def test_every_kind_of_name_is_short_in_every_format():
    table = binary(600)
    outcomes, slices = np.array([long("no"), long("yes")]), [long("north", 1500), long("south", 1500)]
    columns = {long("y"): outcomes[table.y], long("a"): table.p, long("b"): 1 - table.p}
    columns |= {long("by"): slices * 300, long("w"): table.w}
    roles = {"label": long("y"), "score": [long("a"), long("b")], "by": long("by"), "weight": long("w")}
    result = evaluate(columns, **roles, positive=long("yes"), title=long("title"), gate="roc_auc > 0.5")
    Report(result).save("r.html", "r.pdf", "r.md", "r.xml", "r.json")
    shown = [Path(name).read_text("utf-8") for name in ("r.html", "r.md", "r.xml")]
    shown.append(for_a_terminal(result))
    assert [FILLER in text for text in shown] == [False] * 4
    assert all(shortened(name) in shown[0] for name in slices)
    assert shortened(slices[0]) != shortened(slices[1])
    assert {piece.value for piece in Evaluation.load("r.json").models[0].slices} == set(slices)


@pytest.mark.slow
def test_long_classes_in_the_pdf():
    evaluate(multiclass(300, classes=list(map(long, "abc"))), output="r.pdf")
    assert FILLER not in " ".join(pdf_text("r.pdf").split())


def test_a_result_without_long_names_is_shown_whole():
    result = evaluate(binary(300).assign(p=lambda table: 1 - table.p), by="region")
    assert max(len(finding.text + finding.next_step) for finding in result.findings) > 120
    assert abridged(result) == result


def test_errors_keep_long_names_short_and_distinct():
    with pytest.raises(InputError) as raised:
        evaluate({long("a"): [0, 1], long("b"): [0.1, 0.9]}, label="y")
    assert all(shortened(long(name)) in str(raised.value) for name in "ab")
    assert (
        for_terminal(f"No “{long('a')}” in {'x' * 999}")
        == f"No “{shortened(long('a'))}” in {shortened('x' * 999)}"
    )
