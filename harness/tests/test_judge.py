"""The judge, against adapters that are wrong on purpose."""

import fcntl
import os
import pty
import shlex
import struct
import termios

import pytest
from support import BUILD, CORPUS, FRAMECHECK, LAYOUTS, assert_one_line_error, check, framecheck, samples, wrong_adapter

pytestmark = pytest.mark.host
RECORDING = CORPUS / "x86_64/preserved-static.fcr"


@pytest.mark.parametrize("fault, verdict, registers", [
    ("drops-last", "short", [None]),
    ("drops-middle", "wrong-frame", ["pc", "sp"]),
    ("adds", "extra-frame", [None]),
    ("pc", "wrong-frame", ["pc"]),
    ("sp", "wrong-frame", ["sp"]),
    ("swaps", "wrong-register", ["rbx", "r12"]),
    ("forgets", "lost-register", ["r12"]),
    ("refuses", "unsupported", [None]),
])
def test_each_wrong_answer_gets_its_verdict(fault, verdict, registers):
    report = check("--unwinder", wrong_adapter(fault), RECORDING, status=1)
    assert [(f["verdict"], f["register"]) for f in report["findings"]] == [(verdict, name) for name in registers]
    assert set(report["results"][0]["verdicts"]) <= {verdict, "pass"}
    command = shlex.split(report["findings"][0]["command"])
    assert command[0] == str(FRAMECHECK)
    text = framecheck(*command[1:]).stdout
    assert f"verdict {verdict}," in text and "\n=> #" in text and "\nThe unwinder is at fault" in text


@pytest.mark.parametrize("fault, verdict, detail", [
    ("crashes", "crash", "killed by SIGSEGV\nabout to"),
    ("hangs", "hang", "no answer in time"),
    ("garbage", "protocol-error", "expected FRAMES"),
    ("wrong-id", "protocol-error", "id of the oldest"),
])
def test_a_failure_costs_one_sample_and_the_run_goes_on(fault, verdict, detail):
    report = check("--unwinder", wrong_adapter(fault), "--no-probes", "--timeout", 3 if fault == "hangs" else 60, RECORDING, status=1)
    [result], [finding] = report["results"], report["findings"]
    assert result["verdicts"] == {verdict: 1, "pass": result["samples"] - 1}
    assert finding["sample"] == 5 and detail in finding["detail"]


def test_an_adapter_that_keeps_crashing_is_given_up_and_its_output_stays_text():
    [result] = check("--unwinder", wrong_adapter("crashes-always"), RECORDING, status=1)["results"]
    assert result["verdicts"] == {"crash": 1, "not-run": result["samples"] - 1}
    text = framecheck("check", "--unwinder", wrong_adapter("crashes-always"), RECORDING, status=1).stdout
    assert "\x1b" not in text and r"about to \x1b[31mcrash" in text


def test_standard_output_is_free_for_the_adapter():
    assert check("--unwinder", wrong_adapter("chatty"), RECORDING)["findings"] == []


def test_judging_nothing_is_not_success():
    assert_one_line_error(framecheck("check", "--unwinder=reference", "--unwinder", wrong_adapter("foreign"), RECORDING, status=2),
                          "nothing was judged for wrong")


@pytest.mark.parametrize("command, words", [("true", "exited with status 0"), ("sh -c 'echo hello there >&4'", "expected DESCRIPTION")])
def test_a_program_that_is_no_adapter_is_bad_input(command, words):
    assert words in framecheck("check", "--unwinder", command, RECORDING, status=2).stderr


def test_jobs_do_not_show_in_the_report():
    outputs = {framecheck("check", "--unwinder", wrong_adapter("swaps"), "--unwinder=reference", "--cfi-gaps", f"-j{jobs}",
                          CORPUS / "x86_64", status=1).stdout for jobs in (1, 3)}
    assert len(outputs) == 1 and outputs.pop().startswith("unwinder ")


def test_a_cut_stack_is_outside_the_sample_and_fails_nobody():
    [result] = check("--unwinder=reference", "--stack-bytes=20", RECORDING)["results"]
    assert result["evidence"]["outside-sample"] > result["samples"] / 2


def test_layouts_present_the_same_values_differently():
    inputs = {layout: samples(RECORDING, "--input", "--sample=30", "--layout", layout)[0]["input"] for layout in LAYOUTS}
    pairs = {layout: list(zip(given["regs_mapping"], given["regs"], strict=True)) for layout, given in inputs.items()}
    assert inputs["full"]["regs_mapping"] == list(range(33))
    assert inputs["minimal"]["regs_mapping"] == [3, 6, 7, 12, 13, 14, 15, 16]
    assert inputs["perf"]["regs_mapping"] == [0, 3, 2, 1, 4, 5, 6, 7, 16, -1, -1, -1, *range(8, 16)]
    assert inputs["perf"]["perf_mask"] == "0xff0fff"
    assert pairs["shuffled"] != pairs["full"] == sorted(pairs["shuffled"])
    assert {-1, 2**31 - 1} < set(inputs["sparse"]["regs_mapping"])
    for layout in LAYOUTS:
        assert {pair for pair in pairs[layout] if 0 <= pair[0] < 33} <= set(pairs["full"])


