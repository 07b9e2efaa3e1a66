"""Runs commands, and measures their time and memory."""
import os
import shlex
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Callable, Mapping, Sequence

Words = Sequence[object]


class CommandFailed(Exception):
    pass


@dataclass(frozen=True)
class Command:
    """A command line with more to say than its words."""
    words: Words
    env: Mapping[str, str] = field(default_factory=dict)  # Added to the environment.
    before: Callable[[], object] | None = None  # Called before each run, and not timed.
    # Fewer timed runs than the others get, for a very slow command. With 0 the first run is timed.
    repeat: int | None = None


@dataclass
class Timing:
    peak_bytes: int  # The resident size of the largest process.
    output: str  # Standard output.
    runs: list[float]  # Wall seconds.

    @property
    def seconds(self) -> float:
        """The fastest run, since whatever else the machine does only adds time."""
        return min(self.runs)

    @property
    def median(self) -> float:
        return statistics.median(self.runs)


def execute(command: Command, folder: Path, output: Path = Path(os.devnull)) -> float:
    """Runs the command in `folder`, and returns its wall seconds."""
    if command.before:
        command.before()
    words = [str(word) for word in command.words]
    env = {**os.environ, **command.env}
    with output.open("wb") as out, tempfile.TemporaryFile("w+", errors="replace") as errors:
        start = time.perf_counter()
        status = subprocess.call(words, cwd=folder, env=env, stdin=subprocess.DEVNULL, stdout=out,
                                 stderr=errors)
        seconds = time.perf_counter() - start
        if status:
            errors.seek(0)
            raise CommandFailed(f"{shlex.join(words)}: status {status}\n{errors.read()[-2000:]}")
    return seconds


def first_run(command: Command, folder: Path) -> Timing:
    """Warms the caches, and takes the command's output and peak memory.

    A child's peak starts at that of the process that forked it, so a small one (GNU time) forks.
    """
    peak, output = folder / ".peak", folder / ".output"
    words = ["/usr/bin/time", "--format=%M", f"--output={peak}", *command.words]
    seconds = execute(replace(command, words=words), folder, output)
    return Timing(1024 * int(peak.read_text()), output.read_text(errors="replace"),
                  [seconds] if command.repeat == 0 else [])


def interleave(commands: Mapping[str, Command], folder: Path, repeat: int) -> dict[str, Timing]:
    """Times the commands in turn, so that a slow spell of the machine falls on all of them."""
    timings = {name: first_run(command, folder) for name, command in commands.items()}
    for turn in range(repeat):
        for name, command in commands.items():
            if command.repeat is None or turn < command.repeat:
                timings[name].runs.append(execute(command, folder))
    return timings
