"""The recorder's cost and accuracy, beside gprof, uftrace, callgrind and perf.

`--skip uftrace --skip callgrind --skip perf` leaves out the peers that take longest.
"""
import json
import shutil
from statistics import mean
from typing import Container

from harness import FNPROF, Bench, Command, Timing, Words, case
from recording import counts, programs, shares
from recording.programs import FONT, JS, JSON, SORT, STEADY_JS, TASKS, WORKLOADS, Program
from recording.symbols import Symbols

MEGABYTE = 1e6


def recorded(command: Words, *options: object) -> Words:
    return [FNPROF, "record", *options, "--", *command]


def under_uftrace(bench: Bench, command: Words, repeat: int | None = None) -> Command:
    # Most of CPython may be in a library, which fnprof patches unasked and uftrace does not.
    library = ["-P", ".@libpython"] if command[0] == programs.python() else []
    return Command(["uftrace", "record", "-P", ".", *library, *command], repeat=repeat,
                   before=lambda: shutil.rmtree(bench.folder / "uftrace.data", ignore_errors=True))


def profile_megabytes(bench: Bench) -> float:
    return (bench.folder / "profile.fnprof").stat().st_size / MEGABYTE


def total_calls(bench: Bench) -> int:
    rows = json.loads(bench.run([FNPROF, "report", "--format", "json"]))["functions"]
    return sum(row["calls"] or 0 for row in rows)


def added(runs: dict[str, Timing], tool: str) -> float:
    return runs[tool].seconds - runs["plain"].seconds


def slowdown(runs: dict[str, Timing], tool: str = "fnprof") -> float:
    return runs[tool].seconds / runs["plain"].seconds


def overhead(bench: Bench, program: Program, rounds: int, skipped: Container[str]) -> None:
    command = [program.build(), rounds]
    slow_peers: dict[str, Command | Words] = {
        "perf": ["perf", "record", "--no-buildid-cache", "--call-graph", "dwarf", "-F", 250,
                 *command],
        "uftrace": under_uftrace(bench, command, repeat=0),
        "callgrind": Command(["valgrind", "--tool=callgrind", *command], repeat=0),
    }
    runs = bench.compare({
        "plain": command,
        "gprof": [program.for_gprof().build(), rounds],
        "fnprof": recorded(command),
        **{tool: words for tool, words in slow_peers.items() if tool not in skipped},
    }, repeat=7)
    calls = total_calls(bench)
    bench.figure("calls", calls / 1e6, "million")
    for tool in list(runs)[1:]:
        bench.figure(f"added per call: {tool}", 1e9 * added(runs, tool) / calls, "ns")
    bench.target("added time / gprof's", added(runs, "fnprof") / added(runs, "gprof"), at_most=0.5)
    if "uftrace" in runs:
        bench.target("added time / uftrace's", added(runs, "fnprof") / added(runs, "uftrace"),
                     at_most=1 / 50)


def same_counts(bench: Bench, program: Program) -> None:
    symbols = Symbols(program.build())
    command = [symbols.program, 1]
    bench.run([*counts.CALLGRIND, *command])
    theirs = counts.callgrind_counts(bench.folder / "callgrind.out", symbols)
    bench.run(recorded(command))
    ours = counts.fnprof_counts(bench.run([FNPROF, "report", "--format", "json"]), symbols)
    different = counts.differences(ours, theirs)
    for name, (our_count, their_count) in different.items():
        print(f"  {name}: fnprof {our_count}, callgrind {their_count}")
    bench.figure("functions called", len(theirs))
    bench.target("counts that differ from callgrind's", len(different), at_most=0)


