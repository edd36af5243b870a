"""The HTML in headless Chromium."""

from pathlib import Path

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import sync_playwright

from evalreport import evaluate
from evalreport.common.wording import count, percent
from tests.support import (
    JENKINS_POLICY,
    ROOT,
    binary,
    blurred,
    hostile_review,
    multiclass,
    program,
    regression,
    served,
)

pytestmark = pytest.mark.slow
REVIEW = {"by": "region", "date": "day", "output": "r.html"}
BUILDS = {
    "binary": lambda: evaluate(binary(), cost=1, value=4, gate="roc_auc > 0.99", **REVIEW),
    "multiclass": lambda: evaluate(
        multiclass(classes=[f"{'long_name_' * 3}{n}" for n in range(20)]), **REVIEW
    ),
    "regression": lambda: evaluate(regression(), prediction=["pred", "other"], **REVIEW),
    "many": lambda: evaluate(
        binary().assign(**{f"p_{at}": blurred(binary(), at / 4, at).p for at in range(8)}),
        score="p_*",
        **REVIEW,
    ),
    "hostile": lambda: hostile_review(output="r.html"),
}
# Only a shaded matrix may hold more than the screen shows.
SCROLLING_TABLES = """[...document.querySelectorAll(".scroll:not(:has(td[style*=shade]))")]
    .filter(table => table.scrollWidth > table.clientWidth + 1).map(table => table.ariaLabel)"""


@pytest.fixture(scope="module")
def browser():
    path = program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-background-networking"])


@pytest.fixture
def page(browser):
    with browser.new_context() as context:
        yield context.new_page()


def address():
    return Path("r.html").absolute().as_uri()


@pytest.mark.parametrize("name", BUILDS)
def test_the_page_is_self_contained_accessible_and_fits_a_phone(page, name):
    BUILDS[name]()
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda happened: complaints.append(str(happened)))
    page.goto(address())
    assert requests == [address()]
    assert complaints == []
    targets = page.eval_on_selector_all(
        "a[href^='#']", "all => all.map(a => !!document.querySelector(a.hash))"
    )
    assert len(targets) > 6
    assert all(targets)
    for width in (1280, 375):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == width
        assert page.evaluate(SCROLLING_TABLES) == []
        found = Axe().run(page).response["violations"]
        assert [
            (v["id"], v["nodes"][0]["html"]) for v in found if v["impact"] in ("serious", "critical")
        ] == []


@pytest.mark.parametrize("weight", [None, "w"])
def test_the_slider_agrees_with_python(page, weight):
    table = binary()
    evaluate(table, score=["p", "other"], weight=weight, output="r.html")
    page.goto(address())
    page.get_by_label("Cost of a flag").fill("2")
    page.get_by_label("Value of a right flag").fill("7")
    seen = set()
    for model, keys in (
        ("p", ["ArrowLeft", "PageDown", "Home"]),
        ("other", ["ArrowRight", "PageUp", "PageUp"]),
    ):
        page.locator("select").select_option(model)
        for key in keys:
            page.get_by_role("slider").press(key)
            shown = dict(
                page.eval_on_selector_all(
                    "[data-shows]", "all => all.map(e => [e.dataset.shows, e.textContent])"
                )
            )
            row = (
                evaluate(table, score=model, weight=weight, threshold=shown["threshold"])
                .models[0]
                .thresholds[0]
            )
            expected = {name: count(getattr(row, name)) for name in ("tp", "fp", "fn", "tn")}
            expected |= {
                "flagged": percent(row.flagged_share),
                "precision": percent(row.precision),
                "recall": percent(row.recall),
            }
            assert {name: shown[name] for name in expected} == expected
            assert shown["net"] == count(7 * row.tp - 2 * (row.tp + row.fp))
            assert shown["sentence"].startswith("Of 1,000 rows")
            seen.add(shown["threshold"])
    assert len(seen) == 6


def test_the_page_is_complete_without_scripts(browser):
    evaluate(binary(), output="r.html")
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(address())
        assert not page.locator("#explorer").is_visible()
        assert page.get_by_role("group", name="Threshold table").locator("tbody tr").count() == 4


def test_a_table_downloads(page):
    row = evaluate(binary(), output="r.html").models[0].thresholds[0]
    page.goto(address())
    with page.expect_download() as download:
        page.get_by_label("CSV of Threshold table").click()
    assert (
        download.value.path().read_text("utf-8-sig").splitlines()[-1].endswith(f"{row.fn:.0f},{row.tn:.0f}")
    )


