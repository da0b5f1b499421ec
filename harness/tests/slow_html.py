"""The HTML report in a real browser: `make check-html`."""

import json
import shutil

import pytest
from browser import chromium
from selenium.webdriver.common.by import By
from support import CORPUS, check, compile_guest, framecheck, run, samples, wrong_adapter

RECORDINGS = [CORPUS / arch / "preserved-static.fcr" for arch in ("s390x", "x86_64")]
MARKUP = "<img src=x onerror=document.title='run'>&amp;\"'"


@pytest.fixture(scope="module", name="browser")
def browser_fixture():
    with chromium() as browser:
        yield browser


def load(browser, folder, *command):
    page = folder / "report.html"
    page.write_text(framecheck(*command, "--format=html", status=1).stdout)
    browser.get(page.as_uri())
    return page


def shown(scope, selector):
    """Selenium's own is_displayed() sees into a closed <details>."""
    return [element for element in scope.find_elements(By.CSS_SELECTOR, selector)
            if element.parent.execute_script("return arguments[0].checkVisibility()", element)]


def open_finding(browser, cell):
    browser.find_element(By.CSS_SELECTOR, f"a[href='#{cell}']").click()
    finding = shown(browser, ".finding")[0]
    assert not shown(finding, ".frames")
    finding.find_element(By.TAG_NAME, "summary").click()
    return finding


def test_a_cell_opens_its_findings_and_a_finding_its_frames(browser, tmp_path):
    arguments = ["--unwinder=reference", "--unwinder", wrong_adapter("pc"), *RECORDINGS]
    load(browser, tmp_path, "check", *arguments)
    assert [cell.text for cell in shown(browser, "#matrix thead th")] == ["Unwinder", "s390x", "x86_64"]
    assert not shown(browser, ".cell")
    finding = open_finding(browser, "u1-x86_64")
    assert len(shown(browser, ".cell")) == 1 and "NEW wrong-frame rip" in finding.text

    example = next(row for row in check(*arguments, status=1)["findings"] if row["arch"] == "x86_64")
    truth = samples(RECORDINGS[1], "--sample", example["sample"])[0]["frames"]
    rows = [[cell.text for cell in shown(row, "td")] for row in shown(finding, ".frames tr")[1:]]
    assert [row[2] for row in rows] == [frame["pc"] for frame in truth]
    assert [mark.text for mark in shown(finding, "mark")] == [f"≠ {int(truth[-1]['pc'], 16) - 1:#x}"]

    browser.find_element(By.CSS_SELECTOR, "a[href='#u0-s390x']").click()
    assert "No findings." in shown(browser, ".cell")[0].text and not shown(browser, ".finding")


def test_a_finding_of_the_malformed_suite_opens_its_frames_too(browser, tmp_path):
    load(browser, tmp_path, "check", "--case=no-register", "--unwinder=elfutils", RECORDINGS[1])
    text = open_finding(browser, "u0-x86_64").text
    assert "Case no-register" in text and "reported pc" in text and "\n=> #" in text


def test_it_reads_without_colour_and_loads_nothing(browser, tmp_path):
    load(browser, tmp_path, "check", "--unwinder=reference", "--unwinder", wrong_adapter("crashes"), *RECORDINGS)
    cells = shown(browser, "#matrix td")
    assert [cell.text[0] for cell in cells] == ["✓", "✓", "✗", "✗"]
    assert len({cell.value_of_css_property("background-color") for cell in cells}) == 2
    assert browser.execute_script("return performance.getEntriesByType('resource').length + document.scripts.length") == 0
    assert "killed by SIGSEGV" in open_finding(browser, "u1-s390x").text


def test_symbols_and_paths_stay_text(browser, tmp_path):
    guest = compile_guest("x86_64", "void _start(void) { __asm__(\"mov $60, %eax; xor %edi, %edi; syscall\"); }",
                          tmp_path, "-nostdlib", "-static")
    symbol = MARKUP.replace("=", ":").replace(" ", "/")
    run("x86_64-linux-gnu-objcopy", "--redefine-sym", f"_start={symbol}", guest)
    framecheck("record", "-o", tmp_path / "plain.fcr", "--", guest)
    load(browser, tmp_path, "check", "--unwinder", wrong_adapter("pc"), shutil.move(tmp_path / "plain.fcr", tmp_path / MARKUP))
    text = open_finding(browser, "u0-x86_64").text
    assert symbol in text and "<img src=x onerror=document.title=" in text
    assert browser.title == "framecheck report" and not browser.find_elements(By.CSS_SELECTOR, "img, [onerror]")


def test_the_page_does_not_grow_with_the_samples(browser, tmp_path):
    shard = check("--unwinder", wrong_adapter("pc"), "--shard=1/1", RECORDINGS[1], status=1)

    def page_size():
        (tmp_path / "shard.json").write_text(json.dumps(shard))
        return load(browser, tmp_path, "merge", tmp_path / "shard.json").stat().st_size

    small = page_size()
    shard["results"][0] |= {"samples": 10**6, "verdicts": {"wrong-frame": 10**6}}
    shard["findings"][0] |= {"count": 10**6, "unexpected": 10**6}
    assert page_size() < small + 100
    assert "1000000 samples" in open_finding(browser, "u0-x86_64").text
