"""`make check-kernel`: the native engine in guests of qemu-system, whose recordings stay in build/kernel/ARCH/recordings."""

import base64
import functools
import os
import shutil
import struct
import subprocess

import pytest
from native_scenes import SCENES, Result, compile_scenes
from support import BUILD, CORPUS, check, framecheck, functions, run, samples

SYSTEMS = {words[0]: words[1:] for system in os.environ["FC_SYSTEMS"].split(";") if (words := system.split())}
BUILDS = [tuple(build.split("/")) for build in os.environ["FC_KERNEL_BUILDS"].split()]
# It keeps the stack off the last page, which a subject that is given a process on x86_64 could not map.
PADDING = "--env=PADDING=" + "x" * 70000


def for_guests(names, cases):
    """The tests of one guest go to one worker, which boots it once."""
    return pytest.mark.parametrize(names, [pytest.param(*case, marks=pytest.mark.xdist_group(case[0])) for case in cases])


def fixture(arch, build):
    """It is linked for the kernel's size of page."""
    return BUILD / "kernel" / arch / "fixtures" / arch / build


def pack(arch, home):
    root = home / "root"
    shutil.rmtree(root, ignore_errors=True)
    for name in ("proc", "out", "work"):
        (root / name).mkdir(parents=True)
    shutil.copy(home / "kernel-init", root / "init")
    compile_scenes(arch, root / "work")
    jobs = {name: words for name, (words, _) in SCENES.items()}
    for build in (build for target, build in BUILDS if target == arch):
        shutil.copy(fixture(arch, build), root / "work")
        jobs[build] = [PADDING, "--", f"./{build}"]
    only = os.environ.get("FC_KERNEL_JOBS", "").split()
    (root / "jobs").write_text("perf\tperf\n" + "".join(
        "\t".join([name, "record", "--engine=native", "--max-seconds=900", "--share-modules", "-o", f"/out/{name}.fcr", *words]) + "\n"
        for name, words in jobs.items() if name in only or not only))
    with open(home / "initrd", "wb") as initrd:
        run("cpio", "-o", "-H", "newc", cwd=root, stdin=None, stdout=initrd, input="\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*"))))
    return root


@functools.cache
def boot(arch):
    """Returns the folder with all that the guest's jobs have written."""
    home = BUILD / "kernel" / arch
    root = pack(arch, home)
    console, *system = SYSTEMS[arch]
    with open(home / "console.log", "wb") as log:
        subprocess.run([*system, "-m", "1024", "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot", "-kernel", home / "vmlinux",
                        "-initrd", home / "initrd", "-append", f"console={console} loglevel=1 panic=-1 cryptomgr.notests"],
                       stdin=subprocess.DEVNULL, stdout=log, stderr=subprocess.STDOUT, timeout=1500, check=False)
    lines = (home / "console.log").read_text(errors="replace").splitlines()
    results = home / "recordings"
    if not os.environ.get("FC_KERNEL_JOBS"):
        shutil.rmtree(results, ignore_errors=True)
    for _, name, text, _ in (line.split(" ") for line in lines if line.startswith("file ") and line.endswith(" .")):
        (results / name).parent.mkdir(parents=True, exist_ok=True)
        (results / name).write_bytes(base64.b64decode(text))
    if "all done" not in lines:
        return None
    shutil.copy(root / "work/scenes", results)
    return results


def result(arch, name):
    folder = boot(arch)
    assert folder, f"the guest did not finish; see {BUILD}/kernel/{arch}/console.log"
    return Result(arch, folder / f"{name}.fcr", (folder / f"{name}.out").read_bytes(), (folder / f"{name}.log").read_text())


@for_guests("arch, name", [(arch, name) for arch in SYSTEMS for name in SCENES])
def test_scene(arch, name):
    SCENES[name][1](result(arch, name))


def outline(recording):
    """The stacks at each instruction of the program's own code. The trampolines differ."""
    return {(sample["truth"], int(sample["frames"][0]["pc"], 16) % 4096,
             *((frame["function"], frame["interrupted"]) if frame["module"] == sample["frames"][0]["module"] else None
               for frame in sample["frames"]))
            for sample in samples(recording) if not sample["frames"][0]["module"].startswith("[")}


@for_guests("arch, build", [build for build in BUILDS if "libc" not in build[1]])
def test_the_plugin_gives_the_same_stacks(arch, build, tmp_path):
    native = result(arch, build)
    assert "exited with status 0" in native.said
    framecheck("record", "-o", tmp_path / "out.fcr", "--", f"./{build}", cwd=fixture(arch, build).parent)
    assert outline(native.recording) == outline(tmp_path / "out.fcr")


@for_guests("arch, build", BUILDS)
def test_the_reference_unwinds_what_the_kernel_ran(arch, build):
    native = result(arch, build)
    assert "exited with status 0" in native.said and "[qemu" not in framecheck("show", "--json", "--input", native.recording).stdout
    report = check("--unwinder=reference", "--no-probes", native.recording, status=None)
    assert report["findings"] == [] and not report["results"][0]["evidence"].get("truth-lost")


@for_guests("arch", [(arch,) for arch in SYSTEMS])
def test_the_catalogue_has_each_bug_that_libdw_shows_there(arch):
    recordings = [result(arch, build).recording for target, build in BUILDS if target == arch]
    framecheck("check", "--unwinder=elfutils", "--unwinder=elfutils-callbacks", "-j1", "--expect", CORPUS / "expectations", *recordings)


@for_guests("arch, build", [build for build in BUILDS if build[1].startswith("witness")])
def test_the_witness_agrees(arch, build):
    native = result(arch, build)
    order = "<" if fixture(arch, build).read_bytes()[5] == 1 else ">"
    claims = list(struct.iter_unpack(order + "8sQQ", native.output))
    in_leaf = samples(native.recording, "--function", "witness_leaf")
    assert claims and in_leaf
    for sample in in_leaf:
        assert functions(sample)[:4] == ["witness_leaf", "middle", "outer", "fixture_main"]
        for name, index, value in claims:
            frame = sample["frames"][index]
            assert int({"pc": frame["pc"], **frame["regs"]}[name.rstrip(b"\0").decode()], 16) == value, name


@for_guests("arch", [(arch,) for arch in SYSTEMS])
def test_a_real_sample_has_the_perf_layout(arch):
    lines = result(arch, "perf").output.decode().splitlines()
    assert [line for line in lines if line.startswith("DIFFERS")] == []
    assert {"mask", "abi", "stack-from-sp"} < {line.split()[1] for line in lines if line.startswith("same")} and len(lines) > 30
