"""`framecheck audit`, mostly on assembly with the mistakes that people make in it."""

import json
import os
import shutil

import pytest
from support import ARCHES, CORPUS, TRIPLES, assert_one_line_error, compile_guest, framecheck, run

x86_64 = pytest.mark.skipif("x86_64" not in ARCHES, reason="written in x86_64 assembly")
aarch64 = pytest.mark.skipif("aarch64" not in ARCHES, reason="written in aarch64 assembly")
WRONG_CFI = CORPUS / "x86_64/wrong_cfi-static.fcr"
EXIT = {"x86_64": "mov $231, %eax; xor %edi, %edi; syscall", "aarch64": "mov x8, 94; mov x0, 0; svc 0"}
RETURN_COLUMN = {"x86_64": "rip", "aarch64": "x30"}


def function(name, body):
    return f".globl {name}\n.type {name}, %function\n{name}:\n.cfi_startproc\n{body}\n.cfi_endproc\n.size {name}, . - {name}\n"


def assemble(folder, start, *functions, arch="x86_64", flags=()):
    """A program without libc that runs START and exits."""
    source, program = folder / "guest.s", folder / "guest"
    source.write_text(function("_start", f".cfi_undefined {RETURN_COLUMN[arch]}\n{start}\n{EXIT[arch]}") + "".join(functions))
    run(f"{TRIPLES[arch]}-gcc", "-g", "-nostdlib", "-static", "-Wl,--build-id", *flags, "-o", program, source)
    return program


def audit(*arguments, status=0, **options):
    return json.loads(framecheck("audit", "--format", "json", *arguments, status=status, **options).stdout)


def brief(findings):
    return [(f["evidence"], f["function"], f["register"], f["offsets"]) for f in findings]


LEAF = function("leaf", "nop\nret")
PUSH_RBX = "push %rbx; .cfi_adjust_cfa_offset 8; .cfi_offset rbx, -16"
POP_RBX = "pop %rbx; .cfi_adjust_cfa_offset -8; .cfi_restore rbx"
FORGETFUL = function("forgetful", "push %rax\nnop\ncall leaf\npop %rax\nret")
CLOBBERS = function("clobbers", "mov $5, %ebx\nret")
BRANCHES = function("branches", "test %edi, %edi\njz 1f\nnop\ninc %eax\n1: ret")


@x86_64
def test_a_range_is_reported_once_against_the_function_whose_row_is_wrong(tmp_path):
    program = assemble(tmp_path, "call forgetful; call forgetful", FORGETFUL, LEAF)
    line = (tmp_path / "guest.s").read_text().splitlines().index("nop") + 1
    report = audit("--", program, status=1, cwd=tmp_path)
    assert brief(report["findings"]) == [("bad-cfi", "forgetful", "rsp", [1, 7])]
    finding = report["findings"][0]
    assert (finding["module"], finding["source"], finding["rule"]) == ("guest", f"guest.s:{line}", "CFA = rsp+8")
    assert int(finding["truth"], 16) - int(finding["gives"], 16) == 8 and "rsp+16" in finding["hint"]
    text = framecheck("audit", "-v", "--", program, status=1, cwd=tmp_path).stdout
    assert text.startswith(f"guest.s:{line}: bad-cfi: rsp in forgetful+0x1..0x7") and "=> " in text
    assert text.endswith("FAILED: 1 bad-cfi\n")
    assert audit("--function", "leaf", "--", program)["findings"] == []


@x86_64
def test_swapped_slots_are_unproven_while_equal_and_wrong_otherwise(tmp_path):
    swapped = function("swapped", """push %rbx; .cfi_adjust_cfa_offset 8
        push %rbp; .cfi_adjust_cfa_offset 8; .cfi_offset rbp, -16; .cfi_offset rbx, -24
        pop %rbp; .cfi_adjust_cfa_offset -8; .cfi_restore rbp; .cfi_restore rbx
        pop %rbx; .cfi_adjust_cfa_offset -8; ret""")
    program = assemble(tmp_path, "xor %ebx, %ebx; xor %ebp, %ebp; call swapped", swapped)
    report = audit("--", program)
    assert report["findings"] == [] and {f["register"] for f in report["unproven"]} == {"rbx", "rbp"}
    assert {f["evidence"] for f in audit("--require-proof", "--", program, status=1)["findings"]} == {"unproven"}
    report = audit("--", assemble(tmp_path, "mov $1, %ebx; mov $2, %ebp; call swapped", swapped), status=1)
    assert {(f["register"], f["hint"]) for f in report["findings"]} == {
        ("rbx", "the true value is in rbx itself"), ("rbp", "the true value is in rbp itself")}
    assert report["unproven"] == []


