"""--help, --version, and the manual pages and completion that come from them."""

import re
import shlex
import sys

import pytest
from support import FRAMECHECK, ROOT, framecheck, run

pytestmark = pytest.mark.host

COMMANDS = sorted(path.stem.removeprefix("cmd_") for path in ROOT.glob("harness/cli/cmd_*.c"))


def options_of(*command):
    return re.findall(r"(?m)^ {2,6}(?:-., )?(--[a-z-]+)", framecheck(*command, "--help").stdout)


def complete(*words):
    """What Tab offers for the last of WORDS."""
    script = ('. "$1"; shift; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); '
              '_framecheck "$1" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[@]}"')
    return run("bash", "-c", script, "bash", ROOT / "harness/cli/completion.bash", FRAMECHECK, *words).stdout.split()


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_a_version_and_examples_whose_options_exist(command):
    assert framecheck(command, "--version").stdout == framecheck("--version").stdout
    text = framecheck("help", command, env={"ARGP_HELP_FMT": "rmargin=2000"}).stdout
    examples = re.findall(rf"(?m)^  (?:.* )?framecheck {command}\b(.*)", re.split(r"(?m)^Examples?:", text)[-1])
    assert re.search(r"(?m)^Examples?:", text) and examples
    for example in examples:
        own_words = shlex.split(re.split(r" -- | \| | && ", example)[0].rstrip("\\"))
        assert {word.split("=")[0] for word in own_words if word.startswith("--")} <= set(options_of(command))


def test_the_manual_pages_render_cleanly_and_hold_every_option(tmp_path):
    run(sys.executable, ROOT / "ci/manual.py", FRAMECHECK, tmp_path)
    for command in [[]] + [[name] for name in COMMANDS]:
        done = run("groff", "-man", "-Tascii", "-P-cbou", "-ww", tmp_path / ("-".join(["framecheck", *command]) + ".1"))
        assert done.stderr == ""
        options, examples = done.stdout.split("\nOPTIONS\n")[1].split("\nEXAMPLES\n")
        assert set(options_of(*command)) <= set(re.findall(r"--[a-z-]+", options))
        assert " ".join(["framecheck", *command]) in examples


def test_completion_offers_commands_options_and_values():
    assert sorted(complete("")) == COMMANDS
    assert complete("check", "--") == options_of("check")
    assert complete("check", "--format", "") == ["text", "json", "tap", "junit", "html"]
    assert complete("check", "--layout", "=", "s") == ["shuffled", "sparse"]
    assert complete("check", "--suite", "") == ["replay", "probes", "malformed", "tracker", "all"]
    assert complete("record", "--engine", "") == ["plugin", "gdb", "native"]
    assert complete("check", "--unwinder", "ref") == ["reference"]
    assert complete("record", "--", "ls", "--") == []
