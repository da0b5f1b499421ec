"""--limit, --shard and merge."""

import json
import os
import shlex
import shutil

import pytest
from support import CORPUS, FRAMECHECK, assert_one_line_error, check, framecheck, run, wrong_adapter

pytestmark = pytest.mark.host

FORMATS = ["text", "json", "tap", "junit", "html"]
RECORDINGS = [CORPUS / arch / f"{name}-static.fcr" for arch in ("s390x", "x86_64") for name in ("leaf", "preserved", "wrong_cfi")]
REFERENCE = ["--unwinder", "reference"]


def write_shards(folder, count, *arguments):
    paths = [folder / f"{index}.json" for index in range(1, count + 1)]
    for index, path in enumerate(paths, 1):
        done = framecheck("check", "--format=json", f"--shard={index}/{count}", *arguments, status=None)
        assert done.returncode in (0, 1), done.stderr
        path.write_text(done.stdout)
    return paths


def assert_merges_to_the_whole(shards, *arguments, formats=FORMATS):
    for name in formats:
        whole = framecheck("check", "--cfi-gaps", "--format", name, *arguments, status=None)
        merged = framecheck("merge", "--cfi-gaps", "--format", name, *reversed(shards), status=whole.returncode)
        assert merged.stdout == whole.stdout
    return whole


def total(report):
    return sum(row["samples"] for row in report["results"])


def test_a_limit_draws_that_many_samples_from_every_target_as_the_seed_says():
    first, again, other = (check(*REFERENCE, "--limit=40", f"--seed={seed}", f"-j{jobs}", *RECORDINGS)
                           for seed, jobs in ((1, 1), (1, 3), (2, 1)))
    assert total(first) == total(other) == 40
    assert {row["arch"] for row in first["results"]} == {"s390x", "x86_64"}
    assert first == again and first["sample_verdicts"] != other["sample_verdicts"]
    assert check(*REFERENCE, "--limit=1000000", *RECORDINGS) == check(*REFERENCE, *RECORDINGS)


def write_entry(folder, title, arch, verdict, register=None):
    """Adds to the file of the wrong adapter, whose name `expect` knows."""
    with open(next(folder.glob("*.expect")), "a") as file:
        file.write(f"\n[{title}]\narch = {arch}\nlayout = full\nverdict = {verdict}\nreason = planted\n")
        file.write(f"register = {register}\n" if register else "")


def expectations_for(folder, fault, *paths):
    arguments = ["--unwinder", wrong_adapter(fault), "--expect", folder]
    framecheck("expect", *arguments, *paths)
    for file in folder.glob("*.expect"):
        file.write_text(file.read_text().replace("TODO", "planted"))
    return arguments


def test_samples_that_a_limit_left_out_make_nothing_stale(tmp_path):
    arguments = expectations_for(tmp_path, "forgets-once", RECORDINGS[3])
    write_entry(tmp_path, "never", "x86_64", "hang")
    assert len(check(*arguments, RECORDINGS[3], status=1)["stale"]) == 1
    assert check(*arguments, "--limit=3", RECORDINGS[3])["stale"] == []


def test_a_limit_may_reach_samples_that_the_whole_run_gave_up_on(tmp_path):
    arguments = expectations_for(tmp_path, "crashes-always", RECORDINGS[3])
    assert check(*arguments, "--limit=2", RECORDINGS[3])["results"][0]["verdicts"] == {"crash": 1, "not-run": 1}


def test_shards_are_even():
    folder = CORPUS / "x86_64"
    sizes = [total(check(*REFERENCE, f"--shard={index}/3", folder)) for index in (1, 2, 3)]
    assert sum(sizes) == total(check(*REFERENCE, folder))
    assert max(sizes) < 1.1 * min(sizes)


def test_gnu_parallel_and_merge_give_the_unsharded_report_in_every_format(tmp_path):
    arguments = [*REFERENCE, "--unwinder=elfutils-callbacks", "--layout=full,perf", "--stack-bytes=256", *RECORDINGS]
    command = shlex.join(map(str, [FRAMECHECK, "check", "--format=json", *arguments])) + " --shard {}/3 >shard-{}.json"
    run("parallel", command, ":::", 1, 2, 3, status=None, cwd=tmp_path, env=os.environ | {"PARALLEL_HOME": str(tmp_path)})
    whole = assert_merges_to_the_whole(sorted(tmp_path.glob("*.json")), *arguments)
    assert whole.returncode == 1 and "Reported pc" in whole.stdout


