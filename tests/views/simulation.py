"""A random program whose every call and sample is kept with its whole stack.

Tests count what they expect from those stacks. fnprof gets only what a recording would hold, in
which the calls' recursion is folded.
"""
import random
from collections import Counter, namedtuple

from profile_file import Profile

# `stack` names the functions, outermost first, and `lines` gives the line that each was at.
Event = namedtuple("Event", "stack lines value thread time")

THREADS = [("main", "/bin/server -x", 10, 10), ("worker", "/bin/server -x", 10, 11),
           ("worker", "/bin/helper", 20, 20)]
NAMES = ["main", *"abcdefgh"]
UNCOUNTED = "h"


def module_of(name):
    return "/lib/libx.so" if name in "fgh" else "/bin/server"


def file_of(name):
    return f"/src/{NAMES.index(name) % 3}.c"


def fold(stack):
    """The context of a call: a function that is on the path already is a leaf, or a step back."""
    path = []
    for name in stack[:-1]:
        path = path[:path.index(name) + 1] if name in path else path + [name]
    return (*path, stack[-1])


def sums(pairs):
    counter = Counter()
    for key, value in pairs:
        counter[key] += value
    return dict(counter)


class Simulation:
    def __init__(self, seed, recursion=0.06):
        self.random = random.Random(seed)
        self.calls, self.uncounted_back_edges, self.samples = [], [], []
        self.callees = {name: [other for j, other in enumerate(NAMES[1:], 1)
                               if self.random.random() < (0.5 if j > i else recursion)]
                        for i, name in enumerate(NAMES)}
        self.callees["main"] = list("abcdefgh")
        for thread in range(len(THREADS)):
            self.run(("main",), (), thread)

    def run(self, stack, lines, thread):
        def line():
            return 10 * NAMES.index(stack[-1]) + self.random.randint(1, 3)
        if stack[-1] != UNCOUNTED:
            self.calls.append(Event(stack, lines, 1, thread, 0))
        elif UNCOUNTED in stack[:-1]:
            self.uncounted_back_edges.append(Event(stack, lines, 0, thread, 0))
        if self.random.random() < 0.7:
            self.samples.append(Event(stack, (*lines, line()), self.random.randint(500, 1500),
                                      thread, 1_000_000 * len(self.samples)))
        for callee in self.callees[stack[-1]]:
            if len(stack) == 1 or self.random.random() < 0.9 - 0.08 * len(stack):
                self.run((*stack, callee), (*lines, line()), thread)

    def save(self, path):
        profile = Profile()
        threads = [profile.add("threads", *thread) for thread in THREADS]

        def place(name, line=0):
            function = profile.function(name, file_of(name), 10 * NAMES.index(name) or 1,
                                        module_of(name), name != UNCOUNTED)
            return profile.location(function, line)
        for sample in self.samples:
            node = profile.node(map(place, sample.stack, sample.lines))
            profile.cost(node, "time", sample.value, threads[sample.thread])
            profile.cost(node, "samples", 1, threads[sample.thread])
            profile.add("samples", sample.time, sample.value, node, 0, threads[sample.thread])
        for call in self.calls + self.uncounted_back_edges:
            site = place(call.stack[-2], call.lines[-1]) if call.lines else None
            profile.cost(profile.node(map(place, fold(call.stack))), "calls", call.value,
                         threads[call.thread], site)
        return profile.save(path)


def self_by(events, key):
    return sums((key(event), event.value) for event in events)


def total_by(events, keys):
    return sums((key, event.value) for event in events for key in set(keys(event)))


def leaf(event):
    return event.stack[-1]


def arcs_of(event):
    return list(zip((None, *event.stack), event.stack))


def column(rows, field, key=lambda row: row["name"]):
    """The rows' values of one field, where that is neither 0 nor null."""
    assert len({key(row) for row in rows}) == len(rows)
    return {key(row): row[field] for row in rows if row[field]}


def with_paths(rows):
    """Adds each tree row's path of names."""
    for row in rows:
        above = () if row["parent"] is None else rows[row["parent"]]["path"]
        row["path"] = (*above, row["name"])
    return rows


def by_path(row):
    return row["path"]
