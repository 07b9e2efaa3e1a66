"""Debian's own programs do the same under `record` as without, with their libraries counted."""
import os
import random
import shutil
import socket
from xml.etree import ElementTree

import pytest

from workspace import HERE, wait_until


def same_output(space, options, *command, **more):
    """Returns the profile, having compared what the command printed with a plain run's."""
    plain = space.run(*command, **more)
    assert plain.stdout
    assert space.record(*options, "--", *command, **more).stdout == plain.stdout
    return space.profile()


def test_gcc(space):
    source = HERE / "programs" / "steps.c"
    profile = same_output(space, ["--count-in", "cc1"], "gcc", "-O2", "-S", source, "-o", "-")
    assert len(profile.counted_in("cc1")) > 2000
    assert profile.function("toplev::main(int, char**)")["calls"] == 1


def test_git(space):
    env = {"PATH": os.defpath, "HOME": str(space.folder), "GIT_CONFIG_NOSYSTEM": "1",
           **{f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER")
              for key, value in {"NAME": "a", "EMAIL": "a@a", "DATE": "2020-01-01T00:00Z"}.items()}}
    script = f"""set -e; rm -rf copy; cp -r '{HERE}/hazards' copy; cd copy; git init -q; git add .
        git commit -qm one; sed -i s/leaf/twig/ *.c; git commit -qam two; git gc -q; git fsck
        git log --stat; git grep --threads 2 -c twig"""
    profile = same_output(space, ["--count-in", "libz.so.1"], "sh", "-c", script, env=env)
    assert len(profile.counted_in("git")) > 500
    assert profile.calls("deflate") > 0


def test_sqlite3(space):
    query = """create table t(x, y); create index i on t(y);
        with recursive n(x) as (select 1 union all select x + 1 from n where x < 20000)
        insert into t select x, hex(x * 7919 % 1000) from n;
        select y, count(*), sum(x) from t group by y;"""
    profile = same_output(space, ["--count-in", "libsqlite3.so.0"], "sqlite3", ":memory:", query)
    assert len(profile.counted_in("libsqlite3")) > 300
    # The shell fetches each column of each of the 1,000 rows as text.
    assert 3000 <= profile.function("sqlite3_column_text")["calls"] < 3100


def test_xz_with_threads(space):
    generator = random.Random(1)
    (space / "text").write_text(" ".join(str(generator.randrange(5000)) for _ in range(400_000)))
    profile = same_output(space, ["--count-in", "liblzma.so.5"], "xz", "-1", "--threads=3",
                          "--block-size=200000", "--stdout", "text")
    assert profile.function("lzma_stream_encoder_mt")["calls"] == 1
    assert sum(row["calls"] for row in profile.counted_in("liblzma")) > 500_000


def test_redis_under_load(space):
    # The checker is the server under another name. The package that has the server's own name
    # would start a service on the machine.
    (space / "redis-server").symlink_to(shutil.which("redis-check-rdb"))
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = spare.getsockname()[1]
    address = ["-h", "127.0.0.1", "-p", port]
    recorder = space.start_record("--count-in", "libjemalloc.so.2", "--", "./redis-server",
                                  "--bind", "127.0.0.1", "--port", port, "--logfile", "log")

    def ask(*words):
        assert recorder.poll() is None, recorder.finish(None)
        return space.run("redis-cli", *address, *words, status=None).stdout.strip()
    wait_until(lambda: (space / "log").exists() and "Ready" in (space / "log").read_text()
               or recorder.poll() is not None, "the server listens")
    assert ask("ping") == "PONG"
    space.run("redis-benchmark", *address, "-q", "-n", 10_000, "-c", 8, "-t", "incr,lpush")
    assert ask("get", "counter:__rand_int__") == ask("llen", "mylist") == "10000"
    ask("bgsave")
    wait_until(lambda: "rdb_bgsave_in_progress:0" in ask("info"), "the child has saved")
    assert "rdb_last_bgsave_status:ok" in ask("info")
    ask("shutdown", "nosave")
    recorder.finish()

    profile = space.profile()
    assert profile.calls("incrCommand") == profile.calls("lpushCommand") == 10_000
    assert profile.calls("rdbSave") == 1
    assert profile.counted_in("libjemalloc")


def test_a_large_program_with_its_heap_close_behind(space):
    """Debian's Python lies at a fixed, low address, with little room near it."""
    profile = same_output(space, [], "setarch", "--addr-no-randomize", "/usr/bin/python3", "-c",
                          "print(1)")
    assert len(profile.counted_in("bin/python3")) > 500, profile.notes


def regression_outcomes(space, prefix, module, names=()):
    only = [word for name in names for word in ("--match", name)]
    space.run(*prefix, "/usr/bin/python3", "-m", "test", "--junit-xml", space / "results.xml",
              *only, module, status=None, timeout=300)
    cases = ElementTree.parse(space / "results.xml").iter("testcase")
    outcomes = {case.get("name"): sorted(part.tag for part in case if "system" not in part.tag)
                for case in cases}
    (space / "results.xml").unlink()
    return outcomes


@pytest.mark.slow
@pytest.mark.parametrize("module", ["test_threading", "test_signal", "test_subprocess", "test_os",
                                    "test_ctypes"])
def test_cpython_regression_tests(space, module):
    recording = [space.fnprof, "record", "--count-in", "_ctypes*", "--"]
    different = ()
    # Some of these tests fail now and then on a busy machine, so a difference must repeat.
    for _ in range(3):
        plain = regression_outcomes(space, [], module, different)
        recorded = regression_outcomes(space, recording, module, different)
        if not different:
            profile = space.profile()
            assert len(plain) > 40
            assert len(profile.counted_in("bin/python3")) > 1000, profile.notes
        different = [name for name in plain | recorded if plain.get(name) != recorded.get(name)]
        if not different:
            return
    pytest.fail(f"these differ: {different}")
