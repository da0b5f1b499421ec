"""The code that is mutated, and how it is built into a home for framecheck in which it stands in for the real one."""

import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from sites import Site, with_switches

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
LIBRARY_SOURCES = ["harness/unwind/*.c", "harness/tables/*.c", "arch/signal.c"]
NOT_UNWINDING = {"strings.c", "live.c", "procfs.c", "proc_maps.c", "trace.c"}
ELFUTILS_SOURCES = """libdwfl/frame_unwind.c libdwfl/dwfl_frame*.c libdwfl/dwfl_module_*_cfi.c libdwfl_stacktrace/dwflst_sample_frame.c
    libdw/cfi.c libdw/cie.c libdw/fde.c libdw/dwarf_next_cfi.c libdw/dwarf_cfi_addrframe.c libdw/dwarf_frame_cfa.c
    libdw/dwarf_frame_register.c libdw/dwarf_getcfi*.c libebl/eblinitreg_sample.c libebl/eblunwind.c backends/x86_64_unwind.c
    backends/aarch64_unwind.c backends/ppc64_unwind.c backends/s390_unwind.c backends/aarch64_initreg_sample.c
    backends/x86_64_initreg_sample.c""".split()


@dataclass
class Subject:
    unwinders: list[str]
    sources: list[Path]
    flags: list[str]
    link: list[str]  # what follows the mutated objects, whose definitions win
    product: str  # below the home
    links: dict[str, Path]  # the rest of the home


def libframecheck(build: Path) -> Subject:
    sources = [path for pattern in LIBRARY_SOURCES for path in sorted(ROOT.glob(pattern)) if path.name not in NOT_UNWINDING]
    link = [*(str(build / f"obj/harness/adapters/{name}.o") for name in ("reference", "kit_holdings", "kit_backtrace")),
            str(build / "libharness.a"), "-Wl,--as-needed", *shlex.split(os.environ["FC_LIBS"])]
    flags = [*(word for word in shlex.split(os.environ["FC_COMPILE"])[1:] if not word.startswith(("-O", "-g"))), f"-I{ROOT}"]
    return Subject(["reference", "reference-sframe"], sources, flags, link, "adapters/reference", {})


def elfutils(build: Path, work: Path) -> Subject:
    """WORK is where ci/elfutils.sh has built it. Nothing there is changed."""
    tree, objects = work / "tree", work / "obj"
    if not (objects / "libdw/libdw_pic.a").exists():
        raise SystemExit(f"mutants: {work} holds no build of elfutils; run 'make setup', or set MUTANTS_ELFUTILS to one that it made")
    [version] = re.findall(r'#define PACKAGE_VERSION "(.*)"', (objects / "config.h").read_text())
    folders = "lib libelf libdw libdwelf libdwfl libdwfl_stacktrace libebl libasm".split()
    flags = ["-std=gnu11", "-D_GNU_SOURCE", "-DHAVE_CONFIG_H", "-DPIC", "-DSHARED", "-DSYMBOL_VERSIONING", f"-I{objects}",
             *(f"-I{top / folder}" for top in (objects, tree) for folder in folders)]
    archives = [str(path) for path in sorted(objects.glob("*/lib*_pic.a")) if path.parent.name != "libelf"]
    link = ["-shared", f"-Wl,-soname,libdw.so.1,--version-script,{tree / 'libdw/libdw.map'},-z,muldefs,--strip-debug", "-Wl,--whole-archive", *archives,
            "-Wl,--no-whole-archive", str(objects / "lib/libeu.a"), str(objects / "libelf/libelf.so"), "-ldl", "-lz",
            *re.findall(r"^zip_LIBS = (.*)", (objects / "libdw/Makefile").read_text(), re.M)[0].split()]
    return Subject([f"elfutils{entry}@{version}" for entry in ("", "-callbacks", "-perf")],
                   [path for pattern in ELFUTILS_SOURCES for path in sorted(tree.glob(pattern))], flags, link, f"elfutils/{version}/lib/libdw.so.1",
                   {"adapters": build / "adapters", f"elfutils/{version}/lib/libelf.so.1": objects / "libelf/libelf.so"})


def build_home(subject: Subject, sites: dict[int, Site], home: Path) -> None:
    """Variables start with a pattern: a mutant that leaves one unset must do the same when it is graded and when it meets the gate."""
    compiler = [*shlex.split(os.environ.get("CC", "cc")), "-O1", "-w", "-fPIC", "-pthread", "-ftrivial-auto-var-init=pattern"]
    objects = []
    for name in (subject.product, *subject.links):
        (home / name).parent.mkdir(parents=True, exist_ok=True)
    for name, target in subject.links.items():
        (home / name).unlink(missing_ok=True)
        (home / name).symlink_to(target)
    for source in subject.sources:
        copy = home / f"{source.parent.name}-{source.name}"
        copy.write_text(with_switches(source, sites), "latin-1")
        objects.append(copy.with_suffix(".o"))
        subprocess.run([*compiler, *subject.flags, "-iquote", source.parent, "-include", HERE / "switches.h", "-c", copy, "-o", objects[-1]], check=True)
    subprocess.run([*compiler, *subject.flags, f"-I{ROOT}", "-o", home / subject.product, HERE / "switches.c", *objects, *subject.link], check=True)