def test_print_hides_the_controls(page):
    evaluate(binary(), output="r.html")
    page.goto(address())
    assert page.locator("#explorer").is_visible()
    page.emulate_media(media="print")
    assert not any(page.locator(part).first.is_visible() for part in ("#explorer", "nav", ".download"))


def test_reference_tables_fold_on_screen_and_print_with_their_shading(page):
    evaluate(multiclass(), output="r.html")
    page.goto(address())
    table = page.get_by_role("group", name="Three ways to average", include_hidden=True)
    assert not table.is_visible()
    page.emulate_media(media="print")
    assert table.is_visible()
    assert (
        page.locator("td[style]").first.evaluate("cell => getComputedStyle(cell).printColorAdjust") == "exact"
    )
    page.emulate_media(media="screen")
    page.locator("summary", has_text="Three ways to average").click()
    assert table.is_visible()


@pytest.mark.parametrize("width", [1280, 375])
def test_bad_news_and_a_picture_need_little_scrolling(page, width):
    BUILDS["binary"]()
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(address())
    assert page.get_by_text("Did not pass").first.bounding_box()["y"] < 250
    assert page.locator("figure svg").first.bounding_box()["y"] < 700


def test_the_explorer_opens_on_the_better_model_and_keeps_a_typed_threshold(page):
    result = evaluate(binary(), score=["other", "p"], threshold=[0.5, 0.37], output="r.html")
    page.goto(address())
    assert page.locator("select").input_value() == "p"
    page.get_by_label("Threshold", exact=True).fill("0.37")
    for model in reversed(result.models):
        page.locator("select").select_option(model.name)
        assert page.locator("[data-shows=tp]").text_content() == count(model.thresholds[1].tp)
    page.get_by_label("Threshold", exact=True).fill("0.37000001")
    assert "nearest to 0.37000001" in page.locator(".slider").text_content()


def test_across_scales_the_explorer_keeps_the_share_flagged(page):
    evaluate(binary().assign(other=lambda table: 900 * table.other), score=["p", "other"], output="r.html")
    page.goto(address())
    shares = []
    for model in ("p", "other"):
        page.locator("select").select_option(model)
        shares.append(float(page.locator("[data-shows=flagged]").text_content().rstrip("%")))
    assert shares[1] == pytest.approx(shares[0], abs=1)


def test_the_explorer_agrees_with_its_controls_after_back(page):
    result = evaluate(binary(), score=["p", "other"], output="r.html")
    Path("next.html").write_text("<p>Next", encoding="utf-8")
    page.goto(address())
    page.locator("select").select_option("other")
    page.get_by_role("slider").press("PageDown")
    page.goto(Path("next.html").absolute().as_uri())
    page.go_back()
    curve = result.models[page.locator("select").evaluate("select => select.selectedIndex")].curve
    at = int(page.get_by_role("slider").input_value())
    assert page.locator("[data-shows=tp]").text_content() == count(curve.tp[at])


def test_under_the_policy_of_jenkins_the_charts_keep_their_colours(page):
    evaluate(binary(), output="r.html")
    with served(JENKINS_POLICY) as site:
        page.goto(f"{site}/r.html")
        looks = page.eval_on_selector_all(
            "figure g > path", "all => all.map(getComputedStyle).map(look => [look.fill, look.stroke])"
        )
        assert ["none", "rgb(0, 114, 178)"] in looks
        assert "rgb(0, 0, 0)" not in {fill for fill, _ in looks}
        assert page.get_by_role("group", name="This run").is_visible()
        assert not page.locator("#explorer").is_visible()


def test_the_explorer_has_the_recommended_thresholds_and_fine_arrows(page):
    target = evaluate(binary(), target="recall >= 0.7", output="r.html").models[0].targets[0]
    page.goto(address())
    page.locator("[name=typed]").fill(str(target.threshold))
    assert page.locator("[data-shows=nearest]").inner_text() == ""
    assert page.locator("[data-shows=recall]").inner_text() == f"{target.recall:.1%}"
    page.locator("[name=typed]").fill("0.3")
    page.locator("[name=typed]").press("ArrowUp")
    assert page.locator("[name=typed]").input_value() == "0.31"


def test_the_first_screen_takes_two_screens_of_a_phone(page):
    evaluate(config=ROOT / "examples/flights.toml", output="r.html")
    page.set_viewport_size({"width": 375, "height": 812})
    page.goto(address())
    assert page.locator("nav").bounding_box()["y"] < 2 * 812
