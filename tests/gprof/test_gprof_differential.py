"""`fnprof gprof` prints what GNU gprof does, byte for byte, on input that avoids gprof's faults.

The programs and their arcs are real. The samples are seeded, so that every function has some, and
lie in bins of exactly four bytes, which gprof credits rightly. gprof is given the true call sites,
as objdump finds them, while fnprof gets glibc's rounded ones.
"""
import random
import re
import shutil
import subprocess

import pytest
from gmon_files import CYCLE, Gmon, build_and_run, direct_calls, extents, sh

CLASSES = """\
volatile int sink;
namespace shapes {
struct Square {
    int side;
    explicit Square(int n) : side(n) {}
    ~Square() { sink = side; }
    int area() const { return side * side; }
};
template <typename T> T twice(T x) { return x + x; }
}
static int sum(int n) { return n ? shapes::Square(n).area() + sum(n - 1) : 0; }
extern "C" int fact(int n) { return shapes::twice(n) + shapes::twice(1.0); }
extern "C" int odd(int n) { return sum(n) + fact(n); }
int main()
{
    for (int i = 0; i < 9; i++)
        sink = odd(i) + fact(i);
}
"""


def tangle(seed):
    """Two files of functions that call each other at random, with a few cycles."""
    rng = random.Random(seed)
    names = ["odd", "fact"] + [rng.choice(["f", "_g", "long_name_for_a_step_"]) + str(i)
                               for i in range(24)]
    head = "extern int sink;\n" + "".join(f"void {name}(int);\n" for name in names)
    bodies = []
    for i, name in enumerate(names):
        callees = rng.sample(names[i + 1:], min(rng.randrange(4), len(names) - i - 1))
        if rng.random() < 0.25:
            callees.append(names[max(0, i - rng.randrange(3))])
        lines = "".join(f"    for (int i = 0; n && i < {rng.randint(1, 3)}; i++)\n"
                        f"        {callee}(n - 1);\n" for callee in callees)
        bodies.append(f"void {name}(int n)\n{{\n    sink++;\n{lines}}}\n")
    roots = "".join(f"    {name}(5);\n" for name in names[:8])
    return {"a.c": head + "".join(bodies[::2]) + f"int sink;\nint main(void)\n{{\n{roots}}}\n",
            "b.c": head + "".join(bodies[1::2])}


PROGRAMS = {
    "cycle": ({"a.c": CYCLE}, "gcc", []),
    "no-pie": ({"a.c": CYCLE}, "gcc", ["-no-pie", "-fno-pie"]),
    "static": ({"a.c": CYCLE}, "gcc", ["-static"]),
    "classes": ({"a.c": CLASSES}, "g++", []),
    **{f"tangle{seed}": (tangle(seed), "gcc", []) for seed in range(6)},
}

OPTIONS = """
-p | -q | -P | -Q | -B | -J | -Z | -T | -z | -zT | -L | -a | -D | -w50 | -w 132 | -i | -i -p
--no-demangle | --demangle=gnu-v3 | --inline-file-names | --inline-file-names -L | -O magic
-pfact | -Pfact | -pfact -podd | -pfact -q | -Pfact -q | -pa.c | -pa.c:odd | -P:odd | -Pa.c: -q
-qfact | -qodd | -qmain | -Qodd | -Qmain | -qmain -Qfact | --graph=fact | --no-graph=fact
-e fact | -E fact | -f fact | -F fact | -n fact | -N fact | -n odd -N fact | -N odd
-k main/fact | -k /fact | -k odd/ | -qmain/fact | -Qmain/odd | -qmain/ -Q/fact
-C | -Cfact | -Zfact | -C -l | -C -p | -l | -l -p | -l -L | -l -pfact | -l -T
-Aa.c | -Aa.c -l | -Aa.c -l -x | -Aa.c -m 20 | -Aa.c -t 2 | -Aa.c -t 0 | -Afact -p
a.out gmon.out gmon.out | -S symbols | @arguments
""".strip().replace("\n", "|").split("|")


def seed_samples(folder):
    gmon = Gmon.load(folder / "gmon.out").clear()
    rng = random.Random(1)
    entered = [to for _, to, _ in gmon.arcs]
    for name, (start, size) in sorted(extents(folder).items()):
        if name == "main" or any(start <= to < start + size for to in entered):
            for _ in range(3):
                gmon.sample(rng.randrange(start + 4, start + size - 4), rng.randrange(1, 900))
    return gmon


def find_call_sites(folder, gmon):
    """Moves each arc's start from its bucket into the call instruction."""
    sites, starts = direct_calls(folder), sorted(start for start, _ in extents(folder).values())
    for i, (bucket, to, count) in enumerate(gmon.arcs):
        callee = max(start for start in starts if start <= to)
        found = [at - 1 for at in range(bucket, bucket + 16) if sites.get(at) == callee]
        gmon.arcs[i] = (found[0] if found else bucket, to, count)


