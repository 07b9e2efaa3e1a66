"""Attaching to a running process, and letting it go as it was."""
import os
import signal
from pathlib import Path

import pytest

from workspace import has_ended, process_status, wait_until


class Target:
    """A running programs/steps.c."""

    def __init__(self, space, steps):
        self.space = space
        self.process = space.start(steps)
        self.pid, self.ask = self.process.pid, self.process.ask
        self.code = self.ask("code")

    def is_patched(self):
        return self.ask("code") != self.code

    def attach(self, *options):
        recorder = self.space.start_record("-p", self.pid, *options)
        wait_until(lambda: recorder.poll() is not None or self.is_patched(), "the code is patched")
        assert recorder.returncode is None, recorder.finish(None)
        return recorder

    def assert_load_goes_on(self):
        rounds = self.ask("progress")
        wait_until(lambda: self.ask("progress") > rounds + 1, "the load goes on")

    def belongings(self):
        status = process_status(self.pid)
        return {"descriptors": sorted(os.listdir(f"/proc/{self.pid}/fd")),
                "mappings": Path(f"/proc/{self.pid}/maps").read_text(),
                **{key: status[key] for key in ("TracerPid", "SigBlk", "SigIgn", "SigCgt")}}


def interrupt(recorder, number=signal.SIGINT):
    recorder.send_signal(number)
    recorder.finish()


@pytest.fixture
def target(unprivileged, steps):
    return Target(unprivileged, steps)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_counts_while_attached_and_leaves_nothing_behind(target, number):
    target.ask("call 1")
    before = target.belongings()
    recorder = target.attach()
    for step in ("call 1000", "burn 200", "nap 300"):
        target.ask(step)
    interrupt(recorder, number)
    assert not target.is_patched()
    assert target.belongings() == before
    assert target.ask("call 5") == 1006
    target.process.finish()

    profile = target.space.profile()
    assert profile.calls("main;call;leaf") == profile.calls("leaf") == 1000
    assert profile.total("time", "burn") > 100e6
    assert profile.total("wall", "nap") > 150e6


def test_follows_new_threads_and_children(target):
    recorder = target.attach()
    target.ask("thread 30")
    target.ask("child 400")
    interrupt(recorder)
    profile = target.space.profile()
    assert (profile.calls("in_thread;leaf"), profile.calls("in_child;leaf")) == (30, 400)


def test_duration_ends_it(target):
    target.ask("load 1")
    target.space.record("-p", target.pid, "--duration", "500ms")
    assert not target.is_patched()
    profile = target.space.profile()
    assert profile.calls("busy;early_call;busy_jump;busy_leaf") > 0
    assert profile.total("time") > 0


def test_the_process_ends_while_attached(target):
    recorder = target.attach()
    target.ask("call 70")
    target.process.finish(9, "quit 9\n")
    recorder.finish(None)
    assert target.space.profile().calls("leaf") == 70


def test_a_sleep_outlasts_attaching_and_letting_go(target):
    target.process.stdin.write("nap 1500\n")
    target.process.stdin.flush()
    target.space.record("-p", target.pid, "--duration", "100ms")
    assert target.process.finish().stdout == "0\n"


def test_a_handler_from_before_attaching_returns_into_patched_code(target):
    target.ask("fault")
    before = target.belongings()["mappings"]
    recorder = target.space.start_record("-p", target.pid)
    # The program cannot answer from its handler, so it is watched from outside.
    wait_until(lambda: target.belongings()["mappings"] != before
               and process_status(target.pid)["State"].startswith("S"), "it runs again")
    assert target.ask("return") == 7
    interrupt(recorder)


def test_a_handler_from_before_letting_go_returns_into_restored_code(target):
    recorder = target.attach()
    target.ask("fault")
    interrupt(recorder)
    assert target.ask("return") == 7


def test_a_stopped_process_stays_stopped(target):
    def is_stopped():
        return process_status(target.pid)["State"].startswith("T")

    target.process.send_signal(signal.SIGSTOP)
    wait_until(is_stopped, "it has stopped")
    target.space.record("-p", target.pid, "--duration", "100ms")
    wait_until(is_stopped, "it has stopped again")
    target.process.send_signal(signal.SIGCONT)
    assert not target.is_patched()


def test_survives_100_rounds_under_load(target):
    target.ask("load 2")
    target.assert_load_goes_on()
    sizes = []
    for turn in range(100):
        target.space.record("-p", target.pid, "--duration", f"{1 + turn % 20}ms")
        assert not target.is_patched()
        sizes.append(len(target.belongings()["mappings"].splitlines()))
    target.assert_load_goes_on()
    # The load's own thread stacks come and go.
    assert min(sizes[-10:]) <= max(sizes[:10]) + 8
    target.process.finish()


def test_survives_fnprof_being_killed(target):
    target.ask("load 2")
    recorder = target.attach()
    target.assert_load_goes_on()
    recorder.end()
    # Enough new contexts to need more memory, and enough time for any clock that was left.
    assert target.ask("contexts 16") == 2**16
    for step in ("burn 200", "thread 5", "child 5"):
        target.ask(step)
    target.assert_load_goes_on()
    target.process.finish()


def test_survives_fnprof_being_killed_at_any_moment(unprivileged, steps):
    for _ in range(25):
        target = Target(unprivileged, steps)
        target.ask("load 2")
        recorder = target.attach()
        target.assert_load_goes_on()
        recorder.end()
        target.assert_load_goes_on()
        target.process.finish()


def test_can_attach_again_after_fnprof_was_killed(target):
    target.attach().end()
    target.ask("load 1")
    target.space.record("-p", target.pid, "--duration", "500ms")
    assert target.space.profile().calls("busy_jump;busy_leaf") > 0
    target.assert_load_goes_on()


def test_a_launched_program_does_not_outlive_a_killed_fnprof(space, steps):
    recorder = space.start_record("--", steps)
    pid = recorder.ask("pid")
    recorder.kill()
    wait_until(lambda: has_ended(pid), "the program has ended")


def test_a_process_that_is_traced_already_is_refused(target):
    recorder = target.attach()
    done = target.space.record("-p", target.pid, "-o", "second.fnprof", status=1)
    assert str(recorder.pid) in done.stderr
    target.ask("call 8")
    interrupt(recorder)
    assert target.space.profile().calls("leaf") == 8


def test_a_process_that_does_not_exist_is_refused(space):
    beyond_pid_max = 2**22 + 1
    done = space.record("-p", beyond_pid_max, status=1)
    assert str(beyond_pid_max) in done.stderr and "process" in done.stderr
    assert not list(space.folder.iterdir())


@pytest.mark.skipif(os.geteuid() != 0, reason="needs two users")
def test_another_users_process_is_refused_with_the_cure(space, unprivileged, steps):
    roots = Target(space, steps)
    done = unprivileged.record("-p", roots.pid, status=1)
    assert "user" in done.stderr and ("sudo" in done.stderr or "root" in done.stderr)
    assert not roots.is_patched()
