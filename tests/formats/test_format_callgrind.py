"""Callgrind's format, against Valgrind and callgrind_annotate."""
import re
from collections import Counter

import pytest
from exported import ODD_NAMES, annotate, as_folded, random_stacks, run, self_costs, total_costs

EXAMPLE = """# callgrind format
positions: line
events: Cycles Misses
summary: 100 3

fl=(1) a.c
fn=(1) main
3 10 1
cfi=(2) b.c
cfn=(2) work
calls=4 20
+2 90 2

fl=(2)
fn=(2)
20 0x50 2
fi=(3) inline.h
* 10
"""


def test_example(report, column, put):
    path = put(EXAMPLE)
    rows = {row["name"]: row for row in report(path)["functions"]}
    assert [rows["work"][key] for key in ("file", "line", "calls", "self")] == ["b.c", 20, 4, 90]
    assert rows["main"]["total"] == 100
    assert column("total", "--metric", "Misses", path) == {"main": 3, "work": 2}


def test_parts_add_up_whatever_their_columns(column, put):
    path = put("events: A B\nfn=f\n1 1 2\ntotals: 1 2\npart: 2\nevents: B\nfn=f\n1 40\n")
    assert column("self", "--metric", "B", path) == {"f": 42}


def test_a_file_without_calls_does_not_claim_none(report, put):
    assert report(put("events: Ir\nfl=a.c\nfn=f\n1 5\n"))["functions"][0]["calls"] is None


@pytest.mark.parametrize("text, note", [
    (EXAMPLE + "totals: 101 3\n", "gives 101 as the total of Cycles"),
    ("creator: callgrind-3.19.0\nevents: Ir\nfn=f\n1 5\n", "cut short"),
    ("event: X = Ir + 2 Dr\nevents: Ir\n", "Derived events"),
    ("events: Ir\nfn=f\ncfn=g\ncalls=1 1\n1 9\nfn=g\n1 5\n", "calls from f more Ir than"),
])
def test_what_does_not_add_up_is_said(fnprof, put, text, note):
    assert note in fnprof("report", put(text)).stderr


@pytest.mark.parametrize("lines, problem", [
    ("1 5", "line 2: costs come before any 'fn='"),
    ("fn=(3)", "line 2: this id has not been defined"),
    ("fn=f\n1 5 6", "line 3: there are more costs than events"),
    ("fn=f\n1 x", "line 3: a cost is not a number"),
    ("fn=f\ncalls=1 1\n1 1", "line 3: a call comes before"),
    ("fn=f\ncfn=g\ncalls=1 1", "line 4: the file ends"),
    ("what is this", "line 2: not a header"),
])
def test_damage_is_named(refusal, lines, problem):
    assert problem in refusal(f"events: Ir\n{lines}\n")


def without_marks(costs):
    merged = Counter()
    for name, cost in costs.items():
        merged[re.sub(r"'\d+$", "", name)] += cost
    return merged


def test_samples(fnprof, column, samples):
    for path in (samples / "callgrind").iterdir():
        if "subposition" in path.name:  # It compresses costs as if they were positions.
            assert "line 13: " in fnprof("report", path, status=1).stderr
            continue
        ours = column("self", "--no-demangle", path)
        if "bzr" in path.name:  # callgrind_annotate refuses it.
            lines = re.sub(r"^calls=.*\n.*", "", path.read_text(), flags=re.M)
            assert sum(ours.values()) == sum(map(int, re.findall(r"^\d+ +(\d+)", lines, re.M)))
        else:
            assert ours == without_marks(annotate(path)[0]), path.name


@pytest.mark.parametrize("options", [
    [], ["--dump-instr=yes", "--collect-jumps=yes", "--cache-sim=yes"],
    ["--compress-strings=no", "--compress-pos=no"],
    ["--combine-dumps=yes", "--dump-before=main", "--separate-threads=yes"],
], ids=["plain", "instructions", "uncompressed", "parts"])
def test_valgrind_on_a_recursive_program(fnprof, column, program, tmp_path, options):
    def record(name, *words):
        run("valgrind", "--tool=callgrind", f"--callgrind-out-file={name}", *words, program,
            cwd=tmp_path)
        return next(path for path in tmp_path.glob(name + "*") if path.stat().st_size)

    path = record("tested", *options)
    assert not fnprof("report", path).stderr
    calls, totals = column("calls", path), column("total", path)
    assert [calls[name] for name in ("ping", "pong", "burn")] == [6, 5, 12]
    # callgrind_annotate keeps recursive entries apart, so the plain names have the true totals.
    expected, _ = annotate(record("plain"), "--inclusive=yes")
    for name in "main", "ping", "pong", "burn":
        assert totals[name] == expected[name]


@pytest.mark.parametrize("seed", range(3))
def test_callgrind_annotate_reads_what_is_written(fnprof, column, put, tmp_path, seed):
    weights = random_stacks(seed, ["a", "b", *ODD_NAMES])
    out = tmp_path / "out"
    fnprof("export", "--to", "callgrind", "-o", out, put(as_folded(weights)))
    assert annotate(out) == (self_costs(weights), "")
    everything = {"[root]": sum(weights.values())}
    assert annotate(out, "--inclusive=yes")[0] == total_costs(weights) | everything
    assert column("self", out) == self_costs(weights)
    assert column("total", out) == total_costs(weights)


def test_calls_that_were_not_counted_stay_unknown(fnprof, report, put, tmp_path):
    fnprof("export", "--to", "callgrind", "-o", "out", put("a;b 1\n"))
    assert "were not counted" in run("callgrind_annotate", tmp_path / "out").stdout
    assert [row["calls"] for row in report("out")["functions"]] == [None, None]


def test_round_trip(fnprof, report, put):
    fnprof("export", "--to", "callgrind", "-o", "out", put(EXAMPLE))
    assert report("out") == report("input")


def test_the_chosen_metric_comes_first(fnprof, put):
    written = fnprof("export", "--to", "callgrind", "--metric", "Misses", put(EXAMPLE)).stdout
    assert "events: Misses Cycles\nsummary: 3 100\n" in written
