"""What the program keeps, what `record` says, and where the profile goes."""
import os
import re
import signal
import socket
import subprocess

import pytest

from workspace import HERE, has_ended, wait_until


@pytest.mark.parametrize("script, status", [
    ("exit 0", 0), ("exit 1", 1), ("exit 255", 255), ("kill -TERM $$", 143), ("kill -INT $$", 130),
])
def test_exit_status_is_the_programs(space, script, status):
    space.record("--", "sh", "-c", script, status=status)
    assert (space / "profile.fnprof").exists()


@pytest.mark.parametrize("command, status, cause", [
    ("no-such-command", 127, "not found|No such file"),
    ("./absent", 127, "not found|No such file"),
    ("./text", 126, "Permission denied"),
    ("./folder", 126, "Permission denied|directory"),
])
def test_a_command_that_cannot_run_loses_no_profile(space, steps, command, status, cause):
    (space / "text").write_text("text\n")
    (space / "folder").mkdir()
    space.record("--", steps, "call", 5)
    done = space.record("--", command, status=status)
    assert command in done.stderr and re.search(cause, done.stderr)
    assert space.profile().calls("leaf") == 5
    assert {p.name for p in space.folder.iterdir()} == {"text", "folder", "profile.fnprof"}


@pytest.mark.parametrize("words", [
    "", "--", "--bogus -- true", "--rate 0 -- true", "--rate -5 -- true", "--rate fast -- true",
    "--memory-limit lots -- true", "--delay soon -- true", "--every 0s -- true", "-p words",
    "-p 0", "-p -1",
])
def test_bad_usage_is_refused(space, words):
    done = space.record(*words.split(), status=2)
    assert done.stderr.startswith("fnprof: ") and "no command 'record'" not in done.stderr
    assert not list(space.folder.iterdir())


def test_help_names_every_option(space):
    text = space.record("--help").stdout
    options = ["-o", "-p", "--rate", "--count-in", "--only", "--skip", "--no-count",
               "--no-demangle", "--duration", "--delay", "--every", "--memory-limit"]
    assert [option for option in options if not re.search(rf"\s{option}\b", text)] == []


def test_arguments_arrive_unchanged(space):
    words = ["", "two words", "--help", "-o", "--", "é", os.fsdecode(b"\xff"), "%p"]
    assert space.record("--", "printf", "%s\\n", *words).stdout.split("\n")[:-1] == words


def test_streams_are_the_programs(space):
    text = "".join(f"line {n}\n" for n in range(50_000))
    done = space.record("--", "sh", "-c", "echo complaint >&2; cat", input=text)
    assert done.stdout == text
    assert done.stderr.startswith("complaint\n")


@pytest.mark.parametrize("closing", ["<&-", ">&-", "2>&-"])
def test_closed_streams_stay_closed(space, closing):
    probe = "for n in 0 1 2; do test -e /proc/$$/fd/$n && open=$open$n; done; echo $open >open"
    space.run("sh", "-c", f'"$@" {closing}', "-", space.fnprof, "record", "--", "sh", "-c", probe)
    assert (space / "open").read_text().strip() == {"<": "12", ">": "02", "2": "01"}[closing[0]]
    assert space.profile().total("calls") > 0


@pytest.mark.parametrize("probe", [
    "env", "ls /proc/self/fd", "grep -E ^(Sig[BIP]|Umask|NoNew|Seccomp) /proc/self/status",
    "cat /proc/self/limits", "cat /proc/self/personality", "nproc", "nice", "pwd",
])
@pytest.mark.parametrize("odd", [False, True], ids=["usual", "odd"])
def test_the_program_inherits_what_it_would_have(space, probe, odd):
    def be_odd():
        for number in (signal.SIGINT, signal.SIGCHLD, signal.SIGPIPE, signal.SIGHUP):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM, signal.SIGALRM])

    options = {"env": {"PATH": os.defpath, "EMPTY": ""}, "preexec_fn": be_odd if odd else None}
    start = ["sh", "-c", 'ulimit -Sn 200; exec "$@" 7</dev/null', "-"]
    plain = space.run(*start, *probe.split(), **options)
    recorded = space.run(*start, space.fnprof, "record", "--", *probe.split(), **options)
    assert recorded.stdout == plain.stdout


def test_a_script_is_run_as_a_shell_runs_it(space, steps):
    for name, first_line in {"marked": "#!/bin/sh\n", "unmarked": ""}.items():
        (space / name).write_text(f"{first_line}{steps} call 3\nexec {steps} call 4\n")
        (space / name).chmod(0o755)
        assert space.profile_of("--", f"./{name}").calls("leaf") == 7


def test_the_summary_says_what_cost_most_and_what_to_type(space, steps):
    done = space.record("-o", "run.fnprof", "--", steps, "burn", 200)
    assert re.search(r"\bburn\b", done.stderr)
    assert "overhead" in done.stderr.lower()
    assert "fnprof report run.fnprof" in done.stderr
    assert "\r" not in done.stderr and "\x1b" not in done.stderr


def test_the_profile_is_saved_when_nobody_reads_the_summary(space, steps):
    reader, writer = os.pipe()
    os.close(reader)
    space.record("--", steps, "call", 5, stderr=writer)
    os.close(writer)
    assert space.profile().calls("leaf") == 5


