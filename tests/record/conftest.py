"""Fixtures for the recorder's tests."""
import os
import resource
import shutil
import tempfile
from pathlib import Path

import pytest

from workspace import HERE, Workspace

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))


@pytest.fixture(scope="session")
def public(build_dir):
    """A folder that any user can reach, which pytest's own are not, with a copy of fnprof."""
    with tempfile.TemporaryDirectory(prefix="fnprof-test-") as name:
        os.chmod(name, 0o755)
        shutil.copy(build_dir / "fnprof", name)
        yield Path(name)


@pytest.fixture
def make_workspace(public):
    made = []

    def make(user=None):
        made.append(Workspace(public, user))
        return made[-1]
    yield make
    for workspace in made:
        workspace.close()


@pytest.fixture
def space(make_workspace):
    return make_workspace()


@pytest.fixture
def unprivileged(make_workspace):
    return make_workspace("nobody" if os.geteuid() == 0 else None)


@pytest.fixture(scope="session")
def steps(public):
    """The program that does what its arguments or its input say: see programs/steps.c."""
    workspace = Workspace(public)
    return workspace.compile(HERE / "programs" / "steps.c")
