"""How the reference lacks each requirement about files, processes, signals and layouts."""

from points import Weakness

WEAKNESSES: dict[str, Weakness] = {}
