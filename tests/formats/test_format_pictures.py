"""The formats that are only written: speedscope, dot, SVG and flame graphs."""
import json
import re
import subprocess
import tarfile
from collections import Counter
from xml.etree import ElementTree

import jsonschema
import pytest
from exported import ODD_NAMES, as_folded, random_stacks, run, total_costs
from test_format_callgrind import EXAMPLE as CALLGRIND
from test_format_gimp import EXAMPLE as GIMP
from test_format_simulators import DUMP

SVG = "{http://www.w3.org/2000/svg}"
SPEEDSCOPE = "1.25.0"
WEIGHTS = random_stacks(7, ODD_NAMES)


@pytest.fixture
def speedscope_schema(build_dir, tmp_path):
    """Taken from speedscope's package, and kept. A registry out of reach is no fault of ours."""
    schema = build_dir / f"speedscope-{SPEEDSCOPE}-schema.json"
    if not schema.exists():
        try:
            subprocess.run(["npm", "pack", "--ignore-scripts", "--fetch-retries=0",
                            f"speedscope@{SPEEDSCOPE}"],
                           cwd=tmp_path, capture_output=True, check=True, timeout=60)
        except (OSError, subprocess.SubprocessError) as error:
            pytest.skip(f"speedscope's schema cannot be fetched: {error}")
        with tarfile.open(tmp_path / f"speedscope-{SPEEDSCOPE}.tgz") as package:
            content = package.extractfile("package/dist/release/file-format-schema.json").read()
        partial = schema.with_suffix(".part")
        partial.write_bytes(content)
        partial.replace(schema)
    return json.loads(schema.read_text())


def speedscope_samples(file, profile):
    names = [frame["name"] for frame in file["shared"]["frames"]]
    assert profile["endValue"] == sum(profile["weights"])
    return [(";".join(names[i] for i in stack), weight)
            for stack, weight in zip(profile["samples"], profile["weights"], strict=True)]


def test_speedscope_files_follow_its_schema(fnprof, put, speedscope_schema):
    for text in as_folded(WEIGHTS), GIMP, CALLGRIND, "nothing 0\n":
        file = json.loads(fnprof("export", "--to", "speedscope", put(text)).stdout)
        jsonschema.validate(file, speedscope_schema)


def test_speedscope_has_every_stack(fnprof, put):
    file = json.loads(fnprof("export", "--to", "speedscope", put(as_folded(WEIGHTS))).stdout)
    assert dict(speedscope_samples(file, *file["profiles"])) == WEIGHTS


def test_speedscope_has_each_thread_in_the_order_of_time(fnprof, put):
    text = "".join(f"t {tid} {second}.0: {period} cpu-clock:\n\t 1 {name} (/x)\n" for
                   second, (tid, name, period) in enumerate([(1, "f", 1), (2, "h", 9), (1, "g", 2),
                                                             (1, "f", 3)]))
    file = json.loads(fnprof("export", "--to", "speedscope", put(text)).stdout)
    assert [speedscope_samples(file, profile) for profile in file["profiles"]] == [
        [("f", 1), ("g", 2), ("f", 3)], [("h", 9)]]
    assert (file["activeProfileIndex"], file["profiles"][0]["unit"]) == (1, "nanoseconds")


@pytest.mark.parametrize("to", ["speedscope", "flamegraph", "m5"])
def test_negative_costs_are_refused(fnprof, put, to):
    assert "negative" in fnprof("export", "--to", to, put("a 1\nb -1\n"), status=2).stderr


@pytest.fixture
def graph(fnprof):
    """What Graphviz draws: each node's lines by its name, and each edge's by its ends' names."""
    def draw(*args):
        done = run("dot", "-Tjson", input=fnprof("export", "--to", "dot", *args).stdout)
        assert not done.stderr
        drawing = json.loads(done.stdout)

        def lines(item):
            return [step["text"].strip() for step in item.get("_ldraw_", []) if step["op"] == "T"]

        nodes = [lines(node) for node in drawing["objects"]]
        edges = {(nodes[edge["tail"]][0], nodes[edge["head"]][0]): lines(edge)
                 for edge in drawing.get("edges", [])}
        return nodes, edges, lines(drawing)
    return draw


def test_dot_shows_names_as_they_are_and_true_totals(graph, put):
    nodes, edges, _ = graph("--min", 0, put(as_folded(WEIGHTS)))
    totals = {node[0]: int(node[1].split()[0].replace(",", "")) for node in nodes}
    assert totals == total_costs(WEIGHTS)
    assert set(edges) == {pair for stack in WEIGHTS for frames in [stack.split(";")]
                          for pair in zip(frames, frames[1:])}


