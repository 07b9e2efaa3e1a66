"""The function profile and the function trace of M5 and gem5."""
import pytest
from exported import as_folded, random_stacks

DUMP = "".join(line + "\n" for line in [
    ">>>PC data", "user 2", "entSys 1", "tcp_recvmsg 3", "__copy_user 4", "0x3 1",
    ">>>function data", "0 top 0 0xa0 0xb0 ", "0xa0 user 2 ", "0xb0 entSys 1 0xc0 ",
    "0xc0 tcp_recvmsg 3 0xd0 ", "0xd0 __copy_user 4 "])
TRACE = """ (0)
0: _start (5500)
5500: f(int, char) (120)
5620: 0x4010 (3)
5623: _start (1)
5624: g"""


def test_the_tree_and_the_table(column, put):
    path = put(DUMP)
    assert column("total", path) == {"entSys": 8, "tcp_recvmsg": 7, "__copy_user": 4, "user": 2}
    assert column("self", "--metric", "pc-samples", path) == {
        "user": 2, "entSys": 1, "tcp_recvmsg": 3, "__copy_user": 4, "0x3": 1}


def test_odd_nodes(stacks, put):
    lines = [">>>function data", "0x0 top 8 0x1 0x2 0x3 0x4 ", "0x1  1 ", "0x2 0x10 2 ", "0x3 f 3 ",
             "0x4 f 4 0x5 ", "0x5 never 0 "]
    assert stacks(put("\n".join(lines))) == {"top": 8, "unknown": 1, "0x10": 2, "f": 7}


@pytest.mark.parametrize("text, problem", [
    (DUMP[:DUMP.index("0xd0 __")], "line 11: the child 0xd0 is never defined"),
    (DUMP + "0xe0 stray 1 \n", "line 13: no earlier node"),
    (DUMP + "0xa0 user 2 \n", "line 13: this node is defined twice"),
    (DUMP.replace("user 4 ", "user 4 0xb0 "), "line 12: a child has been listed before"),
    (DUMP.replace("entSys 1\n", "entSys\n"), "line 3: not a name and a count"),
    (TRACE.replace(" (120)", ""), "line 3: not 'TICK"),
], ids=range(6))
def test_damage_is_named(refusal, text, problem):
    assert problem in refusal(text)


def test_a_dump_is_written_in_the_simulators_layout(fnprof, put):
    assert fnprof("export", "--to", "m5", put("a;b c 2\na 1\nd 4\n")).stdout.split("\n") == [
        ">>>PC data", "a 1", "b_c 2", "d 4",
        ">>>function data", "0 top 0 0x1 0x3 ", "0x1 a 1 0x2 ", "0x2 b_c 2 ", "0x3 d 4 ", ""]


@pytest.mark.parametrize("text", [DUMP, as_folded(random_stacks(2))], ids=["dump", "random"])
def test_round_trip(fnprof, stacks, put, text):
    fnprof("export", "--to", "m5", "-o", "out", put(text))
    assert stacks("out") == stacks("input")


def test_a_round_trip_keeps_the_table(fnprof, stacks, put):
    fnprof("export", "--to", "m5", "-o", "out", put(DUMP))
    assert stacks("--metric", "pc-samples", "out")["0x3"] == 1


def test_a_trace_gives_self_ticks_and_owns_up_to_its_end(fnprof, column, put):
    assert column("self", put(TRACE)) == {"_start": 5501, "f(int, char)": 120, "0x4010": 3}
    assert "ends in g" in fnprof("report", "input").stderr


def test_categories_as_profile_py_gives_them(report, put):
    rules = put("copy __copy_user\nstack tcp_recvmsg\nsyscall entSys\nuser user\n", "rules")
    rows = report("--categories", rules, "--no-builtin-categories", put(DUMP))["categories"]
    assert {row["name"]: row["self"] for row in rows} == {
        "copy": 4, "stack": 3, "user": 2, "syscall": 1, "other": 0}
