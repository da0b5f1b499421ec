"""libframecheck as its users meet it: installed, in `framecheck stack`, and in the example."""

import os
import re
import shlex
import signal
import subprocess
import time
from pathlib import Path

import pytest
from support import BUILD, CHOSEN_MAIN_ARCHES, CORPUS, ROOT, TRIPLES, assert_one_line_error, check, compile_guest, framecheck, run, samples

HEADER = (ROOT / "harness/unwind/framecheck.h").read_text()
FUNCTIONS = set(re.findall(r"\b(fc_\w+)\(", re.sub(r"/\*.*?\*/|typedef.*?;", "", HEADER, flags=re.S)))
COMPILER = shlex.split(os.environ["FC_COMPILE"])[0]
REFERENCE = BUILD / "adapters/reference"
uninstrumented = pytest.mark.skipif("--coverage" in os.environ["FC_COMPILE"], reason="this library holds gcov's runtime")

THREADS = r"""
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>
#define KEPT __attribute__((noinline))
KEPT void rest(void) { write(1, "", 1); for (volatile int on = 1; on;) pause(); }
KEPT int descend(int n) { volatile int kept = n; if (n) descend(n - 1); else rest(); return kept; }
KEPT int compare(const void *a, const void *b) { rest(); return a == b; }
KEPT void handler(int number) { descend(1); }
KEPT void *deep(void *arg) { prctl(PR_SET_NAME, "deep"); descend(100); return arg; }
KEPT void *sorter(void *arg) { prctl(PR_SET_NAME, "\033[31m"); qsort((int[2]){0}, 2, 4, compare); return arg; }
KEPT void *signalled(void *arg) { signal(SIGUSR1, handler); raise(SIGUSR1); return arg; }
int main(int argc, char **argv) {
    pthread_t thread;
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    pthread_create(&thread, 0, deep, 0);
    pthread_create(&thread, 0, sorter, 0);
    pthread_create(&thread, 0, signalled, 0);
    if (argc > 1) { write(1, "", 1); pthread_exit(0); }
    rest();
}
"""

# Each leaf spins for 40 ms of CPU time, however loaded the machine is.
BUSY = r"""
#include <pthread.h>
#include <time.h>
#define KEPT __attribute__((noinline))
static long now(void) { struct timespec t; clock_gettime(CLOCK_THREAD_CPUTIME_ID, &t); return t.tv_sec * 1000 + t.tv_nsec / 1000000; }
KEPT int spin(void) { for (long end = now() + 40; now() < end;) for (volatile int i = 0; i < 200000; i++); return 0; }
KEPT int left(void) { return spin() + 1; }
KEPT int right(int n) { volatile int kept = n; return (n ? right(n - 1) : spin()) + kept; }
KEPT void *worker(void *arg) { return (char *)arg + left(); }
int main(void) { pthread_t t; left(); right(2); pthread_create(&t, 0, worker, 0); pthread_join(t, 0); return 0; }
"""


def build(folder, source, *flags):
    (folder / "program.c").write_text(source)
    run(COMPILER, "-O1", "-w", "-pthread", "-o", folder / "program", folder / "program.c", *flags)
    return folder / "program"


def symbols(*arguments):
    lines = run("nm", "--defined-only", "--extern-only", "--format=posix", *arguments).stdout.splitlines()
    return {line.split()[0] for line in lines if not line.endswith(":")}


def test_the_header_the_exports_and_the_manual_agree():
    listed = set(re.findall(r"\bfc_\w+", (ROOT / "harness/unwind/libframecheck.map").read_text()))
    exported = symbols("-D", BUILD / "lib/libframecheck.so")
    assert all("@@FRAMECHECK_" in name for name in exported if name.startswith("fc_"))
    assert {name.split("@")[0] for name in exported if not name.startswith("FRAMECHECK_")} == listed == FUNCTIONS
    assert symbols(BUILD / "lib/libframecheck.a") == FUNCTIONS
    manual = ROOT / "docs/man/libframecheck.3"
    assert FUNCTIONS | set(re.findall(r"\bFC_[A-Z_]*[A-Z]\b", HEADER)) <= set(re.findall(r"(?:fc|FC)_\w+", manual.read_text()))
    assert run("groff", "-man", "-ww", "-z", manual).stderr == ""


