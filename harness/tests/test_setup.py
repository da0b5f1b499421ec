"""The set-up scripts, against stand-ins for apt and for an elfutils tree."""

import os
import shutil

import pytest
from support import ROOT, run

pytestmark = pytest.mark.host


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def machine(tmp_path):
    """An environment whose PATH has the basic tools, no apt and no micromamba."""
    (tmp_path / "bin").mkdir()
    for tool in ("bash", "env", "grep", "head", "id", "mkdir", "sort", "tail"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    return {"PATH": str(tmp_path / "bin"), "BUILD": str(tmp_path / "build")}


def test_another_distribution_gets_a_list(machine):
    assert "  qemu-user\n" in run(ROOT / "ci/packages.sh", "gcc", "qemu-user", env=machine).stdout


def test_only_what_is_missing_is_installed(machine, tmp_path):
    script(tmp_path / "bin/dpkg-query", '[ "$4" = gcc ] && echo installed')
    script(tmp_path / "bin/apt-get", 'echo "apt-get $*"')
    script(tmp_path / "bin/sudo", 'exec "$@"')
    assert run(ROOT / "ci/packages.sh", "gcc", "qemu-user", env=machine).stdout.endswith("--no-remove qemu-user\n")
    assert "apt-get" not in run(ROOT / "ci/packages.sh", "gcc", env=machine).stdout


def test_one_source_of_libdw_failing_is_a_warning_and_all_an_error(machine, tmp_path):
    assert "error: no libdw has" in run(ROOT / "ci/elfutils.sh", "find", env=machine, status=2).stderr
    (tmp_path / "own/lib").mkdir(parents=True)
    (tmp_path / "own/lib/libdw.so.1").write_text("dwflst_sample_getframes")
    run(ROOT / "ci/elfutils.sh", "prefix", tmp_path / "own", env={**machine, "PATH": os.environ["PATH"]})
    assert "warning" in run(ROOT / "ci/elfutils.sh", "find", env=machine).stderr


def test_a_checkout_is_built_with_its_uncommitted_edits_and_a_broken_one_is_fatal(tmp_path):
    tree, library = tmp_path / "my tree", tmp_path / "build/elfutils/src/lib/libdw.so.1"
    (tree / "libdw").mkdir(parents=True)
    (tree / "libdw/libdw.h").write_text("dwflst_sample_getframes")
    (tree / "libdw/rules").write_text("all:\n\t! grep broken ../../tree/libdw/libdw.h\n"
                                      "install:\n\tinstall -D ../../tree/libdw/libdw.h ../../prefix/lib/libdw.so.1\n")
    script(tree / "configure", "touch Makefile; mkdir libdw; cp ../tree/libdw/rules libdw/Makefile")
    run("git", "init", "-q", tree)
    environment = {"PATH": os.environ["PATH"], "BUILD": str(tmp_path / "build")}
    for text in ("dwflst_sample_getframes", "dwflst_sample_getframes, edited"):
        (tree / "libdw/libdw.h").write_text(text)
        run(ROOT / "ci/elfutils.sh", "src", tree, env=environment)
        assert library.read_text() == text
    (tree / "libdw/libdw.h").write_text("broken")
    assert "does not build" in run(ROOT / "ci/elfutils.sh", "src", tree, env=environment, status=2).stderr
    assert not library.exists()
