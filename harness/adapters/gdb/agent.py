"""Runs inside gdb. Each line on descriptor 3 names a function below and its arguments, in JSON."""

import contextlib
import importlib
import json
import os
import re
import shlex
import time
from typing import Any, NamedTuple

gdb: Any = importlib.import_module("gdb")

SETTINGS = [
    "confirm off", "width unlimited", "height unlimited", "auto-load off", "debug-file-directory", "debuginfod enabled off",
    "remotetimeout 600", "backtrace past-main on", "backtrace past-entry on", "trust-readonly-sections on",
    "dcache line-size 256", "osabi GNU/Linux", "print frame-info short-location", "print frame-arguments none",
]
UNSTATED, IN_REGISTERS, BY_CFI, BY_KNOWN_CODE, GUESSED = 0, 1, 2, 3, 4
DESCRIPTION_FD = os.memfd_create("target.xml")
DEEPEST_TRACED = 200  # the trace grows with the square of the depth
FRAME_TRACE = re.compile(r'level=(\d+),type=\w+,unwinder="([^"]*)"')
REMOTE_REGISTER = re.compile(r" ?\S+ +\d+ +\d+ +\d+ +(?P<size>\d+) .* \d+ +(?P<offset>\d+) *(yes)? *$")

Place = tuple[int, int | None]  # a pc, and the type of the frame that it called
unwinders: dict[Place, str] = {}


class Frame(NamedTuple):
    level: int
    place: Place
    regs: list[tuple[int, int] | None]


def run(command: str) -> str:
    return str(gdb.execute(command, to_string=True))


def prepare() -> tuple[str, list[str]]:
    """Returns gdb's version and the architectures that it knows."""
    for setting in SETTINGS:
        run(f"set {setting}")
    return re.findall(r"\d+\.\d+", gdb.VERSION)[-1], gdb.architecture_names()


def has_sections(path: str) -> bool:
    with open(path, "rb") as file:
        header = file.read(64)
    return any(header[40:48] if header[4] == 2 else header[32:36])  # e_shoff, by the class


def load(modules: list[tuple[str, str]], description: str | None) -> int:
    """Starts anew, with these files at these biases. Returns the size of a `g` packet in bytes."""
    if gdb.selected_inferior().connection:
        run("disconnect")
    unwinders.clear()
    run("symbol-file")
    # The executable settles the architecture and its ABI. Its symbols are added like the others'.
    run(f"exec-file {shlex.quote(modules[0][0])}")
    for path, bias in modules:
        if has_sections(path):  # else there is nothing to add, and gdb 18 dies of the offset
            run(f"add-symbol-file {shlex.quote(path)} -o {bias}")
    if description:
        os.pwrite(DESCRIPTION_FD, description.encode(), 0)
        run(f"set tdesc filename /proc/self/fd/{DESCRIPTION_FD}")
    # Since gdb 16 the rows are not indented, and end with whether the register is expedited.
    rows = (REMOTE_REGISTER.match(row) for row in run("maint print remote-registers").splitlines())
    return max(int(row["size"]) + int(row["offset"]) for row in rows if row)


def connect(terminal: str) -> None:
    run(f"target remote {terminal}")


def forget() -> None:
    run("maint flush register-cache")
    run("maint flush dcache")


