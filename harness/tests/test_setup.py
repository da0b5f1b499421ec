"""The set-up scripts, against stand-ins for the package managers and an elfutils tree, and real apt on a local repository."""

import hashlib
import os
import re
import shutil
import tarfile

import pytest
from support import BUILD, FRAMECHECK, ROOT, run

pytestmark = pytest.mark.host


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


@pytest.fixture
def machine(tmp_path):
    """An environment whose PATH has the basic tools, no apt and no micromamba."""
    (tmp_path / "bin").mkdir()
    for tool in ("awk", "bash", "dirname", "env", "grep", "head", "id", "mkdir", "rm", "sort", "tail"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    return {"PATH": str(tmp_path / "bin"), "BUILD": str(tmp_path / "build")}


def test_another_distribution_gets_a_list(machine):
    assert "  qemu-user\n" in run(ROOT / "ci/packages.sh", "gcc", "qemu-user", env=machine).stdout


def stand_in_for_apt(tmp_path, installed, offered):
    script(tmp_path / "bin/dpkg-query", f'case " {installed} " in *" $4 "*) echo installed;; esac')
    script(tmp_path / "bin/apt-cache", "".join(f"echo '{name}:'; echo '  Candidate: 1'\n" for name in offered.split()) +
           "echo 'linux-perf:'; echo '  Candidate: (none)'")
    script(tmp_path / "bin/apt-get", 'echo "apt-get $*"')
    script(tmp_path / "bin/sudo", 'exec "$@"')


def test_only_what_is_missing_is_installed(machine, tmp_path):
    stand_in_for_apt(tmp_path, "gcc", "gcc qemu-user")
    assert run(ROOT / "ci/packages.sh", "gcc", "qemu-user", env=machine).stdout.endswith("--no-remove qemu-user\n")
    assert "apt-get" not in run(ROOT / "ci/packages.sh", "gcc", env=machine).stdout


def test_the_first_choice_on_offer_is_taken_and_an_optional_package_is_named(machine, tmp_path):
    stand_in_for_apt(tmp_path, "clang", "clang clang-19 linux-tools-generic")
    said = run(ROOT / "ci/packages.sh", "clang-19/clang", "linux-perf/linux-tools-generic", "gcc-mips-linux-gnu?", env=machine).stdout
    assert said.endswith("--no-remove clang-19 linux-tools-generic\n") and "does not offer gcc-mips-linux-gnu\n" in said


def test_a_failure_says_what_to_install(machine, tmp_path):
    stand_in_for_apt(tmp_path, "", "gcc")
    script(tmp_path / "bin/apt-get", "exit 100")
    assert run(ROOT / "ci/packages.sh", "gcc", "m4", env=machine, status=2).stderr.endswith("apt-get install gcc m4\n")


@pytest.mark.parametrize("manager, query, expected", [
    ("dnf", "rpm", "elfutils-devel gcc-c++ m4 perf"), ("pacman", "pacman", "gcc libelf m4 perf")])
def test_fedora_and_arch_get_their_own_names(manager, query, expected, machine, tmp_path):
    script(tmp_path / "bin" / query, "exit 1")
    script(tmp_path / "bin" / manager, f'case "$*" in -T*) exit 127;; *repoquery*|-Slq) printf "%s\\n" {expected};; *) echo "$*";; esac')
    script(tmp_path / "bin/sudo", 'exec "$@"')
    said = run(ROOT / "ci/packages.sh", "libdw-dev", "g++", "m4", "linux-perf/linux-tools-generic", "gcc-s390x-linux-gnu?", env=machine).stdout
    assert said.endswith(f" {expected}\n")


@pytest.fixture(scope="module")
def keys(tmp_path_factory):
    home = tmp_path_factory.mktemp("gpg")
    for name in ("archive", "stranger"):
        run("gpg", "--homedir", home, "--batch", "--passphrase=", "--quick-generate-key", name, "ed25519")
    for vendor in ("debian", "ubuntu"):
        run("gpg", "--homedir", home, "--output", home / f"{vendor}-archive-keyring.gpg", "--export", "archive")
    yield home
    run("gpgconf", "--homedir", home, "--kill", "gpg-agent")


def publish(mirror, keys, vendor, suite, version, signer="archive", extra=""):
    """A suite whose only package is the source of elfutils VERSION."""
    def listed(path, name):
        return f" {hashlib.sha256(path.read_bytes()).hexdigest()} {path.stat().st_size} {name}\n"

    folder, tarball = mirror / "dists" / suite, mirror / f"elfutils_{version}.orig.tar.gz"
    folder.mkdir(parents=True)
    tarfile.open(tarball, "w:gz").close()
    indexes = {"main/source/Sources": f"Package: elfutils\nVersion: {version}-1\nDirectory: .\nChecksums-Sha256:\n{listed(tarball, tarball.name)}",
               "universe/source/Sources": "\n"}
    for name, text in indexes.items():
        (folder / name).parent.mkdir(parents=True)
        (folder / name).write_text(text)
    (folder / "Release").write_text(f"Label: {vendor}\nSuite: {suite}\nCodename: {suite}\nDate: Mon, 01 Jan 2024 00:00:00 UTC\n{extra}SHA256:\n" +
                                    "".join(listed(folder / name, name) for name in indexes))
    run("gpg", "--homedir", keys, "--local-user", signer, "--output", folder / "InRelease", "--clearsign", folder / "Release")


def fetch_elfutils(tmp_path, keys, vendor, **options):
    """With an apt that knows only the suite `own` of the local mirror, and none of this machine's settings."""
    publish(tmp_path / "mirror", keys, vendor, "own", "0.190")
    for folder in ("etc/apt.conf.d", "etc/preferences.d", "etc/sources.list.d", "lists/partial", "cache"):
        (tmp_path / folder).mkdir(parents=True)
    (tmp_path / "etc/sources.list").write_text(f"deb-src [signed-by={keys}/debian-archive-keyring.gpg] copy:{tmp_path}/mirror own main\n")
    (tmp_path / "config").write_text(f'Dir::Etc "{tmp_path}/etc"; Dir::State::lists "{tmp_path}/lists"; Dir::Cache "{tmp_path}/cache";\n')
    environment = {"PATH": os.environ["PATH"], "APT_CONFIG": str(tmp_path / "config"), "KEYRINGS": str(keys), "BUILD": str(tmp_path / "build")}
    run("apt-get", "update", env=environment)
    return run(ROOT / "ci/archive.sh", "source", "elfutils", env=environment, **options)


needs_apt = pytest.mark.skipif(not shutil.which("apt-get"), reason="this system has another package manager")


@needs_apt
def test_ubuntu_gets_the_source_of_its_next_release(tmp_path, keys):
    publish(tmp_path / "mirror", keys, "Ubuntu", "devel", "0.196")
    assert fetch_elfutils(tmp_path, keys, "Ubuntu").stdout.endswith("/elfutils_0.196.orig.tar.gz\n")


@needs_apt
@pytest.mark.parametrize("fault, reason", [({"extra": "Valid-Until: Tue, 02 Jan 2024 00:00:00 UTC\n"}, "expired"), ({"signer": "stranger"}, "not signed")])
def test_a_suite_that_apt_distrusts_gives_way_to_the_next(fault, reason, tmp_path, keys):
    publish(tmp_path / "mirror", keys, "Debian", "testing", "0.197", **fault)
    publish(tmp_path / "mirror", keys, "Debian", "stable-backports", "0.196")
    done = fetch_elfutils(tmp_path, keys, "Debian")
    assert done.stdout.endswith("/elfutils_0.196.orig.tar.gz\n") and reason in done.stderr


def test_the_release_that_the_tests_name_is_at_hand():
    """Without it they would skip, and nothing would show."""
    [version] = re.findall(r"(?m)^TESTED_VERSION=(.*)", (ROOT / "ci/elfutils.sh").read_text())
    assert (BUILD / "elfutils" / version / "lib/libdw.so.1").exists(), f"run 'make setup', or 'make elfutils-release ELFUTILS_VERSION={version}'"


def test_a_qemu_without_plugins_is_named_and_none_to_be_had_is_only_a_warning(machine, tmp_path):
    script(tmp_path / "bin/qemu-s390x", '[ "$1" = --version ] && echo "qemu-s390x version 10.0.0" || echo "qemu: unknown option \'plugin\'" >&2')
    (tmp_path / "build").mkdir()
    shutil.copy(FRAMECHECK, tmp_path / "build")
    assert run(tmp_path / "build/framecheck", "doctor", "--engines", "s390x", "arm", env=machine).stdout == \
        "s390x gdb it was built without plugins\narm none No qemu-arm\n"
    assert "warning: no QEMU that takes the plugin could be had for s390x" in run(ROOT / "ci/qemu.sh", "provide", "s390x", env=machine).stderr


@pytest.mark.parametrize("version, status", [("10.0.0", 0), ("8.2.2", 1)])
def test_qemu_is_built_for_just_the_chosen_targets_unless_it_is_too_old(version, status, machine, tmp_path):
    (tmp_path / "tree").mkdir()
    (tmp_path / "tree/VERSION").write_text(version)
    script(tmp_path / "tree/configure", 'echo "$@" >options')
    script(tmp_path / "bin/ninja", 'for program; do cat options >$program; done')
    for tool in ("cat", "install", "tar"):
        (tmp_path / "bin" / tool).symlink_to(shutil.which(tool))
    run("tar", "-cf", "qemu.tar", "tree", cwd=tmp_path)
    run(ROOT / "ci/qemu.sh", "build", tmp_path / "qemu.tar", "arm", "s390x", env=machine, status=status)
    built = [path.read_text() for path in tmp_path.glob("build/qemu/bin/*")]
    assert len(built) == 2 * (status == 0)
    assert all("--target-list=arm-linux-user,s390x-linux-user " in text and "--enable-plugins" in text for text in built)


def test_what_setup_could_not_provide_is_named_and_left_out(tmp_path):
    (tmp_path / "setup-findings").write_text("NO_COMPILER := mips\nNO_PLUGIN := s390x\n")
    said = run("make", "-sC", ROOT, f"BUILD={tmp_path}", "ARCHES=mips s390x aarch64", "--eval=show: name-gaps; @echo $(RECORDINGS)", "show",
               env={"PATH": os.environ["PATH"]})
    assert "Left out: mips." in said.stderr and "s390x/threads-libc-static" in said.stderr and "aarch64" not in said.stderr
    assert "/mips/" not in said.stdout and "s390x/threads-libc" not in said.stdout
    assert "aarch64/threads-libc" in said.stdout and "/s390x/" in said.stdout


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
