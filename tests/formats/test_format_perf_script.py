"""`perf script` text, against perf itself and stackcollapse-perf.pl's output."""
import re
import subprocess
from collections import Counter

import pytest
from exported import parse_folded, run

EXAMPLE = """# hostname : box
my prog 4100/4100 [003] 1397.022711:     250000 cpu-clock:
\tffffffff816fa096 do_thing+0x46 ([kernel.kallsyms])
\t          401136 main+0x16 (/usr/bin/my prog (deleted))
\t    7f8ca9af2ad7 [unknown] (/lib/libc.so.6)

worker 2 4100/4102 [001] 1397.5:       1000 cpu-clock:
\t          401200 helper+0x4
  util.h:4 (inlined)
\t          401200 _Z4worki+0x4 (/usr/bin/my prog (deleted))
  work.c:9
\t          401136 main+0x16 (/usr/bin/my prog (deleted))
  main.c:3

worker 2 4100/4102 [001] 1398.0: sched:sched_switch: prev_comm=a b 12 next_pid=0
\t               0 [unknown] ([unknown])
"""


def test_example(stacks, report, put):
    path = put(EXAMPLE)
    assert stacks(path) == {"[libc.so.6];main;do_thing": 250000, "main;work(int)": 1000}
    assert stacks("--metric", "samples", path) == dict.fromkeys(stacks(path), 1)
    assert stacks("--metric", "sched:sched_switch", path) == {"[unknown]": 1}
    assert report(path)["unit"] == "ns"
    assert "/usr/bin/my prog (deleted)" in {row["module"] for row in report(path)["functions"]}


@pytest.mark.parametrize("heading, weight", [
    ("GC 12 345 cycles:u:", 1),
    ("GC 345       5000 cycles:u:", 5000),
    ("a: b 1/2 [000] 5.000000001: 70 cpu/event=0x3c/:", 70),
    (":-1    -1 [001] 5.5: 9 cycles:", 9),
    ("  12.5: 3 cycles:", 3),
])
def test_headings(stacks, put, heading, weight):
    assert stacks(put(f"{heading}\n\t 10 f (/x)\n")) == {"f": weight}


def test_samples_without_call_graphs(stacks, put):
    text = "     cc1  7 1.0: 5 cycles:  ab f+0x1 (/x)\n      dd  8 2.0: 6 cycles:  cd g (/x)\n"
    assert stacks(put(text)) == {"f": 5, "g": 6}


def test_other_records_are_mentioned(fnprof, put):
    text = "a 1 1.0: PERF_RECORD_COMM exec: a:1/1\na 1 2.0: 5 cycles:\n\t 10 f (/x)\n"
    done = fnprof("export", "--to", "folded", put(text))
    assert done.stdout == "f 5\n" and "1 PERF_RECORD" in done.stderr


@pytest.mark.parametrize("text, problem", [
    (EXAMPLE + "something else\n", "line 17: neither"),
    (EXAMPLE + "\t 4011 mai", "line 17: the file ends inside a frame"),
])
def test_damage_is_named(refusal, text, problem):
    assert problem in refusal(text)


def test_every_sample_is_counted_once(report, samples):
    for path in (samples / "perf-script").iterdir():
        headings = re.findall(r"^[^#\s].*? (?:(\d+) +)?([a-z]\S*): *$", path.read_text(), re.M)
        first = [period for period, event in headings if event == headings[0][1]]
        assert report("--metric", "samples", path)["total"] == len(first), path.name
        if re.search(r"^\S.*\d: +\d+ [a-z]", path.read_text(), re.M):
            assert report(path)["total"] == sum(map(int, first)), path.name


def outline(weights, skip):
    """Stacks with the letters and digits of each name up to its parameters. That leaves out all
    that stackcollapse-perf.pl rewrites."""
    def name(frame):
        frame = re.sub(r"_\[[kj]\]$|^L(?=.*[/;:])", "", frame)
        return re.sub(r"\W", "", frame.split("(")[0])

    outlines = Counter()
    for stack, weight in weights.items():
        outlines[tuple(name(frame) for frame in stack.split(";")[skip:])] += weight
    return outlines


def test_stacks_match_stackcollapse(stacks, put, samples):
    collapsed = list((samples / "folded").glob("*-collapsed-all.txt"))
    assert collapsed
    for path in collapsed:
        source = samples / "perf-script" / path.name.replace("-collapsed-all", "")
        # The script loses a last sample that no blank line follows, and frames with no symbol.
        text = source.read_text().rpartition("\n\n")[0]
        text = re.sub(r"^\t +\w+  \(.*\n", "", text, flags=re.M)
        ours = outline(stacks("--no-demangle", put(text)), 0)
        theirs = outline(parse_folded(path.read_text().replace(";  ", " ")), 1)
        assert ours == theirs, path.name


@pytest.mark.parametrize("record, script", [
    ([], []), (["-g"], ["--header", "--ns", "--show-task-events"]),
    (["--call-graph", "dwarf,1024"], []), (["--call-graph", "dwarf,1024"], ["-F", "+srcline,+pid"]),
], ids=["flat", "header", "dwarf", "srcline"])
def test_against_perf_report(column, report, program, put, tmp_path, record, script):
    data = tmp_path / "perf.data"
    try:
        run("perf", "record", "-N", "-e", "cpu-clock:u", "-F", "500", *record, "-o", data,
            program, 300)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("perf cannot record here")
    path = put(run("perf", "script", "-i", data, *script).stdout)
    table = run("perf", "report", "-i", data, "--stdio", "--no-children", "-g", "none",
                "--no-inline", "-F", "period,sym").stdout
    assert column("self", path)["burn"] == int(re.search(r"(\d+) +\[\.\] burn", table)[1])
    assert report(path)["total"] == int(re.search(r"Event count \(approx.\): (\d+)", table)[1])
