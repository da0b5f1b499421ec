"""Builds the programs in programs/, and lets a subject walk their stacks as its own users would.

The subject must find inner, outer and main. A program's lines `/* @KEY WORD... */` say the rest:

    target ARCH
    flags, control, link  more flags: for both, for the control, and for the link of the program alone
    then COMMAND...       is run on the program alone, once it is linked
    freestanding          it has no C library and no driver, and clang builds it
    libraries SOURCE...   each becomes 0.so, 1.so and so on, with `library-flags`
    qemu OPTION...        for the emulator
    register NAME [MASK]  a debugger must show, in outer's frame, what that register held at the call
    unchanged             the register still holds that at the fault
    survives              the subject need only not crash
    control-KEY WORD...   what the control has in place of KEY
"""

import bisect
import contextlib
import os
import re
import resource
import shlex
import shutil
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
BUILD = Path(os.environ.get("FRAMECHECK_BUILD", ROOT / "build"))
TIMEOUT = 120
EI_OSABI, ELFOSABI_LINUX = 7, 3


def run(*command: str | Path, check: bool = True, **options: Any) -> str:
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, timeout=TIMEOUT, check=False, **options)
    assert not check or done.returncode == 0, f"{shlex.join(map(str, command))}\n{done.stdout}"
    return str(done.stdout)


def triple(target: str) -> str:
    return str(re.findall(r"triple := (\S+)", (ROOT / "arch" / target / "arch.mk").read_text())[0])


def compiler(target: str) -> str:
    name = f"{triple(target)}-gcc"
    assert shutil.which(name), f"{name} is missing; run 'make setup ARCHES=all'"
    return name


def emulator(target: str) -> list[str]:
    return [] if target == os.uname().machine else [f"qemu-{target}"]


def only(folder: Path, pattern: str) -> Path:
    return max(path for path in folder.glob(pattern) if path.is_file())


@dataclass
class Program:
    source: Path
    folder: Path  # for what is built and written
    is_control: bool = False

    def declared(self, key: str) -> list[str] | None:
        for name in [f"control-{key}"] * self.is_control + [key]:
            if match := re.search(rf"^/\* @{name} (.*?) ?\*/$", self.source.read_text(), re.M):
                return match[1].split()
        return None

    @property
    def target(self) -> str:
        return (self.declared("target") or [])[0]

    def build(self, *more: str | Path, static: bool = True) -> Path:
        path = self.folder / ("control" if self.is_control else "program")
        flags = (self.declared("flags") or []) + (["-DCONTROL", *(self.declared("control") or [])] if self.is_control else [])
        if self.declared("freestanding") is not None:
            run(os.environ.get("CLANG", "clang"), f"--target={triple(self.target)}", "-fuse-ld=lld", "-nostdlib", "-static", *flags, self.source, "-o", path)
            return path
        for number, library in enumerate(self.declared("libraries") or []):
            run(compiler(self.target), "-shared", f"-DLIBRARY={0 if self.is_control else number}", *(self.declared("library-flags") or []),
                self.source.with_name(library), "-o", self.folder / f"{number}.so")
        run(compiler(self.target), "-O2", "-g", "-fno-pie", "-c", *flags, self.source, "-o", f"{path}.o")
        run(compiler(self.target), "-O2", "-g", "-fno-pie", "-fasynchronous-unwind-tables", "-static" if static else "-no-pie",
            "-Wl,--eh-frame-hdr,-z,noexecstack", HERE / "driver.c", f"{path}.o", *more, *([] if self.is_control else self.declared("link") or []),
            "-o", path)
        if not self.is_control and (command := self.declared("then")):
            run(*command, path, cwd=self.folder)
        return path


def reaches_main(program: Path, output: str) -> bool:
    """Whether the lines that are an address have those of inner, outer and main in a row."""
    symbols = sorted((int(address, 16), name) for address, name in re.findall(r"^(\w+) [Tt] (\w\S*)", run("nm", program), re.M))
    pcs = [int(pc, 16) for pc in re.findall(r"^0x[0-9a-f]+$", output, re.M)]
    assert pcs, output
    return " inner outer main " in " ".join(["", *(symbols[bisect.bisect(symbols, (pc, "")) - 1][1] for pc in pcs), ""])


