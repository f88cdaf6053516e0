"""Headless browsers, for the tests and the benchmark."""

import shutil
from contextlib import contextmanager

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# The driver already turns off updates and telemetry. With no name lookups and no proxy, only 127.0.0.1 is left.
_QUIET_FIREFOX = {
    "network.dns.disabled": True,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
}
LAPTOP = {"width": 1366, "height": 768}


def find_chromium():
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=_QUIET)
        try:
            yield browser
        finally:
            browser.close()


def find_firefox():
    """The browser and its driver, or None. Both are named to Selenium, which would otherwise download its own."""
    paths = shutil.which("firefox-esr") or shutil.which("firefox"), shutil.which("geckodriver")
    return paths if all(paths) else None


@contextmanager
def firefox():
    from selenium import webdriver

    options = webdriver.FirefoxOptions()
    options.binary_location, driver = find_firefox()
    options.add_argument("--headless")
    for name, value in _QUIET_FIREFOX.items():
        options.set_preference(name, value)
    with webdriver.Firefox(options, webdriver.FirefoxService(driver)) as browser:
        browser.set_window_size(LAPTOP["width"], LAPTOP["height"])
        yield browser
