"""Records one real program, sampled evenly over its run: programs.py FRAMECHECK ROOT NAME SAMPLES OUTPUT"""

import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
PROGRAMS = {
    "busybox": ["bin/busybox", "sh", "words.sh"],
    "lua": ["usr/bin/lua5.4", "queens.lua"],
    "ninja": ["usr/bin/ninja", "-n", "--quiet", "-f", "build.ninja"],
    "python": ["usr/bin/python3", "-S", "-B", "ledger.py"],
    "ripgrep": ["usr/bin/rg", "--threads=2", "--ignore-case", "--json", r"w\d+-[a-f]\w\s+\w+7\b", "text"],
    "sqlite": ["usr/bin/sqlite3", "-bail", ":memory:", ".read orders.sql"],
    "xz": ["usr/bin/xz", "-2", "--threads=2", "--block-size=65536", "--stdout", "build.ninja"],
}


def write_inputs(folder: Path) -> None:
    shutil.copytree(WORKLOADS, folder, dirs_exist_ok=True)
    edges = (f"build out/{i % 37}/f{i}.o: cc {f'out/{i // 2 % 37}/f{i // 2}.o' if i else ''}\n  flags = -O{i % 3} -DN={i * 7919 % 251}\n" for i in range(2500))
    (folder / "build.ninja").write_text("rule cc\n  command = cc $flags -c $in -o $out\n" + "".join(edges))
    (folder / "text").mkdir()
    for part in range(8):
        lines = (" ".join(f"w{(i * k + part) % 97}-{i * k * 7919 % 251:x}" for k in range(1, 9)) for i in range(700))
        (folder / "text" / str(part)).write_text("\n".join(lines))


def record(framecheck: Path, root: Path, name: str, every: int, output: Path, folder: Path) -> int:
    """Returns the number of instructions that ran."""
    program, *arguments = PROGRAMS[name]
    command = [str(framecheck), "record", f"--every={every}", "--sysroot", str(root), "--env", f"PYTHONHOME={root}/usr", "--env=PYTHONHASHSEED=0",
               "-o", str(output), "--", str(root / program), *arguments]
    done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
    ending = re.search(r"exited with status 0; \d+ samples of (\d+)", done.stderr)
    if not ending:
        output.unlink(missing_ok=True)
        sys.exit(f"field: {name} did not run well in {root}:\n{done.stderr}")
    return int(ending[1])


def main() -> None:
    framecheck, root, name, samples, output = sys.argv[1:]
    with tempfile.TemporaryDirectory() as scratch:
        write_inputs(Path(scratch))
        # The first run only counts. An odd period does not keep step with a loop.
        every = 1 << 40
        for _ in range(2):
            every = record(Path(framecheck).resolve(), Path(root).resolve(), name, every, Path(output).resolve(), Path(scratch)) // int(samples) | 1


if __name__ == "__main__":
    main()