@x86_64
def test_a_second_path_with_another_frame_size_is_sampled_again(tmp_path):
    joins = function("joins", "mov %rsp, %rsi\ntest %edi, %edi\njz 1f\npush %rax\n1: nop\nmov %rsi, %rsp\nret")
    program = assemble(tmp_path, "xor %edi, %edi; 2: call joins; inc %edi; cmp $2, %edi; jne 2b", joins)
    findings = audit("--", program, status=1)["findings"]
    assert brief(findings) == [("bad-cfi", "joins", "rsp", [8, 9])] and "another path" in findings[0]["hint"]


@x86_64
def test_a_register_that_is_not_restored_is_blamed_on_the_function_that_changed_it(tmp_path):
    program = assemble(tmp_path, "call outer; call then_jumps", function("outer", "call clobbers; ret"), CLOBBERS,
                       function("then_jumps", "mov $9, %r12d; jmp leaf"), LEAF)
    assert brief(audit("--", program, status=1)["findings"]) == [
        ("abi-violation", "clobbers", "rbx", [5, 5]), ("abi-violation", "then_jumps", "r12", [6, 6])]
    assert audit("--registers", "pc,sp", "--", program)["findings"] == []


@x86_64
def test_a_scratch_register_may_hold_a_value_only_over_a_callee_that_leaves_it(tmp_path):
    keeps = function("keeps", "mov %rbx, %r8; .cfi_register rbx, r8; call callee; .cfi_restore rbx; ret")
    start = "mov $7, %ebx; call keeps"
    report = audit("--", assemble(tmp_path, start, keeps, function("callee", "nop; ret")))
    assert report["findings"] == [] and brief(report["unproven"]) == [("unproven", "keeps", "rbx", [3, 3])]
    report = audit("--", assemble(tmp_path, start, keeps, function("callee", "inc %r8; ret")), status=1)
    assert brief(report["findings"]) == [("bad-cfi", "keeps", "rbx", [3, 3])]


@aarch64
@pytest.mark.parametrize("signing, authenticating, offsets", [
    (".cfi_negate_ra_state", ".cfi_negate_ra_state", None), ("", "", [4, 8]), (".cfi_negate_ra_state", "", [12, 12])])
def test_negate_ra_state(tmp_path, signing, authenticating, offsets):
    signs = function("signs", f"hint 25; {signing}; nop; hint 29; {authenticating}; ret")
    # One signature in 128 is zero, so there are several.
    program = assemble(tmp_path, "bl signs; bl signs; bl signs", signs, arch="aarch64")
    findings = audit("--every", "all", "--", program, status=1 if offsets else 0)["findings"]
    assert brief(findings) == ([("bad-cfi", "signs", "pc", offsets)] if offsets else [])
    assert all("negate_ra_state" in finding["hint"] for finding in findings)
    assert audit("--cpu", "max,pauth=off", "--", program)["findings"] == []


@x86_64
def test_missing_cfi_fails_only_where_it_was_asked_for(tmp_path):
    program = assemble(tmp_path, "call bare; call leaf", LEAF, ".globl bare\nbare: nop\nret\n")
    assert brief(audit("--", program)["findings"]) == [("no-cfi", "bare", None, [0, 1])]
    assert "guest: bare" in framecheck("audit", "--", program).stdout
    for option in (["--strict"], ["--function", "bar?"]):
        assert [finding["fails"] for finding in audit(*option, "--", program, status=1)["findings"]] == [True]


