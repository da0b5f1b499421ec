"""Installation as a packager and a user meet it: `make check-install`."""

import json
import os
import shutil
import tempfile
from pathlib import Path

import pytest
from support import BUILD, ROOT, assert_one_line_error, compile_guest, run

NOBODY = 65534
# Nothing of the make that runs these tests may reach the one that they run.
ENVIRONMENT = {"PATH": os.environ["PATH"]}


def make(folder, *arguments, **options):
    return run("make", "-sC", folder, "CFLAGS=-O0", *arguments, env=ENVIRONMENT, timeout=3600, **options)


def files_below(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*") if not path.is_dir())


@pytest.fixture(scope="module", name="top")
def top_fixture():
    """Holds `my prefix` and `stage`, installed from sources that are gone. Anyone may read it."""
    with tempfile.TemporaryDirectory() as name:
        top = Path(name).resolve()
        top.chmod(0o755)
        run("tar", "-xf", ROOT / make(ROOT, "dist", f"BUILD={BUILD}").stdout.strip(), "-C", top)
        [source] = top.iterdir()
        (source / "build").mkdir()
        (source / "build/elfutils").symlink_to(BUILD / "elfutils")
        make(source, "install", f"PREFIX={top}/my prefix", umask=0o077)
        make(source, "install", "PREFIX=/usr", f"DESTDIR={top}/stage")
        shutil.rmtree(source)
        (top / "work").mkdir()
        (top / "work").chmod(0o777)
        yield top


def as_user(top, *command, **options):
    other = {"user": NOBODY, "group": NOBODY, "extra_groups": []} if os.geteuid() == 0 else {}
    return run(*command, cwd=top / "work", env={"PATH": f"{top}/my prefix/bin:/usr/bin:/bin"}, **other, **options)


def test_the_tarball_is_a_clone_without_git_and_repeats():
    first, second = ((ROOT / make(ROOT, "dist", f"BUILD={BUILD}").stdout.strip()).read_bytes() for _ in range(2))
    assert first == second
    if (ROOT / ".git").exists():
        names = run("tar", "-tf", next(BUILD.glob("framecheck-*.tar.gz"))).stdout.splitlines()
        assert sorted(name.split("/", 1)[1] for name in names) == sorted(run("git", "-C", ROOT, "ls-files").stdout.splitlines())


def test_it_finds_its_corpus_adapters_and_libdw_builds(top):
    assert as_user(top, "framecheck", "--corpus").stdout == f"{top}/my prefix/share/framecheck/corpus\n"
    report = json.loads(as_user(top, "framecheck", "check", "--format=json", "--expect", "corpus/expectations",
                                "--allow-unlisted", "corpus/x86_64/preserved-static.fcr").stdout)
    names = {row["unwinder"] for row in report["results"]}
    assert {"reference"} | {f"elfutils@{build.name}" for build in (BUILD / "elfutils").glob("[0-9]*")} <= names
    assert any(finding["reason"] for finding in report["findings"])
    assert [path.name for path in (top / "my prefix/lib/framecheck").rglob("*") if path.is_symlink()] == []


def test_it_records_audits_and_checks(top):
    guest = compile_guest("aarch64", "int main(void) { return 0; }", top / "work", "-static")
    guest.chmod(0o755)
    as_user(top, "framecheck", "record", "--engine=plugin", "-o", "run.fcr", "--", "./guest")
    assert "100%" in as_user(top, "framecheck", "check", "--unwinder=reference", "run.fcr").stdout
    audit = as_user(top, "framecheck", "audit", "--format=json", "--", "./guest", status=None)
    assert audit.returncode in (0, 1) and json.loads(audit.stdout)["samples"] > 100


def test_it_tests_another_libdw_by_its_prefix(top):
    shutil.copytree(sorted((top / "my prefix/lib/framecheck/elfutils").iterdir())[-1], top / "other")
    report = json.loads(as_user(top, "framecheck", "check", "--format=json", f"--unwinder=elfutils@{top}/other",
                                "corpus/x86_64/leaf-static.fcr", status=None).stdout)
    assert report["results"][0]["whole_stacks"] > 0 and report["unwinders"][0]["argument"] == f"elfutils@{top}/other"


def test_a_staged_tree_is_complete_and_uninstall_removes_only_its_files(top):
    staged = top / "stage/usr"
    assert files_below(staged) == files_below(top / "my prefix")
    assert (staged / "share/man/man1/framecheck-check.1").exists() and (staged / "share/bash-completion/completions/framecheck").exists()
    assert run(staged / "bin/framecheck", "--corpus").stdout.startswith(str(staged))
    own = [Path("bin/other"), Path("share/framecheck/corpus/mine.fcr")]
    for path in own:
        (staged / path).touch()
    uninstall = [ROOT / "ci/install.sh", "uninstall", staged]
    make(ROOT, "uninstall", "PREFIX=/usr", f"DESTDIR={top}/stage")
    assert files_below(staged) == own and not (staged / "lib/framecheck").exists()
    assert_one_line_error(run(*uninstall, status=2), "not installed")
