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
