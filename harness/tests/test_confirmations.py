"""The catalogues back what they publish. `make confirm` runs the programs that they name."""

import configparser
import re
import runpy

import pytest
from support import ROOT

pytestmark = pytest.mark.host
TABLES = runpy.run_path(str(ROOT / "ci/bug_tables.py"))
LEVELS = TABLES["requirement_levels"]()
PROGRAMS = ROOT / "harness/confirm/programs"
CATALOGUES = sorted(ROOT.glob("corpus/expectations/*.expect"))
each_catalogue = pytest.mark.parametrize("catalogue", CATALOGUES, ids=lambda path: path.stem)


def programs_of(entry):
    how = entry.get("confirmed", "")
    return re.findall(r"\b\w+\.[cS]\b", how) if how.startswith("live, by ") else []


def is_unconfirmed(entry):
    is_core_defect = entry["kind"] == "defect" and TABLES["level_of"](entry, LEVELS) == "core"
    return is_core_defect and not programs_of(entry) and not entry.get("confirmed", "").startswith("by a mend: ")


@each_catalogue
def test_each_core_defect_has_a_live_program_or_a_mend(catalogue):
    assert [entry.name for entry in TABLES["bugs_of"](catalogue) if is_unconfirmed(entry)] == []


@pytest.mark.parametrize(("how", "is_enough"), [
    ("live, by first_of_row.S", True), ("by a mend: 3 in place of 0", True), ("live, by hand", False), ("read in unwind.c", False), ("", False)])
def test_nothing_else_confirms_one(how, is_enough):
    parser = configparser.ConfigParser()
    parser["bug"] = {"requirement": "op-nop first-of-row", "kind": "defect", "confirmed": how}
    assert is_unconfirmed(parser["bug"]) != is_enough


def test_the_programs_are_those_that_the_catalogues_name():
    named = {name for catalogue in CATALOGUES for entry in TABLES["bugs_of"](catalogue) for name in programs_of(entry)}
    assert named == {path.name for path in PROGRAMS.iterdir() if "/* @target " in path.read_text()}


def test_each_program_differs_from_its_control():
    marks = r"CONTROL|/\* @(control|link|then|libraries \S+ \w)"
    assert [path.name for path in PROGRAMS.iterdir() if "/* @target " in path.read_text() and not re.search(marks, path.read_text())] == []


@each_catalogue
def test_each_bug_names_a_release_that_has_it_or_a_later_one_that_is_free_of_it(catalogue):
    seen, numbers = TABLES["newest_sightings"](catalogue), TABLES["numbers"]
    for entry in TABLES["bugs_of"](catalogue):
        if "fixed-in" in entry:
            assert numbers(seen.get(entry.name, "0")) < numbers(entry["fixed-in"]), entry.name
        else:
            assert entry.name in seen, f"no pins show '{entry.name}', so end its `confirmed` with ', in RELEASE'"
