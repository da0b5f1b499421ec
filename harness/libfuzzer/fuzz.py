"""Runs libFuzzer targets and prints a Markdown table of what each did. docs/libfuzzer.md has the details."""

import argparse
import os
import re
import resource
import shutil
import subprocess
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

KEPT_INPUTS = Path("corpus/libfuzzer")
MAX_FOREIGN_CRASHES = 50


@dataclass(frozen=True)
class Target:
    seeds: str
    measured: str  # a pattern for the source files whose coverage counts
    ours: bool = True
    flags: tuple[str, ...] = ()


TARGETS = {
    "recording": Target("recording", r"harness/format/(reader|summary|container|blob|sample|space|mirror)\.c"),
    "requests": Target("requests", r"harness/adapters/(kit|protocol)\.c", flags=("-close_fd_mask=2",)),
    "replies": Target("replies", r"harness/judge/(answer|description|link|reglist|verdict)\.c"),
    "checker": Target("scene", r"harness/(cfi/\w+|judge/(step|derivation))\.c"),
    "reference": Target("scene", r"harness/(cfi|unwind)/\w+\.c"),
    "elfutils": Target("scene", r"/(dwflst_sample_frame|frame_unwind|dwfl_frame\w*|\w+_initreg_sample)\.c", ours=False,
                       flags=("-detect_leaks=0",)),
}


@dataclass
class Outcome:
    executions: int = 0
    seconds: float = 0
    cpu_seconds: float = 0
    crashes: dict[str, str] = field(default_factory=dict)  # an input for each distinct summary


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run_logged(command: list[str], log: Path, target: Target) -> tuple[int, str]:
    environment = {
        "G_SLICE": "always-malloc",
        "ASAN_OPTIONS": f"detect_leaks={int(target.ours)}:quarantine_size_mb=32",
        "UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1",
        **os.environ,
    }
    with log.open("wb") as output:
        status = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=environment,
                                check=False).returncode
    return status, log.read_text(errors="replace")


def last_match(pattern: str, text: str, default: str) -> str:
    return str([default, *re.findall(pattern, text, re.MULTILINE)][-1])


def fuzz(folder: Path, name: str, inputs: list[str], seconds: int, runs: int) -> Outcome:
    """A crash of ours ends the run. After one in elfutils, the fuzzer starts again for the time that is left."""
    target, outcome = TARGETS[name], Outcome()
    crashes = folder / "crashes"
    crashes.mkdir(exist_ok=True)
    start, start_cpu = time.monotonic(), children_cpu()
    for attempt in range(1 if target.ours else MAX_FOREIGN_CRASHES):
        left = seconds - int(time.monotonic() - start)
        if not runs and left <= 0:
            break
        extent = [f"-runs={runs}", "-seed=1"] if runs else [f"-max_total_time={left}"]
        log = folder / (f"{name}.{attempt}.log" if attempt else f"{name}.log")
        status, text = run_logged([str(folder / name), *extent, *target.flags, "-max_len=24576", "-timeout=60", "-reload=0",
                                   "-print_final_stats=1", f"-artifact_prefix={crashes}/{name}-", *inputs], log, target)
        outcome.executions += int(last_match(r"^stat::number_of_executed_units: *(\d+)", text, "0"))
        if status == 0:
            break
        summary = last_match(r"^SUMMARY: (.*)", text, f"exit status {status}")
        cause = last_match(r"(Assertion .* failed|does not hold: .*)", text, summary)
        outcome.crashes.setdefault(cause, f"{last_match('Test unit written to (.*)', text, 'no input')}, log {log}")
        if "INITED" not in text:
            break
    outcome.seconds, outcome.cpu_seconds = time.monotonic() - start, children_cpu() - start_cpu
    return outcome


def coverage(folder: Path, name: str, inputs: list[str]) -> str:
    """Edges of the measured files' functions. Those that only lead to a sanitizer's report count too."""
    target = TARGETS[name]
    _, text = run_logged([str(folder / name), "-runs=0", "-print_coverage=1", *target.flags, *inputs],
                         folder / f"{name}.coverage", target)
    found = re.findall(r"COVERED_FUNC: hits: \d+ edges: (\d+)/(\d+) \S+ (\S+)", text)
    functions = [(int(hit), int(edges)) for hit, edges, place in found if re.search(target.measured, place)]
    entered = [(hit, edges) for hit, edges in functions if hit]
    if not entered:
        return "unknown | unknown"
    hit, edges = (sum(column) for column in zip(*entered))
    return f"{len(entered)} of {len(functions)} | {hit} of {edges} ({hit / edges:.0%})"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    extent = parser.add_mutually_exclusive_group(required=True)
    extent.add_argument("--seconds", type=int, default=0, help="go on from what earlier runs found, for this long")
    extent.add_argument("--runs", type=int, default=0, help="start from the seeds, with a fixed random seed")
    parser.add_argument("folder", type=Path)
    parser.add_argument("targets", nargs="+", choices=list(TARGETS))
    options = parser.parse_args()
    if max(options.seconds, options.runs) <= 0:
        parser.error("the time or the number of runs must be positive")

    print("| Target | Executions | Seconds | CPU seconds | Functions entered | Their edges | Crashes |\n|---|---|---|---|---|---|---|")
    notes, failed = [], 0
    for name in options.targets:
        found = options.folder / ("brief" if options.runs else "found") / name
        if options.runs:
            shutil.rmtree(found, ignore_errors=True)
        found.mkdir(parents=True, exist_ok=True)
        inputs = [str(found), str(options.folder / "seeds" / TARGETS[name].seeds)]
        inputs += [str(KEPT_INPUTS / name)] if (KEPT_INPUTS / name).is_dir() else []
        outcome = fuzz(options.folder, name, inputs, options.seconds, options.runs)
        covered = "- | -" if options.runs else coverage(options.folder, name, inputs)
        print(f"| `{name}` | {outcome.executions:,} | {outcome.seconds:.0f} | {outcome.cpu_seconds:.0f} | {covered} "
              f"| {len(outcome.crashes)} |", flush=True)
        notes += [f"{name}: {cause}\n  {where}" for cause, where in outcome.crashes.items()]
        failed += not outcome.executions or (TARGETS[name].ours and bool(outcome.crashes))
    print("", *notes, f"{len(options.targets) - failed} passed, {failed} failed", sep="\n")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