@x86_64
def test_what_did_not_run_is_listed_and_recordings_add_up(tmp_path):
    program = assemble(tmp_path, "mov (%rsp), %edi; dec %edi; call branches", BRANCHES, function("idle", "ret"))
    report = audit("--module", "guest", "-o", tmp_path / "a.fcr", "--", program)
    assert [(f["function"], f["ran"], f["offsets"]) for f in report["unchecked"]] == [
        ("branches", "partly", [[5, 5]]), ("idle", "never", [])]
    module = report["modules"][0]
    assert (module["entered_functions"], module["functions"], module["checked_instructions"]) == (2, 3, 9)
    assert 0.8 * module["code_bytes"] < module["checked_bytes"] < module["code_bytes"]
    assert brief(audit("--require-run", "branches", tmp_path / "a.fcr", status=1)["findings"]) == [("not-run", "branches", None, [5, 5])]
    framecheck("record", "-o", tmp_path / "b.fcr", "--", program, "argument")
    assert len(audit("--require-run", "branches", tmp_path / "a.fcr", tmp_path / "b.fcr")["modules"]) == 1
    assert "never ran" in framecheck("audit", "--require-run", "idle", tmp_path, status=1).stdout
    assert audit("--require-run", "absent", tmp_path, status=1)["missing_functions"] == ["absent"]
    assert_one_line_error(framecheck("audit", "--function", "idle", tmp_path, status=2), "nothing was judged")


@pytest.mark.host
@pytest.mark.parametrize("arguments, words", [
    (["--function", "wrong_cfi", WRONG_CFI], "--function wrong_cfi"), (["--module", "libc*", WRONG_CFI], "wrong_cfi-static"),
    (["--registers", "x19", WRONG_CFI], "x19"), (["/bin/sh"], "put -- before")])
def test_a_name_that_selects_nothing_is_an_error(arguments, words):
    assert_one_line_error(framecheck("audit", *arguments, status=2), words)


@pytest.mark.host
@pytest.mark.parametrize("entry, suppressed", [
    ('function = "other, wrong_*"', True), ("Module = 'a b', wrong_cfi-static # both\nregister = SP\nevidence = BAD-CFI", True),
    ("function = wrong_cfa\noffsets = 0..0x100", True), ("function = wrong_cfa\noffsets = 0", False),
    ("function = *\noffsets = 0x1000", False), ('function = "f(char * const)" operator<< g(int)', False),
    ("function = wrong_cfa\nregister = rbx", False), ("function = wrong_cfa\nevidence = abi-violation", False)])
def test_suppressions(tmp_path, entry, suppressed):
    path = tmp_path / "known.ini"
    path.write_bytes(f"\ufeff[Known]\n{entry}\nreason = On purpose.\n[Elsewhere]\narch = s390x\nmodule = *\nreason = x\n"
                     .replace("\n", "\r\n").encode())
    report = audit("--suppressions", path, WRONG_CFI, status=0 if suppressed else 1)
    assert [(f["function"], f["reason"]) for f in report["suppressed"]] == [("wrong_cfa", "On purpose.")] * suppressed
    assert report["unused_suppressions"] == [f"{path}:1"] * (not suppressed)


@pytest.mark.host
@pytest.mark.parametrize("entry, line", [
    ("fuction = f", 2), ("function = f\nevidence = bad", 3), ("function =", 2), ("function = 'f", 2), ("function = f", 1),
    ("reason = r", 1), ("module = m\noffsets = 9..2", 3), ("register = rbz", 2), ("arch = vax", 2), ("reason = a\nreason = b", 3),
    ("function = foo(char * const)", 2), ("function = f ; was wrong_*", 2), ("module = m // *", 2), ("function = f *", 2),
    ("function = 'f'*", 2), ("function = map<int, wrong_*>::at", 2), ("function = operator wrong_*", 2)])
def test_a_mistake_in_a_suppression_names_its_line(tmp_path, entry, line):
    (tmp_path / "known.ini").write_text(f"[Known]\n{entry}\n")
    assert_one_line_error(framecheck("audit", "--suppressions", tmp_path / "known.ini", WRONG_CFI, status=2), f"known.ini:{line}:")


