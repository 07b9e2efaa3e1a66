"""Names and source positions, against nm, c++filt and llvm-symbolizer."""
import os
import random
import re
import shutil
import subprocess

import pytest

C = {
    "util.h": """\
extern volatile int sink;
static inline __attribute__((always_inline)) void bump(int n)
{
    for (int i = 0; i < n; i++) sink += i;
}
static inline __attribute__((always_inline)) void twice(int n) { bump(n); sink = 1; bump(n + 1); }
__attribute__((cold)) void rare(void);
void other(int n);
""",
    "a.c": """\
#include "util.h"
volatile int sink;
__attribute__((noinline)) static void helper(int n) { if (n == 7) { rare(); twice(n); } bump(n); }
__attribute__((noinline)) void work(int n)
{
    twice(n);
    helper(n);
}
int main(int argc, char **argv) { (void)argv; work(argc); other(argc); return 0; }
""",
    "b.c": """\
#include "util.h"
#define TEN(x) x x x x x x x x x x
void dropped(int n) { TEN(TEN(twice(n);)) }
__attribute__((noinline)) void rare(void) { sink++; }
__attribute__((noinline)) static void helper(int n) { if (n == 9) { rare(); bump(n); } twice(n); }
void other(int n) { helper(n); twice(n); }
""",
}
CXX = {"a.cpp": """\
#include <algorithm>
#include <map>
#include <vector>
struct Tally { std::map<int, int> seen; void add(int key); };
__attribute__((noinline)) void Tally::add(int key) { seen[key]++; }
int main(int argc, char **) {
    std::vector<int> keys(argc * 50, argc);
    std::sort(keys.begin(), keys.end(), [](int a, int b) { return a > b; });
    Tally tally;
    for (int key : keys) tally.add(key);
    return tally.seen.size();
}
"""}
FORTRAN = {"a.f90": """\
program main
  integer :: i
  read *, i
  print *, outer(i)
contains
  integer function inner(n)
    inner = n * n + mod(n, 7)
  end function
  integer function outer(n)
    outer = inner(n) + inner(n + 3)
  end function
end program
"""}
RUST = {"a.rs": """\
#[inline(never)]
fn squares(n: usize) -> usize { (0..n).map(|x| x * x % 7).sum() }
fn main() { println!("{}", squares(std::env::args().count())); }
"""}
GC = "-ffunction-sections -Wl,--gc-sections"
BUILDS = {
    **{flags: (C, f"{flags} a.c b.c") for flags in [
        "gcc -gdwarf-2", "gcc -gdwarf-4", "gcc -gdwarf-5", "gcc -gdwarf64", "gcc -gz", "gcc -flto",
        "clang -gdwarf-4", "clang -gdwarf-5", "clang -gline-tables-only"]},
    "g++": (CXX, "g++ a.cpp"),
    "g++ type units": (CXX, "g++ -fdebug-types-section a.cpp"),
    "clang++": (CXX, "clang++ a.cpp"),
    "gfortran": (FORTRAN, "gfortran a.f90"),
    "rustc": (RUST, "rustc a.rs -o a.out"),
}


@pytest.fixture
def sh(tmp_path, build_dir):
    def run(command, stdin="", **env):
        words = [build_dir / word if word == "name_addresses" else word for word in command.split()]
        done = subprocess.run(words, cwd=tmp_path, input=stdin, capture_output=True, text=True,
                              errors="replace", env={**os.environ, "DEBUGINFOD_URLS": "", **env})
        assert done.returncode == 0, done.stderr
        return done.stdout
    return run


@pytest.fixture
def build(sh, tmp_path):
    def run(sources, command):
        for name, text in sources.items():
            (tmp_path / name).write_text(text)
        compiler, rest = command.split(" ", 1)
        sh(f"{compiler} {'-O' if compiler == 'rustc' else '-O2'} -g {rest}")
    return run


def symbols(sh, path="a.out"):
    """The address, size, name and owner's address of each function."""
    rows = map(str.split, sh(f"name_addresses symbols {path}").splitlines())
    return [(int(at, 16), int(size, 16), name, int(owner, 16)) for at, size, name, owner in rows]


def addresses(sh, path="a.out"):
    every = [at + i for at, size, _, _ in symbols(sh, path) for i in range(size)]
    return "".join(f"{at:#x}\n" for at in random.Random(1).sample(every, min(len(every), 3000)))


def frames(text):
    """Each address's inlined functions and positions. With no line, a file means nothing."""
    found = {}
    text = re.sub(r" \(discriminator \d+\)", "", text)
    for block in re.split(r"^0x", text, flags=re.M)[1:]:
        address, *lines = block.splitlines()
        places = ["" if at.endswith(":0") else os.path.basename(at) for at in lines[1::2]]
        found[address] = (lines[:-2:2], places)
    return found


def ours(sh, wanted, path="a.out", **env):
    return frames(sh(f"name_addresses lines {path}", wanted, **env))


def llvms(sh, wanted, path="a.out"):
    return frames(sh(f"llvm-symbolizer --output-style=GNU --no-demangle -a -e {path}", wanted))


@pytest.mark.parametrize("name", BUILDS)
def test_lines_and_inlines(name, build, sh):
    build(*BUILDS[name])
    wanted = addresses(sh)
    expected = llvms(sh, wanted)
    assert any(inlined for inlined, _ in expected.values())
    assert ours(sh, wanted) == expected


def test_the_c_librarys_debug_file(sh):
    libc = sh("gcc -print-file-name=libc.so.6").strip()
    wanted = addresses(sh, libc)
    assert ours(sh, wanted, libc) == llvms(sh, wanted, libc)
    names = {name for _, _, name, _ in symbols(sh, libc)}
    assert {"malloc", "free", "puts", "write", "pthread_create", "_int_malloc"} <= names
    assert not any("@" in name for name in names)


