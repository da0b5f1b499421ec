"""The pipelines for GitHub and GitLab. They are read here, not run."""

import os
import re

import pytest
import yaml
from support import ROOT, run

pytestmark = pytest.mark.host

FILES = [".github/workflows/framecheck.yml", "ci/gitlab-ci.yml"]


def make(*arguments):
    return run("make", "-sC", ROOT, *arguments, env={"PATH": os.environ["PATH"]}).stdout


def test_the_pipelines_are_up_to_date(tmp_path):
    make("pipelines", f"PIPELINES_TO={tmp_path}")
    for name in FILES:
        assert (tmp_path / name).read_text() == (ROOT / name).read_text(), "run 'make pipelines'"


def test_they_cover_every_target_and_only_call_make():
    github, gitlab = (yaml.safe_load((ROOT / name).read_text()) for name in FILES)
    matrix, [gitlab_matrix] = github["jobs"]["conformance"]["strategy"]["matrix"], gitlab["conformance"]["parallel"]["matrix"]
    assert matrix["arch"] == gitlab_matrix["ARCHES"] == sorted(path.parent.name for path in ROOT.glob("arch/*/arch.mk"))
    assert matrix["elfutils"] == gitlab_matrix["ELFUTILS_VERSION"] and "0.194" in matrix["elfutils"]
    assert github["jobs"]["distro"]["strategy"]["matrix"]["distro"] == gitlab["distro"]["parallel"]["matrix"][0]["DISTRO"] == ["trixie", "testing"]
    [bootstrap] = gitlab["default"]["before_script"]
    commands = {step.get("run", bootstrap) for job in github["jobs"].values() for step in job["steps"]} - {bootstrap}
    assert commands == {line for job in gitlab.values() for line in job.get("script", [])}
    targets = set(re.findall(r"(?m)^[a-z-]+", make("help-all")))
    for command in commands:
        program, *goals = command.split()
        assert program == "make" and set(goals) <= targets
