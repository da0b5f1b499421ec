"""Expectation files: what they excuse, what they cannot, and how they are rewritten."""

import pytest
from support import CORPUS, check, framecheck, wrong_adapter

pytestmark = pytest.mark.host
RECORDING = CORPUS / "x86_64/leaf-static.fcr"
ENTRY = "[r12 is lost]\narch = x86_64\nlayout = full\nverdict = lost-register\nregister = r12\nreason = On purpose.\n"


def expect(folder, fault, *paths):
    return framecheck("expect", "--expect", folder, "--unwinder", wrong_adapter(fault), *(paths or [RECORDING])).stdout


def check_against(folder, fault, status, *paths):
    return check("--expect", folder, "--unwinder", wrong_adapter(fault), *(paths or [RECORDING]), status=status)


@pytest.fixture
def known(tmp_path):
    """A folder that expects r12 to be lost in sample 7."""
    (tmp_path / "wrong.expect").write_text("# Typed by a person.\n" + ENTRY)
    assert "0 entries added" in expect(tmp_path, "forgets-once")
    return tmp_path


def test_a_known_finding_is_shown_with_its_reason_and_does_not_fail(known):
    [finding] = check_against(known, "forgets-once", 0)["findings"]
    assert (finding["count"], finding["unexpected"], finding["reason"]) == (1, 0, "On purpose.")


def test_an_entry_cannot_cover_new_samples_or_recordings(known):
    [finding] = check_against(known, "forgets", 1)["findings"]
    assert finding["unexpected"] == finding["count"] - 1 and finding["sample"] != 7
    check_against(known, "forgets-once", 1, CORPUS / "x86_64/alloca-static.fcr")


def test_a_pinned_sample_that_passes_is_stale_but_only_if_it_ran(known):
    assert [entry["sample"] for entry in check_against(known, "none", 1)["stale"]] == [7]
    check_against(known, "none", 0, "--sample=8", RECORDING)
    check_against(known, "none", 0, "--layout=perf", RECORDING)


def test_a_fault_that_an_entry_traces_to_a_place_is_charged_to_no_requirement(tmp_path):
    assert check_against(tmp_path, "forgets", 1)["bugs"][0]["requirements"]
    (tmp_path / "wrong.expect").write_text(ENTRY + "module = leaf-*\n")
    expect(tmp_path, "forgets")
    assert [bug["requirements"] for bug in check_against(tmp_path, "forgets", 0)["bugs"] if bug["known"]] == [[]]


def test_what_was_right_unasked_must_stay_right(tmp_path):
    expect(tmp_path, "none")
    [finding] = check_against(tmp_path, "never-complete", 1)["findings"]
    assert finding["verdict"] == "regressed" and "from 0 frames and 1 points to 0 and 0" in finding["detail"]
    check_against(tmp_path, "none", 0, "--stack-bytes=16", RECORDING)
    expect(tmp_path, "never-complete")
    check_against(tmp_path, "never-complete", 0)
    check_against(tmp_path, "none", 0)


def test_an_entry_without_pins_must_occur_unless_it_is_optional(tmp_path):
    (tmp_path / "wrong.expect").write_text(ENTRY)
    assert check_against(tmp_path, "none", 1)["stale"][0]["expectation"] == "r12 is lost"
    (tmp_path / "wrong.expect").write_text(ENTRY + "optional = yes\n")
    check_against(tmp_path, "none", 0)


def test_rewriting_keeps_comments_drops_the_obsolete_and_demands_reasons(known):
    assert "1 entries added, 1 removed; 1 need a reason" in expect(known, "adds")
    text = (known / "wrong.expect").read_text()
    assert text.startswith("# Typed by a person.\n") and "r12" not in text
    done = framecheck("check", "--expect", known, "--unwinder", wrong_adapter("adds"), RECORDING, status=2)
    assert f"wrong.expect:{text.splitlines().index('reason = TODO') + 1}: the reason is still TODO" in done.stderr
    (known / "wrong.expect").write_text(text.replace("TODO", "Traced."))
    check_against(known, "adds", 0)


def test_rewriting_part_of_a_corpus_keeps_the_rest(known):
    expect(known, "none", CORPUS / "x86_64/alloca-static.fcr")
    check_against(known, "forgets-once", 0)


@pytest.mark.parametrize("retype", [
    lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    lambda text: text.upper().encode("utf-16"),
    lambda text: text.replace("\n", " \t\n\n  ").replace(" = ", "=").encode(),
])
def test_how_a_file_was_typed_changes_nothing(known, retype):
    for path in known.iterdir():
        path.write_bytes(retype(path.read_text()))
    check_against(known, "forgets-once", 0)
    check_against(known, "forgets", 1)


