"""Makes the README's picture from the demo's report: `make demo`, then `python docs/picture.py`."""

import shutil
import sys
from pathlib import Path

from playwright.sync_api import sync_playwright

REPORT = Path(sys.argv[1] if sys.argv[1:] else "demo-report.html")
# The findings, the first row of concerns over time, and the first row of quotations.
EXCERPT = """
    nav, footer, h2, .save, details, section > p, figure .note { display: none !important }
    article:nth-child(n + 3) { display: none }
    section:not(#findings, #week-by-week, #in-their-own-words) { display: none }
    figure:not([data-name="concerns-over-time"]) { display: none }
    .drawing { height: 160px; overflow: hidden }
    blockquote:nth-of-type(n + 3) { display: none }
"""

with sync_playwright() as playwright:
    quiet = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=quiet)
    page = browser.new_page(viewport={"width": 1040, "height": 600})
    page.goto(REPORT.resolve().as_uri())
    page.evaluate("drawCharts()")
    page.add_style_tag(content=EXCERPT)
    page.screenshot(path=Path(__file__).with_name("report.png"), full_page=True)
