"""Reads a profile as a user's script would: through `fnprof report` and `fnprof export`."""
import json
from collections import Counter
from functools import cached_property


class SavedProfile:
    def __init__(self, workspace, name, filters):
        self._run = lambda *words: workspace.run(workspace.fnprof, *words, *filters, name)
        self._stacks = {}

    def stacks(self, metric):
        """A Counter of tuples of function names, outermost first."""
        if metric not in self._stacks:
            stacks = self._stacks[metric] = Counter()
            listing = self._run("export", "--to", "folded", "--metric", metric).stdout
            for line in listing.splitlines():
                path, _, value = line.rpartition(" ")
                stacks[tuple(path.split(";"))] += int(value)
        return self._stacks[metric]

    @cached_property
    def report(self):
        return self._run("report", "--format", "json")

    @property
    def notes(self):
        return self.report.stderr

    @cached_property
    def functions(self):
        return json.loads(self.report.stdout)["functions"]

    def function(self, name):
        rows = [row for row in self.functions if row["name"] == name]
        assert len(rows) == 1, f"{len(rows)} functions are named {name}"
        return rows[0]

    def calls(self, chain):
        """The calls in contexts that end with `chain`, such as "main;f"."""
        tail = tuple(chain.split(";"))
        return sum(n for stack, n in self.stacks("calls").items() if stack[-len(tail):] == tail)

    def counted_in(self, module):
        """The functions that were called in modules whose path contains `module`."""
        return [row for row in self.functions if row["calls"] and module in (row["module"] or "")]

    def total(self, metric, function=None):
        """The metric's sum over the stacks that hold `function`, or over all."""
        return sum(n for stack, n in self.stacks(metric).items() if function in (None, *stack))

    def share(self, function, metric="time"):
        return 100 * self.total(metric, function) / max(self.total(metric), 1)
