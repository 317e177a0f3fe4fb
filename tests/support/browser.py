"""A real Chromium: the system's, else the one that `playwright install chromium` fetched."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

PICTURE = 'img[src*="history.svg"]'


@contextmanager
def chromium(width=1440, height=1000):
    """A page in a fresh browser, which can reach this machine only."""
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium") or shutil.which("chromium-browser"),
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"],
        )
        try:
            yield browser.new_page(viewport={"width": width, "height": height}, timezone_id="UTC", locale="en-US")
        finally:
            browser.close()


def open_ui(page, link):
    """Follow a link into MLflow's UI, and close the assistant that it shows to a fresh browser."""
    page.goto(link, timeout=120_000)  # The UI is tens of megabytes of script.
    page.locator('[data-component-id="mlflow.assistant.chat_panel.close"]').click(timeout=120_000)
