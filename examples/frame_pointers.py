#!/usr/bin/env python3
"""A framecheck adapter for an unwinder that follows frame pointers. docs/adapters.md walks through it."""

import struct
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

HELLO, MAP, UNMAP, EXIT, SAMPLE, DESCRIPTION, FRAMES = 1, 2, 3, 4, 5, 101, 102
IN_REGISTERS, GUESSED = 1, 4
SAMPLE_HEAD = struct.Struct("<IIIIiIQQQIIII")

# The DWARF numbers of sp and of the frame pointer, which points at the caller's and the return address.
TARGETS = {"x86_64": (7, 6), "aarch64": (31, 29)}


@dataclass
class Sample:
    id: int
    pid: int
    frame_limit: int
    pc_number: int
    signature_mask: int
    target: str
    regs: dict[int, int]
    stack: bytes


def parse_sample(payload: bytes) -> Sample:
    (sample_id, pid, _tid, frame_limit, pc_number, _perf_abi, _perf_mask, signature_mask, _module, _misalignment,
     n_regs, n_mapping, stack_size) = SAMPLE_HEAD.unpack_from(payload)
    target, _, rest = payload[SAMPLE_HEAD.size:].partition(b"\0")
    values = struct.unpack_from(f"<{n_regs}Q", rest)
    numbers = struct.unpack_from(f"<{n_mapping}i", rest, 8 * n_regs)
    stack = rest[8 * n_regs + 4 * n_mapping:][:stack_size]
    return Sample(sample_id, pid, frame_limit, pc_number, signature_mask, target.decode(), dict(zip(numbers, values)), stack)


def unwind(sample: Sample, code: list[range]) -> Iterator[tuple[int, int, dict[int, int]]]:
    """Yields each frame's pc, method and known registers."""
    sp_number, fp_number = TARGETS[sample.target]
    if sample.pc_number not in sample.regs or sp_number not in sample.regs:
        return
    base = floor = sample.regs[sp_number]
    yield sample.regs[sample.pc_number], IN_REGISTERS, {sp_number: base}
    fp = sample.regs.get(fp_number, 0)
    while floor <= fp <= base + len(sample.stack) - 16:
        floor = fp + 16
        fp, pc = struct.unpack_from("<QQ", sample.stack, fp - base)
        pc &= ~sample.signature_mask
        if not any(pc - 1 in mapping for mapping in code):
            return
        # Only on x86_64 does the ABI put the pair at the top of the frame.
        yield pc, GUESSED, {sp_number: floor} if sample.target == "x86_64" else {}


def frames_payload(sample: Sample, code: list[range]) -> bytes:
    frames = list(unwind(sample, code))[:sample.frame_limit]
    payload = struct.pack("<II", sample.id, len(frames))
    for pc, method, regs in frames:
        payload += struct.pack("<QII", pc, method, len(regs))
        payload += b"".join(struct.pack("<IQ", *pair) for pair in regs.items())
    return payload + struct.pack("<I", 0) + b"\0"  # no stop reason, and no words about it


def serve(requests: BinaryIO, replies: BinaryIO) -> None:
    def reply(kind: int, payload: bytes) -> None:
        replies.write(struct.pack("<II", kind, len(payload)) + payload)
        replies.flush()

    code: dict[int, list[range]] = defaultdict(list)
    while header := requests.read(8):
        kind, size = struct.unpack("<II", header)
        payload = requests.read(size)
        if kind == HELLO:
            lines = ["protocol=1", "name=frame-pointers", *(f"arch={name} {sp}" for name, (sp, _) in TARGETS.items())]
            reply(DESCRIPTION, "".join(f"{line}\n" for line in lines).encode())
        elif kind == MAP:
            pid, start, end = struct.unpack_from("<IQQ", payload)
            code[pid].append(range(start, end))
        elif kind == UNMAP:
            pid, start, end = struct.unpack_from("<IQQ", payload)
            code[pid] = [mapping for mapping in code[pid] if mapping != range(start, end)]
        elif kind == EXIT:
            code.pop(struct.unpack_from("<I", payload)[0], None)
        elif kind == SAMPLE:
            sample = parse_sample(payload)
            reply(FRAMES, frames_payload(sample, code[sample.pid]))


if __name__ == "__main__":
    with open(3, "rb") as request_pipe, open(4, "wb") as reply_pipe:
        serve(request_pipe, reply_pipe)
