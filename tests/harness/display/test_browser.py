"""The dashboard in Chromium and Firefox, opened from disk."""

import os
from dataclasses import replace

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.ui import Select, WebDriverWait

from tests.support.firefox import Firefox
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
    wrong(TONIGHT, benchmark="other", compiler_version="", flags=""),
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
    visit(browser, (tmp_path / "results" / "index.html").as_uri())
    yield browser
    assert browser.get_log("browser") == []


def visit(browser, address):
    browser.get("about:blank")
    browser.get(address)
    WebDriverWait(browser, 60).until(lambda _: one(browser, "#filters").is_displayed())


def one(within, selector):
    return within.find_element("css selector", selector)


def shown(within, selector):
    return [each.text for each in within.find_elements("css selector", selector) if each.is_displayed()]


def test_filters_narrow_the_speeds_the_matrix_and_the_alerts(page):
    assert shown(page, "output") == ["4 of 4 cells"]
    Select(one(page, "[name=toolchain]")).select_by_value("clang")
    assert shown(page, ".cell .figure b") == ["9,921"]
    assert shown(page, ".matrix th") == ["host\nclang", "plain"]
    assert shown(page, ".matrix tbody td") == ["bit-exact"]
    assert not any("other" in each for each in shown(page, ".alerts a, h2"))

    Select(one(page, "[name=toolchain]")).select_by_value("")
    one(page, "[name=words]").send_keys("COCO tuned", Keys.ENTER)
    assert shown(page, ".cell .name b") == ["tuned"]
    Select(one(page, "[name=benchmark]")).select_by_value("other")
    assert (shown(page, ".cell"), shown(page, "output")) == ([], ["0 of 4 cells"])


def test_the_checkbox_hides_quiet_cells(page):
    one(page, "[name=changed]").send_keys(Keys.SPACE)
    assert shown(page, "output") == ["3 of 4 cells"]
    assert "5,000" not in shown(page, ".cell .figure b")


def test_any_point_tells_its_commit_and_flags_by_keyboard_and_by_pointer(page):
    cell = one(page, "#benchmark-sum .cell")
    one(cell, "summary").send_keys(Keys.ENTER)
    one(cell, "input").send_keys(Keys.HOME, Keys.RIGHT)
    assert shown(cell, "dd") == [
        f"{CLANG[1].started_at[:10]} 03:15 UTC, {CLANG[1].run_id}",
        "bit-exact, measured, 9,990 steps/s (9,891 to 10,091)",
        CLANG[1].commit,
        "gcc 12.2.0",
        "clang -DN=<b>1",
    ]
    ActionChains(page).move_to_element(one(cell, ".chart")).perform()
    assert shown(cell, "[data-fact=commit]") == [CLANG[4].commit]


def test_an_alert_leads_to_its_history(page):
    page.find_element("partial link text", "sum/tuned").click()
    assert shown(page, "[data-fact=result]") == ["bit-exact, counted, 1,001 cycles"]


def test_it_fits_a_phone_and_follows_dark_mode(page):
    light = one(page, "body").value_of_css_property("background-color")
    phone = {"width": 320, "height": 740, "deviceScaleFactor": 1, "mobile": True}
    page.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    page.execute_cdp_cmd(
        "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": "dark"}]}
    )
    page.execute_script("for (const each of document.querySelectorAll('details')) each.open = true")
    width = page.execute_script("return document.documentElement.scrollWidth")
    captions = [each.size["height"] for each in page.find_elements("css selector", ".history figcaption")]
    dark = one(page, "body").value_of_css_property("background-color")
    page.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})
    page.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": []})
    assert width == 320
    assert 0 < max(captions) < 45  # two lines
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
    one(page, "#benchmark-sum summary").click()
    seen = [shown(page, each) for each in ("#filters", ".history figcaption span", "[data-fact=commit]")]
    page.execute_cdp_cmd("Emulation.setScriptExecutionDisabled", {"value": False})
    ends = [each.started_at[:10] for each in (CLANG[0], CLANG[-1])]
    assert seen == [[], [ends[0], "9 runs; higher is faster", ends[1]], [CLANG[-1].commit]]


@pytest.mark.parametrize(
    ("words", "count"),
    [("mismatch", 1), ("slower", 1), ("-O2", 2), (CLANG[0].commit[:10], 1), ("no such", 0)],
)
def test_the_word_filter_finds_states_flags_and_commits_and_stays_put(page, words, count):
    place = one(page, "#filters").location
    one(page, "[name=words]").send_keys(words)
    assert (shown(page, "output"), one(page, "#filters").location) == ([f"{count} of 4 cells"], place)


def test_the_address_keeps_the_view_through_a_later_run(page, tmp_path):
    Select(one(page, "[name=target]")).select_by_value("coco-sim")
    page.find_element("partial link text", "sum/tuned").click()
    report_on(tmp_path, [*ROWS, measured(TONIGHT, 1, benchmark="added")])
    visit(page, page.current_url)
    assert shown(page, "output") == ["1 of 5 cells"]
    assert shown(page, ".cell[open] .name b") == ["tuned"]


def test_a_link_reaches_a_cell_that_is_filtered_out_and_folded_away(page, tmp_path):
    report_on(tmp_path, ROWS, set_to_run=CLANG)
    visit(page, page.current_url)
    anchor = one(page, "#benchmark-sum .more .cell").get_attribute("id")
    visit(page, f"{page.current_url}?toolchain=clang#{anchor}")
    assert shown(page, f"#{anchor} [data-fact=run]")
    assert "toolchain=" not in page.current_url


def test_empty_fields_are_left_out(page):
    one(page, "#benchmark-other summary").click()
    assert shown(page, "#benchmark-other dt") == ["Run", "Result", "Commit", "Detail"]


def test_curves_and_compiler_bars_follow_the_filters(page, tmp_path):
    rows = [replace(each, params=f"width={width}") for width in (1, 2) for each in (ROWS[8], ROWS[11])]
    report_on(tmp_path, rows)
    visit(page, page.current_url)
    assert shown(page, ".legend li") == ["plain (clang)", "plain (gcc)"]
    assert shown(page, ".bar a") == [f"plain width={width}: gcc against clang" for width in (1, 2)]
    Select(one(page, "[name=toolchain]")).select_by_value("clang")
    assert (shown(page, ".legend li"), shown(page, ".bar")) == (["plain (clang)"], [])
    assert len(shown(page, ".frame path")) == 2


def test_it_works_in_firefox(tmp_path):
    report_on(tmp_path, ROWS)
    with Firefox(tmp_path / "profile") as firefox:
        firefox.visit((tmp_path / "results" / "index.html").as_uri() + "?words=clang")
        seen = firefox.evaluate("""
            const one = (selector) => document.querySelector(selector);
            while (one("#filters").hidden) await new Promise((done) => setTimeout(done, 20));
            const cell = one(".cell:not([hidden])"), slider = cell.querySelector("input");
            cell.querySelector("summary").click();
            slider.value = 1;
            slider.dispatchEvent(new Event("input"));
            return [
                one("output").value,
                cell.querySelector("[data-fact=commit]").innerText,
                location.search + location.hash === "?words=clang#" + cell.id,
                cell.querySelector(".chart").getBoundingClientRect().height > 100,
            ];
        """)
    assert seen == ["1 of 4 cells", CLANG[1].commit, True, True]
