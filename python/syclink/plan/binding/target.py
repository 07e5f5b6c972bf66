"""Finds all the code that one target's kernels and exports reach."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from syclink import summary
from syclink.formats.stored.interface import Users
from syclink.plan.binding.binder import Binder
from syclink.plan.binding.exports import Exports, runtime_exports
from syclink.plan.binding.graph import CallGraph
from syclink.plan.binding.libraries import is_hidden_in_bitcode
from syclink.plan.request import Definition, Facts, HostLink, Module, Request
from syclink.targets.target import SPIR64, DeviceTarget

_UNCALLED_FUNCTIONS = "functions that no kernel calls"
VISIBLE = ""
"""The owner of a device global that no file hides."""


class BoundTarget:
    """One target's call graph, bound from the kernels and exports of its chosen `modules`."""

    def __init__(
        self, modules: Sequence[Module], request: Request, facts: Facts, host: HostLink
    ) -> None:
        self._request = request
        self.target = target = modules[0].target
        self.graph = graph = CallGraph(Binder(target, request, facts, host), request, facts)
        self.modules = [module for module in modules if not facts.summary(module).finished]
        """The modules that hold bitcode."""
        replaced = request.replaced_kernels()
        self.finished = {
            code.module: record
            for code in request.linked
            if code.module and (record := code.records.get(target))
            if not (record.kernels and replaced.issuperset(record.kernels))
        }
        """The modules that hold finished images, unless a separate link has taken those."""
        self.kernels: dict[str, int] = {}
        """Maps each kernel to its node, in the first module that defines it."""
        for module in self.modules:
            for name in (name for name in facts.summary(module).kernels if name not in replaced):
                self.kernels.setdefault(name, graph.node(module, name))
        self.used = graph.reached(self.kernels.values())
        """The nodes that the roots reach."""
        self.unsplittable = self._obstacles()
        """The reasons why all the kernels must be one unit, as in the compiler's link."""
        self.implicit_roots = self._implicit_roots() if self.kernels else []
        self.exports = Exports(graph, self.modules, request, host) if request.exports else None
        self.roots = [*self.kernels.values(), *self.implicit_roots]
        self.roots += self.exports.nodes.values() if self.exports else ()
        self.runtime_exports = runtime_exports(graph, self.modules, self.exports, request)
        """Maps each function that the output offers to the SYCL runtime to its node."""
        self.roots += self.runtime_exports.values()
        graph.reached(self.roots, self.used)
        self.linked = graph.linked_with(self.used)
        """Those nodes, and the appending variables that LLVM links with them."""
        self.linked_modules = {graph.modules[node] for node in self.linked}
        variables = self.used & (graph.state | graph.copied_state)
        self.state_owners = {graph.modules[node] for node in variables}
        """The modules that define the mutable variables in use."""

    def _obstacles(self) -> list[str]:
        reasons = {_UNCALLED_FUNCTIONS} if self._request.images.keeps_functions else set()
        for module in {self.graph.modules[node] for node in self.used}:
            reason = self.graph.facts.summary(module).unsplittable
            # A library's virtual functions and sanitizer stay in its own images.
            is_copy = module.serial in self.graph.copied_from
            if not (is_copy and reason in (summary.VIRTUAL_FUNCTIONS, summary.SANITIZER)):
                reasons.add(reason)
        return sorted(reasons - {""})

    def _implicit_roots(self) -> list[int]:
        """List the symbols that must be linked even though no kernel refers to them.

        The runtime looks for an indirectly called function only in its caller's image, and the host
        may copy to a device global that no kernel uses.
        """
        graph, roots = self.graph, []
        stored = self._request.linked_variables() | self._in_prelinked_images()
        for module in self.modules:
            known = graph.facts.summary(module)
            for name, symbol in known.symbols.items():
                needs_storage = symbol.state and symbol.linkage not in summary.ODR
                if needs_storage and name in known.device_globals:
                    needs_storage = known.device_globals[name].unique_id not in stored
                is_kept = self._request.images.keeps_functions and symbol.marked
                is_wanted = needs_storage or is_kept or (symbol.indirect and self.unsplittable)
                if is_wanted and graph.binder.bind(name) == Definition(module, symbol):
                    roots.append(graph.node(module, name))
        return [root for root in roots if root not in self.used or graph.symbols[root].indirect]

    def _in_prelinked_images(self) -> set[str]:
        """Return the IDs of the image-scope variables that prelinked members' images hold."""
        found: set[str] = set()
        for code in self._request.linked:
            record = code.records.get(self.target)
            if code.source and code.source.prelinked and record and record.kernels:
                found.update(record.image_scope)
                # A member's unit also has the variables that none of its kernels use.
                for module in (each for each in code.source.modules if each.target == self.target):
                    known = self.graph.facts.summary(module)
                    found.update(
                        each.unique_id
                        for name, each in known.device_globals.items()
                        if known.symbols[name].state == summary.IMAGE_STATE
                    )
        return found

    def nodes_of(self, kernels: Iterable[str]) -> list[int]:
        """Return the nodes of those of these kernels that this target has."""
        return [self.kernels[name] for name in kernels if name in self.kernels]

    def source_of(self, kernel: str) -> str:
        """Return the file by which the compiler chooses a kernel's image."""
        return self.graph.symbols[self.kernels[kernel]].source

    @cached_property
    def library_state_users(self) -> dict[str, list[str]]:
        """Maps each variable of the device libraries, such as `rand`'s, to its kernels."""
        users, state = {}, self.graph.library_state
        for variable in sorted(set().union(*state.values())):
            goals = {node for node, variables in state.items() if variable in variables}
            reaching = self.graph.reaching(self.kernels.values(), goals.__contains__)
            users[variable] = [name for name, node in self.kernels.items() if node in reaching]
        return users

    @cached_property
    def image_scope(self) -> Users:
        return self.graph.image_scope_users(self.kernels.values())

    @cached_property
    def one_image_needs(self) -> list[str]:
        """What these kernels can share with a prelinked archive's only if both are in one image."""
        needs = [name for name, users in self.library_state_users.items() if users]
        needs += sorted(self.graph.visible_constants(self.used))
        if not self._request.output.kind.records_bindings and self._request.images.split != "off":
            needs = []
        # The runtime links virtual functions between SPIR-V images, but not between others.
        if summary.VIRTUAL_FUNCTIONS in self.unsplittable and self.target != SPIR64:
            needs.append(summary.VIRTUAL_FUNCTIONS)
        return needs

    @cached_property
    def copy_owners(self) -> dict[int, str]:
        """Maps each copied device global to the library that hides it, or to VISIBLE."""
        graph, owners = self.graph, {}
        for node in sorted(self.used & graph.copied_state):
            module, symbol = graph.definition(node)
            library = graph.copied_from[module.serial]
            passed_on = library.interface.offers[module.target].owners if library.interface else {}
            is_global = symbol.linkage in summary.GLOBAL
            if (known := graph.device_global(node)) and known.unique_id in passed_on:
                owners[node] = passed_on[known.unique_id]
            elif is_global and graph.facts.defines_on_host(library, symbol.name):
                owners[node] = VISIBLE
            else:
                owners[node] = graph.facts.name_of(library)
        return owners

    def shares_state(self, host: HostLink) -> bool:
        """Say whether the images have a library's device global, or a visible inline one."""
        graph, linked = self.graph, self._request.linked_variables()
        used = graph.reached(self.kernels.values()) if graph.state or graph.copied_state else set()
        if not used.isdisjoint(graph.copied_state):
            return True
        own = [graph.definition(node) for node in used & graph.state if graph.is_shareable(node)]
        for module in self.modules if linked else ():  # a separate link's images have these
            known = graph.facts.summary(module)
            found = (
                name for name, each in known.device_globals.items() if each.unique_id in linked
            )
            own += (Definition(module, known.symbols[name]) for name in found)
        if linked - {graph.facts.summary(m).device_globals[s.name].unique_id for m, s in own}:
            return True
        inline = [e for e in own if e.symbol.linkage in summary.ODR and not is_hidden_in_bitcode(e)]
        return bool(inline) and not {each.symbol.name for each in inline} <= set(host.hides(inline))

    def interposable_copies(self) -> Iterator[tuple[str, str]]:
        """Yield each copied function that no device code overrides, with its library's label."""
        for node in sorted(self.used & self.graph.kept & self.graph.interposable.keys()):
            _, symbol = self.graph.definition(node)
            if symbol.kind == summary.FUNCTION and not self.graph.binder.defines(symbol.name):
                yield symbol.name, self.graph.interposable[node].label

    def notes(self) -> list[str]:
        """List what `syclink plan` says of this target's choices."""
        notes = [note for node, note in sorted(self.graph.notes.items()) if node in self.linked]
        if self.unsplittable:
            notes.append(f"{self.target} is one unit: it uses {' and '.join(self.unsplittable)}")
        return notes + ([self.exports.note] if self.exports and self.exports.note else [])


def bind_targets(
    modules: Sequence[Module], request: Request, facts: Facts, host: HostLink
) -> list[BoundTarget]:
    """Bind each target that any of these modules is for."""
    by_target: dict[DeviceTarget, list[Module]] = {}
    for module in sorted(modules):
        by_target.setdefault(module.target, []).append(module)
    return [BoundTarget(by_target[target], request, facts, host) for target in sorted(by_target)]
