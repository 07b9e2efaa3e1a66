"""Options that choose what is counted, how often it is sampled and how much memory that takes."""
import json

import pytest

MILLISECOND = 1e6


def test_system_libraries_are_sampled_but_not_counted(space, steps):
    profile = space.profile_of("--", steps, "measure", 30_000_000)
    in_libc = [row for row in profile.functions if "libc.so" in (row["module"] or "")]
    assert any(row["self"] for row in in_libc)
    assert {row["calls"] for row in in_libc} == {None}
    assert profile.share("measure") > 80


@pytest.mark.parametrize("module", ["libc", "libc.so.6"])
def test_count_in_adds_libc(unprivileged, steps, module):
    profile = unprivileged.profile_of("--count-in", module, "--", steps, "measure", 1000,
                                      "thread", 5, "child", 7, "hold", 10)
    under_measure = [n for stack, n in profile.stacks("calls").items()
                     if stack[-2:-1] == ("measure",)]
    assert 1000 in under_measure
    assert profile.calls("leaf") == 12
    assert len(profile.counted_in("libc.so")) > 20


def test_a_choice_that_matches_nothing_is_pointed_out(space, steps):
    for option in ("--count-in", "--only", "--skip"):
        done = space.record(option, "no_such_thing", "--", steps, "call", 1, status=None)
        assert "no_such_thing" in done.stderr.replace(" ".join(done.args), ""), option


def test_only(space, steps):
    profile = space.profile_of("--only", "lea*", "--only", "other", "--", steps, "call", 10,
                               "other", 20, "burn", 100)
    assert (profile.calls("main;call;leaf"), profile.calls("main;other;leaf")) == (10, 20)
    assert {row["name"] for row in profile.functions if row["calls"]} == {"leaf", "other"}
    assert profile.function("burn")["calls"] is None
    assert profile.share("burn") > 50


def test_skip(space, steps):
    profile = space.profile_of("--skip", "call", "--skip", "bu?n", "--", steps, "call", 10,
                               "other", 20, "burn", 100)
    assert (profile.calls("main;call;leaf"), profile.calls("main;other;leaf")) == (10, 20)
    assert profile.function("call")["calls"] is profile.function("burn")["calls"] is None
    assert profile.function("other")["calls"] == 1


def test_no_count_samples_and_patches_nothing(space, steps):
    plain = space.run(steps, "code", 0).stdout.split()
    done = space.record("--no-count", "--", steps, "code", 0, "burn", 300)
    assert done.stdout.split()[0] == plain[0]
    profile = space.profile()
    assert {row["calls"] for row in profile.functions} == {None}
    assert profile.share("burn") > 80 and profile.share("main") > 90


def test_rate(space, steps):
    # Both rates are within reach of a kernel that ticks 100 times a second.
    for rate in (25, 100):
        profile = space.profile_of("--rate", rate, "--", steps, "burn", 600)
        assert profile.total("samples", "burn") == pytest.approx(0.6 * rate, rel=0.4)
        assert profile.total("time", "burn") == pytest.approx(600 * MILLISECOND, rel=0.25)


@pytest.mark.parametrize("user", ["space", "unprivileged"])
@pytest.mark.parametrize("options", [[], ["--rate", 5000]], ids=["default", "fast"])
def test_time_is_cpu_time_at_any_rate(request, steps, user, options):
    space = request.getfixturevalue(user)
    profile = space.profile_of(*options, "--", steps, "burn", 500, "nap", 300)
    assert json.loads(profile.report.stdout)["unit"] == "ns"
    assert profile.total("samples") >= 40
    assert profile.function("burn")["total"] == pytest.approx(500 * MILLISECOND, rel=0.25)
    assert profile.share("nap") < 5


def test_contexts_start_at_main_and_at_the_threads_routine(space, steps):
    stacks = space.profile_of("--", steps, "call", 3, "thread", 4, "burn", 100).stacks
    assert {stack: n for stack, n in stacks("calls").items() if stack[-1] == "leaf"} == {
        ("main", "call", "leaf"): 3, ("in_thread", "leaf"): 4}
    assert {stack[:2] for stack in stacks("time") if "burn" in stack} == {("main", "burn")}


def test_many_contexts_are_all_kept(space, steps):
    stacks = space.profile_of("--", steps, "contexts", 14).stacks("calls")
    assert [n for stack, n in stacks.items() if stack[-1] == "leaf"] == [1] * 2**14


def test_past_the_memory_limit_contexts_merge_and_totals_stay_exact(space, steps):
    profile = space.profile_of("--memory-limit", "4M", "--", steps, "contexts", 18, "thread", 9)
    assert profile.function("leaf")["calls"] == 2**18 + 9
    for level in range(18):
        assert profile.function(f"left_{level}")["calls"] == 2**level
    assert any("[other contexts]" in stack for stack in profile.stacks("calls"))
    assert len(profile.stacks("calls")) < 2**18
    assert "--memory-limit" in profile.notes


def test_the_file_follows_contexts_and_not_calls(space, steps):
    sizes = []
    for calls in (1000, 50_000_000):
        assert space.profile_of("--", steps, "call", calls).calls("leaf") == calls
        sizes.append((space / "profile.fnprof").stat().st_size)
    assert sizes[1] < sizes[0] + 20_000


@pytest.mark.slow
def test_counts_pass_32_bits(space, steps):
    calls = 2**32 + 5
    assert space.profile_of("--", steps, "call", calls, timeout=300).calls("leaf") == calls
