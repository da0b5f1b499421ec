#!/usr/bin/env python3
"""run_vectors.py FOLDER ADAPTER [ARG...] prints an adapter's outcome for each requirement, from exported probes alone. vectors.md has the rules."""
import base64, functools, io, json, os, pathlib, struct, subprocess, sys  # noqa: E401
from typing import Any, Iterator


class Adapter:
    def __init__(self) -> None:
        self.child: Any = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, stdout=subprocess.PIPE, close_fds=False,
                                           preexec_fn=lambda: [*map(os.dup2, (0, 1, 2), (3, 4, 1))])
        self.lines = [line.split("=", 1) for line in self.call([(1, struct.pack("<I", 1))]).read().decode().splitlines() if line]
        self.mapped: list[Any] = []

    def call(self, requests: list[tuple[int, bytes]]) -> io.BytesIO:
        os.write(self.child.stdin.fileno(), b"".join(struct.pack("<II", kind, len(body)) + body for kind, body in requests))
        return io.BytesIO(self.child.stdout.read(struct.unpack("<II", self.child.stdout.read(8))[1]))

    def unwind(self, target: str, vector: Any, limit: int, new_process: bool) -> tuple[list[tuple[int, dict[str, int]]], int]:
        old, new, given, stack = [] if new_process else self.mapped, vector["mappings"], vector["input"], base64.b64decode(vector["input"]["stack"])
        requests = [(4, struct.pack("<I", 1))] * new_process + [(3, struct.pack("<IQQ", 1, int(m["start"], 16), int(m["end"], 16))) for m in old if m not in new]
        for m, code in ((m, base64.b64decode(m["code"])) for m in new if m not in old):
            names = "".join(f"{name}\0" for name in (m["name"], *(FOLDER / m[key] if m[key] else "" for key in ("file", "debug_file")))).encode()
            requests.append((2, struct.pack("<IQQQ", 1, *(int(m[key], 16) for key in ("start", "end", "offset"))) + names + struct.pack("<I", len(code)) + code))
        self.mapped, count, masks = new, len(given["regs"]), (int(given[key], 16) for key in ("perf_mask", "signature_mask"))
        head = struct.pack("<4IiI3Q4I", 0, 1, 1, limit, given["pc_number"], given["perf_abi"], *masks, int(given["module_address"], 16), 0, count, count, len(stack))
        regs = struct.pack(f"<{count}Q{count}i", *(int(value, 16) for _, value in given["regs"]), *(number for number, _ in given["regs"]))
        reply, frames = self.call([*requests, (5, head + target.encode() + b"\0" + regs + stack)]), []
        for pc, method, known in (struct.unpack("<QII", reply.read(16)) for _ in range(struct.unpack("<II", reply.read(8))[1])):
            frames.append((method, {**{str(number): value for number, value in struct.iter_unpack("<IQ", reply.read(12 * known))}, "pc": pc}))
        return frames, struct.unpack("<I", reply.read(4))[0]


def faults(vector: Any, frames: list[tuple[int, dict[str, int]]], stop: int, masks: dict[str, int], sp: str) -> Iterator[tuple[str, int, str]]:
    truth, guessing = [*vector["frames"], {"status": "end", "regs": {"pc": [None, vector["end"]]}}], False
    if len(frames) == vector["input"]["frame_limit"] >= len(truth):
        yield "runaway", 0, "pc"
    for n, ((method, given), true) in enumerate(zip(frames, truth)):
        guessing |= method & 255 == 4
        wrong = {r for r, (value, _) in true["regs"].items() if r in given and r in masks and (not value or (given[r] ^ int(value, 16)) & masks[r])}
        for r, status in ((r, true["regs"][r][1]) for r in wrong & {"pc", sp} or wrong if true["regs"][r][1] not in ("bad-cfi", "unknown")):
            yield "bad-guess" if status == "no-cfi" or guessing and status == "outside-sample" else "frame" if r in ("pc", sp) else "wrong-register", n, r
        if wrong & {"pc", sp}:
            return
        yield from (("lost-register", n, r) for r, (_, status) in true["regs"].items() if status == "owed" and r in masks and r not in given)
        yield from [("wrong-flag", n, "pc")] * (true["status"] == "owed" and not guessing and true["interrupted"] == (method < 256))
    yield from [("frame", len(frames), "pc")] * (truth[len(frames)]["status"] == "owed")
    yield from [("false-end", len(frames), "pc")] * (truth[len(frames)]["status"] == vector["evidence"] == "outside-sample" and stop == 1 and not guessing)