@uninstrumented
def test_the_library_needs_only_libelf_and_cannot_print_or_exit():
    library = BUILD / "lib/libframecheck.so"
    needed = re.findall(r"NEEDED.*\[(.*?)\.so", run("readelf", "-d", library).stdout)
    assert {name for name in needed if not name.startswith("ld-")} == {"libelf", "libc"}
    imported = set(re.findall(r"\w+", run("nm", "-D", "--undefined-only", library).stdout))
    assert not imported & {"abort", "exit", "printf", "fprintf", "puts", "perror", "stderr", "__assert_fail"}
    assert "ptrace" in imported and "ptrace" not in run("nm", "-D", REFERENCE).stdout


@uninstrumented
def test_a_program_builds_against_the_installed_library(tmp_path):
    root = tmp_path / "staged/usr"
    make = ["make", "-s", "-C", ROOT, "-o", "library", f"BUILD={BUILD}", f"DESTDIR={root.parent}", "PREFIX=/usr"]
    run(*make, "install-library")
    environment = {**os.environ, "PKG_CONFIG_PATH": str(root / "lib/pkgconfig"), "LD_LIBRARY_PATH": str(root / "lib")}
    source = "#include <framecheck.h>\nint image_open;\nint main(void) { return !fc_tracker_create(); }\n"
    for static in ([], ["--static"]):
        flags = shlex.split(run("pkg-config", *static, "--cflags", "--libs", "libframecheck", env=environment).stdout)
        # Only ours is linked statically: Debian 13's libelf.a lacks some of its own functions.
        flags = ["-l:libframecheck.a" if static and flag == "-lframecheck" else flag for flag in flags]
        run(build(tmp_path, source, *flags), env=environment)
    run(COMPILER, "-std=c99", "-Wall", "-pedantic", "-Werror", "-fsyntax-only", "-xc", root / "include/framecheck.h")
    run(*make, "uninstall-library")
    assert not [path for path in root.rglob("*") if not path.is_dir()]


def test_any_allocation_may_fail():
    assert int(run(BUILD / "tests/allocation_sweep", CORPUS / "aarch64/recursion-debug.fcr").stdout) > 100


@pytest.fixture(name="threads")
def start_threads(request, tmp_path):
    command = [build(tmp_path, THREADS), *getattr(request, "param", [])]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            assert len(process.stdout.read(4)) == 4
            tasks = list(Path(f"/proc/{process.pid}/task").iterdir())
            while any((task / "stat").read_text().rsplit(")")[-1][1] not in "SZ" for task in tasks):
                time.sleep(0.01)
            yield process
        finally:
            process.kill()


def pcs_by_thread(text):
    parts = re.split(r"^(?:Thread|TID) (\d+).*$", text, flags=re.M)
    return {int(tid): [int(pc, 16) for pc in re.findall(r"#\d+ +(0x\w+)", frames)] for tid, frames in zip(parts[1::2], parts[2::2])}


def test_stack_agrees_with_eu_stack(threads):
    # A stop keeps each thread from restarting its system call between the two tools.
    threads.send_signal(signal.SIGSTOP)
    os.waitpid(threads.pid, os.WUNTRACED)
    ours = framecheck("stack", threads.pid).stdout
    theirs = run("eu-stack", "-q", "-p", threads.pid, env={**os.environ, "DEBUGINFOD_URLS": ""}).stdout
    assert len(pcs_by_thread(ours)) == 4 and pcs_by_thread(ours) == pcs_by_thread(theirs)
    assert ours.count(" descend+") == 103 and ours.count("[interrupted]") == 1 and "stopped:" not in ours
    assert '"deep":' in ours and "\033" not in ours
    assert framecheck("stack", "--frames", 2, threads.pid).stdout.count("stopped: frame limit") == 4


@pytest.mark.parametrize("threads", [["main exits"]], indirect=True)
def test_stack_does_without_the_main_thread(threads):
    text = framecheck("stack", threads.pid).stdout
    assert len(pcs_by_thread(text)) == 3 and " deep+" in text and "stopped:" not in text


def test_stack_of_no_process_is_an_error():
    assert_one_line_error(framecheck("stack", 1 << 23, status=None), "gone")


def own_paths(paths):
    """Those that end in spin(), without libc's frames, which the two tools name differently."""
    own = {"_start", "main", "left", "right", "worker", "spin"}
    return {";".join(name for name in path if name in own) for path in paths if path and path[-1] == "spin"}


