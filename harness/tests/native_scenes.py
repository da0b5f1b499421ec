"""The native engine's tests for any host: test_native.py runs them on this one, and slow_kernels.py in guests."""

import json
import re
import struct
from collections import Counter, namedtuple

from support import ROOT, TRIPLES, framecheck, functions, run, samples

Result = namedtuple("Result", "arch recording output said")
SCENES = {}
SOURCE = ROOT / "harness/tests/cases/native_guest.c"
OWN_FUNCTIONS = re.findall(r"^FRAME static .*?(\w+)\(", SOURCE.read_text(), re.M)


def compile_scenes(arch, folder):
    """Atomics are to be load-reserved sequences, which cannot be stepped."""
    triple = TRIPLES.get(arch) or {"i386": "i686-linux-gnu", "x86_64": "x86_64-linux-gnu"}[arch]
    run(f"{triple}-gcc", "-O2", "-pthread", "-fasynchronous-unwind-tables", "-static", *["-mno-outline-atomics"] * (arch == "aarch64"),
        "-o", folder / "scenes", SOURCE)


def scene(name, options=""):
    """Registers a check of the recording of ./scenes NAME."""
    def register(check):
        SCENES[check.__name__] = ([*options.split(), "--", "./scenes", *name.split()], check)
        return check
    return register


def stacks(result, function):
    return {" ".join(name or "?" for name in functions(sample)) for sample in samples(result.recording, "--function", function)}


def entries(result, function):
    found = samples(result.recording, "--function", function)
    return [sample for sample in found if sample["frames"][0]["pc"] == found[0]["frames"][0]["pc"]]


def assert_sound(result):
    """The program found nothing amiss, and its compiled CFI bears the truth out."""
    assert "./scenes exited with status 0" in result.said
    audit = json.loads(framecheck("audit", "--format=json", result.recording, status=None).stdout)
    faults = [finding for finding in audit["findings"] if finding["evidence"] == "truth-lost" or
              (finding["evidence"] in ("bad-cfi", "abi-violation") and finding["function"] in OWN_FUNCTIONS)]
    assert not faults, faults


def assert_account_holds(result, innermost=None):
    order = "<" if (result.recording.parent / "scenes").read_bytes()[5] == 1 else ">"
    claims = [[pc for pc in reversed(words) if pc][:innermost] for words in struct.iter_unpack(order + "16Q", result.output)]
    recorded = [[int(frame["pc"], 16) for frame in sample["frames"][1:]] for sample in entries(result, "report")]
    assert len(claims) == len(recorded) == 7
    for claim, stack in zip(claims, recorded):
        assert claim[0] == stack[0] and claim == [pc for pc in stack if pc in claim]


@scene("account", "--follow --every=all")
def own_account_agrees(result):
    assert_sound(result)
    assert_account_holds(result)
    assert {sample["truth"] for sample in samples(result.recording, "--function", "report")} == {"known"}


@scene("account", "--follow --every=all --function=report")
def a_function_is_met_in_handlers_threads_and_children(result):
    assert_sound(result)
    assert_account_holds(result, innermost=1)
    assert {(sample["truth"], len(sample["frames"])) for sample in entries(result, "report")} == {("partial", 2)}
    assert not stacks(result, "account")


@scene("account", "--function=reporting_handler")
def a_handler_may_be_chosen(result):
    assert_sound(result)
    assert {sum(frame["interrupted"] for frame in sample["frames"][1:]) for sample in samples(result.recording, "--function", "reporting_handler")} == {1, 2}


@scene("account", "--function=report")
def a_child_that_is_not_followed_meets_no_breakpoint(result):
    assert "./scenes exited with status 0" in result.said and "1 child process ran unrecorded" in result.said


def calls_of_copy(result):
    assert "./scenes exited with status 0" in result.said
    found = samples(result.recording)
    assert {functions(sample)[1] for sample in found} == {"count"}
    return sum(int(sample["frames"][0]["pc"], 16) % 4096 == 0 for sample in found)


@scene("atomics copy", "--every=all --module=[anon]")
def no_thread_slips_into_a_module(result):
    assert calls_of_copy(result) == 60


@scene("masks copy", "--every=all --module=[anon]")
def a_guard_leaves_handlers_and_masks_alone(result):
    assert calls_of_copy(result) == 2


@scene("stop copy", "--follow --every=all --module=[anon]")
def a_child_inherits_a_guard(result):
    assert calls_of_copy(result) == 1


@scene("vdso", "--function=vdso")
def the_vdso_is_a_module(result):
    assert_sound(result)
    inside = [sample for sample in samples(result.recording) if sample["frames"][0]["module"] == "[vdso]" and "vdso" in functions(sample)]
    assert {tuple(functions(sample)[-2:]) for sample in inside} == {("vdso", functions(inside[0])[-1])}
    assert any("clock_gettime" in (functions(sample)[0] or "") for sample in inside)


@scene("vdso", "--module=[vdso]")
def the_vdso_may_be_chosen(result):
    assert_sound(result)
    assert {sample["frames"][0]["module"] for sample in samples(result.recording)} == {"[vdso]"}


@scene("atomics", "--every=all --function=count")
def no_thread_slips_past_a_breakpoint(result):
    """Nor does an atomic sequence fail for ever, or count twice."""
    assert_sound(result)
    assert list(Counter(sample["tid"] for sample in entries(result, "count")).values()) == [20] * 3


@scene("masks", "--function=masks")
def steps_leave_handlers_and_masks_alone(result):
    assert_sound(result)
    assert stacks(result, "trap_handler")


@scene("masks", "--function=count")
def so_do_breakpoints(result):
    assert_sound(result)


@scene("restart", "--function=restart")
def a_system_call_is_restarted(result):
    assert_sound(result)
    assert all(" restart " in stack for stack in stacks(result, "feeding_handler")) and stacks(result, "feeding_handler")


@scene("spawn", "--follow --every=all --function=count")
def spawn_and_exec_by_a_thread_are_followed(result):
    assert_sound(result)
    assert "unrecorded" not in result.said
    assert [functions(sample)[1] for sample in samples(result.recording, "--function", "count")
            if sample["frames"][0]["pc"] == entries(result, "count")[0]["frames"][0]["pc"]] == ["spawn", "once", "once"]


@scene("long_call", "--function=around_spin --max-call-steps=300")
def a_visit_goes_on_after_a_long_call(result):
    assert_sound(result)
    assert "around_spin" in result.said and "--max-call-steps" in result.said
    assert stacks(result, "count") == {"count around_spin long_call"}


@scene("hot", "--function=often --max-idle-calls=10")
def a_hot_function_is_tried_again(result):
    assert_sound(result)
    assert "Calls of often" in result.said and stacks(result, "rare") == {"rare often hot"}


@scene("preserved", "--every=all --canaries --function=mix --function=count")
def canaries_are_distinct_and_taken_back(result):
    assert_sound(result)
    for sample in entries(result, "mix") + entries(result, "count"):
        values = [int(value, 16) for name, value in sample["frames"][1]["regs"].items() if (result.arch, name) != ("s390x", "r6")]
        assert all(values) and len(set(values)) == len(values) > 3
    # The caller's frame is known again once the inner call has returned.
    assert stacks(result, "mix") == {"mix preserved"} and stacks(result, "count") == {"count mix"}


@scene("large", "--function=large")
def the_stack_grows_and_string_instructions_run_at_once(result):
    assert_sound(result)
    assert max(stack.count("sink") for stack in stacks(result, "sink")) == 21
