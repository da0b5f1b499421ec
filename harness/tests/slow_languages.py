"""`audit` on the output of other compilers than GCC. `make audit-languages` runs this."""

import os
from pathlib import Path

from support import run
from test_audit import audit, x86_64
from test_audit_blame import CASES, CLANG, failures


def build(tmp_path, name, source, *command):
    (tmp_path / name).write_text(source)
    run(*command, "-o", "guest", name, cwd=tmp_path, env={**os.environ, "GOCACHE": str(tmp_path / "cache")})
    return tmp_path / "guest"


def test_clang(tmp_path):
    program = build(tmp_path, "guest.cc", """
        #include <stdexcept>
        [[gnu::noinline]] int descend(int depth) { if (!depth) throw std::runtime_error("deep"); return descend(depth - 1) * depth; }
        int main(int count, char **) { try { return descend(count + 2); } catch (std::exception &) { return 0; } }
        """, max(Path("/usr/bin").glob("clang++-[0-9][0-9]"), default="clang++"), "-O2", "-g")
    report = audit("--module", "guest", "--", program)
    assert report["truth_lost"] == 0 and report["switching"] > 0
    assert report["modules"][0]["entered_functions"] >= 2


def test_rust_with_a_thread_that_panics(tmp_path):
    program = build(tmp_path, "guest.rs", """
        #[inline(never)] fn descend(depth: u64) -> u64 { if depth == 0 { panic!("deep") } else { descend(depth - 1) * depth } }
        fn main() { assert!(std::thread::spawn(|| descend(3)).join().is_err()); }
        """, "rustc", "-O", "-g")
    report = audit("--module", "guest", "--", program)
    assert report["recordings"][0]["ending"] == "exited with status 0"
    assert report["truth_lost"] == 0 and report["switching"] > 0


def test_go_is_not_held_to_the_c_abi(tmp_path):
    program = build(tmp_path, "guest.go", 'package main\nfunc main() { println("hello") }\n', "go", "build")
    report = audit("--", program, status=None)
    assert [module["pc_and_sp_only"] for module in report["modules"] if module["module"] == "guest"] == [True]
    faults = [finding for finding in report["findings"] if finding["fails"]]
    assert all(finding["register"] in ("rsp", "rip") and finding["function"].startswith(("runtime.", "_rt0_", "time.now")) for finding in faults), faults
    assert report["excused_instructions"] > report["judged_instructions"]
    assert "main.main" not in {finding["function"] for finding in report["unjudged"]}


CGO = r"""package main
/*
void bad(void);
__asm__(".text; .globl bad; .type bad, @function; bad: .cfi_startproc; push %rbx; .cfi_def_cfa_offset 16; .cfi_offset rbx, -24;"
        "inc %rbx; pop %rbx; .cfi_def_cfa_offset 8; .cfi_restore rbx; ret; .cfi_endproc; .size bad, . - bad");
*/
import "C"
func main() { C.bad() }
"""


@x86_64
def test_c_in_a_stripped_go_program_is_judged_as_c(tmp_path):
    for mode in ("exe", "pie"):
        program = build(tmp_path, "guest.go", CGO, "go", "build", f"-buildmode={mode}", "-ldflags=-s -w")
        report = audit("--module", "guest", "--", program, status=1)
        assert [(f["function"], f["register"]) for f in report["findings"] if f["fails"]] == [("bad", "rbx")]


@x86_64
def test_a_function_takes_in_what_bolt_has_split_off(tmp_path):
    bolt = max(Path("/usr/lib").glob("llvm-*/bin/llvm-bolt"))
    run(CLANG, "-O2", "-Wl,-q", "-o", tmp_path / "guest", CASES / "bolt_warm_fragment.c")
    run(bolt, "guest", "-instrument", f"-instrumentation-file={tmp_path}/profile", "-o", "counting", cwd=tmp_path)
    run(tmp_path / "counting")
    run(bolt, "guest", "-data", "profile", "-o", "split", "-reorder-blocks=ext-tsp", "-split-functions", "-split-strategy=cdsplit",
        "-frame-opt=hot", cwd=tmp_path)
    assert failures("--function", "route", "--", tmp_path / "split") == [("bad-cfi", "route.warm", "rsp")]