def register(frame: Any, name: str, big_endian: bool) -> tuple[int, int] | None:
    """The size and value of a register, or of the first eight bytes of a wider one; None if unknown.

    Without FRAME it is read in the selected frame.
    """
    try:
        value = frame.read_register(name) if frame else gdb.parse_and_eval(f"${name}")
        size = min(value.type.sizeof, 8)
        if value.type.strip_typedefs().code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_PTR) and value.type.sizeof <= 8:
            return size, int(value) & ((1 << 8 * size) - 1)
        words = value.cast(gdb.selected_inferior().architecture().integer_type(32, False).array(value.type.sizeof // 4 - 1))
        if size == 4:
            return size, int(words[0])
        return size, int(words[0 if big_endian else 1]) << 32 | int(words[1 if big_endian else 0])
    except (gdb.error, ValueError):
        return None


def read(names: list[str], big_endian: bool) -> list[list[int]]:
    """The bytes of each register in the target's order; none if gdb has no such register."""
    forget()
    found = (register(gdb.newest_frame(), name, big_endian) for name in names)
    return [list(pair[1].to_bytes(pair[0], "big" if big_endian else "little")) if pair else [] for pair in found]


def method_of(unwinder: str) -> int:
    if unwinder == "?":
        return UNSTATED
    if unwinder.startswith("dwarf2") or "exidx" in unwinder:
        return BY_CFI
    return BY_KNOWN_CODE if "sigtramp" in unwinder or "stub" in unwinder else GUESSED


def learn_unwinders(frames: list[Frame]) -> None:
    """Only gdb's debugging output tells which unwinder took a frame. That is slow, so it is remembered."""
    new: dict[Place, int] = {}
    for frame in frames[:DEEPEST_TRACED]:
        if frame.place not in unwinders:
            new.setdefault(frame.place, frame.level)
    if new:
        with contextlib.suppress(gdb.error):
            trace = run(f"with debug frame on -- frame apply {max(new.values()) + 1} -q -s echo")
            by_level = {int(level): name for level, name in FRAME_TRACE.findall(trace)}
            unwinders.update({place: by_level[level] for place, level in new.items() if level in by_level})


def walk(names: list[str], big_endian: bool, limit: int) -> tuple[list[Frame], str]:
    """The machine frames that `backtrace` lists, and why there are no more."""
    frames: list[Frame] = []
    callee_type, level, stop = None, -1, "the pc is 0"
    try:
        frame = gdb.newest_frame()
        # A frame whose pc is 0 is how gdb shows the end of the stack, unless a signal interrupted it there.
        while frame and len(frames) < limit and (frame.pc() or callee_type in (None, gdb.SIGTRAMP_FRAME)):
            level = frame.level()
            if frame.type() not in (gdb.INLINE_FRAME, gdb.TAILCALL_FRAME):
                frames.append(Frame(level, (frame.pc(), callee_type), [register(frame, name, big_endian) for name in names]))
                callee_type = frame.type()
            older = frame.older()  # first: an error in unwind_stop_reason() would end gdb 18
            stop = gdb.frame_stop_reason_string(frame.unwind_stop_reason())
            frame = older
    except gdb.error as error:
        stop = str(error)
        # Python cannot wrap a frame whose caller fails to unwind, though `backtrace` lists it.
        with contextlib.suppress(gdb.error):
            run(f"select-frame level {level + 1}")
            pc = register(None, "pc", big_endian)
            if pc and pc[1] and len(frames) < limit:
                frames.append(Frame(level + 1, (pc[1], callee_type), [register(None, name, big_endian) for name in names]))
    return frames, stop


def time_walk(limit: int) -> int:
    """The nanoseconds of CPU time for the pcs alone. gdb keeps its frames, so walk() does not find them again."""
    start = time.thread_time_ns()
    with contextlib.suppress(gdb.error):
        frame = gdb.newest_frame()
        while frame and frame.pc() and frame.level() + 1 < limit:
            frame = frame.older()
    return time.thread_time_ns() - start


def unwind(names: list[str], big_endian: bool, limit: int, is_timed: bool) -> dict[str, Any]:
    forget()
    nanoseconds = time_walk(limit) if is_timed else 0
    frames, stop = walk(names, big_endian, limit)
    learn_unwinders(frames)
    taken = [unwinders.get(frame.place, "?") for frame in frames]
    methods = [IN_REGISTERS, *map(method_of, taken)]
    return {"frames": [[hex(frame.place[0]), method, [pair and hex(pair[1]) for pair in frame.regs]]
                       for frame, method in zip(frames, methods)],
            "nanoseconds": nanoseconds,
            "stop": f"{stop}; unwinders: {', '.join(taken[:12])}"}


def serve() -> None:
    functions: dict[str, Any] = {"prepare": prepare, "load": load, "connect": connect, "read": read, "unwind": unwind}
    with open(3, encoding="utf-8") as calls, open(3, "w", encoding="utf-8", closefd=False) as results:
        for line in calls:
            name, arguments = json.loads(line)
            print(json.dumps(functions[name](*arguments)), file=results, flush=True)


serve()
