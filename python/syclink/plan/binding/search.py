"""Replays the host linker's archive search, with the references of device code added.

The trial link shows which members the host takes. This adds those that only device code needs.
"""

from collections import deque
from collections.abc import Iterator

from syclink import summary
from syclink.linkline import ld
from syclink.plan.binding.libraries import Libraries
from syclink.plan.request import Facts, HostLink, Library, Module, Request, Source
from syclink.targets.compat import best_for
from syclink.targets.target import DeviceTarget

_END_OF_LINE = 1 << 62


def _modules_for(target: DeviceTarget, source: Source) -> list[Module]:
    """List a source's modules for whichever of its targets serves `target` best."""
    best = best_for(target, {module.target for module in source.modules})
    return [module for module in source.modules if module.target == best]


class Search:
    """The archive search for one target. Sources are identified by their index in the request."""

    def __init__(
        self,
        target: DeviceTarget,
        request: Request,
        facts: Facts,
        host: HostLink,
        libraries: Libraries,
    ) -> None:
        self._request, self._facts, self._host, self._libraries = request, facts, host, libraries
        self._sources = sources = request.sources
        self._modules = [_modules_for(target, source) for source in sources]
        self._loaded: dict[int, None] = {}
        self._defined: set[str] = set()
        self._wanted: dict[str, None] = {}
        self._pending: deque[str] = deque()
        """The undefined symbols that are yet to be looked up in the archives already passed."""
        self._needed_libraries: set[int] = set()
        taken = [index for index, source in enumerate(sources) if source.taken]
        self._host_order = deque(sorted(taken, key=lambda index: sources[index].turn))
        self._taken_definitions = {name for index in taken for name in self._definitions(index)}
        self._at: dict[int, list[int]] = {}
        self._listed: dict[int, set[str]] = {}
        self._members_listing: dict[str, list[int]] = {}
        for index, source in enumerate(sources):
            for position in source.positions if source.lazy else [source.turn.position]:
                self._at.setdefault(position, []).append(index)
            if source.lazy:
                self._listed[index] = {n for m in self._modules[index] for n in facts.may_define(m)}
                for name in self._listed[index]:
                    self._members_listing.setdefault(name, []).append(index)

    def run(self) -> list[Module]:
        """Return the modules that take part in the link, in the linker's order of preference."""
        if self._host.flavour == ld.MOLD:
            self._search_by_rank()
        else:
            for span in self._spans():
                while self._scan(span) and len(span) > 1:
                    pass
        for index in self._host_order:
            self._load(index)
        # Unlike GNU ld, also resolve a symbol that only an earlier archive defines.
        self._pending.extend(self._wanted)
        self._look_back(_END_OF_LINE)
        order = sorted(self._loaded) if self._host.flavour == ld.MOLD else self._loaded
        return [module for index in order for module in self._modules[index]]

    def first_member_defining(self, symbol: str) -> list[Module]:
        """Return the modules of the first member that defines a symbol, if there is one."""
        index = next(self._definers(symbol), None)
        return [] if index is None else self._modules[index]

    def is_kept(self, library: Library) -> bool:
        """Say whether a library stays linked. GNU ld drops --as-needed ones not yet needed."""
        if not library.as_needed or self._host.flavour != ld.BFD:
            return True
        return library.position in self._needed_libraries or self._host.keeps(library)

    def _spans(self) -> Iterator[list[int]]:
        """Yield the positions of each --start-group together, and every other position alone."""
        spans: dict[int, list[int]] = {}
        for position in sorted({*self._at, *(each.position for each in self._request.libraries)}):
            groups = (group for group in self._host.archive_groups if position in group)
            spans.setdefault(next(groups, [position])[0], []).append(position)
        yield from spans.values()

    def _scan(self, span: list[int]) -> bool:
        """Scan these positions once, and say whether that loaded anything."""
        before = len(self._loaded)
        for position in span:
            self._note_needed_library(position)
            while self._pass_over(position):
                pass
        return len(self._loaded) > before

    def _note_needed_library(self, position: int) -> None:
        library = next((e for e in self._request.libraries if e.position == position), None)
        if library and library.as_needed and library.interface:
            offered = {name for o in library.interface.offers.values() for name in o.exports}
            for name in offered.intersection(self._wanted):
                if any(e.library is library for e in self._libraries.visibly_offering(name)):
                    self._needed_libraries.add(position)

    def _pass_over(self, position: int) -> bool:
        before = len(self._loaded)
        for index in self._at.get(position, ()):
            if index not in self._loaded and self._is_taken_now(index, position):
                self._load(index)
                # lld remembers the members of every archive that it has passed.
                while self._host.flavour == ld.LLD:
                    self._look_back(position)
                    if not self._host_is_due(position):
                        break
                    self._load(self._host_order[0])
        return len(self._loaded) > before

    def _host_is_due(self, position: int) -> bool:
        """Say whether the host link finds its next source at or before this position."""
        while self._host_order and self._host_order[0] in self._loaded:
            self._host_order.popleft()
        order = self._host_order
        return bool(order) and self._sources[order[0]].turn.position <= position

    def _is_taken_now(self, index: int, position: int) -> bool:
        if not self._sources[index].lazy:
            return True
        if self._host_is_due(position) and self._host_order[0] == index:
            return True
        listed = self._wanted.keys() & self._listed[index]
        return any(self._is_sought(name, position) and self._found(index, name) for name in listed)

    def _is_sought(self, symbol: str, position: int) -> bool:
        """Say whether a symbol is still undefined when the linker is at this position."""
        if symbol not in self._wanted:
            return False
        offered = self._libraries.visibly_offering(symbol)
        if any(e.library.position < position and self.is_kept(e.library) for e in offered):
            return False
        return not self._is_bound_on_host(symbol)

    def _is_bound_on_host(self, symbol: str) -> bool:
        """Say whether the host link already binds a symbol, and device code can do the same."""
        if symbol in self._taken_definitions:
            return self._host.defines(symbol)
        return bool(self._libraries.visibly_offering(symbol)) and self._host.imports(symbol)

    def _look_back(self, position: int) -> None:
        """Resolve the pending references from the archives up to this position."""
        while self._pending:
            name = self._pending.popleft()
            if name in self._members_listing and self._is_sought(name, position):
                index = next(self._definers(name), None)
                if index is not None and self._sources[index].positions[0] <= position:
                    self._load(index)

    def _search_by_rank(self) -> None:
        """Search as mold does: a reference takes the first strong definition on the whole line.

        If there is none, it takes the first weak one. Objects do not outrank archive members.
        """
        in_objects: dict[str, list[int]] = {}
        for index in self._host_order:
            self._load(index)
            for name in () if self._sources[index].lazy else self._definitions(index):
                in_objects.setdefault(name, []).append(index)
        sought = set()
        while self._pending:
            name = self._pending.popleft()
            if name in sought or name not in self._members_listing:
                continue
            sought.add(name)
            ranks = [
                (e.definition.symbol.strength == summary.WEAK_RANK, e.library.position, -1)
                for e in self._libraries.visibly_offering(name)
            ]
            for index in (*in_objects.get(name, ()), *self._definers(name)):
                is_weak = all(s.strength == summary.WEAK_RANK for s in self._found(index, name))
                ranks.append((is_weak, self._sources[index].positions[0], index))
            best = min(ranks)[2] if ranks else -1
            if best >= 0 and best not in self._loaded and not self._is_bound_on_host(name):
                self._load(best)

    def _definers(self, symbol: str) -> Iterator[int]:
        return (i for i in self._members_listing.get(symbol, ()) if self._found(i, symbol))

    def _found(self, index: int, name: str) -> list[summary.DeviceSymbol]:
        """List a source's definitions of a symbol."""
        summaries = map(self._facts.summary, self._modules[index])
        return [each.symbols[name] for each in summaries if each.defines(name)]

    def _definitions(self, index: int) -> Iterator[str]:
        for module in self._modules[index]:
            yield from self._facts.summary(module).names(summary.GLOBAL)

    def _load(self, index: int) -> None:
        if index in self._loaded:
            return
        self._loaded[index] = None
        for name in self._definitions(index):
            self._defined.add(name)
            self._wanted.pop(name, None)
        member = self._sources[index].prelinked
        for module in self._modules[index]:
            needs = self._facts.summary(module).names(summary.NEEDED)
            # A prelinked member's kernels are gone from its bitcode, and with them their needs.
            if member and member.records and (record := member.records.get(module.target)):
                needs += [name for name, each in record.bindings.items() if not each.is_inline]
            self._wanted.update((name, None) for name in needs if name not in self._defined)
            self._pending.extend(needs)
