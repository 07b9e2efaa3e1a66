"""Runs each cmocka program."""
import subprocess
from pathlib import Path

import pytest


@pytest.mark.parametrize("name", sorted(p.stem for p in Path(__file__).parent.glob("test_*.c")))
def test_unit(name, build_dir, tmp_path):
    done = subprocess.run([build_dir / "unit" / name], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
