"""Test vectors: their form, their tarball, and the example runner against `check`."""

import base64
import json
import re
import shlex
import shutil
import sys
from collections import Counter

import pytest
from support import BUILD, CORPUS, ROOT, assert_one_line_error, check, framecheck, run, samples, wrong_adapter

pytestmark = pytest.mark.host
RECORDING = CORPUS / "x86_64/recursion-debug.fcr"


def export(folder, *arguments):
    """The lines of each file."""
    framecheck("export", "--format", "vectors", "-o", folder, *arguments)
    targets = json.loads((folder / "index.json").read_text())["targets"]
    files = {file["path"]: file["lines"] for target in targets.values() for file in target["files"]}
    lines = {path: [json.loads(line, parse_int=safe_integer) for line in (folder / path).read_text().splitlines()] for path in files}
    assert {path: len(found) for path, found in lines.items()} == files
    return lines


def safe_integer(text):
    assert abs(int(text)) < 2 ** 53
    return int(text)


def pack(folder):
    folder.mkdir()
    run(ROOT / "ci/dist.sh", folder / "vectors.tar.xz", BUILD / "framecheck", cwd=ROOT)
    return folder / "vectors.tar.xz"


@pytest.fixture(name="packed", scope="module")
def unpack(tmp_path_factory):
    tarball = pack(tmp_path_factory.mktemp("vectors") / "first")
    run("tar", "-xf", tarball, cwd=tarball.parent)
    return tarball.parent / "vectors"


def test_the_tarball_is_small_and_reproducible_and_has_every_target(packed, tmp_path):
    first = packed.with_suffix(".tar.xz").read_bytes()
    assert first == pack(tmp_path / "second").read_bytes() and len(first) < 5_000_000
    assert set(json.loads((packed / "index.json").read_text())["targets"]) == {path.parent.name for path in ROOT.glob("arch/*/arch.mk")}


def agreed_outcomes(folder, runner, command, *paths):
    done = run(sys.executable, "-I", runner, folder, *command, status=None, cwd=folder)
    ours = {tuple(line.split("\t")[:2]): line.split("\t")[2] for line in done.stdout.splitlines()}
    report = check("--suite", "probes", "--unwinder", shlex.join(map(str, command)), *paths, status=None)
    assert ours == {(found["arch"], found["name"]): found["outcome"] for found in report["requirements"] if found["probed"]}, done.stderr
    assert done.returncode == ("failed" in ours.values())
    return Counter(ours.values())


def test_the_runner_agrees_with_check_given_only_the_tarball(packed):
    assert len((packed / "run_vectors.py").read_text().splitlines()) < 100
    outcomes = agreed_outcomes(packed, packed / "run_vectors.py", [sys.executable, packed / "frame_pointers.py"])
    assert outcomes["met"] and outcomes["failed"] and outcomes["blocked"]


@pytest.mark.parametrize("fault", [None, "never-interrupted", "forgets-everywhere", "declares $ as \ntables=debug_frame"])
def test_the_runner_agrees_with_check_on_better_unwinders(fault, tmp_path):
    probes = [CORPUS / "probes" / arch for arch in (["x86_64"] if fault else ["arm", "ppc64"])]
    framecheck("export", "--format", "vectors", "-o", tmp_path, *probes)
    command = shlex.split(wrong_adapter(fault)) if fault else [BUILD / "adapters/reference"]
    outcomes = agreed_outcomes(tmp_path, ROOT / "examples/run_vectors.py", command, *probes)
    assert outcomes["met"] and (outcomes["failed"] or outcomes["not declared"] > 50 if fault else not outcomes["failed"] + outcomes["blocked"])


