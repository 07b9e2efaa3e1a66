"""Counts and contexts of real programs, against callgrind and against a real unwinder."""
import re
import subprocess
from collections import Counter

import pytest

from harness import cached
from recording import counts
from recording.programs import FONT, STEADY_JS
from recording.symbols import Symbols, whole
from workspace import HERE

COUNTER = HERE / "programs" / "unwinding_counter.c"
CALL_SIZE = 5


def add_hooks(assembly):
    """Edits the output of `gcc -S -dp`, which names the pattern behind each instruction."""
    functions = {name for name in re.findall(r"\.type\t(\S+), @function", assembly)
                 if name == whole(name)}
    lines, starting = [], False
    for line in assembly.splitlines():
        starting = starting or line.removesuffix(":") in functions
        target = re.match(r"\tjmp\t(\S+).*\*sibcall", line)
        if target and (target[1] in functions or target[1].startswith("*")):
            lines.append("\tmovb $1, jumped(%rip)")
        lines.append(line)
        if starting and line == "\t.cfi_startproc":
            lines.append("\tcall enter")
            starting = False
    return "\n".join(lines) + "\n"


def build_twins(program):
    """`plain` and `hooked`, from the same assembly, so that both make the same calls."""
    def make(folder):
        def gcc(*words):
            subprocess.run(["gcc", "-O2", *words], cwd=folder, check=True)

        compiled = [source for source in program.sources if source.name != "steady.c"]
        rest = [*(set(program.sources) - set(compiled)), *program.flags, "-no-pie"]
        (folder / "whole.c").write_text("".join(f'#include "{s}"\n' for s in reversed(compiled)))
        gcc("-S", "-dp", "whole.c", "-o", "plain.s", *program.flags)
        (folder / "hooked.s").write_text(add_hooks((folder / "plain.s").read_text()))
        gcc("plain.s", *rest, "-o", "plain")
        gcc("hooked.s", COUNTER, *rest, "-lunwind", "-o", "hooked")
    return cached(f"{program.name}-twins", make, *program.sources, COUNTER, program.flags)


def folded_contexts(listing, symbols):
    """Folds recursion: a function that is on the path already is a leaf, and continues there."""
    contexts, paths = Counter(), [()]
    for line in listing.splitlines():
        parent, address, calls = map(int, line.split())
        name = symbols.starts[address - CALL_SIZE]
        path = (*paths[parent], name)
        contexts[path] += calls
        paths.append(path[:path.index(name) + 1])
    return contexts


@pytest.fixture(params=[STEADY_JS, FONT], ids=lambda program: program.name)
def twins(request):
    return build_twins(request.param)


def test_counts_equal_callgrinds(space, twins):
    symbols = Symbols(twins / "plain")
    space.run(*counts.CALLGRIND, symbols.program, 1)
    theirs = counts.callgrind_counts(space / "callgrind.out", symbols)
    assert sum(theirs.values()) > 100_000
    ours = counts.fnprof_counts(space.profile_of("--", symbols.program, 1).report.stdout, symbols)
    assert counts.differences(ours, theirs) == {}


def test_contexts_equal_an_unwinders(space, twins):
    printed = space.run(twins / "hooked", 1).stdout
    theirs = folded_contexts((space / "contexts.txt").read_text(), Symbols(twins / "hooked"))
    assert sum(theirs.values()) > 100_000
    hooked = {path[-1] for path in theirs}

    assert space.record("--", twins / "plain", 1).stdout == printed
    symbols, ours = Symbols(twins / "plain"), Counter()
    for stack, calls in space.profile().stacks("calls").items():
        if symbols.name(stack[-1]) in hooked:
            ours[tuple(name for name in map(symbols.name, stack) if name in hooked)] += calls
    wrong = {";".join(path): (ours[path], theirs[path])
             for path in ours | theirs if ours[path] != theirs[path]}
    assert not wrong, f"{len(wrong)} of {len(theirs)}, such as {sorted(wrong.items(), key=str)[:3]}"
