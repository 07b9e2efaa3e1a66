"""Where names come from."""
import re

import pytest

from workspace import HERE

CALLS = {"shapes::Box<int>::area(int) const": 10, "shapes::scale(int)": 20,
         "shapes::scale(double)": 30, "hidden": 40, "größe": 50}


@pytest.fixture
def program(space):
    return space.compile(HERE / "programs" / "names.cpp", compiler="g++")


def assert_named(profile):
    assert {name: profile.function(name)["calls"] for name in CALLS} == CALLS
    assert profile.function("hidden")["file"].endswith("names.cpp")


def address_of(space, program, symbol):
    return int(re.search(rf"^(\w+) . {symbol}$", space.run("nm", program).stdout, re.M)[1], 16)


def test_cpp_is_demangled_and_keeps_its_symbol(space, program):
    profile = space.profile_of("--", program)
    assert_named(profile)
    assert profile.function("shapes::scale(int)")["symbol"] == "_ZN6shapes5scaleEi"


def test_no_demangle(space, program):
    assert space.profile_of("--no-demangle", "--", program).calls("main;_ZN6shapes5scaleEd") == 30


def test_patterns_match_demangled_names(space, program):
    profile = space.profile_of("--only", "shapes::scale*", "--", program)
    assert sorted(row["calls"] for row in profile.functions if row["calls"]) == [20, 30]


@pytest.mark.parametrize("flags", [[], ["-C", "symbol-mangling-version=v0"]], ids=["default", "v0"])
def test_rust_is_demangled(space, flags):
    space.run("rustc", *flags, HERE / "hazards" / "panics.rs")
    assert space.profile_of("--", "./panics").function("panics::main")["calls"] == 1


@pytest.mark.parametrize("place", ["names.debug", ".debug/names.debug"])
def test_debuglink(space, program, place):
    (space / ".debug").mkdir()
    space.run("objcopy", "--only-keep-debug", program, place)
    space.run("objcopy", "--strip-all", f"--add-gnu-debuglink={place}", program)
    assert_named(space.profile_of("--", program))


def test_a_debug_file_of_another_build_is_not_believed(space, program):
    address = address_of(space, program, "hidden")
    space.run("objcopy", "--only-keep-debug", program, "names.debug")
    space.run("objcopy", "--strip-all", "--add-gnu-debuglink=names.debug", program)
    space.compile(HERE / "programs" / "names.cpp", "-O0", name="names.debug", compiler="g++")
    assert space.profile_of("--", program).calls(f"names+0x{address:x}") == 40


def test_build_id_finds_debians_debug_files(space, steps):
    """libc6-dbg names the string functions, which libc itself does not export."""
    profile = space.profile_of("--", steps, "measure", 30_000_000)
    hottest = max((row for row in profile.functions if "libc.so" in (row["module"] or "")),
                  key=lambda row: row["self"])
    assert re.fullmatch(r"__strspn_\w+", hottest["name"]) and hottest["line"] > 0


def test_stripped_functions_are_named_by_address(space, program):
    address = address_of(space, program, "hidden")
    space.run("strip", program)
    assert space.profile_of("--", program).function(f"names+0x{address:x}")["calls"] == 40


def test_a_program_without_section_headers(space, program):
    address = address_of(space, program, "hidden")
    image = bytearray(program.read_bytes())
    image[0x28:0x30], image[0x3c:0x40] = bytes(8), bytes(4)  # e_shoff; e_shnum and e_shstrndx
    program.write_bytes(image)
    assert space.profile_of("--", program).calls(f"names+0x{address:x}") == 40


def test_static_functions_of_one_name_stay_apart(space):
    for name, calls in {"one": 3, "two": 4}.items():
        (space / f"{name}.c").write_text(
            "__attribute__((noipa)) static void step(void) {}\n"
            f"void {name}(void) {{ for (int i = 0; i < {calls}; i++) step(); }}\n")
    (space / "main.c").write_text("void one(void), two(void); int main(void) { one(); two(); }\n")
    rows = space.profile_of("--", space.compile("main.c", "one.c", "two.c")).functions
    assert {row["file"][-5:]: row["calls"] for row in rows if row["name"] == "step"} == {
        "one.c": 3, "two.c": 4}


def test_a_cold_part_is_in_its_function(space):
    program = space.compile(HERE / "hazards" / "clones.c")
    assert "checked.cold" in space.run("nm", program).stdout
    profile = space.profile_of("--", program)
    assert profile.calls("checked;complain") == 10
    assert not [row for row in profile.functions if ".cold" in row["name"]]