def test_the_pc_can_be_given_another_number(tmp_path):
    recording = CORPUS / "ppc64le/leaf-static.fcr"
    [sample] = samples(recording, "--input", "--sample=9", "--pc-number=ppc64le=64", "--modules", tmp_path)
    given = sample["input"]
    assert given["regs"][given["regs_mapping"].index(64)] == sample["frames"][0]["pc"]
    assert open(given["mappings"][0]["file"], "rb").read(4) == b"\x7fELF"
    assert check("--unwinder=reference", "--layout=all", "--pc-number=ppc64le=64", recording)["findings"] == []


@pytest.mark.parametrize("function, blame", [("wrong_cfa", "the CFI of wrong_cfa"), ("false_end", "has no CFI for"), ("fixture_main", "Nobody")])
def test_explain_blames_the_function_whose_row_is_wrong(function, blame):
    recording = CORPUS / "x86_64/wrong_cfi-static.fcr"
    sample = next(s for s in samples(recording) if [f["function"] for f in s["frames"][1:2]] == [function])
    text = framecheck("explain", "--sample", sample["sample"], recording).stdout
    assert blame in text.splitlines()[-1] and "7:rsp=0x" in text and "CFI row for" in text and "\n  => 40" in text


def test_wrap_runs_one_sample_with_no_deadline(tmp_path):
    wrapper = shlex.join(["sh", "-c", 'echo "wrapped $0" >&2; sleep 1; exec "$0"'])
    done = framecheck("check", "--unwinder=reference", "--sample=3", "--timeout=0.01", "--wrap", wrapper, RECORDING)
    assert done.stderr == f"wrapped {BUILD}/adapters/reference\n" and "100%" in done.stdout


def test_progress_shows_on_a_terminal_only():
    assert framecheck("check", "--unwinder=reference", RECORDING).stderr == ""
    reader, terminal = pty.openpty()
    os.waitpid(os.posix_spawn(FRAMECHECK, [FRAMECHECK, "check", "--unwinder=reference", RECORDING], os.environ,
                              file_actions=[(os.POSIX_SPAWN_DUP2, terminal, 2)]), 0)
    assert b"checking" in os.read(reader, 4096)


def test_a_wide_score_table_is_folded_on_a_terminal_only():
    command = [FRAMECHECK, "check", "--unwinder=reference", *sorted(CORPUS.glob("*/leaf-static.fcr"))]
    [header] = [line for line in framecheck(*command[1:]).stdout.splitlines() if line.startswith("unwinder ")]
    reader, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    framecheck(*command[1:], stdout=terminal)
    headers = [line for line in os.read(reader, 4096).decode().splitlines() if line.startswith("unwinder ")]
    assert max(map(len, headers)) <= 80 < len(header)
    assert [name for line in headers for name in line.split()[1:]] == header.split()[1:]


def test_a_row_that_trusts_its_callee_with_a_scratch_register_is_not_bad():
    recording = CORPUS / "x86_64/return_register-static.fcr"
    [sample] = [s for s in samples(recording, "--function", "leaf") if s["frames"][1]["function"] == "in_scratch_register"]
    text = framecheck("explain", "--sample", sample["sample"], recording).stdout
    assert "evidence no-cfi" in text and "its callee was free to change" in text


def test_a_crash_at_the_start_does_not_hide_the_rest():
    start = samples(RECORDING, "--sample=0")[0]["frames"][0]["pc"]
    [result] = check("--unwinder", wrong_adapter("crashes-at-start"), RECORDING, status=1, env={**os.environ, "START_PC": str(int(start, 16))})["results"]
    assert result["verdicts"] == {"crash": 1, "pass": result["samples"] - 1}


@pytest.mark.parametrize("fault, options, verdict, requirement", [
    ("never-interrupted", [], "wrong-flag", "interrupted-flag"),
    ("always-complete", ["--stack-bytes=20"], "false-end", "stop-reason"),
])
def test_what_is_said_beside_the_frames_is_judged_if_it_is_declared(fault, options, verdict, requirement):
    [bug] = check("--unwinder", wrong_adapter(fault), *options, RECORDING, status=1)["bugs"]
    assert (bug["symptoms"], bug["requirements"]) == (verdict, [requirement])


def test_declaring_a_part_of_sp_excuses_none_of_it():
    [finding] = check("--unwinder", wrong_adapter("low-byte-of-sp"), RECORDING, status=1)["findings"]
    assert (finding["verdict"], finding["register"]) == ("wrong-frame", "sp")


def test_a_walk_must_end_even_past_bad_cfi():
    recording = CORPUS / "x86_64/wrong_cfi-static.fcr"
    sample = next(gap["sample"] for gap in check("--unwinder=reference", recording)["cfi_gaps"] if gap["evidence"] == "bad-cfi")
    [bug] = check("--unwinder", wrong_adapter("endless"), "--sample", sample, recording, status=1)["bugs"]
    assert (bug["symptoms"], bug["requirements"]) == ("runaway", ["walk-ends"])
