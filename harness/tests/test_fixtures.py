"""The fixtures provoke what they state, and the matrix covers what it claims."""

import itertools
import json
import os
import re
import sys

import pytest
from support import ARCHES, BUILD, ROOT, check, fixture, functions, run, samples

MAIN = [arch for arch in ARCHES if (ROOT / "arch" / arch / "frame.inc").exists()]
SOURCES = [path for pattern in ("fixtures/*.[cS]", "fixtures/libc/*.c", "fixtures/libc/*.cc", "arch/*/fixtures/*.[cS]")
           for path in ROOT.glob(pattern) if not path.name.endswith(".plugin.c")]
KEYS = r"flags(\.[\w/]+)?|libs|variants|arches|without|needs|corpus|conformance|record|ends|tidy"

# DWARF 5 table 7.29 and the GNU extensions that are not tied to one target.
INSTRUCTIONS = """advance_loc offset restore nop set_loc advance_loc1 advance_loc2 advance_loc4 offset_extended
    restore_extended undefined same_value register remember_state restore_state def_cfa def_cfa_register def_cfa_offset
    def_cfa_expression expression offset_extended_sf def_cfa_sf def_cfa_offset_sf val_offset val_offset_sf val_expression
    GNU_args_size GNU_negative_offset_extended""".split()
# DWARF 5 section 2.5.1, less what section 6.4.2 forbids and what needs a function's debug entry or a thread's storage.
OPERATIONS = """addr deref const1u const1s const2u const2s const4u const4s const8u const8s constu consts dup drop over pick
    swap rot xderef abs and div minus mod mul neg not or plus plus_uconst shl shr shra xor bra eq ge gt le lt ne skip
    bregx deref_size xderef_size nop""".split() + [f"lit{number}" for number in range(32)]


def recording(arch, build):
    return BUILD / "corpus" / arch / f"{build}.fcr"


def frames_text(arch, build):
    return run("readelf", "--debug-dump=frames", fixture(arch, build), status=None).stdout


def make(*arguments, **options):
    return run("make", "-s", f"BUILD={BUILD}", *arguments, cwd=ROOT, env={"PATH": os.environ["PATH"]}, **options)


@pytest.mark.host
def test_there_are_forty_fixtures_and_each_says_what_it_provokes():
    assert len({path.stem for path in SOURCES}) >= 40
    for path in SOURCES:
        text = path.read_text()
        assert re.match(r"/\*\s[^@]{20}", text), path
        for line in re.findall(r"^/\* @.*", text, re.M):
            assert re.fullmatch(rf"/\* @({KEYS}) [^^#$]+ \*/", line), f"{path}: {line}"


@pytest.mark.parametrize("arch", MAIN)
def test_hand_written_cfi_has_every_instruction_and_operation(arch):
    assert set(re.findall(r"DW_CFA_(\w+)", frames_text(arch, "cfi_instructions-static"))) == set(INSTRUCTIONS)
    used = set(re.findall(r"DW_OP_(\w+)", frames_text(arch, "cfi_operations-pie")))
    assert {re.sub(r"breg\d+", "breg", name) for name in used} == {*OPERATIONS, "breg"}


@pytest.mark.parametrize("arch", MAIN)
def test_hand_written_cfi_has_every_form_of_cie(arch):
    text = frames_text(arch, "cfi_entries-static")
    eh_frame, debug_frame = text.split("Contents of the .debug_frame section")
    assert set(re.findall(r"Version: +(\d)", eh_frame)) == {"1", "3"}
    assert set(re.findall(r" (f{8}|f{16}) CIE\n +Version: +(\d)", debug_frame)) == {
        *(("f" * 8, version) for version in "134"), *(("f" * 16, version) for version in "34")}
    encodings = set()
    for letters, data in re.findall(r'Augmentation: +"z(\w+)".*?Augmentation data: +([^\n]*)', eh_frame, re.S):
        values = bytes.fromhex(data)
        encodings |= {values[0], values[-1]}
    assert {encoding & 0x0f for encoding in encodings} >= {0x00, 0x02, 0x03, 0x04, 0x0b, 0x0c}
    assert {encoding & 0xf0 for encoding in encodings} == {0x00, 0x10, 0x20, 0x30, 0x40, 0x50, 0x90}
    assert (0x1a in encodings) == (arch not in ("riscv64", "s390x"))
    assert ".eh_frame_hdr" in run("readelf", "-SW", fixture(arch, "cfi_entries-static")).stdout


@pytest.mark.parametrize("build", ["cfi_instructions-static", "cfi_operations-pie", "cfi_entries-static", "return_register-static"])
@pytest.mark.parametrize("arch", MAIN)
def test_hand_written_cfi_runs_and_is_right(arch, build):
    written = set(re.findall(r" t (\w+)", run("nm", fixture(arch, build)).stdout)) - {"memset", "memcpy", "relocate", "run"}
    ran = {sample["frames"][0]["function"] for sample in samples(recording(arch, build))}
    assert {name for name in written - ran if not name.startswith(("guest_", "_"))} == set()
    report = check("--unwinder=reference", recording(arch, build))
    gaps = [("no-cfi", "in_scratch_register")] * (build == "return_register-static")
    assert [(gap["evidence"], gap["function"]) for gap in report["cfi_gaps"]] == gaps
    assert report["results"][0]["evidence"]["complete"] == report["results"][0]["samples"] - len(gaps)


