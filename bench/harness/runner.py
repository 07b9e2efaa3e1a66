"""Finds the cases, runs the chosen ones and prints their results in one table."""
import argparse
import importlib
import tempfile
from dataclasses import astuple
from fnmatch import fnmatchcase
from pathlib import Path

from .bench import CASES, Bench, Result
from .files import CACHE, ROOT
from .measure import CommandFailed


def run_case(name: str, repeat: int | None, skipped: frozenset[str]) -> list[Result]:
    print(name, flush=True)
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="run-", dir=CACHE) as folder:
        bench = Bench(name, Path(folder), repeat, skipped)
        try:
            CASES[name](bench)
        except (CommandFailed, OSError) as error:
            print(f"  {error}", flush=True)
            bench.results.append(Result(name, "did not finish: see above", "", verdict="FAILED"))
    return bench.results


def print_table(results: list[Result]) -> None:
    rows = [astuple(row) for row in [Result("case", "figure", "measured", "target"), *results]]
    widths = [max(map(len, column)) for column in zip(*rows)]
    print()
    for row in rows:
        cells = (f"{cell:{align}{width}}" for cell, align, width in zip(row, "<<>><", widths))
        print("  ".join(cells).rstrip())


def matches(name: str, pattern: str) -> bool:
    return fnmatchcase(name, pattern) or name.startswith(f"{pattern}.")


def main(description: str) -> int:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("patterns", nargs="*", default=["*"], metavar="AREA[.CASE]")
    parser.add_argument("--list", action="store_true", help="name the cases, and run none")
    parser.add_argument("--repeat", type=int, metavar="N", help="timed runs of each command")
    parser.add_argument("--skip", action="append", default=[], metavar="TOOL",
                        help="leave out a slow peer, in the cases that can do without it")
    options = parser.parse_args()

    for module in sorted((ROOT / "bench").glob("*.py")):
        importlib.import_module(module.stem)
    for pattern in options.patterns:
        if not any(matches(name, pattern) for name in CASES):
            parser.error(f"no case matches '{pattern}': see --list")
    chosen = [name for name in CASES if any(matches(name, p) for p in options.patterns)]

    if options.list:
        for name in chosen:
            summary = (CASES[name].__doc__ or "").partition("\n")[0]
            print(f"{name:<28} {summary}")
        return 0
    skipped = frozenset(options.skip)
    results = [result for name in chosen for result in run_case(name, options.repeat, skipped)]
    print_table(results)
    return int(any(result.verdict in ("MISSED", "FAILED") for result in results))
