"""Each function's share of self time, according to each tool.

The program's own functions are compared one by one. Libraries and the PLT are one entry, since the
tools choose different names there.
"""
import json
import re
from collections import defaultdict
from typing import Iterable

from harness import FNPROF, Bench, Words

from .symbols import Symbols

Shares = dict[str, float]
RATE = 1000


def shares(symbols: Symbols, times: Iterable[tuple[str, float]]) -> Shares:
    sums: Shares = defaultdict(float)
    for symbol, time in times:
        sums[symbols.name(symbol) or "[elsewhere]"] += time
    total = sum(sums.values())
    return {name: 100 * time / total for name, time in sums.items()}


def overlap(one: Shares, other: Shares) -> float:
    return sum(min(share, other.get(name, 0)) for name, share in one.items())


def by_fnprof(bench: Bench, symbols: Symbols, arguments: Words) -> Shares:
    bench.run([FNPROF, "record", "--rate", RATE, "--", symbols.program, *arguments])
    rows = json.loads(bench.run([FNPROF, "report", "--format", "json"]))["functions"]
    return shares(symbols, ((row["symbol"], row["self"]) for row in rows))


def by_perf(bench: Bench, symbols: Symbols, arguments: Words) -> Shares:
    """Charges time in the kernel to the innermost user frame, as fnprof does."""
    bench.run(["perf", "record", "--no-buildid-cache", "-e", "cpu-clock", "-F", RATE, "-g",
               "--user-callchains", "--", symbols.program, *arguments])
    listing = bench.run(["perf", "script", "--fields", "ip,sym", "--no-demangle", "--no-inline",
                         "--max-stack", 1])
    return shares(symbols, ((name, 1) for name in re.findall(r"^\s+\w+ (\S+)$", listing, re.M)))


def by_gprof(bench: Bench, symbols: Symbols, arguments: Words) -> Shares:
    bench.run([symbols.program, *arguments])
    listing = bench.run(["gprof", "--brief", "--flat-profile", "--no-demangle", symbols.program])
    rows = (line.split() for line in listing.splitlines() if re.match(r" *\d+\.\d", line))
    return shares(symbols, ((row[-1], float(row[2])) for row in rows))


def by_uftrace(bench: Bench, symbols: Symbols, arguments: Words) -> Shares:
    bench.run(["uftrace", "record", "--no-event", "-P", ".", symbols.program, *arguments])
    listing = bench.run(["uftrace", "report", "--no-pager", "--demangle=no", "-f", "self"])
    scale = {"us": 1e-6, "ms": 1e-3, "s": 1, "m": 60}
    rows = re.findall(r"^ *([\d.]+) +(us|ms|s|m) +(\S+)$", listing, re.M)
    return shares(symbols, ((name, float(time) * scale[unit]) for time, unit, name in rows))
