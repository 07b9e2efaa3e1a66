"""The programs to profile. Each is built on first use and kept in build/bench/NAME/."""
import shutil
import subprocess
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from harness import ROOT, cached

WORKLOADS = ROOT / "bench" / "workloads"
DUKTAPE = Path("/usr/share/duktape")


@dataclass(frozen=True)
class Program:
    name: str
    sources: tuple[Path, ...]
    flags: tuple[str, ...] = ()
    rounds: int = 1  # The argument that makes it run for a few tenths of a second.

    def build(self) -> Path:
        compiler = "g++" if self.sources[0].suffix == ".cpp" else "gcc"

        def make(folder: Path) -> None:
            subprocess.run([compiler, "-O2", "-g", *self.sources, *self.flags, "-o", self.name],
                           cwd=folder, check=True)
        return cached(self.name, make, *self.sources, self.flags) / self.name

    def for_gprof(self) -> "Program":
        return replace(self, name=f"{self.name}-pg", flags=(*self.flags, "-pg"))


JS = Program("js", (WORKLOADS / "js.c", DUKTAPE / "duktape.c"), (f"-I{DUKTAPE}", "-lm"), 10)
STEADY_JS = Program("steady-js", (*JS.sources, WORKLOADS / "steady.c"),
                    (*JS.flags, "-no-pie", "-Wl,--wrap=malloc,--wrap=free,--wrap=gettimeofday"))
JSON = Program("json", (WORKLOADS / "json.cpp",), rounds=8)
FONT = Program("font", (WORKLOADS / "font.c",), ("-lm",), 120)
SORT = Program("sort", (WORKLOADS / "sort.c",), rounds=3)
TASKS = Program("tasks", (WORKLOADS / "tasks.c",), ("-pthread",))


@cache
def python() -> str:
    """The interpreter that `python3` runs, which may be behind a wrapper script."""
    command = [shutil.which("python3") or "python3", "-c", "import sys; print(sys.executable)"]
    return subprocess.check_output(command, text=True).strip()


def function_source(number: int, count: int) -> str:
    """A function with a frame and a C++ name, which calls its two children in a binary tree."""
    def symbol(index: int) -> str:
        return f"_ZN7project6module14function{index:06}Ei"
    name = symbol(number)
    calls = "".join(f"call {symbol(child)}\nadd %eax,%ebx\n"
                    for child in (2 * number + 1, 2 * number + 2) if child < count)
    filler = "imul $31,%ebx,%ebx\nxor $0x5555,%ebx\nrol $7,%ebx\n" * 8
    return (f".p2align 4\n.type {name},@function\n{name}:\n.cfi_startproc\npush %rbx\n"
            f".cfi_def_cfa_offset 16\n.cfi_offset %rbx,-16\nmov ${number},%ebx\n{filler}{calls}"
            f"mov %ebx,%eax\npop %rbx\n.cfi_def_cfa_offset 8\nret\n.cfi_endproc\n"
            f".size {name},.-{name}\n")


def many_functions(count: int) -> Path:
    """A folder with `program` and `library-user`. Given an argument, they call all `count`."""
    def make(folder: Path) -> None:
        with (folder / "many.s").open("w") as out:
            out.write('.section .note.GNU-stack,"",@progbits\n.text\n'
                      ".globl root\n.type root,@function\nroot:\n")
            out.writelines(function_source(number, count) for number in range(count))
        (folder / "main.c").write_text(
            "int root(void);\nint main(int n, char **v) { if (n > 1) root(); return 0; }\n")
        for line in ("-c many.s", "-O2 main.c many.o -o program", "-shared many.o -o libmany.so",
                     "-O2 main.c -L. -lmany -Wl,-rpath,$ORIGIN -o library-user"):
            subprocess.run(["gcc", *line.split()], cwd=folder, check=True)
        (folder / "many.s").unlink()
        (folder / "many.o").unlink()
    return cached("many-functions", make, count, function_source(0, count))
