"""Programs that declare their right answers, and the check of a recording against them.

A program in hazards/ declares in comments (`//`, or `!` in Fortran):

  each NAME: WORDS        a variant, tested apart. KEY[NAME,GLOB]: limits a line to some variants
  build: COMMAND          one or more; {src}, {out}, {dir} and the variant's {each} are filled in
  run: COMMAND            how to start it, if not just as {out}
  options: WORDS          for `fnprof record`
  status: N               its exit status, if not 0; 128+N after a signal
  calls: a;b;c N          entries of c in contexts that end with a;b;c, over all threads and
                          processes. Frames that the source does not define are dropped first
  context: GLOB N         entries in the contexts that match from end to end, with all their frames
  calls-need-root: WHY    `calls` and `context` hold only when fnprof runs as root
  calls-if-known: f N     f's calls are N, or unknown with a note
  calls-unknown: f        f was sampled, and its calls are unknown
  share: f LOW HIGH       f's inclusive share of CPU time, in percent
  note: REGEX             the profile says so

It may print more declarations on standard error. Its standard output must be as it is unprofiled.
"""
import re
import shlex
from collections import Counter
from fnmatch import fnmatchcase

from workspace import HERE

HAZARDS = HERE / "hazards"
DEFAULTS = {
    "build": ["gcc -O2 -g {each} {src} -o {out}"],
    "run": ["{out}"],
    "options": [""],
    "status": ["0"],
}
CPP_BUILD = ["g++ -O2 -g {each} {src} -o {out}"]
DECLARATION = re.compile(r"^(?://|!) ([a-z-]+)(?:\[(.*?)\])?: (.*)$", re.M)


def all_hazards():
    for source in sorted(path for path in HAZARDS.glob("[a-z]*") if path.suffix != ".h"):
        variants = re.findall(r"^(?://|!) each (\S+):(.*)$", source.read_text(), re.M)
        for variant, words in variants or [("", "")]:
            yield Hazard(source, variant, words)


def bare(name):
    """A name without its C++ parameter list."""
    return re.sub(r"\(.*\)", "", name).replace(" [clone ", "").removesuffix("]")


def shell_status(returncode):
    return 128 - returncode if returncode < 0 else returncode


class Hazard:
    def __init__(self, source, variant, words):
        self.source, self.variant, self.words = source, variant, words
        self.text = source.read_text()

    def __str__(self):
        return "-".join(filter(None, [self.source.stem, self.variant]))

    def declared(self, key, printed=""):
        found = [value for name, only, value in DECLARATION.findall(self.text + printed)
                 if name == key
                 and any(fnmatchcase(self.variant, glob or "*") for glob in only.split(","))]
        if not found and key == "build" and self.source.suffix == ".cpp":
            return CPP_BUILD
        return found or DEFAULTS.get(key, [])

    def commands(self, key, folder):
        paths = {"src": self.source, "out": folder / self.source.stem, "dir": folder}
        for line in self.declared(key):
            yield [word.format(**paths) for word in shlex.split(line.replace("{each}", self.words))]


class Build:
    """A hazard's files, and the names of the functions that it defines."""

    def __init__(self, hazard, workspace):
        self.hazard = hazard
        for command in hazard.commands("build", workspace.folder):
            workspace.run(*command)
        [self.command] = hazard.commands("run", workspace.folder)

        # Stripped code is named by address, which a copy from before the stripping translates.
        self.stripped_names = {}
        self.own = set()
        words = set(re.findall(r"\w+", hazard.text))
        for path in workspace.folder.iterdir():
            listing = workspace.run("nm", "-C", path, status=None).stdout
            for address, name in re.findall(r"^(\w+) [tTW] (.*)$", listing, re.M):
                if bare(name).split(".")[0] in words:
                    self.own.add(bare(name))
                    if path.suffix == ".unstripped":
                        self.stripped_names[f"{path.stem}+0x{int(address, 16):x}"] = name

    def named(self, stacks):
        renamed = Counter()
        for stack, value in stacks.items():
            renamed[tuple(bare(self.stripped_names.get(f, f)) for f in stack)] += value
        return renamed

    def faults(self, workspace):
        """Runs the program unprofiled and under fnprof, and yields all that is wrong."""
        status = int(self.hazard.declared("status")[0])
        plain = workspace.run(*self.command, status=None)
        assert shell_status(plain.returncode) == status, f"fails unprofiled: {plain}"

        options = self.hazard.declared("options")[0].split()
        recorded = workspace.record(*options, "--", *self.command, status=None)
        if recorded.returncode != status:
            yield f"status {recorded.returncode}, not {status}: {recorded.stderr[:1000]}"
        if recorded.stdout != plain.stdout:
            yield f"printed {recorded.stdout[-300:]!r}, not {plain.stdout[-300:]!r}"
        if not (workspace / "profile.fnprof").exists():
            yield "no profile"
            return
        profile = workspace.profile()
        if workspace.is_root or not self.hazard.declared("calls-need-root"):
            yield from self.wrong_calls(profile, recorded.stderr)
        yield from self.wrong_unknowns(profile)
        yield from self.wrong_shares(profile)

    def wrong_calls(self, profile, printed):
        chains = [line.split() for line in self.hazard.declared("calls", printed)]
        globs = [line.split() for line in self.hazard.declared("context")]
        contexts = self.named(profile.stacks("calls")) if chains or globs else {}

        def compare(chain, wanted, matches):
            got = sum(count for stack, count in contexts.items() if matches(stack))
            if got != int(wanted):
                last = chain.split(";")[-1]
                near = [f"{';'.join(s)} {n}" for s, n in contexts.most_common() if s[-1] == last]
                yield f"{chain}: {got} calls, not {wanted}. There are: {', '.join(near[:6])}"

        for chain, wanted in chains:
            tail = chain.split(";")
            yield from compare(chain, wanted, lambda stack: stack[-1] == tail[-1] and [
                f for f in stack if f in self.own][-len(tail):] == tail)
        # A function that has calls in its contexts may still be reported as not counted.
        for name in {chain.split(";")[-1] for chain, wanted in chains if int(wanted)}:
            if any(row["calls"] is None for row in profile.functions if row["name"] == name):
                yield f"{name}: its calls are reported as unknown. {profile.notes}"
        for glob, wanted in globs:
            yield from compare(glob, wanted, lambda stack: fnmatchcase(";".join(stack), glob))

    def wrong_unknowns(self, profile):
        def calls(name):
            return [row["calls"] for row in profile.functions if row["name"] == name]

        for name, wanted in map(str.split, self.hazard.declared("calls-if-known")):
            if None in calls(name) or not calls(name):
                if not profile.notes:
                    yield f"{name}: its calls are unknown, and no note says why"
            elif sum(calls(name)) != int(wanted):
                yield f"{name}: {calls(name)} calls, which is neither {wanted} nor unknown"
        for name in self.hazard.declared("calls-unknown"):
            if calls(name) != [None]:
                yield f"{name}: {calls(name)} calls, not unknown"
        for pattern in self.hazard.declared("note"):
            if not re.search(pattern, profile.notes):
                yield f"no note of {pattern!r} in {profile.notes!r}"

    def wrong_shares(self, profile):
        for name, low, high in map(str.split, self.hazard.declared("share")):
            times = self.named(profile.stacks("time"))
            inside = sum(time for stack, time in times.items() if name in stack)
            got = 100 * inside / max(sum(times.values()), 1)
            if not float(low) <= got <= float(high):
                yield f"{name}: {got:.1f}% of the time, not {low}-{high}"
