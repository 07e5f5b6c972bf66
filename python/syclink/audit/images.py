"""Finds faults within a finished file's device images, for `syclink check`."""

from collections.abc import Iterator

from syclink.audit.contents import Contents
from syclink.errors import InputError, some_of
from syclink.formats.elf.symbols import symbol_names
from syclink.formats.files import View
from syclink.formats.images.symbols import image_symbols
from syclink.formats.short_names import short_names
from syclink.plan.checks.images import faults_in, rival_images
from syclink.plan.findings import Finding, finding

_RIVALS_FIX = {
    False: "link it with Syclink, which orders the images, and merges them where it can",
    True: "link it again with --strict, to see which input has these images",
}


def image_findings(contents: Contents) -> Iterator[Finding]:
    """Report images that shadow each other, and undefined symbols that nothing supplies."""
    label, whole = contents.label, []
    if contents.is_linked:
        yield from rival_images(label, contents.images, _RIVALS_FIX[contents.has_link_mark])
    for image in contents.images:
        try:
            whole.append((image, image_symbols(image)))
        except InputError as error:
            yield finding(
                "damaged-image",
                f"{label} has a damaged device image for {image.target}",
                [label],
                kernels=some_of(short_names(image.kernels)),
                why=str(error).removeprefix(f"{image.stored.label}: ").removesuffix("; rebuild it"),
                fix="link it again; a tool may have met a full disk",
            )
    faults = list(faults_in(label, whole, "link it with Syclink"))
    optional = _weak_references(contents) if faults else frozenset()
    yield from (each for each in faults if each.symbol not in optional)


def _weak_references(contents: Contents) -> frozenset[str]:
    """Return the host code's weak references, since SPIR-V does not record which are weak."""
    if not contents.is_linked:
        return frozenset()
    symbols = symbol_names(View.of_file(contents.file.path, contents.label), dynamic=True)
    return symbols.weak & symbols.undefined
