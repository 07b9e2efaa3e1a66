"""What a benchmark module needs. Each bench/AREA.py defines cases like this one:

    from harness import FNPROF, Bench, case

    @case
    def flat(bench: Bench) -> None:
        '''The flat report of a large profile.'''
        runs = bench.compare({"fnprof": [FNPROF, "report", path], "perf": ["perf", "report"]})
        bench.target("time / perf's", runs["fnprof"].seconds / runs["perf"].seconds, at_most=0.5)
"""
from .bench import Bench, case
from .files import BUILD, FNPROF, ROOT, cached
from .measure import Command, Timing, Words

__all__ = ["BUILD", "FNPROF", "ROOT", "Bench", "Command", "Timing", "Words", "cached", "case"]
