"""Sums of profiles, and the spread between them."""
import pytest
from profile_file import Profile, simple_profile
from simulation import Simulation, by_path, column, fold, leaf, self_by, total_by, with_paths


@pytest.fixture
def runs(tmp_path):
    simulations = [Simulation(seed) for seed in range(4)]
    for at, simulation in enumerate(simulations):
        simulation.save(tmp_path / str(at))
    return simulations


def test_sum(fnprof, report, runs):
    fnprof("merge", "-o", "sum", *"0123")
    assert report("sum") == report(*"0123")
    samples = [sample for run in runs for sample in run.samples]
    assert column(report("sum")["functions"], "total") == total_by(samples, lambda e: e.stack)
    assert column(with_paths(report("sum", "--tree")["tree"]), "calls", by_path) == self_by(
        [call for run in runs for call in run.calls], lambda event: fold(event.stack))


def test_spread_survives_merging_in_stages(fnprof, report, runs):
    fnprof("merge", "-o", "left", *"01")
    fnprof("merge", "-o", "all", "left", *"23")
    whole, *rows = report("--spread", "all")["functions"]
    assert [whole, *rows] == report("--spread", *"0123")["functions"]
    figures = {"self": [self_by(run.samples, leaf) for run in runs],
               "total": [total_by(run.samples, lambda event: event.stack) for run in runs],
               "calls": [self_by(run.calls, leaf) for run in runs]}
    for row in rows:
        for name, by_run in figures.items():
            values = [run.get(row["name"], 0) for run in by_run]
            expected = [min(values), sum(values) / 4, max(values)]
            if (name, row["name"]) == ("calls", "h"):
                expected = [None] * 3
            assert [row[f"{name}_{end}"] for end in ("least", "mean", "most")] == expected
    assert whole["self_most"] == max(sum(run.values()) for run in figures["self"])


def test_a_function_missing_from_a_run_costs_nothing_there(report, tmp_path):
    (tmp_path / "one").write_text("main;rare 6\n")
    (tmp_path / "two").write_text("main 1\n")
    row = report("--spread", "one", "two")["functions"][1]
    assert [row[key] for key in ("name", "self_least", "self_mean", "self_most")] == [
        "rare", 0, 3, 6]


def test_a_filter_makes_a_saved_spread_untrue(fnprof, report, runs):
    fnprof("merge", "-o", "sum", *"01")
    assert "filter" in fnprof("report", "--spread", "--ignore", "a", "sum", status=2).stderr
    whole = report("--spread", "--ignore", "a", *"01")["functions"][0]
    assert whole["self_least"] == min(
        sum(sample.value for sample in run.samples if "a" not in sample.stack) for run in runs[:2])


def one_cost(path, metric, unit, value=1, **options):
    profile = Profile(**options)
    profile.add("costs", profile.path("main"), profile.metric(metric, unit), None, None, value)
    return profile.save(path)


@pytest.mark.parametrize("metric, unit, options, message", [
    ("cycles", "count", {}, "measure 'time'"),
    ("time", "ticks", {}, "'ticks'"),
    ("time", "ns", {"stackless": True}, "only arcs"),
    ("time", "ns", {"value": 5 * 10**18}, "9e18"),
])
def test_what_cannot_be_added_is_refused(fnprof, tmp_path, metric, unit, options, message):
    one_cost(tmp_path / "first", "time", "ns", 5 * 10**18)
    one_cost(tmp_path / "second", metric, unit, **options)
    (tmp_path / "sum").write_text("earlier")
    error = fnprof("merge", "-o", "sum", "first", "second", status=1).stderr
    assert "second: cannot be added" in error and message in error
    assert (tmp_path / "sum").read_text() == "earlier"


def test_calls_that_one_run_did_not_count_are_unknown(report, tmp_path):
    simple_profile(tmp_path / "counted", {"main;f": 1}, {"main;f": 5})
    sampled = Profile()
    node = sampled.node([sampled.location(sampled.function("main", counted=False))])
    sampled.cost(node, "time", 1)
    sampled.cost(node, "samples", 1)
    rows = report("counted", sampled.save(tmp_path / "sampled"))["functions"]
    assert [row["calls"] for row in rows] == [None, None]


def test_hosts_sum_by_build_id_and_thread_name(fnprof, report, tmp_path):
    for host in range(3):
        profile = Profile()
        module = profile.add("modules", f"/host{host}/server", "abcd")
        function = profile.add("functions", "main", "main", "", 0x1000, module, 0, 0, 0, "")
        thread = profile.add("threads", "worker", "server", 100 + host, 200 + host)
        profile.cost(profile.node([profile.location(function)]), "time", 5, thread)
        profile.save(tmp_path / str(host))
    assert column(report(*"012")["functions"], "self") == {"main": 15}
    assert [(row["name"], row["tid"], row["self"])
            for row in report("--by", "thread", *"012")["threads"]] == [("worker", None, 15)]
    assert report("--thread", 201, *"012")["total"] == 5


def test_the_spread_of_calls_that_were_not_counted_is_not_a_blank(fnprof, runs):
    lines = fnprof("report", "--spread", *"0123").stdout.splitlines()
    assert [line.split().count("?") for line in lines if "h" in line.split()] == [3]
    assert "? not counted" in lines[-1]
