"""The report in a real browser, with a case whose name is hostile."""

import os
import shutil
from urllib.parse import unquote, urlparse

import pytest

from optatlas.pipeline.layout import WORKFLOW

webdriver = pytest.importorskip("selenium.webdriver")
pytestmark = pytest.mark.xdist_group("browser")

NAME = "=<b>{a} $x$ 'q' \"é\" #1 100%"
FLAGS = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-sync"]
FLAGS += ["disable-background-networking", "disable-component-update", "disable-dev-shm-usage"]


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in FLAGS + (["no-sandbox"] if os.geteuid() == 0 else []):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost")
    service = webdriver.ChromeService(shutil.which("chromedriver"))
    with webdriver.Chrome(options, service) as chrome:
        yield chrome


@pytest.fixture(scope="module")
def folder(optatlas, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    shutil.copy(WORKFLOW / "config/examples/auctions/bids.txt", folder / f"{NAME}.txt")
    optatlas(folder, "run", "auctions", f"--input={NAME}.txt", "--set", "method=grand_bundle")
    return folder


def check_page(browser):
    script = "const e = document.documentElement; return e.scrollWidth - e.clientWidth"
    assert browser.execute_script(script) <= 0
    widths = browser.execute_script("return [...document.images].map(i => i.naturalWidth)")
    assert min(widths) > 0
    assert NAME in browser.find_element("tag name", "main").text
    assert browser.find_elements("tag name", "b") == []
    for element in browser.find_elements("css selector", "a[href], img[src]"):
        address = urlparse(element.get_property("href") or element.get_property("src"))
        assert address.scheme == "file"
        assert os.path.exists(unquote(address.path))


@pytest.mark.parametrize("width", [1400, 360])
def test_pages_fit_and_their_pictures_and_links_work(browser, folder, width):
    metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    browser.get((folder / "results/report.html").as_uri())
    check_page(browser)
    browser.find_element("css selector", ".card h3 a").click()
    check_page(browser)
    assert browser.find_element("link text", "menu.json").is_displayed()
    assert not browser.find_element("css selector", ".outdated").is_displayed()


def test_a_cut_off_input_keeps_the_result_and_marks_both_pages(browser, folder, optatlas, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    menu = tmp_path / "results/cases/auctions" / NAME / "menu.json"
    before = menu.read_bytes()
    (tmp_path / "cut.txt").write_text("goods 2\nbids 2\n0 5 1 #\n1 7 0")
    line = optatlas(tmp_path, "run", "auctions", "--input", "cut.txt", f"--name={NAME}", fails=True)
    assert line.endswith("cut.txt: line 4: this bid has no closing #; is the file cut off?")
    assert menu.read_bytes() == before

    browser.get((tmp_path / "results/report.html").as_uri())
    assert "no closing #" in browser.find_element("css selector", ".failed").text
    check_page(browser)
    browser.find_element("css selector", ".card h3 a").click()
    assert browser.find_element("css selector", ".outdated").is_displayed()


def test_the_first_screen_shows_every_study(browser, folder, tmp_path):
    from optatlas.core.files import read_json, write_json
    from optatlas.pipeline import status
    from optatlas.pipeline.config import load_config
    from optatlas.pipeline.plan import Plan
    from optatlas.pipeline.study import load_study, study_names

    stored = read_json(folder / "results/cases/auctions" / NAME / "summary.json")
    stored |= {"outcome": "no clear difference", "baseline_label": "A baseline of some length"}
    verdicts = ["inconclusive", "holds", "does not hold"] * 4
    claims = [
        {"id": f"c{i}", "statement": f"<{i}>", "verdict": v, "source": "paper"}
        for i, v in enumerate(verdicts)
    ]
    claims.append(claims[1] | {"source": "ours"})
    stored.pop("best", None)  # as an earlier release stored it
    for study in map(load_study, study_names()):
        result = tmp_path / "results/benchmarks/quick" / study.name
        write_json(result / "summary.json", stored | {"title": study.title})
        write_json(result / "claims.json", {"claims": claims})
    status.refresh(tmp_path, Plan(load_config({"benchmarks": []}), cache=None), ended=True)

    metrics = {"width": 1366, "height": 650, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    browser.get((tmp_path / "results/report.html").as_uri())
    rows = browser.find_elements("css selector", ".overview tbody tr")
    assert len(rows) == len(study_names())
    assert rows[-1].rect["y"] + rows[-1].rect["height"] <= metrics["height"]
    assert "but not clearly ahead of A baseline of some length" in rows[0].text
    marks = rows[0].find_elements("css selector", ".mark")
    assert "".join(mark.text for mark in marks) == "✓" * 4 + "✗" * 4 + "?" * 4
    assert marks[0].get_attribute("title") == "<1> (holds)"
