"""Writes a program that mixes kinds of transfer at random, and keeps its own account of its frames.

transfers.inc has the words that it is written in. Each step of a function runs only if the next of
the program's decisions says so, so that the same code is met again with other callers, and the
program ends once the decisions are used up.
"""

import itertools
import random
from typing import Callable, Sequence

FUNCTIONS = 9
DECISIONS = 110
STACK_BYTES = 1 << 19
SPARE_STACKS = DECISIONS
# Left free above a new stack's first sp, for the ABIs that let a callee use it.
HEADROOM = 256
SIGUSR1, SIGUSR2, SA_ONSTACK = 10, 12, 0x08000000

CALLS = ["direct", "indirect", "by_jump", "far_jump", "conditional_jump", "other_stack", "tail", "pops", "popped", "retpoline"]
STEPS = ["alloca", "switch_table", "jump_by_return", "fetch_pc", "catch", "throw", "signal", "switch", "continuation", "exit"]
KINDS = [*CALLS, *STEPS, "hook"]


class Program:
    def __init__(self, seed: int, kinds: Sequence[str] = ()) -> None:
        """A few kinds meet more often than all would, so without KINDS the seed chooses some."""
        self.random = random.Random(seed)
        share = self.random.choice([0.2, 0.4, 0.9])
        self.kinds = set(kinds) or {kind for kind in KINDS if self.random.random() < share}
        self.kinds |= {"direct", "catch"} if "throw" in self.kinds else {"direct"}
        self.contexts = self.random.randint(2, 4) if "switch" in self.kinds else 1
        self.copying = self.random.choice(["", "", "inline", "by_call"]) if self.contexts > 1 else ""
        # Each word that is copied costs samples.
        self.largest_frame = 100 if self.copying or "continuation" in self.kinds else 10000
        self.lines: list[str] = []
        self.later: list[Callable[[], None]] = []
        self.numbers = itertools.count()
        self.index = 0  # of the function that is being written

    def emit(self, *lines: str) -> None:
        self.lines += lines

    def label(self) -> str:
        return f".L{next(self.numbers)}"

    def chance(self, share: float = 0.5) -> bool:
        return self.random.random() < share

    def size(self, sizes: Sequence[int]) -> int:
        return self.random.choice([size for size in sizes if size <= self.largest_frame])

    def routine(self, name: str, body: Callable[[], None]) -> str:
        """A function that is written after the present one."""
        name = f"{name}_{next(self.numbers)}"

        def write() -> None:
            self.emit(f"{name}:", "ARRIVAL")
            body()
        self.later.append(write)
        return name

    def callee(self) -> str:
        first = 0 if self.chance(0.15) else min(self.index + 1, FUNCTIONS - 1)
        return f"f{self.random.randrange(first, FUNCTIONS)}"

    def jump(self, label: str) -> None:
        self.emit(*([f"JUMP {label}"] if self.chance() else [f"ADDRESS T0, {label}", "JUMP_TO T0"]))

    def go_to_t2(self) -> None:
        self.emit(*(["JUMP_TO T2"] if self.chance() else ["LINK T2", "RETURN"]))

    def tail_call(self, function: str) -> None:
        self.emit("BEFORE_TAIL_CALL")
        self.jump(function)

    def enter(self) -> None:
        """FP then points at the saved registers, with one word of the function's own below them."""
        self.emit("PUSH_FRAME", "MOVE FP, SP", f"INCREASE SP, -{self.size([16, 16, 48, 400, 2000])}")
        self.emit(self.random.choice(["", "GET_ACCOUNT KEPT", f"NUMBER KEPT, {self.random.randrange(3)}", "ADDRESS KEPT, f1"]))

    def leave(self) -> None:
        self.emit("MOVE SP, FP", "POP_FRAME")

    def call(self, function: str, without: str = "") -> None:
        kind = self.random.choice([kind for kind in CALLS if kind in self.kinds - {without}])
        getattr(self, f"call_{kind}")(function, self.label())

    def call_direct(self, function: str, back: str) -> None:
        self.emit(f"BEFORE_CALL {back}", f"CALL_LABEL {function}", f"{back}:", "ARRIVAL")

    def call_indirect(self, function: str, back: str) -> None:
        self.emit(f"BEFORE_CALL {back}", f"ADDRESS T0, {function}", "CALL_TO T0", f"{back}:", "ARRIVAL")

    def call_by_jump(self, function: str, back: str, gap: int = 0) -> None:
        self.emit(f"BEFORE_CALL {back}", f"ADDRESS T0, {back}", "LINK T0")
        self.jump(function)
        self.emit(f".skip {gap or 4}", f"{back}:", "ARRIVAL")

    def call_far_jump(self, function: str, back: str) -> None:
        self.call_by_jump(function, back, self.random.choice([64, 200, 8192]))

    def call_conditional_jump(self, function: str, back: str) -> None:
        self.emit(f"BEFORE_CALL {back}", f"ADDRESS T0, {back}", "LINK T0", f"IF_SAME T0, T0, {function}",
                  f".skip {self.random.choice([4, 64])}", f"{back}:", "ARRIVAL")

    def call_other_stack(self, function: str, back: str) -> None:
        def body() -> None:
            self.enter()
            self.pin(self.copying != "" or "continuation" in self.kinds)
            self.emit("GET T0, spare_stack", f"INCREASE T0, {STACK_BYTES}", "PUT T0, spare_stack", f"INCREASE T0, -{HEADROOM}", "MOVE SP, T0")
            getattr(self, f"call_{self.random.choice(['direct', 'indirect', 'by_jump'])}")(function, self.label())
            self.unpin()
            self.leave()
            self.emit("BEFORE_RETURN", "RETURN")
        self.call_direct(self.routine("on_stack", body), back)

    def pin(self, pins: bool) -> None:
        self.emit("GET T0, pinned", "STORE T0, FP, LENT-8", *(["PUT FP, pinned"] if pins else []))

    def unpin(self) -> None:
        self.emit("LOAD T0, FP, LENT-8", "PUT T0, pinned")

    def call_tail(self, function: str, back: str) -> None:
        self.call_direct(self.routine("stub", lambda: self.tail_call(function)), back)

    def call_pops(self, function: str, back: str) -> None:
        def body() -> None:
            self.enter()
            self.emit(f"PLAIN_CALL {function}")
            self.leave()
            self.emit("BEFORE_RETURN", "RETURN_RAISED 32")
        self.emit("INCREASE SP, -32")
        self.call_direct(self.routine("pops", body), back)

    def call_popped(self, function: str, back: str) -> None:
        """The callee jumps within itself while its return address is in another register."""
        def body() -> None:
            self.emit("UNLINK T2", *([".if !PUSHED", "NUMBER T0, 0", "LINK T0", ".endif"] if self.chance() else []))
            for _ in range(self.random.randint(1, 2)):
                self.step_switch_table()
            if self.chance():
                self.emit("LINK T2")
                self.tail_call(function)
            else:
                self.emit("BEFORE_RETURN")
                self.go_to_t2()
        self.call_direct(self.routine("popped", body), back)

    def call_retpoline(self, function: str, back: str) -> None:
        def body() -> None:
            inner = self.label()
            self.emit("BEFORE_TAIL_CALL", f"ADDRESS T0, {function}", ".if PUSHED", f"CALL_LABEL {inner}", ".skip 4", f"{inner}:",
                      "STORE T0, SP, 0", "RETURN", ".else", "JUMP_TO T0", ".endif")
        self.call_direct(self.routine("retpoline", body), back)

    def step_alloca(self) -> None:
        self.emit(f"INCREASE SP, -{self.size([16, 64, 1024, 8192])}", *(["STORE KEPT, SP, LENT"] if self.chance() else []))

    def step_switch_table(self) -> None:
        target = self.label()
        self.emit(f"ADDRESS T0, {target}", "JUMP_TO T0", ".skip 8", f"{target}:", "NUMBER T0, 0")

    def step_jump_by_return(self) -> None:
        target = self.label()
        self.emit(f"ADDRESS T0, {target}", "LINK T0", "RETURN", ".skip 8", f"{target}:")

    def step_fetch_pc(self) -> None:
        target = self.label()
        self.emit(f"CALL_LABEL {target}", self.random.choice(["", ".skip 16"]), f"{target}:", "UNLINK T1")

    def step_catch(self) -> None:
        """The handler is where setjmp returned, at a label of its own, or where the call returns."""
        kind = self.random.choice(["setjmp", "label", "return"])
        handler, end = self.label(), self.label()
        self.emit("INCREASE SP, -PLACE_SIZE", "MOVE T1, SP", "INCREASE T1, LENT", "NOTE_PLACE", "PUT T1, handler",
                  f"ADDRESS T0, {handler}", "STORE T0, T1, PC")
        if kind == "setjmp":
            self.call_direct(self.routine("setjmp", lambda: self.emit("NUMBER T1, 0", "BEFORE_RETURN", "RETURN")), handler)
            first = self.label()
            self.emit(f"IF_ZERO T1, {first}", f"JUMP {end}", f"{first}:")
        if kind == "return":
            self.call_direct(self.callee(), handler)
        else:
            pushed = self.random.choice([0, 0, 32])
            self.emit(f"INCREASE SP, -{pushed}")
            self.call(self.callee())
            self.emit(f"INCREASE SP, {pushed}")
        if kind == "label":
            self.emit(f"JUMP {end}", f"{handler}:", "ARRIVAL")
        self.emit(f"{end}:", "LOAD T0, SP, LENT+OUTER_HANDLER", "PUT T0, handler", "INCREASE SP, PLACE_SIZE")

    def leave_for_place(self, name: str, prepare: Sequence[str]) -> None:
        """Inline, or through a routine with or without a frame. PREPARE loads T1."""
        def body(has_frame: bool) -> None:
            if has_frame:
                self.enter()
            self.emit(*prepare, "LOAD_PLACE")
            self.go_to_t2()
        if self.chance(0.3):
            body(False)
        else:
            has_frame = self.chance()
            self.call(self.routine(name, lambda: body(has_frame)))

    def step_throw(self) -> None:
        end = self.label()
        self.emit("GET T1, handler", f"IF_ZERO T1, {end}")
        self.leave_for_place("throw", ["GET T1, handler"])
        self.emit(f"{end}:")

    def step_signal(self) -> None:
        end = self.label()
        if self.chance():
            self.emit(f"RAISE {SIGUSR1}")
        else:
            self.unless_pinned(end)
            self.emit(f"RAISE {SIGUSR2}", f"{end}:")

    def unless_pinned(self, end: str) -> None:
        self.emit("GET T0, pinned", "NUMBER T1, 0", f"IF_BELOW T1, T0, {end}")

    def step_switch(self) -> None:
        end = self.label()
        self.unless_pinned(end)
        self.call("switch", without="other_stack" if self.copying else "")
        self.emit(f"{end}:")

    def step_continuation(self) -> None:
        """As callcc: the first context's stack is copied out, and once copied back."""
        end, again = self.label(), self.label()
        self.unless_pinned(end)
        self.emit("GET T0, current", "ADDRESS T1, context_0", f"IF_BELOW T1, T0, {end}", "ADDRESS T1, continuation")
        if self.chance():
            self.emit("NOTE_PLACE", f"ADDRESS T0, {again}", "STORE T0, T1, PC", "STACK_OF_PLACE", "COPY_WORDS")
            self.call_direct(self.routine("setjmp", lambda: self.emit("BEFORE_RETURN", "RETURN")), again)
        else:
            self.emit("LOAD T0, T1, PC", f"IF_ZERO T0, {end}", "PLAIN_CALL rewind")
        self.emit(f"{end}:")

    def step_exit(self) -> None:
        end = self.label()
        self.emit("GET T0, next_decision", "ADDRESS T1, late_decisions", f"IF_BELOW T0, T1, {end}")
        self.call("finish")
        self.emit(f"{end}:")

    def steps(self) -> None:
        others = [kind for kind in STEPS if kind in self.kinds]
        for _ in range(self.random.randint(2, 4)):
            end = self.label()
            self.emit("DECIDE", f"IF_ZERO T0, {end}")
            if others and self.chance(0.6):
                getattr(self, f"step_{self.random.choice(others)}")()
            else:
                self.call(self.callee())
            self.emit(f"{end}:")

    def function(self) -> None:
        self.emit(f"f{self.index}:", "ARRIVAL")
        self.enter()
        if "hook" in self.kinds and self.chance(0.4):
            self.hooked_body()
            return
        self.steps()
        self.leave()
        if "tail" in self.kinds and self.index < FUNCTIONS - 1 and self.chance(0.4):
            self.tail_call(f"f{self.random.randrange(self.index + 1, FUNCTIONS)}")
        else:
            self.emit("BEFORE_RETURN", "RETURN")

    def hooked_body(self) -> None:
        """As under a tracer, the function returns to a hook, which then goes to the real caller."""
        hook = self.label()
        self.emit("LOAD T0, FP, RA_AT", "STORE T0, FP, LENT-8", f"ADDRESS T0, {hook}", "STORE T0, FP, RA_AT")
        self.steps()
        self.emit("LOAD T2, FP, LENT-8")
        self.leave()
        self.emit("RETURN", f".skip {self.random.choice([4, 64])}", f"{hook}:")
        if self.chance():
            self.emit("LINK T2", "PUSH_FRAME", f"PLAIN_CALL f{FUNCTIONS - 1 if self.index < FUNCTIONS - 1 else 'leaf'}", "POP_FRAME", "UNLINK T2")
        self.emit("BEFORE_RETURN")
        self.go_to_t2()

    def handler(self, name: str, pins: bool) -> None:
        self.emit(f"{name}:", "HANDLER_ARRIVAL", "MOVE FP, SP", "INCREASE SP, -16")
        self.pin(pins)
        self.call(self.callee())
        self.unpin()
        self.leave()
        self.emit("BEFORE_RETURN", "RETURN")

    def copy_in(self, by_call: bool) -> None:
        """Brings back the stack of the place at T1. The old frames are then gone."""
        self.emit(*(["PLAIN_CALL copy_back"] if by_call else ["STACK_OF_PLACE", "COPY_WORDS_BACK"]))

    def switch(self) -> None:
        """Goes on in the context that the next decision names, and starts it if it is new."""
        start, done, chosen = self.label(), self.label(), self.label()
        self.emit("switch:", "ARRIVAL", "PUSH_FRAME", "DECIDE", "ADDRESS T1, context_0", f"IF_ZERO T0, {chosen}", "MOVE T1, T0", f"{chosen}:",
                  "GET T2, current", f"IF_SAME T1, T2, {done}", "PUT T1, current", "MOVE T1, T2", "NOTE_PLACE")
        if self.copying:
            self.emit("STACK_OF_PLACE", "COPY_WORDS")
        self.emit("GET T1, current", "RESTORE_VARIABLES", "LOAD T0, T1, AT_SP", f"IF_ZERO T0, {start}", "MOVE SP, T0")
        if self.copying:
            self.copy_in(self.copying == "by_call")
        self.emit("LOAD T0, T1, CALLER", "SET_ACCOUNT T0", f"{done}:", "POP_FRAME", "BEFORE_RETURN")
        self.emit(*(["RETURN"] if self.chance() else ["UNLINK T2", "JUMP_TO T2"]), f"{start}:")
        self.start_context()

    def start_context(self) -> None:
        kind = self.random.choice(["jump", "call", "ucontext"])
        self.emit("LOAD T0, T1, TOP", f"INCREASE T0, -{HEADROOM}")
        if kind == "ucontext":
            # As setcontext does, it takes the signal mask from where the pc and sp are.
            self.emit("INCREASE T0, -PUSHED", "STORE T0, T1, AT_SP", "ADDRESS T0, fiber", "STORE T0, T1, PC", "MOVE T2, T1", "INCREASE T2, MASK",
                      "NUMBER T1, 2", "NUMBER T3, 0", "NUMBER T4, 8", "SYSTEM SYS_SIGACTION+1",
                      "GET T1, current", "LOAD T0, T1, TOP", f"INCREASE T0, -{HEADROOM}")
        self.emit("MOVE SP, T0", "NUMBER T0, OUTERMOST", "SET_ACCOUNT T0", "SET_NEXT T0")
        if kind == "call":
            self.emit("PLAIN_CALL fiber")
        elif kind == "jump":
            self.emit("LINK T0", "ADDRESS T0, fiber", "JUMP_TO T0")
        else:
            self.emit("BEFORE_CALL fiber_end", "ADDRESS T0, fiber_end", "LINK T0", "ADDRESS T0, fiber", "JUMP_TO T0")
        self.emit(".skip 64", "fiber_end:", ".skip 64", "fiber:", "ARRIVAL")
        self.enter()
        self.emit("fiber_loop:")
        self.call(self.callee())
        self.emit("PLAIN_CALL switch", "JUMP fiber_loop")

    def rewind(self) -> None:
        low = self.label()
        self.emit("rewind:", "ARRIVAL", "PUSH_FRAME", "ADDRESS T1, continuation", "LOAD T0, T1, AT_SP", "INCREASE T0, -256", "MOVE T2, SP",
                  f"IF_BELOW T2, T0, {low}", "MOVE SP, T0", f"{low}:")
        self.copy_in(self.chance())
        self.emit("LOAD_PLACE", "NUMBER T0, 0", "STORE T0, T1, PC")
        self.go_to_t2()

    def main(self) -> None:
        self.emit("BEGIN_PROGRAM", "INCREASE SP, -LENT", "MOVE T0, SP", "INCREASE T0, LENT", "PUT T0, context_0+TOP", "PUT T0, continuation+TOP")
        if "signal" in self.kinds:
            self.emit(f"CATCH {SIGUSR1}, action_1", f"CATCH {SIGUSR2}, action_2", "ADDRESS T1, signal_stack", "NUMBER T2, 0", "SYSTEM SYS_SIGALTSTACK")
        self.emit("PLAIN_CALL main", "PLAIN_CALL finish", ".skip 128", "main:", "ARRIVAL")
        self.enter()
        self.emit("main_loop:", "DECIDE")
        self.call("f0")
        self.call(self.callee())
        self.emit("GET T0, next_decision", "ADDRESS T1, no_decisions", "IF_BELOW T0, T1, main_loop")
        self.leave()
        self.emit("BEFORE_RETURN", "RETURN")

    def data(self) -> None:
        decisions = [f".quad context_{self.random.randrange(self.contexts)}" if self.chance(0.6) else ".quad 0" for _ in range(DECISIONS)]
        decisions.insert(DECISIONS * 2 // 3, "late_decisions:")
        self.emit(".data 4", "decisions:", *decisions, "no_decisions:", f".skip {DECISIONS * 8 * 40}",
                  "current: .quad context_0", "spare_stack: .quad spare_stacks")
        for i, name in enumerate([f"context_{i}" for i in range(self.contexts)] + ["continuation"]):
            top = f"stacks + {STACK_BYTES * (1 if self.copying else i)}"
            # Far enough apart that one's pc and sp do not lie beside another's signal mask.
            self.emit(f"{name}: .skip COPY", f".quad copies + {STACK_BYTES * i}, {top}, 0", ".skip 2048")
        if "signal" in self.kinds:
            self.emit("action_1: ACTION handler_1, 0", f"action_2: ACTION handler_2, {SA_ONSTACK}", f"signal_stack: .quad alternate, 0, {STACK_BYTES}")
        self.emit(".bss", ".balign 16")
        for name, count in [("stacks", self.contexts), ("copies", self.contexts + 1), ("alternate", 1), ("spare_stacks", SPARE_STACKS)]:
            self.emit(f"{name}: .skip {count * STACK_BYTES}")

    def write_routines(self) -> None:
        while self.later:
            self.later.pop(self.random.randrange(len(self.later)))()

    def text(self) -> str:
        self.main()
        for self.index in range(FUNCTIONS):
            self.function()
            self.write_routines()
        self.index = FUNCTIONS // 2
        if "signal" in self.kinds:
            self.handler("handler_1", False)
            self.handler("handler_2", True)
        if "switch" in self.kinds:
            self.switch()
        if "continuation" in self.kinds:
            self.rewind()
        self.write_routines()
        self.emit("fleaf:", "ARRIVAL", "BEFORE_RETURN", "RETURN",
                  "copy_back:", "ARRIVAL", "STACK_OF_PLACE", "COPY_WORDS_BACK", "BEFORE_RETURN", "RETURN")
        self.emit("END_PROGRAM")
        self.data()
        return "\n".join(self.lines) + "\n"
