"""The HTML report in a real browser."""

import os
import shutil

import pytest

from kss.experiments.compare.run import compare
from kss.report.comparison import explorer
from kss.report.comparison.fill import fill_page
from kss.report.comparison.replay import replay_page
from kss.report.html import render_html

AWKWARD = "</script><img src=x onerror=alert(1)><b>&amp;"
NODES = "node,gpus,cpus,memory_gib,hourly_cost\nonly,2,8,8,20\n"
# Under fifo: first 0 to 1 h, second 1 to 3 h, the share 3 to 4 h. Under priority the share overtakes second.
JOBS = f"""job,submit_time,duration,gpus,priority,tenant
first,0,1h,2,0,team
second,10m,2h,2,0,team
{AWKWARD},20m,1h,0.5,9,{AWKWARD}
huge,0,1h,4,0,team
"""


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if program is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs Chromium or Chrome on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("input")
    (folder / "nodes.csv").write_text(NODES)
    (folder / "jobs.csv").write_text(JOBS)
    return folder


@pytest.fixture(scope="module")
def replayed(folder, tmp_path_factory):
    return compare(folder, policies=["fifo", "priority"], out=tmp_path_factory.mktemp("out"))


@pytest.fixture
def visit(browser, tmp_path):
    """Open a page offline. The test then fails on any console message, dialog or further request."""
    path, trouble = tmp_path / "report.html", []
    tab = browser.new_page(offline=True)
    tab.set_default_timeout(120_000)
    tab.on("console", lambda message: trouble.append(message.text))
    tab.on("pageerror", lambda error: trouble.append(str(error)))
    tab.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    tab.on("request", lambda request: request.url == path.as_uri() or trouble.append(request.url))

    def open_page(page):
        path.write_text(render_html(page), encoding="utf-8")
        tab.goto(path.as_uri())
        return tab

    yield open_page
    tab.close()
    assert trouble == []


def captions(tab):
    return tab.locator("#heat-maps figcaption").all_inner_texts()


def test_charts_tables_and_awkward_names(visit, replayed):
    tab = visit(replay_page(replayed))
    assert tab.locator(".chart .cartesianlayer").count() == 6
    assert tab.locator("[data-chart=utilization] .scatterlayer .trace").count() == 2
    assert AWKWARD in tab.locator("[data-chart=wait_by_tenant] .xtick").all_text_contents()
    assert tab.locator("main img, main b").count() == 0

    table = tab.locator("table").first
    table.get_by_role("button", name="Mean wait").click()
    assert table.locator("td:first-child").all_inner_texts() == ["priority", "fifo"]


def test_the_slider_moves_the_heat_map(visit, replayed):
    tab = visit(replay_page(replayed))
    canvas = tab.locator("#heat-maps canvas").last
    tab.locator("#heat-slider").fill("50")
    assert tab.inner_text("#heat-moment") == "0.50 hours"
    assert captions(tab) == ["100.0% allocated · 0 idle · 3 pods pending"] * 2
    before = canvas.evaluate("canvas => canvas.toDataURL()")

    tab.locator("#heat-slider").fill("150")
    assert captions(tab) == ["100.0% allocated · 0 idle · 2 pods pending", "25.0% allocated · 1 idle · 2 pods pending"]
    assert canvas.evaluate("canvas => canvas.toDataURL()") != before

    canvas.hover(position={"x": 120, "y": 10})
    assert f"{AWKWARD}: 50%" in tab.inner_text("#heat-tip")
    canvas.click(position={"x": 120, "y": 10})
    assert tab.locator("#search-results h3").all_inner_texts() == [AWKWARD]


def test_the_search_gives_each_policys_reasons(visit, replayed):
    tab = visit(replay_page(replayed))
    tab.fill("#search-box", "SECO")
    fifo, priority = (row.locator("td").all_inner_texts() for row in tab.locator("#search-results tbody tr").all())
    assert (fifo[:4], priority[3]) == (["fifo", "only", "#0, #1", "50.0 min"], "1.8 h")
    assert "needs 2 GPUs on one node; the most free on any is 0" in fifo[4]

    tab.fill("#search-box", "huge")
    assert "Not placed: needs 4 GPUs" in tab.inner_text("#search-results")
    tab.fill("#search-box", "nothing like it")
    assert tab.inner_text("#search-count").startswith("0 found")


def test_a_fill_slides_over_the_pods_tried(visit, folder, tmp_path):
    tab = visit(fill_page(compare(folder, policies=["best-fit"], mode="fill", out=tmp_path)))
    # The urgent share is tried first, and leaves no node with two idle GPUs.
    assert (tab.inner_text("#heat-moment"), captions(tab)) == (
        "4 pods tried",
        ["25.0% allocated · 1 idle · 3 pods pending"],
    )
    tab.locator("#heat-slider").fill("0")
    assert captions(tab) == ["0.0% allocated · 2 idle · 0 pods pending"]


def test_a_large_run_is_thinned_and_says_so(replayed, monkeypatch):
    monkeypatch.setattr(explorer, "_MOST_OUTCOMES", 4)
    search = next(section for section in replay_page(replayed).sections if section.title == "Find a pod").blocks[0].data
    assert [pod[0] for pod in search["pods"]] == ["huge", AWKWARD]
    assert search["scope"].startswith("Of 4 pods, the 2 that fared worst")
