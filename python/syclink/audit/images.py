"""Finds faults within a finished file's device images, for `syclink check`."""

from collections.abc import Iterator

from syclink.audit.contents import Contents
from syclink.errors import InputError, some_of
from syclink.formats.elf.symbols import symbol_names
from syclink.formats.files import View
from syclink.formats.images.symbols import image_symbols
from syclink.formats.images.table import rival_images
from syclink.formats.symbol_names import demangle
from syclink.plan.findings import Finding, finding
from syclink.targets.compat import best_for
from syclink.targets.target import names
from syclink.toolchain.libraries import supplied


def image_findings(contents: Contents) -> Iterator[Finding]:
    """Report NVIDIA images that shadow each other, and undefined symbols that nothing supplies."""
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
                kernels=some_of(map(demangle, image.kernels)),
                why=str(error).removeprefix(f"{image.stored.label}: ").removesuffix("; rebuild it"),
                fix="link it again; a tool may have met a full disk",
            )
    lacking = sorted(supplied.unsupplied(whole))
    optional = _weak_references(contents) if lacking else frozenset()
    for name, target in lacking:
        if name in optional:
            continue
        yield finding(
            "cpu-only-call"
            if supplied.runs_on_cpu_only(name, target)
            else "undefined-device-symbol",
            f"{demangle(name)} has no device code for {target} in {label}",
            [label],
            symbol=name,
            why="a kernel that calls it fails, or on the CPU device runs the host's function",
            fix=supplied.advice_for(name) or "link it with Syclink, which names the caller",
        )


def _rivals(contents: Contents) -> Iterator[Finding]:
    """Report kernels whose last NVIDIA image, which the runtime uses, lacks an architecture."""
    groups: dict[tuple[bool, str, str], list[str]] = {}
    for kernel, images in rival_images(contents.images).items():
        taken = images[-1].targets
        others = {target for image in images for target in image.targets}.difference(taken)
        is_served = all(best_for(target, taken) for target in others)
        groups.setdefault((is_served, names(taken), names(others)), []).append(kernel)
    for (is_served, last, passed_over), kernels in groups.items():
        yield finding(
            "unmerged-images" if is_served else "rival-images",
            f"{contents.label} has images for {passed_over}, but every GPU gets those for {last}",
            [contents.label],
            kernels=some_of(map(demangle, kernels)),
            why="the runtime takes a kernel's last NVIDIA image, whatever the GPU",
            fix="link it with Syclink, which puts the architectures in one fat binary where it can",
        )


def _weak_references(contents: Contents) -> frozenset[str]:
    """Return the host code's weak references, since SPIR-V does not record which are weak."""
    if not contents.is_linked:
        return frozenset()
    symbols = symbol_names(View.of_file(contents.file.path, contents.label), dynamic=True)
    return symbols.weak & symbols.undefined
