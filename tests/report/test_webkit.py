"""The explorer in WebKit, which fills a form in again after Back without telling the page."""

import os
import subprocess
import time
from pathlib import Path

import pytest
from selenium import webdriver
from selenium.webdriver.support.select import Select

from evalreport import evaluate
from evalreport.common.wording import count
from tests.support import binary, program, served

pytestmark = pytest.mark.slow


@pytest.fixture
def webkit():
    with subprocess.Popen([program("Xvfb"), "-displayfd", "1"], stdout=subprocess.PIPE, text=True) as screen:
        display = {"DISPLAY": f":{screen.stdout.readline().strip()}"}
        # Its sandbox needs user namespaces, which a container may lack.
        environment = os.environ | display | {"WEBKIT_DISABLE_SANDBOX_THIS_IS_DANGEROUS": "1"}
        service = webdriver.WebKitGTKService(program("WebKitWebDriver"), env=environment)
        try:
            with webdriver.WebKitGTK(options=webdriver.WebKitGTKOptions(), service=service) as browser:
                yield browser
        finally:
            screen.terminate()


def test_after_back_the_numbers_are_those_of_the_model_that_is_named(webkit):
    evaluate(binary(), score=["p", "other"], output="r.html")
    Path("next.html").write_text("<p>Next", encoding="utf-8")
    with served() as site:
        webkit.get(f"{site}/r.html")
        Select(webkit.find_element("name", "model")).select_by_index(1)
        webkit.execute_script("addEventListener('unload', () => {})")  # so that the page is built again
        webkit.get(f"{site}/next.html")
        webkit.back()
        time.sleep(0.5)
        model = ["p", "other"][webkit.find_element("name", "model").get_property("selectedIndex")]
        threshold = webkit.find_element("css selector", "[data-shows=threshold]").text
        row = evaluate(binary(), score=model, threshold=threshold).models[0].thresholds[0]
        assert webkit.find_element("css selector", "[data-shows=tp]").text == count(row.tp)
