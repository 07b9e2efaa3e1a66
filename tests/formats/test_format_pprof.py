"""pprof's format, against Go's pprof."""
import re

import pytest
from exported import as_folded, pprof, pprof_top, random_stacks, self_costs, total_costs
from test_format_callgrind import EXAMPLE as CALLGRIND
from test_format_perf_script import EXAMPLE as PERF_SCRIPT


def varint(value):
    value &= 2 ** 64 - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def message(*fields):
    """Encodes pairs of a field's number and an integer or bytes."""
    return b"".join(varint(number << 3) + varint(value) if isinstance(value, int)
                    else varint(number << 3 | 2) + varint(len(value)) + value
                    for number, value in fields)


STRINGS = ["", "delay", "milliseconds", "objects", "count", "main", "inner", "malloc", "brk",
           "/lib/x.so", "user", "_Z3foov"]
TEXT = STRINGS.index


def profile(samples, *more):
    """Has sparse ids, unpacked lists and its strings last. Location 20 is inlined code."""
    functions = [(5, message((1, 100 + TEXT(name)), (2, TEXT(name))))
                 for name in ("main", "inner", "malloc", "brk", "_Z3foov")]

    def location(number, *names):
        lines = [(4, message((1, 100 + TEXT(name)), (2, 7))) for name in names]
        return 4, message((1, number), (2, 9), (3, 0x5010), *lines)

    return message(
        (1, message((1, TEXT("delay")), (2, TEXT("milliseconds")))),
        (1, message((1, TEXT("objects")), (2, TEXT("count")))),
        *[(2, message(*[(1, frame) for frame in stack], *[(2, value) for value in values]))
          for stack, values in samples],
        location(10, "main"), location(20, "inner", "main"), location(30, "malloc"),
        location(40, "brk"), location(50), location(60, "_Z3foov"),
        (3, message((1, 9), (2, 0x5000), (3, 0x6000), (4, 0x2000), (5, TEXT("/lib/x.so")))),
        *functions, *more, *[(6, text.encode()) for text in STRINGS])


def test_the_last_type_is_the_default_unless_one_is_named(stacks, put):
    samples = [([30, 20], [2, 5]), ([10], [1, -3])]
    assert stacks(put(profile(samples))) == {"main;malloc": 5, "main": -3}
    named = put(profile(samples, (14, TEXT("delay"))))
    assert stacks(named) == {"main;malloc": 2_000_000, "main": 1_000_000}


def test_frames_without_names(stacks, put):
    path = put(profile([([50, 10], [0, 1]), ([], [0, 2]), ([60], [0, 4])]))
    assert stacks(path) == {"main;x.so+0x2010": 1, "[unknown]": 2, "foo()": 4}
    assert "_Z3foov" in stacks("--no-demangle", path)


def test_drop_frames_as_pprof_does(column, put):
    path = put(profile([([40, 30, 10], [0, 1]), ([40, 30], [0, 2])], (7, TEXT("malloc"))))
    assert column("self", path) == pprof_top(path)[0] == {"main": 1, "brk": 2}


def test_labels_are_not_dropped_silently(fnprof, put):
    sample = message((1, 10), (2, 1), (2, 1), (3, message((1, TEXT("user")), (2, TEXT("main")))))
    assert "labels: user" in fnprof("report", put(profile([], (2, sample)))).stderr


@pytest.mark.parametrize("content, problem", [
    (profile([([11], [1, 1])]), r"sample at byte \d+: there is no location 11"),
    (profile([([10], [1])]), "1 values for 2 sample types"),
    (profile([], (5, message((1, 105)))), "id 105 is zero or taken"),
    (profile([], (5, message((1, 7), (2, 99)))), "no string 99"),
    (profile([([10], [2 ** 62, 1])]), "63 bits"),
    (profile([])[:-3], r"cut short at byte \d+"),
], ids=range(6))
def test_damage_is_named(refusal, content, problem):
    assert re.search(problem, refusal(content))


@pytest.mark.parametrize("name", ["large.pb.gz", "sample.pb.gz", "simple.prof"])
def test_samples_read_and_rewritten(fnprof, column, samples, tmp_path, name):
    path = samples / "pprof" / name
    expected = pprof_top(path)
    assert (column("self", path), column("total", path)) == expected
    fnprof("export", "--to", "pprof", "-o", "out", path)
    assert pprof_top(tmp_path / "out") == expected


def test_pprof_reads_what_is_written(fnprof, stacks, put, tmp_path):
    weights = random_stacks(4, ["a", "b", "c d", "café", "e"])
    fnprof("export", "--to", "pprof", "-o", "out", put(as_folded(weights)))
    assert pprof_top(tmp_path / "out") == (self_costs(weights), total_costs(weights))
    assert stacks("out") == weights


def test_threads_metrics_and_inlining_reach_pprof(fnprof, put, tmp_path):
    out = tmp_path / "out"
    fnprof("export", "--to", "pprof", "-o", "first", put(PERF_SCRIPT))
    fnprof("export", "--to", "pprof", "-o", out, "first")  # So that the reader is tested too.
    assert pprof_top(out, "-tagfocus=thread=^worker 2$")[0] == {"work(int)": 1000}
    assert pprof_top(out, "-sample_index=samples")[1]["main"] == 2
    assert re.search(r"helper \(inline\)", pprof("-top", "-nodefraction=0", out))
    assert re.search(r"helper util.h:4\b", pprof("-top", "-nodefraction=0", "-lines", out))


def test_a_profile_without_stacks_keeps_its_costs_and_calls(fnprof, column, put, tmp_path):
    out = tmp_path / "out"
    assert "estimated" in fnprof("export", "--to", "pprof", "-o", out, put(CALLGRIND)).stderr
    assert pprof_top(out) == ({"main": 10, "work": 90}, {"main": 100, "work": 90})
    assert pprof_top(out, "-sample_index=calls")[0] == column("calls", out) == {"work": 4}


def test_pprof_is_told_which_module_is_the_program(fnprof, put, tmp_path):
    text = "".join(f"t 1 1.0: 1 cpu-clock:\n\t 1 f ({module})\n\n" for module in
                   ["/lib/libc.so.6", "[kernel.kallsyms]", "/lib/plugin.so", "/bin/app"])
    fnprof("export", "--to", "pprof", "-o", "out", put(text))
    assert "File: app\n" in pprof("-top", tmp_path / "out")


def test_the_file_says_that_its_stacks_are_estimated(fnprof, put, tmp_path):
    fnprof("export", "--to", "pprof", "-o", "out", put(CALLGRIND))
    assert "estimated from its arcs" in pprof("-top", tmp_path / "out")
