from contextlib import closing

import pytest

from evalreport import Report, evaluate
from evalreport.report import charts, drawer
from tests.support import binary

pytestmark = pytest.mark.slow


@pytest.fixture
def drawn_here():
    result = evaluate(binary(), score="p")
    return result, Report(result)._repr_html_()


@pytest.fixture
def process(drawn_here, monkeypatch):
    monkeypatch.setattr(drawer, "_started", None)
    with closing(drawer.start()) as started:
        yield started._process


def test_the_other_process_draws_every_chart_alike(drawn_here, process, monkeypatch):
    result, page = drawn_here
    monkeypatch.delattr(charts, "element")
    assert Report(result)._repr_html_() == page


def test_the_charts_are_drawn_even_if_that_process_dies(drawn_here, process):
    result, page = drawn_here
    process.kill()
    assert Report(result)._repr_html_() == page


def test_it_ends_when_nobody_can_ask_it_any_more(process):
    process.stdin.close()
    assert process.wait(timeout=60) == 0
