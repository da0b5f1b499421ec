"""The adapters for libunwind and gdb, the example in the guide, and what a faulty adapter is told."""

import os
import shlex
import struct
import sys

import pytest
from support import ARCHES, BUILD, CORPUS, ROOT, assert_one_line_error, check, fixture, framecheck, run, samples

EXAMPLE = shlex.join([sys.executable, str(ROOT / "examples/frame_pointers.py")])
RECORDING = CORPUS / "x86_64/leaf-static.fcr"
needs_libunwind = pytest.mark.skipif(not (BUILD / "adapters/libunwind").exists(), reason="its adapter is for x86_64 hosts")


@needs_libunwind
@pytest.mark.parametrize("build", ["preserved-pie", "personality-pie", "signal_plain-static", "replaced_library-static"])
def test_libunwind_passes_with_a_search_table(build):
    report = check("--unwinder=libunwind", "--layout=all", CORPUS / "x86_64" / f"{build}.fcr")
    for result in report["results"]:
        assert result["verdicts"] == {"pass": result["samples"]} and result["whole_stacks"] >= result["evidence"]["complete"]


@needs_libunwind
@pytest.mark.skipif("x86_64" not in ARCHES, reason="it needs that target's fixtures")
def test_libunwind_is_given_an_index_where_the_program_lacks_one(tmp_path):
    program = bytearray(fixture("x86_64", "preserved-pie").read_bytes())
    sections = run("readelf", "-SW", fixture("x86_64", "preserved-pie")).stdout.split()
    header = int(sections[sections.index(".eh_frame_hdr") + 3], 16)
    program[header + 2:header + 4] = b"\xff\xff"  # the count and the table are omitted
    (tmp_path / "program").write_bytes(program)
    (tmp_path / "program").chmod(0o755)
    framecheck("record", "-o", tmp_path / "omitted.fcr", "--", tmp_path / "program")
    for recording in (tmp_path / "omitted.fcr", CORPUS / "x86_64/preserved-static.fcr"):
        [result] = check("--unwinder=libunwind", recording, status=None)["results"]
        assert result["verdicts"] == {"pass": result["samples"]} and result["whole_stacks"] >= result["evidence"]["complete"] > 0


@needs_libunwind
def test_libunwind_is_not_blamed_for_a_table_that_its_build_leaves_out():
    report = check("--unwinder=libunwind", CORPUS / "x86_64/preserved-debug.fcr")
    assert "debug_frame" not in report["unwinders"][0]["declared"]["tables"]
    assert {entry["outcome"] for entry in report["requirements"] if entry["name"] == "debug-frame"} == {"not declared"}


def test_gdb_has_the_red_zone_as_in_a_live_process():
    """After `pop %rbp` the CFI still finds rbp in its slot, and the caller's CFA needs it."""
    [result] = check("--unwinder=gdb", "--no-probes", "--timeout=120", CORPUS / "x86_64/leaf-debug.fcr")["results"]
    assert result["whole_stacks"] == result["samples"] > result["evidence"]["complete"]


def test_by_default_gdb_gets_a_few_samples_and_the_report_says_so():
    recordings = [CORPUS / "x86_64/cfi_operations-pie.fcr", CORPUS / "x86_64/preserved-static.fcr"]
    report = check(*recordings, status=None)
    assert [unwinder["name"][:4] for unwinder in report["unwinders"] if unwinder["thinned"]] == ["gdb@"]
    [result] = [result for result in report["results"] if result["unwinder"].startswith("gdb@")]
    assert 0 < result["samples"] - result["verdicts"]["not-run"] < 20
    assert "is slow, so it got only a few samples" in framecheck("check", *recordings, status=None).stdout


def test_without_leaves_an_installed_unwinder_out():
    names = {unwinder["name"].split("@")[0] for unwinder in check("--without=gdb", "--without=elfutils", RECORDING, status=None)["unwinders"]}
    assert names - {"libunwind"} == {"reference", "elfutils-perf", "elfutils-callbacks"}
    assert_one_line_error(framecheck("check", "--without=gbd", RECORDING, status=2), "gbd")
    assert_one_line_error(framecheck("check", "--without=gdb", "--unwinder=reference", RECORDING, status=2), "--without")