def test_the_example_agrees_with_perf_script(tmp_path):
    program = build(tmp_path, BUSY)
    ours = run(BUILD / "examples/profile", program, status=None)
    if ours.returncode == 77:
        pytest.skip(ours.stderr.strip())
    assert ours.returncode == 0, ours.stderr
    paths = own_paths(line.rsplit(" ", 1)[0].split(";") for line in ours.stdout.splitlines())
    assert paths == {"_start;main;left;spin", "_start;main;right;right;right;spin", "worker;left;spin"}
    data = tmp_path / "perf.data"
    environment = {**os.environ, "HOME": str(tmp_path), "DEBUGINFOD_URLS": ""}
    run("perf", "record", "-qN", "--no-bpf-event", "-e", "cpu-clock:u", "-F", 499, "--call-graph", "dwarf", "-o", data, program, env=environment)
    script = run("perf", "script", "--no-inline", "-F", "ip,sym", "-i", data, env=environment).stdout
    assert paths == own_paths(re.findall(r"^\s*\w+ (\S+)", sample, flags=re.M)[::-1] for sample in script.split("\n\n"))


def fallbacks(arch):
    return "".join(path.read_text() for path in (ROOT / "arch" / arch).glob("fallback.c"))


def whole_stacks(recording, *arguments):
    result = check("--unwinder", shlex.join([str(REFERENCE), *arguments]), recording)["results"][0]
    return result.get("whole_stacks", 0)


def assert_whole_without_cfi(recording, sample, evidence="no-cfi"):
    result = check("--unwinder", "reference", "--strict", "--sample", sample["sample"], recording)["results"][0]
    assert (result["evidence"], result["whole_stacks"]) == ({evidence: 1}, 1), sample


# Some of the other targets have no libc, or one without CFI.
@pytest.mark.parametrize("arch", [arch for arch in CHOSEN_MAIN_ARCHES if "QEMU_SIGRETURN" in fallbacks(arch)])
def test_a_signal_trampoline_is_recognised(arch):
    recording = BUILD / "recordings" / arch / "signal_nested-libc-static.fcr"
    handling = (sample for sample in samples(recording) if any(frame["interrupted"] for frame in sample["frames"][1:]))
    assert_whole_without_cfi(recording, next(handling), "complete")  # crossing it is a requirement


@pytest.mark.parametrize("arch", [arch for arch in CHOSEN_MAIN_ARCHES if "FALLBACK_STUBS" in fallbacks(arch)])
def test_a_plt_stub_is_recognised(arch, tmp_path):
    flags = ["-Wl,-z,lazy"]
    if "--no-ld-generated-unwind-info" in run(f"{TRIPLES[arch]}-ld", "--help").stdout:
        flags.append("-Wl,--no-ld-generated-unwind-info")
    program = compile_guest(arch, "int getpid(void); int main(void) { return !getpid(); }", tmp_path, *flags)
    recording = tmp_path / "stubs.fcr"
    framecheck("record", "-o", recording, "--", program)
    first, *_, last = samples(recording, "--function", "main")
    called = (samples(recording, "--sample", number)[0] for number in range(first["sample"], last["sample"]))
    in_stub = next(sample for sample in called if len(sample["frames"]) > len(first["frames"]) and "pc_thunk" not in str(sample))
    assert_whole_without_cfi(recording, in_stub)
    check("--unwinder", "reference", "--strict", recording)


@pytest.mark.parametrize("arch", [arch for arch in CHOSEN_MAIN_ARCHES if "CHAIN_" in fallbacks(arch)])
def test_frame_pointers_get_through_code_without_cfi_only_on_request(arch, tmp_path):
    source = """
        __attribute__((noinline)) int inner(int n) { volatile int kept = n; return n ? inner(n - 1) + kept : 0; }
        int main(void) { return inner(2) != 3; }
    """
    flags = ["-O0", "-g0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fno-omit-frame-pointer", "-static"]
    if run(f"{TRIPLES[arch]}-gcc", "-mbackchain", "-E", "-xc", "-", status=None).returncode == 0:
        flags.append("-mbackchain")
    recording = tmp_path / "chain.fcr"
    framecheck("record", "-o", recording, "--", compile_guest(arch, source, tmp_path, *flags))
    assert whole_stacks(recording, "--frame-pointers") > whole_stacks(recording)


def profile(*command):
    """The example's count of each path, and its count of lost records."""
    done = run(BUILD / "examples/profile", *command, status=None)
    if done.returncode == 77:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stderr
    lost = re.search(r"(\d+) records were lost", done.stderr)
    return {path: int(count) for path, count in re.findall(r"^(.*) (\d+)$", done.stdout, flags=re.M)}, int(lost[1]) if lost else 0


