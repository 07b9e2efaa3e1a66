"""`fnprof gprof` beside GNU gprof, on the profiles of real runs."""
import random
import subprocess
from pathlib import Path

from harness import FNPROF, Bench, Command, cached, case

CALLEES = 6


def source(functions: int) -> str:
    """Each function, the first time that it is entered, calls six others."""
    rng = random.Random(1)
    parts = [f"char seen[{functions}];\nvolatile long sink;\n"]
    parts += [f"void f{i}(void);\n" for i in range(functions)]
    for i in range(functions):
        later = range(i + 1, functions)
        callees = rng.sample(later if len(later) >= CALLEES else range(functions), CALLEES)
        parts.append(f"void f{i}(void)\n{{\nif (seen[{i}]) return;\nseen[{i}] = 1;\n"
                     "for (int i = 0; i < 9000; i++) sink++;\n"
                     + "".join(f"f{callee}();\n" for callee in callees) + "}\n")
    calls = "".join(f"f{i}();\n" for i in reversed(range(functions)))
    # glibc's table of arcs is sized by the code.
    return "".join(parts) + f'int main(void)\n{{\n{calls}}}\nasm(".skip {150 * functions}");\n'


def profiled(functions: int) -> list[Path]:
    text = source(functions)

    def make(folder: Path) -> None:
        (folder / "a.c").write_text(text)
        subprocess.run(["gcc", "-g", "-pg", "a.c"], cwd=folder, check=True)
        subprocess.run(["./a.out"], cwd=folder, check=True)
    folder = cached(f"gprof-{functions}", make, text)
    return [folder / "a.out", folder / "gmon.out"]


def compare(bench: Bench, words: list[object], at_least: float, tiny: bool = False) -> None:
    runs = bench.compare({"fnprof": [FNPROF, "gprof", *words],
                          "gprof": Command(["gprof", *words], repeat=None if tiny else 0)},
                         repeat=200 if tiny else 5)
    bench.target("speed / gprof's", runs["gprof"].seconds / runs["fnprof"].seconds, "x",
                 at_least=at_least)


@case
def full_report(bench: Bench) -> None:
    """20,000 functions and 140,000 arcs."""
    compare(bench, [*profiled(20_000)], at_least=10)


@case
def line_mode(bench: Bench) -> None:
    """By line, with a quarter of the functions, since gprof takes over a minute on them all."""
    compare(bench, ["-l", *profiled(5_000)], at_least=10)
    runs = bench.compare({"fnprof, all": [FNPROF, "gprof", "-l", *profiled(20_000)]})
    bench.figure("20,000 functions", runs["fnprof, all"].seconds, "s")


@case
def tiny_file(bench: Bench) -> None:
    """Eight functions."""
    compare(bench, [*profiled(8)], at_least=1, tiny=True)
