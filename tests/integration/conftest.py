import collections
from pathlib import Path

import pytest
from support import objects as o


@pytest.fixture(autouse=True)
def kernel_launcher(request, monkeypatch):
    """Tells the programs that a test runs where sources/launcher.cpp's library is."""
    if not request.node.get_closest_marker("gpu"):  # that machine has no compiler
        monkeypatch.setenv("TEST_KERNEL_LAUNCHER", str(o.launcher()))


@pytest.hookimpl(tryfirst=True)  # before the tier is chosen
def pytest_collection_modifyitems(items):
    """Leaves a test's further cases to the full tier.

    The quick tier keeps enough to use each value of each parameter, or what `quick_cases` allows.
    """
    tests = collections.defaultdict(list)
    for item in items:
        is_case = item.path.parent == Path(__file__).parent and hasattr(item, "callspec")
        if is_case and not item.get_closest_marker("full"):
            tests[item.function].append(item)
    for cases in tests.values():
        limit = cases[0].get_closest_marker("quick_cases")
        unused = {case: set(map(repr, case.callspec.params.items())) for case in cases}
        for _ in range(limit.args[0] if limit else len(cases)):
            if any(unused.values()):
                used = unused.pop(max(unused, key=lambda case: len(unused[case])))
                unused = {case: values - used for case, values in unused.items()}
        for case in unused:
            case.add_marker(pytest.mark.full)
