"""The gate for libdw, held to faults that are planted in 0.196."""

import json
import os
import platform
import re
import shlex

import changed_libdw
import pytest
from support import BUILD, CORPUS, ROOT, assert_one_line_error, check, framecheck, run

RELEASE = BUILD / "elfutils/0.196"
HOST = re.sub(r"^i.86$", "i386", platform.machine())
# The sample entry points of 0.196 unwind the host's own samples, on the hosts that they unwind any on.
RECORDING = CORPUS / HOST / "preserved-static.fcr"

SAMPLE_FRAME = "libdwfl_stacktrace/dwflst_sample_frame.c"
TRACKER_FAULT = ("libdwfl_stacktrace/dwflst_process_tracker.c", r"close\(t->fd\);", ";")


def changed(folder, *changes):
    return changed_libdw.build(folder, RELEASE, *changes)


def gate(build, *arguments, **options):
    return framecheck("gate", "--libdw", build, *arguments, **options).stdout


def new_findings(prefix, *cases, entry="elfutils", recording=RECORDING):
    report = check("--no-probes", "--expect", CORPUS / "expectations", f"--unwinder={entry}@{prefix}", *(f"--case={case}" for case in cases), recording, status=1)
    return {finding["case"]: finding for finding in report["findings"] if finding["unexpected"]}


def assert_reproduces(folder, prefix, finding, entry="elfutils", recording=RECORDING):
    """The reproducer fails with that build, and passes with the release."""
    framecheck("repro", f"--unwinder={entry}@{prefix}", f"--case={finding['case']}", f"--sample={finding['sample']}", "-o", folder / "bug", recording)
    if not (folder / "repro").exists():
        run("cc", "-o", folder / "repro", folder / "bug/repro.c", f"-L{RELEASE}/lib", "-ldw")
    statuses = [run(folder / "repro", folder / "bug/repro.samples", env={"LD_LIBRARY_PATH": f"{build}/lib"}, status=None).returncode for build in (prefix, RELEASE)]
    assert statuses == [1, 0], finding


def test_it_ends_with_the_build_that_it_tested_and_what_it_left_out(tmp_path):
    lines = gate("0.196", "--target=m68k", "--layout=full", "--reports", tmp_path, env={"PATH": str(tmp_path)}, cwd=tmp_path).splitlines()
    assert len(lines) < 24 and lines[1].startswith("m68k") and any(line.endswith(f"{tmp_path}/conformance.html") for line in lines)
    tested, left_out, verdict = lines[-3:]
    assert tested.startswith(f"Tested: libdw 0.196 for {HOST}, {(RELEASE / 'lib/libdw.so.1').resolve()}")
    assert all(words in left_out for words in ("the targets aarch64 arm i386", "minimal shuffled sparse", "the suite tracker", "crashes on m68k"))
    assert verdict == "The gate passes."
    assert {path.suffix for path in tmp_path.iterdir()} == {".txt", ".json", ".tap", ".xml", ".html"}


def test_what_a_narrower_run_leaves_out_has_not_broken(tmp_path):
    arguments = ["--suite=replay", "--no-probes", "--layout=full", "--last", tmp_path / "last.json", "--target=m68k"]
    assert "Since" not in gate("0.196", *arguments, "--target=ppc", "--layout=minimal")
    assert gate("0.196", *arguments).startswith("Since the last run:\nRegressions: 0. Fixes: 0. Other changes: 0.\n")


def test_bad_usage_is_refused(tmp_path):
    assert "--libdw" in framecheck("gate", status=2).stderr
    assert "--lock needs" in framecheck("gate", "--libdw=0.196", "--quick", "--lock", "--pins", tmp_path, status=2).stderr
    assert_one_line_error(framecheck("gate", "--libdw", tmp_path, status=2), "libdw.so.1")
    assert_one_line_error(framecheck("gate", "--libdw=0.196", "--pins", tmp_path / "none", status=2), "none is not a folder")
    (tmp_path / "fixed.ini").write_text("[A bug by another name]\nelfutils = i386\n")
    assert_one_line_error(framecheck("gate", "--libdw=0.196", "--pins", tmp_path, status=2), "A bug by another name")


