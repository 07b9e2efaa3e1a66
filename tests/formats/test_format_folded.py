"""Folded stacks."""
import pytest
from exported import ODD_NAMES, as_folded, parse_folded, random_stacks


@pytest.mark.parametrize("seed", range(3))
def test_round_trip(stacks, put, seed):
    weights = random_stacks(seed, ["a", "ab", "a b", *ODD_NAMES])
    assert stacks(put(as_folded(weights))) == weights


def test_equal_stacks_are_summed_and_sorted(fnprof, put):
    written = fnprof("export", "--to", "folded", put("b 1\na;c 2\na 4\nb 8\na;b\t16\n")).stdout
    assert written == "a 4\na;b 16\na;c 2\nb 9\n"


def test_a_name_may_end_in_a_number(stacks, put):
    assert stacks(put("main;worker 2 5\nmain 1\n")) == {"main;worker 2": 5, "main": 1}


def test_two_weights_on_every_line_are_before_and_after(stacks, put):
    path = put("a;b 1 2\na 30 40\n")
    assert stacks(path) == {"a;b": 2, "a": 40}
    assert stacks("--metric", "before", path) == {"a;b": 1, "a": 30}


def test_fractions_are_kept_in_a_smaller_unit(fnprof, put):
    done = fnprof("export", "--to", "folded", put("a 1.5\nb 0.25\nc 2\n"))
    assert parse_folded(done.stdout) == {"a": 150, "b": 25, "c": 200}
    assert "1e-2" in done.stderr


def test_comments(stacks, put):
    assert stacks(put("# rate 99\n//no weight\n#0;x 1\n")) == {"#0;x": 1}


def test_a_name_cannot_steer_a_terminal(stacks, put):
    assert stacks(put(b"a\x1b[2J\xff 1\n")) == {"a\\x1b[2J\\xff": 1}


@pytest.mark.parametrize("line", ["no weight", "7", "a 1,5", "a 1x", "a " + "9" * 20])
def test_a_bad_line_is_named(refusal, line):
    assert "line 3: " in refusal(f"a 1\n\n{line}\nb 1\n")


def test_samples(fnprof, report, samples):
    for path in (samples / "folded").iterdir():
        if "invalids" in path.name:
            assert "line 8: " in fnprof("report", path, status=1).stderr
        else:
            assert report(path)["total"] == sum(parse_folded(path.read_text()).values())
