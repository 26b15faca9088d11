"""Open a local HTML file in headless Chromium."""

import shutil
from contextlib import contextmanager

from helpers import require
from playwright.sync_api import sync_playwright


@contextmanager
def open_page(path):
    """Yield the page at `path`. A console error or a network request fails the test."""
    executable = shutil.which("chromium") or shutil.which("google-chrome")
    require(executable, "Chromium")
    errors = []

    def record_console_error(message):
        if message.type == "error":
            errors.append(message.text)

    def record_external_request(request):
        if not request.url.startswith(("data:", path.as_uri())):
            errors.append(request.url)

    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=executable) as browser,
    ):
        page = browser.new_page(offline=True, viewport={"width": 1200, "height": 800})
        page.on("pageerror", errors.append)
        page.on("console", record_console_error)
        page.on("request", record_external_request)
        page.goto(path.as_uri())
        yield page
        assert not errors
