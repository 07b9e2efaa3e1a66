"""Filters, against a simulated program's whole stacks."""
import pytest
from profile_file import Profile, simple_profile
from simulation import (Simulation, arcs_of, by_path, column, fold, leaf, self_by, total_by,
                        with_paths)

FILTERS = {
    "--focus c": lambda event: "c" in event.stack,
    "--focus c --focus e": lambda event: {"c", "e"} & set(event.stack),
    "--ignore d": lambda event: "d" not in event.stack,
    "--focus b --ignore g": lambda event: "b" in event.stack and "g" not in event.stack,
    "--focus module:libx.so": lambda event: set("fgh") & set(event.stack),
    "--keep-arc main/b": lambda event: ("main", "b") in arcs_of(event),
    "--drop-arc ?/h": lambda event: not any((name, "h") in arcs_of(event) for name in "abcdefgh"),
    "--thread worker": lambda event: event.thread > 0,
    "--thread 11": lambda event: event.thread == 1,
    "--process server": lambda event: event.thread < 2,
    "--process 20 --focus a": lambda event: event.thread == 2 and "a" in event.stack,
}


@pytest.mark.parametrize("recursion", [0, 0.04, 0.12])
@pytest.mark.parametrize("options", FILTERS)
def test_figures_are_right_or_unknown(report, tmp_path, options, recursion):
    for seed in range(4):
        run = Simulation(seed, recursion)
        rows = report(run.save(tmp_path / "run"), *options.split())["functions"]
        samples = list(filter(FILTERS[options], run.samples))
        assert column(rows, "self") == self_by(samples, leaf)
        assert column(rows, "total") == total_by(samples, lambda event: event.stack)
        calls = self_by(filter(FILTERS[options], run.calls), leaf)
        known = {row["name"]: row["calls"] for row in rows if row["calls"] is not None}
        assert known == {name: calls.get(name, 0) for name in known}
        assert set(calls) <= {row["name"] for row in rows}
        if not recursion:
            assert column(rows, "calls") == calls


def test_a_count_in_doubt_is_a_lower_bound(fnprof, report, tmp_path):
    # The 9 calls from eval to add may have been made inside apply, which calls eval again.
    simple_profile(tmp_path / "profile.fnprof", calls={
        "main": 1, "main;eval": 1, "main;eval;apply": 2, "main;eval;apply;eval": 2,
        "main;eval;apply;add": 4, "main;eval;add": 9})
    done = fnprof("report", "--focus", "apply", env={"LC_ALL": "C"})
    assert ">=4  add" in done.stdout and "lower bounds" in done.stderr
    assert column(report("--focus", "apply")["functions"], "calls") == {"apply": 2, "eval": 2}


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("name", "bd")
def test_hide(report, tmp_path, seed, name):
    def without(event):
        return event._replace(stack=tuple(frame for frame in event.stack if frame != name))
    run = Simulation(seed, recursion=0.1 * (seed % 2))
    run.save(tmp_path / "profile.fnprof")
    samples = list(map(without, run.samples))
    calls = [without(call) for call in run.calls if leaf(call) != name]
    rows = report("--hide", name)["functions"]
    assert column(rows, "self") == self_by(samples, leaf)
    assert column(rows, "calls") == self_by(calls, leaf)
    contexts = column(with_paths(report("--hide", name, "--tree")["tree"]), "calls", by_path)
    if contexts or seed % 2 == 0:
        assert contexts == self_by(calls, lambda event: fold(event.stack))


def test_hiding_every_frame_keeps_the_cost(report, tmp_path):
    simple_profile(tmp_path / "profile.fnprof", {"main": 2, "main;f": 3}, weight=1)
    assert column(report("--hide", "main")["functions"], "self") == {"[hidden]": 2, "f": 3}


@pytest.mark.parametrize("text, start, end", [("5ms..0.02", 5, 20), ("..7ms", 0, 7),
                                              ("30000us..", 30, 10**6)])
def test_time_range(report, tmp_path, text, start, end):
    run = Simulation(0)
    rows = report(run.save(tmp_path / "run"), "--time", text)["functions"]
    assert column(rows, "self") == self_by(run.samples[start:end], leaf)
    assert {row["calls"] for row in rows} == {None}
    assert report("run", "--time", text, "--metric", "samples")["total"] == len(
        run.samples[start:end])


@pytest.mark.parametrize("options, message", [
    ("--focus parse_lien", "did you mean parse_line or parse_file?"),
    ("--callers PARSE_LINE", "did you mean parse_line"),
    ("--hide zzzzzz", "no function in the profile matches 'zzzzzz'\n"),
    ("--drop-arc main/parse_fil", "did you mean parse_file"),
    ("--keep-arc parse_line/main", "no call"),
    ("--keep-arc main", "CALLER/CALLEE"),
    ("--thread worker", "--by thread"),
    ("--time 1s..2s", "no timeline"),
    ("--time 2s..1s", "not a range"),
    ("--metric cycles", "time, samples, calls"),
    ("--sort size", "self, total"),
    ("--top many", "whole number"),
    ("--min 1,5", "percentage"),
    ("--tree --graph", "choose one"),
    ("--spread", "several"),
])
def test_mistakes(fnprof, tmp_path, options, message):
    simple_profile(tmp_path / "profile.fnprof", {"main;parse_file;parse_line": 1})
    done = fnprof("report", *options.split(), status=2)
    assert message in done.stderr and not done.stdout


PUSH = "void ns::Stack<std::pair<int, int> >::push<int>(int const&) const"


@pytest.mark.parametrize("pattern, name", [
    *((pattern, PUSH) for pattern in (PUSH, "push", "Stack::push", "ns::Stack::push", "*::pu?h",
                                      "_Zraw", "file:stack.h", "file:include/*")),
    ("::push", "push"), ("work", "work.isra.0"), ("work.isra.0", "work.isra.0"),
    ("f", "f(int) [clone .part.0]"), ("operator<", "A::operator<(A const&) const"),
    ("operator()", "main::{lambda(int)#1}::operator()(int) const"),
    ("g", "(anonymous namespace)::g()"), ("os.(*File).Read", "os.(*File).Read"),
])
def test_patterns(report, tmp_path, pattern, name):
    profile = Profile()
    for function in (profile.function(name, "/usr/include/stack.h", symbol="_Zraw"),
                     profile.function("Other::push()" if pattern == "::push" else "pusher")):
        profile.cost(profile.node([profile.location(function)]), "time", 1)
    rows = report(profile.save(tmp_path / "run"), "--focus", pattern)["functions"]
    assert [row["name"] for row in rows] == [name]


def test_an_arc_between_names_with_slashes(report, tmp_path):
    (tmp_path / "run").write_text("net/http.serve;io/fs.read 2\nmain;io/fs.read 1\n")
    assert report("run", "--keep-arc", "net/http.serve/io/fs.read")["total"] == 2


def test_every_command_takes_filters(fnprof, report, tmp_path):
    (tmp_path / "one").write_text("main;a 1\nmain;b 2\n")
    (tmp_path / "two").write_text("main;a 1\nmain;c 40\n")
    assert fnprof("export", "--to", "folded", "--ignore", "b", "one").stdout == "main;a 1\n"
    fnprof("merge", "-o", "sum", "--ignore", "b", "one", "two")
    assert report("sum")["total"] == 42
    assert "unchanged" in fnprof("diff", "--ignore", "b", "--ignore", "c", "one", "two").stdout
