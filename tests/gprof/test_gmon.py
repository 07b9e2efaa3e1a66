"""Reading and writing gmon.out, and the cases in which GNU gprof is wrong."""
import json
import random
import re

import pytest
from gmon_files import CYCLE, CYCLE_CALLS, Gmon, build_and_run, calls, extents, functions, sh

SECOND = 10**9
EXE = ("--exe", "a.out")


@pytest.fixture
def gmon(tmp_path):
    """The cycle program's arcs, with 2.21 s in spin."""
    build_and_run(tmp_path, {"a.c": CYCLE})
    gmon = Gmon.load(tmp_path / "gmon.out").clear()
    gmon.sample(extents(tmp_path)["spin"][0] + 24, 221)
    (tmp_path / "gmon.out").write_bytes(gmon.tagged())
    return gmon


def flat(text):
    """The self seconds and calls of each row of a flat profile."""
    rows = re.findall(r"^ *[\d.]+ +[\d.]+ +([\d.]+) +(?:(\d+) +[\d.]+ +[\d.]+)?  (\S.*)$",
                      text.split("\f")[0], re.M)
    return {name: (float(self), int(count or 0)) for self, count, name in rows}


def test_time_is_shared_by_calls_and_marked_estimated(gmon, fnprof):
    rows = functions(fnprof, *EXE, "gmon.out")
    assert calls(fnprof, *EXE, "gmon.out") == CYCLE_CALLS
    assert rows["main"]["calls"] is None
    assert (rows["spin"]["self"], rows["spin"]["line"]) == (2.21 * SECOND, 2)
    assert rows["fact"]["total"] == pytest.approx(0.6 * SECOND)
    assert rows["main"]["total"] == pytest.approx(2.21 * SECOND)
    counts = functions(fnprof, *EXE, "--metric", "samples", "gmon.out")
    assert (counts["spin"]["self"], counts["fact"]["total"]) == (221, 60)
    assert "estimated" in fnprof("report", *EXE, "gmon.out").stdout


def test_call_sites_are_on_their_own_lines(gmon, fnprof):
    text = fnprof("gprof", "-b", "-l", "-q").stdout
    sites = set(re.findall(r"(\d+)/\d+ +main \(a.c:(\d+) ", text))
    lines = {line.strip(): str(i + 1) for i, line in enumerate(CYCLE.splitlines())}
    assert sites == {("10", lines["even(30);"]), ("10", lines["fact(5);"]), ("1", lines["odd(1);"])}


@pytest.mark.parametrize("target, emulator, flags", [
    ("aarch64-linux-gnu", "qemu-aarch64", []),
    ("arm-linux-gnueabihf", "qemu-arm", ["-mthumb"]),
    ("arm-linux-gnueabihf", "qemu-arm", ["-marm"]),
    ("powerpc-linux-gnu", "qemu-ppc", []),
    ("powerpc64-linux-gnu", "qemu-ppc64", []),
])
def test_other_cpus(target, emulator, flags, fnprof, tmp_path):
    source = CYCLE.replace("spin(10)", "spin(500000)")
    build_and_run(tmp_path, {"a.c": source}, *flags, compiler=f"{target}-gcc",
                  runner=[emulator, "-L", f"/usr/{target}"])
    assert calls(fnprof, *EXE, "gmon.out") == CYCLE_CALLS
    assert functions(fnprof, *EXE, "gmon.out")["fact"]["line"] == 16
    bins = Gmon.load(tmp_path / "gmon.out", "Q" if "64" in target else "I",
                     ">" if "powerpc" in target else "<").bins
    rows = functions(fnprof, *EXE, "gmon.out")
    assert sum(row["self"] for row in rows.values()) == sum(bins) * SECOND // 100 > 0
    assert max(rows, key=lambda name: rows[name]["self"]) == "spin"

    if "powerpc64" in target:
        return  # gprof does not follow function descriptors.

    def call_graph(text):
        return sorted(re.findall(r" (\d+[/+]\d+) +(\S+)", text))
    assert (call_graph(fnprof("gprof", "-b", "-q").stdout)
            == call_graph(sh(tmp_path, f"{target}-gprof", "-b", "-q")))


