"""Text for people, and users' names in every format."""
import csv
import fcntl
import io
import os
import pty
import re
import struct
import subprocess
import termios

import pytest
from profile_file import Profile, simple_profile

ASCII, UNICODE = {"LC_ALL": "C"}, {"LC_ALL": "C.UTF-8"}


@pytest.fixture
def small(tmp_path):
    simple_profile(
        tmp_path / "profile.fnprof", {"main": 5, "main;parse": 1200, "main;parse;parse;lex": 295},
        {"main": 1, "main;parse": 3, "main;parse;parse": 12, "main;parse;lex": 1234567,
         "main;quit": 1})


def test_layout(fnprof, small):
    assert fnprof("report", env=UNICODE).stdout == """\
./program
time: 1.50 s (sampled, 1,500 samples)   calls: 1,234,584 (counted)

self%     self  total%    total      calls  self/call  total/call  function
80.0%  1.20 s    99.7%  1.50 s          15    80.0 ms     99.7 ms  parse ↺
19.7%   295 ms   19.7%   295 ms  1,234,567     239 ns      239 ns  lex
 0.3%  5.00 ms  100.0%  1.50 s           1    5.00 ms     1.50 s   main
                                         1                         quit
↺ recursive
"""


def test_tree_guides_and_callers(fnprof, small):
    def names(*args):
        lines = fnprof("report", *args, env=ASCII).stdout.splitlines()
        return [line[lines[3].index("function"):] for line in lines[4:-1]]
    assert names("--tree") == ["main", "|-parse", "| |-lex", "| `-parse *", "`-quit"]
    assert names("--callers", "parse") == [
        "  from main", "  from parse *", "parse *", "    to lex", "    to parse *"]


def on_terminal(build_dir, folder, columns, env):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    with subprocess.Popen([build_dir / "fnprof", "report"], cwd=folder, stdout=theirs, env=env):
        os.close(theirs)
        text = b""
        with open(ours, "rb", buffering=0) as terminal, pytest.raises(OSError):
            while True:
                text += terminal.read(4096)
    return text.decode()


def test_a_terminal_gets_colour_and_a_screenful(fnprof, build_dir, tmp_path):
    simple_profile(tmp_path / "profile.fnprof", {f"{'long' * 30}{i}": i for i in range(1, 101)})
    coloured = on_terminal(build_dir, tmp_path, 70, UNICODE)
    plain = on_terminal(build_dir, tmp_path, 70, {**UNICODE, "NO_COLOR": "1"})
    assert "\033[" in coloured and "\033" not in plain
    assert re.sub("\033\\[[0-9]*m", "", coloured).split() == plain.split()
    assert max(map(len, plain.splitlines())) == 70 and "70 more" in plain
    piped = fnprof("report").stdout
    assert "\033" not in piped and len(piped.splitlines()) == 104


NASTY = ["a\033[2Jb\n", 'say "hi", twice', "=cmd()", "café 関数", "bad\udcffbyte"]


def test_names_stay_text(fnprof, report, tmp_path):
    profile = Profile(command="run\033]0;title\a")
    for at, name in enumerate(NASTY):
        function = profile.function(name, name, module=name)
        profile.cost(profile.node([profile.location(function, 1)]), "time", 10 - at)
    profile.save(tmp_path / "profile.fnprof")
    assert [row["name"] for row in report()["functions"]] == [*NASTY[:4], "bad\\xffbyte"]
    rows = csv.DictReader(io.StringIO(fnprof("report", "--format", "csv").stdout))
    assert [row["name"] for row in rows] == [
        "a\\x1b[2Jb\\x0a", NASTY[1], "'=cmd()", NASTY[3], "bad\\xffbyte"]
    for view in ("--tree", "--graph", "--lines", "--by module", "--annotate *"):
        done = fnprof("report", *view.split())
        assert "\033" not in done.stdout + done.stderr and "関数" in done.stdout


def test_no_demangle(report, tmp_path):
    profile = Profile()
    function = profile.function("f(int)", symbol="_Z1fi")
    profile.cost(profile.node([profile.location(function)]), "time", 1)
    profile.save(tmp_path / "profile.fnprof")
    assert [report(*args)["functions"][0]["name"] for args in ([], ["--no-demangle"])] == [
        "f(int)", "_Z1fi"]


@pytest.mark.parametrize("view", ["", "--tree", "--inverted", "--graph", "--lines", "--by file"])
def test_an_empty_profile(fnprof, report, tmp_path, view):
    simple_profile(tmp_path / "profile.fnprof")
    assert "Nothing to show" in fnprof("report", *view.split()).stdout
    assert list(report(*view.split()).values())[-1] == []


def test_no_profile_and_no_room(fnprof, build_dir, tmp_path):
    assert "fnprof record" in fnprof("report", status=1).stderr
    simple_profile(tmp_path / "profile.fnprof", {"main": 1})
    with open("/dev/full", "w") as full:
        assert subprocess.run([build_dir / "fnprof", "report"], cwd=tmp_path, stdout=full,
                              stderr=subprocess.DEVNULL).returncode == 1
