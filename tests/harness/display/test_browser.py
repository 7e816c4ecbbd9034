"""The dashboard in Chromium, opened from disk."""

import os

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from tests.support.histories import counted, measured
from tests.support.reports import TONIGHT, nights, report_on, wrong
from tests.support.tools import need

pytestmark = pytest.mark.browser

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --disable-dev-shm-usage --window-size=1280,900"
)
CLANG = [
    measured(night, 0.1 + number / 1e4, toolchain="clang", flags=f"clang -DN=<b>{number}")
    for number, night in enumerate(nights(9))
]
ROWS = [
    *CLANG,
    *(measured(night, 0.2) for night in nights(3)),
    *(counted(night, 1000 + (night == TONIGHT), variant="tuned") for night in nights(4)),
    wrong(TONIGHT, benchmark="other"),
]


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    options = webdriver.ChromeOptions()
    options.binary_location = need("chromium")
    profile = f"--user-data-dir={tmp_path_factory.mktemp('profile')}"
    for flag in (*FLAGS.split(), profile, *["--no-sandbox"] * (os.geteuid() == 0)):
        options.add_argument(flag)
    with webdriver.Chrome(options, webdriver.ChromeService(need("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def page(browser, tmp_path):
    report_on(tmp_path, ROWS)
    browser.get((tmp_path / "results" / "index.html").as_uri())
    WebDriverWait(browser, 60).until(lambda _: one(browser, "#filters").is_displayed())
    yield browser
    assert browser.get_log("browser") == []


def one(within, selector):
    return within.find_element("css selector", selector)


def shown(within, selector):
    return [each.text for each in within.find_elements("css selector", selector) if each.is_displayed()]


def test_filters_narrow_the_speeds_the_matrix_and_the_news(page):
    assert shown(page, "output") == ["4 of 4 cells"]
    Select(one(page, "[name=toolchain]")).select_by_value("clang")
    assert shown(page, ".cell .figure b") == ["9,921"]
    assert shown(page, ".matrix th") == ["host\nclang", "plain"]
    assert shown(page, ".matrix tbody td") == ["bit-exact"]
    assert not any("other" in each for each in shown(page, ".news a, h2"))

    Select(one(page, "[name=toolchain]")).select_by_value("")
    one(page, "[name=words]").send_keys("COCO tuned", Keys.ENTER)
    assert shown(page, ".cell .name b") == ["tuned"]
    Select(one(page, "[name=benchmark]")).select_by_value("other")
    assert (shown(page, ".cell"), shown(page, "output")) == ([], ["0 of 4 cells"])


def test_the_news_filter_hides_quiet_cells(page):
    one(page, "[name=news]").send_keys(Keys.SPACE)
    assert shown(page, "output") == ["3 of 4 cells"]
    assert "5,000" not in shown(page, ".cell .figure b")


def test_any_point_tells_its_commit_and_flags_by_keyboard_and_by_pointer(page):
    cell = one(page, "#benchmark-2 .cell")
    one(cell, "summary").send_keys(Keys.ENTER)
    one(cell, "input").send_keys(Keys.HOME, Keys.RIGHT)
    assert shown(cell, "dd") == [
        f"{CLANG[1].started_at[:10]} 03:15 UTC, {CLANG[1].run_id}",
        "ok, measured, 9,990 steps/s (9,891 to 10,091)",
        CLANG[1].commit,
        "gcc 12.2.0",
        "clang -DN=<b>1",
    ]
    ActionChains(page).move_to_element(one(cell, ".chart")).perform()
    assert shown(cell, "[data-fact=commit]") == [CLANG[4].commit]


def test_news_leads_to_its_history(page):
    page.find_element("partial link text", "sum/tuned").click()
    assert shown(page, "[data-fact=result]") == ["ok, counted, 1,001 cycles"]


def test_it_fits_a_phone_and_follows_dark_mode(page):
    light = one(page, "body").value_of_css_property("background-color")
    phone = {"width": 360, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    page.execute_cdp_cmd(
        "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    )
    width = page.execute_script("return document.documentElement.scrollWidth")
    dark = one(page, "body").value_of_css_property("background-color")
    page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})
    assert width == 360
    assert dark != light


def test_an_old_page_says_so(page, tmp_path):
    assert not shown(page, "#old")
    file = tmp_path / "results" / "index.html"
    file.write_bytes(file.read_bytes().replace(b'data-made="2', b'data-made="1'))
    page.refresh()
    assert "knows nothing later" in WebDriverWait(page, 60).until(lambda _: shown(page, "#old"))[0]


def test_without_scripts_a_line_still_opens_on_its_history(page):
    page.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": True})
    page.refresh()
    one(page, "#benchmark-2 summary").click()
    seen = [shown(page, each) for each in ("#filters", ".history figcaption span", "[data-fact=commit]")]
    page.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
    ends = [each.started_at[:10] for each in (CLANG[0], CLANG[-1])]
    assert seen == [[], [ends[0], "9 runs; higher is faster", ends[1]], [CLANG[-1].commit]]
