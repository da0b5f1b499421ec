"""The words that a mutated unwinder shares with us: for each site, a switch and a count of its runs. See switches.h."""

import mmap
import os
from pathlib import Path

SWITCH = 1 << 63


class Words:
    def __init__(self, home: Path, count: int):
        (home / "words").write_bytes(bytes(8 * count))
        with open(home / "words", "r+b") as file:
            self.memory = mmap.mmap(file.fileno(), 0)
        self.words = memoryview(self.memory).cast("Q")
        self.env = {**os.environ, "MALLOC_PERTURB_": "165", "MUTANT_WORDS": str(home / "words")}

    def switch_on(self, numbers: list[int]) -> None:
        """Clears the counts too."""
        self.memory[:] = bytes(len(self.memory))
        for number in numbers:
            self.words[number] = SWITCH

    def hits(self) -> dict[int, int]:
        return {number: word % SWITCH for number, word in enumerate(self.words) if word % SWITCH}