COMPILERS = ["gcc", "gcc -gdwarf-4", "clang", "clang -gdwarf-4"]


@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("compiler", COMPILERS)
def test_dropped_code_hides_nothing(compiler, linker, build, sh):
    """The dropped function is longer than the way from address 0 to the code that stays."""
    build(C, f"{compiler} -fuse-ld={linker} {GC} a.c b.c")
    places = {at for _, found in ours(sh, addresses(sh)).values() for at in found}
    assert {"a.c:6", "b.c:6"} <= places and "b.c:3" not in places


@pytest.mark.parametrize("compiler", COMPILERS)
def test_split_dwarf(compiler, build, sh, tmp_path):
    build(C, f"{compiler} a.c b.c")
    wanted = addresses(sh)
    expected = llvms(sh, wanted)
    build(C, f"{compiler} -gsplit-dwarf -c a.c b.c")
    sh(f"{compiler} a.o b.o")
    assert ours(sh, wanted) == expected
    for part in ("a.dwo", "b.dwo"):
        (tmp_path / part).unlink()
    assert ours(sh, wanted) == {at: ([], places[:1]) for at, (_, places) in expected.items()}


@pytest.mark.parametrize("change", [
    "dwz -m common.debug a.out copy", "objcopy --compress-debug-sections=zstd a.out"])
def test_rewritten_dwarf(change, build, sh, tmp_path):
    build(CXX, "g++ a.cpp")
    wanted = addresses(sh)
    questions = [f"name_addresses {what} a.out" for what in ("lines", "declarations", "functions")]
    expected = [sh(question, wanted) for question in questions]
    shutil.copy(tmp_path / "a.out", tmp_path / "copy")
    sh(change)
    assert [sh(question, wanted) for question in questions] == expected


@pytest.mark.parametrize("compiler", ["gcc", "gcc -flto", "clang"])
def test_declarations(compiler, build, sh, tmp_path):
    build(C, f"{compiler} a.c b.c")
    assert f"work {tmp_path}/a.c:4\n" in sh("name_addresses functions a.out")
    declared = frames(sh("name_addresses declarations a.out", addresses(sh)))
    pairs = {pair for found in declared.values() for pair in zip(*found)}
    assert {("bump", "util.h:2"), ("twice", "util.h:6")} <= pairs


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_debug_files_must_match(build_id, build, sh, tmp_path):
    build(C, f"gcc -Wl,--build-id={build_id} a.c b.c")
    wanted, table = addresses(sh), symbols(sh)
    expected = llvms(sh, wanted)
    sh("objcopy --only-keep-debug a.out a.debug")
    sh("objcopy --strip-all --add-gnu-debuglink=a.debug a.out")
    assert (symbols(sh), ours(sh, wanted)) == (table, expected)

    (tmp_path / "store").mkdir()
    (tmp_path / "a.debug").rename(tmp_path / "store" / "a.debug")
    assert ours(sh, wanted, FNPROF_DEBUG_PATH="store") == expected
    build(C, f"gcc -Wl,--build-id={build_id} -O1 a.c b.c -o a.debug")
    assert symbols(sh) == []


@pytest.mark.parametrize("linker", ["bfd", "lld"])
def test_symbols_and_cold_parts(linker, build, sh):
    build(C, f"gcc -fuse-ld={linker} a.c b.c")
    table = symbols(sh)
    listed = re.findall(r"^(\w+) (\w+) [Tt] (\S+)$", sh("nm -S a.out"), re.M)
    assert {(int(at, 16), int(size, 16), name) for at, size, name in listed} == {
        row[:3] for row in table if row[1]}
    helpers = [at for at, _, name, _ in table if name == "helper"]
    assert [owner for _, _, name, owner in table if name == "helper.cold"] == helpers
    assert len(helpers) == 2
    assert f"{sh('name_addresses address a.out sink').strip()} B sink" in sh("nm a.out")


def test_demangling(sh):
    names = "_ZN5Tally3addEi\n_ZL3sumi.isra.0\n_Z1fv.cold\nplain\n_Zbroken\n"
    assert sh("name_addresses demangle", names) == sh("c++filt", names)
    arguments = 600
    assert (sh("name_addresses demangle", "_Z1f" + "3Foo" * arguments)
            == f"f({', '.join(['Foo'] * arguments)})\n")
    legacy = "_ZN1a7squares17h0123456789abcdefE"
    rust = f"{legacy}\n{legacy}.llvm.123\n{legacy}.cold.1\n_RNvCs15kBYyAo9fc_1a7squares\n"
    assert sh("name_addresses demangle", rust).split() == [
        "a::squares", "a::squares", "a::squares.cold.1", "a::squares"]


@pytest.mark.parametrize("compiler", ["gcc", "clang -gdwarf-4"])
def test_damaged_dwarf_is_only_unknown(compiler, build, sh, tmp_path):
    build(C, f"{compiler} a.c b.c")
    wanted, whole = addresses(sh), (tmp_path / "a.out").read_bytes()
    sections = re.findall(r"\.debug_\w+ +PROGBITS +\w+ (\w+) (\w+)", sh("readelf -SW a.out"))
    rng = random.Random(2)
    for _ in range(40):
        data = bytearray(whole)
        for offset, size in rng.sample(sections, 3):
            data[int(offset, 16) + rng.randrange(min(int(size, 16), 400))] = rng.randrange(256)
        (tmp_path / "damaged").write_bytes(data)
        assert sh("name_addresses lines damaged", wanted).count("0x") >= wanted.count("0x")
