"""matrix_picture.py REPORT.json...: prints a picture, requirements by unwinders, as SVG."""

import json
import sys
from collections import defaultdict
from html import escape
from pathlib import Path
from typing import Any

CELL, NAMES, LABELS, PER_BAND = 13, 250, 150, 57
# The worst first. Each has a mark too, for readers who cannot tell the colours apart.
LOOKS = {"failed": ("#d1493f", "×"), "met": ("#8fd19e", ""), "blocked": ("#aab2bb", "?"), "not declared": ("#eef0f2", "–"), "not exercised": ("#ffffff", "")}


def worst_outcomes(reports: list[Any]) -> tuple[dict[str, dict[str, str]], list[str]]:
    """For each unwinder's title, the worst outcome of each requirement on the targets where it was judged."""
    rows: dict[str, dict[str, str]] = defaultdict(dict)
    names: dict[str, None] = {}
    for report in reports:
        judged = {(result["unwinder"], result["arch"]) for result in report["results"] if set(result["verdicts"]) != {"not-run"}}
        for entry in report["requirements"]:
            arches = sorted(arch for unwinder, arch in judged if unwinder == entry["unwinder"])
            if entry["arch"] in arches and entry["outcome"] != "not exercised":
                row = rows[f"{entry['unwinder']} ({arches[0] if len(arches) == 1 else f'{len(arches)} targets'})"]
                row[entry["name"]] = min(entry["outcome"], row.get(entry["name"], "not exercised"), key=list(LOOKS).index)
                names[entry["name"]] = None
    return rows, list(names)


def cell(x: int, y: int, outcome: str) -> str:
    colour, mark = LOOKS[outcome]
    label = f'<text x="{x + 6}" y="{y + 10}" text-anchor="middle">{mark}</text>' if mark else ""
    return f'<rect x="{x}" y="{y}" width="{CELL - 1}" height="{CELL - 1}" fill="{colour}"/>{label}'


def picture(rows: dict[str, dict[str, str]], names: list[str]) -> str:
    parts, top = [], 0
    for first in range(0, len(names), PER_BAND):
        top += LABELS
        parts += [f'<text x="{NAMES - 6}" y="{top + CELL * index + 10}" text-anchor="end">{escape(title)}</text>' for index, title in enumerate(rows)]
        for column, name in enumerate(names[first:first + PER_BAND]):
            x = NAMES + CELL * column
            parts.append(f'<text transform="translate({x + 9} {top - 4}) rotate(-65)" font-size="9">{name}</text>')
            parts += [cell(x, top + CELL * index, row[name]) for index, row in enumerate(rows.values()) if name in row]
        top += CELL * len(rows)
    for index, outcome in enumerate(list(LOOKS)[:-1]):
        parts += [cell(NAMES + 110 * index, top + 16, outcome), f'<text x="{NAMES + 110 * index + 17}" y="{top + 26}">{outcome}</text>']
    width, height = NAMES + CELL * PER_BAND + 70, top + 40
    return "\n".join([f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" width="{width}" font-family="sans-serif" font-size="11">',
                      f'<rect width="{width}" height="{height}" fill="#fff"/>', *parts, "</svg>"])


if __name__ == "__main__":
    print(picture(*worst_outcomes([json.loads(Path(path).read_text()) for path in sys.argv[1:]])))
