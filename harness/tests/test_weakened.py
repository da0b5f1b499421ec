"""The probes are themselves tested: the reference without a feature fails that requirement, and no other.

`make check` asks the probes of one target for each weakness. `make check-weakened` asks every target's, and the corpus.
"""

import functools
import json
import os
import re
import shlex
import sys
import zlib

import pytest
from support import BUILD, CORPUS, MAIN_ARCHES, ROOT, check, framecheck

sys.path.insert(0, str(ROOT / "harness/tests/weakened"))
from generate import WEAKNESSES  # noqa: E402

EVERY_TARGET = "FC_EVERY_TARGET" in os.environ
TARGETS = os.environ.get("FC_WEAKENED_ARCHES", "").split() or sorted(path.parent.name for path in ROOT.glob("arch/*/arch.mk"))
CATALOGUE = {entry["name"]: entry for entry in json.loads(framecheck("requirements", "--json").stdout)["requirements"]}


def unwinder(*weaknesses):
    """Only the adapter that prefers SFrame is asked about it."""
    prefers = ["--sframe"] if any("sframe" in name for name in weaknesses) else []
    return "--unwinder=" + shlex.join(["env", f"FRAMECHECK_LACKS={' '.join(weaknesses)}", str(BUILD / "weakened/adapter"), *prefers])


def survey(arches, *weaknesses):
    report = check(unwinder(*weaknesses), "--suite=probes", "-j1", *(CORPUS / "probes" / arch for arch in arches), status=None)
    return report, {arch: {row["name"]: row for row in report["requirements"] if row["arch"] == arch} for arch in arches}


@functools.cache
def unweakened(arch, prefers_sframe):
    return survey([arch], *["prefers-sframe"] * prefers_sframe)[1][arch]


@functools.cache
def probe_needs(arch):
    """For each requirement that has a probe, what those need beyond its prerequisites."""
    needs = {}
    for recording in (CORPUS / "probes" / arch).glob("*.fcr"):
        for name, rest in re.findall(r"([a-z0-9-]+) (in=[^;\n]*)", framecheck("show", recording).stdout.replace("\\x0a", "\n")):
            needs.setdefault(name, set()).update(*(found.split(",") for found in re.findall(r"needs=(\S+)", rest)))
    return needs


def dependents(name, needs):
    found = {name}
    while more := {other for other, entry in CATALOGUE.items() if found & {*entry["prerequisites"], *needs.get(other, ())}} - found:
        found |= more
    return found - {name}


def targets_for(weakness):
    name = weakness.split(":")[0]
    # Each process of pytest pays for the targets that it looks at, so the cheap run stops at the first.
    first = zlib.crc32(weakness.encode()) % len(MAIN_ARCHES)
    main = sorted(MAIN_ARCHES)[first:] + sorted(MAIN_ARCHES)[:first]
    probed = (arch for arch in dict.fromkeys(main + TARGETS) if arch in TARGETS and name in probe_needs(arch))
    return list(probed) if EVERY_TARGET else [arch for arch, _ in zip(probed, range(1))]


def titles(report):
    return sorted((bug.get("requirements") or [f"unexplained: {bug['title']}: {bug.get('command')}"])[0] for bug in report["bugs"])


@pytest.mark.parametrize("arch", TARGETS)
def test_the_reference_meets_all_that_is_probed_and_each_has_a_weakness(arch):
    met = {name for prefers in (False, True) for name, row in unweakened(arch, prefers).items() if row["outcome"] == "met"}
    assert met == set(probe_needs(arch))
    # Every other probe is asked in the full layout, so to lack that is to lack sample-accepted.
    assert met - set(WEAKNESSES) <= {"layout-full"}


@pytest.mark.parametrize("weakness", WEAKNESSES)
def test_a_missing_feature_fails_its_requirement_and_blocks_only_what_depends_on_it(weakness):
    name, arches = weakness.split(":")[0], targets_for(weakness)
    if not arches and "FC_WEAKENED_ARCHES" in os.environ:
        pytest.skip("the chosen targets have no probe of it")
    assert arches
    report, rows = survey(arches, weakness)
    for arch in arches:
        before = unweakened(arch, "sframe" in name)
        changed = {other: row["outcome"] for other, row in rows[arch].items() if row["outcome"] != before[other]["outcome"]}
        expected = {name: "failed", **{other: "blocked" for other in dependents(name, {}) & set(before) if before[other]["outcome"] == "met"}}
        # One that has further needs in only some of its probes may still be met by the others.
        expected |= {other: "blocked" for other in dependents(name, probe_needs(arch)) & set(changed)}
        assert changed == expected, f"{arch}: {sorted(changed.items() ^ expected.items())}"
    if EVERY_TARGET:
        report = check(unwinder(weakness), "-j1", *(CORPUS / arch for arch in arches), status=None)
    assert titles(report) == [name], titles(report)


@pytest.mark.parametrize("weakness, recording", [
    ("first-of-row", "aarch64/wrong_cfi-debug"), ("end-of-stack", "aarch64/wrong_cfi-debug"),
    ("first-instruction:one-lower", "aarch64/generated-bfd"), ("cie-code-factor", "ppc64le/aligned_frame-debug"),
    ("cfa-advance-loc:passed-over", "ppc64le/generated-lld"), ("end-of-stack", "ppc64le/generated-lld")])
def test_what_follows_from_the_wrong_row_is_no_further_bug(weakness, recording):
    """Doubts, false ends and reads outside the stack."""
    assert titles(check(unwinder(weakness), "-j1", CORPUS / f"{recording}.fcr", status=1)) == [weakness.split(":")[0]]


def test_a_doubt_counts_as_reproduced():
    said = framecheck("explain", unwinder("first-of-row"), "--sample=19", CORPUS / "aarch64/wrong_cfi-debug.fcr", status=None).stdout
    assert "framecheck may be at fault" in said and "No fault could be reproduced" not in said


@pytest.mark.parametrize("five", [
    ["op-deref", "debug-frame", "cfa-restore-state", "saved-float", "return-signed"],
    ["op-abs", "cfa-val-offset:passed-over", "cie-lsda", "default-integer", "cfa-by-other-register"]], ids=lambda five: five[0])
def test_five_missing_features_give_five_bugs(five):
    arches = TARGETS if EVERY_TARGET else ["aarch64"]
    report = check(unwinder(*five), "-j1", *(CORPUS / arch for arch in arches), status=1)
    assert titles(report) == sorted(name.split(":")[0] for name in five)
