"""Finds inputs that cannot be linked together: clashing prefixes, or mismatched compilers."""

from collections import Counter
from collections.abc import Iterator

from syclink.errors import some_of
from syclink.plan.checks.subject import PlannedLink
from syclink.plan.findings import Finding, finding
from syclink.plan.request import Module
from syclink.toolchain.probe import releases


def shared_prefixes(link: PlannedLink) -> Iterator[Finding]:
    """Report two different objects whose private names have the same unique prefix."""
    request, facts, used = link.request, link.facts, link.used.union(link.chosen)
    holders: dict[str, list[Module]] = {}
    for module in (m for source in request.sources for m in source.modules if m in used):
        for prefix in facts.summary(module).prefixes:
            holders.setdefault(prefix, []).append(module)
    recorded: dict[str, dict[str, str]] = {}
    for code in request.linked:
        for prefix, digest in code.prefixes.items():
            recorded.setdefault(prefix, {}).setdefault(digest, code.label)
    for prefix in sorted({*holders, *recorded}):
        modules, labels = holders.get(prefix, []), recorded.get(prefix, {})
        # Compare digests: one object that is in several libraries, or is named twice, is no clash.
        if labels or len({module.label for module in modules}) > 1:
            labels = labels | {facts.object_digest(module): module.label for module in modules}
        places = Counter((module.label, module.target) for module in modules)
        merged = [label for (label, _), count in places.items() if count > 1]  # by `ld -r`
        if files := list(labels.values()) if len(labels) > 1 else merged:
            yield finding(
                "duplicate-unique-prefix",
                f"two objects in {some_of(files)} have the same unique prefix, {prefix}",
                files,
                why="their static device globals, specialization constants and file-local kernels "
                "would share names; the prefix follows from the names of source and object",
                fix="give one of the sources or objects another name",
            )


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
