"""Finds inputs from a compiler that does not match the link's."""

from collections.abc import Iterator

from syclink.errors import some_of
from syclink.plan.checks.subject import PlannedLink
from syclink.plan.findings import Finding, finding
from syclink.toolchain.probe import releases


def compiler_conflicts(link: PlannedLink) -> Iterator[Finding]:
    """Report inputs built by a newer compiler than this link's, or for another SYCL runtime."""
    request, facts = link.request, link.facts
    libraries = {module for library in request.libraries for module in library.modules}
    newer: dict[str, list[str]] = {}
    other_abi: dict[str, list[str]] = {}
    for module in sorted(link.used):
        summary = facts.summary(module)
        # Only a module with kernels calls the SYCL runtime. Libraries are checked below.
        calls_runtime = bool(summary.kernels) and module not in libraries
        if releases.is_newer(summary.producer, than=facts.producer):
            newer.setdefault(summary.producer, []).append(module.label)
        elif calls_runtime and releases.has_older_runtime(summary.producer, than=facts.producer):
            other_abi.setdefault(summary.producer, []).append(module.label)
    for library in request.libraries:
        if facts.runtime_abi and library.runtime_abi not in ("", facts.runtime_abi):
            other_abi.setdefault(library.runtime_abi, []).append(library.label)

    for producer, labels in newer.items():
        yield finding(
            "newer-bitcode",
            f"the device code in {some_of(labels)} is from a newer compiler than this link's",
            labels,
            built_by=producer,
            linked_by=facts.producer,
            fix="link with that compiler (set SYCLINK_COMPILER), or rebuild with this one",
        )
    for origin, labels in other_abi.items():
        yield finding(
            "runtime-abi-mismatch",
            f"{some_of(labels)} cannot share this link's SYCL runtime, {facts.runtime_abi}",
            labels,
            built_for=origin,
            linked_by=facts.producer,
            fix="rebuild with the compiler that links, or link with the one that built it",
        )