def test_a_recording_has_its_truth_and_says_what_is_owed(tmp_path):
    (vectors,) = export(tmp_path, "--layout", "perf", "--stack-bytes", 128, RECORDING).values()
    assert [[frame["regs"]["pc"][0] for frame in vector["frames"]] for vector in vectors] == [
        [frame["pc"] for frame in sample["frames"]] for sample in samples(RECORDING)]
    result = check("--unwinder", "reference", "--no-probes", "--layout", "perf", "--stack-bytes", 128, RECORDING)["results"][0]
    assert Counter(vector["evidence"] for vector in vectors) == result["evidence"]
    assert sum(all(frame["status"] == "owed" for frame in vector["frames"]) for vector in vectors) == result["whole_stacks"] > 0
    assert any(frame["status"] == "owed" and frame["regs"]["6"][1] == "outside-sample" for vector in vectors for frame in vector["frames"])
    assert max(len(base64.b64decode(vector["input"]["stack"])) for vector in vectors) == 128
    assert (tmp_path / vectors[0]["mappings"][0]["file"]).read_bytes().startswith(b"\x7fELF")


def test_names_survive_a_windows_checkout(tmp_path):
    names = ["CON", "con", "aux.tar", 'a:b*?"<>|\\ .', "é" * 100, "x" * 200 + "1", "x" * 200 + "2"]
    for name in names:
        shutil.copy(CORPUS / "x86_64/leaf-static.fcr", tmp_path / f"{name}.fcr")
    paths = export(tmp_path / "out", tmp_path)
    assert len(paths) == len(names) and all(re.fullmatch(r"x86_64/\d+-[a-z0-9_-]{1,40}\.jsonl", path) for path in paths)
    assert len(list((tmp_path / "out/elf").iterdir())) == 1


def test_what_cannot_be_exported_is_an_error(tmp_path):
    def attempt(*arguments):
        return framecheck("export", "--format", "vectors", "-o", tmp_path / "out", *arguments, status=2)

    assert_one_line_error(attempt("--layout", "perf", CORPUS / "m68k/leaf-static.fcr"), "m68k")
    assert_one_line_error(attempt("--sample", 1, CORPUS / "m68k"), "one recording")
    assert_one_line_error(attempt("--tables", "sframe", CORPUS / "probes/m68k"), "their own tables")
    assert "'orc' is no table" in attempt("--tables", "orc", RECORDING).stderr
    assert "no sample 99999" in attempt("--sample", 99999, RECORDING).stderr and not (tmp_path / "out/index.json").exists()
    assert_one_line_error(attempt(RECORDING), "not empty")


def lowered(folder, offset, declared):
    """The example adapter, but that it lowers each return address."""
    source = (ROOT / "examples/frame_pointers.py").read_text().replace("yield pc, GUESSED", f"yield pc - {offset}, GUESSED")
    (folder / "lowered.py").write_text(source.replace('"protocol=1", ', f'"protocol=1", "lookup-pcs={declared}", '))
    return ["--sample=40", "--unwinder", shlex.join([sys.executable, str(folder / "lowered.py")]), CORPUS / "aarch64/recursion-debug.fcr"]


def test_lookup_pcs_may_be_lowered_by_what_is_declared(tmp_path):
    def verdicts(offset, declared):
        return check(*lowered(tmp_path, offset, declared), status=None)["results"][0]["verdicts"]

    exact = verdicts(0, "no")
    for offset, declared in [(1, "yes"), (4, "4"), (4, "1 aarch64:4 vax:2"), (2, "aarch64:4 aarch64:2"), (0, "x86_64:1")]:
        assert verdicts(offset, declared) == exact
    for offset, declared in [(4, "yes"), (0, "4"), (1, "1 aarch64:4")]:
        assert verdicts(offset, declared) != exact
    assert "'9' is not an offset" in framecheck("check", *lowered(tmp_path, 9, "9"), status=2).stderr


@pytest.mark.parametrize("page", ["adapters.md", "vectors.md"])
def test_the_commands_of_the_page_do_as_it_says(page, tmp_path):
    for name, target in (("build", BUILD), ("corpus", CORPUS), ("examples", ROOT / "examples")):
        (tmp_path / name).symlink_to(target)
    commands = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / page).read_text(), flags=re.S)).splitlines()
    assert commands
    for command in commands:
        assert "Traceback" not in run("sh", "-c", command, cwd=tmp_path, status=int(command.endswith("# exits with 1"))).stderr
