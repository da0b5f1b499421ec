"""Recordings of what GCC 16 and clang 21 emit: vlenb in a CFA, and negate_ra_state_with_pc."""

import pytest
from support import ROOT, check

pytestmark = pytest.mark.host


@pytest.mark.parametrize("name, faults", [
    ("aarch64-gcc16-standard", {}),
    ("riscv64-clang21-vectors", {}),
    # The row calls the address unsigned at autiasp, which has yet to run. LLVM's pull request 211702 moves it.
    ("aarch64-clang21-signed-with-pc", {("fixture_main", "pc"): 1, ("in_frame", "pc"): 1}),
    # The epilogue uses def_cfa_offset while the CFA is an expression, which that leaves in force.
    ("riscv64-gcc16-vectors", {("in_frame", "sp"): 5}),
])
def test_only_the_compilers_own_faults_are_bad_cfi(name, faults):
    report = check("--unwinder=reference", ROOT / "harness/tests/newer-compilers" / f"{name}.fcr")
    [result] = report["results"]
    assert result["verdicts"] == {"pass": result["samples"]}
    assert result["evidence"]["complete"] == result["samples"] - sum(faults.values())
    assert {(gap["function"], gap["register"]): gap["count"] for gap in report["cfi_gaps"]} == faults
