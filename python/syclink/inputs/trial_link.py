"""Asks the linker, by a trial link, which archive members it takes, and in what order.

The four linkers differ in this, and groups, LTO, --wrap and common symbols all bear on it.
"""

import os
import re
from collections.abc import Iterator
from functools import cached_property

from syclink import process
from syclink.formats.elf.symbols import symbol_names
from syclink.formats.files import View
from syclink.inputs.catalog import Catalog, HostObject
from syclink.linkline import ld, response
from syclink.plan.model import Source, Turn
from syclink.scratch import write_file

# What would write a second file, hide symbols, change what is printed, or refuse an object.
_NOT_IN_A_TRIAL = (
    *("output", "Map", "M", "print-map", "dependency-file", "t", "trace", "cref", "reproduce"),
    *("s", "strip-all", "gc-sections", "print-gc-sections", "fatal-warnings", "out-implib"),
    *("no-undefined", "unresolved-symbols", "build-id", "x", "discard-all", "retain-symbols-file"),
    *("pie", "pic-executable"),
)
_TRIAL = ("--unresolved-symbols=ignore-all", "--noinhibit-exec", "--strip-debug")


def with_members(line: ld.LdLine, members: list[HostObject], folder: str) -> ld.LdLine:
    """Make a link take these archive members, by naming a copy of each ahead of its archive."""
    for each in members:
        copy = write_file(folder, os.path.basename(each.name) or "member.o", each.content.read())
        line = line.with_inserted(each.origin.option, [copy])
    return line


class Trial:
    """A link of the host code alone. It is run when the first question needs it."""

    def __init__(self, linker: str, line: ld.LdLine, folder: str) -> None:
        self.linker = linker
        self.line = line
        self._output = os.path.join(folder, "trial")
        self._flavour = ld.flavour_of(linker)

    @cached_property
    def _traced(self) -> list[tuple[str, str]]:
        """Run the link, and list the files and members that it names, in order."""
        # mold traces every member that it reads, taken or not, so its map must serve.
        report = ["--print-map"] if self._flavour == ld.MOLD else ["-t", "-t"]
        arguments = [*self.line.words(without=_NOT_IN_A_TRIAL), *_TRIAL, *report]
        result = process.capture(response.fit([self.linker], [*arguments, "-o", self._output]))
        process.Result(result.status, "", result.messages).check("the host link failed")
        lines = (result.output + result.messages).splitlines()
        if self._flavour == ld.MOLD:
            sections = (re.match(r"\s*0x\w+\s+\d+\s+\d+\s+(.*):\(", text) for text in lines)
            lines = sorted({match[1] for match in sections if match})
        return list(_readings(lines))

    def output(self) -> View:
        _ = self._traced
        return View.of_file(self._output)

    @cached_property
    def definitions(self) -> frozenset[str]:
        """The symbols that the output defines."""
        return symbol_names(self.output(), dynamic=False).defined

    def turns(self, catalog: Catalog) -> dict[Source, Turn]:
        """Say when the link takes each object that it is seen to take. Empty if none is lazy."""
        if not any(each.origin.lazy for each in catalog.objects):
            return {}
        traced = self._traced_turns(catalog)
        turns = {}
        namesakes: dict[tuple[str, str], list[HostObject]] = {}
        for each in catalog.objects:
            turn = next((traced[key] for key in _keys(each) if key in traced), None)
            if turn is None:
                continue
            # mold prefers definitions by their places on the line.
            turns[each.source] = each.source.turn if self._flavour == ld.MOLD else turn
            if each.origin.lazy and (each.origin.path, each.name) in catalog.repeated_names:
                namesakes.setdefault((each.origin.path, each.name), []).append(each)
        for group in namesakes.values():
            for each in _left_out(group, self.definitions):
                del turns[each.source]
        return turns

    def _traced_turns(self, catalog: Catalog) -> dict[tuple[str, str], Turn]:
        """Follow the trace along the line, to tell at which of its mentions a file was read."""
        archives = {os.path.realpath(o.content.path): o.source.positions for o in catalog.objects}
        turns: dict[tuple[str, str], Turn] = {}
        furthest = 0
        for number, (path, member) in enumerate(self._traced):
            positions = catalog.positions.get(path) or archives.get(path)
            if positions and (path, member) not in turns:
                onward = (at for at in positions if at >= furthest or self._flavour == ld.LLD)
                position = next(onward, positions[-1])
                furthest = max(furthest, position)
                turns[path, member] = Turn(furthest, number, position)
        return turns


def _readings(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the files and members in a linker's trace, by real path and member name.

    GNU ld prints `(archive)member`, the others `archive(member)`. Either may hold brackets.
    """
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
            yield real[path], member
            if member and real[path] and os.path.isfile(member):
                yield real[path], os.path.realpath(member)


def _keys(each: HostObject) -> list[tuple[str, str]]:
    """List the ways in which a trace may name an object."""
    container, file = os.path.realpath(each.origin.path), os.path.realpath(each.content.path)
    if file == container:
        return [(container, each.name)]
    # A thin archive's member goes by its stored name or by its path, alone or in brackets.
    whole_file = each.content.offset == 0
    return [(container, each.name), (container, file), (file, "" if whole_file else each.name)]


def _left_out(namesakes: list[HostObject], linked: frozenset[str]) -> Iterator[HostObject]:
    """Tell apart members that share a name: one was taken if the trial has all its symbols."""
    supplied: set[str] = set()
    for each in namesakes:
        defined = symbol_names(each.content.view(), dynamic=False).defined
        if defined <= linked and not defined <= supplied:
            supplied |= defined
        else:
            yield each