def test_dot_shows_calls(graph, put):
    nodes, edges, _ = graph(put(CALLGRIND))
    assert ["work", "90 (90.00%)", "4 calls"] in nodes
    assert edges == {("main", "work"): ["90", "4×"]}


@pytest.mark.parametrize("words, names", [
    ([], {"main", "big", "small"}), (["--min", 5], {"main", "big"}), (["--top", 1], {"main"})])
def test_dot_is_pruned_and_says_so(graph, put, words, names):
    nodes, _, title = graph(*words, put("main;big 980\nmain;small 19\nmain;tiny 1\n"))
    assert {node[0] for node in nodes} == names
    assert title[-1].startswith(f"Not drawn: {4 - len(names)} ")


def test_costlier_nodes_are_shaded_more(fnprof, put):
    text = fnprof("export", "--to", "dot", put("a 70\nb 25\nc 5\n")).stdout
    saturations = [float(value) for value in re.findall(r'fillcolor="\S+ (\S+)', text)]
    assert saturations[0] > saturations[1] > saturations[2]


def test_the_tree_has_a_node_for_each_context(graph, put):
    nodes, _, _ = graph("--tree", put("a;c 1\nb;c 3\n"))
    assert sorted(node[1] for node in nodes if node[0] == "c") == ["1 (25.00%)", "3 (75.00%)"]
    nodes, edges, _ = graph("--tree", "--min", 50, put(DUMP))
    assert [node[:2] for node in nodes] == [["entSys", "8 (80.00%)"], ["tcp_recvmsg", "7 (70.00%)"]]
    assert list(edges) == [("entSys", "tcp_recvmsg")]


def test_svg_is_drawn_by_graphviz(fnprof, put):
    done = fnprof("export", "--to", "svg", put(as_folded(WEIGHTS)))
    picture = ElementTree.fromstring(done.stdout)
    assert set(ODD_NAMES) <= {text.text for text in picture.iter(SVG + "text")}


def test_svg_without_graphviz_says_what_to_install(fnprof, put, tmp_path):
    done = fnprof("export", "--to", "svg", put("a 1\n"), env={"PATH": str(tmp_path)}, status=1)
    assert "install graphviz" in done.stderr


def flames(text):
    """Each stack's width in percent, worked out from nothing but where the frames are drawn."""
    boxes = [(int(frame.get("y")), float(frame.get("x")[:-1]), float(frame.get("width")[:-1]),
              frame.find(SVG + "text").text)
             for frame in ElementTree.fromstring(text).find(SVG + "svg")]
    boxes.sort(key=lambda box: -box[0])
    return {";".join(name for y, x, width, name in boxes[1:]
                     if y >= box[0] and x <= box[1] + box[2] / 2 < x + width): box[2]
            for box in boxes[1:]}


def test_a_flame_graph_has_every_stack_at_its_width(fnprof, put):
    expected = Counter()
    for stack, weight in WEIGHTS.items():
        frames = stack.split(";")
        for depth in range(len(frames)):
            expected[";".join(frames[:depth + 1])] += 100 * weight / sum(WEIGHTS.values())
    text = fnprof("export", "--to", "flamegraph", "--min", 0, put(as_folded(WEIGHTS))).stdout
    assert flames(text) == pytest.approx(dict(expected), abs=1e-3)


def test_a_flame_graph_leaves_a_gap_for_what_is_too_thin(fnprof, put):
    text = fnprof("export", "--to", "flamegraph", "--min", 2, put("m;a 1\nm;b 99\n")).stdout
    assert flames(text) == {"m": 100, "m;b": 99}


def test_a_flame_graph_renders(fnprof, put, tmp_path):
    fnprof("export", "--to", "flamegraph", "-o", "out.svg", put(b"a\x01\xff\xef\xbf\xbf;b 1\n"))
    run("rsvg-convert", "-o", tmp_path / "out.png", tmp_path / "out.svg")
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_a_narrow_frame_keeps_the_end_of_a_scoped_name(fnprof, put):
    scope = "library::version_3::container<int>::"
    text = fnprof("export", "--to", "flamegraph", put(f"{scope}wide 95\n{scope}thin(int) 5\n"),
                  env={"LC_ALL": "C.UTF-8"}).stdout
    assert flames(text) == {scope + "wide": 95, "…thin": 5}
    assert 'data-name="library::version_3::container::thin"' in text
