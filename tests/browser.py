"""Headless Chromium, on local files only."""

import contextlib
import shutil

import pytest

FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
).split()


@contextlib.contextmanager
def launched(profile):
    """Yields a browser that keeps its data in the empty folder `profile`."""
    api = pytest.importorskip("playwright.sync_api", reason="driving a browser needs playwright")
    if (program := shutil.which("chromium")) is None:
        pytest.skip("there is no chromium on the PATH")
    with api.sync_playwright() as driver:
        options = {"executable_path": program, "args": FLAGS, "offline": True}
        with driver.chromium.launch_persistent_context(profile, **options) as context:
            yield context


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    with launched(tmp_path_factory.mktemp("profile")) as context:
        yield context


@contextlib.contextmanager
def opened(context, path, width=1200, height=900):
    """Yields the page. It must log nothing, fetch nothing, open no dialog and fit the window."""
    faults, url = [], path.absolute().as_uri()
    with context.new_page() as page:
        page.on("console", lambda message: faults.append(message.text))
        page.on("pageerror", lambda error: faults.append(error))
        page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda r: r.url.startswith((url, "data:")) or faults.append(r.url))
        page.set_viewport_size({"width": width, "height": height})
        page.goto(url)
        if page.locator("#play").count():
            page.wait_for_selector("body.ready")
        yield page
        assert page.evaluate("document.documentElement.scrollWidth") <= width
    assert not faults, faults
