"""Job control, progress and `fnprof top`, in an interactive shell on a pseudo-terminal."""
import os
import re
import termios
from contextlib import suppress

import pexpect
import pyte
import pytest

from workspace import process_status, wait_until

CTRL_C, CTRL_D, CTRL_Z = "\x03", "\x04", "\x1a"
ROWS, COLUMNS = 50, 120


class Terminal:
    def __init__(self, space, steps):
        env = {"PATH": f"{space.fnprof.parent}:{steps.parent}:{os.defpath}", "TERM": "linux",
               "PS1": "ready> ", "HISTFILE": "", "LANG": "C.UTF-8"}
        self.shell = pexpect.spawn("bash", ["--norc", "--noprofile", "--noediting"], env=env,
                                   cwd=space.folder, dimensions=(ROWS, COLUMNS))
        self.screen = pyte.Screen(COLUMNS, ROWS)
        self.stream = pyte.ByteStream(self.screen)
        self.type = self.shell.send
        self.expect("ready>")

    def text(self):
        with suppress(pexpect.TIMEOUT):
            self.stream.feed(self.shell.read_nonblocking(1 << 16, timeout=0.05))
        return "\n".join(line.rstrip() for line in self.screen.display).rstrip()

    def expect(self, pattern):
        try:
            return wait_until(lambda: re.search(pattern, self.text(), re.M), f"{pattern!r} shows")
        except AssertionError as error:
            raise AssertionError(f"{error}:\n{self.text()}") from None

    def last_status(self):
        self.expect(r"ready>\Z")
        self.screen.reset()
        self.type("echo status=$?\n")
        return int(self.expect(r"status=(\d+)")[1])

    def modes(self):
        return termios.tcgetattr(self.shell.child_fd)


@pytest.fixture
def terminal(space, steps):
    made = Terminal(space, steps)
    yield made
    made.shell.close(force=True)


def start_steps(terminal):
    """Returns the program's process id, once it has made 100 calls."""
    terminal.type("fnprof record -- steps\n")
    terminal.type("call 100\n")
    terminal.expect("^100$")
    terminal.type("pid\n")
    return int(terminal.expect(r"pid\n(\d+)$")[1])


def test_the_program_has_the_terminal(terminal):
    terminal.type("fnprof record -- sh -c 'test -t 0 -a -t 1 -a -t 2 && stty size </dev/tty'\n")
    terminal.expect(f"^{ROWS} {COLUMNS}$")
    assert terminal.last_status() == 0


def test_ctrl_c_ends_the_program_and_saves(space, terminal):
    start_steps(terminal)
    terminal.type(CTRL_C)
    terminal.expect("fnprof report")
    assert terminal.last_status() == 130
    assert space.profile().calls("leaf") == 100


def test_ctrl_c_reaches_a_handler_once(terminal):
    script = 'trap "n=\\$((n+1))" INT; echo waiting$n; read x; sleep 0.3; exit $((40+n))'
    terminal.type(f"fnprof record -- sh -c '{script}'\n")
    terminal.expect("^waiting$")
    terminal.type(CTRL_C + "\n")
    assert terminal.last_status() == 41


def test_ctrl_z_and_fg(space, terminal):
    pid = start_steps(terminal)
    for total in (200, 300):
        terminal.screen.reset()
        terminal.type(CTRL_Z)
        terminal.expect(r"Stopped[\s\S]*ready>\Z")
        wait_until(lambda: process_status(pid)["State"][0] in "tT", "the program has stopped")
        terminal.type("fg\n")
        terminal.expect("^fnprof record -- steps")
        terminal.type("call 100\n")
        terminal.expect(rf"\b{total}$")
    terminal.type(CTRL_D)
    assert terminal.last_status() == 0
    assert space.profile().calls("leaf") == 300


def test_a_background_job_that_reads_the_terminal_stops(space, terminal):
    terminal.type("set -b; fnprof record -- steps &\n")
    terminal.expect("Stopped")
    terminal.type("fg\n")
    terminal.expect("^(ready> )?fnprof record -- steps")
    terminal.type("call 5\nquit 6\n")
    terminal.expect("fnprof report")
    assert terminal.last_status() == 6
    assert space.profile().calls("leaf") == 5


def test_a_long_run_shows_progress(terminal):
    terminal.type("fnprof record -- steps call 12345 nap 1000000 >/dev/null\n")
    terminal.expect(r"/dev/null\n[\s\S]*\d")
    assert "ready>" not in terminal.text().partition("/dev/null")[2]
    terminal.type(CTRL_C)
    assert terminal.last_status() == 130


@pytest.mark.parametrize("key", ["q", CTRL_C], ids=["q", "ctrl-c"])
def test_top_of_a_running_process(space, steps, terminal, key):
    process = space.start(steps)
    code, modes = process.ask("code"), terminal.modes()
    process.ask("load 1")
    terminal.type(f"fnprof top -p {process.pid}\n")
    terminal.expect(r"(?i)calls/s")
    first = terminal.expect(r"^.*\d.*\bbusy_leaf\b")[0]
    terminal.expect(rf"^(?!{re.escape(first)}).*\d.*\bbusy_leaf\b")
    terminal.type(key)
    assert terminal.last_status() == 0
    assert terminal.modes() == modes and not terminal.screen.cursor.hidden
    assert process.ask("code") == code


def test_top_of_a_command(terminal):
    modes = terminal.modes()
    terminal.type("fnprof top -- steps load 1 nap 1000000\n")
    terminal.expect(r"\d.*\bbusy_leaf\b")
    terminal.type(CTRL_C)
    assert terminal.last_status() in (0, 130)
    assert terminal.modes() == modes
