"""--delay, --every, checkpoints and MPI."""
import os
import time

import pytest

from workspace import HERE, wait_until


def test_delay_leaves_out_the_start(space, steps):
    delay, start = 1.5, time.monotonic()
    recorder = space.start_record("--delay", f"{delay}s", "--", steps)
    recorder.ask("call 1000")
    recorder.ask("burn 50")
    if time.monotonic() - start >= delay:
        pytest.skip("the machine was too busy to do anything within the delay")
    # The delay began before the first answer, so these come well after its end.
    for step in (f"nap {1000 * delay + 1000:.0f}", "other 500", "hold 100"):
        recorder.ask(step)
    recorder.finish()
    profile = space.profile()
    assert (profile.calls("call;leaf"), profile.calls("main;other;leaf")) == (0, 500)
    assert {stack[:2] for stack in profile.stacks("time") if "burn" in stack} == {("main", "hold")}


def test_a_program_that_ends_within_the_delay(space, steps):
    done = space.record("--delay", "1000s", "--", steps, "call", 5, "quit", 4, status=4)
    assert "delay" in done.stderr
    assert not (space / "profile.fnprof").exists() or not space.profile().counted_in("steps")


def test_intervals_add_up_to_the_whole(space, steps):
    recorder = space.start_record("--every", "200ms", "--", steps)
    rounds = 0

    def work_until_the_fourth():
        nonlocal rounds
        for step in ("call 100000", "thread 10", "child 1", "burn 20"):
            recorder.ask(step)
        rounds += 1
        return (space / "profile.4.fnprof").exists()
    wait_until(work_until_the_fourth, "there are four intervals")
    recorder.ask("other 7")
    recorder.finish()

    names = {path.name for path in space.folder.glob("profile.*.fnprof")}
    assert names == {f"profile.{n + 1}.fnprof" for n in range(len(names))}
    parts = [space.profile(name) for name in names]
    assert sum(part.calls("leaf") for part in parts) == 100_011 * rounds + 7
    assert sum(part.calls("main") for part in parts) == 1
    assert sum(part.calls("leaf") > 0 for part in parts) > 1
    burnt = sum(part.total("time", "burn") for part in parts)
    assert burnt == pytest.approx(20e6 * rounds, rel=0.4)

    space.run(space.fnprof, "merge", "-o", "whole.fnprof", *names)
    assert space.profile("whole.fnprof").calls("main;call;leaf") == 100_000 * rounds


def test_a_checkpoint_outlives_fnprof(space, steps):
    space.record("--", steps, "call", 1)
    recorder = space.start_record("--", steps)
    recorder.ask("call 1000")

    def saved():
        time.sleep(0.3)
        return (space / "profile.fnprof").exists() and space.profile().calls("leaf") == 1000
    wait_until(saved, "a checkpoint has the calls")
    recorder.end()
    assert space.profile().calls("leaf") == 1000
    assert space.profile("profile.fnprof.old").calls("leaf") == 1


def test_each_mpi_rank_has_its_file(unprivileged):
    source = unprivileged / "ranks.c"
    source.write_text((HERE / "programs" / "ranks.c").read_text().replace("../hazards/", ""))
    (unprivileged / "hazard.h").write_text((HERE / "hazards" / "hazard.h").read_text())
    # Shared memory and the loopback interface only.
    env = {"PATH": os.defpath, "HOME": str(unprivileged.folder), "TMPDIR": str(unprivileged.folder),
           "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,vader", "OMPI_MCA_oob_tcp_if_include": "lo",
           "OMPI_MCA_plm": "isolated"}
    unprivileged.run("mpicc", "-O2", source, "-o", "ranks", env=env)
    done = unprivileged.run("mpirun", "--oversubscribe", "-n", 3, unprivileged.fnprof, "record",
                            "-o", "rank%r.fnprof", "--", "./ranks", env=env)
    assert done.stdout == "6000\n"
    assert [unprivileged.profile(f"rank{rank}.fnprof").calls("main;leaf")
            for rank in range(3)] == [1000, 2000, 3000]
