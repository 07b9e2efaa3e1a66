import json

import pytest


@pytest.fixture
def report(fnprof):
    """The parsed JSON of a report."""
    return lambda *args: json.loads(fnprof("report", "--format", "json", *args).stdout)