def test_a_name_from_a_report_selects_its_unwinder():
    [gdb] = [unwinder["name"] for unwinder in check(RECORDING, status=None)["unwinders"] if unwinder["thinned"]]
    assert check("--unwinder", gdb, "--sample=3", RECORDING)["results"][0]["verdicts"] == {"pass": 1}
    assert gdb not in framecheck("check", "--without", gdb, RECORDING, status=None).stdout
    assert_one_line_error(framecheck("check", "--unwinder=gdb@1.0", RECORDING, status=2), gdb)


def test_a_gdb_that_cannot_serve_is_left_out_unless_it_is_named(tmp_path):
    (tmp_path / "gdb").symlink_to("/bin/true")
    done = framecheck("check", RECORDING, env={**os.environ, "PATH": str(tmp_path)}, status=None)
    assert done.returncode < 2 and "left out unwinder 'gdb'" in done.stderr and "gdb" not in done.stdout
    assert "\ngdb@" in framecheck("doctor").stdout
    assert_one_line_error(framecheck("check", "--unwinder=gdb", RECORDING, env={**os.environ, "PATH": "/nonexistent"}, status=2), "gdb-multiarch")
    assert "must be version 12" in framecheck("check", "--unwinder=gdb@/bin/true", RECORDING, status=2).stderr


@pytest.mark.parametrize("name", ["aarch64/pointer_auth", "aarch64/sve_frame", "riscv64/vector_frame"])
def test_gdb_is_given_the_signature_mask_and_the_vector_length(name):
    [result] = check("--unwinder=gdb", "--no-probes", "--timeout=120", CORPUS / f"{name}-static.fcr", status=None)["results"]
    assert result["whole_stacks"] >= result["evidence"]["complete"] > 0


def test_one_gdb_adapter_follows_modules_and_targets():
    recordings = [CORPUS / arch / f"preserved-{build}.fcr" for arch in ARCHES for build in ("static", "shared")]
    recordings = [recording for recording in recordings if recording.exists()]
    report = check("--unwinder=gdb", "--no-probes", "-j1", "--timeout=120", "--limit", 12 * len(recordings), *recordings, status=None)
    judged = [result for result in report["results"] if "not-run" not in result["verdicts"]]
    assert {result["arch"] for result in judged} >= set(ARCHES) - {"loongarch64"}
    for result in judged:
        assert result["whole_stacks"] >= 0.5 * result["samples"], result
    assert {(finding["arch"], str(finding["register"])[:2]) for finding in report["findings"]
            if finding["unexpected"] and finding["verdict"] != "short"} <= (
        {(arch, "cr") for arch in ("ppc", "ppc64", "ppc64le")} | {("arm", "d8"), ("arm", "d9"), ("arm", "d1"), ("sparc64", "sp")} |
        {("aarch64", "d8"), ("aarch64", "d9"), ("aarch64", "d1")})


def test_gdb_may_read_past_the_last_instruction_of_a_module():
    recording = CORPUS / "x86_64/signal_bare_trampoline-static.fcr"
    assert check("--unwinder=gdb", "--timeout=120", "--sample=62", recording)["results"][0]["whole_stacks"] == 1


def test_gdb_may_read_before_a_trampoline():
    assert check("--unwinder=gdb", "--timeout=120", "--sample=98", CORPUS / "m68k/signal_kernel_trampoline-static.fcr", status=None)["results"][0]["whole_stacks"] == 1


def test_gdb_is_not_blamed_for_paths_that_now_name_other_modules():
    recordings = [path for arch in ("aarch64", "s390x", "x86_64") for path in sorted((CORPUS / arch).glob("*.fcr"))
                  if not path.name.startswith(("deep", "cfi_instructions"))]
    report = check("--unwinder=gdb", "-j1", "--timeout=120", "--limit=400", "--seed=1", "--expect", CORPUS / "expectations",
                   "--allow-unlisted", *recordings)
    assert not any("crash" in result["verdicts"] for result in report["results"])


