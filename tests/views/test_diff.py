"""Comparing profiles, the noise test and the gate."""
import json
import random
from collections import Counter

import pytest
from profile_file import Profile, simple_profile
from simulation import Simulation, fold, leaf, self_by


@pytest.fixture
def diff(fnprof):
    return lambda *args: json.loads(fnprof("diff", "--format", "json", *args).stdout)


def test_figures_by_function_and_context(diff, tmp_path):
    runs = {"old": Simulation(1), "new": Simulation(2)}
    paths = [run.save(tmp_path / side) for side, run in runs.items()]
    rows = diff(*paths)["functions"]
    for side, run in runs.items():
        assert {row["name"]: row[f"{side}_self"] for row in rows} == self_by(run.samples, leaf)
    old, new = (self_by(run.calls, lambda e: ";".join(fold(e.stack))) for run in runs.values())
    contexts = diff("--contexts", "--sort", "calls", *paths)["contexts"]
    assert {row["path"]: (row["old_calls"], row["new_calls"]) for row in contexts} == {
        path: (old.get(path, 0), new.get(path, 0)) for path in {*old, *new}
        if old.get(path) != new.get(path)}
    sizes = [abs(row["new_calls"] - row["old_calls"]) for row in contexts]
    assert sizes == sorted(sizes, reverse=True)


def test_functions_match_across_rebuilds(diff, tmp_path):
    builds = {"old": [("work.isra.0", "/a/work.c", 5), ("init", "/a/x.c", 1), ("init", "/a/y.c", 2),
                      ("moved", "/a/x.c", 3), ("gone", "/a/x.c", 4)],
              "new": [("init", "/b/y.c", 20), ("init", "/b/x.c", 1), ("moved", "/b/z.c", 3),
                      ("work.constprop.3", "/b/work.c", 5)]}
    for side, functions in builds.items():
        profile = Profile()
        for address, (name, file, calls) in enumerate(functions):
            function = profile.function(name, file, module=f"/bin/{side}", address=address)
            profile.cost(profile.node([profile.location(function)]), "calls", calls)
        profile.save(tmp_path / side)
    rows = diff("old", "new")["functions"]
    assert sorted((row["name"], row["old_calls"], row["new_calls"]) for row in rows) == [
        ("gone", 4, 0), ("init", 1, 1), ("init", 2, 20), ("moved", 3, 3), ("work", 5, 5)]