@pytest.mark.parametrize("arch, build, pattern", [(arch, build, pattern) for arches, build, pattern in [
    (MAIN, "epilogues-static", r"remember_state.*restore_state.*remember_state"),
    (["x86_64", "aarch64", "ppc64le", "s390x"], "stack_probes-static", r"DW_CFA_def_cfa: r1[124] [^\n]*ofs 4\d{4}"),
    (MAIN, "huge_frame-static", r"def_cfa_offset: 70\d{3}"),
    (["aarch64"], "pointer_auth-static", r'negate_ra_state.*"zRB"|"zRB".*negate_ra_state'),
    (["aarch64"], "sve_frame-static", r"def_cfa_expression[^\n]*\(vg\).*DW_CFA_expression: r73[^\n]*\(vg\)"),
    (["riscv64"], "millicode-static", r"Return address column: 5"),
    (["s390x"], "saved_in_floats-static", r"DW_CFA_register: r15 in r16"),
    (["ppc64le"], "condition_fields-static", r"(?=.*r70 at)(?=.*r71 at)(?=.*r72 at)"),
    (["ppc64le"], "vector_saves-static", r"r108 at"),
] for arch in arches if arch in ARCHES])
def test_the_compiler_gave_the_cfi_that_a_fixture_is_for(arch, build, pattern):
    assert re.search(pattern, frames_text(arch, build), re.S)


@pytest.mark.parametrize("arch", MAIN)
def test_the_stacks_that_fixtures_are_for_are_sampled(arch):
    def stacks(build):
        return [functions(sample) for sample in samples(recording(arch, build))]

    assert any(stack[:3] == ["rarely", "split.cold", "fixture_main"] for stack in stacks("hot_cold-static"))
    assert any(stack[:3] == ["touch", None, "fixture_main"] for stack in stacks("anonymous_code-static"))
    assert any(stack[:2] == [None, "fixture_main"] for stack in stacks("plt_stubs-shared"))
    assert any(stack[:3] == ["guest_write", "fixture_main", "guest_start"] for stack in stacks("without_cfi-static"))
    assert {stack[-1] for stack in stacks("unmarked_entry-static")} == {"unmarked_entry"}
    assert max(stack.count("descend") for stack in stacks("deep_recursion-static")) == 2000
    assert max(stack.count("small") for stack in stacks("mutual_recursion-static")) == 8
    calls = itertools.groupby(samples(recording(arch, "shrink_wrap-static")), lambda sample: sample["frames"][0]["function"])
    early_return, *rest = [{sample["frames"][0]["sp"] for sample in run} for name, run in calls if name == "wrapped"]
    assert len(early_return) == 1 and len(set.union(*rest)) > 1


def test_every_pair_of_options_meets_in_the_matrix():
    shown = make("--eval=show:;@$(foreach f,$(matrix.factors),echo $(matrix.$f);) echo $(MATRIX_ROWS)", "show").stdout
    *factors, rows = [line.split() for line in shown.splitlines()]
    assert len(factors) == 6
    for (i, left), (j, right) in itertools.combinations(enumerate(factors), 2):
        assert {(row.split(".")[i], row.split(".")[j]) for row in rows} == set(itertools.product(left, right))


def test_shards_split_the_matrix_evenly():
    narrow = ["matrix-list", "ARCHES=riscv64 m68k", "FIXTURES=leaf callback cfi_entries"]
    whole = make(*narrow).stdout.split()
    shards = [make(*narrow, f"SHARD={index}/3").stdout.split() for index in (1, 2, 3)]
    assert sorted(sum(shards, [])) == whole and max(map(len, shards)) - min(map(len, shards)) <= 1
    assert not [name for name in whole if "gold" in name or re.search("m68k/.*(clang|pie)", name)]
    assert "SHARD=4/3" in make(*narrow, "SHARD=4/3", status=2).stderr


@pytest.mark.host
@pytest.mark.parametrize("evidence, function, complaint", [
    ({"complete": 10**6}, "listed", None),
    ({"complete": 10**6}, "other", "no list explains"),
    ({"complete": 10**6}, None, "no longer occurs"),
    ({"complete": 10**6, "truth-lost": 101}, "listed", "truth-lost"),
    ({"complete": 10**5}, "listed", "should have"),
])
def test_the_matrix_gate(evidence, function, complaint, tmp_path):
    gap = {"arch": "s390x", "evidence": "bad-cfi", "module": "m", "function": function, "sample": 1, "recording": "r",
           "entry": "one" if function == "listed" else None}
    (tmp_path / "report").write_text(json.dumps({
        "results": [{"arch": "s390x", "evidence": evidence}], "findings": [], "cfi_gaps": [gap] if function else [],
        "unused_gap_entries": [] if function else ["one"]}))
    done = run(sys.executable, ROOT / "generators/matrix/gate.py", "--whole", tmp_path / "report",
               status=1 if complaint else 0)
    assert (complaint or "no problems") in done.stdout


@pytest.mark.host
def test_the_docs_describe_each_toolchain_finding():
    listed = re.findall(r"^\[(.*)\]", "".join(path.read_text() for path in ROOT.glob("corpus/*toolchain-findings.ini")), re.M)
    described = re.findall(r"^\| `([\w-]+)` \|", (ROOT / "docs/toolchains.md").read_text(), re.M)
    assert sorted(listed) == sorted(described)
