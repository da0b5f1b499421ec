"""Writes edited copies of the reference's sources: generate.py FOLDER, from the top of the tree.

The adapter that is built from them has all fallbacks on, and lacks what FRAMECHECK_LACKS lists.
"""

import sys
from collections import defaultdict
from pathlib import Path

import rules
import shapes
from points import FALLBACK, FIRST_FRAME, FRAME, OPTIONS, STEP, Point

WEAKNESSES = {**rules.WEAKNESSES, **shapes.WEAKNESSES}

ALWAYS = [
    (OPTIONS, "guesses = true;"),
    (FALLBACK, "if (failure == FC_STOP_BAD_CFI && step_by_chain(walk)) return true;"),
    (FIRST_FRAME, "frame_number = -1U;"),
    (FRAME, "frame_number++;"),
    (STEP, "frame_is_interrupted = walk->frame.interrupted;"),
]


def insertions() -> dict[Point, str]:
    code: dict[Point, str] = defaultdict(str)
    for point, statements in ALWAYS:
        code[point] += f"{statements}\n"
    for name, weakness in WEAKNESSES.items():
        for point, statements in weakness:
            code[point] += f'if (LACKS("{name}")) {{ {statements} }}\n'
    return code


def edited(path: str, code: dict[Point, str]) -> str:
    source = (Path("harness") / path).read_text()
    for point in code:
        if point.path == path and source.count(point.anchor) != 1:
            sys.exit(f"harness/{path} has {point.anchor!r} {source.count(point.anchor)} times; give the weakened reference another anchor")
    for place, statements in sorted(((source.index(point.anchor), code[point]) for point in code if point.path == path), reverse=True):
        source = source[:place] + statements + source[place:]
    return '#include "harness/tests/weakened/weakened.h"\n' + source


def main(folder: Path) -> None:
    code = insertions()
    for stale in folder.glob("*.c"):
        stale.unlink()
    for path in {point.path for point in code}:
        (folder / path.replace("/", "-")).write_text(edited(path, code))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