@pytest.mark.parametrize("old, new, place", [
    ("x86_64", "amd64", ":2: unknown architecture"), ("full", "ful", ":3: unknown layout"),
    ("lost-register", "lost", ":4: unknown verdict"), ("= r12", "= x19", ":5: no architecture"),
    ("reason = On purpose.", "", ":1: this entry has no 'reason'"), ("layout", "arch", ":3: 'arch' was already"),
    ("verdict =", "verdict", ":4: expected"), ("register =", "regs =", ":5: unknown key"),
])
def test_a_mistake_names_file_and_line(tmp_path, old, new, place):
    (tmp_path / "wrong.expect").write_text(ENTRY.replace(old, new))
    assert "wrong.expect" + place in framecheck("check", "--expect", tmp_path, "--unwinder", wrong_adapter("none"), RECORDING, status=2).stderr


def test_a_libdw_without_a_file_gates_unless_that_is_allowed(tmp_path):
    check("--expect", tmp_path, "--unwinder=elfutils-callbacks", RECORDING, status=1)
    assert "fails nothing" in framecheck("check", "--expect", tmp_path, "--allow-unlisted", "--unwinder=elfutils-callbacks", RECORDING).stdout
    check_against(tmp_path, "forgets", 1, "--allow-unlisted", RECORDING)


def traced(folder, fault, *paths):
    expect(folder, fault, *paths)
    for path in folder.glob("*.expect"):
        path.write_text(path.read_text().replace("TODO", "Traced."))


def test_a_pin_holds_its_frames(tmp_path):
    traced(tmp_path, "forgets")
    assert "lost-register r12 at 0 in full" in (tmp_path / "wrong.pins").read_text()
    check_against(tmp_path, "forgets", 0)
    assert any(not bug["known"] for bug in check_against(tmp_path, "forgets-everywhere", 1)["bugs"])
    traced(tmp_path, "forgets-everywhere")
    assert check_against(tmp_path, "forgets", 1)["stale"]


@pytest.mark.parametrize("less, words", [
    (r"declares arch=x86_64 as arch=vax", "x86_64"), (r"declares (arch=x86_64.*?) 12:8 as \1", "r12"),
    (r"declares (arch=x86_64.*? 3):8 as \1:1", "rbx"),
    (r"declares stop-reasons=yes as stop-reasons=no", "stop-reasons"), (r"declares interrupted=yes as interrupted=no", "interrupted"),
    (r"declares name=wrong as name=wrong\nlayouts=full", "the layout perf"),
])
def test_declaring_less_than_the_expectations_cover_fails(tmp_path, less, words):
    paths = ["--layout=all", RECORDING, CORPUS / "aarch64/leaf-static.fcr"]
    expect(tmp_path, "none", *paths)
    check_against(tmp_path, "none", 0, *paths)
    [bug] = check_against(tmp_path, less, 1, *paths)["bugs"]
    assert bug["requirements"] == ["keeps-declaring"] and any(words in finding["detail"] for finding in check_against(tmp_path, less, 1, *paths)["findings"])
    assert "does not declare" in framecheck("check", "--unwinder", wrong_adapter(less), *paths).stdout


def test_entries_by_symptom_can_be_rewritten_by_cause(tmp_path):
    (tmp_path / "wrong.expect").write_text(ENTRY)
    assert "1 entries added, 1 removed\n" in expect(tmp_path, "forgets", "--by-cause", RECORDING)
    text = (tmp_path / "wrong.expect").read_text()
    assert "requirement = initial-integer" in text and "reason = On purpose." in text
    check_against(tmp_path, "forgets", 0)


def test_a_version_that_is_not_listed_is_held_to_the_nearest(tmp_path):
    def version(number, fault):
        return ["--unwinder", f"env VERSION={number} {wrong_adapter(fault)}", "--expect", tmp_path, RECORDING]
    (tmp_path / "wrong.expect").write_text("[r12]\nrequirement = initial-integer\nversion = 1\nverdict = lost-register\nreason = On purpose.\n")
    framecheck("expect", *version(1, "forgets"))
    assert check(*version(2, "forgets"))["unwinders"][0]["inherits"] == "1"
    assert "fixed in wrong@2: r12" in framecheck("check", *version(2, "none")).stdout
    check(*version(2, "adds"), status=1)
    check(*version(1, "none"), status=1)


@pytest.mark.parametrize("value, words", [("op-abz", "op-abz"), ("op-abs + op-rot", "without blanks")])
def test_a_mistyped_requirement_is_refused(tmp_path, value, words):
    (tmp_path / "wrong.expect").write_text(f"[x]\nrequirement = {value}\nverdict = short\nreason = y\n")
    stderr = framecheck("check", "--expect", tmp_path, "--unwinder", wrong_adapter("none"), RECORDING, status=2).stderr
    assert "wrong.expect:2:" in stderr and words in stderr
