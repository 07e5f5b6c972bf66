"""Finds faults in images that are already linked, for a final link and for `syclink check`."""

from collections.abc import Iterator, Sequence

from syclink.driver.ocloc_options import DEVICE
from syclink.formats.images.symbols import ImageSymbols
from syclink.formats.images.table import Image
from syclink.formats.short_names import short_name
from syclink.plan.findings import Finding, finding
from syclink.targets.target import SPIR64
from syclink.toolchain.libraries import supplied


def faults_in(
    label: str, images: Sequence[tuple[Image, ImageSymbols]], fix: str
) -> Iterator[Finding]:
    """Report the symbols that nothing supplies, and options that a device would refuse."""
    for name, target in sorted(supplied.unsupplied(images)):
        yield finding(
            "cpu-only-call"
            if supplied.runs_on_cpu_only(name, target)
            else "undefined-device-symbol",
            f"{short_name(name)} has no device code for {target} in {label}",
            [label],
            symbol=name,
            why="a kernel that calls it fails, or on the CPU device runs the host's function",
            fix=supplied.advice_for(name) or f"{fix}, which names the caller",
        )
    if any(each.target == SPIR64 and DEVICE in each.options.split() for each, _ in images):
        yield finding(
            "mixed-backend-options",
            f"the {SPIR64} images of {label} have ocloc's option {DEVICE}",
            [label],
            why="icpx gives -Xs to every target, and the CPU device then refuses the kernels",
            fix=f"{fix}, which gives {DEVICE} to ocloc alone",
        )
