"""Reports in headless Chromium. They skip where there is none, but never in CI."""

import os
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

import squarely as sq
from tests.reference import DATA

CARS, MTCARS = (pd.read_csv(DATA / "r" / f"{name}.csv") for name in ("cars", "mtcars"))
QUIET = ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
QUIET += ["--disable-background-networking", "--disable-component-update"]
SCRIPT, IMAGE = "</svg></script><script>alert(1)</script>", "\"'><img src=x onerror=alert(2)>"
LEVELS = ["$x$", "[bold]{{7*7}}", "\x1b[31m" + "long" * 30]
HOSTILE = {SCRIPT: MTCARS.mpg, IMAGE: MTCARS.wt, "<g>": (LEVELS * 11)[:32]}
LINE = f"`{SCRIPT}` ~ `{IMAGE}`"


@pytest.fixture(scope="module")
def browser():
    found = shutil.which("chromium") or shutil.which("google-chrome")
    if not found and not os.environ.get("CI"):
        pytest.skip("Chromium is not installed")
    assert found, "CI must have Chromium"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=found, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a result's report, and afterwards checks that it stayed quiet and asked for nothing."""
    page, path, events = browser.new_page(offline=True), tmp_path / "report.html", []
    for kind in ("console", "pageerror", "dialog"):
        page.on(kind, lambda event: events.append(event))
    page.on("request", lambda request: events.append(request.url))

    def open_report(result, data, **options):
        result.report(path, data, **options)
        page.goto(path.as_uri())
        return page

    yield open_report
    page.close()
    assert events == [path.as_uri()]


@pytest.mark.parametrize(
    "fit",
    [
        lambda: sq.fit(f"{LINE} + `<g>`", HOSTILE, cv=3),
        lambda: sq.lasso(f"{LINE} + `<g>`", HOSTILE),
        lambda: sq.descend(LINE, HOSTILE, learning_rate=0.3),
        lambda: sq.fit_groups(LINE, HOSTILE, by="<g>"),
    ],
    ids=["fit", "lasso", "descent", "groups"],
)
def test_names_stay_text_and_the_page_fits_a_phone(opened, fit):
    page = opened(result := fit(), HOSTILE)
    assert page.inner_text("h1") == page.title()
    assert page.title().removesuffix(" and <g>") == f"Predicting {SCRIPT} from {IMAGE}"
    assert page.locator("img, [onerror]").count() == 0 and "\x1b" not in page.content()
    assert page.locator("script").count() == hasattr(result, "history")
    assert IMAGE in page.locator("svg text").all_text_contents()
    page.set_viewport_size({"width": 360, "height": 740})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    heights = "labels => labels.map(label => label.getBoundingClientRect().height)"
    assert min(page.locator("svg:visible text").evaluate_all(heights)) >= 9


def test_it_prints_with_typeset_formulas(opened):
    page = opened(sq.fit("dist ~ speed", CARS), CARS, lang="zh")
    above, below = (each.bounding_box() for each in page.locator("mfrac > *").all()[:2])
    assert above["y"] + above["height"] <= below["y"]
    assert 2 <= len(re.findall(rb"/Type /Page\b", page.pdf(format="A4"))) <= 9


def test_the_slider_moves_the_line_to_each_step(opened):
    page = opened(sq.descend("dist ~ speed", CARS, learning_rate=0.2), CARS)
    chart = page.locator('svg[aria-label="The line through the points"]')
    # The data's own points tell where on the screen any value is.
    places = "dots => dots.map(dot => [dot.x.baseVal.value, dot.y.baseVal.value])"
    dots = np.array(chart.locator("use").evaluate_all(places))
    to_x, to_y = (np.polyfit(dots[:, at], CARS.iloc[:, at], 1) for at in (0, 1))
    markers = set()
    for step in (0, 1, 3):
        page.get_by_role("slider").fill(str(step))
        drawn = chart.locator("[data-frames] path").get_attribute("d")
        xs, ys = np.array(re.findall(r"(-?[\d.]+) (-?[\d.]+)", drawn), float).T
        slope = 3.93241 * (1 - 0.6**step)  # each step goes 40% of the way that is left
        expected = CARS.dist.mean() + slope * (np.polyval(to_x, xs) - CARS.speed.mean())
        np.testing.assert_allclose(np.polyval(to_y, ys), expected, atol=0.1)
        assert page.inner_text("output").startswith(f"Step {step} of")
        markers.add(page.locator("[data-frames] use").first.get_attribute("x"))
    assert len(markers) == 3


def test_play_runs_from_the_start_to_the_end_and_can_pause(opened):
    page = opened(sq.descend("dist ~ speed", CARS, learning_rate=0.2), CARS)
    slider, button = page.get_by_role("slider"), page.get_by_role("button")
    last = slider.input_value()
    page.clock.install(time=0)
    page.clock.pause_at(3600)
    button.click()
    expect(slider).to_have_value("0")
    page.clock.run_for(1000)
    button.click()
    paused = slider.input_value()
    page.clock.run_for(1000)
    assert 0 < int(paused) == int(slider.input_value()) < int(last)
    button.click()
    expect(button).to_have_text("Pause")
    page.clock.run_for(8000)
    assert (slider.input_value(), button.inner_text()) == (last, "Play")
