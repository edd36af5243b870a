"""The HTML in headless Firefox, which restores forms and applies policies in its own way."""

from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.support.select import Select

from evalreport import evaluate
from evalreport.common.wording import count
from tests.support import JENKINS_POLICY, binary, program, served

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = program("firefox-esr")
    options.add_argument("-headless")
    with webdriver.Firefox(options, webdriver.FirefoxService(program("geckodriver"))) as browser:
        yield browser


def shown(firefox, name):
    return firefox.find_element("css selector", f"[data-shows={name}]").text


def test_the_explorer_takes_a_typed_value_and_is_right_after_back_and_reload(firefox):
    result = evaluate(binary(), score=["p", "other"], threshold=[0.5, 0.37], output="r.html")
    Path("next.html").write_text("<p>Next", encoding="utf-8")
    with served() as site:
        firefox.get(f"{site}/r.html")
        firefox.find_element("name", "typed").clear()
        firefox.find_element("name", "typed").send_keys("0.37")
        Select(firefox.find_element("name", "model")).select_by_index(1)
        assert shown(firefox, "tp") == count(result.models[1].thresholds[1].tp)
        firefox.get(f"{site}/next.html")
        for step in (firefox.back, firefox.refresh):
            step()
            model = ["p", "other"][firefox.find_element("name", "model").get_property("selectedIndex")]
            row = (
                evaluate(binary(), score=model, threshold=shown(firefox, "threshold")).models[0].thresholds[0]
            )
            assert shown(firefox, "tp") == count(row.tp)


@pytest.mark.parametrize("width", [1280, 375])
def test_the_page_fits_the_screen(firefox, width):
    evaluate(binary(), score=["p", "other"], by="region", date="day", output="r.html")
    # Firefox has no window as narrow as a phone.
    Path("frame.html").write_text(
        f'<iframe src="r.html" width="{width}" height="800"></iframe>', encoding="utf-8"
    )
    with served() as site:
        firefox.get(f"{site}/frame.html")
        firefox.switch_to.frame(0)
        overflows = firefox.execute_script(
            "return [...document.querySelectorAll('html, .scroll')].map(e => e.scrollWidth - e.clientWidth)"
        )
    assert len(overflows) > 10 and max(overflows) <= 1


def test_under_the_policy_of_jenkins_no_chart_turns_black(firefox):
    evaluate(binary(), output="r.html")
    with served(JENKINS_POLICY) as site:
        firefox.get(f"{site}/r.html")
        fills = firefox.execute_script(
            "return [...document.querySelectorAll('figure g > path')].map(e => getComputedStyle(e).fill)"
        )
    assert len(fills) > 50 and "rgb(0, 0, 0)" not in fills
