"""Finds faults within a finished file's device images, for `syclink check`."""

from collections.abc import Iterator

from syclink.audit import provenance
from syclink.audit.contents import Contents
from syclink.errors import InputError, some_of
from syclink.formats.elf.symbols import symbol_names
from syclink.formats.files import View
from syclink.formats.images.rivals import rivalries
from syclink.formats.images.symbols import image_symbols
from syclink.formats.short_names import short_name
from syclink.plan.checks.images import faults_in
from syclink.plan.findings import Finding, finding


def image_findings(contents: Contents) -> Iterator[Finding]:
    """Report images that shadow each other, and undefined symbols that nothing supplies."""
    yield from _rivals(contents) if contents.is_linked else ()
    label, whole = contents.label, []
    for image in contents.images:
        try:
            whole.append((image, image_symbols(image)))
        except InputError as error:
            yield finding(
                "damaged-image",
                f"{label} has a damaged device image for {image.target}",
                [label],
                kernels=some_of(map(short_name, image.kernels)),
                why=str(error).removeprefix(f"{image.stored.label}: ").removesuffix("; rebuild it"),
                fix="link it again; a tool may have met a full disk",
            )
    faults = list(faults_in(label, whole, "link it with Syclink"))
    optional = _weak_references(contents) if faults else frozenset()
    yield from (each for each in faults if each.symbol not in optional)


def _rivals(contents: Contents) -> Iterator[Finding]:
    """Report the kernels for which the runtime would choose another GPU's image."""
    for each in rivalries(contents.images):
        yield finding(
            "unmerged-images" if each.still_runs else "rival-images",
            f"{contents.label} has images for {each.passed_over}, "
            f"but those GPUs get the ones for {each.taken}",
            [contents.label],
            kernels=some_of(map(short_name, each.kernels)),
            why=each.rule,
            fix="give the sources the same kernels for each architecture, or link for one"
            if contents.linked_by == provenance.SYCLINK
            else "link it with Syclink, which puts the architectures in one image where it can",
        )


def _weak_references(contents: Contents) -> frozenset[str]:
    """Return the host code's weak references, since SPIR-V does not record which are weak."""
    if not contents.is_linked:
        return frozenset()
    symbols = symbol_names(View.of_file(contents.file.path, contents.label), dynamic=True)
    return symbols.weak & symbols.undefined
