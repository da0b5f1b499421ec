"""No process and no folder outlives framecheck, and no input makes it spin or swell."""

import os
import resource
import signal
import subprocess
import sys
import time

import pytest
from support import CHOSEN_MAIN_ARCHES, CORPUS, FRAMECHECK, assert_one_line_error, framecheck, run
from test_audit_blame import CASES
from test_audit_unseen import build
from test_errors import descendants, is_running

LEAF = CORPUS / "x86_64/leaf-static.fcr"


def comes_true(condition):
    deadline = time.monotonic() + 20
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.01)
    return condition()


def assert_all_end(pids):
    ended = comes_true(lambda: not any(map(is_running, pids)))
    for pid in filter(is_running, pids):
        os.kill(pid, signal.SIGKILL)
    assert ended


@pytest.mark.parametrize("arch, ending", [*((arch, signal.SIGKILL) for arch in CHOSEN_MAIN_ARCHES),
                                          *((arch, ending) for arch in CHOSEN_MAIN_ARCHES[:1] for ending in (signal.SIGTERM, None))])
def test_followed_children_end_with_framecheck(tmp_path, arch, ending):
    limit = [] if ending else ["--max-instructions", "100000000"]
    command = [FRAMECHECK, "audit", *limit, "--", build(tmp_path, "orphans.c", "-static", arch=arch)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as recorder:
        children = [int(line) for _, line in zip(range(4), recorder.stderr) if line.strip().isdigit()]
        if ending:
            recorder.send_signal(ending)
        recorder.wait(120)
        assert children
        assert_all_end(children)


@pytest.fixture(scope="module")
def tool(tmp_path_factory):
    path = tmp_path_factory.mktemp("tool") / "tool"
    run(os.environ.get("CC", "gcc"), "-w", "-o", path, CASES / "core_tool.c")
    return path


def core_command(tool, way, seconds):
    return ["check", "-j1", "--no-probes", "--timeout", seconds, "--limit", "1", "--unwinder", f"core@{tool} {way} {{core}}", LEAF]


@pytest.mark.host
@pytest.mark.parametrize("way", ["hang", "floodline", "flooderr"])
def test_a_core_tool_that_never_ends_leaves_nothing(tmp_path, tool, way):
    """A flood that was kept would pass the limit on memory or on files, and be a crash."""
    def confine():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 25, 1 << 25))

    measure = "import resource, subprocess, sys; subprocess.run(sys.argv[1:]); print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    done = run(sys.executable, "-c", measure, FRAMECHECK, *core_command(tool, way, "1"), env={**os.environ, "TMPDIR": str(tmp_path)}, preexec_fn=confine)
    assert "hang" in done.stdout and list(tmp_path.iterdir()) == [] and int(done.stdout.split()[-1]) < 150_000


@pytest.mark.host
def test_a_core_tool_ends_with_a_framecheck_that_is_killed(tmp_path, tool):
    with subprocess.Popen([FRAMECHECK, *core_command(tool, "hang", "100")], env={**os.environ, "TMPDIR": str(tmp_path)}) as checker:
        assert comes_true(lambda: list(tmp_path.glob("*/core")) and len(descendants(checker.pid)) >= 2)
        processes = descendants(checker.pid)
        checker.kill()
    assert_all_end(processes)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.host
def test_a_core_tool_is_done_when_it_exits_and_its_complaint_is_kept(tool):
    assert "hang" not in framecheck(*core_command(tool, "fork", "20"), status=None).stdout
    assert "exited with status 1: error: cannot open" in framecheck(*core_command(tool, "nothing", "20"), status=None).stdout


def with_claimed_samples(data, count):
    """Adds a second totals record to the summary, in a zstd frame of one raw block."""
    start = int.from_bytes(data[-16:-8], "little")
    packed = data[start + 4:-16]
    number = bytes((count >> shift & 127) | (shift < 63) << 7 for shift in range(0, 64, 7))
    summary = subprocess.run(["zstd", "-d"], input=packed, capture_output=True, check=True).stdout + bytes([36, len(number) + 1]) + number + b"\0"
    frame = b"\x28\xb5\x2f\xfd\xa0" + len(summary).to_bytes(4, "little") + (len(summary) << 3 | 1).to_bytes(3, "little") + summary
    return data[:start] + len(frame).to_bytes(4, "little") + frame + data[-16:]


@pytest.mark.host
@pytest.mark.parametrize("count", [1 << 24, 1 << 31, (1 << 64) - 1])
def test_a_summary_that_claims_too_many_samples_is_refused(tmp_path, count):
    (tmp_path / "a.fcr").write_bytes(with_claimed_samples(LEAF.read_bytes(), count))
    assert_one_line_error(framecheck("check", "--unwinder=reference", tmp_path / "a.fcr", status=2, timeout=60), f"claims {count} samples")
