import pytest
from syclink.toolchain.probe.releases import TESTED_RELEASES, release_of


@pytest.mark.parametrize(
    ("producer", "release", "tested"),
    [
        ("Intel(R) oneAPI DPC++/C++ Compiler 2025.3.2 (2025.3.2.20260112)", (2025, 3), True),
        ("Intel(R) oneAPI DPC++/C++ Compiler 2031.10.0 (2031.10.0.1)", (2031, 10), False),
        ("clang version 22.0.0git", (22,), False),
        ("", (), False),
    ],
)
def test_releases(producer, release, tested):
    assert release_of(producer)[1] == release
    assert (release in TESTED_RELEASES) == tested