@dataclass
class Subject:
    name: str
    suite: str  # "own" or "testing"; for elfutils, a release

    def tool(self, *installed: str) -> str:
        paths = (path for name in installed if (path := shutil.which(name)))
        return next(paths) if installed and self.suite == "own" else str(BUILD / "releases" / self.suite / self.name)

    def unpacked(self, target: str) -> Path:
        return BUILD / "deps" / self.suite / target / self.name

    def is_right(self, program: Program) -> bool:
        """Whether it finds the true frames, or the true register."""
        return {"gdb": by_gdb, "lldb": by_lldb, "drgn": by_drgn, "perf": by_perf, "elfutils": by_libdw}.get(self.name, by_library)(self, program)


def by_libdw(subject: Subject, program: Program) -> bool:
    """The program is libdw's client, and says when the answer is right."""
    folder = BUILD / "elfutils" / subject.suite / "lib"
    path = program.build(f"-L{folder}", f"-Wl,-rpath={folder},-rpath-link={folder},--disable-new-dtags,-z,now", "-ldw", "-lelf", static=False)
    output = run(path, check=False, cwd=program.folder)
    assert "asking" in output, output
    return "right" in output


def by_library(subject: Subject, program: Program) -> bool:
    folder, launcher = subject.unpacked(program.target), emulator(program.target)
    if subject.name == "libunwindstack":
        root = BUILD / "deps" / subject.suite / "root"
        path = program.build("-std=gnu++17", "-fno-rtti", "-isystem", root.with_name("unwindstack"), HERE / "walkers/unwindstack.cc",
                             only(root, "usr/lib/*/android/libbacktrace.so.0"), "-lstdc++", "-Wl,--allow-shlib-undefined", static=False)
        path.with_suffix(".sh").write_text(run(ROOT / "ci/launcher.sh", root, path))
        launcher = ["sh", str(path.with_suffix(".sh"))]
    elif subject.name == "libunwind":  # it calls liblzma only for names
        gold = ["-fuse-ld=gold"] if "-fuse-ld=gold" in "".join(map(Path.read_text, (ROOT / "arch" / program.target).glob("peers.mk"))) else []
        path = program.build("-isystem", only(folder, "usr/include/*/libunwind.h").parent, HERE / "walkers/libunwind.c",
                             only(folder, "usr/lib/*/libunwind.a"), "-Wl,--unresolved-symbols=ignore-all,--strip-debug", *gold)
    elif subject.name == "llvm-libunwind":
        path = program.build(HERE / "walkers/backtrace.c", only(folder, "usr/lib/llvm-*/lib/libunwind.a"))
    else:
        path = program.build(HERE / "walkers/backtrace.c", *folder.glob("**/libgcc_eh.a"), *folder.glob("**/libgcc.a"))
    output = run(*launcher, path, check=False, cwd=program.folder)
    return "walked" in output if program.declared("survives") is not None else reaches_main(path, output)


@contextlib.contextmanager
def stub(program: Program, path: Path) -> Iterator[Path]:
    """The socket at which QEMU holds the program for a debugger."""
    socket = path.with_suffix(".socket")
    with subprocess.Popen([f"qemu-{program.target}", *(program.declared("qemu") or []), "-g", socket.name, path], cwd=program.folder,
                          stderr=subprocess.DEVNULL) as qemu:
        try:
            while not socket.exists() and qemu.poll() is None:
                time.sleep(0.02)
            yield socket
        finally:
            qemu.kill()


def is_register_right(program: Program, output: str) -> bool:
    """OUTPUT has its value at inner's start, at the fault, and in outer's frame. The last is absent if it is unknown."""
    mask = int(((program.declared("register") or []) + ["-1"])[1], 0)
    before, now, *unwound = [int(value, 16) & mask for value in re.findall(r"^value (0x[0-9a-f]+)$", output, re.M)]
    assert " outer" in output and (program.is_control or (before == now) == (program.declared("unchanged") is not None)), output
    return unwound == [before]


def under_gdb(gdb: str, program: Program, path: Path, *commands: str) -> str:
    """Runs up to the fault, and then COMMANDS. It prints the register at inner's start and at the fault, and for each `show`."""
    name = (program.declared("register") or ["pc"])[0]
    value = f"${name}" + {("aarch64", "d"): ".u", ("aarch64", "v"): ".d.u[0]", ("arm", "d"): ".u64"}.get((program.target, name[0]), "")
    show = f'printf "value 0x%llx\\n", (unsigned long long){value}'
    with stub(program, path) as socket:
        at_start = ["break *inner", "continue", "show"] if program.declared("register") else []
        script = [f"target remote {socket.name}", *at_start, "continue", "show", *commands]
        return run(gdb, "-nx", "-batch", path, *(f"-ex={show if line == 'show' else line}" for line in script), check=False, cwd=program.folder)


