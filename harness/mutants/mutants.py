"""Measures the suite: changes an unwinder in one small way at a time, and sees whether the gate fails when an answer gets worse."""

import argparse
import collections
import fnmatch
import json
import random
import shutil
import sys
from pathlib import Path

import subjects
from libdw_mutants import mutate_libdw
from sites import NO_MATCH, find_sites, short_name
from study import Bench, Mutant, Study
from words import Words

# The share that the corpus must catch alone, since outsiders check nothing else.
CORPUS_SHARE = 0.95


def report(options: argparse.Namespace, mutants: list[Mutant], site_count: int, reached_count: int) -> bool:
    counts = collections.Counter(mutant.outcome() for mutant in mutants)
    worse = len(mutants) - counts["worsens no answer"]
    print(f"{options.subject}: {site_count} possible mutants, {site_count - reached_count} of them in code that no recording runs; {len(mutants)} tried")
    for outcome in ("worsens no answer", "caught by the corpus", "caught by a fresh recording", "survived"):
        share = f" ({counts[outcome] / worse:.1%} of those that worsen one)" if worse and outcome != "worsens no answer" else ""
        print(f"  {counts[outcome]:4} {outcome}{share}")
    missed = collections.defaultdict(list)
    for mutant in mutants:
        if mutant.worse and not (mutant.caught_by and mutant.caught_by.committed):
            missed[f"{mutant.outcome()}: {mutant.worse.partition(':')[0]}" + ("" if mutant.worse_in_corpus else "; worse in no committed recording")].append(mutant)
    for reason, group in sorted(missed.items()):
        print(f"\n{reason}")
        for mutant in group:
            print(f"  {mutant.site}\n      {str(mutant.worse).partition(': ')[2]}")
    (options.work / "mutants.json").write_text(json.dumps([{"mutant": str(each.site), "outcome": each.outcome(), "worse": each.worse} for each in mutants], indent=1))
    return worse > 0 and not counts["survived"] and counts["caught by the corpus"] >= CORPUS_SHARE * worse


def mutate_libframecheck(options: argparse.Namespace) -> bool:
    subject = subjects.libframecheck(options.build)
    sources = [source for source in subject.sources if fnmatch.fnmatchcase(short_name(source), options.only.partition(":")[0])]
    sites = dict(enumerate(site for source in sources for site in find_sites(source, subject.flags) if fnmatch.fnmatchcase(str(site), options.only)))
    if not sites:
        raise SystemExit(NO_MATCH.format(options.only))
    subjects.build_home(subject, sites, options.work)
    words = Words(options.work, len(sites))
    words.env["FRAMECHECK_HOME"] = str(options.work)
    bench = Bench(options, subject.unwinders, words)
    reach = bench.hits_by_run()
    reached = sorted(set().union(*reach.values()))
    chosen = sorted(random.Random(options.seed).sample(reached, min(options.count, len(reached))))
    # Counting costs time, so the others are left out again.
    subjects.build_home(subject, {number: sites[number] for number in chosen}, options.work)
    study = Study(bench, {number: Mutant(sites[number]) for number in chosen}, reach)
    study.carry_out()
    return report(options, list(study.mutants.values()), len(sites), len(reached))


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("subject", choices=["libframecheck", "elfutils"])
    parser.add_argument("--build", type=Path, required=True)
    parser.add_argument("--work", type=Path, required=True, help="a folder, which is emptied first")
    parser.add_argument("--elfutils", type=Path, help="a folder that ci/elfutils.sh has built in")
    parser.add_argument("--expect", type=Path, required=True)
    parser.add_argument("--committed", type=Path, nargs="+", required=True, help="the recordings of the corpus")
    parser.add_argument("--fresh", type=Path, nargs="*", default=[])
    parser.add_argument("--fresh-layout", default="full", help="grade fresh recordings in this layout, or in all")
    parser.add_argument("--only", default="*", help="only the mutants whose description matches this pattern, as 'libdw/cfi.c:*'")
    parser.add_argument("--count", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--group", type=int, default=64, help="how many that have changed nothing may share a pass; 1 is exact")
    parser.add_argument("--target", action="append", default=[], help="elfutils: only this target's part of the gate; may be repeated")
    parser.add_argument("--quick", action="store_true", help="elfutils: use the quick gate")
    options = parser.parse_args()
    if options.count < 1 or options.group < 1:
        parser.error("--count and --group must be at least 1")
    options.build, options.work = options.build.resolve(), options.work.resolve()
    return options


def main() -> int:
    options = parse_options()
    shutil.rmtree(options.work, ignore_errors=True)
    return int(not (mutate_libdw if options.subject == "elfutils" else mutate_libframecheck)(options))


if __name__ == "__main__":
    sys.exit(main())
