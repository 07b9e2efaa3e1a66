"""Reading other profilers' files, beside the tools that were made for them.

The inputs are in ../shared/samples. PPROF may name another pprof than Go's own, and GIMP_TOOLS the
`tools` folder of GIMP's source, without which the log filters are timed alone.
"""
import gzip
import os
import shlex
import sys
from pathlib import Path

from harness import FNPROF, ROOT, Bench, Command, Timing, Words, case

SAMPLES = ROOT.parent / "shared" / "samples"


def present(path: Path) -> bool:
    if not path.exists():
        print(f"  skipped: {path} is absent")
    return path.exists()


def expect(timing: Timing, text: str) -> None:
    if text not in timing.output:
        raise ValueError(f"{text!r} is not in the output: {timing.output[:300]}")


@case
def pprof(bench: Bench) -> None:
    """The flat report of a pprof file with 23,000 functions."""
    path = SAMPLES / "pprof" / "large.pb.gz"
    if not present(path):
        return
    # The program itself, so that the time of `go tool` is not counted against it.
    peer = os.environ.get("PPROF") or bench.run(["go", "tool", "-n", "pprof"]).strip()
    runs = bench.compare({"fnprof report": [FNPROF, "report", path],
                          "pprof -top": [peer, "-top", "-symbolize=none", path]})
    ours, theirs = runs.values()
    expect(ours, "85.4%")
    expect(theirs, "85.38%")
    bench.target("speed / pprof's", theirs.seconds / ours.seconds, at_least=5)
    bench.target("memory / pprof's", ours.peak_bytes / theirs.peak_bytes, at_most=0.5)


@case
def callgrind(bench: Bench) -> None:
    """The flat report of a callgrind file with 7,000 call sites."""
    path = SAMPLES / "callgrind" / "xapian.callgrind"
    if not present(path):
        return
    runs = bench.compare({"fnprof report": [FNPROF, "report", path],
                          "callgrind_annotate": ["callgrind_annotate", "--auto=no", path]})
    ours, theirs = runs.values()
    for timing in ours, theirs:
        expect(timing, "3,243,393,764")
    bench.target("speed / callgrind_annotate's", theirs.seconds / ours.seconds, at_least=2)


def pipeline(log: Path, expand: Words, resolve: Words) -> Words:
    """The output is only counted, which costs both sides next to nothing."""
    first, second = (shlex.join(map(str, words)) for words in (expand, resolve))
    return ["sh", "-c", f"{first} < {shlex.quote(str(log))} | {second} | wc -c"]


@case
def gimp(bench: Bench) -> None:
    """A GIMP log of 14,512 samples: its report, and `expand | resolve`, which writes 153 MB."""
    packed = SAMPLES / "gimp" / "large.log.gz"
    if not present(packed):
        return
    log = bench.folder / "large.log"
    log.write_bytes(gzip.decompress(packed.read_bytes()))
    commands: dict[str, Command | Words] = {
        "fnprof report": [FNPROF, "report", log],
        "fnprof log": pipeline(log, [FNPROF, "log", "expand"], [FNPROF, "log", "resolve"]),
    }
    if "GIMP_TOOLS" in os.environ:
        scripts = ([sys.executable, Path(os.environ["GIMP_TOOLS"], name).resolve()]
                   for name in ("performance-log-expand.py", "performance-log-resolve.py"))
        commands["GIMP's scripts"] = Command(pipeline(log, *scripts), repeat=1)
    runs = bench.compare(commands)
    bench.target("report", runs["fnprof report"].seconds, "s", at_most=0.1)
    ours, theirs = runs["fnprof log"], runs.get("GIMP's scripts")
    expect(ours, theirs.output if theirs else "153054510")
    bench.figure("expand | resolve", ours.seconds, "s")
    bench.figure("expand | resolve, largest process", ours.peak_bytes / 1e6, "MB")
    if theirs:
        bench.target("speed / the scripts'", theirs.seconds / ours.seconds, at_least=20)
        bench.target("memory / the scripts'", ours.peak_bytes / theirs.peak_bytes, at_most=0.1)
