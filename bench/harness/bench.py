"""What a case measures with, and reports to."""
from dataclasses import dataclass, field
from pathlib import Path
from typing import Callable, Mapping

from .measure import Command, Timing, Words, execute, interleave


@dataclass(frozen=True)
class Result:
    case: str
    what: str
    value: str
    target: str = ""
    verdict: str = ""  # "ok", "MISSED" or "FAILED"; empty for a figure that has no target.


def quantity(value: float, unit: str) -> str:
    digits = f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    return f"{digits} {unit}".strip()


def as_command(command: Command | Words) -> Command:
    return command if isinstance(command, Command) else Command(command)


@dataclass
class Bench:
    name: str
    folder: Path  # Empty at the start, removed at the end. Commands run in it.
    repeat: int | None  # The user's choice, which overrides the case's.
    skipped: frozenset[str]  # Tools that the user asked to leave out.
    results: list[Result] = field(default_factory=list)

    def run(self, command: Command | Words) -> str:
        """Runs a command once, untimed, and returns its standard output."""
        output = self.folder / ".output"
        execute(as_command(command), self.folder, output)
        return output.read_text(errors="replace")

    def compare(self, commands: Mapping[str, Command | Words],
                repeat: int = 5) -> dict[str, Timing]:
        """Runs each command once to warm up, then all in turn `repeat` times. Prints the times."""
        timings = interleave({name: as_command(command) for name, command in commands.items()},
                             self.folder, self.repeat or repeat)
        for name, timing in timings.items():
            print(f"  {name:<24} best {1000 * timing.seconds:9.1f} ms"
                  f"   median {1000 * timing.median:9.1f} ms"
                  f"   peak {timing.peak_bytes / 1e6:7.1f} MB", flush=True)
        return timings

    def figure(self, what: str, value: float, unit: str = "") -> None:
        """Adds a row with no target to the closing table."""
        self.results.append(Result(self.name, what, quantity(value, unit)))

    def target(self, what: str, value: float, unit: str = "", *, at_most: float | None = None,
               at_least: float | None = None) -> None:
        """Adds a row to the closing table. A missed target fails the run."""
        if at_most is not None:
            met, wanted = value <= at_most, f"<= {quantity(at_most, unit)}"
        elif at_least is not None:
            met, wanted = value >= at_least, f">= {quantity(at_least, unit)}"
        else:
            raise TypeError("a target needs at_most or at_least")
        self.results.append(
            Result(self.name, what, quantity(value, unit), wanted, "ok" if met else "MISSED"))


Case = Callable[[Bench], None]
CASES: dict[str, Case] = {}


def case(function: Case, name: str = "") -> Case:
    """Registers a case as AREA.FUNCTION, or as AREA.NAME for one that is made in a loop."""
    CASES[f"{function.__module__}.{name or function.__name__}"] = function
    return function
