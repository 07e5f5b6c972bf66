"""Finds inputs that cannot be linked together: clashing kernel names, or mismatched compilers."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from syclink.errors import some_of
from syclink.formats.stored.interface import KernelPrint
from syclink.formats.symbol_names import demangle
from syclink.plan.findings import Finding, finding
from syclink.plan.model import Facts, Module, Request
from syclink.targets.target import DeviceTarget
from syclink.toolchain.probe import releases


class _Copy(NamedTuple):
    label: str
    kernel: KernelPrint
    defines: Callable[[str], bool]
    """Says whether the file that contains the kernel defines a given function."""
    is_prelinked: bool = False


def kernel_conflicts(chosen: Sequence[Module], request: Request, facts: Facts) -> list[Finding]:
    """Report each kernel name that has different bodies in two inputs."""
    copies: dict[tuple[str, DeviceTarget], list[_Copy]] = {}
    for module in chosen:
        summary = facts.summary(module)
        for name, kernel in summary.kernels.items():
            copy = _Copy(module.label, kernel, summary.defines, request.prelinking)
            copies.setdefault((name, module.target), []).append(copy)
    for library in request.libraries:
        for target, offer in library.interface.offers.items() if library.interface else ():
            for name, kernel in offer.kernels.items():
                copy = _Copy(library.label, kernel, offer.exports.__contains__)
                copies.setdefault((name, target), []).append(copy)
    for source in request.sources:
        records = source.prelinked.records if source.taken and source.prelinked else None
        for target, record in (records or {}).items():
            for name, kernel in record.kernels.items():
                copy = _Copy(source.label, kernel, record.bindings.__contains__, is_prelinked=True)
                copies.setdefault((name, target), []).append(copy)
    findings: dict[str, list[Finding]] = {}
    for (name, _), found in copies.items():
        if len(found) > 1 and name not in findings and (pair := _differing(found)):
            findings[name] = list(_conflict(name, *pair))
    return [
        *(each for found in findings.values() for each in found),
        *_not_comparable(copies, request),
    ]


def _conflict(name: str, one: _Copy, other: _Copy) -> Iterator[Finding]:
    message = f"kernel {demangle(name)} has different bodies in {one.label} and {other.label}"
    yield finding(
        "kernel-name-conflict",
        message,
        [one.label, other.label],
        symbol=name,
        why="the runtime finds a kernel by name alone, so both files launch the same body",
        fix="give each kernel a name of its own, or compile both with the same macros",
    )
    if one.is_prelinked or other.is_prelinked:
        yield finding(
            "prelinked-mismatch",
            message,
            [one.label, other.label],
            symbol=name,
            why="once an archive is prelinked, the order of the link no longer chooses the body",
            fix="give each kernel a name of its own, or link the ordinary archive",
        )


def _not_comparable(
    copies: Mapping[tuple[str, DeviceTarget], list[_Copy]], request: Request
) -> Iterator[Finding]:
    """Report the kernels that are also in an archive of format version 1, which has no digests."""
    labels = {name: found[0].label for (name, _), found in copies.items()}
    for source in request.sources:
        if source.taken and source.prelinked and source.prelinked.records is None:
            for name in sorted(source.launches & labels.keys()):
                yield finding(
                    "kernel-name-conflict",
                    f"kernel {demangle(name)} is in both {labels[name]} and {source.label}",
                    [labels[name], source.label],
                    symbol=name,
                    why="Syclink 0.1.0 prelinked that archive, so the bodies cannot be compared",
                    fix="prelink it again",
                )


def _differing(copies: list[_Copy]) -> tuple[_Copy, _Copy] | None:
    distinct = list({copy.kernel: copy for copy in reversed(copies)}.values())[::-1]
    for index, one in enumerate(distinct):
        for other in distinct[index + 1 :]:
            if one.kernel.options == other.kernel.options and not _may_be_same(one, other):
                return one, other
    return None


def _may_be_same(one: _Copy, other: _Copy) -> bool:
    """Say whether two kernels may differ only because one file defines what the other imports."""
    ours, theirs = set(one.kernel.calls), set(other.kernel.calls)
    is_explained = all(map(other.defines, ours - theirs)) and all(map(one.defines, theirs - ours))
    return ours != theirs and is_explained


def shared_prefixes(used: set[Module], request: Request, facts: Facts) -> Iterator[Finding]:
    """Report two different objects whose private names have the same unique prefix."""
    holders: dict[str, list[Module]] = {}
    for module in (m for source in request.sources for m in source.modules if m in used):
        for prefix in facts.summary(module).prefixes:
            holders.setdefault(prefix, []).append(module)
    recorded: dict[str, dict[str, str]] = {}
    for library in request.libraries:
        for offer in library.interface.offers.values() if library.interface else ():
            for prefix, digest in offer.prefixes.items():
                recorded.setdefault(prefix, {}).setdefault(digest, library.label)
    for prefix in sorted({*holders, *recorded}):
        modules, labels = holders.get(prefix, []), recorded.get(prefix, {})
        # One object may be in several libraries, or be named twice, as with the compiler's prefix.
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


def compiler_conflicts(used: Iterable[Module], request: Request, facts: Facts) -> Iterator[Finding]:
    """Report inputs built by a newer compiler than this link's, or for another SYCL runtime."""
    libraries = {module for library in request.libraries for module in library.modules}
    newer: dict[str, list[str]] = {}
    other_abi: dict[str, list[str]] = {}
    for module in sorted(used):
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
