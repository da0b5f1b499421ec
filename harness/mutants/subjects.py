"""The code of libframecheck that is mutated, and how it is built into a home for framecheck, where it stands in for the real one."""

import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path

from sites import Site, inserted

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
LIBRARY_SOURCES = ["harness/unwind/*.c", "harness/tables/*.c", "arch/signal.c"]
NOT_UNWINDING = {"strings.c", "live.c", "procfs.c", "proc_maps.c", "trace.c"}


@dataclass
class Subject:
    unwinders: list[str]
    sources: list[Path]
    flags: list[str]
    link: list[str]  # what follows the mutated objects, whose definitions win
    product: str  # below the home


def libframecheck(build: Path) -> Subject:
    sources = [path for pattern in LIBRARY_SOURCES for path in sorted(ROOT.glob(pattern)) if path.name not in NOT_UNWINDING]
    link = [*(str(build / f"obj/harness/adapters/{name}.o") for name in ("reference", "kit_holdings", "kit_backtrace")),
            str(build / "libharness.a"), "-Wl,--as-needed", *shlex.split(os.environ["FC_LIBS"])]
    flags = [*(word for word in shlex.split(os.environ["FC_COMPILE"])[1:] if not word.startswith(("-O", "-g"))), f"-I{ROOT}"]
    return Subject(["reference", "reference-sframe"], sources, flags, link, "adapters/reference")


def build_home(subject: Subject, sites: dict[int, Site], home: Path) -> None:
    """Variables start with a pattern: a mutant that leaves one unset must do the same when it is graded and when it meets the gate."""
    compiler = [*shlex.split(os.environ.get("CC", "cc")), "-O1", "-w", "-fPIC", "-pthread", "-ftrivial-auto-var-init=pattern"]
    objects = []
    (home / subject.product).parent.mkdir(parents=True, exist_ok=True)
    for source in subject.sources:
        copy = home / f"{source.parent.name}-{source.name}"
        copy.write_text(inserted(source.read_text("latin-1"), {number: site for number, site in sites.items() if site.path == source}), "latin-1")
        objects.append(copy.with_suffix(".o"))
        subprocess.run([*compiler, *subject.flags, "-iquote", source.parent, "-include", HERE / "switches.h", "-c", copy, "-o", objects[-1]], check=True)
    subprocess.run([*compiler, *subject.flags, f"-I{ROOT}", "-o", home / subject.product, HERE / "switches.c", *objects, *subject.link], check=True)
