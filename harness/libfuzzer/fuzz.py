"""Runs libFuzzer targets and prints a Markdown table of what each did. docs/testing.md has the details."""

import argparse
import json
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
    "recording": Target("recording", r"harness/(format|modules)/(reader|summary|container|blob|sample|space|mirror)\.c"),
    "requests": Target("requests", r"harness/adapters/(kit|protocol)\.c", flags=("-close_fd_mask=2",)),
    "replies": Target("replies", r"harness/subject/(answer|description|link|verdict)\.c"),
    "checker": Target("scene", r"harness/(tables/\w+|checker/(step|derivation))\.c"),
    "reference": Target("scene", r"harness/(tables|unwind)/(?!live|thread)\w+\.c"),
    "sframe": Target("sframe", r"harness/tables/sframe\.c"),
    "elfutils": Target("scene", "", ours=False, flags=("-detect_leaks=0",)),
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
        "LLVM_PROFILE_FILE": str(Path(command[0]).with_suffix(".profraw")),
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
        callers = " < ".join(re.findall(r"^ +#\d+ 0x\w+ in (\S+)", text, re.MULTILINE)[:3])
        summary = last_match(r"^SUMMARY: (\S+ \S+)", text, f"exit status {status}") + (callers and f" in {callers}")
        cause = last_match(r"(Assertion .* failed|does not hold: .*)", text, summary)
        outcome.crashes.setdefault(cause, f"{last_match('Test unit written to (.*)', text, 'no input')}, log {log}")
        if "INITED" not in text:
            break
    outcome.seconds, outcome.cpu_seconds = time.monotonic() - start, children_cpu() - start_cpu
    return outcome


def coverage(folder: Path, name: str, inputs: list[str]) -> str:
    """What the inputs that the fuzzer kept reach, when they are run once more."""
    target = TARGETS[name]
    raw, merged = folder / f"{name}.profraw", folder / f"{name}.profdata"
    status, text = run_logged([str(folder / name), "-runs=0", *target.flags, *inputs], folder / f"{name}.coverage", target)
    if status != 0:
        return "unknown"
    if not target.ours:
        return last_match(r"cov: (\d+)", text, "0") + " edges"
    subprocess.run(["llvm-profdata", "merge", "-o", merged, raw], check=True)
    report = subprocess.run(["llvm-cov", "export", "-summary-only", f"-instr-profile={merged}", folder / name],
                            check=True, stdout=subprocess.PIPE).stdout
    lines = [file["summary"]["lines"] for file in json.loads(report)["data"][0]["files"]
             if re.search(target.measured, file["filename"])]
    covered, count = (sum(file[key] for file in lines) for key in ("covered", "count"))
    return f"{covered:,} of {count:,} lines ({covered / count:.0%})"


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

    print("| Target | Executions | Seconds | CPU seconds | Coverage | Crashes |\n|---|---|---|---|---|---|")
    notes, failed = [], 0
    for name in options.targets:
        found = options.folder / ("brief" if options.runs else "found") / name
        if options.runs:
            shutil.rmtree(found, ignore_errors=True)
        found.mkdir(parents=True, exist_ok=True)
        inputs = [str(found), str(options.folder / "seeds" / TARGETS[name].seeds)]
        inputs += [str(KEPT_INPUTS / name)] if (KEPT_INPUTS / name).is_dir() else []
        outcome = fuzz(options.folder, name, inputs, options.seconds, options.runs)
        covered = "not measured" if options.runs else coverage(options.folder, name, inputs)
        print(f"| `{name}` | {outcome.executions:,} | {outcome.seconds:.0f} | {outcome.cpu_seconds:.0f} | {covered} "
              f"| {len(outcome.crashes)} |", flush=True)
        notes += [f"{name}: {cause}\n  {where}" for cause, where in outcome.crashes.items()]
        failed += not outcome.executions or (TARGETS[name].ours and bool(outcome.crashes))
    print("", *notes, f"{len(options.targets) - failed} passed, {failed} failed", sep="\n")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
