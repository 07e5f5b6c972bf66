"""Builds one target's call graph across files, binding each reference to its definition."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NamedTuple

from syclink import summary
from syclink.formats.short_names import short_name
from syclink.formats.stored.interface import Users
from syclink.formats.symbol_names import base_name, is_reserved
from syclink.linkline.options import COPY
from syclink.plan.binding.binder import Binder
from syclink.plan.binding.libraries import HIDDEN, Offered, Shared, is_hidden_in_bitcode
from syclink.plan.findings import Finding
from syclink.plan.model import Call
from syclink.plan.request import Definition, Facts, Library, Module, OutputKind, Request
from syclink.plan.showing import explain
from syclink.summary import DeviceGlobal, DeviceSymbol
from syclink.summary.merkle import components, deep_digests
from syclink.toolchain.libraries import supplied
from syclink.toolchain.libraries.builtins import must_come_from_library
from syclink.toolchain.libraries.fallbacks import has_fallback

STATE = "state"
MAYBE_BUILTIN = "maybe a builtin"
"""The kind of fault for an undefined function that the target's backend may supply."""
_KEPT_VARIABLES = "llvm.compiler.used"
_LIBRARY_NAMES = ("_ZSt", "_ZNSt", "_ZN4sycl", "_ZT")  # of std::, sycl:: and virtual tables


class Fault(NamedTuple):
    """A finding to report if a kernel or an export reaches the node, at most once per subject."""

    kind: str
    subject: str
    explain: Callable[[explain.Route], Finding]