@pytest.mark.parametrize("target, flags", [("edit-test", "--limit=2000"), ("conformance", "--case=tracker-end-idle"), ("ci-conformance", "--case=tracker-end-idle")])
def test_a_fault_in_a_trees_tracker_fails_each_make_target(tmp_path, target, flags):
    """The planted build stands where make would put the tree's. All three have the same suites, so two need only one case."""
    changed(tmp_path / "elfutils/src", TRACKER_FAULT)
    (tmp_path / "adapters").symlink_to(BUILD / "adapters")
    (tmp_path / "corpus").symlink_to(CORPUS)
    done = run("make", "-sC", ROOT, "-o", "all", "-o", "libdw", target, f"BUILD={BUILD}", f"ELFUTILS_SRC={tmp_path}", f"ARCHES={HOST}", "RECORDINGS=",
               f"REPORTS={tmp_path}/reports", f"EDIT_TEST={tmp_path}", f"CHECK_FLAGS={flags} --no-probes",
               env={"PATH": os.environ["PATH"], "FRAMECHECK_HOME": str(tmp_path)}, status=2)
    assert re.search(r"NEW +elfutils: releases-all fails", done.stdout) and "FAILS" in done.stdout, done.stdout + done.stderr


def test_a_fix_that_is_locked_in_cannot_be_reverted(tmp_path):
    """One bug of whole samples and one of a case, on a target where a run is short."""
    fixed = changed(tmp_path / "fixed", ("backends/arm_cfi.c", r"SV \(8\),", r"\g<0> SV (9),"),
                    ("libdwfl/frame_unwind.c", r"else\s+unwound->pc_state = DWFL_FRAME_STATE_PC_UNDEFINED;", ""))
    reverted = RELEASE
    pins = ["--target=arm", "--pins", tmp_path / "pins"]
    assert "Locked in: r9 has no default rule on arm" in gate(fixed, *pins, "--lock")
    assert "gate passes" in gate(fixed, *pins, "--quick")
    report = json.loads(gate(reverted, *pins, "--quick", "--format=json", status=1))
    assert {("lost-register", "r9"), ("false-end", None)} <= {(finding["verdict"], finding.get("register"))
                                                              for finding in report["findings"] if finding["unexpected"]}
    before = {path: path.read_bytes() for path in (tmp_path / "pins").iterdir()}
    assert "Nothing was locked in" in gate(reverted, *pins, "--lock", status=1)
    assert before == {path: path.read_bytes() for path in (tmp_path / "pins").iterdir()}


@pytest.mark.skipif(HOST != "x86_64", reason="the faults are planted in x86_64's backend")
def test_each_promise_of_the_contract_is_held_and_its_reproducer_tells_the_builds_apart(tmp_path):
    prefix = changed(tmp_path / "libdw",
                     ("libdwfl/dwfl_frame.c", r"(free_states \(state\);\s+return) err;", r"\1 DWARF_CB_ABORT;"),
                     ("libdwfl/dwfl_frame.c", r"__libdwfl_seterrno \(err\);", ""),
                     ("libdwfl/frame_unwind.c", r"free \(state->unwound\);", ""),
                     ("backends/x86_64_unwind.c", r"sp >= fp", "sp == fp"),
                     ("backends/x86_64_cfi.c", r"ULEB128_7 \(0\), /\*", "ULEB128_7 (1), /*"),
                     ("libdw/fde.c", r"fde->start >= fde->end\)", "0)"),
                     ("libdwfl/dwfl_module_getdwarf.c", r"file->address_sync = highest;", ";"),
                     ("libebl/eblinitreg_sample.c", r"= regs\[i\];", "= regs_mapping[i] == 2 ? 0 : regs[i];"))
    wanted = {"stream-early-stop": "changed-answer", "error-code": "silent-failure", "leak-corruption": "leak", "fallback-cycle": "runaway",
              "scratch-caller": "wrong-register", "scratch-first": "wrong-register",
              "form-tables": "changed-answer", "form-files": "changed-answer"}
    findings = new_findings(prefix, *wanted)
    assert {case: finding["verdict"] for case, finding in findings.items()} == wanted
    for finding in findings.values():
        assert_reproduces(tmp_path, prefix, finding)