def same_shares(bench: Bench, program: Program) -> None:
    symbols, long_run = Symbols(program.build()), [8 * program.rounds]
    turns = range(bench.repeat or 3)
    pairs = [(shares.by_perf(bench, symbols, long_run), shares.by_fnprof(bench, symbols, long_run))
             for _ in turns]
    reference = shares.by_perf(bench, symbols, long_run)
    best = mean(shares.overlap(perf, reference) for perf, _ in pairs)
    ours = mean(shares.overlap(fnprof, reference) for _, fnprof in pairs)
    bench.figure("perf's overlap with itself", best, "%")
    bench.target("fnprof falls short of that by", best - ours, "points", at_most=7)
    gprof = shares.by_gprof(bench, Symbols(program.for_gprof().build()), long_run)
    bench.figure("gprof falls short by", best - shares.overlap(gprof, reference), "points")
    if "uftrace" not in bench.skipped:
        uftrace = shares.by_uftrace(bench, symbols, [program.rounds // 4])
        bench.figure("uftrace falls short by", best - shares.overlap(uftrace, reference), "points")


def add_cases(program: Program, steady: Program) -> None:
    def time_case(bench: Bench) -> None:
        """The time that each tool adds to a short run, in which starting and saving count."""
        overhead(bench, program, program.rounds, bench.skipped)

    def long_case(bench: Bench) -> None:
        """The same over about two seconds, for which uftrace would write many gigabytes."""
        overhead(bench, program, 6 * program.rounds, {"uftrace", "callgrind", *bench.skipped})

    def counts_case(bench: Bench) -> None:
        """Each function's calls, against callgrind's."""
        same_counts(bench, steady)

    def shares_case(bench: Bench) -> None:
        """Shares of self time, against perf's on the plain program."""
        same_shares(bench, program)

    case(time_case, program.name)
    case(long_case, f"{program.name}_long")
    case(counts_case, f"{program.name}_counts")
    case(shares_case, f"{program.name}_shares")


add_cases(JS, STEADY_JS)
add_cases(JSON, JSON)
add_cases(FONT, FONT)


@case
def callbacks(bench: Bench) -> None:
    """Calls from a library that is not counted, each of which has to look at the real stack."""
    command = [SORT.build(), SORT.rounds]
    runs = bench.compare({"plain": command, "gprof": [SORT.for_gprof().build(), SORT.rounds],
                          "--count-in libc": recorded(command, "--count-in", "libc"),
                          "fnprof": recorded(command)})
    calls = total_calls(bench)
    for tool in list(runs)[1:]:
        bench.figure(f"added per callback: {tool}", 1e9 * added(runs, tool) / calls, "ns")


@case
def cpython(bench: Bench) -> None:
    """The `python3` on PATH, parsing and compiling: very many contexts."""
    command = [programs.python(), WORKLOADS / "parse.py", 200]
    runs = bench.compare({"plain": command, "fnprof": recorded(command)})
    contexts = bench.run([FNPROF, "export", "--to", "folded", "--metric", "calls",
                          "profile.fnprof"]).count("\n")
    bench.figure("contexts", contexts)
    bench.figure("added per call", 1e9 * added(runs, "fnprof") / total_calls(bench), "ns")
    bench.figure("file", profile_megabytes(bench), "MB")
    bench.figure("peak memory", runs["fnprof"].peak_bytes / MEGABYTE, "MB")
    bench.target("time / unprofiled", slowdown(runs), at_most=1.8)


@case
def no_count(bench: Bench) -> None:
    """Sampling alone."""
    command = [JS.build(), 10 * JS.rounds]
    runs = bench.compare({"plain": command, "fnprof": recorded(command, "--no-count")}, repeat=7)
    bench.target("added time", 100 * (slowdown(runs) - 1), "%", at_most=1)


@case
def startup(bench: Bench) -> None:
    """Programs that do nothing, so that only starting and saving remain."""
    idle: dict[str, Words] = {"js": [JS.build(), 0], "json": [JSON.build(), 0],
                              "cpython": [programs.python(), "--version"]}
    for name, command in idle.items():
        runs = bench.compare({f"{name}: fnprof": recorded(command),
                              f"{name}: uftrace": under_uftrace(bench, command)}, repeat=15)
        ours, theirs = runs.values()
        bench.figure(f"{name}: time", 1000 * ours.seconds, "ms")
        bench.target(f"{name}: time / uftrace's", ours.seconds / theirs.seconds, at_most=0.5)


@case
def size(bench: Bench) -> None:
    """The file and the memory of a short and a long run."""
    peaks = []
    for rounds in (JS.rounds, 20 * JS.rounds):
        name = f"{rounds} rounds"
        runs = bench.compare({name: Command(recorded([JS.build(), rounds]), repeat=0)})
        peaks.append(runs[name].peak_bytes)
        bench.target(f"file after {name}", profile_megabytes(bench), "MB", at_most=1)
        bench.figure(f"peak memory after {name}", peaks[-1] / MEGABYTE, "MB")
    bench.target("memory, long run / short run", peaks[1] / peaks[0], at_most=1.5)


def task_cost(bench: Bench, kind: str, count: int) -> None:
    command = [TASKS.build(), kind, count]
    runs = bench.compare({"plain": command, "fnprof": recorded(command),
                          "fnprof, a tenth": recorded([TASKS.build(), kind, count // 10])})
    bench.figure("each, unprofiled", 1e6 * runs["plain"].seconds / count, "us")
    bench.target("time / unprofiled", slowdown(runs), at_most=3)
    bench.figure("peak memory", runs["fnprof"].peak_bytes / MEGABYTE, "MB")
    bench.target("memory / that of a tenth as many",
                 runs["fnprof"].peak_bytes / runs["fnprof, a tenth"].peak_bytes, at_most=2)


@case
def threads(bench: Bench) -> None:
    """Creating and joining 10,000 threads."""
    task_cost(bench, "threads", 10_000)


@case
def fork_exec(bench: Bench) -> None:
    """Forking and executing a small program 500 times."""
    task_cost(bench, "spawn", 500)


@case
def busy_threads(bench: Bench) -> None:
    """The time added to a call while another thread calls the same functions."""
    per_call = []
    for count in (1, 2):
        command = [TASKS.build(), "busy", count]
        runs = bench.compare({"plain": command, "fnprof": recorded(command)}, repeat=7)
        per_call.append(1e9 * added(runs, "fnprof") / int(runs["plain"].output))
        bench.figure(f"added per call, {count} busy", per_call[-1], "ns")
    bench.target("two threads / one", per_call[1] / per_call[0], at_most=1.1)


@case
def many_functions(bench: Bench) -> None:
    """A program and a library of 100,000 functions."""
    folder = programs.many_functions(100_000)
    runs = bench.compare({"program": recorded([folder / "program"]),
                          "library": recorded([folder / "library-user"]),
                          "all called": recorded([folder / "program", "all"])}, repeat=3)
    for name in ("program", "library"):
        bench.target(f"{name}: start and save", runs[name].seconds, "s", at_most=1)
    bench.target("calls counted when all are called", total_calls(bench), at_least=100_000)
    bench.figure("time when all are called", runs["all called"].seconds, "s")
    bench.figure("peak memory", max(run.peak_bytes for run in runs.values()) / MEGABYTE, "MB")