def test_an_entry_is_stale_only_if_no_shard_meets_it(tmp_path):
    x86, s390 = RECORDINGS[3], RECORDINGS[0]
    arguments = [*expectations_for(tmp_path, "crashes", x86, s390), s390, x86]
    for pins in tmp_path.glob("*.pins"):
        pins.unlink()
    write_entry(tmp_path, "never", "x86_64 s390x", "hang")
    write_entry(tmp_path, "elsewhere", "aarch64", "hang")
    shards = write_shards(tmp_path, 3, *arguments)
    assert [json.loads(path.read_text())["stale"] for path in shards] == [[]] * 3
    assert total(json.loads(shards[2].read_text())) == 0
    whole = assert_merges_to_the_whole(shards, *arguments, formats=["json"])
    assert [(row["expectation"], row["arch"]) for row in json.loads(whole.stdout)["stale"]] == [("never", "s390x")]


def test_a_path_that_is_not_utf8_survives_a_merge(tmp_path):
    path = shutil.copy(RECORDINGS[3], tmp_path / os.fsdecode(b"caf\xe9.fcr"))
    arguments = ["--unwinder=elfutils-callbacks", path]
    assert_merges_to_the_whole(write_shards(tmp_path, 1, *arguments), *arguments, formats=["text", "html"])


def test_recordings_that_were_split_elsewhere_merge_too(tmp_path):
    def write(index, paths):
        (tmp_path / f"{index}.json").write_text(json.dumps(check(*REFERENCE, f"--as-shard={index}/2", *paths)))
        return tmp_path / f"{index}.json"

    shards = [write(1, RECORDINGS[::2]), write(2, RECORDINGS[1::2])]
    assert_merges_to_the_whole(shards, *REFERENCE, *RECORDINGS, formats=["json"])
    assert_one_line_error(framecheck("merge", shards[0], write(2, RECORDINGS[:2]), status=2), "in both")


def test_merge_refuses_what_is_not_one_whole_run(tmp_path):
    one, two = write_shards(tmp_path, 2, *REFERENCE, *RECORDINGS[:2])

    def variant(text):
        (tmp_path / "other.json").write_text(text)
        return tmp_path / "other.json"

    def second(*arguments):
        return variant(json.dumps(check(*REFERENCE, *arguments)))

    def refused(*paths, saying):
        done = framecheck("merge", *paths, status=2)
        assert_one_line_error(done, saying)
        assert done.stdout == ""

    refused(one, saying="shard 2/2 is missing")
    refused(two, saying="shard 1/2 is missing")
    refused(one, two, one, saying="shard 1/2 is doubled")
    refused(one, second("--shard=2/3", *RECORDINGS[:2]), saying="one of 3")
    refused(one, second("--shard=2/2", *RECORDINGS[:3]), saying="different recordings")
    refused(one, second("--shard=2/2", "--strict", *RECORDINGS[:2]), saying="different options")
    refused(one, second(*RECORDINGS[:2]), saying="not a shard")
    refused(one, variant(two.read_text()[:500]), saying="other.json:")
    refused(one, variant(two.read_text().replace('"s390x"', '"vax"')), saying='"arch"')
    refused(one, tmp_path / "absent.json", saying="absent.json")


@pytest.mark.parametrize("shard", ["0/2", "3/2", "1", "1/0", "a/b", ""])
def test_a_bad_shard_is_refused(shard):
    assert_one_line_error(framecheck("check", f"--shard={shard}", RECORDINGS[0], status=2), "I/N")


def test_the_malformed_suite_merges_and_names_each_rules_source(tmp_path):
    arguments = ["--unwinder", wrong_adapter("pc"), "--case=undamaged", "--case=no-sp", RECORDINGS[0], RECORDINGS[3]]
    shards = write_shards(tmp_path, 2, *arguments)
    assert_merges_to_the_whole(shards, *arguments)
    tap = framecheck("merge", "--format=tap", *shards, status=1).stdout
    assert "/s390x/malformed/undamaged" in tap and "Against framecheck's recommendation" in tap
