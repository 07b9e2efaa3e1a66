"""Builds -pg programs, and reads and writes gmon.out independently of fnprof."""
import json
import re
import struct
import subprocess
from dataclasses import dataclass, field

# Calls: spin 221, even 161, odd 161 (10 from itself), fact 60 (50 from itself).
CYCLE = """\
volatile long sink;
static void spin(int n)
{
    for (int i = 0; i < n; i++)
        sink += i;
}
void odd(int n);
void even(int n) { spin(20); if (n) odd(n - 1); }
void odd(int n)
{
    if (n)
        even(n - 1);
    if (n == 3)
        odd(0);
}
int fact(int n)
{
    spin(10);
    return n ? n * fact(n - 1) : 1;
}
void unused(void) { sink = 0; spin(1); }
int main(void)
{
    for (int i = 0; i < 10; i++) {
        even(30);
        fact(5);
    }
    odd(1);
    return 0;
}
"""
CYCLE_CALLS = {"spin": 221, "even": 161, "odd": 161, "fact": 60}


def sh(folder, *words):
    done = subprocess.run([str(word) for word in words], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def build_and_run(folder, sources, *flags, compiler="gcc", runner=()):
    """Leaves a.out and gmon.out in the folder."""
    for name, text in sources.items():
        (folder / name).write_text(text)
    sh(folder, compiler, "-g", "-pg", *sources, *flags)
    sh(folder, *runner, "./a.out")


def extents(folder, program="a.out"):
    """The start and size of each function that has a size."""
    rows = [line.split() for line in sh(folder, "nm", "-S", program).splitlines()]
    return {row[3]: (int(row[0], 16), int(row[1], 16))
            for row in rows if len(row) == 4 and row[2] in "TtW"}


def direct_calls(folder):
    """The return address and target of each direct call in x86-64 code."""
    listing = sh(folder, "objdump", "-d", "--no-show-raw-insn", "a.out")
    return {int(at, 16) + 5: int(target, 16)
            for at, target in re.findall(r"^ *(\w+):\tcall +([0-9a-f]+) ", listing, re.M)}


def functions(fnprof, *args):
    report = json.loads(fnprof("report", "--format", "json", *args).stdout)
    return {row["symbol"]: row for row in report["functions"]}


def calls(fnprof, *args):
    return {name: row["calls"] for name, row in functions(fnprof, *args).items() if row["calls"]}


@dataclass
class Gmon:
    low: int
    high: int
    bins: list
    arcs: list = field(default_factory=list)  # Of (from, to, count).
    blocks: list = field(default_factory=list)  # Of (address, count).
    rate: int = 100
    unit: bytes = b"seconds"

    @staticmethod
    def load(path, word="Q", order="<"):
        """Reads what glibc writes: one histogram, and then arcs."""
        data = path.read_bytes()
        header = struct.Struct(f"{order}20xx{word}{word}II16x")
        low, high, count, rate = header.unpack_from(data)
        bins = list(struct.unpack_from(f"{order}{count}H", data, header.size))
        arcs = struct.iter_unpack(f"{order}x{word}{word}I", data[header.size + 2 * count:])
        return Gmon(low, high, bins, list(arcs), rate=rate)

    def clear(self):
        """Empties the histogram, and makes each bin exactly four bytes wide."""
        self.bins = [0] * ((self.high - self.low) // 4)
        return self

    def sample(self, address, count):
        self.bins[(address - self.low) // 4] += count

    def tagged(self, word="Q", order="<", bin_order=None):
        data = b"gmon" + struct.pack(f"{order}I12x", 1)
        if self.bins:
            data += struct.pack(f"{order}B{word}{word}II15sc", 0, self.low, self.high,
                                len(self.bins), self.rate, self.unit, self.unit[:1])
            data += struct.pack(f"{bin_order or order}{len(self.bins)}H", *self.bins)
        data += b"".join(struct.pack(f"{order}B{word}{word}I", 1, *arc) for arc in self.arcs)
        if self.blocks:
            data += struct.pack(f"{order}BI", 2, len(self.blocks))
            data += b"".join(struct.pack(f"{order}2{word}", *block) for block in self.blocks)
        return data

    def bsd(self, modern, word="Q", order="<", padding=b""):
        rest = struct.pack(f"{order}II12s", 0x51879, self.rate, b"junk") if modern else padding
        rest += struct.pack(f"{order}{len(self.bins)}H", *self.bins)
        header = struct.Struct(f"{order}{word}{word}I")
        return (header.pack(self.low, self.high, header.size + len(rest)) + rest
                + b"".join(struct.pack(f"{order}3{word}", *arc) for arc in self.arcs))