@pytest.mark.skipif(HOST != "x86_64", reason="the sample entry points must take x86")
def test_a_fault_that_only_a_forged_file_reaches_is_found_and_reproduced(tmp_path):
    """Each entry point, target and case here meets another of the faults first."""
    prefix = changed(tmp_path / "libdw",
                     ("libdwfl/elf-from-memory.c", r"contents_size = shdrs_end;", "contents_size = class32 ? segments_end : shdrs_end;"),
                     ("libdwfl/segment.c", r"lookup_module\[i \+ need\]", "lookup_module[i + 1]"),
                     ("libdwfl/frame_unwind.c", r"if \(stack->used >= DWARF_EXPR_STACK_MAX\)", r"\g<0> stack->addrs[0] += 16; if (0)"),
                     ("libdwfl/frame_unwind.c", r"(case DW_OP_swap:.*?)free \(stack.addrs\);", r"\1"))
    other = changed(tmp_path / "other",
                    ("backends/x86_initreg_sample.c", r"perf_regs_mask != 0 &&", "0 &&"),
                    ("backends/x86_64_initreg_sample.c", r"\A", ""),
                    ("libdwfl/open.c", r"error = __libdw_gunzip [^;]*;", ""),
                    ("libdwfl/dwfl_frame.c", r"(err != DWARF_CB_OK\)\s+\{\s+)if \(process->callbacks->thread_detach\)", r"\1if (0)"))
    for build, entry, arch, case, words in (
            (prefix, "elfutils", "i386", "form-tables", "form=vdso"),
            (prefix, "elfutils-callbacks", "i386", "form-tables", "form=vdso"),
            (prefix, "elfutils", "x86_64", "form-tables", "form=neighbours"),
            (prefix, "elfutils", "x86_64", "form-limits", "form=deep-lit"),
            (prefix, "elfutils", "x86_64", "leak-damaged-cfi", "form=starved-swap"),
            (other, "elfutils", "x86_64", "form-tables", "form=debug-file-gzip"),
            (other, "elfutils-perf", "x86_64", "leak-less-input", "bytes are lost"),
            (other, "elfutils-callbacks", "x86_64", "stream-early-stop", "limit=1")):
        recording = CORPUS / arch / "preserved-static.fcr"
        finding = new_findings(build, case, entry=entry, recording=recording)[case]
        assert words in finding["detail"]
        assert_reproduces(tmp_path, build, finding, entry, recording)


@pytest.mark.parametrize("change", [(r"is_abi32 \? 13 : 31", "is_abi32 ? 14 : 31"), (r"return 13;", "return 14;"), (r"return EM_ARM;", "return EM_AARCH64;")])
def test_a_wrong_query_does_not_hide_behind_a_known_one(tmp_path, change):
    prefix, recording = changed(tmp_path / "libdw", (SAMPLE_FRAME, *change)), CORPUS / "arm/preserved-static.fcr"
    finding = new_findings(prefix, "arch-*", entry="elfutils-perf", recording=recording)["arch-abi-queries"]
    assert_reproduces(tmp_path, prefix, finding, "elfutils-perf", recording)


def test_a_tracker_that_loses_a_pid_when_it_comes_back_is_found(tmp_path):
    prefix = changed(tmp_path, ("libdwfl_stacktrace/dwflst_process_tracker.c", r"ent->dwfl = dwfl;\s+ent->invalid = false;\s+rwlock_unlock", "rwlock_unlock"))
    assert new_findings(prefix, "tracker-end-memory")["tracker-end-memory"]["verdict"] == "leak"


@pytest.mark.skipif(HOST != "x86_64", reason="the sample entry points must take x86")
@pytest.mark.parametrize("entry, case, changes", [
    ("elfutils", "form-tables", [("libdw/cfi.c", r"(require_cfa_offset \(fs\);\s+fs->cfa_val_offset = offset)", r"\1 & 0xffffff")]),
    ("elfutils", "form-tables", [("libdw/cfi.c", r"/\* Duplicate the state", r"cfi_assert (!fs->prev || !fs->prev->prev); \g<0>")]),
    ("elfutils", "form-tables", [("libdw/fde.c", r"get_uleb128 \(len, [^;]*", "len = *fde->instructions++")]),
    ("elfutils", "form-tables", [(SAMPLE_FRAME, r"const uint8_t \*d = &sample_arg", r"if (addr & 3) return false; \g<0>")]),
    ("elfutils", "stream-mappings", [(SAMPLE_FRAME, r"sample_arg->n_regs_mapping = ", r"if (!attached) \g<0>")]),
    ("elfutils-perf", "stream-mappings", [("backends/x86_initreg_sample.c", r"ebl->cached_perf_regs_mask == perf_regs_mask",
                                           "!(uint16_t) (ebl->cached_perf_regs_mask ^ perf_regs_mask)"), ("backends/x86_64_initreg_sample.c", r"\A", "")]),
    ("elfutils", "tracker-end-memory", [("libdwfl_stacktrace/dwflst_process_tracker.c", r"dwfltab, pid\)", "dwfltab, (uint16_t) pid)")]),
    ("elfutils", "tracker-file-rewritten", [("libdwfl_stacktrace/dwflst_tracker_find_elf.c", r"last_mtime != ", "last_mtime < ")]),
], ids=["offset", "states", "augmentation", "alignment", "mapping", "mask", "pid", "mtime"])
def test_a_value_that_is_cut_short_or_kept_too_long_is_found(tmp_path, entry, case, changes):
    prefix = changed(tmp_path / "libdw", *changes)
    assert_reproduces(tmp_path, prefix, new_findings(prefix, case, entry=entry)[case], entry)


