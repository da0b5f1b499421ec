"""What the end-to-end tests share. `make check` sets the FC_ variables."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ["FC_BUILD"])
CORPUS = ROOT / "corpus"
FRAMECHECK = BUILD / "framecheck"
TRIPLES = dict(target.split(":") for target in os.environ["FC_TARGETS"].split())
ARCHES = list(TRIPLES)
MAIN_ARCHES = [path.parent.name for path in ROOT.glob("arch/*/arch.mk") if "main := yes" in path.read_text()]
CHOSEN_MAIN_ARCHES = [arch for arch in ARCHES if arch in MAIN_ARCHES]
LIBC_ARCHES = [arch for arch in ARCHES if "libc := no" not in (ROOT / "arch" / arch / "arch.mk").read_text()]
LAYOUTS = ["full", "perf", "minimal", "shuffled", "sparse"]


def run(*command, status=0, **options):
    """Runs a command and checks its exit status, unless that is None."""
    options.setdefault("stdin", subprocess.DEVNULL)
    options.setdefault("stdout", subprocess.PIPE)
    options.setdefault("timeout", 600)
    done = subprocess.run([str(word) for word in command], stderr=subprocess.PIPE,
                          encoding="utf-8", errors="surrogateescape", check=False, **options)
    assert status in (None, done.returncode), f"{command} gave {done.returncode}:\n{(done.stdout or '')[-3000:]}\n{done.stderr}"
    return done


def framecheck(*arguments, **options):
    return run(FRAMECHECK, *arguments, **options)


def check(*arguments, **options):
    return json.loads(framecheck("check", "--format", "json", *arguments, **options).stdout)


def samples(recording, *arguments):
    return [json.loads(line) for line in framecheck("show", "--json", *arguments, recording).stdout.splitlines()]


def functions(sample):
    return [frame["function"] for frame in sample["frames"]]


def fixture(arch, build):
    return BUILD / "fixtures" / arch / build


def record_fixture(arch, build, output, *options, **run_options):
    """Records a built fixture as the Makefile does."""
    program = fixture(arch, build)
    command = "./loader-static" if build.endswith("-shared") else f"./{build}"
    declared = [option for source in ROOT.glob(f"arch/{arch}/fixtures/{build.split('-')[0]}.c")
                for option in re.findall(r"@record (\S+)", source.read_text())]
    with open(program, "rb") as library:
        return framecheck("record", *declared, *options, "-o", output, "--", command, cwd=program.parent, stdin=library, **run_options)


def compile_guest(arch, source, folder, *flags):
    program = folder / "guest"
    (folder / "guest.c").write_text(source)
    run(f"{TRIPLES[arch]}-gcc", "-O2", "-g", "-fasynchronous-unwind-tables", "-o", program, folder / "guest.c", *flags)
    return program


def wrong_adapter(fault, source="adapters/reference"):
    return shlex.join([sys.executable, str(ROOT / "harness/tests/tools/wrong_adapter.py"), fault, str(BUILD / source)])


def assert_one_line_error(done, *words):
    """Exit status 2, and one line that holds each of WORDS and a remedy after a semicolon."""
    assert done.returncode == 2, done.stderr
    assert done.stderr.count("\n") == 1 and ";" in done.stderr, done.stderr
    for word in words:
        assert word in done.stderr
