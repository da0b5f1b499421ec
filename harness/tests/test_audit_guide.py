"""The commands of docs/audit.md do what it says."""

import os
import platform
import re

import pytest
from support import BUILD, ROOT, run
from test_audit import x86_64


@x86_64
@pytest.mark.skipif(platform.machine() != "x86_64", reason="the guide compiles for an x86_64 host")
def test_the_guide_runs(tmp_path):
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs/audit.md").read_text(), re.M | re.S)
    (tmp_path / "twice.s").write_text(dict(blocks)["asm"])
    first, *others = [text for language, text in blocks if language == "sh"]
    options = {"cwd": tmp_path, "env": {**os.environ, "PATH": f"{BUILD}:{os.environ['PATH']}"}}
    addresses = re.compile(r"0x\w{4,}")
    assert addresses.sub("", run("sh", "-ec", first, status=1, **options).stdout).startswith(addresses.sub("", dict(blocks)["text"]))
    for commands in others:
        run("sh", "-ec", commands, **options)
