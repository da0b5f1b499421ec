"""A correct program gives `audit` nothing to find, however it leaves its frames."""

import json

import pytest
from support import CHOSEN_MAIN_ARCHES, TRIPLES, framecheck, run

SOURCE = """
#include <setjmp.h>
#include <ucontext.h>
#define FRAME __attribute__((noipa))
namespace own {
jmp_buf landing;
ucontext_t home, away;
char stack[65536];
volatile int steps;
struct Guard { ~Guard() { steps++; } };
FRAME void jumps(int depth) { if (depth) jumps(depth - 1); else if (steps >= 0) longjmp(landing, 1); steps++; }
FRAME void throws(int depth) { Guard guard; if (depth) throws(depth - 1); else throw depth; }
FRAME void yields() { steps++; swapcontext(&away, &home); steps++; }
FRAME void coroutine() { yields(); yields(); steps++; }
FRAME void uses_longjmp() { if (!setjmp(landing)) jumps(3); steps++; }
FRAME void uses_exceptions() { try { throws(3); } catch (int) { steps++; } }
FRAME void uses_contexts()
{
    getcontext(&away);
    away.uc_stack = {stack, 0, sizeof(stack)};
    away.uc_link = &home;
    makecontext(&away, coroutine, 0);
    for (int i = 0; i < 3; i++)
        swapcontext(&home, &away);
}
}
int main() { own::uses_longjmp(); own::uses_exceptions(); own::uses_contexts(); return own::steps != 11; }
"""


@pytest.mark.parametrize("arch", CHOSEN_MAIN_ARCHES)
def test_longjmp_exceptions_and_swapcontext(tmp_path, arch):
    (tmp_path / "guest.cc").write_text(SOURCE)
    run(f"{TRIPLES[arch]}-g++", "-O2", "-g", "-fasynchronous-unwind-tables", "-static-libstdc++", "-o", tmp_path / "guest", tmp_path / "guest.cc")
    report = json.loads(framecheck("audit", "--format", "json", "--function", "own::*", "--function", "main",
                                   "--require-run", "own::yields", "--", tmp_path / "guest").stdout)
    assert report["recordings"][0]["ending"] == "exited with status 0"
    assert report["findings"] == [] and report["truth_lost"] == 0
    assert [function for function in report["unchecked"] if function["ran"] == "never" and ".cold" not in function["function"]] == []
