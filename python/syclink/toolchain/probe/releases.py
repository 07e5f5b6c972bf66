"""Parses and compares compiler versions, to decide which releases can share a link."""

import re

TESTED_RELEASES = ((2024, 2), (2025, 1), (2025, 2), (2025, 3))
_INTEL = "icpx"


def release_of(producer: str) -> tuple[str, tuple[int, ...]]:
    """Parse a compiler's version text into its product, icpx or clang, and its version number."""
    if intel := re.search(r"Intel.*?(20\d\d)\.(\d+)", producer):
        return _INTEL, (int(intel[1]), int(intel[2]))
    clang = re.search(r"clang version (\d+)", producer)
    return ("clang", (int(clang[1]),)) if clang else ("", ())


def is_tested(producer: str) -> bool:
    line, release = release_of(producer)
    return line == _INTEL and release in TESTED_RELEASES


def is_newer(producer: str, than: str) -> bool:
    """Say whether `producer` is a later release of the same product as `than`."""
    (line, release), (other_line, other_release) = release_of(producer), release_of(than)
    return line == other_line and release > other_release


def has_older_runtime(producer: str, than: str) -> bool:
    """Say whether one compiler's SYCL runtime predates the other's. icpx's changes each year."""
    (line, release), (other_line, other_release) = release_of(producer), release_of(than)
    return line == other_line == _INTEL and release[0] < other_release[0]
