import collections
from pathlib import Path

import pytest
from support import objects as o


@pytest.fixture(autouse=True)
def kernel_launcher(request, monkeypatch):
    """Tells the programs that a test runs where sources/launcher.cpp's library is."""
    if not request.node.get_closest_marker("gpu"):  # that machine has no compiler
        monkeypatch.setenv("TEST_KERNEL_LAUNCHER", str(o.launcher()))


@pytest.hookimpl(tryfirst=True)  # before -m chooses
def pytest_collection_modifyitems(items):
    """Keeps enough cases of each test to use every parameter's values, and marks the rest."""
    tests = collections.defaultdict(list)
    for item in items:
        if item.path.parent == Path(__file__).parent and hasattr(item, "callspec"):
            tests[item.function].append(item)
    for cases in tests.values():
        unused = {case: set(map(repr, case.callspec.params.items())) for case in cases}
        while any(unused.values()):
            used = unused.pop(max(unused, key=lambda case: len(unused[case])))
            unused = {case: values - used for case, values in unused.items()}
        for case in unused:
            case.add_marker(pytest.mark.full)
