"""Calls per function according to callgrind and to fnprof."""
import json
from collections import Counter
from pathlib import Path

from .symbols import Symbols

# Makes callgrind write every name and address in full, as callgrind_counts expects.
CALLGRIND = ["valgrind", "--quiet", "--tool=callgrind", "--demangle=no", "--separate-recs=1",
             "--dump-instr=yes", "--dump-line=no", "--compress-strings=no", "--compress-pos=no",
             "--show-below-main=yes", "--callgrind-out-file=callgrind.out"]

# Callgrind sees no call of these: nothing calls the first, the next two lie outside .text, and the
# last is jumped to and has no size.
UNSEEN = ("_start", "_init", "_fini", "register_tm_clones")


def callgrind_counts(output: Path, symbols: Symbols) -> Counter[str]:
    """Leaves out a jump from a function to its own first byte, which is a loop and not a call."""
    counts: Counter[str] = Counter()
    jumps = symbols.jumps()
    state: dict[str, str] = {}
    lines = iter(output.read_text().splitlines())
    for line in lines:
        key, _, value = line.partition("=")
        if key in ("ob", "cob", "fn"):
            state[key] = value
        elif key == "calls":
            count, target = value.split()
            site = int(next(lines).split()[0], 16)
            callee = symbols.starts.get(int(target, 16))
            if Path(state.pop("cob", state["ob"])) != symbols.program or not callee:
                continue
            if symbols.name(state["fn"]) != callee or site not in jumps:
                counts[callee] += int(count)
    return counts


def fnprof_counts(report: str, symbols: Symbols) -> Counter[str]:
    """From `fnprof report --format json`. A function that was not counted has no calls here."""
    counts: Counter[str] = Counter()
    for row in json.loads(report)["functions"]:
        name = symbols.name(row["symbol"])
        if name and row["calls"] and Path(row["module"]).name == symbols.program.name:
            counts[name] += row["calls"]
    return counts


def differences(ours: Counter[str], theirs: Counter[str]) -> dict[str, tuple[int, int]]:
    return {name: (ours[name], theirs[name]) for name in ours | theirs
            if ours[name] != theirs[name] and name not in UNSEEN}
