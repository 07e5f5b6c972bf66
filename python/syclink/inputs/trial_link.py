"""Runs a trial link to learn which archive members the linker takes, and in what order.

This is hard to predict: it depends on the linker, groups, LTO, --wrap and common symbols.
"""

import os
import re
from collections.abc import Iterator
from functools import cached_property

from syclink import process
from syclink.formats.elf.symbols import SymbolNames, symbol_names
from syclink.formats.files import View
from syclink.formats.objects import archive
from syclink.inputs.catalog import Catalog, HostObject
from syclink.linkline import ld, response
from syclink.plan.request import Source, Turn
from syclink.resources.allocator import tuned_environment
from syclink.scratch import write_file

# These options would write a second file, hide symbols, change the trace, or reject an object.
_NOT_IN_A_TRIAL = (
    *("output", "Map", "M", "print-map", "dependency-file", "t", "trace", "cref", "reproduce"),
    *("s", "strip-all", "gc-sections", "print-gc-sections", "fatal-warnings", "out-implib"),
    *("no-undefined", "unresolved-symbols", "build-id", "x", "discard-all", "retain-symbols-file"),
    *("pie", "pic-executable", "oformat", "separate-debug-file", "time-trace", "znosectionheader"),
)
_TRIAL = ("--unresolved-symbols=ignore-all", "--noinhibit-exec", "--strip-debug")


def with_members(line: ld.LdLine, members: list[HostObject], folder: str) -> ld.LdLine:
    """Make a link take these archive members, by naming a copy of each ahead of its archive."""
    for each in members:
        content, name = each.content.read(), os.path.basename(each.source.archive)
        if name and line.values("exclude-libs"):  # that option goes by the archive's name
            copy = write_file(folder, name, archive.of_one_member(content))
            words = ["--push-state", "--whole-archive", copy, "--pop-state"]
        else:
            words = [write_file(folder, os.path.basename(each.name) or "member.o", content)]
        line = line.with_inserted(each.origin.option, words)
    return line


class Trial:
    """A trial link of the host code alone. It runs when its result is first needed."""

    def __init__(self, linker: str, line: ld.LdLine, folder: str) -> None:
        self.linker = linker
        self.line = line
        self._output = os.path.join(folder, "trial")
        self._flavour = ld.flavour_of(linker)

    @cached_property
    def _traced(self) -> list[tuple[str, str]]:
        """Run the link, and list the files and members that it names, in order."""
        # mold traces every member that it reads, even those it does not take, so use its map.
        report = ["--print-map"] if self._flavour == ld.MOLD else ["-t", "-t"]
        line = ld.LdLine(options=[o for o in self.line.options if o.value != "nosectionheader"])
        arguments = [*line.words(without=_NOT_IN_A_TRIAL), *_TRIAL, *report]
        command = response.fit([self.linker], [*arguments, "-o", self._output])
        result = process.capture(command, tuned_environment())
        process.Result(result.status, "", result.messages).check("the host link failed")
        lines = (result.output + result.messages).splitlines()
        if self._flavour == ld.MOLD:
            sections = (re.match(r"\s*0x\w+\s+\d+\s+\d+\s+(.*):\(", text) for text in lines)
            lines = sorted({match[1] for match in sections if match})
        return list(_parse_trace(lines))

    def output(self) -> View:
        _ = self._traced
        return View.of_file(self._output)

    @cached_property
    def symbols(self) -> SymbolNames:
        """The symbols of the output."""
        return symbol_names(self.output(), dynamic=False)

    def turns(self, catalog: Catalog) -> dict[Source, Turn]:
        """Map each object that the link loads to when it does so. Empty if no object is lazy."""
        if not any(each.origin.lazy for each in catalog.objects):
            return {}
        traced = self._traced_turns(catalog)
        turns = {}
        same_name: dict[tuple[str, str], list[HostObject]] = {}
        for each in catalog.objects:
            turn = next((traced[key] for key in _keys(each) if key in traced), None)
            if turn is None:
                continue
            # mold prefers definitions by position on the link line, not by load order.
            turns[each.source] = each.source.turn if self._flavour == ld.MOLD else turn
            if each.origin.lazy and (each.origin.path, each.name) in catalog.repeated_names:
                same_name.setdefault((each.origin.path, each.name), []).append(each)
        for group in same_name.values():
            for each in _not_taken(group, self.symbols.defined):
                del turns[each.source]
        return turns

    def _traced_turns(self, catalog: Catalog) -> dict[tuple[str, str], Turn]:
        """Match the trace to the link line, to find at which position each file was read."""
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


def _parse_trace(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Yield the files and members in a linker's trace, by real path and member name.

    GNU ld prints `(archive)member`, and the others print `archive(member)`. Names may contain
    parentheses too, so every possible parse is yielded.
    """
    real: dict[str, str] = {}
    for line in lines:
        parses = [(line, "")]
        for bracket in re.finditer(r"[()]", line):
            before, after = line[: bracket.start()], line[bracket.end() :]
            if bracket[0] == ")" and before.startswith("("):
                parses.append((before[1:], after))
            elif bracket[0] == "(" and after.endswith(")"):
                parses.append((before, after[:-1]))
        for path, member in parses:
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
    # A thin archive's member appears under its stored name or its path, alone or in parentheses.
    whole_file = each.content.offset == 0
    return [(container, each.name), (container, file), (file, "" if whole_file else each.name)]


def _not_taken(same_name: list[HostObject], linked: frozenset[str]) -> Iterator[HostObject]:
    """Tell by their symbols which members of one name were not taken, since a trace cannot."""
    supplied: set[str] = set()
    for each in same_name:
        defined = symbol_names(each.content.view(), dynamic=False).defined
        if defined <= linked and not defined <= supplied:
            supplied |= defined
        else:
            yield each