class CallGraph:
    """A graph with a node for each symbol of each module, numbered in the module's order.

    A node is in `kept` if its module's own definition is linked, and its children are then the
    symbols that it refers to. Any other node is a reference, whose only child, if it has one, is
    the definition. Nodes are bound on demand, so the tables cover only what has been visited.
    """

    def __init__(self, binder: Binder, request: Request, facts: Facts) -> None:
        self.target = binder.target
        self.binder = binder
        self.facts = facts
        self.modules: list[Module] = []
        self.symbols: list[DeviceSymbol] = []
        self.kept: set[int] = set()
        self.state: set[int] = set()
        """The variables of the link's own inputs that outlive a kernel."""
        self.copied_state: set[int] = set()
        """The device globals of shared libraries."""
        self.library_state: dict[int, Sequence[str]] = {}
        """Maps references into the device libraries to the variables that they can change."""
        self.exposed: dict[int, list[int]] = {}
        """Maps each definition that lets a program see constants' addresses to those constants."""
        self.calls: dict[int, Call] = {}
        self.interposable: dict[int, Library] = {}
        """Maps each copied definition that the loader may replace in host code to its library."""
        self.imports: set[int] = set()
        """The references that are left for the runtime to bind to a function of a later link."""
        self.fallbacks: set[int] = set()
        self.unknown_builtins: set[int] = set()
        self.faults: dict[int, list[Fault]] = {}
        self.notes: dict[int, str] = {}
        self.copied_from = {m.serial: each for each in request.libraries for m in each.modules}
        """Maps the serial number of each module that comes from a shared library to that."""
        self._request = request
        self._prelinked = {m.serial for s in request.sources if s.prelinked for m in s.modules}
        self._nodes: dict[int, dict[str, int]] = {}
        self._appending: dict[int, list[int]] = {}
        self._children: dict[int, Sequence[int]] = {}

    def node(self, module: Module, name: str) -> int:
        if module.serial not in self._nodes:
            symbols = self.facts.summary(module).symbols
            nodes = range(len(self.symbols), len(self.symbols) + len(symbols))
            self._nodes[module.serial] = dict(zip(symbols, nodes, strict=True))
            self.symbols += symbols.values()
            self.modules += [module] * len(symbols)
            pinned = (node for node in nodes if self.symbols[node].linkage == summary.PINNED)
            if appending := [n for n in pinned if self.symbols[n].name not in self.dropped(module)]:
                self._appending[module.serial] = appending
        return self._nodes[module.serial][name]

    def dropped(self, module: Module) -> tuple[str, ...]:
        """Name the appending variables to drop from a copy, or it would bring unused variables."""
        is_copy = module.serial in self.copied_from
        return (_KEPT_VARIABLES,) if is_copy and self.facts.summary(module).device_globals else ()

    def definition(self, node: int) -> Definition:
        return Definition(self.modules[node], self.symbols[node])

    def device_global(self, node: int) -> DeviceGlobal | None:
        return self.facts.summary(self.modules[node]).device_globals.get(self.symbols[node].name)

    def is_shareable(self, node: int) -> bool:
        """Say whether several images can have a variable. The runtime then allocates it once."""
        return self.symbols[node].state == summary.STATE and self.device_global(node) is not None

    def is_named_elsewhere(self, node: int) -> bool:
        """Say whether a copied variable is visible to other files, and so is one with theirs."""
        _, symbol = definition = self.definition(node)
        if symbol.kind != summary.VARIABLE or symbol.linkage not in summary.GLOBAL:
            return False
        offered = self.binder.libraries.offering(symbol.name)
        is_hidden = any(e.definition == definition and e.visibility == HIDDEN for e in offered)
        return not is_hidden and not is_hidden_in_bitcode(definition)

    def children(self, node: int) -> Sequence[int]:
        children = self._children.get(node)
        if children is None:
            children = self._children[node] = self._bind(node)
        return children

    def reached(self, roots: Iterable[int], known: set[int] | None = None) -> set[int]:
        """Return the roots and every node that they reach. If given, `known` is extended."""
        found = set() if known is None else known
        fresh = set(roots) - found
        while fresh:
            found |= fresh
            fresh = set().union(*map(self.children, fresh)) - found
        return found

    def missing_appending(self, nodes: set[int]) -> list[int]:
        """List missing appending variables: LLVM links them with any part of their module."""
        if not self._appending:
            return []
        modules = sorted({self.modules[node].serial for node in nodes})
        return [n for serial in modules for n in self._appending.get(serial, ()) if n not in nodes]

    def linked_with(self, roots: Iterable[int]) -> set[int]:
        """Return every node that is linked with these roots, including appending variables."""
        found = self.reached(roots)
        while appending := self.missing_appending(found):
            self.reached(appending, found)
        return found

    def reaching(self, roots: Iterable[int], is_goal: Callable[[int], bool]) -> set[int]:
        """Return the nodes that are reachable from the roots and can themselves reach a goal."""
        found: set[int] = set()
        for component in components(roots, self.children):
            if any(is_goal(n) or not found.isdisjoint(self.children(n)) for n in component):
                found.update(component)
        return found

    def imported(self, nodes: set[int]) -> set[str]:
        """Name the functions that these nodes leave for the SYCL runtime to link."""
        calls = (node for node in nodes & self.calls.keys() if self.calls[node].linking != COPY)
        return {self.symbols[node].name for node in (*calls, *nodes & self.imports)}

    def visible_constants(self, nodes: set[int]) -> set[str]:
        """Name the user's constants with external linkage whose addresses these nodes expose."""
        found = (
            self.symbols[c] for node in nodes & self.exposed.keys() for c in self.exposed[node]
        )
        named = (each.name for each in found if each.linkage not in summary.LOCAL)
        return {name for name in named if not name.startswith(_LIBRARY_NAMES)}

    def weight(self, nodes: set[int]) -> int:
        """Count the instructions of the definitions among these nodes."""
        return sum(self.symbols[node].weight for node in nodes & self.kept)

    def image_scope_users(self, kernels: Iterable[int]) -> Users:
        """Map each image-scope variable that some of these kernels reach to those kernels."""
        variables: dict[str, set[int]] = {}
        for node in (n for n in self.state if self.symbols[n].state == summary.IMAGE_STATE):
            if known := self.device_global(node):
                variables.setdefault(known.unique_id, set()).add(node)
        roots, users = list(kernels), {}
        for unique_id, nodes in sorted(variables.items()):
            if found := self.reaching(roots, nodes.__contains__).intersection(roots):
                users[unique_id] = sorted(self.symbols[node].name for node in found)
        return users

    def deep_digests(self, roots: Sequence[int]) -> dict[int, str]:
        """Compute a digest of each root and all the code that it reaches, across files."""

        def definitions(node: int) -> list[int]:
            found: list[int] = []
            for child in self.children(node):
                behind = self.children(child)
                found += [child] if child in self.kept else behind
            return found

        def label(node: int) -> str:
            return self.symbols[node].digest

        return deep_digests(roots, definitions, label, lambda node: self.symbols[node].name)

    def _bind(self, node: int) -> Sequence[int]:
        module, symbol = self.definition(node)
        is_defined = symbol.linkage not in (summary.DECLARED, summary.OPTIONAL)
        if is_defined and module.serial in self.copied_from:
            return self._bind_copy(node, self.copied_from[module.serial])
        if symbol.linkage in summary.LOCAL or symbol.kind == summary.KERNEL:
            return self._keep(node)
        if symbol.name.startswith("llvm."):
            return ()
        found = self.binder.bind(symbol.name)
        if found is None and is_defined:
            return self._keep(node)
        if found is None and symbol.linkage == summary.DECLARED:
            found = self._last_resort(node)
        if found is None:
            return ()
        if isinstance(found, Shared):
            return self._call(node, found)
        strong = self.binder.strong_definitions(symbol.name)
        if strong and len({each.symbol.digest for each in strong}) > 1:
            self._fault(node, "duplicate", explain.duplicate, strong)
        if found.module == module or _is_same_copy(symbol, found.symbol):
            return self._keep(node)
        return [self.node(found.module, symbol.name)]

    def _bind_copy(self, node: int, library: Library) -> Sequence[int]:
        """Keep what a library's link chose, unless the loader gives its host code another."""
        definition = self.definition(node)
        if not self.binder.libraries.is_interposable(library, definition):
            return self._keep(node)
        self.interposable[node] = library
        found = self.binder.interposer(library, definition)
        if isinstance(found, Definition):
            return [self.node(found.module, found.symbol.name)]
        if isinstance(found, Offered):
            return self._call(node, self.binder.libraries.call_to(found))
        if found:
            self._fault(node, "override", explain.host_only_override, found.label, library.label)
        return self._keep(node)

    def _keep(self, node: int) -> Sequence[int]:
        module, symbol = self.definition(node)
        self.kept.add(node)
        if symbol.state:
            self._add_state(node)
        children = list(map(self._nodes[module.serial].__getitem__, symbol.mentions))
        if symbol.exposes:
            self.exposed[node] = [self.node(module, name) for name in symbol.exposes]
        if symbol.linkage == summary.PINNED:  # the compiler drops kernels from such a list
            return [child for child in children if self.symbols[child].kind != summary.KERNEL]
        return children

    def _add_state(self, node: int) -> None:
        module, symbol = self.definition(node)
        is_copy = module.serial in self.copied_from
        if is_copy and self.is_shareable(node):
            self.copied_state.add(node)
        elif is_copy or (symbol.state == summary.IMAGE_STATE and module.serial in self._prelinked):
            self._fault(node, STATE, explain.shared_state, module.label, "")
        else:
            self.state.add(node)

    def _fault(
        self, node: int, kind: str, make: Callable[..., Finding], *more: object, subject: str = ""
    ) -> None:
        fault = Fault(kind, subject or self.symbols[node].name, partial(make, *more))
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
        held = "" if definition else self.facts.image_state(call.library, self.target, call.symbol)
        if held:
            self._fault(node, STATE, explain.shared_state, label, held, subject=held)
        return ()

    def _last_resort(self, node: int) -> Definition | Shared | None:
        """Resolve a reference that has no visible definition, or record why that fails."""
        name = self.symbols[node].name
        is_standard = not is_reserved(name) and self._is_supplied(name)
        if not is_standard and (definition := self.binder.last_resort(name)):
            return definition
        if supplied.runs_on_cpu_only(name, self.target) and not self._is_in_device_libraries(name):
            self._fault(node, "host", explain.host_only_call, self.target)
        elif self._is_supplied(name):
            if variables := self.facts.device_libraries.state(self.target).get(name):
                self.library_state[node] = variables
                self._check_one_image(node)
        elif has_fallback(name, self.target):
            self.fallbacks.add(node)
            lacking = f"{self.target} lacks {base_name(name)}"
            self.notes[node] = f"{lacking}, so Syclink's fallback is linked"
        elif must_come_from_library(name, self.target):
            self._fault(node, "builtin", explain.missing_builtin, self.target, self.facts)
        elif found := self.binder.libraries.call_by_image(name):
            return found
        else:
            self._leave_undefined(node)
        return None

    def _check_one_image(self, node: int) -> None:
        """Refuse a copy that calls `rand` or the like, if the split mode promises one state."""
        module = self.modules[node]
        for library in self._request.libraries if self._request.images.split == "off" else ():
            offers = library.interface.offers.values() if library.interface else ()
            if module in library.modules and any(offer.kernels for offer in offers):
                self._fault(node, STATE, explain.library_state, module.label)

    def _leave_undefined(self, node: int) -> None:
        """Record a reference that nothing resolves, and whether it may be a backend's builtin."""
        name, kind = self.symbols[node].name, "undefined"
        is_function = self.symbols[node].kind == summary.FUNCTION
        may_import = self._request.sharing.image_dependencies and is_function
        if (
            may_import
            and not is_reserved(name)
            and not self.facts.runtime.linking_obstacle(self.target)
        ):
            self.imports.add(node)
            if self._request.output.kind is not OutputKind.PROGRAM:
                return
        elif is_function and supplied.backend_can_judge(name, self.target):
            self.unknown_builtins.add(node)
            if not self.binder.is_user_symbol(name):
                kind = MAYBE_BUILTIN
                undefined = f"nothing defines {short_name(name)}"
                self.notes[node] = f"{undefined}, so the backend for {self.target} must"
        self._fault(node, kind, explain.undefined, self.target, self._request, self.facts)

    def _is_in_device_libraries(self, name: str) -> bool:
        return name in self.facts.device_libraries.definitions(self.target)

    def _is_supplied(self, name: str) -> bool:
        """Say whether the device libraries define a symbol, or the backend may supply it."""
        is_possible = supplied.may_be_supplied(name, self.target)
        is_left_to_backend = is_possible and not must_come_from_library(name, self.target)
        return is_left_to_backend or self._is_in_device_libraries(name)


def _is_same_copy(ours: DeviceSymbol, winner: DeviceSymbol) -> bool:
    """Say whether a module's own copy of an inline symbol can replace the prevailing one.

    That keeps the prevailing module out of the unit, and so out of the unit's cache key.
    """
    is_plain = not (ours.state or ours.has_local_state or ours.indirect)
    return ours.linkage in summary.ODR and ours.digest == winner.digest and is_plain
