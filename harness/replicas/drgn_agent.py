"""Runs in a Python that has drgn. It prints drgn's version and targets, and then the frames of the core that each line of its input names."""

import contextlib
import importlib
import json
import os
import sys
import time
from typing import Any

os.environ["OMP_NUM_THREADS"] = "1"  # it would start a thread for each processor, to index a few kilobytes
drgn: Any = importlib.import_module("drgn")


def targets() -> list[str]:
    """Those for which it knows registers. It cannot unwind the others."""
    flags = drgn.PlatformFlags.IS_64_BIT | drgn.PlatformFlags.IS_LITTLE_ENDIAN
    return [arch.name.lower() for arch in drgn.Architecture if drgn.Platform(arch, flags).registers]


def load(core: str, program: str, modules: list[dict[str, Any]]) -> Any:
    process = drgn.Program()
    process.set_core_dump(core)
    if not hasattr(process, "extra_module"):  # before 0.0.31 it finds them by the core's list of files
        with contextlib.suppress(drgn.MissingDebugInfoError):
            process.load_default_debug_info()
        return process
    for number, described in enumerate(modules):
        path = described["path"]
        module = process.extra_module(path, number, create=True)
        module.address_range = described["start"] % 2**64, described["end"] % 2**64
        for file in [path, f"{path}.debug"][:1 + described["has_debug_file"]]:
            module.try_file(file, force=True)
    return process


def registers_text(frame: Any, names: dict[str, str]) -> str:
    words = []
    for name, own_name in names.items():
        with contextlib.suppress(LookupError):
            words.append(f"{name}={frame.register(own_name):#x}")
    return " ".join(words)


def print_frames(thread: Any, limit: int, names: dict[str, str], is_timed: bool) -> None:
    """Those that are on the stack. A last frame whose pc is 0 or unknown is how it shows the end, unless it was interrupted."""
    frames = [frame for frame in thread.stack_trace() if not frame.is_inline]
    with contextlib.suppress(LookupError):
        for number, frame in enumerate(frames[:limit]):
            if frame.pc or frame.interrupted or number + 1 < len(frames):
                print(f"#{number} {frame.pc:#x} {registers_text(frame, names)}")
    if is_timed:  # the first walk has also read the tables, which a session does once
        start = time.thread_time_ns()
        thread.stack_trace()
        print(f"#time {time.thread_time_ns() - start}")


def serve() -> None:
    print(drgn.__version__, *targets(), flush=True)
    for line in sys.stdin:
        request = json.loads(line)
        process = load(request["core"], request["program"], request["modules"])
        try:
            print_frames(next(process.threads()), request["limit"], request["names"], request["is_timed"])
        except Exception as error:  # drgn raises plain ones; its user then gets no frame at all
            print(f"#error {error!r}")
        print("#end", flush=True)


serve()
