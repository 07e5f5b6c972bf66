"""Plans the device symbols that a shared library exports to its consumers, for one target."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from syclink import summary
from syclink.cache.keys import key_of
from syclink.formats.short_names import short_name
from syclink.formats.stored.interface import Offer, guard_symbol
from syclink.linkline.options import RUNTIME
from syclink.plan import units
from syclink.plan.findings import Finding, finding
from syclink.plan.graph import CallGraph
from syclink.plan.libraries import is_hidden_in_bitcode
from syclink.plan.model import Definition, Export, HostLink, Module, Request, Unit
from syclink.plan.slices import code_of
from syclink.summary.merkle import reaching


class Exports:
    """The device symbols that a library exports, given its own `modules` for the target."""

    def __init__(
        self, graph: CallGraph, modules: Sequence[Module], request: Request, host: HostLink
    ) -> None:
        self._graph = graph
        self._request = request
        own = self._exported_by(modules)
        nodes = own | self._from_device_only_members(own)
        hidden = host.hides([graph.definition(node) for node in nodes.values()])
        self._hidden = frozenset(hidden).union(nodes.keys() & self._hidden_in_bitcode())
        if not request.hidden_exports:
            nodes = {name: node for name, node in nodes.items() if name not in self._hidden}
            self._hidden = frozenset()
        self._nodes = nodes
        self.roots = list(nodes.values())
        is_asked = request.shared_linking == RUNTIME and bool(nodes)
        obstacle = graph.facts.runtime.linking_obstacle(graph.target) if is_asked else ""
        self._at_run_time = is_asked and not obstacle
        self.note = obstacle and f"{graph.target} is exported for copying only: {obstacle}"

    def _hidden_in_bitcode(self) -> Iterator[str]:
        """Yield the symbols with hidden visibility in any target's bitcode of a source in use."""
        present = set(self._graph.binder.modules)
        sources = (each for each in self._request.sources if not present.isdisjoint(each.modules))
        for module in (module for source in sources for module in source.modules):
            for name, symbol in self._graph.facts.summary(module).symbols.items():
                if symbol.hidden and is_hidden_in_bitcode(Definition(module, symbol)):
                    yield name

    def _exported_by(self, modules: Sequence[Module]) -> dict[str, int]:
        """Map each symbol that these modules export to the node of the definition it binds to."""
        nodes = {}
        for module in modules:
            for name, symbol in self._graph.facts.summary(module).symbols.items():
                found = self._graph.binder.bind(name) if symbol.exported else None
                if isinstance(found, Definition):
                    nodes[name] = self._graph.node(found.module, name)
        return nodes

    def _from_device_only_members(self, own: Mapping[str, int]) -> dict[str, int]:
        """Find the exports of the archive members that are linked only for their device code.

        The host linker would export all of such a member's symbols if it took the member. Those
        that reach a fault or device state are left out.
        """
        graph = self._graph
        taken = {m for source in self._request.sources if source.taken for m in source.modules}
        found = self._exported_by([m for m in graph.binder.modules if m not in taken])
        flawed = graph.reaching(found.values(), lambda n: n in graph.faults or n in graph.state)
        return {name: node for name, node in found.items() if name in own or node not in flawed}

    def export(self, offer: Offer) -> Export | None:
        """Add the exports to what the library says of its kernels. Return None if all is empty."""
        graph, roots = self._graph, self.roots
        if not roots and not offer.kernels and not offer.prefixes:
            return None
        guards = dict.fromkeys(self._nodes, "")
        if self._request.guard:
            digests = graph.deep_digests(roots)
            for name, node in self._nodes.items():
                digest = key_of(str(graph.target), digests[node])
                guards[name] = guard_symbol(name, digest, self._request.name)
        code = code_of(graph, roots, graph.linked_with(roots)) if roots else None
        offer = offer._replace(exports=guards, runtime=self._at_run_time, hidden=self._hidden)
        return Export(offer._replace(uncallable=self._uncallable), code)

    @cached_property
    def _uncallable(self) -> dict[str, str]:
        """Map each export that no consumer can copy to the variable that prevents it."""
        graph = self._graph
        variables = sorted(node for node in graph.state if not graph.is_shareable(node))
        nodes = sorted(graph.reached(self.roots)) if variables else []
        found = reaching(variables, {node: graph.children(node) for node in nodes})
        return {
            n: graph.symbols[found[node]].name for n, node in self._nodes.items() if node in found
        }

    def findings(self) -> Iterator[Finding]:
        """Report the visible functions that no consumer can call."""
        for name, variable in self._uncallable.items():
            module, symbol = self._graph.definition(self._nodes[name])
            if symbol.kind == summary.FUNCTION and name not in self._hidden:
                yield finding(
                    "uncallable-export",
                    f"no consumer's kernel can call {short_name(name)} ({module.label})",
                    [module.label],
                    symbol=name,
                    why=f"it uses {short_name(variable)}, whose value is stored in an image",
                    fix="use a device_global without device_image_scope, or hide the function",
                )

    def runtime_units(self) -> list[Unit]:
        """Return the unit that exports the functions for run-time linking, if that is in use."""
        graph = self._graph
        if not self._at_run_time:
            return []
        stateful = graph.reaching(self.roots, lambda node: bool(graph.symbols[node].state))
        functions = {
            name: node
            for name, node in self._nodes.items()
            if graph.symbols[node].kind == summary.FUNCTION
            and not (graph.symbols[node].is_alias or node in stateful)
        }
        if not functions:
            return []
        unit = units.unit_of(graph, list(functions.values()), "off")
        return [unit._replace(name=f"{graph.target}/exports", exports=tuple(sorted(functions)))]