@pytest.fixture(scope="module", params=PROGRAMS)
def pair(request, tmp_path_factory):
    """A folder for fnprof, and one for gprof."""
    sources, compiler, flags = PROGRAMS[request.param]
    ours = tmp_path_factory.mktemp("ours")
    build_and_run(ours, sources, *flags, compiler=compiler)
    gmon = seed_samples(ours)
    (ours / "gmon.out").write_bytes(gmon.tagged())
    (ours / "arguments").write_text("-p\n'-qfact'\n")
    # gprof takes no weak symbols from such a file.
    (ours / "symbols").write_text(sh(ours, "nm", "--defined-only", "a.out").replace(" W ", " T "))
    theirs = shutil.copytree(ours, tmp_path_factory.mktemp("theirs"), dirs_exist_ok=True)
    find_call_sites(ours, gmon)
    (theirs / "gmon.out").write_bytes(gmon.tagged())
    return request.param, ours, theirs


def comparable(text):
    """Less the lines on which gprof counts code that never ran as executed."""
    return re.sub(r".*(Lines executed|of the file executed)\n", "", text)


def test_same_output(pair, fnprof):
    name, ours, theirs = pair
    for options in ["", *OPTIONS]:
        words = ["-b", *options.split()]
        # gprof drops the C library's clones, which shifts the ranks of unused functions.
        if name == "static" and options.strip() not in ("", "-p", "-T", "-C", "-qodd"):
            continue
        expected = sh(theirs, "gprof", *words)
        found = fnprof("gprof", *words, cwd=ours).stdout
        assert comparable(found) == comparable(expected), options


def test_sum_gives_gprof_the_same_report(pair, fnprof):
    _, _, theirs = pair
    assert fnprof("gprof", "-s", "a.out", "gmon.out", "gmon.out", cwd=theirs).stdout == ""
    assert (sh(theirs, "gprof", "-b", "a.out", "gmon.sum")
            == sh(theirs, "gprof", "-b", "a.out", "gmon.out", "gmon.out"))


@pytest.mark.parametrize("options", ["-l -C", "-l -A", "-l -A -x", "-l -i"])
def test_basic_blocks(options, fnprof, tmp_path):
    build_and_run(tmp_path, {"a.c": CYCLE})
    gmon = seed_samples(tmp_path)
    find_call_sites(tmp_path, gmon)
    start, size = extents(tmp_path)["odd"]
    gmon.blocks = [(address, 7 + address % 3) for address in range(start + 18, start + size, 9)]
    (tmp_path / "gmon.out").write_bytes(gmon.tagged())
    assert (comparable(fnprof("gprof", *options.split()).stdout)
            == comparable(sh(tmp_path, "gprof", *options.split())))


@pytest.mark.parametrize("modern", [True, False])
def test_bsd_layouts_both_ways(modern, fnprof, tmp_path):
    build_and_run(tmp_path, {"a.c": CYCLE})
    (tmp_path / "gmon.out").write_bytes(seed_samples(tmp_path).bsd(modern))
    expected = sh(tmp_path, "gprof", "-b")
    assert fnprof("gprof", "-b").stdout == expected
    fnprof("gprof", "-s", "-O", "4.4bsd" if modern else "bsd")
    assert not (tmp_path / "gmon.sum").read_bytes().startswith(b"gmon")
    assert sh(tmp_path, "gprof", "-b", "a.out", "gmon.sum") == expected


def test_reads_gprofs_own_sum(fnprof, tmp_path):
    build_and_run(tmp_path, {"a.c": CYCLE})
    (tmp_path / "gmon.out").write_bytes(seed_samples(tmp_path).tagged())
    sh(tmp_path, "gprof", "-s")
    words = ["-b", "a.out", "gmon.sum", "gmon.out"]
    assert fnprof("gprof", *words).stdout == sh(tmp_path, "gprof", *words)


def test_through_a_link_and_standard_input(build_dir, tmp_path):
    build_and_run(tmp_path, {"a.c": CYCLE})
    data = seed_samples(tmp_path).tagged()
    (tmp_path / "gmon.out").write_bytes(data)
    (tmp_path / "gprof").symlink_to(build_dir / "fnprof")
    found = subprocess.check_output(["./gprof", "-b", "a.out", "-"], cwd=tmp_path, input=data)
    assert found.decode() == sh(tmp_path, "gprof", "-b")


@pytest.mark.parametrize("name", ["arm32", "bigtest", "foocpp", "foox", "mingw32-bsd44",
                                  "partially-pg-build"])
def test_samples(name, samples, fnprof):
    def rows(text):
        return sorted(re.findall(r"^ *[\d.]+ +[\d.]+ +([\d.]+) +(\d+) +[\d.]+ +[\d.]+  (.*)$",
                                 text.split("\f")[0], re.M))
    folder = samples / "gmon" / name
    found = fnprof("gprof", "-b", "-S", "symbols.nm", cwd=folder).stdout
    expected = (folder / "gprof-2.40.txt").read_text()
    assert rows(found) == rows(expected)
    assert found.count("\n") > 5 and found.count("-" * 47) == expected.count("-" * 47)
