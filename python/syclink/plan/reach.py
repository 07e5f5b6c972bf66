"""Follows the references of a kernel or an export, across files."""

from collections import deque
from typing import NamedTuple

from syclink.formats import summary
from syclink.formats.summary import Chain, Entry
from syclink.formats.symbols import base_name
from syclink.plan import explain
from syclink.plan.findings import Finding
from syclink.plan.model import COPY, Call, Facts, Module, Request
from syclink.plan.resolve import Definition, Resolver, Shared

StateKey = tuple[Module | None, str]
"""A variable's name, with its module if it is private to one."""


class Reach(NamedTuple):
    """All that one kernel or export needs."""

    own: list[Definition]
    """The start, then what it reaches in objects and archive members."""
    copied: list[Definition]
    calls: list[Call]
    fallbacks: list[str]
    state: dict[StateKey, Module]


class Walker:
    """Follows references for one target, and gathers the findings and notes on the way."""

    def __init__(self, resolver: Resolver, request: Request, facts: Facts) -> None:
        self.findings: list[Finding] = []
        self.notes: list[str] = []
        self._resolver = resolver
        self._request = request
        self._facts = facts
        self._target = resolver.target
        self._reported: set[tuple[str, str]] = set()
        self._prelinked = {m for s in request.sources if s.prelinked for m in s.modules}

    def walk(self, start: Definition) -> Reach:
        reach = Reach([], [], [], [], {})
        seen = {(start.module, start.entry.name)}
        modules: set[Module] = set()
        queue: deque[tuple[Definition, Chain, bool]] = deque([(start, (), False)])
        while queue:
            here, path, is_copy = queue.popleft()
            (reach.copied if is_copy else reach.own).append(here)
            self._record_state(reach, explain.Route(start, path), here, is_copy)
            references = here.entry.references
            if here.module not in modules:
                modules.add(here.module)
                references += self._facts.summary(here.module).always_needed
            for chain in references:
                route = explain.Route(start, path + chain)
                found = self._follow(reach, route, here.module)
                if found and (found[0].module, found[0].entry.name) not in seen:
                    seen.add((found[0].module, found[0].entry.name))
                    queue.append((found[0], route.chain, found[1]))
        return reach

    def _once(self, kind: str, symbol: str) -> bool:
        new = (kind, symbol) not in self._reported
        self._reported.add((kind, symbol))
        return new

    def _record_state(
        self, reach: Reach, route: explain.Route, here: Definition, is_copy: bool
    ) -> None:
        for state in here.entry.state:
            if is_copy or (state.image_scope and here.module in self._prelinked):
                self._refuse_state(route, here.entry, state, here.module.label)
            else:
                key = here.module if state.local else None, state.chain[-1]
                reach.state[key] = here.module

    def _refuse_state(
        self, route: explain.Route, entry: Entry, state: summary.State, library: str
    ) -> None:
        if self._once("state", state.chain[-1]):
            onward = () if state.chain == (entry.name,) else state.chain
            self.findings.append(explain.shared_state(route.extend(onward), library))

    def _follow(
        self, reach: Reach, route: explain.Route, referrer: Module
    ) -> tuple[Definition, bool] | None:
        """Resolve a reference. Return the definition to walk next, and whether it is a copy."""
        symbol = route.chain[-1]
        found = self._resolver.resolve(symbol, referrer.position)
        if found is None and not self._is_supplied(reach, route, referrer):
            found = self._resolver.resolve_by_image(symbol)
            if found is None and self._once("undefined", symbol):
                undefined = explain.undefined(route, self._target, self._request, self._facts)
                self.findings.append(undefined)
        if isinstance(found, Shared):
            return self._call(reach, route, found)
        if found is None:
            return None
        rivals = self._resolver.rivals(symbol)
        if len({rival.entry.digest for rival in rivals}) > 1 and self._once("duplicate", symbol):
            self.findings.append(explain.duplicate(route, rivals))
        return found, False

    def _call(
        self, reach: Reach, route: explain.Route, found: Shared
    ) -> tuple[Definition, bool] | None:
        call, definition, note = found
        if note:
            self.notes.append(note)
        if call.guard and not self._facts.exports_guard(call.library, call.guard):
            if self._once("guard", call.library.label):
                self.findings.append(explain.hidden_guard(call.symbol, call.library.label))
            call = call._replace(guard="")
        reach.calls.append(call)
        if definition is None:
            return None
        if call.linking == COPY:
            return definition, True
        for state in definition.entry.state:
            self._refuse_state(route, definition.entry, state, call.library.label)
        return None

    def _is_supplied(self, reach: Reach, route: explain.Route, referrer: Module) -> bool:
        """Say whether a reference that no input defines is the toolchain's business."""
        symbol = route.chain[-1]
        toolchain = self._facts.toolchain
        if symbol in self._facts.summary(referrer).optional:
            return True
        if toolchain.supplies(symbol, self._target):
            return True
        if toolchain.has_fallback(symbol, self._target):
            reach.fallbacks.append(symbol)
            name = base_name(symbol)
            self.notes.append(f"{self._target} lacks {name}, so Syclink's fallback is linked")
            return True
        is_builtin = toolchain.is_builtin(symbol, self._target)
        if is_builtin and self._once("builtin", symbol):
            self.findings.append(explain.missing_builtin(route, self._target, toolchain))
        return is_builtin
