"""`framecheck generate`, and the soak test that uses it."""

import hashlib
import re
import shlex
import sys

import pytest
from support import ARCHES, FRAMECHECK, ROOT, TRIPLES, assert_one_line_error, framecheck, run


def generate(seed):
    return framecheck("generate", "--seed", seed).stdout


@pytest.mark.host
def test_one_seed_gives_one_program_on_any_host():
    programs = "".join(generate(seed) for seed in (0, 1, 2, 3, 2**64 - 1))
    assert hashlib.sha256(programs.encode()).hexdigest().startswith("6c62ff215cc68d8d")


@pytest.mark.host
def test_a_few_seeds_give_every_shape():
    bodies = "".join(generate(seed).partition("unsigned fuel")[2] for seed in range(12))
    for shape in ["__builtin_alloca", "_Alignas", r"size_t words\d.*\n\s*uint32_t buffer", r"words\d = \d{4}", "va_arg", r"struct s\d",
                  r"return f\d", r"pointer\(", "call_back", "fuel--", "switch", "rarely", "v0 % 4 == 0", "double d", "finish"]:
        assert re.search(shape, bodies), shape


@pytest.mark.host
@pytest.mark.parametrize("seed", [1, 2])
def test_a_program_is_well_defined_and_checks_itself(tmp_path, seed):
    source = generate(seed)
    (tmp_path / "right.c").write_text(source)
    (tmp_path / "wrong.c").write_text(source.replace("* 31 + enter_f0", "* 33 + enter_f0"))
    for name, status, flags in ("right", 0, ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]), ("wrong", 1, []):
        run("cc", "-Wall", "-Wextra", "-Werror", *flags, "-o", name, f"{name}.c", cwd=tmp_path)
        run(tmp_path / name, status=status)


@pytest.mark.host
def test_output_and_bad_usage(tmp_path):
    framecheck("generate", "--seed", 5, "-o", tmp_path / "a b.c")
    assert (tmp_path / "a b.c").read_text() == generate(5)
    assert_one_line_error(framecheck("generate", status=2), "--seed")
    assert "--seed takes a number" in framecheck("generate", "--seed", "-1", status=2).stderr
    assert "missing/a.c" in framecheck("generate", "--seed", 1, "-o", tmp_path / "missing/a.c", status=2).stderr


def soak(folder, flags="", status=0):
    return run(sys.executable, ROOT / "generators/random/soak.py", "--framecheck", FRAMECHECK, "--folder", folder, "--target",
               ARCHES[0], f"{TRIPLES[ARCHES[0]]}-gcc {flags}", "--seed", 3, "--count", 1, status=status).stdout


def test_soak_removes_what_passes(tmp_path):
    assert soak(tmp_path).endswith("1 passed, 0 failed\n")
    assert not list(tmp_path.iterdir())


def test_soak_keeps_a_miscompiled_program_with_its_commands(tmp_path):
    (tmp_path / "sabotage.h").write_text("#ifndef __ASSEMBLER__\n#include <stdint.h>\n#define uint32_t uint16_t\n#endif\n")
    report = soak(tmp_path, shlex.join(["-w", "-include", str(tmp_path / "sabotage.h")]), status=1)
    kept = tmp_path / f"generate-3-{ARCHES[0]}"
    assert f"FAILED {kept}: the program failed its own check" in report
    (kept / "program.fcr").unlink()
    run("sh", "-e", "commands.sh", cwd=kept)
    assert (kept / "program.fcr").exists()
