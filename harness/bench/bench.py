"""Measures each speed target as a ratio within one run, and prints the table of docs/testing.md."""

import argparse
import json
import os
import platform
import re
import resource
import shlex
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Iterator

# In rounds of the workload, each of about 0.8 million instructions.
LONG_RUN = 200
SHORT_RUN = LONG_RUN // 10
STUB_INSTRUCTIONS = 10_000
CHECKED_RUN = 20
CHECK_EVERY = 211


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    peak_mib: float  # of the largest process
    output: str
    errors: str

    @property
    def counts(self) -> tuple[int, int]:
        """The samples and the instructions that `record` reported."""
        samples, instructions = re.findall(r"(\d+) samples of (\d+)", self.errors)[0]
        return int(samples), int(instructions)


@dataclass(frozen=True)
class Row:
    what: str
    target: str
    text: str
    met: bool = True


def at_most(what: str, value: float, limit: float, digits: int = 1) -> Row:
    return Row(what, f"at most {limit:,}", f"{value:,.{digits}f}", value <= limit)


def at_least(what: str, value: float, limit: float, digits: int = 0) -> Row:
    return Row(what, f"at least {limit:,}", f"{value:,.{digits}f}", value >= limit)


def cpu_of_children() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


class Bench:
    def __init__(self, build: Path, arch: str, scratch: Path, repeats: int) -> None:
        self.build, self.arch, self.scratch, self.repeats = build, arch, scratch, repeats
        self.framecheck = build / "framecheck"
        self.workload = build / "bench" / f"workload-{arch}"
        self.cores = sorted(os.sched_getaffinity(0))

    def once(self, *command: object, cores: int = 0, stdin: Path = Path(os.devnull)) -> Run:
        """GNU time gives the peak, because a child of this process would start with this process's."""
        peak = self.scratch / "peak"
        words = ["time", "-f", "%M", "-o", str(peak), *map(str, command)]
        if cores:
            words = ["taskset", "-c", ",".join(map(str, self.cores[:cores])), *words]
        with stdin.open("rb") as source:
            start, start_cpu = time.perf_counter(), cpu_of_children()
            done = subprocess.run(words, stdin=source, capture_output=True, text=True, check=False)
            seconds, cpu_seconds = time.perf_counter() - start, cpu_of_children() - start_cpu
        if done.returncode not in ((0, 1) if "check" in command else (0,)):
            sys.exit(f"bench: {shlex.join(words)} ended with status {done.returncode}:\n{done.stderr}")
        return Run(seconds, cpu_seconds, int(peak.read_text().split()[-1]) / 1024, done.stdout, done.stderr)

    def best(self, *rivals: Callable[[], Run]) -> list[Run]:
        """The fastest run of each. They take turns, so that a slow spell of the machine hits all alike."""
        rounds = [[rival() for rival in rivals] for _ in range(self.repeats)]
        return [min((runs[i] for runs in rounds), key=lambda run: run.seconds) for i in range(len(rivals))]

    def record(self, rounds: int, *options: str, name: str = "run.fcr") -> Run:
        return self.once(self.framecheck, "record", "--engine=plugin", *options, "-o", self.scratch / name, "--",
                         self.workload, rounds)

    def check(self, name: str, unwinder: str, jobs: int, cores: int = 0) -> Run:
        return self.once(self.framecheck, "check", f"--unwinder={unwinder}", f"-j{jobs}", "--format=json", "--no-probes",
                         self.scratch / name, cores=cores)

    def recording_rows(self) -> Iterator[Row]:
        plain, long, short = self.best(lambda: self.once(f"qemu-{self.arch}", self.workload, LONG_RUN),
                                       lambda: self.record(LONG_RUN), lambda: self.record(SHORT_RUN))
        start, stub = (self.record(1, "--engine=gdb", f"--max-instructions={limit}") for limit in (1, STUB_INSTRUCTIONS))
        version = subprocess.run([f"qemu-{self.arch}", "--version"], capture_output=True, text=True, check=True).stdout
        rate = long.counts[1] / long.seconds
        stub_rate = (stub.counts[1] - start.counts[1]) / (stub.seconds - start.seconds)
        yield Row("`record`: million instructions a second", "", f"{rate / 1e6:.0f}")
        yield at_most("`record`: time ÷ plain qemu-user's", long.seconds / plain.seconds, 10 if "version 7." in version else 15)
        yield at_least("`record`: rate ÷ the stub's", rate / stub_rate, 3000)
        yield at_most("`record`: time for ten times the instructions", long.seconds / short.seconds, 11)
        yield memory_row("`record`: MiB, short and long run", short, long)

    def every_instruction_rows(self) -> Iterator[Row]:
        every, = self.best(lambda: self.record(1, "--every=all", "--share-modules"))
        samples = every.counts[0]
        yield at_least("`--every all`: samples a second", samples / every.seconds, 500_000)
        yield at_most("`--every all`: bytes a sample", (self.scratch / "run.fcr").stat().st_size / samples, 64)

    def bare_loop(self, adapter: list[str], samples: int) -> Run:
        run = self.once(self.build / "bench/bare-elfutils", *adapter[1:], stdin=self.scratch / "requests", cores=1)
        seconds, seen, frames = run.output.split()
        if int(seen) != samples or int(frames) <= samples:
            sys.exit(f"bench: the bare loop saw {seen} of {samples} samples and {frames} frames; it is not unwinding")
        return Run(float(seconds), float(seconds), run.peak_mib, "", "")

    def two_bare_loops(self, adapter: list[str]) -> Run:
        """Two cores that share one's hardware, or a busy host, give less than twice the speed."""
        def loop(core: int) -> float:
            with (self.scratch / "requests").open("rb") as source:
                words = ["taskset", "-c", str(core), str(self.build / "bench/bare-elfutils"), *adapter[1:]]
                return float(subprocess.run(words, stdin=source, capture_output=True, check=True).stdout.split()[0])

        with ThreadPoolExecutor(2) as pool:
            seconds = max(pool.map(loop, self.cores[:2]))
        return Run(seconds, seconds, 0, "", "")

    def choose_adapter(self) -> list[str]:
        """The sample entry point where the newest libdw has it for this target, else the callbacks."""
        def version(prefix: Path) -> list[int]:
            return [int(number) for number in re.findall(r"\d+", prefix.name)]

        libraries = sorted((self.build / "elfutils").glob("*"), key=version)
        for entry in ("sample", "callbacks"):
            adapter = [str(self.build / "adapters/elfutils"), entry, *(str(p / "lib") for p in libraries[-1:])]
            if json.loads(self.check("short.fcr", shlex.join(adapter), 1).output)["results"][0]["whole_stacks"]:
                break
        return adapter

    def check_rows(self) -> Iterator[Row]:
        self.record(CHECKED_RUN // 10, f"--every={CHECK_EVERY}", name="short.fcr")
        self.record(CHECKED_RUN, f"--every={CHECK_EVERY}", name="long.fcr")
        adapter = self.choose_adapter()
        unwinder = shlex.join(adapter)
        capture = [sys.executable, str(Path(__file__).with_name("capture.py")), str(self.scratch / "requests"),
                   str(self.workload), *adapter]
        cell = json.loads(self.check("long.fcr", shlex.join(capture), 1).output)["results"][0]
        # Other processes of the adapter only describe it, or repeat a few faults.
        max(self.scratch.glob("requests.*"), key=lambda path: path.stat().st_size).replace(self.scratch / "requests")
        asked = cell["samples"] - cell["verdicts"].get("not-run", 0)
        bare, pair, confined, free, double, short = self.best(
            lambda: self.bare_loop(adapter, asked), lambda: self.two_bare_loops(adapter),
            lambda: self.check("long.fcr", unwinder, 1, cores=1),
            lambda: self.check("long.fcr", unwinder, 1), lambda: self.check("long.fcr", unwinder, 2, cores=2),
            lambda: self.check("short.fcr", unwinder, 1, cores=1))
        same = confined.output == double.output
        yield Row("`check`: libdw entry point", "", adapter[1])
        yield Row("`check -j1`: thousand samples a second", "", f"{asked / free.seconds / 1e3:.0f}")
        yield at_most("`check -j1`: time ÷ the bare loop's", free.seconds / bare.seconds, 4, digits=2)
        yield at_most("`check -j1`: CPU time ÷ the bare loop's", confined.cpu_seconds / bare.seconds, 4, digits=2)
        yield at_least("`check -j2`: speed ÷ that of `-j1` on one core", confined.seconds / double.seconds, 1.7, digits=2)
        yield Row("Two bare loops at once: speed ÷ that of one", "", f"{2 * bare.seconds / pair.seconds:.2f}")
        yield Row("`check -j2`: output", "identical", "identical" if same else "differs", same)
        yield at_most("`check`: time for ten times the samples", confined.seconds / short.seconds, 11)
        yield memory_row("`check`: MiB, short and long run", short, confined)

    def probe_rows(self) -> Iterator[Row]:
        command = [self.framecheck, "check", "--unwinder=elfutils-callbacks", "-j1"]
        probes, samples = self.best(lambda: self.once(*command, "--suite=probes", f"corpus/probes/{self.arch}"),
                                    lambda: self.once(*command, "--no-probes", f"corpus/{self.arch}"))
        yield at_most("The probes: CPU time ÷ that of the corpus", probes.cpu_seconds / samples.cpu_seconds, 0.2, digits=2)


def memory_row(what: str, short: Run, long: Run) -> Row:
    """Flat: ten times the work may cost a quarter more, for buffers that a short run does not fill."""
    return Row(what, "flat, under 256", f"{short.peak_mib:.0f}, {long.peak_mib:.0f}",
               long.peak_mib < 256 and long.peak_mib <= 1.25 * short.peak_mib)


PARTS = {"record": Bench.recording_rows, "every": Bench.every_instruction_rows, "check": Bench.check_rows, "probes": Bench.probe_rows}


def describe_machine() -> str:
    models = re.findall(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return f"{len(os.sched_getaffinity(0))} cores of {models[0] if models else platform.machine()}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=1, choices=range(1, 21), metavar="N")
    parser.add_argument("--only", choices=list(PARTS), action="append")
    parser.add_argument("build", type=Path)
    parser.add_argument("arches", nargs="+")
    options = parser.parse_args()
    load = os.getloadavg()[0]
    columns = []
    for arch in options.arches:
        print(f"bench: measuring {arch}", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=options.build / "bench") as scratch:
            bench = Bench(options.build.resolve(), arch, Path(scratch).resolve(), options.repeats)
            columns.append([row for part in options.only or PARTS for row in PARTS[part](bench)])

    print(f"| What | Target | {' | '.join(options.arches)} |\n|---|---|{'---|' * len(columns)}")
    for rows in zip(*columns):
        cells = [row.text if row.met else f"**{row.text}**" for row in rows]
        print(f"| {rows[0].what} | {rows[0].target} | {' | '.join(cells)} |")
    missed = sum(not row.met for column in columns for row in column)
    print(f"\n{f'Best of {options.repeats} runs' if options.repeats > 1 else 'One run'} on {describe_machine()}, with a load of {load:.1f} beforehand. "
          + (f"Figures in bold miss their target: {missed}." if missed else "Every target is met."))
    return 0


if __name__ == "__main__":
    sys.exit(main())