@x86_64
@pytest.mark.parametrize("place", ["beside", ".debug", "build id", "stale", "nowhere"])
def test_a_stripped_program_and_its_debug_file(tmp_path, place):
    """Its CFI is in a compressed .debug_frame, so it is found only with the right debug file."""
    folder = tmp_path / "a folder"
    folder.mkdir()
    program = assemble(folder, "call forgetful", FORGETFUL, LEAF)
    (folder / "guest.s").write_text(".cfi_sections .debug_frame\n" + (folder / "guest.s").read_text())
    run("gcc", "-g", "-nostdlib", "-static", "-Wl,--build-id", "-o", program, folder / "guest.s")
    build_id = run("readelf", "-n", program).stdout.split("Build ID: ")[1].split()[0]
    debug = {".debug": folder / ".debug/guest.dbg",
             "build id": tmp_path / f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"}.get(place, folder / "guest.dbg")
    debug.parent.mkdir(parents=True, exist_ok=True)
    run("objcopy", "--only-keep-debug", "--compress-debug-sections", program, debug)
    run("objcopy", "--strip-all", *([] if place == "build id" else [f"--add-gnu-debuglink={debug}"]), program)
    if place == "stale":
        debug.write_bytes(debug.read_bytes() + b"\0")
    if place == "nowhere":
        debug.unlink()
    framecheck("record", "--sysroot", tmp_path, "-o", tmp_path / "a.fcr", "--", "guest",
               env={**os.environ, "PATH": f"{folder}:{os.environ['PATH']}"})
    shutil.rmtree(folder)
    found = place not in ("stale", "nowhere")
    (finding,) = audit(tmp_path / "a.fcr", status=1 if found else 2)["findings"]
    assert (finding["evidence"], finding["function"]) == (("bad-cfi", "forgetful") if found else ("no-cfi", "0x401000..0x401019"))
    assert ("guest.s:" in (finding["source"] or "")) == found


@x86_64
@pytest.mark.parametrize("ending, options, words", [
    ("ud2", [], "SIGILL"), ("1: jmp 2f; 2: jmp 1b", ["--max-instructions", "10000"], "instruction"),
    ("1: mov $34, %eax; syscall; jmp 1b", ["--max-seconds", "2"], "second")])
def test_a_guest_that_crashes_or_never_ends_gets_a_whole_report(tmp_path, ending, options, words):
    program = assemble(tmp_path, f"call forgetful; {ending}", FORGETFUL, LEAF)
    report = audit(*options, "--", program, status=1, env={**os.environ, "TMPDIR": str(tmp_path)})
    assert [f["function"] for f in report["findings"]] == ["forgetful"] and words in report["recordings"][0]["ending"]
    assert not list(tmp_path.glob("*.fcr*"))


@x86_64
def test_both_streams_of_the_guest_go_to_standard_error(tmp_path):
    writes = "".join(f"mov $1, %eax; mov ${fd}, %edi; lea text+{3 * fd - 3}(%rip), %rsi; mov $3, %edx; syscall\n" for fd in (1, 2))
    done = framecheck("audit", "--format", "json", "--", assemble(tmp_path, writes, '.data\ntext: .ascii "outerr"\n'))
    assert done.stderr.startswith("outerr") and json.loads(done.stdout)["samples"] == 13


def test_a_missing_library_is_an_error(tmp_path):
    arch = ARCHES[0]
    run(f"{TRIPLES[arch]}-gcc", "-shared", "-o", tmp_path / "libgone.so", "-xc", "/dev/null")
    program = compile_guest(arch, "int main(void) { return 0; }", tmp_path, f"-L{tmp_path}", "-Wl,--no-as-needed", "-lgone")
    last_line = framecheck("audit", "--", program, status=2).stderr.splitlines()[-1]
    assert "libgone.so" in last_line and "--sysroot" in last_line
    assert audit("--env", f"LD_LIBRARY_PATH={tmp_path}", "--function", "main", "--", program)["findings"] == []


@pytest.mark.parametrize("arch", [arch for arch in ARCHES if arch in ("i386", "s390x")] or ARCHES[:1])
def test_a_dynamic_program_is_clean_and_loads_the_sysroots_libc(tmp_path, arch):
    """On i386 that is so although the host may have a libc too, and its pc thunks overwrite ebx."""
    program = compile_guest(arch, "volatile int zero; int main(void) { return zero; }", tmp_path)
    report = audit("--module", "guest", "--module", "libc.so.6", "--", program, status=None)
    assert [f for f in report["findings"] if f["fails"] and f["module"] == "guest" and f["function"] != "_start"] == []
    assert any(TRIPLES[arch] in module["path"] for module in report["modules"])
