"""A libdw with a few lines changed, in a second or two: only those files are compiled, and linked before the build that set-up made."""

import re
import subprocess
from pathlib import Path

FOLDERS = "lib libelf libdw libdwelf libdwfl libdwfl_stacktrace libebl libasm".split()

Change = tuple[str, str, str]  # a source file, a regular expression that matches in it, and what replaces the first match


def build(prefix: Path, original: Path, *changes: Change, compiler: str = "cc") -> Path:
    """ORIGINAL is a prefix that ci/elfutils.sh built from source, such as build/elfutils/0.196. Nothing there is changed."""
    tree, objects = (original.resolve().parent / name for name in ("tree", "obj"))
    settings = dict(re.findall(r"^(\w+) = (.*)", (objects / "libdw/Makefile").read_text(), re.M))
    copies = prefix / "changed"
    copies.mkdir(parents=True, exist_ok=True)
    (prefix / "lib").mkdir(exist_ok=True)
    texts: dict[str, str] = {}
    for name, pattern, replacement in changes:
        texts[name], count = re.subn(pattern, replacement, texts.get(name) or (tree / name).read_text(), count=1, flags=re.S)
        if not count:
            raise ValueError(f"{name} has no {pattern!r}")
    for name, text in texts.items():
        (copies / Path(name).name).write_text(text)
    # A changed file that another one includes is only there to be found by it.
    sources = [copies / Path(name).name for name in texts
               if name.endswith(".c") and not any(f'include "{Path(name).name}"' in text for text in texts.values())]
    subprocess.run([
        compiler, "-std=gnu11", "-O1", "-w", "-fPIC", "-pthread", "-D_GNU_SOURCE", "-DHAVE_CONFIG_H", "-DPIC", "-DSHARED", "-DSYMBOL_VERSIONING",
        *settings["CPPFLAGS"].split(), f"-I{copies}", f"-I{objects}", *(f"-I{top / folder}" for top in (objects, tree) for folder in [*FOLDERS, "backends"]),
        "-shared", "-o", str(prefix / "lib/libdw.so.1"), *map(str, sources), *settings["LDFLAGS"].split(),
        f"-Wl,-soname,libdw.so.1,--version-script,{tree / 'libdw/libdw.map'},-z,muldefs,--strip-debug", "-Wl,--whole-archive",
        *(str(path) for path in sorted(objects.glob("*/lib*_pic.a")) if path.parent.name != "libelf"), "-Wl,--no-whole-archive",
        str(objects / "lib/libeu.a"), str(objects / "libelf/libelf.so"), "-ldl", "-lz", *settings["zip_LIBS"].split()], check=True)
    (prefix / "lib/libelf.so.1").unlink(missing_ok=True)
    (prefix / "lib/libelf.so.1").symlink_to(objects / "libelf/libelf.so")
    return prefix
