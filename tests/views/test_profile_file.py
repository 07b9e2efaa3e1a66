"""fnprof's own file: a saved one still opens, and a bad one is refused with the reason."""
import random
from pathlib import Path

import pytest
from profile_file import TABLES, Profile, wrap
from simulation import Simulation, column

SAVED = Path(__file__).parent / "version-1.fnprof"


def test_a_saved_file_of_version_1(fnprof, report):
    """It is the sum of two runs, with 3 and 5 ms in `work`, which `main` called 10 and 30 times."""
    assert report(SAVED) == {"unit": "ns", "total": 8_000_000, "functions": [
        {"name": "work(int)", "symbol": "_Z4worki", "module": "/bin/demo", "file": "/src/demo.cc",
         "line": 3, "calls": 40, "self": 8_000_000, "total": 8_000_000},
        {"name": "main", "symbol": "main", "module": "/bin/demo", "file": "/src/demo.cc",
         "line": 10, "calls": 2, "self": 0, "total": 8_000_000}]}
    assert column(report(SAVED, "--lines")["lines"], "calls", lambda row: row["line"]) == {12: 40}
    assert report(SAVED, "--spread")["functions"][1]["calls_most"] == 30
    assert report(SAVED, "--by", "thread")["threads"][0]["tid"] == 7
    assert "A note." in fnprof("report", SAVED).stderr


def test_writing_keeps_everything(fnprof, report, tmp_path):
    Simulation(0).save(tmp_path / "first")
    fnprof("export", "--to", "fnprof", "-o", "second", "first")
    for view in ("--tree", "--graph --lines", "--by thread", "--time ..9ms"):
        assert report("second", *view.split()) == report("first", *view.split())


@pytest.fixture
def refusal(fnprof, tmp_path):
    def refuse(data):
        (tmp_path / "bad").write_bytes(data)
        done = fnprof("report", "bad", status=1)
        assert done.stderr.startswith("fnprof: bad: ") and not done.stdout
        return done.stderr
    return refuse


def test_cut_short(refusal):
    data = SAVED.read_bytes()
    for size in (3, 8, 10, 20, 24, 60, len(data) - 1):
        assert f"cut short at byte {size}" in refusal(data[:size])


def test_damaged(refusal):
    data = SAVED.read_bytes()
    for at in (12, *range(24, len(data), 29)):
        assert "checksum" in refusal(data[:at] + bytes([data[at] ^ 4]) + data[at + 1:])
    assert "unexpected data" in refusal(data + b"\n")


def test_newer(refusal):
    assert "version 2 is newer" in refusal(wrap(Profile().body(), version=2))


@pytest.mark.parametrize("table, row", [("costs", (5, 0, None, None, 1)), ("nodes", (-1, 0)),
                                        ("locations", ("", 0, 9, 0, None)),
                                        ("metrics", ("odd", "", 4, 0))])
def test_an_index_out_of_range(refusal, table, row):
    profile = Profile()
    profile.cost(profile.path("main"), "time", 1)
    profile.add(table, *row)
    assert f"{table}: row 1" in refusal(wrap(profile.body()))


def test_any_well_formed_tables_can_be_viewed(fnprof, tmp_path):
    """Rows that no recorder would write, but whose indices are all in range."""
    choose = random.Random(1).choice
    for turn in range(12):
        profile = Profile(stackless=turn % 2)
        for name in ("time", "calls", "samples"):
            profile.metric(name)
        profile.add("modules", "", "")
        for table in ("functions", "locations", "nodes", "costs", "arcs"):
            for at in range(6):
                index, earlier = choose(range(6)), choose([None, *range(at)])
                optional, value = choose([None, *range(6)]), choose([-7, 0, 1, 2**55])
                rows = {"functions": (choose(["", "f", "g<", ")"]), "", "", 0, None, 0, 0, at, ""),
                        "locations": ("", 0, index, choose([0, 2**32 - 1]), earlier),
                        "nodes": (earlier, index), "costs": (index, at % 3, None, optional, value),
                        "arcs": (optional, index, at % 3, None, value)}
                assert len(rows[table]) == len(TABLES[table])
                profile.add(table, *rows[table])
        run = profile.save(tmp_path / "run")
        for words in ("report --tree --inlines", "report --inverted", "report --graph --lines",
                      "report --annotate ?*", "report --ignore f", "report --hide f --by category",
                      "report --spread run", "diff --contexts run", "diff run"):
            done = fnprof(*words.split(), run, status=None)
            assert done.returncode == 0 or (done.returncode, done.stderr[:7]) == (2, "fnprof:")
