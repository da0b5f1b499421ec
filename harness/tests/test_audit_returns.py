"""A function that changes sp or the vector length is blamed for it, and its callers are not."""

import pytest
from support import TRIPLES, run
from test_audit import aarch64, assemble, audit, function, x86_64
from test_audit_blame import CLANG, failures
from test_audit_unseen import RETURN, build, each_target, move_sp, with_c

CALLERS = """
#include <unistd.h>
void f(void);
__attribute__((noinline)) int with_frame_pointer(int n) { volatile char *p = __builtin_alloca(n); p[0] = 1; f(); return p[0] - 1; }
__attribute__((noinline)) void without(void) { f(); getpid(); _exit(0); }
int main(int argc, char **argv) { with_frame_pointer(argc * 16); without(); }
"""


def returns_with(arch, distance):
    if arch == "x86_64":
        return function("f", "pop %rax; .cfi_adjust_cfa_offset -8; .cfi_register rip, rax\n"
                        f"{move_sp(arch, distance)}push %rax; .cfi_adjust_cfa_offset 8; ret")
    return function("f", move_sp(arch, distance) + RETURN[arch])


@each_target
@pytest.mark.parametrize("distance", [-16, 16])
def test_a_return_with_another_sp_is_the_callees_violation(tmp_path, arch, distance):
    program = with_c(tmp_path, arch, returns_with(arch, distance), CALLERS)
    (finding,) = audit("--function", "f", "--function", "with*", "--", program, status=1)["findings"]
    assert (finding["evidence"], finding["function"]) == ("abi-violation", "f")
    assert f"16 bytes too {'low' if distance < 0 else 'high'}, which with_frame_pointer" in finding["hint"]


@x86_64
def test_a_caller_that_expects_it_must_describe_it(tmp_path):
    pops = function("pops", "ret $8")
    right = function("right", "push $1; .cfi_adjust_cfa_offset 8; call pops; .cfi_adjust_cfa_offset -8; ret")
    late = function("late", "push $1; .cfi_adjust_cfa_offset 8; call pops; push $1; pop %rax; .cfi_adjust_cfa_offset -8; ret")
    assert failures("--", assemble(tmp_path, "call right; call late", pops, right, late)) == [("bad-cfi", "late", "rsp")]


@pytest.mark.parametrize("arch", [pytest.param("aarch64", marks=aarch64), pytest.param("x86_64", marks=x86_64)])
def test_llvms_callee_pops_convention_is_no_violation(tmp_path, arch):
    arguments = ", ".join(f"long a{n}" for n in range(12))
    (tmp_path / "guest.c").write_text(f"""
        __attribute__((noinline, swiftasynccall)) void pops({arguments}) {{ __asm__ volatile("" :: "r"(a11)); }}
        #define CALL pops(n, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, n)
        __attribute__((noinline)) int fixed(int n) {{ CALL; return 0; }}
        __attribute__((noinline)) int varying(int n) {{ volatile char *p = __builtin_alloca(n); p[0] = 0; CALL; return p[0]; }}
        int main(int n, char **v) {{ return fixed(n) + varying(n); }}""")
    run(CLANG, f"--target={TRIPLES[arch]}", "-O2", "-static", "-o", tmp_path / "guest", tmp_path / "guest.c")
    found = failures("--function=pops", "--function=fixed", "--function=varying", "--registers=pc,sp", "--", tmp_path / "guest")
    assert [each for each in found if each[0] != "bad-cfi"] == []


@aarch64
@pytest.mark.parametrize("flag, expected", [("-DSAVE", []), ("-DWRONG", [("bad-cfi", "inner", "vg")]), ("-DNONE", [("bad-cfi", "inner", "vg")])])
def test_the_vector_length_is_judged_where_it_changes(tmp_path, flag, expected):
    program = build(tmp_path, "sme_vector_length.c", flag, "-static", arch="aarch64")
    assert failures("--function", "inner", "--function", "outer", "--", program) == expected


@aarch64
def test_a_length_that_the_kernel_changes_is_nobodys_fault(tmp_path):
    program = with_c(tmp_path, "aarch64", "", "#include <sys/prctl.h>\nint main(void) { return prctl(PR_SVE_SET_VL, 16) != 16; }")
    report = audit("--function", "main", "--function", "*prctl", "--", program)
    assert report["recordings"][0]["ending"] == "exited with status 0" and report["findings"] == report["unproven"] == []