@pytest.mark.parametrize("word", "IQ")
@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize("layout", ["tagged", "4.4bsd", "bsd"])
def test_every_layout_with_only_symbols(layout, order, word, gmon, fnprof, tmp_path):
    data = (gmon.tagged(word, order) if layout == "tagged"
            else gmon.bsd(layout == "4.4bsd", word, order))
    (tmp_path / "other.out").write_bytes(data)
    (tmp_path / "nm.txt").write_text("\ufeff" + sh(tmp_path, "nm", "-S", "a.out"), newline="\r\n")
    assert calls(fnprof, "--symbols", "nm.txt", "other.out") == CYCLE_CALLS
    assert functions(fnprof, "--symbols", "nm.txt", "other.out")["spin"]["self"] == 2.21 * SECOND


def test_padded_old_header(gmon, fnprof, tmp_path):
    (tmp_path / "old.out").write_bytes(gmon.bsd(False, padding=b"junk"))
    rows = functions(fnprof, *EXE, "old.out")
    assert sum(row["self"] for row in rows.values()) == rows["spin"]["self"] == 2.21 * SECOND


def test_openocd_on_a_big_endian_target(fnprof, tmp_path):
    (tmp_path / "nm.txt").write_text("00001000 T idle\n00001010 T work\n")
    capture = Gmon(0x1000, 0x1020, [30] + [0] * 14 + [270], rate=300)
    (tmp_path / "gmon.out").write_bytes(capture.tagged("I", ">", bin_order="<"))
    rows = functions(fnprof, "--symbols", "nm.txt", "gmon.out")
    assert (rows["idle"]["self"], rows["work"]["self"]) == (SECOND // 10, 9 * SECOND // 10)


def test_clones_and_other_sections_keep_their_own(fnprof, tmp_path):
    build_and_run(tmp_path, {"a.c": """
        #include <stdlib.h>
        volatile int sink;
        struct pair { int a, b; };
        __attribute__((noinline)) static int split(struct pair *p) { return sink = p->a; }
        __attribute__((noipa, cold)) void rare(void) { sink++; }
        __attribute__((noipa, section("fast"))) void apart(int i) {
            if (i == 3) { rare(); sink = 2; rare(); }
            sink++;
        }
        __attribute__((noipa)) void parted(int i) {
            if (i == 3) { rare(); sink = 2; rare(); }
            sink++;
        }
        int main(void) {
            for (struct pair p = {sink}; p.a < 7; p.a++) { split(&p); apart(p.a); parted(p.a); }
        }"""}, "-O2")
    names = extents(tmp_path)
    clone = next(name for name in names if name.startswith("split."))
    gmon = Gmon.load(tmp_path / "gmon.out").clear()
    gmon.sample(names[clone][0] + 4, 100)
    gmon.sample(names["parted.cold"][0] + 4, 200)
    gmon.sample(names["apart"][0] + 4, 300)
    (tmp_path / "gmon.out").write_bytes(gmon.tagged())
    assert flat(fnprof("gprof", "-b").stdout) == {
        clone: (1, 7), "parted": (2, 7), "apart": (3, 7), "rare": (0, 4)}


def test_unnamed_code_goes_to_no_neighbour(gmon, fnprof, tmp_path):
    plt = re.search(r" \.plt +\w+ +(\w+)", sh(tmp_path, "readelf", "-SW", "a.out"))
    gmon.sample(int(plt[1], 16) + 16, 50)
    (tmp_path / "gmon.out").write_bytes(gmon.tagged())
    sh(tmp_path, "strip", "--strip-symbol=spin", "a.out")
    rows = flat(fnprof("gprof", "-b").stdout)
    assert {name: row for name, row in rows.items() if row[0]} == {
        "[unknown]": (2.21, 221), "[plt]": (0.5, 0)}


def test_a_real_sample_lands_on_its_own_instruction(fnprof, tmp_path):
    """The loop fills one bin of four bytes, between functions that never run."""
    build_and_run(tmp_path, {"a.c": r"""
        #include <signal.h>
        #include <stdlib.h>
        #include <sys/time.h>
        asm(".text; .balign 4; before: .skip 1000000; loop: jmp loop; nop; nop; after: .skip 8");
        void loop(void);
        int main(void) {
            signal(SIGVTALRM, exit);
            setitimer(ITIMER_VIRTUAL, &(struct itimerval){.it_value.tv_usec = 100000}, 0);
            loop();
        }"""}, runner=["sh", "-c", '"$0"; test -f gmon.out'])
    rows = functions(fnprof, *EXE, "gmon.out")
    assert rows["loop"]["self"] > 0
    assert "before" not in rows and "after" not in rows


def test_sums_do_not_wrap(gmon, fnprof, tmp_path):
    gmon.bins = [40000 * bool(count) for count in gmon.bins]
    gmon.arcs = [(start, end, count * 20_000_000) for start, end, count in gmon.arcs]
    (tmp_path / "gmon.out").write_bytes(gmon.tagged())
    fnprof("gprof", "-s", "a.out", *["gmon.out"] * 3)
    expected = (1200, 221 * 60_000_000)
    assert flat(sh(tmp_path, "gprof", "-b", "a.out", "gmon.sum"))["spin"] == expected
    assert flat(fnprof("gprof", "-b", "a.out", "gmon.sum").stdout)["spin"] == expected
    assert calls(fnprof, *EXE, *["gmon.out"] * 3)["spin"] == expected[1]


def test_each_file_keeps_its_rate(gmon, fnprof, tmp_path):
    gmon.rate = 1000
    (tmp_path / "fast.out").write_bytes(gmon.tagged())
    both = ["gmon.out", "fast.out"]
    assert flat(fnprof("gprof", "-b", "a.out", *both).stdout)["spin"] == (2.43, 442)
    assert functions(fnprof, *EXE, *both)["spin"]["self"] == 2431 * SECOND // 1000
    assert "100 and 1000 Hz" in fnprof("gprof", "-s", "a.out", *both, status=1).stderr
    assert not (tmp_path / "gmon.sum").exists()


def test_blocks_are_a_metric(gmon, fnprof, tmp_path):
    gmon.blocks = [(extents(tmp_path)["odd"][0] + offset, 2**33) for offset in (0, 20)]
    (tmp_path / "gmon.out").write_bytes(gmon.tagged())
    assert functions(fnprof, *EXE, "--metric", "blocks", "gmon.out")["odd"]["self"] == 2**34


@pytest.mark.parametrize("source, flags", [
    (CYCLE.replace("sink = 0;", "sink = 0; sink++;"), ["-pg"]),
    (CYCLE, ["-pg", "-O2"]),
    (CYCLE, []),
    (CYCLE, ["-pg", "-no-pie"]),
    # The same size, with code moved from one function to another.
    (CYCLE.replace("sink = 0;", "").replace("spin(20);", "sink = 0; spin(20);"), ["-pg"]),
], ids=["edited", "optimised", "plain", "no-pie", "moved"])
def test_another_build_is_refused(source, flags, gmon, fnprof, tmp_path):
    (tmp_path / "a.c").write_text(source)
    sh(tmp_path, "gcc", "a.c", *flags)
    for words in (["gprof"], ["report", *EXE, "gmon.out"]):
        assert "not a profile of this build of a.out" in fnprof(*words, status=None).stderr


@pytest.mark.parametrize("change, message", [
    (lambda data: data[:-3], "ends inside an arc"),
    (lambda data: data[:100], "ends inside a histogram"),
    (lambda data: data + b"\7", "no record has the tag 7"),
    (lambda data: b"gmon\xff\xff\1\0" + data[8:], "sprof"),
    (lambda data: b"", "not a gmon.out file"),
])
def test_damage_is_named(change, message, gmon, fnprof, tmp_path):
    (tmp_path / "gmon.out").write_bytes(change(gmon.tagged()))
    assert message in fnprof("gprof", status=1).stderr


def test_any_damage_ends_cleanly(gmon, fnprof, tmp_path):
    rng = random.Random(5)
    for _ in range(60):
        data = bytearray(gmon.tagged())
        data[rng.choice([rng.randrange(61), -rng.randrange(1, 190)])] = rng.randrange(256)
        (tmp_path / "gmon.out").write_bytes(data)
        for words in (["gprof", "-l"], ["report", *EXE, "gmon.out"]):
            done = fnprof(*words, status=None)
            assert done.returncode == 0 or done.stderr.startswith("fnprof: gmon.out: "), done.stderr


@pytest.mark.parametrize("words, message", [
    ("-d", "-d (--debug) is not supported"),
    ("-O prof", "-O prof is not supported"),
    ("--demangle=java", "--demangle=java is not supported"),
    ("-U", "no option -U"),
    ("-k", "-k needs an argument"),
    ("-pspim", "did you mean spin"),
    ("-r -R map", "not both"),
    ("missing", "missing: No such file"),
    ("a.c", "not an ELF file"),
    ("-S a.c", "a.c: line 1"),
])
def test_refusals(words, message, gmon, fnprof):
    assert message in fnprof("gprof", *words.split(), status=1).stderr


def test_needs_a_program(gmon, fnprof):
    assert "--exe" in fnprof("report", "gmon.out", status=2).stderr


def test_static_call_graph(gmon, fnprof):
    text = fnprof("gprof", "-b", "-q", "-c").stdout
    assert re.findall(r" 0/(\d+) +(\w+)", text) == [("221", "unused")]


def test_link_orders(gmon, fnprof, tmp_path):
    order = fnprof("gprof", "-r").stdout.split()
    assert sorted(order) == sorted(sh(tmp_path, "gprof", "-r").split())
    assert set(order[:5]) == {"main", *CYCLE_CALLS}
    assert order.index("spin") == order.index("even") + 1
    (tmp_path / "map").write_text("idle.o:00 T unused\nidle.o:   U spin\n"
                                  "hot.o:00 T even\nhot.o:10 t spin\ndata.o:00 D sink\n")
    assert fnprof("gprof", "-R", "map").stdout.split() == ["hot.o", "idle.o", "data.o"]


def test_annotation_of_moved_source_into_a_file(gmon, fnprof, tmp_path):
    (tmp_path / "moved").mkdir()
    (tmp_path / "a.c").rename(tmp_path / "moved" / "a.c")
    assert "cannot find" in fnprof("gprof", "-A").stderr
    fnprof("gprof", "-A", "-y", "-I", "moved")
    text = (tmp_path / "a.c-ann").read_text()
    assert "221 -> {" in text and "4   Lines executed" in text


UNEVEN = """
volatile long sink;
void spin(long n) { while (n--) sink++; }
void cheap(void) { spin(1); }
void costly(void) { spin(100000000); }
int main(void) { for (int i = 0; i < 999; i++) cheap(); costly(); }
"""


@pytest.fixture
def recording(fnprof, tmp_path):
    (tmp_path / "a.c").write_text(UNEVEN)
    sh(tmp_path, "gcc", "-g", "a.c")
    fnprof("record", "--", "./a.out")
    return functions(fnprof, "profile.fnprof")


def test_gnu_gprof_reads_an_export(recording, fnprof, tmp_path):
    assert "left out" in fnprof("export", "--to", "gmon", "-o", "gmon.out").stderr
    rows = flat(sh(tmp_path, "gprof", "-b"))
    assert [rows[name][1] for name in ("spin", "cheap", "costly")] == [1000, 999, 1]
    assert rows["spin"][0] == pytest.approx(recording["spin"]["self"] / SECOND, abs=0.006)
    again = functions(fnprof, *EXE, "gmon.out")["spin"]
    assert again["self"] == pytest.approx(recording["spin"]["self"], abs=SECOND / 1000)


def test_a_recording_keeps_its_measured_time(recording, fnprof):
    text = fnprof("gprof", "-b", "profile.fnprof").stdout
    assert fnprof("gprof", "-b", "a.out", "profile.fnprof").stdout == text
    assert flat(text)["spin"][1] == 1000
    shares = {name: float(share)
              for share, name in re.findall(r"^\[\d+\] +([\d.]+) .* (\w+) \[", text, re.M)}
    total = json.loads(fnprof("report", "--format", "json").stdout)["total"]
    assert shares["costly"] == pytest.approx(100 * recording["costly"]["total"] / total, abs=0.06)
    assert shares["costly"] > shares["cheap"]
    assert "spin (a.c:3 @ " in fnprof("gprof", "-l", "profile.fnprof").stdout