def test_the_example_gets_through_code_without_cfi(tmp_path):
    flags = ["-O0", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables", "-fno-omit-frame-pointer"]
    paths, _ = profile(build(tmp_path, BUSY, *flags))
    assert "_start;main;right;right;right;spin" in own_paths(path.split(";") for path in paths)


def test_a_popped_slot_is_a_guess_that_must_be_asked_for():
    recording = CORPUS / "x86_64/recursion-debug.fcr"
    plain = check("--unwinder", "reference", "--layout", "perf", recording)["results"][0]
    guessing = check("--unwinder", shlex.join([str(REFERENCE), "--frame-pointers"]), "--strict", "--layout", "perf", recording)["results"][0]
    assert plain["evidence"]["outside-sample"] > 0 and plain["whole_stacks"] == plain["evidence"]["complete"]
    assert guessing["whole_stacks"] == sum(plain["evidence"].values())


# jit OBJECT: loads the object's sections as a JIT does, and unwinds from the entry of each of its code sections.
JIT = r"""
#include <fcntl.h>
#include <framecheck.h>
#include <gelf.h>
#include <stdio.h>
#include <stdlib.h>
static bool print(const struct fc_frame *frame, void *arg) { return printf("%s,", fc_method_string(fc_frame_method(frame))); }
int main(int argc, char **argv) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(open(argv[1], O_RDWR), ELF_C_RDWR, 0);
    uint64_t starts[9], regs[3], stack[4] = {0x1111111111111111, 0x1111111111111111};
    int count = 0, numbers[] = {FC_DWARF_PC, atoi(argv[2]), atoi(argv[3])};
    GElf_Shdr header;
    for (Elf_Scn *scn = 0; (scn = elf_nextscn(elf, scn)) && gelf_getshdr(scn, &header);) {
        if (header.sh_flags & SHF_EXECINSTR && header.sh_size) {
            starts[count] = header.sh_addr = strtoull(argv[4], 0, 0) - count * 0x10000;
            count++;
            gelf_update_shdr(scn, &header);
        }
    }
    elf_flagelf(elf, ELF_C_SET, ELF_F_LAYOUT);
    elf_update(elf, ELF_C_WRITE);
    struct fc_tracker *tracker = fc_tracker_create();
    static char bytes[1 << 17];
    size_t size = fread(bytes, 1, sizeof(bytes), fopen(argv[1], "r"));
    for (int i = 0; i <= count; i++) {
        uint64_t start = i < count ? starts[i] : 0x4000;
        struct fc_mapping mapping = {sizeof(mapping), .start = start, .end = start + 0x1000};
        if (i % 2) mapping.path = argv[1]; else mapping.bytes = bytes, mapping.bytes_size = size;
        printf("%s:", fc_status_string(fc_process_map(tracker, 1, &mapping)));
        regs[0] = start, regs[1] = 0x7000, regs[2] = 0x2222;
        fc_unwind(tracker, &(struct fc_sample){sizeof(struct fc_sample), .pid = 1, .stack = stack, .stack_size = sizeof(stack),
                  .regs = regs, .n_regs = 3, .regs_mapping = numbers, .n_regs_mapping = 3}, print, 0, 0);
        puts("");
    }
}
"""
# The DWARF numbers of sp and of the link register.
JIT_TARGETS = {"x86_64": (7, -1), "aarch64": (31, 30), "s390x": (15, 14), "ppc64le": (1, 65)}


@uninstrumented
@pytest.mark.parametrize("arch", [arch for arch in CHOSEN_MAIN_ARCHES if arch in JIT_TARGETS])
def test_an_object_of_gdbs_jit_interface_is_relocated(arch, tmp_path):
    loader = build(tmp_path, JIT, f"-I{BUILD}/include", BUILD / "lib/libframecheck.a", "-lelf")
    (tmp_path / "code.c").write_text("const char large[40000] = {1};\nint f(int x) { return x + 1; }\nint g(int x) { return x * 3; }\n")
    for table in (["-fasynchronous-unwind-tables"], ["-g", "-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]):
        run(f"{TRIPLES[arch]}-gcc", "-O1", "-c", "-ffunction-sections", *table, "-o", tmp_path / "code.o", tmp_path / "code.c")
        lines = run(loader, tmp_path / "code.o", *JIT_TARGETS[arch], 0x7f1234560000).stdout.splitlines()
        assert lines == ["success:registers,CFI,"] * 2 + ["not the ELF file that is mapped:registers,"]
