"""bug_tables.py FOLDER: prints docs/bugs.md from the catalogues of known bugs in FOLDER."""

import configparser
import re
import sys
from pathlib import Path

HEAD = """# Known bugs

`make bug-tables` writes this page from the catalogues in `corpus/expectations`. For an example of each, run
`framecheck check --expect corpus/expectations --layout all --unwinder NAME corpus`; one that names cases needs `--suite all`.
*Where* gives the entry points, versions, hosts, targets and cases that a bug is limited to.
"""
LIMITS = {"unwinder": "{}", "version": "{}", "host": "host {}", "arch": "{}", "case": "cases {}"}


def cell(text: str) -> str:
    return re.sub(r"[|*<]", r"\\\g<0>", text)


def table(catalogue: Path) -> str:
    text = re.sub(r"\\\n\s*", "", catalogue.read_text())
    entries = configparser.ConfigParser(interpolation=None)
    entries.read_string(text)
    lines = [f"## {catalogue.stem}", "", " ".join(re.findall(r"^# (.*)", text, re.M)), "", "| Bug | Where | Requirements | Cause |", "|---|---|---|---|"]
    for title in entries.sections():
        entry = entries[title]
        where = "; ".join(form.format(entry[key]) for key, form in LIMITS.items() if key in entry)
        lines.append("| " + " | ".join(map(cell, [title, where, entry.get("requirement", "not isolated"), entry["reason"]])) + " |")
    return "\n".join(lines)


if __name__ == "__main__":
    print(HEAD, "\n\n".join(table(path) for path in sorted(Path(sys.argv[1]).glob("*.expect"))), sep="\n")
