"""Checks that each kernel of a finished file has code, for the targets that it needs."""

from collections.abc import Iterator, Sequence

from syclink.audit import provenance
from syclink.audit.contents import ARCHIVE, Contents
from syclink.errors import some_of
from syclink.formats.images.coverage import runs_on
from syclink.formats.short_names import short_name
from syclink.plan.findings import Finding, finding
from syclink.targets.compat import is_covered, serving
from syclink.targets.target import CPU, INTEL_GPU, SPIR64_GEN, DeviceTarget, names

_Code = dict[str, set[DeviceTarget]]
"""Maps each kernel or export to the targets that it has code for."""


def kernel_findings(contents: Contents, required: Sequence[DeviceTarget]) -> Iterator[Finding]:
    """Report the kernels that have no image, or none that serves a required target."""
    built: _Code = {}
    for image in contents.images:
        code = runs_on(image) if required else image.targets
        for name in image.kernels:
            built.setdefault(name, set()).update(code)
    for target, module, _ in contents.unlinked:
        for kernel in module.kernels:
            code = module.made_for.devices if module.made_for else (target,)
            built.setdefault(kernel, set()).update(code)
    if contents.compiled_kernels is None and (contents.images or contents.may_launch):
        yield _unlisted(contents)
    dropped = _dropped(contents, built)
    for where, kernels in dropped.items():
        yield finding(
            "kernel-dropped",
            f"{contents.label} has kernels that were left out for {where}",
            [contents.label],
            kernels=some_of(map(short_name, kernels)),
            why="the target lacks an aspect that they use, as their link reported",
            fix="avoid the feature, or launch them only where supported and allow this finding",
        )
    if lost := sorted(set(contents.compiled_kernels or ()).difference(built, *dropped.values())):
        yield finding(
            "kernel-without-image",
            f"{contents.label} can launch kernels that it has no device image for",
            [contents.label],
            kernels=some_of(map(short_name, lost)),
            fix="link it again with --strict and without --allow, to see why"
            if contents.has_link_mark
            else "link it with Syclink, which links them or says why it cannot",
        )
    # spir64_gen bitcode gets its GPU only when it is linked: for an export, in the consumer's link.
    has_bitcode = {n for _, each, _ in contents.unlinked if not each.finished for n in each.kernels}
    offers = contents.interface.offers if contents.interface else {}
    for target, offer in offers.items():
        for name in offer.exports:
            built.setdefault(name, set()).add(target)
    exported = {name for offer in offers.values() for name in offer.exports}
    for target in required:
        yield from _coverage(contents.label, built, target, exported, has_bitcode)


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


def _coverage(
    label: str, built: _Code, target: DeviceTarget, exported: set[str], has_bitcode: set[str]
) -> Iterator[Finding]:
    if lacking := [name for name, code in built.items() if not is_covered(target, code)]:
        yield finding(
            "target-not-covered",
            f"{label} has no code for {target}",
            [label],
            affects=some_of(map(short_name, sorted(lacking))),
            built_for=names(each for name in lacking for each in built[name]),
            fix=f"add {target} to its device targets",
        )
        return
    unknown = {n for n, code in built.items() if SPIR64_GEN in serving(target, code)} - exported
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
