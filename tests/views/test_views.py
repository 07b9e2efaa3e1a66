"""Each view, against sums taken from a simulated program's whole stacks."""
import csv
import io

import pytest
from profile_file import Profile, simple_profile
from simulation import (THREADS, UNCOUNTED, Simulation, arcs_of, by_path, column, file_of, fold,
                        leaf, module_of, self_by, sums, total_by, with_paths)


@pytest.fixture(params=range(5))
def run(request, tmp_path):
    simulation = Simulation(request.param)
    simulation.save(tmp_path / "profile.fnprof")
    return simulation


def test_flat(run, report):
    result = report()
    assert list(result) == ["unit", "total", "functions"]
    assert (result["unit"], result["total"]) == ("ns", sum(s.value for s in run.samples))
    rows = result["functions"]
    assert column(rows, "self") == self_by(run.samples, leaf)
    assert column(rows, "total") == total_by(run.samples, lambda event: event.stack)
    assert column(rows, "calls") == self_by(run.calls, leaf)
    assert [row["name"] for row in rows if row["calls"] is None] == [UNCOUNTED]
    row = next(row for row in rows if row["name"] == "a")
    assert list(row) == ["name", "symbol", "module", "file", "line", "calls", "self", "total"]
    assert list(row.values())[:5] == ["a", "a", "/bin/server", "/src/1.c", 10]


def test_metric(run, report):
    assert column(report("--metric", "samples")["functions"], "self") == sums(
        (leaf(sample), 1) for sample in run.samples)
    calls = report("--metric", "calls")
    assert (calls["unit"], calls["total"]) == ("count", len(run.calls))
    assert column(calls["functions"], "self") == self_by(run.calls, leaf)


@pytest.mark.parametrize("key", ["self", "total", "calls"])
def test_sort_top_and_min(run, report, key):
    rows = report("--sort", key)["functions"]
    values = [row[key] or 0 for row in rows]
    assert values == sorted(values, reverse=True)
    assert report("--sort", key, "--top", 3)["functions"] == rows[:3]
    whole = len(run.calls) if key == "calls" else sum(sample.value for sample in run.samples)
    assert report("--sort", key, "--min", "10%")["functions"] == [
        row for row in rows if 10 * (row[key] or 0) >= whole]


def test_tree(run, report):
    def home(event):
        return fold((*event.stack, None))[:-1]

    def entered(event):
        return [fold(event.stack[:end + 1]) for end in range(len(event.stack))]
    rows = with_paths(report("--tree")["tree"])
    assert column(rows, "calls", by_path) == self_by(run.calls, lambda event: fold(event.stack))
    assert column(rows, "self", by_path) == self_by(run.samples, home)
    assert column(rows, "total", by_path) == total_by(run.samples, entered)
    for row in rows:
        assert row["recursive"] == (row["name"] in row["path"][:-1])
        assert row["depth"] == len(row["path"]) - 1

    assert column(with_paths(report("--tree", "--metric", "calls")["tree"]), "total", by_path) == (
        total_by(run.calls, lambda e: [fold(e.stack)[:end + 1] for end in range(len(e.stack))]))

    top = with_paths(report("--tree", "--top", 7)["tree"])
    assert sorted(row["total"] for row in top) == sorted(row["total"] for row in rows)[-7:]


def test_a_context_with_many_children(report, tmp_path):
    stacks = {f"main;{back}f{i}": i + 1 for i in range(40) for back in ("", "main;")}
    rows = report("--tree", simple_profile(tmp_path / "run", stacks, weight=1))["tree"]
    assert {row["name"]: row["self"] for row in rows} == {
        "main": 0, **{f"f{i}": 2 * i + 2 for i in range(40)}}


def test_inverted_tree(run, report):
    def branches(event):
        path, at = (), len(event.stack) - 1
        while at >= 0:
            name = event.stack[at]
            at = (event.stack.index(name) if name in path else at) - 1
            path += (name,)
            yield path
    rows = with_paths(report("--inverted", "--min", 0)["tree"])
    assert column(rows, "self", by_path) == total_by(run.samples, branches)
    calls = total_by(run.calls, branches)
    for row in rows:
        if row["calls"] is not None:
            assert row["calls"] == calls.get(row["path"], 0)
        else:
            assert row["depth"] > 1 or row["path"][0] == UNCOUNTED

    whole = sum(sample.value for sample in run.samples)
    assert column(with_paths(report("--inverted", "--min", 2)["tree"]), "self", by_path) == {
        row["path"]: row["self"] for row in rows if 50 * row["self"] >= whole}


