"""What holds for every format: finding it by content, gzip, standard input, limits and damage."""
import gzip
import random

import pytest
from exported import as_folded, random_stacks
from test_format_callgrind import EXAMPLE as CALLGRIND
from test_format_gimp import EXAMPLE as GIMP
from test_format_perf_script import EXAMPLE as PERF_SCRIPT
from test_format_simulators import DUMP, TRACE

TEXTS = {"folded": "main;café au lait 3\nmain 1\n", "callgrind": CALLGRIND, "gimp": GIMP,
         "perf-script": PERF_SCRIPT, "m5": DUMP, "ftrace": TRACE}
WRITERS = ["folded", "pprof", "callgrind", "speedscope", "dot", "svg", "flamegraph", "m5", "fnprof"]
SAVINGS = {
    "gzip": gzip.compress,
    "gzip-members": lambda data: gzip.compress(data[:9]) + gzip.compress(data[9:]),
    "crlf": lambda data: data.replace(b"\n", b"\r\n"),
    "cr": lambda data: data.replace(b"\n", b"\r"),
    "byte-order-mark": lambda data: b"\xef\xbb\xbf" + data,
    "blank-lines": lambda data: b"\n" + data.replace(b"\n", b"\n\n"),
    "no-last-newline": bytes.rstrip,
}


@pytest.mark.parametrize("text", TEXTS.values(), ids=TEXTS)
def test_however_a_file_is_saved_it_reads_the_same(stacks, put, text):
    clean = stacks(put(text))
    assert clean
    assert stacks("-", input=text) == clean
    for name, save in SAVINGS.items():
        assert stacks(put(save(text.encode()), "my prófile.pb.gz")) == clean, name


@pytest.mark.parametrize("to", ["pprof", "fnprof"])
def test_binary_formats_go_through_a_pipe(fnprof, put, to):
    written = fnprof("export", "--to", to, put("a;b 3\n"), text=False).stdout
    assert fnprof("export", "--to", "folded", "-", input=written, text=False).stdout == b"a;b 3\n"


@pytest.mark.parametrize("content, message", [
    (b"", "empty"),
    (b"Dear all,\nplease find attached", "line 1: not a profile"),
    (b"PERFILE2h\0\0\0", "perf script"),
    (b"\x7fELF\2\1\1", "fnprof record"),
    ("a;b 1\n".encode("utf-16"), "UTF-16"),
    (b"a;b 1\na\0c 2\n", "line 2: a NUL"),
    (gzip.compress(b"a;b 1\n" * 100)[:-9], "gzip data is cut short"),
    (gzip.compress(b"a;b 1\n")[:-8] + b"\0" * 8, "gzip data is damaged"),
    (b"a 9223372036854775807\nb 9223372036854775807\n", "add up to"),
], ids=range(9))
def test_refusals_name_the_cause(refusal, content, message):
    assert message in refusal(content)


def test_a_file_past_the_limit_is_not_read(fnprof, tmp_path):
    with open(tmp_path / "huge", "wb") as file:
        file.truncate((2 << 30) + 1)
    assert "limit of 2 GiB" in fnprof("export", "--to", "folded", "huge", status=1).stderr


def test_a_gzip_file_that_states_a_size_past_the_limit_is_not_unpacked(refusal):
    # Unpacking would find that the content is far smaller, and call the file damaged.
    packed = gzip.compress(b"a;b 1\n" * 400_000, compresslevel=0)
    assert "limit of 2 GiB" in refusal(packed[:-4] + ((2 << 30) + 1).to_bytes(4, "little"))


def test_a_size_that_a_gzip_file_cannot_hold_is_damage(refusal):
    assert "gzip data is damaged" in refusal(gzip.compress(b"a;b 1\n")[:-4] + b"\xff" * 4)


@pytest.mark.parametrize("name, message", [("absent", "No such file"), (".", "Is a directory")])
def test_unreadable_paths(fnprof, name, message):
    assert message in fnprof("export", "--to", "folded", name, status=1).stderr


@pytest.mark.parametrize("name", [*TEXTS, "pprof"])
def test_damaged_files_are_read_or_refused_but_never_crash(fnprof, put, name):
    if name == "pprof":
        written = fnprof("export", "--to", "pprof", put(PERF_SCRIPT), text=False)
        data = gzip.decompress(written.stdout)
    else:
        data = TEXTS[name].encode()
    rng = random.Random(name)
    for _ in range(60):
        at = rng.randrange(len(data))
        damaged = rng.choice([data[:at], data[:at] + data[at + rng.randint(1, 20):],
                              data[:at] + bytes([rng.choice(data)]) + data[at + 1:]])
        done = fnprof("export", "--to", "callgrind", put(damaged), status=None, text=False)
        assert done.returncode == 0 or done.stderr.startswith(b"fnprof: "), damaged
        assert done.returncode in (0, 1) and b"Sanitizer" not in done.stderr, damaged


@pytest.mark.parametrize("to", ["folded", "pprof", "callgrind", "m5"])
def test_a_stack_100000_deep_survives_a_round_trip(fnprof, report, put, to):
    deep = put(";".join(f"f{i % 50}" for i in range(100_000)) + " 7\n")
    fnprof("export", "--to", to, "-o", "out", deep)
    assert {row["total"] for row in report("out")["functions"]} == {7}


@pytest.mark.parametrize("to", ["speedscope", "flamegraph", "dot"])
def test_a_stack_100000_deep_is_drawn(fnprof, put, to):
    assert "leaf" in fnprof("export", "--to", to, put("f;" * 100_000 + "leaf 7\n")).stdout


@pytest.mark.parametrize("to", WRITERS)
def test_an_empty_profile_is_written(fnprof, put, tmp_path, to):
    fnprof("export", "--to", to, "-o", "out", put("main 0\n"))
    assert ((tmp_path / "out").stat().st_size == 0) == (to == "folded")


@pytest.mark.parametrize("to", WRITERS)
def test_a_full_disk_is_an_error(fnprof, put, to):
    done = fnprof("export", "--to", to, "-o", "/dev/full", put(as_folded(random_stacks(1))),
                  status=1)
    assert "No space left" in done.stderr


def test_a_failed_export_leaves_the_earlier_file(fnprof, put):
    earlier = put("earlier", "out")
    done = fnprof("export", "--to", "folded", "--metric", "tim", "-o", earlier, put("a 1\n"),
                  status=2)
    assert "samples" in done.stderr
    assert earlier.read_text() == "earlier"


@pytest.mark.parametrize("inputs", [[], ["./profile.fnprof"]])
def test_an_export_does_not_replace_its_input(fnprof, put, inputs):
    path = put("a;b 1\n", "profile.fnprof")
    assert "is an input" in fnprof("export", "--to", "dot", "-o", path, *inputs, status=2).stderr
    assert path.read_text() == "a;b 1\n"


@pytest.mark.parametrize("words, message", [
    ([], "name a format"),
    (["--to", "gimp"], "--to takes"),
    (["--to", "folded", "--min", "1"], "--min is for"),
    (["--to", "flamegraph", "--tree"], "--tree is for"),
    (["--to", "dot", "--min", "101"], "from 0 to 100"),
    (["--to", "dot", "--top", "0"], "from 1 up"),
])
def test_usage(fnprof, put, words, message):
    assert message in fnprof("export", *words, put("a 1\n"), status=2).stderr


def test_several_files_are_summed(stacks, put):
    assert stacks(put("a;b 1\n", "one"), put("a;b 2\nc 4\n", "two")) == {"a;b": 3, "c": 4}
