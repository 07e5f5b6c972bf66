"""Finds faults in images that are already linked, for a final link and for `syclink check`."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import TYPE_CHECKING

from syclink.driver.backend_options import misplaced_in
from syclink.errors import some_of
from syclink.formats.images.coverage import kernel_codes
from syclink.formats.images.launch import EFFECTS
from syclink.formats.images.rivals import rivalries
from syclink.formats.short_names import short_name, short_names
from syclink.plan.checks.subject import PlannedLink
from syclink.plan.findings import Finding, finding
from syclink.targets.target import SPIR64, DeviceTarget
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
    """Report symbols that nothing supplies, lost variables, and options that a device refuses."""
    from syclink.formats.images.symbols import lost_variables

    for name, target in sorted({(n, i.target) for i, s in images for n in lost_variables(i, s)}):
        yield lost_variable(name, [label], target)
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


def kernels_linked_twice(files: "Mapping[str, Sequence[Image]]") -> Iterator[Finding]:
    """Report the kernels that are in two images which the runtime links for virtual functions."""
    linked = [
        (label, image)
        for label, images in files.items()
        for image in images
        if image.virtual_sets and image.target == SPIR64
    ]
    for (one, ours), (other, theirs) in combinations(linked, 2):
        common = sorted(set(ours.kernels).intersection(theirs.kernels))
        if common and ours.virtual_sets & theirs.virtual_sets:
            labels = list(dict.fromkeys((one, other)))
            yield finding(
                "duplicate-device-symbol",
                f"two images with virtual functions, in {some_of(labels)}, "
                f"have the kernel {some_of(short_names(common))}",
                labels,
                symbol=common[0],
                why="the runtime links such images, and then every launch from either throws",
                fix="launch that kernel from one file only, or give it another name in each",
            )


def lost_variable(unique_id: str, files: Sequence[str], target: DeviceTarget) -> Finding:
    """Report a device global that an image lists, but its backend dropped."""
    symbol = "_Z" + unique_id.partition("_Z")[2]  # a static one's ID has a prefix
    return finding(
        "lost-device-variable",
        f"an image of {some_of(files)} for {target} lists {short_name(symbol)}, but lacks it",
        files,
        symbol=symbol,
        why="the backend removed the device_global with its last use, or it is ESIMD's, which "
        "keeps none; the runtime's write to it then makes every launch from that image throw",
        fix="compile and link it through Syclink; beside ESIMD kernels, make the variable static "
        "or inline, and do not use it in them",
    )


def rival_images(label: str, images: "Sequence[Image]", fix: str) -> Iterator[Finding]:
    """Report the kernels for which the runtime would choose another GPU's image."""
    for each in rivalries(kernel_codes(images)):
        yield finding(
            each.finding_name,
            f"{label} has images for {each.passed_over}, "
            f"but those GPUs get the ones for {each.taken}",
            [label],
            kernels=some_of(short_names(each.kernels)),
            why=each.rule,
            effect=EFFECTS.get(each.start, ""),
            fix=fix,
        )
