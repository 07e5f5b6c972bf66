import pytest
from support import objects as o


@pytest.fixture(autouse=True)
def kernel_launcher(request, monkeypatch):
    """Tells the programs that a test runs where sources/launcher.cpp's library is."""
    if not request.node.get_closest_marker("gpu"):  # that machine has no compiler
        monkeypatch.setenv("TEST_KERNEL_LAUNCHER", str(o.launcher()))