def test_graph(run, report):
    def pair(row):
        return row["caller"], row["callee"]
    arcs = report("--graph")["arcs"]
    assert column(arcs, "calls", pair) == self_by(run.calls, lambda event: arcs_of(event)[-1])
    assert column(arcs, "self", pair) == self_by(run.samples, lambda event: arcs_of(event)[-1])
    assert column(arcs, "total", pair) == total_by(run.samples, arcs_of)
    recursive = {arc for event in run.samples for at, arc in enumerate(arcs_of(event))
                 if arc[1] in event.stack[:at]}
    assert recursive <= set(column(arcs, "recursive", pair)) <= recursive | {
        arcs_of(call)[-1] for call in run.calls if leaf(call) in call.stack[:-1]}
    assert report("--callers", "c")["arcs"] == [arc for arc in arcs if "c" in pair(arc)]


def test_lines_and_call_sites(run, report):
    def place(row):
        return row["function"], row["line"]
    rows = report("--lines")["lines"]
    assert column(rows, "self", place) == self_by(run.samples, lambda e: (leaf(e), e.lines[-1]))
    assert column(rows, "total", place) == total_by(run.samples, lambda e: zip(e.stack, e.lines))
    nested = [call for call in run.calls if call.lines]
    assert column(rows, "calls", place) == self_by(nested, lambda e: (e.stack[-2], e.lines[-1]))

    sites = [arc for arc in report("--graph", "--lines")["arcs"] if arc["caller"]]
    assert column(sites, "calls", lambda arc: (arc["site_line"], arc["callee"])) == self_by(
        nested, lambda event: (event.lines[-1], leaf(event)))


@pytest.mark.parametrize("by, group", [("module", module_of), ("file", file_of)])
def test_by_module_and_file(run, report, by, group):
    rows = report("--by", by)[by + "s"]
    assert column(rows, "self") == self_by(run.samples, lambda event: group(leaf(event)))
    assert column(rows, "total") == total_by(run.samples, lambda event: map(group, event.stack))
    assert column(rows, "calls") == self_by(run.calls, lambda event: group(leaf(event)))


@pytest.mark.parametrize("by, key, field, at", [("thread", "threads", "tid", 3),
                                                ("process", "processes", "pid", 2)])
def test_by_thread_and_process(run, report, by, key, field, at):
    rows = report("--by", by)[key]
    for name, events in (("self", run.samples), ("calls", run.calls)):
        assert column(rows, name, lambda row: row[field]) == self_by(
            events, lambda event: THREADS[event.thread][at])


@pytest.mark.parametrize("view", ["", "--tree", "--inverted", "--graph", "--callers a", "--lines",
                                  "--annotate a", "--by module", "--by file", "--by thread",
                                  "--by process", "--by category",
                                  "--spread profile.fnprof profile.fnprof"])
def test_every_view_in_every_format(fnprof, report, tmp_path, view):
    def as_text(value):
        return "" if value is None else str(value).lower() if type(value) is bool else str(value)
    Simulation(1).save(tmp_path / "profile.fnprof")
    rows = list(report(*view.split()).values())[-1]
    table = fnprof("report", "--format", "csv", *view.split()).stdout
    assert rows and list(csv.DictReader(io.StringIO(table))) == [
        {key: as_text(value) for key, value in row.items()} for row in rows]
    for width in (60, 80, 160):
        lines = fnprof("report", "--width", width, *view.split()).stdout.splitlines()
        assert "sampled" in lines[1] and len(lines) > 4
        assert max(map(len, lines)) <= width


def test_categories_go_to_the_innermost_frame(report, tmp_path):
    samples = {"main": 1, "main;parse_a": 2, "main;parse_a;helper": 4, "main;parse_a;malloc": 8,
               "main;malloc;_int_malloc;helper": 16, "main;Reader::read(int)": 32, "main;write": 64,
               "main;operator new(unsigned long)": 128, "main;draw line": 256}
    simple_profile(tmp_path / "profile.fnprof", samples, weight=1)
    (tmp_path / "rules").write_bytes(
        b"\xef\xbb\xbf# Ours\r\n\r\nparse parse_*\r\noutput: write, 'draw line'\r\nidle = none\r\n")

    def shares(*args):
        return {row["name"]: row["self"] for row in report(*args)["categories"]}
    assert shares("--by", "category") == {"alloc": 152, "io": 64, "other": 295}
    assert shares("--categories", "rules") == {
        "parse": 6, "output": 320, "idle": 0, "alloc": 152, "other": 33}
    assert shares("--categories", "rules", "--no-builtin-categories") == {
        "parse": 14, "output": 320, "idle": 0, "other": 177}


