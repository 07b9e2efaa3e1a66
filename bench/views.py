"""Reports, diffs and merges: beside perf report, and on very large profiles."""
import random
import subprocess
from pathlib import Path

from harness import FNPROF, Bench, Command, Words, cached, case
from recording.programs import JS

VIEWS = ["", "--tree", "--tree --format json", "--tree --format csv", "--tree --top 0",
         "--inverted", "--inverted --format json", "--graph", "--graph --lines --format json",
         "--callers f3_1", "--lines", "--annotate f3_1", "--by module", "--by thread",
         "--by category", "--tree --focus f3_1", "--tree --hide f3_1", "--tree --inlines"]


def time_views(bench: Bench, profile: Path) -> None:
    commands: dict[str, Words] = {view or "flat": [FNPROF, "report", profile, *view.split()]
                                  for view in VIEWS}
    commands["diff"] = [FNPROF, "diff", profile, profile]
    commands["diff --contexts"] = [FNPROF, "diff", "--contexts", profile, profile]
    runs = bench.compare(commands, repeat=2)
    slowest = max(runs, key=lambda name: runs[name].seconds)
    bench.figure("flat", runs["flat"].seconds, "s")
    bench.target(f"slowest view ({slowest})", runs[slowest].seconds, "s", at_most=1)


@case
def perf_report(bench: Bench) -> None:
    """The report of js.c beside perf's, both sampled at 1000 Hz with whole stacks."""
    program = [JS.build(), 2 * JS.rounds]
    bench.run([FNPROF, "record", "--rate", 1000, "--", *program])
    bench.run(["perf", "record", "-F", 1000, "--call-graph", "dwarf", "--", *program])
    perf = ["perf", "report", "--stdio"]
    runs = bench.compare({
        "fnprof": [FNPROF, "report"],
        "fnprof --tree": [FNPROF, "report", "--tree"],
        "perf": Command(perf, repeat=1),
        # Self and total by function and no more, which is perf's quickest way to the flat view.
        "perf, flat": Command([*perf, "--no-inline", "-g", "none"], repeat=2),
    })
    for ours, theirs in (("fnprof --tree", "perf"), ("fnprof", "perf, flat")):
        bench.target(f"{ours}: speed / {theirs}", runs[theirs].seconds / runs[ours].seconds,
                     at_least=10)


def write_wide_program(folder: Path) -> None:
    """Six layers of ten functions that each call the whole next layer: 1,111,110 contexts."""
    def calls(layer: int) -> str:
        return "".join(f"\tf{layer}_{i}();\n" for i in range(10))
    source = "volatile long sum;\n"
    for layer in reversed(range(6)):
        body = calls(layer + 1) if layer < 5 else "\tfor (int i = 0; i < 500; i++) sum += i;\n"
        source += "".join(f"void f{layer}_{i}(void)\n{{\n{body}}}\n" for i in range(10))
    (folder / "wide.c").write_text(f"{source}int main(void)\n{{\n{calls(0)}}}\n")
    subprocess.run(["gcc", "-g", "wide.c", "-o", "wide"], cwd=folder, check=True)


@case
def million_recorded(bench: Bench) -> None:
    """Every view of a recording that has over a million contexts."""
    bench.run([FNPROF, "record", "--", cached("wide", write_wide_program) / "wide"])
    calls = bench.run([FNPROF, "export", "--to", "folded", "--metric", "calls"])
    bench.target("contexts", calls.count("\n"), at_least=1_000_000)
    time_views(bench, bench.folder / "profile.fnprof")


def write_random_stacks(folder: Path) -> None:
    """A million contexts of 4,000 functions, each with a cost, stored in no helpful order."""
    rng = random.Random(1)
    paths = {"main": None}
    parents = ["main"]
    while len(paths) < 1_000_000:
        parent = rng.choice(parents)
        depth = parent.count(";")
        path = f"{parent};f{depth}_{rng.randrange(100)}"
        if path not in paths and depth < 40:
            paths[path] = None
            parents.append(path)
    with (folder / "stacks").open("w") as out:
        out.writelines(f"{path} {rng.randrange(1, 100)}\n" for path in [*paths, "main;f3_1"])


@case
def million_sampled(bench: Bench) -> None:
    """Every view of a million random contexts."""
    stacks = cached("random-stacks", write_random_stacks) / "stacks"
    bench.run([FNPROF, "export", "--to", "fnprof", "-o", "random.fnprof", stacks])
    time_views(bench, bench.folder / "random.fnprof")


@case
def merge(bench: Bench) -> None:
    """Memory for merging 1,000 recordings of js.c, against 10. There are 10 distinct ones."""
    names = [f"run-{i}.fnprof" for i in range(10)]
    for name in names:
        bench.run([FNPROF, "record", "-o", name, "--", JS.build(), 2])
    runs = bench.compare({
        str(count): Command([FNPROF, "merge", "-o", "sum.fnprof", *names * (count // 10)], repeat=1)
        for count in (10, 1000)})
    bench.figure("1,000 profiles", runs["1000"].seconds, "s")
    bench.figure("peak memory", runs["1000"].peak_bytes / 1e6, "MB")
    bench.target("memory for 1,000 / for 10", runs["1000"].peak_bytes / runs["10"].peak_bytes,
                 at_most=1.1)


@case
def deep(bench: Bench) -> None:
    """Views of one stack of 100,000 distinct functions."""
    (bench.folder / "deep").write_text(";".join(f"f{i}" for i in range(100_000)) + " 1\n")
    runs = bench.compare({view or "flat": [FNPROF, "report", "deep", *view.split()]
                          for view in ("", "--tree", "--inverted", "--graph", "--by category")},
                         repeat=2)
    bench.target("slowest view", max(run.seconds for run in runs.values()), "s", at_most=1)
