"""The writers on a real recording, which has calls and time on different paths."""
import json
import re

import pytest
from exported import annotate, pprof_top, run

ROUNDS = 300
CALLS = {"ping": 6 * ROUNDS, "pong": 5 * ROUNDS, "burn": 12 * ROUNDS}


@pytest.fixture(scope="module")
def recording(build_dir, program):
    path = program.with_suffix(".fnprof")
    run(build_dir / "fnprof", "record", "-o", path, "--", program, ROUNDS)
    return path


def own(values):
    return {name: values[name] for name in CALLS}


def test_folded_calls_keep_recursion_as_a_leaf(stacks, recording):
    calls = stacks("--metric", "calls", recording)
    below = {stack.partition("main;ping")[2]: n for stack, n in calls.items() if "ping" in stack}
    assert below == {
        "": ROUNDS, ";burn": 6 * ROUNDS, ";pong": 5 * ROUNDS, ";pong;ping": 5 * ROUNDS,
        ";pong;burn": 5 * ROUNDS}


def test_only_the_true_end_of_a_path_is_written(stacks, recording):
    calls = stacks("--metric", "calls", "--hide", "ping", recording)
    assert (calls["pong"], calls["burn"]) == (CALLS["pong"], CALLS["burn"])


def test_pprof(fnprof, column, recording, tmp_path):
    out = tmp_path / "out"
    fnprof("export", "--to", "pprof", "-o", out, recording)
    assert pprof_top(out) == (column("self", recording), column("total", recording))
    assert own(pprof_top(out, "-sample_index=calls")[0]) == own(column("calls", out)) == CALLS


def test_callgrind(fnprof, column, recording, tmp_path):
    out = tmp_path / "out"
    fnprof("export", "--to", "callgrind", "-o", out, recording)
    assert annotate(out) == (column("self", recording), "")
    assert own(annotate(out, "--inclusive=yes")[0]) == own(column("total", recording))
    assert own(column("calls", out)) == CALLS
    callers = run("callgrind_annotate", "--tree=caller", "--auto=no", out, cwd=tmp_path).stdout
    assert re.search(rf":pong \({5 * ROUNDS:,}x\)", callers)


@pytest.mark.parametrize("metric", ["time", "calls"])
def test_speedscope(fnprof, stacks, recording, metric):
    file = json.loads(fnprof("export", "--to", "speedscope", "--metric", metric, recording).stdout)
    assert sum(sum(profile["weights"]) for profile in file["profiles"]) == sum(
        stacks("--metric", metric, recording).values())


def test_dot(fnprof, recording):
    assert f"{CALLS['burn']:,} calls" in fnprof("export", "--to", "svg", recording).stdout
