"""Measures the native engine against a bare ptrace loop, and against the program alone."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

STEPS = 300_000
ONCE_ROUNDS = 1_000_000
ROUNDS = 3  # of each pair, whose best count
CIPHER = "chacha20"


def seconds(*command: object, worst_status: int = 0) -> float:
    start = time.monotonic()
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, check=False)
    if not 0 <= done.returncode <= worst_status:
        sys.exit(f"{command} failed:\n{done.stderr}")
    return time.monotonic() - start


def best_of(first: list[object], second: list[object]) -> tuple[float, float]:
    pairs = [(seconds(*first), seconds(*second)) for _ in range(ROUNDS)]
    return min(pair[0] for pair in pairs), min(pair[1] for pair in pairs)


def main() -> int:
    build = Path(sys.argv[1]).absolute()
    program = build / "bench/stepping"
    with tempfile.TemporaryDirectory() as folder:
        record: list[object] = [build / "framecheck", "record", "--engine=native", "-o", Path(folder, "run.fcr")]
        bare, stepped = best_of([program, "bare", STEPS],
                                [*record, f"--max-instructions={STEPS}", "--function=main", "--", program, "calls", STEPS])
        alone, watched = best_of([program, "once", ONCE_ROUNDS], [*record, "--function=chosen", "--", program, "once", ONCE_ROUNDS])
        # The library is stripped, so the cipher is chosen by the function that calls it.
        audit = seconds(*record, "--function=EVP_EncryptUpdate", "--", "openssl", "speed", "-evp", CIPHER)
        audit += seconds(build / "framecheck", "audit", record[-1], worst_status=1)
    rows = [(f"Steps a second, as a share of a bare ptrace loop's {STEPS / bare:,.0f}", "at least 70%", f"{bare / stepped:.0%}", bare / stepped >= 0.7),
            ("A program whose chosen function runs once, against its own time", "at most 1.2", f"{watched / alone:.2f}", watched / alone <= 1.2),
            (f"Seconds to record and audit the cipher of `openssl speed -evp {CIPHER}`", "under 60", f"{audit:.0f}", audit < 60)]
    print("| The native engine | Target | Measured |\n|---|---|--:|")
    for what, target, measured, met in rows:
        print(f"| {what} | {target} | {measured}{'' if met else ' (missed)'} |")
    return not all(row[3] for row in rows)


if __name__ == "__main__":
    sys.exit(main())
