"""Threads, a timer's signals, and C code that calls back into Python.

It imports only built-in modules: an unpacked Python has no byte code, and would spend its run compiling its library.
"""

import _signal as signal  # type: ignore[import]
import _thread
import zlib

ticks: list[int] = []


def work(seed: int, done: _thread.LockType) -> None:
    for turn in range(3):
        rows = [{"id": i, "name": f"w{i * seed % 97}", "parts": [i / 8, [turn]]} for i in range(150)]
        text = "\n".join(map(lambda row: repr(row).replace("w", hex(turn)), rows))
        sorted(zlib.decompress(zlib.compress(text.encode())).decode().split(), key=lambda word: (len(word), word.upper()))
    done.release()


signal.signal(signal.SIGALRM, lambda number, _: ticks.append(number))
signal.setitimer(signal.ITIMER_REAL, 0.05, 0.05)
locks = {seed: _thread.allocate_lock() for seed in (3, 5, 7)}
for seed, lock in locks.items():
    lock.acquire()
    if seed == 7:
        work(seed, lock)
    else:
        _thread.start_new_thread(work, (seed, lock))
for lock in locks.values():
    lock.acquire()
signal.setitimer(signal.ITIMER_REAL, 0)
