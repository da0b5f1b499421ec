"""Each entry that says `confirmed = live, by PROGRAM` must show in that program, up to the release that it is fixed in."""

import configparser
import fnmatch
import functools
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
            if entry.get("confirmed", "").startswith("live, by ") and path.stem in (os.environ.get("SUBJECTS") or path.stem).split():
                yield from (pytest.param(path.stem, entry, name, id=f"{path.stem}-{name}") for name in re.findall(r"\b\w+\.[cS]\b", entry["confirmed"]))


def version_of(subject: Subject) -> str:
    """As the catalogues give it."""
    argument = subject.name if subject.suite == "own" else f"{subject.name}@{subject.suite}"
    report = run(BUILD / "framecheck", "check", "--unwinder", argument, "--no-probes", "--sample=0", ROOT / "corpus/x86_64/leaf-static.fcr", check=False)
    return str(re.findall(rf"^{subject.name}@(\S+)", report, re.M)[0])


@functools.cache
def releases_of(name: str) -> dict[str, Subject]:
    if name == "elfutils":
        return {folder.name: Subject(name, folder.name) for folder in sorted(BUILD.glob("elfutils/0.*"))}
    return {version_of(subject): subject for subject in (Subject(name, suite) for suite in SUITES)}


def numbers(version: str) -> list[int]:
    return [int(part) for part in re.findall(r"\d+", version)]


def is_fixed(entry: configparser.SectionProxy, version: str) -> bool:
    return "fixed-in" in entry and numbers(version) >= numbers(entry["fixed-in"])


def speaks_of(entry: configparser.SectionProxy, version: str) -> bool:
    return is_fixed(entry, version) or any(fnmatch.fnmatch(version, pattern) for pattern in entry.get("version", "*").split())


@pytest.mark.parametrize(("subject", "entry", "name"), list(claims()))
def test_a_defect_shows_in_the_releases_that_have_it(subject: str, entry: configparser.SectionProxy, name: str, tmp_path: Path) -> None:
    releases = {version: release for version, release in releases_of(subject).items() if speaks_of(entry, version)}
    for version, release in releases.items():
        (folder := tmp_path / version).mkdir()
        assert release.is_right(Program(HERE / "programs" / name, folder, is_control=True)), f"the control fails in {version}"
        assert release.is_right(Program(HERE / "programs" / name, folder)) == is_fixed(entry, version), f"the entry is wrong about {version}"
    if all(is_fixed(entry, version) for version in releases):
        why = f"no release at hand has the defect: {' '.join(releases_of(subject))}"
        assert "testing" not in SUITES, why  # there are no more to try
        pytest.skip(why)
