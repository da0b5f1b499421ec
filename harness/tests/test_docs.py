"""The manual's links lead somewhere."""

import re
import sys

import pytest
from support import ROOT, run

pytestmark = pytest.mark.host
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def anchors(page):
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


def test_the_page_of_bugs_is_what_the_catalogues_give():
    assert run(sys.executable, ROOT / "ci/bug_tables.py", ROOT / "corpus/expectations").stdout == (ROOT / "docs/bugs.md").read_text(), "run 'make bug-tables'"
