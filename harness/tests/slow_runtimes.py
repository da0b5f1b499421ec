"""The truth in runtimes that switch stacks, on an x86_64 host. `make check-runtimes` runs this."""

import json
import os
import shutil
from collections import Counter

from support import ROOT, check, framecheck, functions, run, samples

CASES = ROOT / "harness/tests/cases"
# Assembly that sets sp, and whose CFA stays on it. docs/toolchains.md has these.
GO_MOVES_SP = {"time.now", *(f"runtime.{name}" for name in ("rt0_go", "systemstack", "asmcgocall", "nanotime1", "callCgoSigaction"))}


def record(tmp_path, *command):
    assert "exited with status 0" in framecheck("record", "-o", tmp_path / "out.fcr", "--", *command).stderr
    return tmp_path / "out.fcr"


def judge(recording):
    """The functions with bad CFI, and the share of samples with no truth at all."""
    report = check("--unwinder=reference", "--layout=full", recording, status=None)
    evidence = Counter(report["results"][0]["evidence"])
    blamed = {gap["function"] for gap in report["cfi_gaps"] if gap["evidence"] == "bad-cfi"}
    return blamed, (evidence["switching"] + evidence["truth-lost"]) / evidence.total()


def test_a_fault_in_a_boost_fiber_is_blamed_alone(tmp_path):
    run("g++", "-O2", "-o", tmp_path / "guest", CASES / "boost_fiber.cc", "-lboost_context")
    recording = record(tmp_path, tmp_path / "guest")
    assert judge(recording)[0] == {"faulty"}
    assert {sample["truth"] for sample in samples(recording, "--function", "faulty")} == {"partial"}


def test_goroutines_and_the_c_that_they_call(tmp_path):
    run("go", "build", "-o", tmp_path / "guest", CASES / "goroutines.go",
        env={**os.environ, "GOCACHE": str(tmp_path / "cache"), "CGO_CFLAGS": f"-O2 -g -I{CASES}"})
    recording = record(tmp_path, tmp_path / "guest")
    blamed, unknown = judge(recording)
    assert unknown < 0.01
    assert "faulty" in blamed and {name.removesuffix(".abi0") for name in blamed} - {"faulty"} <= GO_MOVES_SP
    assert all("main.descend" in functions(sample) for sample in samples(recording, "--function", "faulty"))


def test_node(tmp_path):
    run("gcc", "-O2", "-shared", "-fPIC", "-o", tmp_path / "addon.node", CASES / "node_addon.c")
    blamed, unknown = judge(record(tmp_path, os.path.realpath(shutil.which("node")), CASES / "node_script.js", tmp_path / "addon.node"))
    assert unknown < 0.01 and blamed - {"_start"} == {"faulty"}
    findings = json.loads(framecheck("audit", "--format=json", tmp_path / "out.fcr", status=1).stdout)["findings"]
    assert {each["function"] for each in findings if each["fails"]} - {"_start"} == {"faulty"}


def test_an_ocaml_handler_runs_in_its_live_frame(tmp_path):
    shutil.copy(CASES / "ocaml_exception.ml", tmp_path)
    run("ocamlopt", "-g", "-o", "guest", "ocaml_exception.ml", cwd=tmp_path)
    listing = framecheck("show", record(tmp_path, tmp_path / "guest")).stdout
    assert "[switching]" in listing and "[truth-lost]" not in listing and "[partial]" not in listing


def test_a_moved_return_address_is_bad_cfi(tmp_path):
    run(os.environ["FC_CLANG"], "-O2", "-o", tmp_path / "guest", CASES / "moved_return_address.c")
    assert judge(record(tmp_path, tmp_path / "guest")) == ({"few", "many", "main"}, 0)
