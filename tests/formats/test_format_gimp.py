"""GIMP's performance logs, and the `log` filters."""
import gzip
import hashlib
import random
from collections import Counter
from xml.etree import ElementTree

import pytest
from exported import parse_folded

EXAMPLE = """<?xml version="1.0" encoding="UTF-8"?>
<gimp-performance-log version="1">
<params><backtrace>1</backtrace></params>
<samples>
<sample id="0" t="50"><vars><load /><limit>8</limit></vars><backtrace>
<thread id="7" name="main" running="1">
<frame address="0x310" /><frame address="0x210" /><frame address="0x110" />
</thread>
<thread id="8" name="caf&#233; &amp; co" running="0">
<frame address="0x999" />
</thread>
</backtrace></sample>
<sample id="1" t="1000"><vars><load>0.5</load></vars><backtrace>
<thread id="7" name="main" running="1" head="1" tail="1">
<frame address="0x220" />
</thread>
</backtrace></sample>
<marker id="1" t="1500">
&lt;halfway&gt;
</marker>
<sample id="2" t="2000" />
<sample id="3" t="3000"><backtrace>
<thread id="8" name="worker" />
<thread id="7" name="main" running="0" tail="2" />
</backtrace></sample>
</samples>
<address-map>
<address value="0x110"><object>app</object><symbol>main</symbol><base>0x100</base>\
<source>a.c</source><line>3</line></address>
<address value="0x210"><symbol>work</symbol><base>0x200</base><line>9</line></address>
<address value="0x220" />
<address value="0x310"><object>libz.so</object><symbol /><base /><source /><line /></address>
</address-map>
</gimp-performance-log>
"""
RUNNING = {"main;work;0x310": 3}
ALL_THREADS = {"main;work;0x310": 3, "main;work": 1, "0x999": 3}


@pytest.fixture
def log(fnprof):
    """Passes bytes through the named filters."""
    def pipe(data, *filters):
        for name in filters:
            data = fnprof("log", name, input=data, text=False).stdout
        return data
    return pipe


@pytest.mark.parametrize("filters", [[], ["expand"], ["expand", "resolve"], ["expand", "expand"]])
def test_every_form_of_a_log_reads_the_same(stacks, log, put, filters):
    path = put(log(EXAMPLE.encode(), *filters))
    assert stacks(path) == RUNNING
    assert stacks("--metric", "wall", path) == ALL_THREADS


def test_a_range_of_time(stacks, put):
    assert stacks("--metric", "wall", "--time", "1.5ms..2.5ms", put(EXAMPLE)) == {
        "main;work;0x310": 1, "0x999": 1}


def test_expand_and_resolve(log):
    root = ElementTree.fromstring(log(EXAMPLE.encode(), "expand", "resolve"))
    samples = root.findall("samples/sample")
    assert [[value.text for value in sample.find("vars")] for sample in samples] == [
        [None, "8"], ["0.5", "8"], ["0.5", "8"], ["0.5", "8"]]
    assert [thread.get("name") for thread in samples[2].iter("thread")] == ["main", "café & co"]
    (thread,) = samples[3].iter("thread")
    assert thread.attrib == {"id": "7", "name": "main", "running": "0"}
    assert [field.text for field in thread[0]] == ["app", "work", "0x200", "a.c", "9"]
    assert root.find("address-map") is None
    assert root.findtext("samples/marker") == "\n<halfway>\n"


def test_resolve_says_when_a_log_needed_expanding(fnprof):
    assert "fnprof log expand" in fnprof("log", "resolve", input=EXAMPLE).stderr
    expanded = fnprof("log", "expand", input=EXAMPLE).stdout
    assert not fnprof("log", "resolve", input=expanded).stderr


def test_untouched_xml_is_spelled_as_elementtree_spells_it(log):
    text = ("<?xml version='1.0'?><!-- a -->\r\n<gimp-performance-log\n"
            " a = 'x\"\ty&#10;&apos;'>\r\n"
            "<info>é &#x1F600;\r > <!-- b --><e></e> '\" <f  />&quot;</info >"
            "</gimp-performance-log>\n")
    expected = ElementTree.tostring(ElementTree.fromstring(text.encode()))
    assert log(text.encode(), "expand") == log(text.encode(), "resolve") == expected


def random_log(seed):
    """A delta-encoded log of more than one window of input, and its true stacks."""
    rng = random.Random(seed)
    lines = [EXAMPLE[:EXAMPLE.index("<sample ")]]
    threads, running, everything = {}, Counter(), Counter()
    for number in range(3000):
        lines.append(f'<sample id="{number}" t="{number}">')
        if rng.random() < 0.01:
            lines.append("<backtrace />")
            threads.clear()
        elif rng.random() < 0.9:
            lines.append("<backtrace>")
            for tid in rng.sample(range(1, 6), 2):
                if rng.random() < 0.1 and threads.pop(tid, None):
                    lines.append(f'<thread id="{tid}" name="t" />')
                    continue
                old = threads.get(tid, (0, []))[1]
                head = rng.randint(0, len(old))
                tail = rng.randint(0, len(old) - head)
                new = [hex(rng.randint(1, 9)) for _ in range(rng.randint(0, 3))]
                threads[tid] = rng.randint(0, 1), old[:head] + new + old[len(old) - tail:]
                lines += [f'<thread id="{tid}" running="{threads[tid][0]}"',
                          f'head="{head}" tail="{tail}">',
                          *(f'<frame address="{address}" />' for address in new), "</thread>"]
            lines.append("</backtrace>")
        lines.append("</sample>")
        for state, frames in threads.values():
            everything[";".join(reversed(frames)) or "[unknown]"] += 1
            running[";".join(reversed(frames)) or "[unknown]"] += state
    return "\n".join([*lines, "</samples></gimp-performance-log>"]).encode(), +running, everything


