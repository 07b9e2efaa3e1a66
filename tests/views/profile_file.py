"""Writes fnprof's file from its description in docs/file-format.md, sharing no code with fnprof."""
import struct
import zlib

COUNTED, SAMPLED, TIMED, ESTIMATED = range(4)
FUNCTION_COUNTED = 1
MAGIC = b"\x89FNPROF\n"

# Per column: s is a string, n a number, o an optional index and e an earlier row. A capital is
# stored as the difference from the row before.
TABLES = {"metrics": "ssnn", "modules": "ss", "functions": "sssNonnns", "locations": "sNNne",
          "nodes": "en", "threads": "ssNN", "costs": "NnOon", "arcs": "OnnOn", "samples": "NnnnO",
          "markers": "Ns", "readings": "Nss", "notes": "s", "spreads": "Onnnnn"}


def number(value):
    value = (value << 1 ^ value >> 63) & (2**64 - 1)
    out = bytearray()
    while value >= 0x80:
        out.append(value & 0x7f | 0x80)
        value >>= 7
    return bytes(out + bytes([value]))


def zstd_frame(body):
    """A frame of blocks that are stored as they are."""
    size = 1 << 17
    blocks = [body[at:at + size] for at in range(0, len(body), size)] or [b""]
    frame = b"\x28\xb5\x2f\xfd\xe0" + struct.pack("<Q", len(body))
    return frame + b"".join(struct.pack("<I", len(block) << 3 | (i == len(blocks) - 1))[:3] + block
                            for i, block in enumerate(blocks))


def wrap(body, version=1):
    frame = zstd_frame(body)
    return MAGIC + struct.pack("<IIQ", version, zlib.crc32(frame), len(frame)) + frame


class Profile:
    def __init__(self, stackless=False, command="./program"):
        self.tables = {name: [] for name in TABLES}
        self.known = {}
        self.stackless = stackless
        self.command = command

    def add(self, table, *row):
        self.tables[table].append(row)
        return len(self.tables[table]) - 1

    def intern(self, table, *row):
        if (table, row) not in self.known:
            self.known[table, row] = self.add(table, *row)
        return self.known[table, row]

    def metric(self, name, unit=None, kind=None):
        unit = unit or ("ns" if name in ("time", "wall") else "count")
        kind = (COUNTED if name == "calls" else SAMPLED) if kind is None else kind
        return self.intern("metrics", name, unit, kind, kind)

    def function(self, name, file="", line=0, module=None, counted=True, symbol=None, address=0):
        module = module and self.intern("modules", module, "")
        return self.intern("functions", name, symbol or name, file, address, module, line, 0,
                           FUNCTION_COUNTED * counted, "")

    def location(self, function, line=0, inlined_at=None):
        file = self.tables["functions"][function][2]
        return self.intern("locations", file, 0, function, line, inlined_at)

    def node(self, locations):
        node = None
        for location in locations:
            node = self.intern("nodes", node, location)
        return node

    def path(self, names):
        """The node of a path such as "main;f", whose frames are whole functions."""
        return self.node(self.location(self.function(name)) for name in names.split(";"))

    def cost(self, node, metric, value, thread=None, site=None):
        self.add("costs", node, self.metric(metric), thread, site, value)

    def body(self):
        strings = {}

        def encode(kind, value, row):
            if kind == "s":
                return strings.setdefault(value, len(strings))
            if kind in "oe" and value is None:
                return 0
            return {"n": value, "o": value + 1, "e": row - value}[kind]

        numbers = [encode("s", self.command, 0), encode("s", "", 0), int(self.stackless), 0, 0, -1,
                   1, 0]
        for name, kinds in TABLES.items():
            numbers.append(len(self.tables[name]))
            for column, kind in enumerate(kinds):
                previous = 0
                for at, row in enumerate(self.tables[name]):
                    value = encode(kind.lower(), row[column], at)
                    numbers.append(value - previous)
                    previous = value if kind.isupper() else 0
        text = b"".join(s.encode(errors="surrogateescape") + b"\0" for s in strings)
        return number(len(strings)) + text + b"".join(map(number, numbers))

    def save(self, path):
        path.write_bytes(wrap(self.body()))
        return path


def simple_profile(path, samples=(), calls=(), weight=1_000_000):
    """Saves a recording, given samples and calls by path."""
    profile = Profile()
    for name in ("time", "samples", "calls"):
        profile.metric(name)
    for names, count in dict(samples).items():
        profile.cost(profile.path(names), "time", count * weight)
        profile.cost(profile.path(names), "samples", count)
    for names, count in dict(calls).items():
        profile.cost(profile.path(names), "calls", count)
    return profile.save(path)
