"""The graph of one target's references, across files, with each bound to its definition."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from syclink import summary
from syclink.formats.symbol_names import base_name, is_reserved
from syclink.plan import explain
from syclink.plan.binding import Binder
from syclink.plan.findings import Finding
from syclink.plan.libraries import Shared
from syclink.plan.model import COPY, Call, Definition, Facts, Module, Request
from syclink.summary import DeviceSymbol
from syclink.summary.merkle import components, deep_digests
from syclink.toolchain.libraries import supplied
from syclink.toolchain.libraries.builtins import must_come_from_library
from syclink.toolchain.libraries.fallbacks import has_fallback


class Fault(NamedTuple):
    """A finding that holds if a kernel or an export reaches the node. It is made once a subject."""

    subject: tuple[str, str]
    explain: Callable[[explain.Route], Finding]


class CallGraph:
    """Has a node for each symbol of each module, numbered in the module's order.

    A node is *held* if the module's own definition is linked. Its children are then the symbols
    that it mentions. Any other is a reference, whose one child, if it has one, is the definition.
    Nodes are bound on demand, so the tables here cover only what has been walked.
    """

    def __init__(self, binder: Binder, request: Request, facts: Facts) -> None:
        self.target = binder.target
        self.binder = binder
        self.facts = facts
        self.modules: list[Module] = []
        self.symbols: list[DeviceSymbol] = []
        self.held: set[int] = set()
        self.state: set[int] = set()
        self.calls: dict[int, Call] = {}
        self.fallbacks: set[int] = set()
        self.faults: dict[int, list[Fault]] = {}
        self.notes: dict[int, str] = {}
        self.copied_from = {m.serial for library in request.libraries for m in library.modules}
        """The serial numbers of the shared libraries' modules."""
        self._request = request
        self._prelinked = {m.serial for s in request.sources if s.prelinked for m in s.modules}
        self._nodes: dict[int, dict[str, int]] = {}
        self._pinned: dict[int, list[int]] = {}
        self._children: dict[int, Sequence[int]] = {}
        self._searched_for_state: set[tuple[int, str]] = set()

    def node(self, module: Module, name: str) -> int:
        if module.serial not in self._nodes:
            symbols = self.facts.summary(module).symbols
            nodes = range(len(self.symbols), len(self.symbols) + len(symbols))
            self._nodes[module.serial] = dict(zip(symbols, nodes, strict=True))
            self.symbols += symbols.values()
            self.modules += [module] * len(symbols)
            if pinned := [node for node in nodes if self.symbols[node].linkage == summary.PINNED]:
                self._pinned[module.serial] = pinned
        return self._nodes[module.serial][name]

    def definition(self, node: int) -> Definition:
        return Definition(self.modules[node], self.symbols[node])

    def children(self, node: int) -> Sequence[int]:
        children = self._children.get(node)
        if children is None:
            children = self._children[node] = self._bind(node)
        return children

    def reached(self, roots: Iterable[int], known: set[int] | None = None) -> set[int]:
        """Return the roots and all that they reach. A set of `known` nodes is extended."""
        found = set() if known is None else known
        fresh = set(roots) - found
        while fresh:
            found |= fresh
            fresh = set().union(*map(self.children, fresh)) - found
        return found

    def pinned_with(self, nodes: set[int]) -> list[int]:
        """List the nodes that LLVM links with any part of their module, and `nodes` still lacks."""
        if not self._pinned:
            return []
        modules = sorted({self.modules[node].serial for node in nodes})
        return [n for serial in modules for n in self._pinned.get(serial, ()) if n not in nodes]

    def linked_with(self, roots: Iterable[int]) -> set[int]:
        """Return all that a link of these roots holds."""
        found = self.reached(roots)
        while pinned := self.pinned_with(found):
            self.reached(pinned, found)
        return found

    def reaching(self, roots: Iterable[int], is_goal: Callable[[int], bool]) -> set[int]:
        """Return the nodes under the roots from which a goal can be reached."""
        found: set[int] = set()
        for component in components(roots, self.children):
            if any(is_goal(n) or not found.isdisjoint(self.children(n)) for n in component):
                found.update(component)
        return found

    def deep_digests(self, roots: Sequence[int]) -> dict[int, str]:
        """Digest each root with all the code that it reaches, whichever files that is in."""

        def definitions(node: int) -> list[int]:
            found: list[int] = []
            for child in self.children(node):
                behind = self.children(child)
                found += [child] if child in self.held else behind
            return found

        def label(node: int) -> str:
            return self.symbols[node].digest

        return deep_digests(roots, definitions, label, lambda node: self.symbols[node].name)

    def _bind(self, node: int) -> Sequence[int]:
        module, symbol = self.definition(node)
        is_defined = symbol.linkage not in (summary.DECLARED, summary.OPTIONAL)
        # A library's code keeps the callees that it had at the library's own link.
        is_closed = is_defined and module.serial in self.copied_from
        if is_closed or symbol.linkage in summary.LOCAL or symbol.kind == summary.KERNEL:
            return self._hold(node)
        if symbol.name.startswith("llvm."):
            return ()
        found = self.binder.bind(symbol.name)
        if found is None and is_defined:
            return self._hold(node)
        if found is None and symbol.linkage == summary.DECLARED:
            found = self._last_resort(node)
        if found is None:
            return ()
        if isinstance(found, Shared):
            return self._call(node, found)
        rivals = self.binder.rivals(symbol.name)
        if rivals and len({rival.symbol.digest for rival in rivals}) > 1:
            self._fault(node, "duplicate", explain.duplicate, rivals)
        if found.module == module or _is_same_copy(symbol, found.symbol):
            return self._hold(node)
        return [self.node(found.module, symbol.name)]

    def _hold(self, node: int) -> Sequence[int]:
        module, symbol = self.definition(node)
        self.held.add(node)
        is_sealed = symbol.state == summary.IMAGE_STATE and module.serial in self._prelinked
        if is_sealed or (symbol.state and module.serial in self.copied_from):
            self._fault(node, "state", explain.shared_state, module.label, ())
        elif symbol.state:
            self.state.add(node)
        children = list(map(self._nodes[module.serial].__getitem__, symbol.mentions))
        if symbol.linkage == summary.PINNED:  # the compiler drops such a list of kernels
            return [child for child in children if self.symbols[child].kind != summary.KERNEL]
        return children

    def _fault(
        self, node: int, kind: str, make: Callable[..., Finding], *more: object, subject: str = ""
    ) -> None:
        fault = Fault((kind, subject or self.symbols[node].name), partial(make, *more))
        self.faults.setdefault(node, []).append(fault)

    def _call(self, node: int, found: Shared) -> Sequence[int]:
        call, definition, note, is_hidden = found
        label = call.library.label
        if note:
            self.notes[node] = note
        if is_hidden:
            self._fault(node, "hidden", explain.hidden_function, label)
        if call.guard and not self.facts.defines_on_host(call.library, call.guard):
            self._fault(node, "guard", explain.unguarded_call, label, subject=label)
            call = call._replace(guard="")
        self.calls[node] = call
        if definition and call.linking == COPY:
            return [self.node(definition.module, call.symbol)]
        if definition and (chain := self._chain_to_state(definition)):
            self._fault(node, "state", explain.shared_state, label, chain, subject=chain[-1])
        return ()

    def _chain_to_state(self, start: Definition) -> tuple[str, ...]:
        """Find device state that a library's function reaches, and no earlier search has found."""
        symbols = self.facts.summary(start.module).symbols
        callers: dict[str, str | None] = {start.symbol.name: None}
        for name in (queue := [start.symbol.name]):
            if symbols[name].state:
                return explain.chain_to(name, callers)[1:]
            for mention in symbols[name].mentions:
                if (start.module.serial, mention) not in self._searched_for_state:
                    self._searched_for_state.add((start.module.serial, mention))
                    callers.setdefault(mention, name)
                    queue.append(mention)
        return ()

    def _last_resort(self, node: int) -> Definition | Shared | None:
        """Meet a reference that has no visible definition, or record why that cannot be."""
        name = self.symbols[node].name
        is_standard = not is_reserved(name) and self._is_supplied(name)
        if not is_standard and (definition := self.binder.last_resort(name)):
            return definition
        if supplied.runs_on_cpu_only(name, self.target) and not self._is_in_device_libraries(name):
            self._fault(node, "host", explain.host_only_call, self.target)
        elif self._is_supplied(name):
            pass
        elif has_fallback(name, self.target):
            self.fallbacks.add(node)
            lacking = f"{self.target} lacks {base_name(name)}"
            self.notes[node] = f"{lacking}, so Syclink's fallback is linked"
        elif must_come_from_library(name, self.target):
            self._fault(node, "builtin", explain.missing_builtin, self.target, self.facts)
        elif found := self.binder.libraries.call_by_image(name):
            return found
        else:
            self._fault(
                node, "undefined", explain.undefined, self.target, self._request, self.facts
            )
        return None

    def _is_in_device_libraries(self, name: str) -> bool:
        return name in self.facts.device_libraries.definitions(self.target)

    def _is_supplied(self, name: str) -> bool:
        """Say whether the device libraries define a symbol, or the backend may."""
        is_left_to_backend = supplied.may_be_supplied(
            name, self.target
        ) and not must_come_from_library(name, self.target)
        return is_left_to_backend or self._is_in_device_libraries(name)


def _is_same_copy(ours: DeviceSymbol, winner: DeviceSymbol) -> bool:
    """Say whether a module's copy of an inline symbol can stand for the one that is bound.

    That keeps the winner's module out of the unit, and so out of the unit's key in the cache.
    """
    is_plain = not (ours.state or ours.has_local_state or ours.indirect)
    return ours.linkage in summary.ODR and ours.digest == winner.digest and is_plain