def sampled(path, seed, milliseconds, weight=1):
    """Samples functions that take the given times, once every `weight` milliseconds."""
    names = random.Random(seed).choices(list(milliseconds), list(milliseconds.values()),
                                        k=sum(milliseconds.values()) // weight)
    return simple_profile(path, Counter(names), weight=weight * 1_000_000)


@pytest.mark.parametrize("weight", [1, 4])
def test_noise_is_rarely_called_a_change_and_a_change_is_found(diff, tmp_path, weight):
    times = {f"main;f{i}": 4000 // (i + 1) for i in range(50)}
    false_alarms = 0
    for seed in range(10):
        old = sampled(tmp_path / "old", seed, times)
        new = sampled(tmp_path / "new", seed + 100, {**times, "main;f3": 1500}, weight)
        first, *rest = diff(old, new)["functions"]
        changed = {row["name"] for row in (first, *rest) if row["self_changed"]}
        assert "f3" in changed and first["self_changed"]
        false_alarms += len(changed) - 1
    # Three standard deviations let through 0.3% of the 500 unchanged functions.
    assert false_alarms <= 4


def test_noise_follows_the_number_of_samples_not_the_time(diff, tmp_path):
    def changed(scale):
        for side, count in (("old", 10), ("new", 15)):
            simple_profile(tmp_path / side, {"f": count * scale, "g": 20 * scale},
                           weight=10**9 // scale)
        return diff("old", "new")["functions"][0]["self_changed"]
    assert (changed(1), changed(100)) == (False, True)


def test_the_spread_of_merged_runs_is_noise_too(fnprof, diff, tmp_path):
    for count in (1000, 1200, 1300, 1400):
        simple_profile(tmp_path / str(count), {"main": count})
    fnprof("merge", "-o", "old", "1000", "1400", "1200")
    result = diff("old", "1300")
    assert (result["old_total"], result["total_changed"]) == (1200e6, False)
    assert diff("1200", "1300")["total_changed"]


@pytest.mark.parametrize("limits, status", [
    ("calls=2%", 0), ("calls=1.9%", 1), ("calls=0", 1), ("calls@small=50%", 1),
    ("calls@big=0%", 0), ("calls@*=100%", 0), ("calls@*=99%", 1), ("time=10%", 1), ("time=25%", 0),
    ("time@big=10%", 1), ("time@small=10%", 0), ("calls=5% time=10%", 1),
    ("calls", 2), ("calls=many", 2), ("cycles=1%", 2), ("calls@absent=1%", 2),
])
def test_gate(fnprof, tmp_path, limits, status):
    simple_profile(tmp_path / "old", {"big": 1000, "small": 2}, {"big": 980, "small": 20})
    simple_profile(tmp_path / "new", {"big": 1200, "small": 5}, {"big": 980, "small": 40})
    options = [f"--fail-above={limit}" for limit in limits.split()]
    done = fnprof("diff", *options, "old", "new", status=status)
    assert ("FAILED" in done.stderr) == (status == 1)
    if status < 2:
        fnprof("diff", *options, "new", "old", status=0)


def test_a_gate_on_calls_that_nobody_counted_does_not_pass(fnprof, tmp_path):
    simple_profile(tmp_path / "old", {"main": 1}, {"main": 1})
    profile = Profile()
    node = profile.node([profile.location(profile.function("main", counted=False))])
    profile.cost(node, "time", 1)
    profile.metric("calls")
    profile.save(tmp_path / "new")
    assert "counted" in fnprof("diff", "--fail-above", "calls=2%", "old", "new", status=2).stderr


@pytest.mark.parametrize("module, others, expected", [
    ("/app", {}, 0),
    ("/build/libown.so", {}, 0),
    ("/build/libown.so", {"/elsewhere/libown.so": False}, None),
    ("/usr/lib/libm.so", {}, None),
    ("/usr/lib/libm.so", {"/usr/lib/libc.so": True}, 0),
    ("/usr/lib/libm.so", {"/usr/lib/libc.so": True, "/usr/lib/libm.so": False}, None),
])
def test_an_absent_function_had_no_calls_only_if_its_module_was_counted(diff, tmp_path, module,
                                                                        others, expected):
    sides = {"old": [("other", path, counted) for path, counted in others.items()],
             "new": [("f", module, True)]}
    for side, functions in sides.items():
        profile = Profile()
        for name, path, counted in [("main", "/app", True), *functions]:
            function = profile.function(name, module=path, counted=counted)
            node = profile.node([profile.location(function)])
            profile.cost(node, "time", 1)
            profile.cost(node, "calls", 5 * counted)
        profile.save(tmp_path / side)
    (row,) = [row for row in diff("old", "new")["functions"] if row["name"] == "f"]
    assert (row["old_calls"], row["new_calls"]) == (expected, 5)


def test_text_lists_real_changes_only(fnprof, tmp_path):
    simple_profile(tmp_path / "old", {"main;slow": 100, "main;same": 100}, {"main;slow": 1000})
    simple_profile(tmp_path / "new", {"main;slow": 300, "main;same": 104}, {"main;slow": 3000})
    text = " ".join(fnprof("diff", "old", "new").stdout.split())
    assert "+200 ms +200.0% 100 ms 300 ms" in text and "+2,000 +200.0% 1,000 3,000 slow" in text
    assert "same" not in text
    assert "same" in fnprof("diff", "--all", "old", "new").stdout
