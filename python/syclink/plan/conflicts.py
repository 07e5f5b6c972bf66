"""Findings about inputs that do not belong in one link."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from syclink.formats.interface import KernelPrint
from syclink.formats.summary import Entry, Summary
from syclink.formats.symbols import demangle, is_reserved
from syclink.plan.findings import Finding, finding, some_of
from syclink.plan.model import Module, Request, World
from syclink.targets.target import DeviceTarget


class _Copy(NamedTuple):
    label: str
    kernel: KernelPrint


def print_of(kernel: Entry, module: Summary) -> KernelPrint:
    calls = sorted(chain[-1] for chain in kernel.references if not is_reserved(chain[-1]))
    return KernelPrint(kernel.digest, module.options, tuple(calls))


def kernel_conflicts(chosen: Sequence[Module], request: Request, world: World) -> list[Finding]:
    copies: dict[tuple[str, DeviceTarget], list[_Copy]] = {}
    for module in chosen:
        summary = world.summary(module)
        for entry in summary.kernels:
            copy = _Copy(module.label, print_of(entry, summary))
            copies.setdefault((entry.name, module.target), []).append(copy)
    for library in request.libraries:
        for target, offer in library.interface.offers.items() if library.interface else ():
            for name, kernel in offer.kernels.items():
                copies.setdefault((name, target), []).append(_Copy(library.label, kernel))
    findings = {}
    for (name, _), found in copies.items():
        if len(found) > 1 and name not in findings and (pair := _differing(found)):
            findings[name] = finding(
                "kernel-name-conflict",
                f"kernel {demangle(name)} has different bodies in {pair[0]} and {pair[1]}",
                pair,
                why="the runtime knows a kernel by its name alone, so both launch one of the two",
                fix="give each kernel a name of its own, or compile both with the same macros",
            )
    return list(findings.values())


def _differing(copies: list[_Copy]) -> tuple[str, str] | None:
    # One source may inline a function that the other only declares; neither is wrong.
    distinct = list({copy.kernel: copy for copy in reversed(copies)}.values())[::-1]
    for index, (label, kernel) in enumerate(distinct):
        for other_label, other in distinct[index + 1 :]:
            ours, theirs = set(kernel.calls), set(other.calls)
            if kernel.options == other.options and not (ours < theirs or theirs < ours):
                return label, other_label
    return None


def release_of(producer: str) -> tuple[str, tuple[int, ...]]:
    """A compiler's line of releases, and its place in it."""
    if intel := re.search(r"Intel.*?(20\d\d)\.(\d+)", producer):
        return "icpx", (int(intel[1]), int(intel[2]))
    clang = re.search(r"clang version (\d+)", producer)
    return ("clang", (int(clang[1]),)) if clang else ("", ())


def compiler_conflicts(used: Iterable[Module], request: Request, world: World) -> Iterator[Finding]:
    line, linking = release_of(world.producer)
    libraries = {module for library in request.libraries for module in library.modules}
    newer: dict[str, list[str]] = {}
    other_abi: dict[str, list[str]] = {}
    for module in sorted(used):
        summary = world.summary(module)
        its_line, release = release_of(summary.producer)
        if its_line != line:
            continue
        # Each year's icpx has a runtime of its own. Device functions alone do not call it.
        calls_runtime = bool(summary.kernels) and module not in libraries
        if release > linking:
            newer.setdefault(summary.producer, []).append(module.label)
        elif line == "icpx" and release[0] < linking[0] and calls_runtime:
            other_abi.setdefault(summary.producer, []).append(module.label)
    for library in request.libraries:
        if world.runtime_abi and library.runtime_abi not in ("", world.runtime_abi):
            other_abi.setdefault(library.runtime_abi, []).append(library.label)

    for producer, labels in newer.items():
        yield finding(
            "newer-bitcode",
            f"the device code in {some_of(labels)} is from a newer compiler than this link's",
            labels,
            built_by=producer,
            linked_by=world.producer,
            fix="link with that compiler (set SYCLINK_COMPILER), or rebuild with this one",
        )
    for origin, labels in other_abi.items():
        yield finding(
            "runtime-abi-mismatch",
            f"{some_of(labels)} cannot share this link's SYCL runtime, {world.runtime_abi}",
            labels,
            built_for=origin,
            linked_by=world.producer,
            fix="rebuild with the compiler that links, or link with the one that built it",
        )
