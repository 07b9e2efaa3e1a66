"""A folder and a user to run programs as, and the processes that a test leaves running."""
import os
import pwd
import select
import shutil
import signal
import subprocess
import tempfile
import time
from contextlib import suppress
from pathlib import Path

from saved_profile import SavedProfile

HERE = Path(__file__).resolve().parent
# In seconds. Only a hang takes this long.
PATIENCE = int(os.environ.get("FNPROF_TEST_PATIENCE", 90))


def wait_until(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting until {what}"
        time.sleep(0.02)
    return result


def process_status(pid):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return {key: value.strip() for key, _, value in (line.partition(":") for line in lines)}


def has_ended(pid):
    try:
        return process_status(pid)["State"].startswith("Z")
    except (FileNotFoundError, ProcessLookupError):
        return True


class Process(subprocess.Popen):
    """Leads a process group of its own."""

    def ask(self, line):
        """Sends a line to programs/steps.c, and returns its answer."""
        self.stdin.write(f"{line}\n")
        self.stdin.flush()
        assert select.select([self.stdout], [], [], PATIENCE)[0], f"no answer to '{line}'"
        answer = self.stdout.readline()
        assert answer, f"ended with status {self.wait(PATIENCE)}: {self.stderr.read()}"
        return int(answer)

    def finish(self, status=0, input=None, timeout=PATIENCE):
        """Ends the input and waits. Checks the status, unless that is None."""
        try:
            out, errors = self.communicate(input, timeout)
        finally:
            self.end()
        done = subprocess.CompletedProcess(self.args, self.returncode, out, errors)
        assert status in (None, done.returncode), f"status {done.returncode}: {errors}"
        return done

    def end(self):
        # Until the leader has been reaped, its id cannot have passed to another group.
        if self.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.pid, signal.SIGKILL)
            self.wait()


class Workspace:
    def __init__(self, public, user=None):
        self.folder = Path(tempfile.mkdtemp(dir=public))
        self.folder.chmod(0o777)
        self.fnprof = public / "fnprof"
        self.identity = {}
        if user:
            entry = pwd.getpwnam(user)
            self.identity = {"user": entry.pw_uid, "group": entry.pw_gid, "extra_groups": []}
        self.is_root = os.geteuid() == 0 and not user
        self.processes = []

    def __truediv__(self, name):
        return self.folder / name

    def close(self):
        for process in self.processes:
            process.end()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self, *words, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        options = {"cwd": self.folder, "start_new_session": True, "errors": "surrogateescape",
                   **pipes, **self.identity, **options}
        self.processes.append(Process([str(word) for word in words], **options))
        return self.processes[-1]

    def run(self, *words, status=0, input=None, timeout=PATIENCE, **options):
        return self.start(*words, **options).finish(status, input, timeout)

    def compile(self, source, *flags, name=None, compiler="gcc"):
        program = self / (name or Path(source).stem)
        self.run(compiler, "-O2", "-g", source, *flags, "-o", program)
        return program

    def start_record(self, *words, **options):
        return self.start(self.fnprof, "record", *words, **options)

    def record(self, *words, **options):
        """Runs `fnprof record WORDS` to its end."""
        return self.run(self.fnprof, "record", *words, **options)

    def profile(self, name="profile.fnprof", *filters):
        return SavedProfile(self, name, filters)

    def profile_of(self, *words, **options):
        self.record(*words, **options)
        return self.profile()
