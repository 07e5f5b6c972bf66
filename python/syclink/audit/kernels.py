"""Checks that each kernel of a finished file has code, for the targets that it needs."""

from collections.abc import Iterator, Sequence

from syclink.audit import provenance
from syclink.audit.contents import ARCHIVE, Contents
from syclink.errors import some_of
from syclink.formats.images.coverage import kernel_codes
from syclink.formats.images.launch import (
    EFFECTS,
    ImageCode,
    Start,
    chosen_image,
    codes_once_linked,
    shortfall,
    start_on,
)
from syclink.formats.short_names import short_names
from syclink.plan.findings import Finding, finding
from syclink.targets.compat import members
from syclink.targets.target import CPU, INTEL_GPU, SPIR64, SPIR64_GEN, DeviceTarget, names

_Code = dict[str, tuple[ImageCode, ...]]
"""Maps each kernel or export to its images, or to those that a link will give it."""


def kernel_code(contents: Contents) -> _Code:
    """Describe the images of a file's kernels, including those that are not linked yet."""
    built = kernel_codes(contents.images)
    unlinked: dict[str, set[DeviceTarget]] = {}
    for target, module, _ in contents.unlinked:
        for kernel in module.kernels:
            code = module.made_for.devices if module.made_for else (target,)
            unlinked.setdefault(kernel, set()).update(code)
    return built | {n: (*built.get(n, ()), *codes_once_linked(t)) for n, t in unlinked.items()}


def own_devices(built: _Code) -> list[DeviceTarget]:
    """List the devices that any of the kernels is built for ahead of time."""
    codes = (code for each in set(built.values()) for code in each if not code.targets[0].is_jit)
    return sorted({t for c in codes for t in (c.machine if SPIR64_GEN in c.targets else c.targets)})


def kernel_findings(
    contents: Contents, required: Sequence[DeviceTarget], require_aot: bool
) -> Iterator[Finding]:
    """Report the kernels that have no image, or none that serves a required target."""
    built = kernel_code(contents)
    if contents.compiled_kernels is None and (contents.images or contents.may_launch):
        yield _unlisted(contents)
    dropped = _dropped(contents, built)
    for where, kernels in dropped.items():
        yield finding(
            "kernel-dropped",
            f"{contents.label} has kernels that were left out for {where}",
            [contents.label],
            kernels=some_of(short_names(kernels)),
            why="the target lacks an aspect that they use, as their link reported",
            fix="avoid the feature, or launch them only where supported and allow this finding",
        )
    if lost := sorted(set(contents.compiled_kernels or ()).difference(built, *dropped.values())):
        yield finding(
            "kernel-without-image",
            f"{contents.label} can launch kernels that it has no device image for",
            [contents.label],
            kernels=some_of(short_names(lost)),
            fix="link it again with --strict and without --allow, to see why"
            if contents.has_link_mark
            else "link it with Syclink, which links them or says why it cannot",
        )
    # spir64_gen bitcode gets its GPU only when it is linked: for an export, in the consumer's link.
    has_bitcode = {n for _, each, _ in contents.unlinked if not each.finished for n in each.kernels}
    offers = contents.interface.offers if contents.interface else {}
    exported = {name for offer in offers.values() for name in offer.exports}
    offered = {name: [t for t in offers if name in offers[t].exports] for name in exported}
    exports = {name: tuple(codes_once_linked(targets)) for name, targets in offered.items()}
    for target in required:
        yield from _coverage(contents.label, built | exports, target, exported, has_bitcode)
    if require_aot:
        for target in required or own_devices(built) or [SPIR64]:
            yield from _slow_start(contents.label, built, target, bool(required))