def by_gdb(subject: Subject, program: Program) -> bool:
    path, gdb = program.build(), subject.tool("gdb-multiarch")
    if program.declared("register"):
        return is_register_right(program, under_gdb(gdb, program, path, "frame function outer", "show"))
    return reaches_main(path, under_gdb(gdb, program, path, 'frame apply 20 -q printf "%#lx\\n", $pc'))


def dump_core(program: Program, path: Path) -> Path:
    run(f"qemu-{program.target}", *(program.declared("qemu") or []), path, check=False, cwd=program.folder,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (64 << 20, 64 << 20)))
    core = only(program.folder, f"qemu_{path.name}_*.core")
    with core.open("r+b") as file:  # lldb knows Linux by this byte, or by notes that only a kernel adds
        file.seek(EI_OSABI)
        file.write(bytes([ELFOSABI_LINUX]))
    return core


def by_lldb(subject: Subject, program: Program) -> bool:
    """It gets QEMU's core file, or with `core gdb` gdb's: QEMU leaves floats out, and writes none for riscv."""
    path, register = program.build(), program.declared("register")
    output = under_gdb("gdb-multiarch", program, path, "generate-core-file core") if register or program.declared("core") else ""
    core = program.folder / "core" if program.declared("core") else dump_core(program, path)
    frames = "lldb.debugger.GetSelectedTarget().process.threads[0].frames[:20]"
    script = f"print(*(hex(frame.pc) for frame in {frames}), sep='\\n')"
    if register:
        script = (f"frame = [frame for frame in {frames} if frame.name == 'outer'][0]; error = lldb.SBError(); "
                  f"value = frame.FindRegister('{register[0]}').data.GetUnsignedInt64(error, 0); "
                  "print('in', frame.name); print('value', hex(value) if error.success else 'unknown')")
    output += run(subject.tool("lldb", "lldb-19"), "--no-lldbinit", "--batch", "--source-quietly", "--core", core, path,
                  "-o", f"script {script}", stdin=subprocess.DEVNULL, check=program.declared("survives") is None)
    if program.declared("survives") is not None:
        return "PLEASE submit a bug report" not in output
    return is_register_right(program, output) if register else reaches_main(path, output)


def by_drgn_alone(subject: Subject, program: Program) -> bool:
    """It finds the modules itself. That needs the list of files, which a core has only from a native process."""
    path = program.build(static=False)
    run("gdb-multiarch", "-nx", "-batch", path, "-ex=run", "-ex=generate-core-file core", cwd=program.folder)
    script = ("import contextlib, drgn; process = drgn.Program(); process.set_core_dump('core')\n"
              "with contextlib.suppress(drgn.MissingDebugInfoError): process.load_default_debug_info()\n"
              "for frame in next(process.threads()).stack_trace(): print(hex(frame.pc))")
    return reaches_main(path, run(subject.tool(), "-c", script, check=False, cwd=program.folder, env=os.environ | {"DEBUGINFOD_URLS": ""}))


def by_drgn(subject: Subject, program: Program) -> bool:
    if program.declared("libraries"):
        return by_drgn_alone(subject, program)
    path = program.build()
    start = re.findall(r"LOAD +\S+ (\S+)", run("readelf", "-lW", path))[0]
    script = ("import drgn, sys; process = drgn.Program(); process.set_core_dump(sys.argv[1]); program = sys.argv[2]\n"
              "if hasattr(process, 'extra_module'): module = process.extra_module(program, 0, create=True); "
              f"module.address_range = {start}, 0x800000; module.try_file(program, force=True)\n"
              "else: process.load_debug_info([program])\n"
              "for frame in next(process.threads()).stack_trace(): print(hex(frame.pc))")
    return reaches_main(path, run(subject.tool(), "-c", script, dump_core(program, path), path, check=False))


def by_perf(subject: Subject, program: Program) -> bool:
    """Every sample in a function whose name begins with `spin` must lead to outer."""
    path, data = program.build(static=False), program.folder / "perf.data"
    run(subject.tool("perf"), "record", "--no-buildid-cache", "-e", "cpu-clock:u", "-F", "200", "--call-graph=dwarf", "-o", data, path, cwd=program.folder)
    chains = [chain for chain in run(subject.tool("perf"), "script", "--no-inline", "-F", "ip,sym", "-i", data).split("\n\n") if " spin" in chain]
    assert len(chains) > 5
    return all(" outer\n" in chain for chain in chains)
