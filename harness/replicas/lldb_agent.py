"""Runs inside lldb. It prints lldb's version, and then the frames of the core that each line of its input names."""

import importlib
import json
import os
import re
import shlex
import time
from typing import Any, TextIO

lldb: Any = importlib.import_module("lldb")


def load(debugger: Any, core: str, program: str, modules: list[dict[str, Any]]) -> Any:
    target = debugger.CreateTarget(program, None, None, False, lldb.SBError())
    process = target.LoadCore(core)
    for described in modules:
        path = described["path"]
        module = target.FindModule(lldb.SBFileSpec(path, False))
        if not module.IsValid():
            module = target.AddModule(path, None, None, f"{path}.debug" if described["has_debug_file"] else None)
        elif described["has_debug_file"]:  # the program, and since 22 what the core's list of files names
            debugger.GetCommandInterpreter().HandleCommand(f"target symbols add {shlex.quote(path)}.debug", lldb.SBCommandReturnObject())
        target.SetModuleLoadAddress(module, described["bias"] % 2**64)
    return process


def registers_text(frame: Any, names: dict[str, str]) -> str:
    words = []
    for name, own_name in names.items():
        if name == "sp":
            continue
        error = lldb.SBError()
        value = frame.FindRegister(own_name).GetData().GetUnsignedInt64(error, 0)
        if error.Success():
            words.append(f"{name}={value:#x}")
    return " ".join(words)


def print_frames(out: TextIO, thread: Any, limit: int, names: dict[str, str]) -> None:
    """Those that are on the stack. One with inlined calls shows as several, of which the first has its pc."""
    index = count = 0
    is_first = True
    while count < limit and (frame := thread.GetFrameAtIndex(index)).IsValid():
        index += 1
        if frame.IsArtificial():
            continue
        if is_first:
            sp = "" if frame.GetSP() == lldb.LLDB_INVALID_ADDRESS else f"sp={frame.GetSP():#x}"
            print(f"#{count} {frame.GetPC():#x} {sp} {registers_text(frame, names)}", file=out)
            count += 1
        is_first = not frame.IsInlined()


def print_time(out: TextIO, thread: Any, limit: int) -> None:
    """Of the walk alone. lldb keeps its frames, so they are not found again for printing."""
    start = time.thread_time_ns()
    thread.GetFrameAtIndex(limit - 1)
    print(f"#time {time.thread_time_ns() - start}", file=out)


def serve() -> None:
    debugger = lldb.SBDebugger.Create(False)
    debugger.SetAsync(False)
    debugger.HandleCommand("settings set symbols.enable-external-lookup false")
    with open(os.dup(0), encoding="utf-8") as requests, open(os.dup(1), "w", encoding="utf-8") as out:
        print(re.findall(r"\d+\.\d+", debugger.GetVersionString())[0], file=out, flush=True)
        for number, line in enumerate(requests):
            request = json.loads(line)
            thread = load(debugger, request["core"], request["program"], request["modules"]).GetThreadAtIndex(0)
            if request["is_timed"]:
                print_time(out, thread, request["limit"])
            print_frames(out, thread, request["limit"], request["names"])
            print("#end", file=out, flush=True)
            if number % 1000 == 0:
                lldb.SBDebugger.MemoryPressureDetected()  # drops the modules of earlier processes
            debugger.DeleteTarget(debugger.GetSelectedTarget())


serve()