def attempt(name: str, probe: Any, again: bool = False) -> tuple[str, list[tuple[str, list[str]]]]:  # the outcome; each fault's kind and features
    global adapter
    sp, words, found, guessed = TARGETS[name]["sp"], next(value.split()[1:] for key, value in adapter.lines if key == "arch" and value.split()[0] == name), [], True
    masks = {r: int(reg["mask"], 16) & 256 ** int(f"{word}:8".split(":")[1]) - 1 for word in ["pc", *words] for r, reg in TARGETS[name]["regs"].items()
             if r == word.split(":")[0]}
    has_wrong_regs = probe["regs"] and not masks.keys() & probe["regs"] or masks.keys() & probe.get("without_regs", [])
    if has_wrong_regs or any(value not in SAID.get(key, "").split() for key, value in probe["declares"].items()):
        return "not declared", []
    blocked = any(outcome(name, other)[0] in ("failed", "blocked") for other in probe["waits_for"])
    if blocked or [table for table in SAID["tables"].split() if table in probe["tables"]] not in probe["table_orders"]:
        return "blocked" if blocked else "not declared", []
    for i, vector in enumerate(probe["history"] + probe["vectors"]):
        last, limit, judged = vector["last_frame"], vector["input"]["frame_limit"], i >= len(probe["history"])
        try:  # the second time, a crash beyond the probe's frame is spared
            frames, stop = adapter.unwind(name, vector, last + 1 if again and judged and last < len(vector["frames"]) else limit, i == 0)
            counted = [(kind, n, r) for kind, n, r in faults(vector, frames, stop, masks, sp) if kind == probe["own_fault"] or kind.endswith(("frame", "register"))
                       and (n <= last and r in ("pc", sp) or n == last and r in probe["regs"])]
        except (struct.error, OSError):
            adapter, frames, counted = Adapter(), [], [("crash", last, "pc")]
        found += [(kind, (vector["frames"] + [{}] * 2)[n].get("features", {}).get("pc" if r == sp else r, [])) for kind, n, r in counted if judged]
        guessed &= not judged or not probe["may_guess"] and any(method & 255 == 4 for method, _ in frames[min(last, len(vector["frames"]) - 1):][:1])
    if any(kind == "crash" for kind, _ in found) and not again:
        return attempt(name, probe, True)
    return "failed" if found else "not exercised" if guessed else "met", found


@functools.cache
def outcome(name: str, requirement: str) -> tuple[str, list[tuple[str, list[str]]]]:
    own = [(probe["either"], *attempt(name, probe)) for probe in PROBES[name] if probe["requirement"] == requirement]
    own = [(either, result, found) for either, result, found in own if not (either and result == "failed" and (True, "met", []) in own)]
    order = ["not exercised", "not declared", "blocked", "met", "failed"]
    return max((result for _, result, _ in own), key=order.index, default=order[0]), [fault for _, _, found in own for fault in found]


def explains(name: str, cause: str, effect: str) -> bool:
    kinds = {kind for kind, _ in outcome(name, cause)[1]}
    return all(cause in features and (kind in kinds or "frame" in kinds and kind.endswith("register")) for kind, features in outcome(name, effect)[1])


FOLDER, adapter = pathlib.Path(sys.argv[1]).resolve(), Adapter()
SAID = {"layouts": "full perf minimal shuffled sparse", "tables": "eh_frame debug_frame exidx", **dict(adapter.lines)}
TARGETS = json.loads((FOLDER / "index.json").read_bytes())["targets"]
PROBES = {name: [json.loads(line) for file in TARGETS[name]["files"] if file["holds"] == "probes" for line in (FOLDER / file["path"]).read_bytes().splitlines()]
          for name in (value.split()[0] for key, value in adapter.lines if key == "arch") if name in TARGETS}
results = {(name, probe["requirement"]): outcome(name, probe["requirement"])[0] for name in PROBES for probe in PROBES[name]}
failed = [key for key, result in results.items() if result == "failed"]
results |= {(name, a): "blocked" for name, a in failed for other, b in failed if name == other and explains(name, b, a) and not explains(name, a, b)}
print(*(f"{name}\t{requirement}\t{result}" for (name, requirement), result in results.items()), sep="\n")
sys.exit(1 if failed else 0 if "met" in results.values() else "no probe was met or failed; export the probes of a target that the adapter declares")
