"""Threads, a timer's signals, and C code that calls back into Python."""

import json
import re
import signal
import threading
import zlib

ticks: list[int] = []


def work(seed: int) -> None:
    for turn in range(6):
        rows = [{"id": i, "name": f"w{i * seed % 97}", "parts": [i / 8, [turn]]} for i in range(150)]
        text = re.sub(r"w(\d+)", lambda found: hex(int(found[1])), json.dumps(rows, indent=1))
        sorted(json.loads(zlib.decompress(zlib.compress(text.encode()))), key=lambda row: str(row["name"]))


signal.signal(signal.SIGALRM, lambda number, _: ticks.append(number))
signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
threads = [threading.Thread(target=work, args=(seed,)) for seed in (3, 5)]
for thread in threads:
    thread.start()
work(7)
for thread in threads:
    thread.join()
signal.setitimer(signal.ITIMER_REAL, 0)
