"""Fixtures that all tests share. FNPROF_BUILD names the build folder to test."""
import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("FNPROF_BUILD", ROOT / "build")).resolve()


@pytest.fixture(scope="session")
def build_dir():
    return BUILD


@pytest.fixture
def fnprof(tmp_path):
    """Runs the command in the test's own folder, and checks its status unless that is None."""
    def run(*args, status=0, **options):
        options = {"cwd": tmp_path, "text": True, "timeout": 120, **options}
        done = subprocess.run([BUILD / "fnprof", *map(str, args)], capture_output=True, **options)
        assert status is None or done.returncode == status, done.stderr
        return done
    return run


@pytest.fixture(scope="session")
def samples():
    """Other profilers' files, which are kept outside the project."""
    folder = ROOT.parent / "shared" / "samples"
    if not folder.is_dir():
        pytest.skip("../shared/samples is absent")
    return folder
