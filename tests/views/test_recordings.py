"""The views, the gate and merging on real recordings."""
import subprocess

import pytest
from simulation import by_path, column, with_paths

SOURCE = """\
#include <stdlib.h>
volatile long sum;
static inline __attribute__((always_inline)) void spin(int n) { while (n--) sum += n; }
__attribute__((noipa)) void leaf(void) { spin(20000); }
__attribute__((noipa)) void branch(int n)
{
    for (int i = 0; i < n; i++)
        leaf();
    leaf();
    sum++;
}
int main(int argc, char **argv)
{
    for (int i = 0; i < atoi(argv[1]); i++)
        branch(LEAVES);
    return 0;
}
"""


@pytest.fixture
def record(fnprof, tmp_path):
    def run(name, leaves, rounds):
        (tmp_path / "program.c").write_text(SOURCE)
        subprocess.run(["gcc", "-O2", "-g", f"-DLEAVES={leaves}", "program.c", "-o", f"{name}.exe"],
                       cwd=tmp_path, check=True)
        fnprof("record", "-o", name, "--", f"./{name}.exe", rounds)
        return name
    return run


def test_views(record, report):
    run = record("run", 9, 1000)
    tree = with_paths(report(run, "--tree", "--focus", "branch")["tree"])
    assert column(tree, "calls", by_path) == {
        ("main", "branch"): 1000, ("main", "branch", "leaf"): 10000}
    assert max(tree, key=lambda row: row["self"])["calls"] == 10000
    lines = report(run, "--annotate", "branch")["lines"]
    assert column(lines, "calls", lambda row: (row["line"], row["text"].strip())) == {
        (8, "leaf();"): 9000, (9, "leaf();"): 1000}
    assert report(run, "--inlines")["functions"][0]["name"] == "spin"


def test_the_gate_across_rebuilds(fnprof, record):
    old, same, more = record("old", 9, 20), record("same", 9, 20), record("more", 10, 20)
    fnprof("diff", "--fail-above", "calls@*=0%", old, same)
    error = fnprof("diff", "--fail-above", "calls@*=2%", old, more, status=1).stderr
    assert "calls of leaf: 200 to 220 (+10.0%)" in error


def test_the_spread_between_runs(record, report):
    runs = [record(f"run{rounds}", 9, rounds) for rounds in (10, 20, 60)]
    row = report("--spread", "--sort", "calls", *runs)["functions"][1]
    assert [row[key] for key in ("name", "calls_least", "calls_mean", "calls_most")] == [
        "leaf", 100, 300, 600]
