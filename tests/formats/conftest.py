"""Fixtures for the tests of file formats."""
import json
import subprocess
from collections import Counter
from pathlib import Path

import pytest
from exported import parse_folded


@pytest.fixture
def put(tmp_path):
    """Writes text or bytes to a file, and returns its path."""
    def write(content, name="input"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path
    return write


@pytest.fixture
def stacks(fnprof):
    """A profile's weights, by folded stack."""
    return lambda *args, **options: parse_folded(
        fnprof("export", "--to", "folded", *args, **options).stdout)


@pytest.fixture
def report(fnprof):
    return lambda *args: json.loads(fnprof("report", "--format", "json", *args).stdout)


@pytest.fixture
def column(report):
    """One field of the flat report, by function's name, without the zeros."""
    def read(field, *args):
        values = Counter()
        for row in report(*args)["functions"]:
            values[row["name"]] += row[field] or 0
        return {name: value for name, value in values.items() if value}
    return read


@pytest.fixture
def refusal(fnprof, put):
    """The message for an input that must be refused, which names the file."""
    def read(content):
        done = fnprof("export", "--to", "folded", put(content, "bad input"), status=1)
        assert "bad input: " in done.stderr and not done.stdout
        return done.stderr
    return read


@pytest.fixture(scope="session")
def program(tmp_path_factory):
    """A small program with recursion, inlining and known counts."""
    path = tmp_path_factory.mktemp("program") / "recursive"
    source = Path(__file__).with_name("recursive.c")
    subprocess.run(["gcc", "-O1", "-g", source, "-o", path], check=True)
    return path
