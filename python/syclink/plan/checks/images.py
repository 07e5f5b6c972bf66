"""Finds faults in images that are already linked, for a final link and for `syclink check`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from syclink.driver.backend_options import misplaced_in
from syclink.formats.short_names import short_name
from syclink.plan.checks.subject import PlannedLink
from syclink.plan.findings import Finding, finding
from syclink.targets.target import SPIR64
from syclink.toolchain.libraries import supplied

if TYPE_CHECKING:
    from syclink.formats.images.symbols import ImageSymbols
    from syclink.formats.images.table import Image


def foreign_images(link: PlannedLink) -> Iterator[Finding]:
    """Check the images of separate device links, unless Syclink ran and so checked those."""
    for code in (each for each in link.request.linked if each.images and not each.source):
        from syclink.formats.images.symbols import image_symbols

        images = [(image, image_symbols(image)) for image in code.images]
        yield from faults_in(code.label, images, "run its -fsycl-link step through Syclink")


def faults_in(
    label: str, images: "Sequence[tuple[Image, ImageSymbols]]", fix: str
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
    if option := max((misplaced_in(image) for image, _ in images), default=""):
        yield finding(
            "mixed-backend-options",
            f"the {SPIR64} images of {label} have ocloc's option {option}",
            [label],
            why="icpx gives -Xs to every target, and the CPU device then refuses the kernels",
            fix=f"{fix}, which gives {option} to ocloc alone",
        )