@pytest.mark.parametrize("text, message", [(b"io read\nalone\n", "line 2"),
                                           (b"io 'read\n", "quote"), (b"", "no rules"),
                                           ("io read".encode("utf-16"), "UTF-8")])
def test_bad_rules(fnprof, tmp_path, text, message):
    simple_profile(tmp_path / "profile.fnprof", {"main": 1})
    (tmp_path / "rules").write_bytes(text)
    assert message in fnprof("report", "--categories", "rules", status=1).stderr


def test_annotate_finds_moved_source(fnprof, report, tmp_path):
    profile = Profile()
    work = profile.function("work", "/build/src/work.c", 2)
    profile.cost(profile.node([profile.location(work, 4)]), "time", 7000)
    profile.save(tmp_path / "profile.fnprof")
    (tmp_path / "new place/src").mkdir(parents=True)
    (tmp_path / "new place/src/work.c").write_bytes(
        b"int n;\r\nvoid work(void)\r\n{\r\n\tn++;\r\n}\r\nint other;\r\n")

    args = ("--annotate", "work", "--path-map", "/bui=nowhere", "--path-map", "/build=new place")
    assert [(row["line"], row["self"], row["text"]) for row in report(*args)["lines"]] == [
        (2, 0, "void work(void)"), (3, 0, "{"), (4, 7000, "\tn++;"), (5, 0, "}")]
    assert "4          n++;" in fnprof("report", *args).stdout

    missing = fnprof("report", "--annotate", "work")
    assert "--path-map" in missing.stderr and "100.0%" in missing.stdout


def test_annotate_says_why_it_has_no_lines(fnprof, tmp_path):
    profile = Profile()
    profile.cost(profile.path("main"), "time", 7000)
    profile.cost(profile.path("main;brief"), "calls", 3)
    profile.save(tmp_path / "profile.fnprof")
    assert "no cost of its own" in fnprof("report", "--annotate", "brief").stdout


def test_markers_and_variables(fnprof, report, tmp_path):
    profile = Profile()
    profile.add("samples", 0, 1, profile.path("main"), profile.metric("time"), None)
    profile.add("markers", 2_500_000_000, "saved")
    profile.add("markers", 1000, "opened")
    profile.add("readings", 7, "cache", "12 MB")
    profile.save(tmp_path / "profile.fnprof")
    assert fnprof("report", "--markers").stdout.endswith("0.000s  opened\n2.500s  saved\n")
    assert report("--markers", "--time", "1s..")["markers"] == [
        {"time": 2_500_000_000, "text": "saved"}]
    assert report("--variables")["variables"] == [{"time": 7, "name": "cache", "value": "12 MB"}]


def test_inlines(fnprof, report, tmp_path):
    profile = Profile()
    main, callee = profile.function("main"), profile.function("callee")
    inner = profile.location(profile.function("inner", counted=False), 5, profile.location(main, 9))
    profile.cost(profile.node([inner]), "time", 3)
    profile.cost(profile.node([inner, profile.location(callee, 1)]), "time", 4)
    profile.cost(profile.path("main;callee"), "calls", 6, site=inner)
    profile.save(tmp_path / "profile.fnprof")

    assert column(report()["functions"], "self") == {"main": 3, "callee": 4}
    rows = report("--inlines")["functions"]
    assert column(rows, "total") == {"main": 7, "inner": 7, "callee": 4}
    assert column(rows, "inlined") == {"inner": True}
    assert column(report("--inlines", "--graph")["arcs"], "calls", lambda arc: arc["caller"]) == {
        "inner": 6}
    assert "add --inlines" in fnprof("report", "--focus", "inner", status=2).stderr


@pytest.mark.parametrize("distinct", [False, True])
def test_a_stack_100000_deep(fnprof, report, tmp_path, distinct):
    frames = (f"f{depth if distinct else depth % 3}" for depth in range(100_000))
    (tmp_path / "deep").write_text(";".join(frames) + " 5\n")
    assert {row["total"] for row in report("deep")["functions"]} == {5}
    assert len(report("--tree", "deep")["tree"]) == (100_000 if distinct else 4)
    for view in ("--tree", "--inverted", "--graph", "--by category", "--hide f1 --focus f2"):
        text = fnprof("report", "deep", *view.split()).stdout
        assert "100.0%" in text and len(text) < 20_000_000
    assert "unchanged" in fnprof("diff", "--contexts", "deep", "deep").stdout
