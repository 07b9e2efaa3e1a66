"""Independent arithmetic on stacks, and other tools' readings of the files that fnprof writes."""
import random
import re
import subprocess
from collections import Counter

# What each format has to escape somewhere.
ODD_NAMES = ['operator"" _km', "a<b>&c &amp d", "back\\slash\\n", "café ☕", "(1) not an id",
             "]]><script>", "{x|y}", "-> 'q'"]


def parse_folded(text):
    weights = Counter()
    for line in text.splitlines():
        stack, weight = line.rsplit(" ", 1)
        weights[stack] += int(weight)
    return dict(weights)


def as_folded(weights):
    return "".join(f"{stack} {weight}\n" for stack, weight in weights.items())


def random_stacks(seed, names=("a", "b", "c", "d", "e", "f")):
    """Weights by stack, with recursion of every kind."""
    rng = random.Random(seed)
    return {";".join(rng.choices(names, k=rng.randint(1, 7))): rng.randint(1, 1000)
            for _ in range(60)}


def self_costs(weights):
    costs = Counter()
    for stack, weight in weights.items():
        costs[stack.split(";")[-1]] += weight
    return dict(costs)


def total_costs(weights):
    costs = Counter()
    for stack, weight in weights.items():
        costs.update(dict.fromkeys(stack.split(";"), weight))
    return dict(costs)


def run(*words, **options):
    return subprocess.run([*map(str, words)], capture_output=True, text=True, check=True, **options)


def pprof(*words):
    return run("go", "tool", "pprof", "-symbolize=none", *words).stdout


def pprof_top(path, *words):
    """The flat and the cumulative column of `pprof -top`, by name, without the zeros."""
    text = pprof("-top", "-nodefraction=0", "-noinlines", "-unit=ns", *words, path)
    rows = re.findall(r"^ *(\d+)\w* +\S+% +\S+% +(\d+)\w* +\S+%  (.*)$", text, re.M)
    return tuple({row[2]: int(row[i]) for row in rows if int(row[i])} for i in (0, 1))


def annotate(path, *words):
    """callgrind_annotate's first column by function, without the zeros."""
    # It lists a function twice if its source is under the current folder.
    done = run("callgrind_annotate", "--threshold=100", "--auto=no", "--show-percs=no", *words,
               path, cwd=path.parent)
    costs = Counter()
    for cost, name in re.findall(r"^ *([\d,]+) [\d,. ]* [^ :]*:(.*?)(?: \[[^]]*\])?$",
                                 done.stdout.split("file:function")[-1], re.M):
        costs[name] += int(cost.replace(",", ""))
    return {name: cost for name, cost in costs.items() if cost}, done.stderr
