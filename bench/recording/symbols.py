"""A program's functions according to binutils, to line up tools that name them differently."""
import re
import subprocess
from pathlib import Path


class Symbols:
    """Gives each function one name, whichever of its aliases or cold parts a tool chose."""

    def __init__(self, program: Path) -> None:
        self.program = program
        listing = subprocess.check_output(["nm", "--defined-only", program], text=True)
        symbols = sorted((name, int(address, 16))
                         for address, name in re.findall(r"^(\w+) [tTwW] (\S+)$", listing, re.M))
        self.starts: dict[int, str] = {}  # Of whole functions, so not of cold parts.
        self._names = {name: self.starts.setdefault(address, name)
                       for name, address in symbols if name == whole(name)}

    def name(self, symbol: str) -> str | None:
        """None if the program has no such function."""
        return self._names.get(whole(symbol))

    def jumps(self) -> set[int]:
        """The addresses of all direct jump instructions."""
        listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", self.program],
                                          text=True)
        found = re.findall(r"^ *(\w+):\t(?:bnd )?j\w+ +\w+ <", listing, re.M)
        return {int(address, 16) for address in found}


def whole(symbol: str) -> str:
    return re.sub(r"\.cold(\.\d+)?$", "", symbol)
