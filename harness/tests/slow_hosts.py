"""The gate means the same for a libdw that was built for another host. `make check-hosts` builds those, and runs this."""

import os
import shlex

import changed_libdw
import pytest
from support import BUILD, framecheck

HOSTS = dict(host.split(":") for host in os.environ["FC_HOSTS"].split())
FLAGS = ["--timeout=60", *shlex.split(os.environ.get("FC_GATE_FLAGS", ""))]


@pytest.mark.parametrize("host", HOSTS)
def test_the_release_passes(host):
    assert f"Tested: libdw 0.196 for {host}," in framecheck("gate", f"--libdw=0.196:{host}", *FLAGS, timeout=3600).stdout


@pytest.mark.parametrize("host", HOSTS)
def test_a_regression_fails_though_only_pins_of_another_host_show_it(host, tmp_path):
    """No verdict asks for a guess by frame pointer."""
    builds = BUILD / "hosts" / host / "elfutils"
    changed_libdw.build(tmp_path, builds / "0.196", ("backends/x86_64_unwind.c", r"fp == 0", "fp != 0"), compiler=HOSTS[host])
    (builds / "planted").symlink_to(tmp_path)
    try:
        report = framecheck("gate", f"--libdw=planted:{host}", "--timeout=60", "--target=x86_64", "--suite=replay", "--layout=full", status=1).stdout
    finally:
        (builds / "planted").unlink()
    assert "Bugs: 1 new" in report and "keeps-extras fails" in report
