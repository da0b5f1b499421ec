"""capture.py FILE PROGRAM ADAPTER...: an adapter that passes requests on to another, and keeps them in FILE.PID.

The module paths that it is given die with framecheck, so FILE gets PROGRAM in their place.
"""

import os
import struct
import subprocess
import sys

REQUESTS, REPLIES = 3, 4
MAP, MAP_NUMBERS = 2, 28


def main(file: str, program: str, adapter: list[str]) -> int:
    requests = open(os.dup(REQUESTS), "rb")
    read_end, write_end = os.pipe()
    os.dup2(read_end, REQUESTS)
    with subprocess.Popen(adapter, pass_fds=(REQUESTS, REPLIES)) as child:
        for descriptor in (read_end, REQUESTS, REPLIES):
            os.close(descriptor)
        with open(f"{file}.{os.getpid()}", "wb") as kept, open(write_end, "wb") as forward:
            while header := requests.read(8):
                kind, size = struct.unpack("<II", header)
                payload = requests.read(size)
                forward.write(header + payload)
                forward.flush()
                if kind == MAP:
                    name, path, _ = payload[MAP_NUMBERS:].split(b"\0", 2)
                    payload = payload[:MAP_NUMBERS] + b"\0".join([name, path and os.fsencode(program), b"", b""])
                kept.write(struct.pack("<II", kind, len(payload)) + payload)
    return child.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], sys.argv[2], sys.argv[3:]))
