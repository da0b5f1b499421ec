"""manual.py FRAMECHECK FOLDER: writes the manual pages from what each command's --help says."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

# With this margin argp wraps nothing, so each option and paragraph is one line.
UNWRAPPED = {"ARGP_HELP_FMT": "rmargin=2000,no-dup-args-note", "LC_ALL": "C"}

EXIT_STATUS = {
    "0": "Nothing unexpected.",
    "1": "Findings, or for diff a regression.",
    "2": "Bad usage, bad input, a missing tool, or nothing judged.",
}
ENVIRONMENT = {
    "FRAMECHECK_HOME": "The folder of the QEMU plugin, the adapters and the libdw builds, "
    "instead of the one that holds the program.",
}
FILES = {
    "PREFIX/lib/framecheck": "The program, its QEMU plugin, its adapters and the libdw builds.",
    "PREFIX/share/framecheck/corpus": "Recordings for each architecture, and the expectation files. "
    "Where the current folder has no corpus, the path corpus means this one.",
    "PREFIX/share/doc/framecheck": "The full manual.",
}


def roff(text: str) -> str:
    for plain, escaped in (("\\", r"\e"), ("-", r"\-"), ("'", r"\(aq"), ("`", r"\(ga"), ("~", r"\(ti"), ("^", r"\(ha")):
        text = text.replace(plain, escaped)
    return r"\&" + text if text.startswith(".") else text


def definitions(terms: dict[str, str]) -> list[str]:
    return [line for term, meaning in terms.items() for line in (".TP", rf"\fB{roff(term)}\fR", roff(meaning))]


class Help:
    """The parts of one --help."""

    def __init__(self, *command: str) -> None:
        text = subprocess.run([*command, "--help"], env=os.environ | UNWRAPPED, text=True,
                              stdout=subprocess.PIPE, check=True).stdout
        # An option too long for its column has its description on the next line.
        text = re.sub(r"(?m)^( +-\S+(?: -\S+)?)\n {20,}", r"\1  ", text)
        self.usages: list[str] = []
        self.description: list[str] = []
        self.examples: list[str] = []
        self.options: dict[str, str] = {}
        self.commands: dict[str, str] = {}
        in_examples = False
        for line in text.splitlines():
            in_examples = in_examples and line.startswith(" ")
            if re.fullmatch(r"Examples?:", line):
                in_examples = True
            elif in_examples:
                self.examples.append(line[2:])
            elif match := re.fullmatch(r"(?:Usage|  or): +(.*)", line):
                self.usages.append(match[1])
            elif match := re.fullmatch(r" +(-\S+(?: -\S+)?) +(.*)", line):
                self.options[match[1]] = match[2]
            elif len(command) == 1 and (match := re.fullmatch(r"  ([a-z-]+) +(.*)", line)):
                self.commands[match[1]] = match[2]
            elif line.strip() and not (len(command) == 1 and line.startswith("Exit status")):
                self.description.append(line.strip())


def page(name: str, summary: str, version: str, parts: Help, more: dict[str, list[str]]) -> str:
    when = int(os.environ.get("SOURCE_DATE_EPOCH") or os.stat(__file__).st_mtime)
    sections = {
        "NAME": [rf"{roff(name)} \- {roff(summary)}"],
        "SYNOPSIS": [line for usage in parts.usages for line in (roff(usage), ".br")][:-1],
        "DESCRIPTION": [line for text in parts.description for line in (".PP", roff(text))][1:],
        "COMMANDS": definitions(parts.commands),
        "OPTIONS": definitions(parts.options),
        "EXAMPLES": [".EX", *map(roff, parts.examples), ".EE"],
    } | more
    lines = [f'.TH {name.upper()} 1 {time.strftime("%Y-%m-%d", time.gmtime(when))} "{version}" "User Commands"', ".nh", ".ad l"]
    for title, body in sections.items():
        lines += [f'.SH "{title}"', *body] if body else []
    return "\n".join(lines) + "\n"


def see_also(names: list[str]) -> list[str]:
    return [", ".join(rf"\fB{roff(name)}\fR(1)" for name in names)]


def main(program: str, folder: str) -> None:
    version = subprocess.run([program, "--version"], text=True, stdout=subprocess.PIPE, check=True).stdout.strip()
    top = Help(program)
    for command, summary in top.commands.items():
        name = f"framecheck-{command}"
        text = page(name, summary, version, Help(program, command), {"SEE ALSO": see_also(["framecheck"])})
        Path(folder, f"{name}.1").write_text(text)
    more = {
        "EXIT STATUS": definitions(EXIT_STATUS),
        "ENVIRONMENT": definitions(ENVIRONMENT),
        "FILES": definitions(FILES),
        "SEE ALSO": see_also([f"framecheck-{command}" for command in top.commands]),
    }
    Path(folder, "framecheck.1").write_text(page("framecheck", "test stack unwinders across architectures", version, top, more))


if __name__ == "__main__":
    main(*sys.argv[1:])