def _unlisted(contents: Contents) -> Finding:
    """Explain why a file has no list of the kernels that its host code can launch."""
    unlisted = "the new offload driver, -fno-sycl-rdc and -fsycl-device-obj=spirv do not write it"
    before_strip = "check the file before it is stripped"
    if not contents.images and contents.is_stripped:
        why, fix = "it needs the SYCL runtime, and its symbols are stripped", before_strip
    elif not contents.is_stripped:
        why, fix = unlisted, "link it with this version of Syclink, which adds the list"
    elif contents.linked_by == provenance.SYCLINK:
        why, fix = "llvm-strip removes it", before_strip
    else:
        why, fix = f"llvm-strip removes it, and {unlisted}", before_strip
    message = f"{contents.label} has no .tgtsym, so a kernel with no image would go unseen"
    return finding("not-checked", message, [contents.label], why=why, fix=fix)


def _dropped(contents: Contents, built: _Code) -> dict[str, list[str]]:
    """Map targets to the kernels that Syclink's link planned, and the compiler then left out."""
    listed = {(n, t) for image in contents.images for n in image.kernels for t in image.targets}
    dropped: dict[str, set[str]] = {}
    for record in filter(None, (contents.record, *contents.dropped)):
        for target, offer in record.offers.items():
            if target.arch or target == CPU:  # it knows only these targets' aspects
                names = (name for name in offer.kernels if (name, target) not in listed)
                dropped.setdefault(str(target), set()).update(names)
    if contents.kind == ARCHIVE:  # format version 1 does not say for which target
        unexplained = contents.prelinked_kernels.difference(built, *dropped.values())
        dropped["its targets"] = set(unexplained)
    return {where: sorted(kernels) for where, kernels in dropped.items() if kernels}


def _slow_start(
    label: str, built: _Code, target: DeviceTarget, is_checked: bool
) -> Iterator[Finding]:
    """Report the kernels that a target compiles, unless they are reported as not covered."""
    slow = {
        codes
        for codes in set(built.values())
        if start_on(target, codes) is Start.COMPILES
        and not (is_checked and shortfall(target, codes))
    }
    if kernels := sorted(name for name, codes in built.items() if codes in slow):
        yield finding(
            "slow-start",
            f"{label} has kernels that are not compiled ahead of time for {target}",
            [label],
            kernels=some_of(short_names(kernels)),
            built_for=names(each for codes in slow for code in codes for each in code.built_for),
            effect=EFFECTS[Start.COMPILES],
            fix=f"add {'the devices that it will run on' if target.is_jit else target} to its "
            "device targets",
        )


def _coverage(
    label: str, built: _Code, target: DeviceTarget, exported: set[str], has_bitcode: set[str]
) -> Iterator[Finding]:
    starts = {codes: shortfall(target, codes) for codes in set(built.values())}
    for start in sorted(filter(None, set(starts.values())), reverse=True):
        lacking = [name for name, codes in built.items() if starts[codes] is start]
        found = (code for codes in starts if starts[codes] is start for code in codes)
        yield finding(
            "target-not-covered",
            f"{label} has no code for {target}",
            [label],
            affects=some_of(short_names(sorted(lacking))),
            built_for=names(each for code in found for each in code.built_for),
            effect="" if exported.issuperset(lacking) else EFFECTS[start],
            fix=f"add {target} to its device targets",
        )
    if any(starts.values()):
        return
    chosen = ((codes, chosen_image(gpu, codes)) for codes in starts for gpu in members(target))
    unrecorded = {codes for codes, code in chosen if code and SPIR64_GEN in code.machine}
    unknown = {name for name, codes in built.items() if codes in unrecorded} - exported
    if unknown and target.family == INTEL_GPU:
        is_unlinked = unknown <= has_bitcode
        yield finding(
            "not-checked",
            f"{label} has spir64_gen code that may not be for {target}",
            [label],
            why="it is bitcode, whose GPU the link chooses"
            if is_unlinked
            else "an old ocloc built its images, and did not record their GPU",
            fix="check the linked file" if is_unlinked else f"build for {target} by that name",
        )
