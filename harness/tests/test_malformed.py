"""The malformed suite, `fuzz` and `repro`."""

import json
import re
import shlex

import pytest
from support import ARCHES, BUILD, CORPUS, check, framecheck, run, wrong_adapter

RECORDING = CORPUS / "x86_64/preserved-static.fcr"


def libdw(version):
    prefix = BUILD / "elfutils" / version
    if not prefix.exists():
        pytest.skip(f"no elfutils {version}; 'make setup' gets it")
    return prefix


@pytest.mark.parametrize("arch", ARCHES)
def test_the_reference_passes_the_whole_suite(arch):
    report = check("--suite=malformed", "--unwinder=reference", CORPUS / arch / "preserved-static.fcr")
    assert not report["findings"]
    assert sum("pass" in result["verdicts"] for result in report["results"]) >= 33


@pytest.mark.parametrize("version", ["0.194", "0.196"])
def test_the_known_faults_of_elfutils_show_and_no_other_crash(version):
    libdw(version)
    found = check("--suite=malformed", "--expect", CORPUS / "expectations", f"--unwinder=elfutils@{version}", RECORDING)["findings"]
    crashes = {f["case"]: f["detail"].splitlines()[-1].removeprefix("read past the end of ") for f in found if f["verdict"] == "crash"}
    counts = {"regs-short": "regs", "perf-wrong-count": "regs", "mapping-short": "regs_mapping", "mapping-empty": "regs_mapping"}
    assert crashes == {"stack-inside-word": "the stack", **(counts if version == "0.194" else {})}
    assert any(f["case"] == "no-register" and f["verdict"] == "wrong-register" for f in found)

    # Without sp, the walk ends early only where a frame pointer leads outside the misplaced stack.
    found = check("--case=no-sp", f"--unwinder=elfutils@{version}", CORPUS / "x86_64/alloca-debug.fcr", status=1)["findings"]
    assert any(f["verdict"] == "false-end" for f in found)

    found = check("--case=perf-first-call", "--case=perf-extra-bits", f"--unwinder=elfutils-perf@{version}", RECORDING, status=1)["findings"]
    assert any(f["case"] == "perf-extra-bits" and f["register"] == "r12" for f in found)
    assert [f["detail"].splitlines()[-1] for f in found if f["verdict"] == "crash"] == ["null dereference"] * (version == "0.194")


@pytest.mark.parametrize("seed", [1, 2])
def test_fuzz_finds_the_stack_over_read_and_check_replays_it(seed, tmp_path):
    libdw("0.196")
    done = framecheck("fuzz", "--unwinder=elfutils@0.196", f"--seed={seed}", "--inputs=300", "--seconds=500", "--format=json", "-o", tmp_path, RECORDING, status=1)
    found = [f for f in json.loads(done.stdout)["findings"] if f["verdict"] == "crash" and f["mutation"].startswith("stack=")]
    assert found
    for finding in found:
        assert [f["verdict"] for f in check("--no-probes", "--unwinder=elfutils@0.196", finding["recording"], status=1)["findings"]] == ["crash"]
    check("--unwinder=reference", tmp_path)


def test_the_command_that_repro_prints_needs_no_new_headers(tmp_path):
    command = framecheck("repro", "--unwinder=elfutils", "--register=rbx", "--sample=43", "-o", tmp_path / "a bug", RECORDING).stdout
    assert "actual:   unknown" in run("sh", "-c", command, status=1).stdout


def run_reproducer(folder, version, status):
    prefix = libdw(version)
    run("cc", "repro.c", f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,--disable-new-dtags,-rpath,{prefix}/lib", "-ldw", cwd=folder)
    return run("./a.out", cwd=folder, status=status).stdout


def test_a_reproducer_fails_only_where_the_fault_is(tmp_path):
    framecheck("repro", "--unwinder=elfutils@" + libdw("0.194").name, "--case=mapping-short", "--sample=43", "-o", tmp_path, RECORDING)
    for version, status in (("0.194", 1), ("0.196", 0)):
        assert "expected:" in run_reproducer(tmp_path, version, status)


@pytest.mark.parametrize("recording", ["s390x/cfi_operations-pie", "ppc64/preserved-static", "mips/leaf-static", "aarch64/cfi_entries-static"])
def test_a_reproducer_through_callbacks_walks_as_the_adapter_did(recording, tmp_path):
    findings = check("--unwinder=elfutils-callbacks@" + libdw("0.196").name, CORPUS / f"{recording}.fcr", status=1)["findings"]
    for finding in {finding["verdict"]: finding for finding in findings if finding["unexpected"]}.values():
        arguments = shlex.split(finding["command"])[2:]
        framecheck("repro", "-o", tmp_path, *arguments)
        walked = re.findall(r"^#\d+ (0x\w+)$", run_reproducer(tmp_path, "0.196", 1), re.M)
        if finding["verdict"] != "crash":
            assert walked == re.findall(r"^.. #\d+ .*\|  (0x\w+) ", framecheck("explain", *arguments).stdout, re.M)


def test_the_perf_entry_remembers_a_wrong_abi_and_leaks():
    libdw("0.196")
    found = check("--suite=malformed", "--expect", CORPUS / "expectations", "--unwinder=elfutils-perf@0.196", RECORDING)["findings"]
    assert {("stream-after-bad", "changed-answer"), ("stream-memory", "leak")} <= {(f["case"], f["verdict"]) for f in found if f["expectation"]}


def test_a_false_answer_to_a_query_is_found():
    adapter = wrong_adapter(r"declares (x86_64.perf-mask.0x0).0x\w+ as \1 0x1")
    assert {f["verdict"] for f in check("--case=arch-queries", "--unwinder", adapter, RECORDING, status=1)["findings"]} == {"wrong-query"}


def test_a_fault_of_the_whole_sample_excuses_only_its_own_frame():
    found = check("--case=no-register", "--unwinder", wrong_adapter("invents-rbx"), RECORDING, status=1)["findings"]
    assert [(f["verdict"], f["register"]) for f in found] == [("wrong-register", "rbx")]
