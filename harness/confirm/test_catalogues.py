"""Each entry that says `confirmed = live, by PROGRAM` must show in that program, up to the release that it is fixed in."""

import configparser
import fnmatch
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest
from live import BUILD, HERE, ROOT, Program, Subject, run

SUITES = ["own", "testing"] if os.environ.get("NEWEST") else ["own"]


def claims() -> Iterator[Any]:
    for path in sorted((ROOT / "corpus/expectations").glob("*.expect")):
        entries = configparser.ConfigParser(interpolation=None)
        entries.read_string(re.sub(r"\\\n\s*", "", path.read_text()))
        for entry in entries.values():
            for name in re.findall(r"\b\w+\.[cS]\b", entry.get("confirmed", "")):
                if (HERE / "programs" / name).exists() and path.stem in (os.environ.get("SUBJECTS") or path.stem).split():
                    yield from (pytest.param(Subject(path.stem, suite), entry, name, id=f"{path.stem}@{suite}-{name}") for suite in SUITES)


def version_of(subject: Subject) -> str:
    """As the catalogues give it."""
    argument = subject.name if subject.suite == "own" else f"{subject.name}@{subject.suite}"
    report = run(BUILD / "framecheck", "check", "--unwinder", argument, "--no-probes", "--sample=0", ROOT / "corpus/x86_64/leaf-static.fcr", check=False)
    return str(re.findall(rf"^{subject.name}@(\S+)", report, re.M)[0])


def numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]


@pytest.mark.parametrize(("subject", "entry", "name"), list(claims()))
def test_a_defect_shows_in_the_releases_that_have_it(subject: Subject, entry: configparser.SectionProxy, name: str, tmp_path: Path) -> None:
    version, program = version_of(subject), Program(HERE / "programs" / name, tmp_path)
    if not any(fnmatch.fnmatch(version, pattern) for pattern in entry.get("version", "*").split()):
        pytest.skip(f"the entry says nothing of {version}")
    if not program.declared("register") or "CONTROL" in program.source.read_text():
        assert subject.is_right(Program(program.source, tmp_path, is_control=True)), "the control fails too"
    assert subject.is_right(program) == ("fixed-in" in entry and numbers(version) >= numbers(entry["fixed-in"]))
