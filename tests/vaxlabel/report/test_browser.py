"""Both pages in Chromium, made by the real commands."""

import http.client
import json
import os
import re
import shutil
from contextlib import closing
from datetime import timedelta
from urllib.parse import urlsplit
from xml.etree import ElementTree

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.made_up_results import MONDAY, as_lines, result, stream
from tests.support.processes import PATIENCE_S, eventually, in_background, vaxlabel

MARKUP = '</script><img src=x onerror="window.ran=1"><b>bold</b> {{7*7}} <!--'
JAPANESE = "ワクチンの副反応が怖い"
HOSTILE = [
    result(MARKUP, ["pharma"], id="a", meta={"region": MARKUP}),
    result(JAPANESE, ["religious"], id="b", lang="ja", model=MARKUP),
]
QUIET = "--disable-gpu --disable-quic --no-first-run --disable-background-networking"
QUIET += " --disable-component-update --disable-sync"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("there is no Chromium on PATH")
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET.split())


@pytest.fixture
def page(browser):
    """Fails on any script error, any refusal by the security policy, and any request to another place."""
    faults = []
    # Far from UTC, where a date that went through local time would show as the day before.
    with browser.new_context(timezone_id="America/Los_Angeles") as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE_S * 1000)
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        local = ("file:", "blob:", "data:", "http://127.0.0.1:")
        page.on("request", lambda request: request.url.startswith(local) or faults.append(request.url))
        yield page
    assert not faults


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    (folder / "results.jsonl").write_bytes(as_lines(stream(6) + stream(14)[180:] + HOSTILE))
    totals = (f"Utopia,{MONDAY + timedelta(days=day)},{100 * day + day**3 % 70}\n" for day in range(14))
    (folder / "owid.csv").write_text("location,date,total_vaccinations\n" + "".join(totals))
    options = ["--vaccinations", "owid.csv", "--by", "region", "--title", MARKUP]
    options += ["--compare", "moderna", "PFIZER", "--keyword", MARKUP, "--keyword", "ワクチン"]
    vaxlabel("report", "results.jsonl", "-o", "report.html", *options, cwd=folder)
    return (folder / "report.html").as_uri()


def assert_markup_is_text(page):
    expect(page.locator("blockquote", has_text="bold")).to_have_text(MARKUP)
    expect(page.locator("blockquote", has_text=JAPANESE)).to_be_visible()
    assert page.locator("img, b").count() == 0
    assert page.evaluate("window.ran") is None


def saved(page, name):
    with page.expect_download() as download:
        page.get_by_label(name).click()
    return download.value.path().read_bytes()


def test_the_report_draws_every_chart_and_saves_them(page, report):
    page.goto(report)
    for fold in page.locator("summary").all():
        fold.click()
    expect(page.locator(".chart:not(.drawn)")).to_have_count(0)
    assert_markup_is_text(page)
    assert page.title() == MARKUP
    for chart in page.locator(".chart").all():
        assert chart.locator(".role-mark > *").count() > 0
        assert "NaN" not in chart.locator("svg").inner_html()

    stance = page.locator('[data-name="stance-over-time"]')
    assert stance.locator(".role-axis-label text").first.text_content() == "1 Mar"
    assert (
        stance.locator(".mark-line path").first.get_attribute("d").count("M") == 2
    )  # either side of the gap
    fitted = page.locator('[data-name="daily-sums-of-emotions-against-vaccinations"] .mark-line path')
    assert fitted.count() == 16

    assert saved(page, "Save “Concerns” as CSV").decode("utf-8-sig").startswith("label,posts,out_of,share,")
    assert saved(page, "Save “Stance over time” as PNG").startswith(b"\x89PNG")
    drawing = ElementTree.fromstring(saved(page, "overall and by keyword” as SVG"))
    assert "ワクチン" in drawing.itertext()


def test_the_report_fits_a_phone(page, report):
    page.set_viewport_size({"width": 360, "height": 700})
    page.goto(report)
    page.evaluate("drawCharts()")
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    for drawing in page.locator(".drawing svg").all():
        assert float(drawing.get_attribute("width")) < 360  # or it would be shrunk, and its labels with it


def test_the_report_reads_without_scripts(browser, report):
    with browser.new_context(java_script_enabled=False) as context:
        page = context.new_page()
        page.goto(report)
        assert "were labelled hesitant" in page.inner_text("#findings")
        assert page.locator("table:visible").count() > 5


def test_the_dashboard_follows_filters_and_tries_a_post(page, streams, redis_url, tiny_models, tmp_path):
    def arrive(results):
        streams.redis.xadd(
            streams.keys.labels, {"source": f"{len(results)}-0", "results": json.dumps(results)}
        )

    log, environment = tmp_path / "log", os.environ | {"VAXLABEL_REDIS_URL": redis_url}
    command = ["dashboard", "--port", 0, "--by", "region", "--keep", 100, *tiny_models]
    with in_background("vaxlabel", *command, log=log, env=environment) as process:
        url = eventually(lambda: re.search(r"http://127\.0\.0\.1:\d+/", log.read_text()), process)[0]
        page.goto(url)
        expect(page.locator("#findings").first).to_contain_text("no original posts")

        streams.redis.xadd(streams.keys.tweets, {"text": "Waiting"})
        arrive(stream(2) + HOSTILE)
        expect(page.locator(".scope").first).to_contain_text("42 original posts")
        expect(page.locator('[data-status="backlog_posts"]')).to_have_text("1")
        assert_markup_is_text(page)

        page.get_by_label("region").first.select_option(MARKUP)
        expect(page.locator(".scope").first).to_contain_text("1 original post,")
        page.get_by_label("region").first.select_option("")
        page.get_by_label("Containing").fill("副反応")
        expect(page.locator(".scope").first).to_contain_text("Only posts containing “副反応”.")
        page.get_by_label("Containing").fill("")

        arrive(stream(8)[40:])
        expect(page.locator("#problem")).to_contain_text("the latest 100 of 162 results")
        expect(page.locator(".scope").first).to_contain_text("100 original posts, 4 Mar to 8 Mar 2021")

        page.get_by_label("Try a post").fill("I will not take this vaccine, because it was rushed.")
        page.get_by_text("Label it").click()
        expect(page.locator("#answer")).to_contain_text("Stance: ")
        assert streams.redis.xlen(streams.keys.tweets) == 1

        for headers, status in [({"Host": "other.example"}, 400), ({"Sec-Fetch-Site": "cross-site"}, 403)]:
            with closing(http.client.HTTPConnection(urlsplit(url).netloc)) as connection:
                connection.request("GET", "/view", headers=headers)
                assert connection.getresponse().status == status
        page.goto("about:blank")