def test_an_operand_that_is_read_too_narrowly_fails_its_probe_and_a_trampoline_keeps_its_mark(tmp_path):
    prefix = changed(tmp_path, ("libdw/cfi.c", r"= read_2ubyte_unaligned_inc", "= (int16_t) read_2ubyte_unaligned_inc"),
                     ("libdw/cfi.c", r"(useful for anything\? \*/\s+)get_uleb128 [^;]*", r"\1program++"),
                     ("libdwfl/dwfl_frame_pc.c", r"= state->unwound->signal_frame", "= false"))
    report = json.loads(gate(prefix, "--quick", "--target=x86_64", "--suite=probes", "--suite=replay", "--format=json", status=1))
    assert {bug["id"] for bug in report["bugs"] if bug["fails"]} == {"answer/cfa-advance-loc2", "answer/cfa-gnu-args-size", "answer/keeps-extras"}


@pytest.mark.parametrize("change, form", [(("backends/s390_initreg.c", r"\*pc &= [^;]*;", ""), "s390"),
                                          (("backends/s390_unwind.c", r"48 : 16", "48 : 8"), "s390-signal")])
def test_31_bit_s390_is_walked_though_nothing_can_run_it(tmp_path, change, form):
    prefix, recording = changed(tmp_path / "libdw", change), CORPUS / "s390x/preserved-static.fcr"
    finding = new_findings(prefix, "form-tables", entry="elfutils-callbacks", recording=recording)["form-tables"]
    assert f"form={form} " in finding["detail"]
    assert_reproduces(tmp_path, prefix, finding, "elfutils-callbacks", recording)


def test_each_of_several_causes_is_one_bug(tmp_path):
    """A leak that every count of the heap sees; an optional requirement; a probe that forged files rest on; and a list of threads."""
    prefix = changed(tmp_path, ("libdwfl/dwfl_module.c", r"dwarf_cfi_end \(mod->eh_cfi\);", ""),
                     ("libdw/dwarf_next_cfi.c", r"version >= 3\)", "version == 3)"),
                     ("libdwfl/dwfl_module_getdwarf.c", r"mod->dwerr = load_dw \(mod, &mod->debug\);", "mod->dwerr = DWFL_E_NO_DWARF;"),
                     ("libdwfl/dwfl_frame.c", r"return oa.ret;", "return err;"))
    report = json.loads(gate(prefix, "--quick", f"--target={HOST}", "--suite=probes", "--suite=malformed", "--suite=tracker", "--format=json", status=1))
    assert {bug["id"] for bug in report["bugs"] if bug["fails"]} == {
        "answer/flat-memory", "answer/cie-long-return-column", "answer/table-in-debug-file", "answer/no-history"}


@pytest.mark.parametrize("case, change", [
    ("scale-first-sample", ("libdw/fde.c", r"idx = \(l \+ u\) / 2", "idx = l")),
    ("scale-modules", ("libdwfl/dwfl_addrmodule.c", r"\(void\) INTUSE.*?;",
                       "for (mod = dwfl->modulelist; mod && address - mod->low_addr >= mod->high_addr - mod->low_addr;) mod = mod->next;")),
])
def test_a_look_up_that_has_become_linear_is_found(tmp_path, case, change):
    assert new_findings(changed(tmp_path, change), case)[case]["verdict"] == "slow"


def test_the_commands_of_the_guide_run(tmp_path):
    commands = [shlex.split(line, comments=True) for line in re.findall(r"(?m)^(?:make|framecheck) .*", (ROOT / "docs/porting.md").read_text())]
    targets = re.findall(r"(?m)^[a-z-]+", run("make", "-sC", ROOT, "help", env={"PATH": os.environ["PATH"]}).stdout)
    for program, *words in commands:
        if program == "make":
            assert {word for word in words if "=" not in word} <= set(targets)
        else:
            framecheck(*words, cwd=tmp_path)
    assert len(list((tmp_path / "kept/unwind-samples.d").glob("*.samples"))) == 2


def test_the_gate_takes_the_options_of_check_and_merge_takes_its_reports(tmp_path):
    arguments = ["gate", "--libdw=0.196", "--target=i386", "--suite=replay", "--layout=perf", "--allow-unlisted", "--gate=elfutils"]
    for name, shard in (("whole", []), ("first", ["--shard=1/2"]), ("second", ["--shard=2/2"])):
        framecheck(*arguments, *shard, "--reports", tmp_path / name)
    whole, parts = (json.loads(framecheck("merge", "--format=json", *(tmp_path / name / "conformance.json" for name in names)).stdout)
                    for names in (["whole"], ["first", "second"]))
    callbacks = [[cell for cell in report["results"] if "callbacks" in cell["unwinder"]] for report in (whole, parts)]
    assert callbacks[0] and callbacks[0] == callbacks[1]