def test_the_earlier_profile_is_kept(space, steps):
    for calls in (1, 2, 3):
        space.record("--", steps, "call", calls)
    assert space.profile().calls("leaf") == 3
    assert space.profile("profile.fnprof.old").calls("leaf") == 2
    assert len(list(space.folder.iterdir())) == 2


@pytest.mark.parametrize("output", ["absent/run.fnprof", "closed/run.fnprof", "closed"])
def test_an_unwritable_output_is_found_before_the_program_starts(unprivileged, output):
    (unprivileged / "closed").mkdir(0o555)
    done = unprivileged.record("-o", output, "--", "echo", "started", status=None)
    assert done.returncode != 0 and done.stdout == ""
    assert output in done.stderr
    assert (unprivileged / "closed").is_dir()


def test_an_output_that_is_no_file_is_not_replaced(space, steps):
    os.mkfifo(space / "pipe")
    reader = space.start("sh", "-c", "cat pipe >copy.fnprof")
    space.record("-o", "pipe", "--", steps, "call", 5)
    reader.finish()
    assert (space / "pipe").is_fifo()
    assert space.profile("copy.fnprof").calls("leaf") == 5


def test_output_patterns(space, steps):
    env = {**os.environ, "OMPI_COMM_WORLD_RANK": "7"}
    pid = int(space.record("-o", "%h,%p,%r,%t,%%.fnprof", "--", steps, "pid", 0, env=env).stdout)
    [saved] = space.folder.iterdir()
    assert re.fullmatch(rf"{re.escape(socket.gethostname())},{pid},7,\d[-\dT_:Z]+,%\.fnprof",
                        saved.name)


def test_the_profile_opens_without_the_program(space):
    program = space.compile(HERE / "programs" / "steps.c", name="é and a space")
    space.record("--", program, "call", 5)
    program.unlink()
    row = space.profile().function("call")
    lines = (HERE / "programs" / "steps.c").read_text().splitlines()
    assert (row["calls"], row["module"]) == (1, str(program))
    assert row["file"].endswith("steps.c") and "call(void)" in "".join(lines[row["line"] - 2:][:2])


def test_a_program_that_deletes_itself_keeps_its_names(space):
    program = space.compile(HERE / "programs" / "steps.c")
    recorder = space.start_record("--", program)
    recorder.ask("call 5")
    program.unlink()
    recorder.finish()
    assert space.profile().function("leaf")["file"].endswith((".h", ".c"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_to_fnprof_ends_the_program_and_saves(space, steps, number):
    recorder = space.start_record("--", steps)
    recorder.ask("call 5")
    pid = recorder.ask("pid")
    recorder.send_signal(number)
    wait_until(lambda: has_ended(pid), "the program has ended")
    recorder.finish(128 + number)
    assert space.profile().calls("leaf") == 5


def test_make_with_two_jobs(space, steps):
    (space / "Makefile").write_text(f"all: 1 2 3 4 5 6\n1 2 3 4 5 6:\n"
                                    f"\t@{steps} call $@00 thread $@ >$@\n")
    profile = space.profile_of("--", "make", "-j2", env={"PATH": os.defpath})
    assert (profile.calls("main;call;leaf"), profile.calls("in_thread;leaf")) == (2100, 21)
    assert profile.counted_in("make")


def test_reports_choose_a_process_or_a_thread(space, steps):
    done = space.record("--", "sh", "-c", f"{steps} pid 0 call 10 thread 200; {steps} call 3000")
    pid = done.stdout.split()[0]
    assert space.profile().calls("leaf") == 3210
    assert space.profile("profile.fnprof", "--process", pid).calls("leaf") == 210
    assert space.profile("profile.fnprof", "--thread", "helper").calls("leaf") == 200


def test_refused_ptrace_is_explained(space):
    without = space.compile(HERE / "programs" / "without.c")
    done = space.run(without, "ptrace", space.fnprof, "record", "--", "echo", "started",
                     status=None)
    assert done.returncode != 0 and done.stdout == ""
    assert "seccomp" in done.stderr and "SYS_PTRACE" in done.stderr


def test_perf_event_is_not_needed(space, steps):
    without = space.compile(HERE / "programs" / "without.c")
    space.run(without, "perf_event_open", space.fnprof, "record", "--", steps, "call", 5,
              "burn", 300)
    assert space.profile().calls("leaf") == 5
    assert space.profile().share("burn") > 80


def test_fnprof_itself_fits_in_a_limited_address_space(space, steps):
    if b"libasan" in subprocess.check_output(["ldd", space.fnprof]):
        pytest.skip("the address sanitizer reserves terabytes")
    space.run("sh", "-c", 'ulimit -v 400000; exec "$@"', "-", space.fnprof, "record", "--", steps,
              "contexts", 10, "thread", 6)
    assert space.profile().calls("leaf") == 1030


def test_more_threads_than_fnprof_has_descriptors(space):
    program = space.compile(HERE / "hazards" / "many_threads.c")
    space.run("sh", "-c", 'ulimit -n 256; exec "$@"', "-", space.fnprof, "record", "--", program)
    assert space.profile().calls("worker;leaf") == 12000
