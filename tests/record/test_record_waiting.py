"""Wall time by context."""
import pytest

MILLISECOND = 1e6


@pytest.fixture(params=["space", "unprivileged"])
def anyone(request):
    return request.getfixturevalue(request.param)


def test_sleep_has_wall_time_and_no_cpu_time(anyone, steps):
    profile = anyone.profile_of("--", steps, "nap", 600, "burn", 200)
    # A busy machine makes both longer, never shorter.
    assert profile.total("wall", "nap") > 450 * MILLISECOND
    assert profile.total("wall", "burn") > 150 * MILLISECOND
    assert {stack[:2] for stack in profile.stacks("wall") if "nap" in stack} == {("main", "nap")}
    assert profile.share("nap") < 10
    report = anyone.run(anyone.fnprof, "report", "--metric", "wall").stdout
    assert " nap" in report


def test_waiting_for_a_lock_shows(anyone, steps):
    profile = anyone.profile_of("--", steps, "hold", 500)
    assert profile.total("wall", "wait_for_lock") > 300 * MILLISECOND
    assert profile.share("wait_for_lock") < 10


def test_many_short_waits_add_up(anyone, steps):
    profile = anyone.profile_of("--", steps, *["nap", 2, "burn", 1] * 300)
    assert profile.total("wall", "nap") > 350 * MILLISECOND


def test_waiting_without_counting(space, steps):
    profile = space.profile_of("--no-count", "--", steps, "nap", 400)
    assert profile.total("wall", "nap") > 250 * MILLISECOND


def test_wall_time_covers_cpu_time(space, steps):
    profile = space.profile_of("--", steps, "burn", 300)
    assert profile.total("wall") >= 0.95 * profile.total("time") > 0


def test_sleeping_threads_are_not_woken(anyone, steps):
    # One for the sleep, and room for a sample that fell just before it.
    assert int(anyone.record("--rate", 1000, "--", steps, "wakings", 500).stdout) <= 3
