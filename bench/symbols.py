"""Naming 100,000 addresses with lines and inlined functions, beside llvm-symbolizer."""
import random
import subprocess
from pathlib import Path

from harness import BUILD, ROOT, Bench, cached, case

ADDRESSES = 100_000
NAMER = BUILD / "name_addresses"


def compare(bench: Bench, program: Path | str) -> None:
    rows = [line.split() for line in bench.run([NAMER, "symbols", program]).splitlines()]
    extents = [(int(row[0], 16), int(row[1], 16)) for row in rows]
    rng = random.Random(1)
    chosen = rng.choices(extents, [size for _, size in extents], k=ADDRESSES)
    (bench.folder / "addresses").write_text(
        "".join(f"{start + rng.randrange(size):#x}\n" for start, size in chosen))
    fed = ["sh", "-c", 'exec env -u DEBUGINFOD_URLS "$@" < addresses', "sh"]
    runs = bench.compare({
        "fnprof": [*fed, NAMER, "lines", program],
        "llvm-symbolizer": [*fed, "llvm-symbolizer", "--output-style=GNU", "--no-demangle", "-a",
                            "-e", program],
    }, repeat=3)
    ours, theirs = runs["fnprof"], runs["llvm-symbolizer"]
    bench.figure("frames / llvm-symbolizer's", ours.output.count("\n") / theirs.output.count("\n"))
    bench.target("speed / llvm-symbolizer's", theirs.seconds / ours.seconds, "x", at_least=2)


@case
def one_large_unit(bench: Bench) -> None:
    """Duktape, which is one compilation unit."""
    source = ROOT / "bench" / "workloads" / "js.c"
    command = ["gcc", "-O2", "-g", "-I/usr/share/duktape", str(source),
               "/usr/share/duktape/duktape.c", "-lm"]
    folder = cached("symbols-js", lambda folder: subprocess.run(command, cwd=folder, check=True),
                    source, command)
    compare(bench, folder / "a.out")


@case
def compressed_debug_file(bench: Bench) -> None:
    """The C library, whose DWARF is apart and compressed."""
    compare(bench, bench.run(["gcc", "-print-file-name=libc.so.6"]).strip())