@pytest.mark.parametrize("filters", [[], ["expand", "resolve"]])
def test_random_deltas(stacks, log, put, filters):
    data, running, everything = random_log(1)
    path = put(log(data, *filters))
    assert stacks(path) == running
    assert stacks("--metric", "wall", path) == everything


def test_a_log_cut_anywhere_keeps_its_whole_samples(fnprof):
    for size in range(EXAMPLE.index("<params"), len(EXAMPLE) - 1, 7):
        text = EXAMPLE[:size]
        whole = text.count("</sample>") + text.count('t="2000" />')
        done = fnprof("export", "--to", "folded", "--metric", "wall", "-", input=text)
        assert sum(parse_folded(done.stdout).values()) == [0, 2, 4, 6, 7][whole], text
        expanded = fnprof("log", "expand", input=text)
        assert len(ElementTree.fromstring(expanded.stdout).findall("samples/sample")) == whole
        assert "cut off" in done.stderr and "cut off" in expanded.stderr


def test_what_gimp_leaves_unescaped(stacks, log, put):
    data = EXAMPLE.encode().replace(b"halfway", b"a\x1b\xffb")
    assert stacks(put(data)) == RUNNING
    assert "a\ufffd\ufffdb" in ElementTree.fromstring(log(data, "expand")).findtext("*/marker")


@pytest.mark.parametrize("old, new, problem", [
    ('tail="2"', 'tail="4"', "line 24: <thread>: 'head' and 'tail' take more"),
    ('id="7" name="main" running="0"', 'running="0"', "line 24: <thread>: 'id' is missing"),
    ("</marker>", "</mark>", "line 20: an end tag does not match"),
    ("&lt;half", "&half", "line 19: an entity"),
    ("</gimp-performance-log>", "</gimp-performance-log><more />", "more follows"),
    ("<params>", "<a>" * 40, "line 3: elements are nested deeper"),
    ('<frame address="0x999" />', '<frame address="0x1" />' * 4097, "limit of 4096"),
], ids=range(7))
def test_damage_is_named(fnprof, refusal, old, new, problem):
    text = EXAMPLE.replace(old, new)
    assert problem in refusal(text)
    assert problem in fnprof("log", "expand", input=text, status=1).stderr


def test_lines_are_counted_across_windows(fnprof):
    data = random_log(2)[0].replace(b"</samples>", b"</oops>")
    line = data.count(b"\n") + 1
    assert f"line {line}: " in fnprof("log", "resolve", input=data.decode(), status=1).stderr


def test_no_entity_is_read(fnprof, refusal, put):
    other = put("private", "other")
    doctype = f'<!DOCTYPE gimp-performance-log [<!ENTITY e SYSTEM "{other}">]>\n<gimp'
    text = EXAMPLE.replace("<gimp", doctype).replace("halfway", "&e;")
    assert "DOCTYPE" in refusal(text)
    for name in "expand", "resolve":
        assert not fnprof("log", name, input=text, status=1).stdout


@pytest.mark.parametrize("text", ["", "<html></html>", "a;b 1\n"])
def test_the_filters_take_only_logs(fnprof, text):
    assert "not a GIMP" in fnprof("log", "expand", input=text, status=1).stderr


def test_usage(fnprof):
    assert "expand|resolve" in fnprof("log", "shrink", status=2).stderr


@pytest.mark.parametrize("name", ["killed-normal", "normal-a", "progressive", "large"])
def test_samples(fnprof, stacks, log, put, samples, name):
    (path,) = (samples / "gimp").glob(f"{name}.log*")
    (folded,) = (samples / "gimp").glob(f"{name}.expected.folded*")
    data = folded.read_bytes()
    expected = parse_folded((gzip.decompress(data) if name == "large" else data).decode())
    assert stacks("--metric", "samples", path) == expected
    assert ("cut off" in fnprof("report", path).stderr) == (name == "killed-normal")
    if name != "large":
        expanded = put(log(path.read_bytes(), "expand"))
        assert stacks(expanded) == expected
        threads = sum(1 for _ in ElementTree.parse(expanded).iter("thread"))
        assert sum(stacks("--metric", "wall", path).values()) == threads


# SHA-256 of what the scripts of GIMP 2.10.34 write, under Python 3.11: expand, then resolve too.
@pytest.mark.parametrize("name, digests", [
    ("normal-a.log", ["a8e802ae423f2c0d", "699c444984252667"]),
    ("progressive.log", ["f3980a0885f36726", "f3980a0885f36726"]),
    ("large.log.gz", ["306a272039a0c1b4", "8d7899aa13a0e9db"]),
])
def test_the_filters_write_what_gimps_scripts_do(log, samples, name, digests):
    data = (samples / "gimp" / name).read_bytes()
    for step, digest in zip(["expand", "resolve"], digests):
        data = log(data, step)
        assert hashlib.sha256(data).hexdigest().startswith(digest), step
