"""Each program in hazards/ runs unharmed and gets the answers that it declares: see hazard.py."""
import os

import pytest

from hazard import Build, all_hazards

USERS = [None, "nobody"] if os.geteuid() == 0 else [None]


@pytest.mark.parametrize("hazard", all_hazards(), ids=str)
def test_hazard(hazard, make_workspace):
    build = Build(hazard, make_workspace())
    users_by_fault = {}
    for user in USERS:
        for fault in build.faults(make_workspace(user)):
            users_by_fault.setdefault(fault, []).append(user or "this user")
    if users_by_fault:
        pytest.fail("\n".join(f"{fault} (as {' and '.join(users)})"
                              for fault, users in users_by_fault.items()), pytrace=False)
