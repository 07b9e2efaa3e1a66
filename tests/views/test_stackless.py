"""Views and filters of profiles that have only arcs."""
import pytest
from profile_file import Profile
from simulation import by_path, column, with_paths

# main calls a and b, which share `leaf` 3 to 1. Only b calls `rec`, which calls itself.
SELF = {"main": 10, "a": 20, "b": 30, "leaf": 400, "rec": 50}
ARCS = {("main", "a"): (1, 320), ("main", "b"): (2, 180), ("a", "leaf"): (7, 300),
        ("b", "leaf"): (9, 100), ("b", "rec"): (4, 50), ("rec", "rec"): (40, 0)}


def save(path, own, arcs):
    profile = Profile(stackless=True)
    for name, value in own.items():
        profile.cost(profile.path(name), "time", value)
    for (caller, callee), values in arcs.items():
        for metric, value in zip(("calls", "time"), values):
            profile.add("arcs", profile.location(profile.function(caller), 1),
                        profile.function(callee), profile.metric(metric), None, value)
    return profile.save(path)


@pytest.fixture(autouse=True)
def default_profile(tmp_path):
    save(tmp_path / "profile.fnprof", SELF, ARCS)


def test_flat_and_graph(report):
    result = report("--graph")
    assert column(result["functions"], "self") == SELF
    assert column(result["functions"], "total") == {**SELF, "main": 510, "a": 320, "b": 180}
    assert column(result["functions"], "calls") == {"a": 1, "b": 2, "leaf": 16, "rec": 44}
    assert {(arc["caller"], arc["callee"]): (arc["calls"], arc["total"])
            for arc in result["arcs"]} == ARCS
    assert [arc["callee"] for arc in result["arcs"] if arc["recursive"]] == ["rec"]


def test_the_tree_is_estimated(report):
    rows = with_paths(report("--tree")["tree"])
    assert column(rows, "self", by_path) == {
        ("main",): 10, ("main", "a"): 20, ("main", "a", "leaf"): 300, ("main", "b"): 30,
        ("main", "b", "leaf"): 100, ("main", "b", "rec"): 50}
    assert all(row["estimated"] and row["calls"] is None for row in rows)


def test_the_inverted_tree_has_exact_calls_by_caller(report):
    calls = column(with_paths(report("--inverted")["tree"]), "calls", by_path)
    assert (calls["leaf", ], calls["leaf", "a"], calls["leaf", "b"]) == (16, 7, 9)


@pytest.mark.parametrize("options, own, calls", [
    ("--focus b", {"b": 30, "leaf": 100, "rec": 50}, {"b": 2, "leaf": 9, "rec": 44}),
    ("--ignore b", {"main": 10, "a": 20, "leaf": 300}, {"a": 1, "leaf": 7}),
    ("--keep-arc a/leaf", {"leaf": 300}, {"leaf": 7}),
    ("--drop-arc a/leaf", {**SELF, "leaf": 100}, {"a": 1, "b": 2, "leaf": 9, "rec": 44}),
    ("--hide leaf", {"main": 10, "a": 320, "b": 130, "rec": 50}, {"a": 1, "b": 2, "rec": 44}),
])
def test_filters(report, options, own, calls):
    rows = report(*options.split())["functions"]
    assert column(rows, "self") == own
    assert column(rows, "calls") == calls
    assert column(rows, "total")["main"] == sum(own.values())


def test_calls_below_a_shared_function_cannot_be_split(fnprof, report, tmp_path):
    run = save(tmp_path / "run", {**SELF, "leaf": 360, "end": 40},
               {**ARCS, ("leaf", "end"): (5, 40)})
    end = next(row for row in report(run, "--focus", "a")["functions"] if row["name"] == "end")
    assert (end["self"], end["calls"]) == (30, None)
    assert "(estimated)" in fnprof("report", run, "--focus", "a").stdout


def test_a_cycle_costs_no_more_than_its_members_and_callees(report, tmp_path):
    # Arcs that count nested calls again, as some producers write them.
    run = save(tmp_path / "run", {"main": 1, "p": 10, "q": 20},
               {("main", "p"): (1, 30), ("p", "q"): (5, 90), ("q", "p"): (4, 70)})
    rows = report(run)["functions"]
    assert column(rows, "total") == {"main": 31, "p": 30, "q": 30}
    assert set(column(rows, "estimated")) == {"p", "q"}
    assert sum(row["self"] for row in report(run, "--tree")["tree"]) == 31


def test_a_ladder_with_countless_paths_keeps_each_self_cost(report, tmp_path):
    names = [(f"l{step}", f"r{step}") for step in range(40)]
    own = {name: 1009 for pair in names for name in pair}
    arcs = {(caller, callee): (1, 5) for above, below in zip(names, names[1:])
            for caller in above for callee in below}
    run = save(tmp_path / "run", own, arcs)
    roots = [row for row in report(run, "--inverted", "--min", 1)["tree"] if not row["depth"]]
    assert column(roots, "self") == own


def test_merge_and_diff(fnprof, report, tmp_path):
    more = save(tmp_path / "more", SELF, {**ARCS, ("a", "leaf"): (70, 300)})
    assert column(report("profile.fnprof", more)["functions"], "calls")["leaf"] == 95
    fnprof("diff", "--fail-above", "calls=2%", "profile.fnprof", more, status=1)
    assert "stacks" in fnprof("diff", "--contexts", more, more, status=2).stderr
