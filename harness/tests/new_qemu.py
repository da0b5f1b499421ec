"""The plugin on QEMU 9 or later, against the same recordings from 7.2. `make check-new-qemu` runs this."""

import os

import pytest
from support import check, framecheck, record_fixture, samples

OPTIONS = ["--engine=plugin", "--qemu", os.environ["FC_NEW_QEMU"]]


def relative(sample):
    """The releases put the stack at different addresses, so what points into it is made relative."""
    top = int(sample["frames"][-1]["sp"], 16)
    words = [int(word, 16) for frame in sample["frames"] for word in (frame["pc"], frame["sp"], *frame["regs"].values())]
    return sample["truth"], [word - top if abs(word - top) < 1 << 20 else word for word in words]


@pytest.mark.parametrize("every", ["new", "all", "7"])
@pytest.mark.parametrize("build", ["preserved-static", "switch_table-static", "tail_calls-static"])
def test_both_interfaces_give_the_same_samples(build, every, tmp_path):
    listings = []
    for options in ([], OPTIONS):
        record_fixture("aarch64", build, tmp_path / "out.fcr", "--every", every, *options)
        listings.append([relative(sample) for sample in samples(tmp_path / "out.fcr")])
    assert listings[0] and listings[0] == listings[1]


@pytest.mark.parametrize("build", ["signal_fault-libc-static", "signal_nested-libc-static", "signal_timer-libc-static", "exceptions-libc-static",
                                   "contexts-libc-static", "threads-libc-static", "dlopen-libc-dynamic"])
def test_the_truth_holds(build, tmp_path):
    assert "exited with status 0" in record_fixture("aarch64", build, tmp_path / "out.fcr", *OPTIONS).stderr
    assert "7.2" not in next(line for line in framecheck("show", tmp_path / "out.fcr").stdout.splitlines() if line.startswith("qemu"))
    report = check("--unwinder=reference", tmp_path / "out.fcr")
    evidence = report["results"][0]["evidence"]
    assert report["findings"] == [] and not evidence.get("truth-lost") and evidence["complete"] > 10 * evidence.get("bad-cfi", 0)
