"""Asks the linker, by a trial link, which archive members it takes.

The four linkers differ in this, and groups, LTO, --wrap and common symbols all bear on it.
"""

import os
import re
from collections import Counter

from syclink import process
from syclink.formats.files import View
from syclink.inputs.catalog import Catalog, HostObject
from syclink.linkline import ld, response
from syclink.plan.model import Source
from syclink.scratch import write_file

# What would write a second file, hide symbols, or change what is printed.
_NOT_IN_A_TRIAL = (
    *("output", "Map", "M", "print-map", "dependency-file", "t", "trace", "cref", "reproduce"),
    *("s", "strip-all", "gc-sections", "print-gc-sections", "fatal-warnings", "out-implib"),
    *("no-undefined", "unresolved-symbols", "build-id", "x", "discard-all", "retain-symbols-file"),
)
_TRIAL = ("--unresolved-symbols=ignore-all", "--noinhibit-exec", "--strip-debug")


def with_members(line: ld.LdLine, members: list[HostObject], folder: str) -> ld.LdLine:
    """Make a link take these archive members, by naming a copy of each ahead of its archive."""
    for each in members:
        copy = write_file(folder, os.path.basename(each.name) or "member.o", each.content.read())
        line = line.with_inserted(each.origin.option, [copy])
    return line


def taken_members(catalog: Catalog, linker: str, line: ld.LdLine, folder: str) -> set[Source]:
    """Return those of the lazily linked objects that a link with this line takes."""
    lazy = [each for each in catalog.objects if each.origin.lazy]
    if not lazy:
        return set()
    output = os.path.join(folder, "trial")
    # mold traces every member that it reads, taken or not, so its map must serve.
    is_mold = ld.flavour_of(linker) == ld.MOLD
    report = ["--print-map"] if is_mold else ["-t", "-t"]
    arguments = [*line.words(without=_NOT_IN_A_TRIAL), *_TRIAL, *report, "-o", output]
    result = process.capture(response.fit([linker], arguments))
    process.Result(result.status, "", result.messages).check("the host link failed")
    lines = (result.output + result.messages).splitlines()
    if is_mold:
        sections = (re.match(r"\s*0x\w+\s+\d+\s+\d+\s+(.*):\(", text) for text in lines)
        lines = list({match[1] for match in sections if match})
    traced = _traced(lines)

    taken = set()
    namesakes: dict[tuple[str, str], list[HostObject]] = {}
    for each in lazy:
        count = max(traced[key] for key in _keys(each))
        if count and (each.origin.path, each.name) in catalog.repeated_names:
            namesakes.setdefault((each.origin.path, each.name), []).append(each)
        elif count:
            taken.add(each.source)
    return taken | _by_symbols(list(namesakes.values()), output) if namesakes else taken


def _traced(lines: list[str]) -> Counter[tuple[str, str]]:
    """Count the files and members in a linker's trace, by real path and member name.

    GNU ld prints `(archive)member`, the others `archive(member)`. Either may hold brackets.
    """
    traced: Counter[tuple[str, str]] = Counter()
    real: dict[str, str] = {}
    for line in lines:
        readings = [(line, "")]
        for bracket in re.finditer(r"[()]", line):
            before, after = line[: bracket.start()], line[bracket.end() :]
            if bracket[0] == ")" and before.startswith("("):
                readings.append((before[1:], after))
            elif bracket[0] == "(" and after.endswith(")"):
                readings.append((before, after[:-1]))
        for path, member in readings:
            if path not in real:
                real[path] = os.path.realpath(path) if os.path.isfile(path) else ""
            traced[real[path], member] += 1
            if member and real[path] and os.path.isfile(member):
                traced[real[path], os.path.realpath(member)] += 1
    return traced


def _keys(each: HostObject) -> list[tuple[str, str]]:
    """List the ways in which a trace may name an object."""
    container, file = os.path.realpath(each.origin.path), os.path.realpath(each.content.path)
    if file == container:
        return [(container, each.name)]
    # A thin archive's member goes by its stored name or by its path, alone or in brackets.
    whole_file = each.content.offset == 0
    return [(container, each.name), (container, file), (file, "" if whole_file else each.name)]


def _by_symbols(groups: list[list[HostObject]], trial: str) -> set[Source]:
    """Tell apart members that share a name: one was taken if the trial has all its symbols."""
    from syclink.formats.host_symbols import read_symbols

    linked = read_symbols(View.of_file(trial), dynamic=False).defined
    taken = set()
    for group in groups:
        supplied: set[str] = set()
        for each in group:
            defined = read_symbols(each.content.view(), dynamic=False).defined
            if defined <= linked and not defined <= supplied:
                taken.add(each.source)
                supplied |= defined
    return taken
