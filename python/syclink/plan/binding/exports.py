"""Chooses the device symbols that a shared library exports to its consumers, for one target."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from syclink import summary
from syclink.linkline.options import RUNTIME
from syclink.plan.binding.graph import CallGraph
from syclink.plan.binding.libraries import is_hidden_in_bitcode
from syclink.plan.request import Definition, HostLink, Module, OutputKind, Request
from syclink.summary.merkle import reaching
from syclink.targets.target import DeviceTarget


class Exports:
    """The device symbols that a library exports, given its own `modules` for the target."""

    def __init__(
        self, graph: CallGraph, modules: Sequence[Module], request: Request, host: HostLink
    ) -> None:
        self._graph = graph
        self._request = request
        own = _exported_by(graph, modules)
        nodes = own | self._from_device_only_members(own)
        hidden = host.hides([graph.definition(node) for node in nodes.values()])
        self.hidden = frozenset(hidden).union(nodes.keys() & self._hidden_in_bitcode())
        if not request.sharing.hidden_exports:
            nodes = {name: node for name, node in nodes.items() if name not in self.hidden}
            self.hidden = frozenset()
        self.nodes = nodes
        is_asked = request.sharing.linking == RUNTIME and bool(nodes)
        obstacle = graph.facts.runtime.linking_obstacle(graph.target) if is_asked else ""
        self.at_run_time = is_asked and not obstacle
        self.note = obstacle and f"{graph.target} is exported for copying only: {obstacle}"

    def _hidden_in_bitcode(self) -> Iterator[str]:
        """Yield the symbols with hidden visibility in any target's bitcode of a source in use."""
        present = set(self._graph.binder.modules)
        sources = (each for each in self._request.sources if not present.isdisjoint(each.modules))
        for module in (module for source in sources for module in source.modules):
            for name, symbol in self._graph.facts.summary(module).symbols.items():
                if symbol.hidden and is_hidden_in_bitcode(Definition(module, symbol)):
                    yield name

    def _from_device_only_members(self, own: Mapping[str, int]) -> dict[str, int]:
        """Find the exports of the archive members that are linked only for their device code.

        The host linker would export all of such a member's symbols if it took the member. Those
        that reach a fault or device state are left out.
        """
        graph = self._graph
        taken = {m for source in self._request.sources if source.taken for m in source.modules}
        found = _exported_by(graph, [m for m in graph.binder.modules if m not in taken])
        flawed = graph.reaching(found.values(), lambda n: n in graph.faults or n in graph.state)
        return {name: node for name, node in found.items() if name in own or node not in flawed}

    @cached_property
    def uncallable(self) -> dict[str, str]:
        """Maps each export that no consumer can copy to the variable that prevents it."""
        graph = self._graph
        variables = sorted(node for node in graph.state if not graph.is_shareable(node))
        nodes = sorted(graph.reached(self.nodes.values())) if variables else []
        found = reaching(variables, {node: graph.children(node) for node in nodes})
        return {n: graph.symbols[found[at]].name for n, at in self.nodes.items() if at in found}


def _exported_by(graph: CallGraph, modules: Sequence[Module]) -> dict[str, int]:
    """Map each symbol that these modules export to the node of the definition it binds to."""
    nodes = {}
    for module in modules:
        for name, symbol in graph.facts.summary(module).symbols.items():
            found = graph.binder.bind(name) if symbol.exported else None
            if isinstance(found, Definition):
                nodes[name] = graph.node(found.module, name)
    return nodes


def runtime_exports(
    graph: CallGraph, modules: Sequence[Module], exports: Exports | None, request: Request
) -> dict[str, int]:
    """Choose the functions that the SYCL runtime may link into other files' kernels.

    They are those that the libraries' kernels import, and all the exports if the user asks.
    """
    nodes = dict(exports.nodes) if exports and exports.at_run_time else {}
    wanted = sorted(imports_of_libraries(request, graph.target))
    is_asked = not exports and request.sharing.image_dependencies
    can_export = request.output.kind is not OutputKind.PRELINKED_ARCHIVE and (wanted or is_asked)
    if can_export and not graph.facts.runtime.linking_obstacle(graph.target):
        unused = _exported_by(graph, modules) if is_asked else {}
        flawed = graph.reaching(unused.values(), graph.faults.__contains__)
        nodes |= {name: node for name, node in unused.items() if node not in flawed}
        for name in wanted:
            found = graph.binder.bind(name) or graph.binder.last_resort(name)
            nodes |= {name: graph.node(found.module, name)} if isinstance(found, Definition) else {}
    # The runtime links neither variables nor aliases.
    stateful = graph.reaching(nodes.values(), lambda node: bool(graph.symbols[node].state))
    return {
        name: node
        for name, node in nodes.items()
        if graph.symbols[node].kind == summary.FUNCTION
        and not (graph.symbols[node].is_alias or node in stateful)
    }


def imports_of_libraries(request: Request, target: DeviceTarget) -> dict[str, str]:
    """Map each function that a library's kernels leave to their consumer to that library."""
    interfaces = ((each.label, each.interface) for each in request.libraries if each.interface)
    offers = ((label, each.offers[target]) for label, each in interfaces if target in each.offers)
    return {name: label for label, offer in offers for name in offer.imports}
