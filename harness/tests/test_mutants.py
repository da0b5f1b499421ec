"""The tool behind `make mutants`, on a few mutants whose outcomes are known."""

import json
import sys

import pytest
from support import BUILD, CORPUS, ROOT, run


def study(folder, only, committed, *options, status, expect=CORPUS / "expectations"):
    done = run(sys.executable, ROOT / "harness/mutants/mutants.py", "libframecheck", "--build", BUILD, "--work", folder / "work",
               "--expect", expect, "--only", only, "--committed", CORPUS / committed, *options, cwd=ROOT, status=status)
    return done.stdout, json.loads((folder / "work/mutants.json").read_text())


def test_a_fixture_that_the_corpus_lacks_is_shown(tmp_path):
    text, mutants = study(tmp_path, "unwind/fallback.c:*step_by_signal_frame: drop*frame_set*", "x86_64/without_cfi-static.fcr",
                          "--fresh", CORPUS / "x86_64/signal_bare_trampoline-static.fcr", status=1)
    assert [mutant["outcome"] for mutant in mutants] == ["caught by a fresh recording"]
    assert "worse in no committed recording" in text


@pytest.mark.slow
def test_a_worse_guess_survives_only_where_no_extras_are_pinned(tmp_path):
    study(tmp_path, "unwind/plt.c:*: return before*", "aarch64/plt_stubs-shared.fcr", status=0)
    text, mutants = study(tmp_path, "unwind/plt.c:*: return before*", "aarch64/plt_stubs-shared.fcr", status=1, expect=tmp_path)
    assert "survived" in {mutant["outcome"] for mutant in mutants} and "survived: fewer-true-frames, evidence no-cfi" in text


def test_harmless_mutants_are_told_from_those_that_the_corpus_catches(tmp_path):
    outcomes = [study(tmp_path, "tables/instructions.c:*", "x86_64/leaf-static.fcr", "--count=6", f"--group={size}", status=None)[1] for size in (1, 64)]
    assert outcomes[0] == outcomes[1]
    assert {mutant["outcome"] for mutant in outcomes[0]} >= {"worsens no answer", "caught by the corpus"}


LIBRARY = """
#include <stdlib.h>
enum { DWFL_E_NOERROR, DWFL_E_INVALID_DWARF };
struct ebl { int (*used) (int), (*unused) (int); };
struct Dwfl { int lines, pid; struct ebl ebl; };
void __libdwfl_seterrno (int);
int for_lines (int x) { return x; }
static int used_hook (int x) { return x > 1 ? 2 : x; }
static int unused_hook (int x) { return x; }
static int grow (void) { void *p = malloc (8); if (p == NULL) return 0; free (p); return 1; }
struct Dwfl *dwfl_begin (int pid)
{
  struct Dwfl *d = calloc (1, sizeof *d);
  d->pid = pid, d->ebl.used = used_hook, d->ebl.unused = unused_hook;
  return d;
}
void other_api (struct Dwfl *d) { d->lines = 1; }
int dwfl_frame_pc (struct Dwfl *d, int op)
{
  int late = 0;
  if (d->lines) return for_lines (op);
  if (d->pid && !grow ()) return -1;
  if (op < 0) goto invalid;
  for (int i = 0; i < op; i++) { if (late) break; late = 1; }
  do { if (op != 9) break; goto invalid; } while (0);
  if (d->lines && op == 7) return 0;
  switch (op)
    {
    case 1: case 2: return d->ebl.used (op);
    default:
    invalid:
      __libdwfl_seterrno (DWFL_E_INVALID_DWARF);
      return -1;
    }
}
"""


def test_only_what_a_rule_explains_is_unreachable(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "harness/mutants")
    import branches
    import libdw_mutants
    import reach
    import syntax
    import unreachable as rules
    monkeypatch.setattr(syntax, "FOLDERS", ["libdwfl"])
    for top in ("tree", "obj"):
        (tmp_path / top / "libdwfl").mkdir(parents=True)
    (tmp_path / "tree/libdwfl/walk.c").write_text(LIBRARY)
    run("cc", "-c", tmp_path / "tree/libdwfl/walk.c", "-o", tmp_path / "obj/libdwfl/walk.o")
    found = reach.Reach(syntax.Library(tmp_path, [], tmp_path / "scratch"))
    assert {function.name for function in found.functions} == {"dwfl_begin", "dwfl_frame_pc", "grow", "used_hook"}
    barred = {each.site.change: each.branch.barred for each in branches.counters(found)}
    assert {change: reason for change, reason in barred.items() if reason} == {
        "true `d->lines`": rules.OTHER_API, "true `p == NULL`": rules.ALLOCATION, "false `grow ()`": rules.ALLOCATION, "true `op < 0`": rules.MALFORMED,
        "false `op != 9`": rules.MALFORMED, "true `op == 7`": rules.OTHER_API, "false `op == 7`": rules.OTHER_API}
    # No mutant is drawn from an operand, or a loop's test, that is never evaluated.
    drawn = [site.change for _, site in libdw_mutants.reachable_sites(found, "*")[0]]
    assert "== for != in `op != 9`" in drawn and not {"!= for == in `op == 7`", "one more than the 0 at column 51"} & set(drawn)
    assert {"true `late`", "false `i < op`", "true `x > 1`", "case `case 1: case 2:`", "case `default:`"} <= set(barred)


@pytest.mark.slow
def test_a_mutant_of_libdw_that_the_gate_never_runs_survives(tmp_path):
    done = run(sys.executable, ROOT / "harness/mutants/mutants.py", "elfutils", "--build", BUILD, "--work", tmp_path / "work",
               "--elfutils", (BUILD / "elfutils/0.196").resolve().parent, "--expect", CORPUS / "expectations", "--quick", "--target=m68k",
               "--only", "backends/[mc][6s][8k]*_cfi.c:*: return before*>[ir]*[sr] = *", "--committed", CORPUS / "m68k/leaf-static.fcr",
               cwd=ROOT, status=1)
    outcomes = [(mutant["mutant"].partition("_")[0], mutant["outcome"]) for mutant in json.loads((tmp_path / "work/mutants.json").read_text())]
    assert sorted(outcomes) == [*[("backends/csky", "survived: the gate never runs it")] * 2, ("backends/m68k", "caught by the gate"),
                                ("backends/m68k", "runs, passes the gate, and worsens no answer")]
    assert "2 of 4 survived" in done.stdout
