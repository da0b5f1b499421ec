"""wrong_adapter.py FAULT REFERENCE: passes on the reference adapter's answers, with one fault."""

import os
import re
import signal
import struct
import sys
import time

SAMPLE, HELLO, DESCRIPTION, FRAMES = 5, 1, 101, 102
RBX, RSP, R12 = 3, 7, 12
END_OF_STACK, NO_CFI, BAD_CFI = 1, 3, 6
GUESS = 4
fault, reference = sys.argv[1:]


def read(stream):
    header = stream.read(8)
    if not header:
        sys.exit(0)
    kind, size = struct.unpack("<II", header)
    return kind, stream.read(size)


def write(stream, kind, payload):
    stream.write(struct.pack("<II", kind, len(payload)) + payload)
    stream.flush()


def start_reference():
    its_input, to_it = os.pipe()
    from_it, its_output = os.pipe()
    os.posix_spawn(reference, [reference], os.environ,
                   file_actions=[(os.POSIX_SPAWN_DUP2, its_input, 3), (os.POSIX_SPAWN_DUP2, its_output, 4)])
    return open(to_it, "wb"), open(from_it, "rb")


def parse(payload):
    number, count = struct.unpack_from("<II", payload)
    frames, at = [], 8
    for _ in range(count):
        pc, method, size = struct.unpack_from("<QII", payload, at)
        regs = dict(struct.iter_unpack("<IQ", payload[at + 16:at + 16 + 12 * size]))
        frames.append({"pc": pc, "method": method, "regs": regs})
        at += 16 + 12 * size
    return number, frames, payload[at:]


def pack(number, frames, ending):
    return struct.pack("<II", number, len(frames)) + b"".join(
        struct.pack("<QII", f["pc"], f["method"], len(f["regs"]))
        + b"".join(struct.pack("<IQ", *item) for item in f["regs"].items()) for f in frames) + ending


asked = []  # the first pc of each request so far


def spoil(limit, number, frames, ending):
    last = frames[-1] if frames else None
    asked.append(frames[0]["pc"] if frames else None)
    if fault.startswith("every-fourth") and len(asked) % 4 == int(fault[-1]):
        last["pc"] += len(asked) % 8 // 4
        del frames[len(frames) - 1 + len(asked) % 8 // 4:]
    elif fault == "remembers" and asked[-1] == int(os.environ["VICTIM_PC"]) and int(os.environ["CULPRIT_PC"]) in asked:
        frames.pop()
    elif fault == "once-ever" and number == 9 and not os.path.exists(os.environ["MARK"]):
        open(os.environ["MARK"], "w").close()
        frames.pop()
    elif fault == "forgets-two" and frames:
        del frames[0]["regs"][R12]
        if asked[-1] == int(os.environ["VICTIM_PC"]):
            del frames[0]["regs"][RBX]
    elif fault == "drops-two":
        del frames[max(1, len(frames) - 2):]
    elif fault == "aborts" and asked[-1] == int(os.environ["VICTIM_PC"]):
        print("backtrace: inner\nbacktrace: outer", file=sys.stderr, flush=True)
        os.abort()
    elif fault == "invents-rbx" and frames:
        frames[0]["regs"].setdefault(RBX, 0xbad)
        last["regs"][RBX] = 0xbad
    elif fault == "drops-last":
        frames.pop()
    elif fault == "drops-middle" and len(frames) > 2:
        del frames[1]
    elif fault == "adds":
        frames.append(last)
    elif fault == "endless":
        frames += [last] * (limit - len(frames))
    elif fault == "pc":
        last["pc"] -= 1
    elif fault == "sp":
        last["regs"][RSP] += 8
    elif fault == "low-byte-of-sp":
        last["regs"][RSP] &= 0xff
    elif fault == "swaps":
        regs = frames[0]["regs"]
        regs[RBX], regs[R12] = regs[R12], regs[RBX]
    elif fault == "forgets" or (fault == "forgets-once" and number == 7):
        del frames[0]["regs"][R12]
    elif fault == "forgets-everywhere":
        for frame in frames:
            del frame["regs"][R12]
    elif fault == "forgets-outermost" and len(frames) > 1:
        del last["regs"][R12]
    elif fault == "never-interrupted":
        frames[0]["method"] &= 0xff
    elif fault == "always-complete":
        ending = struct.pack("<I", END_OF_STACK) + b"\0"
    elif fault == "never-complete":
        ending = struct.pack("<I", NO_CFI) + b"\0"
    elif fault == "crashes-at-start" and frames[0]["pc"] == int(os.environ["START_PC"]):
        os.kill(os.getpid(), signal.SIGSEGV)
    elif fault == "refuses" or (fault == "all-or-nothing" and (ending[0] == BAD_CFI or any(f["method"] & 0xff == GUESS for f in frames))):
        frames, ending = [], struct.pack("<I", 9) + b"not today\0"
    elif fault == "crashes-always" or (fault == "crashes" and number == 5):
        print("about to \x1b[31mcrash", file=sys.stderr, flush=True)
        os.kill(os.getpid(), signal.SIGSEGV)
    elif fault == "hangs" and number == 5:
        time.sleep(600)
    elif fault == "garbage" and number == 5:
        os.write(4, b"Hello, is this the right pipe?\n")
    elif fault == "wrong-id" and number == 5:
        number += 1
    elif fault == "chatty":
        print("debug output must do no harm")
    return number, frames, ending


requests, replies = open(3, "rb"), open(4, "wb")
to_reference, from_reference = start_reference()
while True:
    kind, payload = read(requests)
    write(to_reference, kind, payload)
    if kind == HELLO:
        text = read(from_reference)[1].replace(b"name=reference", b"name=wrong")
        if fault == "low-byte-of-sp":
            text, count = re.subn(rb"(arch=x86_64.*? 7):8", rb"\1:1", text)
            assert count == 1
        if "VERSION" in os.environ:
            text = text.replace(b"name=wrong", b"name=wrong\nversion=" + os.environ["VERSION"].encode())
        if fault.startswith("declares "):
            text = re.sub(*(part.encode() for part in fault.split(" ", 1)[1].split(" as ")), text)
        write(replies, DESCRIPTION, text.replace(b"arch=x86_64", b"arch=vax") if fault == "foreign" else text)
    elif kind == SAMPLE:
        write(replies, FRAMES, pack(*spoil(struct.unpack_from("<I", payload, 12)[0], *parse(read(from_reference)[1]))))
