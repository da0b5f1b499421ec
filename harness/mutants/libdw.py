"""Builds a copy of libdw with a word for each site."""

import os
import re
import subprocess
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sites import Site, inserted
from subjects import HERE, ROOT
from syntax import Definition, Library, Unit


def open_library(work: Path, home: Path) -> Library:
    if not (work / "obj/libdw/libdw_pic.a").exists():
        raise SystemExit(f"mutants: {work} holds no build of elfutils; run 'make setup', or set ELFUTILS_SRC")
    folders = "lib libelf libdw libdwelf libdwfl libdwfl_stacktrace libebl libasm backends".split()
    flags = ["-std=gnu11", "-D_GNU_SOURCE", "-DHAVE_CONFIG_H", "-DPIC", "-DSHARED", "-DSYMBOL_VERSIONING", '-DLOCALEDIR=""', f"-I{work / 'obj'}",
             f"-I{work.parent / 'include'}", *(f"-I{work / top / folder}" for top in ("obj", "tree") for folder in folders)]
    return Library(work, flags, home / "sources")


def build(library: Library, sites: list[tuple[Definition, Site]], home: Path) -> None:
    """Makes HOME a prefix. Only files with sites are compiled, and their definitions win over those of the real build."""
    numbered: dict[Definition, dict[int, Site]] = defaultdict(dict)
    for number, (function, site) in enumerate(sites):
        numbered[function][number] = site
    texts = {function.node.text: inserted(function.node.text, its, function.node.span[0]) for function, its in numbered.items()}
    compiler = ["clang", "-O1", "-w", "-fPIC", "-pthread", "-ftrivial-auto-var-init=pattern"]

    def compile_unit(unit: Unit) -> list[Path]:
        text, copy = unit.text, unit.path.with_suffix(".c")
        for old, new in texts.items():
            text = text.replace(old, new)
        if text == unit.text:
            return []
        copy.write_text(text, "latin-1")
        subprocess.run([*compiler, "-undef", "-std=gnu11", "-include", HERE / "switches.h", "-c", copy, "-o", copy.with_suffix(".o")], check=True)
        return [copy.with_suffix(".o")]

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        mutated = [path for paths in pool.map(compile_unit, library.units.values()) for path in paths]
    objects = library.work / "obj"
    (home / "lib").mkdir(exist_ok=True)
    (home / "lib/libelf.so.1").unlink(missing_ok=True)
    (home / "lib/libelf.so.1").symlink_to(objects / "libelf/libelf.so")
    subprocess.run([*compiler, "-D_GNU_SOURCE", f"-I{ROOT}", "-shared", "-o", home / "lib/libdw.so.1", HERE / "switches.c", *mutated,
                    f"-Wl,-soname,libdw.so.1,--version-script,{library.work / 'tree/libdw/libdw.map'},-z,muldefs,--strip-debug", "-Wl,--whole-archive",
                    *(path for path in sorted(objects.glob("*/lib*_pic.a")) if path.parent.name != "libelf"), "-Wl,--no-whole-archive",
                    objects / "lib/libeu.a", objects / "libelf/libelf.so", "-ldl", "-lz",
                    *re.findall(r"^zip_LIBS = (.*)", (objects / "libdw/Makefile").read_text(), re.M)[0].split()], check=True)
