"""Headless Chromium on local files. `browser.py PAGE CELL PICTURE` shows that cell's lost register."""

import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By

FLAGS = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
         "--disable-component-update", "--disable-sync", "--disable-dev-shm-usage", "--hide-scrollbars"]


@contextlib.contextmanager
def chromium():
    program, driver = shutil.which("chromium"), shutil.which("chromedriver")
    assert program and driver, "chromium and chromedriver are not both on PATH; run 'make setup DEVELOPER=1'"
    options = webdriver.ChromeOptions()
    options.binary_location = program
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile:
        # Chromium's sandbox does not start as root.
        for flag in [*FLAGS, f"--user-data-dir={profile}", *(["--no-sandbox"] if os.geteuid() == 0 else [])]:
            options.add_argument(flag)
        with webdriver.Chrome(service=Service(driver), options=options) as browser:
            yield browser


def take_picture(page, cell, picture):
    with chromium() as browser:
        browser.get(Path(page).resolve().as_uri())
        browser.set_window_size(1120, 1000)
        browser.find_element(By.CSS_SELECTOR, f"a[href='#{cell}']").click()
        finding = next(each for each in browser.find_elements(By.CSS_SELECTOR, ":target .finding") if "lost-register" in each.text)
        finding.find_element(By.TAG_NAME, "summary").click()
        browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", {
            "width": 1120, "height": int(finding.rect["y"] + finding.rect["height"]) + 6, "deviceScaleFactor": 1, "mobile": False})
        browser.execute_script("scrollTo(0, 0)")
        browser.save_screenshot(picture)


if __name__ == "__main__":
    take_picture(*sys.argv[1:])