@pytest.mark.skipif("x86_64" not in ARCHES, reason="it needs that target's fixtures")
def test_gdb_labels_cfi_and_guesses_apart(tmp_path):
    """A `doubt` rests on this label."""
    def explained(recording):
        number = samples(recording, "--function", "fixture_main")[0]["sample"]
        return framecheck("explain", "--unwinder=gdb", "--timeout=120", "--sample", number, recording, status=None).stdout

    run("x86_64-linux-gnu-objcopy", "--remove-section=.eh_frame", "--strip-debug", fixture("x86_64", "leaf-static"), tmp_path / "bare")
    framecheck("record", "-o", tmp_path / "bare.fcr", "--", tmp_path / "bare")
    with_cfi, without = explained(RECORDING), explained(tmp_path / "bare.fcr")
    assert " cfi\n" in with_cfi and " guess\n" not in with_cfi
    assert " guess\n" in without and " cfi\n" not in without


@pytest.mark.host
@pytest.mark.parametrize("arch", ["x86_64", "aarch64"])
def test_the_example_adapter_follows_frame_pointers(arch):
    report = check("--unwinder", EXAMPLE, "--layout=all", CORPUS / arch / "recursion-debug.fcr", status=1)
    assert {finding["verdict"] for finding in report["findings"]} <= {"wrong-frame", "short", "lost-register"}
    assert len(report["results"]) == 5 and len({result["whole_stacks"] for result in report["results"]}) == 1
    assert report["results"][0]["whole_stacks"] > 0.5 * report["results"][0]["samples"]


def scripted(tmp_path, description, frames=b"", kinds=(101, 102)):
    """An adapter that gives these two replies, whatever it is asked."""
    replies = b"".join(struct.pack("<II", kind, len(payload)) + payload for kind, payload in zip(kinds, (description, frames)))
    (tmp_path / "replies").write_bytes(replies)
    return shlex.join(["sh", "-c", 'cat "$0" >&4; cat <&3 >/dev/null', str(tmp_path / "replies")])


GOOD = b"protocol=1\nname=mine\narch=x86_64 7\n"
FRAME = struct.pack("<QII", 0x1000, 1, 0)


@pytest.mark.host
@pytest.mark.parametrize("description, kind, complaint", [
    (GOOD, 102, "expected DESCRIPTION"),
    (b"name=mine\n", 101, "DESCRIPTION must start with the line protocol=1"),
    (b"protocol=2\n", 101, "speaks protocol 2"),
    (b"protocol=1\narch=x86_64 7\n", 101, "DESCRIPTION has no name"),
    (b"protocol=1\nname mine\n", 101, "DESCRIPTION line 2 is not key=value"),
    (b"protocol=1\nname=mine\narch=x86_64 rsp\n", 101, "DESCRIPTION line 3: 'rsp' is not a DWARF number"),
])
def test_a_wrong_description_is_named(description, kind, complaint, tmp_path):
    done = framecheck("check", "--unwinder", scripted(tmp_path, description, kinds=[kind]), RECORDING, status=2)
    assert "HELLO" in done.stderr and complaint in done.stderr


@pytest.mark.host
@pytest.mark.parametrize("payload, complaint", [
    (b"\0\0\0\0", "FRAMES is too short"),
    (struct.pack("<II", 77, 0), "FRAMES does not carry the id"),
    (struct.pack("<II", 0, 1 << 20), "FRAMES has 1048576 frames"),
    (struct.pack("<II", 0, 2) + FRAME, "FRAMES ends inside frame 1 of 2"),
    (struct.pack("<IIQII", 0, 1, 0x1000, 9, 0), "frame 0 the unknown method 9"),
    (struct.pack("<II", 0, 1) + FRAME + b"\0\0\0\0unended", "NUL-terminated detail"),
    (struct.pack("<III", 0, 0, 42) + b"\0", "unknown stop reason 42"),
])
def test_a_wrong_answer_is_named_with_its_sample(payload, complaint, tmp_path):
    [finding] = check("--unwinder", scripted(tmp_path, GOOD, payload), "--sample=3", RECORDING, status=1)["findings"]
    assert (finding["verdict"], finding["sample"]) == ("protocol-error", 3) and complaint in finding["detail"]


def test_a_libdw_of_a_host_that_was_not_built_names_the_remedy():
    assert_one_line_error(framecheck("check", "--unwinder=elfutils@0.1:m68k", RECORDING, status=2), "make conformance HOST=m68k")
