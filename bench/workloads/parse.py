"""Parses and compiles the standard library's first N modules, where N is the argument."""
import ast
import sys
from pathlib import Path

size = 0
for path in sorted(Path(ast.__file__).parent.glob("*.py"))[:int(sys.argv[1])]:
    source = path.read_bytes()
    size += len(ast.parse(source).body) + len(compile(source, path, "exec").co_code)
print(size)
