"""`framecheck export`, read back by gdb, eu-stack and perf."""

import json
import re

import pytest
from support import ARCHES, CORPUS, assert_one_line_error, framecheck, functions, run, samples

# What Debian 12's tools cannot do with any core file; docs/protocol.md gives the causes.
WITHOUT_GDB = {"loongarch64", "sparc64"}
WITHOUT_EU_STACK = {"loongarch64", "mips", "mips64el", "riscv32"}


def export_core(arch, build, function, folder):
    """Exports a sample from FUNCTION's middle, and returns the truth that is beside it."""
    recording = CORPUS / arch / f"{build}.fcr"
    candidates = samples(recording, "--function", function)
    chosen = candidates[len(candidates) // 2]
    framecheck("export", "--sample", chosen["sample"], "-o", folder, recording)
    assert json.loads((folder / "core.json").read_text()) == chosen
    assert len(chosen["frames"]) >= 3
    return chosen


def true_pcs(sample):
    return [int(frame["pc"], 16) for frame in sample["frames"]]


def gdb_frames(folder, *commands):
    walk = """python frame = gdb.newest_frame()
while frame and frame.pc():
    if frame.type() == gdb.NORMAL_FRAME:
        print("frame", frame.pc(), frame.name())
    frame = frame.older()"""
    done = run("gdb-multiarch", "-nx", "-batch", "-x", folder / "core.gdb", "-ex", walk, *commands)
    return re.findall(r"^frame (\d+) (\S+)", done.stdout, re.M), done.stdout


@pytest.mark.parametrize("arch", ARCHES)
def test_gdb_and_eu_stack_unwind_a_core_file(arch, tmp_path):
    folder = tmp_path / "a folder"
    build = "recursion-shared" if (CORPUS / arch / "recursion-shared.fcr").exists() else "recursion-static"
    truth = export_core(arch, build, "descend", folder)
    assert "NT_PRSTATUS" in run("readelf", "--notes", folder / "core").stdout
    if arch not in WITHOUT_GDB:
        frames, _ = gdb_frames(folder)
        assert [int(pc) for pc, _ in frames] == true_pcs(truth)
        assert frames[0][1] == "descend"
    listed = [int(pc, 16) for pc in re.findall(r"^#\d+ +(0x\w+)", run("eu-stack", "--core", folder / "core", status=None).stdout, re.M)]
    if arch not in WITHOUT_EU_STACK:
        assert listed == true_pcs(truth)


@pytest.mark.parametrize("arch, names", [
    ("x86_64", {"rbx": "$rbx", "r12": "$r12", "r15": "$r15"}),
    ("aarch64", {"x19": "$x19", "d9": "$v9.d.u[0]"}),
    ("s390x", {"r7": "$r7", "f9": "$f9", "f14": "$f14"}),
    ("ppc64le", {"r31": "$r31", "f15": "$f15", "v21": "$vr21.v4_int32[0] | (long)$vr21.v4_int32[1] << 32", "cr3": "$cr & 0xf0000"}),
    ("riscv64", {"s11": "$s11", "fs3": "$fs3.double"}),
])
def test_a_core_file_of_a_pie_holds_the_registers(arch, names, tmp_path):
    truth = export_core(arch, "preserved-pie", "middle", tmp_path)
    frames, text = gdb_frames(tmp_path, *(word for name in names.values() for word in ("-ex", f"p/x {name}")))
    assert [int(pc) for pc, _ in frames] == true_pcs(truth)
    assert re.findall(r"^\$\d+ = (\w+)", text, re.M) == [truth["frames"][0]["regs"][name] for name in names]


def perf_script(folder, fields):
    return run("perf", "script", "--force", "--no-inline", "--max-stack=1000", "-i", folder / "perf.data", "-F", fields,
               env={"PATH": "/usr/bin:/bin", "HOME": str(folder)}).stdout


@pytest.mark.parametrize("build", ["recursion-pie", "tail_calls-pie"])
def test_perf_unwinds_a_recording(build, tmp_path):
    recording = CORPUS / "x86_64" / f"{build}.fcr"
    framecheck("export", "-o", tmp_path, recording)
    truths = [json.loads(line) for line in (tmp_path / "perf.jsonl").read_text().splitlines()]
    assert truths == samples(recording)
    stacks = [block.split("\n") for block in perf_script(tmp_path, "time,ip,sym").strip().split("\n\n")]
    assert len(stacks) == len(truths)
    compared = 0
    for (time, *frames), truth in zip(stacks, truths):
        assert round(float(time.strip(" :")) * 1e6) == truth["sample"] + 1
        # perf lets libunwind cache rules by pc, so one that was sampled is misread as a return address.
        if true_pcs(truths[0])[0] not in true_pcs(truth)[1:]:
            assert [line.split()[1] for line in frames] == functions(truth)
            compared += 1
    assert compared > 0.75 * len(truths)


@pytest.mark.parametrize("arch", ["aarch64", "s390x", "ppc"])
def test_perf_reads_the_samples_of_another_target(arch, tmp_path):
    recording = CORPUS / arch / "leaf-static.fcr"
    framecheck("export", "-o", tmp_path, recording)
    text = run("perf", "script", "--force", "-G", "-i", tmp_path / "perf.data", "-F", "ip,sym").stdout
    assert [int(line.split()[0], 16) for line in text.splitlines()] == [true_pcs(sample)[0] for sample in samples(recording)]


def test_a_core_file_lists_its_files_by_address(tmp_path):
    truth = export_core("x86_64", "../probes/x86_64/many_modules", "in_many", tmp_path)
    listed = re.findall(r"^#\d+ +(0x\w+)", run("eu-stack", "--core", tmp_path / "core", status=None).stdout, re.M)
    assert [int(pc, 16) for pc in listed] == true_pcs(truth)


def test_perf_is_given_a_pid_that_no_process_has(tmp_path):
    framecheck("export", "--format=perf", "--sample=0", "-o", tmp_path, CORPUS / "x86_64/leaf-static.fcr")
    assert int(perf_script(tmp_path, "pid").split()[0]) > 1 << 22


def test_stack_bytes_cuts_what_perf_gets(tmp_path):
    recording = CORPUS / "x86_64/recursion-pie.fcr"
    deepest = max(samples(recording), key=lambda sample: len(sample["frames"]))
    framecheck("export", "--format=perf", "--sample", deepest["sample"], "--stack-bytes=64", "-o", tmp_path, recording)
    assert 1 < len(perf_script(tmp_path, "ip").split()) < len(deepest["frames"])


@pytest.mark.host
def test_bad_requests_are_refused_and_lose_nothing(tmp_path):
    recording = CORPUS / "x86_64/leaf-static.fcr"
    (tmp_path / "core").write_text("precious")
    assert_one_line_error(framecheck("export", "--sample=1", "-o", tmp_path, recording, status=2), "not empty")
    assert_one_line_error(framecheck("export", "-o", tmp_path / "core/below", recording, status=2), "cannot make")
    assert_one_line_error(framecheck("export", "-o", tmp_path / "new", CORPUS / "m68k/leaf-static.fcr", status=2), "m68k")
    assert "needs --sample" in framecheck("export", "--format=core", "-o", tmp_path / "new", recording, status=2).stderr
    assert "no sample 99999" in framecheck("export", "--sample=99999", "-o", tmp_path / "new", recording, status=2).stderr
    assert [path.name for path in tmp_path.iterdir()] == ["core"] and (tmp_path / "core").read_text() == "precious"
    assert_one_line_error(framecheck("export", "--sample=1", "-o", tmp_path / "it's\nshell id", recording, status=2), "gdb script")
